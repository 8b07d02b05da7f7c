//! What "allow for this session" covers.

use std::fmt;

use crate::call::{Kind, is_safe_method};
use crate::{Action, Actions, Call, Fingerprint, Host};

/// A session answer. It comes from a [`Verdict`](crate::Verdict), and displays as what it covers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Grant {
    scope: Scope,
    /// What the person was asked about. The same call asks again if it has become more.
    pub(crate) asked: Actions,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Scope {
    Reads,
    Changes,
    Sends { method: String, host: Host },
    SameCall(Fingerprint),
    Flow(Fingerprint),
    Command(Fingerprint),
}

impl Scope {
    /// The scope that holds nothing but this call.
    pub(crate) fn narrowest(call: &Call) -> Self {
        match &call.kind {
            Kind::Read => Self::Reads,
            Kind::Change => Self::Changes,
            Kind::Flow => Self::Flow(call.id),
            Kind::Command => Self::Command(call.id),
            Kind::Delete | Kind::Other(_) => Self::SameCall(call.id),
            Kind::Send { method, host, .. } => {
                let host = host.to_string();
                let mut secrets: Vec<_> = call.secrets.iter().map(String::as_bytes).collect();
                secrets.sort_unstable();
                secrets.dedup();
                let parts = [call.id.as_ref(), method.as_bytes(), host.as_bytes()];
                Self::SameCall(Fingerprint::of(parts.into_iter().chain(secrets)))
            }
        }
    }
}

impl Grant {
    pub(crate) fn new(call: &Call, mut asked: Actions) -> Self {
        if asked.contains(Action::UnsafeSend) {
            asked.insert(Action::SafeSend);
        }
        let scope = match &call.kind {
            Kind::Send { method, host, .. } if !asked.iter().any(Action::is_grave) => {
                Scope::Sends {
                    method: method.clone(),
                    host: host.clone(),
                }
            }
            _ => Scope::narrowest(call),
        };
        Self { scope, asked }
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.scope
    }

    pub(crate) fn is_for_one_call(&self) -> bool {
        matches!(self.scope, Scope::SameCall(_))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Scope::Reads => f.write_str("every read"),
            Scope::Changes => f.write_str("every ordinary change to the workspace"),
            Scope::Sends { method, host } => {
                let is_plain = self.asked.contains(Action::UnsafeSend) || is_safe_method(method);
                let only = if is_plain { "" } else { "read-only " };
                write!(f, "every {only}{method} to {host}")
            }
            Scope::SameCall(_) => f.write_str("this same call only"),
            Scope::Flow(_) => f.write_str("this version of the flow only"),
            Scope::Command(_) => f.write_str("this exact command only"),
        }
    }
}
