//! `run_code` as a model is told of it. The session runs it: see `session/code.rs`.

use std::sync::{Arc, Mutex};

use echolot_core::send::{Connection, MessageSender};
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use super::send::{Args, SendRequest};
use crate::lock;

pub(crate) struct RunCode;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CodeArgs {
    /// An async function's body; return under 8 KB
    pub code: String,
}

impl Tool for RunCode {
    const NAME: &str = "run_code";
    const DESCRIPTION: &str = "Runs JavaScript to page, poll, count or join. It has \
        await send(args of send_request) → {handle, url, status, headers: {name: value}, time_ms, failed_checks: [text], json(), csv(), text(), digest(alg)}; \
        response(handle) for an earlier one, without await; await call(tool, args) → text; \
        await sleep(ms); await connect(same args) → async {send(body, {event, or answers: m.ack}), \
        next(ms) → m {event, json(), text()} or null, close(), finish()}. Promise.all sends at once. \
        Touching a masked value throws, unless read with {masks: true}.";
    const EFFECTS: Effects = Effects::Deletes;
    type Args = CodeArgs;

    async fn call(&self, _: CodeArgs, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Err(ToolError::new(
            "what code does shows only when a session runs it, and each of its calls is then judged by itself",
        ))
    }
}

/// `send_request` for code that holds the connection open. No model is offered it.
#[derive(Clone, Default)]
pub(crate) struct OpenRequest(Arc<Mutex<Option<(Connection, MessageSender)>>>);

impl OpenRequest {
    /// The send that a call has started.
    pub(crate) fn take(&self) -> Option<(Connection, MessageSender)> {
        lock(&self.0).take()
    }
}

impl Tool for OpenRequest {
    const NAME: &str = SendRequest::NAME;
    const DESCRIPTION: &str = SendRequest::DESCRIPTION;
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (spec, _) = args.spec(context.engine())?;
        *lock(&self.0) = Some(context.engine().open(spec)?);
        Ok(String::new().into())
    }
}
