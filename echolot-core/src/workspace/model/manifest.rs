//! `workspace.toml`.

use echolot_policy::AgentRules;
use serde::{Deserialize, Serialize};

use super::{
    Auth, Variable,
    fields::{is_default, keywords, text},
};

/// The content of `workspace.toml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Manifest {
    /// A UUID. Stored secrets and local state are keyed by it, so it never changes.
    #[serde(skip_serializing_if = "is_default")]
    pub id: String,
    /// The display name.
    pub name: String,
    /// The environment, by slug or name, that is used where nobody has chosen one.
    #[serde(rename = "default-environment", skip_serializing_if = "is_default")]
    pub default_environment: Option<String>,
    /// The variables that every request sees.
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Vec<Variable>,
    /// The auth that requests inherit last.
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Auth,
    /// The proxy for all requests.
    #[serde(skip_serializing_if = "is_default")]
    pub proxy: Option<Proxy>,
    /// TLS rules by host; the first that matches applies.
    #[serde(skip_serializing_if = "is_default")]
    pub certificates: Vec<Certificate>,
    /// What agents may do here.
    #[serde(skip_serializing_if = "is_default")]
    pub agents: AgentRules,
}

/// A `[proxy]` table. Empty text means that a key is not set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Proxy {
    /// Where the proxy's address comes from.
    #[serde(skip_serializing_if = "is_default")]
    pub mode: ProxyMode,
    /// An `http`, `https` or `socks5` address, for [`ProxyMode::Manual`].
    #[serde(skip_serializing_if = "is_default")]
    pub url: String,
    /// The user's name at the proxy.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub username: String,
    /// The password at the proxy.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub password: String,
    /// Hosts that are reached directly; `*.example.com` is allowed.
    #[serde(skip_serializing_if = "is_default")]
    pub bypass: Vec<String>,
}

keywords! {
    /// Where a proxy's address comes from.
    #[derive(Default)]
    ProxyMode {
        /// From [`Proxy::url`].
        #[default]
        Manual = "manual",
        /// From the operating system's settings.
        System = "system",
        /// From `HTTP_PROXY` and its relatives.
        Environment = "environment",
        /// No proxy.
        None = "none",
    }
}

/// One of `[[certificates]]`. Paths are absolute or relative to the workspace; empty text means
/// that a key is not set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Certificate {
    /// The host that the rule is for; `*.example.com` is allowed.
    pub host: String,
    /// PEM files of authorities to trust besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    pub trust: Vec<String>,
    /// The client certificate: PEM, `.p12` or `.pfx`.
    #[serde(skip_serializing_if = "is_default")]
    pub certificate: String,
    /// Its private key as PEM.
    #[serde(skip_serializing_if = "is_default")]
    pub key: String,
    /// The passphrase of either, a template.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub passphrase: String,
}

impl Certificate {
    pub(crate) fn is_pkcs12(&self) -> bool {
        let lower = self.certificate.to_ascii_lowercase();
        lower.ends_with(".p12") || lower.ends_with(".pfx")
    }
}
