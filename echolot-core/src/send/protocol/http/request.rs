//! From a request's templates to what goes on the wire.

use std::borrow::Cow;
use std::time::Duration;

use http::Method;

use crate::exchange::Headers;
use crate::hint::Hint;
use crate::network::address::{self, AddressError};
use crate::secret::find_credentials_in;
use crate::send::protocol::http::content::Content;
use crate::send::protocol::http::{graphql, headers, safety};
use crate::send::protocol::route::Network;
use crate::send::protocol::timeout;
use crate::send::render::{Filler, Inputs, RequestScope};
use crate::send::wire::{Listening, Outgoing, Target};
use crate::send::{SendError, auth};
use crate::template::Escape;
use crate::workspace::{Auth, Dialect, Pair, RequestKind};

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
    pub warnings: Vec<String>,
    /// A persisted GraphQL query without its text, which is tried first.
    pub hash_only: Option<Box<Self>>,
    /// Whether it asks the server to go on in another protocol.
    pub upgrades: bool,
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

    /// A GET to `address` with the headers, auth and settings of a request of any kind.
    #[allow(dead_code)]
    pub fn head(
        scope: &RequestScope<'_>,
        filler: &mut Filler<'_>,
        address: &str,
    ) -> Result<Self, SendError> {
        let address = match address.trim_start().split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("ws") => format!("http://{rest}"),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("wss") => format!("https://{rest}"),
            Some((scheme, _)) if !scheme.to_ascii_lowercase().starts_with("http") => {
                address::as_http(&address::parse_any(address)?).into()
            }
            _ => address.to_owned(),
        };
        Self::with_address(scope, filler, &address, None, false)
    }

    fn new(sources: &RequestScope<'_>, hash_only: bool) -> Result<Self, SendError> {
        let (request, filler) = (
            &sources.context.resolved.request,
            &mut Filler::for_sending(sources),
        );
        let address = filler.escaped("url", &request.url, Escape::Url)?;
        Self::with_address(sources, filler, &address, Some(&request.kind), hash_only)
    }

    /// Without a `kind`, it is a GET with no body.
    fn with_address(
        sources: &RequestScope<'_>,
        filler: &mut Filler<'_>,
        address: &str,
        kind: Option<&RequestKind>,
        hash_only: bool,
    ) -> Result<Self, SendError> {
        let context = sources.context;
        let request = &context.resolved.request;
        let (mut url, target) = Target::parse(address, &request.settings).map_err(|error| {
            // An undefined variable that leaves no address is the error, even where it is allowed.
            let strict = Filler::new(sources).escaped("url", &request.url, Escape::Url);
            strict.err().unwrap_or_else(|| unusable(error))
        })?;
        let (mut headers, mut private_headers) = own_headers(&sent_headers(filler)?, filler)?;
        let (method, content, reads_only) = match kind {
            None => (Method::GET, Content::default(), true),
            Some(RequestKind::Http(http)) => {
                let method = method(&filler.text("method", &http.method)?)?;
                let declared = headers.get("content-type");
                let content = http
                    .body
                    .as_ref()
                    .map(|body| Content::of(body, declared, filler));
                let reads_only = matches!(method, Method::GET | Method::HEAD | Method::OPTIONS);
                (method, content.transpose()?.unwrap_or_default(), reads_only)
            }
            Some(RequestKind::GraphQl(graphql)) => {
                let call = graphql::call(graphql, Some(&mut url), hash_only, filler)?;
                if call.is_subscription
                    && !headers.contains("accept")
                    && !request.settings.raw
                    && !request.settings.omits("accept")
                {
                    headers.push("Accept", "text/event-stream, */*;q=0.5");
                }
                (call.method, call.content, call.reads_only)
            }
            Some(other) => {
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
        headers::frame(&mut headers, &method, &content, &request.settings);
        if !request.settings.raw && !options.raw {
            headers::add_automatic(&mut headers, &content, &request.settings);
        }

        let mut outgoing = Outgoing {
            method,
            url,
            target,
            headers,
            adds_host: !request.settings.omits("host"),
            payload: content.payload,
        };
        let (header, auth) = auth::apply(context.resolved.auth(), &mut outgoing, filler)?;
        private_headers.extend(header);
        for (name, value) in outgoing.headers.iter() {
            Outgoing::header(name, value)?;
        }
        let (listening, mut inputs) = (Listening::of(filler)?, sources.inputs());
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
            warnings: filler.warnings(),
            hash_only: None,
            upgrades: false,
            network: Network::new(context)?,
            timeout: timeout(context),
        })
    }
}

/// An address of another protocol says how a request of that kind is made.
fn unusable(error: AddressError) -> SendError {
    let AddressError::Scheme(scheme) = &error else {
        return error.into();
    };
    let (kind, method, hint) = match scheme.as_str() {
        "grpc" | "grpcs" => ("gRPC", "as package.Service/Method", Hint::CallGrpc),
        "mqtt" | "mqtts" => ("MQTT", "MQTT", Hint::UseMqtt),
        "ws" | "wss" => ("WebSocket", "WS", Hint::OpenSocket),
        _ => return error.into(),
    };
    SendError::Invalid(format!(
        "this is an HTTP request, but `{scheme}:` is for {kind}; give `method` {method}, or make a request of that kind{hint}"
    ))
}

fn method(text: &str) -> Result<Method, SendError> {
    let invalid = |_| {
        SendError::Invalid(format!(
            "`{text}` is no HTTP method; use one word, such as GET or POST"
        ))
    };
    text.trim().to_ascii_uppercase().parse().map_err(invalid)
}

/// The request's headers, without an `Authorization` that gives way to the auth. That one is not
/// filled in, so it needs no values.
fn sent_headers<'a>(filler: &mut Filler<'a>) -> Result<Cow<'a, [Pair]>, SendError> {
    let resolved = &filler.context().resolved;
    let (headers, dialect) = (&resolved.request.headers, resolved.request.settings.dialect);
    let is_auth = |pair: &Pair| pair.name.eq_ignore_ascii_case("authorization");
    let gives_way = match resolved.auth() {
        _ if dialect == Dialect::Echolot || !headers.iter().any(is_auth) => false,
        Auth::Bearer { token, .. } => !filler.text("auth", token)?.is_empty(),
        other => matches!(other, Auth::Basic { .. }),
    };
    Ok(if gives_way {
        headers.iter().filter(|it| !is_auth(it)).cloned().collect()
    } else {
        headers.into()
    })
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
