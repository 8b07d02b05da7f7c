//! The kinds of thing an agent can do, and what a rule can say about each.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of thing an agent can do. One call can be several at once: a POST to an unknown host
/// is an [`UnsafeSend`](Self::UnsafeSend) and a [`NewHost`](Self::NewHost).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Reading the workspace, a response or history.
    Read,
    /// GET, HEAD, OPTIONS, a GraphQL query or an MCP read.
    SafeSend,
    /// Any other method, a mutation, or a request with a file body.
    UnsafeSend,
    /// Creating or changing workspace files, or starting or stopping a saved mock.
    WorkspaceWrite,
    /// Moving something to the trash.
    Destructive,
    /// A send to a host that the workspace did not know, or did not know for this secret.
    NewHost,
    /// Any send in a protected environment, to its hosts, or with its secrets.
    ProtectedSend,
    /// Running a flow that is not offered to agents.
    UnofferedFlow,
    /// Starting a command that the user has not trusted.
    UntrustedCommand,
    /// Writing a file that other programs run or obey, such as a `Makefile`, or pointing a
    /// variable outside the protected environments at a protected host.
    SensitiveWrite,
}

impl Action {
    /// Every action, from the most harmless on.
    pub const ALL: [Self; 10] = [
        Self::Read,
        Self::SafeSend,
        Self::UnsafeSend,
        Self::WorkspaceWrite,
        Self::Destructive,
        Self::NewHost,
        Self::ProtectedSend,
        Self::UnofferedFlow,
        Self::UntrustedCommand,
        Self::SensitiveWrite,
    ];

    /// The spelling in rules files, such as `unsafe-send`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::SafeSend => "safe-send",
            Self::UnsafeSend => "unsafe-send",
            Self::WorkspaceWrite => "workspace-write",
            Self::Destructive => "destructive",
            Self::NewHost => "new-host",
            Self::ProtectedSend => "protected-send",
            Self::UnofferedFlow => "unoffered-flow",
            Self::UntrustedCommand => "untrusted-command",
            Self::SensitiveWrite => "sensitive-write",
        }
    }

    /// Whether only a person can allow it. No rule, preset or setting does.
    pub fn always_asks(self) -> bool {
        matches!(
            self,
            Self::NewHost
                | Self::ProtectedSend
                | Self::UnofferedFlow
                | Self::UntrustedCommand
                | Self::SensitiveWrite
        )
    }

    /// Whether allowing it takes a deliberate key, so that Enter does not.
    pub fn is_grave(self) -> bool {
        self == Self::Destructive || self.always_asks()
    }

    /// Whether *ask less* and the `permissive` preset let it run.
    pub fn is_routine_change(self) -> bool {
        matches!(self, Self::UnsafeSend | Self::WorkspaceWrite)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of [`Action`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Actions(u16);

impl Actions {
    /// Adds an action.
    pub fn insert(&mut self, action: Action) {
        self.0 |= 1 << action as u16;
    }

    /// Whether the action is in the set.
    pub fn contains(self, action: Action) -> bool {
        self.0 & (1 << action as u16) != 0
    }

    /// Whether every action of `other` is in the set.
    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// The actions, in the order of [`Action::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Action> {
        Action::ALL.into_iter().filter(move |a| self.contains(*a))
    }
}

impl FromIterator<Action> for Actions {
    fn from_iter<I: IntoIterator<Item = Action>>(actions: I) -> Self {
        let mut set = Self::default();
        actions.into_iter().for_each(|action| set.insert(action));
        set
    }
}

impl fmt::Debug for Actions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl fmt::Display for Actions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(Action::name).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Actions {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Actions {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<Action>::deserialize(deserializer).map(Self::from_iter)
    }
}

/// What a rule says about an action. Stricter is greater, so `max` picks the winner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// It runs without a question.
    Allow,
    /// It runs if a person allows it.
    Ask,
    /// It never runs.
    Refuse,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Refuse => "refuse",
        })
    }
}
