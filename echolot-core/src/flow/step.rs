//! A block's settings in typed form, and the ports that follow from them.

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::kinds::{KINDS, Kind};
use super::value::Path;
use super::{Block, Input};
use crate::workspace::{WorkspaceError, typo_hint};

/// A setting that is text. A number, a list or a table counts as its JSON.
#[derive(Debug, Clone, Default)]
pub(super) struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match Value::deserialize(deserializer)? {
            Value::String(text) => text,
            other => other.to_string(),
        }))
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Text {
    /// The text, unless it is blank.
    pub fn given(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|text| !text.trim().is_empty())
    }
}

/// Names, as a list or separated by commas.
#[derive(Debug, Clone, Default)]
pub(super) struct Names(pub Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let names = match Value::deserialize(deserializer)? {
            Value::String(text) => text.split(',').map(|name| name.trim().to_owned()).collect(),
            other => Vec::<String>::deserialize(other).map_err(serde::de::Error::custom)?,
        };
        Ok(Self(
            names.into_iter().filter(|name| !name.is_empty()).collect(),
        ))
    }
}

macro_rules! steps {
    ($($variant:ident { $($field:ident: $type:ty),* })*) => {
        /// What a block does. A setting that is absent is empty; the plan checks the required ones.
        #[derive(Debug, Clone, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub(super) enum Step {
            $($variant { $(#[serde(default)] $field: $type),* },)*
        }
    };
}

steps! {
    Start {}
    Output {}
    Request { request: Text, variables: Names }
    Poll { request: Text, variables: Names, until: Text, interval: Text, deadline: Text }
    Tool { tool: Text, arguments: Text }
    Flow { flow: Text }
    If { condition: Text }
    Switch { cases: Vec<Condition> }
    Evaluate { code: Text, inputs: Names }
    Delay { milliseconds: Text }
    Repeat { count: Text, until: Text }
    ForEach {}
    Collect {}
    Merge {}
    Value { value: Text }
    Template { text: Text }
    Select { fields: Vec<Selection> }
    SetVariable { variables: Vec<Assignment> }
    GetVariable { name: Text }
    Assert { checks: Vec<Condition> }
    WriteFile { path: Text, format: FileFormat }
    Log { message: Text }
    Display { format: DisplayFormat }
    Notify { title: Text, message: Text }
    Approve { message: Text }
    Ask { message: Text, fields: Vec<Question> }
    ShowAndWait { title: Text, message: Text, code: Text, link: Text }
}

impl Step {
    /// Whether each of its outputs carries the value of its first input.
    pub fn passes_on(&self) -> bool {
        matches!(
            self,
            Self::If { .. }
                | Self::Switch { .. }
                | Self::Assert { .. }
                | Self::Approve { .. }
                | Self::Delay { .. }
                | Self::Log { .. }
                | Self::Display { .. }
                | Self::Notify { .. }
                | Self::ShowAndWait { .. }
                | Self::SetVariable { .. }
        )
    }
}

/// A case of a Switch, or a check of an Assert.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Condition {
    pub name: String,
    pub condition: Text,
}

/// A field of a Select.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Selection {
    pub name: String,
    #[serde(default)]
    pub path: Path,
}

/// A variable of a Set Variable.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Assignment {
    pub name: String,
    #[serde(default)]
    pub path: Path,
    #[serde(default)]
    pub scope: Scope,
    #[serde(default)]
    pub secret: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Scope {
    Run,
    #[default]
    Environment,
    Workspace,
    Global,
}

/// A field of an Ask.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Question {
    pub name: String,
    #[serde(default)]
    pub label: Text,
    #[serde(default, rename = "type")]
    pub kind: FieldType,
    #[serde(default)]
    pub choices: Names,
    #[serde(default)]
    pub default: Text,
}

/// What a field of an Ask block takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FieldType {
    /// Any text.
    #[default]
    Text,
    /// A number.
    Number,
    /// Yes or no.
    Bool,
    /// Text that is not to be shown.
    Secret,
    /// One of the field's choices.
    Choice,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum FileFormat {
    #[default]
    Json,
    Text,
    Csv,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum DisplayFormat {
    #[default]
    Auto,
    Text,
    Json,
    Table,
    Image,
}

/// A block that was understood.
#[derive(Debug, Clone)]
pub(super) struct Typed {
    pub kind: &'static Kind,
    pub step: Step,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

impl Typed {
    pub fn new(block: &Block, flow_inputs: &[Input]) -> Result<Self, String> {
        let kind = Kind::named(&block.kind).ok_or_else(|| {
            WorkspaceError::not_found(
                "kind of block",
                &block.kind,
                KINDS.iter().map(|kind| kind.name),
            )
            .to_string()
        })?;
        super::check::check_spelling(block, kind)?;
        let step: Step = serde_path_to_error::deserialize(json!({ kind.name: block.settings }))
            .map_err(|error| {
                let problem = error.inner().to_string();
                // serde names the unknown word of a choice first, and then those that it knows.
                let mut words = problem.split('`').skip(1).step_by(2);
                let hint = words
                    .next()
                    .map(|word| typo_hint(word, words))
                    .unwrap_or_default();
                let path = error.path().to_string();
                format!(
                    "setting `{}`: {problem}{hint}",
                    super::model::split_end(&path).1
                )
            })?;
        let own = |names: &[&str]| {
            names
                .iter()
                .map(|&name| name.to_owned())
                .collect::<Vec<_>>()
        };
        let (mut inputs, mut outputs) = (own(kind.inputs), own(kind.outputs));
        let mut add_outputs = |at: usize, names: Vec<&String>| {
            drop(outputs.splice(at..at, names.into_iter().cloned()))
        };
        match &step {
            Step::Request { variables, .. } | Step::Poll { variables, .. } => {
                inputs.extend_from_slice(&variables.0)
            }
            Step::Evaluate { inputs: names, .. } if names.0.is_empty() => {
                inputs.push("value".into())
            }
            Step::Evaluate { inputs: names, .. } => inputs.clone_from(&names.0),
            Step::Start {} => add_outputs(1, flow_inputs.iter().map(|input| &input.name).collect()),
            Step::Switch { cases } => add_outputs(0, cases.iter().map(|case| &case.name).collect()),
            Step::Select { fields } => {
                add_outputs(0, fields.iter().map(|field| &field.name).collect())
            }
            Step::Ask { fields, .. } => {
                add_outputs(1, fields.iter().map(|field| &field.name).collect())
            }
            _ => {}
        }
        Ok(Self {
            kind,
            step,
            inputs,
            outputs,
        })
    }

    /// The index of an input port. A request's `send` also goes by `run`.
    pub fn input(&self, port: &str) -> Option<usize> {
        let found = self.inputs.iter().position(|name| name == port);
        found.or_else(|| (port == "run" && self.kind.inputs == ["send"]).then_some(0))
    }

    /// The index of an output port.
    pub fn output(&self, port: &str) -> Option<usize> {
        self.outputs.iter().position(|name| name == port)
    }
}
