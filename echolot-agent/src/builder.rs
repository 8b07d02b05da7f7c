//! Setting up a session or an agent.

use std::fmt;
use std::sync::Arc;

use echolot_core::home::Home;
use echolot_core::secret::Secrets;
use echolot_core::send::{Engine, EngineBuilder};
use echolot_core::tool::AnyTool;
use echolot_core::workspace::Workspace;
use echolot_policy::{AgentRules, Preset};
use echolot_providers::Provider;

use crate::accounts::Chosen;
use crate::agent::ForAgent;
use crate::gate::{Approver, GateOptions, Trust};
use crate::session::SessionSetup;
use crate::{Agent, Consent, Error, Session};

/// Sets up an [`Agent`] or a [`Session`].
///
/// By default it has every toolset, the `standard` policy, no environment and no secrets. It
/// refuses whatever would need an approval, and touches neither the home directory nor the keyring.
#[must_use]
pub struct Builder<For = ()> {
    pub(crate) session: SessionSetup,
    model: For,
    workspace: Workspace,
}

impl Session {
    /// Starts setting up a session in `workspace`.
    pub fn builder(workspace: Workspace) -> Builder {
        Builder::new(workspace)
    }
}

impl Agent {
    /// Starts setting up an agent in `workspace`.
    pub fn builder(workspace: Workspace) -> Builder<ForAgent> {
        Builder::new(workspace)
    }
}

impl<For: Default> Builder<For> {
    pub(crate) fn new(workspace: Workspace) -> Self {
        let session = SessionSetup {
            engine: Engine::builder(workspace.clone()),
            gate: GateOptions::default(),
            toolsets: None,
            tools: Vec::new(),
            hidden_patterns: Vec::new(),
            origin: "assistant".into(),
        };
        Self {
            session,
            model: For::default(),
            workspace,
        }
    }
}

impl<For> Builder<For> {
    /// The active environment, by slug or name.
    pub fn environment(self, name: impl Into<String>) -> Self {
        self.engine(|engine| engine.environment(name))
    }

    /// Where the values of secret variables come from.
    pub fn secrets(self, secrets: Secrets) -> Self {
        self.engine(|engine| engine.secrets(secrets))
    }

    /// Sets anything else about the engine, such as its proxy or time limit.
    pub fn engine(mut self, set: impl FnOnce(EngineBuilder) -> EngineBuilder) -> Self {
        self.session.engine = set(self.session.engine);
        self
    }

    /// Reads the user's settings, trust and permissions from `home`, and keeps conversations, the
    /// history of sends and the journal of changes there.
    pub fn home(mut self, home: Home) -> Self {
        #[cfg(feature = "history")]
        {
            let history = echolot_core::history::History::of(&home, &self.workspace);
            self.session.engine = self.session.engine.history(history);
        }
        let trust = Trust::open(&home, &self.workspace);
        self.session.engine = self.session.engine.trust(trust).renewed_sign_ins(&home);
        self.session.engine = (self.session.engine).cache(home.workspace_state(&self.workspace));
        self.session.gate.home = Some(home);
        self
    }

    /// Who answers questions. Without one, whatever would ask is refused.
    pub fn approver(mut self, approver: impl Approver + 'static) -> Self {
        self.session.gate.approver = Some(Arc::new(approver));
        self
    }

    /// How long a question stays open before it counts as denied. The default is five minutes.
    pub fn answer_time(mut self, time: std::time::Duration) -> Self {
        self.session.gate.answer_time = time;
        self
    }

    /// What runs without a question, where no rule says otherwise.
    pub fn policy(mut self, preset: Preset) -> Self {
        self.session.gate.preset = preset;
        self
    }

    /// Your own rules, allowed hosts and limits. They need no trust.
    pub fn rules(mut self, rules: AgentRules) -> Self {
        self.session.gate.rules = rules;
        self
    }

    /// Lets the workspace's `[agents]` table loosen the policy for this session. It can always
    /// tighten it.
    pub fn trust_workspace_rules(mut self, trust: bool) -> Self {
        self.session.gate.trust_workspace_rules = trust;
        self
    }

    /// Offers only these [built-in toolsets](crate::Toolset::names), and `requests`.
    pub fn toolsets(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.session.toolsets = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Adds a tool of your own.
    pub fn tool(mut self, tool: impl Into<AnyTool>) -> Self {
        self.session.tools.push(tool.into());
        self
    }

    /// Turns each match of a regular expression in a tool's result into `[hidden]`.
    pub fn hide(mut self, pattern: impl Into<String>) -> Self {
        self.session.hidden_patterns.push(pattern.into());
        self
    }

    /// The name under which sends appear in the history; `assistant` by default.
    pub fn origin(mut self, name: impl Into<String>) -> Self {
        self.session.origin = name.into();
        self
    }
}

impl Builder {
    /// The session. It fails on an unknown environment or toolset, on clashing tool names, and
    /// where the rules turn agents off.
    pub fn build(self) -> Result<Session, Error> {
        Session::new(self.session)
    }
}

impl Builder<ForAgent> {
    /// The model. It counts as permitted, unless there is a [`consent`](Self::consent) handler.
    pub fn provider(mut self, provider: impl Provider + 'static) -> Self {
        self.model.chosen = Some(Chosen::of(provider));
        self
    }

    /// A CLI agent in place of a model. With a [`home`](Self::home), the user's setting
    /// `allow-cli-agents` must be on.
    #[cfg(feature = "acp")]
    pub fn cli_agent(mut self, agent: crate::accounts::CliAgent) -> Self {
        self.model.chosen = Some(agent.into());
        self
    }

    /// Who gives the one-time permission before anything goes to a remote provider.
    pub fn consent(mut self, consent: impl Consent + 'static) -> Self {
        self.model.consent = Some(Box::new(consent));
        self
    }

    /// Adds to the built-in instructions.
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.model.instructions = text.into();
        self
    }

    /// How many replies of the model one message may take; 30 by default.
    pub fn max_steps(mut self, steps: u32) -> Self {
        self.model.limits.steps = steps;
        self
    }

    /// Ends a turn once its input and output tokens reach this sum; no limit by default.
    pub fn token_budget(mut self, tokens: u64) -> Self {
        self.model.limits.tokens = Some(tokens);
        self
    }

    /// The agent. It fails as building a [`Session`] does. With no provider it can still open and
    /// replay conversations.
    pub fn build(mut self) -> Result<Agent, Error> {
        let gate = &mut self.session.gate;
        // The setting stands in for the user's answers, so it has no say in unattended runs.
        if let (Some(home), Some(_)) = (&gate.home, &gate.approver) {
            gate.ask_less = home.settings()?.assistant.ask_less;
        }
        Ok(Agent::new(Session::new(self.session)?, self.model))
    }
}

impl<For> fmt::Debug for Builder<For> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
