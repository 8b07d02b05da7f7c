//! What each operation does to the server's data, and so whether and how it is sent.

use std::sync::OnceLock;

use super::inputs::{Inputs, Reach};
use super::names::find_word;
use super::target::Access;
use crate::spec::words::singular;
use crate::spec::{Operation, path_pattern};
use crate::workspace::letters;

/// A POST whose path or id has one of these words acts on what is there.
#[rustfmt::skip]
const ACTIONS: &[&str] = &[
    "logout", "signout", "logoff", "shutdown", "restart", "reboot", "stop", "kill", "terminate", "reset", "revoke",
    "purge", "delete", "remove", "clear", "wipe", "destroy", "drop", "truncate", "flush", "prune", "cleanup", "rotate",
    "regenerate", "disable", "deactivate", "suspend", "ban", "cancel", "close", "restore", "rollback", "migrate",
    "update", "change", "set", "edit", "replace", "rename", "move", "reload", "upgrade", "import", "sync", "bulk",
    "password", "setting", "config", "configuration", "preference",
];
/// What an account signs in with, and what it may do.
#[rustfmt::skip]
const OF_AN_ACCOUNT: &[&str] = &[
    "token", "key", "email", "phone", "role", "permission", "credential", "secret", "mfa", "2fa", "totp", "avatar",
];
const OWN_ACCOUNT: &[&str] = &["user", "me", "self", "account", "profile", "current", "my"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Reads,
    /// A POST that adds to a collection.
    Creates,
    /// Any other POST, a PUT or a PATCH.
    Changes,
    Deletes,
}

/// An operation, and its part in the run.
pub(super) struct Plan<'a> {
    pub operation: &'a Operation,
    /// The path without the names of its parameters: `/pets/{}`.
    pub pattern: String,
    /// The singular of the last fixed part of the path.
    pub noun: String,
    pub role: Role,
    /// The innermost resource that the path names.
    pub level: Option<usize>,
    /// Whether the path ends with that resource.
    pub is_item: bool,
    pub access: Access,
    /// Whether it is tested. One that is not may still be sent for the sake of another.
    pub is_selected: bool,
    /// Why it is never sent.
    pub barred: Option<&'static str>,
    pub changes_existing: bool,
    inputs: OnceLock<Vec<Inputs>>,
}

impl<'a> Plan<'a> {
    pub fn new(operation: &'a Operation, access: Access) -> Self {
        let path = operation.path.split(['#', '?']).next().unwrap_or_default();
        let pattern = path_pattern(path.trim_end_matches('/'));
        let documents_creation = operation.responses.iter().any(|it| it.status == "201");
        let role = match operation.method.as_str() {
            "GET" | "HEAD" | "OPTIONS" => Role::Reads,
            "DELETE" => Role::Deletes,
            "POST" if documents_creation && !pattern.ends_with('}') => Role::Creates,
            _ => Role::Changes,
        };
        Self {
            operation,
            noun: singular(last_fixed(&pattern)),
            pattern,
            role,
            level: None,
            is_item: false,
            access,
            is_selected: false,
            barred: None,
            changes_existing: false,
            inputs: OnceLock::new(),
        }
    }

    pub fn inputs(&self) -> &[Inputs] {
        let reach = match self.role {
            Role::Reads => Reach::Any,
            _ if self.changes_existing => Reach::Any,
            Role::Creates => Reach::Creates,
            Role::Changes | Role::Deletes => Reach::Changes,
        };
        let make = || Inputs::of(self.operation, reach, |it| self.access.supplies(it));
        self.inputs.get_or_init(make)
    }

    /// Whether it could change what is there whatever its input is, unless its path lies in a
    /// resource that the run created.
    pub fn touches_existing(&self) -> bool {
        self.role != Role::Reads
            && (self.operation.method != "POST" || self.alarming_word().is_some())
    }

    /// The word of a POST's path or id which suggests that it acts on what is there.
    fn alarming_word(&self) -> Option<String> {
        let last = last_fixed(&self.pattern);
        let account =
            (self.pattern.split('/').map(letters)).find(|it| OWN_ACCOUNT.contains(&&**it));
        let action = find_word(last, ACTIONS);
        if self.role == Role::Creates {
            let is_of_someone = account.is_some() || self.level.is_some();
            let owned = find_word(last, OF_AN_ACCOUNT).filter(|_| is_of_someone);
            return owned.or(action.filter(|_| !last.ends_with('s')));
        }
        let id = self.operation.id.as_deref().unwrap_or_default();
        action.or(account).or_else(|| find_word(id, ACTIONS))
    }

    /// Why it is not sent, where the test has nothing of its own to send it for.
    pub fn restraint(&self) -> String {
        let is_by_name =
            self.operation.method == "POST" && (self.level.is_none() || self.role == Role::Creates);
        match self.alarming_word().filter(|_| is_by_name) {
            Some(word) => {
                format!("the word `{word}` suggests that it changes what the test did not create")
            }
            None => "it would change what the test did not create".to_owned(),
        }
    }
}

/// The last part of a path that is no parameter.
pub(super) fn last_fixed(pattern: &str) -> &str {
    let mut parts = pattern.rsplit(['/', ':']);
    parts.find(|it| !it.contains('{')).unwrap_or_default()
}

/// Whether `name` is the operation's key, path or `operationId`. A `*` stands for any text.
pub(super) fn is_named(operation: &Operation, name: &str) -> bool {
    fn fits(pattern: &str, text: &str) -> bool {
        let mut pieces = pattern.split('*');
        let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back());
        let after = |rest: &'_ str, piece: &str| rest.find(piece).map(|at| at + piece.len());
        let rest = text
            .strip_prefix(first)
            .and_then(|rest| pieces.try_fold(rest, |rest, it| Some(&rest[after(rest, it)?..])));
        rest.is_some_and(|rest| last.map_or(rest.is_empty(), |last| rest.ends_with(last)))
    }
    let wanted = match name.trim().split_once(' ') {
        Some((method, path)) => format!("{} {}", method.to_uppercase(), path.trim()),
        None => name.trim().to_owned(),
    };
    let names = [
        Some(operation.key()),
        Some(operation.path.clone()),
        operation.id.clone(),
    ];
    (names.iter().flatten()).any(|it| fits(&path_pattern(&wanted), &path_pattern(it)))
}
