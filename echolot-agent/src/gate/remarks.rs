//! What a question points out about an effect, beyond the reasons of its verdict.

use echolot_core::effect::Effect;
use echolot_core::reach::obeyed_files;
use echolot_core::send::{AgentMarks, Engine, WorkspaceFact};
use echolot_core::workspace::ChangeSet;

/// What a diff or a command line does not show by itself, a phrase each. They are not masked.
pub(super) fn on(effect: &Effect, engine: &Engine) -> Vec<String> {
    match effect {
        Effect::Change(changes) => {
            let redirected = engine.redirections(changes).unwrap_or_default();
            let protected = redirected.protected_hosts.into_iter().map(|host| {
                format!("this change leads to the protected host {host} from outside the protected environments")
            });
            let redirected = redirected.secrets.into_iter().map(|(secret, host)| {
                format!("after this change the secret {secret} goes to {host}, where it did not go before")
            });
            let obeyed = obeyed_files(engine.workspace(), changes).into_iter();
            let obeyed = obeyed.map(|path| format!("other programs run or obey {path}"));
            protected.chain(redirected).chain(obeyed).collect()
        }
        Effect::Command(_) => agents_code(engine).into_iter().collect(),
        _ => Vec::new(),
    }
}

/// Whether other programs obey a file of `changes`, or they point a variable of the workspace or
/// of an unprotected environment at a protected host.
pub(super) fn is_sensitive(changes: &ChangeSet, engine: &Engine) -> bool {
    let mut paths = changes.files().iter().map(|file| &file.path);
    let protects_nothing = || {
        let environments = engine.workspace().environments();
        environments.is_ok_and(|all| all.iter().all(|it| !it.protected))
            && engine
                .agent_marks()
                .is_ok_and(|marks| marks.kept.is_empty())
    };
    !obeyed_files(engine.workspace(), changes).is_empty()
        || paths.any(|it| it == "workspace.toml" || it.starts_with("environments/"))
            && !protects_nothing()
            && engine
                .redirections(changes)
                .is_ok_and(|it| !it.protected_hosts.is_empty())
}

/// A phrase that names the files of code that agents wrote in the workspace, if there are any.
pub fn agents_code(engine: &Engine) -> Option<String> {
    let marks = AgentMarks::read(engine.workspace()).ok()?;
    let paths = marks
        .added_by_agent
        .into_iter()
        .filter_map(|fact| match fact {
            WorkspaceFact::Code(path) => Some(path),
            _ => None,
        });
    let paths = paths.filter(|path| engine.workspace().root().join(path).exists());
    let paths = super::refusal::brief(paths, ", ");
    (!paths.is_empty()).then(|| format!("an agent wrote code that this program may load: {paths}"))
}
