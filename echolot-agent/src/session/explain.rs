//! What the gate would say about a call, found by running its tool up to the first effect.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use echolot_core::effect::{Effect, Gate, Refusal};
use echolot_core::tool::{Effects, ToolError};
use echolot_core::workspace::ChangeSet;

use super::Session;
use crate::gate::{CallGate, Explained};
use crate::lock;

impl Session {
    /// The verdict on everything that a call of `tool` foresees. Nothing is sent, changed, asked
    /// or counted. An error is what the tool said before it came to any effect.
    pub async fn explain(&self, tool: &str, arguments: &str) -> Result<Vec<Explained>, ToolError> {
        self.update_redactor().await?;
        let (gate, tool) = (self.gate().for_call(tool, arguments), self.tool(tool)?);
        if tool.effects() == Effects::Reads {
            return Ok(gate.explain(&[gate.read()]).await?);
        }
        let rehearsal = Arc::new(Rehearsal {
            gate,
            found: Mutex::default(),
        });
        let engine = self.engine().for_agent("explain", rehearsal.clone());
        let result = tool.call(arguments, &self.context(engine)).await;
        let found = std::mem::take(&mut *lock(&rehearsal.found));
        match result {
            Err(error) if found.is_empty() => Err(error.masked(self.engine().redactor())),
            _ => Ok(found),
        }
    }
}

/// Notes the verdicts, and lets nothing through.
struct Rehearsal {
    gate: Arc<CallGate>,
    found: Mutex<Vec<Explained>>,
}

#[async_trait]
impl Gate for Rehearsal {
    async fn announce(&self, effects: &[Effect]) -> Result<(), Refusal> {
        if effects.is_empty() {
            return Ok(());
        }
        let explained = self.gate.explain(effects).await?;
        lock(&self.found).extend(explained);
        Err(Refusal::Denied { reason: None })
    }

    async fn admit(&self, effect: &Effect) -> Result<(), Refusal> {
        self.announce(std::slice::from_ref(effect)).await
    }

    fn applied(&self, _: &ChangeSet) {}
}
