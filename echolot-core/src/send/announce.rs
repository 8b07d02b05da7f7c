//! What a list of requests will do, worked out without sending anything.

use std::collections::BTreeSet;

use echolot_policy::Fingerprint;

use crate::effect::{Effect, SendCause};
use crate::send::pending::Pending;
use crate::send::protocol::http::request::HttpRequest;
use crate::send::render::{Gaps, RequestScope};
use crate::send::{Engine, SendContext, SendError};
use crate::workspace::{ItemPath, RequestKind};

/// The sends that jobs will make, as far as they can be known beforehand.
#[derive(Debug, Default)]
pub struct PlannedEffects {
    /// The sends, in order, with those that only fetch a response for another. One whose host
    /// depends on an earlier response is not here.
    pub effects: Vec<Effect>,
    /// Requests whose responses the sends above fetch.
    fetched: BTreeSet<ItemPath>,
    /// The OAuth tokens that they fetch.
    tokens: BTreeSet<Fingerprint>,
    pending: Pending,
}

impl PlannedEffects {
    /// Looks ahead at `jobs`. One that cannot be sent adds nothing: it fails when its turn comes.
    pub fn of<'a>(jobs: impl IntoIterator<Item = &'a SendContext>) -> Self {
        let mut planned = Self::default();
        jobs.into_iter().for_each(|context| planned.add(context));
        planned
    }

    /// Looks ahead at `context`, which any of `others` may go before.
    #[cfg(feature = "scripts")]
    pub(crate) fn after<'a>(
        others: impl IntoIterator<Item = &'a SendContext>,
        context: &SendContext,
    ) -> Self {
        let mut planned = Self::default();
        for other in others {
            planned.pending.add_scripts(other);
            planned.pending.add_response(other);
        }
        planned.add(context);
        planned
    }

    fn add(&mut self, context: &SendContext) {
        self.pending.add_scripts(context);
        self.add_effects(context);
        self.pending.add_response(context);
    }

    fn add_effects(&mut self, context: &SendContext) {
        let Ok((mut effect, gaps)) = context.draft_after(&self.pending) else {
            return;
        };
        if let Some(Effect::Send(send)) = &mut effect {
            let setter =
                |name: &String| Some((name.clone(), self.pending.setter_of(context, name)?.into()));
            send.set_earlier = gaps
                .variables
                .keys()
                .chain(send.values.keys())
                .filter_map(setter)
                .collect();
        }
        for path in gaps.fetched {
            if self.fetched.insert(path.clone())
                && let Ok(dependency) = context.dependency(&path)
            {
                self.add(&dependency);
            }
        }
        #[cfg(feature = "mcp")]
        if let Some(command) = context.mcp_start()
            && !self
                .effects
                .iter()
                .any(|it| matches!(it, Effect::Command(listed) if *listed == command))
        {
            self.effects.push(Effect::Command(command));
        }
        let token = gaps.token.filter(|(key, _)| self.tokens.insert(*key));
        self.effects
            .extend(token.map(|(_, fetch)| fetch).into_iter().chain(effect));
    }
}

impl Engine {
    /// Tells the gate the `effects` of `jobs`. Only an MCP server can say which of its tools change
    /// things, so those that the jobs call are asked next, and then the gate is told again.
    #[cfg_attr(
        not(feature = "mcp"),
        allow(unused_variables, reason = "no server to ask")
    )]
    pub(crate) async fn announce_jobs(
        &self,
        jobs: &[SendContext],
        effects: impl Fn() -> Vec<Effect>,
    ) -> Result<(), SendError> {
        self.announce(&effects()).await?;
        #[cfg(feature = "mcp")]
        if Box::pin(self.learn_tools(jobs)).await? {
            self.announce(&effects()).await?;
        }
        Ok(())
    }
}

impl SendContext {
    /// Whether sending changes nothing, on the server or in this session's variables, and needs no
    /// other request. Such sends can run in any order.
    pub fn is_read_only(&self) -> bool {
        let alone = matches!(self.draft(), Ok((Some(Effect::Send(send)), gaps)) if send.safe && gaps.is_empty());
        // Whether an MCP tool only reads is known for sure only when its turn comes.
        alone
            && !matches!(self.resolved.request.kind, RequestKind::Mcp(_))
            && !self.resolved.has_scripts()
            && self
                .resolved
                .request
                .captures
                .iter()
                .all(|capture| !capture.enabled)
    }

    /// Fills the request in as far as is possible now: its send, if the host is known, and what is
    /// missing.
    pub(crate) fn draft(&self) -> Result<(Option<Effect>, Gaps), SendError> {
        self.draft_after(&Pending::default())
    }

    fn draft_after(&self, pending: &Pending) -> Result<(Option<Effect>, Gaps), SendError> {
        self.check_supported()?;
        let sources = RequestScope::lenient(self).after(pending);
        let mut token = None;
        let drafted = match &self.resolved.request.kind {
            #[cfg(feature = "mcp")]
            RequestKind::Mcp(call) => self.draft_mcp(call, &sources),
            _ => HttpRequest::new(&sources, false).map(|prepared| {
                token = prepared.auth.grant().map(|grant| grant.announced());
                prepared.effect(self, SendCause::Request)
            }),
        };
        let mut gaps = sources.into_gaps();
        gaps.token = token.transpose()?.flatten();
        let mut effect = match drafted {
            Ok(effect) => effect,
            Err(error @ SendError::Unsupported(_)) => return Err(error),
            Err(error) if gaps.is_empty() => return Err(error),
            // With a gap in it, an address or a JSON text may well be malformed.
            Err(_) => return Ok((None, gaps)),
        };
        if let Effect::Send(send) = &mut effect
            && !gaps.is_empty()
        {
            if send.host.name().contains('{') {
                return Ok((None, gaps));
            }
            send.sent.url = send
                .sent
                .url
                .replace("%7B%7B", "{{")
                .replace("%7D%7D", "}}");
        }
        Ok((Some(effect), gaps))
    }
}
