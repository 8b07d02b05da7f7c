//! `[auth] sign-in`: sends that request when the token is missing, and once after a 401.
//!
//! The sign-in is an ordinary send that passes the gate. It goes straight to the pipeline, so it
//! never signs in itself, and nothing can loop.

use std::sync::Arc;

use echolot_policy::Fingerprint;

use super::planned::draft;
use crate::effect::Effect;
use crate::lock;
use crate::send::SendError;
use crate::send::outcome::Exchange;
use crate::send::pipeline::{self, SendHooks};
use crate::send::render::EarlierSends;
use crate::send::resolve::SendContext;
use crate::send::state::{SignInKey, SignedIn};
use crate::workspace::ItemPath;

/// The sign-in of one request.
pub(super) struct SignInRequest<'a> {
    /// The send that needs it.
    waiting: &'a SendContext,
    pub context: SendContext,
    pub key: SignInKey,
    identity: Option<Fingerprint>,
}

/// One whole send, with a sign-in before it or after a 401 if its auth has one.
pub(super) async fn send(
    context: &SendContext,
    hooks: &SendHooks,
) -> Result<Arc<Exchange>, SendError> {
    match SignInRequest::of(context).transpose() {
        None => pipeline::send(context, hooks).await,
        Some(sign_in) => {
            let outcome = async { Box::pin(sign_in?.around(hooks)).await }.await;
            outcome.inspect_err(|error| {
                crate::send::evaluate::note_no_response(context, error, Vec::new())
            })
        }
    }
}

/// Signs in, if the auth has a sign-in and the request lacks its token.
#[cfg(feature = "grpc")]
pub(super) async fn if_due(context: &SendContext) -> Result<(), SendError> {
    if let Some(sign_in) = SignInRequest::of(context)?
        && sign_in.is_due(&EarlierSends::default())
    {
        sign_in.renew(sign_in.held()).await?;
    }
    Ok(())
}

impl<'a> SignInRequest<'a> {
    pub fn of(waiting: &'a SendContext) -> Result<Option<Self>, SendError> {
        let Some(name) = waiting.resolved.sign_in() else {
            return Ok(None);
        };
        let unusable =
            |error: SendError| SendError::Invalid(format!("`sign-in` in [auth]: {error}"));
        let path = ItemPath::new(name).map_err(|error| unusable(error.into()))?;
        let context = waiting.dependency(&path).map_err(unusable)?;
        let key = (path, waiting.resolved.environment_slug());
        Ok(Some(Self {
            identity: identity(&context),
            waiting,
            context,
            key,
        }))
    }

    fn held(&self) -> Option<SignedIn> {
        let session = self.waiting.engine.variables.session();
        session.signed_in.get(&self.key).copied()
    }

    /// Whether it must go first: it is for another user than the last one, or it sets a variable
    /// which the waiting request needs, and which has no value and gets none from `earlier`.
    pub fn is_due(&self, earlier: &EarlierSends) -> bool {
        match self.held() {
            Some(held) if held.identity != self.identity => return true,
            Some(held) if !held.may_be_lost => return false,
            None if self.identity.is_some() => return true,
            _ => {}
        }
        let (waiting, resolved) = (self.waiting, &self.context.resolved);
        let captured = resolved.request.captures.iter().filter(|it| it.enabled);
        let sets = captured
            .map(|it| &*it.variable)
            .chain(resolved.request.scripts.assigned_names());
        let lacks_value = |name: &&str| {
            let saved = || {
                waiting
                    .engine
                    .variables
                    .find(&waiting.resolved, name, None)
                    .ok()?
            };
            let found = waiting.own(name).or_else(saved);
            found.is_none_or(|it| it.value.text.is_empty())
                && earlier.setter_of(waiting, name).is_none()
        };
        let lacking: Vec<_> = sets.filter(lacks_value).collect();
        if lacking.is_empty() {
            return false;
        }
        match draft(waiting, &EarlierSends::default()) {
            Ok((Some(Effect::Send(send)), gaps)) => lacking
                .iter()
                .any(|name| gaps.variables.contains_key(*name) || send.values.contains_key(*name)),
            Ok((_, gaps)) => lacking
                .iter()
                .any(|name| gaps.variables.contains_key(*name)),
            // An empty token may be what is wrong with it.
            Err(_) => true,
        }
    }

    async fn around(mut self, hooks: &SendHooks) -> Result<Arc<Exchange>, SendError> {
        let is_fresh = self.is_due(&EarlierSends::default()) && self.renew(self.held()).await?;
        let used = self.held();
        let exchange = pipeline::send(self.waiting, hooks).await?;
        // After a redirect, the request itself has been carried out.
        let is_turned_away = exchange.response.status == 401 && exchange.redirects.is_empty();
        let is_expected = exchange.has_status_check() && exchange.failed_checks().next().is_none();
        if is_fresh {
            return Ok(self.noted(exchange, "was sent first, to sign in"));
        } else if !is_turned_away || is_expected {
            return Ok(exchange);
        }
        self.context.seed = rand::random();
        self.renew(used).await?;
        let again = pipeline::send(self.waiting, hooks).await?;
        Ok(self.noted(
            again,
            "signed in again after a 401, and this is the second try",
        ))
    }

    /// Tells an agent what the sign-in did, since it sees only this exchange.
    fn noted(&self, mut exchange: Arc<Exchange>, what: &str) -> Arc<Exchange> {
        if self.waiting.engine.is_agent() {
            let notes = &mut Arc::make_mut(&mut exchange).token_notes;
            notes.push(format!("`{}` {what}.", self.key.0));
        }
        exchange
    }

    /// Gives the session a newer sign-in than `used`: one that another send has made meanwhile, or
    /// else a new one, which it then says.
    async fn renew(&self, used: Option<SignedIn>) -> Result<bool, SendError> {
        let (engine, path) = (&self.waiting.engine, &self.key.0);
        let last = engine.shared.sign_ins.last(&self.key, self.identity);
        let mut last = last.lock().await;
        let failed =
            |problem: &str| SendError::Invalid(format!("signing in with {path} failed: {problem}"));
        // Trying a wrong password for each request of a run would lock the account.
        if let Some((problem, _)) = last
            .rejected
            .as_ref()
            .filter(|(_, group)| group.strong_count() > 0)
        {
            return Err(failed(problem));
        }
        let used = used
            .filter(|it| it.identity == self.identity)
            .map_or(0, |it| it.number);
        let is_new = last.number <= used;
        if is_new {
            let mut context = self.context.clone();
            context.engine = engine.isolated();
            let before = context.engine.snapshot();
            let sent = pipeline::send(&context, &SendHooks::default()).await;
            let exchange = sent.map_err(|error| {
                if error.is_in_files() {
                    return failed(&error.to_string());
                }
                SendError::Dependency {
                    path: path.clone(),
                    error: Box::new(error),
                }
            })?;
            let status = exchange.response.status.code();
            let problem = (status >= 400).then(|| format!("the status is {status}"));
            let problem =
                problem.or_else(|| exchange.failed_checks().next().map(ToString::to_string));
            if let Some(problem) = problem.or_else(|| exchange.unchecked_error()) {
                last.rejected =
                    (status < 500).then(|| (problem.clone(), Arc::downgrade(&context.group.alive)));
                return Err(failed(&problem));
            }
            if self.identity.is_none() {
                let mut captured = context.engine.variables.session().captured();
                captured.retain(|it| {
                    exchange
                        .captures
                        .iter()
                        .any(|own| own.variable == it.variable && own.outcome.is_ok())
                });
                *lock(&engine.shared.sign_ins.captures) = captured;
            }
            last.number = used + 1;
            last.change = Some((before.without(&exchange.request), context.engine.snapshot()));
        }
        last.change
            .iter()
            .for_each(|(before, after)| engine.take_over(before, after));
        let (identity, number) = (self.identity, last.number);
        let signed_in = &mut engine.variables.session().signed_in;
        signed_in.insert(
            self.key.clone(),
            SignedIn {
                identity,
                number,
                may_be_lost: false,
            },
        );
        Ok(is_new)
    }
}

/// A digest of the given variables that the sign-in uses, if it uses any.
fn identity(context: &SendContext) -> Option<Fingerprint> {
    if context.variables.is_empty() {
        return None;
    }
    let used = match draft(context, &EarlierSends::default()) {
        Ok((Some(Effect::Send(send)), _)) if context.resolved.request.scripts.pre.is_none() => {
            Some(send.values)
        }
        _ => None,
    };
    let given = context.variables.iter();
    let given = given.filter(|(name, _)| used.as_ref().is_none_or(|it| it.contains_key(*name)));
    let parts: Vec<_> = given
        .flat_map(|(name, value)| [name, &value.text])
        .collect();
    (!parts.is_empty()).then(|| Fingerprint::of(parts))
}
