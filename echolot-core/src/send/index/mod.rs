//! Where a workspace sends, and with which secrets, read from its files alone.

mod addresses;
mod contents;
mod fact;
mod indexer;
mod texts;

use std::collections::BTreeSet;
use std::sync::TryLockError;

use echolot_policy::{Fingerprint, Host};

pub(super) use self::addresses::tokens_in_host;
pub(super) use self::contents::{Contents, flow_slug};
pub use self::fact::{Endpoint, Fact};
pub(super) use self::texts::templates;
use super::{AgentMarks, Engine, lock};
use crate::effect::SecretUse;
use crate::secret::Secret;

/// What [`Engine::index`] found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct WorkspaceIndex {
    /// The facts.
    pub facts: BTreeSet<Fact>,
    /// The value of each declared secret that has one.
    pub values: Vec<(SecretUse, Secret)>,
    /// The credentials that are written out in a plain variable or a request.
    pub literals: Vec<(SecretUse, Secret)>,
    /// The names that take their values from responses, each with a host that those come from.
    pub sources: BTreeSet<(String, Host)>,
    /// Those of these names that nothing shows to be credentials. They have ties all the same, in
    /// case a value turns out to be one.
    pub plain_captures: BTreeSet<String>,
    /// The variables that decide a host.
    pub(super) host_variables: BTreeSet<String>,
    /// The hosts whose names are part of a secret.
    pub(super) secret_hosts: BTreeSet<Host>,
}

impl Engine {
    /// Like [`index`](Self::index), but if another thread is in this function, its result will do.
    /// A session begins with two threads that need one.
    pub fn shared_index(&self) -> WorkspaceIndex {
        match self.shared.indexing.try_lock() {
            Ok(mut last) => {
                *last = self.index();
                last.clone()
            }
            Err(TryLockError::WouldBlock) => lock(&self.shared.indexing).clone(),
            Err(TryLockError::Poisoned(_)) => self.index(),
        }
    }

    /// Resolves every saved address in every environment. Values that this session captured play
    /// no part, and a file that is broken says nothing.
    pub fn index(&self) -> WorkspaceIndex {
        let contents = Contents::read(self.workspace());
        let index = contents.index(self);
        self.shared.first_scripts.get_or_init(|| {
            let code = contents.scripts().flat_map(|scripts| scripts.code());
            code.map(|code| Fingerprint::of([code])).collect()
        });
        self.shared.access.first_facts.get_or_init(|| {
            let marks = AgentMarks::read(self.workspace());
            marks.map_or_else(
                |_| BTreeSet::new(),
                |marks| marks.revealed(&index).counted(&index.facts),
            )
        });
        index
    }
}
