//! What a session gives to flows: permissions, records, tools and a person.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use echolot_core::flow::{Person, Plan, Records, Run, Tools};
use echolot_core::send::{Engine, Exchange};
use echolot_core::tool::FlowHost;
use echolot_core::workspace::WorkspaceError;

use super::Session;
use crate::lock;

/// What a session keeps for its flows.
#[derive(Default)]
pub(super) struct FlowParts {
    person: Mutex<Option<Arc<dyn Person>>>,
    /// For a session without a home.
    records: Records,
}

impl Session {
    /// Sets who answers the Ask and Show and Wait blocks of this session's flows. Without one, an
    /// Ask block fails and a Show and Wait block is put to the approver, as an agent's Approve
    /// blocks always are.
    pub fn set_flow_person(&self, person: Arc<dyn Person>) {
        *lock(&self.0.flows.person) = Some(person);
    }

    /// The last runs of flows: in the home if the session has one, and else in memory.
    pub fn flow_records(&self) -> Records {
        match self.home() {
            Some(home) => Records::open(home, self.workspace()),
            None => self.0.flows.records.clone(),
        }
    }

    /// A run with this session's records, tools and person. `engine` says who runs it: the
    /// session's own [`engine`](Self::engine) is the user.
    pub fn flow_run<'a>(&self, engine: &Engine, plan: &'a Plan) -> Result<Run<'a>, WorkspaceError> {
        let person = lock(&self.0.flows.person).clone();
        let run = Run::new(engine, plan)
            .offered(self.gate().trust().offers(plan)?)
            .records(self.flow_records());
        Ok(run.person(person).tools(Some(Arc::new(self.clone()))))
    }
}

impl FlowHost for Session {
    fn flow_run<'a>(&self, engine: &Engine, plan: &'a Plan) -> Result<Run<'a>, WorkspaceError> {
        self.flow_run(engine, plan)
    }

    fn flow_records(&self) -> Records {
        self.flow_records()
    }
}

#[async_trait]
impl Tools for Session {
    async fn call(&self, name: &str, arguments: &str) -> Result<String, String> {
        let is_flow = |name| self.0.toolbox.find_fixed(name).is_none() && self.tool(name).is_ok();
        if name == "try_flow" || is_flow(name) {
            return Err(format!(
                "a tool block cannot call `{name}`; to run a flow, use a flow block"
            ));
        }
        if name == "run_code" {
            return Err("a tool block cannot call `run_code`; a flow has blocks for code".into());
        }
        let outcome = self.call_as("flow", name, arguments).await;
        let has_failed = |sent: &Arc<Exchange>| {
            sent.is_unchecked_error() || sent.failed_checks().next().is_some()
        };
        // A request of a run that got no response is in its report only, where failures come first.
        let run_failed = name == "run_requests" && outcome.output.contains("\nFAILED ");
        let passed = outcome.status.is_done()
            && !run_failed
            && outcome.refusals.is_empty()
            && !outcome.sent.iter().any(has_failed);
        let text = outcome.output.into_string();
        if passed { Ok(text) } else { Err(text) }
    }
}
