//! The user's own sends take no secret to where an agent pointed them, until the user confirms.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::change::ties;
use super::{AgentMarks, is_concealed};
use crate::effect::{Effect, SecretUse, SendCause, SendEffect};
use crate::exchange::SentRequest;
use crate::secret::{Masking, Secret};
use crate::send::index::tokens_in_host;
use crate::send::resolved::ResolvedRequest;
use crate::send::{Engine, Fact, Trusted, lock};
use crate::workspace::{AGENT_MARKS, WorkspaceError};

/// The marks as they were last read, so that a send costs one look at their directory.
#[derive(Debug)]
pub(in crate::send) struct Unconfirmed {
    modified: Option<SystemTime>,
    marks: Arc<AgentMarks>,
    trusted: Trusted,
    /// Most sends do not need them.
    facts: OnceLock<Facts>,
}

#[derive(Debug)]
struct Facts {
    /// The marks that are true.
    added_by_agent: BTreeSet<Fact>,
    counted: BTreeSet<Fact>,
    literals: Vec<(SecretUse, Secret)>,
}

impl Engine {
    /// What agents did to the workspace, and the user has not confirmed.
    pub fn agent_marks(&self) -> Result<Arc<AgentMarks>, WorkspaceError> {
        Ok(self.unconfirmed()?.marks.clone())
    }

    fn unconfirmed(&self) -> Result<Arc<Unconfirmed>, WorkspaceError> {
        let directory = self.workspace().root().join(AGENT_MARKS);
        let modified = directory.metadata().and_then(|it| it.modified()).ok();
        let mut last = lock(&self.shared.access.unconfirmed);
        if let Some(same) = last.as_ref().filter(|it| it.modified == modified) {
            return Ok(same.clone());
        }
        let trusted = self.trusted()?;
        let unconfirmed = Unconfirmed {
            modified,
            marks: Arc::new(AgentMarks::read(self.workspace())?.with(trusted.marks.clone())),
            trusted,
            facts: OnceLock::new(),
        };
        Ok(last.insert(Arc::new(unconfirmed)).clone())
    }

    pub(super) fn forget_unconfirmed(&self) {
        lock(&self.shared.access.unconfirmed).take();
    }

    /// The engine for a run of these flows. If an agent wrote one, what the run stores is marked,
    /// and secrets go only to hosts that are known.
    #[cfg(feature = "scripts")]
    pub(crate) fn for_flows<'a>(
        &self,
        slugs: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, WorkspaceError> {
        let mut flows = slugs.into_iter().map(|slug| Fact::Flow(slug.to_owned()));
        let unconfirmed = self.unconfirmed()?;
        Ok(self.following(flows.any(|flow| unconfirmed.marks.added_by_agent.contains(&flow))))
    }

    /// The engine that stores the variable `name`. If an agent's capture makes it a host, that host
    /// is the agent's.
    pub(in crate::send) fn for_storing(&self, name: &str) -> Result<Self, WorkspaceError> {
        Ok(self.following(self.unconfirmed()?.computes(name)))
    }

    /// The content of each file of code that an agent wrote. Trust in a program covers them.
    #[cfg(feature = "mcp")]
    pub(in crate::send) fn agents_code(&self) -> Result<Vec<Vec<u8>>, WorkspaceError> {
        let marks = AgentMarks::read(self.workspace())?;
        let files = marks.added_by_agent.iter().filter_map(|fact| match fact {
            Fact::Code(path) => std::fs::read(self.workspace().confine(path).ok()?).ok(),
            _ => None,
        });
        Ok(files.collect())
    }
}

/// The variable or dynamic value by which, as `fact` says, an agent can choose a host.
fn computed_by(fact: &Fact) -> Option<&str> {
    match fact {
        Fact::ComputedHost { token, .. } => Some(token),
        Fact::DataFile { variable, .. } => Some(variable),
        _ => None,
    }
}

impl Unconfirmed {
    fn computes(&self, name: &str) -> bool {
        let mut marks = self.marks.added_by_agent.iter();
        marks.any(|fact| computed_by(fact) == Some(name))
    }
}

impl Engine {
    /// Fails if the user's send would take a secret to a place that only an agent has chosen.
    pub(in crate::send) fn check_destination(
        &self,
        effect: impl FnOnce() -> Effect,
    ) -> Result<(), WorkspaceError> {
        if self.agent_marks()?.added_by_agent.is_empty() {
            return Ok(());
        }
        let Effect::Send(send) = effect() else {
            return Ok(());
        };
        if self.misdirected(&send)?.is_none() {
            return Ok(());
        }
        // The user may have added the host meanwhile.
        self.forget_unconfirmed();
        match (self.misdirected(&send)?, send.host) {
            (Some(secret), host) => Err(WorkspaceError::Unconfirmed { secret, host }),
            (None, _) => Ok(()),
        }
    }

    /// What `send` must not take to its host, in words.
    fn misdirected(&self, send: &SendEffect) -> Result<Option<String>, WorkspaceError> {
        let SendEffect {
            host,
            secrets,
            sent,
            ..
        } = send;
        let unconfirmed = self.unconfirmed()?;
        let is_steered = self.does_agents_work() || self.has_computed_host(send, &unconfirmed)?;
        let mut marked = unconfirmed
            .marks
            .added_by_agent
            .iter()
            .filter_map(Fact::host);
        if !is_steered && !marked.any(|it| it == host || is_concealed(it)) {
            return Ok(None);
        }
        let Facts {
            added_by_agent,
            counted,
            literals,
        } = unconfirmed.facts.get_or_init(|| {
            let index = self.index();
            let marks = unconfirmed.marks.revealed(&index);
            Facts {
                added_by_agent: &marks.added_by_agent & &index.facts,
                counted: marks.counted(&index.facts),
                literals: index.literals,
            }
        });
        let uses = |facts: &BTreeSet<Fact>| {
            let mut facts = facts.iter();
            facts.any(|fact| matches!(fact, Fact::Host { host: it, .. } if it == host))
        };
        let allowed = &self.workspace().manifest()?.agents.allowed_hosts;
        let mut added = unconfirmed.trusted.hosts.iter().chain(allowed);
        let is_added = added.any(|it| it.matches(host));
        let is_known = is_added || host.is_program() || uses(counted);
        if !send.environment.as_ref().is_some_and(|it| it.protected) {
            let named = Fact::UnprotectedHost(host.clone());
            if send.environment.is_some() && added_by_agent.contains(&named) {
                let problem = format!(
                    "an agent pointed an unprotected environment at the protected host {host}, so \
                     nothing was sent; change that back or, if it is right, delete this file"
                );
                return Err(WorkspaceError::invalid(super::file_of(&named), problem));
            }
            let mut uses = added_by_agent.iter().filter_map(Fact::unprotected_use);
            if counted.contains(&Fact::protected(host)) && uses.any(|it| it == host) {
                return Ok(Some(
                    "a request from outside the protected environments".into(),
                ));
            }
        }
        let named = |secret: &SecretUse| format!("the secret {}", secret.name);
        if !is_known && (is_steered || uses(added_by_agent)) {
            let literal = || self.holds_credential(sent).then(|| "a credential".into());
            return Ok(secrets.first().map(named).or_else(literal));
        }
        let is_redirected = |secret: &&SecretUse| {
            let uses = ties(counted).filter(|(it, _)| it.name == secret.name);
            let uses: Vec<_> = uses.map(|(_, to)| to).collect();
            let strays = is_steered && !is_added && !uses.contains(&host);
            let (secret, host) = ((*secret).clone(), host.clone());
            !uses.is_empty() && (strays || added_by_agent.contains(&Fact::Tie { secret, host }))
        };
        let written = literals.iter().filter(|(it, _)| is_redirected(&it));
        let written = written.filter(|(_, value)| sent.holds(value.expose()));
        let mut carried = secrets.iter().chain(written.map(|(secret, _)| secret));
        Ok(carried.find(is_redirected).map(named))
    }

    /// Whether the host of `send` depends on something that an agent made it depend on.
    fn has_computed_host(
        &self,
        send: &SendEffect,
        marks: &Unconfirmed,
    ) -> Result<bool, WorkspaceError> {
        let mut all = marks.marks.added_by_agent.iter();
        let any = all.any(|fact| computed_by(fact).is_some());
        let Some(path) = send.request.as_ref().filter(|_| any) else {
            return Ok(false);
        };
        // Any address may be the one that was sent to: a token's, or a script's.
        if send.cause != SendCause::Request {
            return Ok(true);
        }
        let environment = send.environment.as_ref().map(|it| &it.slug);
        let environment = environment.map(|slug| self.workspace().environment(slug));
        let resolved = ResolvedRequest::saved(self.workspace(), path, environment.transpose()?)?;
        let tokens = tokens_in_host(&resolved, &resolved.request.url);
        Ok(tokens.is_empty() || tokens.iter().any(|token| marks.computes(token)))
    }

    fn holds_credential(&self, sent: &SentRequest) -> bool {
        let redactor = self.redactor();
        let mut headers = sent.headers.iter();
        redactor.would_mask_text(&sent.url, Masking::CREDENTIALS)
            || headers.any(|(name, value)| *redactor.redact_header(name, value) != *value)
            || (redactor.would_mask(sent.body.reader(), Masking::CREDENTIALS)).unwrap_or(true)
    }
}
