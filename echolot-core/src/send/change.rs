//! Changes to the workspace: approving a change set, and writing the one that was approved.

use std::sync::Arc;

use crate::effect::Effect;
use crate::marks::apply_marked;
use crate::send::{Engine, SendError};
use crate::workspace::{ChangeSet, WorkspaceError};

/// Changes that may be written. Only [`approve`] makes one.
struct ApprovedChanges(Arc<ChangeSet>);

/// Writes changes to the workspace, if the gate admits them.
pub(super) async fn apply(engine: &Engine, changes: ChangeSet) -> Result<(), SendError> {
    if changes.is_empty() {
        return Ok(());
    }
    let approved = approve(engine, changes).await?;
    Ok(write(engine, approved)?)
}

async fn approve(engine: &Engine, changes: ChangeSet) -> Result<ApprovedChanges, SendError> {
    if engine.is_agent() {
        crate::reach::check(engine.workspace(), &changes, engine.redactor())?;
    } else if engine.does_agents_work() {
        crate::reach::refuse_obeyed(engine.workspace(), &changes)?;
    }
    let changes = Arc::new(changes);
    engine.admit(&Effect::Change(changes.clone())).await?;
    Ok(ApprovedChanges(changes))
}

fn write(
    engine: &Engine,
    ApprovedChanges(mut changes): ApprovedChanges,
) -> Result<(), WorkspaceError> {
    if engine.does_agents_work() {
        changes = Arc::new(apply_marked(&engine.shared.marks, &changes)?);
    } else {
        engine.workspace().apply(&changes)?;
    }
    engine.secrets().follow(engine.workspace(), &changes);
    #[cfg(feature = "history")]
    engine.history().inspect(|history| history.follow(&changes));
    (engine.actor.gate.as_ref()).inspect(|gate| gate.applied(&changes));
    Ok(())
}
