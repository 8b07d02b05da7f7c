//! A spec from traffic. It only adds: what a spec says already is never changed.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::describe::media_object;
use super::gather::{Edits, Seen};
use super::infer::{Content, object};
use super::route::Route;
use super::{Report, Traffic, Verdict, undocumented};
use crate::spec::follow::link;
use crate::spec::operation::{METHODS, is_json, path_pattern};
use crate::spec::text::Node;
use crate::spec::{Document, Edit, Media, Operation, Severity, Spec, SpecError, Version};
use crate::workspace::{Draft, ItemPath, Request, slugify, unique_slug};

/// For the names of the fields that one schema lacks.
const MAX_FIELDS_BYTES: usize = 400;

impl Traffic {
    /// Adds the missing operations, responses, schemas and security schemes to a spec, which is
    /// made if need be. Without a name, it is the one that the folder follows, or one named after
    /// the folder. With `follow`, the folder then follows the spec and its requests name their operations.
    pub fn document(
        &self,
        draft: &mut Draft,
        spec: Option<&str>,
        follow: bool,
    ) -> Result<Report, SpecError> {
        let mut report = self.report.clone();
        let folder = self
            .folder
            .as_ref()
            .map(|folder| draft.folder(folder))
            .transpose()?
            .unwrap_or_default();
        let title = if folder.name.is_empty() {
            draft.manifest()?.name
        } else {
            folder.name
        };
        let own = if self.folder.is_some() {
            folder.spec
        } else {
            None
        };
        let above = || {
            self.seen
                .first()
                .and_then(|seen| self.spec_of(seen))
                .filter(|_| !self.folder.as_ref().is_some_and(ItemPath::is_root))
        };
        let name = spec
            .map(str::to_owned)
            .or(own.clone())
            .or_else(above)
            .unwrap_or_else(|| slugify(&title));
        let mut document = Document::in_workspace_or_new(&self.workspace, &name)?;
        if document.is_empty() {
            let start = json!({ "openapi": "3.1.0", "info": { "title": title, "version": "1.0.0" }, "servers": [], "tags": [], "paths": {} });
            document = document.edit(&[Edit::set("", start.to_string())])?;
        }
        let spec = Spec::new(document)?;
        let file = spec.document().name();
        if spec.version() == Version::Swagger2 {
            return Err(SpecError::Unsupported {
                file,
                problem: "traffic is added to OpenAPI 3 only; name another spec".to_owned(),
            });
        }
        let mut writer = Writer::new(self, &spec);
        let mut documented = Vec::new();
        for seen in &self.seen {
            let followed = self.spec_of(seen);
            let other = followed
                .as_ref()
                .filter(|other| !spec.document().is_named(other));
            let outcome =
                match other.filter(|other| Some(*other) != own.as_ref() && self.folder.is_some()) {
                    Some(other) => Err(format!("it follows {other}")),
                    None => writer.add(seen, &mut report.notes),
                };
            match outcome {
                Ok((verdict, key)) => {
                    let has_no_schema = |it: Content| {
                        it.schema(spec.version()).is_none() && is_json(&it.media_type)
                    };
                    if seen.response.size > 1 << 20
                        && seen.response_content().is_some_and(has_no_schema)
                    {
                        report.notes.push(format!(
                            "{key}: no schema was inferred, as the body is too large: the history keeps 1 MB of it, and a session reads 32 MB; send a request with a smaller answer"
                        ));
                    }
                    report.add(
                        verdict,
                        format!("{key} {} ({})", seen.response.status, seen.label),
                    );
                    documented.extend(
                        seen.path
                            .as_ref()
                            .filter(|_| other.is_none())
                            .map(|path| (path, key, followed.is_some())),
                    );
                }
                Err(reason) => report.add(Verdict::LeftOut, format!("{}: {reason}", seen.label)),
            }
        }
        if !report.used_any() {
            return Ok(report);
        }
        let spec = Spec::new(writer.finish().save(&spec, draft)?)?;
        report.notes.push(format!(
            "{file} has {} lint errors.",
            spec.document().lint().count(Severity::Error)
        ));
        if follow {
            self.follow(draft, &spec, &documented, &mut report)?;
        }
        Ok(report)
    }

    /// Each of `documented` is a request, its operation, and whether it has the spec already.
    fn follow(
        &self,
        draft: &mut Draft,
        spec: &Spec,
        documented: &[(&ItemPath, String, bool)],
        report: &mut Report,
    ) -> Result<(), SpecError> {
        let mut keys: HashMap<ItemPath, Vec<String>> = HashMap::new();
        for (path, key, has_spec) in documented {
            let mut request = Request {
                spec_operation: Some(key.clone()),
                ..draft.request(path)?
            };
            let following = path.ancestors().find(|folder| {
                self.workspace
                    .folder(folder)
                    .is_ok_and(|folder| folder.spec.is_some())
            });
            match following.or(self.folder.clone()) {
                Some(folder) if request.spec.is_none() => {
                    keys.entry(folder).or_default().push(key.clone())
                }
                _ if *has_spec => {}
                _ => request.spec = Some(spec.document().name()),
            }
            draft.save_request(path, &request)?;
        }
        for (folder, keys) in keys {
            link(draft, &folder, spec, &keys)?;
            report
                .notes
                .push(format!("The folder `/{folder}` follows it."));
        }
        Ok(())
    }
}

/// An operation that the spec lacks, with its fields and its responses as JSON text.
struct NewOperation {
    path: String,
    method: String,
    fields: Vec<(&'static str, Option<String>)>,
    responses: Vec<(String, String)>,
}

struct Writer<'a> {
    traffic: &'a Traffic,
    spec: &'a Spec,
    edits: Edits,
    new: Vec<NewOperation>,
    /// Each path, old or new, by its pattern.
    paths: HashMap<String, String>,
    /// Operations and statuses that were dealt with.
    done: HashSet<(String, u16)>,
    ids: HashSet<String>,
    /// The server of the first exchange.
    server: Option<String>,
    tags: Vec<String>,
    /// The spec's security schemes, then the new ones.
    schemes: Vec<(String, Value)>,
    old_schemes: usize,
}

impl<'a> Writer<'a> {
    fn new(traffic: &'a Traffic, spec: &'a Spec) -> Self {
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
            paths: spec
                .operations()
                .iter()
                .map(|operation| (path_pattern(&operation.path), operation.path.clone()))
                .collect(),
            done: HashSet::new(),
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

    /// Gives the verdict and the operation's key, or why the exchange is left out.
    fn add(&mut self, seen: &Seen, notes: &mut Vec<String>) -> Result<(Verdict, String), String> {
        let route = Route::of(seen, &self.spec.base_path()).ok_or("its address cannot be read")?;
        let method = seen.sent.method.to_ascii_lowercase();
        if !METHODS.contains(&method.as_str()) || !(100..600).contains(&seen.response.status.code())
        {
            return Err(format!(
                "OpenAPI has no place for {} with status {}",
                seen.sent.method, seen.response.status
            ));
        }
        let known = route.operation(seen, self.spec);
        let path = match known {
            Some(operation) => operation.path.clone(),
            None => self
                .paths
                .entry(path_pattern(&route.path))
                .or_insert_with(|| route.path.clone())
                .clone(),
        };
        let key = format!("{} {path}", method.to_ascii_uppercase());
        if !self.done.insert((key.clone(), seen.response.status.code())) {
            let status = seen.response.status;
            notes.push(format!(
                "{}: its body was not read, as another gave {key} its {status}.",
                seen.label
            ));
            return Ok((Verdict::Known, key));
        }
        if let Some(operation) = known {
            return Ok((self.extend(operation, seen, notes), key));
        }
        let response = (
            seen.response.status.to_string(),
            seen.response_object(self.spec.version()),
        );
        if let Some(operation) = self
            .new
            .iter_mut()
            .find(|new| new.path == path && new.method == method)
        {
            operation.responses.push(response);
            return Ok((Verdict::Extended, key));
        }
        let fields = self.fields(seen, &route, &path, notes);
        self.new.push(NewOperation {
            path,
            method,
            fields,
            responses: vec![response],
        });
        Ok((Verdict::New, key))
    }

    fn fields(
        &mut self,
        seen: &Seen,
        route: &Route,
        path: &str,
        notes: &mut Vec<String>,
    ) -> Vec<(&'static str, Option<String>)> {
        let name = if seen.path.is_some() {
            seen.request.name.clone()
        } else {
            format!("{} {path}", seen.sent.method)
        };
        let id = unique_slug(&name, |id| self.ids.contains(id));
        self.ids.insert(id.clone());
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
            ("summary", text(&name)),
            ("description", text(&seen.request.docs)),
            ("operationId", text(&id)),
            ("tags", tag.map(|tag| json!([tag]).to_string())),
            (
                "servers",
                elsewhere.then(|| json!([{ "url": route.server }]).to_string()),
            ),
            (
                "security",
                (!security.is_empty()).then(|| json!([security]).to_string()),
            ),
            ("parameters", seen.parameters(route, path)),
            ("requestBody", seen.request_body(self.spec.version())),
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

    /// Adds what a documented operation lacks.
    fn extend(&mut self, operation: &Operation, seen: &Seen, notes: &mut Vec<String>) -> Verdict {
        let (files, version, status) = (
            &self.spec.document().files,
            self.spec.version(),
            seen.response.status.to_string(),
        );
        let node = files.node(operation.node.id);
        let Some(response) = node.descend(&["responses", &status]) else {
            self.edits
                .set(node, &["responses", &status], seen.response_object(version));
            return Verdict::Extended;
        };
        let (Some(response), Some(content)) = (files.follow(response), seen.response_content())
        else {
            return Verdict::Known;
        };
        let documented = operation
            .response(seen.response.status.code())
            .and_then(|outcome| Media::matching(&outcome.content, &content.media_type));
        match (documented, content.schema(version)) {
            (None, _) => self.edits.set(
                response,
                &["content", &content.media_type],
                media_object(&content, version),
            ),
            (Some(media), Some(schema)) if media.schema.is_none() => {
                self.edits
                    .set(response, &["content", &media.media_type, "schema"], schema)
            }
            (Some(media), Some(inferred)) => {
                let schema = response.descend(&["content", &media.media_type, "schema"]);
                let both = schema.zip(serde_json::from_str(&inferred).ok());
                let lacking = both
                    .map(|(schema, inferred)| undocumented::fields(files, schema, &inferred, ""));
                if let Some(lacking) = lacking.filter(|it| !it.is_empty()) {
                    let names =
                        crate::body::clip(&lacking.join(", "), MAX_FIELDS_BYTES).into_owned();
                    notes.push(format!(
                        "{}: a schema that exists is not changed, and this one lacks {names}.",
                        seen.label
                    ));
                }
                return Verdict::Known;
            }
            _ => return Verdict::Known,
        }
        Verdict::Extended
    }

    fn finish(mut self) -> Edits {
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
        self.edits
    }
}
