//! HTTP, and GraphQL over HTTP or a WebSocket.

mod content;
mod curl;
mod graphql;
#[cfg(feature = "websocket")]
mod graphql_socket;
mod headers;
mod redirect;
mod request;
mod safety;
mod transfer;

use async_trait::async_trait;

pub(crate) use self::curl::curl;
pub(crate) use self::request::HttpRequest;
pub(super) use self::transfer::transfer;
#[cfg(feature = "mcp")]
pub(super) use self::{request::own_headers, safety::has_override_header};
use super::{Protocol, RenderedRequest, Reply, send_effect};
use crate::effect::{Effect, SendCause};
use crate::exchange::SentRequest;
use crate::network::address;
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::permit::Permit;
use crate::send::render::RequestScope;
use crate::send::resolve::SendContext;
use crate::workspace::RequestKind;

pub(super) struct Http;

impl Protocol for Http {
    fn handles(&self, kind: &RequestKind) -> bool {
        matches!(kind, RequestKind::Http(_) | RequestKind::GraphQl(_))
    }

    fn render(&self, scope: &RequestScope<'_>) -> Result<Box<dyn RenderedRequest>, SendError> {
        #[cfg(feature = "websocket")]
        if let RequestKind::GraphQl(graphql) = &scope.context.resolved.request.kind
            && graphql_socket::is_meant(graphql, scope)
        {
            return Ok(Box::new(graphql_socket::Operation::render(scope)?));
        }
        Ok(Box::new(HttpRequest::render(scope)?))
    }
}

impl HttpRequest {
    /// Whether an approval of this one holds for the `renewed` one.
    pub fn is_same_send(&self, renewed: &Self) -> bool {
        let (then, now) = (&self.outgoing, &renewed.outgoing);
        then.method == now.method
            && then.url.origin() == now.url.origin()
            && self.safe == renewed.safe
            && then.payload.files().eq(now.payload.files())
    }

    /// What the gate is asked about it, shown as `sent`. It is `safe` only if the request itself is too.
    pub(super) fn effect_as(
        &self,
        context: &SendContext,
        cause: SendCause,
        sent: SentRequest,
        safe: bool,
    ) -> crate::effect::SendEffect {
        let (host, inputs) = (address::host(&self.outgoing.url), self.inputs.clone());
        send_effect(context, cause, sent, host, safe && self.safe, inputs)
    }
}

#[async_trait]
impl RenderedRequest for HttpRequest {
    fn sent(&self) -> SentRequest {
        self.outgoing.described()
    }

    fn effect(&self, context: &SendContext, cause: SendCause) -> Effect {
        let mut send = self.effect_as(context, cause, self.sent(), true);
        send.safe_at_known_endpoint = !self.always_unsafe
            && (cause == SendCause::Token || safety::is_query(&self.outgoing.payload));
        Effect::Send(Box::new(send))
    }

    fn grant(&self) -> Option<&Grant> {
        self.auth.grant()
    }

    fn refresh(&mut self, scope: &RequestScope<'_>) -> Result<(), SendError> {
        if !self.uses_time {
            return Ok(());
        }
        let renewed = Self::render(scope)?;
        if self.is_same_send(&renewed) {
            *self = renewed;
        }
        Ok(())
    }

    async fn perform(
        mut self: Box<Self>,
        context: &SendContext,
        _: &Permit,
    ) -> Result<Reply, SendError> {
        if let Some(hash_only) = self.hash_only.take() {
            let reply = transfer(context, hash_only).await?;
            // A server that asks for the query has run nothing, so the same operation follows.
            if !graphql::wants_query(&reply.response) {
                return Ok(reply);
            }
        }
        transfer(context, self).await
    }
}
