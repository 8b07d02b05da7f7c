//! Names for the schemas of responses, from which generators name their types.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::Report;
use super::gather::{Edits, Seen};
use super::infer::{Content, Direction, infer};
use super::samples::Samples;
use crate::body::clip;
use crate::spec::Spec;
use crate::spec::text::{Kind, Node};
use crate::spec::words::type_name;

/// For the line that names the new schemas.
const MAX_NOTE_BYTES: usize = 1_200;

/// Objects with the same fields, from responses that suggest the same name.
struct Model<'a> {
    name: String,
    suggested: String,
    fields: BTreeSet<&'a str>,
    objects: Vec<Node<'a>>,
}

/// The schemas that are to go under `components`.
pub(super) struct Models<'a> {
    spec: &'a Spec,
    taken: HashSet<String>,
    new: Vec<Model<'a>>,
}

impl<'a> Models<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        let old = written(spec).into_iter().flat_map(Node::entries);
        Self {
            spec,
            taken: old.map(|(name, _)| name.to_owned()).collect(),
            new: Vec::new(),
        }
    }

    /// The schema of `bodies`, which are like that of `seen`. An object with fields, alone or in a
    /// list, is a reference to a named schema. `id` is the operation's.
    pub fn schema(
        &mut self,
        bodies: &[&'a Content],
        samples: &Samples<'_>,
        seen: &Seen,
        id: &str,
    ) -> Option<Value> {
        let mut schema = Content::schema(bodies, self.spec.version(), Direction::Response)?;
        let is_list = schema["type"] == "array";
        let own = if is_list {
            &mut schema["items"]
        } else {
            &mut schema
        };
        if own["type"] != "object" || own.get("properties").is_none() {
            return Some(schema);
        }
        let roots = bodies.iter().filter_map(|body| body.root());
        let objects: Vec<_> = if is_list {
            roots.flat_map(Node::items).collect()
        } else {
            roots.collect()
        };
        let (suggested, suffix) = match seen.response.status.code() {
            400.. => ("Error".to_owned(), "Error"),
            _ => (suggest(samples, is_list), "Response"),
        };
        let second = type_name(id, false) + if is_list { "Item" } else { suffix };
        let is_written = written(self.spec)
            .and_then(|all| all.get(&suggested))
            .is_some_and(|old| old.to_value() == *own);
        let name = if is_written {
            suggested
        } else {
            self.name(objects, suggested, &second)
        };
        *own = json!({ "$ref": format!("#/components/schemas/{name}") });
        Some(schema)
    }

    fn name(&mut self, objects: Vec<Node<'a>>, suggested: String, second: &str) -> String {
        let maps = objects.iter().filter(|it| it.kind() == Kind::Map);
        let fields = BTreeSet::from_iter(maps.flat_map(|it| it.entries()).map(|(key, _)| key));
        let is_same = |it: &&mut Model<'_>| it.suggested == suggested && it.fields == fields;
        if let Some(model) = self.new.iter_mut().find(is_same) {
            model.objects.extend(objects);
            return model.name.clone();
        }
        let numbered = (2_u32..).map(|number| format!("{second}{number}"));
        let mut names = [suggested.clone(), second.to_owned()]
            .into_iter()
            .chain(numbered);
        let name = names.find(|name| !name.is_empty() && !self.taken.contains(name));
        let name = name.unwrap_or_default();
        self.taken.insert(name.clone());
        self.new.push(Model {
            name: name.clone(),
            suggested,
            fields,
            objects,
        });
        name
    }

    pub fn write(self, root: Node<'_>, edits: &mut Edits, report: &mut Report) {
        if self.new.is_empty() {
            return;
        }
        let (mut schemas, mut lines) = (serde_json::Map::new(), Vec::new());
        for model in self.new {
            let schema = infer(&model.objects, self.spec.version(), Direction::Response);
            let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
            let optional =
                (model.fields.iter()).filter(|name| !required.iter().any(|it| it == *name));
            let optional = Vec::from_iter(optional.copied()).join(", ");
            let optional = (!optional.is_empty()).then(|| format!(" (optional: {optional})"));
            lines.push(model.name.clone() + &optional.unwrap_or_default());
            schemas.insert(model.name, schema);
        }
        // Each edit parses the document again, so the first schemas go in as one.
        if written(self.spec).is_none() {
            edits.set(root, &PLACE, Value::from(schemas).to_string());
        } else {
            for (name, schema) in schemas {
                edits.set(root, &[PLACE[0], PLACE[1], &name], schema.to_string());
            }
        }
        report.notes.push(format!(
            "New in /components/schemas, with the fields that every sample has as required: {}.",
            clip(&lines.join(", "), MAX_NOTE_BYTES)
        ));
    }
}

const PLACE: [&str; 2] = ["components", "schemas"];

fn written(spec: &Spec) -> Option<Node<'_>> {
    spec.document().files.root().descend(&PLACE)
}

/// `Book` for the items of `/books`, for `/books/{id}` and for what is posted to `/books`.
fn suggest(samples: &Samples<'_>, is_list: bool) -> String {
    let path = samples.path.trim_end_matches('/');
    let is_noun = |it: &&str| it.starts_with(char::is_alphabetic) && !it.contains('{');
    let noun = path.rsplit('/').find(is_noun).unwrap_or_default();
    let is_one = is_list || path.ends_with('}') || samples.method != "get";
    type_name(noun.strip_suffix(".json").unwrap_or(noun), is_one)
}
