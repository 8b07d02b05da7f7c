//! The request that follows a redirect, and what it may carry along.

use http::Method;
use url::Url;

use super::{HttpRequest, safety};
use crate::exchange::Response;
use crate::network::address;
use crate::secret::is_credential_header;
use crate::send::auth::Pending;
use crate::send::resolve::SendContext;
use crate::send::wire::{Payload, Target};
use crate::workspace::{Dialect, Settings};

/// Where a redirect leads, if that is an address we can follow. If not, it is the response.
pub(super) fn location(from: &Url, response: &Response) -> Option<(Url, Target)> {
    if !matches!(response.status.code(), 301 | 302 | 303 | 307 | 308) {
        return None;
    }
    let location = response.headers.get("location")?;
    let url = address::sendable(from.join(location).ok()?).ok()?;
    let target = Target::of_redirect(&url, location);
    Some((url, target))
}

fn becomes_get(settings: &Settings, status: u16, method: &Method) -> bool {
    match status {
        _ if settings.redirect_keeps_method => false,
        301 | 302 if settings.dialect == Dialect::Echolot => method == Method::POST,
        301..=303 => method != Method::HEAD,
        _ => false,
    }
}

/// Whether `to` is `from` with TLS, both on their usual ports.
fn is_upgrade(from: &Url, to: &Url) -> bool {
    from.host() == to.host() && to.scheme() == "https" && from.port().or(to.port()).is_none()
}

/// Turns the request into the one that a redirect asks for.
pub(super) fn follow(
    context: &SendContext,
    request: &mut HttpRequest,
    status: u16,
    (to, target): (Url, Target),
) {
    let HttpRequest {
        outgoing,
        private_headers,
        auth,
        safe,
        always_unsafe,
        inputs,
        ..
    } = request;
    let redactor = &context.engine.shared.redactor;
    let settings = &context.resolved.request.settings;
    if becomes_get(settings, status, &outgoing.method) {
        outgoing.method = Method::GET;
        outgoing.payload = Payload::default();
        outgoing.headers.retain(|name, _| {
            let name = name.to_ascii_lowercase();
            !name.starts_with("content-") && name != "transfer-encoding"
        });
        *safe = !safety::has_override_header(&outgoing.headers);
    }
    let is_elsewhere = to.origin() != outgoing.url.origin();
    let is_trusted = settings.redirect_keeps_credentials
        || settings.dialect != Dialect::Echolot && is_upgrade(&outgoing.url, &to);
    if settings.dialect == Dialect::Postman && !settings.omits("referer") {
        // As in a browser, another site learns only the origin: an address may hold a key.
        let from = if is_elsewhere {
            outgoing.url.origin().ascii_serialization() + "/"
        } else {
            outgoing.address()
        };
        outgoing.headers.remove("referer");
        outgoing.headers.push("Referer", from);
    }
    if is_elsewhere {
        outgoing.headers.remove("host");
    }
    if is_elsewhere && !is_trusted {
        *auth = Pending::Nothing;
        outgoing.headers.retain(|name, value| {
            let named = |private: &String| private.eq_ignore_ascii_case(name);
            let private = is_credential_header(name) || private_headers.iter().any(named);
            !private && !redactor.holds_secret(value)
        });
        // Only the body or the new address can still carry one of the secrets.
        if outgoing.payload.is_absent() && !redactor.holds_secret(to.as_str()) {
            inputs.secrets.clear();
        }
    }
    if safety::query_changes_things(&to) {
        (*always_unsafe, *safe) = (true, false);
    }
    (outgoing.url, outgoing.target) = (to, target);
}
