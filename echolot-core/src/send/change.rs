//! Changes to the workspace: approving a change set, and writing the one that was approved.

use std::sync::Arc;

use crate::effect::Effect;
use crate::marks::{self, apply_marked};
use crate::secret::{Level, Secret};
use crate::send::state::EngineState;
use crate::send::{SendError, permit};
use crate::workspace::{ChangeSet, WorkspaceError};

/// Changes that may be written. Only [`approve`] makes one.
struct ApprovedChanges(Arc<ChangeSet>);

/// Writes changes to the workspace, if the gate admits them.
pub(super) async fn apply(engine: &EngineState, changes: ChangeSet) -> Result<(), SendError> {
    if changes.is_empty() {
        return Ok(());
    }
    let approved = approve(engine, changes).await?;
    let write = move |engine: &EngineState| write(engine, approved);
    on_blocking_thread(engine, write).await
}

/// Runs `work`, which may wait for other writers and for the disk, off the async threads. Once
/// begun, it goes on if the caller stops.
pub(super) async fn on_blocking_thread<E: Into<SendError> + Send + 'static>(
    engine: &EngineState,
    work: impl FnOnce(&EngineState) -> Result<(), E> + Send + 'static,
) -> Result<(), SendError> {
    let engine = engine.clone();
    crate::blocking(move || work(&engine))
        .await
        .map_err(Into::into)
}

async fn approve(engine: &EngineState, changes: ChangeSet) -> Result<ApprovedChanges, SendError> {
    let changes = Arc::new(changes);
    let own = changes.clone();
    let check = move |engine: &EngineState| match engine.view() {
        Some(redactor) => {
            let imported = crate::lock(&engine.shared.imported_secrets).clone();
            crate::reach::check_sparing(engine.workspace(), &own, redactor, &imported)
        }
        None => crate::reach::refuse_obeyed(engine.workspace(), &own),
    };
    if engine.does_agents_work() {
        on_blocking_thread(engine, check).await?;
    }
    permit::admit(engine, &Effect::Change(changes.clone())).await?;
    Ok(ApprovedChanges(changes))
}

fn write(
    engine: &EngineState,
    ApprovedChanges(mut changes): ApprovedChanges,
) -> Result<(), WorkspaceError> {
    if engine.does_agents_work() {
        changes = Arc::new(apply_marked(&engine.shared.marks, &changes)?);
    } else {
        engine.workspace().apply(&changes)?;
    }
    engine.secrets().follow(engine.workspace(), &changes);
    #[cfg(feature = "history")]
    (engine.config().history.as_ref()).inspect(|history| history.follow(&changes));
    permit::gate(engine).inspect(|gate| gate.applied(&changes));
    Ok(())
}

/// Marks what `changes` and these values of secrets are about to bring in, if that is an agent's work.
pub(super) fn mark_secrets(
    engine: &EngineState,
    changes: &ChangeSet,
    values: Vec<(Level, String, Secret)>,
) -> Result<(), WorkspaceError> {
    if !engine.does_agents_work() {
        return Ok(());
    }
    marks::mark_secrets(&engine.shared.marks, changes, values)
}
