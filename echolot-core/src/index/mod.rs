//! Where a workspace sends, and with which secrets, read from its files alone.

mod addresses;
mod contents;
mod fact;
mod groups;
mod indexer;
mod texts;
mod written;

use std::collections::BTreeSet;

use echolot_policy::Host;

pub(crate) use self::addresses::tokens_in_host;
pub(crate) use self::contents::{Contents, flow_slug};
pub use self::fact::{Endpoint, WorkspaceFact};
pub(crate) use self::groups::RequestGroups;
pub(crate) use self::texts::templates;
pub(crate) use self::written::{credentials_of, spelled_out};

use crate::effect::SecretUse;
use crate::secret::{Level, Secret};

/// What a workspace's files say about hosts, secrets and programs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct WorkspaceIndex {
    /// The facts.
    pub facts: BTreeSet<WorkspaceFact>,
    /// The value of each declared secret that has one.
    pub values: Vec<(SecretUse, Secret)>,
    /// The credentials that are written out in a plain variable or a request.
    pub literals: Vec<(SecretUse, Secret)>,
    /// Those that are credentials by their place, each with the name to mask it under.
    pub(crate) placed: Vec<(SecretUse, String, Secret)>,
    /// The variables that the place of a credential names.
    pub(crate) credential_variables: BTreeSet<String>,
    /// The names that take their values from responses, each with a host that those come from.
    pub sources: BTreeSet<(String, Host)>,
    /// Those of these names that nothing shows to be credentials. They have ties all the same, in
    /// case a value turns out to be one.
    pub plain_captures: BTreeSet<String>,
    /// Every secret variable by level and name, disabled ones too.
    pub(crate) declared: Vec<(Level, String)>,
    /// The variables that decide a host.
    pub(crate) host_variables: BTreeSet<String>,
    /// The hosts whose names are part of a secret.
    pub(crate) secret_hosts: BTreeSet<Host>,
}
