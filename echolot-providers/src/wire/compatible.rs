//! Chat Completions, as the many servers that copy it really speak it.

use std::mem;

use serde_json::json;
use url::Url;

use super::think_tags::ThinkTags;
use super::{Decoder, Object, Target, Wire};
use crate::transport::Fault;
use crate::{ErrorKind, Event, Message, Reply, Request, Stop, ToolCall, Turn, Usage};

const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

#[derive(Debug)]
pub(super) struct ChatCompletions;

impl Wire for ChatCompletions {
    fn turn_url(&self, base: &Url, _: &Target) -> Url {
        super::under_base(base, "chat/completions")
    }

    fn encode(&self, target: &Target, request: Request<'_>) -> (Object, Box<dyn Decoder>) {
        let says = |role: &str, text: &str| Object::new().with("role", role).with("content", text);
        let mut messages = Vec::from_iter(super::instructions(&request).map(|t| says("system", t)));
        for message in request.messages {
            match message {
                Message::User { text } => messages.push(says("user", text)),
                Message::Assistant(turn) if turn.text.is_empty() && turn.calls.is_empty() => {}
                Message::Assistant(turn) => messages.push(target.kept(turn).unwrap_or_else(|| {
                    let calls = turn
                        .calls
                        .iter()
                        .map(|call| encode_call(call, Object::new()));
                    assistant(&turn.text, calls.collect())
                })),
                Message::Results { results } => messages.extend(results.iter().map(|result| {
                    says("tool", &super::flagged_content(result)).with("tool_call_id", &result.id)
                })),
            }
        }
        if target.model.id.contains("anthropic/") {
            mark_for_caching(&mut messages);
        }
        let tools = target.tools.encoded(request.tools, |tool| {
            let function = Object::new()
                .with("name", &tool.name)
                .with("description", &tool.description)
                .with("parameters", &tool.schema);
            Object::typed("function").with("function", function)
        });
        let body = Object::new()
            .with("model", &target.model.id)
            .with("messages", messages)
            .with_some("tools", tools)
            .with_some("reasoning_effort", target.effort)
            .with("stream", true)
            .with("stream_options", json!({"include_usage": true}));
        let decoder = Chunks {
            target: target.clone(),
            seen: Seen::default(),
        };
        (body, Box::new(decoder))
    }
}

/// Behind a gateway such as OpenRouter, Claude caches only up to a marked piece of text. The first
/// mark outlasts a conversation, and the last moves along with it.
fn mark_for_caching(messages: &mut [Object]) {
    for place in [0, messages.len().saturating_sub(1)] {
        if let Some(message) = messages.get_mut(place)
            && let Some(text) = message.get::<String>("content").filter(|it| !it.is_empty())
        {
            let part =
                json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}});
            message.set("content", [part]);
        }
    }
}

fn assistant(content: &str, calls: Vec<Object>) -> Object {
    Object::new()
        .with("role", "assistant")
        .with("content", content)
        .with_some("tool_calls", super::non_empty(calls))
}

fn encode_call(call: &ToolCall, extras: Object) -> Object {
    #[derive(serde::Serialize)]
    struct Function<'a> {
        name: String,
        arguments: &'a str,
    }
    let (name, arguments) = (
        super::echoed_name(call),
        super::echoed_arguments(call).get(),
    );
    extras
        .with("id", &call.id)
        .with("type", "function")
        .with("function", Function { name, arguments })
}

#[derive(Clone)]
struct Chunks {
    target: Target,
    seen: Seen,
}

#[derive(Clone, Default)]
struct Seen {
    /// The text as it came, tags and all.
    content: String,
    visible: String,
    tags: ThinkTags,
    /// By the place of the field in [`REASONING_FIELDS`].
    reasoning: [Option<String>; 2],
    details: Vec<(Object, String)>,
    calls: Vec<PartialCall>,
    refused: bool,
    /// Whether the finish reason said that there are calls.
    announced_calls: bool,
    /// Whether the server marked the end of the stream.
    closed: bool,
    stop: Option<Stop>,
    usage: Option<Usage>,
}

#[derive(Clone, Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Fields that we do not know, such as a signature, to be sent back.
    extras: Object,
}

impl Seen {
    fn delta(&mut self, delta: &Object, out: &mut Vec<Event>) {
        let mut shown = String::new();
        for (field, kept) in REASONING_FIELDS.into_iter().zip(&mut self.reasoning) {
            if let Some(piece) = delta.get::<String>(field) {
                kept.get_or_insert_default().push_str(&piece);
                // A server that fills both fields puts the same text in each.
                shown = shown.max(piece);
            }
        }
        out.push(Event::Reasoning(shown));
        for detail in delta.objects("reasoning_details") {
            self.detail(detail);
        }
        let refusal = delta.text("refusal");
        self.refused |= !refusal.is_empty();
        let parts = delta.objects("content");
        let parts: String = parts.iter().map(|part| part.text("text")).collect();
        let content = delta.text("content") + &parts + &refusal;
        self.content += &content;
        let visible = self.tags.push(&content, out);
        self.show(visible, out);
        for piece in delta.objects("tool_calls") {
            self.call(piece);
        }
    }

    fn show(&mut self, text: String, out: &mut Vec<Event>) {
        self.visible += &text;
        out.push(Event::Text(text));
    }

    /// OpenRouter streams a block of reasoning in fragments and wants it back whole.
    fn detail(&mut self, detail: Object) {
        let Some(field) = detail_field(&detail) else {
            return self.details.push((detail, String::new()));
        };
        let piece = detail.text(field);
        match self.details.last_mut() {
            Some((last, text))
                if ["type", "index"]
                    .iter()
                    .all(|k| last.raw(k) == detail.raw(k)) =>
            {
                text.push_str(&piece);
                last.merge(detail);
            }
            _ => self.details.push((detail, piece)),
        }
    }

    fn call(&mut self, mut piece: Object) {
        let (index, id) = (piece.get::<u64>("index"), piece.text("id"));
        let function = piece.object("function");
        let name = function.text("name");
        let arguments = function
            .get::<String>("arguments")
            .unwrap_or_else(|| function.raw("arguments").unwrap_or_default().into());
        let continues = |call: &PartialCall| {
            (index.is_none() || call.index == index)
                && (id.is_empty() || call.id.is_empty() || call.id == id || name.is_empty())
        };
        let same_id = |call: &PartialCall| !id.is_empty() && call.id == id && continues(call);
        let calls = &mut self.calls;
        let open = (calls.iter().rposition(same_id)).or_else(|| calls.iter().rposition(continues));
        // With neither ids nor indexes to go by, a name after whole arguments starts a call.
        let open = open.filter(|at| {
            let whole = || serde_json::from_str::<Object>(&calls[*at].arguments).is_ok();
            !(!name.is_empty() && !arguments.is_empty() && whole())
        });
        let at = open.unwrap_or_else(|| {
            calls.push(PartialCall {
                index,
                ..PartialCall::default()
            });
            calls.len() - 1
        });
        let call = &mut calls[at];
        if call.id.is_empty() {
            call.id = id;
        }
        if call.name.is_empty() {
            call.name = name;
        }
        call.arguments += &arguments;
        for known in ["index", "id", "type", "function"] {
            piece.remove(known);
        }
        call.extras.merge(piece);
    }
}

fn detail_field(detail: &Object) -> Option<&'static str> {
    match detail.text("type").as_str() {
        "reasoning.text" => Some("text"),
        "reasoning.summary" => Some("summary"),
        _ => None,
    }
}

impl Decoder for Chunks {
    fn copy(&self) -> Box<dyn Decoder> {
        Box::new(self.clone())
    }

    fn event(&mut self, chunk: Object, out: &mut Vec<Event>) -> Result<bool, Fault> {
        let seen = &mut self.seen;
        let usage = chunk.object("usage");
        if let Some(prompt) = usage.get("prompt_tokens") {
            let details = usage.object("prompt_tokens_details");
            let cached =
                (details.count("cached_tokens")).max(usage.count("prompt_cache_hit_tokens"));
            let written = details.count("cache_write_tokens");
            let output = usage.count("completion_tokens");
            seen.usage = Some(super::usage_within(prompt, cached, written, output));
        }
        let Some(choice) = chunk.objects("choices").into_iter().next() else {
            return Ok(false);
        };
        if choice.has("error") {
            return Err(Fault::from_body(None, &choice.json()));
        }
        match choice.get("delta") {
            Some(delta) => seen.delta(&delta, out),
            // A server that does not stream sends one whole message.
            None if choice.has("message") => {
                seen.delta(&choice.object("message"), out);
                seen.stop = Some(Stop::Finished);
            }
            None => {}
        }
        let reason = choice.text("finish_reason").to_lowercase();
        seen.announced_calls |= reason == "tool_calls";
        seen.stop = Some(match reason.as_str() {
            "" => return Ok(false),
            "length" | "model_length" | "max_tokens" => Stop::Length,
            "content_filter" => Stop::Refused("content filter".into()),
            reason @ ("error" | "abort" | "insufficient_system_resource") => {
                let detail = format!("it stopped the answer with \"{reason}\"");
                return Err(Fault::passing(ErrorKind::Server, detail));
            }
            reason if reason.contains("malformed") => Stop::MalformedCall,
            _ => Stop::Finished,
        });
        Ok(false)
    }

    fn closed(&mut self) {
        self.seen.closed = true;
    }

    fn finish(&mut self, out: &mut Vec<Event>) -> Result<Reply, Fault> {
        let mut seen = mem::take(&mut self.seen);
        let held = seen.tags.finish();
        seen.show(held, out);
        // An entry with nothing in it is a placeholder that some servers send.
        (seen.calls).retain(|call| !call.name.is_empty() || !call.arguments.is_empty());
        let lost_a_call = seen.calls.iter().any(|call| call.name.is_empty())
            || seen.announced_calls && seen.calls.is_empty();
        let stop = match seen.stop.take() {
            None if !seen.closed => return Err(Fault::broke_off()),
            None if seen.content.is_empty() && seen.calls.is_empty() => return Err(Fault::empty()),
            None | Some(Stop::Finished) if seen.refused => Stop::Refused("refusal".into()),
            None | Some(Stop::Finished) if lost_a_call => Stop::MalformedCall,
            stop => stop.unwrap_or(Stop::Finished),
        };
        let mut turn = Turn {
            text: seen.visible,
            ..Turn::default()
        };
        let mut special = seen.content != turn.text;
        let mut calls = Vec::new();
        for call in seen.calls {
            special |= !call.extras.is_empty();
            let whole = super::add_call(&mut turn, call.id, call.name, &call.arguments);
            calls.push(encode_call(&whole, call.extras));
        }
        let reasoned = seen.reasoning.iter().any(Option::is_some) || !seen.details.is_empty();
        if special || reasoned {
            let details =
                seen.details
                    .into_iter()
                    .map(|(detail, text)| match detail_field(&detail) {
                        Some(field) => detail.with(field, text),
                        None => detail,
                    });
            let mut message = assistant(&seen.content, calls)
                .with_some("reasoning_details", super::non_empty(details.collect()));
            for (field, text) in REASONING_FIELDS.into_iter().zip(seen.reasoning) {
                message = message.with_some(field, text);
            }
            turn.raw = Some(self.target.keep(&message));
        }
        Ok(Reply::new(turn, stop, seen.usage))
    }
}
