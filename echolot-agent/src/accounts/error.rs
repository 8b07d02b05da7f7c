//! What can go wrong with an account.

use echolot_core::hint::Hint;
use echolot_core::secret::SecretError;
use echolot_core::workspace::WorkspaceError;

/// An account could not be found, changed or used. No message holds a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AccountError {
    /// Nothing is set up, and no provider was named.
    #[error("no model is set up; add one{}", Hint::AddAccount)]
    NoAccount,
    /// A name fits no account.
    #[error("there is no account `{name}`; {}", choices(known))]
    Unknown {
        /// The name that was given.
        name: String,
        /// The names that would do.
        known: Vec<String>,
    },
    /// A setting cannot be used; the message says why, and what to do.
    #[error("{0}")]
    Invalid(String),
    /// A key is needed, and is not where it should be.
    #[error("{provider} has no key; {fix}")]
    NoKey {
        /// The provider, as it is shown to people.
        provider: &'static str,
        /// How to supply the key.
        fix: String,
    },
    /// No model was named, and none could be picked.
    #[error("{provider} has no model chosen; name one{}", Hint::ChooseModel)]
    NoModel {
        /// The provider, as it is shown to people.
        provider: &'static str,
    },
    /// The keyring is missing or locked.
    #[error(
        "{0}; unlock or enable it, or keep the key in a variable, and name that{hint}", hint = Hint::NameKeyVariable
    )]
    Keyring(#[from] SecretError),
    /// The provider refused, or could not be reached.
    #[error(transparent)]
    Provider(#[from] echolot_providers::Error),
    /// A file of ours could not be read or written.
    #[error(transparent)]
    File(#[from] WorkspaceError),
}

fn choices(known: &[String]) -> String {
    match known {
        [] => format!("add one{}", Hint::AddAccount),
        known => format!("choose from {}", known.join(", ")),
    }
}
