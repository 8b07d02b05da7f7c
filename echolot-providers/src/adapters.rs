//! The public face of each wire format.

use async_trait::async_trait;

use crate::client::Client;
use crate::{Config, Error, EventStream, Identity, Kind, Model, Price, Provider, Request, Window};

macro_rules! adapter {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(Client);

        impl $name {
            /// Checks `config`; it does not touch the network.
            pub fn new(config: Config) -> Result<Self, Error> {
                Client::new(Kind::$name, config).map(Self)
            }
        }

        #[async_trait]
        impl Provider for $name {
            fn identity(&self) -> Identity {
                self.0.identity()
            }

            fn stream(&self, request: Request<'_>) -> EventStream {
                self.0.stream(request)
            }

            async fn models(&self) -> Result<Vec<Model>, Error> {
                self.0.models().await
            }

            async fn window(&self) -> Option<Window> {
                self.0.window().await
            }

            fn price(&self) -> Option<Price> {
                self.0.price()
            }
        }
    };
}

adapter! {
    /// Anthropic's Messages API, with prompt caching and signed thinking.
    Anthropic
}
adapter! {
    /// OpenAI's Responses API, asked to store nothing.
    OpenAi
}
adapter! {
    /// Google Gemini's `generateContent` API.
    Gemini
}
adapter! {
    /// Any server with OpenAI's Chat Completions API: Ollama, LM Studio, llama.cpp, vLLM,
    /// OpenRouter and others.
    Compatible
}

impl Anthropic {
    /// The [default model](Kind::default_model), with the key in `ANTHROPIC_API_KEY`.
    pub fn from_env() -> Result<Self, Error> {
        let model = Kind::Anthropic.default_model().unwrap_or_default();
        Self::new(from_env(Kind::Anthropic, model)?)
    }
}

impl OpenAi {
    /// `model`, with the key in `OPENAI_API_KEY`.
    pub fn from_env(model: &str) -> Result<Self, Error> {
        Self::new(from_env(Kind::OpenAi, model)?)
    }
}

impl Gemini {
    /// `model`, with the key in `GEMINI_API_KEY`.
    pub fn from_env(model: &str) -> Result<Self, Error> {
        Self::new(from_env(Kind::Gemini, model)?)
    }
}

fn from_env(kind: Kind, model: &str) -> Result<Config, Error> {
    let variable = kind.key_variable().unwrap_or_default();
    let key = std::env::var(variable)
        .map_err(|_| kind.setup_error(format!("there is no key; set {variable}")))?;
    Ok(Config::new(model).key(key))
}
