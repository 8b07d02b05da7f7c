//! Reads a name and its value around a separator, in whatever syntax they are written: JSON (also
//! inside a string), YAML, TOML, XML, forms, URLs, headers, env files and code.
//!
//! It reads outwards from one place and knows nothing of the document, so it works on any piece
//! of any text.

use std::ops::Range;

use super::marks::in_run;
use super::names::MAX_NAME;
use super::values::{is_one_of, run_end, run_start};

const MAX_BLANKS: usize = 64;

/// Words that belong to the name after them, in prose.
const QUALIFIERS: &[&str] = &[
    "api ", "access ", "secret ", "private ", "auth ", "page ", "public ", "next ",
];

/// The quotes that are not made of a quote character.
const ESCAPED_QUOTES: [&[u8]; 2] = [b"&quot;", b"%22"];

/// How a value is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// In quotes or in an element.
    Quoted,
    /// Without quotes after a quoted name: a JSON number.
    Number,
    /// After `=`.
    Assigned,
    /// The rest of a line that begins with the name.
    Line,
    /// After `name: ` or `name = ` in the middle of a line, which may be prose or code.
    Word,
    /// After `name:` with no space, which may be a scope or a resource's name.
    Joined,
    /// A list, at its first item, or whatever the next lines hold.
    List,
    /// An object, at its first member.
    Object,
}

pub(super) struct Field {
    pub name: Range<usize>,
    pub value: Range<usize>,
    pub style: Style,
}

pub(super) fn blank_end(text: &[u8], from: usize) -> usize {
    run_end(text, from, |byte| byte.is_ascii_whitespace())
}

/// Where the name before `separator` ends, without its quote or bracket.
#[inline(always)]
pub(super) fn name_end(text: &[u8], separator: usize) -> usize {
    match text[..separator] {
        [.., b'a'..=b'z', b'"'] => separator - 1,
        [.., b'a'..=b'z'] => separator,
        _ => uncommon_name_end(text, separator),
    }
}

fn uncommon_name_end(text: &[u8], separator: usize) -> usize {
    let mut end = run_start(text, separator, MAX_BLANKS, |b| b == b' ' || b == b'\t');
    for _ in 0..2 {
        end -= match text[..end] {
            [.., b'"' | b'\''] => end - run_start(text, end - 1, 7, |byte| byte == b'\\'),
            [.., b']'] => 1,
            [.., b'%', b'5', b'D' | b'd'] | [.., b'%', b'2', b'2'] => 3,
            [.., b'&', b'q', b'u', b'o', b't', b';'] => 6,
            _ => break,
        };
    }
    end
}

/// How many bytes at `start` are the rest of an escape that began just before: the `n` of `\n`.
pub(super) fn escape_rest(text: &[u8], start: usize) -> usize {
    match (text[..start].last(), &text[start..]) {
        (Some(b'\\'), [b'u', b'0', b'0', _, _, ..]) => 5,
        (Some(b'\\'), [b'n' | b'r' | b't', ..]) => 1,
        (Some(b'%'), [b'0'..=b'7', low, ..]) if low.is_ascii_hexdigit() => 2,
        _ => 0,
    }
}

/// The name before `separator`, with its spaces if it is in quotes or begins a line.
pub(super) fn name_before(text: &[u8], separator: usize) -> Range<usize> {
    let end = name_end(text, separator);
    let in_name = |byte: u8| in_run(byte) || byte == b'.';
    let start = run_start(text, end, MAX_NAME, in_name);
    let start = end.min(start + escape_rest(text, start));
    let spaced = run_start(text, start, 24, |byte| in_name(byte) || byte == b' ');
    let spaced = run_end(&text[..start], spaced, |byte| byte == b' ');
    let is_key = matches!(text.get(end), Some(b'"' | b'\\')) && text[..spaced].ends_with(b"\"");
    let is_caption = text[separator] == b':' && matches!(text[..spaced], [] | [.., b'\n']);
    let qualifier = &text[run_start(text, start.saturating_sub(1), 8, in_run)..start];
    let start = if is_key
        || is_caption
            && text[spaced..end]
                .first()
                .is_some_and(u8::is_ascii_uppercase)
    {
        spaced
    } else if is_one_of(qualifier, QUALIFIERS) {
        start - qualifier.len()
    } else {
        start
    };
    run_end(&text[..end], start, |byte| byte == b'-')..end
}

/// The field whose separator is `text[separator]`.
pub(super) fn field_at(text: &[u8], separator: Range<usize>) -> Option<Field> {
    let name = name_before(text, separator.start);
    if name.is_empty() {
        return None;
    }
    let (value, style) = match text[separator.start..] {
        [b'>', ..] => (element_text(text, &name, separator.end)?, Style::Quoted),
        [b'=', b'=', ..] | [b':', b':', ..] | [b':', b'/', b'/', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => {
            value_after(text, &name, separator.start..separator.end + 1)?
        }
        _ => value_after(text, &name, separator)?,
    };
    Some(Field { name, value, style })
}

/// The fields in `range`, one after another.
pub(super) fn fields_in(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Field> {
    let (text, mut from) = (&text[..range.end], range.start);
    std::iter::from_fn(move || {
        loop {
            let at = from + memchr::memchr3(b':', b'=', b'>', text.get(from..)?)?;
            from = at + 1;
            if let Some(field) = field_at(text, at..at + 1) {
                from = from.max(field.value.end);
                return Some(field);
            }
        }
    })
}

fn value_after(
    text: &[u8],
    name: &Range<usize>,
    separator: Range<usize>,
) -> Option<(Range<usize>, Style)> {
    let is_colon = text[separator.start] == b':' || text[separator.start..].starts_with(b"%3A");
    let is_quoted_name = matches!(text[name.end], b'"' | b'\'' | b'\\' | b'&')
        || text[name.end..].starts_with(b"%22");
    let is_spaced = text[separator.start - 1] == b' ';
    let start = if is_quoted_name {
        blank_end(text, separator.end)
    } else if is_colon || is_spaced {
        run_end(text, separator.end, |byte| byte == b' ' || byte == b'\t')
    } else {
        separator.end
    };
    if let Some((value, _)) = quoted(text, start, !is_quoted_name) {
        return Some((value, Style::Quoted));
    }
    let begins_line = begins_line(text, name.start) && !text[name.clone()].contains(&b' ');
    Some(match text[start..] {
        [b'{', b'{', ..] if !is_quoted_name => return None,
        [b'[', ..] if is_colon || is_spaced => (start + 1..start + 1, Style::List),
        [b'{', ..] if is_colon => (start + 1..start + 1, Style::Object),
        _ if is_quoted_name => {
            let end = run_end(text, start, |b| b.is_ascii_digit() || b"-+.eE".contains(&b));
            (start..end, Style::Number)
        }
        [b'|' | b'>', b'\r' | b'\n' | b'-' | b'+', ..] if is_colon => {
            (block(text, start), Style::Quoted)
        }
        [b'\r' | b'\n', ..] if is_colon => (start..start, Style::List),
        _ if is_colon && start == separator.end => (
            start..run_end(text, start, |b| in_run(b) || b"+/=.".contains(&b)),
            Style::Joined,
        ),
        _ if (is_colon || is_spaced) && begins_line => (line(text, start), Style::Line),
        _ if is_colon || is_spaced => (line(text, start), Style::Word),
        _ => (
            assigned(text, name, separator, begins_line),
            Style::Assigned,
        ),
    })
}

/// Whether only indentation, a list's dash or an opening quote stands before `at` in its line.
fn begins_line(text: &[u8], at: usize) -> bool {
    let start = run_start(text, at, MAX_BLANKS, |byte| b" \t-<>".contains(&byte));
    let before = &text[..start];
    matches!(before, [] | [.., b'\n' | b'"' | b'\''] | [.., b'\\', b'n'])
        || before.ends_with(b"export")
}

/// The text in the quotes that open at `start`, and where they end. With `may_close`, the quote
/// may as well close a string in which the name stands, as in `"/a?token=","b"`.
pub(super) fn quoted(text: &[u8], start: usize, may_close: bool) -> Option<(Range<usize>, usize)> {
    let rest = &text[start..];
    if let Some(quote) = ESCAPED_QUOTES.into_iter().find(|it| rest.starts_with(it)) {
        let start = start + quote.len();
        let end = start + memchr::memmem::find(&text[start..], quote)?;
        return Some((start..end, end + quote.len()));
    }
    let slashes = run_end(text, start, |byte| byte == b'\\') - start;
    let quote = *rest.get(slashes).filter(|byte| b"\"'`".contains(byte))?;
    let start = start + slashes + 1;
    let closes = |byte: &u8| byte.is_ascii_whitespace() || b",:;)]}>".contains(byte);
    if may_close && text.get(start).is_none_or(closes) {
        return None;
    }
    // Quotes stand behind no backslash in plain JSON, behind one in JSON inside a string, and
    // behind three a level further in.
    let period = 2 * (slashes + 1);
    let end = memchr::memchr2_iter(quote, b'\n', &text[start..])
        .find_map(|at| {
            let before = text[start..start + at].iter().rev();
            let run = before.take_while(|&&byte| byte == b'\\').count() % period;
            (run <= slashes).then(|| start + at - run)
        })
        .unwrap_or(text.len());
    Some((start..end, text.len().min(end + slashes + 1)))
}

/// Where the bytes that are `within` end. An escaped slash or letter belongs to them.
fn unquoted_end(text: &[u8], mut end: usize, within: impl Fn(u8) -> bool) -> usize {
    loop {
        end = run_end(text, end, |byte| {
            within(byte) && byte != b'\\' && byte != b'"'
        });
        match text[end..] {
            [b'\\', b'u', b'0', b'0', b'2', b'6' | b'2' | b'7', ..] => return end,
            // Go writes every `<` in JSON so.
            [b'\\', b'u', b'0', b'0', b'3', b'c' | b'C', ..] if !within(b'<') => return end,
            [b'\\', b'/' | b'u', ..] => end += 2,
            _ => return end,
        }
    }
}

/// `range` without the punctuation that closes a sentence, a call or a quotation.
fn trimmed(text: &[u8], range: Range<usize>) -> Range<usize> {
    let value = &text[range.clone()];
    let closes = |byte: u8| match byte {
        b')' => !value.contains(&b'('),
        b']' => !value.contains(&b'['),
        b'}' => !value.contains(&b'{'),
        b'.' => !value.ends_with(b"..."),
        _ => b" \t,;'`".contains(&byte),
    };
    range.start..run_start(text, range.end, range.len().min(8), closes)
}

/// The word at `start`, up to white space.
pub(super) fn word(text: &[u8], start: usize) -> Range<usize> {
    trimmed(
        text,
        start..unquoted_end(text, start, |byte| byte > b' ' && byte != b'<'),
    )
}

/// The rest of the line or quotation, without a comment.
fn line(text: &[u8], start: usize) -> Range<usize> {
    let end = unquoted_end(text, start, |byte| byte != b'\r' && byte != b'\n');
    let ends_early = |pair: &[u8]| matches!(pair, b" #" | b"' " | b"</" | b"` ");
    let early = text[start..end].windows(2).position(ends_early);
    trimmed(text, start..early.map_or(end, |at| start + at))
}

/// The indented lines after the one in which `start` lies.
pub(super) fn block(text: &[u8], start: usize) -> Range<usize> {
    let line_end = |from| run_end(text, from, |byte| byte != b'\n');
    let indent =
        |newline: usize| run_end(text, text.len().min(newline + 1), |b| b == b' ') - newline;
    let mut end = line_end(start);
    let (first, depth) = (end + indent(end), indent(end));
    while end < text.len() && depth > 1 && indent(end) >= depth {
        end = line_end(end + 1);
    }
    first.min(end)..end
}

/// The value after `name=`. What ends it depends on what the name stands in.
fn assigned(
    text: &[u8],
    name: &Range<usize>,
    separator: Range<usize>,
    begins_line: bool,
) -> Range<usize> {
    let start = separator.end;
    let is_env = begins_line && !text[name.clone()].iter().any(u8::is_ascii_lowercase);
    let ends: &[u8] = match text[..name.start] {
        _ if is_env => b"",
        [.., b'a', b'm', b'p', b';'] => b"&<>;#",
        [.., b';'] | [.., b';', b' '] if text[name.clone()].eq_ignore_ascii_case(b"jsessionid") => {
            b";<?#"
        }
        [.., b';'] | [.., b';', b' '] => b";<",
        [.., b','] => b",&<>;",
        _ => b"&<>;#",
    };
    if matches!(text.get(start), Some(b'<')) {
        return start..start;
    }
    let mut end = unquoted_end(text, start, |byte| byte > b' ' && !ends.contains(&byte));
    // In `a=1,b=2` the comma ends the value.
    let begins_field = |comma: &usize| {
        let name_end = run_end(text, start + comma + 1, |byte| in_run(byte) || byte == b'.');
        text.get(name_end) == Some(&b'=') && name_end + 2 < end
    };
    end = memchr::memchr_iter(b',', &text[start..end])
        .find(begins_field)
        .map_or(end, |at| start + at);
    if text[separator.start] == b'%' {
        end = memchr::memmem::find(&text[start..end], b"%26").map_or(end, |at| start + at);
    }
    trimmed(text, start..end)
}

/// The text of the element whose opening tag ends at `start`. `name` is the tag's name, or the
/// value of its last attribute: `<entry key="password">`.
fn element_text(text: &[u8], name: &Range<usize>, start: usize) -> Option<Range<usize>> {
    let tag = run_start(text, name.start, 16, |byte| in_run(byte) || byte == b':');
    let before = &text[..run_start(text, name.start, 2, |byte| b"\"'\\".contains(&byte))];
    let opens =
        text[..tag].ends_with(b"<") || before.ends_with(b"name=") || before.ends_with(b"key=");
    opens.then(|| element_content(text, start)).flatten()
}

/// The name of the element whose opening tag, which may have attributes, ends before `start`.
pub(super) fn tag_before(text: &[u8], start: usize) -> Option<Range<usize>> {
    let name = run_start(text, start.checked_sub(1)?, 512, |byte| {
        byte != b'<' && byte != b'>'
    });
    let end = run_end(text, name, |byte| in_run(byte) || byte == b':');
    text[..name]
        .ends_with(b"<")
        .then(|| run_start(text, end, MAX_NAME, in_run)..end)
}

/// The text from `start` to the closing tag, which must be the next tag.
pub(super) fn element_content(text: &[u8], start: usize) -> Option<Range<usize>> {
    let start = blank_end(text, start);
    if text[start..].starts_with(b"<![CDATA[") {
        let start = start + "<![CDATA[".len();
        return Some(start..run_end(text, start, |byte| byte != b']'));
    }
    let end = run_end(text, start, |byte| !b"<>\"".contains(&byte));
    let closes = text[end..].starts_with(b"</") || text[end..].starts_with(b"<\\/");
    closes.then(|| start..start + text[start..end].trim_ascii_end().len())
}

/// The strings and numbers of the list that goes on at `at`, in brackets or in lines with dashes.
pub(super) fn items(text: &[u8], mut at: usize) -> impl Iterator<Item = Range<usize>> {
    let in_brackets = text[..at].ends_with(b"[");
    std::iter::from_fn(move || {
        at = blank_end(text, at);
        if !in_brackets {
            text[at..].strip_prefix(b"- ")?;
            at += 2;
        }
        let (item, end) = quoted(text, at, false).unwrap_or_else(|| {
            let end = run_end(text, at, |b| b > b' ' && !b",[]{}\"\\".contains(&b));
            (at..end, end)
        });
        if end == at || text[item.clone()].ends_with(b":") {
            return None;
        }
        at = end + usize::from(text.get(end) == Some(&b','));
        Some(item)
    })
}
