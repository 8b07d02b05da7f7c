//! Reading JSON that many versions of many tools wrote: a field may be absent, null or of another type.

use serde_json::Value;

use crate::body::quoted_len;
use crate::workspace::{Pair, Variable};

pub(super) trait Loose {
    /// A string's content, any other value as JSON, and nothing for null.
    fn text(&self) -> String;
    /// The items of an array, and none of anything else.
    fn items(&self) -> &[Value];
    /// As [`items`](Self::items), where a list of one may be written as that one object.
    fn one_or_many(&self) -> &[Value];
    /// The entries of an object, and none of anything else.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    fn is_true(&self) -> bool;
    /// Whether an entry of a list is switched on.
    fn is_enabled(&self) -> bool;
    /// An array of objects with a `value` and a name under `key`, one such object, or an object of
    /// names and values. Empty rows are passed over.
    fn pairs(&self, key: &str) -> Vec<Pair>;
}

impl Loose for Value {
    fn text(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn one_or_many(&self) -> &[Value] {
        match self {
            Self::Object(fields) if !fields.is_empty() => std::slice::from_ref(self),
            _ => self.items(),
        }
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn is_true(&self) -> bool {
        *self == true || *self == "true"
    }

    fn is_enabled(&self) -> bool {
        !self["disabled"].is_true() && self["enabled"] != false
    }

    fn pairs(&self, key: &str) -> Vec<Pair> {
        if self.is_object() && self.get(key).is_none() {
            let pair = |(name, value): (&String, &Value)| Pair::new(name, value.text());
            return self.entries().map(pair).collect();
        }
        let pairs = self.one_or_many().iter().map(|entry| Pair {
            enabled: entry.is_enabled(),
            ..Pair::new(entry[key].text(), entry["value"].text())
        });
        pairs.filter(|pair| !pair.name.trim().is_empty()).collect()
    }
}

/// The values of an object as variables. Nested objects give names with dots, as templates write them.
pub(super) fn flattened(data: &Value) -> Vec<Variable> {
    let mut all = Vec::new();
    for (name, value) in data.entries() {
        if value.is_object() {
            let below = flattened(value).into_iter();
            all.extend(below.map(|it| Variable::new(format!("{name}.{}", it.name), it.value)))
        } else {
            all.push(Variable::new(name, value.text()))
        }
    }
    all
}

/// Rewrites the strings that hold a `{`, except those below the keys in `skipped`.
pub(super) fn rewrite_templates(
    value: &mut Value,
    skipped: &[&str],
    rewrite: &mut impl FnMut(&str) -> String,
) {
    match value {
        Value::String(text) if text.contains('{') => *text = rewrite(text),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| rewrite_templates(item, skipped, rewrite)),
        Value::Object(fields) => {
            let fields = fields
                .iter_mut()
                .filter(|(key, _)| !skipped.contains(&key.as_str()));
            fields.for_each(|(_, field)| rewrite_templates(field, skipped, rewrite));
        }
        _ => {}
    }
}

/// JSON without its `//` and `/* */` comments and, with `commas`, without commas that end a list.
pub(super) fn without_comments(text: &str, commas: bool) -> String {
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find(['"', '/', '}', ']']) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, kept) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find(['\r', '\n']), false),
            [b'/', b'*', ..] => (rest[2..].find("*/").map(|end| end + 4), false),
            [b'"', ..] => (quoted_len(rest), true),
            [b'}' | b']', ..] if commas && out.trim_end().ends_with(',') => {
                out.remove(out.trim_end().len() - 1);
                (Some(1), true)
            }
            _ => (Some(1), true),
        };
        let (piece, after) = rest.split_at(length.unwrap_or(rest.len()));
        out.push_str(if kept { piece } else { "" });
        rest = after;
    }
    out + rest
}
