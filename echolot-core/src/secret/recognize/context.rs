//! Names that stand apart from their value: in a sibling field, or on the enclosing object.

use std::ops::Range;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};

use super::fields::{Field, Style, block, fields_in, name_before};
use super::names::{Name, Role};
use super::values::{contains, is_one_of, is_uuid, run_start};

/// How far from a value its name is looked for.
const MAX_DISTANCE: usize = 320;

/// Values of a `type` that make the value beside it a secret.
#[rustfmt::skip]
const SECRET_TYPES: &[&str] = &[
    "secret", "secret_text", "securestring", "password", "sensitive", "encrypted", "concealed",
];

/// The fields of the object, YAML item or XML tag in which `field` stands.
pub(super) fn siblings(text: &[u8], field: &Field) -> Range<usize> {
    let floor = field.name.start.saturating_sub(MAX_DISTANCE);
    let ceiling = text.len().min(field.value.end + MAX_DISTANCE);
    let (before, after) = (
        &text[floor..field.name.start],
        &text[field.value.end..ceiling],
    );
    let last = |bounds: &[u8]| before.iter().rposition(|byte| bounds.contains(byte));
    let next = |bounds: &[u8]| after.iter().position(|byte| bounds.contains(byte));
    let (start, end) = match (before.last(), text[field.name.end]) {
        (_, b'>') => {
            // The elements since the last one of this name.
            let name = &text[field.name.clone()];
            (memchr::memmem::rfind(before, name), Some(0))
        }
        (Some(b' '), b'=') if last(b"<") > last(b">") => (last(b"<"), next(b">")),
        (Some(b' '), b':') if last(b"\n") > last(b"{") => {
            (memchr::memmem::rfind(before, b"- "), Some(0))
        }
        // A table of TOML goes from one line in brackets to the next.
        (Some(b'\n'), b' ') => (
            last(b"{}").max(memchr::memmem::rfind(before, b"\n[")),
            [next(b"{}"), memchr::memmem::find(after, b"\n[")]
                .into_iter()
                .flatten()
                .min(),
        ),
        _ => (last(b"{}"), next(b"{}")),
    };
    start.map_or(floor, |at| floor + at)..end.map_or(ceiling, |at| field.value.end + at)
}

/// The role of the `value` of a pair, and the name that gives it: `{"name": "PASSWORD", "value": …}`.
pub(super) fn of_pair(text: &[u8], field: &Field) -> Option<(Role, Range<usize>)> {
    let (mut named, mut is_marked, mut is_typed, mut is_issued) = (None, false, false, false);
    for sibling in fields_in(text, siblings(text, field)) {
        let (name, value) = (
            Name::new(&text[sibling.name.clone()]),
            &text[sibling.value.clone()],
        );
        match name.last_word() {
            "name" | "key" | "field" | "header" | "label" | "variable" | "path" => {
                is_typed |= name.last_word() != "name";
                let of_value = Name::new(value);
                let role = match of_value.role() {
                    Role::Ordinary => of_value.inner_role(),
                    role => role,
                };
                // Of elements, the nearest counts: those before it belong to other pairs.
                if role != Role::Ordinary || named.is_none() || text[field.name.end] == b'>' {
                    named = Some((role, sibling.value));
                }
            }
            "type" | "kind" | "algorithm" | "alg" | "system" | "purpose" => {
                let role = Name::new(value).role();
                is_marked |= is_one_of(value, SECRET_TYPES);
                is_typed |= !matches!(role, Role::Secret | Role::Token | Role::Key);
            }
            "id" => {
                is_marked |= contains(value, "/secrets/");
                is_issued = true;
            }
            "scopes" | "enabled" => is_issued = true,
            _ if ["expir", "creat"]
                .iter()
                .any(|it| name.as_str().starts_with(it)) =>
            {
                is_issued = true
            }
            "secret" | "sensitive" | "secured" | "masked" if sibling.style == Style::Number => {
                is_marked |= text[sibling.value.start..].starts_with(b"true");
            }
            _ => {}
        }
    }
    if is_marked {
        return Some((
            Role::Secret,
            named.map_or(field.name.clone(), |(_, name)| name),
        ));
    }
    // A random value that nothing explains is what the call was made to get: a new key.
    let is_explained = is_typed
        || named.is_some() && !is_issued
        || field.style != Style::Quoted
        || field.value.len() < 20
        || text[field.name.end] != b'"'
        || !Name::new(&text[field.name.clone()]).is_generic()
        || parent(text, field.name.start).is_some_and(|it| it.describes() || it.is_paging());
    let named = named.filter(|(role, _)| *role != Role::Ordinary);
    let before = &text[field.name.start.saturating_sub(MAX_DISTANCE)..field.name.start];
    let is_announced = || {
        ["oken", "ecret", "piKey", "pi_key"]
            .iter()
            .any(|it| contains(before, it))
    };
    let role = || {
        if is_announced() {
            Role::Key
        } else {
            Role::Doubtful
        }
    };
    named.or_else(|| (!is_explained).then(|| (role(), field.name.clone())))
}

/// Whether the session in `field` is a UUID that a login returned: one that ends, or has a user.
pub(super) fn is_login(text: &[u8], field: &Field) -> bool {
    let says_so = |it: Field| {
        let name = Name::new(&text[it.name]);
        ["valid", "expir", "timeout", "username", "user_name"]
            .iter()
            .any(|word| name.as_str().contains(word))
    };
    is_uuid(&text[field.value.clone()]) && fields_in(text, siblings(text, field)).any(says_so)
}

/// Whether the parameter `field` is in the address of a next page: `"nextLink": "…?token=…"`.
fn is_in_paging_link(text: &[u8], field: &Field) -> bool {
    let address = run_start(text, field.name.start, MAX_DISTANCE, |b| {
        b > b' ' && b != b'"'
    });
    let colon = run_start(text, address, 2, |byte| byte == b'"' || byte == b' ');
    let name = text[..colon]
        .strip_suffix(b":")
        .map(|it| name_before(text, it.len()));
    field.style == Style::Assigned && name.is_some_and(|name| Name::new(&text[name]).is_paging())
}

/// Whether `value` is JSON in Base64 that says where a listing goes on, as `{"offset": 20}` does.
fn is_encoded_position(value: &[u8]) -> bool {
    let is_position = |key: &String| {
        ["offset", "after", "last_object", "last_record", "last_id"].contains(&key.as_str())
            || Name::new(key.as_bytes()).is_paging()
    };
    let decoded = || {
        let text = Vec::from_iter(percent_encoding::percent_decode(value).filter_map(
            |it| match it {
                b'=' => None,
                b'+' => Some(b'-'),
                b'/' => Some(b'_'),
                other => Some(other),
            },
        ));
        let json = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        serde_json::from_slice::<serde_json::Map<_, _>>(&json).ok()
    };
    let is_credential = |key: &String| super::is_credential_name(key);
    value.starts_with(b"ey")
        && decoded().is_some_and(|it| it.keys().any(is_position) && !it.keys().any(is_credential))
}

/// Whether what stands around a field called only `key` or `token` shows it to be data: the key
/// of a row, a place in a listing, a coin.
pub(super) fn shows_data(text: &[u8], name: &Name, field: &Field) -> bool {
    let companions: &[&str] = match name.as_str() {
        "key" => &[
            "value",
            "doc_count",
            "count",
            "size",
            "etag",
            "node_id",
            "hash",
            "line",
            "state",
            "region",
            "field_type",
            "rule",
            "bucket",
            "component",
            "content_type",
            "mime_type",
            "filename",
            "file_name",
            "summary",
            "title",
        ],
        "token" => &[
            "symbol",
            "decimals",
            "logprob",
            "start_offset",
            "lamports",
            "amount",
            "parent_token",
            "submitted_at",
            "mint",
        ],
        _ => return false,
    };
    let is_companion = |it: Field| {
        let other = Name::new(&text[it.name]);
        let is_typed = other.as_str().ends_with("_type")
            && !other.as_str().contains("key")
            && !other.as_str().contains("auth");
        companions.contains(&other.as_str()) || is_typed && name.as_str() == "key"
    };
    let is_member = text[field.name.end] == b'"' && field.style == Style::Quoted;
    text[field.name.start] == b'_' && is_member && name.as_str() == "key"
        || is_member && fields_in(text, siblings(text, field)).any(is_companion)
        || name.as_str() == "token" && is_in_paging_link(text, field)
        || name.as_str() == "token" && is_encoded_position(&text[field.value.clone()])
        || parent(text, field.name.start).is_some_and(|it| it.is_paging())
}

/// The name of the JSON object in which `at` lies, if that begins nearby.
fn parent(text: &[u8], at: usize) -> Option<Name> {
    let open = run_start(text, at, MAX_DISTANCE, |byte| byte != b'{' && byte != b'}');
    let before = text[..open].strip_suffix(b"{")?;
    let colon = run_start(text, before.len(), 64, |b| {
        b.is_ascii_whitespace() || b == b'['
    });
    let colon = text[..colon].strip_suffix(b":")?.len();
    Some(Name::new(&text[name_before(text, colon)]))
}

/// The members of the object that goes on at `start`: in braces, up to the first that is an object
/// itself, or in the indented lines that follow.
pub(super) fn members(text: &[u8], start: usize) -> impl Iterator<Item = Field> {
    let text = &text[..text.len().min(start + 16 * MAX_DISTANCE)];
    let range = if text[..start].ends_with(b"{") {
        start..memchr::memchr2(b'{', b'}', &text[start..]).map_or(text.len(), |len| start + len)
    } else {
        block(text, start)
    };
    fields_in(text, range).filter(|field| matches!(field.style, Style::Quoted | Style::Line))
}

/// Whether the `data` at `at` is that of a secret store's entry.
pub(super) fn is_in_stored_secret(text: &[u8], at: usize) -> bool {
    let before = &text[at.saturating_sub(2 * MAX_DISTANCE)..at];
    let around = &text[at - before.len()..text.len().min(at + 2 * MAX_DISTANCE)];
    // Vault's key-value store has its entry in `data.data`.
    let is_entry = parent(text, at).is_some_and(|it| it.as_str() == "data")
        && contains(around, "\"metadata\"");
    // A command that sets one: `curl …/secrets/NAME -d '{"data": …}'`.
    let command = before
        .split(|byte| *byte == b'{')
        .next()
        .unwrap_or_default();
    let is_set = contains(command, "/secrets/");
    is_entry
        || is_set
        || memchr::memmem::find_iter(around, "ecret").any(|clue| {
            let (before, after) = (&around[..clue], &around[clue + "ecret".len()..]);
            let kinds: [&[u8]; 3] = [b"kind\":\"S", b"kind\": \"S", b"kind: S"];
            kinds.iter().any(|kind| before.ends_with(kind))
                || after.starts_with(b"s/")
                    && contains(&after[..after.len().min(128)], "/versions/")
        })
}

/// Whether a JSON Web Key begins or goes on near `at`.
pub(super) fn is_in_web_key(text: &[u8], at: usize) -> bool {
    let around = at.saturating_sub(2048)..text.len().min(at + 4096);
    contains(&text[around], "\"kty")
}
