//! What can go wrong with a provider.

use serde::{Deserialize, Serialize};

/// A provider's failure: who, what kind, and the detail in the provider's own words.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{provider}: {}: {detail}{}", kind.problem(), kind.fix())]
#[non_exhaustive]
pub struct Error {
    /// The provider, as it is shown to people.
    pub provider: String,
    /// What kind of failure it is.
    pub kind: ErrorKind,
    /// The particulars. This may be text from a server: treat it as untrusted.
    pub detail: String,
}

impl Error {
    /// A failure of `provider`.
    pub fn new(provider: impl Into<String>, kind: ErrorKind, detail: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            kind,
            detail: detail.into(),
        }
    }
}

/// The kinds of [`Error`] that call for different handling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The address, key or model given cannot be used; nothing was sent.
    Setup,
    /// The key is missing or wrong.
    Key,
    /// The key is good, but its account may not use this model or feature.
    NoAccess,
    /// Credit or a spending limit is used up, so waiting does not help.
    Quota,
    /// Too many requests.
    RateLimit,
    /// The conversation does not fit the model's window: shorten it and ask again.
    Overflow,
    /// The model or the address does not exist.
    NotFound,
    /// The provider rejected the request.
    Rejected,
    /// The provider is overloaded or failed.
    Server,
    /// The provider could not be reached.
    Network,
    /// The provider went silent.
    Stalled,
    /// The answer broke off or was not in the provider's format.
    Protocol,
    /// The provider reported success and sent no answer, as some do when a prompt is too long.
    Empty,
}

impl ErrorKind {
    fn problem(self) -> &'static str {
        match self {
            Self::Setup => "not set up",
            Self::Key => "the key was refused",
            Self::NoAccess => "the account has no access",
            Self::Quota => "the quota is used up",
            Self::RateLimit => "too many requests",
            Self::Overflow => "the conversation does not fit the model's window",
            Self::NotFound => "not found",
            Self::Rejected => "the request was rejected",
            Self::Server => "the server failed",
            Self::Network => "cannot connect",
            Self::Stalled => "the answer stalled",
            Self::Protocol => "the answer is unusable",
            Self::Empty => "the answer is empty",
        }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::Key => "; check the key, or make a new one",
            Self::NoAccess => "; choose another model, or ask the provider for access",
            Self::Overflow => "; start a new conversation, or use a model with a larger window",
            Self::Quota => "; add credit or raise the limit with the provider",
            Self::NotFound => "; check the model's name and the address",
            Self::Network => "; check the address, and that the server is running",
            _ => "",
        }
    }
}
