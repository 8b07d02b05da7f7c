//! Serde helpers for the conventions that all workspace files share.

use std::fmt;

use arrayvec::ArrayString;
use serde::{Deserialize, Deserializer, Serialize, de};

pub(super) fn yes() -> bool {
    true
}

pub(crate) fn is_true(value: &bool) -> bool {
    *value
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Text, also where it was written as a bare number or boolean.
pub(crate) fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    deserializer.deserialize_any(Scalar)
}

struct Scalar;

impl de::Visitor<'_> for Scalar {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number or a boolean")
    }

    fn visit_str<E>(self, value: &str) -> Result<String, E> {
        Ok(value.to_owned())
    }

    fn visit_bool<E>(self, value: bool) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_i64<E>(self, value: i64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_u64<E>(self, value: u64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<String, E> {
        let text = format!("{value:?}");
        let digits = text.trim_start_matches(['-', '0', '.']);
        if digits.bytes().filter(u8::is_ascii_digit).count() > 15 || value.abs() >= 1e15 {
            return Err(E::custom("this number would lose digits; put it in quotes"));
        }
        Ok(text)
    }

    fn visit_unit<E>(self) -> Result<String, E> {
        Ok(String::new())
    }
}

/// A number of seconds that fits a `Duration`.
pub(super) fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(deserializer)? {
        seconds if (0.0..=1e9).contains(&seconds) => Ok(Some(seconds)),
        _ => Err(de::Error::custom("expected seconds from 0 to 1000000000")),
    }
}

/// A word of the file format that this release does not know, of up to 63 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "String")]
pub struct UnknownWord(ArrayString<63>);

impl UnknownWord {
    pub(crate) fn new(word: &str) -> Option<Self> {
        ArrayString::from(word).ok().map(Self)
    }
}

impl From<UnknownWord> for String {
    fn from(word: UnknownWord) -> Self {
        word.0.to_string()
    }
}

/// Defines an enum whose variants are fixed words of the file format. With `else Unknown` it keeps
/// any other word too.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+ } $(else $unknown:ident)?) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
            $(
                /// A word of a later release, or a misspelt one. It is kept, and fails when used.
                #[serde(untagged)]
                $unknown($crate::workspace::UnknownWord),
            )?
        }

        impl $name {
            /// Every known value.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The word that files use. Only `Display` spells out an unknown one.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                    $(Self::$unknown(_) => "unknown",)?
                }
            }

            $(
                /// An error that lists the known words, unless this is one of them.
                pub fn known(self) -> Result<(), String> {
                    let Self::$unknown(_) = self else { return Ok(()) };
                    let words: Vec<_> = Self::ALL.iter().map(|word| word.as_str()).collect();
                    Err(match $crate::workspace::typo_of(&self.to_string(), words.iter().copied()) {
                        Some(meant) => format!("`{self}` is unknown; did you mean `{meant}`?"),
                        None => format!("`{self}` is unknown to this release, which has {}", words.join(", ")),
                    })
                }
            )?
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let word = <String as serde::Deserialize>::deserialize(deserializer)?;
                let known = Self::ALL.iter().copied().find(|known| known.as_str() == word);
                known
                    $(.or_else(|| $crate::workspace::UnknownWord::new(&word).map(Self::$unknown)))?
                    .ok_or_else(|| match $crate::workspace::typo_of(&word, [$($word),+]) {
                        Some(meant) => serde::de::Error::custom(format_args!("unknown value `{word}`; did you mean `{meant}`?")),
                        None => serde::de::Error::unknown_variant(&word, &[$($word),+]),
                    })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $(if let Self::$unknown(word) = *self {
                    return f.pad(&String::from(word));
                })?
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use keywords;

/// Gives a `keywords!` enum a schema that is a bare list of words, the cheapest form in tokens.
/// The variants that are listed are read from files, but not offered to models.
macro_rules! keyword_schema {
    ($name:ident $(, except $($hidden:ident),+)?) => {
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let hidden: &[Self] = &[$($(Self::$hidden),+)?];
                let offered = Self::ALL.iter().filter(|word| !hidden.contains(word));
                let words: Vec<_> = offered.map(|word| word.as_str()).collect();
                schemars::json_schema!({ "type": "string", "enum": words })
            }
        }
    };
}
pub(crate) use keyword_schema;

/// Keeps a type's rustdoc and defaults out of the schema that models read.
pub(crate) fn terse(schema: &mut schemars::Schema) {
    schema.remove("description");
    let properties = schema.get_mut("properties").and_then(|p| p.as_object_mut());
    for property in properties.into_iter().flat_map(|p| p.values_mut()) {
        if let Some(property) = property.as_object_mut() {
            property.shift_remove("description");
            property.shift_remove("default");
        }
    }
}
