//! Visits every object of a spec once, knowing its kind, and applies the rules that need only it.

use std::collections::HashSet;

use super::Severity::{Error, Hint, Warning};
use super::finding::{Findings, Notes, Rule};
use super::paths;
use super::shapes::{Holds, Shape};
use crate::spec::Version;
use crate::spec::files::{Dangling, Files, reference};
use crate::spec::operation::placeholders;
use crate::spec::text::{Kind, Node, pointer};
use crate::workspace::near_matches;

const STRUCTURE: Rule = Rule("structure", Error);
const DESCRIPTION: Rule = Rule("description", Hint);
/// Near matches are looked for in this many findings; each search reads all candidates.
const MAX_SUGGESTIONS: usize = 200;

pub(in crate::spec) fn lint(files: &Files) -> Findings {
    let mut notes = Notes::default();
    let root = files.root();
    match Version::of(root) {
        Ok(version) => {
            let seen = files
                .all
                .iter()
                .map(|file| vec![0; file.tree.size()])
                .collect();
            let tags = root
                .items_of("tags")
                .filter_map(|tag| tag.text_of("name"))
                .collect();
            let waiting = vec![(root, Shape::Document)];
            let mut walk = Walk {
                files,
                version,
                notes,
                seen,
                waiting,
                tags,
                operations: Vec::new(),
                suggestions: MAX_SUGGESTIONS,
            };
            while let Some((node, shape)) = walk.waiting.pop() {
                walk.object(node, shape);
            }
            notes = walk.notes;
            paths::operation_ids(walk.operations, &mut notes);
            paths::check(files, &mut notes);
        }
        Err(problem) => notes.add(
            root.get("openapi").or(root.get("swagger")).unwrap_or(root),
            Rule("openapi-version", Error),
            problem,
        ),
    }
    for key in files
        .all
        .iter()
        .flat_map(|file| file.tree.overridden_keys())
    {
        notes.add(
            key,
            Rule("duplicate-key", Error),
            format!(
                "`{}` is written again below, and only the last one counts",
                key.text()
            ),
        );
    }
    notes.finish(files)
}

struct Walk<'a> {
    files: &'a Files,
    version: Version,
    notes: Notes,
    /// For each node of each file, a bit for each shape that it was visited as.
    seen: Vec<Vec<u32>>,
    waiting: Vec<(Node<'a>, Shape)>,
    tags: HashSet<&'a str>,
    operations: Vec<Node<'a>>,
    suggestions: usize,
}

impl<'a> Walk<'a> {
    fn object(&mut self, node: Node<'a>, shape: Shape) {
        let seen = &mut self.seen[node.id().file as usize][node.id().index as usize];
        if std::mem::replace(seen, *seen | 1 << shape as u32) & 1 << shape as u32 != 0 {
            return;
        }
        if !self.is(node, Kind::Map, shape.noun()) {
            return;
        }
        let link = reference(node);
        if let Some(link) = link {
            self.link(node, link, shape);
            if (shape, self.version) != (Shape::Schema, Version::OpenApi31) {
                return;
            }
        }
        for (key, value) in node.pairs() {
            let name = key.text();
            if name.starts_with("x-") && shape != Shape::Requirement
                || name == "$ref" && link.is_some()
            {
                continue;
            }
            match shape.entries().or_else(|| {
                Some(
                    shape
                        .fields(self.version)
                        .find(|(known, _)| *known == name)?
                        .1,
                )
            }) {
                Some(holds) => self.field(name, value, holds),
                None => self.unknown(key, value, shape),
            }
        }
        let rule = match shape {
            Shape::Document | Shape::Info => Rule("info", Error),
            Shape::Response => Rule("response-description", Error),
            _ => STRUCTURE,
        };
        for key in shape.required() {
            self.notes.expect(node, key, rule, shape.noun());
        }
        self.rules(node, shape);
    }

    /// Whether the value is of this kind; notes it if not.
    fn is(&mut self, value: Node<'a>, kind: Kind, name: impl std::fmt::Display) -> bool {
        if value.kind() != kind {
            let fix = if kind == Kind::String && matches!(value.kind(), Kind::Number | Kind::Bool) {
                "; put it in quotes"
            } else {
                ""
            };
            self.notes.add(
                value,
                STRUCTURE,
                format!(
                    "{name} must be {}, not {}{fix}",
                    kind.noun(),
                    value.kind().noun()
                ),
            );
        }
        value.kind() == kind
    }

    fn field(&mut self, name: &str, value: Node<'a>, holds: Holds) {
        let kind = match holds {
            Holds::Any => return,
            Holds::One(shape) => return self.visit(value, shape, name == "additionalProperties"),
            Holds::Text => Kind::String,
            Holds::Flag => Kind::Bool,
            Holds::Number => Kind::Number,
            Holds::Texts | Holds::Values | Holds::List(_) => Kind::List,
            Holds::Map(_) => Kind::Map,
        };
        // Specs in several files often give a whole map or a description by reference.
        if let Some(link) = reference(value).filter(|_| value.len() == 1) {
            if let Some(target) = self
                .target(value, link)
                .and_then(|_| self.files.follow(value))
            {
                self.field(name, target, holds);
            }
            return;
        }
        if !self.is(value, kind, format_args!("`{name}`")) {
            return;
        }
        for member in value
            .items()
            .chain(value.entries().map(|(_, member)| member))
        {
            match holds {
                Holds::Texts => {
                    _ = self.is(member, Kind::String, format_args!("an item of `{name}`"))
                }
                Holds::List(shape) | Holds::Map(shape) => self.visit(member, shape, false),
                _ => break,
            }
        }
    }

    fn visit(&mut self, value: Node<'a>, shape: Shape, may_be_flag: bool) {
        let is_flag_schema = shape == Shape::Schema && value.kind() == Kind::Bool;
        if !(is_flag_schema && (may_be_flag || self.version == Version::OpenApi31)) {
            self.waiting.push((value, shape));
        }
    }

    fn link(&mut self, node: Node<'a>, link: Node<'a>, shape: Shape) {
        if let Some(target) = self.target(node, link) {
            self.visit(target, shape, false);
        }
    }

    /// What a reference points at; notes it if that is nothing.
    fn target(&mut self, node: Node<'a>, link: Node<'a>) -> Option<Node<'a>> {
        let dangling = match self.files.target(link) {
            Ok(target)
                if reference(target).is_some()
                    && matches!(self.files.resolve(node), Err(Dangling::Circular)) =>
            {
                Dangling::Circular
            }
            Ok(target) => return Some(target),
            Err(dangling) => dangling,
        };
        let address = link.text();
        let message = match dangling {
            Dangling::Remote => {
                self.notes.add(
                    link,
                    Rule("remote-ref", Warning),
                    format!(
                        "`{address}` is not fetched; save it beside the spec and refer to that file"
                    ),
                );
                return None;
            }
            Dangling::Outside => {
                format!("`{address}` leads out of the spec's folder; move the file in")
            }
            Dangling::Unreadable(error) => format!("`{address}` cannot be read: {error}"),
            Dangling::Circular => {
                format!("`{address}` leads only to other references, in a circle")
            }
            Dangling::Missing => {
                let path = pointer::parse(address).unwrap_or_default();
                let siblings = path
                    .split_last()
                    .and_then(|(last, parents)| Some((last, link.tree.root().descend(parents)?)));
                let hint = siblings
                    .map(|(last, parent)| self.suggest(last, parent.entries().map(|(key, _)| key)));
                format!("`{address}` does not exist{}", hint.unwrap_or_default())
            }
        };
        self.notes.add(link, Rule("ref", Error), message);
        None
    }

    fn suggest(&mut self, name: &str, known: impl Iterator<Item = &'a str>) -> String {
        self.suggestions = self.suggestions.saturating_sub(1);
        let near = if self.suggestions > 0 {
            near_matches(name, known)
        } else {
            Vec::new()
        };
        near.first()
            .map(|near| format!("; did you mean `{near}`?"))
            .unwrap_or_default()
    }

    fn unknown(&mut self, key: Node<'a>, value: Node<'a>, shape: Shape) {
        let (name, version) = (key.text(), self.version);
        let known_in = |other| shape.fields(other).find(|(known, _)| *known == name);
        let elsewhere = [Version::OpenApi31, Version::OpenApi30, Version::Swagger2]
            .into_iter()
            .find_map(|other| Some((other, known_in(other)?.1)));
        let hint = match elsewhere {
            _ if (name, shape, version) == ("nullable", Shape::Schema, Version::OpenApi31) => {
                "; add \"null\" to `type`".to_owned()
            }
            Some((other, _)) => format!("; it belongs to {other}"),
            None => self.suggest(name, shape.fields(version).map(|(known, _)| known)),
        };
        // Schemas may carry keywords of their own, which validators pass over.
        let severity = if shape == Shape::Schema {
            Warning
        } else {
            Error
        };
        self.notes.add(
            key,
            Rule("unknown-field", severity),
            format!(
                "`{name}` is not a field of {} in {version}{hint}",
                shape.noun()
            ),
        );
        if let (
            Shape::Schema,
            Some((_, holds @ (Holds::One(_) | Holds::List(_) | Holds::Map(_)))),
        ) = (shape, elsewhere)
        {
            self.field(name, value, holds);
        }
    }

    fn one_of(&mut self, value: Node<'a>, name: &str, allowed: &[&str]) {
        if !allowed.contains(&value.text()) {
            self.notes.add(
                value,
                STRUCTURE,
                format!("`{name}` must be one of {}", allowed.join(", ")),
            );
        }
    }

    fn rules(&mut self, node: Node<'a>, shape: Shape) {
        let swagger = self.version == Version::Swagger2;
        match shape {
            Shape::Document => {
                if self.version != Version::OpenApi31
                    || node.get("components").or(node.get("webhooks")).is_none()
                {
                    self.notes.expect(node, "paths", STRUCTURE, shape.noun());
                }
                self.notes.expect(
                    node,
                    if swagger { "host" } else { "servers" },
                    Rule("servers", Warning),
                    shape.noun(),
                );
                if let Some(servers) = node
                    .get("servers")
                    .filter(|servers| servers.kind() == Kind::List && servers.len() == 0)
                {
                    self.notes
                        .add(servers, Rule("servers", Warning), "`servers` is empty");
                }
            }
            Shape::Info => self
                .notes
                .expect(node, "description", DESCRIPTION, shape.noun()),
            Shape::Server => {
                for name in placeholders(node.text_of("url").unwrap_or_default()) {
                    if node.descend(&["variables", name]).is_none() {
                        self.notes.add(
                            node,
                            Rule("server-variable", Error),
                            format!(
                                "`{{{name}}}` in the server's URL is not among its `variables`"
                            ),
                        );
                    }
                }
            }
            Shape::Operation => self.operation(node),
            Shape::Responses => {
                for (key, _) in node.pairs() {
                    let code = matches!(
                        key.text().as_bytes(),
                        [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'] | [b'1'..=b'5', b'X', b'X']
                    );
                    if !code && key.text() != "default" && !key.text().starts_with("x-") {
                        self.notes.add(
                            key,
                            Rule("status-code", Error),
                            format!(
                                "`{}` is not a status code, a range such as 4XX, or `default`",
                                key.text()
                            ),
                        );
                    }
                }
            }
            Shape::Parameter | Shape::Header => self.parameter(node, shape),
            Shape::Media if node.get("example").and(node.get("examples")).is_some() => {
                self.notes.add(
                    node,
                    Rule("example", Error),
                    "a media type has `example` or `examples`, not both",
                );
            }
            Shape::Schema => self.limits(node),
            Shape::SecurityScheme => self.security_scheme(node),
            Shape::Requirement => {
                let (root, place) = (
                    self.files.root(),
                    if swagger {
                        &["securityDefinitions"][..]
                    } else {
                        &["components", "securitySchemes"]
                    },
                );
                let defined = root
                    .descend(place)
                    .and_then(|schemes| self.files.follow(schemes));
                for (key, _) in node.pairs().filter(|(key, _)| {
                    defined
                        .and_then(|schemes| schemes.get(key.text()))
                        .is_none()
                }) {
                    let hint = self.suggest(
                        key.text(),
                        defined
                            .into_iter()
                            .flat_map(Node::entries)
                            .map(|(name, _)| name),
                    );
                    self.notes.add(
                        key,
                        Rule("security-scheme", Error),
                        format!(
                            "the security scheme `{}` is not defined under {}{hint}",
                            key.text(),
                            pointer::join(place)
                        ),
                    );
                }
            }
            _ => {}
        }
    }

    fn operation(&mut self, node: Node<'a>) {
        const RESPONSES: Rule = Rule("responses", Error);
        let noun = Shape::Operation.noun();
        self.operations.push(node);
        self.notes.expect(node, "responses", RESPONSES, noun);
        if let Some(responses) = node
            .get("responses")
            .filter(|responses| responses.is_map() && responses.len() == 0)
        {
            self.notes.add(responses, RESPONSES, "`responses` is empty");
        }
        self.notes
            .expect(node, "operationId", Rule("operation-id", Hint), noun);
        if node.get("description").is_none() {
            self.notes.expect(node, "summary", DESCRIPTION, noun);
        }
        for tag in node
            .items_of("tags")
            .filter(|tag| tag.as_str().is_some_and(|name| !self.tags.contains(name)))
        {
            self.notes.add(
                tag,
                Rule("tag", Warning),
                format!("the tag `{}` is not declared under /tags", tag.text()),
            );
        }
    }

    fn parameter(&mut self, node: Node<'a>, shape: Shape) {
        let swagger = self.version == Version::Swagger2;
        if let Some(place) = node.get("in").filter(|_| shape == Shape::Parameter) {
            self.one_of(
                place,
                "in",
                if swagger {
                    &["path", "query", "header", "body", "formData"]
                } else {
                    &["path", "query", "header", "cookie"]
                },
            );
            if place.text() == "path" && !node.flag("required") {
                self.notes.add(
                    node,
                    paths::PATH_PARAMETER,
                    "a path parameter must have `required: true`",
                );
            }
            self.notes
                .expect(node, "description", DESCRIPTION, shape.noun());
        }
        if swagger && node.text_of("in") != Some("body") {
            self.notes.expect(node, "type", STRUCTURE, shape.noun());
            self.limits(node);
        } else if node.get("content").is_none() {
            self.notes.expect(node, "schema", STRUCTURE, shape.noun());
        }
    }

    fn limits(&mut self, node: Node<'a>) {
        const TYPES: [&str; 8] = [
            "null", "object", "array", "string", "number", "integer", "boolean", "file",
        ];
        let allowed = match self.version {
            Version::Swagger2 => &TYPES[..],
            Version::OpenApi30 => &TYPES[1..7],
            Version::OpenApi31 => &TYPES[..7],
        };
        match node.get("type") {
            Some(names) if names.kind() == Kind::List && self.version != Version::OpenApi30 => {
                names
                    .items()
                    .for_each(|name| self.one_of(name, "type", allowed));
            }
            Some(name) => self.one_of(name, "type", allowed),
            None => {}
        }
        // JSON Schema 2020-12 allows both of these; the older dialects do not.
        let severity = if self.version == Version::OpenApi31 {
            Warning
        } else {
            Error
        };
        if node.text_of("type") == Some("array") && node.get("prefixItems").is_none() {
            self.notes
                .expect(node, "items", Rule("array-items", severity), "the array");
        }
        if let Some(choices) = node
            .get("enum")
            .filter(|choices| choices.kind() == Kind::List && choices.len() == 0)
        {
            self.notes.add(
                choices,
                Rule("enum", severity),
                "`enum` is empty, so no value fits",
            );
        }
    }

    fn security_scheme(&mut self, node: Node<'a>) {
        let Some(kind) = node.get("type") else { return };
        let swagger = self.version == Version::Swagger2;
        self.one_of(
            kind,
            "type",
            if swagger {
                &["basic", "apiKey", "oauth2"]
            } else {
                &["apiKey", "http", "oauth2", "openIdConnect", "mutualTLS"]
            },
        );
        let required: &[&str] = match kind.text() {
            "apiKey" => &["name", "in"],
            "http" => &["scheme"],
            "oauth2" if swagger => &["flow"],
            "oauth2" => &["flows"],
            "openIdConnect" => &["openIdConnectUrl"],
            _ => &[],
        };
        for key in required {
            self.notes
                .expect(node, key, STRUCTURE, Shape::SecurityScheme.noun());
        }
    }
}
