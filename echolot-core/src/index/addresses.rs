//! Filling in an address from saved variables, as far as its host or its path.

use std::net::SocketAddr;

use echolot_policy::Host;
use url::Url;

use crate::network::address;
use crate::resolved::{ResolvedRequest, declared};
use crate::secret::Level;
use crate::workspace::Variable;

/// Stands for a token whose value the files do not fix. A host that holds it is no known host.
const UNFIXED: &str = "x--unfixed--x";
/// How many tokens may be filled in before an address is complete.
const MAX_TOKENS: usize = 32;

/// What ends the host, so that a gap in the path does not matter.
pub(super) const HOST_ENDS: &[char] = &['/', '?', '#'];
/// What ends the path.
pub(super) const PATH_ENDS: &[char] = &['?', '#'];

/// The declaration that wins, and its level.
pub(super) type Declaration<'a> = (Level, &'a Variable);

/// `url` up to the first of `ends` after its scheme. `secret` gives the values of secrets, and
/// `used` is shown each token that was filled in.
pub(super) fn fill<'a>(
    resolved: &'a ResolvedRequest,
    url: &str,
    ends: &[char],
    secret: impl Fn(&Declaration<'a>) -> Option<String>,
    mut used: impl FnMut(&str, Option<&Declaration<'a>>),
) -> Option<String> {
    let mut text = url.trim().to_owned();
    for _ in 0..MAX_TOKENS {
        let (head, token) = text
            .split_once("{{")
            .map_or((&*text, None), |(head, rest)| (head, rest.split_once("}}")));
        let start = head.find("://").map_or(0, |scheme| scheme + 3);
        let end = head[start..].find(ends).map(|end| start + end);
        let Some((name, rest)) = token.filter(|_| end.is_none()) else {
            text.truncate(end.unwrap_or(text.len()));
            return Some(text);
        };
        // A secret can name a host only on its own. What stands beside it would be part of the
        // host in one session and not in another, as the secret has a value or none.
        let stands_alone = start == head.len() && (rest.is_empty() || rest.starts_with(['/', '?']));
        let found = find(resolved, name.trim());
        let found = found.filter(|(_, variable)| stands_alone || !variable.secret);
        used(name.trim(), found.as_ref());
        let value = found.and_then(|found| match found {
            (_, variable) if variable.secret => secret(&found),
            (_, variable) => Some(variable.value.clone()),
        });
        text = format!("{head}{}{rest}", value.as_deref().unwrap_or(UNFIXED));
    }
    None
}

/// The variables and dynamic values that decide the host of `url`, without their braces.
pub(crate) fn tokens_in_host(resolved: &ResolvedRequest, url: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    let note = |token: &str, _: Option<&Declaration<'_>>| tokens.push(token.to_owned());
    fill(resolved, url, HOST_ENDS, |_| None, note);
    tokens
}

pub(super) fn find<'a>(resolved: &'a ResolvedRequest, name: &str) -> Option<Declaration<'a>> {
    resolved
        .levels()
        .find_map(|(level, variables)| Some((level, declared(variables, name)?)))
}

pub(super) fn is_web_address(text: &str) -> bool {
    let scheme = text
        .trim_start()
        .split_once("://")
        .map_or("", |(scheme, _)| scheme);
    address::is_known_scheme(scheme)
}

/// Whether `text` starts as `localhost:50051` or `10.0.0.7:2379` does, and not as `12:30` or `node:18`.
pub(super) fn has_host_and_port(text: &str) -> bool {
    let authority = text.trim().split('/').next().unwrap_or_default();
    let is_named = |(name, port): (&str, &str)| {
        name.starts_with(|it: char| it.is_ascii_alphabetic())
            && (name.chars()).all(|it| it.is_ascii_alphanumeric() || ".-_".contains(it))
            && port.parse::<u16>().is_ok_and(|it| it >= 80)
    };
    authority.parse::<SocketAddr>().is_ok() || authority.split_once(':').is_some_and(is_named)
}

/// `url` up to the slash that seems to end its host.
pub(super) fn start_of(url: &str) -> &str {
    let after_scheme = url.find("://").map_or(0, |scheme| scheme + 3);
    let slash = url[after_scheme..].find('/');
    slash.map_or(url, |slash| &url[..=after_scheme + slash])
}

/// Whether `origin`, which gives no host, holds text that would become part of one.
pub(super) fn is_partly_fixed(origin: &str) -> bool {
    let authority = origin.split_once("://").map_or(origin, |(_, rest)| rest);
    let fixed = authority.replace(UNFIXED, "");
    fixed.contains(char::is_alphanumeric)
        && (origin.contains(UNFIXED) || address::parse_any(origin).is_ok())
}

pub(super) fn host_of(origin: &str) -> Option<Host> {
    storable_host(&address::parse_any(origin).ok()?)
}

/// The host, if it is one that can be stored and shown.
pub(super) fn storable_host(url: &Url) -> Option<Host> {
    let host = address::host(url);
    let stored = host.to_string().parse().ok();
    stored.filter(|_| !host.name().contains(UNFIXED))
}
