//! OpenAI's Responses API.

use std::mem;

use serde_json::json;
use url::Url;

use super::{Decoder, Object, Target, Wire};
use crate::transport::Fault;
use crate::{Event, Message, Reply, Request, Stop, ToolCall, Turn, Usage};

#[derive(Debug)]
pub(super) struct Responses;

impl Wire for Responses {
    fn turn_url(&self, base: &Url, _: &Target) -> Url {
        super::under_base(base, "responses")
    }

    fn encode(&self, target: &Target, request: Request<'_>) -> (Object, Box<dyn Decoder>) {
        let mut input = Vec::new();
        for message in request.messages {
            match message {
                Message::User { text } => input.push(says("user", text)),
                Message::Assistant(turn) => match target.kept(turn) {
                    Some(kept) => input.extend(kept.objects("output")),
                    None => {
                        input
                            .extend((!turn.text.is_empty()).then(|| says("assistant", &turn.text)));
                        let item = || Object::typed("function_call");
                        input.extend(turn.calls.iter().map(|call| encode_call(call, item())));
                    }
                },
                Message::Results { results } => input.extend(results.iter().map(|result| {
                    Object::typed("function_call_output")
                        .with("call_id", &result.id)
                        .with("output", super::flagged_content(result))
                })),
            }
        }
        let tools = target.tools.encoded(request.tools, |tool| {
            Object::typed("function")
                .with("name", &tool.name)
                .with("description", &tool.description)
                .with("parameters", &tool.schema)
                // Otherwise optional arguments become required, and the model invents values.
                .with("strict", false)
        });
        let reasoning = (target.effort).map(|effort| json!({"effort": effort, "summary": "auto"}));
        let body = Object::new()
            .with("model", &target.model.id)
            .with_some("instructions", super::instructions(&request))
            .with("input", input)
            .with_some("tools", tools)
            .with_some("reasoning", reasoning)
            // Otherwise OpenAI keeps the conversation.
            .with("store", false)
            .with("stream", true);
        let decoder = Items {
            target: target.clone(),
            items: Vec::new(),
            text: String::new(),
            refused: false,
            stop: None,
            usage: None,
        };
        (body, Box::new(decoder))
    }
}

fn says(role: &str, text: &str) -> Object {
    Object::typed("message")
        .with("role", role)
        .with("content", text)
}

fn encode_call(call: &ToolCall, item: Object) -> Object {
    item.with("call_id", &call.id)
        .with("name", super::echoed_name(call))
        .with("arguments", super::echoed_arguments(call).get())
}

#[derive(Clone)]
struct Items {
    target: Target,
    /// Each as of its `done` event: an earlier one may hold part of the encrypted reasoning.
    items: Vec<Object>,
    text: String,
    refused: bool,
    stop: Option<Stop>,
    usage: Option<Usage>,
}

impl Items {
    fn end(&mut self, response: &Object, stop: Stop) {
        self.stop = Some(stop);
        if self.items.is_empty() {
            self.items = response.objects("output");
        }
        let usage = response.object("usage");
        let details = usage.object("input_tokens_details");
        self.usage = usage.get("input_tokens").map(|prompt| {
            let (read, written) = (
                details.count("cached_tokens"),
                details.count("cache_write_tokens"),
            );
            super::usage_within(prompt, read, written, usage.count("output_tokens"))
        });
    }
}

impl Decoder for Items {
    fn copy(&self) -> Box<dyn Decoder> {
        Box::new(self.clone())
    }

    fn event(&mut self, event: Object, out: &mut Vec<Event>) -> Result<bool, Fault> {
        let name = event.text("type");
        match name.strip_prefix("response.").unwrap_or_default() {
            name @ ("output_text.delta" | "refusal.delta") => {
                self.refused |= name == "refusal.delta";
                let piece = event.text("delta");
                self.text += &piece;
                out.push(Event::Text(piece));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                out.push(Event::Reasoning(event.text("delta")));
            }
            "output_item.done" => self.items.push(event.object("item")),
            "completed" => {
                let response = event.object("response");
                let stop = match response.get("end_turn") {
                    Some(false) => Stop::Paused,
                    _ => Stop::Finished,
                };
                self.end(&response, stop);
            }
            "incomplete" => {
                let response = event.object("response");
                let reason = response.object("incomplete_details").text("reason");
                let stop = match reason.as_str() {
                    "max_output_tokens" | "max_messages" | "interrupted" => Stop::Length,
                    "content_filter" => Stop::Refused("content filter".into()),
                    _ => Stop::Other(reason),
                };
                self.end(&response, stop);
            }
            "failed" => {
                let error = event.object("response").object("error");
                return Err(Fault::from_body(None, &error.json()));
            }
            _ => {}
        }
        Ok(self.stop.is_some())
    }

    fn finish(&mut self, out: &mut Vec<Event>) -> Result<Reply, Fault> {
        let mut turn = Turn::default();
        let mut items = mem::take(&mut self.items);
        // Commentary leads up to a call or an answer, and is neither.
        let is_under_way = (items.last()).is_some_and(|item| item.text("phase") == "commentary");
        for item in &mut items {
            match item.text("type").as_str() {
                "message" => {
                    for part in item.objects("content") {
                        self.refused |= part.text("type") == "refusal";
                        turn.text.extend([part.text("text"), part.text("refusal")]);
                    }
                }
                "function_call" => {
                    let (id, name) = (item.text("call_id"), item.text("name"));
                    let call = super::add_call(&mut turn, id, name, &item.text("arguments"));
                    *item = encode_call(&call, mem::take(item));
                }
                _ => {}
            }
        }
        let kept = Object::new().with("output", replayable(items));
        // Gateways send text in deltas only, or in the finished item only.
        if turn.text.is_empty() && !self.text.is_empty() {
            turn.text = mem::take(&mut self.text);
        } else {
            turn.raw = Some(self.target.keep(&kept));
            out.extend(self.text.is_empty().then(|| Event::Text(turn.text.clone())));
        }
        let stop = self.stop.take().map(|stop| match stop {
            Stop::Finished if self.refused => Stop::Refused("refusal".into()),
            Stop::Finished if is_under_way && turn.calls.is_empty() => Stop::Paused,
            stop => stop,
        });
        super::reply(turn, stop, self.usage)
    }
}

/// Nothing is stored, so reasoning can be sent back only with its blob and the item after it.
fn replayable(mut items: Vec<Object>) -> Vec<Object> {
    let is_reasoning = |item: &Object| item.text("type") == "reasoning";
    while items.last().is_some_and(is_reasoning) {
        items.pop();
    }
    if (items.iter()).any(|item| is_reasoning(item) && item.text("encrypted_content").is_empty()) {
        items.retain(|item| !is_reasoning(item));
        // An item's id would make the API look for the reasoning that led to it.
        items.iter_mut().for_each(|item| item.remove("id"));
    }
    items
}
