//! `settings.toml`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Home;
use crate::workspace::{Keys, WorkspaceError, merge_toml, read_text, write_atomic};

const SECTION: &str = "assistant.";
const KEYS: Keys = Keys {
    tables: &[("assistant", &Keys::table::<AssistantSettings>())],
    ..Keys::table::<UserSettings>()
};

/// The user's settings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UserSettings {
    /// The `[assistant]` table.
    pub assistant: AssistantSettings,
}

/// How the assistant behaves. An unknown key is an error, since a misspelled `hidden-patterns`
/// would hide nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct AssistantSettings {
    /// Lets changes and unsafe sends run without a question.
    pub ask_less: bool,
    /// Regular expressions whose matches a model never sees.
    pub hidden_patterns: Vec<String>,
    /// Lets CLI agents reach the workspace.
    pub allow_cli_agents: bool,
    /// Lets the model on this machine comment on each send.
    pub comments: bool,
}

impl UserSettings {
    /// Every key, such as `assistant.ask-less`, with its value as TOML.
    pub fn entries(&self) -> Vec<(String, String)> {
        let table = toml::Table::try_from(&self.assistant).unwrap_or_default();
        let entry =
            |(key, value): (String, toml::Value)| (format!("{SECTION}{key}"), value.to_string());
        table.into_iter().map(entry).collect()
    }

    /// The value of `key` as TOML. The `assistant.` in a key may be left out.
    pub fn get(&self, key: &str) -> Result<String, WorkspaceError> {
        let mut entries = self.entries().into_iter();
        let found = entries.find(|(known, _)| bare(known) == bare(key));
        found
            .map(|(_, value)| value)
            .ok_or_else(|| self.unknown(key))
    }

    /// Sets `key` from words as a user types them: `true` or `false` for a switch; for a list, its
    /// elements (one a word or line), or a TOML array.
    pub fn set(&mut self, key: &str, words: &[impl AsRef<str>]) -> Result<(), WorkspaceError> {
        let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
        let switch = match bare(key) {
            "ask-less" => &mut self.assistant.ask_less,
            "allow-cli-agents" => &mut self.assistant.allow_cli_agents,
            "comments" => &mut self.assistant.comments,
            "hidden-patterns" => {
                self.assistant.hidden_patterns = patterns(&words)?;
                return Ok(());
            }
            _ => return Err(self.unknown(key)),
        };
        *switch = match words.join(" ").to_lowercase().as_str() {
            "true" | "on" | "yes" => true,
            "false" | "off" | "no" => false,
            _ => {
                return Err(WorkspaceError::BadEdit(format!(
                    "`{key}` takes `true` or `false`"
                )));
            }
        };
        Ok(())
    }

    fn unknown(&self, key: &str) -> WorkspaceError {
        WorkspaceError::NotFound {
            what: "setting",
            name: key.to_owned(),
            near: self.entries().into_iter().map(|(key, _)| key).collect(),
        }
    }
}

fn bare(key: &str) -> &str {
    key.strip_prefix(SECTION).unwrap_or(key)
}

fn patterns(words: &[&str]) -> Result<Vec<String>, WorkspaceError> {
    let array = match words {
        [only] => only
            .parse::<toml::Value>()
            .ok()
            .and_then(|v| v.try_into().ok()),
        _ => None,
    };
    let patterns: Vec<String> = array.unwrap_or_else(|| {
        let lines = words.iter().flat_map(|word| word.lines());
        lines
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect()
    });
    for pattern in &patterns {
        regex::Regex::new(pattern).map_err(|error| {
            WorkspaceError::BadEdit(format!(
                "`{pattern}` is no valid regular expression: {error}"
            ))
        })?;
    }
    Ok(patterns)
}

impl Home {
    /// Where `settings.toml` is. It may not exist.
    pub fn settings_file(&self) -> PathBuf {
        self.config.path().join("settings.toml")
    }

    /// The user's settings; the defaults if there is no file.
    pub fn settings(&self) -> Result<UserSettings, WorkspaceError> {
        KEYS.parse(
            self.settings_file(),
            &self.settings_text()?.unwrap_or_default(),
        )
    }

    /// Changes the settings, keeping the file's comments, while other processes wait.
    pub fn update_settings(
        &self,
        change: impl FnOnce(&mut UserSettings) -> Result<(), WorkspaceError>,
    ) -> Result<(), WorkspaceError> {
        let _lock = self.config.lock()?;
        let mut settings = self.settings()?;
        change(&mut settings)?;
        // Dotfile managers link this file to where they keep it.
        let file = self.settings_file();
        let file = file.canonicalize().unwrap_or(file);
        write_atomic(
            &file,
            merge_toml(&file, self.settings_text()?.as_deref(), &settings)?,
        )
    }

    fn settings_text(&self) -> Result<Option<String>, WorkspaceError> {
        let file = self.settings_file();
        file.exists().then(|| read_text(file)).transpose()
    }
}
