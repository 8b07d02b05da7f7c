//! What can go wrong with a secret. No message holds a value.

use std::path::PathBuf;

use crate::hint::Hint;

/// A secret could not be read or stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SecretError {
    /// The keyring is absent, turned off, locked or failing.
    #[error("no keyring can be used: {reason}")]
    Unavailable {
        /// Why not.
        reason: String,
    },
    /// A variable is declared secret, and nothing supplies its value.
    #[error("the secret `{name}` has no value{}", fix(name, variable, keyring.as_deref()))]
    Missing {
        /// The variable's name.
        name: String,
        /// The process variable that would supply it.
        variable: String,
        /// Why the keyring could not be asked, if it could not.
        keyring: Option<String>,
    },
    /// One process variable would supply two secrets, whose names differ only in case or signs.
    #[error(
        "{variable} could be meant for the secret `{name}` or for `{other}`; rename one of them"
    )]
    Ambiguous {
        /// The secret that is needed.
        name: String,
        /// The other one.
        other: String,
        /// The process variable.
        variable: String,
    },
    /// A value could not be put into the keyring. It is never put anywhere else.
    #[error(
        "cannot store the secret `{name}`: {reason}; export {variable} instead, or add it to .env"
    )]
    NotStored {
        /// The variable's name.
        name: String,
        /// The process variable that would supply it.
        variable: String,
        /// Why not.
        reason: String,
    },
    /// A secrets file cannot be read at all.
    #[error("{0}")]
    Unreadable(String),
    /// A line of a secrets file cannot be understood.
    #[error("{}:{line}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong, and how to mend it.
        problem: String,
    },
}

impl SecretError {
    /// The cause alone, to be put into another message.
    pub(super) fn into_reason(self) -> String {
        match self {
            Self::Unavailable { reason } => reason,
            other => other.to_string(),
        }
    }
}

fn fix(name: &str, variable: &str, keyring: Option<&str>) -> String {
    match keyring {
        _ if std::env::var_os(variable).is_some_and(|it| !it.is_empty()) => {
            format!("; {variable} is set, but is read only by `Secrets::from_process()`")
        }
        Some(reason) => format!(" ({reason}); export {variable}, or add it to .env"),
        None => format!("; set it{}, or export {variable}", Hint::SetSecret(name)),
    }
}
