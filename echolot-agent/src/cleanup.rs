//! Taking newly declared secrets out of what was stored while they were plain values.
//!
//! That is the history, saved and shared conversations, the journal, the records of flows and
//! mocks, and the chat's earlier inputs. A [`Session`](crate::Session) with a home does it by itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use echolot_core::home::{Home, StateDir};
use echolot_core::secret::{Level, Redactor, Secrets, declared_secrets};
use echolot_core::send::Engine;
use echolot_core::workspace::{Workspace, WorkspaceError};
use serde_json::Value;

use crate::gate::Journal;
use crate::record::mask_conversations;

/// Which secrets were declared at the last cleaning, and whether each had a value then.
const CLEANED: &str = "cleaned-secrets.json";

/// The file, among a workspace's state, in which a chat keeps its earlier inputs.
pub const INPUT_HISTORY: &str = "input-history.json";

/// The directories, among a workspace's state, whose files hold only text to show.
const RECORDS: [&str; 2] = ["flow-runs", "mock-logs"];

/// Something that is stored may still hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("what was stored earlier may still hold a newly declared secret: {0}")]
pub struct CleanupError(#[source] Box<dyn std::error::Error + Send + Sync>);

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> CleanupError {
    CleanupError(error.into())
}

/// Where to look for new declarations.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// In `workspace.toml` and the environments, which is quick.
    AtVariables,
    /// Also in every folder and request.
    Everywhere,
}

#[derive(Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Cleaned {
    shared: BTreeMap<String, bool>,
    in_items: BTreeMap<String, bool>,
}

/// Cleans what is stored if a secret has been declared, or has got a value, since the last time.
pub fn clean_if_declared(
    home: &Home,
    workspace: &Workspace,
    secrets: &Secrets,
    look: Look,
) -> Result<(), CleanupError> {
    let declared = || match look {
        Look::AtVariables => workspace.shared_secrets(),
        Look::Everywhere => declared_secrets(workspace),
    };
    if !is_due(home, workspace, secrets, look, declared) {
        return Ok(());
    }
    clean(home, workspace, secrets, &Redactor::new())
}

/// `declared` gives the secrets in the places that `look` names.
pub(crate) fn is_due(
    home: &Home,
    workspace: &Workspace,
    secrets: &Secrets,
    look: Look,
    declared: impl FnOnce() -> Vec<(Level, String)>,
) -> bool {
    let state = home.workspace_state(workspace);
    if workspace.is_none()
        || !(state.path().exists() || workspace.root().join("assistant").exists())
    {
        return false;
    }
    let cleaned: Cleaned = state.read(CLEANED).unwrap_or_default();
    let declared = declared();
    // The keyring is not asked here: `secret set` cleans when it stores a value.
    let is_clean = |(level, name): &(Level, String)| {
        let had_value = cleaned.of(level).get(&key(level, name));
        had_value.is_some_and(|it| *it || secrets.supplied(name, level.environment()).is_none())
    };
    let noted = match look {
        Look::AtVariables => cleaned.shared.len(),
        Look::Everywhere => cleaned.shared.len() + cleaned.in_items.len(),
    };
    let distinct: BTreeSet<_> = declared.iter().map(|(at, name)| key(at, name)).collect();
    noted != distinct.len() || !declared.iter().all(is_clean)
}

/// Takes every declared secret, and what else `redactor` knows, out of what is stored.
pub fn clean(
    home: &Home,
    workspace: &Workspace,
    secrets: &Secrets,
    redactor: &Redactor,
) -> Result<(), CleanupError> {
    let engine = Engine::builder(workspace.clone()).secrets(secrets.clone());
    let state = home.workspace_state(workspace);
    let engine = engine
        .cache(state.clone())
        .redactor(redactor.clone())
        .build()
        .map_err(failed)?;
    for (secret, value) in engine.index().values {
        redactor.learn(&secret.name, value.expose());
    }
    let mut cleaned = Cleaned::default();
    for (level, name) in engine.declared_secrets() {
        let has_value = secrets.find(workspace.id(), &level, &name, None).is_ok();
        let noted = if is_shared(&level) {
            &mut cleaned.shared
        } else {
            &mut cleaned.in_items
        };
        noted.insert(key(&level, &name), has_value);
    }
    // One store that is broken does not keep the others from being cleaned.
    let outcomes = [
        #[cfg(feature = "history")]
        (echolot_core::history::History::of(home, workspace).mask_all(redactor)).map_err(failed),
        mask_conversations(&state, workspace, redactor).map_err(failed),
        Journal::of(&engine, Some(home))
            .mask_again()
            .map_err(failed),
        mask_records(&state, redactor).map_err(failed),
    ];
    outcomes.into_iter().collect::<Result<(), _>>()?;
    state.write(CLEANED, &cleaned).map_err(failed)
}

impl Cleaned {
    fn of(&self, level: &Level) -> &BTreeMap<String, bool> {
        if is_shared(level) {
            &self.shared
        } else {
            &self.in_items
        }
    }
}

fn is_shared(level: &Level) -> bool {
    matches!(level, Level::Workspace | Level::Environment(_))
}

fn key(level: &Level, name: &str) -> String {
    format!("{name} ({level})")
}

fn mask_records(state: &StateDir, redactor: &Redactor) -> Result<(), WorkspaceError> {
    let mut files = vec![(state.clone(), INPUT_HISTORY.to_owned())];
    for directory in RECORDS.map(|name| state.child(name)) {
        let entries = fs::read_dir(directory.path())
            .into_iter()
            .flatten()
            .flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let names = names.filter(|name| name.ends_with(".json"));
        files.extend(names.map(|name| (directory.clone(), name)));
    }
    for (directory, name) in files {
        if let Some(mut record) = directory.get::<Value>(&name)?
            && mask_strings(&mut record, redactor)
        {
            directory.write(&name, &record)?;
        }
    }
    Ok(())
}

/// Says whether any string has changed.
fn mask_strings(value: &mut Value, redactor: &Redactor) -> bool {
    let any = |changed, inner: &mut Value| changed | mask_strings(inner, redactor);
    match value {
        Value::String(text) if redactor.holds_secret(text) => {
            *text = redactor.redact(text).into();
            true
        }
        Value::Array(items) => items.iter_mut().fold(false, any),
        Value::Object(fields) => fields.values_mut().fold(false, any),
        _ => false,
    }
}
