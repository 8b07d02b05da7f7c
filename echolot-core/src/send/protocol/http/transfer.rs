//! A prepared request's way to its final response: cookies, the time limit and redirects.

use http::Method;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::body::Body;
use crate::effect::SendCause;
use crate::exchange::{Response, SentRequest};
use crate::lock;
use crate::network::address;
use crate::secret::is_credential_header;
use crate::send::auth::Pending;
use crate::send::protocol::http::request::HttpRequest;
use crate::send::protocol::http::safety;
use crate::send::wire::{Outgoing, Payload, Receiving, receive};
use crate::send::{Redirect, SendContext, SendError};

/// Credentials further into a body are masked there, but not learnt.
const MAX_LEARNT_FROM: u64 = 1 << 20;

/// The first request as it went out, and the last response.
pub(in crate::send) struct Reply {
    pub sent: SentRequest,
    pub redirects: Vec<Redirect>,
    pub response: Response,
}

impl Reply {
    pub fn is_large(&self) -> bool {
        self.response.body.in_memory().is_none()
    }
}

impl SendContext {
    /// Sends a request that the gate has admitted. Each redirect is put to the gate.
    pub(in crate::send) async fn travel(&self, prepared: HttpRequest) -> Result<Reply, SendError> {
        let mut redirects = Vec::new();
        match (self.hops(prepared, &mut redirects).await, redirects.first()) {
            (Ok((sent, response)), _) => Ok(Reply {
                sent,
                redirects,
                response,
            }),
            (Err(error @ SendError::TooManyRedirects(_)), _) | (Err(error), None) => Err(error),
            // Whoever reads this must not take it that nothing happened, and send it again.
            (Err(error), Some(first)) => Err(SendError::Redirect {
                status: first.status,
                error: Box::new(error),
            }),
        }
    }

    async fn hops(
        &self,
        mut prepared: HttpRequest,
        redirects: &mut Vec<Redirect>,
    ) -> Result<(SentRequest, Response), SendError> {
        let settings = &self.resolved.request.settings;
        let origin = prepared.outgoing.url.origin();
        let mut spent = std::time::Duration::ZERO;
        let mut first = None;
        loop {
            let same_origin = prepared.outgoing.url.origin() == origin;
            let (mut sent, mut response) = self
                .hop(&prepared, prepared.outgoing.clone(), same_origin, spent)
                .await?;
            // A server that sends a challenge has done nothing yet, so this is still the one send.
            if let Some(answer) = prepared.auth.react(&prepared.outgoing, &response) {
                spent += response.time;
                (sent, response) = self.hop(&prepared, answer, same_origin, spent).await?;
            }
            let sent = first.take().unwrap_or(sent);
            spent += response.time;
            let Some(next) =
                location(&prepared.outgoing.url, &response).filter(|_| settings.follow_redirects)
            else {
                response.time = spent;
                return Ok((sent, response));
            };
            let most = settings.max_redirects.clamp(1, 50);
            if redirects.len() >= most as usize {
                return Err(SendError::TooManyRedirects(most));
            }
            first = Some(sent);
            redirects.push(Redirect {
                status: response.status,
                to: next.to_string(),
            });
            self.redirect(&mut prepared, response.status, next);
            self.engine
                .admit_with(|| prepared.effect(self, SendCause::Redirect))
                .await?;
        }
    }

    async fn hop(
        &self,
        prepared: &HttpRequest,
        mut outgoing: Outgoing,
        same_origin: bool,
        spent: std::time::Duration,
    ) -> Result<(SentRequest, Response), SendError> {
        let (shared, settings) = (&self.engine.shared, &self.resolved.request.settings);
        prepared.auth.sign(&mut outgoing)?;
        let route = prepared.network.route(&outgoing.url, same_origin, self)?;
        let environment = self.resolved.environment_slug();
        let automatic = !settings.raw && !shared.options.raw;
        if settings.cookies && automatic && !outgoing.headers.contains("cookie") {
            let cookies = lock(self.engine.jar()).header(&environment, &outgoing.url);
            cookies.inspect(|cookies| outgoing.headers.push("Cookie", cookies));
        }

        let start = Instant::now();
        let deadline = start + prepared.timeout.saturating_sub(spent);
        let timed_out = || SendError::TimedOut {
            origin: outgoing.url.origin().ascii_serialization(),
            limit: prepared.timeout,
        };
        let head = timeout_at(deadline, shared.clients.send(route, &outgoing))
            .await
            .map_err(|_| timed_out())??;
        let how = Receiving {
            decompress: settings.decompress,
            deadline,
            listening: &prepared.listening,
        };
        let mut response = receive(head, how).await?.ok_or_else(timed_out)?;
        response.time = start.elapsed();
        if settings.cookies {
            lock(self.engine.jar()).keep(&environment, &outgoing.url, &response.headers);
        }
        let sent = outgoing.described();
        self.learn_credentials(&sent, &response);
        Ok((sent, response))
    }

    /// Teaches the redactor the credentials of a response, before anything is made of it.
    pub(in crate::send) fn learn_credentials(&self, sent: &SentRequest, response: &Response) {
        let start_of = |body| Body::range(body, 0..MAX_LEARNT_FROM).unwrap_or_default();
        let sent_body = std::cell::LazyCell::new(|| start_of(&sent.body));
        // An agent knows the password that it made up, and has to be able to use it again.
        let is_own = |value: &str| {
            let holds = |bytes: &[u8]| memchr::memmem::find(bytes, value.as_bytes()).is_some();
            self.engine.is_agent()
                && (sent.url.contains(value)
                    || sent
                        .headers
                        .iter()
                        .any(|(_, header)| header.contains(value))
                    || holds(&sent_body))
        };
        let (headers, body) = (response.headers.iter(), start_of(&response.body));
        let redactor = self.engine.redactor();
        redactor.learn_from_response(headers, &body, is_own);
        if response.status < 300 {
            redactor.learn_issued(&sent.method, &sent.url, &body, is_own);
        }
    }

    /// Turns the request into the one that a redirect asks for.
    fn redirect(&self, prepared: &mut HttpRequest, status: u16, to: Url) {
        let HttpRequest {
            outgoing,
            private_headers,
            auth,
            safe,
            always_unsafe,
            secrets,
            ..
        } = prepared;
        let redactor = &self.engine.shared.redactor;
        let becomes_get = match status {
            303 => outgoing.method != Method::HEAD,
            301 | 302 => outgoing.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            outgoing.method = Method::GET;
            outgoing.payload = Payload::default();
            outgoing.headers.retain(|name, _| {
                let name = name.to_ascii_lowercase();
                !name.starts_with("content-") && name != "transfer-encoding"
            });
            *safe = !safety::has_override_header(&outgoing.headers);
        }
        if to.origin() != outgoing.url.origin() {
            *auth = Pending::Nothing;
            outgoing.headers.retain(|name, value| {
                let named = |private: &String| private.eq_ignore_ascii_case(name);
                let private = is_credential_header(name) || private_headers.iter().any(named);
                !private && !name.eq_ignore_ascii_case("host") && !redactor.holds_secret(value)
            });
            // Only the body or the new address can still carry one of the secrets.
            if outgoing.payload.is_absent() && !redactor.holds_secret(to.as_str()) {
                secrets.clear();
            }
        }
        if safety::query_changes_things(&to) {
            (*always_unsafe, *safe) = (true, false);
        }
        outgoing.url = to;
    }
}

/// Where a redirect leads, if that is an address we can follow. If not, it is the response.
fn location(from: &Url, response: &Response) -> Option<Url> {
    if !matches!(response.status, 301 | 302 | 303 | 307 | 308) {
        return None;
    }
    address::sendable(from.join(response.headers.get("location")?).ok()?).ok()
}
