//! The entries of lists: headers, parameters and variables.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};

use super::fields::{is_true, terse, text, yes};

/// A name with a value: a header, a parameter, a form field or a process variable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = terse, inline)]
#[non_exhaustive]
pub struct Pair {
    /// The name, in the user's letter case.
    pub name: String,
    /// The value, a template.
    #[serde(default, deserialize_with = "text")]
    pub value: String,
    /// A disabled entry is kept, but not used.
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    #[schemars(skip)]
    pub enabled: bool,
}

impl Pair {
    /// An enabled entry.
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            enabled: true,
        }
    }
}

/// A variable of the workspace, an environment, a folder or a request.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[schemars(transform = terse, inline)]
#[non_exhaustive]
pub struct Variable {
    /// The name, without braces.
    pub name: String,
    /// The value, a template. A secret's value is stored elsewhere, and never written here.
    #[serde(default, deserialize_with = "text")]
    pub value: String,
    /// Whether the value comes from the secret store.
    #[serde(default)]
    pub secret: bool,
    /// Whether scripts get the value parsed as JSON, such as a number or a list.
    #[serde(default)]
    #[schemars(skip)]
    pub json: bool,
    /// A disabled variable is kept, but not used.
    #[serde(default = "yes")]
    #[schemars(skip)]
    pub enabled: bool,
    /// Whether the value counts only where nothing else gives this name one. An import marks the
    /// sample values of path parameters so.
    #[serde(default)]
    #[schemars(skip)]
    pub fallback: bool,
}

impl Variable {
    /// An enabled variable whose value stands in the file.
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            secret: false,
            json: false,
            enabled: true,
            fallback: false,
        }
    }

    /// The declaration of a secret.
    pub fn secret(name: impl Into<String>) -> Self {
        Self {
            secret: true,
            ..Self::new(name, "")
        }
    }
}

/// `name = value`, or `name (secret)`.
impl std::fmt::Display for Variable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.secret {
            write!(f, "{} (secret)", self.name)?
        } else {
            write!(f, "{} = {}", self.name, self.value)?
        }
        f.write_str(if self.fallback { " (fallback)" } else { "" })?;
        f.write_str(if self.enabled { "" } else { " (disabled)" })
    }
}

impl Serialize for Variable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut table = serializer.serialize_map(None)?;
        table.serialize_entry("name", &self.name)?;
        if self.secret {
            table.serialize_entry("secret", &true)?;
        } else {
            table.serialize_entry("value", &self.value)?;
        }
        if self.json {
            table.serialize_entry("json", &true)?;
        }
        if !self.enabled {
            table.serialize_entry("enabled", &false)?;
        }
        if self.fallback {
            table.serialize_entry("fallback", &true)?;
        }
        table.end()
    }
}
