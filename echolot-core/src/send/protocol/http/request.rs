//! From a request's templates to what goes on the wire.

use std::time::Duration;

use http::Method;

use crate::body::JsonPath;
use crate::exchange::{Headers, Selector};
use crate::network::address;
use crate::secret::find_credentials_in;
use crate::send::protocol::http::content::Content;
use crate::send::protocol::http::{graphql, safety};
use crate::send::protocol::route::Network;
use crate::send::protocol::{duration, timeout};
use crate::send::render::{Filler, Inputs, RequestScope};
use crate::send::wire::{ACCEPT, ACCEPT_ENCODING, Listening, Outgoing, USER_AGENT};
use crate::send::{SendError, auth};
use crate::template::Escape;
use crate::workspace::{Pair, RequestKind, Settings};

/// A request with every template filled in.
pub(crate) struct HttpRequest {
    pub outgoing: Outgoing,
    pub safe: bool,
    /// Whether it has a file in it, or asks to be taken for another method.
    pub always_unsafe: bool,
    pub inputs: Inputs,
    /// Headers that no other origin may get, besides those named like credentials.
    pub private_headers: Vec<String>,
    pub auth: auth::Pending,
    pub network: Network,
    pub listening: Listening,
    pub timeout: Duration,
    pub uses_time: bool,
    /// A persisted GraphQL query without its text, which is tried first.
    pub hash_only: Option<Box<Self>>,
}

impl HttpRequest {
    pub fn render(scope: &RequestScope<'_>) -> Result<Self, SendError> {
        let mut request = Self::new(scope, false)?;
        let kind = &scope.context.resolved.request.kind;
        if matches!(kind, RequestKind::GraphQl(it) if it.persisted_queries) {
            request.hash_only = Some(Box::new(Self::new(scope, true)?));
        }
        Ok(request)
    }

    fn new(sources: &RequestScope<'_>, hash_only: bool) -> Result<Self, SendError> {
        let (context, filler) = (sources.context, &mut Filler::new(sources));
        let request = &context.resolved.request;
        let mut url = address::parse(&filler.escaped("url", &request.url, Escape::Url)?)?;
        let (mut headers, mut private_headers) = own_headers(&request.headers, filler)?;
        let (method, content, reads_only) = match &request.kind {
            RequestKind::Http(http) => {
                let method = method(&filler.text("method", &http.method)?)?;
                let declared = headers.get("content-type");
                let content = http
                    .body
                    .as_ref()
                    .map(|body| Content::of(body, declared, filler));
                let reads_only = matches!(method, Method::GET | Method::HEAD | Method::OPTIONS);
                (method, content.transpose()?.unwrap_or_default(), reads_only)
            }
            RequestKind::GraphQl(graphql) => {
                let call = graphql::call(graphql, &mut url, hash_only, filler)?;
                (call.method, call.content, call.reads_only)
            }
            other => {
                let kind = other.protocol();
                return Err(SendError::Unsupported(format!(
                    "the request kind `{}`",
                    kind.as_str()
                )));
            }
        };
        let is_graphql = matches!(request.kind, RequestKind::GraphQl(_));
        let always_unsafe = safety::has_override_header(&headers)
            || safety::query_changes_things(&url)
            || content.payload.has_file()
            || sources.has_read_file();
        let has_mutation = || !is_graphql && safety::is_mutation(&content.payload);
        let safe = reads_only && !always_unsafe && !has_mutation();
        let options = &context.engine.config().network;
        frame(&mut headers, &method, &content);
        if !request.settings.raw && !options.raw {
            add_automatic_headers(&mut headers, &content, &request.settings);
        }

        let mut outgoing = Outgoing {
            method,
            url,
            headers,
            payload: content.payload,
        };
        let (header, auth) = auth::apply(context.resolved.auth(), &mut outgoing, filler)?;
        private_headers.extend(header);
        for (name, value) in outgoing.headers.iter() {
            Outgoing::header(name, value)?;
        }
        let (listening, mut inputs) = (listening(filler)?, sources.inputs());
        inputs.secrets.extend(auth.grant().map(auth::Grant::secret));
        Ok(Self {
            outgoing,
            safe,
            always_unsafe,
            private_headers,
            auth,
            listening,
            inputs,
            uses_time: filler.uses_time(),
            hash_only: None,
            network: Network::new(context)?,
            timeout: timeout(context),
        })
    }
}

fn method(text: &str) -> Result<Method, SendError> {
    let invalid = |_| {
        SendError::Invalid(format!(
            "`{text}` is no HTTP method; use one word, such as GET or POST"
        ))
    };
    text.trim().to_ascii_uppercase().parse().map_err(invalid)
}

/// The request's own headers, and the names of those that were made from a secret.
pub(crate) fn own_headers(
    pairs: &[Pair],
    filler: &mut Filler<'_>,
) -> Result<(Headers, Vec<String>), SendError> {
    let (mut headers, mut private) = (Headers::new(), Vec::new());
    for pair in pairs
        .iter()
        .filter(|pair| pair.enabled && !pair.name.trim().is_empty())
    {
        let name = filler.text("header name", &pair.name)?.trim().to_owned();
        let value = filler
            .text(&format!("header {name}"), &pair.value)?
            .trim()
            .to_owned();
        if filler.last_held_secret() {
            private.push(name.clone());
        } else {
            for credential in find_credentials_in(&name, &value) {
                filler.learn_credential(&credential.name, &pair.value, &value[credential.range]);
            }
        }
        headers.push(name, value);
    }
    Ok((headers, private))
}

/// Says where the body ends.
fn frame(headers: &mut Headers, method: &Method, content: &Content) {
    let payload = &content.payload;
    // A length that is not the body's would let the rest pass for a request of its own.
    headers.retain(|name, _| !name.eq_ignore_ascii_case("content-length"));
    let takes_body =
        !payload.is_absent() || matches!(*method, Method::POST | Method::PUT | Method::PATCH);
    if takes_body && !headers.contains("transfer-encoding") {
        headers.push("Content-Length", payload.len().to_string());
    }
}

fn add_automatic_headers(headers: &mut Headers, content: &Content, settings: &Settings) {
    // A multipart type without the boundary is of no use to any server.
    if content
        .content_type
        .as_ref()
        .is_some_and(|kind| kind.starts_with("multipart/"))
    {
        headers.retain(|name, _| !name.eq_ignore_ascii_case("content-type"));
    }
    let automatic = [
        Some(USER_AGENT),
        Some(ACCEPT),
        settings.decompress.then_some(ACCEPT_ENCODING),
        content
            .content_type
            .as_deref()
            .map(|kind| ("Content-Type", kind)),
    ];
    for (name, value) in automatic.into_iter().flatten() {
        if !headers.contains(name) {
            headers.push(name, value);
        }
    }
}

fn listening(filler: &mut Filler<'_>) -> Result<Listening, SendError> {
    let context = filler.context();
    let settings = &context.resolved.request.settings;
    let expected = Some(filler.text("stop-when-equals", &settings.stop_when_equals)?);
    if !settings.stop_when.is_empty() {
        JsonPath::parse(&settings.stop_when)
            .map_err(|error| SendError::Invalid(format!("`stop-when`: {error}")))?;
    }
    let when = (!settings.stop_when.is_empty()).then(|| {
        (
            Selector::JsonPath(settings.stop_when.clone()),
            expected.filter(|text| !text.is_empty()),
        )
    });
    Ok(Listening {
        limit: duration(
            settings
                .stream_limit
                .unwrap_or(context.engine.config().network.listen),
        ),
        after_messages: settings.stop_after_messages,
        when,
        on: settings.stop_on.clone(),
        view: context.engine.view().cloned(),
    })
}
