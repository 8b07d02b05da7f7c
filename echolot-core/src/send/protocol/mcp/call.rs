//! A call to an MCP server, with every template filled in.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use echolot_policy::{Fingerprint, Host};
use serde_json::value::{RawValue, to_raw_value};

use super::transport::{Transport, label};
use crate::effect::{CommandEffect, Effect, SendCause, SendEffect};
use crate::exchange::{McpStatus, Response, SentRequest};
use crate::hint::Hint;
use crate::mcp::{
    Address, Answer, Connection, Endpoint, McpError, Params, Pool, Tool, check_output,
};
use crate::network::address;
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::permit::{self, Permit};
use crate::send::protocol::http::has_override_header;
use crate::send::protocol::{RenderedRequest, Reply, send_effect, timeout};
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::state::{EngineState, address_of};
use crate::send::wire::{Clients, Route};
use crate::template::Escape;
use crate::workspace::canonical_digest;
use crate::workspace::{McpCall, McpServer, McpTarget, Target};

pub(super) const LIST_TOOLS: &str = "tools/list";

pub(super) struct Call {
    pub server: Arc<McpServer>,
    pub transport: Transport,
    /// Its connection's place in the pool, and a digest of `transport`.
    pub key: (String, Fingerprint),
    /// The sign-in to the server, if there is one.
    pub grant: Option<Box<Grant>>,
    method: String,
    params: Params,
    pub tool: Option<String>,
    /// For a tool that is not known yet, it is what the call would be if the tool only reads.
    send: SendEffect,
    pub limit: Duration,
    connection: Option<Arc<Connection>>,
    /// The server's tools, if it has listed them.
    pub tools: Option<Arc<[Tool]>>,
}

impl Call {
    pub fn render(
        server: Arc<McpServer>,
        call: &McpCall,
        sources: &RequestScope<'_>,
    ) -> Result<Self, SendError> {
        let (context, filler) = (sources.context, &mut Filler::new(sources));
        let (method, params) = parameters(call, filler)?;
        let passes_secret = sources.used_secret();
        let (transport, mut headers) = Transport::new(&server, filler)?;
        let sign_in = sign_in_address(&server, &transport).and_then(|address| {
            let environment = context.resolved.environment_slug();
            (context.engine.shared.mcp_sign_ins).get(&server.slug, &address, environment.as_deref())
        });
        // A renewed token goes on in the same session, and another sign-in starts a new one.
        let signed_in_at = sign_in.as_ref().map(|it| it.made_at);
        let grant = sign_in.map(|it| Box::new(Grant::signed_in(it, context)));
        let (url, host, made_from) = match &transport {
            Transport::Command(command) => (
                format!("stdio:{}", label(&server)),
                Host::program(label(&server)),
                command.fingerprint(),
            ),
            Transport::Http { url, route, .. } => (
                url.to_string(),
                address::host(url),
                Fingerprint::of([format!("{url} {headers:?} {route:?} {signed_in_at:?}")]),
            ),
        };
        if let Some(token) = grant.as_ref().and_then(|it| it.access.as_ref()) {
            headers.push("Authorization", format!("Bearer {token}"));
        }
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
            || has_override_header(&sent.headers)
            || sources.has_read_file();
        let safe = reads && !may_do_more;
        let mut send = send_effect(
            context,
            SendCause::Request,
            sent,
            host,
            safe,
            sources.inputs(),
        );
        send.definition =
            Fingerprint::of([send.definition, canonical_digest((&server.slug, &server))]);
        let place = format!(
            "{} {:?}",
            label(&server),
            context.resolved.environment_slug()
        );
        let pool = context.engine.shared.connections.get::<Pool>();
        let connection = pool.peek(&place, made_from);
        Ok(Self {
            key: (place, made_from),
            limit: timeout(context),
            tools: connection.as_ref().and_then(|it| it.known_tools()),
            connection,
            server,
            transport,
            grant,
            method,
            params,
            tool,
            send,
        })
    }

    /// The server's program, unless that is running.
    pub fn program(&self) -> Option<CommandEffect> {
        self.transport
            .command()
            .filter(|_| self.connection.is_none())
            .cloned()
    }

    /// The connection to the server. Nothing is started or reached until the gate has heard of the call.
    pub async fn open(&self, context: &SendContext) -> Result<Arc<Connection>, SendError> {
        let (engine, name) = (&context.engine, label(&self.server));
        let send = || self.effect(context, SendCause::Request);
        permit::ask_to_connect(engine, self.program().map(Effect::Command), send).await?;
        let open = async {
            let endpoint = self.endpoint(engine).await?;
            let opened = Connection::open(name, &endpoint, self.limit, engine.redactor()).await;
            opened.map_err(|error| self.failure(context, error))
        };
        let pool = engine.shared.connections.get::<Pool>();
        let connection = pool.get(&self.key.0, self.key.1, Box::pin(open)).await?;
        connection.use_token(self.token());
        Ok(connection)
    }

    fn token(&self) -> Option<String> {
        self.grant.as_ref()?.access.clone()
    }

    /// Adds to a 401 what the user can do, and whether there is another token to try.
    pub fn failure(&self, context: &SendContext, mut error: McpError) -> SendError {
        if !error.is_unauthorized() {
            return error.into();
        }
        let (sign_ins, server) = (&context.engine.shared.mcp_sign_ins, &*self.server.slug);
        let used = self.grant.as_ref().and_then(|it| it.sign_in.as_ref());
        used.into_iter().for_each(|it| sign_ins.expire(it));
        let environment = context.resolved.environment_slug();
        let newest = sign_in_address(&self.server, &self.transport)
            .and_then(|address| sign_ins.read_again(server, &address, environment.as_deref()));
        error.has_other_token = newest
            .is_some_and(|it| it.token.refresh.is_some() || Some(it.token.access) != self.token());
        let (hint, header) = (
            Hint::SignInToServer(server),
            "or give it a token in an `Authorization` header",
        );
        error.problem += &match used {
            _ if self.transport.has_own_login() => {
                "; it does not accept the `Authorization` header".to_owned()
            }
            _ if server.is_empty() => format!("; save the server and sign in to it, {header}"),
            Some(_) => format!("; it does not accept the sign-in any more, so sign in again{hint}"),
            None => match context.engine.secrets().dotenv_problem() {
                Some(problem) => {
                    format!("; it needs a sign-in, and none can be read from {problem}")
                }
                None => format!("; a person must sign in first{hint}, {header}"),
            },
        };
        error.into()
    }

    async fn endpoint(&self, engine: &EngineState) -> Result<Endpoint, SendError> {
        match &self.transport {
            Transport::Command(command) if permit::may_start(engine, command).await? => {
                Ok(Endpoint::Command(command.clone()))
            }
            Transport::Command(command) => {
                let server = label(&self.server);
                let line = engine.redactor().redact(&command.line()).into_string();
                let problem = format!(
                    "`{line}` is not trusted, so it was not started; trust it first{}",
                    Hint::TrustServer(server)
                );
                Err(McpError::new(server, problem).into())
            }
            Transport::Http {
                url,
                headers,
                route,
            } => {
                let clients = engine.shared.connections.get::<Clients>();
                Ok(Endpoint::Http(Address {
                    url: url.clone(),
                    headers: headers.clone(),
                    token: self.token(),
                    client: clients.client(Route::clone(route))?,
                }))
            }
        }
    }

    /// What the server lists under the name of the tool.
    fn listed(&self) -> impl Iterator<Item = &Tool> {
        let tools = self.tools.iter().flat_map(|tools| tools.iter());
        tools.filter(|tool| Some(&tool.name) == self.tool.as_ref())
    }
}

#[async_trait]
impl RenderedRequest for Call {
    fn sent(&self) -> SentRequest {
        self.send.sent.clone()
    }

    fn effect(&self, _: &SendContext, _: SendCause) -> Effect {
        let mut send = self.send.clone();
        if self.tool.is_some() && self.tools.is_some() {
            send.safe &= self.listed().next().is_some() && self.listed().all(|tool| tool.read_only);
        }
        Effect::Send(Box::new(send))
    }

    fn grant(&self) -> Option<&Grant> {
        self.grant.as_deref()
    }

    async fn connect(&mut self, context: &SendContext) -> Result<(), SendError> {
        let connection = self.open(context).await?;
        let mut checks = context.resolved.request.assertions.iter();
        let needs_tool = permit::gate(&context.engine).is_some()
            || connection.mirrors_arguments()
            || checks.any(|check| check.enabled && check.target == Target::McpOutputSchema);
        self.tools = Some(if self.tool.is_some() && needs_tool {
            let tools = connection.tools(self.limit).await;
            tools.map_err(|error| self.failure(context, error))?
        } else {
            Arc::default()
        });
        self.connection = Some(connection);
        Ok(())
    }

    async fn perform(
        mut self: Box<Self>,
        context: &SendContext,
        _: &Permit,
    ) -> Result<Reply, SendError> {
        let tool = self.listed().next().cloned();
        let connection = match &self.connection {
            Some(connection) => connection.clone(),
            None => self.open(context).await?,
        };
        let start = Instant::now();
        let params = std::mem::take(&mut self.params);
        let answer = connection.request(&self.method, params, tool.as_ref(), self.limit);
        let (status, text) = match answer.await.map_err(|error| self.failure(context, error))? {
            Answer::Result(text) => (McpStatus::Result, text),
            Answer::ToolError(text) => (McpStatus::ToolError, text),
            Answer::ProtocolError(text) => {
                (McpStatus::ProtocolError, format!("{{\"error\":{text}}}"))
            }
        };
        let mut response = Response::mcp(status, text);
        (response.time, response.url) = (start.elapsed(), self.send.sent.url.clone());
        let mut reply = Reply::new(&context.engine, self.send.sent, response);
        reply.check = Some(Box::new(move |check, response| {
            (check.target == Target::McpOutputSchema)
                .then(|| check_output(tool.as_ref(), &response.body))
        }));
        Ok(reply)
    }
}

/// The address under which a sign-in to the server would be kept, if it can have one.
fn sign_in_address(server: &McpServer, transport: &Transport) -> Option<String> {
    match transport {
        Transport::Http { url, .. } if !server.slug.is_empty() && !transport.has_own_login() => {
            Some(address_of(url))
        }
        _ => None,
    }
}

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
