//! The flags of every command that lets an agent work in a workspace.

use std::path::PathBuf;

use echolot_agent::gate::{Trust, read_policy_file};
use echolot_agent::{Agent, Builder, Conversation, Error, ForAgent};
use echolot_core::workspace::Workspace;
use echolot_policy::{HostPattern, Preset};

use crate::ask::Terminal;
use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::place::{failure, open_home};
use crate::prompt::is_interactive;

/// The environment, the secrets, the policy and the toolsets.
#[derive(clap::Args, Clone, Default)]
pub struct SessionArgs {
    #[command(flatten)]
    pub engine: EngineArgs,
    /// What runs without a question: readonly, standard or permissive. With this flag nothing is
    /// asked, and the rest is refused [default: standard]
    #[arg(long, value_name = "PRESET")]
    pub policy: Option<Preset>,
    /// A TOML file of further rules, allowed hosts and limits
    #[arg(long, value_name = "FILE")]
    pub policy_file: Option<PathBuf>,
    /// Make a host known for this run: NAME, NAME:PORT or *.NAME; repeat for several
    #[arg(long, value_name = "HOST")]
    pub allow_host: Vec<HostPattern>,
    /// Let [agents] in workspace.toml loosen the policy for this run
    #[arg(long)]
    pub trust_workspace_policy: bool,
    /// The toolsets to offer besides requests, separated by commas, or all
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub toolsets: Option<Vec<String>>,
}

impl SessionArgs {
    /// The builder that `start` makes, `Session::builder` or `Agent::builder`, with the flags and
    /// the user's home. It has no approver.
    pub fn builder<For>(
        &self,
        workspace: Workspace,
        start: fn(Workspace) -> Builder<For>,
    ) -> Result<Builder<For>, Failure> {
        // A session owns the terminal, so what the user sends in it asks nothing on the side.
        let trust = Trust::open(&open_home()?, &workspace);
        let engine = self.engine.builder(workspace.clone())?.commands(trust);
        let mut builder = start(workspace)
            .engine(|_| engine)
            .home(open_home()?)
            .policy(self.policy.unwrap_or_default())
            .trust_workspace_rules(self.trust_workspace_policy);
        let rules = self.policy_file.as_ref().map(read_policy_file).transpose();
        let mut rules = rules.map_err(Failure::usage)?.unwrap_or_default();
        rules.allowed_hosts.extend_from_slice(&self.allow_host);
        builder = builder.rules(rules);
        if let Some(names) = &self.toolsets {
            builder = builder.toolsets(names.iter().map(|name| name.trim()));
        }
        Ok(builder)
    }

    /// Whether questions are put to the user: on a terminal, and without `--policy`.
    pub fn asks(&self) -> bool {
        self.policy.is_none() && is_interactive()
    }

    /// An agent's builder that [asks](Self::asks) on the terminal.
    pub fn agent(&self, workspace: Workspace) -> Result<Builder<ForAgent>, Failure> {
        let builder = self.builder(workspace, Agent::builder)?;
        Ok(if self.asks() {
            builder.approver(Terminal::Alone)
        } else {
            builder
        })
    }
}

/// A new conversation or the one to `resume`, with `open` opened in it.
pub async fn begin(
    agent: &Agent,
    resume: Option<&str>,
    open: Option<&str>,
) -> Result<Conversation, Failure> {
    let mut conversation = match resume {
        Some(name) => agent.resume(name).await.map_err(session_failure)?,
        None => agent.conversation(),
    };
    if let Some(name) = open {
        conversation.open(name).map_err(session_failure)?;
    }
    Ok(conversation)
}

/// An unknown name, and agents being turned off, are errors of usage.
pub fn session_failure(error: Error) -> Failure {
    match error {
        Error::Workspace(error) => failure(error),
        Error::UnknownToolset { .. } | Error::Disabled(_) => Failure::usage(error),
        _ => Failure::failed(error),
    }
}
