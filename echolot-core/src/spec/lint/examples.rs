//! Examples against their schemas.

use std::sync::Arc;

use serde_json::Value;

use super::Severity::Warning;
use super::finding::{Notes, Rule};
use super::shapes::Shape;
use crate::secret::contains_mask;
use crate::spec::files::{Files, Handle};
use crate::spec::operation::{example_value, is_json};
use crate::spec::schema::Side;
use crate::spec::text::Node;
use crate::spec::{Schema, Version};
use crate::workspace::in_parallel;

/// Checks the examples that `owners` hold. Compiling their schemas is half the work of linting, so
/// a large document's go side by side.
pub(super) fn check<'a>(
    files: &'a Arc<Files>,
    version: Version,
    owners: &[(Node<'a>, Shape)],
    notes: &mut Notes,
) {
    let misfits = in_parallel(owners, |&(owner, shape)| {
        let mut examples = Examples {
            files,
            version,
            misfits: Vec::new(),
        };
        examples.check(owner, shape);
        examples.misfits
    });
    for (example, message) in misfits.into_iter().flatten() {
        notes.add(example, Rule("example-schema", Warning), message);
    }
}

struct Examples<'a> {
    files: &'a Arc<Files>,
    version: Version,
    /// The examples that do not fit, each with what is wrong.
    misfits: Vec<(Node<'a>, String)>,
}

impl<'a> Examples<'a> {
    /// Checks the examples that an object of this shape holds.
    fn check(&mut self, owner: Node<'a>, shape: Shape) {
        match shape {
            Shape::Schema => {
                for example in owner
                    .get("example")
                    .into_iter()
                    .chain(owner.items_of("examples"))
                {
                    self.compare(example, owner, false);
                }
            }
            Shape::Response if self.version == Version::Swagger2 => {
                let examples = owner.entries_of("examples");
                for (_, example) in examples.filter(|(media_type, _)| is_json(media_type)) {
                    if let Some(schema) = owner.get("schema") {
                        self.compare(example, schema, true);
                    }
                }
            }
            _ => {
                self.beside_schema(owner, None);
                for (media_type, media) in owner.entries_of("content") {
                    if let Some(media) = self.files.follow(media) {
                        self.beside_schema(media, Some(media_type));
                    }
                }
            }
        }
    }

    fn beside_schema(&mut self, owner: Node<'a>, media_type: Option<&str>) {
        let Some(schema) = owner.get("schema") else {
            return;
        };
        let files = self.files;
        let named = owner.entries_of("examples");
        let named = named.filter_map(|(_, example)| example_value(files.follow(example)?));
        for example in named.chain(owner.get("example")) {
            // Text under another media type is the body as it travels, such as XML or CSV.
            if example.as_str().is_none() || media_type.is_none_or(is_json) {
                self.compare(example, schema, media_type.is_some());
            }
        }
    }

    fn compare(&mut self, example: Node<'a>, schema: Node<'a>, may_be_json_text: bool) {
        let follow = |node: Node<'a>| match node.len() {
            1 => self.files.follow(node),
            _ => Some(node),
        };
        let (Some(example), Some(schema)) = (follow(example), follow(schema)) else {
            return;
        };
        let inner = (example.as_str())
            .filter(|text| may_be_json_text && text.trim_start().starts_with(['{', '[']))
            .and_then(|text| serde_json::from_str::<Value>(text).ok());
        let value = example.to_value();
        // A shared example may show a request or a response, which require different fields.
        let [request, response] = [Side::Request, Side::Response]
            .map(|side| Schema::new(Handle::new(self.files, schema), self.version, side));
        let fits = |value| request.accepts(value) || response.accepts(value);
        if fits(&value) || inner.as_ref().is_some_and(fits) {
            return;
        }
        let mut problems = request.validate(inner.as_ref().unwrap_or(&value));
        problems.retain(|problem| !contains_mask(&problem.message));
        let more = match problems.len() {
            0 => return,
            1 => String::new(),
            count => format!(" (and {} more)", count - 1),
        };
        let message = format!("the example does not fit its schema: {}{more}", problems[0]);
        self.misfits.push((example, message));
    }
}
