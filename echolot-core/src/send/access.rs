//! What a workspace may reach outside itself: files, and credentials in process variables.

use std::path::{Path, PathBuf};

use crate::index::templates;
use crate::secret::is_credential;
use crate::send::{Engine, SendContext};
use crate::template::TemplateError;
use crate::workspace::WorkspaceError;

/// What the builder of an engine allowed, besides what the trust store says.
#[derive(Debug, Default)]
pub(in crate::send) struct Access {
    pub paths: Vec<PathBuf>,
    pub variables: Vec<String>,
}

impl Engine {
    /// Where a path in a workspace's file leads, if the workspace may read there.
    pub(in crate::send) fn readable(&self, path: &str) -> Result<PathBuf, WorkspaceError> {
        let workspace = self.workspace();
        let named = workspace.root().join(path);
        // Git keeps the credentials of a checkout there, and a clone does not bring that directory.
        let is_own = |real: &Path| {
            let below = real.strip_prefix(workspace.root());
            below.is_ok_and(|below| !below.iter().any(|it| it.eq_ignore_ascii_case(".git")))
        };
        let is_plain = |real: PathBuf| real == named && is_own(&real);
        if workspace.is_none() || workspace.confine(path).is_ok_and(is_plain) {
            return Ok(named);
        }
        let real = named.canonicalize();
        let real = real.map_err(|error| WorkspaceError::io(path, error))?;
        let covers = |allowed: &PathBuf| covers(allowed, &real);
        if is_own(&real)
            || self.shared.access.paths.iter().any(covers)
            || self.shared.marks.trusted()?.paths.iter().any(covers)
        {
            return Ok(named);
        }
        Err(WorkspaceError::Outside(real))
    }
}

/// A directory covers all below it but what is hidden, so allowing `~` does not allow `~/.ssh`.
fn covers(allowed: &Path, real: &Path) -> bool {
    let Ok(allowed) = allowed.canonicalize() else {
        return false;
    };
    let is_hidden = |part: &std::ffi::OsStr| part.as_encoded_bytes().starts_with(b".");
    let below = real.strip_prefix(allowed);
    below.is_ok_and(|below| !below.iter().any(is_hidden))
}

impl SendContext {
    /// A file that the user's request names.
    pub(in crate::send) fn users_file(&self, path: &str) -> Result<PathBuf, WorkspaceError> {
        if self.was_typed(path) {
            return Ok(self.engine.workspace().root().join(path));
        }
        self.engine.readable(path)
    }

    /// Refuses a process variable that holds a credential, unless the user lets it be read.
    pub(in crate::send) fn check_process_variable(
        &self,
        name: &str,
        value: &str,
    ) -> Result<(), TemplateError> {
        let given = &self.engine.shared.access.variables;
        if !is_credential(name, value)
            || name.starts_with("ECHOLOT_SECRET_")
            || self.engine.workspace().is_none()
            || self.was_typed(name)
            || given.iter().any(|allowed| allowed == name)
        {
            return Ok(());
        }
        Err(TemplateError::Unavailable(
            match self.engine.shared.marks.trusted() {
                Ok(trusted) if trusted.variables.contains(name) => return Ok(()),
                Ok(_) => format!(
                    "the process variable {name} holds a credential, which a workspace reads only if \
                 you allow that: run `echolot policy allow env {name}`, or pass `--allow-env {name}`"
                ),
                Err(error) => error.to_string(),
            },
        ))
    }

    /// Whether a path or name stands in a request that has no file, and so is the caller's own word.
    fn was_typed(&self, text: &str) -> bool {
        let request = &self.resolved.request;
        let quoted = [format!("'{text}'"), format!("\"{text}\"")];
        let names = |it: &str| it == text || quoted.iter().any(|quoted| it.contains(quoted));
        self.resolved.path.is_none()
            && (names(&request.url) || templates(request).into_iter().any(names))
    }
}
