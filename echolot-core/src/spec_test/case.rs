//! One input of an operation, as changes to its smallest valid input.

use serde_json::Value;

/// The parts of an input, which is one object: `{"path": {…}, "query": {…}, "body": …}`.
pub(super) const BODY: &str = "body";
pub(super) const PATH: &str = "path";

/// A step from a value to a part of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Step {
    Field(String),
    /// The first item of a list.
    Item,
    /// A branch of `oneOf` or `anyOf`.
    Variant(usize),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Edit {
    /// An ordinary valid value.
    Typical,
    Set(Value),
    Remove,
    /// A list of so many different items.
    Items(usize),
    /// A list that has one item twice.
    Twins,
    /// An object with a field that the schema does not list.
    UnknownField,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Change {
    pub path: Vec<Step>,
    pub edit: Edit,
    /// What is special about the value, such as `is empty`. Changes with one label share a cause.
    pub label: String,
}

impl Change {
    pub fn new(path: &[Step], edit: Edit, label: impl Into<String>) -> Self {
        Self {
            path: path.to_vec(),
            edit,
            label: label.into(),
        }
    }

    /// Whether one input cannot have both.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        match self.path.iter().zip(&other.path).find(|(a, b)| a != b) {
            Some((step, _)) => matches!(step, Step::Variant(_)),
            None => true,
        }
    }
}

/// Whether `path` lies in this part of the input.
pub(super) fn is_in(path: &[Step], part: &str) -> bool {
    matches!(path.first(), Some(Step::Field(name)) if name == part)
}

/// A place as people read it: `query limit`, `body $.tags[0]`.
pub(super) fn place(path: &[Step]) -> String {
    let (mut text, is_body) = (String::new(), is_in(path, BODY));
    for (depth, step) in path.iter().enumerate() {
        match step {
            Step::Field(name) if depth == 0 => text += if is_body { "body $" } else { name },
            Step::Field(name) if depth == 1 && !is_body => text.extend([" ", name]),
            Step::Field(name) => text.extend([".", name]),
            Step::Item => text += "[0]",
            Step::Variant(_) => {}
        }
    }
    text.trim_end_matches(" $").to_owned()
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Credentials {
    /// The user's, if there are any.
    #[default]
    Given,
    Absent,
    MadeUp,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Case {
    pub changes: Vec<Change>,
    /// Whether typical values are the schemas' examples.
    pub uses_examples: bool,
    pub credentials: Credentials,
    /// The JSON body is cut short.
    pub is_malformed: bool,
    /// The place whose value is meant to be invalid, so that a success is a finding.
    pub probe: Option<Vec<Step>>,
    /// Whether what it creates is also looked at in the list.
    pub is_listed: bool,
}

impl Case {
    pub fn with(&self, changes: impl IntoIterator<Item = Change>) -> Self {
        let mut case = self.clone();
        case.changes.extend(changes);
        case
    }
}
