//! MQTT 3.1.1 and 5, over TCP, TLS and WebSocket.

mod client;
mod packet;
mod reason;
mod request;
mod session;
mod topic;
mod transport;

use async_trait::async_trait;

use self::request::MqttRequest;
use super::{Protocol, RenderedRequest, Reply, send_effect};
use crate::effect::{Effect, SendCause, SendEffect};
use crate::exchange::{Message, SentRequest};
use crate::network::address;
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::permit::Permit;
use crate::send::render::RequestScope;
use crate::send::resolve::SendContext;
use crate::workspace::RequestKind;

pub(super) struct Mqtt;

impl Protocol for Mqtt {
    fn handles(&self, kind: &RequestKind) -> bool {
        matches!(kind, RequestKind::Mqtt(_))
    }

    fn check_message(&self, message: &mut Message) -> Result<(), String> {
        packet::Delivery::of(message).map(drop)
    }

    fn render(&self, scope: &RequestScope<'_>) -> Result<Box<dyn RenderedRequest>, SendError> {
        Ok(Box::new(render(scope)?))
    }
}

fn render(scope: &RequestScope<'_>) -> Result<MqttRequest, SendError> {
    match &scope.context.resolved.request.kind {
        RequestKind::Mqtt(mqtt) => MqttRequest::render(mqtt, scope),
        _ => Err(SendError::Invalid("the request is no MQTT request".into())),
    }
}

impl MqttRequest {
    fn send_effect(&self, context: &SendContext, cause: SendCause) -> SendEffect {
        let (host, inputs) = (address::host(&self.url), self.inputs.clone());
        send_effect(context, cause, self.described(), host, self.safe, inputs)
    }
}

#[async_trait]
impl RenderedRequest for MqttRequest {
    fn sent(&self) -> SentRequest {
        self.described()
    }

    fn effect(&self, context: &SendContext, cause: SendCause) -> Effect {
        Effect::Send(Box::new(self.send_effect(context, cause)))
    }

    fn grant(&self) -> Option<&Grant> {
        self.opening()?.request.auth.grant()
    }

    fn refresh(&mut self, scope: &RequestScope<'_>) -> Result<(), SendError> {
        if self.uses_time {
            let renewed = render(scope)?;
            if address::host(&renewed.url) == address::host(&self.url) && renewed.safe == self.safe
            {
                *self = renewed;
            }
        }
        Ok(())
    }

    async fn perform(
        self: Box<Self>,
        context: &SendContext,
        _: &Permit,
    ) -> Result<Reply, SendError> {
        session::run(*self, context).await
    }
}
