//! From a request's templates to what goes on the wire.

use std::collections::BTreeMap;
use std::time::Duration;

use echolot_policy::{Fingerprint, Host};
use http::Method;

use crate::body::JsonPath;
use crate::effect::{Effect, EnvironmentUse, SecretUse, SendCause, SendEffect};
use crate::exchange::{Headers, Selector, SentRequest};
use crate::network::address;
use crate::resolved::ResolvedRequest;
use crate::secret::find_credentials_in;
use crate::send::network::Network;
use crate::send::protocol::http::content::Content;
use crate::send::protocol::http::{graphql, safety};
use crate::send::render::{Filler, RequestScope};
use crate::send::wire::{Listening, Outgoing};
use crate::send::{SendContext, SendError, auth};
use crate::template::{Escape, Value};
use crate::workspace::{Pair, RequestKind, Settings};

pub(in crate::send) const USER_AGENT: (&str, &str) =
    ("User-Agent", concat!("echolot/", env!("CARGO_PKG_VERSION")));
const ACCEPT: (&str, &str) = ("Accept", "*/*");
const ACCEPT_ENCODING: (&str, &str) = ("Accept-Encoding", "gzip, deflate, br, zstd");

/// A request with every template filled in.
pub(in crate::send) struct HttpRequest {
    pub outgoing: Outgoing,
    pub safe: bool,
    /// Whether it has a file in it, or asks to be taken for another method.
    pub always_unsafe: bool,
    pub secrets: Vec<SecretUse>,
    /// Empty unless a gate will look at them.
    values: BTreeMap<String, Value>,
    /// Headers that no other origin may get, besides those named like credentials.
    pub private_headers: Vec<String>,
    pub auth: auth::Pending,
    pub network: Network,
    pub listening: Listening,
    pub timeout: Duration,
    pub uses_time: bool,
}

impl HttpRequest {
    /// With `hash_only`, a persisted GraphQL query goes without its text.
    pub fn new(sources: &RequestScope<'_>, hash_only: bool) -> Result<Self, SendError> {
        let (context, filler) = (sources.context, &mut Filler::new(sources));
        let request = &context.resolved.request;
        let unsupported = || {
            SendError::Unsupported(format!(
                "the request kind `{}`",
                request.kind.protocol().as_str()
            ))
        };
        if matches!(request.kind, RequestKind::Mcp(_)) && cfg!(not(feature = "mcp")) {
            return Err(SendError::Unsupported(
                "an MCP call without the cargo feature `mcp`".into(),
            ));
        }
        if !matches!(request.kind, RequestKind::Http(_) | RequestKind::GraphQl(_)) {
            return Err(unsupported());
        }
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
            _ => return Err(unsupported()),
        };
        let is_graphql = matches!(request.kind, RequestKind::GraphQl(_));
        let always_unsafe = safety::has_override_header(&headers)
            || safety::query_changes_things(&url)
            || content.payload.has_file()
            || sources.has_read_file();
        let has_mutation = || !is_graphql && safety::is_mutation(&content.payload);
        let safe = reads_only && !always_unsafe && !has_mutation();
        let options = &context.engine.shared.options;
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
        let (listening, mut secrets, uses_time) =
            (listening(filler)?, filler.secrets(), filler.uses_time());
        secrets.extend(auth.grant().map(auth::Grant::secret));
        let values = if context.engine.is_agent() {
            filler.values()
        } else {
            BTreeMap::new()
        };
        crate::send::judge::need_responses(filler)?;
        Ok(Self {
            outgoing,
            safe,
            always_unsafe,
            private_headers,
            auth,
            listening,
            secrets,
            values,
            uses_time,
            network: Network::new(context)?,
            timeout: duration(request.settings.timeout.unwrap_or(options.timeout)),
        })
    }

    pub fn effect(&self, context: &SendContext, cause: SendCause) -> Effect {
        let (sent, host) = (self.outgoing.described(), address::host(&self.outgoing.url));
        let (secrets, values) = (self.secrets.clone(), self.values.clone());
        let mut send = context.send_effect(cause, sent, host, self.safe, secrets, values);
        send.safe_at_known_endpoint = !self.always_unsafe
            && (cause == SendCause::Token || safety::is_query(&self.outgoing.payload));
        Effect::Send(Box::new(send))
    }
}

impl SendContext {
    pub(in crate::send) fn send_effect(
        &self,
        cause: SendCause,
        sent: SentRequest,
        host: Host,
        safe: bool,
        secrets: Vec<SecretUse>,
        values: BTreeMap<String, Value>,
    ) -> SendEffect {
        let ResolvedRequest {
            path,
            request,
            environment,
            ..
        } = &*self.resolved;
        let announced = self
            .script_changes
            .as_ref()
            .and_then(|it| it.announced.as_ref());
        let request = announced.unwrap_or(request);
        let definition = format!("{request:?} {:?} {:?}", self.resolved.auth(), cause);
        let variables = self
            .variables
            .iter()
            .filter(|_| self.series.is_none())
            .flat_map(|(name, value)| [name.as_str(), value.text.as_str()]);
        SendEffect {
            request: path.clone(),
            cause,
            sent,
            host,
            safe,
            safe_at_known_endpoint: false,
            environment: environment.as_ref().map(|environment| EnvironmentUse {
                slug: environment.slug.clone(),
                name: environment.name.clone(),
                protected: environment.protected,
            }),
            secrets,
            values,
            set_earlier: BTreeMap::new(),
            definition: Fingerprint::of(variables.chain([definition.as_str()])),
            repeats: false,
        }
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
pub(in crate::send) fn own_headers(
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

/// Whether a header is one that the engine adds to any request.
pub fn is_routine_header(name: &str, value: &str) -> bool {
    name == "Content-Length" || [USER_AGENT, ACCEPT, ACCEPT_ENCODING].contains(&(name, value))
}

/// A setting in seconds. Zero and less mean no limit, which is a year here.
pub(in crate::send) fn duration(seconds: f64) -> Duration {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let limit = Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|limit| !limit.is_zero());
    limit.map_or(YEAR, |limit| limit.min(YEAR))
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
                .unwrap_or(context.engine.shared.options.listen),
        ),
        after_messages: settings.stop_after_messages,
        when,
        on: settings.stop_on.clone(),
        view: context.engine.view().cloned(),
    })
}
