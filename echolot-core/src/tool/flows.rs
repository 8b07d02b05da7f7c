//! How a tool runs a flow.

use std::sync::Arc;

use super::{SessionState, ToolContext, ToolError};
use crate::flow::{Finished, Plan, Record, Records, Run};
use crate::send::Engine;
use crate::workspace::WorkspaceError;

/// What a session adds to the flows that its tools run. A tool cannot say for itself that the user
/// has permitted a flow.
pub trait FlowHost: std::fmt::Debug + Send + Sync {
    /// A run on `engine` with the session's permits, records, tools and person.
    fn flow_run<'a>(&self, engine: &Engine, plan: &'a Plan) -> Result<Run<'a>, WorkspaceError>;

    /// The last runs of flows.
    fn flow_records(&self) -> Records;
}

impl ToolContext {
    /// A context whose tool can run flows. It takes an [`Engine`], which no tool has, because the
    /// host is handed that engine.
    pub fn with_flows(engine: Engine, state: SessionState, host: Arc<dyn FlowHost>) -> Self {
        let mut context = Self::new(engine, state);
        context.flows = Some(host);
        context
    }

    fn flows(&self) -> Result<&dyn FlowHost, ToolError> {
        Ok(self
            .flows
            .as_deref()
            .ok_or("flows run only inside a session")?)
    }

    /// Runs a flow, with `inputs` as a JSON object.
    pub async fn run_flow(&self, plan: &Plan, inputs: &str) -> Result<Finished, ToolError> {
        let run = self
            .flows()?
            .flow_run(&self.engine().0, plan)?
            .inputs(inputs)?;
        let finished = run.start().await;
        let finished =
            finished.map_err(|error| ToolError::from(error).masked(self.engine().redactor()))?;
        *crate::lock(&self.flow_run) = Some(finished.record.clone());
        Ok(finished)
    }

    /// The record of the last flow that this call ran to its end.
    pub fn flow_run(&self) -> Option<Record> {
        crate::lock(&self.flow_run).clone()
    }

    /// The last run of the flow with this slug, or of any flow.
    pub fn last_flow_run(&self, slug: Option<&str>) -> Result<Option<Record>, ToolError> {
        Ok(self.flows()?.flow_records().last(slug)?)
    }
}
