//! What a workspace's files say about hosts, secrets and programs.

use echolot_policy::{Fingerprint, Host};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::effect::SecretUse;
use crate::network::address;

/// Something that a workspace's files say about hosts and secrets.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum WorkspaceFact {
    /// A request, an MCP server or a variable names this host.
    Host {
        /// The host.
        host: Host,
        /// Whether it comes from a variable of a protected environment.
        protected: bool,
    },
    /// A request takes this secret to this host.
    Tie {
        /// The secret.
        secret: SecretUse,
        /// The host.
        host: Host,
    },
    /// This secret is declared, or written out.
    Secret(SecretUse),
    /// The environment with this slug is protected.
    ProtectedEnvironment(String),
    /// An MCP server is a program.
    Program {
        /// Its slug.
        server: String,
        /// A digest of its file, and of the plain variables that it uses in each environment.
        version: String,
    },
    /// An environment that is not protected names this host.
    UnprotectedHost(Host),
    /// OAuth settings fetch tokens here.
    TokenEndpoint(Endpoint),
    /// A saved request sends GraphQL here.
    GraphQlEndpoint(Endpoint),
    /// The host of an address is known only when it is sent.
    ComputedHost {
        /// The dynamic value or variable that decides it, without braces.
        token: String,
        /// A digest of where a variable is captured from, or of the fixed part of the host.
        source: String,
    },
    /// There is a flow with this slug. A flow can compute any address.
    Flow(String),
    /// The file at this path may be code that an MCP server's program loads. Only marks say so.
    Code(String),
    /// A file has a column that, as the data of a run, would decide a host. Only marks say so.
    DataFile {
        /// The file.
        path: String,
        /// The column.
        variable: String,
    },
    /// Something else that an agent wrote, as `SUBJECT: DIGEST`. Only marks say so.
    Written(String),
}

impl WorkspaceFact {
    /// Those of `facts` that tie a secret to a host.
    pub fn ties(
        facts: &std::collections::BTreeSet<Self>,
    ) -> impl Iterator<Item = (&SecretUse, &Host)> {
        facts.iter().filter_map(Self::tie)
    }

    /// The host that it is about, if any.
    pub fn host(&self) -> Option<&Host> {
        match self {
            Self::Host { host, .. } | Self::Tie { host, .. } | Self::UnprotectedHost(host) => {
                Some(host)
            }
            Self::TokenEndpoint(at) | Self::GraphQlEndpoint(at) => Some(&at.host),
            _ => None,
        }
    }

    /// The fact that a protected environment names `host`.
    pub fn protected(host: &Host) -> Self {
        let (host, protected) = (host.clone(), true);
        Self::Host { host, protected }
    }

    /// The host, if this says that it is used outside the protected environments.
    pub fn unprotected_use(&self) -> Option<&Host> {
        match self {
            Self::Host {
                host,
                protected: false,
            }
            | Self::UnprotectedHost(host) => Some(host),
            _ => None,
        }
    }

    /// The secret and the host, if it is a tie.
    pub(crate) fn tie(&self) -> Option<(&SecretUse, &Host)> {
        match self {
            Self::Tie { secret, host } => Some((secret, host)),
            _ => None,
        }
    }

    /// The same fact, about the host that `other` gives for its own, if that gives one.
    pub(crate) fn map_host(&self, other: impl Fn(&Host) -> Option<Host>) -> Self {
        let mut fact = self.clone();
        if let Self::Host { host, .. }
        | Self::Tie { host, .. }
        | Self::UnprotectedHost(host)
        | Self::TokenEndpoint(Endpoint { host, .. })
        | Self::GraphQlEndpoint(Endpoint { host, .. }) = &mut fact
            && let Some(other) = other(host)
        {
            *host = other;
        }
        fact
    }
}

/// A host and a path on it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Endpoint {
    host: Host,
    /// A digest, since a path can hold a secret.
    path: String,
}

impl Endpoint {
    /// Where `url` leads. Its query, and a slash at the end, do not count.
    pub fn of(url: &str) -> Option<Self> {
        let url: Url = address::parse(url).ok()?;
        let path = Fingerprint::of([url.path().trim_end_matches('/')]);
        Some(Self {
            host: super::addresses::storable_host(&url)?,
            path: format!("{path:.16}"),
        })
    }
}
