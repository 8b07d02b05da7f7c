//! Asks a server to describe itself.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use prost_reflect::prost_types::FileDescriptorProto;

use super::frames::framed;
use super::server::{Server, Start};
use super::stream::{End, Outcome};
use crate::exchange::GrpcStatus;
use crate::grpc::{Descriptors, Schema};
use crate::hint::Hint;
use crate::network::NetworkErrorKind;
use crate::send::SendError;
use crate::send::resolve::SendContext;
use crate::workspace::Compression;

/// What reflection gets however short the deadline of the call is.
const MIN_WAIT: std::time::Duration = std::time::Duration::from_secs(2);
/// The same service under its two names, the newer first.
const METHODS: [&str; 2] = [
    "grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];
const MAX_PROBE_TIME: Duration = Duration::from_secs(2);
const MAX_QUESTIONS: usize = 10_000;
const MAX_DESCRIPTOR_BYTES: usize = 64 << 20;

/// One of its fields is set.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Message)]
struct Question {
    #[prost(string, optional, tag = "3")]
    file: Option<String>,
    #[prost(string, optional, tag = "4")]
    symbol: Option<String>,
    #[prost(string, optional, tag = "7")]
    services: Option<String>,
}

/// One that reports an error has neither.
#[derive(Message)]
struct Answer {
    #[prost(message, optional, tag = "4")]
    files: Option<List>,
    #[prost(message, optional, tag = "6")]
    services: Option<List>,
}

#[derive(Message)]
struct List {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    items: Vec<Bytes>,
}

#[derive(Message)]
struct Service {
    #[prost(string, tag = "1")]
    name: String,
}

/// What a server has told so far.
#[derive(Clone, Default)]
pub(super) struct Reflection {
    descriptors: Descriptors,
    services: Vec<String>,
    asked: BTreeSet<Question>,
    /// Which of [`METHODS`] the server has.
    version: usize,
    bytes: usize,
}

/// A [`Reflection`] with the schema that it gives.
pub(super) struct Reflected {
    pub reflection: Reflection,
    pub schema: Schema,
}

/// Why a server told nothing.
pub(super) enum Failure {
    Status(Outcome),
    Other(SendError),
}

impl<E: Into<SendError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl Failure {
    pub fn into_error(self, server: &Server) -> SendError {
        let Outcome {
            status, message, ..
        } = match self {
            Self::Status(outcome) => outcome,
            Self::Other(error) => return error,
        };
        let problem = match status {
            GrpcStatus::Unimplemented if !message.contains("not gRPC") => {
                "the server offers no reflection".to_owned()
            }
            _ => format!(
                "the server's reflection ended with {}: {message}",
                status.name()
            ),
        };
        let proto = format!("name the service's .proto file{}", Hint::GiveProtoFile);
        let advice = match server.advice_on_path() {
            Some(path) if status == GrpcStatus::Unimplemented => {
                format!(" there: {path}. If the path is right, {proto}")
            }
            _ => format!("; {proto}"),
        };
        server.error(NetworkErrorKind::Protocol, problem + &advice)
    }
}

/// Whether a gRPC server is there. Any answer to a call without a question will do.
pub(super) async fn is_answering(server: &Server, context: &SendContext) -> bool {
    let start = Start {
        method: METHODS[0],
        ..Start::default()
    };
    let Ok(mut stream) = server.call(start, context) else {
        return false;
    };
    let _ = tokio::time::timeout(MAX_PROBE_TIME, stream.next()).await;
    stream.is_answered()
}

impl Reflection {
    /// Learns `symbols` and the types that they use, or without any, all that the server lists.
    pub async fn extended(
        mut self,
        server: &Server,
        symbols: Option<&[String]>,
        context: &SendContext,
    ) -> Result<Reflected, Failure> {
        let learnt = self.learn(server, symbols, context);
        // Its own time, since a check for DEADLINE_EXCEEDED is about the method.
        let timeout = server.request.timeout;
        let limit = (server.deadline).map_or(timeout, |it| it.max(MIN_WAIT).min(timeout));
        tokio::time::timeout(limit, learnt).await.map_err(|_| {
            let problem = format!(
                "the server's reflection gave no complete response within {} s, so nothing was called; raise `timeout` and the deadline if it needs longer",
                limit.as_secs_f64()
            );
            server.error(NetworkErrorKind::Protocol, problem)
        })??;
        let schema = Schema::reflected(self.descriptors.clone(), self.services.clone())?;
        Ok(Reflected {
            reflection: self,
            schema,
        })
    }

    async fn learn(
        &mut self,
        server: &Server,
        symbols: Option<&[String]>,
        context: &SendContext,
    ) -> Result<(), Failure> {
        let mut questions = match symbols {
            Some(symbols) => self.about(symbols.iter().cloned()),
            None => vec![Question {
                services: Some("*".to_owned()),
                ..Question::default()
            }],
        };
        while !questions.is_empty() {
            self.ask(server, questions, context).await?;
            // Types are asked for by name, as a server may know a file under another name than its
            // imports use. Imports come second, for the servers that do not spell names out.
            let undefined = self.descriptors.undefined_types();
            let lacks_types = !undefined.is_empty();
            questions = self.about(self.services.iter().cloned().chain(undefined));
            if questions.is_empty() && lacks_types {
                let files = self.descriptors.absent_imports().into_iter();
                questions.extend(files.map(|name| Question {
                    file: Some(name),
                    ..Question::default()
                }));
                questions.retain(|it| !self.asked.contains(it));
            }
        }
        Ok(())
    }

    /// The questions for those of `symbols` that are new.
    fn about(&self, symbols: impl Iterator<Item = String>) -> Vec<Question> {
        let unknown = symbols.filter(|it| !self.descriptors.defines(it));
        let questions = unknown.map(|name| Question {
            symbol: Some(name),
            ..Question::default()
        });
        questions.filter(|it| !self.asked.contains(it)).collect()
    }

    async fn ask(
        &mut self,
        server: &Server,
        questions: Vec<Question>,
        context: &SendContext,
    ) -> Result<(), Failure> {
        let malformed = |problem: &str| {
            let problem = format!("the server's description of itself {problem}");
            server.error(NetworkErrorKind::Protocol, problem)
        };
        let messages = Vec::from_iter(questions.iter().map(|it| it.encode_to_vec().into()));
        let mut open = messages.len();
        self.asked.extend(questions);
        if self.asked.len() > MAX_QUESTIONS {
            return Err(malformed("names more than 10,000 services and types").into());
        }
        let body = framed(messages, Compression::None).map_err(SendError::Invalid)?;
        let call = |version: usize| {
            let start = Start {
                method: METHODS[version],
                body: body.clone(),
                ..Start::default()
            };
            server.call(start, context)
        };
        let mut stream = call(self.version)?;
        while open > 0 {
            match stream.next().await {
                Ok(answer) => {
                    open -= 1;
                    self.bytes += answer.len();
                    (self.take(answer)).map_err(|it| malformed(&format!("is malformed: {it}")))?;
                    if self.bytes > MAX_DESCRIPTOR_BYTES
                        || self.descriptors.len() > Descriptors::MAX_FILES
                    {
                        return Err(malformed("is larger than 64 MB or 2,000 files").into());
                    }
                }
                Err(End::Broken(_, error)) => return Err(error.into()),
                Err(End::Status(outcome)) => match outcome.status {
                    GrpcStatus::Ok | GrpcStatus::NotFound => break,
                    GrpcStatus::Unimplemented if self.version == 0 => {
                        self.version = 1;
                        stream = call(self.version)?;
                    }
                    status => {
                        if status == GrpcStatus::Unauthenticated {
                            server.note_refusal();
                        }
                        return Err(Failure::Status(outcome));
                    }
                },
            }
        }
        Ok(())
    }

    fn take(&mut self, answer: Bytes) -> Result<(), prost::DecodeError> {
        let Answer { files, services } = Answer::decode(answer)?;
        let files = files.into_iter().flat_map(|it| it.items);
        for file in files.take(Descriptors::MAX_FILES + 1) {
            self.descriptors.add(FileDescriptorProto::decode(file)?);
        }
        for service in services.into_iter().flat_map(|it| it.items) {
            self.services.push(Service::decode(service)?.name);
        }
        self.services.sort();
        self.services.dedup();
        Ok(())
    }
}
