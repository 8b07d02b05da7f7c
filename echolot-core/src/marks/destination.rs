//! The user's own sends take no secret to where an agent pointed them, until the user confirms.

use std::collections::BTreeSet;

use super::is_concealed;
use super::store::{Facts, MarkStore, Unconfirmed, computed_by};
use crate::effect::{Effect, SecretUse, SendCause, SendEffect};
use crate::exchange::SentRequest;
use crate::index::{WorkspaceFact, credentials_of, tokens_in_host};
use crate::resolved::ResolvedRequest;
use crate::secret::{Masking, Redactor};
use crate::workspace::WorkspaceError;

/// Judges where one of the user's sends goes.
pub(crate) struct DestinationCheck<'a> {
    pub store: &'a MarkStore,
    pub redactor: &'a Redactor,
    /// Whether the send is part of something that an agent wrote, such as a flow.
    pub follows_agent: bool,
}

impl DestinationCheck<'_> {
    /// Fails if the user's send would take a secret to a place that only an agent has chosen.
    pub fn check(&self, effect: impl FnOnce() -> Effect) -> Result<(), WorkspaceError> {
        if self.store.marks()?.added_by_agent.is_empty() {
            return Ok(());
        }
        let Effect::Send(send) = effect() else {
            return Ok(());
        };
        if self.misdirected(&send)?.is_none() {
            return Ok(());
        }
        // The user may have added the host meanwhile.
        self.store.forget();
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
        let unconfirmed = self.store.unconfirmed()?;
        let is_steered = self.follows_agent || self.has_computed_host(send, &unconfirmed)?;
        let mut marked = unconfirmed
            .marks
            .added_by_agent
            .iter()
            .filter_map(WorkspaceFact::host);
        if !is_steered && !marked.any(|it| it == host || is_concealed(it)) {
            return Ok(None);
        }
        let Facts {
            added_by_agent,
            counted,
            literals,
        } = unconfirmed.facts(self.store);
        let uses = |facts: &BTreeSet<WorkspaceFact>| {
            let mut facts = facts.iter();
            facts.any(|fact| matches!(fact, WorkspaceFact::Host { host: it, .. } if it == host))
        };
        let allowed = &self.store.workspace.manifest()?.agents.allowed_hosts;
        let mut added = unconfirmed.trusted.hosts.iter().chain(allowed);
        let is_added = added.any(|it| it.matches(host));
        let is_known = is_added || host.is_program() || uses(counted);
        if !send.environment.as_ref().is_some_and(|it| it.protected) {
            let named = WorkspaceFact::UnprotectedHost(host.clone());
            if send.environment.is_some() && added_by_agent.contains(&named) {
                let problem = format!(
                    "an agent pointed an unprotected environment at the protected host {host}, so \
                     nothing was sent; change that back or, if it is right, delete this file"
                );
                return Err(WorkspaceError::invalid(super::file_of(&named), problem));
            }
            let mut uses = added_by_agent
                .iter()
                .filter_map(WorkspaceFact::unprotected_use);
            if counted.contains(&WorkspaceFact::protected(host)) && uses.any(|it| it == host) {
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
            let uses = WorkspaceFact::ties(counted).filter(|(it, _)| it.name == secret.name);
            let uses: Vec<_> = uses.map(|(_, to)| to).collect();
            let strays = is_steered && !is_added && !uses.contains(&host);
            let (secret, host) = ((*secret).clone(), host.clone());
            !uses.is_empty()
                && (strays || added_by_agent.contains(&WorkspaceFact::Tie { secret, host }))
        };
        let written = literals.iter().filter(|(it, _)| is_redirected(&it));
        let placed = std::cell::LazyCell::new(|| {
            let resolved = self.resolved(send).ok().flatten();
            let uses_auth = matches!(send.cause, SendCause::Request | SendCause::Token);
            let resolved = resolved.filter(|_| uses_auth);
            resolved.as_ref().map(credentials_of).unwrap_or_default()
        });
        let written = written.filter(|(_, value)| {
            send.spells_out(value.expose()) || placed.iter().any(|it| it == value.expose())
        });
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
        if !any || send.request.is_none() {
            return Ok(false);
        }
        // Any address may be the one that was sent to: a token's, or a script's.
        if send.cause != SendCause::Request {
            return Ok(true);
        }
        let resolved = self.resolved(send)?;
        let tokens = resolved.map_or_else(Vec::new, |it| tokens_in_host(&it, &it.request.url));
        Ok(tokens.is_empty() || tokens.iter().any(|token| marks.computes(token)))
    }

    /// The saved request that `send` comes from.
    fn resolved(&self, send: &SendEffect) -> Result<Option<ResolvedRequest>, WorkspaceError> {
        let workspace = &self.store.workspace;
        let environment = send.environment.as_ref();
        let environment = environment.map(|it| workspace.environment(&it.slug));
        let environment = environment.transpose()?;
        let resolve = |path| ResolvedRequest::saved(workspace, path, environment);
        send.request.as_ref().map(resolve).transpose()
    }

    fn holds_credential(&self, sent: &SentRequest) -> bool {
        let redactor = self.redactor;
        let mut headers = sent.headers.iter();
        redactor.would_mask_text(&sent.url, Masking::CREDENTIALS)
            || headers.any(|(name, value)| *redactor.redact_header(name, value) != *value)
            || (redactor.would_mask(sent.body.reader(), Masking::CREDENTIALS)).unwrap_or(true)
    }
}
