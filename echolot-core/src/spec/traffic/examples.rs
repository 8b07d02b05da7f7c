//! Real responses as examples in a spec.

use std::collections::{BTreeMap, HashSet};

use super::describe::response_object;
use super::gather::{Edits, Seen};
use super::infer::{Content, Direction, object};
use super::route::Route;
use super::{Report, Traffic, Verdict};
use crate::spec::text::NodeId;
use crate::spec::{Document, Media, Spec, SpecError, Version};
use crate::workspace::{Draft, slugify};

/// Lists in longer examples are shortened.
const WHOLE_EXAMPLE: usize = 32_000;
/// What stays longer is not saved.
const MAX_EXAMPLE: usize = 64_000;

impl Traffic {
    /// Saves each response, masked, as a named example of its operation and status, in the place of
    /// an example of that name. Without a `name`, it is called like its request. Without a `spec`,
    /// it goes to the one that the request follows, or to the workspace's only one.
    pub fn save_examples(
        &self,
        draft: &mut Draft,
        spec: Option<&str>,
        name: Option<&str>,
    ) -> Result<Report, SpecError> {
        let mut report = self.report.clone();
        let mut by_spec: BTreeMap<String, Vec<&Seen>> = BTreeMap::new();
        let only = std::cell::LazyCell::new(|| {
            let mut specs = Document::list(&self.workspace).unwrap_or_default();
            specs.retain(|name| Spec::in_workspace(&self.workspace, name).is_ok());
            specs.pop().filter(|_| specs.is_empty())
        });
        for seen in &self.seen {
            match spec
                .map(str::to_owned)
                .or_else(|| self.spec_of(seen))
                .or_else(|| only.clone())
            {
                Some(spec) => by_spec.entry(spec).or_default().push(seen),
                None => report.leave_out(&seen.label, "it follows no spec; name one"),
            }
        }
        for (spec, seen) in by_spec {
            let spec = Spec::in_workspace(&self.workspace, &spec)?;
            let mut saver = Saver {
                spec: &spec,
                edits: Edits::default(),
                prepared: HashSet::new(),
            };
            for seen in seen {
                let own = seen.path.as_ref().map_or_else(
                    || slugify(seen.response.reason()),
                    |path| path.slug().to_owned(),
                );
                match saver.save(seen, name.unwrap_or(&own)) {
                    Ok(line) => report.add(Verdict::Saved, line),
                    Err(reason) => report.leave_out(&seen.label, &reason),
                }
            }
            saver.edits.save(&spec, draft)?;
        }
        Ok(report)
    }
}

struct Saver<'a> {
    spec: &'a Spec,
    edits: Edits,
    /// The places that are ready to take named examples: a node, and a key below it.
    prepared: HashSet<(NodeId, String)>,
}

impl Saver<'_> {
    fn save(&mut self, seen: &Seen, name: &str) -> Result<String, String> {
        let (spec, files) = (self.spec, &self.spec.document().files);
        let (file, status) = (spec.document().name(), seen.response.status.to_string());
        let route = Route::of(seen, &spec.base_path()).ok_or("its address cannot be read")?;
        let operation = route.operation(seen, spec).ok_or_else(|| {
            format!(
                "{file} has no {} {}; add the request to it first",
                seen.sent.method, route.path
            )
        })?;
        let content = seen.response_content().ok_or("the response has no body")?;
        let value = content
            .example(WHOLE_EXAMPLE, MAX_EXAMPLE)
            .ok_or("the body is not text, or longer than 64 KB")?;
        let node = files.node(operation.node.id);
        let outcome = operation.response(seen.response.status.code());
        let written = outcome.map(|outcome| {
            node.descend(&["responses", &outcome.status])
                .and_then(|response| files.follow(response))
        });
        let (owner, base) = match written {
            Some(response) => (
                response.ok_or("its response in the spec is a broken reference")?,
                Vec::new(),
            ),
            None => (node, vec!["responses", &status]),
        };
        if written.is_none() && self.prepared.insert((owner.id(), status.clone())) {
            self.edits.set(owner, &base, response_object(seen, None));
        }
        let media =
            outcome.and_then(|outcome| Media::matching(&outcome.content, &content.media_type));
        let media_type = media.map_or(&content.media_type, |media| &media.media_type);
        let mut set = |path: &[&str], json| self.edits.set(owner, &[&base, path].concat(), json);
        if spec.version() == Version::Swagger2 {
            set(&["examples", media_type], value);
        } else {
            let first = self
                .prepared
                .insert((owner.id(), format!("{base:?}{media_type}")));
            // A media type has one `example` or named ones, so the old one gets a name.
            let single = owner
                .descend(&["content", media_type])
                .filter(|_| first)
                .and_then(|media| Some((media, media.get("example")?)));
            let schema = Content::schema(&[&content], spec.version(), Direction::Response);
            if let (true, None, Some(schema)) = (first, media, schema) {
                set(&["content", media_type, "schema"], schema.to_string());
            }
            if let Some((_, old)) = single.filter(|(_, old)| old.to_json() != value) {
                set(
                    &["content", media_type, "examples", "default"],
                    object([("value", Some(old.to_json()))]),
                );
            }
            set(
                &["content", media_type, "examples", name],
                object([("value", Some(value))]),
            );
            if let Some((media, _)) = single {
                self.edits.remove(media, "example");
            }
        }
        let body = seen.response.body.text().unwrap_or_default();
        let problems = operation.validate_response(
            seen.response.status.code(),
            Some(&content.media_type),
            body.as_bytes(),
        );
        let unfit = problems
            .first()
            .filter(|_| media.is_some())
            .map(|problem| format!("; it does not fit the schema: {problem}"));
        Ok(format!(
            "{file}: {} {status} as `{name}`{}",
            operation.key(),
            unfit.unwrap_or_default()
        ))
    }
}
