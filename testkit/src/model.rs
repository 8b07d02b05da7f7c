//! A [`Scripted`] model behind a loopback server that speaks Chat Completions.

use std::convert::Infallible;

use axum::body::Body;
use echolot_providers::{
    Error, ErrorKind, Event, Message, Provider, Request, Scripted, Stop, ToolCall, ToolResult,
    ToolSpec, Turn,
};
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};

use crate::{Reply, Seen, Server};

/// Plays a script to a process under test. Keep a clone of the script to read what it was sent;
/// this format has no flag for a failed call, so such a result starts with "Error".
pub struct ScriptedServer(Server);

impl ScriptedServer {
    pub fn start(script: Scripted) -> Self {
        Self(Server::start(move |seen| match seen.path() {
            "/v1/chat/completions" => complete(&script, seen),
            "/v1/models" => {
                let window = script.window().now_or_never().flatten().map(|w| w.tokens);
                let model = json!({"id": "script", "context_length": window});
                Reply::json(200, json!({"data": [model]}))
            }
            _ => Reply::new(404, ""),
        }))
    }

    pub fn base_url(&self) -> String {
        self.0.url("/v1")
    }

    /// The flags that point `echolot agent` or `echolot chat` at this server.
    pub fn flags(&self) -> [String; 6] {
        let url = self.base_url();
        [
            "--provider",
            "openai-compatible",
            "--base-url",
            &url,
            "--model",
            "script",
        ]
        .map(Into::into)
    }

    /// Every request as it arrived.
    pub fn seen(&self) -> Vec<Seen> {
        self.0.seen()
    }
}

fn complete(script: &Scripted, seen: &Seen) -> Reply {
    let body: Value = serde_json::from_slice(&seen.body).unwrap();
    let (instructions, messages) = conversation(&body["messages"]);
    let tools = list(&body["tools"]).map(|tool| ToolSpec {
        name: text(&tool["function"]["name"]),
        description: text(&tool["function"]["description"]),
        schema: tool["function"]["parameters"].clone(),
    });
    let mut events = script.stream(Request {
        instructions: &instructions,
        tools: &tools.collect::<Vec<_>>(),
        messages: &messages,
    });
    let first = events.next().now_or_never().flatten();
    if let Some(Err(error)) = &first {
        let (status, body) = failure(error);
        return Reply::json(status, body).header("retry-after", "0");
    }
    let chunks = stream::iter(first).chain(events).map(chunk);
    Reply::new(200, Body::from_stream(chunks.map(Ok::<_, Infallible>)))
        .header("content-type", "text/event-stream")
}

fn conversation(wire: &Value) -> (String, Vec<Message>) {
    let (mut instructions, mut messages) = (String::new(), Vec::new());
    let mut calls: Vec<ToolCall> = Vec::new();
    for message in list(wire) {
        let parts = list(&message["content"]).map(|part| text(&part["text"]));
        let content = text(&message["content"]) + &parts.collect::<String>();
        match message["role"].as_str().unwrap() {
            "user" => messages.push(Message::user(content)),
            "assistant" => {
                let call = |call: &Value| ToolCall {
                    id: text(&call["id"]),
                    name: text(&call["function"]["name"]),
                    arguments: text(&call["function"]["arguments"]),
                };
                calls = list(&message["tool_calls"]).map(call).collect();
                messages.push(Message::Assistant(Turn {
                    text: content,
                    calls: calls.clone(),
                    raw: None,
                }));
            }
            "tool" => {
                let call = calls.iter().find(|call| message["tool_call_id"] == call.id);
                let result = ToolResult {
                    is_error: content.starts_with("Error"),
                    ..ToolResult::ok(call.expect("a result without a call"), content)
                };
                match messages.last_mut() {
                    Some(Message::Results { results }) => results.push(result),
                    _ => messages.push(Message::Results {
                        results: vec![result],
                    }),
                }
            }
            _ => instructions += &content,
        }
    }
    (instructions, messages)
}

fn chunk(event: Result<Event, Error>) -> String {
    let data = |delta: Value, finish: Option<&str>, usage: Option<Value>| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
        let chunk = json!({
            "id": "scripted", "object": "chat.completion.chunk", "created": 0, "model": "script",
            "choices": [choice], "usage": usage,
        });
        format!("data: {chunk}\n\n")
    };
    match event {
        Ok(Event::Text(text)) => data(json!({"content": text}), None, None),
        Ok(Event::Reasoning(text)) => data(json!({"reasoning_content": text}), None, None),
        Ok(Event::Done(reply)) => {
            let calls = reply.turn.calls.iter().enumerate().map(|(index, call)| {
                let function = json!({"name": call.name, "arguments": call.arguments});
                json!({"index": index, "id": call.id, "type": "function", "function": function})
            });
            let finish = match reply.stop {
                Stop::Length => "length",
                Stop::Refused(_) => "content_filter",
                _ if reply.turn.calls.is_empty() => "stop",
                _ => "tool_calls",
            };
            let usage = reply.usage.map(|usage| {
                json!({
                    "prompt_tokens": usage.prompt(), "completion_tokens": usage.output,
                    "total_tokens": usage.total(),
                    "prompt_tokens_details": {"cached_tokens": usage.cache_read},
                })
            });
            let delta = json!({"tool_calls": calls.collect::<Value>()});
            data(delta, Some(finish), usage) + "data: [DONE]\n\n"
        }
        Ok(_) => ": nothing to say\n\n".into(),
        Err(error) => format!("data: {}\n\n", failure(&error).1),
    }
}

fn failure(error: &Error) -> (u16, Value) {
    let (status, code) = match error.kind {
        ErrorKind::Key => (401, "invalid_api_key"),
        ErrorKind::Quota => (429, "insufficient_quota"),
        ErrorKind::RateLimit => (429, "rate_limit_exceeded"),
        ErrorKind::Overflow => (400, "context_length_exceeded"),
        ErrorKind::NotFound => (404, "model_not_found"),
        ErrorKind::Rejected => (400, "invalid_request"),
        _ => (500, "server_error"),
    };
    (
        status,
        json!({"error": {"code": code, "message": error.detail}}),
    )
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
