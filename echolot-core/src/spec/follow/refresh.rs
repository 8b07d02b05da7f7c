//! Brings what changed at a spec's address into the workspace's copy, which may have been edited.

use std::collections::BTreeMap;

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

    /// `ours` with what `theirs` has changed since, and the pointers of the parts that both have
    /// changed, where ours stay.
    pub fn merge(
        &self,
        ours: &Document,
        theirs: &Document,
    ) -> Result<(Document, Vec<String>), SpecError> {
        if text_digest(ours) == self.text {
            return Ok((theirs.clone(), Vec::new()));
        }
        let mut merge = Merge::default();
        self.compare(&[], Some(ours.root()), Some(theirs.root()), &mut merge);
        Ok((ours.edit(&merge.edits)?, merge.kept))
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
