//! JSON text into an arena. `serde_json` keeps neither positions nor the digits of numbers.

use super::build::Builder;
use super::tree::{Arena, Kind, SyntaxError};

pub(super) fn parse(text: &str) -> Result<Arena, SyntaxError> {
    let mut parser = Parser {
        text,
        at: 0,
        builder: Builder::new(text),
    };
    parser.value()?;
    match parser.peek() {
        None => Ok(parser.builder.arena),
        Some(_) => Err(parser.expected("the end of the document")),
    }
}

/// Whether `text` is a number by JSON's grammar.
pub(super) fn is_number(text: &str) -> bool {
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let text = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && digits(fraction)
        && digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    builder: Builder<'a>,
}

impl Parser<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        loop {
            match *bytes.get(self.at)? {
                b' ' if bytes[self.at..].starts_with(b"        ") => self.at += 8,
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> SyntaxError {
        let found = match self.text[self.at..].chars().next() {
            Some('/') => "a comment, which JSON does not allow".to_owned(),
            Some(found) => format!("`{}`", found.escape_debug()),
            None => "the end of the document".to_owned(),
        };
        SyntaxError::at(
            self.text,
            self.at,
            format!("expected {what}, found {found}"),
        )
    }

    fn value(&mut self) -> Result<(), SyntaxError> {
        self.builder.check_room(self.at)?;
        match self.peek() {
            Some(b'"') => self.string(),
            Some(b'{') => self.collection(Kind::Map, b'}'),
            Some(b'[') => self.collection(Kind::List, b']'),
            _ => self.word(),
        }
    }

    fn collection(&mut self, kind: Kind, closer: u8) -> Result<(), SyntaxError> {
        self.builder.open(kind, self.at)?;
        self.at += 1;
        let mut closed = self.eat(closer);
        while !closed {
            if kind == Kind::Map {
                if self.peek() != Some(b'"') {
                    return Err(self.expected("a key in double quotes"));
                }
                self.string()?;
                if !self.eat(b':') {
                    return Err(self.expected("`:`"));
                }
            }
            self.value()?;
            closed = self.eat(closer);
            let comma = self.at;
            if !closed && !self.eat(b',') {
                return Err(self.expected(&format!("`,` or `{}`", char::from(closer))));
            }
            if !closed && self.peek() == Some(closer) {
                let problem = "a trailing comma, which JSON does not allow; remove it";
                return Err(SyntaxError::at(self.text, comma, problem));
            }
        }
        self.builder.close(self.at, false);
        Ok(())
    }

    fn string(&mut self) -> Result<(), SyntaxError> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let (mut at, mut escaped) = (start + 1, false);
        loop {
            let rest = bytes.get(at..).unwrap_or_default();
            match memchr::memchr3(b'"', b'\\', b'\n', rest).map(|found| (found, rest[found])) {
                Some((found, b'"')) => break self.at = at + found + 1,
                Some((found, b'\\')) => (at, escaped) = (at + found + 2, true),
                _ => {
                    return Err(SyntaxError::at(
                        self.text,
                        start,
                        "this string is not closed on its line",
                    ));
                }
            }
        }
        // A fold, since a search that can stop early is not vectorized.
        if escaped
            || bytes[start..self.at]
                .iter()
                .fold(u8::MAX, |least, byte| least.min(*byte))
                < b' '
        {
            let text: String =
                serde_json::from_str(&self.text[start..self.at]).map_err(|error| {
                    SyntaxError::at(
                        self.text,
                        start + error.column().saturating_sub(1),
                        "invalid escape or control character in a string",
                    )
                })?;
            self.builder
                .push_decoded(Kind::String, start..self.at, &text);
        } else {
            self.builder
                .push(Kind::String, start..self.at, start + 1..self.at - 1);
        }
        Ok(())
    }

    fn word(&mut self) -> Result<(), SyntaxError> {
        let rest = &self.text[self.at..];
        let length = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
            .count();
        let kind = match &rest[..length] {
            "null" => Kind::Null,
            "true" | "false" => Kind::Bool,
            word if is_number(word) => Kind::Number,
            _ => return Err(self.expected("a value")),
        };
        let span = self.at..self.at + length;
        self.at = span.end;
        self.builder.push(kind, span.clone(), span);
        Ok(())
    }
}
