//! `run_code` as a model is told of it. The session runs it: see `session/code.rs`.

use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) struct RunCode;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CodeArgs {
    /// Body of an async function. Return a small result
    pub code: String,
}

impl Tool for RunCode {
    const NAME: &str = "run_code";
    const DESCRIPTION: &str = "Runs JavaScript to page, poll, count, join or repeat in one call. It has \
        await send(args of send_request) → {handle, status, headers: {lower-case name: value}, time_ms, failed_checks, json(), text()}; \
        response(handle) for an earlier one, without await; await call(tool, args) → text, e.g. to save a file; \
        await sleep(ms). Promise.all sends at once. Up to 1000 calls.";
    const EFFECTS: Effects = Effects::Deletes;
    type Args = CodeArgs;

    async fn call(&self, _: CodeArgs, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Err(ToolError::new(
            "what code does shows only when a session runs it, and each of its calls is then judged by itself",
        ))
    }
}
