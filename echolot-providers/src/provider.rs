//! The trait that every provider implements.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Event, EventStream, Price, Reply, Request};

/// One model at one provider.
///
/// To add a provider, implement [`identity`](Self::identity) and [`stream`](Self::stream).
#[async_trait]
pub trait Provider: Send + Sync {
    /// Who answers, and where messages go.
    fn identity(&self) -> Identity;

    /// Asks for one turn. Nothing is sent until the stream is polled.
    fn stream(&self, request: Request<'_>) -> EventStream;

    /// The models on offer; empty where there is no list.
    async fn models(&self) -> Result<Vec<Model>, Error> {
        Ok(Vec::new())
    }

    /// How much the model can read, if that is known. The first call may ask the server.
    async fn window(&self) -> Option<Window> {
        None
    }

    /// What the model's tokens cost, if that is known.
    fn price(&self) -> Option<Price> {
        None
    }

    /// Asks for one turn and waits for all of it.
    async fn reply(&self, request: Request<'_>) -> Result<Reply, Error> {
        let mut events = self.stream(request);
        while let Some(event) = events.next().await {
            if let Event::Done(reply) = event? {
                return Ok(reply);
            }
        }
        let label = self.identity().label;
        Err(Error::new(label, ErrorKind::Protocol, "it ended early"))
    }
}

#[async_trait]
impl<P: Provider + ?Sized> Provider for Arc<P> {
    fn identity(&self) -> Identity {
        P::identity(self)
    }

    fn stream(&self, request: Request<'_>) -> EventStream {
        P::stream(self, request)
    }

    async fn models(&self) -> Result<Vec<Model>, Error> {
        P::models(self).await
    }

    async fn window(&self) -> Option<Window> {
        P::window(self).await
    }

    fn price(&self) -> Option<Price> {
        P::price(self)
    }
}

/// Who answers. It displays as `Provider · model`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The provider's stable name, such as `anthropic`.
    pub provider: String,
    /// The provider as it is shown to people, such as `Anthropic`.
    pub label: String,
    /// The model's name.
    pub model: String,
    /// Where messages go.
    pub destination: Destination,
}

impl std::fmt::Display for Identity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} · {}", self.label, self.model)
    }
}

/// Where a provider's messages go, which decides whether the user must permit it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    /// This process, or a server at `localhost`, `127.0.0.1` or `::1`.
    Local,
    /// Any other host, on the local network too.
    Remote(String),
}

/// A model in a provider's list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Model {
    /// The name to ask for.
    pub id: String,
    /// Whether it can chat, as opposed to embedding, speaking or drawing.
    pub chat: bool,
    /// The most tokens it can read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
    /// The most tokens it can write in a turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output: Option<u64>,
    /// Whether it reasons at a depth of its own choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinks: Option<bool>,
    /// Whether the provider has announced its end.
    #[serde(skip)]
    pub deprecated: bool,
    /// Whether it can call tools, where the list says.
    #[serde(skip)]
    pub calls_tools: Option<bool>,
}

impl Model {
    /// A chat model of which only the name is known.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            chat: true,
            ..Self::default()
        }
    }
}

impl From<&str> for Model {
    fn from(id: &str) -> Self {
        Self::new(id)
    }
}

/// How much a model can read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    /// The size in tokens.
    pub tokens: u64,
    /// How the user can enlarge it, where they can.
    pub advice: Option<String>,
}

impl From<u64> for Window {
    fn from(tokens: u64) -> Self {
        Self {
            tokens,
            advice: None,
        }
    }
}
