//! The stages of a send that is a call to an MCP server.

mod transport;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use echolot_policy::{Fingerprint, Host};
use serde_json::value::{RawValue, to_raw_value};

use self::transport::{Transport, label};
use crate::effect::{CommandEffect, Effect, SendCause, SendEffect};
use crate::exchange::{McpStatus, Response, SentRequest};
use crate::mcp::{Address, Answer, Connection, Endpoint, Inventory, McpError, Params, Tool};
use crate::network::address;
use crate::send::job::needed;
use crate::send::protocol::http::request::duration;
use crate::send::protocol::http::transfer::Reply;
use crate::send::render::{Filler, RequestScope};
use crate::send::wire::Route;
use crate::send::{Engine, Exchange, SendContext, SendError, SendSpec};
use crate::template::Escape;
use crate::workspace::{McpCall, McpServer, McpTarget, McpTransport, Request, RequestKind, Target};

/// A call with every template filled in.
struct Call {
    server: Arc<McpServer>,
    transport: Transport,
    /// Its connection's place in the pool, and a digest of `transport`.
    key: (String, Fingerprint),
    method: String,
    params: Params,
    tool: Option<String>,
    /// For a tool that is not known yet, it is what the call would be if the tool only reads.
    send: SendEffect,
    limit: Duration,
}

impl Call {
    fn new(
        server: Arc<McpServer>,
        call: &McpCall,
        sources: &RequestScope<'_>,
    ) -> Result<Self, SendError> {
        let (context, filler) = (sources.context, &mut Filler::new(sources));
        let (method, params) = parameters(call, filler)?;
        let passes_secret = !filler.secrets().is_empty();
        let (transport, headers) = Transport::new(&server, filler)?;
        let (url, host, made_from) = match &transport {
            Transport::Command(command) => (
                format!("stdio:{}", label(&server)),
                Host::program(label(&server)),
                command.fingerprint(),
            ),
            Transport::Http { url, route, .. } => (
                url.to_string(),
                address::host(url),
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
        let reads = !matches!(call.target, McpTarget::Method(_)) || method == LIST_TOOLS;
        // A program could take a secret anywhere.
        let may_do_more = host.is_program() && passes_secret
            || crate::send::protocol::http::safety::has_override_header(&sent.headers)
            || sources.has_read_file();
        let safe = reads && !may_do_more;
        let mut send = context.send_effect(
            SendCause::Request,
            sent,
            host,
            safe,
            filler.secrets(),
            filler.values(),
        );
        send.definition =
            Fingerprint::of([send.definition, Fingerprint::of([format!("{server:?}")])]);
        crate::send::judge::need_responses(filler)?;
        let timeout = context.resolved.request.settings.timeout;
        Ok(Self {
            key: (
                format!(
                    "{} {:?}",
                    label(&server),
                    context.resolved.environment_slug()
                ),
                made_from,
            ),
            limit: duration(timeout.unwrap_or(context.engine.shared.options.timeout)),
            server,
            transport,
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
        match &self.transport {
            Transport::Command(command) if self.connected(engine).is_none() => {
                Some(Effect::Command(command.clone()))
            }
            _ => None,
        }
    }

    /// The send, as far as it is known without asking the server.
    fn announced(&self, engine: &Engine) -> Effect {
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
                .chain([self.announced(engine)])
                .collect();
            engine.announce(&effects).await?;
        } else {
            engine.check_destination(|| self.effect(None))?;
        }
        let name = label(&self.server);
        let open = async {
            let endpoint = match &self.transport {
                Transport::Command(command) => {
                    engine.admit_command(name, command).await?;
                    Endpoint::Command(command.clone())
                }
                Transport::Http {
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

    async fn travel(&self, context: &mut SendContext) -> Result<Reply, SendError> {
        let engine = context.engine.clone();
        let connection = self.connect(&engine).await?;
        let checks = &context.resolved.request.assertions;
        let needs_tool = engine.is_agent()
            || connection.mirrors_arguments()
            || checks
                .iter()
                .any(|check| check.enabled && check.target == Target::McpOutputSchema);
        let tools = if self.tool.is_some() && needs_tool {
            connection.tools(self.limit).await?
        } else {
            Arc::default()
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
        context.mcp_tool = tool.cloned().map(Arc::new);
        Ok(Reply {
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

impl SendContext {
    fn prepared_call(&self, call: &McpCall, sources: &RequestScope<'_>) -> Result<Call, SendError> {
        Call::new(
            self.engine.workspace().mcp_server(&call.server)?,
            call,
            sources,
        )
    }

    pub(in crate::send) async fn call_mcp(
        &self,
        call: &McpCall,
    ) -> Result<Arc<Exchange>, SendError> {
        let (context, reply) = self.mcp_journey(call).await?;
        context.conclude(context.captured(reply))
    }

    /// Makes the call, and gives the job as it knows the tool that was called.
    pub(in crate::send) async fn mcp_journey(
        &self,
        call: &McpCall,
    ) -> Result<(Self, Reply), SendError> {
        self.engine.learn_supplied(&self.resolved);
        let call = loop {
            let prepared = self.prepared_call(call, &RequestScope::new(self));
            match prepared {
                Ok(call) => break call,
                Err(error) => self.fetch(needed(error)?).await?,
            }
        };
        let mut context = self.clone();
        let reply = call.travel(&mut context).await;
        #[cfg(feature = "history")]
        if let Err(error @ SendError::Mcp(_)) = &reply {
            self.record(&call.send.sent, Err(error), &[]);
        }
        Ok((context, reply?))
    }

    /// The send of an MCP call, as far as `sources` can fill it in.
    pub(in crate::send) fn draft_mcp(
        &self,
        call: &McpCall,
        sources: &RequestScope<'_>,
    ) -> Result<Effect, SendError> {
        Ok(self.prepared_call(call, sources)?.announced(&self.engine))
    }

    /// The program that this job would have to start, if it can be known now.
    pub(in crate::send) fn mcp_start(&self) -> Option<CommandEffect> {
        let RequestKind::Mcp(call) = &self.resolved.request.kind else {
            return None;
        };
        let server = self.engine.workspace().mcp_server(&call.server).ok()?;
        match self.listing(server).ok()?.start(&self.engine)? {
            Effect::Command(command) => Some(command),
            _ => None,
        }
    }

    /// This job's call of a tool, if its server can be reached now and has not listed its tools.
    fn call_of_unknown_tool(&self) -> Option<Call> {
        let RequestKind::Mcp(call) = &self.resolved.request.kind else {
            return None;
        };
        let call = self
            .prepared_call(call, &RequestScope::lenient(self))
            .ok()?;
        let has_no_gaps = self.listing(call.server.clone()).ok()?.key == call.key;
        let tools = call.connected(&self.engine).and_then(|it| it.known_tools());
        (call.tool.is_some() && has_no_gaps && tools.is_none()).then_some(call)
    }

    fn listing(&self, server: Arc<McpServer>) -> Result<Call, SendError> {
        Call::new(server, &listing(), &RequestScope::new(self))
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
    fn listing(&self, server: &McpServer, environment: Option<&str>) -> Result<Call, SendError> {
        let context =
            self.load(SendSpec::unsaved(Request::mcp("", listing())).environment(environment))?;
        self.learn_supplied(&context.resolved);
        context.listing(Arc::new(server.clone()))
    }

    /// Connects to a server, which need not be saved, and lists what it offers. For an agent that
    /// is a safe send.
    pub async fn inspect_mcp(&self, server: &McpServer) -> Result<Inventory, SendError> {
        let call = self.listing(server, None)?;
        let connection = call.connect(self).await?;
        self.admit_with(|| call.effect(None)).await?;
        Ok(connection.inventory(call.limit).await?)
    }

    /// The program of a stdio server, as it would be started in the active environment.
    pub fn mcp_command(&self, server: &McpServer) -> Result<Option<CommandEffect>, SendError> {
        Ok(match self.listing(server, None)?.transport {
            Transport::Command(command) => Some(command),
            Transport::Http { .. } => None,
        })
    }

    /// The different programs that a server is in the active environment and in each other one. An
    /// environment that lacks one of its variables gives none.
    pub fn mcp_commands(&self, server: &McpServer) -> Vec<CommandEffect> {
        if server.transport != McpTransport::Stdio {
            return Vec::new();
        }
        let slugs = self.workspace().environment_slugs().unwrap_or_default();
        let mut commands = Vec::new();
        for environment in [None].into_iter().chain(slugs.iter().map(|it| Some(&**it))) {
            if let Ok(Transport::Command(command)) =
                self.listing(server, environment).map(|it| it.transport)
                && !commands.contains(&command)
            {
                commands.push(command);
            }
        }
        commands
    }

    /// Has the servers whose tools `jobs` call list them, and says whether one did. A server that
    /// does not answer fails its jobs when their turn comes.
    pub(in crate::send) async fn learn_tools(
        &self,
        jobs: &[SendContext],
    ) -> Result<bool, SendError> {
        let mut calls = HashMap::new();
        for call in jobs.iter().filter_map(SendContext::call_of_unknown_tool) {
            calls.entry(call.key.0.clone()).or_insert(call);
        }
        let mut has_learnt = false;
        for call in calls.into_values() {
            match call.connect(self).await {
                Ok(connection) => has_learnt |= connection.tools(call.limit).await.is_ok(),
                Err(refusal @ SendError::Refused(_)) => return Err(refusal),
                Err(_) => {}
            }
        }
        Ok(has_learnt)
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
