//! The road of a call: find the tool, gate the engine, run it, mask and bound the result.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use echolot_core::effect::Refusal;
use echolot_core::secret::Redacted;
use echolot_core::send::{Engine, Exchange};
use echolot_core::tool::{Effects, GatedEngine, ToolContext, ToolError, ToolOutput, off_runtime};

use futures_util::FutureExt;

use super::{Session, Watcher};
use crate::CallStatus;
use crate::gate::CallGate;
use crate::text::clip;

/// The most bytes of arguments that a call may have.
pub(super) const MAX_ARGUMENTS: usize = 32 << 20;

/// What came of a call.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub status: CallStatus,
    /// What a model gets: the result, or what went wrong.
    pub output: Redacted,
    /// The requests that it sent, masked.
    pub sent: Vec<Arc<Exchange>>,
    /// The flow that it ran, if any.
    #[cfg(feature = "scripts")]
    pub flow_run: Option<Box<echolot_core::flow::Record>>,
    /// What the gate did not let it do. A tool may go on after a refusal, as a run does.
    pub refusals: Vec<Refusal>,
    /// The files that it changed, as in [`CallResult::diff`](crate::CallResult::diff).
    pub diff: String,
}

/// How a call stands to its neighbours in a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// It runs together with other reads.
    Read,
    /// It runs together with other safe sends, but not with a read, which may want its response.
    SafeSend,
    /// It runs alone.
    Send,
    /// It runs alone, and may change which tools there are.
    Write,
}

impl Order {
    pub(crate) fn is_concurrent(self) -> bool {
        matches!(self, Self::Read | Self::SafeSend)
    }
}

impl Session {
    /// Calls a tool as an agent, with `arguments` as JSON text.
    ///
    /// Nothing that a tool does ends in an error here: wrong arguments, a refusal and a panic are
    /// all an [`Outcome`] that a model can read. Dropping the future stops the call.
    pub async fn call(&self, tool: &str, arguments: &str) -> Outcome {
        self.call_as(&self.0.origin, tool, arguments).await
    }

    /// Like [`call`](Self::call), for a caller with its own name in the history, such as an MCP
    /// client.
    pub async fn call_as(&self, origin: &str, tool: &str, arguments: &str) -> Outcome {
        self.call_watched(origin, tool, arguments, None).await
    }

    /// Like [`call_as`](Self::call_as), showing to `watcher` the calls that this one makes.
    #[cfg_attr(
        not(feature = "scripts"),
        expect(unused_variables, reason = "only code makes inner calls")
    )]
    pub(crate) async fn call_watched(
        &self,
        origin: &str,
        tool: &str,
        arguments: &str,
        watcher: Option<&Watcher>,
    ) -> Outcome {
        #[cfg(feature = "scripts")]
        if let Some(outcome) = Box::pin(self.call_code(origin, tool, arguments, watcher)).await {
            return outcome;
        }
        self.call_tool(origin, tool, arguments).await
    }

    /// The name of the session's own agent in the history.
    pub(crate) fn origin(&self) -> &str {
        &self.0.origin
    }

    pub(super) async fn call_tool(&self, origin: &str, tool: &str, arguments: &str) -> Outcome {
        let gate = self.gate().for_call(tool, arguments);
        let engine = self.engine().for_agent(origin, gate.clone());
        let _handle = (tool == "send_request").then(|| engine.reserve_handle());
        let context = Arc::new(self.context(engine.clone()));
        let result = AssertUnwindSafe(self.run(&gate, &context, tool, arguments))
            .catch_unwind()
            .await;
        let result = result.unwrap_or_else(|_| {
            Err(ToolError::new(format!(
                "`{tool}` crashed, which is a bug in that tool"
            )))
        });
        let refusals = gate.end().await;
        // The call may have made an item.
        self.spare_own_names().await;
        let outcome = match result {
            Ok(output) => self.outcome(CallStatus::Done, output.as_str()),
            Err(error) => {
                let status = refusals.last().map_or(CallStatus::Failed, status_of);
                self.outcome(status, &error.to_string())
            }
        };
        Outcome {
            sent: engine.sent(),
            #[cfg(feature = "scripts")]
            flow_run: context.flow_run().map(Box::new),
            refusals,
            diff: gate.diff(),
            ..outcome
        }
    }

    async fn run(
        &self,
        gate: &CallGate,
        context: &Arc<ToolContext>,
        name: &str,
        arguments: &str,
    ) -> Result<ToolOutput, ToolError> {
        if arguments.len() > MAX_ARGUMENTS {
            let most = MAX_ARGUMENTS >> 20;
            return Err(ToolError::new(format!(
                "the arguments are larger than {most} MiB"
            )));
        }
        self.update_redactor().await?;
        let tool = self.tool(name)?;
        gate.begin(tool.effects() == Effects::Reads).await?;
        // These two wait at each send, and move only their long steps to other threads.
        if matches!(name, "send_request" | "run_requests") || !self.0.toolbox.is_built_in(name) {
            return tool.call(arguments, context).await;
        }
        let (arguments, context) = (arguments.to_owned(), context.clone());
        off_runtime(async move { tool.call(&arguments, &context).await }).await
    }

    /// What a tool is given for a call on the gated `engine`.
    pub(super) fn context(&self, engine: Engine) -> ToolContext {
        #[cfg(feature = "scripts")]
        return ToolContext::with_flows(engine, self.0.state.clone(), Arc::new(self.clone()));
        #[cfg(not(feature = "scripts"))]
        ToolContext::new(engine, self.0.state.clone())
    }

    /// An outcome with `text` masked, and then cut to size.
    pub(crate) fn outcome(&self, status: CallStatus, text: &str) -> Outcome {
        let redactor = self.engine().redactor();
        let mut output = redactor.redact_result(if text.is_empty() { "Done." } else { text });
        if output.len() > ToolOutput::MAX_BYTES {
            let start = clip(&output, ToolOutput::MAX_BYTES - 100);
            let left_out = output.len() - start.len();
            output = redactor.redact(&format!(
                "{start}\n[{left_out} more bytes were left out. Ask for a smaller part.]"
            ));
        }
        Outcome {
            status,
            output,
            sent: Vec::new(),
            #[cfg(feature = "scripts")]
            flow_run: None,
            refusals: Vec::new(),
            diff: String::new(),
        }
    }

    pub(crate) fn order_of(&self, name: &str, arguments: &str) -> Order {
        let Some(tool) = self.0.toolbox.find_fixed(name) else {
            return Order::Write;
        };
        let is_read_only = catch_unwind(AssertUnwindSafe(|| {
            tool.is_read_only(arguments, &GatedEngine::read_only(self.engine()))
        }));
        match (tool.effects(), is_read_only.unwrap_or(false)) {
            (Effects::Reads, true) => Order::Read,
            (_, true) => Order::SafeSend,
            (Effects::Sends | Effects::Reads, false) => Order::Send,
            (_, false) => Order::Write,
        }
    }
}

pub(crate) fn status_of(refusal: &Refusal) -> CallStatus {
    match refusal {
        Refusal::Denied { .. } => CallStatus::Denied,
        Refusal::TimedOut => CallStatus::TimedOut,
        Refusal::Rule { .. } => CallStatus::Refused,
        Refusal::NobodyToAsk { .. } => CallStatus::NobodyToAsk,
    }
}
