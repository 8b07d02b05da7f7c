//! A gRPC server whose methods are one closure over JSON.

use std::convert::Infallible;

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use prost_reflect::prost::Message;
use prost_reflect::prost_types::FileDescriptorProto;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use protox::file::{ChainFileResolver, File, FileResolver, GoogleFileResolver};
use serde_json::{Value, json};

use crate::{Reply, Seen, Server};

const REFLECTION: &str = "syntax = 'proto3';
    message Question { oneof one { string file = 3; string symbol = 4; string list = 7; } }
    message Answer { Files files = 4; Services services = 6; Service error = 7; }
    message Files { repeated bytes all = 1; }
    message Services { repeated Service all = 1; }
    message Service { string name = 1; }";

/// What a method does.
pub enum GrpcAnswer {
    /// Sends these messages, and ends with OK.
    Ok(Vec<Value>),
    /// Sends these messages, and ends with these trailers.
    Ends(Vec<Value>, Vec<(&'static str, String)>),
    /// Sends these messages, and keeps the stream open.
    Open(Vec<Value>),
    /// Sends these bytes in the place of frames, and ends with OK.
    Raw(Vec<u8>),
    Http(Reply),
}

struct Sources(Vec<(&'static str, &'static str)>);

impl FileResolver for Sources {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        match self.0.iter().find(|it| it.0 == name) {
            Some((name, source)) => File::from_source(name, source),
            None => Err(protox::Error::file_not_found(name)),
        }
    }
}

fn compile(files: &[(&'static str, &'static str)]) -> DescriptorPool {
    let mut resolver = ChainFileResolver::new();
    resolver.add(Sources(files.to_vec()));
    resolver.add(GoogleFileResolver::new());
    let mut compiler = protox::Compiler::with_file_resolver(resolver);
    compiler.open_files(files.iter().map(|it| it.0)).unwrap();
    compiler.descriptor_pool()
}

/// Serves the services of `files`, each a name and its text. `answer` gets the method's name and
/// the messages. `reflection` is `v1`, `v1alpha` or empty.
///
/// Its reflection is as awkward as real ones can be: it gives one file at a time, under a name by
/// which nothing imports it.
pub fn grpc_server(
    files: &[(&'static str, &'static str)],
    reflection: &str,
    answer: impl Fn(&str, Vec<Value>, &Seen) -> GrpcAnswer + Send + Sync + 'static,
) -> Server {
    let (pool, own) = (compile(files), compile(&[("reflection.proto", REFLECTION)]));
    let reflection = format!("/grpc.reflection.{reflection}.ServerReflection/ServerReflectionInfo");
    Server::start(move |seen| {
        if seen.path() == reflection {
            let [question, answer] =
                ["Question", "Answer"].map(|it| own.get_message_by_name(it).unwrap());
            let answers = messages(&question, &seen.body).into_iter();
            let answers = answers.map(|it| frame(&reflect(&pool, &it, &answer)));
            return reply(answers.collect(), Some(vec![("grpc-status", "0".into())]));
        }
        let (service, name) = seen.path()[1..].split_once('/').unwrap();
        let service = pool.get_service_by_name(service);
        let Some(method) = service.and_then(|it| it.methods().find(|it| it.name() == name)) else {
            let reply = Reply::new(200, "").header("content-type", "application/grpc");
            return reply.header("grpc-status", "12");
        };
        let frames = |all: Vec<Value>| {
            let all = all
                .into_iter()
                .map(|it| DynamicMessage::deserialize(method.output(), it));
            all.map(|it| frame(&it.unwrap())).collect()
        };
        let ok = Some(vec![("grpc-status", "0".into())]);
        match answer(name, messages(&method.input(), &seen.body), seen) {
            GrpcAnswer::Ok(all) => reply(frames(all), ok),
            GrpcAnswer::Ends(all, trailers) => reply(frames(all), Some(trailers)),
            GrpcAnswer::Open(all) => reply(frames(all), None),
            GrpcAnswer::Raw(bytes) => reply(vec![bytes], ok),
            GrpcAnswer::Http(reply) => reply,
        }
    })
}

fn reflect(pool: &DescriptorPool, question: &Value, answer: &MessageDescriptor) -> DynamicMessage {
    let symbol = question["symbol"].as_str().unwrap_or_default();
    let file = (pool.get_service_by_name(symbol).map(|it| it.parent_file()))
        .or(pool.get_message_by_name(symbol).map(|it| it.parent_file()))
        .or(pool.get_enum_by_name(symbol).map(|it| it.parent_file()));
    let Some(file) = file else {
        let services = Vec::from_iter(pool.services().map(|it| json!({"name": it.full_name()})));
        let json = match question.get("list") {
            Some(_) => json!({"services": {"all": services}}),
            None => json!({"error": {}}),
        };
        return DynamicMessage::deserialize(answer.clone(), json).unwrap();
    };
    let file = FileDescriptorProto {
        name: Some("renamed.proto".into()),
        ..file.file_descriptor_proto().clone()
    };
    let mut message = DynamicMessage::new(answer.clone());
    let files = message
        .get_field_by_name_mut("files")
        .unwrap()
        .as_message_mut()
        .unwrap();
    let bytes = prost_reflect::Value::Bytes(file.encode_to_vec().into());
    files.set_field_by_name("all", prost_reflect::Value::List(vec![bytes]));
    message
}

/// The messages in a body. One that is packed is `"packed"`.
fn messages(kind: &MessageDescriptor, mut body: &[u8]) -> Vec<Value> {
    let mut all = Vec::new();
    while let Some(([packed, length @ ..], rest)) = body.split_first_chunk::<5>() {
        let message;
        (message, body) = rest.split_at(u32::from_be_bytes(*length) as usize);
        all.push(match packed {
            0 => json!(DynamicMessage::decode(kind.clone(), message).unwrap()),
            _ => json!("packed"),
        });
    }
    all
}

fn frame(message: &DynamicMessage) -> Vec<u8> {
    let bytes = message.encode_to_vec();
    [&[0], &(bytes.len() as u32).to_be_bytes()[..], &bytes].concat()
}

/// Without `trailers`, the stream stays open.
fn reply(frames: Vec<Vec<u8>>, trailers: Option<Vec<(&'static str, String)>>) -> Reply {
    let data = stream::iter(frames).map(|it| Ok::<_, Infallible>(Bytes::from(it)));
    let body = match trailers {
        None => Body::from_stream(data.chain(stream::pending())),
        Some(lines) => {
            let lines = lines
                .iter()
                .map(|it| (it.0.parse().unwrap(), it.1.parse().unwrap()));
            let trailers = HeaderMap::from_iter(lines);
            Body::new(Body::from_stream(data).with_trailers(async { Some(Ok(trailers)) }))
        }
    };
    Reply::new(200, body).header("content-type", "application/grpc")
}
