//! One JSON value, as the text it was written in.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;

use super::{Cursor, Number, token};
use crate::body::text::lossy;
use crate::body::{Body, BodyError};

/// The type of a JSON value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// `{…}`
    Object,
    /// `[…]`
    Array,
    /// `"…"`
    String,
    /// Any number.
    Number,
    /// `true` or `false`
    Boolean,
    /// `null`
    Null,
}

impl Kind {
    #[inline]
    pub(super) fn starting_with(byte: u8) -> Option<Self> {
        match byte {
            b'{' => Some(Self::Object),
            b'[' => Some(Self::Array),
            b'"' => Some(Self::String),
            b'-' | b'0'..=b'9' => Some(Self::Number),
            b't' | b'f' => Some(Self::Boolean),
            b'n' => Some(Self::Null),
            _ => None,
        }
    }

    /// The name in lower case, such as `object`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Null => "null",
        }
    }

    /// Whether values of this kind have children.
    pub fn is_container(self) -> bool {
        matches!(self, Self::Object | Self::Array)
    }
}

/// A well-formed JSON value. Numbers keep their text, and a large value is read only when asked.
#[derive(Clone)]
pub struct Value<'a> {
    kind: Kind,
    source: JsonBytes<'a>,
}

#[derive(Clone)]
pub(super) enum JsonBytes<'a> {
    Loaded(Cow<'a, [u8]>),
    Spooled(&'a Body, Range<u64>),
}

impl<'a> Value<'a> {
    pub(super) fn new(kind: Kind, source: JsonBytes<'a>) -> Self {
        Self { kind, source }
    }

    /// The value that `json` holds.
    pub fn parse(json: &'a str) -> Result<Self, BodyError> {
        let mut cursor = Cursor::of_bytes(json.as_bytes());
        let kind = cursor.skip()?.kind;
        cursor.finish()?;
        let bytes = json.as_bytes().trim_ascii();
        Ok(Self::new(kind, JsonBytes::Loaded(Cow::Borrowed(bytes))))
    }

    /// `json` is the caller's own, well-formed text of a value of `kind`.
    pub(in crate::body) fn owned(kind: Kind, json: String) -> Self {
        Self::new(kind, JsonBytes::Loaded(Cow::Owned(json.into_bytes())))
    }

    pub(in crate::body) fn borrowed(&self) -> Value<'_> {
        let source = match &self.source {
            JsonBytes::Loaded(bytes) => JsonBytes::Loaded(Cow::Borrowed(bytes)),
            spooled => spooled.clone(),
        };
        Value::new(self.kind, source)
    }

    /// Its type.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The length of its text in bytes.
    pub fn size(&self) -> u64 {
        match &self.source {
            JsonBytes::Loaded(bytes) => bytes.len() as u64,
            JsonBytes::Spooled(_, range) => range.end - range.start,
        }
    }

    fn bytes(&self) -> Result<Cow<'_, [u8]>, BodyError> {
        match &self.source {
            JsonBytes::Loaded(bytes) => Ok(Cow::Borrowed(bytes)),
            JsonBytes::Spooled(..) if self.size() > Body::MAX_LOADED_BYTES => {
                Err(BodyError::TooLarge {
                    what: "the value",
                    limit: Body::MAX_LOADED_BYTES,
                })
            }
            JsonBytes::Spooled(body, range) => Ok(body.range(range.clone())?),
        }
    }

    /// Its JSON text without the white space between tokens.
    pub fn json(&self) -> Result<Cow<'_, str>, BodyError> {
        let bytes = self.bytes()?;
        if !self.kind.is_container() {
            return Ok(lossy(bytes));
        }
        let mut compact = Vec::with_capacity(bytes.len());
        copy_compact(&*bytes, &mut compact)?;
        Ok(lossy(Cow::Owned(compact)))
    }

    /// Writes what [`json`](Self::json) gives, at any size.
    pub(crate) fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        match &self.source {
            JsonBytes::Loaded(bytes) => copy_compact(&**bytes, out),
            JsonBytes::Spooled(body, range) => {
                copy_compact(BufReader::new(body.range_reader(range.clone())), out)
            }
        }
    }

    /// A string without its quotes and escapes; any other value as [`json`](Self::json).
    pub fn text(&self) -> Result<Cow<'_, str>, BodyError> {
        if self.kind != Kind::String {
            return self.json();
        }
        Ok(match self.bytes()? {
            Cow::Borrowed(quoted) => unquote(quoted),
            Cow::Owned(quoted) => Cow::Owned(unquote(&quoted).into_owned()),
        })
    }

    /// Whether this string is `text`. Quick when it is not.
    #[inline]
    pub(in crate::body) fn is_text(&self, text: &str) -> Result<bool, BodyError> {
        // An escape takes at most six bytes for one.
        let (size, len) = (self.size() - 2, text.len() as u64);
        if size < len || size > len * 6 {
            return Ok(false);
        }
        match &self.source {
            JsonBytes::Loaded(quoted) if !quoted.contains(&b'\\') => {
                Ok(&quoted[1..quoted.len() - 1] == text.as_bytes())
            }
            _ => Ok(self.text()? == text),
        }
    }

    fn cursor(&self) -> Cursor<'_> {
        match &self.source {
            JsonBytes::Loaded(bytes) => Cursor::of_bytes(bytes),
            JsonBytes::Spooled(body, range) => Cursor::of_spool(body, range.start, range.end),
        }
    }

    /// The number of items, keys or characters; `None` for the other kinds.
    pub(crate) fn length(&self) -> Result<Option<u64>, BodyError> {
        Ok(match self.kind {
            Kind::Object | Kind::Array => Some(self.cursor().count()?),
            Kind::String => Some(self.text()?.chars().count() as u64),
            _ => None,
        })
    }

    /// Calls `visit` with each item of an array, or each key and value of an object.
    pub fn for_each_child<E: From<BodyError>>(
        &self,
        mut visit: impl FnMut(Option<&str>, Value) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.kind.is_container() {
            return Ok(());
        }
        let mut cursor = self.cursor();
        let mut children = cursor.enter()?;
        while let Some((_, key)) = children.next(&mut cursor)? {
            let child = cursor.skip()?;
            let key = key.map(|key| cursor.value(key));
            let key = key.as_ref().map(Value::text).transpose()?;
            visit(key.as_deref(), cursor.value(child))?;
        }
        Ok(())
    }

    /// A copy that is held in memory.
    pub(crate) fn load(&self) -> Result<Value<'static>, BodyError> {
        let bytes = Cow::Owned(self.bytes()?.into_owned());
        Ok(Value::new(self.kind, JsonBytes::Loaded(bytes)))
    }

    /// The children by key, or by index under an empty key.
    fn loaded_children(&self) -> Result<BTreeMap<(String, usize), Value<'static>>, BodyError> {
        let mut children = BTreeMap::new();
        self.for_each_child(|key, child| {
            let place = key.map_or((String::new(), children.len()), |key| (key.to_owned(), 0));
            children.insert(place, child.load()?);
            Ok::<_, BodyError>(())
        })?;
        Ok(children)
    }

    /// Whether both mean the same: numbers by their exact value, objects in any order.
    pub(crate) fn equals(&self, other: &Value) -> Result<bool, BodyError> {
        if self.kind != other.kind {
            return Ok(false);
        }
        match self.kind {
            Kind::Null | Kind::Boolean => Ok(self.size() == other.size()),
            Kind::Number | Kind::String => Ok(self.order(other)? == Some(Ordering::Equal)),
            Kind::Array | Kind::Object => {
                if self.length()? != other.length()? {
                    return Ok(false);
                }
                let (own, others) = (self.loaded_children()?, other.loaded_children()?);
                for ((place, child), (other_place, other)) in own.iter().zip(&others) {
                    if place != other_place || !child.equals(other)? {
                        return Ok(false);
                    }
                }
                Ok(own.len() == others.len())
            }
        }
    }

    /// The order of two numbers or of two strings; no others have one.
    pub(crate) fn order(&self, other: &Value) -> Result<Option<Ordering>, BodyError> {
        Ok(match (self.kind, other.kind) {
            (Kind::String, Kind::String) => Some(self.text()?.cmp(&other.text()?)),
            (Kind::Number, Kind::Number) => Number::parse(&self.json()?)
                .zip(Number::parse(&other.json()?))
                .map(|(own, other)| own.compare(&other)),
            _ => None,
        })
    }
}

/// Shows the kind and size only: a value may be a secret.
impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value({}, {} bytes)", self.kind.name(), self.size())
    }
}

/// The text of a well-formed JSON string.
fn unquote(quoted: &[u8]) -> Cow<'_, str> {
    /// Asking for bytes lets half a surrogate pair through, to become U+FFFD like other damage.
    struct Lossy;
    impl serde::de::Visitor<'_> for Lossy {
        type Value = String;
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a string")
        }
        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    if !quoted.contains(&b'\\') {
        return String::from_utf8_lossy(&quoted[1..quoted.len() - 1]);
    }
    let mut json = serde_json::Deserializer::from_slice(quoted);
    Cow::Owned(serde::Deserializer::deserialize_bytes(&mut json, Lossy).unwrap_or_default())
}

fn copy_compact(mut json: impl BufRead, out: &mut impl Write) -> io::Result<()> {
    let (mut quoted, mut escaped) = (false, false);
    loop {
        let chunk = json.fill_buf()?;
        if chunk.is_empty() {
            return Ok(());
        }
        let pieces = chunk.split(|&byte| {
            quoted ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            !quoted && token::is_space(byte)
        });
        for piece in pieces {
            out.write_all(piece)?;
        }
        let read = chunk.len();
        json.consume(read);
    }
}
