//! A coding agent that runs as a program of its own, with its own model and sign-in.

use std::path::Path;

use echolot_core::hint::Hint;
use echolot_providers::{Destination, Identity};
use serde::{Deserialize, Serialize};

use super::{AccountEdit, AccountError};

/// Which program a [`CliAgent`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CliKind {
    /// Claude Code, through `claude-agent-acp`.
    ClaudeCode,
    /// Codex, through `codex-acp`.
    Codex,
    /// Gemini CLI.
    GeminiCli,
    /// Any other command.
    CliAgent,
}

impl CliKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [
        Self::ClaudeCode,
        Self::Codex,
        Self::GeminiCli,
        Self::CliAgent,
    ];

    /// The kind of this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        (Self::ALL.into_iter()).find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    /// What the command line calls it.
    pub fn name(self) -> &'static str {
        self.facts().0
    }

    /// What people call it.
    pub fn label(self) -> &'static str {
        self.facts().1
    }

    /// The npm package that has its command.
    pub fn package(self) -> Option<&'static str> {
        Some(self.facts().3).filter(|package| !package.is_empty())
    }

    /// Name, label, command and package.
    fn facts(self) -> (&'static str, &'static str, &'static str, &'static str) {
        match self {
            Self::ClaudeCode => (
                "claude-code",
                "Claude Code",
                "claude-agent-acp",
                "@agentclientprotocol/claude-agent-acp",
            ),
            Self::Codex => (
                "codex",
                "Codex",
                "codex-acp",
                "@agentclientprotocol/codex-acp",
            ),
            Self::GeminiCli => (
                "gemini-cli",
                "Gemini CLI",
                "gemini --acp",
                "@google/gemini-cli",
            ),
            Self::CliAgent => ("cli-agent", "CLI agent", "", ""),
        }
    }

    /// What it can reach without passing our gate.
    pub(super) fn reach(self) -> &'static str {
        match self {
            Self::ClaudeCode => {
                "It is told to turn off its own shell and file tools, but it runs with your rights, \
                 and so do the hooks that your settings for it name."
            }
            Self::Codex => {
                "It is told to turn off its own shell and web search. Its tool for changing files \
                 stays, and asks you first. It runs with your rights, and so do the hooks and MCP \
                 servers that your settings for it name."
            }
            Self::GeminiCli => {
                "It is told to turn off its own shell, file and web tools, but it runs with your \
                 rights, and so do the hooks that its settings name, those in the workspace's \
                 `.gemini` folder too."
            }
            Self::CliAgent => {
                "Its own shell and file tools cannot be turned off: it can read your files, secrets \
                 in them too, change them and use the network, and you are asked only when it \
                 chooses to ask."
            }
        }
    }
}

/// A program that speaks the Agent Client Protocol, and answers in place of a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct CliAgent {
    /// Which program it is.
    pub kind: CliKind,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// The model that it is to use, if not its default.
    pub model: Option<String>,
    /// How many seconds it may be silent, if not 300.
    pub stall_timeout: Option<u64>,
    /// A command that runs `acp::bridge`, for an agent that reaches MCP servers only over stdio.
    /// The `echolot` program is its own; other programs have none unless they set one.
    #[serde(skip)]
    pub bridge: Option<Vec<String>>,
}

impl CliAgent {
    /// An agent of a known kind, with that kind's command.
    pub fn preset(kind: CliKind) -> Self {
        Self {
            kind,
            command: kind.facts().2.split_whitespace().map(Into::into).collect(),
            model: None,
            stall_timeout: None,
            bridge: None,
        }
    }

    /// The agent that this program and its arguments start.
    pub fn new(command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            command: command.into_iter().map(Into::into).collect(),
            ..Self::preset(CliKind::CliAgent)
        }
    }

    /// The command, as it would be typed.
    pub fn command_line(&self) -> String {
        let words = self.command.iter().map(String::as_str);
        shlex::try_join(words).unwrap_or_else(|_| format!("{:?}", self.command))
    }

    /// Who answers. The destination is the command, so another command needs another permission.
    pub fn identity(&self) -> Identity {
        Identity {
            provider: self.kind.name().into(),
            label: self.kind.label().into(),
            model: self.model.as_deref().unwrap_or("its own model").into(),
            destination: Destination::Remote(self.command_line()),
        }
    }

    pub(super) fn edited(mut self, edit: &AccountEdit) -> Result<Self, AccountError> {
        let invalid = |problem: &str| Err(AccountError::Invalid(problem.into()));
        let is_for_api = edit.base_url.is_some() || edit.key.is_some() || edit.effort.is_some();
        if is_for_api
            || !edit.headers.is_empty()
            || edit.window.is_some()
            || edit.local == Some(true)
        {
            return invalid(
                "a CLI agent brings its own provider and sign-in; \
                 only its command, model and stall timeout can be set",
            );
        }
        self.command = edit.command.clone().unwrap_or(self.command);
        let Some(program) = self.command.first_mut().filter(|it| !it.trim().is_empty()) else {
            return invalid(&format!("give the agent's command{}", Hint::GiveCommand));
        };
        // It will be started in the workspace, not here.
        if Path::new(program).components().count() > 1
            && let Ok(whole) = std::path::absolute(&*program)
        {
            *program = whole.to_string_lossy().into();
        }
        self.model = (edit.model.clone().or(self.model)).filter(|model| !model.trim().is_empty());
        self.stall_timeout = (edit.stall_timeout.or(self.stall_timeout)).filter(|it| *it > 0);
        Ok(self)
    }
}
