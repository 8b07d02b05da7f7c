//! Brings what changed at a spec's address into the workspace's copy, which may have been edited.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::pieces::short;
use crate::spec::text::{Node, pointer};
use crate::spec::{Document, Edit, SpecError};

/// Down to an operation (`/paths/~1pets/get`) or a schema (`/components/schemas/Pet`).
const MAX_DEPTH: usize = 3;

/// A spec as it was when it was last fetched.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Fetched {
    /// The digest of its text, comments included.
    text: String,
    /// A digest of each value down to [`MAX_DEPTH`], by its pointer.
    parts: BTreeMap<String, String>,
}

fn text_digest(document: &Document) -> String {
    short(&document.text().replace("\r\n", "\n"))
}

fn digest(node: Node<'_>) -> String {
    short(&node.to_json())
}

/// Whether a YAML or TOML text has a `#` comment that `keep` chooses. `values` is its data as JSON, which
/// tells a comment from a `#` in a string.
pub(super) fn has_comment(text: &str, values: &str, keep: impl Fn(&str) -> bool) -> bool {
    let starts = text.match_indices('#').map(|(at, _)| text.split_at(at));
    let mut comments = starts
        .filter(|(before, _)| before.is_empty() || before.ends_with(char::is_whitespace))
        .filter_map(|(_, rest)| rest.lines().next());
    comments.any(|comment| {
        let unquoted = comment.split(['"', '\'', '\\', '\t']).next();
        keep(comment) && !values.contains(unquoted.unwrap_or(comment).trim_end())
    })
}

/// Whether a comment of `ours` went with a part that was replaced or removed.
fn loses_comment(ours: &Document, merged: &Document) -> bool {
    let kept: HashSet<&str> = merged.text().lines().collect();
    let gone: Vec<&str> = ours
        .text()
        .lines()
        .filter(|it| !kept.contains(it))
        .collect();
    has_comment(&gone.join("\n"), &ours.root().to_json(), |comment| {
        !merged.text().contains(comment)
    })
}

/// What became of the workspace's copy.
pub(super) struct Merged {
    pub document: Document,
    /// The pointers of the parts that both sides have changed, where ours stay.
    pub kept: Vec<String>,
    pub loses_comment: bool,
}

impl Fetched {
    pub fn of(document: &Document) -> Self {
        let mut parts = BTreeMap::new();
        let mut waiting = vec![(Vec::new(), document.root())];
        while let Some((path, node)) = waiting.pop() {
            parts.insert(pointer::join::<&str>(&path), digest(node));
            if path.len() < MAX_DEPTH {
                let below = node.entries();
                waiting.extend(below.map(|(key, value)| ([&path[..], &[key]].concat(), value)));
            }
        }
        let text = text_digest(document);
        Self { text, parts }
    }

    /// `ours` with what `theirs` has changed since.
    pub fn merge(&self, ours: &Document, theirs: &Document) -> Result<Merged, SpecError> {
        let (mut merge, is_edited) = (Merge::default(), text_digest(ours) != self.text);
        let mut document = theirs.clone();
        if is_edited {
            self.compare(&[], Some(ours.root()), Some(theirs.root()), &mut merge);
            document = ours.edit(&merge.edits)?;
        }
        Ok(Merged {
            loses_comment: is_edited && loses_comment(ours, &document),
            document,
            kept: merge.kept,
        })
    }

    fn compare(
        &self,
        path: &[&str],
        ours: Option<Node<'_>>,
        theirs: Option<Node<'_>>,
        merge: &mut Merge,
    ) {
        let place = pointer::join(path);
        let (base, own, new) = (self.parts.get(&place), ours.map(digest), theirs.map(digest));
        if new.as_ref() == base || new == own {
            return;
        }
        match (ours, theirs) {
            (Some(ours), Some(theirs))
                if path.len() < MAX_DEPTH && ours.is_map() && theirs.is_map() =>
            {
                let only_ours = ours.entries().filter(|(key, _)| theirs.get(key).is_none());
                for (key, _) in theirs.entries().chain(only_ours) {
                    let path = [path, &[key]].concat();
                    self.compare(&path, ours.get(key), theirs.get(key), merge);
                }
            }
            _ if own.as_ref() != base => merge.kept.push(place),
            (_, Some(theirs)) => merge.edits.push(Edit::set(place, theirs.to_json())),
            (_, None) => merge.edits.push(Edit::remove(place)),
        }
    }
}

#[derive(Default)]
struct Merge {
    edits: Vec<Edit>,
    kept: Vec<String>,
}
