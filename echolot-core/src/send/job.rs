//! The stages of one send, in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::effect::{SecretUse, SendCause};
use crate::lock;
use crate::resolved::ResolvedRequest;
use crate::send::protocol::http::graphql;
use crate::send::protocol::http::request::HttpRequest;
use crate::send::protocol::http::transfer::Reply;
use crate::send::render::RequestScope;
use crate::send::series::Series;
use crate::send::spec::RequestToSend;
use crate::send::{Engine, Exchange, PlannedEffects, SendError, SendGroup, SendSpec};
use crate::template::{self, TemplateError, Value, ValueKind};
use crate::workspace::{Http, ItemPath, Request, RequestBody, RequestKind, conflict_marker};

/// How many requests may wait for each other's responses in a row.
const MAX_DEPENDENCIES: usize = 16;

/// A request whose files have been read and whose random values are fixed, so that what a question
/// showed is what goes out.
#[derive(Debug, Clone)]
pub struct SendContext {
    pub(in crate::send) engine: Engine,
    pub(in crate::send) resolved: Arc<ResolvedRequest>,
    pub(in crate::send) variables: BTreeMap<String, Value>,
    pub(in crate::send) group: SendGroup,
    pub(in crate::send) seed: u64,
    pub(in crate::send) series: Option<Series>,
    /// The tool that an MCP call went to, once it has been made.
    #[cfg(feature = "mcp")]
    pub(in crate::send) mcp_tool: Option<Arc<crate::mcp::Tool>>,
    pub(in crate::send) script_changes: Option<Arc<ScriptChanges>>,
    /// The requests that wait for this one's response, outermost first.
    pub(in crate::send) waiting: Vec<ItemPath>,
}

/// What a gate must know about a request that a script changed or made.
#[derive(Debug)]
#[cfg_attr(not(feature = "scripts"), allow(dead_code))]
pub(in crate::send) struct ScriptChanges {
    /// The request as it was written, if only headers changed: it is then still the foreseen send.
    pub announced: Option<Arc<Request>>,
    /// The secrets that the script had read, any of which it may have put in.
    pub secrets: Vec<(SecretUse, Value)>,
}

impl SendContext {
    pub(in crate::send) fn load(engine: Engine, spec: SendSpec) -> Result<Self, SendError> {
        let environment = engine.environment_or(spec.environment.as_deref())?;
        let resolved = match spec.source {
            RequestToSend::Saved(path) => {
                ResolvedRequest::saved(engine.workspace(), &path, environment)?
            }
            RequestToSend::Unsaved(request) => {
                ResolvedRequest::unsaved(engine.workspace().manifest()?, request, environment)
            }
        };
        Ok(Self {
            variables: spec.variables,
            ..Self::new(engine, resolved, spec.group)
        })
    }

    pub(in crate::send) fn new(
        engine: Engine,
        resolved: ResolvedRequest,
        group: SendGroup,
    ) -> Self {
        let (resolved, variables) = (Arc::new(resolved), BTreeMap::new());
        Self {
            engine,
            resolved,
            variables,
            group,
            seed: rand::random(),
            series: None,
            #[cfg(feature = "mcp")]
            mcp_tool: None,
            script_changes: None,
            waiting: Vec::new(),
        }
    }

    /// The job for a request whose response this one needs.
    pub(in crate::send) fn dependency(&self, path: &ItemPath) -> Result<Self, SendError> {
        let waiting: Vec<ItemPath> = self
            .waiting
            .iter()
            .chain(&self.resolved.path)
            .cloned()
            .collect();
        if waiting.contains(path) || waiting.len() > MAX_DEPENDENCIES {
            let chain: Vec<&str> = waiting.iter().chain([path]).map(ItemPath::as_str).collect();
            return Err(SendError::Invalid(format!(
                "these requests need each other's responses, or more than {MAX_DEPENDENCIES} in a row: {}",
                chain.join(" → ")
            )));
        }
        let resolved = ResolvedRequest::saved(
            self.engine.workspace(),
            path,
            self.resolved.environment.clone(),
        )?;
        Ok(Self {
            resolved: Arc::new(resolved),
            seed: self.seed.wrapping_add(1),
            script_changes: None,
            waiting,
            ..self.clone()
        })
    }

    /// Sends the request, and runs its captures and checks. For an agent the result is masked.
    pub async fn send(&self) -> Result<Arc<Exchange>, SendError> {
        if self.engine.is_agent() {
            let planned = PlannedEffects::of([self]);
            if planned.effects.len() > 1 {
                self.engine.announce(&planned.effects).await?;
            }
        }
        self.send_announced().await
    }

    /// Like [`send`](Self::send), where the caller has told the gate of a [`PlannedEffects`].
    pub async fn send_announced(&self) -> Result<Arc<Exchange>, SendError> {
        let earlier = self.take_own_misses();
        let outcome = self.perform().await.map_err(|it| self.blame_miss(it));
        outcome.inspect_err(|error| self.note_no_response(error, earlier))
    }

    /// Fails if Git has left both sides of a merge in a saved request's body, query or checks.
    pub(crate) fn check_merged(&self) -> Result<(), SendError> {
        let request = &self.resolved.request;
        let text = match &request.kind {
            _ if self.resolved.path.is_none() => return Ok(()),
            RequestKind::Http(Http {
                body: Some(RequestBody::Text { text, .. }),
                ..
            }) => Some(("the body", text)),
            RequestKind::GraphQl(graphql) => Some(("the query", &graphql.query)),
            _ => None,
        };
        let checks = request.assertions.iter().filter(|it| it.enabled);
        let mut texts = (text.into_iter()).chain(checks.map(|it| ("an `expected`", &it.expected)));
        match texts.find_map(|(what, text)| Some((what, conflict_marker(text)?))) {
            Some((what, line)) => Err(SendError::Invalid(format!(
                "{what} has a merge conflict at line {line}; resolve it, or send such text with `stream-from`"
            ))),
            None => Ok(()),
        }
    }

    async fn perform(&self) -> Result<Arc<Exchange>, SendError> {
        self.check_merged()?;
        #[cfg(feature = "scripts")]
        if self.resolved.has_scripts() {
            return Box::pin(self.send_scripted()).await;
        }
        self.check_supported()?;
        #[cfg(feature = "mcp")]
        if let RequestKind::Mcp(call) = &self.resolved.request.kind {
            return Box::pin(self.call_mcp(call)).await;
        }
        let reply = self.reply(SendCause::Request).await?;
        self.aside(reply.is_large(), |context| {
            context.conclude(context.captured(reply))
        })
        .await?
    }

    /// The request's display name.
    pub(crate) fn name(&self) -> &str {
        &self.resolved.request.name
    }

    /// Puts the request to the gate, and sends it.
    pub(in crate::send) async fn reply(&self, cause: SendCause) -> Result<Reply, SendError> {
        let persisted =
            matches!(&self.resolved.request.kind, RequestKind::GraphQl(it) if it.persisted_queries);
        let prepared = self.admitted(persisted, cause).await?;
        let reply = self.recorded_travel(prepared).await?;
        if !(persisted && graphql::wants_query(&reply.response)) {
            return Ok(reply);
        }
        // The server ran nothing, and this is still the operation that was admitted.
        let full = HttpRequest::new(&RequestScope::new(self), false)?;
        self.recorded_travel(full).await
    }

    /// Scanning a `large` body must not hold up other tasks, or a stop.
    pub(in crate::send) async fn aside<T: Send + 'static>(
        &self,
        large: bool,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, SendError> {
        if !large {
            return Ok(work(self));
        }
        let context = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&context)).await;
        done.map_err(|error| SendError::Invalid(format!("the response could not be read: {error}")))
    }

    /// A send that gets no response is recorded here, and any other when it is concluded.
    async fn recorded_travel(&self, prepared: HttpRequest) -> Result<Reply, SendError> {
        #[cfg(feature = "history")]
        if let Some(history) = self.engine.history() {
            history.warm_up();
            let sent = prepared.outgoing.described();
            let reply = self.travel(prepared).await;
            return reply.inspect_err(|error| self.record(&sent, Err(error), &[]));
        }
        self.travel(prepared).await
    }

    /// What cannot be sent, whatever its variables hold.
    pub(in crate::send) fn check_supported(&self) -> Result<(), SendError> {
        if !cfg!(feature = "scripts") && self.resolved.has_scripts() {
            Err(SendError::Unsupported(
                "a pre-request or test script".into(),
            ))
        } else {
            Ok(())
        }
    }

    /// Prepares the request, fetching the responses that it needs, and puts it to the gate.
    pub(in crate::send) async fn admitted(
        &self,
        hash_only: bool,
        cause: SendCause,
    ) -> Result<HttpRequest, SendError> {
        self.engine.learn_supplied(&self.resolved);
        let sources = RequestScope::new(self);
        let mut has_fetched_token = false;
        let prepared = loop {
            let prepared = HttpRequest::new(&sources, hash_only);
            match prepared {
                Ok(prepared) => {
                    match prepared.auth.grant().filter(|grant| grant.access.is_none()) {
                        Some(grant) if !std::mem::replace(&mut has_fetched_token, true) => {
                            grant.fetch().await?
                        }
                        Some(_) => {
                            return Err(SendError::Invalid(
                                "the OAuth token expired as it arrived".into(),
                            ));
                        }
                        None => break prepared,
                    }
                }
                Err(error) => self.fetch(needed(error)?).await?,
            }
        };
        self.engine
            .admit_with(|| prepared.effect(self, cause))
            .await?;
        if !(prepared.uses_time && self.engine.is_agent()) {
            return Ok(prepared);
        }
        // The question may have been open for minutes.
        let timely = HttpRequest::new(&sources, hash_only)?;
        let (then, now) = (&prepared.outgoing, &timely.outgoing);
        let same_send = then.method == now.method
            && then.url.origin() == now.url.origin()
            && prepared.safe == timely.safe
            && then.payload.files().eq(now.payload.files());
        Ok(if same_send { timely } else { prepared })
    }

    pub(in crate::send) fn fetch(&self, path: ItemPath) -> BoxFuture<'_, Result<(), SendError>> {
        Box::pin(async move {
            let sent = self.dependency(&path)?.send_announced().await;
            sent.map(drop).map_err(|error| SendError::Dependency {
                path,
                error: Box::new(error),
            })
        })
    }

    /// Captures come first: a value captured as a secret is masked in this very response.
    pub(in crate::send) fn captured(&self, reply: Reply) -> Exchange {
        let ResolvedRequest { path, request, .. } = &*self.resolved;
        // What came over HTTP was learnt from on its way.
        if reply.response.mcp_status().is_some() {
            self.learn_credentials(&reply.sent, &reply.response);
        }
        let mut exchange = Exchange::new(reply.sent, reply.response);
        exchange.path.clone_from(path);
        exchange.request = request.clone();
        exchange.environment = self.resolved.environment_slug();
        exchange.redirects = reply.redirects;
        exchange.logs.extend(exchange.response.stream_cut_at.map(|limit| {
            let seconds = limit.as_secs_f64();
            format!("warn: the stream was still open after {seconds} s, its `stream-limit`; the body is what had arrived")
        }));
        exchange.lane = self.group.lane;
        let plain = self
            .variables
            .iter()
            .filter(|(_, value)| !value.is_secret());
        let written = |value: &Value| {
            if value.kind == ValueKind::Data {
                template::literal(&value.text).to_string()
            } else {
                value.text.clone()
            }
        };
        exchange.variables = plain
            .map(|(name, value)| (name.clone(), written(value)))
            .collect();
        let series = self.series.as_ref().filter(|_| self.waiting.is_empty());
        if let Some(observer) = series.and_then(|series| series.observer.as_ref()) {
            observer(&exchange.response);
        }
        exchange.captures = self.capture(&exchange.response);
        exchange
    }

    /// Runs the checks, records the exchange and gives it a handle.
    pub(in crate::send) fn conclude(
        &self,
        mut exchange: Exchange,
    ) -> Result<Arc<Exchange>, SendError> {
        exchange.checks.extend(self.checks(&exchange.response)?);

        #[cfg(feature = "history")]
        self.record(&exchange.sent, Ok(&exchange.response), &exchange.checks);
        let exchange = lock(&self.engine.shared.responses).add(exchange, true);
        if let Some(path) = self
            .resolved
            .path
            .as_ref()
            .filter(|_| !self.waiting.is_empty())
        {
            lock(&self.group.responses).insert(path.clone(), exchange.clone());
        }
        let exchange = self.engine.present(exchange)?;
        if self.engine.is_agent() {
            lock(&self.engine.actor.sent).push(exchange.clone());
        }
        Ok(exchange)
    }
}

/// The request whose response was missing, if that is all that `error` says.
pub(in crate::send) fn needed(error: SendError) -> Result<ItemPath, SendError> {
    if let SendError::Template { error, .. } = &error
        && let TemplateError::NeedsResponse { path, .. } = &**error
    {
        return Ok(ItemPath::new(path)?);
    }
    Err(error)
}
