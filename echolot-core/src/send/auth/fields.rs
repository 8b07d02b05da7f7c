//! The keys of an OAuth 2 table that the workspace model keeps as they are.

use serde_json::{Map, Value};

use crate::send::SendError;
use crate::send::render::Filler;

#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(pub &'a Map<String, Value>);

const TEXTS: [&str; 8] = [
    "authorization-url",
    "device-authorization-url",
    "password",
    "query-name",
    "redirect-uri",
    "refresh-url",
    "token-field",
    "username",
];

impl<'a> Fields<'a> {
    /// The keys, unless one holds a kind of value that would be passed over for its default.
    pub fn checked(keys: &'a Map<String, Value>) -> Result<Self, SendError> {
        for (key, value) in keys {
            let expected = match key.as_str() {
                "pkce" if !value.is_boolean() => "true or false",
                key if TEXTS.contains(&key) && !value.is_string() => "a text in quotes",
                "in" if value != "header" && value != "query" => "\"header\" or \"query\"",
                _ => continue,
            };
            let problem = format!("auth {key}: it must be {expected}");
            return Err(SendError::Invalid(problem));
        }
        Ok(Self(keys))
    }

    /// The template under `key`, or `default` if there is none.
    pub fn template(self, key: &str, default: &'a str) -> &'a str {
        self.0.get(key).and_then(Value::as_str).unwrap_or(default)
    }

    pub fn credential(self, key: &str, filler: &mut Filler<'_>) -> Result<String, SendError> {
        filler.credential(key, self.template(key, ""))
    }

    pub fn flag(self, key: &str, default: bool) -> bool {
        self.0.get(key).and_then(Value::as_bool).unwrap_or(default)
    }

    /// The enabled `key` and `value` templates of a list such as `[[auth.token-parameters]]`.
    pub fn parameters(self, list: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.placed_parameters(list)
            .map(|(_, name, value)| (name, value))
    }

    /// The same, each after its place: `body`, `header` or `query`.
    pub fn placed_parameters(
        self,
        list: &str,
    ) -> impl Iterator<Item = (&'a str, &'a str, &'a str)> + use<'a> {
        let entries = self
            .0
            .get(list)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        let entries = entries
            .filter_map(Value::as_object)
            .map(Fields)
            .filter(|entry| entry.flag("enabled", true));
        entries
            .map(|it| {
                (
                    it.template("in", "body"),
                    it.template("key", ""),
                    it.template("value", ""),
                )
            })
            .filter(|(_, key, _)| !key.is_empty())
    }
}
