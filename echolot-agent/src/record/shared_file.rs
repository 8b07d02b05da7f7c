//! The `.json` file of a conversation that is shared in the workspace.

use std::path::PathBuf;

use echolot_core::workspace::{Workspace, WorkspaceError};
use serde::{Deserialize, Serialize};

use super::{Head, Sent};
use crate::Event;

pub(crate) const FOLDER: &str = "assistant";

/// It holds no provider's blocks: what a model gets is made anew from what a reader can see.
#[derive(Serialize, Deserialize)]
pub(crate) struct SharedFile {
    #[serde(flatten)]
    pub head: Head,
    pub events: Vec<Event>,
    pub sent: Vec<Sent>,
}

impl SharedFile {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}

pub(crate) fn files(workspace: &Workspace) -> Result<Vec<PathBuf>, WorkspaceError> {
    let slugs = workspace.slugs(FOLDER, ".json")?.into_iter();
    Ok(slugs
        .filter_map(|slug| workspace.confine(format!("{FOLDER}/{slug}.json")).ok())
        .collect())
}

/// `text` on one line, with no markup.
pub(crate) fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '[' | '<' | '&' => format!("\\{c}"),
        c if c.is_control() => " ".into(),
        c => c.into(),
    };
    text.chars().map(escape).collect()
}
