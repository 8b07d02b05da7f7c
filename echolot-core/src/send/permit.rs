//! Who says whether an effect may happen: for an agent its gate, and for the user the marks that
//! agents left. Nothing else in the engine asks either.

use crate::effect::{Effect, Gate, Refusal};
use crate::marks::DestinationCheck;
use crate::send::SendError;
use crate::send::state::{EngineState, Role};
use crate::workspace::WorkspaceError;

/// Proof that a send was admitted. A protocol sends nothing without one.
pub(crate) struct Permit(());

impl Permit {
    /// Asks about a send, right before it goes out. `effect` is called only if someone looks at it.
    pub async fn ask(
        engine: &EngineState,
        effect: impl FnOnce() -> Effect,
    ) -> Result<Self, SendError> {
        match gate(engine) {
            Some(gate) => gate.admit(&effect()).await?,
            None => check_destination(engine, effect)?,
        }
        Ok(Self(()))
    }
}

/// The gate, if an agent is acting.
pub(crate) fn gate(engine: &EngineState) -> Option<&dyn Gate> {
    match &engine.actor.role {
        Role::Agent { gate, .. } => Some(&**gate),
        Role::User | Role::UserFollowingAgent => None,
    }
}

/// Tells the gate all that is about to happen, so that it asks one question at most.
pub(crate) async fn announce(engine: &EngineState, effects: &[Effect]) -> Result<(), Refusal> {
    match gate(engine) {
        Some(gate) => gate.announce(effects).await,
        None => Ok(()),
    }
}

/// Asks the gate about an effect that is no send.
pub(crate) async fn admit(engine: &EngineState, effect: &Effect) -> Result<(), Refusal> {
    match gate(engine) {
        Some(gate) => gate.admit(effect).await,
        None => Ok(()),
    }
}

/// Fails if a send would take a secret to a place that only an agent has chosen.
pub(crate) fn check_destination(
    engine: &EngineState,
    effect: impl FnOnce() -> Effect,
) -> Result<(), WorkspaceError> {
    let check = DestinationCheck {
        store: &engine.shared.marks,
        redactor: engine.redactor(),
        follows_agent: engine.does_agents_work(),
    };
    check.check(effect)
}

/// Asks whether a connection may be opened for `send`, which still needs its [`Permit`] afterwards.
/// `start` is the program that the connection needs, if that is not running.
#[cfg(any(feature = "mcp", feature = "grpc"))]
pub(crate) async fn ask_to_connect(
    engine: &EngineState,
    start: Option<Effect>,
    send: impl FnOnce() -> Effect,
) -> Result<(), SendError> {
    match gate(engine) {
        Some(gate) => Ok(gate
            .announce(&Vec::from_iter(start.into_iter().chain([send()])))
            .await?),
        None => Ok(check_destination(engine, send)?),
    }
}

/// Whether a program may be started. For the user, that needs their consent.
#[cfg(feature = "mcp")]
pub(crate) async fn may_start(
    engine: &EngineState,
    command: &crate::effect::CommandEffect,
) -> Result<bool, Refusal> {
    match (gate(engine), &engine.config().commands) {
        (Some(gate), _) => gate
            .admit(&Effect::Command(command.clone()))
            .await
            .map(|()| true),
        (None, Some(consent)) => Ok(consent.permit(command, engine.redactor()).await),
        (None, None) => Ok(false),
    }
}
