//! The edits that give a spec the operations and responses which it lacks.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::describe::{media_object, response_object};
use super::gather::Edits;
use super::infer::{Content, Direction, object};
use super::models::Models;
use super::samples::{Sample, Samples};
use super::{Report, Traffic, Verdict, undocumented};
use crate::body::clip;
use crate::spec::operation::is_json;
use crate::spec::text::{Node, NodeId};
use crate::spec::{Media, Operation, Spec};
use crate::workspace::{ItemPath, unique_slug};

/// For the names of the fields that one schema gains.
const MAX_FIELDS_BYTES: usize = 400;

/// An operation that the spec lacks, with its fields and its responses as JSON text.
struct NewOperation {
    path: String,
    method: String,
    fields: Vec<(&'static str, Option<String>)>,
    responses: Vec<(String, String)>,
}

pub(super) struct Writer<'a> {
    traffic: &'a Traffic,
    spec: &'a Spec,
    edits: Edits,
    new: Vec<NewOperation>,
    models: Models<'a>,
    /// The fields that schemas have gained. Operations may share a schema.
    gained: HashSet<(NodeId, String)>,
    ids: HashSet<String>,
    /// The server of the first exchange.
    server: Option<String>,
    tags: Vec<String>,
    /// The spec's security schemes, then the new ones.
    schemes: Vec<(String, Value)>,
    old_schemes: usize,
}

impl<'a> Writer<'a> {
    pub fn new(traffic: &'a Traffic, spec: &'a Spec) -> Self {
        let files = &spec.document().files;
        let schemes = files
            .root()
            .descend(&["components", "securitySchemes"])
            .into_iter()
            .flat_map(Node::entries);
        let schemes: Vec<_> = schemes
            .map(|(name, scheme)| {
                (
                    name.to_owned(),
                    files.follow(scheme).unwrap_or(scheme).to_value(),
                )
            })
            .collect();
        Self {
            traffic,
            spec,
            edits: Edits::default(),
            new: Vec::new(),
            gained: HashSet::new(),
            models: Models::new(spec),
            ids: spec
                .operations()
                .iter()
                .filter_map(|operation| operation.id.clone())
                .collect(),
            server: None,
            tags: Vec::new(),
            old_schemes: schemes.len(),
            schemes,
        }
    }

    /// Documents one operation, and reports on each of its statuses.
    pub fn add(&mut self, samples: &'a Samples<'a>, report: &mut Report) {
        let (key, typical) = (samples.key(), samples.typical().seen);
        let name = match typical.path {
            Some(_) => typical.request.name.clone(),
            None => key.clone(),
        };
        let id = match samples.known.and_then(|known| known.id.clone()) {
            Some(id) => id,
            None => unique_slug(&name, |id| self.ids.contains(id)),
        };
        self.ids.insert(id.clone());
        let mut responses = Vec::new();
        for alike in samples.by_status() {
            let status = alike[0].seen.response.status;
            let verdict = match samples.known {
                Some(operation) => self.extend(operation, samples, &alike, &id, report),
                None => {
                    responses.push((status.to_string(), self.response(samples, &alike, &id)));
                    match responses.len() {
                        1 => Verdict::New,
                        _ => Verdict::Extended,
                    }
                }
            };
            let more = (alike.len() > 1).then(|| format!(", and {} more", alike.len() - 1));
            let from = format!("{}{}", alike[0].seen.label, more.unwrap_or_default());
            report.add(verdict, format!("{key} {status} ({from})"));
            let is_unread = |sample: &&Sample<'_>| {
                let unread = |it: &Content| it.root().is_none() && is_json(&it.media_type);
                sample.seen.response.size > 1 << 20 && sample.content.as_ref().is_some_and(unread)
            };
            if alike.iter().all(is_unread) {
                report.notes.push(format!(
                    "{key}: no schema was inferred, as the body is too large: the history keeps 1 MB of it, and a session reads 32 MB; send a request with a smaller answer"
                ));
            }
        }
        if samples.known.is_none() {
            let fields = self.fields(samples, &name, &id, &mut report.notes);
            self.new.push(NewOperation {
                path: samples.path.clone(),
                method: samples.method.clone(),
                fields,
                responses,
            });
        }
    }

    /// The response object for samples of one status.
    fn response(&mut self, samples: &Samples<'_>, alike: &[&'a Sample<'a>], id: &str) -> String {
        let content = Sample::by_media_type(alike).into_iter().map(|bodies| {
            let schema = self.models.schema(&bodies, samples, alike[0].seen, id);
            let media = media_object(schema, bodies[0]);
            (bodies[0].media_type.as_str(), Some(media))
        });
        let content = Vec::from_iter(content);
        response_object(
            alike[0].seen,
            (!content.is_empty()).then(|| object(content)),
        )
    }

    fn fields(
        &mut self,
        samples: &Samples<'_>,
        name: &str,
        id: &str,
        notes: &mut Vec<String>,
    ) -> Vec<(&'static str, Option<String>)> {
        let Sample { seen, route, .. } = samples.typical();
        let folder = seen
            .path
            .as_ref()
            .and_then(ItemPath::parent)
            .filter(|folder| !folder.is_root() && Some(folder) != self.traffic.folder.as_ref());
        let tag = folder
            .and_then(|folder| Some(self.traffic.workspace.folder(&folder).ok()?.name.clone()))
            .filter(|tag| !tag.is_empty());
        self.tags
            .extend(tag.clone().filter(|tag| !self.tags.contains(tag)));
        let elsewhere = *self.server.get_or_insert_with(|| route.server.clone()) != route.server;
        let mut security = serde_json::Map::new();
        for scheme in seen.schemes(route) {
            match scheme {
                Ok((name, scheme)) => {
                    _ = security.insert(self.scheme_name(name, scheme), json!([]))
                }
                Err(word) => notes.push(format!(
                    "{}: OpenAPI has no security scheme for `{word}` auth.",
                    seen.label
                )),
            }
        }
        let text = |text: &str| Some(json!(text).to_string()).filter(|_| !text.is_empty());
        vec![
            ("summary", text(name)),
            ("description", text(&seen.request.docs)),
            ("operationId", text(id)),
            ("tags", tag.map(|tag| json!([tag]).to_string())),
            (
                "servers",
                elsewhere.then(|| json!([{ "url": route.server }]).to_string()),
            ),
            (
                "security",
                (!security.is_empty()).then(|| json!([security]).to_string()),
            ),
            ("parameters", samples.parameters()),
            ("requestBody", samples.request_body(self.spec.version())),
        ]
    }

    /// The name under which the spec has this scheme, or now gets it.
    fn scheme_name(&mut self, mut name: String, scheme: Value) -> String {
        let lower = |value: &Value| value.as_str().map(str::to_ascii_lowercase);
        let same = |other: &Value| {
            ["type", "scheme", "in", "name"]
                .iter()
                .all(|key| lower(&other[key]) == lower(&scheme[key]))
        };
        if let Some((name, _)) = self.schemes.iter().find(|(_, other)| same(other)) {
            return name.clone();
        }
        while self.schemes.iter().any(|(other, _)| *other == name) {
            name.push('2');
        }
        self.schemes.push((name.clone(), scheme));
        name
    }

    /// Adds what a documented operation lacks for samples of one status.
    fn extend(
        &mut self,
        operation: &Operation,
        samples: &Samples<'_>,
        alike: &[&'a Sample<'a>],
        id: &str,
        report: &mut Report,
    ) -> Verdict {
        let (files, seen) = (&self.spec.document().files, alike[0].seen);
        let (node, status) = (files.node(operation.node.id), seen.response.status);
        let Some(response) = node.descend(&["responses", &status.to_string()]) else {
            let response = self.response(samples, alike, id);
            self.edits
                .set(node, &["responses", &status.to_string()], response);
            return Verdict::Extended;
        };
        let Some(response) = files.follow(response) else {
            return Verdict::Known;
        };
        let mut verdict = Verdict::Known;
        for bodies in Sample::by_media_type(alike) {
            let documented = (operation.response(status.code()))
                .and_then(|outcome| Media::matching(&outcome.content, &bodies[0].media_type));
            let media_type = documented.map_or(&bodies[0].media_type, |media| &media.media_type);
            if let Some(schema) = response.descend(&["content", media_type, "schema"]) {
                if let Some(is_changed) = self.models.widen(schema, &bodies) {
                    verdict = if is_changed {
                        Verdict::Extended
                    } else {
                        verdict
                    };
                    continue;
                }
                let inferred = Content::schema(&bodies, self.spec.version(), Direction::Response);
                let names = inferred.map(|inferred| self.add_fields(schema, &inferred));
                if let Some(names) = names.filter(|it| !it.is_empty()) {
                    let names = clip(&names.join(", "), MAX_FIELDS_BYTES).into_owned();
                    let key = samples.key();
                    (report.notes)
                        .push(format!("{key} {status} has new optional fields: {names}."));
                    verdict = Verdict::Extended;
                }
                continue;
            }
            match (documented, self.models.schema(&bodies, samples, seen, id)) {
                (None, schema) => {
                    let media = media_object(schema, bodies[0]);
                    self.edits.set(response, &["content", media_type], media);
                }
                (Some(_), Some(schema)) => {
                    let place = ["content", media_type, "schema"];
                    self.edits.set(response, &place, schema.to_string());
                }
                (Some(_), None) => continue,
            }
            verdict = Verdict::Extended;
        }
        verdict
    }

    /// Gives `schema` the fields of `inferred` that it lacks, and returns their paths.
    fn add_fields(&mut self, schema: Node<'a>, inferred: &Value) -> Vec<String> {
        let lacking = undocumented::fields(&self.spec.document().files, schema, inferred, "");
        let added = lacking.into_iter().map(|field| {
            if self
                .gained
                .insert((field.owner.id(), field.name.to_owned()))
            {
                let place = ["properties", field.name];
                self.edits
                    .set(field.owner, &place, field.schema.to_string());
            }
            field.path
        });
        added.collect()
    }

    pub fn finish(mut self, report: &mut Report) -> Edits {
        let files = &self.spec.document().files;
        let root = files.root();
        if let (Some(server), None) = (&self.server, self.spec.server()) {
            self.edits.set(
                root,
                &["servers", "-"],
                json!({ "url": server }).to_string(),
            );
        }
        for tag in self.tags.iter().filter(|tag| {
            root.items_of("tags")
                .all(|old| old.text_of("name") != Some(tag))
        }) {
            self.edits
                .set(root, &["tags", "-"], json!({ "name": tag }).to_string());
        }
        let mut items: Vec<(&str, Vec<_>)> = Vec::new();
        for new in &self.new {
            let responses = object(
                new.responses
                    .iter()
                    .map(|(status, json)| (status.as_str(), Some(json.clone()))),
            );
            let operation = (
                new.method.as_str(),
                Some(object(
                    new.fields
                        .iter()
                        .cloned()
                        .chain([("responses", Some(responses))]),
                )),
            );
            match items.iter_mut().find(|(path, _)| *path == new.path) {
                Some((_, operations)) => operations.push(operation),
                None => items.push((&new.path, vec![operation])),
            }
        }
        // Each edit parses the document again, so a new spec gets all its paths in one.
        match root
            .get("paths")
            .and_then(|paths| files.follow(paths))
            .filter(|paths| paths.len() > 0)
        {
            None => self.edits.set(
                root,
                &["paths"],
                object(
                    items
                        .into_iter()
                        .map(|(path, operations)| (path, Some(object(operations)))),
                ),
            ),
            Some(paths) => {
                for (path, operations) in items {
                    match paths.get(path).and_then(|item| files.follow(item)) {
                        Some(item) => operations.into_iter().for_each(|(method, json)| {
                            self.edits.set(item, &[method], json.unwrap_or_default())
                        }),
                        None => self.edits.set(paths, &[path], object(operations)),
                    }
                }
            }
        }
        for (name, scheme) in &self.schemes[self.old_schemes..] {
            self.edits.set(
                root,
                &["components", "securitySchemes", name],
                scheme.to_string(),
            );
        }
        self.models.write(root, &mut self.edits, report);
        self.edits
    }
}
