//! What a send may reach outside the workspace: files, and process variables.

use std::path::{Path, PathBuf};

use super::SendContext;
use crate::hint::Hint;
use crate::index::templates;
use crate::secret::is_credential;
use crate::template::TemplateError;
use crate::workspace::WorkspaceError;

/// An agent reaches only the visible files inside the workspace. The user also reaches what they
/// have allowed or typed.
pub(crate) struct Access<'a>(pub(super) &'a SendContext);

impl Access<'_> {
    /// Where a path in a request leads. It is absolute, or relative to the workspace.
    pub fn file(&self, path: &str) -> Result<PathBuf, WorkspaceError> {
        let workspace = self.0.engine.workspace();
        if self.0.engine.is_agent() {
            let real = workspace.confine(path)?;
            let relative = workspace.relative(&real)?;
            if relative.split('/').any(|part| part.starts_with('.')) {
                let (path, problem) = (path.to_owned(), "an agent may not read hidden files");
                return Err(WorkspaceError::BadPath { path, problem });
            }
            Ok(real)
        } else if self.was_typed(path) {
            Ok(workspace.root().join(path))
        } else {
            self.workspace_file(path)
        }
    }

    /// Where a path leads that the file `first` names. Whoever typed `first` means that too.
    #[cfg(feature = "grpc")]
    pub fn file_named_by(&self, first: &str, path: &str) -> Result<PathBuf, WorkspaceError> {
        if !self.0.engine.is_agent() && self.was_typed(first) {
            return Ok(self.0.engine.workspace().root().join(path));
        }
        self.file(path)
    }

    /// Where a path in a workspace's file leads, if the workspace may read there.
    pub fn workspace_file(&self, path: &str) -> Result<PathBuf, WorkspaceError> {
        let workspace = self.0.engine.workspace();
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
            || self.0.engine.config().allowed_paths.iter().any(covers)
            || self
                .0
                .engine
                .shared
                .marks
                .trusted()?
                .paths
                .iter()
                .any(covers)
        {
            return Ok(named);
        }
        Err(WorkspaceError::Outside(real))
    }

    /// Refuses an agent's request every process variable.
    pub fn check_process_variable(&self, name: &str) -> Result<(), TemplateError> {
        if self.0.engine.is_agent() {
            return Err(TemplateError::Unavailable(format!(
                "an agent cannot read the process variable `{name}`; the user can put its value in a variable or a secret of the workspace"
            )));
        }
        Ok(())
    }

    /// An agent with tools of its own can write files, so it runs only the code that was there first.
    #[cfg(feature = "scripts")]
    pub fn may_run_script(&self, code: &str) -> bool {
        !self.0.engine.is_agent() || self.0.engine.shared.marks.had_script(code)
    }

    /// Refuses a process variable that holds a credential, unless the user lets it be read.
    pub fn check_credential(&self, name: &str, value: &str) -> Result<(), TemplateError> {
        let given = &self.0.engine.config().allowed_variables;
        if !is_credential(name, value)
            || name.starts_with("ECHOLOT_SECRET_")
            || self.0.engine.workspace().is_none()
            || self.was_typed(name)
            || given.iter().any(|allowed| allowed == name)
        {
            return Ok(());
        }
        Err(TemplateError::Unavailable(
            match self.0.engine.shared.marks.trusted() {
                Ok(trusted) if trusted.variables.contains(name) => return Ok(()),
                Ok(_) => format!(
                    "the process variable {name} holds a credential, which a workspace reads only if \
                 you allow that{}",
                    Hint::AllowVariable(name)
                ),
                Err(error) => error.to_string(),
            },
        ))
    }

    /// Whether a path or name stands in a request that has no file, and so is the caller's own word.
    fn was_typed(&self, text: &str) -> bool {
        let request = &self.0.resolved.request;
        let quoted = [format!("'{text}'"), format!("\"{text}\"")];
        let names = |it: &str| it == text || quoted.iter().any(|quoted| it.contains(quoted));
        self.0.resolved.path.is_none()
            && (names(&request.url) || templates(request).into_iter().any(names))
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
