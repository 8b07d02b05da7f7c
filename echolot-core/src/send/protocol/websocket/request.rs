//! A saved WebSocket request.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Handshake;
use crate::effect::{Effect, SendCause, SendEffect};
use crate::exchange::{Message, SentRequest};
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::permit::Permit;
use crate::send::protocol::message_text;
use crate::send::protocol::messages::Session;
use crate::send::protocol::{Protocol, RenderedRequest, Reply};
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::template::Escape;
use crate::workspace::{RequestKind, SocketMessage};

pub(in crate::send::protocol) struct WebSocket;

impl Protocol for WebSocket {
    fn handles(&self, kind: &RequestKind) -> bool {
        matches!(kind, RequestKind::WebSocket(_))
    }

    fn render(&self, scope: &RequestScope<'_>) -> Result<Box<dyn RenderedRequest>, SendError> {
        Ok(Box::new(Rendered::new(scope)?))
    }
}

struct Rendered {
    handshake: Handshake,
    saved: Vec<Message>,
}

impl Rendered {
    fn new(scope: &RequestScope<'_>) -> Result<Self, SendError> {
        let (request, filler) = (
            &scope.context.resolved.request,
            &mut Filler::for_sending(scope),
        );
        let RequestKind::WebSocket(socket) = &request.kind else {
            return Err(SendError::Unsupported("this kind of request".into()));
        };
        let address = filler.escaped("url", &request.url, Escape::Url)?;
        let enabled = (1..).zip(&socket.messages).filter(|(_, it)| it.enabled);
        let saved = enabled.map(|(number, it)| filled(it, &format!("message {number}"), filler));
        let saved = saved.collect::<Result<_, _>>()?;
        let offered = (socket.subprotocols.iter()).map(|it| filler.text("subprotocols", it));
        let offered: Vec<_> = offered.collect::<Result<_, _>>()?;
        let handshake = Handshake::render(scope, filler, &address, &offered)?;
        Ok(Self { handshake, saved })
    }

    fn send_effect(&self, context: &SendContext, cause: SendCause) -> SendEffect {
        (self.handshake.request).effect_as(context, cause, self.sent(), self.saved.is_empty())
    }
}

fn filled(saved: &SocketMessage, place: &str, filler: &mut Filler) -> Result<Message, SendError> {
    let text = message_text::fill(filler, place, &saved.text)?;
    if !saved.binary {
        return Ok(Message::text(text));
    }
    let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
    let invalid =
        |_| SendError::Invalid(format!("{place}: with `binary`, its text must be Base64"));
    bytes.map(Message::binary).map_err(invalid)
}

#[async_trait]
impl RenderedRequest for Rendered {
    fn sent(&self) -> SentRequest {
        self.handshake.sent("WS", &self.saved)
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
        let effect = self.send_effect(context, SendCause::Request);
        let listening = &self.handshake.request.listening.clone();
        let (opened, pipe) = self.handshake.open(context).await?;
        let Some(mut pipe) = pipe else {
            return Ok(opened.of_refused(effect.sent));
        };
        let (sent, head) = (effect.sent.clone(), opened.response.clone());
        let session = Session {
            context,
            listening,
            effect,
            head,
        };
        let response = session.run(&mut pipe, self.saved).await?;
        Ok(opened.followed_by(&context.engine, sent, response))
    }
}
