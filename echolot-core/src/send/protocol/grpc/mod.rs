//! gRPC calls.

mod answers;
mod call;
mod frames;
mod input;
mod reflection;
mod schemas;
mod server;
mod stream;

use std::collections::HashSet;

use async_trait::async_trait;

use self::call::Call;
use self::server::Server;
use super::{Protocol, RenderedRequest};
use crate::effect::{Effect, SendCause};
use crate::exchange::Message;
use crate::grpc::{Schema, check_syntax};
use crate::send::SendError;
use crate::send::permit::Permit;
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::workspace::{GrpcCall, RequestKind};

pub(super) struct Grpc;

#[async_trait]
impl Protocol for Grpc {
    fn handles(&self, kind: &RequestKind) -> bool {
        matches!(kind, RequestKind::Grpc(_))
    }

    fn render(&self, scope: &RequestScope<'_>) -> Result<Box<dyn RenderedRequest>, SendError> {
        Ok(Box::new(Call::render(scope)?))
    }

    fn check_message(&self, message: &mut Message) -> Result<(), String> {
        check_syntax(&message.shown()).map_err(|error| error.to_string())
    }

    /// A server that does not answer fails its requests when their turn comes.
    async fn discover(&self, contexts: &[&SendContext]) -> Result<bool, SendError> {
        let (mut asked, mut has_learnt) = (HashSet::new(), false);
        for context in contexts {
            if let Some(mut call) = Call::to_discover(context)
                && asked.insert(call.schema_key())
            {
                match call.describe(context).await {
                    Ok(_) => has_learnt = true,
                    Err(refusal @ SendError::Refused(_)) => return Err(refusal),
                    Err(_) => {}
                }
            }
        }
        Ok(has_learnt)
    }
}

/// The services of the request's `.proto` file, if it names one.
pub(crate) fn schema_in_files(context: &SendContext) -> Result<Option<Schema>, SendError> {
    let scope = RequestScope::new(context);
    schemas::of_files(saved_call(context)?, &mut Filler::new(&scope))
}

/// A request for all that a server's reflection tells. It is a safe send.
pub(crate) struct Inquiry(Server);

impl Inquiry {
    pub fn render(scope: &RequestScope<'_>) -> Result<Self, SendError> {
        Server::render(scope, &mut Filler::for_sending(scope)).map(Self)
    }

    pub fn grant(&self) -> Option<&crate::send::auth::Grant> {
        self.0.request.auth.grant()
    }

    pub async fn send(self, context: &SendContext) -> Result<Schema, SendError> {
        let effect = || {
            let sent = self.0.sent("reflection", "");
            Effect::Send(
                self.0
                    .request
                    .effect_as(context, SendCause::Request, sent, true)
                    .into(),
            )
        };
        Permit::ask(&context.engine, effect).await?;
        let found = reflection::Reflection::default();
        let found = found.extended(&self.0, None, context).await;
        Ok(found.map_err(|it| it.into_error(&self.0))?.schema)
    }
}

fn saved_call(context: &SendContext) -> Result<&GrpcCall, SendError> {
    match &context.resolved.request.kind {
        RequestKind::Grpc(call) => Ok(call),
        _ => Err(SendError::Invalid("the request is no gRPC call".into())),
    }
}

impl From<crate::grpc::SchemaError> for SendError {
    fn from(error: crate::grpc::SchemaError) -> Self {
        Self::Invalid(error.to_string())
    }
}
