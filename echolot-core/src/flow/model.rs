//! The content of a flow file.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use crate::workspace::fields::is_default;

/// The content of `flows/<slug>.flow.toml`. Saving keeps the file's comments and the keys that
/// are not modelled here, such as groups and notes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Flow {
    /// The file's name without `.flow.toml`.
    #[serde(skip)]
    pub slug: String,
    /// The display name.
    pub name: String,
    /// What it is for.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// Present when the flow is offered to agents as a tool.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp: Option<Offer>,
    /// Its schedule, which is kept but not run.
    #[serde(skip_serializing_if = "is_default")]
    pub schedule: Option<Value>,
    /// Its webhook, which is kept but not served.
    #[serde(skip_serializing_if = "is_default")]
    pub webhook: Option<Value>,
    /// What a run is given.
    #[serde(skip_serializing_if = "is_default")]
    pub inputs: Vec<Input>,
    /// The blocks.
    #[serde(skip_serializing_if = "is_default")]
    pub blocks: Vec<Block>,
    /// The wires between them.
    #[serde(skip_serializing_if = "is_default")]
    pub wires: Vec<Wire>,
}

impl Flow {
    /// The name of the tool that the flow is offered as, if it has an `[mcp]` table.
    pub fn tool_name(&self) -> Option<String> {
        Some(match self.mcp.as_ref()?.tool.trim() {
            "" => format!("flow_{}", self.slug.replace('-', "_"))
                .chars()
                .take(64)
                .collect(),
            name => name.to_owned(),
        })
    }

    /// The block with this id.
    pub(crate) fn block(&self, id: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.id == id)
    }
}

/// The `[mcp]` table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Offer {
    /// The tool's name; empty for `flow_<slug>`.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: String,
    /// The tool's description; empty for the flow's.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
}

/// A value that a run is given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Input {
    /// Its name, which is also a port of the Start block.
    pub name: String,
    /// What it must be.
    #[serde(rename = "type", default, skip_serializing_if = "is_default")]
    pub kind: InputType,
    /// What it is for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// Its value when none is given. Text is converted to the type.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<Value>,
    /// Whether a run needs it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

/// The type of an [`Input`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InputType {
    /// Any JSON.
    #[default]
    Any,
    /// Text.
    #[serde(alias = "string")]
    Text,
    /// A number.
    #[serde(alias = "integer")]
    Number,
    /// `true` or `false`.
    #[serde(alias = "boolean")]
    Bool,
    /// A JSON object.
    Object,
    /// A JSON array.
    #[serde(alias = "array")]
    List,
    /// Text that logs and agents never see.
    Secret,
}

/// One step of a flow.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Block {
    /// What wires call it.
    pub id: String,
    /// What it does, such as `request` or `for-each`.
    pub kind: String,
    /// The user's name for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: String,
    /// Where a canvas shows it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub position: Option<[Number; 2]>,
    /// A paused block only passes its input on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    /// The settings of its kind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Map<String, Value>,
}

/// A connection from an output to an input, each written `<block id>.<port>`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wire {
    /// The output.
    pub from: String,
    /// The input.
    pub to: String,
}

/// The block id and the port of one end of a wire. The port is empty when there is no dot.
pub(super) fn split_end(end: &str) -> (&str, &str) {
    end.split_once('.').unwrap_or((end, ""))
}
