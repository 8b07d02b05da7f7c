//! A workspace, its engine, its gate and its tools, with no model.

mod call;
#[cfg(feature = "scripts")]
mod code;
mod explain;
#[cfg(feature = "scripts")]
mod flows;
mod toolbox;
mod watcher;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use echolot_core::home::Home;
use echolot_core::secret::{HiddenPatterns, InvalidPattern, Redactor, RedactorControl};
use echolot_core::send::{Engine, EngineBuilder};
use echolot_core::tool::{AnyTool, SessionState, ToolError};
use echolot_core::workspace::Workspace;
use echolot_providers::ToolSpec;

pub(crate) use call::Order;
pub use call::Outcome;
#[cfg(feature = "acp")]
pub(crate) use call::status_of;
use toolbox::Toolbox;
pub use toolbox::Toolset;
pub(crate) use watcher::{InnerEvent, Watcher};

use crate::cleanup::{Look, clean, is_due};
use crate::gate::{GateOptions, SessionGate};
use crate::proposals::{ProposalStore, Proposals};
use crate::{Error, blocking, lock};

/// One agent's session in one workspace: its tools, what it was allowed, its cookies and its
/// responses. Clones are the same session; two sessions share nothing.
///
/// Every caller goes through [`call`](Self::call): a model in a conversation, an MCP
/// client, a replay, or your own code.
#[derive(Clone)]
pub struct Session(Arc<SessionParts>);

pub(crate) struct SessionSetup {
    pub(crate) engine: EngineBuilder,
    pub(crate) gate: GateOptions,
    pub(crate) toolsets: Option<Vec<String>>,
    pub(crate) tools: Vec<AnyTool>,
    pub(crate) hidden_patterns: Vec<String>,
    pub(crate) origin: String,
}

struct SessionParts {
    engine: Engine,
    gate: SessionGate,
    toolbox: Toolbox,
    state: SessionState,
    #[cfg(feature = "scripts")]
    flows: flows::FlowParts,
    home: Option<Home>,
    origin: String,
    /// The builder's hidden patterns.
    own_patterns: Vec<String>,
    /// The patterns that the redactor was last given.
    patterns: Mutex<Vec<String>>,
    /// Whether folders and requests have been searched for newly declared secrets.
    has_looked_everywhere: AtomicBool,
}

impl Session {
    pub(crate) fn new(setup: SessionSetup) -> Result<Self, Error> {
        let toolbox = Toolbox::new(setup.toolsets.as_deref(), setup.tools)?;
        let engine = setup.engine.build()?;
        let home = setup.gate.home.clone();
        let gate = SessionGate::new(&engine, setup.gate);
        gate.check_enabled()?;
        let session = Self(Arc::new(SessionParts {
            engine,
            gate,
            toolbox,
            state: SessionState::default(),
            #[cfg(feature = "scripts")]
            flows: flows::FlowParts::default(),
            home,
            origin: setup.origin,
            own_patterns: setup.hidden_patterns,
            patterns: Mutex::default(),
            has_looked_everywhere: AtomicBool::new(false),
        }));
        if let Some(home) = session.home() {
            let proposals = session.state().get::<ProposalStore>();
            proposals.keep_in(home.workspace_state(session.workspace()));
        }
        #[cfg(feature = "history")]
        if session.0.toolbox.find_fixed("list_history").is_some() {
            session
                .state()
                .get::<crate::tools::history::Recall>()
                .allow_all();
        }
        Ok(session)
    }

    /// The workspace.
    pub fn workspace(&self) -> &Workspace {
        self.0.engine.workspace()
    }

    /// The engine, acting as the user: ungated and unmasked. Switch the environment with
    /// [`Engine::use_environment`]; a model hears of it with the next message.
    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// The gate, for what only the user may do: trusting rules, adding hosts, undoing changes.
    pub fn gate(&self) -> &SessionGate {
        &self.0.gate
    }

    /// The home that the builder was given.
    pub fn home(&self) -> Option<&Home> {
        self.0.home.as_ref()
    }

    /// What the tools keep for the length of the session.
    pub fn state(&self) -> &SessionState {
        &self.0.state
    }

    /// The scripts that agents have proposed, in this session and, with a home, in others.
    pub fn proposals(&self) -> Proposals<'_> {
        Proposals {
            engine: self.engine(),
            state: self.state(),
        }
    }

    /// The toolsets that have tools now. Some follow the workspace, as offered flows do.
    pub fn toolsets(&self) -> Vec<Toolset> {
        self.0
            .toolbox
            .toolsets(self.workspace(), self.gate().trust())
    }

    /// The tool of this name. The error suggests others.
    pub fn tool(&self, name: &str) -> Result<AnyTool, ToolError> {
        self.0
            .toolbox
            .find(name, self.workspace(), self.gate().trust())
    }

    /// A tool as a model or a client is told of it. Descriptions that come from the workspace
    /// are masked.
    pub fn describe(&self, tool: &AnyTool) -> ToolSpec {
        let (name, mut schema) = (tool.name().to_owned(), tool.schema().clone());
        if self.0.toolbox.find_fixed(&name).is_some() {
            return ToolSpec {
                name,
                description: tool.description().to_owned(),
                schema,
            };
        }
        let redactor = self.engine().redactor();
        schema =
            serde_json::from_str(&redactor.redact_result(&schema.to_string())).unwrap_or_default();
        ToolSpec {
            name,
            description: redactor.redact_result(tool.description()).into(),
            schema,
        }
    }

    /// Brings the redactor up to date with the workspace's secrets and the user's hidden patterns.
    /// Each call and each turn does this first. Gives the invalid patterns, when they are new.
    pub async fn update_redactor(&self) -> Result<Vec<InvalidPattern>, Error> {
        self.engine().learn_secrets().await;
        self.spare_own_names().await;
        self.clean_stored().await;
        let mut lines = match self.home() {
            Some(home) => home.settings()?.assistant.hidden_patterns,
            None => Vec::new(),
        };
        lines.extend_from_slice(&self.0.own_patterns);
        let mut applied = lock(&self.0.patterns);
        if *applied == lines {
            return Ok(Vec::new());
        }
        let patterns = HiddenPatterns::new(&lines);
        let invalid = patterns.invalid().to_vec();
        RedactorControl::from(self.engine()).hide(patterns);
        *applied = lines;
        Ok(invalid)
    }

    /// Keeps a folder `admin` readable beside the password `admin`.
    async fn spare_own_names(&self) {
        let engine = self.engine().clone();
        if RedactorControl::from(&engine).has_weak() {
            blocking(move || RedactorControl::from(&engine).spare(engine.workspace().own_names()))
                .await;
        }
    }

    /// A failure does not stop the session, which masks whatever it reads.
    async fn clean_stored(&self) {
        let Some(home) = self.home().cloned() else {
            return;
        };
        let has_looked = self.0.has_looked_everywhere.swap(true, Ordering::Relaxed);
        let engine = self.engine().clone();
        let (workspace, secrets) = (engine.workspace(), engine.secrets());
        let is_due = if has_looked {
            is_due(&home, workspace, secrets, Look::AtVariables, || {
                workspace.shared_secrets()
            })
        } else {
            is_due(&home, workspace, secrets, Look::Everywhere, || {
                engine.declared_secrets()
            })
        };
        let clean = move || {
            clean(
                &home,
                engine.workspace(),
                engine.secrets(),
                &Redactor::new(),
            )
        };
        if is_due && let Err(error) = blocking(clean).await {
            tracing::warn!("{error}");
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("workspace", &self.workspace().root())
            .finish_non_exhaustive()
    }
}
