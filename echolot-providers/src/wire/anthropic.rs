//! Anthropic's Messages API.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};
use std::mem;

use serde_json::{Value, json};
use url::Url;

use super::{Decoder, Object, Target, Wire};
use crate::transport::Fault;
use crate::{Effort, Event, Message, Model, Reply, Request, Stop, Turn, Usage};

#[derive(Debug)]
pub(super) struct Messages;

impl Wire for Messages {
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2026-10-21")]
    }

    fn turn_url(&self, base: &Url, _: &Target) -> Url {
        super::beside_version(base, "v1/messages")
    }

    fn encode(&self, target: &Target, request: Request<'_>) -> (Object, Box<dyn Decoder>) {
        let cached = json!({"type": "ephemeral"});
        let tools = target.tools.encoded(request.tools, |tool| {
            Object::new()
                .with("name", &tool.name)
                .with("description", &tool.description)
                .with("input_schema", &tool.schema)
        });
        // This mark outlasts a conversation; the one at the top level moves along with it.
        let system = super::instructions(&request)
            .map(|text| [text_block(text).with("cache_control", &cached)]);
        let head = Object::new()
            .with_some("system", system)
            .with_some("tools", tools);
        let mut history = History::default();
        history.prefix.write(head.json().as_bytes());
        for message in request.messages {
            history.add(target, message);
        }
        let model = &target.model;
        let thinks = (model.thinks).unwrap_or_else(|| is_claude_since((4, 6), &model.id));
        let thinking = thinks.then(|| json!({"type": "adaptive", "display": "summarized"}));
        let body = head
            .with("model", &model.id)
            .with("max_tokens", max_tokens(target))
            .with("messages", history.messages)
            .with_some("thinking", thinking)
            .with_some("output_config", target.effort.map(|e| json!({"effort": e})))
            .with("cache_control", cached)
            .with("stream", true);
        let decoder = Blocks {
            target: target.clone(),
            prefix: history.prefix.finish().to_string(),
            blocks: BTreeMap::new(),
            usage: Object::new(),
            stop: None,
            announced_calls: false,
            ended: false,
        };
        (body, Box::new(decoder))
    }

    fn models_url(&self, base: &Url, cursor: Option<&str>) -> Url {
        let url = super::beside_version(base, "v1/models");
        let url = super::with_query(url, "limit", Some("1000"));
        super::with_query(url, "after_id", cursor)
    }

    fn models(&self, page: &Value) -> (Vec<Model>, Option<String>) {
        let listed = super::items(&page["data"]).map(|entry| Model {
            id: entry["id"].as_str().unwrap_or_default().into(),
            chat: entry["lifecycle"] != "retired",
            window: super::size(&entry["max_input_tokens"]),
            max_output: super::size(&entry["max_tokens"]),
            thinks: entry["capabilities"]["thinking"]["types"]["adaptive"]["supported"].as_bool(),
            deprecated: entry["lifecycle"] == "deprecated",
            calls_tools: None,
        });
        let next = page["last_id"]
            .as_str()
            .filter(|_| page["has_more"] == true);
        (listed.collect(), next.map(Into::into))
    }
}

/// Adaptive thinking came with version 4.6, and room for 64,000 tokens in every line with 4.5.
fn is_claude_since(version: (u8, u8), id: &str) -> bool {
    id.starts_with("claude-") && crate::recommend::version(id) >= version
}

/// Thinking counts against this limit, and the API refuses one above the model's own.
fn max_tokens(target: &Target) -> u64 {
    let thinks_long = matches!(target.effort, Some(Effort::Xhigh | Effort::Max));
    match target.model.max_output {
        Some(most) if thinks_long => most.min(128_000),
        Some(most) => most.min(64_000),
        None if thinks_long || is_claude_since((4, 5), &target.model.id) => 64_000,
        None => 32_000,
    }
}

fn text_block(text: &str) -> Object {
    Object::typed("text").with("text", text)
}

#[derive(Default)]
struct History {
    messages: Vec<Object>,
    /// A hash of all that is encoded so far. Thinking is signed together with what came before
    /// it and is refused after anything else, so it is replayed only where this hash is the same.
    prefix: DefaultHasher,
    used_ids: HashSet<String>,
    /// The ids of the latest calls, as they were sent.
    sent_ids: HashMap<String, String>,
}

impl History {
    fn add(&mut self, target: &Target, message: &Message) {
        let (role, content) = match message {
            Message::User { text } => ("user", text_blocks(text)),
            Message::Assistant(turn) => ("assistant", self.turn(target, turn)),
            Message::Results { results } => {
                let blocks = results.iter().map(|result| {
                    let id = self.sent_ids.get(&result.id).unwrap_or(&result.id);
                    Object::typed("tool_result")
                        .with("tool_use_id", id)
                        .with("content", &result.content)
                        .with_some("is_error", result.is_error.then_some(true))
                });
                ("user", blocks.collect())
            }
        };
        if !content.is_empty() {
            let message = Object::new().with("role", role).with("content", content);
            self.prefix.write(message.json().as_bytes());
            self.messages.push(message);
        }
    }

    fn turn(&mut self, target: &Target, turn: &Turn) -> Vec<Object> {
        self.sent_ids.clear();
        let prefix = self.prefix.finish().to_string();
        if let Some(kept) = target
            .kept(turn)
            .filter(|kept| kept.text("prefix") == prefix)
        {
            (self.used_ids).extend(turn.calls.iter().map(|call| call.id.clone()));
            return kept.objects("content");
        }
        let mut blocks = text_blocks(&turn.text);
        for call in &turn.calls {
            // Other providers' ids may hold any character, and come again in later turns.
            let mut id = (call.id).replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
            while !self.used_ids.insert(id.clone()) {
                id = format!("{id}_{}", self.messages.len());
            }
            let block = Object::typed("tool_use")
                .with("id", &id)
                .with("name", super::echoed_name(call))
                .with("input", super::echoed_arguments(call));
            blocks.push(block);
            self.sent_ids.insert(call.id.clone(), id);
        }
        blocks
    }
}

/// The API refuses a text block that is blank.
fn text_blocks(text: &str) -> Vec<Object> {
    Vec::from_iter((!text.trim().is_empty()).then(|| text_block(text)))
}

#[derive(Clone)]
struct Blocks {
    target: Target,
    prefix: String,
    blocks: BTreeMap<u64, Block>,
    usage: Object,
    stop: Option<Stop>,
    announced_calls: bool,
    ended: bool,
}

#[derive(Clone, Default)]
struct Block {
    start: Object,
    /// The text, the thinking or the input so far.
    streamed: String,
    signature: String,
}

impl Blocks {
    /// Adds a delta, or what a block's start already holds, to the block.
    fn extend(&mut self, index: u64, piece: &Object, out: &mut Vec<Event>) {
        let Some(block) = self.blocks.get_mut(&index) else {
            return;
        };
        let (text, thinking) = (piece.text("text"), piece.text("thinking"));
        block.signature += &piece.text("signature");
        match block.start.text("type").as_str() {
            "text" => {
                block.streamed += &text;
                out.push(Event::Text(text));
            }
            "thinking" => {
                block.streamed += &thinking;
                out.push(Event::Reasoning(thinking));
            }
            _ => block.streamed += &piece.text("partial_json"),
        }
    }
}

fn stop(delta: &Object) -> Option<Stop> {
    Some(match delta.get::<String>("stop_reason")?.as_str() {
        "end_turn" | "tool_use" | "stop_sequence" => Stop::Finished,
        "pause_turn" => Stop::Paused,
        "max_tokens" | "model_context_window_exceeded" | "server_timeout" => Stop::Length,
        "schema_enforcement_failed" => Stop::MalformedCall,
        "refusal" => {
            let category = delta.object("stop_details").get("category");
            Stop::Refused(category.unwrap_or_else(|| "refusal".into()))
        }
        other => Stop::Other(other.into()),
    })
}

impl Decoder for Blocks {
    fn copy(&self) -> Box<dyn Decoder> {
        Box::new(self.clone())
    }

    fn event(&mut self, event: Object, out: &mut Vec<Event>) -> Result<bool, Fault> {
        let index = event.count("index");
        match event.text("type").as_str() {
            "message_start" => self.usage.merge(event.object("message").object("usage")),
            "content_block_start" => {
                let start = event.object("content_block");
                let block = self.blocks.entry(index).or_default();
                // What was shown as one kind must not end as another.
                if !block.streamed.is_empty() && block.start.text("type") != start.text("type") {
                    return Err(Fault::passing(
                        crate::ErrorKind::Server,
                        "a block of the answer was begun twice",
                    ));
                }
                block.start = start.clone();
                self.extend(index, &start, out);
            }
            "content_block_delta" => self.extend(index, &event.object("delta"), out),
            "message_delta" => {
                self.usage.merge(event.object("usage"));
                let delta = event.object("delta");
                self.announced_calls |= delta.text("stop_reason") == "tool_use";
                self.stop = stop(&delta).or(self.stop.take());
            }
            "message_stop" => self.ended = true,
            _ => {}
        }
        Ok(self.ended)
    }

    fn finish(&mut self, _: &mut Vec<Event>) -> Result<Reply, Fault> {
        let mut turn = Turn::default();
        let mut content = Vec::new();
        for block in mem::take(&mut self.blocks).into_values() {
            let Block {
                start,
                streamed,
                signature,
            } = block;
            match start.text("type").as_str() {
                "text" => {
                    turn.text += &streamed;
                    content.extend(text_blocks(&streamed));
                }
                "thinking" => {
                    content.push(
                        start
                            .with("thinking", streamed)
                            .with("signature", signature),
                    );
                }
                "tool_use" => {
                    let input = match streamed.as_str() {
                        "" => start.raw("input").unwrap_or_default(),
                        streamed => streamed,
                    };
                    let call =
                        super::add_call(&mut turn, start.text("id"), start.text("name"), input);
                    let input = super::echoed_arguments(&call);
                    let block = start.with("name", super::echoed_name(&call));
                    content.push(block.with("id", &call.id).with("input", input));
                }
                _ => content.push(start),
            }
        }
        let kept = Object::new().with("prefix", &self.prefix);
        turn.raw = Some(self.target.keep(&kept.with("content", content)));
        let usage = (!self.usage.is_empty()).then(|| Usage {
            input: self.usage.count("input_tokens"),
            cache_read: self.usage.count("cache_read_input_tokens"),
            cache_write: self.usage.count("cache_creation_input_tokens"),
            output: self.usage.count("output_tokens"),
        });
        if self.announced_calls && turn.calls.is_empty() {
            self.stop = Some(Stop::MalformedCall);
        }
        super::reply(turn, self.stop.take().filter(|_| self.ended), usage)
    }
}
