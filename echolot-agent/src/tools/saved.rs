//! Saved values as a model sees and writes them, for the tools that edit the workspace.

use echolot_core::secret::{Masking, Redactor, is_credential_name, mask_for};
use echolot_core::tool::ToolError;
use echolot_core::workspace::{Auth, Draft, Owner, Pair, Variable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A file may hold credentials that the user typed in; a model gets their masks.
pub(super) struct View<'a>(pub &'a Redactor);

impl View<'_> {
    pub fn text(&self, text: &str) -> String {
        self.0.redact_with(text, Masking::ALL).into_string()
    }

    pub fn header(&self, header: &Pair) -> String {
        let prose =
            |part: &str| part.split("{{").next().unwrap_or_default().trim().len() <= "Bearer".len();
        match header.value.contains("{{") && header.value.split("}}").all(prose) {
            true => self.text(&header.value),
            false => self.text(&self.0.redact_header(&header.name, &header.value)),
        }
    }

    fn credential(&self, name: &str, value: &str) -> String {
        let is_token = value.starts_with("{{") && value.ends_with("}}");
        match value.is_empty() || is_token {
            true => self.text(value),
            false => mask_for(name),
        }
    }

    fn value(&self, variable: &Variable) -> String {
        match is_credential_name(&variable.name) {
            true => self.credential(&variable.name, &variable.value),
            false => self.text(&variable.value),
        }
    }

    /// One line, with a long value cut.
    pub fn variable(&self, variable: &Variable) -> String {
        let mut value = self.value(variable);
        if value.len() > 200 {
            value = format!("{} ({} bytes)", crate::text::clip(&value, 160), value.len());
        }
        Variable {
            value,
            ..variable.clone()
        }
        .to_string()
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

    /// Sets and removes variables of `owner`, and says what the user still has to do.
    pub fn edit_variables(
        &self,
        draft: &mut Draft,
        owner: &Owner,
        set: Vec<Variable>,
        remove: &[String],
    ) -> Result<String, ToolError> {
        remove
            .iter()
            .try_for_each(|name| draft.remove_variable(owner, name))?;
        let (old, mut new_secrets) = (draft.variables(owner)?, Vec::new());
        for variable in set {
            let name = &variable.name;
            let old = old.iter().rfind(|old| old.name == *name && old.enabled);
            let unchanged = |old: &Variable| match old.secret {
                true => variable.value.is_empty() || variable.value == mask_for(name),
                false => !variable.secret && variable.value == self.value(old),
            };
            if old.is_some_and(unchanged) && (variable.secret || !variable.value.is_empty()) {
                continue;
            }
            if variable.secret
                && (!variable.value.is_empty() || old.is_some_and(|old| !old.value.is_empty()))
            {
                return Err(ToolError::new(format!(
                    "`{name}`: an agent cannot store or move a secret's value. Declare a new secret without one; \
                     the user sets it with `echolot secret set {name}`"
                )));
            }
            new_secrets.extend(
                variable
                    .secret
                    .then(|| format!("`echolot secret set {name}`")),
            );
            draft.set_variable(owner, variable)?;
        }
        Ok(match new_secrets.is_empty() {
            true => String::new(),
            false => format!(
                " The user gives secrets their values with {}.",
                new_secrets.join(", ")
            ),
        })
    }
}

/// The schema of [`AuthArgs`] for all tools but one, so that its keys are paid for once a turn.
pub(super) struct AuthAgain;

impl JsonSchema for AuthAgain {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "AuthAgain".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "object", "description": "As in create_request"})
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct AuthArgs {
    r#type: AuthType,
    token: Option<String>,
    prefix: Option<String>,
    username: Option<String>,
    password: Option<String>,
    name: Option<String>,
    value: Option<String>,
    r#in: Option<echolot_core::workspace::KeyPlace>,
    token_url: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
    scope: Option<String>,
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
    pub fn replace(self, old: &Auth) -> Result<Auth, ToolError> {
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
            if needed.contains(&key.as_str()) || optional.contains(&key.as_str()) {
                if value != mask_for(&key) || auth.get(&key).is_none() {
                    auth[key] = value;
                }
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
