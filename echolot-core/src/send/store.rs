//! Stores a captured value for later sessions.

use crate::effect::{Effect, OtherEffect};
use crate::hint::Hint;
use crate::secret::Level;
use crate::send::outcome::Captured;
use crate::send::state::EngineState;
use crate::send::{SendError, change, permit};
use crate::template;
use crate::workspace::{CaptureScope, Draft, Owner, Variable};

pub(crate) async fn store(engine: &EngineState, captured: &Captured) -> Result<(), SendError> {
    let name = &captured.variable;
    let (owner, level) = match (captured.scope, &captured.environment) {
        (CaptureScope::Workspace, _) => (Owner::Workspace, Level::Workspace),
        (CaptureScope::Environment, Some(slug)) => (
            Owner::Environment(slug.clone()),
            Level::Environment(slug.clone()),
        ),
        (CaptureScope::Environment, None) => {
            return Err(SendError::Invalid(format!(
                "no environment is active; choose one{}, or give the capture `scope = \"workspace\"`",
                Hint::ChooseEnvironment("NAME")
            )));
        }
    };
    let variable = if captured.secret {
        Variable::secret(name)
    } else {
        Variable::new(name, template::literal(&captured.value))
    };
    let (mut draft, summary) = (
        engine.workspace().draft(),
        format!("Store the variable {name}"),
    );
    draft.set_variable(&owner, variable.clone())?;
    let changes = draft.finish(&summary)?;
    // If an agent's capture makes the variable a host, that host is the agent's.
    let engine = engine.following(engine.shared.marks.unconfirmed()?.computes(name));
    if captured.secret {
        permit::admit(&engine, &stores_secret(name, &level)).await?;
        let (name, value, changes) = (name.clone(), captured.value.clone(), changes.clone());
        let set = move |engine: &EngineState| -> Result<(), SendError> {
            let marked = (level.clone(), name.clone(), value.clone().into());
            change::mark_secrets(engine, &changes, vec![marked])?;
            Ok(engine
                .secrets()
                .set(engine.workspace().id(), &level, &name, &value)?)
        };
        change::on_blocking_thread(&engine, set).await?;
    }
    if engine.does_agents_work() || changes.is_empty() {
        return change::apply(&engine, changes).await;
    }
    // Nobody was shown the change, so it can be made anew once other writers are done.
    let set = move |draft: &mut Draft| draft.set_variable(&owner, variable).map(drop);
    change::on_blocking_thread(&engine, |it| it.workspace().edit(summary, set)).await
}

pub(crate) fn stores_secret(name: &str, level: &Level) -> Effect {
    Effect::Other(OtherEffect {
        action: echolot_policy::Action::WorkspaceWrite,
        description: format!("Store a new value of the secret {name} ({level})"),
    })
}
