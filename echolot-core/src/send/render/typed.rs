//! Values that are not text, as Postman and Bruno fill them in.

use serde_json::Value as Json;
use serde_json::value::RawValue;

/// Stands in place of JSON for a variable that a script of a Postman request set to `undefined`.
pub(crate) const UNDEFINED: &str = "undefined";

/// What JavaScript's `String` makes of a value, which is what Postman sends.
pub(super) fn as_javascript_text(json: &str) -> Option<String> {
    fn text(value: &Json) -> String {
        match value {
            Json::Object(_) => "[object Object]".to_owned(),
            Json::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
            Json::String(text) => text.clone(),
            Json::Null => String::new(),
            other => other.to_string(),
        }
    }
    if json == UNDEFINED {
        return Some("null".to_owned());
    }
    let value = json
        .starts_with(['[', '{'])
        .then(|| serde_json::from_str(json).ok());
    Some(text(&value??))
}

/// The ways to read a name such as `order.items[0]` as a variable and a path into its value.
pub(super) fn paths_in(name: &str) -> impl Iterator<Item = (&str, &str)> {
    (name.match_indices(['.', '['])).map(|(at, _)| name.split_at(at))
}

/// The text of what `json` holds at a path such as `.items[0]`.
pub(super) fn text_at(json: &str, path: &str) -> Option<String> {
    let mut value: Box<RawValue> = serde_json::from_str(json).ok()?;
    for key in path.split(['.', '[', ']']).filter(|key| !key.is_empty()) {
        let key = key.trim_matches(['"', '\'']);
        value = match serde_json::from_str::<Vec<Box<RawValue>>>(value.get()) {
            Ok(items) if key == "length" => return Some(items.len().to_string()),
            Ok(items) => items.into_iter().nth(key.parse().ok()?)?,
            Err(_) => {
                let fields = serde_json::from_str(value.get()).ok();
                std::collections::HashMap::<String, Box<RawValue>>::remove(&mut fields?, key)?
            }
        };
    }
    Some(serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned()))
}
