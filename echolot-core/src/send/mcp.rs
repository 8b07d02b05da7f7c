//! The stages of a send that is a call to an MCP server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use echolot_policy::Fingerprint;
use http::HeaderMap;
use serde_json::value::{RawValue, to_raw_value};

use super::fill::Filler;
use super::job::needed;
use super::network::Network;
use super::prepare::{USER_AGENT, duration, own_headers};
use super::scope::Sources;
use super::travel::Journey;
use super::wire::{Outgoing, Route};
use super::{Engine, Exchange, Job, SendError, SendSpec, address};
use crate::effect::{CommandEffect, Effect, SendCause, SendEffect};
use crate::exchange::{Headers, McpStatus, Response, SentRequest};
use crate::mcp::{Address, Answer, Connection, Endpoint, Inventory, McpError, Params, Tool};
use crate::secret::is_credential_name;
use crate::template::Escape;
use crate::workspace::{McpCall, McpServer, McpTarget, McpTransport, Request, RequestKind, Target};

/// How a server is reached, with every template filled in.
enum Way {
    Command(CommandEffect),
    Http {
        url: url::Url,
        headers: HeaderMap,
        route: Box<Route>,
    },
}

/// A call with every template filled in.
struct Call {
    server: Arc<McpServer>,
    way: Way,
    /// Its connection's place in the pool, and a digest of `way`.
    key: (String, Fingerprint),
    method: String,
    params: Params,
    tool: Option<String>,
    /// For a tool that is not known yet, it is what the call would be if the tool only reads.
    send: SendEffect,
    limit: Duration,
}

impl Way {
    fn new(server: &McpServer, filler: &mut Filler<'_>) -> Result<(Self, Headers), SendError> {
        let job = filler.job();
        let missing = |key: &str| {
            McpError::new(
                label(server),
                format!("its transport is {}, so it needs `{key}`", server.transport),
            )
        };
        if server.transport == McpTransport::Stdio {
            if server.command.trim().is_empty() {
                return Err(missing("command").into());
            }
            return Ok((Self::Command(command(server, filler)?), Headers::new()));
        }
        if server.url.trim().is_empty() {
            return Err(missing("url").into());
        }
        let url = address::parse(&filler.escaped("url", &server.url, Escape::Url)?)?;
        let (mut shown, _) = own_headers(&server.headers, filler)?;
        if !shown.contains(USER_AGENT.0) {
            shown.push(USER_AGENT.0, USER_AGENT.1);
        }
        shown.retain(|name, _| {
            !["content-length", "transfer-encoding"]
                .iter()
                .any(|it| name.eq_ignore_ascii_case(it))
        });
        let headers = shown
            .iter()
            .map(|(name, value)| Outgoing::header(name, value));
        let headers = headers.collect::<Result<_, _>>()?;
        let route = Box::new(Network::new(job)?.route(&url, true, job)?);
        Ok((
            Self::Http {
                url,
                headers,
                route,
            },
            shown,
        ))
    }
}

fn label(server: &McpServer) -> &str {
    if server.slug.is_empty() {
        &server.name
    } else {
        &server.slug
    }
}

fn command(server: &McpServer, filler: &mut Filler<'_>) -> Result<CommandEffect, SendError> {
    let workspace = filler.job().engine.workspace();
    let program = filler.text("command", server.command.trim())?;
    let arguments = server
        .arguments
        .iter()
        .map(|word| filler.text("arguments", word));
    let arguments: Vec<String> = arguments.collect::<Result<_, _>>()?;
    let directory = match filler
        .text("working-directory", &server.working_directory)?
        .trim()
    {
        "" => workspace.root().to_owned(),
        directory => workspace.root().join(directory),
    };
    let mut variables = Vec::new();
    for pair in server
        .environment
        .iter()
        .filter(|pair| pair.enabled && !pair.name.trim().is_empty())
    {
        let value = filler.text(&format!("environment {}", pair.name), &pair.value)?;
        if is_credential_name(&pair.name) && !filler.last_held_secret() {
            filler.learn_credential(&pair.name, &pair.value, &value);
        }
        variables.push((pair.name.trim().to_owned(), value));
    }
    // An agent can write inside the workspace, so a script there is part of the command.
    let root = workspace
        .root()
        .canonicalize()
        .ok()
        .filter(|_| !workspace.is_none());
    let named = [&program].into_iter().chain(&arguments).filter_map(|word| {
        let file = directory.join(word).canonicalize().ok()?;
        let is_inside = root.as_ref().is_some_and(|root| file.starts_with(root)) && file.is_file();
        is_inside.then(|| std::fs::read(file).ok())?
    });
    let files = Fingerprint::of(named);
    Ok(CommandEffect {
        program,
        arguments,
        variables,
        directory,
        files,
    })
}

impl Call {
    fn new(
        server: Arc<McpServer>,
        call: &McpCall,
        sources: &Sources<'_>,
    ) -> Result<Self, SendError> {
        let (job, filler) = (sources.job, &mut Filler::new(sources));
        let (method, params) = parameters(call, filler)?;
        let passes_secret = !filler.secrets().is_empty();
        let (way, headers) = Way::new(&server, filler)?;
        let (url, host, made_from) = match &way {
            Way::Command(command) => (
                format!("stdio:{}", label(&server)),
                None,
                command.fingerprint(),
            ),
            Way::Http { url, route, .. } => (
                url.to_string(),
                Some(address::host(url)),
                Fingerprint::of([format!("{url} {headers:?} {route:?}")]),
            ),
        };
        let (shown, tool) = match &call.target {
            McpTarget::Tool(name) | McpTarget::Prompt(name) => {
                let tool = matches!(call.target, McpTarget::Tool(_)).then(|| name.clone());
                (format!("{method} {name}"), tool)
            }
            _ => (method.clone(), None),
        };
        let sent = SentRequest {
            method: shown,
            url,
            headers,
            body: serde_json::to_string(&params).unwrap_or_default().into(),
        };
        // No host ties a secret to a program, which could take it anywhere.
        let reads = !matches!(call.target, McpTarget::Method(_)) || method == LIST_TOOLS;
        let safe = reads
            && !(host.is_none() && passes_secret)
            && !super::prepare::is_disguised(&sent.headers);
        let mut send = job.send_effect(
            SendCause::Request,
            sent,
            host,
            safe,
            filler.secrets(),
            filler.values(),
        );
        send.definition =
            Fingerprint::of([send.definition, Fingerprint::of([format!("{server:?}")])]);
        super::judge::need_responses(filler)?;
        let timeout = job.lineage.request.settings.timeout;
        Ok(Self {
            key: (
                format!("{} {:?}", label(&server), job.lineage.environment_slug()),
                made_from,
            ),
            limit: duration(timeout.unwrap_or(job.engine.shared.options.timeout)),
            server,
            way,
            method,
            params,
            tool,
            send,
        })
    }

    fn connected(&self, engine: &Engine) -> Option<Arc<Connection>> {
        engine.shared.mcp.peek(&self.key.0, self.key.1)
    }

    /// The start of the server's program, unless that is running.
    fn start(&self, engine: &Engine) -> Option<Effect> {
        match &self.way {
            Way::Command(command) if self.connected(engine).is_none() => {
                Some(Effect::Command(command.clone()))
            }
            _ => None,
        }
    }

    /// The send, as far as it is known without asking the server.
    fn foreseen(&self, engine: &Engine) -> Effect {
        self.effect(
            self.connected(engine)
                .and_then(|it| it.known_tools())
                .as_deref(),
        )
    }

    fn effect(&self, tools: Option<&[Tool]>) -> Effect {
        let mut send = self.send.clone();
        if let Some((tools, name)) = tools.zip(self.tool.as_ref()) {
            let named = || tools.iter().filter(|tool| tool.name == *name);
            send.safe &= named().next().is_some() && named().all(|tool| tool.read_only);
        }
        Effect::Send(Box::new(send))
    }

    /// Nothing is started or reached until the gate has heard of the call.
    async fn connect(&self, engine: &Engine) -> Result<Arc<Connection>, SendError> {
        if engine.is_agent() {
            let effects: Vec<_> = self
                .start(engine)
                .into_iter()
                .chain([self.foreseen(engine)])
                .collect();
            engine.foresee(&effects).await?;
        }
        let name = label(&self.server);
        let open = async {
            let endpoint = match &self.way {
                Way::Command(command) => {
                    engine.admit_command(name, command).await?;
                    Endpoint::Command(command.clone())
                }
                Way::Http {
                    url,
                    headers,
                    route,
                } => {
                    let client = engine.shared.clients.client(Route::clone(route))?;
                    Endpoint::Http(Address {
                        url: url.clone(),
                        headers: headers.clone(),
                        client,
                    })
                }
            };
            Ok(Connection::open(name, &endpoint, self.limit, engine.redactor()).await?)
        };
        engine
            .shared
            .mcp
            .get(&self.key.0, self.key.1, Box::pin(open))
            .await
    }

    async fn travel(&self, job: &mut Job) -> Result<Journey, SendError> {
        let engine = job.engine.clone();
        let connection = self.connect(&engine).await?;
        let checks = &job.lineage.request.assertions;
        let needs_tool = engine.is_agent()
            || connection.mirrors_arguments()
            || checks
                .iter()
                .any(|check| check.enabled && check.target == Target::McpOutputSchema);
        let tools = match self.tool.is_some() && needs_tool {
            true => connection.tools(self.limit).await?,
            false => Arc::default(),
        };
        engine.admit_with(|| self.effect(Some(&tools))).await?;
        let tool = tools
            .iter()
            .find(|tool| Some(&tool.name) == self.tool.as_ref());
        let start = Instant::now();
        let (status, text) = match connection
            .request(&self.method, self.params.clone(), tool, self.limit)
            .await?
        {
            Answer::Result(text) => (McpStatus::Result, text),
            Answer::ToolError(text) => (McpStatus::ToolError, text),
            Answer::ProtocolError(text) => {
                (McpStatus::ProtocolError, format!("{{\"error\":{text}}}"))
            }
        };
        let mut response = Response::mcp(status, text);
        (response.time, response.url) = (start.elapsed(), self.send.sent.url.clone());
        job.mcp_tool = tool.cloned().map(Arc::new);
        Ok(Journey {
            sent: self.send.sent.clone(),
            redirects: Vec::new(),
            response,
        })
    }
}

const LIST_TOOLS: &str = "tools/list";

/// The JSON-RPC method of a call, and its parameters.
fn parameters(call: &McpCall, filler: &mut Filler<'_>) -> Result<(String, Params), SendError> {
    let invalid = |error: serde_json::Error| {
        SendError::Invalid(format!(
            "`arguments` must be a JSON object such as {{\"id\": 1}}: {error}"
        ))
    };
    let (method, name) = match &call.target {
        McpTarget::Resource(uri) => {
            let uri = to_raw_value(&filler.text("resource", uri)?).map_err(invalid)?;
            return Ok((
                "resources/read".to_owned(),
                Params::from([("uri".to_owned(), uri)]),
            ));
        }
        McpTarget::Tool(name) => ("tools/call", Some(name)),
        McpTarget::Prompt(name) => ("prompts/get", Some(name)),
        McpTarget::Method(method) => (method.trim(), None),
    };
    let text = match call.arguments.trim_start_matches('\u{feff}').trim() {
        "" => "{}".to_owned(),
        template => filler.escaped("arguments", template, Escape::Json)?,
    };
    let mut params: Params = serde_json::from_str(&text).map_err(invalid)?;
    if let Some(name) = name {
        params = Params::from([
            ("name".to_owned(), to_raw_value(name).map_err(invalid)?),
            (
                "arguments".to_owned(),
                RawValue::from_string(text).map_err(invalid)?,
            ),
        ]);
    }
    Ok((method.to_owned(), params))
}

impl Job {
    fn prepared_call(&self, call: &McpCall, sources: &Sources<'_>) -> Result<Call, SendError> {
        Call::new(
            self.engine.workspace().mcp_server(&call.server)?,
            call,
            sources,
        )
    }

    pub(super) async fn call_mcp(&self, call: &McpCall) -> Result<Arc<Exchange>, SendError> {
        let (job, journey) = self.mcp_journey(call).await?;
        job.conclude(job.captured(journey))
    }

    /// Makes the call, and gives the job as it knows the tool that was called.
    pub(super) async fn mcp_journey(&self, call: &McpCall) -> Result<(Self, Journey), SendError> {
        self.engine.learn_supplied(&self.lineage);
        let call = loop {
            let prepared = self.prepared_call(call, &Sources::new(self));
            match prepared {
                Ok(call) => break call,
                Err(error) => self.fetch(needed(error)?).await?,
            }
        };
        let mut job = self.clone();
        let journey = call.travel(&mut job).await;
        #[cfg(feature = "history")]
        if let Err(error @ SendError::Mcp(_)) = &journey {
            self.record(&call.send.sent, Err(error), &[]);
        }
        Ok((job, journey?))
    }

    /// The send of an MCP call, as far as `sources` can fill it in.
    pub(super) fn draft_mcp(
        &self,
        call: &McpCall,
        sources: &Sources<'_>,
    ) -> Result<Effect, SendError> {
        Ok(self.prepared_call(call, sources)?.foreseen(&self.engine))
    }

    /// The program that this job would have to start, if it can be known now.
    pub(super) fn mcp_start(&self) -> Option<CommandEffect> {
        let RequestKind::Mcp(call) = &self.lineage.request.kind else {
            return None;
        };
        let server = self.engine.workspace().mcp_server(&call.server).ok()?;
        match self.listing(server).ok()?.start(&self.engine)? {
            Effect::Command(command) => Some(command),
            _ => None,
        }
    }

    fn listing(&self, server: Arc<McpServer>) -> Result<Call, SendError> {
        Call::new(server, &listing(), &Sources::new(self))
    }
}

fn listing() -> McpCall {
    McpCall {
        server: String::new(),
        target: McpTarget::Method(LIST_TOOLS.to_owned()),
        arguments: String::new(),
    }
}

impl Engine {
    fn listing(&self, server: &McpServer) -> Result<Call, SendError> {
        let job = self.load(SendSpec::unsaved(Request::mcp("", listing())))?;
        self.learn_supplied(&job.lineage);
        job.listing(Arc::new(server.clone()))
    }

    /// Connects to a server, which need not be saved, and lists what it offers. For an agent that
    /// is a safe send.
    pub async fn inspect_mcp(&self, server: &McpServer) -> Result<Inventory, SendError> {
        let call = self.listing(server)?;
        let connection = call.connect(self).await?;
        self.admit_with(|| call.effect(None)).await?;
        Ok(connection.inventory(call.limit).await?)
    }

    /// The program of a stdio server, as it would be started in the active environment.
    pub fn mcp_command(&self, server: &McpServer) -> Result<Option<CommandEffect>, SendError> {
        Ok(match self.listing(server)?.way {
            Way::Command(command) => Some(command),
            Way::Http { .. } => None,
        })
    }

    /// Ends the sessions with HTTP servers, and stops the programs. Programs also stop when the
    /// engine is dropped.
    pub async fn close_mcp(&self) {
        self.shared.mcp.close().await;
    }

    async fn admit_command(&self, server: &str, command: &CommandEffect) -> Result<(), SendError> {
        if self.is_agent() {
            return Ok(self.admit(&Effect::Command(command.clone())).await?);
        }
        match &self.shared.commands {
            Some(consent) if consent.permit(command, self.redactor()).await => Ok(()),
            _ => {
                let line = self.redactor().redact(&command.line()).into_string();
                let problem = format!(
                    "`{line}` is not trusted, so it was not started; to trust it, run `echolot mcp trust {server}`"
                );
                Err(McpError::new(server, problem).into())
            }
        }
    }
}
