//! What a list of requests will do, worked out without sending anything.

use std::collections::BTreeSet;

use echolot_policy::Fingerprint;

use super::LoadedRequest;
use super::sign_in::SignInRequest;
use crate::effect::{Effect, SendCause};
use crate::send::render::{EarlierSends, Gaps, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::{SendError, oauth, protocol};
use crate::workspace::ItemPath;

/// The sends that requests will make, as far as they can be known beforehand.
#[derive(Debug, Default)]
pub(crate) struct PlannedEffects {
    /// The sends, in order, with those that only fetch a response for another. One whose host
    /// depends on an earlier response is not here.
    pub effects: Vec<Effect>,
    /// Requests whose responses the sends above fetch.
    fetched: BTreeSet<ItemPath>,
    /// The OAuth tokens that they fetch.
    tokens: BTreeSet<Fingerprint>,
    earlier: EarlierSends,
}

impl PlannedEffects {
    /// Looks ahead at `requests`. One that cannot be sent adds nothing: it fails when its turn comes.
    pub fn of<'a>(requests: impl IntoIterator<Item = &'a LoadedRequest>) -> Self {
        let mut planned = Self::default();
        requests
            .into_iter()
            .for_each(|it| planned.add_signed_in(&it.context));
        planned
    }

    /// Looks ahead at `request`, which any of `others` may go before.
    #[cfg(feature = "scripts")]
    pub(crate) fn after<'a>(
        others: impl IntoIterator<Item = &'a LoadedRequest>,
        request: &LoadedRequest,
    ) -> Self {
        let mut planned = Self::default();
        for other in others {
            planned.earlier.add_scripts(&other.context);
            planned.earlier.add_response(&other.context);
        }
        planned.add_signed_in(&request.context);
        planned
    }

    /// Adds a request, after its sign-in if that is due. The one after a 401 cannot be foreseen.
    fn add_signed_in(&mut self, context: &SendContext) {
        if let Ok(Some(sign_in)) = SignInRequest::of(context)
            && !self.fetched.contains(&sign_in.key.0)
            && sign_in.is_due(&self.earlier)
        {
            self.fetched.insert(sign_in.key.0);
            self.add(&sign_in.context);
        }
        self.add(context);
    }

    fn add(&mut self, context: &SendContext) {
        self.earlier.add_scripts(context);
        self.add_effects(context);
        self.earlier.add_response(context);
    }

    fn add_effects(&mut self, context: &SendContext) {
        let Ok((mut effect, gaps)) = draft(context, &self.earlier) else {
            return;
        };
        if let Some(Effect::Send(send)) = &mut effect {
            send.repeats |= context.resolved.request.settings.retries > Some(0);
            let setter =
                |name: &String| Some((name.clone(), self.earlier.setter_of(context, name)?.into()));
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
        if let Some(command) = protocol::of(context)
            .ok()
            .and_then(|it| it.program(context))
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

/// Fills the request in as far as is possible now: its send, if the host is known, and what is
/// missing.
pub(super) fn draft(
    context: &SendContext,
    earlier: &EarlierSends,
) -> Result<(Option<Effect>, Gaps), SendError> {
    context.check_supported()?;
    let sources = RequestScope::lenient(context).after(earlier);
    let mut token = None;
    let drafted = protocol::render(&sources).map(|request| {
        token = request.grant().map(oauth::announced);
        request.effect(context, SendCause::Request)
    });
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
