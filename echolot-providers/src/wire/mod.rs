//! The providers' formats: pure translation, with no I/O.

mod anthropic;
mod compatible;
mod gemini;
mod object;
mod openai;
mod think_tags;
mod tool_list;

use std::hash::{BuildHasher, RandomState};

use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

use crate::transport::Fault;
use crate::{
    Effort, Event, Kind, Model, RawTurn, Reply, Request, Stop, ToolCall, ToolResult, Turn, Usage,
};
pub(crate) use object::Object;
use tool_list::ToolList;

const MAX_NAME_CHARS: usize = 64;

pub(crate) fn of(kind: Kind) -> &'static dyn Wire {
    match kind {
        Kind::Anthropic => &anthropic::Messages,
        Kind::OpenAi => &openai::Responses,
        Kind::Gemini => &gemini::GenerateContent,
        Kind::Compatible => &compatible::ChatCompletions,
    }
}

/// One provider's format.
pub(crate) trait Wire: std::fmt::Debug + Send + Sync {
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// The header for the key, and what precedes the key in it.
    fn key_header(&self) -> (&'static str, &'static str) {
        ("authorization", "Bearer ")
    }

    fn turn_url(&self, base: &Url, target: &Target) -> Url;

    /// The body of a request, and the decoder for its answer.
    fn encode(&self, target: &Target, request: Request<'_>) -> (Object, Box<dyn Decoder>);

    fn models_url(&self, base: &Url, _cursor: Option<&str>) -> Url {
        under_base(base, "models")
    }

    /// The models on a page, and the cursor of the next.
    fn models(&self, page: &Value) -> (Vec<Model>, Option<String>) {
        let listed = items(&page["data"]).map(|entry| {
            let mut model = Model::new(entry["id"].as_str().unwrap_or_default());
            let end = entry["shutdown_date"].as_str();
            let end = end.or(entry["expiration_date"].as_str());
            model.deprecated = end.is_some();
            model.chat =
                can_chat(&model.id) && entry["type"] != "embeddings" && !end.is_some_and(has_come);
            model.calls_tools = (entry["supported_parameters"].as_array())
                .map(|parameters| parameters.iter().any(|it| it == "tools"));
            let sizes = [
                &entry["context_length"],
                &entry["max_model_len"],
                &entry["meta"]["n_ctx"],
            ];
            model.window = sizes.into_iter().find_map(size);
            model
        });
        (listed.collect(), None)
    }
}

/// Builds one turn from the events of its stream.
pub(crate) trait Decoder: Send + Sync {
    fn copy(&self) -> Box<dyn Decoder>;

    /// Takes an event, adds what is to be shown to `out`, and says whether it was the last.
    fn event(&mut self, event: Object, out: &mut Vec<Event>) -> Result<bool, Fault>;

    /// The server marked the end of the stream.
    fn closed(&mut self) {}

    /// If the provider holds more of this turn: the fields to add to the request to get it. The
    /// decoder is then ready for that answer.
    fn continuation(&mut self) -> Option<Object> {
        None
    }

    /// After a failure, if this answer brought a point to resume from: the fields to add to the
    /// request, and how many bytes of the turn's text came before it. The decoder is then back at
    /// that point.
    fn resume(&mut self) -> Option<(Object, usize)> {
        None
    }

    /// The turn, or a fault if the stream ended early.
    fn finish(&mut self, out: &mut Vec<Event>) -> Result<Reply, Fault>;
}

/// The model that a request is for.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub kind: Kind,
    pub model: Model,
    pub effort: Option<Effort>,
    tools: ToolList,
}

impl Target {
    pub fn new(kind: Kind, model: Model, effort: Option<Effort>) -> Self {
        Self {
            kind,
            model,
            effort,
            tools: ToolList::default(),
        }
    }

    /// What [`Target::keep`] stored with a turn, if this very model made it.
    fn kept(&self, turn: &Turn) -> Option<Object> {
        let raw = turn.raw.as_ref()?;
        let ours = raw.provider == self.kind.name() && raw.model == self.model.id;
        serde_json::from_str(ours.then_some(&raw.json)?).ok()
    }

    fn keep(&self, blocks: &Object) -> RawTurn {
        RawTurn {
            provider: self.kind.name().into(),
            model: self.model.id.clone(),
            json: blocks.json(),
        }
    }
}

/// The reply of a stream that told why it stopped.
fn reply(turn: Turn, stop: Option<Stop>, usage: Option<Usage>) -> Result<Reply, Fault> {
    Ok(Reply::new(turn, stop.ok_or_else(Fault::broke_off)?, usage))
}

/// Whether a day, written as `2027-01-31`, is today or past.
fn has_come(day: &str) -> bool {
    let today = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
    day.get(..today.len()).is_some_and(|day| *day <= *today)
}

/// Usage from a provider whose count of the prompt includes the cached tokens.
fn usage_within(prompt: u64, cache_read: u64, cache_write: u64, output: u64) -> Usage {
    Usage {
        input: prompt.saturating_sub(cache_read.saturating_add(cache_write)),
        cache_read,
        cache_write,
        output,
    }
}

/// Adds a call to a turn, with an id of its own and `{}` for no arguments.
fn add_call(turn: &mut Turn, mut id: String, name: String, arguments: &str) -> ToolCall {
    if id.is_empty() || turn.calls.iter().any(|call| call.id == id) {
        id = format!("call_{:016x}", RandomState::new().hash_one(()));
    }
    let arguments = match arguments.trim() {
        "" | "null" => "{}".into(),
        _ => arguments.into(),
    };
    let call = ToolCall {
        id,
        name,
        arguments,
    };
    turn.calls.push(call.clone());
    call
}

/// A call's arguments for sending back. Servers refuse a conversation that holds broken ones, so
/// those become `{}`; the call's result tells the model what was wrong.
fn echoed_arguments(call: &ToolCall) -> &RawValue {
    let parsed = |json| serde_json::from_str::<&RawValue>(json).ok();
    let object = parsed(call.arguments.as_str()).filter(|raw| raw.get().starts_with('{'));
    object.or(parsed("{}")).unwrap_or(RawValue::NULL)
}

/// A call's name for sending back. Servers refuse a conversation in which a model made up one such
/// as `functions.list`; the call's result tells the model that there is no such tool.
fn echoed_name(call: &ToolCall) -> String {
    let is_legal = |c: &char| c.is_ascii_alphanumeric() || "_-".contains(*c);
    let name = call.name.chars().take(MAX_NAME_CHARS);
    let name: String = name.map(|c| if is_legal(&c) { c } else { '_' }).collect();
    if name.is_empty() { "_".into() } else { name }
}

/// A result for a format with no flag for failure.
fn flagged_content(result: &ToolResult) -> String {
    let says_so = (result.content.get(..5)).is_some_and(|s| s.eq_ignore_ascii_case("error"));
    let flag = if result.is_error && !says_so {
        "Error: "
    } else {
        ""
    };
    format!("{flag}{}", result.content)
}

/// Lists rarely say what a model is for, so its name has to.
fn can_chat(id: &str) -> bool {
    const OTHER_JOBS: &[&str] = &[
        "audio",
        "babbage",
        "bge-",
        "computer-use",
        "dall-e",
        "davinci",
        "deep-research",
        "embed",
        "gpt-3.5",
        "gpt-35",
        "guard",
        "image",
        "-live",
        "minilm",
        "moderation",
        "realtime",
        "rerank",
        "-search",
        "sora",
        "transcribe",
        "tts",
        "whisper",
    ];
    let id = id.to_lowercase();
    !OTHER_JOBS.iter().any(|word| id.contains(word))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn size(tokens: &Value) -> Option<u64> {
    tokens.as_u64().filter(|tokens| *tokens > 0)
}

fn non_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

fn instructions<'a>(request: &Request<'a>) -> Option<&'a str> {
    Some(request.instructions).filter(|text| !text.is_empty())
}

/// `path` under an address that ends in its version; a bare origin gets `/v1`.
fn under_base(base: &Url, path: &str) -> Url {
    let prefix = match base.path().trim_end_matches('/') {
        "" => "/v1",
        prefix => prefix,
    };
    with_path(base, &format!("{prefix}/{path}"))
}

/// `path` under an address, leaving out the version that the address may end in.
pub(crate) fn beside_version(base: &Url, path: &str) -> Url {
    let prefix = base.path().trim_end_matches('/');
    let prefix = prefix.trim_end_matches("/v1").trim_end_matches("/v1beta");
    with_path(base, &format!("{prefix}/{path}"))
}

fn with_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(path);
    url
}

fn with_query(mut url: Url, name: &str, value: Option<&str>) -> Url {
    if let Some(value) = value {
        url.query_pairs_mut().append_pair(name, value);
    }
    url
}
