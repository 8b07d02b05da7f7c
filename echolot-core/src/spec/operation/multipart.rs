//! Reads a `multipart/*` body that a server received.

use memchr::memmem;

/// One part of the body.
pub(crate) struct FormPart<'a> {
    pub name: String,
    pub file_name: Option<String>,
    pub content: &'a [u8],
}

/// The boundary that a `Content-Type` names.
pub(super) fn boundary(content_type: &str) -> Option<String> {
    parameter(content_type, "boundary").filter(|it| !it.is_empty())
}

/// The parts of `body`, or what is wrong with it.
pub(crate) fn form_parts<'a>(
    content_type: &str,
    body: &'a [u8],
) -> Result<Vec<FormPart<'a>>, &'static str> {
    const UNFINISHED: &str = "ends before its closing boundary";
    let boundary = boundary(content_type).ok_or("has no `boundary` in its Content-Type")?;
    let delimiter = format!("--{boundary}");
    let is_delimiter = |&at: &usize| {
        (at == 0 || body[at - 1] == b'\n')
            && matches!(
                body[at + delimiter.len()..],
                [b'\r' | b'\n' | b' ' | b'\t', ..] | [b'-', b'-', ..]
            )
    };
    let mut starts = memmem::find_iter(body, &delimiter).filter(is_delimiter);
    let mut start = starts.next().ok_or("does not hold its boundary")?;
    let mut parts = Vec::new();
    while !body[start + delimiter.len()..].starts_with(b"--") {
        let end = starts.next().ok_or(UNFINISHED)?;
        parts.push(part(&body[start..end]).ok_or("has a part without an end to its headers")?);
        start = end;
    }
    Ok(parts)
}

/// `bytes` run from the part's delimiter to the next one.
fn part(bytes: &[u8]) -> Option<FormPart<'_>> {
    let (mut rest, mut disposition) = (bytes, String::new());
    loop {
        let (line, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        rest = after;
        let line = String::from_utf8_lossy(line);
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-disposition") => {
                disposition = value.trim().to_owned();
            }
            None if line.trim().is_empty() => break,
            _ => {}
        }
    }
    let content = rest.strip_suffix(b"\r\n").or(rest.strip_suffix(b"\n"));
    Some(FormPart {
        name: parameter(&disposition, "name").unwrap_or_default(),
        file_name: parameter(&disposition, "filename"),
        content: content.unwrap_or(rest),
    })
}

/// The value of `; name=value` or `; name="value"` in a header.
fn parameter(header: &str, name: &str) -> Option<String> {
    let mut rest = header.split_once(';')?.1;
    loop {
        let (key, after) = rest.split_once('=')?;
        let after = after.trim_start();
        let (value, length) = match crate::body::quoted_len(after) {
            Some(length) if after.starts_with('"') => {
                (after[1..length - 1].replace("\\\"", "\""), length)
            }
            _ => {
                let length = after.find(';').unwrap_or(after.len());
                (after[..length].trim().to_owned(), length)
            }
        };
        if key.trim().eq_ignore_ascii_case(name) {
            return Some(value);
        }
        rest = after[length..].split_once(';')?.1;
    }
}
