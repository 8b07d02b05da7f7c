//! A wire format and a transport, joined into a provider.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::transport::{Fault, Transport, stream_turn};
use crate::wire::{self, Target, Wire};
use crate::{
    Catalog, Config, Destination, Error, ErrorKind, EventStream, Identity, Kind, Model, Price,
    Provider, Request, Window,
};

const LIST_TIMEOUT: Duration = Duration::from_secs(30);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const LOAD_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const MAX_PAGES: usize = 100;
const MAX_LIST_RETRIES: u32 = 2;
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
            target: Target::new(kind, config.model, config.effort),
            price: config.price,
            window: OnceCell::new(),
        })
    }

    /// The window, or a fault if the server that could tell is not there yet.
    async fn find_window(&self) -> Result<Option<Window>, Fault> {
        let Target { kind, model, .. } = &self.target;
        let native = *kind != Kind::Compatible;
        let in_catalog = || Catalog::builtin().window(kind.name(), &model.id);
        let known = model.window.or_else(|| native.then(in_catalog)?);
        // An unknown model that is served from this machine may be Ollama's, in any format.
        if known.is_some() || native && self.transport.destination() != Destination::Local {
            return Ok(known.map(Window::from));
        }
        match self.ollama_window().await {
            Ok(window) => Ok(window),
            Err(fault) if fault.kind == ErrorKind::Network => Err(fault),
            Err(_) => Ok(self.listed_window().await),
        }
    }

    async fn list(&self, retries: u32) -> Result<Vec<Model>, Error> {
        let mut models = Vec::new();
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let page = match self.page(cursor.as_deref(), retries).await {
                Err(error) if error.kind == ErrorKind::NotFound && cursor.is_none() => {
                    return Ok(models);
                }
                page => page?,
            };
            let (listed, next) = self.wire.models(&page);
            models.extend(listed.into_iter().filter(|model| !model.id.is_empty()));
            if next.is_none() || next == cursor {
                return Ok(models);
            }
            cursor = next;
        }
        let detail = format!("the list of models has more than {MAX_PAGES} pages");
        Err((self.transport).error(Fault::new(ErrorKind::Protocol, detail)))
    }

    async fn page(&self, cursor: Option<&str>, retries: u32) -> Result<Value, Error> {
        let url = self.wire.models_url(self.transport.base(), cursor);
        let mut retries = self.transport.retries().at_most(retries);
        loop {
            let mut fault = match self.transport.json(&url, None, LIST_TIMEOUT).await {
                Ok(page) => return Ok(page),
                Err(fault) => fault,
            };
            let wait = retries.next(&mut fault);
            tokio::time::sleep(wait.ok_or_else(|| self.transport.error(fault))?).await;
        }
    }

    async fn listed_window(&self) -> Option<Window> {
        let listed = tokio::time::timeout(PROBE_TIMEOUT, self.list(0)).await;
        let listed = listed.ok()?.ok()?;
        let only = listed.first().filter(|_| listed.len() == 1);
        let named = listed.iter().find(|m| m.id == self.target.model.id);
        named.or(only)?.window.map(Window::from)
    }

    /// Ollama cuts a long prompt without a word, and tells its window only for a loaded model.
    async fn ollama_window(&self) -> Result<Option<Window>, Fault> {
        let name = &self.target.model.id;
        let mut tokens = self.ollama_loaded_window().await?;
        if tokens.is_none() {
            // A request without a prompt loads the model, as the first message would.
            let url = wire::beside_version(self.transport.base(), "api/generate");
            let load = json!({"model": name, "stream": false});
            let _ = self.transport.json(&url, Some(load), LOAD_TIMEOUT).await;
            tokens = self.ollama_loaded_window().await?;
        }
        // Models that Ollama runs in its cloud are never loaded here, nor cut to its default.
        let fallback = (!name.ends_with("cloud")).then_some(OLLAMA_DEFAULT_WINDOW);
        Ok(tokens.or(fallback).map(|tokens| Window {
            tokens,
            advice: Some("start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more".into()),
        }))
    }

    async fn ollama_loaded_window(&self) -> Result<Option<u64>, Fault> {
        let url = wire::beside_version(self.transport.base(), "api/ps");
        let running = self.transport.json(&url, None, PROBE_TIMEOUT).await?;
        let not_ollama = || Fault::new(ErrorKind::NotFound, "this is not Ollama");
        let name = self.target.model.id.trim_end_matches(":latest");
        let is_ours = |model: &&Value| {
            let listed = model["name"].as_str().unwrap_or_default();
            listed
                .trim_end_matches(":latest")
                .eq_ignore_ascii_case(name)
        };
        let models = running["models"].as_array().ok_or_else(not_ollama)?;
        let model = models.iter().find(is_ours);
        Ok(model.and_then(|model| model["context_length"].as_u64()))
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
        self.list(MAX_LIST_RETRIES).await
    }

    async fn window(&self) -> Option<Window> {
        let found = self.window.get_or_try_init(|| self.find_window()).await;
        found.ok()?.clone()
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
