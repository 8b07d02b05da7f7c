//! Socket.IO 2, 3 and 4, over WebSocket.

mod client;
mod packet;

use async_trait::async_trait;
use tokio::time::Instant;

use self::client::{Client, Joining};
use super::messages::{self, Session};
use super::websocket::Handshake;
use super::{Protocol, RenderedRequest, Reply};
use crate::effect::{Effect, SendCause, SendEffect};
use crate::exchange::{EndCause, Ending, Message, SentRequest, SessionStatus, Status};
use crate::network::{NetworkError, NetworkErrorKind};
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::permit::Permit;
use crate::send::protocol::route::in_scheme;
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::template::Escape;
use crate::workspace::{Emit, RequestKind, SocketIoVersion};

const USUAL_PATH: &str = "socket.io";

pub(super) struct SocketIo;

impl Protocol for SocketIo {
    fn handles(&self, kind: &RequestKind) -> bool {
        matches!(kind, RequestKind::SocketIo(_))
    }

    fn render(&self, scope: &RequestScope<'_>) -> Result<Box<dyn RenderedRequest>, SendError> {
        Ok(Box::new(Rendered::new(scope)?))
    }

    fn check_message(&self, message: &mut Message) -> Result<(), String> {
        packet::normalize(message)
    }
}

struct Rendered {
    handshake: Handshake,
    joining: Joining,
    saved: Vec<Message>,
}

impl Rendered {
    fn new(scope: &RequestScope<'_>) -> Result<Self, SendError> {
        let (request, filler) = (
            &scope.context.resolved.request,
            &mut Filler::for_sending(scope),
        );
        let RequestKind::SocketIo(socket) = &request.kind else {
            return Err(SendError::Unsupported("this kind of request".into()));
        };
        let is_version_2 = socket.version == SocketIoVersion::V2;
        let address = filler.escaped("url", &request.url, Escape::Url)?;
        let path = filler.text("path", &socket.path)?;
        let (address, in_address) = endpoint(address.trim(), &path, is_version_2);
        let namespace = filler.text("namespace", &socket.namespace)?;
        let namespace = Some(namespace.trim()).filter(|it| !it.is_empty());
        let namespace = format!("/{}", namespace.unwrap_or(&in_address).trim_matches('/'));
        if namespace.contains(',') {
            return Err(SendError::Invalid("a namespace holds no comma".into()));
        }
        let auth = filler.escaped("socket-auth", socket.auth.trim(), Escape::Json)?;
        check_auth(&auth, is_version_2)?;
        let enabled = (1..).zip(&socket.emits).filter(|(_, it)| it.enabled);
        let saved = enabled.map(|(number, it)| filled(it, &format!("emit {number}"), filler));
        let saved = saved.collect::<Result<_, _>>()?;
        Ok(Self {
            handshake: Handshake::render(scope, filler, &address, &[])?,
            joining: Joining {
                namespace,
                auth,
                is_version_2,
            },
            saved,
        })
    }

    fn send_effect(&self, context: &SendContext, cause: SendCause) -> SendEffect {
        (self.handshake.request).effect_as(context, cause, self.sent(), self.saved.is_empty())
    }
}

/// The address of the server's WebSocket, and the namespace that the path of `address` names.
fn endpoint(address: &str, path: &str, is_version_2: bool) -> (String, String) {
    let (address, fragment) = address.split_once('#').unwrap_or((address, ""));
    let (address, query) = address.split_once('?').unwrap_or((address, ""));
    let host = address.find("://").map_or(0, |at| at + 3);
    let end = address[host..]
        .find('/')
        .map_or(address.len(), |at| host + at);
    let (origin, namespace) = address.split_at(end);
    let path = Some(path.trim()).filter(|it| !it.is_empty());
    let path = path.unwrap_or(USUAL_PATH).trim_matches('/');
    // An address that was copied from a browser has the server's path and these parameters.
    let namespace = Some(namespace).filter(|it| it.trim_matches('/') != path);
    // One that was copied from the history has its namespace at the end.
    let namespace = namespace.or(Some(fragment).filter(|it| it.starts_with('/')));
    let is_own = |pair: &&str| {
        let name = pair.split('=').next().unwrap_or_default();
        !matches!(name, "" | "EIO" | "transport" | "sid")
    };
    let own = query.split('&').filter(is_own);
    let query: String = own.flat_map(|pair| ["&", pair]).collect();
    let (version, slash) = (
        4 - u8::from(is_version_2),
        if path.is_empty() { "" } else { "/" },
    );
    (
        format!("{origin}/{path}{slash}?EIO={version}&transport=websocket{query}"),
        namespace.unwrap_or_default().to_owned(),
    )
}

fn check_auth(auth: &str, is_version_2: bool) -> Result<(), SendError> {
    let problem = match serde_json::from_str::<serde_json::Map<_, _>>(auth) {
        _ if auth.is_empty() => return Ok(()),
        _ if is_version_2 => "Socket.IO 2 has none; put the values into the address's query",
        Ok(_) => return Ok(()),
        Err(_) => r#"it must be a JSON object, such as {"token": "{{token}}"}"#,
    };
    Err(SendError::Invalid(format!("socket-auth: {problem}")))
}

fn filled(emit: &Emit, place: &str, filler: &mut Filler) -> Result<Message, SendError> {
    let arguments = filler.escaped(place, &emit.arguments, Escape::Json)?;
    let mut message = Message::text(arguments).on(filler.text(place, &emit.event)?);
    if emit.ack {
        message = message.with("ack", true);
    }
    let checked = packet::normalize(&mut message);
    checked.map_err(|problem| SendError::Invalid(format!("{place}: {problem}")))?;
    Ok(message)
}

#[async_trait]
impl RenderedRequest for Rendered {
    fn sent(&self) -> SentRequest {
        let Joining {
            namespace, auth, ..
        } = &self.joining;
        let join = Message::text(auth.as_str()).on(format!("join {namespace}"));
        let join = Some(join).filter(|_| namespace != "/" || !auth.is_empty());
        let all: Vec<_> = join.into_iter().chain(self.saved.iter().cloned()).collect();
        let mut sent = self.handshake.sent("SIO", &all);
        if namespace != "/" {
            sent.url += &format!("#{namespace}");
        }
        sent
    }

    fn effect(&self, context: &SendContext, cause: SendCause) -> Effect {
        Effect::Send(Box::new(self.send_effect(context, cause)))
    }

    fn grant(&self) -> Option<&Grant> {
        self.handshake.request.auth.grant()
    }

    fn refresh(&mut self, scope: &RequestScope<'_>) -> Result<(), SendError> {
        if self.handshake.request.uses_time
            && let renewed = Self::new(scope)?
            && self
                .handshake
                .request
                .is_same_send(&renewed.handshake.request)
        {
            *self = renewed;
        }
        Ok(())
    }

    async fn perform(
        self: Box<Self>,
        context: &SendContext,
        _: &Permit,
    ) -> Result<Reply, SendError> {
        let (effect, start) = (
            self.send_effect(context, SendCause::Request),
            Instant::now(),
        );
        let request = &self.handshake.request;
        let (listening, limit) = (&request.listening.clone(), request.timeout);
        let origin = request.outgoing.url.origin();
        let (opened, pipe) = self.handshake.open(context).await?;
        let Some(pipe) = pipe else {
            return Ok(opened.of_refused(effect.sent));
        };
        let joined = tokio::time::timeout_at(start + limit, Client::join(pipe, self.joining)).await;
        let (sent, mut head) = (effect.sent.clone(), opened.response.clone());
        (head.version, head.time) = ("Socket.IO", start.elapsed());
        let failed = |problem: String| {
            let error = NetworkError::new(&origin, NetworkErrorKind::Protocol, problem);
            in_scheme(error.into(), "ws")
        };
        let response = match joined {
            Ok(Ok(mut client)) => {
                let session = Session {
                    context,
                    listening,
                    effect,
                    head,
                };
                session.run(&mut client, self.saved).await?
            }
            // Only a refusal has a reason and no code.
            Ok(Err(EndCause::Closed(close))) if close.code.is_none() => {
                head.status = Status::Session(SessionStatus::Refused(403));
                messages::refused(head, close)
            }
            Ok(Err(cause)) => {
                let ending = Ending::new(cause);
                return Err(failed(format!("the namespace was not joined: {ending}")));
            }
            Err(_) => {
                return Err(failed(format!(
                    "the namespace was not joined within {} s; check that this is a Socket.IO server, and its version",
                    limit.as_secs_f64()
                )));
            }
        };
        Ok(opened.followed_by(&context.engine, sent, response))
    }
}
