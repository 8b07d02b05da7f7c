//! Names for a tool's arguments that every provider accepts.
//!
//! Anthropic refuses a whole request over one argument such as `order id` or `größe`, and those
//! names come from users' files and from other servers.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

const MAX_NAME_BYTES: usize = 64;

pub(crate) fn is_legal(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_legal_character)
}

fn is_legal_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

/// The arguments of one tool that a model knows under another name.
#[derive(Debug, Clone, Default)]
pub(crate) struct ArgumentNames {
    /// By the name that the model sees.
    originals: BTreeMap<String, String>,
}

impl ArgumentNames {
    /// Renames the properties of `schema` that need it.
    pub(crate) fn make_legal(schema: &mut Value) -> Self {
        let mut names = Self::default();
        let Some(Value::Object(properties)) = schema.get_mut("properties") else {
            return names;
        };
        let mut renamed = Map::new();
        for (name, property) in &*properties {
            if is_legal(name) {
                renamed.insert(name.clone(), property.clone());
                continue;
            }
            let legal = stand_in(name, |it| {
                properties.contains_key(it) || renamed.contains_key(it)
            });
            let mut property = property.as_object().cloned().unwrap_or_default();
            let about = property.get("description").and_then(Value::as_str);
            let about = format!("`{name}`. {}", about.unwrap_or_default());
            property.insert("description".into(), about.trim_end().into());
            renamed.insert(legal.clone(), property.into());
            names.originals.insert(legal, name.clone());
        }
        *properties = renamed;
        let required = schema.get_mut("required").and_then(Value::as_array_mut);
        for name in required.into_iter().flatten() {
            if let Some((legal, _)) = names.originals.iter().find(|(_, it)| *name == **it) {
                *name = legal.as_str().into();
            }
        }
        names
    }

    /// A model's `arguments` under their own names. Values keep their text.
    pub(crate) fn restore(&self, arguments: &str) -> String {
        let given = serde_json::from_str::<BTreeMap<String, &RawValue>>(arguments).ok();
        let restored = given
            .filter(|_| !self.originals.is_empty())
            .and_then(|given| {
                let own = |(name, value)| (self.originals.get(name).unwrap_or(name), value);
                serde_json::to_string(&given.iter().map(own).collect::<BTreeMap<_, _>>()).ok()
            });
        restored.unwrap_or_else(|| arguments.into())
    }
}

fn stand_in(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let characters = name
        .chars()
        .map(|c| if is_legal_character(c) { c } else { '_' });
    // Leaves room for a number.
    let stem: String = characters.take(MAX_NAME_BYTES - 8).collect();
    let numbered = (2_u32..).map(|number| format!("{stem}_{number}"));
    let mut names = [stem.clone()].into_iter().chain(numbered);
    (names.find(|name| !name.is_empty() && !is_taken(name))).unwrap_or_default()
}
