//! Saved values as a model sees and writes them, for the tools that edit the workspace.

use echolot_core::masks::{FieldName, RestoreError, restore};
use echolot_core::secret::{Masking, Redactor, is_credential_header, mask_for};
use echolot_core::template::{Piece, Template};
use echolot_core::tool::ToolError;
use echolot_core::workspace::{Auth, KeyPlace, Pair, Request, Variable};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How much of a variable's value is shown.
const MAX_VALUE_BYTES: usize = 200;

/// A file may hold credentials that the user typed in; a model gets their masks.
pub(super) struct View<'a>(pub &'a Redactor);

impl View<'_> {
    pub fn text(&self, text: &str) -> String {
        self.0.redact_with(text, Masking::ALL).into_string()
    }

    /// A model of a file as JSON, each value masked under the name of its field.
    pub fn json(&self, saved: &impl Serialize) -> Result<String, ToolError> {
        Ok(FieldName::default().mask_json(&serde_json::to_string(saved)?, self.0))
    }

    /// `given`, with the values of `saved` in place of the masks that [`text`](Self::text) showed.
    pub fn restore_text(&self, saved: &str, given: &str) -> Result<String, RestoreError> {
        restore(saved, given, |text| self.text(text))
    }

    /// The same, for what [`json`](Self::json) showed.
    pub fn restore<T: Serialize + DeserializeOwned>(
        &self,
        saved: &T,
        given: T,
    ) -> Result<T, ToolError> {
        let (saved, edited) = (
            serde_json::to_string(saved)?,
            serde_json::to_string(&given)?,
        );
        let restored = restore(&saved, &edited, |json| {
            FieldName::default().mask_json(json, self.0)
        })?;
        Ok(if restored == edited {
            given
        } else {
            serde_json::from_str(&restored)?
        })
    }

    /// Puts the values of the `saved` headers back under the masks in `given`.
    pub fn restore_headers(&self, saved: &[Pair], given: &mut [Pair]) -> Result<(), RestoreError> {
        let mut saved: Vec<_> = saved.iter().filter(|header| header.enabled).collect();
        for header in given {
            let is_named = |old: &&Pair| old.name.eq_ignore_ascii_case(&header.name);
            let is_unchanged = |old: &&Pair| is_named(old) && self.header(old) == header.value;
            if let Some(at) = saved
                .iter()
                .position(is_unchanged)
                .or_else(|| saved.iter().position(is_named))
            {
                let old = saved.remove(at);
                let view = |value: &str| self.header(&Pair::new(&old.name, value));
                header.value = restore(&old.value, &header.value, view)?;
            }
        }
        Ok(())
    }

    pub fn header(&self, header: &Pair) -> String {
        if is_made_of_tokens(&header.value) {
            self.text(&header.value)
        } else {
            self.text(&self.0.redact_header(&header.name, &header.value))
        }
    }

    fn credential(&self, name: &str, value: &str) -> String {
        let is_token = |piece: Option<Piece<'_>>| {
            matches!(piece, Some(Piece::Variable { .. } | Piece::Dynamic(_)))
        };
        let pieces = || Template::new(value).pieces();
        let has_scheme = name == "value" && is_made_of_tokens(value);
        if value.is_empty() || has_scheme || is_token(pieces().next()) && is_token(pieces().last())
        {
            self.text(value)
        } else {
            mask_for(name)
        }
    }

    /// A variable's value, cut if it is long.
    pub fn value(&self, variable: &Variable) -> String {
        let value = FieldName::new(&variable.name).mask(&variable.value, self.0);
        if value.len() <= MAX_VALUE_BYTES {
            return value;
        }
        format!(
            "{} ({} bytes)",
            crate::text::clip(&value, MAX_VALUE_BYTES - 40),
            value.len()
        )
    }

    /// One line, with a long value cut.
    pub fn variable(&self, variable: &Variable) -> String {
        let mut shown = variable.clone();
        shown.value = self.value(variable);
        shown.to_string()
    }

    /// JSON with the keys that the tools take.
    pub fn auth(&self, auth: &Auth) -> Result<String, ToolError> {
        let mut json = serde_json::to_value(auth)?;
        for (key, value) in json.as_object_mut().into_iter().flatten() {
            if let (true, Value::String(text)) = (Auth::is_credential_key(key), value) {
                *text = self.credential(key, text);
            }
        }
        Ok(self.text(&json.to_string()))
    }
}

/// Whether a header's value has only tokens and short words, as `Bearer {{token}}` does.
fn is_made_of_tokens(value: &str) -> bool {
    let is_short = |piece: Piece<'_>| match piece {
        Piece::Variable { .. } | Piece::Dynamic(_) => true,
        other => other.source().trim().len() <= "Bearer".len(),
    };
    let template = Template::new(value);
    template.has_tokens() && template.pieces().all(is_short)
}

/// The auth that a request has by way of a header, such as `Authorization: Token {{token}}`.
pub(super) fn header_auth(request: &Request) -> Option<Auth> {
    let signs_in =
        |it: &&Pair| it.enabled && is_credential_header(&it.name) && is_made_of_tokens(&it.value);
    let header = request.headers.iter().find(signs_in)?;
    Some(Auth::ApiKey {
        name: header.name.clone(),
        value: header.value.clone(),
        place: KeyPlace::Header,
    })
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct AuthArgs {
    r#type: AuthType,
    token: Option<String>,
    prefix: Option<String>,
    username: Option<String>,
    password: Option<String>,
    name: Option<String>,
    value: Option<String>,
    r#in: Option<KeyPlace>,
    token_url: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
    scope: Option<String>,
    sign_in: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum AuthType {
    Inherit,
    None,
    Bearer,
    Basic,
    ApiKey,
    Oauth2,
}

impl AuthType {
    /// The keys that it needs, and the others that it takes.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Inherit | Self::None => (&[], &[]),
            Self::Bearer => (&["token"], &["prefix"]),
            Self::Basic => (&["username"], &["password"]),
            Self::ApiKey => (&["value"], &["name", "in"]),
            Self::Oauth2 => (&["token-url", "client-id"], &["client-secret", "scope"]),
        }
    }
}

impl AuthArgs {
    /// The auth that replaces `old`. Of the same type, it keeps the keys that were left out or
    /// written back as their masks.
    pub fn replace(self, old: &Auth, view: &View<'_>) -> Result<Auth, ToolError> {
        let (needed, optional) = self.r#type.keys();
        let given: serde_json::Map<_, _> = serde_json::from_value(serde_json::to_value(&self)?)?;
        let kind = given["type"].clone();
        let mut auth = match (kind == old.type_name(), self.r#type) {
            (true, _) => serde_json::to_value(old)?,
            (false, AuthType::Oauth2) => {
                serde_json::json!({"type": kind, "grant": "client-credentials"})
            }
            (false, _) => serde_json::json!({"type": kind}),
        };
        let wrong = |problem: String| {
            let keys = [&["type"], needed, optional].concat().join(", ");
            ToolError::new(format!(
                "auth of type {kind} {problem}; its keys are {keys}"
            ))
        };
        for (key, value) in given
            .into_iter()
            .filter(|(key, value)| key != "type" && !value.is_null())
        {
            if key == "sign-in" && value == "" {
                auth.as_object_mut().map(|table| table.shift_remove(&key));
            } else if key == "sign-in" {
                auth[&key] = value;
            } else if needed.contains(&key.as_str()) || optional.contains(&key.as_str()) {
                auth[&key] = match (auth.get(&key).and_then(Value::as_str), value.as_str()) {
                    (Some(_), Some(given)) if given == mask_for(&key) => continue,
                    (Some(saved), Some(given)) => view.restore_text(saved, given)?.into(),
                    _ => value,
                };
            } else if value != "" {
                return Err(wrong(format!("takes no `{key}`")));
            }
        }
        match needed.iter().find(|key| auth.get(key).is_none()) {
            Some(key) => Err(wrong(format!("needs `{key}`"))),
            None => Ok(serde_json::from_value(auth)?),
        }
    }
}
