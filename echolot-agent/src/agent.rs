//! A session with a model.

use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use echolot_providers::{Destination, Identity, Provider};

use crate::accounts::{ChatBackend, Chosen, CliAgent, Consents};
use crate::{Error, Session, blocking, lock};

/// A model at work in a workspace. One agent is one [`Session`]: its conversations share
/// approvals, limits and responses, and may run at the same time. Clones are the same agent.
#[derive(Clone)]
pub struct Agent(Arc<AgentState>);

struct AgentState {
    session: Session,
    model: Mutex<Option<Chosen>>,
    consent: Option<Box<dyn Consent>>,
    /// The permissions of an agent that has no home to keep them in.
    permitted: Mutex<Vec<Destination>>,
    instructions: String,
    limits: Limits,
}

/// Asks the user whether messages may go to a remote provider. A closure
/// `Fn(&Identity) -> bool` is a handler too.
///
/// It is asked once for each provider or server, never for one on this machine. With a
/// [home](crate::Builder::home), a yes is kept there until the user revokes it.
#[async_trait]
pub trait Consent: Send + Sync {
    /// Asks, and waits for the answer.
    async fn permit(&self, provider: &Identity) -> bool;
}

#[async_trait]
impl<F: Fn(&Identity) -> bool + Send + Sync> Consent for F {
    async fn permit(&self, provider: &Identity) -> bool {
        self(provider)
    }
}

/// Marks the [`Builder`](crate::Builder) of an [`Agent`].
#[derive(Default)]
pub struct ForAgent {
    pub(crate) chosen: Option<Chosen>,
    pub(crate) consent: Option<Box<dyn Consent>>,
    pub(crate) instructions: String,
    pub(crate) limits: Limits,
}

/// What one turn may take.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) steps: u32,
    pub(crate) tokens: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: 30,
            tokens: None,
        }
    }
}

impl Agent {
    pub(crate) fn new(session: Session, model: ForAgent) -> Self {
        Self(Arc::new(AgentState {
            session,
            model: Mutex::new(model.chosen),
            consent: model.consent,
            permitted: Mutex::default(),
            instructions: model.instructions,
            limits: model.limits,
        }))
    }

    /// The session: workspace, engine, gate and tools.
    pub fn session(&self) -> &Session {
        &self.0.session
    }

    /// The model that answers the next message. There is none while a CLI agent answers.
    pub fn provider(&self) -> Option<Arc<dyn Provider>> {
        self.backend()?.provider()
    }

    /// The CLI agent that answers the next message in place of a model.
    pub fn cli_agent(&self) -> Option<CliAgent> {
        match self.backend()? {
            ChatBackend::Cli(agent) => Some(agent),
            ChatBackend::Model(_) => None,
        }
    }

    pub(crate) fn backend(&self) -> Option<ChatBackend> {
        Some(lock(&self.0.model).as_ref()?.backend.clone())
    }

    /// Switches the model. Conversations go on with it from their next message.
    pub fn set_provider(&self, provider: impl Provider + 'static) {
        self.use_account(Chosen::of(provider));
    }

    /// Switches to one of the user's accounts or to a [`CliAgent`] (`.into()`), and masks its key from now on.
    pub fn use_account(&self, chosen: Chosen) {
        // Local servers are given placeholders such as `ollama`, which are ordinary words.
        let credentials = chosen.key.iter().chain(&chosen.secret_headers);
        let words = credentials.flat_map(|credential| credential.expose().split_whitespace());
        for key in words.filter(|key| key.len() >= 12) {
            self.session()
                .engine()
                .redactor()
                .learn("provider-key", key);
        }
        *lock(&self.0.model) = Some(chosen);
    }

    /// Whether anything may go to this provider, asking the [`Consent`] handler if need be. A turn
    /// does this itself; call it before you use the provider in another way.
    pub async fn permit(&self, provider: &Identity) -> Result<bool, Error> {
        let Some(consent) = &self.0.consent else {
            return Ok(true);
        };
        if self.is_permitted(provider)? {
            return Ok(true);
        }
        if !consent.permit(provider).await {
            return Ok(false);
        }
        match self.session().home() {
            Some(home) => {
                let (consents, provider) = (Consents::open(home), provider.clone());
                blocking(move || consents.grant(&provider)).await?
            }
            None => lock(&self.0.permitted).push(provider.destination.clone()),
        }
        Ok(true)
    }

    pub(crate) fn is_permitted(&self, provider: &Identity) -> Result<bool, Error> {
        if self.0.consent.is_none() || provider.destination == Destination::Local {
            return Ok(true);
        }
        match self.session().home() {
            Some(home) => Ok(Consents::open(home).allows(provider)?),
            None => Ok(lock(&self.0.permitted).contains(&provider.destination)),
        }
    }

    pub(crate) fn instructions(&self) -> &str {
        &self.0.instructions
    }

    pub(crate) fn limits(&self) -> Limits {
        self.0.limits
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("session", self.session())
            .finish_non_exhaustive()
    }
}
