//! Streams in each format, and a provider that is served them.
//!
//! The files in `streams/` were recorded from Ollama and llama-server. All other streams are
//! written from the types in the official SDKs, not recorded.

use std::sync::Arc;

use echolot_providers::{
    Config, Error, Event, Kind, Message, Provider, Reply, Request, ToolResult, ToolSpec, Turn,
};
use echolot_testkit::{Reply as Answer, Server};
use futures_util::StreamExt;
use serde_json::{Value, json};

pub const KEY: &str = "sk-test-0123456789";
/// Arguments that a trip through `f64` would change.
pub const EXACT: &str = r#"{"id":73000000000000001234,"price":2.50}"#;

pub struct Rig {
    pub server: Server,
    pub provider: Arc<dyn Provider>,
}

impl Rig {
    /// Answers every request with `stream`, and is asked only once.
    pub fn new(kind: Kind, stream: impl Into<String>) -> Self {
        let stream = stream.into();
        let server = Server::start(move |_| Answer::new(200, stream.clone()));
        Self::with(kind, Config::new("m").retries(0), server)
    }

    pub fn with(kind: Kind, config: Config, server: Server) -> Self {
        let provider = kind.provider(config.key(KEY).base_url(server.url("")));
        let provider = provider.unwrap();
        Self { server, provider }
    }

    pub async fn events(&self) -> Vec<Result<Event, Error>> {
        let messages = [Message::user("Hi")];
        self.provider.stream(request(&messages)).collect().await
    }

    pub async fn reply(&self) -> Result<Reply, Error> {
        self.provider.reply(request(&[Message::user("Hi")])).await
    }

    /// The body that is sent for `messages`.
    pub async fn body_for(&self, messages: &[Message]) -> Value {
        let _ = self.provider.reply(request(messages)).await;
        serde_json::from_slice(&self.server.last().body).unwrap()
    }

    /// The body that follows the stream's turn, after that was saved and read again.
    pub async fn next_body(&self) -> Value {
        let saved = serde_json::to_string(&answered(self.reply().await.unwrap().turn));
        let messages: Vec<Message> = serde_json::from_str(&saved.unwrap()).unwrap();
        self.body_for(&messages).await
    }
}

pub fn request(messages: &[Message]) -> Request<'_> {
    Request {
        messages,
        ..Request::default()
    }
}

pub fn tool(name: &str) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: "Send a saved request".into(),
        schema: json!({
            "type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"],
        }),
    }
}

/// "Hi", the turn, and results for its calls, of which the second failed.
pub fn answered(turn: Turn) -> Vec<Message> {
    let results = turn.calls.iter().enumerate().map(|(at, call)| match at {
        1 => ToolResult::error(call, "no such request"),
        _ => ToolResult::ok(call, "200 OK"),
    });
    let results = Message::Results {
        results: results.collect(),
    };
    vec![Message::user("Hi"), Message::Assistant(turn), results]
}

/// The string `"EXACT"` in an event stands for that object.
pub fn sse(events: &[Value]) -> String {
    let text: String = events.iter().map(|e| format!("data: {e}\n\n")).collect();
    text.replace("\"EXACT\"", EXACT)
}

pub fn delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

pub fn finish(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

/// How a turn ends.
#[derive(Clone, Copy)]
pub enum End {
    Calls,
    Length,
    Refusal,
}

/// A turn with signed reasoning ("Hm", `SIGNED`), the text "Größe ✓" and two calls, which read 100
/// tokens, 60 of them from the cache, and wrote 25.
pub fn full_turn(kind: Kind, end: End) -> Vec<Value> {
    let (head, tail) = EXACT.split_at(12);
    let pick = |names: [&'static str; 3]| names[end as usize];
    match kind {
        Kind::Anthropic => {
            let start = |i: u8, b: Value| json!({"type": "content_block_start", "index": i, "content_block": b});
            let more =
                |i: u8, d: Value| json!({"type": "content_block_delta", "index": i, "delta": d});
            let usage =
                json!({"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1});
            let stop = pick(["tool_use", "max_tokens", "refusal"]);
            vec![
                json!({"type": "message_start", "message": {"usage": usage}}),
                start(
                    0,
                    json!({"type": "thinking", "thinking": "", "signature": ""}),
                ),
                more(0, json!({"type": "thinking_delta", "thinking": "Hm"})),
                more(0, json!({"type": "signature_delta", "signature": "SIGNED"})),
                json!({"type": "content_block_stop", "index": 0}),
                start(1, json!({"type": "text", "text": ""})),
                more(1, json!({"type": "text_delta", "text": "Größe"})),
                more(1, json!({"type": "text_delta", "text": " ✓"})),
                start(
                    2,
                    json!({"type": "tool_use", "id": "a", "name": "send", "input": {}}),
                ),
                more(2, json!({"type": "input_json_delta", "partial_json": head})),
                more(2, json!({"type": "input_json_delta", "partial_json": tail})),
                start(
                    3,
                    json!({"type": "tool_use", "id": "b", "name": "list", "input": {}}),
                ),
                json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"input_tokens": null, "output_tokens": 25}}),
                json!({"type": "message_stop"}),
            ]
        }
        Kind::OpenAi => {
            let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
            let reasoning = |blob: &str| json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": blob});
            let text = json!({"type": "output_text", "text": "Größe ✓", "annotations": []});
            let usage = json!({
                "input_tokens": 100, "input_tokens_details": {"cached_tokens": 60},
                "output_tokens": 25, "output_tokens_details": {"reasoning_tokens": 5},
            });
            let reason = pick(["", "max_output_tokens", "content_filter"]);
            let last = pick([
                "response.completed",
                "response.incomplete",
                "response.incomplete",
            ]);
            vec![
                json!({"type": "response.created", "response": {"error": null}}),
                json!({"type": "response.output_item.added", "item": reasoning("SIG")}),
                json!({"type": "response.reasoning_summary_text.delta", "delta": "Hm"}),
                done(reasoning("SIGNED")),
                json!({"type": "response.output_text.delta", "delta": "Größe"}),
                json!({"type": "response.output_text.delta", "delta": " ✓"}),
                done(
                    json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary", "content": [text]}),
                ),
                json!({"type": "response.function_call_arguments.delta", "delta": head}),
                done(
                    json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "send", "arguments": EXACT}),
                ),
                done(
                    json!({"type": "function_call", "id": "fc_2", "call_id": "b", "name": "list", "arguments": ""}),
                ),
                json!({"type": last, "response": {"usage": usage, "incomplete_details": {"reason": reason}}}),
            ]
        }
        Kind::Gemini => {
            let parts = |parts: Value| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
            let usage = json!({
                "promptTokenCount": 100, "cachedContentTokenCount": 60,
                "candidatesTokenCount": 20, "thoughtsTokenCount": 5,
            });
            let reason = pick(["STOP", "MAX_TOKENS", "SAFETY"]);
            vec![
                parts(json!([{"text": "Hm", "thought": true}, {"text": "Größe"}])),
                parts(json!([{"text": " ✓"}])),
                parts(
                    json!([{"functionCall": {"id": "a", "name": "send", "args": "EXACT"}, "thoughtSignature": "SIGNED"}]),
                ),
                parts(json!([{"functionCall": {"id": "b", "name": "list"}}, {"text": ""}])),
                json!({"candidates": [{"finishReason": reason}], "usageMetadata": usage}),
            ]
        }
        _ => {
            let call = |call: Value| delta(json!({"tool_calls": [call]}));
            let mut last = finish(pick(["tool_calls", "length", "content_filter"]));
            last["usage"] = json!({
                "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60},
                "completion_tokens": 25, "completion_tokens_details": {"reasoning_tokens": 5},
            });
            vec![
                delta(json!({"role": "assistant", "content": null, "reasoning_content": "Hm"})),
                delta(json!({"content": "Größe"})),
                delta(json!({"content": " ✓"})),
                call(
                    json!({"index": 0, "id": "a", "function": {"name": "send", "arguments": head}, "extra_content": "SIGNED"}),
                ),
                call(json!({"index": 1, "id": "b", "function": {"name": "list", "arguments": ""}})),
                call(json!({"index": 0, "id": "", "function": {"name": "", "arguments": tail}})),
                last,
            ]
        }
    }
}

pub fn full_rig(kind: Kind) -> Rig {
    Rig::new(kind, sse(&full_turn(kind, End::Calls)))
}

pub fn calls(turn: &Turn) -> Vec<(&str, &str)> {
    let calls = turn.calls.iter();
    calls.map(|call| (&*call.name, &*call.arguments)).collect()
}
