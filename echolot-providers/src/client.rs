//! A wire format and a transport, joined into a provider.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::transport::{Transport, stream_turn};
use crate::wire::{self, Target, Wire};
use crate::{
    Catalog, Config, Destination, Error, ErrorKind, EventStream, Identity, Kind, Model, Price,
    Provider, Request, Window,
};

const LIST_TIMEOUT: Duration = Duration::from_secs(30);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const LOAD_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const MAX_PAGES: usize = 100;
/// What Ollama gives a model on most machines.
const OLLAMA_DEFAULT_WINDOW: u64 = 4096;

#[derive(Debug)]
pub(crate) struct Client {
    wire: &'static dyn Wire,
    transport: Arc<Transport>,
    target: Target,
    price: Option<Price>,
    window: OnceCell<Option<Window>>,
}

impl Client {
    pub fn new(kind: Kind, config: Config) -> Result<Self, Error> {
        let wire = wire::of(kind);
        Ok(Self {
            wire,
            transport: Arc::new(Transport::new(kind, wire, &config)?),
            target: Target {
                kind,
                model: config.model,
                effort: config.effort,
            },
            price: config.price,
            window: OnceCell::new(),
        })
    }

    async fn page(&self, cursor: Option<&str>) -> Result<Value, Error> {
        let url = self.wire.models_url(self.transport.base(), cursor);
        let mut attempt = 0;
        loop {
            attempt += 1;
            match self.transport.json(&url, None, LIST_TIMEOUT).await {
                Ok(page) => return Ok(page),
                Err(mut fault) => {
                    // Nobody sees these waits, so there is one at most, and only a short one.
                    fault.passing &= attempt == 1 && fault.wait.is_none_or(|w| w <= PROBE_TIMEOUT);
                    tokio::time::sleep(self.transport.retry_wait(fault, attempt)?.0).await;
                }
            }
        }
    }

    async fn find_window(&self) -> Option<Window> {
        let Target { kind, model, .. } = &self.target;
        if let Some(tokens) = model.window {
            return Some(tokens.into());
        }
        if *kind != Kind::Compatible {
            let tokens = Catalog::builtin().window(kind.name(), &model.id);
            // A model unknown there, served from this machine, may be Ollama's in another format.
            if tokens.is_some() || self.transport.destination() != Destination::Local {
                return tokens.map(Window::from);
            }
        }
        if let Some(window) = self.ollama_window().await {
            return Some(window);
        }
        let listed = tokio::time::timeout(PROBE_TIMEOUT, self.models()).await;
        let listed = listed.ok()?.ok()?;
        let only = listed.first().filter(|_| listed.len() == 1);
        let named = listed.iter().find(|listed| listed.id == model.id);
        named.or(only)?.window.map(Window::from)
    }

    /// Ollama cuts a long prompt without a word, and tells its window only for a loaded model.
    async fn ollama_window(&self) -> Option<Window> {
        let name = self.target.model.id.as_str();
        let url = |path| wire::beside_version(self.transport.base(), path);
        let loaded = || async {
            let url = url("api/ps");
            let running = self.transport.json(&url, None, PROBE_TIMEOUT).await.ok()?;
            let is_ours = |model: &&Value| {
                let listed = model["name"].as_str().unwrap_or_default();
                listed == name || listed.strip_suffix(":latest") == Some(name)
            };
            let model = running["models"].as_array()?.iter().find(is_ours);
            Some(model.and_then(|model| model["context_length"].as_u64()))
        };
        let mut tokens = loaded().await?;
        if tokens.is_none() {
            // A request without a prompt loads the model, as the first message would.
            let (url, load) = (url("api/generate"), json!({"model": name, "stream": false}));
            let _ = self.transport.json(&url, Some(load), LOAD_TIMEOUT).await;
            tokens = loaded().await?;
        }
        // Models that Ollama runs in its cloud are never loaded here, nor cut to its default.
        let fallback = (!name.ends_with("cloud")).then_some(OLLAMA_DEFAULT_WINDOW);
        Some(Window {
            tokens: tokens.or(fallback)?,
            advice: Some("start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more".into()),
        })
    }
}

#[async_trait]
impl Provider for Client {
    fn identity(&self) -> Identity {
        Identity {
            provider: self.target.kind.name().into(),
            label: self.target.kind.label().into(),
            model: self.target.model.id.clone(),
            destination: self.transport.destination(),
        }
    }

    fn stream(&self, request: Request<'_>) -> EventStream {
        let url = self.wire.turn_url(self.transport.base(), &self.target);
        let (body, decoder) = self.wire.encode(&self.target, request);
        stream_turn(self.transport.clone(), url, body.json().into(), decoder)
    }

    async fn models(&self) -> Result<Vec<Model>, Error> {
        let mut models = Vec::new();
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let page = match self.page(cursor.as_deref()).await {
                Err(error) if error.kind == ErrorKind::NotFound && cursor.is_none() => break,
                page => page?,
            };
            let (listed, next) = self.wire.models(&page);
            models.extend(listed.into_iter().filter(|model| !model.id.is_empty()));
            if next.is_none() || next == cursor {
                break;
            }
            cursor = next;
        }
        Ok(models)
    }

    async fn window(&self) -> Option<Window> {
        self.window.get_or_init(|| self.find_window()).await.clone()
    }

    fn price(&self) -> Option<Price> {
        let Target { kind, model, .. } = &self.target;
        let listed = || match kind {
            Kind::Compatible => None,
            _ => Catalog::builtin().price(kind.name(), &model.id),
        };
        self.price.as_ref().or_else(listed).cloned()
    }
}
