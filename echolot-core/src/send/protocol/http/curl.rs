//! A request as a cURL command line.

use super::HttpRequest;
use crate::secret::mask_for;
use crate::send::SendError;
use crate::send::protocol::http::content::{self, FieldValue};
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::wire::{Route, is_routine_header};
use crate::workspace::{Http, HttpVersion, ProxyMode, RequestBody, RequestKind};

pub(crate) fn curl(context: &SendContext, reveal: bool) -> Result<String, SendError> {
    let kind = &context.resolved.request.kind;
    if !matches!(kind, RequestKind::Http(_) | RequestKind::GraphQl(_)) {
        let problem = format!(
            "only HTTP and GraphQL requests have a curl command, and this is a {} request",
            kind.protocol()
        );
        return Err(SendError::Invalid(problem));
    }
    let sources = RequestScope::new(context);
    let rendered = HttpRequest::render(&sources);
    if let Some(path) = sources.take_needed() {
        return Err(SendError::Invalid(format!(
            "it needs the response of `{path}`, and a command is made without sending anything; capture that value in a variable, and use the variable"
        )));
    }
    let mut prepared = rendered?;
    prepared.auth.sign(&mut prepared.outgoing)?;
    let mut filler = Filler::for_sending(&sources);
    let redactor = context.engine.redactor();
    let reveal = reveal && context.engine.view().is_none();
    let real = prepared.outgoing.described();
    let sent = if reveal { real } else { real.masked(redactor)? };
    let shown = |text: String| {
        if reveal {
            text
        } else {
            redactor.redact(&text).into_string()
        }
    };

    let request = &context.resolved.request;
    let body = match &request.kind {
        RequestKind::Http(Http { body, .. }) => body.as_ref(),
        _ => None,
    };
    let mut data = Vec::new();
    match body {
        Some(RequestBody::File { path }) => {
            data.push(option(
                "--data-binary",
                &format!("@{}", filler.file(path)?.display()),
            ));
        }
        Some(RequestBody::Multipart(parts)) => {
            for part in parts.iter().filter(|part| part.enabled) {
                let (flag, value) = form_option(content::field(part, &mut filler)?);
                let value = match value.split_once('=').filter(|_| !reveal) {
                    Some((name, text)) => {
                        format!("{name}={}", redactor.redact_header(name, text))
                    }
                    None => value,
                };
                data.push(option(flag, &shown(value)));
            }
        }
        _ if prepared.outgoing.payload.has_file() => {
            return Err(SendError::Invalid(
                "a GraphQL upload cannot be written as cURL".into(),
            ));
        }
        _ if prepared.outgoing.payload.is_absent() => {}
        _ => data.push(option("--data-raw", &sent.body.text()?)),
    }

    let mut words = vec![format!("curl {}", quoted(&sent.url))];
    match (sent.method.as_str(), data.is_empty()) {
        ("GET", true) | ("POST", false) => {}
        ("HEAD", true) => words.push("--head".into()),
        (method, _) => words.push(option("-X", method)),
    }
    let multipart = matches!(body, Some(RequestBody::Multipart(_)));
    for (name, value) in sent.headers.iter() {
        // curl adds a boundary of its own to the type of a multipart body.
        let is_multipart_type = multipart && name.eq_ignore_ascii_case("content-type");
        let value = match value.split_once("; boundary=") {
            Some((kind, _)) if is_multipart_type => kind,
            _ => value,
        };
        if !(is_routine_header(name, value) || is_multipart_type && value == "multipart/form-data")
        {
            let line = if value.is_empty() {
                format!("{name};")
            } else {
                format!("{name}: {value}")
            };
            words.push(option("-H", &line));
        }
    }
    #[cfg(feature = "digest")]
    if let Some(crate::send::signers::Digest { username, password }) = prepared.auth.digest() {
        let password = if reveal {
            password.clone()
        } else {
            mask_for("password")
        };
        words.push(option("--digest -u", &format!("{username}:{password}")));
    }
    words.extend(data);
    let route = prepared
        .network
        .route(&prepared.outgoing.url, true, context)?;
    words.extend(connection_options(&route, reveal).into_iter().map(shown));
    let settings = &request.settings;
    let omitted = (settings.omit_headers.iter()).filter(|name| !sent.headers.contains(name));
    words.extend(omitted.map(|name| option("-H", &format!("{name}:"))));
    let follows = settings.follow_redirects;
    let flags = [
        (
            "--path-as-is",
            settings.path_as_is || sent.url.contains("/../") || sent.url.contains("/./"),
        ),
        ("--location", follows),
        (
            "--location-trusted",
            follows && settings.redirect_keeps_credentials,
        ),
        (
            "--post301 --post302 --post303",
            follows && settings.redirect_keeps_method,
        ),
        ("--compressed", settings.decompress),
        ("--insecure", !settings.verify_tls),
        ("--globoff", sent.url.contains(['[', '{'])),
    ];
    words.extend(
        flags
            .iter()
            .filter(|(_, on)| *on)
            .map(|(flag, _)| (*flag).to_owned()),
    );
    Ok(words.join(" \\\n  "))
}

/// The proxy, certificates and HTTP version.
fn connection_options(route: &Route, reveal: bool) -> Vec<String> {
    let hidden = |name, value: &str| {
        if reveal {
            value.to_owned()
        } else {
            mask_for(name)
        }
    };
    let mut options = Vec::new();
    if let Some(proxy) = route
        .proxy
        .as_ref()
        .filter(|it| it.mode == ProxyMode::Manual)
    {
        let address = proxy.url.rsplit_once('@').and_then(|(start, host)| {
            let (scheme, login) = start.split_once("://")?;
            Some(format!("{scheme}://{}@{host}", hidden("login", login)))
        });
        options.push(("--proxy", address.unwrap_or_else(|| proxy.url.clone())));
        if !proxy.username.is_empty() {
            let password = hidden("password", &proxy.password);
            options.push(("--proxy-user", format!("{}:{password}", proxy.username)));
        }
    }
    let rule = &route.certificate;
    // cURL takes one file of authorities.
    options.extend(rule.trust.first().map(|path| ("--cacert", path.clone())));
    if !rule.certificate.is_empty() {
        options.push(("--cert", rule.certificate.clone()));
        if rule.is_pkcs12() {
            options.push(("--cert-type", "P12".into()));
        }
        options.push(("--key", rule.key.clone()));
        if !rule.passphrase.is_empty() {
            options.push(("--pass", hidden("passphrase", &rule.passphrase)));
        }
    }
    let version = match route.version {
        HttpVersion::Http1 => Some("--http1.1".to_owned()),
        HttpVersion::Http2 => Some("--http2-prior-knowledge".to_owned()),
        _ => None,
    };
    let given = options.iter().filter(|(_, value)| !value.is_empty());
    given
        .map(|(flag, value)| option(flag, value))
        .chain(version)
        .collect()
}

fn form_option(field: content::Field) -> (&'static str, String) {
    let inner = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let kind = field
        .content_type
        .map(|kind| format!(";type={kind}"))
        .unwrap_or_default();
    match field.value {
        FieldValue::File(path) => (
            "-F",
            format!("{}=@{}{kind}", field.name, inner(&path.to_string_lossy())),
        ),
        FieldValue::Text(text) if kind.is_empty() => {
            ("--form-string", format!("{}={text}", field.name))
        }
        FieldValue::Text(text) => ("-F", format!("{}={}{kind}", field.name, inner(&text))),
    }
}

fn option(flag: &str, value: &str) -> String {
    format!("{flag} {}", quoted(value))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
