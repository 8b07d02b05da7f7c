//! Visits every object of a spec once, knowing its kind, and checks its fields and references.

use std::collections::HashSet;
use std::sync::Arc;

use super::Severity::{Error, Warning};
use super::finding::{Findings, Notes, Rule};
use super::paths;
use super::shapes::{Holds, Shape};
use crate::spec::Version;
use crate::spec::files::{Dangling, Files, reference};
use crate::spec::text::{Kind, Node, pointer};
use crate::workspace::near_matches;

pub(super) const STRUCTURE: Rule = Rule("structure", Error);
/// Near matches are looked for in this many findings; each search reads all candidates.
const MAX_SUGGESTIONS: usize = 200;

pub(in crate::spec) fn lint(files: &Arc<Files>) -> Findings {
    walk(files, true)
}

/// As [`lint`], without the cost of comparing examples with their schemas.
pub(in crate::spec) fn lint_structure(files: &Arc<Files>) -> Findings {
    walk(files, false)
}

fn walk(files: &Arc<Files>, checks_examples: bool) -> Findings {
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
                example_owners: Vec::new(),
                suggestions: MAX_SUGGESTIONS,
            };
            while let Some((node, shape)) = walk.waiting.pop() {
                walk.object(node, shape);
            }
            notes = walk.notes;
            if checks_examples {
                super::examples::check(files, version, &walk.example_owners, &mut notes);
            }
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

pub(super) struct Walk<'a> {
    pub files: &'a Files,
    pub version: Version,
    pub notes: Notes,
    /// For each node of each file, a bit for each shape that it was visited as.
    seen: Vec<Vec<u32>>,
    waiting: Vec<(Node<'a>, Shape)>,
    pub tags: HashSet<&'a str>,
    pub operations: Vec<Node<'a>>,
    /// The objects that may hold examples.
    example_owners: Vec<(Node<'a>, Shape)>,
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
            if shape != Shape::Schema || !self.version.has_json_schema() {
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
        for key in shape.required(self.version) {
            self.notes.expect(node, key, rule, shape.noun());
        }
        self.rules(node, shape);
        let may_hold = matches!(
            shape,
            Shape::Schema | Shape::Parameter | Shape::Header | Shape::RequestBody | Shape::Response
        );
        if may_hold
            && ["example", "examples", "content"]
                .iter()
                .any(|key| node.get(key).is_some())
        {
            self.example_owners.push((node, shape));
        }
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
        if !(is_flag_schema && (may_be_flag || self.version.has_json_schema())) {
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

    pub fn suggest(&mut self, name: &str, known: impl Iterator<Item = &'a str>) -> String {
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
        let elsewhere = [
            Version::OpenApi31,
            Version::OpenApi30,
            Version::Swagger2,
            Version::OpenApi32,
        ]
        .into_iter()
        .find_map(|other| Some((other, known_in(other)?.1)));
        let hint = match elsewhere {
            _ if (name, shape) == ("nullable", Shape::Schema) && version.has_json_schema() => {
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
}
