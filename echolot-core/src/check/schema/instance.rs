//! The values that the schema validator reads: those of a [`Document`], and those of `serde_json`.
//! One type stands for both, so that a schema is compiled once.

use std::borrow::Cow;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, cmp, unique};
use serde_json::{Number, Value, json};

use super::document::{Document, Token};

/// An error holds a copy of the value that it is about, unless that has more tokens than this.
const MAX_COPIED_TOKENS: u32 = 10_000;

/// The only key of the object that stands in for such a value. It holds a description.
const STAND_IN: &str = "\0stand-in";

/// Names [`Instance`] to the validator.
pub(crate) struct Instances;

/// A value to validate.
#[derive(Clone, Copy)]
pub(crate) enum Instance<'a> {
    Tree(&'a Value),
    Flat(Place<'a>),
}

/// A value in a document.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    document: &'a Document<'a>,
    at: u32,
}

impl<'a> From<&'a Value> for Instance<'a> {
    fn from(value: &'a Value) -> Self {
        Self::Tree(value)
    }
}

impl<'a> From<&'a Document<'a>> for Instance<'a> {
    fn from(document: &'a Document<'a>) -> Self {
        Self::Flat(Place { document, at: 0 })
    }
}

impl<'a> Instance<'a> {
    /// What [`find`](Self::find) needs besides a pointer, to get here without a search.
    pub fn offset(self) -> u32 {
        match self {
            Self::Tree(_) => 0,
            Self::Flat(place) => place.at,
        }
    }

    /// The value inside this one that has this JSON pointer and this [`offset`](Self::offset).
    pub fn find(self, pointer: &str, offset: u32) -> Option<Self> {
        match self {
            Self::Tree(value) => value.pointer(pointer).map(Self::Tree),
            Self::Flat(place) => (place.at..place.document.after(place.at))
                .contains(&offset)
                .then(|| place.other(offset)),
        }
    }

    fn whole(self) -> Cow<'a, Value> {
        let place = match self {
            Self::Tree(value) => return Cow::Borrowed(value),
            Self::Flat(place) => place,
        };
        let owned = |child: Self| child.whole().into_owned();
        Cow::Owned(match place.token() {
            Token::Array { .. } => self.elements().map(owned).collect(),
            Token::Object { .. } => self.members().map(|(key, it)| (key, owned(it))).collect(),
            Token::Bool(value) => value.into(),
            _ => (self.as_number().map(Value::Number))
                .or_else(|| self.as_string().map(Value::from))
                .unwrap_or_default(),
        })
    }

    fn count(self) -> usize {
        match self {
            Self::Tree(Value::Array(items)) => items.len(),
            Self::Tree(Value::Object(fields)) => fields.len(),
            Self::Tree(_) => 0,
            Self::Flat(place) => match place.token() {
                Token::Array { len, .. } | Token::Object { len, .. } => len as usize,
                _ => 0,
            },
        }
    }
}

/// The description of a value that was too large for an error to hold.
pub(super) fn described(instance: &Value) -> Option<&str> {
    instance.get(STAND_IN)?.as_str()
}

impl<'a> Place<'a> {
    fn token(self) -> Token {
        self.document.token(self.at)
    }

    fn other(self, at: u32) -> Instance<'a> {
        Instance::Flat(Self { at, ..self })
    }

    fn children(self) -> Children<'a> {
        Children {
            end: self.document.after(self.at),
            next: Self {
                at: self.at + 1,
                ..self
            },
        }
    }
}

/// The items of a list in a document, or the keys and values of an object by turns.
pub(crate) struct Children<'a> {
    next: Place<'a>,
    end: u32,
}

impl<'a> Iterator for Children<'a> {
    type Item = Place<'a>;

    fn next(&mut self) -> Option<Place<'a>> {
        let child = Some(self.next).filter(|child| child.at < self.end)?;
        self.next.at = child.document.after(child.at);
        Some(child)
    }
}

pub(crate) enum Items<'a> {
    Tree(std::slice::Iter<'a, Value>),
    Flat(Children<'a>),
}

impl<'a> Iterator for Items<'a> {
    type Item = Instance<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Tree(items) => items.next().map(Instance::Tree),
            Self::Flat(children) => children.next().map(Instance::Flat),
        }
    }
}

pub(crate) enum Members<'a> {
    Tree(Option<serde_json::map::Iter<'a>>),
    Flat(Children<'a>),
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Instance<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Tree(fields) => (fields.as_mut()?.next()).map(|(key, it)| (&**key, it.into())),
            Self::Flat(children) => loop {
                let (key, value) = (children.next()?, children.next()?);
                // A key that is overridden has no text.
                if let Some(name) = key.document.string(key.at) {
                    return Some((name, Instance::Flat(value)));
                }
            },
        }
    }
}

impl Json for Instances {
    type Node<'a> = Instance<'a>;
    type PreparedKey = String;
    type StringBuffer = Value;

    const KEYS_PER_LOOKUP: usize = 2;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(buffer: &mut Value, text: &str, f: impl FnOnce(Instance<'_>) -> T) -> T {
        *buffer = text.into();
        f(Instance::Tree(buffer))
    }
}

impl<'a> Node<'a, Instances> for Instance<'a> {
    type Object = Self;
    type Array = Self;
    type Number = Number;

    fn as_object(&self) -> Option<Self> {
        (self.json_type() == JsonType::Object).then_some(*self)
    }

    fn as_array(&self) -> Option<Self> {
        (self.json_type() == JsonType::Array).then_some(*self)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        match *self {
            Self::Tree(value) => value.as_str(),
            Self::Flat(place) => place.document.string(place.at),
        }
        .map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<Number> {
        match *self {
            Self::Tree(value) => value.as_number().cloned(),
            Self::Flat(place) => place.document.number(place.at),
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        match *self {
            Self::Tree(value) => value.as_bool(),
            Self::Flat(place) => match place.token() {
                Token::Bool(value) => Some(value),
                _ => None,
            },
        }
    }

    fn is_null(&self) -> bool {
        self.json_type() == JsonType::Null
    }

    fn json_type(&self) -> JsonType {
        match *self {
            Self::Tree(value) => value.into(),
            Self::Flat(place) => match place.token() {
                Token::Null | Token::Overridden => JsonType::Null,
                Token::Bool(_) => JsonType::Boolean,
                Token::Unsigned(_) | Token::Signed(_) | Token::Float(_) => JsonType::Number,
                Token::Text { .. } | Token::Decoded { .. } => JsonType::String,
                Token::Array { .. } => JsonType::Array,
                Token::Object { .. } => JsonType::Object,
            },
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        let other = Instance::Tree(expected);
        let is_alike = self.json_type() == other.json_type() && self.count() == other.count();
        is_alike && cmp::equal(&self.whole(), expected)
    }

    /// Comparisons have their own methods here, so only errors ask for this.
    fn to_value(&self) -> Cow<'a, Value> {
        match *self {
            Self::Flat(place) if place.document.after(place.at) - place.at > MAX_COPIED_TOKENS => {
                let description = match place.token() {
                    Token::Array { len, .. } => format!("an array of length {len}"),
                    _ => "a large object".to_owned(),
                };
                Cow::Owned(json!({ STAND_IN: description }))
            }
            _ => self.whole(),
        }
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(match *self {
            Self::Tree(value) => NodeIdentity::new(std::ptr::from_ref(value).addr()),
            Self::Flat(place) => {
                NodeIdentity::tagged(std::ptr::from_ref(place.document).addr(), place.at)
            }
        })
    }
}

impl<'a> Object<'a, Instances> for Instance<'a> {
    type Node = Self;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    fn len(&self) -> usize {
        self.count()
    }

    fn get(&self, key: &String) -> Option<Self> {
        match *self {
            Self::Tree(value) => value.get(key).map(Self::Tree),
            Self::Flat(_) => (self.members().find(|(name, _)| name == key)).map(|(_, it)| it),
        }
    }

    fn members(&self) -> Members<'a> {
        match *self {
            Self::Tree(value) => Members::Tree(value.as_object().map(serde_json::Map::iter)),
            Self::Flat(place) => Members::Flat(place.children()),
        }
    }
}

impl<'a> Array<'a, Instances> for Instance<'a> {
    type Node = Self;
    type ElementsIter = Items<'a>;

    fn len(&self) -> usize {
        self.count()
    }

    fn elements(&self) -> Items<'a> {
        match *self {
            Self::Tree(value) => Items::Tree(value.as_array().map_or([].iter(), |it| it.iter())),
            Self::Flat(place) => Items::Flat(place.children()),
        }
    }

    fn is_unique(&self) -> bool {
        unique::is_unique(&self.elements().map(Self::whole).collect::<Vec<_>>())
    }
}
