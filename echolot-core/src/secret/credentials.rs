//! Credentials that nobody declared, recognized by the name they stand under.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};

use super::mask::{Cause, Span, mask_for, mask_len};

/// How the names of credentials end, in lower case and without separators.
const ENDINGS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "jwt",
    "authorization",
    "credential",
    "credentials",
    "cookie",
    "apikey",
    "accesskey",
    "accountkey",
    "authkey",
    "encryptionkey",
    "functionskey",
    "masterkey",
    "privatekey",
    "secretkey",
    "signingkey",
    "subscriptionkey",
];

/// Tokens that only say where a listing goes on or which call this is.
const HARMLESS_TOKENS: &[&str] = &[
    "page",
    "paging",
    "pagination",
    "next",
    "prev",
    "continu",
    "cursor",
    "sync",
    "delta",
    "skip",
    "idempotency",
];

/// Every ending closes with one of these, in one of three letter cases.
const CLUES: &[&str] = &[
    "token",
    "secret",
    "passw",
    "passphrase",
    "pwd",
    "jwt",
    "authoriz",
    "credential",
    "cookie",
    "key",
];

const SCHEMES: &[&str] = &["Bearer ", "Basic ", "Digest ", "Token "];
/// Names the mask of a field whose own name must not be shown.
pub(super) const UNNAMED: &str = "credential";
const MAX_NAME: usize = 64;
const MAX_LIST_ITEMS: usize = 16;

static CLUE_FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    // Spelling the cases out keeps the vectorized searcher, which ignoring case would not.
    let cases = CLUES.iter().flat_map(|clue| {
        let title = clue[..1].to_ascii_uppercase() + &clue[1..];
        [(*clue).to_owned(), title, clue.to_ascii_uppercase()]
    });
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(cases)
        .ok()
});

/// Whether a field, parameter or variable of this name holds a credential: `access_token`,
/// `clientSecret` and `password` do; `token_type` and `next_page_token` do not.
pub fn is_credential_name(name: &str) -> bool {
    let name: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let name = name.strip_suffix("confirmation").unwrap_or(name);
    match name.strip_suffix("token") {
        Some(kind) => !HARMLESS_TOKENS.iter().any(|word| kind.contains(word)),
        None => {
            ENDINGS.iter().any(|ending| name.ends_with(ending))
                && !name.ends_with("allowcredentials")
        }
    }
}

/// Whether a header of this name carries a credential, as `Authorization`, `Cookie`,
/// `Set-Cookie` and `X-API-Key` do.
pub fn is_credential_header(name: &str) -> bool {
    is_credential_name(name) || name.eq_ignore_ascii_case("x-auth")
}

/// The credentials in the value of a credential header. What helps to debug stays readable: the
/// scheme, the names of cookies and their attributes.
pub(super) fn in_header(name: &str, value: &str, spans: &mut Vec<Span>) {
    let text = value.as_bytes();
    let sets_cookie = name.eq_ignore_ascii_case("set-cookie");
    if !sets_cookie && !name.eq_ignore_ascii_case("cookie") {
        spans.extend(field_span(text, 0..text.len(), name));
        return;
    }
    let (mut start, masked) = (0, spans.len());
    for pair in value
        .split(';')
        .take(if sets_cookie { 1 } else { usize::MAX })
    {
        let (cookie, skipped) = pair
            .split_once('=')
            .map_or((name, 0), |(cookie, _)| (cookie.trim(), cookie.len() + 1));
        let cookie = label(cookie, start..start + skipped, &spans[..masked]);
        spans.extend(field_span(
            text,
            start + skipped..start + pair.len(),
            cookie,
        ));
        start += pair.len() + 1;
    }
}

/// The values of credential-named fields in JSON (also JSON inside a string), forms, URL queries
/// and XML elements. `spans` must be in order and without overlaps.
pub(super) fn in_fields(text: &[u8], spans: &mut Vec<Span>) {
    let Some(finder) = &*CLUE_FINDER else { return };
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.[]".contains(byte);
    let (mut from, masked) = (0, spans.len());
    while let Some(clue) = finder.find(aho_corasick::Input::new(text).range(from..)) {
        let (head, tail) = text.split_at(clue.start());
        let start = head.len() - head.iter().rev().take(MAX_NAME).take_while(in_name).count();
        let mut end = head.len() + tail.iter().take(MAX_NAME).take_while(in_name).count();
        let mut name = &text[start..end];
        // `user[password]`, form-encoded.
        if text[end..].starts_with(b"%5D") {
            name = name.strip_prefix(b"5B").unwrap_or(name);
            end += 3;
        }
        let name = String::from_utf8_lossy(name);
        from = end;
        if !matches!(text.get(end), Some(b'=' | b'>' | b'"' | b'\\')) || !is_credential_name(&name)
        {
            continue;
        }
        let values = match text[end] {
            b'=' => vec![assigned_value(text, end + 1)],
            b'>' => element_value(text, start, end + 1).into_iter().collect(),
            _ => json_values(text, end),
        };
        let name = label(&name, start..end, &spans[..masked]);
        for value in values {
            from = value.end;
            spans.extend(field_span(text, value, name));
        }
    }
}

/// The values of the credential-named fields in `text`, each with the mask that names its field.
pub(crate) fn credential_fields(text: &str) -> Vec<(Arc<str>, &str)> {
    let mut spans = Vec::new();
    in_fields(text.as_bytes(), &mut spans);
    let field = |span: Span| Some((span.mask, text.get(span.start..span.end)?));
    spans.into_iter().filter_map(field).collect()
}

/// The name for a field's mask, which must not repeat what is `masked` where the name stands.
fn label<'a>(name: &'a str, place: Range<usize>, masked: &[Span]) -> &'a str {
    let next = masked.partition_point(|span| span.end <= place.start);
    match masked.get(next).is_some_and(|span| span.start < place.end) {
        true => UNNAMED,
        false => name,
    }
}

/// The span for one value, unless it gives nothing away.
fn field_span(text: &[u8], mut value: Range<usize>, name: &str) -> Option<Span> {
    let scheme = SCHEMES.iter().find(|scheme| {
        let head = text[value.clone()].get(..scheme.len());
        head.is_some_and(|head| head.eq_ignore_ascii_case(scheme.as_bytes()))
    });
    value.start += scheme.map_or(0, |scheme| scheme.len());
    let bytes = text[value.clone()].trim_ascii();
    let is_token = bytes.starts_with(b"{{")
        && memchr::memmem::find(bytes, b"}}").is_some_and(|close| close + 2 == bytes.len());
    let harmless = bytes.is_empty() || is_token || mask_len(bytes) == Some(bytes.len());
    (!harmless).then(|| Span {
        start: value.start,
        end: value.end,
        mask: Arc::from(mask_for(name)),
        cause: Cause::Field,
    })
}

fn run_end(text: &[u8], from: usize, within: impl Fn(u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|&&b| within(b)).count()
}

/// The value after `name=`, bare or in quotes.
fn assigned_value(text: &[u8], start: usize) -> Range<usize> {
    // A bare quote may as well close the JSON string in which the name stands.
    let opens = |quote: &[u8]| {
        let rest = text[start..].strip_prefix(quote);
        rest.and_then(<[u8]>::first)
            .is_some_and(u8::is_ascii_alphanumeric)
    };
    let quotes: [&[u8]; 3] = [b"\"", b"'", b"\\\""];
    let start = start + quotes.into_iter().find(|q| opens(q)).map_or(0, <[u8]>::len);
    let mut end = start;
    loop {
        end = run_end(text, end, |b| {
            !b.is_ascii_whitespace() && !b"&\"<>\\;#".contains(&b)
        });
        match &text[end..] {
            [b'\\', b'/' | b'u', ..] if !text[end..].starts_with(b"\\u0026") => end += 2,
            _ => return start..end,
        }
    }
}

/// The text of the element whose opening tag holds the name at `name`.
fn element_value(text: &[u8], name: usize, start: usize) -> Option<Range<usize>> {
    let end = run_end(text, start, |byte| !b"<>\"".contains(&byte));
    let opens = matches!(text[..name].last(), Some(b'<' | b':'));
    let closes = text[end..].starts_with(b"</") || text[end..].starts_with(b"<\\/");
    (opens && closes).then_some(start..end)
}

/// The strings or the number that follow a JSON key, whose closing quote is at `at`.
fn json_values(text: &[u8], at: usize) -> Vec<Range<usize>> {
    let blank = |from| run_end(text, from, |byte| byte.is_ascii_whitespace());
    let slashes = run_end(text, at, |byte| byte == b'\\') - at;
    let Some(quote) = text.get(at..=at + slashes).filter(|q| q.ends_with(b"\"")) else {
        return Vec::new();
    };
    let colon = blank(at + quote.len());
    if text.get(colon) != Some(&b':') {
        return Vec::new();
    }
    let mut at = blank(colon + 1);
    let is_list = text.get(at) == Some(&b'[');
    if is_list {
        at = blank(at + 1);
    }
    let mut values = Vec::new();
    while values.len() < MAX_LIST_ITEMS {
        let end = if text[at..].starts_with(quote) {
            let start = at + quote.len();
            let end = string_end(text, start, slashes);
            values.push(start..end);
            text.len().min(end + quote.len())
        } else {
            let end = run_end(text, at, |b| b.is_ascii_digit() || b"-+.eE".contains(&b));
            if end > at {
                values.push(at..end);
            }
            end
        };
        at = blank(end);
        if !is_list || text.get(at) != Some(&b',') {
            break;
        }
        at = blank(at + 1);
    }
    values
}

/// Where the string that began at `start` ends. Its quotes stand behind `slashes` backslashes:
/// none in plain JSON, one in JSON inside a string, three a level further in.
fn string_end(text: &[u8], start: usize, slashes: usize) -> usize {
    let period = 2 * (slashes + 1);
    memchr::memchr_iter(b'"', &text[start..])
        .find_map(|quote| {
            let before = text[start..start + quote].iter().rev();
            let run = before.take_while(|&&byte| byte == b'\\').count() % period;
            (run <= slashes).then(|| start + quote - run)
        })
        .unwrap_or(text.len())
}
