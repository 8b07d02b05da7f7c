//! What a server answers, as the JSON body of a response.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use prost_reflect::MethodDescriptor;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::call::Source;
use super::input::Input;
use super::reflection::{self, Reflected};
use super::server::Server;
use super::stream::{End, Outcome, Stream};
use crate::effect::SendEffect;
use crate::exchange::{
    Close, CloseKind, EndCause, GrpcStatus, Headers, Message, Response, SentRequest, Status,
};
use crate::grpc::{Decoder, Schema};
use crate::hint::Hint;
use crate::network::{NetworkError, NetworkErrorKind};
use crate::secret::{Masking, find_credentials};
use crate::send::SendError;
use crate::send::protocol::Reply;
use crate::send::protocol::messages::{Channel, Incoming, Session};
use crate::send::render::MIN_CREDENTIAL_LENGTH;
use crate::send::resolve::SendContext;

/// How often in one call the server is asked for the type inside an `Any`.
const MAX_LOOKUPS: usize = 20;

pub(super) struct Answers<'a> {
    context: &'a SendContext,
    server: &'a Server,
    stream: Stream,
    method: MethodDescriptor,
    source: Source,
    decoder: Decoder,
    start: Instant,
    /// A message that waits for the server to describe a type in it.
    lookup: Option<(Bytes, BoxFuture<'a, Option<Reflected>>)>,
    looked_up: BTreeSet<String>,
    /// What came while the caller was still adding messages to a call with one answer.
    early: Option<Result<String, End>>,
    warnings: Vec<String>,
}

impl<'a> Answers<'a> {
    pub fn new(
        context: &'a SendContext,
        server: &'a Server,
        stream: Stream,
        method: MethodDescriptor,
        source: &Source,
        schema: &Schema,
    ) -> Self {
        Self {
            context,
            server,
            stream,
            method,
            source: source.clone(),
            decoder: Decoder::new(schema.clone()),
            start: Instant::now(),
            lookup: None,
            looked_up: BTreeSet::new(),
            early: None,
            warnings: server.request.warnings.clone(),
        }
    }

    pub fn is_stream(&self) -> bool {
        self.method.is_server_streaming()
    }

    /// The next message as JSON. Nothing is lost if the future is dropped.
    async fn next(&mut self) -> Result<String, End> {
        if let Some(early) = self.early.take() {
            return early;
        }
        loop {
            let bytes = match &mut self.lookup {
                None => self.stream.next().await?,
                Some((bytes, lookup)) => {
                    let (reflected, bytes) = (lookup.await, bytes.clone());
                    self.lookup = None;
                    self.adopt(reflected);
                    bytes
                }
            };
            let json = self.decode(self.method.output().full_name(), bytes.clone());
            let json = json.map_err(|it| self.fault(it))?;
            match self.look_up() {
                Some(lookup) => self.lookup = Some((bytes, lookup)),
                None => return Ok(json),
            }
        }
    }

    fn decode(&mut self, name: &str, bytes: Bytes) -> Result<String, String> {
        let decoded = self.decoder.decode(name, bytes.clone());
        let json = decoded.map_err(|error| {
            format!(
                "{error}; name the service's own .proto file{}",
                Hint::GiveProtoFile
            )
        })?;
        // A file that calls a text a list of numbers would spell a secret out past every mask.
        if self.source.is_agents() {
            let redactor = self.context.engine.redactor();
            let secrets = |text: &str| redactor.replacements(text, Masking::STRONG).len();
            if secrets(&String::from_utf8_lossy(&bytes)) > secrets(&json) {
                return Err("the answer holds a secret in a field that the .proto file does not declare as `string` or `bytes`".into());
            }
        }
        Ok(json)
    }

    fn fault(&self, problem: String) -> End {
        let origin = self.server.request.outgoing.url.origin();
        let error = NetworkError::new(&origin, NetworkErrorKind::Protocol, problem);
        End::Broken(GrpcStatus::Internal, error)
    }

    /// Starts to ask the server for the types that the last message has named for the first time.
    fn look_up(&mut self) -> Option<BoxFuture<'a, Option<Reflected>>> {
        let names = std::mem::take(&mut self.decoder.unknown_types).into_iter();
        let names = Vec::from_iter(names.filter(|it| !self.looked_up.contains(it)));
        let Source::Server(Some(known)) = &self.source else {
            return None;
        };
        if names.is_empty() || self.looked_up.len() >= MAX_LOOKUPS {
            return None;
        }
        self.looked_up.extend(names.iter().cloned());
        let (reflection, server, context) = (known.reflection.clone(), self.server, self.context);
        Some(Box::pin(async move {
            reflection
                .extended(server, Some(&names), context)
                .await
                .ok()
        }))
    }

    fn adopt(&mut self, reflected: Option<Reflected>) {
        if let Some(reflected) = reflected {
            self.decoder.schema = reflected.schema.clone();
            self.source = Source::Server(Some(Arc::new(reflected)));
        }
    }

    /// The details of an error, as a JSON array.
    async fn details(&mut self, outcome: &Outcome) -> Option<Value> {
        let bytes = outcome.details.as_ref()?;
        loop {
            let status = self.decode("google.rpc.Status", bytes.clone()).ok()?;
            match self.look_up() {
                Some(lookup) => {
                    let reflected = lookup.await;
                    self.adopt(reflected);
                }
                None => {
                    let mut status: Value = serde_json::from_str(&status).ok()?;
                    let details = status.get_mut("details").map(Value::take);
                    return details.filter(|it| it.get(0).is_some());
                }
            }
        }
    }

    /// Waits for the one message of a call whose server does not stream.
    pub async fn single(&mut self) -> Result<Response, SendError> {
        let (deadline, server) = (Instant::now() + self.server.request.timeout, self.server);
        let violation = |problem: &str| server.error(NetworkErrorKind::Protocol, problem.into());
        let mut only = None;
        let outcome = loop {
            let next = timeout_at(deadline, self.next()).await;
            match next.map_err(|_| server.timed_out())? {
                Ok(json) if only.is_none() => only = Some(json),
                Ok(_) => {
                    return Err(violation(
                        "the server sent several messages, but the method is not declared as a stream",
                    ));
                }
                Err(End::Status(outcome)) => break outcome,
                Err(End::Broken(_, error)) => return Err(error.into()),
            }
        };
        if outcome.status != GrpcStatus::Ok {
            let details = self.details(&outcome).await;
            return Ok(failure(
                &outcome,
                details,
                self.stream.metadata.clone(),
                server,
            ));
        }
        let json = only
            .ok_or_else(|| violation("the server ended the call with OK, but sent no message"))?;
        let mut response = Response::new(200, Headers::new(), (json + "\n").into());
        conclude(
            &mut response,
            &outcome,
            self.stream.metadata.clone(),
            server,
        );
        Ok(response)
    }

    fn session(&self, effect: SendEffect) -> Session<'a> {
        let mut head = Response::new(200, Headers::new(), "".into());
        let open = Outcome::new(GrpcStatus::Ok, "");
        conclude(&mut head, &open, Headers::new(), self.server);
        Session {
            context: self.context,
            listening: &self.server.request.listening,
            effect,
            head,
        }
    }

    /// Sends the caller's messages, which are added to `sent`, and then waits for the one answer.
    pub async fn upload(
        &mut self,
        effect: SendEffect,
        mut input: Input,
        sent: &mut SentRequest,
    ) -> Result<Response, SendError> {
        let session = self.session(effect);
        let mut uploader = Uploader {
            answers: self,
            input: &mut input,
        };
        let log = session.run(&mut uploader, Vec::new()).await?;
        let mut all = sent.body.text()?.to_string();
        for message in log.messages() {
            all.extend(["\n", &*message?.shown()]);
        }
        sent.body = all.trim_start().to_owned().into();
        let problem = match log.ending.map(|it| it.cause) {
            Some(EndCause::Failed(problem)) => problem,
            _ if input.has_ended() || self.early.is_some() => return self.single().await,
            _ => "the call was closed, so the server did not get all of it; to get its answer, finish it".into(),
        };
        let outcome = Outcome::new(GrpcStatus::Cancelled, problem);
        Ok(failure(&outcome, None, Headers::new(), self.server))
    }

    /// Listens to a stream of messages. `sent` messages are on their way, and more may come by `input`.
    pub async fn listen(
        &mut self,
        effect: SendEffect,
        sent: usize,
        input: Input,
    ) -> Result<Response, SendError> {
        let (context, server, session) = (self.context, self.server, self.session(effect));
        let mut listener = Listener {
            answers: self,
            input,
            end: None,
        };
        let mut response = session.run(&mut listener, Vec::new()).await?;
        let (end, is_answered) = (listener.end, self.stream.is_answered());
        let received = response.ending.as_mut().map_or(0, |ending| {
            ending.sent += sent as u64;
            ending.received
        });
        let failed = match response.ending.as_ref().map(|it| &it.cause) {
            Some(EndCause::Failed(problem)) => Some(problem.clone()),
            _ => None,
        };
        let outcome = match end {
            Some(End::Status(outcome)) => outcome,
            Some(End::Broken(_, error)) if !is_answered => return Err(error.into()),
            Some(End::Broken(status, error)) => Outcome::new(status, error.problem),
            None if failed.is_some() => {
                Outcome::new(GrpcStatus::Cancelled, failed.unwrap_or_default())
            }
            // Many servers send no header before their first message.
            None if is_answered || reflection::is_answering(server, context).await => {
                Outcome::new(GrpcStatus::Ok, "")
            }
            None => {
                let seconds = self.start.elapsed().as_secs_f64();
                let problem =
                    format!("the server sent nothing in {seconds:.1} s, not even a header");
                return Err(server.error(NetworkErrorKind::Other, problem));
            }
        };
        let details = self.details(&outcome).await;
        let metadata = self.stream.metadata.clone();
        if outcome.status != GrpcStatus::Ok && received == 0 {
            response = failure(&outcome, details, metadata, server);
        } else {
            conclude(&mut response, &outcome, metadata, server);
            if let Some(details) = details {
                (response.headers).push(GrpcStatus::DETAILS_HEADER, details.to_string());
            }
        }
        Ok(response)
    }

    pub fn into_reply(mut self, sent: SentRequest, mut response: Response) -> Reply {
        let engine = &self.context.engine;
        response.time = self.start.elapsed();
        for text in &self.decoder.inner_texts {
            // An agent must not choose what is masked by having a server repeat it.
            if !(engine.is_agent() && sent.holds(&BASE64_STANDARD.encode(text))) {
                let found = find_credentials(text).into_iter();
                for it in found.filter(|it| it.range.len() >= MIN_CREDENTIAL_LENGTH) {
                    engine.redactor().learn(&it.name, &text[it.range]);
                }
            }
        }
        if self.decoder.unknown_fields > 0 {
            let warning = "warn: the answer has fields that the service's description lacks, which are left out";
            self.warnings.push(warning.to_owned());
        }
        let mut reply = Reply::new(engine, sent, response);
        reply.warnings = self.warnings;
        reply
    }
}

/// The response of a call that ended with an error and no message.
pub(super) fn failure(
    outcome: &Outcome,
    details: Option<Value>,
    metadata: Headers,
    server: &Server,
) -> Response {
    let status = outcome.status;
    let advice = (server.advice_on_path()).filter(|_| status == GrpcStatus::Unimplemented);
    let advice = advice.map(|it| format!(" ({it})")).unwrap_or_default();
    let outcome = &Outcome::new(status, outcome.message.clone() + &advice);
    let mut error =
        json!({"code": status.number(), "status": status.name(), "message": outcome.message});
    if let Some(details) = details {
        error["details"] = details;
    }
    let mut response = Response::new(200, Headers::new(), format!("{error}\n").into());
    conclude(&mut response, outcome, metadata, server);
    response
}

/// Gives `response` its status and its headers, which say that the body is JSON.
fn conclude(response: &mut Response, outcome: &Outcome, mut metadata: Headers, server: &Server) {
    // The details are given as JSON, in which a credential can be recognized.
    let replaced = [
        "content-type",
        "grpc-status",
        "grpc-message",
        "grpc-status-details-bin",
        GrpcStatus::DETAILS_HEADER,
    ];
    metadata.retain(|name, _| !replaced.contains(&name));
    metadata.push("content-type", "application/json");
    metadata.push("grpc-status", outcome.status.number().to_string());
    if !outcome.message.is_empty() {
        metadata.push("grpc-message", &outcome.message);
    }
    if outcome.status == GrpcStatus::Unauthenticated {
        server.note_refusal();
    }
    (response.status, response.version) = (Status::Grpc(outcome.status), "gRPC");
    (response.headers, response.url) = (metadata, server.address().to_owned());
}

/// A call whose server streams, as the driver of sessions takes it.
struct Listener<'a, 'b> {
    answers: &'a mut Answers<'b>,
    input: Input,
    end: Option<End>,
}

impl Channel for Listener<'_, '_> {
    fn queue(&mut self, message: &mut Message) -> Result<(), String> {
        self.input.add(message)
    }

    fn unsent(&self) -> usize {
        self.input.unsent()
    }

    async fn next(&mut self) -> Incoming {
        let next = tokio::select! {
            biased;
            next = self.answers.next() => next,
            () = self.input.emptied() => return Incoming::Progress,
        };
        let end = match next {
            Ok(json) => {
                let mut message = Message::text(json);
                message.is_bare = true;
                return Incoming::Message(message);
            }
            Err(end) => self.end.insert(end),
        };
        Incoming::End(match end {
            End::Status(it) if it.status == GrpcStatus::Ok => EndCause::Finished,
            End::Status(it) => {
                let reason = format!("{}: {}", it.status.name(), it.message);
                let reason = reason.trim_end_matches([':', ' ']);
                EndCause::Closed(Close::new(
                    CloseKind::Error,
                    Some(it.status.number().into()),
                    reason,
                ))
            }
            End::Broken(_, error) => EndCause::Failed(error.problem.clone()),
        })
    }

    fn end_input(&mut self) {
        self.input.end();
    }

    async fn close(&mut self) {}
}

/// A call with one answer, for as long as its caller adds messages.
struct Uploader<'a, 'b> {
    answers: &'a mut Answers<'b>,
    input: &'a mut Input,
}

impl Channel for Uploader<'_, '_> {
    fn queue(&mut self, message: &mut Message) -> Result<(), String> {
        self.input.add(message)
    }

    fn unsent(&self) -> usize {
        self.input.unsent()
    }

    async fn next(&mut self) -> Incoming {
        if !self.input.has_ended() {
            let early = tokio::select! {
                biased;
                next = self.answers.next() => next,
                () = self.input.emptied() => return Incoming::Progress,
            };
            self.answers.early = Some(early);
        }
        Incoming::End(EndCause::Finished)
    }

    fn end_input(&mut self) {
        self.input.end();
    }

    async fn close(&mut self) {}
}
