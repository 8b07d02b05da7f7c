//! YAML 1.2 events into an arena, with the exact extent of each value.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Options, Parser, ScalarStyle, StructureStyle};

use super::build::{Builder, MAX_DEPTH, too_deep};
use super::json::is_number;
use super::tree::{Arena, Kind, SyntaxError};

/// How many values all aliases of a document may stand for.
const MAX_ALIASED: u64 = 5_000_000;

/// What a value amounts to once its aliases are written out.
#[derive(Clone, Copy)]
struct Extent {
    values: u64,
    height: usize,
}

const SCALAR: Extent = Extent {
    values: 1,
    height: 0,
};

struct Open {
    anchor: usize,
    extent: Extent,
    merges: bool,
}

struct Reader<'a> {
    text: &'a str,
    builder: Builder<'a>,
    open: Vec<Open>,
    anchors: HashMap<usize, (u32, Extent)>,
    aliased: u64,
}

pub(super) fn parse(text: &str) -> Result<Arena, SyntaxError> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut reader = Reader {
        text,
        builder: Builder::new(text),
        open: Vec::new(),
        anchors: HashMap::new(),
        aliased: 0,
    };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| SyntaxError {
            line: error.marker().line(),
            column: error.marker().col() + 1,
            message: error.info(),
        })?;
        reader.take(event, span.byte_range().unwrap_or_default())?;
    }
    if reader.builder.arena.slots.is_empty() {
        reader.builder.push_decoded(Kind::Null, 0..0, "null");
    }
    Ok(reader.builder.arena)
}

impl Reader<'_> {
    fn take(&mut self, event: Event<'_>, span: Range<usize>) -> Result<(), SyntaxError> {
        self.builder.check_room(span.start)?;
        let error = |message: &str| Err(SyntaxError::at(self.text, span.start, message));
        let is_key = self
            .builder
            .parent()
            .is_some_and(|(parent, children)| parent.kind == Kind::Map && children.len() % 2 == 0);
        if event.is_node() && self.open.is_empty() && !self.builder.arena.slots.is_empty() {
            // A closing `---` is harmless; a second document would be ignored without a word.
            return match event.scalar() {
                Some(("" | "~", _)) => Ok(()),
                _ => error("a second YAML document begins here; keep one document a file"),
            };
        }
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let plain = matches!(style, ScalarStyle::Plain { .. })
                    && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                if let Some(open) = self.open.last_mut() {
                    open.merges |= is_key && plain && value == "<<";
                }
                let id = self.scalar(&value, style, plain && !is_key, span);
                // Long text weighs as many values, so that aliases cannot multiply it without bound.
                self.finish(
                    id,
                    anchor_id,
                    Extent {
                        values: 1 + value.len() as u64 / 64,
                        ..SCALAR
                    },
                );
            }
            Event::Alias { anchor_id, .. } => {
                let Some(&(target, extent)) = self.anchors.get(&anchor_id) else {
                    return error("this alias stands inside the value that it names; use `$ref`");
                };
                self.aliased += extent.values;
                if self.aliased > MAX_ALIASED {
                    return error(&format!(
                        "the aliases stand for more than {MAX_ALIASED} values"
                    ));
                }
                if self.builder.depth() + extent.height > MAX_DEPTH {
                    return Err(too_deep(self.text, span.start));
                }
                let lead = self.lead(span.start);
                let id = match (is_key, extent.height) {
                    (false, _) => self.builder.push(Kind::Alias, span, target as usize..0),
                    (true, 0) => {
                        let name = self.builder.arena.text(self.text, target).to_owned();
                        self.builder.push_decoded(Kind::String, span, &name)
                    }
                    (true, _) => return error("a key must be text"),
                };
                self.builder.slot(id).lead = lead as u32;
                self.finish(id, 0, extent);
            }
            Event::MappingStart { .. } | Event::SequenceStart { .. } if is_key => {
                return error(
                    "a key must be text; put quotes around a value that begins with `{{`",
                );
            }
            Event::MappingStart {
                style, anchor_id, ..
            } => self.begin(Kind::Map, style, anchor_id, span.start)?,
            Event::SequenceStart {
                style, anchor_id, ..
            } => self.begin(Kind::List, style, anchor_id, span.start)?,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.end(span),
            _ => {}
        }
        Ok(())
    }

    /// The offset just after the `:` or `-` that introduces the value about to be added.
    fn lead(&self, start: usize) -> usize {
        let Some((parent, children)) = self.builder.parent() else {
            return 0;
        };
        let previous = children
            .last()
            .map(|&id| self.builder.arena.slots[id as usize].end);
        match parent.kind {
            Kind::Map if children.len() % 2 == 1 => {
                after(self.text, previous.unwrap_or(0) as usize, b':')
            }
            Kind::List if parent.block => {
                after(self.text, previous.unwrap_or(parent.lead) as usize, b'-')
            }
            _ => start,
        }
    }

    fn scalar(
        &mut self,
        value: &str,
        style: ScalarStyle,
        typed: bool,
        mut span: Range<usize>,
    ) -> u32 {
        let lead = self.lead(span.start);
        let block = matches!(
            style,
            ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }
        );
        let source = self.text.get(span.clone()).unwrap_or_default();
        let absent = matches!(style, ScalarStyle::Plain { .. })
            && (value.is_empty() || value == "~" && source != "~");
        if absent {
            span = lead..lead;
        } else if block {
            span = block_span(self.text, lead, span.end, value);
        }
        let (kind, text) = if typed {
            resolve(value)
        } else {
            (Kind::String, value.into())
        };
        let id = if source == text && !absent && !block {
            self.builder.push(kind, span.clone(), span)
        } else {
            self.builder.push_decoded(kind, span, &text)
        };
        let slot = self.builder.slot(id);
        (slot.lead, slot.block) = (lead as u32, block);
        id
    }

    fn begin(
        &mut self,
        kind: Kind,
        style: StructureStyle,
        anchor: usize,
        start: usize,
    ) -> Result<(), SyntaxError> {
        let lead = self.lead(start);
        let id = self.builder.open(kind, start)?;
        let slot = self.builder.slot(id);
        (slot.lead, slot.block) = (lead as u32, style == StructureStyle::Block);
        self.open.push(Open {
            anchor,
            extent: Extent {
                values: 1,
                height: 1,
            },
            merges: false,
        });
        Ok(())
    }

    fn end(&mut self, span: Range<usize>) {
        let (Some(open), Some((parent, children))) = (self.open.pop(), self.builder.parent())
        else {
            return;
        };
        let slot = |id: &u32| self.builder.arena.slots[*id as usize];
        let bracketed = !parent.block && self.text[parent.start as usize..].starts_with(['{', '[']);
        let (start, end) = match (children.first().map(slot), children.last().map(slot)) {
            (Some(first), Some(last)) if !bracketed => {
                let start = if parent.kind == Kind::List {
                    first.lead.saturating_sub(1)
                } else {
                    first.start
                };
                (start, last.end as usize)
            }
            _ => (parent.start, self.text.ceil_char_boundary(span.start + 1)),
        };
        let id = self.builder.close(end, open.merges);
        self.builder.slot(id).start = start;
        self.finish(id, open.anchor, open.extent);
    }

    fn finish(&mut self, id: u32, anchor: usize, extent: Extent) {
        if anchor != 0 {
            self.anchors.insert(anchor, (id, extent));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.extent.values += extent.values;
            parent.extent.height = parent.extent.height.max(extent.height + 1);
        }
    }
}

/// The offset of the next token that is no comment, anchor, tag or document marker.
pub(super) fn next_token(text: &str, mut at: usize) -> usize {
    let bytes = text.as_bytes();
    let run = |at: usize, goes_on: fn(&u8) -> bool| {
        bytes[at..].iter().take_while(|byte| goes_on(byte)).count()
    };
    loop {
        at += match bytes.get(at) {
            Some(b' ' | b'\t' | b'\r' | b'\n') => 1,
            Some(b'#') => run(at, |byte| *byte != b'\n'),
            Some(b'&' | b'!') => run(at, |byte| !byte.is_ascii_whitespace()),
            Some(b'-') if bytes[at..].starts_with(b"---") => 3,
            _ => return at,
        };
    }
}

/// The offset after `indicator` if that is the next token, or else `from`.
fn after(text: &str, from: usize, indicator: u8) -> usize {
    let at = next_token(text, from);
    if text.as_bytes().get(at) == Some(&indicator) {
        at + 1
    } else {
        from
    }
}

/// From a block scalar's `|` or `>` to the end of its last line.
fn block_span(text: &str, lead: usize, end: usize, value: &str) -> Range<usize> {
    let start = next_token(text, lead);
    let written = &text[start..end.max(start)];
    let header = written.split_whitespace().next().unwrap_or_default();
    let length = if header.contains('+') && value.ends_with('\n') {
        let lines = &written[..written.rfind('\n').unwrap_or(written.len())];
        lines.strip_suffix('\r').unwrap_or(lines).len()
    } else {
        let content = written.trim_end_matches([' ', '\t', '\r', '\n']).len();
        content
            + written[content..]
                .find(['\r', '\n'])
                .unwrap_or(written.len() - content)
    };
    start..start + length
}

/// The type of a plain scalar in YAML's core schema, and its text as JSON writes it.
pub(super) fn resolve(plain: &str) -> (Kind, Cow<'_, str>) {
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => (Kind::Null, "null".into()),
        "true" | "True" | "TRUE" => (Kind::Bool, "true".into()),
        "false" | "False" | "FALSE" => (Kind::Bool, "false".into()),
        _ if !plain.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            (Kind::String, plain.into())
        }
        _ if is_number(plain) => (Kind::Number, plain.into()),
        _ => json_number(plain).map_or((Kind::String, plain.into()), |number| {
            (Kind::Number, number.into())
        }),
    }
}

/// A number that only YAML can write (`0x1F`, `+1`, `.5`, `007`), in JSON's spelling.
fn json_number(plain: &str) -> Option<String> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = plain.strip_prefix(prefix) {
            return u128::from_str_radix(digits, radix)
                .ok()
                .map(|number| number.to_string());
        }
    }
    let sign = if plain.starts_with('-') { "-" } else { "" };
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(plain);
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty() && fraction.is_empty() || whole.contains('-') {
        return None;
    }
    let whole = Some(whole.trim_start_matches('0'))
        .filter(|whole| !whole.is_empty())
        .unwrap_or("0");
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{sign}{whole}{point}{fraction}{exponent}")).filter(|number| is_number(number))
}
