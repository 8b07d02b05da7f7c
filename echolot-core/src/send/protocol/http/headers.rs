//! The headers that a request gets without writing them.

use http::Method;

use super::content::Content;
use crate::exchange::Headers;
use crate::send::wire::{ACCEPT, ACCEPT_ENCODING, Cookie, USER_AGENT};
use crate::workspace::{Dialect, Settings};

/// Says where the body ends.
pub(super) fn frame(
    headers: &mut Headers,
    method: &Method,
    content: &Content,
    settings: &Settings,
) {
    let payload = &content.payload;
    // A length that is not the body's would let the rest pass for a request of its own.
    headers.remove("content-length");
    let expects_body = match method.as_str() {
        _ if settings.omits("content-length") => false,
        "POST" | "PUT" | "PATCH" => true,
        "GET" | "HEAD" | "DELETE" | "OPTIONS" | "TRACE" | "CONNECT" => false,
        _ => settings.dialect != Dialect::Echolot,
    };
    if (expects_body || !payload.is_absent()) && !headers.contains("transfer-encoding") {
        headers.push("Content-Length", payload.len().to_string());
    }
}

pub(super) fn add_automatic(headers: &mut Headers, content: &Content, settings: &Settings) {
    if content.replaces_declared_type && !settings.omits("content-type") {
        headers.remove("content-type");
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
        if !headers.contains(name) && !settings.omits(name) {
            headers.push(name, value);
        }
    }
}

/// Puts the jar's cookies after the request's own. Where both have a name, ours sends the
/// request's, Bruno the jar's, and Postman both.
pub(super) fn add_cookies(headers: &mut Headers, jar: &[&Cookie], dialect: Dialect) {
    if jar.is_empty() {
        return;
    }
    let own = headers.get_all("cookie").flat_map(|line| line.split(';'));
    let own = own.map(str::trim).filter(|it| !it.is_empty());
    let mut all: Vec<String> = own.map(str::to_owned).collect();
    let count = all.len();
    for cookie in jar {
        let pair = format!("{}={}", cookie.name, cookie.value);
        let is_namesake = |own: &String| own.starts_with(&pair[..=cookie.name.len()]);
        match (all[..count].iter().position(is_namesake), dialect) {
            (None, _) | (_, Dialect::Postman) => all.push(pair),
            (Some(at), Dialect::Bruno) => all[at] = pair,
            (Some(_), Dialect::Echolot) => {}
        }
    }
    let written = headers
        .iter()
        .find(|it| it.0.eq_ignore_ascii_case("cookie"));
    let name = written.map_or("Cookie", |it| it.0).to_owned();
    headers.remove("cookie");
    headers.push(name, all.join("; "));
}
