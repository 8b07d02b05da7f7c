//! The answer to "may this run?", with its reasons.

use std::fmt;
use std::time::Duration;

use crate::{Action, Actions, Grant, Host, Preset, Rule};

/// What [`decide`](crate::decide) found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    /// Allow, ask or refuse: the strictest of all that applies.
    pub rule: Rule,
    /// Everything that the call is.
    pub actions: Actions,
    /// What makes it so, and each rule that spoke.
    pub reasons: Vec<Reason>,
    /// When it asks: what "allow for this session" would cover.
    pub grant: Option<Grant>,
    /// When it asks: whether Enter may allow it.
    pub enter_allows: bool,
    /// When it asks: whether *ask less* would let it run, so that the question can offer that.
    pub offers_ask_less: bool,
}

/// Where a rule comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RuleOrigin {
    /// The preset, as nothing else spoke.
    Preset(Preset),
    /// The user's own rules: a policy file, or rules given in code.
    Own,
    /// `[agents]` in `workspace.toml`.
    Workspace,
    /// The user's *ask less* setting.
    AskLess,
    /// The action always asks.
    Always,
}

impl fmt::Display for RuleOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Preset(preset) => write!(f, "the {preset} policy"),
            Self::Own => f.write_str("the policy file"),
            Self::Workspace => f.write_str("[agents] in workspace.toml"),
            Self::AskLess => f.write_str("the ask-less setting"),
            Self::Always => f.write_str("every policy"),
        }
    }
}

/// One reason for a verdict. It displays as a phrase for people and models.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The rule for one of the call's actions.
    Rule(Action, Rule, RuleOrigin),
    /// The workspace's rules would allow this action, but are not trusted.
    UntrustedRule(Action),
    /// The workspace's `allowed-hosts` names this host, but the rules are not trusted.
    UntrustedHost(Host),
    /// The workspace did not use this host when the session began.
    UnknownHost(Host),
    /// An agent brought this host into the workspace.
    HostAddedByAgent(Host),
    /// The send takes a secret to a host that the workspace does not use it with.
    SecretTied {
        /// The secret's name.
        secret: String,
        /// The hosts it is tied to.
        hosts: Vec<Host>,
    },
    /// It was an agent that made the workspace send this secret to this host.
    TieAddedByAgent {
        /// The secret's name.
        secret: String,
        /// The host of the send.
        host: Host,
    },
    /// The send is made in a protected environment.
    ProtectedEnvironment,
    /// Only protected environments name this host.
    ProtectedHost(Host),
    /// The send carries this secret of a protected environment.
    ProtectedSecret(String),
    /// An earlier session answer covers the call.
    Granted(Grant),
    /// `enabled = false`.
    Disabled(RuleOrigin),
    /// The session has made all the sends it may.
    SessionLimit(u32, RuleOrigin),
    /// The last minute holds all the sends it may.
    RateLimit {
        /// The sends allowed in a minute.
        limit: u32,
        /// Who set the limit.
        source: RuleOrigin,
        /// How long until the next send may go.
        wait: Duration,
    },
}

impl Reason {
    /// What this reason asks for on its own. Facts that only explain give `None`.
    pub fn rule(&self) -> Option<Rule> {
        match self {
            Self::Rule(_, rule, _) => Some(*rule),
            Self::Granted(_) => Some(Rule::Allow),
            Self::Disabled(_) | Self::SessionLimit(..) | Self::RateLimit { .. } => {
                Some(Rule::Refuse)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNTRUSTED: &str = "but this version of its rules is not trusted";
        match self {
            Self::Rule(action, _, RuleOrigin::Always) => write!(f, "{action} always asks"),
            Self::Rule(action, Rule::Allow, source) => write!(f, "{source} allows {action}"),
            Self::Rule(action, Rule::Ask, source) => write!(f, "{source} asks about {action}"),
            Self::Rule(action, Rule::Refuse, source) => write!(f, "{source} refuses {action}"),
            Self::UntrustedRule(action) => write!(f, "workspace.toml allows {action}, {UNTRUSTED}"),
            Self::UntrustedHost(host) => write!(f, "workspace.toml allows {host}, {UNTRUSTED}"),
            Self::UnknownHost(host) => {
                write!(
                    f,
                    "the workspace did not know {host} when this session began"
                )
            }
            Self::HostAddedByAgent(host) => write!(
                f,
                "an agent brought {host} into the workspace, so it stays new until the user adds it"
            ),
            Self::SecretTied { secret, hosts } => {
                let hosts: Vec<_> = hosts.iter().map(Host::to_string).collect();
                let hosts = hosts.join(", ");
                write!(f, "the workspace sends the secret {secret} only to {hosts}")
            }
            Self::TieAddedByAgent { secret, host } => write!(
                f,
                "an agent pointed {secret} at {host}, which counts once the user confirms it"
            ),
            Self::ProtectedEnvironment => f.write_str("the environment is protected"),
            Self::ProtectedHost(host) => write!(f, "only protected environments name {host}"),
            Self::ProtectedSecret(secret) => {
                write!(f, "the secret {secret} belongs to a protected environment")
            }
            Self::Granted(grant) => write!(f, "allowed for this session: {grant}"),
            Self::Disabled(source) => {
                write!(f, "agents are turned off by `enabled = false` in {source}")
            }
            Self::SessionLimit(limit, source) => write!(
                f,
                "this session has reached `max-requests = {limit}`, set by {source}"
            ),
            Self::RateLimit {
                limit,
                source,
                wait,
            } => {
                write!(f, "this session has reached ")?;
                write!(f, "`max-requests-per-minute = {limit}`, set by {source}")?;
                match limit {
                    0 => Ok(()),
                    _ => write!(
                        f,
                        "; the next send may go in {} s",
                        wait.as_secs_f64().ceil()
                    ),
                }
            }
        }
    }
}
