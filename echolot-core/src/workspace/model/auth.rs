//! How a request proves who sends it.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use super::fields::{is_default, keyword_schema, keywords, text};
use crate::workspace::typo_of;

const MODELLED: [&str; 6] = ["inherit", "none", "basic", "bearer", "api-key", "oauth2"];
const PRESERVED: [&str; 7] = [
    "digest",
    "oauth1",
    "aws-signature",
    "jwt",
    "hawk",
    "edgegrid",
    "ntlm",
];

/// An `[auth]` table. Every text is a template.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", tag = "type", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Auth {
    /// What the nearest folder sets, then the workspace. In the workspace itself: nothing.
    #[default]
    Inherit,
    /// Nothing, whatever is set further up.
    None,
    /// HTTP Basic.
    Basic {
        /// The user's name.
        #[serde(default, deserialize_with = "text")]
        username: String,
        /// The password.
        #[serde(default, deserialize_with = "text")]
        password: String,
    },
    /// A token in the `Authorization` header.
    Bearer {
        /// The token.
        #[serde(default, deserialize_with = "text")]
        token: String,
        /// The word before it; empty for a bare token.
        #[serde(default = "bearer", skip_serializing_if = "is_bearer")]
        prefix: String,
    },
    /// A key in a header or a query parameter.
    ApiKey {
        /// The name of the header or parameter.
        #[serde(default = "api_key_header")]
        name: String,
        /// The key.
        #[serde(default, deserialize_with = "text")]
        value: String,
        /// Where it goes.
        #[serde(default, rename = "in")]
        place: KeyPlace,
    },
    /// OAuth 2.
    #[serde(rename = "oauth2")]
    OAuth2(Box<OAuth2>),
    /// The table of a [`Signer`](crate::send::signers::Signer), with its keys as they are. A type that
    /// the engine has no signer for is kept, and refused by name when it is sent.
    #[serde(skip)]
    Other {
        /// The `type`, such as `ntlm`.
        kind: String,
        /// Its other keys.
        fields: Map<String, Value>,
    },
    /// Any of the others, with the key `sign-in` beside its own.
    #[serde(skip)]
    SignIn {
        /// The path of the request that is sent when a variable which it sets has no value, and
        /// after a 401.
        request: String,
        /// The rest of the table.
        scheme: Box<Auth>,
    },
}

impl Auth {
    /// `Authorization: Bearer <token>`.
    pub fn bearer(token: impl Into<String>) -> Self {
        Self::Bearer {
            token: token.into(),
            prefix: bearer(),
        }
    }

    /// The auth without its `sign-in`.
    pub fn scheme(&self) -> &Self {
        match self {
            Self::SignIn { scheme, .. } => scheme,
            scheme => scheme,
        }
    }

    /// The path of the request that signs in.
    pub(crate) fn sign_in(&self) -> Option<&str> {
        match self {
            Self::SignIn { request, .. } => Some(request.trim().trim_matches('/')),
            _ => None,
        }
    }

    /// Whether this key of an `[auth]` table, of any type, holds a credential.
    pub fn is_credential_key(key: &str) -> bool {
        let endings = ["password", "token", "secret", "key", "value"];
        key != "consumer-key" && endings.iter().any(|ending| key.ends_with(ending))
    }

    /// The `type` that files use.
    pub fn type_name(&self) -> &str {
        match self {
            Self::Inherit => "inherit",
            Self::None => "none",
            Self::Basic { .. } => "basic",
            Self::Bearer { .. } => "bearer",
            Self::ApiKey { .. } => "api-key",
            Self::OAuth2(_) => "oauth2",
            Self::Other { kind, .. } => kind,
            Self::SignIn { scheme, .. } => scheme.type_name(),
        }
    }
}

impl Serialize for Auth {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Self::SignIn { request, scheme } = self {
            let mut table = serde_json::to_value(scheme).map_err(serde::ser::Error::custom)?;
            table["sign-in"] = request.as_str().into();
            return table.serialize(serializer);
        }
        let Self::Other { kind, fields } = self else {
            return Self::serialize(self, serializer);
        };
        let kind = Value::from(kind.as_str());
        let fields = fields.iter().map(|(key, value)| (key.as_str(), value));
        serializer.collect_map(std::iter::once(("type", &kind)).chain(fields))
    }
}

impl<'de> Deserialize<'de> for Auth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = Map::deserialize(deserializer)?;
        match fields.shift_remove("sign-in") {
            None => {}
            Some(Value::String(request)) => {
                let scheme =
                    serde_json::from_value(Value::Object(fields)).map_err(de::Error::custom)?;
                return Ok(Self::SignIn { request, scheme });
            }
            Some(_) => {
                return Err(de::Error::custom(
                    "`sign-in` is the path of a request, such as \"auth/log-in\"",
                ));
            }
        }
        let kind = fields.get("type").and_then(Value::as_str).unwrap_or("");
        if MODELLED.contains(&kind) {
            Self::deserialize(Value::Object(fields)).map_err(de::Error::custom)
        } else if PRESERVED.contains(&kind) || kind.starts_with("x-") {
            let kind = kind.to_owned();
            fields.shift_remove("type");
            Ok(Self::Other { kind, fields })
        } else if fields.is_empty() {
            Ok(Self::Inherit)
        } else if let Some(meant) = typo_of(kind, MODELLED.into_iter().chain(PRESERVED)) {
            Err(de::Error::custom(format_args!(
                "unknown auth type `{kind}`; did you mean `{meant}`?"
            )))
        } else {
            Err(de::Error::custom(format_args!(
                "unknown auth type `{kind}`; set `type` to one of {}, {}",
                MODELLED.join(", "),
                PRESERVED.join(", ")
            )))
        }
    }
}

keywords! {
    /// Where an API key goes.
    #[derive(Default)]
    KeyPlace {
        /// In a header.
        #[default]
        Header = "header",
        /// In the query.
        Query = "query",
    }
}
keyword_schema!(KeyPlace);

/// The settings of OAuth 2. Empty text means that a key is not set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct OAuth2 {
    /// Such as `client-credentials` or `authorization-code`.
    #[serde(skip_serializing_if = "is_default")]
    pub grant: String,
    /// Where tokens come from.
    #[serde(skip_serializing_if = "is_default")]
    pub token_url: String,
    /// The client's name.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub client_id: String,
    /// The client's password.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub client_secret: String,
    /// Scopes, separated by spaces.
    #[serde(skip_serializing_if = "is_default")]
    pub scope: String,
    /// The API that the token is for.
    #[serde(skip_serializing_if = "is_default")]
    pub audience: String,
    /// `body` sends the client's credentials as form fields; anything else as Basic auth.
    #[serde(skip_serializing_if = "is_default")]
    pub client_authentication: String,
    /// The word before the token; `Bearer` when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub header_prefix: Option<String>,
    /// All other keys, such as `authorization-url` and `token-parameters`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

fn bearer() -> String {
    "Bearer".to_owned()
}

fn is_bearer(prefix: &str) -> bool {
    prefix == "Bearer"
}

fn api_key_header() -> String {
    "X-API-Key".to_owned()
}
