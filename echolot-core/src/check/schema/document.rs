//! A JSON text as one flat list of tokens, for the schema validator.
//!
//! A `serde_json::Value` takes about fifteen times the size of its text. These tokens take twelve
//! bytes each, and leave the strings where they are.

use std::collections::HashMap;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Number;

/// Up to this many keys of an object are compared in pairs, to find one that is repeated.
const MAX_PAIRED_KEYS: usize = 16;

/// A key or a value. The items of a list follow it, and so do the keys and values of an object.
#[derive(Clone, Copy)]
pub(super) enum Token {
    Null,
    Bool(bool),
    // As bytes, since a number's alignment would make every token a third larger.
    Unsigned([u8; 8]),
    Signed([u8; 8]),
    Float([u8; 8]),
    /// A string as it stands in the text.
    Text {
        start: u32,
        end: u32,
    },
    /// A string that had escapes, in `decoded`.
    Decoded {
        start: u32,
        end: u32,
    },
    /// `end` is the place of the first token that lies outside it.
    Array {
        len: u32,
        end: u32,
    },
    Object {
        len: u32,
        end: u32,
    },
    /// A key that a later one of the same name overrides.
    Overridden,
}

/// A parsed JSON text of less than 4 GB.
pub(crate) struct Document<'a> {
    text: &'a str,
    decoded: String,
    tokens: Vec<Token>,
}

impl<'a> Document<'a> {
    /// Accepts what `serde_json` accepts, and fails as that does.
    pub fn parse(json: &'a [u8]) -> Result<Self, serde_json::Error> {
        if u32::try_from(json.len()).is_err() {
            return Err(serde::de::Error::custom("it is larger than 4 GB"));
        }
        let separators = json
            .iter()
            .filter(|it| matches!(it, b',' | b':' | b'[' | b'{'));
        let mut document = Self {
            // If it is not UTF-8, the parser says where.
            text: str::from_utf8(json).unwrap_or_default(),
            decoded: String::new(),
            tokens: Vec::with_capacity(separators.count() + 1),
        };
        let mut parser = serde_json::Deserializer::from_slice(json);
        (&mut document).deserialize(&mut parser)?;
        parser.end().map(|()| document)
    }

    pub(super) fn token(&self, at: u32) -> Token {
        self.tokens[at as usize]
    }

    pub(super) fn string(&self, at: u32) -> Option<&str> {
        match self.token(at) {
            Token::Text { start, end } => self.text.get(start as usize..end as usize),
            Token::Decoded { start, end } => self.decoded.get(start as usize..end as usize),
            _ => None,
        }
    }

    pub(super) fn number(&self, at: u32) -> Option<Number> {
        match self.token(at) {
            Token::Unsigned(bytes) => Some(u64::from_ne_bytes(bytes).into()),
            Token::Signed(bytes) => Some(i64::from_ne_bytes(bytes).into()),
            Token::Float(bytes) => Number::from_f64(f64::from_ne_bytes(bytes)),
            _ => None,
        }
    }

    /// The place of the first token after the value at `at`.
    pub(super) fn after(&self, at: u32) -> u32 {
        match self.token(at) {
            Token::Array { end, .. } | Token::Object { end, .. } => end,
            _ => at + 1,
        }
    }

    fn next_place(&self) -> u32 {
        self.tokens.len() as u32
    }

    fn push<E>(&mut self, token: Token) -> Result<(), E> {
        self.tokens.push(token);
        Ok(())
    }

    /// Marks the keys that are repeated later in the last object, and says how many they are.
    fn override_repeated(&mut self, object: u32, len: usize) -> usize {
        let next = |key: &u32| Some(self.after(key + 1)).filter(|it| *it < self.next_place());
        let keys = std::iter::successors((len > 1).then_some(object + 1), next);
        let mut names = keys.filter_map(|key| Some((self.string(key)?, key)));
        if len <= MAX_PAIRED_KEYS {
            let mut seen = [""; MAX_PAIRED_KEYS];
            let is_new = |(count, (name, _))| {
                seen[count] = name;
                !seen[..count].contains(&name)
            };
            if names.clone().enumerate().all(is_new) {
                return 0;
            }
        }
        let mut last = HashMap::with_capacity(len);
        let repeated = names
            .by_ref()
            .filter_map(|(name, key)| last.insert(name, key));
        let repeated: Vec<u32> = repeated.collect();
        for key in &repeated {
            self.tokens[*key as usize] = Token::Overridden;
        }
        repeated.len()
    }
}

impl<'de> DeserializeSeed<'de> for &mut Document<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.push(Token::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.push(Token::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.push(Token::Unsigned(value.to_ne_bytes()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.push(Token::Signed(value.to_ne_bytes()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.push(Token::Float(value.to_ne_bytes()))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<(), E> {
        let start = (value.as_ptr().addr()).wrapping_sub(self.text.as_ptr().addr());
        let (start, end) = (start as u32, start.wrapping_add(value.len()) as u32);
        self.push(Token::Text { start, end })
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        let start = self.decoded.len() as u32;
        self.decoded.push_str(value);
        let end = self.decoded.len() as u32;
        self.push(Token::Decoded { start, end })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (at, mut len) = (self.tokens.len(), 0);
        self.tokens.push(Token::Null);
        while items.next_element_seed(&mut *self)?.is_some() {
            len += 1;
        }
        let end = self.next_place();
        self.tokens[at] = Token::Array { len, end };
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (at, mut len) = (self.next_place(), 0);
        self.tokens.push(Token::Null);
        while fields.next_key_seed(&mut *self)?.is_some() {
            fields.next_value_seed(&mut *self)?;
            len += 1;
        }
        let len = (len - self.override_repeated(at, len)) as u32;
        let end = self.next_place();
        self.tokens[at as usize] = Token::Object { len, end };
        Ok(())
    }
}
