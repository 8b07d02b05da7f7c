//! JSON and XML, indented for reading. Only white space changes: numbers keep their digits, and
//! keys their order.

use super::{Body, BodyError, JsonPath};

/// Deeper levels are not indented further, so that the result stays near the size of the body.
const MAX_INDENTED_LEVELS: usize = 32;

/// A body's text, laid out for a person.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pretty {
    /// Indented JSON.
    Json(String),
    /// Indented XML.
    Xml(String),
    /// Anything else, as it is.
    Text(String),
}

impl Body {
    /// The text, indented if it is JSON or XML. Many servers name a wrong type for JSON, so
    /// `content_type` only tells XML from HTML.
    pub fn pretty(&self, content_type: Option<&str>) -> Result<Pretty, BodyError> {
        let text = self.text()?;
        let start = text.trim_start();
        if start.starts_with(['{', '[']) && self.scan(&JsonPath::root(), |_| Ok(())).is_ok() {
            return Ok(Pretty::Json(indent_json(&text)));
        }
        let is_xml = start.starts_with("<?xml")
            || start.starts_with('<') && content_type.is_some_and(|it| it.contains("xml"));
        Ok(
            match is_xml.then(|| indent_xml(start.trim_end())).flatten() {
                Some(xml) => Pretty::Xml(xml),
                None => Pretty::Text(text.into_owned()),
            },
        )
    }
}

fn new_line(text: &mut String, depth: usize) {
    text.push('\n');
    text.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENTED_LEVELS)));
}

/// Valid JSON with a line for each key and item.
pub(crate) fn indent_json(json: &str) -> String {
    let (mut text, mut depth) = (String::with_capacity(json.len()), 0_usize);
    let mut marks = json.chars().peekable();
    while let Some(mark) = marks.next() {
        match mark {
            '"' => {
                text.push(mark);
                while let Some(inner) = marks.next() {
                    text.push(inner);
                    match inner {
                        '\\' => text.extend(marks.next()),
                        '"' => break,
                        _ => {}
                    }
                }
            }
            '{' | '[' => {
                text.push(mark);
                while marks.next_if(char::is_ascii_whitespace).is_some() {}
                match marks.next_if(|next| matches!(next, '}' | ']')) {
                    Some(close) => text.push(close),
                    None => {
                        depth += 1;
                        new_line(&mut text, depth);
                    }
                }
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                new_line(&mut text, depth);
                text.push(mark);
            }
            ',' => {
                text.push(mark);
                new_line(&mut text, depth);
            }
            ':' => text += ": ",
            _ if mark.is_ascii_whitespace() => {}
            _ => text.push(mark),
        }
    }
    text
}

/// The length of the tag, comment, character data or text that `xml` starts with.
fn piece_length(xml: &str) -> Option<usize> {
    let until = |end: &str| Some(xml.find(end)? + end.len());
    if xml.starts_with("<!--") {
        until("-->")
    } else if xml.starts_with("<![CDATA[") {
        until("]]>")
    } else if xml.starts_with('<') {
        let mut quote = None;
        let end = xml.find(|c| {
            match quote {
                Some(open) if open == c => quote = None,
                None if c == '"' || c == '\'' => quote = Some(c),
                _ => {}
            }
            quote.is_none() && c == '>'
        });
        Some(end? + 1)
    } else {
        Some(xml.find('<').unwrap_or(xml.len()))
    }
}

/// A line for each element. One that holds text stays as it is from there on, since its spaces
/// matter. `None` if the tags do not add up.
fn indent_xml(mut xml: &str) -> Option<String> {
    let (mut text, mut depth) = (String::with_capacity(xml.len()), 0_usize);
    // The depth of the element whose content is being copied, and whether one has just opened.
    let (mut copying, mut has_opened) = (None, false);
    while !xml.is_empty() {
        let (piece, rest) = xml.split_at(piece_length(xml)?);
        let closes = piece.starts_with("</");
        let is_text = !piece.starts_with('<') || piece.starts_with("<![CDATA[");
        let opens =
            !(is_text || closes || piece.ends_with("/>") || piece[1..].starts_with(['!', '?']));
        xml = rest;
        if copying.is_none() && piece.trim().is_empty() && !(has_opened && rest.starts_with("</")) {
            continue;
        }
        if is_text {
            copying.get_or_insert(depth);
        }
        depth = depth.checked_sub(usize::from(closes))?;
        if copying.is_none() && !text.is_empty() && !(closes && has_opened) {
            new_line(&mut text, depth);
        }
        text += piece;
        copying = copying.filter(|level| *level <= depth);
        depth += usize::from(opens);
        has_opened = opens;
    }
    (depth == 0).then_some(text)
}
