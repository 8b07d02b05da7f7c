//! Between rmcp's typed messages and the text on a transport.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomResult, ErrorCode, ErrorData, JsonRpcMessage,
    ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::Params;
use super::http::Http;
use crate::body::clip;
use crate::lock;
use crate::secret::{Masking, Redactor};

pub(super) const MAX_MESSAGE_BYTES: u64 = 64 << 20;
/// How many requests of its own a server may send between two answers. Our replies pile up if it
/// does not read them.
const MAX_REQUESTS: u64 = 10_000;
pub(super) const DISCOVER: &str = "server/discover";
pub(super) const INITIALIZE: &str = "initialize";

/// A request's parameters as they were written, and its HTTP headers. It passes through rmcp as an
/// extension of the request.
#[derive(Clone)]
pub(super) struct Exact {
    pub params: Params,
    pub headers: Vec<(String, String)>,
}

/// How a request ended. It passes through rmcp as the request's result.
#[derive(Serialize, Deserialize)]
pub(super) enum Outcome {
    /// The text of its `result`.
    Result(String),
    /// The text of its `error`.
    Error(String),
    /// Why there is neither.
    Failed(String),
}

/// A message on its way out.
pub(super) struct Outbound {
    pub text: String,
    /// Present for a request.
    pub id: Option<i64>,
    pub method: String,
    pub headers: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
enum Awaited {
    Discover,
    Initialize,
    Other,
}

/// What a connection and its transport's tasks share.
pub(super) struct State {
    redactor: Redactor,
    inbox: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    awaited: Mutex<HashMap<i64, Awaited>>,
    closed: CancellationToken,
    requests_in_a_row: AtomicU64,
    /// Why it was closed.
    pub fault: OnceLock<String>,
    /// The result of `server/discover` or `initialize`, with the `protocolVersion` in use.
    pub greeting: Mutex<Value>,
    pub probe_unanswered: AtomicBool,
    /// How often the server has said that its tools changed.
    pub tool_changes: AtomicU64,
    /// The start of what a child printed besides messages.
    pub noise: Mutex<String>,
    /// The end of a child's standard error.
    pub log: Mutex<VecDeque<u8>>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    jsonrpc: String,
}

impl State {
    pub fn new(redactor: Redactor) -> (Arc<Self>, mpsc::UnboundedReceiver<ServerJsonRpcMessage>) {
        let (inbox, received) = mpsc::unbounded_channel();
        let state = Self {
            redactor,
            inbox,
            awaited: Mutex::default(),
            closed: CancellationToken::new(),
            requests_in_a_row: AtomicU64::default(),
            fault: OnceLock::new(),
            greeting: Mutex::default(),
            probe_unanswered: AtomicBool::default(),
            tool_changes: AtomicU64::default(),
            noise: Mutex::default(),
            log: Mutex::default(),
        };
        (Arc::new(state), received)
    }

    /// Runs a task until the connection closes.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<Option<()>> {
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(task))
    }

    pub fn close(&self, problem: impl Into<String>) {
        self.fault.get_or_init(|| problem.into());
        self.closed.cancel();
    }

    /// Takes in a text from the server, and says whether it was a message.
    pub fn take(&self, text: &str) -> bool {
        let message = serde_json::from_str::<Envelope<'_>>(text).ok();
        let Some(message) = message.filter(|message| message.jsonrpc == "2.0") else {
            return false;
        };
        let id = message
            .id
            .as_ref()
            .and_then(|id| id.as_i64().or_else(|| id.as_str()?.parse().ok()));
        match (message.method.as_deref(), id, message.error) {
            (Some("notifications/tools/list_changed"), ..) => {
                _ = self.tool_changes.fetch_add(1, Relaxed)
            }
            (Some(_), ..) if message.id.is_some() => {
                if self.requests_in_a_row.fetch_add(1, Relaxed) < MAX_REQUESTS {
                    _ = serde_json::from_str(text).map(|request| self.inbox.send(request).is_ok());
                } else {
                    self.close(format!("it sent {MAX_REQUESTS} requests and no answer"));
                }
            }
            (Some(_), ..) => {}
            (None, Some(id), Some(error)) => self.settle(id, Outcome::Error(error.get().into())),
            (None, Some(id), None) => {
                self.settle(
                    id,
                    Outcome::Result(message.result.map_or("null", RawValue::get).into()),
                );
            }
            (None, None, _) => return false,
        }
        true
    }

    pub fn awaits(&self, id: i64) -> bool {
        lock(&self.awaited).contains_key(&id)
    }

    /// Ends a request, unless it has ended. A probe that fails in any way counts as unknown to the
    /// server, which leads on to `initialize`.
    pub fn settle(&self, id: i64, outcome: Outcome) {
        let Some(awaited) = lock(&self.awaited).remove(&id) else {
            return;
        };
        self.requests_in_a_row.store(0, Relaxed);
        let result = match (awaited, outcome) {
            (Awaited::Other, outcome) => {
                Some(ServerResult::CustomResult(CustomResult(json!(outcome))))
            }
            (Awaited::Discover, Outcome::Result(text)) => self.discovered(&text),
            (Awaited::Discover, _) => None,
            (Awaited::Initialize, Outcome::Result(text)) => match self.initialized(&text) {
                None => {
                    return self.close(format!(
                        "its answer to `initialize` names no protocol version: {}",
                        self.quote(&text)
                    ));
                }
                result => result,
            },
            (Awaited::Initialize, Outcome::Error(text)) => {
                return self.close(format!("it refused `initialize`: {}", self.quote(&text)));
            }
            (Awaited::Initialize, Outcome::Failed(problem)) => return self.close(problem),
        };
        let id = RequestId::Number(id);
        let unknown = || ErrorData::new(ErrorCode::METHOD_NOT_FOUND, DISCOVER, None);
        _ = self.inbox.send(match result {
            Some(result) => JsonRpcMessage::response(result, id),
            None => JsonRpcMessage::error(unknown(), Some(id)),
        });
    }

    /// rmcp gets the version alone, since it would refuse a greeting over any other field.
    fn discovered(&self, text: &str) -> Option<ServerResult> {
        let mut greeting: Value = serde_json::from_str(text).ok()?;
        let version = json!(ProtocolVersion::V_2026_07_28);
        greeting["supportedVersions"]
            .as_array()?
            .iter()
            .find(|it| **it == version)?;
        let bare = json!({"resultType": "complete", "supportedVersions": [version], "capabilities": {}, "ttlMs": 0, "cacheScope": "private"});
        greeting["protocolVersion"] = version;
        *lock(&self.greeting) = greeting;
        serde_json::from_value(bare)
            .ok()
            .map(ServerResult::DiscoverResult)
    }

    fn initialized(&self, text: &str) -> Option<ServerResult> {
        let greeting: Value = serde_json::from_str(text).ok()?;
        let bare = json!({"protocolVersion": greeting["protocolVersion"], "capabilities": {}, "serverInfo": {"name": "", "version": ""}});
        *lock(&self.greeting) = greeting;
        serde_json::from_value(bare)
            .ok()
            .map(ServerResult::InitializeResult)
    }

    /// The protocol version, once it is agreed.
    pub fn version(&self) -> Option<String> {
        lock(&self.greeting)["protocolVersion"]
            .as_str()
            .map(str::to_owned)
    }

    /// The start of a server's text, masked.
    pub fn quote(&self, text: &str) -> String {
        let text = self
            .redactor
            .redact_with(text.trim(), Masking::CREDENTIALS)
            .into_string();
        let text = text
            .split_whitespace()
            .take(300)
            .collect::<Vec<_>>()
            .join(" ");
        clip(&text, 300).into()
    }

    /// What a child printed besides messages, if anything.
    pub fn noise(&self) -> Option<String> {
        let noise = self.quote(&lock(&self.noise));
        (!noise.is_empty())
            .then(|| format!("standard output is for messages only, but it printed: {noise}"))
    }

    /// A problem, with what the child has said.
    pub fn explain(&self, problem: &str) -> String {
        let mut text = [problem.to_owned()]
            .into_iter()
            .chain(self.noise())
            .collect::<Vec<_>>()
            .join("; ");
        let log = String::from_utf8_lossy(lock(&self.log).make_contiguous()).into_owned();
        let log = self
            .redactor
            .redact_with(log.trim(), Masking::CREDENTIALS)
            .into_string();
        if !log.is_empty() {
            let end = &log[log.ceil_char_boundary(log.len().saturating_sub(1200))..];
            let start = end.rmatch_indices('\n').nth(20).map_or(0, |(at, _)| at + 1);
            text += "\nits log ends:\n";
            text += &end[start..];
        }
        text
    }
}

#[derive(Clone)]
pub(super) enum Wire {
    Child(mpsc::UnboundedSender<String>),
    Http(Arc<Http>),
}

pub(super) struct Link {
    pub state: Arc<State>,
    pub received: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
    pub wire: Wire,
    /// How long `server/discover` may go unanswered.
    pub probe: Duration,
}

impl Link {
    fn outbound(&self, message: &ClientJsonRpcMessage) -> serde_json::Result<Outbound> {
        let value = serde_json::to_value(message)?;
        let method = value["method"].as_str().unwrap_or_default().to_owned();
        let mut outbound = Outbound {
            text: value.to_string(),
            id: None,
            method,
            headers: Vec::new(),
        };
        let JsonRpcMessage::Request(request) = message else {
            return Ok(outbound);
        };
        let id = value["id"].as_i64().unwrap_or_default();
        let awaited = match &request.request {
            ClientRequest::DiscoverRequest(_) => Awaited::Discover,
            ClientRequest::InitializeRequest(_) => Awaited::Initialize,
            _ => Awaited::Other,
        };
        lock(&self.state.awaited).insert(id, awaited);
        outbound.id = Some(id);
        if let Awaited::Discover = awaited {
            let (state, limit) = (self.state.clone(), self.probe);
            self.state.spawn(async move {
                tokio::time::sleep(limit).await;
                state.probe_unanswered.store(state.awaits(id), Relaxed);
                state.settle(id, Outcome::Failed(String::new()));
            });
        }
        if let ClientRequest::CustomRequest(custom) = &request.request
            && let Some(Exact {
                mut params,
                headers,
            }) = custom.extensions.get::<Exact>().cloned()
        {
            let mut meta = value["params"]["_meta"]
                .as_object()
                .cloned()
                .unwrap_or_default();
            meta.remove("progressToken");
            if let Some(own) = params.get("_meta") {
                meta.extend(serde_json::from_str::<serde_json::Map<_, _>>(own.get())?);
            }
            if !meta.is_empty() {
                params.insert("_meta".to_owned(), to_raw_value(&meta)?);
            }
            // In valid JSON a line break can only be white space.
            let params = serde_json::to_string(&params)?.replace(['\n', '\r'], " ");
            let method = &value["method"];
            outbound.text =
                format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{method},"params":{params}}}"#);
            outbound.headers = headers;
        }
        Ok(outbound)
    }
}

impl Transport<RoleClient> for Link {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (outbound, wire, state) = (
            self.outbound(&message),
            self.wire.clone(),
            self.state.clone(),
        );
        async move {
            match (wire, outbound?) {
                // A child that is gone is noticed at its output, which tells more.
                (Wire::Child(input), outbound) => _ = input.send(outbound.text),
                (Wire::Http(http), outbound) => {
                    let is_request = outbound.id.is_some();
                    let posting = state.spawn(http.deliver(outbound));
                    // `initialized` must arrive before the request that follows it.
                    if !is_request {
                        posting.await?;
                    }
                }
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        tokio::select! {
            biased;
            message = self.received.recv() => message,
            () = self.state.closed.cancelled() => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.state.closed.cancel();
    }
}
