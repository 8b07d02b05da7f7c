//! Which checks, captures and expected values an agent wrote.
//!
//! The user's compute on real values. An agent's must not, or it could piece a secret together from
//! their verdicts. So a change is marked where it could steer a verdict, and nowhere else.

use std::collections::{BTreeSet, HashSet};

use echolot_policy::Fingerprint;

use super::AgentMarks;
use crate::body::JsonPath;
use crate::index::{Contents, WorkspaceFact};
use crate::template::variables_in;
use crate::template::{Piece, Template, has_token};
use crate::workspace::Place;
use crate::workspace::{
    Assertion, Capture, CaptureSource, ChangeSet, Check, FileChange, ItemPath, Outline, Request,
    Role, Target, Workspace, decode_text, parse_toml,
};

/// How each mark begins. `echolot policy trust` shows it with the directory.
const SUBJECT: &str = "checks or their inputs in ";

/// What an agent wrote in a file.
#[derive(Clone, Copy)]
pub(crate) enum Written<'a> {
    Check(&'a Assertion),
    Capture(&'a Capture),
    Variable(&'a str, &'a str),
    /// A request's address, headers, auth or body, or any part of a file that is not the format's.
    Content,
}

impl Written<'_> {
    /// Whether `marks` say that an agent wrote this at a place that `is_place` accepts.
    pub fn is_marked(self, marks: &AgentMarks, is_place: impl Fn(&str) -> bool) -> bool {
        let mut marks = marked(marks).peekable();
        let word = marks.peek().map(|_| self.word()).unwrap_or_default();
        marks.any(|(place, marked)| marked == word && is_place(&place))
    }

    /// One word, which no longer fits once the user has edited the thing.
    fn word(self) -> String {
        let (kind, digest) = match self {
            Self::Check(it) => (
                "check",
                Fingerprint::of([
                    it.target.as_str(),
                    &it.name,
                    &it.path,
                    it.check.as_str(),
                    &it.expected,
                ]),
            ),
            Self::Capture(it) => (
                "capture",
                Fingerprint::of([it.from.as_str(), &it.variable, &it.path]),
            ),
            Self::Variable(name, value) => ("variable", Fingerprint::of([name, value])),
            Self::Content => return "content".to_owned(),
        };
        format!("{kind}-{digest:.16}")
    }
}

/// The mark for `word` at `place`. Those of one directory share a file.
fn mark(place: &str, word: &str) -> WorkspaceFact {
    let (directory, name) = place.rsplit_once('/').unwrap_or(("", place));
    WorkspaceFact::Written(format!("{SUBJECT}{directory}/: {name} {word}"))
}

/// The place and the word of each mark.
fn marked(marks: &AgentMarks) -> impl Iterator<Item = (String, &str)> {
    marks.added_by_agent.iter().filter_map(|fact| {
        let WorkspaceFact::Written(text) = fact else {
            return None;
        };
        let (place, word) = text.strip_prefix(SUBJECT)?.rsplit_once(' ')?;
        Some((
            place
                .replacen("/: ", "/", 1)
                .trim_start_matches('/')
                .to_owned(),
            word,
        ))
    })
}

/// A file's path, but one place for all files of a request: `requests/orders/create`.
pub(crate) fn place_of(file: &str) -> &str {
    let name = file.rfind('/').map_or(0, |slash| slash + 1);
    let end = file[name..]
        .find('.')
        .filter(|_| file.starts_with("requests/"));
    &file[..end.map_or(file.len(), |end| name + end)]
}

pub(crate) fn request_at(workspace: &Workspace, place: &str) -> Option<std::sync::Arc<Request>> {
    let path = ItemPath::new(place.strip_prefix("requests/")?).ok()?;
    // The error for a missing request would search the whole tree for a similar name.
    workspace.protocol(&path).ok()??;
    workspace.request(&path).ok()
}

/// The marks for what an agent's `changes` write, given the `marks` so far.
pub(super) fn marks_for(
    workspace: &Workspace,
    contents: &Contents,
    changes: &ChangeSet,
    marks: &AgentMarks,
) -> BTreeSet<WorkspaceFact> {
    let inputs = std::cell::LazyCell::new(|| CheckInputs::of(contents));
    let (mut new, is_move) = (BTreeSet::new(), !changes.moved_requests().is_empty());
    for change in changes
        .files()
        .iter()
        .filter(|change| change.after.is_some())
    {
        let place = place_of(&change.path);
        if let Some(origin) = changes.origin(&change.path).map(place_of) {
            new.extend(
                marked(marks)
                    .filter(|(at, _)| at == origin)
                    .map(|(_, word)| mark(place, word)),
            );
        }
        let [old, now] = [changes.baseline(change), change.after.as_deref()]
            .map(|bytes| Parts::of(change, bytes));
        let checks = now
            .checks
            .iter()
            .filter(|it| !old.checks.contains(it) && looks_at_values(it));
        let captures = now.outline.captures.iter().filter(|it| {
            !old.outline.captures.contains(it) && (computes(it) || inputs.reads(&it.variable))
        });
        let variables = now.outline.variables.iter().filter(|it| {
            let is_new = !it.secret && !old.outline.variables.contains(it);
            is_new && (it.value.contains("$response") || inputs.reads(&it.name))
        });
        let feeds_checks = || {
            let name = place.rsplit('/').next().unwrap_or(place);
            place.starts_with("specs/")
                || place.to_lowercase().ends_with(".proto")
                || now.content.contains("$response")
                || inputs.references.contains(name)
                || request_at(workspace, place).is_some_and(|request| inputs.are_fed_by(&request))
        };
        let is_changed = match Role::of(&change.path) {
            // A move only rewrites the paths by which others name the request.
            _ if is_move => false,
            Role::Other => true,
            Role::Request | Role::Folder | Role::Text => old.content != now.content,
            _ => false,
        };
        let written = (checks.map(Written::Check))
            .chain(captures.map(Written::Capture))
            .chain(variables.map(|it| Written::Variable(&it.name, &it.value)))
            .chain((is_changed && feeds_checks()).then_some(Written::Content));
        new.extend(written.map(|written| mark(place, &written.word())));
    }
    new
}

/// What a file of the format holds. One that is broken cannot be sent, and holds nothing.
#[derive(Default)]
struct Parts {
    checks: Vec<Assertion>,
    outline: Outline,
    /// All that goes into a send.
    content: String,
}

impl Parts {
    fn of(change: &FileChange, bytes: Option<&[u8]>) -> Self {
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        struct Checks {
            assertions: Vec<Assertion>,
        }
        let (path, role) = (&change.path, Role::of(&change.path));
        let bytes = bytes.filter(|_| role.holds_templates());
        let Some(text) = bytes.and_then(|bytes| decode_text(path, bytes).ok()) else {
            return Self::default();
        };
        let outline = Outline::of(path, &text).unwrap_or_default();
        let checks = (role == Role::Request).then(|| parse_toml::<Checks>(path, &text).ok());
        Self {
            checks: checks.flatten().unwrap_or_default().assertions,
            content: serde_json::to_string(&(&outline.texts, &outline.pairs, &outline.auth))
                .unwrap_or_default(),
            outline,
        }
    }
}

/// Whether a path only names a place, and so computes on no value.
fn is_plain(path: &str) -> bool {
    !path.contains("length") && JsonPath::parse(path.trim()).is_ok_and(|path| path.is_singular())
}

fn looks_at_values(check: &Assertion) -> bool {
    let compares = !matches!(
        check.check,
        Check::Exists | Check::NotExists | Check::IsType
    );
    match check.target {
        Target::Xml => true,
        Target::Json => compares || !is_plain(&check.path),
        Target::Header | Target::Body | Target::Schema | Target::GraphqlErrors => compares,
        // A secret could be compared with a number that the agent has a server give.
        _ => has_token(&check.expected),
    }
}

fn computes(capture: &Capture) -> bool {
    capture.from == CaptureSource::Xml
        || capture.from == CaptureSource::Json && !is_plain(&capture.path)
}

/// What the workspace's checks, test scripts and `$response…` values read.
#[derive(Default)]
struct CheckInputs {
    variables: HashSet<String>,
    /// The texts that name files and other requests.
    references: String,
    scripts: String,
}

impl CheckInputs {
    /// All that this reads of a request must be in `likeness` of the index's groups.
    fn of(contents: &Contents) -> Self {
        let mut inputs = Self::default();
        contents.requests().for_each(|it| inputs.add_request(it));
        inputs
            .scripts
            .extend(contents.scripts().filter_map(|it| it.test.as_deref()));
        let mut declared = Vec::from_iter(contents.variables().filter(|it| has_token(&it.value)));
        while let Some(at) = declared
            .iter()
            .position(|it| it.value.contains("$response") || inputs.reads(&it.name))
        {
            inputs.add(&declared.swap_remove(at).value);
        }
        inputs
    }

    fn add_request(&mut self, request: &Request) {
        let slots = request.templates();
        let expected = slots.iter().filter(|slot| slot.place == Place::Expected);
        expected.for_each(|slot| self.add(slot.text));
        let tokens = slots.iter().flat_map(|slot| {
            let pieces = Template::new(slot.text).pieces().map(Piece::source);
            pieces.skip_while(|piece| !piece.contains("$response"))
        });
        self.variables
            .extend(tokens.flat_map(variables_in).map(str::to_owned));
    }

    fn add(&mut self, template: &str) {
        self.variables
            .extend(variables_in(template).into_iter().map(str::to_owned));
        if template.contains('$') && has_token(template) {
            self.references.push_str(template);
        }
    }

    fn reads(&self, variable: &str) -> bool {
        let is_quoted = |quote| self.scripts.contains(&format!("{quote}{variable}{quote}"));
        self.variables.contains(variable) || ['\'', '"', '`'].into_iter().any(is_quoted)
    }

    /// Whether what `request` sends can come back as an expected value.
    fn are_fed_by(&self, request: &Request) -> bool {
        request
            .captures
            .iter()
            .any(|capture| self.reads(&capture.variable))
            || request
                .assertions
                .iter()
                .any(|check| check.expected.contains("$request"))
    }
}
