//! Masking saved values, each under the name of the field that it is a value of.

use crate::body::{BodyError, Kind, Value};
use crate::secret::{Masking, Redactor};

/// Keys whose value belongs to the field around them, as in `password: {example: …}`.
const VALUE_KEYS: [&str; 8] = [
    "const", "default", "example", "examples", "expected", "items", "schema", "value",
];

/// The name of the field that a saved value belongs to, which helps to tell a credential.
///
/// ```
/// use echolot_core::{masks::FieldName, secret::Redactor};
///
/// let schema = r#"{"password":{"type":"string","example":"Tr0ub4dor-and-3"}}"#;
/// assert_eq!(
///     FieldName::default().mask_json(schema, &Redactor::new()),
///     r#"{"password":{"type":"string","example":"••••••(password)"}}"#
/// );
/// ```
#[derive(Debug, Clone, Default)]
pub struct FieldName {
    name: String,
    /// The keys below are the names of examples, and not of fields.
    holds_examples: bool,
}

impl FieldName {
    /// The field called `name`.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            holds_examples: false,
        }
    }

    /// The field of the value at `key` in an object. `named` is what that object's own `name` or
    /// `path` says, as a header's or a check's does.
    #[must_use]
    pub(crate) fn child(&self, key: &str, named: Option<&str>) -> Self {
        if self.holds_examples {
            return Self::new(&self.name);
        }
        if !VALUE_KEYS.contains(&key) {
            return Self::new(key);
        }
        let steps = named
            .into_iter()
            .flat_map(|path| path.rsplit(['.', '[', ']', '\'']));
        let last = steps
            .into_iter()
            .find(|step| step.contains(char::is_alphabetic));
        Self {
            holds_examples: key == "examples",
            ..Self::new(last.unwrap_or(&self.name))
        }
    }

    /// A text value of this field, as an agent may see it.
    pub fn mask(&self, text: &str, redactor: &Redactor) -> String {
        let text = redactor.redact_with(text, Masking::ALL);
        let json = self.mask_scalar(&quote(&text), redactor);
        serde_json::from_str(&json).unwrap_or(json)
    }

    /// A value of this field in compact JSON, as an agent may see it. Numbers keep their digits.
    pub fn mask_json(&self, json: &str, redactor: &Redactor) -> String {
        let masked = Value::parse(json).and_then(|value| self.mask_value(&value, redactor));
        masked.unwrap_or_else(|_| self.mask(json, redactor))
    }

    fn mask_scalar(&self, json: &str, redactor: &Redactor) -> String {
        let field = format!("{{{}:{json}}}", quote(&self.name.replace([':', '"'], "_")));
        let field = redactor.redact_with(&field, Masking::ALL.json(true));
        let value = field
            .split_once("\":")
            .and_then(|(_, rest)| rest.strip_suffix('}'));
        value.unwrap_or("null").to_owned()
    }

    fn mask_value(&self, value: &Value, redactor: &Redactor) -> Result<String, BodyError> {
        let mut parts = Vec::new();
        match value.kind() {
            Kind::Object => {
                let named = own_name(value)?;
                value.for_each_child(|key, child| {
                    let key = key.unwrap_or_default();
                    let masked = self
                        .child(key, named.as_deref())
                        .mask_value(&child, redactor)?;
                    parts.push(format!("{}:{masked}", quote(&redactor.redact_result(key))));
                    Ok::<_, BodyError>(())
                })?;
                Ok(format!("{{{}}}", parts.join(",")))
            }
            Kind::Array => {
                // In the arguments of a program, an option names the value behind it.
                let mut option = None;
                value.for_each_child(|_, item| {
                    let field = option.take().unwrap_or_else(|| Self::new(&self.name));
                    parts.push(field.mask_value(&item, redactor)?);
                    if item.kind() == Kind::String {
                        let text = item.text()?;
                        let name = text.strip_prefix("--").filter(|name| !name.contains('='));
                        option = name.map(Self::new);
                    }
                    Ok::<_, BodyError>(())
                })?;
                Ok(format!("[{}]", parts.join(",")))
            }
            Kind::String => {
                let text = value.text()?;
                let masked = self.mask(&text, redactor);
                Ok(if masked == text {
                    value.json()?.into_owned()
                } else {
                    quote(&masked)
                })
            }
            _ => Ok(self.mask_scalar(&value.json()?, redactor)),
        }
    }
}

fn own_name(object: &Value) -> Result<Option<String>, BodyError> {
    let mut name = None;
    object.for_each_child(|key, child| {
        if matches!(key, Some("name" | "path")) && child.kind() == Kind::String {
            name = Some(child.text()?.into_owned());
        }
        Ok::<_, BodyError>(())
    })?;
    Ok(name)
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
