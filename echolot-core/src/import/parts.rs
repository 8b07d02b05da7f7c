//! The pieces of a request that several formats describe alike.

use std::sync::LazyLock;

use percent_encoding::utf8_percent_encode;

use super::tree::Notes;
use crate::secret::{find_credentials, looks_random};
use crate::template::{COMPONENT, dynamic_values, generated_values, literal, map_foreign_text};
use crate::template::{Piece, Template};
use crate::workspace::{Dialect, Pair, Part, Request, RequestBody, RequestKind, Syntax, Variable};

/// A display name, whole but for credentials. Tools name a request after its address, and any
/// random piece of that may be a token.
pub(super) fn title(name: &str, fallback: &str) -> String {
    let name = without_credentials(name.trim(), name.contains("://"));
    filled(name).unwrap_or_else(|| fallback.to_owned())
}

fn without_credentials(name: &str, is_address: bool) -> String {
    let mut name = name.to_owned();
    for credential in find_credentials(&name).into_iter().rev() {
        // In a name, what follows `Password:` is a word.
        if name.contains('/') || looks_random(&name[credential.range.clone()]) {
            name.replace_range(credential.range, "");
        }
    }
    if !is_address {
        return name;
    }
    let (path, query) = name.split_at(name.find('?').unwrap_or(name.len()));
    let is_token = |(index, segment): &(usize, &str)| *index > 0 && looks_random(segment);
    let segments = path.split('/').enumerate().filter(|it| !is_token(it));
    let path = segments
        .map(|(_, segment)| segment)
        .collect::<Vec<_>>()
        .join("/");
    let pieces = query.split_inclusive(['=', '&']);
    path + &pieces
        .map(|it| {
            if looks_random(it.trim_end_matches('&')) {
                &it[it.trim_end_matches('&').len()..]
            } else {
                it
            }
        })
        .collect::<String>()
}

/// A template of a tool whose only dynamic values come from the clock and from chance. Any other
/// `{{$name}}` is text there, and must not come alive here as `$env` or `$file`. In a `dialect`
/// other than ours, a name that is no dynamic value may be a variable's.
pub(super) fn foreign_template(text: &str, dialect: Dialect, notes: &mut Notes) -> String {
    static OURS: LazyLock<Vec<String>> = LazyLock::new(dynamic_values);
    static KNOWN: LazyLock<Vec<String>> = LazyLock::new(generated_values);
    let (mut out, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices('$') {
        let before = text[copied..at].trim_end_matches([' ', '\t']);
        let Some(before) = before.strip_suffix("{{") else {
            continue;
        };
        let rest = &text[at + 1..];
        let (name, rest) = rest.split_at(
            rest.find(|c: char| !c.is_alphanumeric())
                .unwrap_or(rest.len()),
        );
        let is_generated = rest.trim_start().starts_with("}}") && KNOWN.iter().any(|it| it == name);
        let is_variable = || {
            let end = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
            dialect != Dialect::Echolot
                && end.starts_with("}}")
                && !name.starts_with("random")
                && !OURS.iter().any(|it| it == name)
        };
        if !is_generated && !is_variable() {
            notes.add(
                "",
                format!(
                    "{{{{${name}}}}} is not a value that can be carried over; it is sent as text"
                ),
            );
            out.extend([before, &literal("{{")]);
            copied += before.len() + 2;
        }
    }
    out + &text[copied..]
}

/// The text of a template, percent-encoded.
pub(super) fn encoded(template: &str) -> String {
    map_foreign_text(template, |text| {
        utf8_percent_encode(text, COMPONENT).to_string()
    })
}

/// The enabled `pairs` as a query or a form. The others go to `disabled`.
pub(super) fn encoded_pairs(pairs: Vec<Pair>, disabled: &mut Vec<Pair>) -> String {
    let (on, off): (Vec<_>, Vec<_>) = pairs.into_iter().partition(|pair| pair.enabled);
    disabled.extend(off.into_iter().map(|pair| Pair::new(pair.name, pair.value)));
    let field = |pair: &Pair| format!("{}={}", encoded(&pair.name), encoded(&pair.value));
    on.iter().map(field).collect::<Vec<_>>().join("&")
}

pub(super) fn add_query(url: &mut String, query: &str) {
    if !query.is_empty() {
        url.truncate(url.find('#').unwrap_or(url.len()));
        let joint = match url.contains('?') {
            true if url.ends_with(['?', '&']) => "",
            true => "&",
            false => "?",
        };
        url.extend([joint, query]);
    }
}

/// Puts the values of path parameters in the place of the `:name` segments of the address.
pub(super) fn fill_path(request: &mut Request, values: &[Pair], notes: &mut Notes) {
    // A script can ask for the parameters only if they stay, as variables.
    let asks = |code: &str| {
        ["url.variables", "athParams"]
            .iter()
            .any(|it| code.contains(it))
    };
    let are_variables = request.scripts.code().any(asks);
    let (path, query) = request
        .url
        .split_at(request.url.find('?').unwrap_or(request.url.len()));
    let is_bruno = request.settings.dialect == Dialect::Bruno;
    // In Bruno one whose value turns out empty stays `:name`. A variable does that here too.
    let keeps_empty =
        is_bruno && (request.settings.allow_unresolved || request.label() == "DELETE");
    let mut value_of = |name: &str| {
        let pair = (values.iter()).find(|pair| pair.name == name && !pair.value.is_empty())?;
        let may_be_empty =
            (Template::new(&pair.value).pieces()).all(|it| matches!(it, Piece::Variable { .. }));
        if !(are_variables || keeps_empty && may_be_empty) {
            return Some(pair.value.clone());
        }
        let variable = Variable::new(format!("path.{name}"), &pair.value);
        if !request.variables.contains(&variable) {
            request.variables.push(variable);
        }
        Some(format!("{{{{path.{name}}}}}"))
    };
    let segments = path.split('/').map(|segment| {
        if is_bruno && segment.contains('(') && segment.ends_with(')') {
            // As in OData's `Books(':id')`.
            let mut pieces = segment.split(':');
            let start = pieces.next().unwrap_or_default().to_owned();
            return pieces.fold(start, |text, piece| {
                let end = piece.find(|c: char| !c.is_alphanumeric() && c != '_');
                let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));
                text + &value_of(name).unwrap_or_else(|| format!(":{name}")) + rest
            });
        }
        let Some(rest) = segment.strip_prefix(':') else {
            return segment.to_owned();
        };
        let (name, extension) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
        let Some(value) = value_of(name) else {
            notes.add(
                &request.name,
                "a `:parameter` in the path has no value; put one in the URL",
            );
            return segment.to_owned();
        };
        value + extension
    });
    request.url = segments.collect::<Vec<_>>().join("/") + query;
}

pub(super) fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    let named = |pair: &&Pair| pair.enabled && pair.name.eq_ignore_ascii_case(name);
    request
        .headers
        .iter()
        .find(named)
        .map(|pair| pair.value.as_str())
}

/// Adds a header, unless the request has its own.
pub(super) fn default_header(request: &mut Request, name: &str, value: &str) {
    if header(request, name).is_none() && !value.is_empty() && !request.settings.omits(name) {
        request.headers.push(Pair::new(name, value));
    }
}

pub(super) fn set_body(request: &mut Request, body: RequestBody) {
    if let RequestKind::Http(http) = &mut request.kind {
        http.body = Some(body);
    }
}

/// A body that is sent byte for byte, as `content_type` unless the request has its own.
pub(super) fn set_text(request: &mut Request, content_type: &str, text: String) {
    // A form is encoded when it is sent, which Postman and Bruno do not do to text.
    let is_travelling_form = || {
        let travels = |byte: u8| byte.is_ascii_graphic() && !b"\"#<>".contains(&byte);
        request.settings.dialect == Dialect::Echolot && text.bytes().all(travels)
    };
    let syntax = match Syntax::infer(
        Some(header(request, "content-type").unwrap_or(content_type)),
        &text,
    ) {
        Syntax::Form if is_travelling_form() => Syntax::Form,
        Syntax::Form if Syntax::infer(None, &text) == Syntax::Json => Syntax::Json,
        Syntax::Form => Syntax::Text,
        other => other,
    };
    if syntax.content_type() != content_type {
        default_header(request, "Content-Type", content_type);
    }
    set_body(request, RequestBody::Text { syntax, text });
}

pub(super) fn set_form(request: &mut Request, fields: Vec<Pair>) {
    let text = encoded_pairs(fields, &mut request.disabled_form_fields);
    if !text.is_empty() {
        set_body(
            request,
            RequestBody::Text {
                syntax: Syntax::Form,
                text,
            },
        );
    }
}

/// A part of a multipart body: the file if there is one, and else the field's value.
pub(super) fn part(field: Pair, file: Option<String>, content_type: String) -> Part {
    Part {
        name: field.name,
        value: if file.is_some() {
            String::new()
        } else {
            field.value
        },
        file,
        content_type: filled(content_type),
        enabled: field.enabled,
    }
}

pub(super) fn filled(text: String) -> Option<String> {
    Some(text).filter(|text| !text.trim().is_empty())
}

/// The remark for a request of a protocol that is not read from its format.
pub(super) const OTHER_PROTOCOL: &str =
    "this kind of request is not imported from this format, and was left out";

/// The host and the path of an address, which may be a template.
fn host_and_path(url: &str) -> (&str, &str) {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, path) = url.split_at(url.find('/').unwrap_or(url.len()));
    (authority.rsplit('@').next().unwrap_or(authority), path)
}

pub(super) fn host(url: &str) -> String {
    title(&host_and_path(url).0.replace(['{', '}'], ""), "API")
}

/// A name for a request that has none, such as `POST /orders`.
pub(super) fn name_for(method: &str, url: &str) -> String {
    // What follows a semicolon is often a session.
    let path = host_and_path(url).1.split(';').next().unwrap_or_default();
    let path = without_credentials(path, true);
    let path = path.trim_end_matches('/');
    let place = if path.is_empty() { &host(url) } else { path };
    format!("{method} {}", &place[..place.floor_char_boundary(80)])
}

/// A request's headers after those of its folders, since folders have none here.
pub(super) fn with_inherited(above: &[Pair], own: Vec<Pair>) -> Vec<Pair> {
    let is_replaced = |header: &Pair| {
        own.iter()
            .any(|it| it.enabled && it.name.eq_ignore_ascii_case(&header.name))
    };
    let inherited: Vec<_> = above
        .iter()
        .filter(|it| it.enabled && !is_replaced(it))
        .cloned()
        .collect();
    [inherited, own].concat()
}
