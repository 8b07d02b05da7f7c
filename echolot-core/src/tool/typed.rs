//! The trait for tools with typed arguments.

use echolot_policy::Action;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{GatedEngine, ToolContext, ToolError, ToolOutput};

/// Something an agent can call.
pub trait Tool: Send + Sync + 'static {
    /// The name, which every provider accepts if it matches `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
    const NAME: &'static str;

    /// What it does and when to use it. It is sent on every turn, so keep it short.
    const DESCRIPTION: &'static str;

    /// The most that a call can do.
    const EFFECTS: Effects;

    /// The arguments: a struct, whose fields' doc comments the model reads. A key that is not in
    /// its schema is an error, and `null` counts as absent.
    type Args: DeserializeOwned + JsonSchema + Send;

    /// Makes one call; write it as an `async fn`. The future is dropped when the user stops the
    /// turn. Secrets are masked in whatever it returns.
    fn call(
        &self,
        args: Self::Args,
        context: &ToolContext,
    ) -> impl Future<Output = Result<ToolOutput, ToolError>> + Send;

    /// Whether this call changes nothing, here or on a server, and so may run at the same time as
    /// its neighbours. A tool that [`Sends`](Effects::Sends) can say so of a plain GET. The
    /// engine that it gets here refuses every effect.
    fn is_read_only(&self, _args: &Self::Args, _engine: &GatedEngine) -> bool {
        Self::EFFECTS == Effects::Reads
    }
}

/// The most that a tool can do.
///
/// Work done through the context's engine is gated whatever is declared here; the declaration
/// orders calls and informs MCP clients. Only [`Outside`](Self::Outside) gates other work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effects {
    /// It only reads.
    Reads,
    /// It sends requests through the engine, and may change what they change.
    Sends,
    /// It creates or changes workspace files through the engine.
    Writes,
    /// It moves things to the trash through the engine.
    Deletes,
    /// It acts without the engine, say on a database of its own. Each call is judged as this
    /// action before it starts.
    Outside(Action),
}
