//! Gemini's `generateContent` API.

use std::mem;

use serde_json::{Value, json};
use url::Url;

use super::{Decoder, Object, Target, Wire};
use crate::transport::Fault;
use crate::{Effort, ErrorKind, Event, Message, Model, Reply, Request, Stop, Turn, Usage};

/// Google's stand-in for the signature of a call that this model did not make.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Debug)]
pub(super) struct GenerateContent;

impl Wire for GenerateContent {
    fn key_header(&self) -> (&'static str, &'static str) {
        ("x-goog-api-key", "")
    }

    fn turn_url(&self, base: &Url, target: &Target) -> Url {
        let model = target.model.id.trim_start_matches("models/");
        let version = version(base, model);
        let path = format!("{version}/models/{model}:streamGenerateContent");
        super::with_query(super::beside_version(base, &path), "alt", Some("sse"))
    }

    fn encode(&self, target: &Target, request: Request<'_>) -> (Object, Box<dyn Decoder>) {
        let mut contents = Vec::new();
        // A result names its call's id only if Gemini gave the call one.
        let mut given_ids = Vec::new();
        for message in request.messages {
            let (role, parts) = match message {
                Message::User { text } => ("user", text_parts(text)),
                Message::Assistant(turn) => {
                    let kept = target.kept(turn).map(|kept| kept.objects("parts"));
                    let parts = kept.unwrap_or_else(|| foreign_parts(turn));
                    let id = |part: &Object| part.object("functionCall").text("id");
                    given_ids = parts.iter().map(id).collect();
                    ("model", parts)
                }
                Message::Results { results } => {
                    let parts = results.iter().map(|result| {
                        let key = if result.is_error { "error" } else { "output" };
                        let response = Object::new()
                            .with_some("id", given_ids.iter().find(|id| **id == result.id))
                            .with("name", &result.name)
                            .with("response", Object::new().with(key, &result.content));
                        Object::new().with("functionResponse", response)
                    });
                    ("user", parts.collect())
                }
            };
            if !parts.is_empty() {
                contents.push(Object::new().with("role", role).with("parts", parts));
            }
        }
        let declarations = target.tools.encoded(request.tools, |tool| {
            Object::new()
                .with("name", &tool.name)
                .with("description", &tool.description)
                .with("parametersJsonSchema", &tool.schema)
        });
        let tools = declarations
            .map(|declarations| [Object::new().with("functionDeclarations", declarations)]);
        let system =
            super::instructions(&request).map(|text| Object::new().with("parts", text_parts(text)));
        let generation = (target.effort)
            .map(|effort| json!({"thinkingConfig": thinking(&target.model.id, effort)}));
        let body = Object::new()
            .with_some("systemInstruction", system)
            .with("contents", contents)
            .with_some("tools", tools)
            .with_some("generationConfig", generation);
        let decoder = Parts {
            target: target.clone(),
            turn: Turn::default(),
            parts: Vec::new(),
            stop: None,
            wants_continuation: false,
            usage: None,
            earlier_usage: None,
            checkpoint: None,
            used_token: None,
        };
        (body, Box::new(decoder))
    }

    fn models_url(&self, base: &Url, cursor: Option<&str>) -> Url {
        let url = super::beside_version(base, &format!("{}/models", version(base, "")));
        let url = super::with_query(url, "pageSize", Some("1000"));
        super::with_query(url, "pageToken", cursor)
    }

    fn models(&self, page: &Value) -> (Vec<Model>, Option<String>) {
        let listed = super::items(&page["models"]).map(|entry| {
            let name = entry["name"].as_str().unwrap_or_default();
            let mut methods = super::items(&entry["supportedGenerationMethods"]);
            Model {
                id: name.trim_start_matches("models/").into(),
                chat: methods.any(|method| method == "generateContent") && super::can_chat(name),
                window: super::size(&entry["inputTokenLimit"]),
                max_output: super::size(&entry["outputTokenLimit"]),
                thinks: entry["thinking"].as_bool(),
                ..Model::default()
            }
        });
        let next = page["nextPageToken"]
            .as_str()
            .filter(|token| !token.is_empty());
        (listed.collect(), next.map(Into::into))
    }
}

/// Aliases and previews exist only in the beta version; an address can ask for it too.
fn version(base: &Url, model: &str) -> &'static str {
    let beta = base.path().trim_end_matches('/').ends_with("/v1beta")
        || ["-latest", "-preview", "-exp"]
            .iter()
            .any(|word| model.contains(word));
    if beta { "v1beta" } else { "v1" }
}

fn thinking(model: &str, effort: Effort) -> Value {
    // Other models refuse the request.
    let takes_xhigh = ["-neon", "-hydrogen"].iter().any(|it| model.contains(it));
    let (level, budget) = match effort {
        Effort::Low => ("LOW", 2048),
        Effort::Medium => ("MEDIUM", 8192),
        Effort::Xhigh | Effort::Max if takes_xhigh => ("XHIGH", 24_576),
        Effort::High | Effort::Xhigh | Effort::Max => ("HIGH", 24_576),
    };
    if model.contains("gemini-2.5") {
        json!({"thinkingBudget": budget, "includeThoughts": true})
    } else {
        json!({"thinkingLevel": level, "includeThoughts": true})
    }
}

fn text_parts(text: &str) -> Vec<Object> {
    Vec::from_iter((!text.is_empty()).then(|| Object::new().with("text", text)))
}

fn foreign_parts(turn: &Turn) -> Vec<Object> {
    let mut parts = text_parts(&turn.text);
    parts.extend(turn.calls.iter().enumerate().map(|(place, call)| {
        let function = Object::new()
            .with("name", &call.name)
            .with("args", super::echoed_arguments(call));
        Object::new().with("functionCall", function).with_some(
            "thoughtSignature",
            (place == 0).then_some(FOREIGN_SIGNATURE),
        )
    }));
    parts
}

#[derive(Clone)]
struct Parts {
    target: Target,
    turn: Turn,
    /// As they came: a signature is valid only on its own part.
    parts: Vec<Object>,
    stop: Option<Stop>,
    wants_continuation: bool,
    usage: Option<Usage>,
    /// Of the requests before the one that continues the turn.
    earlier_usage: Option<Usage>,
    checkpoint: Option<Checkpoint>,
    /// The continuation token that this request was sent with.
    used_token: Option<String>,
}

/// The newest continuation token, and how much of the turn had come with it.
#[derive(Clone)]
struct Checkpoint {
    token: String,
    parts: usize,
    calls: usize,
    text: usize,
}

impl Parts {
    /// Gets ready for the answer that goes on from the checkpoint, unless that was tried already:
    /// the same token would only bring the same piece again.
    fn go_on(&mut self) -> Option<(Object, Checkpoint)> {
        let is_new = |it: &Checkpoint| Some(&it.token) != self.used_token.as_ref();
        let checkpoint = self.checkpoint.take().filter(is_new)?;
        (self.stop, self.wants_continuation) = (None, false);
        self.earlier_usage = self.usage;
        self.used_token = Some(checkpoint.token.clone());
        let fields = Object::new().with("continuationToken", &checkpoint.token);
        Some((fields, checkpoint))
    }

    fn part(&mut self, part: Object, out: &mut Vec<Event>) {
        let text = part.text("text");
        if let Some(call) = part.get::<Object>("functionCall") {
            let arguments = call.raw("args").unwrap_or_default();
            super::add_call(
                &mut self.turn,
                call.text("id"),
                call.text("name"),
                arguments,
            );
        } else if text.is_empty() && !part.has("thoughtSignature") {
            return;
        } else if part.get("thought") == Some(true) {
            out.push(Event::Reasoning(text));
        } else {
            self.turn.text += &text;
            out.push(Event::Text(text));
        }
        self.parts.push(part);
    }
}

impl Decoder for Parts {
    fn copy(&self) -> Box<dyn Decoder> {
        Box::new(self.clone())
    }

    fn event(&mut self, event: Object, out: &mut Vec<Event>) -> Result<bool, Fault> {
        let usage = event.object("usageMetadata");
        if let Some(prompt) = usage.get("promptTokenCount") {
            let thoughts = usage.count("thoughtsTokenCount");
            let output = usage.count("candidatesTokenCount").saturating_add(thoughts);
            let cached = usage.count("cachedContentTokenCount");
            let mut usage = super::usage_within(prompt, cached, 0, output);
            usage += self.earlier_usage.unwrap_or_default();
            self.usage = Some(usage);
        }
        if let Some(reason) = event.object("promptFeedback").get("blockReason") {
            self.stop = Some(Stop::Refused(reason));
        }
        let Some(candidate) = event.objects("candidates").into_iter().next() else {
            return Ok(false);
        };
        for part in candidate.object("content").objects("parts") {
            self.part(part, out);
        }
        if let Some(token) = candidate.get("continuationToken") {
            self.checkpoint = Some(Checkpoint {
                token,
                parts: self.parts.len(),
                calls: self.turn.calls.len(),
                text: self.turn.text.len(),
            });
        }
        let reason = candidate.text("finishReason");
        self.wants_continuation |= reason == "CONTINUATION";
        self.stop = Some(match reason.as_str() {
            "" | "FINISH_REASON_UNSPECIFIED" => return Ok(false),
            "STOP" => Stop::Finished,
            "MAX_TOKENS" | "CONTINUATION" => Stop::Length,
            "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => {
                Stop::MalformedCall
            }
            "SAFETY" | "RECITATION" | "PROHIBITED_CONTENT" | "BLOCKLIST" | "SPII"
            | "MODEL_ARMOR" => Stop::Refused(reason),
            "OTHER" => {
                let detail = "it stopped the answer with \"OTHER\"";
                return Err(Fault::passing(ErrorKind::Server, detail));
            }
            _ => Stop::Other(reason),
        });
        Ok(false)
    }

    fn continuation(&mut self) -> Option<Object> {
        if !self.wants_continuation {
            return None;
        }
        self.go_on().map(|(fields, _)| fields)
    }

    fn resume(&mut self) -> Option<(Object, usize)> {
        let (fields, checkpoint) = self.go_on()?;
        self.parts.truncate(checkpoint.parts);
        self.turn.calls.truncate(checkpoint.calls);
        self.turn.text.truncate(checkpoint.text);
        Some((fields, checkpoint.text))
    }

    fn finish(&mut self, _: &mut Vec<Event>) -> Result<Reply, Fault> {
        // A stream that ended early keeps its turn, which may be resumed.
        let stop = self.stop.take().ok_or_else(Fault::broke_off)?;
        let mut turn = mem::take(&mut self.turn);
        turn.raw = Some(self.target.keep(&Object::new().with("parts", &self.parts)));
        Ok(Reply::new(turn, stop, self.usage))
    }
}
