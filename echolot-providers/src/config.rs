//! Which provider to reach, and how.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::client::Client;
use crate::wire::{self, Target};
use crate::{Error, ErrorKind, Model, Price, Provider, Request, ToolSpec};

/// The providers that this crate has an adapter for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// [`Anthropic`](crate::Anthropic).
    #[serde(rename = "anthropic")]
    Anthropic,
    /// [`OpenAi`](crate::OpenAi).
    #[serde(rename = "openai")]
    OpenAi,
    /// [`Gemini`](crate::Gemini).
    #[serde(rename = "gemini")]
    Gemini,
    /// [`Compatible`](crate::Compatible).
    #[serde(rename = "openai-compatible")]
    Compatible,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 4] = [
        Self::Anthropic,
        Self::OpenAi,
        Self::Gemini,
        Self::Compatible,
    ];

    /// The name in files and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
            Self::Compatible => "openai-compatible",
        }
    }

    /// The name shown to people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Anthropic => "Anthropic",
            Self::OpenAi => "OpenAI",
            Self::Gemini => "Google Gemini",
            Self::Compatible => "OpenAI-compatible",
        }
    }

    /// The address used unless another is given.
    pub fn default_base_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Gemini => "https://generativelanguage.googleapis.com",
            Self::Compatible => "http://127.0.0.1:11434/v1",
        }
    }

    /// The model used unless another is named.
    pub fn default_model(self) -> Option<&'static str> {
        (self == Self::Anthropic).then_some("claude-opus-5-6")
    }

    /// The variable that by convention holds the key; `None` where a key is optional.
    pub fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::OpenAi => Some("OPENAI_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::Compatible => None,
        }
    }

    /// The provider of this kind. It checks `config` and does not touch the network.
    pub fn provider(self, config: Config) -> Result<Arc<dyn Provider>, Error> {
        Ok(Arc::new(Client::new(self, config)?))
    }

    /// The `tools` of a request to this provider, as they go out.
    pub fn tool_list(self, tools: &[ToolSpec]) -> serde_json::Value {
        let target = Target::new(self, Model::default(), None);
        let (body, _) = wire::of(self).encode(
            &target,
            Request {
                tools,
                ..Request::default()
            },
        );
        let mut body: serde_json::Value = serde_json::from_str(&body.json()).unwrap_or_default();
        body.get_mut("tools")
            .map_or_else(|| serde_json::json!([]), serde_json::Value::take)
    }

    pub(crate) fn setup_error(self, detail: impl Into<String>) -> Error {
        Error::new(self.label(), ErrorKind::Setup, detail)
    }
}

impl FromStr for Kind {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        by_name(&Self::ALL, Self::name, text)
    }
}

/// How hard a model thinks. Which levels a model takes is up to its provider.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effort {
    /// Quick and cheap.
    Low,
    /// Between `Low` and `High`.
    Medium,
    /// Thorough.
    High,
    /// Beyond `High`.
    Xhigh,
    /// As much as the model can.
    Max,
}

impl Effort {
    /// Every level, from the lowest.
    pub const ALL: [Self; 5] = [Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    /// The name in files and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

impl FromStr for Effort {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        by_name(&Self::ALL, Self::name, text)
    }
}

/// Text that names no [`Kind`] or [`Effort`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected one of {}", known.join(", "))]
pub struct UnknownName {
    known: Vec<&'static str>,
}

fn by_name<T: Copy>(all: &[T], name: fn(T) -> &'static str, text: &str) -> Result<T, UnknownName> {
    let mut values = all.iter().copied();
    let found = values.find(|value| name(*value).eq_ignore_ascii_case(text));
    found.ok_or_else(|| UnknownName {
        known: all.iter().copied().map(name).collect(),
    })
}

/// The settings of an adapter.
#[derive(Debug, Clone)]
#[must_use]
pub struct Config {
    pub(crate) model: Model,
    pub(crate) base_url: Option<String>,
    pub(crate) key: Option<SecretString>,
    pub(crate) headers: Vec<Header>,
    pub(crate) effort: Option<Effort>,
    pub(crate) price: Option<Price>,
    pub(crate) stall_timeout: Option<Duration>,
    pub(crate) retries: u32,
}

/// A header of the user's.
#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub name: String,
    pub value: SecretString,
    pub is_secret: bool,
}

impl Config {
    /// Settings for a model, given by name or as it was listed. The name may be empty if the
    /// provider is only to list its models.
    pub fn new(model: impl Into<Model>) -> Self {
        Self {
            model: model.into(),
            base_url: None,
            key: None,
            headers: Vec::new(),
            effort: None,
            price: None,
            stall_timeout: None,
            retries: 5,
        }
    }

    /// The key. It is sent to the provider's address and nowhere else.
    pub fn key(mut self, key: impl AsRef<str>) -> Self {
        let key = key.as_ref().trim_start_matches('\u{feff}').trim();
        self.key = (!key.is_empty()).then(|| key.into());
        self
    }

    /// A header for every request, such as `anthropic-workspace-id`. It replaces one of the same
    /// name that the adapter would send.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with_header(name, value, false)
    }

    /// A [header](Self::header) whose value is a credential, which no error repeats.
    pub fn secret_header(self, name: &str, value: &str) -> Self {
        self.with_header(name, value, true)
    }

    fn with_header(mut self, name: &str, value: &str, is_secret: bool) -> Self {
        self.headers.push(Header {
            name: name.trim().into(),
            value: value.trim().into(),
            is_secret,
        });
        self
    }

    /// Another address: an origin for Anthropic and Gemini, ending in `/v1` for the others.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// How hard to think; the model's default otherwise.
    pub fn effort(mut self, effort: Effort) -> Self {
        self.effort = Some(effort);
        self
    }

    /// The price, in place of the one in the built-in [`Catalog`](crate::Catalog).
    pub fn price(mut self, price: Price) -> Self {
        self.price = Some(price);
        self
    }

    /// How long the provider may be silent: 10 minutes by default, and 15 for a server on this
    /// machine, which may be reading the prompt on a CPU.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.stall_timeout = Some(timeout);
        self
    }

    /// How often a request that failed for a passing reason is sent again; 5 by default.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retries = retries;
        self
    }
}
