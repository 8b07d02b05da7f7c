//! The one-time permission to send messages to a provider.

use echolot_core::home::{Home, StateDir};
use echolot_providers::{Destination, Identity};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AccountError, CliKind};

const FILE: &str = "consents.json";

/// A permission that the user gave. It holds for every model of the provider at that host.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Permission {
    /// The provider's stable name.
    pub provider: String,
    /// The provider, as it is shown to people.
    pub label: String,
    /// Where messages go.
    pub host: String,
    /// When it was given.
    pub given: Timestamp,
}

/// The stored permissions. They are read on every use, so a revocation in another process holds
/// from the next message on.
#[derive(Debug, Clone)]
pub struct Consents(StateDir);

impl Consents {
    /// The permissions in `home`.
    pub fn open(home: &Home) -> Self {
        Self(home.state().clone())
    }

    /// Every permission, oldest first.
    pub fn list(&self) -> Result<Vec<Permission>, AccountError> {
        Ok(self.0.read(FILE)?)
    }

    /// Whether messages may go to this provider unasked. On this machine they always may.
    pub fn allows(&self, identity: &Identity) -> Result<bool, AccountError> {
        Ok(identity.destination == Destination::Local
            || self.list()?.iter().any(|consent| consent.covers(identity)))
    }

    /// Stores the user's permission.
    pub fn grant(&self, identity: &Identity) -> Result<(), AccountError> {
        let Destination::Remote(host) = &identity.destination else {
            return Ok(());
        };
        Ok(self.0.update(FILE, |consents: &mut Vec<Permission>| {
            consents.retain(|consent| !consent.covers(identity));
            consents.push(Permission {
                provider: identity.provider.clone(),
                label: identity.label.clone(),
                host: host.clone(),
                given: Timestamp::now(),
            });
        })?)
    }

    /// Takes back the permissions for a provider or a host, or with `None` all, and returns them.
    pub fn revoke(&self, name: Option<&str>) -> Result<Vec<Permission>, AccountError> {
        let is_meant = |consent: &mut Permission| {
            let bare_host = consent.host.rsplit_once(':').map_or("", |(host, _)| host);
            let names = [&*consent.provider, &consent.label, &consent.host, bare_host];
            name.is_none_or(|name| {
                names
                    .iter()
                    .any(|n| !n.is_empty() && n.eq_ignore_ascii_case(name))
            })
        };
        let extract = |all: &mut Vec<Permission>| all.extract_if(.., is_meant).collect();
        Ok(self.0.update(FILE, extract)?)
    }
}

impl Permission {
    fn covers(&self, identity: &Identity) -> bool {
        self.provider == identity.provider
            && matches!(&identity.destination, Destination::Remote(host) if *host == self.host)
    }
}

/// What to tell the user before asking for the permission. The default answer must be no.
pub fn consent_question(identity: &Identity) -> String {
    let place = match &identity.destination {
        Destination::Remote(host) => host,
        Destination::Local => "this machine",
    };
    if let Some(kind) = CliKind::named(&identity.provider) {
        return format!(
            "`{place}` will be started in the workspace. Your messages, the workspace data that it \
             reads and the results of our tools will go to it, and to the provider that it is \
             signed in to. We never give it secret values. {}",
            kind.reach()
        );
    }
    format!(
        "Your messages, the workspace data that the assistant reads and the results of its tools \
         will go to {} at {place}. Secret values never do.",
        identity.label
    )
}
