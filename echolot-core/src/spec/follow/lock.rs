//! `_spec-lock.json`: what a folder last took from its spec.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::conventions::{Layout, Names};
use super::pieces::Digests;
use super::refresh::Fetched;
use crate::workspace::{Draft, ItemPath, WorkspaceError, conflict_marker};

const VERSION: i64 = 2;

/// Echolot for Mac writes this file too. Its keys are kept, and ours have names of their own.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct Lock {
    echolot: i64,
    pub variable_names: Option<Names>,
    /// Absent where the folder's auth was never the spec's to set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_auth: Option<TakenAuth>,
    #[serde(skip)]
    pub layout: Layout,
    /// By operation.
    pub taken_digests: BTreeMap<String, Digests>,
    /// For a spec that came from an address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fetched_digests: Option<Fetched>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

/// The folder's auth as it was last taken from the spec.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct TakenAuth {
    /// The security scheme that it stands for.
    pub scheme: Option<String>,
    pub digest: String,
}

fn file(folder: &ItemPath) -> String {
    let folders: String = folder
        .as_str()
        .split_terminator('/')
        .map(|slug| format!("{slug}/"))
        .collect();
    format!("requests/{folders}_spec-lock.json")
}

impl Lock {
    /// The folder's lock; an empty one if it has none.
    pub fn read(draft: &mut Draft, folder: &ItemPath) -> Result<Self, WorkspaceError> {
        let file = file(folder);
        let Some(text) = draft.read_text(&file)? else {
            return Ok(Self::default());
        };
        let broken = |error: serde_json::Error| {
            let error = conflict_marker(&text).map_or(error.to_string(), |line| {
                format!("a merge conflict at line {line}")
            });
            WorkspaceError::invalid(
                &file,
                format!("{error}; restore the file, or delete it to follow the spec from here on"),
            )
        };
        let value: Value = serde_json::from_str(&text).map_err(broken)?;
        match value["echolot"].as_i64() {
            Some(version) if version > VERSION => Err(WorkspaceError::Newer {
                file: file.into(),
                version,
            }),
            _ => {
                let mut lock: Self = serde_json::from_value(value).map_err(broken)?;
                if lock.echolot < VERSION && lock.variable_names.is_some() {
                    lock.layout = Layout::SelfContained;
                }
                Ok(lock)
            }
        }
    }

    pub fn save(mut self, draft: &mut Draft, folder: &ItemPath) -> Result<(), WorkspaceError> {
        self.echolot = match self.layout {
            Layout::SelfContained => 1,
            Layout::Shared => VERSION,
        };
        draft.write_text(file(folder), &format!("{:#}\n", serde_json::json!(self)))
    }
}
