//! What wires carry: JSON, kept as text so that numbers keep their digits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Deserializer};

use super::InputType;
use crate::body::{self, Body, BodyError, JsonPath, Kind};
use crate::exchange::Response;
use crate::lock;
use crate::masks::has_mask;
use crate::script::Parts;
use crate::secret::{Masking, Redactor};

/// From this size on, a value remembers what was read of it.
const MIN_REMEMBERING_BYTES: usize = 8 << 10;

/// What was read of a large value, which each round of a loop may read again.
#[derive(Default)]
struct Reads {
    has_mask: OnceLock<bool>,
    by_scripts: Arc<Parts>,
    /// By the path, and whether masks were refused.
    at: Mutex<HashMap<(String, bool), Option<Packet>>>,
}

impl Reads {
    fn of(json: &str) -> Option<Arc<Self>> {
        (json.len() >= MIN_REMEMBERING_BYTES).then(Arc::default)
    }
}

/// A value on a wire.
#[derive(Clone)]
pub(super) struct Packet {
    /// Compact JSON: all that blocks look at. In a flow that an agent wrote, it is the masked view.
    pub json: Arc<str>,
    /// The same value unmasked, where that differs. Only a secret variable is ever set from it.
    real: Option<Arc<str>>,
    /// The response that the whole value stands for.
    pub response: Option<Arc<Response>>,
    /// The response whose whole body it is, to be saved byte for byte.
    pub body_of: Option<Arc<Response>>,
    /// Whether it is a response or a part of one, as the server sent it.
    pub received: bool,
    /// The redactor's epoch when `json` was last masked. `None` where blocks see real values.
    epoch: Option<u64>,
    /// Shared by the clones that have this `json`.
    reads: Option<Arc<Reads>>,
}

impl Packet {
    /// `json` must be well-formed and compact.
    pub fn new(json: impl Into<Arc<str>>) -> Self {
        let json = json.into();
        Self {
            reads: Reads::of(&json),
            json,
            real: None,
            response: None,
            body_of: None,
            received: false,
            epoch: None,
        }
    }

    pub fn null() -> Self {
        Self::new("null")
    }

    pub fn is_null(&self) -> bool {
        self.kind() == Kind::Null
    }

    pub fn string(text: &str) -> Self {
        Self::new(quote(text))
    }

    /// The JSON that `text` is, if it is any.
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self::new(body::Value::parse(text).ok()?.json().ok()?))
    }

    /// The JSON that `text` is, or else the text.
    pub fn guess(text: &str) -> Self {
        Self::parse(text).unwrap_or_else(|| Self::string(text))
    }

    /// The value of a response. With a redactor it is the masked view.
    pub fn of_response(
        response: &Arc<Response>,
        mask: Option<&Redactor>,
    ) -> Result<Self, BodyError> {
        let mut packet = Self::new(response_json(response)?);
        if let Some(redactor) = mask {
            packet.epoch = Some(redactor.epoch());
            packet.show(response_json(&*response.masked(redactor)?)?);
        }
        (packet.response, packet.received) = (Some(response.clone()), true);
        Ok(packet)
    }

    fn show(&mut self, masked: String) {
        if *self.json != masked {
            let before = std::mem::replace(&mut self.json, masked.into());
            self.real.get_or_insert(before);
            self.reads = Reads::of(&self.json);
        }
    }

    /// Masks the secrets that became known since this was last done.
    pub fn mask(&mut self, redactor: &Redactor) {
        let epoch = Some(redactor.epoch());
        if self.epoch != epoch {
            self.show(redactor.redact_json(&self.json).into_string());
            self.epoch = epoch;
        }
    }

    /// Whether blocks see it masked, and it has a mask that they must not compute on.
    pub fn shows_mask(&self) -> bool {
        let search = || has_mask(&self.json);
        self.epoch.is_some()
            && (self.reads.as_ref()).map_or_else(search, |it| *it.has_mask.get_or_init(search))
    }

    /// What scripts have read of it, if it is large.
    pub fn parts(&self) -> Option<Arc<Parts>> {
        self.reads.as_ref().map(|reads| reads.by_scripts.clone())
    }

    /// The value with its secrets masked for good.
    pub fn without_secrets(&self, redactor: &Redactor) -> Self {
        Self::new(redactor.redact_json(&self.json).into_string())
    }

    /// The value as it may be stored: without secrets, credential fields or credential headers.
    pub fn for_record(&self, redactor: &Redactor) -> String {
        let view = self
            .response
            .as_ref()
            .and_then(|response| response_json(&*response.masked(redactor).ok()?).ok());
        view.unwrap_or_else(|| {
            redactor
                .redact_with(&self.json, Masking::CREDENTIALS.json(true))
                .into_string()
        })
    }

    /// The value behind the masks, if there are any.
    pub fn unmasked(&self) -> Option<Self> {
        self.real.clone().map(Self::new)
    }

    pub fn list(items: &[Self]) -> Self {
        Self::compose(items.iter().map(|item| (None, item)), '[', ']')
    }

    pub fn object(fields: &[(impl AsRef<str>, Self)]) -> Self {
        Self::compose(
            fields.iter().map(|(key, item)| (Some(key.as_ref()), item)),
            '{',
            '}',
        )
    }

    fn compose<'a>(
        parts: impl Iterator<Item = (Option<&'a str>, &'a Self)> + Clone,
        open: char,
        close: char,
    ) -> Self {
        let join = |view: fn(&Self) -> &str| {
            let mut json = String::from(open);
            for (at, (key, part)) in parts.clone().enumerate() {
                json.extend((at > 0).then_some(','));
                json.extend(key.map(|key| quote(key) + ":"));
                json.push_str(view(part));
            }
            json.push(close);
            Arc::<str>::from(json)
        };
        let masked = parts.clone().any(|(_, part)| part.real.is_some());
        let real = masked.then(|| join(|part| part.real.as_ref().unwrap_or(&part.json)));
        Self {
            real,
            received: parts.clone().all(|(_, part)| part.received),
            ..Self::new(join(|part| &part.json))
        }
    }

    pub fn kind(&self) -> Kind {
        match self.json.as_bytes().first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'n') | None => Kind::Null,
            Some(_) => Kind::Number,
        }
    }

    /// A string without its quotes; any other value as JSON.
    pub fn text(&self) -> String {
        let text = |json| Some(body::Value::parse(json).ok()?.text().ok()?.into_owned());
        (self.kind() == Kind::String)
            .then(|| text(&self.json))
            .flatten()
            .unwrap_or_else(|| self.json.to_string())
    }

    /// The JSON with a line for each key and item.
    pub fn pretty(&self) -> String {
        body::indent_json(&self.json)
    }

    /// The keys and values of an object, or the items of a list under empty keys.
    pub fn children(&self) -> Result<Vec<(String, Self)>, BodyError> {
        let mut children = split(&self.json)?;
        children
            .iter_mut()
            .for_each(|(_, child)| child.received = self.received);
        if let Some(real) = &self.real {
            for ((_, child), (_, real)) in children.iter_mut().zip(split(real)?) {
                child.real = Some(real.json).filter(|real| *real != child.json);
            }
        }
        Ok(children)
    }

    /// The keys and values of an object; nothing for any other value.
    pub fn fields(&self) -> Result<Vec<(String, Self)>, BodyError> {
        if self.kind() == Kind::Object {
            self.children()
        } else {
            Ok(Vec::new())
        }
    }

    /// The value at a path. A path that can name several places gives a list.
    pub fn at(&self, path: &Path) -> Result<Option<Self>, BodyError> {
        let Some(path) = &path.0 else {
            return Ok(Some(self.clone()));
        };
        let Some(reads) = &self.reads else {
            return self.search(path);
        };
        let key = (path.to_string(), self.shows_mask());
        if let Some(known) = lock(&reads.at).get(&key) {
            return Ok(known.clone());
        }
        let found = self.search(path)?;
        lock(&reads.at).insert(key, found.clone());
        Ok(found)
    }

    fn search(&self, path: &JsonPath) -> Result<Option<Self>, BodyError> {
        let shown = Body::from(&*self.json);
        let path = &if self.shows_mask() {
            path.clone().refusing_masks()
        } else {
            path.clone()
        };
        if !path.is_singular() {
            // Filters see the masked view only, and what they pick stays masked.
            let found = shown
                .query(path)?
                .into_iter()
                .map(|found| Self::new(found.json));
            return Ok(Some(Self::list(&found.collect::<Vec<_>>())));
        }
        let Some(found) = shown.first(path)? else {
            return Ok(None);
        };
        let mut packet = Self {
            received: self.received,
            body_of: self
                .response
                .clone()
                .filter(|_| found.location == "$['body']"),
            ..Self::new(found.json)
        };
        if let Some(real) = &self.real
            && has_mask(&packet.json)
        {
            packet.real = Body::from(&**real)
                .first(path)?
                .map(|real| real.json.into());
        }
        Ok(Some(packet))
    }

    /// The value as a `kind`. Text is converted; the error says what was expected.
    pub fn convert(&self, kind: InputType) -> Result<Self, &'static str> {
        let (wanted, name) = match kind {
            InputType::Any => return Ok(self.clone()),
            InputType::Text | InputType::Secret => return Ok(Self::string(&self.text())),
            InputType::Number => (Kind::Number, "a number"),
            InputType::Bool => (Kind::Boolean, "true or false"),
            InputType::Object => (Kind::Object, "a JSON object"),
            InputType::List => (Kind::Array, "a JSON list"),
        };
        let text = self.text();
        let value = match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "y" => Some(Self::new("true")),
            "false" | "no" | "n" => Some(Self::new("false")),
            _ => Self::parse(&text),
        };
        value.filter(|value| value.kind() == wanted).ok_or(name)
    }
}

pub(super) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn split(json: &str) -> Result<Vec<(String, Packet)>, BodyError> {
    let mut children = Vec::new();
    body::Value::parse(json)?.for_each_child(|key, child| {
        children.push((
            key.unwrap_or_default().to_owned(),
            Packet::new(child.json()?),
        ));
        Ok::<_, BodyError>(())
    })?;
    Ok(children)
}

fn response_json(response: &Response) -> Result<String, BodyError> {
    let mut headers = serde_json::Map::new();
    for (name, value) in response.headers.iter() {
        match headers
            .entry(name.to_ascii_lowercase())
            .or_insert(serde_json::Value::Null)
        {
            serde_json::Value::String(earlier) => earlier.extend([", ", value]),
            first => *first = value.into(),
        }
    }
    let body = match response.size {
        0 => Packet::null(),
        _ => Packet::guess(&response.body.text()?),
    };
    Ok(format!(
        r#"{{"status":{},"reason":{},"headers":{},"body":{},"time":{},"url":{}}}"#,
        response.status,
        quote(response.reason()),
        serde_json::Value::Object(headers),
        body.json,
        response.time.as_millis(),
        quote(&response.url),
    ))
}

/// A JSONPath whose `$.` may be left off. The empty path is the whole value.
#[derive(Debug, Clone, Default)]
pub(super) struct Path(Option<JsonPath>);

impl Path {
    pub fn parse(text: &str) -> Result<Self, body::PathError> {
        let path = match text.trim() {
            "" | "$" => return Ok(Self(None)),
            text if text.starts_with('$') => JsonPath::parse(text),
            text if text.starts_with(['[', '.']) => JsonPath::parse(&format!("${text}")),
            text => JsonPath::parse(&format!("$.{text}")),
        };
        Ok(Self(Some(path?)))
    }

    /// Whether `value`, which it gave, is anything: a path to several places gives an empty list.
    pub fn found(&self, value: Option<&Packet>) -> bool {
        value.is_some_and(|value| self.is_singular() || &*value.json != "[]")
    }

    /// The path as it is spelled in a message.
    pub fn text(&self) -> String {
        self.0
            .as_ref()
            .map_or_else(|| "$".to_owned(), ToString::to_string)
    }

    /// Whether it names a single place.
    pub fn is_singular(&self) -> bool {
        self.0.as_ref().is_none_or(JsonPath::is_singular)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
