//! The connection to one agent, with one session in it.

use std::io::ErrorKind;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AuthMethod, CancelNotification, ErrorCode, Implementation, InitializeRequest, McpServer,
    NewSessionRequest, PermissionOption, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionConfigOptionCategory, SessionConfigValueId, SessionId,
    SessionNotification, SessionUpdate, SetSessionConfigOptionRequest, SetSessionModeRequest,
    StopReason, ToolCallUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, JsonRpcRequest, UntypedMessage, is_incoming_transport_closed,
    on_receive_notification, on_receive_request,
};
use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::endpoint::{self, Endpoint};
use super::process::Process;
use super::restraint;
use crate::accounts::{CliAgent, CliKind};
use crate::mcp::{NAME, Server};
use crate::{CallStatus, Outcome, Session, lock};
use echolot_core::hint::Hint;

/// How long an agent may be silent, unless its account says otherwise.
const SILENCE: Duration = Duration::from_secs(600);
/// How long each step of its start may take, at most.
const START: Duration = Duration::from_secs(60);
/// How long Gemini CLI may take to ask for our tools.
const CONNECT: Duration = Duration::from_secs(10);
/// How long it may go on after it was told to stop.
const STOP: Duration = Duration::from_secs(5);
/// The modes in which agents do least unasked, the best first.
const CAREFUL_MODES: [&str; 2] = ["read-only", "default"];

/// What a turn hears from its agent.
pub(crate) enum Incoming {
    Update(Box<SessionUpdate>),
    Permission(Box<ToolCallUpdate>, Box<Permission>),
    /// A call of one of our tools.
    Call {
        tool: String,
        arguments: String,
        reply: oneshot::Sender<Outcome>,
    },
    /// The last thing that it hears.
    Over(Result<StopReason, String>),
}

/// Reaches the turn that is running. Between turns, what is posted is dropped.
#[derive(Clone, Default)]
struct Mailbox(Arc<Mutex<Option<mpsc::UnboundedSender<Incoming>>>>);

impl Mailbox {
    fn post(&self, incoming: Incoming) {
        if let Some(turn) = &*lock(&self.0) {
            turn.send(incoming).ok();
        }
    }
}

/// One turn's end of the [`Mailbox`]. Dropping it before the turn is over cancels the turn.
pub(crate) struct Inbox {
    receiver: mpsc::UnboundedReceiver<Incoming>,
    unfinished: Option<(ConnectionTo<Agent>, SessionId)>,
}

impl Inbox {
    pub(crate) async fn next(&mut self) -> Option<Incoming> {
        let incoming = self.receiver.recv().await?;
        self.unfinished
            .take_if(|_| matches!(incoming, Incoming::Over(_)));
        Some(incoming)
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        if let Some((connection, session)) = self.unfinished.take() {
            connection
                .send_notification(CancelNotification::new(session))
                .ok();
        }
    }
}

/// An agent's question. Dropping it answers that the turn is over.
pub(crate) struct Permission {
    options: Vec<PermissionOption>,
    chosen: RequestPermissionOutcome,
    responder: Option<Responder<RequestPermissionResponse>>,
}

impl Permission {
    /// Whether a yes would hold for more than this once.
    pub(crate) fn is_lasting(&self) -> bool {
        self.option(PermissionOptionKind::AllowOnce).is_none()
    }

    pub(crate) fn answer(mut self, allow: bool) {
        let option = if allow {
            (self.option(PermissionOptionKind::AllowOnce))
                .or(self.option(PermissionOptionKind::AllowAlways))
        } else {
            self.option(PermissionOptionKind::RejectOnce)
        };
        if let Some(id) = option.map(|option| option.option_id.clone()) {
            self.chosen = RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id));
        }
    }

    fn option(&self, kind: PermissionOptionKind) -> Option<&PermissionOption> {
        self.options.iter().find(|option| option.kind == kind)
    }
}

impl Drop for Permission {
    fn drop(&mut self) {
        let response = RequestPermissionResponse::new(self.chosen.clone());
        if let Some(responder) = self.responder.take() {
            responder.respond(response).ok();
        }
    }
}

/// The way to an agent, and the words for what goes wrong on it.
#[derive(Clone)]
struct Peer {
    agent: CliAgent,
    process: Process,
    connection: ConnectionTo<Agent>,
    sign_ins: Vec<AuthMethod>,
}

/// A running agent. Dropping it ends the process.
pub(crate) struct Link {
    peer: Peer,
    session: SessionId,
    mailbox: Mailbox,
    prompting: Option<AbortOnDropHandle<()>>,
    /// The tokens and dollars that it last reported.
    pub(crate) used: (u64, f64),
    endpoint: Option<Endpoint>,
    _connection: AbortOnDropHandle<Result<(), Error>>,
    _owner: Owner,
}

impl Link {
    /// Starts `agent` in the workspace, with the tools of `session`.
    pub(crate) async fn start(agent: &CliAgent, session: &Session) -> Result<Self, String> {
        let label = agent.kind.label();
        let folder = std::path::absolute(session.workspace().root())
            .map_err(|error| format!("{label} needs a workspace folder: {error}"))?;
        let (mailbox, reached) = (Mailbox::default(), CancellationToken::new());
        let server = server(&mailbox, session, reached.clone());
        // Codex is told of the server in the settings that it starts with.
        let listening = match agent.kind {
            CliKind::Codex => Some(endpoint::over_http(server.clone()).await?),
            _ => None,
        };
        let entry = listening.as_ref().map(|(entry, _)| entry);
        let (process, pipes) = Process::start(agent, &folder, entry).map_err(|error| {
            let fix = match (error.kind(), agent.kind.package()) {
                (ErrorKind::NotFound, Some(it)) => format!("install it with `npm install -g {it}`"),
                _ => "check that the program is there and can be run".into(),
            };
            format!(
                "{label} could not be started as `{}`: {error}; {fix}, or give another command{}",
                agent.command_line(),
                Hint::GiveCommand
            )
        })?;
        let owner = Owner(process.clone());
        let (updates, questions) = (mailbox.clone(), mailbox.clone());
        let (connected, connection) = oneshot::channel();
        let connecting = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    updates.post(Incoming::Update(notification.update.into()));
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    let permission = Permission {
                        options: request.options,
                        chosen: RequestPermissionOutcome::Cancelled,
                        responder: Some(responder),
                    };
                    questions.post(Incoming::Permission(
                        request.tool_call.into(),
                        permission.into(),
                    ));
                    Ok(())
                },
                on_receive_request!(),
            )
            // We lend it neither files nor a terminal.
            .on_receive_request(
                async |_: UntypedMessage, responder: Responder, _| {
                    responder.respond_with_error(Error::method_not_found())
                },
                on_receive_request!(),
            )
            .connect_with(process.lines(pipes), async |it: ConnectionTo<Agent>| {
                connected.send(it.clone()).ok();
                it.incoming_closed().await;
                Ok(())
            });
        let task = AbortOnDropHandle::new(tokio::spawn(connecting));
        let Ok(connection) = connection.await else {
            let cause = process.cause().await;
            return Err(format!("{label} {cause}{}", process.last_words()));
        };
        let mut link = Self {
            peer: Peer {
                agent: agent.clone(),
                process,
                connection,
                sign_ins: Vec::new(),
            },
            session: SessionId::new(""),
            mailbox,
            prompting: None,
            used: (0, 0.0),
            endpoint: None,
            _connection: task,
            _owner: owner,
        };
        link.open(NewSessionRequest::new(folder), server, listening, reached)
            .await?;
        Ok(link)
    }

    async fn open(
        &mut self,
        request: NewSessionRequest,
        server: Server,
        listening: Option<(McpServer, Endpoint)>,
        reached: CancellationToken,
    ) -> Result<(), String> {
        let us = Implementation::new(NAME, env!("CARGO_PKG_VERSION"));
        let hello = InitializeRequest::new(ProtocolVersion::V1).client_info(us);
        let hello = self.peer.ask(hello).await?;
        if hello.protocol_version != ProtocolVersion::V1 {
            let version = hello.protocol_version;
            return Err(self
                .peer
                .says(&format!("speaks ACP {version}, and we speak 1")));
        }
        self.peer.sign_ins = hello.auth_methods;

        let peer = &self.peer;
        let (entry, endpoint) = match listening {
            _ if !hello.agent_capabilities.mcp_capabilities.http => {
                endpoint::over_stdio(server, &peer.agent).await
            }
            Some(listening) => Ok(listening),
            None => endpoint::over_http(server).await,
        }
        .map_err(|problem| peer.says(&problem))?;
        self.endpoint = Some(endpoint);
        let meta = restraint::session_meta();
        let opened = peer
            .ask(request.mcp_servers(vec![entry]).meta(meta))
            .await?;
        self.session = opened.session_id;
        // It would answer without our tools and not say so. Other agents may connect at any time.
        let is_eager = peer.agent.kind == CliKind::GeminiCli;
        let limit = peer.patience().min(CONNECT);
        if is_eager && timeout(limit, reached.cancelled()).await.is_err() {
            return Err(peer.says(
                "did not connect to our tools, as it does not in a folder that it does not trust; \
                 run `gemini` in the workspace once and trust the folder",
            ));
        }

        let modes = opened
            .modes
            .map(|it| it.available_modes)
            .unwrap_or_default();
        let is_offered = |id: &&str| modes.iter().any(|mode| &*mode.id.0 == *id);
        if let Some(mode) = CAREFUL_MODES.into_iter().find(is_offered) {
            peer.ask(SetSessionModeRequest::new(self.session.clone(), mode))
                .await?;
        }
        if let Some(model) = &peer.agent.model {
            let mut options = opened.config_options.into_iter().flatten();
            let option = options.find(|it| it.category == Some(SessionConfigOptionCategory::Model));
            let option = option.ok_or_else(|| {
                peer.says("offers no choice of model; name none, or set it to \"\"")
            })?;
            let model = SessionConfigValueId::new(model.clone());
            let choice = SetSessionConfigOptionRequest::new(self.session.clone(), option.id, model);
            peer.ask(choice).await?;
        }
        Ok(())
    }

    /// Whether this is `agent`, and ready for a message. Waits for a stopped turn to end.
    pub(crate) async fn is_ready_as(&mut self, agent: &CliAgent) -> bool {
        if let Some(prompting) = &mut self.prompting {
            prompting.await.ok();
            self.prompting = None;
        }
        self.peer.agent == *agent && self.peer.process.is_running()
    }

    /// Begins a turn.
    pub(crate) fn prompt(&mut self, text: crate::masked::Masked<String>) -> Inbox {
        let (turn, receiver) = mpsc::unbounded_channel();
        *lock(&self.mailbox.0) = Some(turn.clone());
        let (peer, session) = (self.peer.clone(), self.session.clone());
        let request = PromptRequest::new(session.clone(), vec![text.into_inner().into()]);
        let mut reply = Box::pin(peer.connection.send_request(request).block_task());
        let unfinished = Some((peer.connection.clone(), session));
        self.prompting = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::select! {
                reply = &mut reply => {
                    let reply = peer.checked(reply).await;
                    turn.send(Incoming::Over(reply.map(|it| it.stop_reason))).ok();
                }
                () = turn.closed() => {
                    if timeout(STOP, reply).await.is_err() {
                        peer.process.end();
                    }
                }
            }
        })));
        Inbox {
            receiver,
            unfinished,
        }
    }

    /// How long it may be silent.
    pub(crate) fn patience(&self) -> Duration {
        self.peer.patience()
    }

    /// The error for an agent that was silent for too long.
    pub(crate) fn silence(&self) -> String {
        let seconds = self.patience().as_secs();
        (self.peer).says(&format!(
            "was silent for {seconds} s; allow more{}",
            Hint::SetStallTimeout
        ))
    }
}

/// Calls are made by the turn, so that they are shown, and stop with it. `reached`
/// fires when the agent first uses the server.
fn server(mailbox: &Mailbox, session: &Session, reached: CancellationToken) -> Server {
    let mailbox = mailbox.clone();
    let stopped = session.outcome(CallStatus::Cancelled, "The user's turn is over.");
    let session = session.clone();
    let session = move || {
        reached.cancel();
        session.clone()
    };
    Server::relaying(session, move |tool, arguments| {
        let ((reply, outcome), stopped) = (oneshot::channel(), stopped.clone());
        mailbox.post(Incoming::Call {
            tool,
            arguments,
            reply,
        });
        outcome.map(|outcome| outcome.unwrap_or(stopped)).boxed()
    })
}

/// Ends a process when it is dropped.
struct Owner(Process);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Peer {
    fn patience(&self) -> Duration {
        (self.agent.stall_timeout).map_or(SILENCE, Duration::from_secs)
    }

    /// One step of the start.
    async fn ask<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response, String> {
        let (method, limit) = (request.method().to_owned(), self.patience().min(START));
        match timeout(limit, self.connection.send_request(request).block_task()).await {
            Ok(reply) => self.checked(reply).await,
            Err(_) => Err(self.says(&format!(
                "did not answer `{method}` in {} s; check that `{}` speaks ACP on its standard \
                 input and output, and is signed in",
                limit.as_secs(),
                self.agent.command_line()
            ))),
        }
    }

    async fn checked<T>(&self, reply: Result<T, Error>) -> Result<T, String> {
        let error = match reply {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        let is_cut_off = is_incoming_transport_closed(&error)
            || error
                .data
                .as_ref()
                .is_some_and(|_| !self.process.is_running());
        let problem = if error.code == ErrorCode::AuthRequired {
            let ways = (self.sign_ins.iter()).map(|way| way.description().unwrap_or(way.name()));
            let ways: String = ways.map(|way| format!("\n  {way}")).collect();
            format!("is not signed in; sign in with its own program, then ask again{ways}")
        } else if is_cut_off {
            let (cause, command) = (self.process.cause().await, self.agent.command_line());
            format!("{cause}; check that `{command}` runs by itself and speaks ACP")
        } else {
            let data = error.data.map(|data| format!(" ({data})"));
            format!("failed: {}{}", error.message, data.unwrap_or_default())
        };
        Err(self.says(&problem))
    }

    fn says(&self, problem: &str) -> String {
        let label = self.agent.kind.label();
        format!("{label} {problem}{}", self.process.last_words())
    }
}
