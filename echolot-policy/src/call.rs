//! What an agent is about to do, as far as rules care.

use crate::{Action, Actions, Fingerprint, Host};

/// One thing an agent is about to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub(crate) kind: Kind,
    pub(crate) id: Fingerprint,
    pub(crate) protected: bool,
    pub(crate) own_server: bool,
    pub(crate) secrets: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    Send {
        method: String,
        host: Host,
        safe: bool,
    },
    Change,
    Delete,
    Flow,
    Command,
    Other(Actions),
}

impl Call {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            id: Fingerprint::default(),
            protected: false,
            own_server: false,
            secrets: Vec::new(),
        }
    }

    /// Reading the workspace, a response or history.
    pub fn read() -> Self {
        Self::new(Kind::Read)
    }

    /// A send. It is safe if the method is `GET`, `HEAD` or `OPTIONS`; see [`safe`](Self::safe).
    pub fn send(method: impl Into<String>, host: Host) -> Self {
        let method = method.into();
        let safe = is_safe_method(&method);
        Self::new(Kind::Send { method, host, safe })
    }

    /// Creating or changing workspace files.
    pub fn change() -> Self {
        Self::new(Kind::Change)
    }

    /// Moving the named thing to the trash.
    pub fn delete(what: &str) -> Self {
        Self::new(Kind::Delete).identified_by(Fingerprint::of([what]))
    }

    /// Running this version of a flow that is not offered to agents.
    pub fn flow(version: Fingerprint) -> Self {
        Self::new(Kind::Flow).identified_by(version)
    }

    /// Starting a command that the user has not trusted. The fingerprint should cover the
    /// program, its arguments, its directory and its environment.
    pub fn command(command: Fingerprint) -> Self {
        Self::new(Kind::Command).identified_by(command)
    }

    /// Anything else, which counts as these actions. With none, it runs unless agents are off.
    /// A session answer covers the same call only, so give it an [identity](Self::identified_by).
    pub fn of(actions: impl IntoIterator<Item = Action>) -> Self {
        Self::new(Kind::Other(actions.into_iter().collect()))
    }

    /// Says whether a send goes to a server that this session runs. Its host is then known,
    /// and every secret may go there.
    #[must_use]
    pub fn own_server(mut self, own_server: bool) -> Self {
        self.own_server = own_server;
        self
    }

    /// Overrides what the method says about a send: a GraphQL query is a safe `POST`, and a
    /// request with a file body is never safe.
    #[must_use]
    pub fn safe(mut self, is_safe: bool) -> Self {
        if let Kind::Send { safe, .. } = &mut self.kind {
            *safe = is_safe;
        }
        self
    }

    /// Says whether a send is made in a protected environment.
    #[must_use]
    pub fn protected(mut self, protected: bool) -> Self {
        self.protected = protected;
        self
    }

    /// Names a secret that a send carries.
    #[must_use]
    pub fn with_secret(mut self, name: impl Into<String>) -> Self {
        self.secrets.push(name.into());
        self
    }

    /// Says what makes this *the same call* as another, besides its method, host and secrets:
    /// its tool, arguments, environment and request files.
    #[must_use]
    pub fn identified_by(mut self, id: Fingerprint) -> Self {
        self.id = id;
        self
    }

    /// Whether this counts towards the limits on sends.
    pub fn is_send(&self) -> bool {
        let actions = self.actions();
        actions.contains(Action::SafeSend) || actions.contains(Action::UnsafeSend)
    }

    /// What it is, wherever it goes.
    pub(crate) fn actions(&self) -> Actions {
        Actions::from_iter([match &self.kind {
            Kind::Read => Action::Read,
            Kind::Send { safe: true, .. } => Action::SafeSend,
            Kind::Send { safe: false, .. } => Action::UnsafeSend,
            Kind::Change => Action::WorkspaceWrite,
            Kind::Delete => Action::Destructive,
            Kind::Flow => Action::UnofferedFlow,
            Kind::Command => Action::UntrustedCommand,
            Kind::Other(actions) => return *actions,
        }])
    }
}

pub(crate) fn is_safe_method(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS")
}
