//! A response as a person reads it: indented and in colour on a terminal, and as its bytes elsewhere.

use std::io::{self, IsTerminal};

use anstyle::AnsiColor;
use echolot_core::body::{Body, BodyError, JsonPath, Kind, Pretty};
use echolot_core::exchange::Response;

use crate::chat::view::{ACCENT, Line, PLAIN, highlight_json};
use crate::exchange_view::head;
use crate::failure::Failure;
use crate::output::{self, BAD, DIM, GOOD, WARN, visible};

/// More than this is not read on a screen, and would take long to colour.
pub const MAX_STYLED_BYTES: u64 = 8 << 20;

/// A body as styled lines that are harmless to a terminal. It must be text that fits in memory.
pub fn body_lines(body: &Body, content_type: Option<&str>) -> Result<Vec<Line>, BodyError> {
    let pretty = body.pretty(content_type)?;
    let (text, style): (_, fn(&str) -> Line) = match &pretty {
        Pretty::Json(text) => (visible(text), highlight_json),
        Pretty::Xml(text) => (visible(text), highlight_xml),
        _ => (visible(&body.text()?).into_owned().into(), |line| {
            Line::plain(line)
        }),
    };
    Ok(text.lines().map(style).collect())
}

/// The status, coloured by its class.
pub fn status_line(response: &Response) -> Line {
    let style = match response.status.code() {
        ..300 => GOOD,
        300..400 => WARN,
        _ => BAD,
    };
    let status = format!("{} {}", response.status, response.reason());
    Line::of(DIM, format!("{} ", response.version)).and(style, status.trim_end())
}

/// The status and the headers.
pub fn head_lines(response: &Response) -> Vec<Line> {
    let headers = response.headers.iter();
    let headers = headers.map(|(name, value)| {
        Line::of(ACCENT, visible(name))
            .and(PLAIN, ": ")
            .and(PLAIN, visible(value))
    });
    std::iter::once(status_line(response))
        .chain(headers)
        .collect()
}

fn highlight_xml(line: &str) -> Line {
    let (mut painted, mut rest) = (Line::default(), line);
    while let Some(start) = rest.find('<') {
        let end = rest[start..]
            .find('>')
            .map_or(rest.len(), |at| start + at + 1);
        let tag = &rest[start..end];
        painted.push(PLAIN, &rest[..start]);
        if tag[1..].starts_with(['!', '?']) {
            painted.push(DIM, tag);
        } else {
            let name = tag.find(' ').unwrap_or(tag.len());
            painted.push(ACCENT, &tag[..name]);
            for (at, piece) in tag[name..].split('"').enumerate() {
                match at % 2 {
                    0 if piece.ends_with('>') => painted.push(ACCENT, piece),
                    0 => painted.push(AnsiColor::Magenta.on_default(), piece),
                    _ if tag[name..].split('"').count() == at + 1 => {
                        painted.push(GOOD, &format!("\"{piece}"))
                    }
                    _ => painted.push(GOOD, &format!("\"{piece}\"")),
                }
            }
        }
        rest = &rest[end..];
    }
    painted.and(PLAIN, rest)
}

fn print_lines(lines: &[Line]) {
    let mut stdout = output::many_lines();
    let written = lines
        .iter()
        .try_for_each(|line| io::Write::write_all(&mut stdout, format!("{line}\n").as_bytes()));
    output::written(written.and_then(|()| io::Write::flush(&mut stdout)));
}

/// Prints the status line and the headers, and an empty line.
pub fn print_head(response: &Response) -> Result<(), BodyError> {
    if !io::stdout().is_terminal() {
        return output::copy(format!("{}\n", head(response, &response.headers, "")).as_bytes());
    }
    print_lines(&[head_lines(response), vec![Line::default()]].concat());
    Ok(())
}

/// Prints a body. A pipe or a file gets its bytes.
pub fn print_body(body: &Body, content_type: Option<&str>) -> Result<(), BodyError> {
    if !io::stdout().is_terminal() || body.len() > MAX_STYLED_BYTES || body.is_binary()? {
        return output::body(body);
    }
    print_lines(&body_lines(body, content_type)?);
    Ok(())
}

/// Parses the value of `--jsonpath`, whose `$` may be left out, as in `.items[0].id`.
pub fn jsonpath(text: &str) -> Result<JsonPath, echolot_core::body::PathError> {
    match text.chars().next() {
        Some('.') if text == "." => Ok(JsonPath::root()),
        Some('.' | '[') => JsonPath::parse(&format!("${text}")),
        Some(first) if first.is_alphabetic() => JsonPath::parse(&format!("$.{text}")),
        _ => JsonPath::parse(text),
    }
}

/// The values at `path`, a line each: a string bare, and any other as JSON.
pub fn selected(body: &Body, path: &JsonPath) -> Result<Vec<(Kind, String)>, Failure> {
    let found = if path.is_singular() {
        Vec::from_iter(body.first(path)?)
    } else {
        body.query(path)?
    };
    if found.is_empty() && path.is_singular() {
        return Err(Failure::failed(format!(
            "the response has nothing for {path}"
        )));
    }
    Ok(found.iter().map(|it| (it.kind, it.text())).collect())
}

/// Prints what [`selected`] found.
pub fn print_selected(values: &[(Kind, String)]) -> Result<(), BodyError> {
    if !io::stdout().is_terminal() {
        return output::copy(lines_of(values).as_bytes());
    }
    let mut lines = Vec::new();
    for (kind, text) in values {
        match kind {
            Kind::String => lines.extend(visible(text).split('\n').map(Line::plain)),
            _ => lines.extend(body_lines(&Body::from(text.clone()), None)?),
        }
    }
    print_lines(&lines);
    Ok(())
}

/// What [`selected`] found, as a pipe gets it.
pub fn lines_of(values: &[(Kind, String)]) -> String {
    values.iter().flat_map(|(_, text)| [text, "\n"]).collect()
}
