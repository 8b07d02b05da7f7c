//! A gRPC call, with every template filled in.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use prost_reflect::MethodDescriptor;

use super::answers::{self, Answers};
use super::frames::framed;
use super::input::{self, Input};
use super::reflection::{Failure, Reflected, Reflection};
use super::server::{Server, Start};
use super::stream::Outcome;
use super::{saved_call, schemas};
use crate::effect::{Effect, SendCause};
use crate::exchange::{GrpcStatus, Headers, Message, SentRequest};
use crate::grpc::{Schema, check_syntax, encode, named_types, only_reads};
use crate::lock;
use crate::marks::Written;
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::permit::{self, Permit};
use crate::send::protocol::{RenderedRequest, Reply};
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::wire::Link;
use crate::template::Escape;
use crate::workspace::Compression;

pub(super) struct Call {
    server: Server,
    service: String,
    rpc: String,
    message: String,
    compression: Compression,
    environment: Option<String>,
    source: Source,
    /// Absent until the server has described the method.
    ready: Option<Ready>,
    /// The status with which the server's reflection has asked for a sign-in.
    refusal: Option<Outcome>,
}

/// Where the description of the service comes from.
#[derive(Clone)]
pub(super) enum Source {
    /// What an agent wrote in such a file vouches for nothing.
    Files { schema: Schema, is_agents: bool },
    /// With what the server has said so far.
    Server(Option<Arc<Reflected>>),
}

impl Source {
    pub fn schema(&self) -> Option<&Schema> {
        match self {
            Self::Files { schema, .. } => Some(schema),
            Self::Server(reflected) => reflected.as_ref().map(|it| &it.schema),
        }
    }

    pub fn is_agents(&self) -> bool {
        matches!(
            self,
            Self::Files {
                is_agents: true,
                ..
            }
        )
    }
}

/// The method, and the messages as it takes them.
struct Ready {
    method: MethodDescriptor,
    messages: Vec<Bytes>,
}

impl Call {
    pub fn render(scope: &RequestScope<'_>) -> Result<Self, SendError> {
        let (context, filler) = (scope.context, &mut Filler::for_sending(scope));
        let saved = saved_call(context)?;
        let service = filler.text("service", &saved.service)?.trim().to_owned();
        let rpc = filler.text("rpc", &saved.rpc)?.trim().to_owned();
        let message = filler.escaped("message", &saved.message, Escape::Json)?;
        if service.is_empty() || rpc.is_empty() {
            let problem = "a gRPC call needs a `service` and an `rpc`, as in shop.Stock/Count";
            return Err(SendError::Invalid(problem.into()));
        }
        let source = match schemas::of_files(saved, filler)? {
            Some(schema) => Source::Files {
                schema,
                is_agents: (context.authorship())
                    .wrote_at(Written::Content, |it| it.to_lowercase().ends_with(".proto")),
            },
            None => Source::Server(None),
        };
        let mut call = Self {
            server: Server::render(scope, filler)?,
            service,
            rpc,
            message,
            compression: saved.compression,
            environment: context.resolved.environment_slug(),
            source,
            ready: None,
            refusal: None,
        };
        // A value that only an earlier request will give stands as `{{name}}` or as a mask.
        let has_gaps = call.message.contains("{{") || crate::secret::contains_mask(&call.message);
        match &call.source {
            Source::Files { schema, .. } if has_gaps => {
                drop(schema.method(&call.service, &call.rpc)?)
            }
            Source::Files { schema, .. } => call.ready = Some(call.prepared(schema)?),
            Source::Server(_) => {
                if !has_gaps {
                    check_syntax(&call.message)?;
                }
                let known = schemas::reflected(&call.schema_key(), context);
                call.source = Source::Server(known.map(|it| it.0));
            }
        }
        Ok(call)
    }

    /// The request's call, if its server can be reached now and has not described the service.
    pub fn to_discover(context: &SendContext) -> Option<Self> {
        saved_call(context).ok()?;
        let mut call = Self::render(&RequestScope::lenient(context)).ok()?;
        let scope = RequestScope::new(context);
        call.server = Server::render(&scope, &mut Filler::new(&scope)).ok()?;
        let lacks_token = call.grant().is_some_and(|it| it.access.is_none());
        (call.source.schema().is_none() && !lacks_token).then_some(call)
    }

    pub fn schema_key(&self) -> schemas::Key {
        let address = self.server.address().to_owned();
        (address, self.environment.clone(), self.service.clone())
    }

    fn prepared(&self, schema: &Schema) -> Result<Ready, SendError> {
        let method = schema.method(&self.service, &self.rpc)?;
        let messages = encode(&method, &self.message)?;
        Ok(Ready { method, messages })
    }

    /// Asks the server's reflection, once the gate has heard of the call.
    pub async fn describe(&mut self, context: &SendContext) -> Result<Option<Schema>, SendError> {
        self.source = Source::Server(None);
        let effect = || self.effect(context, SendCause::Request);
        permit::ask_to_connect(&context.engine, None, effect).await?;
        let reflected = match self.reflect(context).await {
            Ok(reflected) => Arc::new(reflected),
            // Only a response makes the engine sign in anew.
            Err(Failure::Status(outcome))
                if outcome.status == GrpcStatus::Unauthenticated
                    && context.resolved.sign_in().is_some() =>
            {
                self.refusal = Some(outcome);
                return Ok(None);
            }
            Err(failure) => return Err(failure.into_error(&self.server)),
        };
        schemas::remember(self.schema_key(), reflected.clone(), context);
        self.source = Source::Server(Some(reflected));
        Ok(self.source.schema().cloned())
    }

    async fn reflect(&self, context: &SendContext) -> Result<Reflected, Failure> {
        let mut symbols = named_types(&self.message);
        symbols.push(self.service.clone());
        let reflected = Reflection::default();
        let reflected = reflected
            .extended(&self.server, Some(&symbols), context)
            .await?;
        if reflected.schema.has_service(&self.service) {
            return Ok(reflected);
        }
        // The name lacks its package, or is a mistake. The list of all services tells which.
        reflected
            .reflection
            .extended(&self.server, None, context)
            .await
    }

    fn is_safe(&self) -> bool {
        let Some(schema) = self.source.schema() else {
            // Until the server has said more, all that goes out is a question to its reflection.
            return true;
        };
        let method = schema.method(&self.service, &self.rpc);
        method.is_ok_and(|it| only_reads(&it)) && !self.source.is_agents()
    }
}

#[async_trait]
impl RenderedRequest for Call {
    fn sent(&self) -> SentRequest {
        let method = format!("{}/{}", self.service, self.rpc);
        self.server.sent(&method, &self.message)
    }

    fn effect(&self, context: &SendContext, cause: SendCause) -> Effect {
        let send = self
            .server
            .request
            .effect_as(context, cause, self.sent(), self.is_safe());
        Effect::Send(Box::new(send))
    }

    fn grant(&self) -> Option<&Grant> {
        self.server.request.auth.grant()
    }

    async fn connect(&mut self, context: &SendContext) -> Result<(), SendError> {
        if let Source::Server(_) = self.source {
            let recent = schemas::reflected(&self.schema_key(), context).filter(|it| it.1);
            // What does not fit an earlier description may fit a new one.
            self.ready = (recent.as_ref()).and_then(|it| self.prepared(&it.0.schema).ok());
            self.source = Source::Server(recent.map(|it| it.0));
            if self.ready.is_none() {
                self.describe(context).await?;
            }
        }
        if let (None, Some(schema)) = (&self.ready, self.source.schema()) {
            self.ready = Some(self.prepared(schema)?);
        }
        Ok(())
    }

    fn refresh(&mut self, scope: &RequestScope<'_>) -> Result<(), SendError> {
        let Some(schema) = self
            .source
            .schema()
            .filter(|_| self.server.request.uses_time)
        else {
            return Ok(());
        };
        let renewed = Self::render(scope)?;
        if (renewed.schema_key(), &renewed.rpc) == (self.schema_key(), &self.rpc) {
            self.ready = Some(renewed.prepared(schema)?);
            (self.server, self.message) = (renewed.server, renewed.message);
        }
        Ok(())
    }

    async fn perform(
        mut self: Box<Self>,
        context: &SendContext,
        _: &Permit,
    ) -> Result<Reply, SendError> {
        let mut sent = self.sent();
        let (Some(Ready { method, messages }), Some(schema)) =
            (self.ready.take(), self.source.schema())
        else {
            let refusal = self
                .refusal
                .ok_or_else(|| SendError::Invalid("the method is not described".into()))?;
            let response = answers::failure(&refusal, None, Headers::new(), &self.server);
            return Ok(Reply::new(&context.engine, sent, response));
        };
        let caller = context.live.as_deref().filter(|it| it.has_sender);
        if let Some(caller) = caller {
            attach(caller, &method)?;
        }
        let input = Input::new(&method, self.compression);
        let stays_open = caller.is_some() && method.is_client_streaming();
        let (count, path) = (
            messages.len(),
            format!("{}/{}", method.parent_service().full_name(), method.name()),
        );
        let start = Start {
            method: &path,
            body: framed(messages, self.compression).map_err(SendError::Invalid)?,
            later: stays_open.then(|| input.later()),
            compression: self.compression,
            deadline: self.server.deadline,
        };
        let stream = self.server.call(start, context)?;
        let mut answers = Answers::new(context, &self.server, stream, method, &self.source, schema);
        let effect = |sent| {
            (self.server.request).effect_as(context, SendCause::Request, sent, self.is_safe())
        };
        let response = if answers.is_stream() {
            answers.listen(effect(sent.clone()), count, input).await?
        } else if stays_open {
            answers
                .upload(effect(sent.clone()), input, &mut sent)
                .await?
        } else {
            answers.single().await?
        };
        Ok(answers.into_reply(sent, response))
    }
}

/// Prepares for a caller who holds the call open, before anything of it goes out.
fn attach(caller: &Link, method: &MethodDescriptor) -> Result<(), SendError> {
    let problem = match (method.is_client_streaming(), method.is_server_streaming()) {
        (false, false) => "is no stream, so no connection to it stays open; send it instead",
        (true, false) if lock(&caller.input).is_none() => {
            "failed, and is not repeated without the messages that were added to it"
        }
        _ => {
            let method = method.clone();
            let check = move |message: &Message| input::encoded(&method, message).map(drop);
            caller.check.get_or_init(|| Box::new(check));
            return Ok(());
        }
    };
    Err(SendError::Invalid(format!("{} {problem}", method.name())))
}
