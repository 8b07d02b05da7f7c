//! What can go wrong with the files of a workspace.

use crate::hint::Hint;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

/// A problem with a workspace, or with another file that a user wrote.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum WorkspaceError {
    /// The directory has no `workspace.toml`.
    #[error(
        "{}: no workspace here (no workspace.toml); name one{}, or make one{}",
        .0.display(), Hint::ChooseWorkspace, Hint::MakeWorkspace
    )]
    NoWorkspace(PathBuf),
    /// The operating system refused.
    #[error("{}: {error}", path.display())]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The system's answer.
        error: Arc<io::Error>,
    },
    /// A file's content is not what its format allows.
    #[error("{}{}: {problem}", file.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
    Invalid {
        /// The file.
        file: PathBuf,
        /// The line, counted from 1, where it is known.
        line: Option<usize>,
        /// What is wrong.
        problem: String,
    },
    /// A file has a format version above ours.
    #[error(
        "{}: written by a newer release (format {version}); update echolot to open it",
        file.display()
    )]
    Newer {
        /// The file.
        file: PathBuf,
        /// The version it states.
        version: i64,
    },
    /// Nothing has this name.
    #[error("no {what} `{name}`{}", hint(near))]
    NotFound {
        /// What was looked for, such as `request`.
        what: &'static str,
        /// The name that was given.
        name: String,
        /// Names that exist and come close.
        near: Vec<String>,
    },
    /// Several things have this name.
    #[error("more than one {what} is named `{name}`; use one of: {}", matches.join(", "))]
    Ambiguous {
        /// What was looked for.
        what: &'static str,
        /// The name that was given.
        name: String,
        /// Names that tell them apart.
        matches: Vec<String>,
    },
    /// The name is taken.
    #[error("{what} `{name}` exists already; choose another name")]
    Exists {
        /// What has the name.
        what: &'static str,
        /// The name.
        name: String,
    },
    /// A path is malformed or leads where it may not.
    #[error("cannot use the path `{path}`: {problem}")]
    BadPath {
        /// The path that was given.
        path: String,
        /// Why not.
        problem: &'static str,
    },
    /// A file changed between preparing a change and applying it. Nothing was written.
    #[error(
        "{0}: changed in the meantime, so nothing was written; read it again and repeat the change"
    )]
    Stale(String),
    /// The edit makes no sense, such as moving a folder into itself.
    #[error("{0}")]
    BadEdit(String),
    /// A request names a file outside the workspace, which the user has not allowed.
    #[error(
        "{0}: a workspace reads outside its directory only where you allow that; allow this file or its directory{hint}", hint = Hint::AllowFile
    )]
    Outside(PathBuf),
    /// A send would take a secret to a place that an agent chose, and the user has not confirmed.
    #[error(
        "not sent: it would take {secret} to {host}, which an agent chose; if that is right, confirm it{}",
        confirming(host)
    )]
    Unconfirmed {
        /// What it carries, such as `the secret token`.
        secret: String,
        /// Where it would go.
        host: echolot_policy::Host,
    },
    /// An agent's change would widen its own reach.
    #[error("{file}: an agent may not {action}; {fix}")]
    Forbidden {
        /// The file, relative to the workspace.
        file: String,
        /// What the change would have done.
        action: String,
        /// What to do instead.
        fix: String,
    },
}

impl WorkspaceError {
    /// A failed operation on `path`.
    pub fn io(path: impl AsRef<Path>, error: io::Error) -> Self {
        Self::Io {
            path: path.as_ref().to_owned(),
            error: Arc::new(error),
        }
    }

    /// A problem with `file` that has no line.
    pub fn invalid(file: impl AsRef<Path>, problem: impl Into<String>) -> Self {
        Self::Invalid {
            file: file.as_ref().to_owned(),
            line: None,
            problem: problem.into(),
        }
    }

    /// No `what` is called `name`; the error suggests the closest of `known`.
    pub fn not_found(
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        Self::NotFound {
            what,
            name: name.to_owned(),
            near: super::near_matches(name, known),
        }
    }

    pub(super) fn bad_path(path: &str, problem: &'static str) -> Self {
        Self::BadPath {
            path: path.to_owned(),
            problem,
        }
    }
}

fn confirming(host: &echolot_policy::Host) -> String {
    if host.is_program() {
        return Hint::Confirm.to_string();
    }
    format!(
        "{}, or all that agents did{}",
        Hint::AddHost(&host.to_string()),
        Hint::Confirm
    )
}

fn hint(near: &[String]) -> String {
    match near {
        [] => String::new(),
        names => format!("; did you mean `{}`?", names.join("`, `")),
    }
}
