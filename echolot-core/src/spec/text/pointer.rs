//! JSON pointers (RFC 6901), plain or as the fragment of a `$ref`.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// The segments of a plain pointer; `None` unless it is empty or begins with `/`.
pub fn split(pointer: &str) -> Option<Vec<Cow<'_, str>>> {
    if pointer.is_empty() {
        return Some(Vec::new());
    }
    let unescape = |segment| match segment {
        escaped if str::contains(escaped, '~') => {
            Cow::Owned(escaped.replace("~1", "/").replace("~0", "~"))
        }
        plain => Cow::Borrowed(plain),
    };
    Some(
        pointer
            .strip_prefix('/')?
            .split('/')
            .map(unescape)
            .collect(),
    )
}

/// The segments of a pointer as a person or a model writes it: plain, or copied from a `$ref`.
pub fn parse(pointer: &str) -> Result<Vec<String>, String> {
    let plain = match pointer.strip_prefix('#') {
        Some(fragment) => percent_decode_str(fragment).decode_utf8_lossy(),
        None => pointer.into(),
    };
    let segments = split(if plain == "/" { "" } else { &plain });
    let segments = segments.ok_or("a JSON pointer begins with `/`, as in /paths/~1pets/get")?;
    Ok(segments.into_iter().map(Cow::into_owned).collect())
}

pub fn push(pointer: &mut String, segment: &str) {
    pointer.push('/');
    pointer.push_str(&segment.replace('~', "~0").replace('/', "~1"));
}

pub fn join<S: AsRef<str>>(segments: &[S]) -> String {
    let mut pointer = String::new();
    for segment in segments {
        push(&mut pointer, segment.as_ref());
    }
    pointer
}

/// The list position that a segment names.
pub fn index(segment: &str) -> Option<usize> {
    segment
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| segment.parse().ok())?
}

/// Says why `rest[0]` is not in `parent`, and what the writer may have meant.
pub fn missing(parent: super::Node<'_>, rest: &[String]) -> String {
    let (place, wanted) = (parent.pointer(), rest.first().map_or("", String::as_str));
    let shown = if place.is_empty() {
        "the document"
    } else {
        &place
    };
    if let Some(meant) = unescaped_key(parent, rest) {
        return format!("write `/` inside a key as `~1`: {place}{meant}");
    }
    match parent.kind() {
        super::Kind::List => format!(
            "{shown} is a list of {}, numbered from 0; `-` adds at its end",
            parent.len()
        ),
        super::Kind::Map => {
            let keys = || parent.entries().map(|(key, _)| key);
            let mut near = crate::workspace::near_matches(wanted, keys());
            let label = if near.is_empty() {
                "it has"
            } else {
                "did you mean"
            };
            if near.is_empty() {
                near = keys().take(12).map(str::to_owned).collect();
            }
            let near: Vec<String> = near
                .iter()
                .map(|key| join(&[key])[1..].to_owned())
                .collect();
            let more = if label == "it has" && parent.len() > near.len() {
                ", …"
            } else {
                ""
            };
            if near.is_empty() {
                format!("{shown} is empty")
            } else {
                format!(
                    "{shown} has no `{wanted}`; {label}: {}{more}",
                    near.join(", ")
                )
            }
        }
        kind => format!("{shown} is {}, which has no `{wanted}`", kind.noun()),
    }
}

/// The right spelling of `rest`, if it begins with a key of `parent` whose slashes were left bare.
pub fn unescaped_key(parent: super::Node<'_>, rest: &[String]) -> Option<String> {
    (1..=rest.len().min(16)).rev().find_map(|taken| {
        let joined = rest[..taken].join("/");
        let key = [format!("/{joined}"), joined]
            .into_iter()
            .find(|key| key.contains('/') && parent.get(key).is_some())?;
        Some(join(&[key]) + &join(&rest[taken..]))
    })
}
