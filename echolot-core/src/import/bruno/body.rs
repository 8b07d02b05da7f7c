//! The bodies of Bruno's requests, and the messages of its gRPC and WebSocket requests.

use serde_json::Value;

use crate::import::json::{Loose, without_comments};
use crate::import::parts;
use crate::workspace::{
    GraphQl, GrpcCall, Pair, Request, RequestBody, RequestKind, SocketMessage, WebSocket,
};

/// JSON without comments, and without the lines that held nothing else.
fn plain_json(text: &str) -> String {
    let lines = text
        .split_inclusive('\n')
        .filter(|line| !line.trim_start().starts_with("//"));
    without_comments(&lines.collect::<String>(), false)
}

/// JSON as JavaScript writes it again: without white space between its values, and `5.0` as `5`.
fn compact(json: &str) -> String {
    let (mut out, mut rest) = (String::new(), json);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => crate::body::quoted_len(rest),
            '0'..='9' => rest.find(|c: char| !c.is_ascii_alphanumeric() && !".+-".contains(c)),
            _ => Some(first.len_utf8()),
        };
        let (piece, after) = rest.split_at(length.unwrap_or(rest.len()));
        let is_fraction =
            piece.contains('.') && piece.chars().all(|c| c.is_ascii_digit() || c == '.');
        out += if is_fraction && first != '.' {
            piece.trim_end_matches('0').trim_end_matches('.')
        } else {
            piece.trim()
        };
        rest = after;
    }
    out
}

/// With `runs_unimported`, GraphQL variables lose their layout, as they do when Bruno sends them.
pub(super) fn set_body(request: &mut Request, body: &Value, runs_unimported: bool) {
    let mode = body["mode"].text();
    let content = &body[&mode];
    match &*mode {
        "json" if !content.text().is_empty() => {
            parts::set_text(request, "application/json", plain_json(&content.text()))
        }
        "xml" => parts::set_text(request, "application/xml", content.text()),
        "text" => parts::set_text(request, "text/plain", content.text()),
        "sparql" => parts::set_text(request, "application/sparql-query", content.text()),
        "formUrlEncoded" => parts::set_form(request, content.pairs("name")),
        "graphql" => {
            let variables = plain_json(&content["variables"].text()).trim().to_owned();
            let variables = if runs_unimported {
                compact(&variables)
            } else {
                variables
            };
            request.kind = RequestKind::GraphQl(GraphQl {
                query: content["query"].text(),
                variables: parts::filled(variables).unwrap_or_else(|| "{}".to_owned()),
                ..GraphQl::default()
            });
        }
        "multipartForm" => {
            let mut all = Vec::new();
            // Bruno passes over a part that says neither `text` nor `file`.
            for entry in content.items().iter().filter(|it| !it["type"].is_null()) {
                let value = &entry["value"];
                let field = Pair {
                    enabled: entry.is_enabled(),
                    ..Pair::new(entry["name"].text(), value.text())
                };
                let files = match value {
                    _ if entry["type"] != "file" => vec![None],
                    Value::Array(files) => files.iter().map(|it| Some(it.text())).collect(),
                    file => vec![Some(file.text())],
                };
                all.extend(
                    files
                        .into_iter()
                        .map(|file| parts::part(field.clone(), file, entry["contentType"].text())),
                );
            }
            parts::set_body(request, RequestBody::Multipart(all));
        }
        "file" => {
            let chosen = content.items().iter().find(|it| it["selected"].is_true());
            let chosen = chosen.unwrap_or(&Value::Null);
            parts::default_header(request, "Content-Type", &chosen["contentType"].text());
            parts::set_body(
                request,
                RequestBody::File {
                    path: chosen["filePath"].text(),
                },
            );
        }
        _ => {}
    }
}

pub(super) fn websocket(request: &Value) -> RequestKind {
    let message = |it: &Value| SocketMessage {
        name: it["name"].text(),
        ..SocketMessage::new(it["content"].text())
    };
    RequestKind::WebSocket(WebSocket {
        messages: request["body"]["ws"].items().iter().map(message).collect(),
        ..WebSocket::default()
    })
}

pub(super) fn grpc(request: &Value) -> RequestKind {
    let messages: Vec<_> = request["body"]["grpc"]
        .items()
        .iter()
        .map(|it| it["content"].text())
        .collect();
    let message = match &messages[..] {
        [] => "{}".to_owned(),
        [one] => one.clone(),
        all => format!("[{}]", all.join(", ")),
    };
    let mut call = GrpcCall::new(&request["method"].text(), message);
    call.proto = parts::filled(request["protoPath"].text());
    RequestKind::Grpc(call)
}
