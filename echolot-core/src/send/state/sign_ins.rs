//! The sign-ins of a session, so that sends which run side by side sign in once between them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use echolot_policy::Fingerprint;

use super::Snapshot;
use crate::lock;
use crate::send::outcome::Captured;
use crate::workspace::ItemPath;

/// The request that signs in, and the slug of the environment.
pub(crate) type SignInKey = (ItemPath, Option<String>);

/// Which sign-in a set of variables has the results of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SignedIn {
    /// A digest of the given variables that it used, such as the user's name in a data row.
    pub identity: Option<Fingerprint>,
    /// It counts up with each sign-in of this identity.
    pub number: u64,
    /// Whether a captured value was dropped since, which may have been one of its own.
    pub may_be_lost: bool,
}

/// The last sign-in of one identity.
#[derive(Default)]
pub(crate) struct LastSignIn {
    pub number: u64,
    /// The variables and cookies before and after it.
    pub change: Option<(Snapshot, Snapshot)>,
    /// Why the server turned the last one down, for as long as that run or flow goes on.
    pub rejected: Option<(String, Weak<()>)>,
}

type Entry = Arc<tokio::sync::Mutex<LastSignIn>>;

#[derive(Default)]
pub(crate) struct SignIns {
    last: Mutex<HashMap<(SignInKey, Option<Fingerprint>), Entry>>,
    /// What the last sign-in with only saved variables captured.
    pub captures: Mutex<Vec<Captured>>,
}

impl SignIns {
    /// Whoever signs in holds its lock meanwhile.
    pub fn last(&self, key: &SignInKey, identity: Option<Fingerprint>) -> Entry {
        /// A data file may have a user in each of a million rows.
        const MAX_IDENTITIES: usize = 256;
        let mut last = lock(&self.last);
        if last.len() >= MAX_IDENTITIES {
            last.retain(|(_, identity), entry| identity.is_none() || Arc::strong_count(entry) > 1);
        }
        last.entry((key.clone(), identity)).or_default().clone()
    }
}
