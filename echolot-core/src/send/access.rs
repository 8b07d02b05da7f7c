//! What a workspace may reach outside itself: files, and credentials in process variables.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use echolot_policy::HostPattern;

use super::index::templates;
use super::marks::Unconfirmed;
use super::{AgentMarks, Engine, Fact, Job};
use crate::secret::is_credential;
use crate::template::TemplateError;
use crate::workspace::WorkspaceError;

/// What the user has decided about a workspace, somewhere outside it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Trusted {
    /// The hosts that they added.
    pub hosts: BTreeSet<HostPattern>,
    /// Marks that are kept there, and not in the workspace.
    pub marks: AgentMarks,
    /// The files and directories outside the workspace that it may read.
    pub paths: BTreeSet<PathBuf>,
    /// The process variables that it may read although they hold credentials.
    pub variables: BTreeSet<String>,
}

/// Keeps the user's decisions about a workspace.
pub trait TrustStore: Debug + Send + Sync {
    /// The decisions as they are now.
    fn trusted(&self) -> Result<Trusted, WorkspaceError>;
}

/// An engine's part in trust: what it was given, and what it has read.
#[derive(Debug, Default)]
pub(super) struct Access {
    pub store: Option<Arc<dyn TrustStore>>,
    pub paths: Vec<PathBuf>,
    pub variables: Vec<String>,
    /// What counted as the user's at the first indexing. An agent may take that out and put it back.
    pub first_facts: OnceLock<BTreeSet<Fact>>,
    pub unconfirmed: Mutex<Option<Arc<Unconfirmed>>>,
}

impl Engine {
    pub(super) fn trusted(&self) -> Result<Trusted, WorkspaceError> {
        let store = self.shared.access.store.as_ref();
        store.map_or_else(|| Ok(Trusted::default()), |store| store.trusted())
    }

    /// Where a path in a workspace's file leads, if the workspace may read there.
    pub(super) fn readable(&self, path: &str) -> Result<PathBuf, WorkspaceError> {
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
            || self.trusted()?.paths.iter().any(covers)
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

impl Job {
    /// A file that the user's request names.
    pub(super) fn users_file(&self, path: &str) -> Result<PathBuf, WorkspaceError> {
        if self.was_typed(path) {
            return Ok(self.engine.workspace().root().join(path));
        }
        self.engine.readable(path)
    }

    /// Refuses a process variable that holds a credential, unless the user lets it be read.
    pub(super) fn check_process_variable(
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
        Err(TemplateError::Unavailable(match self.engine.trusted() {
            Ok(trusted) if trusted.variables.contains(name) => return Ok(()),
            Ok(_) => format!(
                "the process variable {name} holds a credential, which a workspace reads only if \
                 you allow that: run `echolot policy allow env {name}`, or pass `--allow-env {name}`"
            ),
            Err(error) => error.to_string(),
        }))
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
