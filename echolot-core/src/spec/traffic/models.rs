//! Names for the schemas of responses, from which generators name their types.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::Report;
use super::gather::{Edits, Seen};
use super::infer::{Content, Direction, fields_of, infer};
use super::samples::Samples;
use super::widen::{INFERRED, widen};
use crate::body::clip;
use crate::spec::Spec;
use crate::spec::text::{Node, NodeId};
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
    /// The spec's inferred schemas that got further samples, each as it is to be.
    widened: HashMap<NodeId, (Node<'a>, Value)>,
}

impl<'a> Models<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        let old = written(spec).into_iter().flat_map(Node::entries);
        Self {
            spec,
            taken: old.map(|(name, _)| name.to_owned()).collect(),
            new: Vec::new(),
            widened: HashMap::new(),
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
        let has_its_fields = |old: &Node<'_>| {
            let fields = old.entries_of("properties").map(|(key, _)| key);
            old.flag(INFERRED) && BTreeSet::from_iter(fields) == keys_of(&objects)
        };
        let old = written(self.spec).and_then(|all| all.get(&suggested));
        let name = match old.filter(has_its_fields) {
            Some(old) => {
                self.widen_model(old, &objects);
                suggested
            }
            None => self.name(objects, suggested, &second),
        };
        *own = json!({ "$ref": format!("#/components/schemas/{name}") });
        Some(schema)
    }

    fn name(&mut self, objects: Vec<Node<'a>>, suggested: String, second: &str) -> String {
        let fields = keys_of(&objects);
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

    /// If `schema`, or that of its items, is an inferred one, makes `bodies` fit it, and says
    /// whether that changed it.
    pub fn widen(&mut self, schema: Node<'a>, bodies: &[&'a Content]) -> Option<bool> {
        let files = &self.spec.document().files;
        let (schema, roots) = (
            files.follow(schema)?,
            bodies.iter().filter_map(|it| it.root()),
        );
        let (model, objects) = match schema.get("items") {
            Some(items) => (
                files.follow(items)?,
                Vec::from_iter(roots.flat_map(Node::items)),
            ),
            None => (schema, roots.collect()),
        };
        (model.flag(INFERRED) && objects.iter().all(|it| it.is_map())).then_some(())?;
        Some(self.widen_model(model, &objects))
    }

    fn widen_model(&mut self, model: Node<'a>, objects: &[Node<'a>]) -> bool {
        let known = self.widened.entry(model.id());
        let (_, schema) = known.or_insert_with(|| (model, model.to_value()));
        let before = schema.clone();
        widen(schema, objects, self.spec.version());
        *schema != before
    }

    pub fn write(self, root: Node<'_>, edits: &mut Edits, report: &mut Report) {
        let mut widened = Vec::from_iter(self.widened.into_values());
        widened.retain(|(model, schema)| model.to_value() != *schema);
        widened.sort_by_key(|(model, _)| model.start());
        for (model, schema) in widened {
            edits.set(model, &[], schema.to_string());
            let name = model.label().text();
            (report.notes).push(format!("The inferred schema {name} was changed to fit."));
        }
        if self.new.is_empty() {
            return;
        }
        let (mut schemas, mut lines) = (serde_json::Map::new(), Vec::new());
        for model in self.new {
            let mut schema = infer(&model.objects, self.spec.version(), Direction::Response);
            let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
            let optional =
                (model.fields.iter()).filter(|name| !required.iter().any(|it| it == *name));
            let optional = Vec::from_iter(optional.copied()).join(", ");
            let optional = (!optional.is_empty()).then(|| format!(" (optional: {optional})"));
            schema[INFERRED] = true.into();
            lines.push(model.name.clone() + &optional.unwrap_or_default());
            schemas.insert(model.name, schema);
        }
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

fn keys_of<'a>(objects: &[Node<'a>]) -> BTreeSet<&'a str> {
    fields_of(objects).into_iter().map(|(key, _)| key).collect()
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
    let is_one = is_list
        || path.rsplit('/').next().is_some_and(|it| it.contains('{'))
        || samples.method != "get";
    type_name(noun.strip_suffix(".json").unwrap_or(noun), is_one)
}
