//! One server, from its start to its answers.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::RoleClient;
use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientRequest, CustomRequest, Implementation,
    ProtocolVersion, ServerResult,
};
use rmcp::service::{
    ClientLifecycleMode, PeerRequestOptions, RequestHandle, RunningService,
    serve_client_with_lifecycle,
};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::time::timeout;

use super::http::{Http, argument_headers};
use super::link::{Exact, Link, Outcome, State, Wire};
use super::{Address, Entry, Inventory, McpError, Tool, child};
use crate::effect::CommandEffect;
use crate::lock;
use crate::secret::Redactor;

/// Less than rmcp's own wait, so that ours is the one that ends.
const MAX_PROBE_TIME: Duration = Duration::from_secs(9);
/// How long a list of tools is believed, if the server says nothing of a change.
const TOOLS_LAST: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 1000;

/// The members of a request's `params`, each with its exact text.
pub(crate) type Params = BTreeMap<String, Box<RawValue>>;

pub(crate) enum Endpoint {
    Command(CommandEffect),
    Http(Address),
}

/// What a server answered, as its JSON text.
pub(crate) enum Answer {
    Result(String),
    /// A result with `isError`.
    ToolError(String),
    /// The `error` of JSON-RPC.
    ProtocolError(String),
}

pub(crate) struct Connection {
    name: String,
    state: Arc<State>,
    wire: Wire,
    service: RunningService<RoleClient, ClientConfig>,
    tools: Mutex<Option<Listed>>,
}

/// Why a list could not be read.
struct ListFault {
    problem: String,
    /// Whether the server declined the very first page, as it does with a list that it lacks.
    is_declined: bool,
}

/// The tools, when they were listed, and the count of changes by then.
type Listed = (Arc<[Tool]>, Instant, u64);

impl Connection {
    /// Starts or reaches the server, and agrees on a protocol version within `limit`.
    pub async fn open(
        name: &str,
        endpoint: &Endpoint,
        limit: Duration,
        redactor: &Redactor,
    ) -> Result<Self, McpError> {
        let (deadline, mut probes, mut is_last) = (Instant::now() + limit, true, false);
        loop {
            let (state, received) = State::new(redactor.clone());
            let wire = match endpoint {
                Endpoint::Command(command) => Wire::Child(
                    child::start(command, &state)
                        .map_err(|problem| McpError::new(name, problem))?,
                ),
                Endpoint::Http(address) => {
                    Wire::Http(Arc::new(Http::new(address.clone(), state.clone())))
                }
            };
            let link = Link {
                state: state.clone(),
                received,
                wire: wire.clone(),
                probe: MAX_PROBE_TIME.min(limit / 3),
            };
            let us = Implementation::new("echolot", env!("CARGO_PKG_VERSION"));
            let mut config = ClientConfig::new(ClientCapabilities::default(), us);
            config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
            let lifecycle = if probes {
                ClientLifecycleMode::Auto {
                    preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                    legacy_version: None,
                }
            } else {
                ClientLifecycleMode::Initialize
            };
            let starting = serve_client_with_lifecycle(config, link, lifecycle);
            let problem = match tokio::time::timeout_at(deadline.into(), starting).await {
                Ok(Ok(service)) => {
                    let (name, tools) = (name.to_owned(), Mutex::default());
                    return Ok(Self {
                        name,
                        state,
                        wire,
                        service,
                        tools,
                    });
                }
                // Some programs exit on the probe, and one that starts slowly may have taken the
                // probe and `initialize` for a mix of eras.
                Ok(Err(_)) if !is_last && matches!(wire, Wire::Child(_)) => {
                    let exited = state
                        .fault
                        .get()
                        .is_some_and(|it| it.starts_with("the program"));
                    (probes, is_last) = (!exited && state.probe_unanswered.load(Relaxed), true);
                    continue;
                }
                Ok(Err(error)) => state
                    .fault
                    .get()
                    .cloned()
                    .unwrap_or_else(|| error.to_string()),
                Err(_) => silence("the start of the protocol", limit),
            };
            return Err(McpError::new(name, state.explain(&problem)));
        }
    }

    pub fn is_usable(&self) -> bool {
        self.state.fault.get().is_none()
    }

    /// Whether a call's headers depend on its tool's schema.
    pub fn mirrors_arguments(&self) -> bool {
        matches!(self.wire, Wire::Http(_))
            && self.state.version().as_deref() == Some(ProtocolVersion::V_2026_07_28.as_str())
    }

    /// Sends this access token from now on.
    pub fn use_token(&self, token: Option<String>) {
        if let Wire::Http(http) = &self.wire {
            *lock(&http.token) = token;
        }
    }

    pub async fn close(&self) {
        if let Wire::Http(http) = &self.wire {
            _ = timeout(Duration::from_secs(1), http.leave()).await;
        }
        self.state.close("the connection was closed");
    }

    fn error(&self, problem: &str) -> McpError {
        McpError::new(&self.name, self.state.explain(problem))
    }

    /// One request. Dropping the future cancels it at the server.
    pub async fn request(
        &self,
        method: &str,
        params: Params,
        tool: Option<&Tool>,
        limit: Duration,
    ) -> Result<Answer, McpError> {
        let param = |name: &str| serde_json::from_str::<Value>(params.get(name)?.get()).ok();
        let mut headers = Vec::new();
        if self.mirrors_arguments() {
            let name = ["name", "uri", "taskId"].into_iter().find_map(param);
            headers.extend(
                name.and_then(|name| Some(("mcp-name".to_owned(), name.as_str()?.to_owned()))),
            );
            if let Some((tool, arguments)) = tool.zip(param("arguments")) {
                headers.extend(argument_headers(&tool.input_schema, &arguments));
            }
        }
        let mut request = CustomRequest::new(method, None);
        request.extensions.insert(Exact { params, headers });
        let answered = async {
            let request = ClientRequest::CustomRequest(request);
            let handle = self
                .service
                .send_cancellable_request(request, PeerRequestOptions::no_options())
                .await?;
            Pending(Some(handle)).answer().await
        };
        let outcome = match timeout(limit, answered).await {
            Ok(Ok(ServerResult::CustomResult(outcome))) => {
                outcome.result_as().map_err(|error| error.to_string())
            }
            Ok(Ok(_)) => Err(format!("its answer to `{method}` cannot be read")),
            Ok(Err(error)) => Err(self
                .state
                .fault
                .get()
                .cloned()
                .unwrap_or_else(|| error.to_string())),
            Err(_) => {
                // It may hang for good, so the next call gets a new connection.
                let problem = silence(&format!("`{method}`"), limit);
                self.state.fault.get_or_init(|| problem.clone());
                Err(problem)
            }
        };
        match outcome.unwrap_or_else(Outcome::Failed) {
            Outcome::Failed(problem) => Err(self.error(&problem)),
            Outcome::Error(text) => Ok(Answer::ProtocolError(text)),
            Outcome::Result(text) => {
                let members: BTreeMap<String, &RawValue> =
                    serde_json::from_str(&text).unwrap_or_default();
                let is =
                    |name: &str, json: &str| members.get(name).is_some_and(|it| it.get() == json);
                if is("resultType", "\"input_required\"") {
                    return Err(self.error("it asks for further input (elicitation, sampling or roots), which is not supported"));
                }
                Ok(if is("isError", "true") {
                    Answer::ToolError(text)
                } else {
                    Answer::Result(text)
                })
            }
        }
    }

    /// The entries under `key` on all pages of a list. A cursor is opaque, and may be empty: only
    /// an absent or repeated one ends the list.
    async fn list(
        &self,
        method: &str,
        key: &str,
        limit: Duration,
    ) -> Result<Result<Vec<Value>, ListFault>, McpError> {
        let (mut entries, mut cursors, start) = (Vec::new(), HashSet::new(), Instant::now());
        let mut cursor = Value::Null;
        let fault = |problem, is_declined| {
            Ok(Err(ListFault {
                problem,
                is_declined,
            }))
        };
        for _ in 0..MAX_PAGES {
            let raw = to_raw_value(&cursor).ok().filter(|_| !cursor.is_null());
            let params = raw.map(|raw| ("cursor".to_owned(), raw)).into_iter();
            let mut page: Value = match self.request(method, params.collect(), None, limit).await? {
                Answer::Result(text) => serde_json::from_str(&text).unwrap_or_default(),
                // This server did mean the end by an empty cursor.
                _ if cursor == "" => return Ok(Ok(entries)),
                Answer::ToolError(text) | Answer::ProtocolError(text) => {
                    let problem = format!("`{method}` failed: {}", self.state.quote(&text));
                    return fault(problem, cursor.is_null());
                }
            };
            cursor = page["nextCursor"].clone();
            let Some(listed) = page.get_mut(key).and_then(Value::as_array_mut) else {
                let problem = format!("the result of `{method}` has no list `{key}`");
                return fault(problem, cursors.is_empty());
            };
            let is_repeated = !cursors.insert(cursor.to_string());
            if is_repeated {
                // The server has begun again.
                let known: HashSet<_> = entries.iter().map(Value::to_string).collect();
                listed.retain(|entry| !known.contains(&entry.to_string()));
            }
            entries.append(listed);
            if is_repeated || cursor.is_null() {
                return Ok(Ok(entries));
            }
            if start.elapsed() > limit {
                break;
            }
        }
        let problem =
            format!("`{method}` does not end within {MAX_PAGES} pages and the time limit");
        fault(problem, false)
    }

    /// The tools, if they were listed a moment ago.
    pub fn known_tools(&self) -> Option<Arc<[Tool]>> {
        let (tools, listed, changes) = lock(&self.tools).clone()?;
        (listed.elapsed() < TOOLS_LAST && changes == self.state.tool_changes.load(Relaxed))
            .then_some(tools)
    }

    /// The tools; none if the server will not list them, and an error if it lists only some.
    pub async fn tools(&self, limit: Duration) -> Result<Arc<[Tool]>, McpError> {
        if let Some(tools) = self.known_tools() {
            return Ok(tools);
        }
        let changes = self.state.tool_changes.load(Relaxed);
        let listed = match self.list("tools/list", "tools", limit).await? {
            Err(fault) if !fault.is_declined => return Err(self.error(&fault.problem)),
            listed => listed.unwrap_or_default(),
        };
        let tools: Arc<[Tool]> = listed.iter().map(Tool::read).collect();
        *lock(&self.tools) = Some((tools.clone(), Instant::now(), changes));
        Ok(tools)
    }

    pub async fn inventory(&self, limit: Duration) -> Result<Inventory, McpError> {
        let greeting = lock(&self.state.greeting).clone();
        let mut inventory = Inventory::of(&greeting);
        let lists = [
            ("tools", "tools/list", "tools"),
            ("resources", "resources/list", "resources"),
            ("resources", "resources/templates/list", "resourceTemplates"),
            ("prompts", "prompts/list", "prompts"),
        ];
        for (capability, method, key) in lists {
            let is_declared = !greeting["capabilities"][capability].is_null();
            // Servers do forget to declare their tools, and few have templates.
            if !is_declared && key != "tools" {
                continue;
            }
            match (self.list(method, key, limit).await?, key) {
                (Ok(listed), "tools") => inventory.tools = listed.iter().map(Tool::read).collect(),
                (Ok(listed), "prompts") => {
                    inventory.prompts = listed.iter().map(Entry::read).collect()
                }
                (Ok(listed), _) => inventory.resources.extend(listed.iter().map(Entry::read)),
                (Err(fault), _)
                    if fault.is_declined && (!is_declared || key == "resourceTemplates") => {}
                (Err(fault), _) => inventory.faults.push(fault.problem),
            }
        }
        inventory.faults.extend(self.state.noise());
        Ok(inventory)
    }
}

/// A child must not wait for rmcp's task to wind down.
impl Drop for Connection {
    fn drop(&mut self) {
        self.state.close("the connection was closed");
    }
}

fn silence(what: &str, limit: Duration) -> String {
    format!(
        "no answer to {what} within {} s; raise `timeout` if it needs longer",
        limit.as_secs_f64()
    )
}

/// A request that is cancelled if nobody waits for it any more.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Pending {
    async fn answer(mut self) -> Result<ServerResult, rmcp::ServiceError> {
        let answer = match &mut self.0 {
            Some(handle) => (&mut handle.rx).await.ok(),
            None => None,
        };
        self.0 = None;
        answer.unwrap_or(Err(rmcp::ServiceError::TransportClosed))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(handle.cancel(None));
        }
    }
}
