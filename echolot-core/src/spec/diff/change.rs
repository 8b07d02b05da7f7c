//! What a comparison reports.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::spec::text::NodeId;

/// How many of its other operations a change names when it is displayed.
const MAX_NAMED_OPERATIONS: usize = 5;

/// What a change means for clients that were written for the old spec.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// Some of them stop working.
    Breaking,
    /// The specs do not say enough to tell.
    Warning,
    /// They keep working.
    Info,
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Breaking => "breaking",
            Self::Warning => "warning",
            Self::Info => "info",
        })
    }
}

/// One difference. It displays as `breaking: GET /pets: query limit: became required [rule]`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What it means for clients.
    pub grade: Grade,
    /// The rule's id, such as `request-parameter-became-required`.
    pub rule: String,
    /// The operations that it touches. A change in a shared schema has several.
    #[serde(serialize_with = "texts")]
    pub operations: Vec<Arc<str>>,
    /// Where it is in the first of them, such as `response 200 $[*].name`. Empty for the operation itself.
    pub place: String,
    /// What has changed.
    pub message: String,
}

fn texts<S: Serializer>(texts: &[Arc<str>], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(texts.iter().map(|text| &**text))
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.grade)?;
        let (first, others) = self.operations.split_at(self.operations.len().min(1));
        for part in first.iter().map(|it| &**it).chain([&*self.place]) {
            if !part.is_empty() {
                write!(f, "{part}: ")?;
            }
        }
        f.write_str(&self.message)?;
        let (named, rest) = others.split_at(others.len().min(MAX_NAMED_OPERATIONS));
        match (named.join(", "), rest.len()) {
            (named, _) if named.is_empty() => {}
            (named, 0) => write!(f, " (also in {named})")?,
            (named, more) => write!(f, " (also in {named} and {more} more)")?,
        }
        write!(f, " [{}]", self.rule)
    }
}

/// All differences between two specs, the worst first. It displays as their counts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Changes(Vec<Change>);

impl Changes {
    /// Each change.
    pub fn iter(&self) -> impl Iterator<Item = &Change> {
        self.0.iter()
    }

    /// How many have this grade.
    pub fn count(&self, grade: Grade) -> usize {
        self.iter().filter(|change| change.grade == grade).count()
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("No changes");
        }
        let [breaking, warning, info] =
            [Grade::Breaking, Grade::Warning, Grade::Info].map(|it| self.count(it));
        write!(
            f,
            "Changes: {breaking} breaking, {warning} warning, {info} info"
        )
    }
}

/// What makes two sightings of a change in a schema the same change: where it is written in the old
/// and in the new spec, and what it is.
pub(super) type Identity = (Option<NodeId>, Option<NodeId>, Grade, bool, String);

/// Collects changes, and joins those of a shared schema.
#[derive(Default)]
pub(super) struct Log {
    changes: Vec<Change>,
    /// The position of each schema's change, and how deep its place lies.
    shared: HashMap<Identity, (usize, usize)>,
    /// The operation that is being compared.
    pub operation: Option<Arc<str>>,
}

impl Log {
    pub fn add(&mut self, grade: Grade, rule: &str, place: &str, message: impl Into<String>) {
        self.changes.push(Change {
            grade,
            rule: rule.to_owned(),
            operations: Vec::from_iter(self.operation.clone()),
            place: place.to_owned(),
            message: message.into(),
        });
    }

    /// A change in a schema. It is described at the place where it lies least deep.
    pub fn add_shared(
        &mut self,
        identity: &Identity,
        depth: usize,
        rule_and_place: impl FnOnce() -> (String, String),
    ) {
        let Some((position, least)) = self.shared.get_mut(identity) else {
            let (rule, place) = rule_and_place();
            self.shared
                .insert(identity.clone(), (self.changes.len(), depth));
            return self.add(identity.2, &rule, &place, &identity.4);
        };
        let (change, operation) = (&mut self.changes[*position], self.operation.as_ref());
        if ![change.operations.first(), change.operations.last()].contains(&operation) {
            change.operations.extend(operation.cloned());
        }
        if depth < *least {
            *least = depth;
            (change.rule, change.place) = rule_and_place();
            if change.operations.first() != operation {
                change.operations.rotate_right(1);
            }
        }
    }

    pub fn finish(mut self) -> Changes {
        self.changes.sort_by_key(|change| change.grade);
        Changes(self.changes)
    }
}
