//! `remember = true`: a mock keeps what clients create.
//!
//! The endpoint answers as usual, which gives the status, the headers and the form of the body.
//! The items in that body are then replaced with the remembered ones.

mod item;
mod list;
mod records;
mod resources;

use http::header::{CONTENT_TYPE, LOCATION};
use http::{HeaderValue, Method, StatusCode};
use percent_encoding::utf8_percent_encode;
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;

use self::item::{at, field_like, typed_like};
use self::records::{Fields, Full, Record, Records};
pub(super) use self::resources::{Described, Role, roles};
use self::resources::{Resource, without_format};
use super::message::{Asked, MockReply, Payload};
use super::router::segments;
use crate::spec::{Sampler, is_json, plain_text};
use crate::template::COMPONENT;

/// How often an id is drawn from its schema before a taken one is given up on.
const MAX_ID_ATTEMPTS: usize = 100;

/// Why the usual answer is not the right one: the status to give, and the reason.
pub(super) struct Objection(pub StatusCode, pub String);

impl From<Full> for Objection {
    fn from(_: Full) -> Self {
        Self(StatusCode::INSUFFICIENT_STORAGE, Full::PROBLEM.to_owned())
    }
}

fn missing(path: &[String]) -> Objection {
    let problem = format!("/{} was not created, or was deleted", path.join("/"));
    Objection(StatusCode::NOT_FOUND, problem)
}

impl Role {
    /// Makes room for the items in the answer of a route that was written without a body.
    pub fn give_body(&self, method: &Method, reply: &mut MockReply) {
        let is_empty = matches!(&reply.payload, Payload::Whole(bytes) if bytes.is_empty());
        let shows = matches!(reply.status, StatusCode::OK | StatusCode::CREATED);
        if is_empty && shows && self.resource.is_some() && method != Method::DELETE {
            let is_list = method.is_safe() && !self.is_item;
            reply.payload = Payload::Whole(if is_list { "[]" } else { "{}" }.into());
            (reply.headers).insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
    }
}

/// What one running mock remembers.
#[derive(Debug, Default)]
pub(super) struct Memory {
    records: Records,
    last_id: u64,
}

/// One request, and the successful answer that it would usually get.
struct Call<'a> {
    resource: &'a Resource,
    asked: &'a Asked,
    reply: &'a mut MockReply,
    /// The answer's JSON, the keys that lead to the item in it, and that item.
    body: Value,
    keys: Vec<String>,
    model: Fields,
}

impl Memory {
    /// Carries out the request, and makes `reply` show the outcome. With `has_conflict`, the
    /// endpoint has a 409 for an id that is taken.
    pub fn apply(
        &mut self,
        role: &Role,
        asked: &Asked,
        reply: &mut MockReply,
        has_conflict: bool,
        random: &mut StdRng,
    ) -> Result<(), Objection> {
        let all = segments(&asked.path);
        let own = all[all.len().saturating_sub(role.length)..].iter();
        let mut path: Vec<String> = own.map(|it| without_format(it).to_owned()).collect();
        for (length, resource) in &role.parents {
            let Some(parent) = path.get_mut(..*length) else {
                continue;
            };
            if resource.may_be_named() {
                self.records.resolve_name(parent);
            }
            if self
                .records
                .get(parent)
                .map_or(resource.is_posted(), |it| it.is_deleted)
            {
                return Err(missing(parent));
            }
        }
        let Some(resource) = &role.resource else {
            return Ok(());
        };
        if role.is_item && resource.may_be_named() {
            self.records.resolve_name(&mut path);
        }
        let mut call = Call::new(resource, asked, reply);
        let is_change = matches!(asked.method, Method::PUT | Method::PATCH);
        match asked.method {
            Method::GET | Method::HEAD if role.is_item => self.read(&path, call),
            Method::GET | Method::HEAD => {
                call.list(self.records.list(&path));
                Ok(())
            }
            Method::DELETE if role.is_item => self.delete(&path, call),
            Method::POST | Method::PUT | Method::PATCH if role.is_item => self.update(&path, call),
            Method::POST => self.create(path, call, has_conflict, random),
            // Some APIs take the changed item at the collection, with its id inside.
            _ if is_change => {
                let sent = resource.sent_fields(asked, &call.model);
                let id = resource.id_field(&call.model, &sent);
                let Some(id) = id.and_then(|field| sent.get(&field)) else {
                    return Ok(());
                };
                path.push(plain_text(id));
                self.update(&path, call)
            }
            _ => Ok(()),
        }
    }

    /// The item at `path`. One that clients cannot have created is made up.
    fn existing(&self, path: &[String], call: &Call<'_>) -> Result<Record, Objection> {
        match self.records.get(path) {
            Some(record) if !record.is_deleted => Ok(record.clone()),
            None if !call.resource.is_closed() => Ok(call.new_record(path, &Fields::new())),
            _ => Err(missing(path)),
        }
    }

    fn create(
        &mut self,
        mut path: Vec<String>,
        mut call: Call<'_>,
        has_conflict: bool,
        random: &mut StdRng,
    ) -> Result<(), Objection> {
        let mut sent = call.resource.sent_fields(call.asked, &call.model);
        let field = call.resource.id_field(&call.model, &sent);
        let field = field.unwrap_or_else(|| "id".to_owned());
        // Generated clients send 0, null or nothing where the server is to choose.
        let given = sent.get(&field).filter(|id| **id != 0).map(plain_text);
        let id = match given.filter(|id| !id.is_empty()) {
            Some(id) => id,
            None => {
                sent.shift_remove(&field);
                self.new_id(&path, &call, call.model.get(&field), random)?
            }
        };
        path.push(id.clone());
        if has_conflict && self.records.get(&path).is_some() {
            let problem = format!("/{} exists already", path.join("/"));
            return Err(Objection(StatusCode::CONFLICT, problem));
        }
        let mut record = call.new_record(&path, &sent);
        // Another field that names the item must not be the same for all.
        if let Some(other) = record
            .fields
            .get_mut("id")
            .filter(|it| field != "id" && it.is_number())
        {
            self.last_id += 1;
            *other = self.last_id.into();
        }
        record.write(sent, false);
        self.records.set(&path, record.clone())?;
        if call.reply.status == StatusCode::CREATED || call.reply.headers.contains_key(LOCATION) {
            let collection = call.asked.path.trim_end_matches('/');
            let (stem, id) = (
                without_format(collection),
                utf8_percent_encode(&id, COMPONENT),
            );
            call.reply.headers.remove(LOCATION);
            let location = format!("{stem}/{id}{}", &collection[stem.len()..]);
            call.reply.add_header(LOCATION.as_str(), &location);
        }
        call.show(&record);
        Ok(())
    }

    /// An id that is free in the collection, and looks like the `usual` one.
    fn new_id(
        &mut self,
        collection: &[String],
        call: &Call<'_>,
        usual: Option<&Value>,
        random: &mut StdRng,
    ) -> Result<String, Objection> {
        let schema = call.resource.schema.as_ref();
        let is_free = |id: &String| {
            let path = [collection, std::slice::from_ref(id)].concat();
            !id.is_empty() && self.records.get(&path).is_none()
        };
        let counted = |number: u64| match usual.and_then(Value::as_str) {
            Some(usual) if usual.len() > 4 && usual.bytes().all(is_unreserved) => {
                let tail = format!("{number:04}");
                format!("{}{tail}", &usual[..usual.len().saturating_sub(tail.len())])
            }
            _ => number.to_string(),
        };
        let mut number = self.last_id + 1;
        while !is_free(&counted(number)) {
            number += 1;
        }
        let id = match schema.filter(|schema| !schema.accepts_text(&counted(number))) {
            Some(schema) => (0..MAX_ID_ATTEMPTS)
                .map(|_| {
                    plain_text(
                        &Sampler::new(random.random())
                            .without_examples()
                            .value(schema),
                    )
                })
                .find(is_free),
            None => Some(counted(number)),
        };
        self.last_id = number;
        let problem = "no free id fits the schema of the item's path parameter";
        id.ok_or_else(|| Objection(StatusCode::INSUFFICIENT_STORAGE, problem.to_owned()))
    }

    fn read(&mut self, path: &[String], mut call: Call<'_>) -> Result<(), Objection> {
        if self.records.get(path).is_none() && !call.resource.is_closed() {
            return Ok(());
        }
        let mut record = self.existing(path, &call)?;
        if record.complete(&call.model) {
            // In a full store, the added fields are made up again next time.
            let _ = self.records.set(path, record.clone());
        }
        call.show(&record);
        Ok(())
    }

    fn update(&mut self, path: &[String], mut call: Call<'_>) -> Result<(), Objection> {
        let (asked, resource) = (call.asked, call.resource);
        let replaces = asked.method == Method::PUT;
        let mut record = match self.existing(path, &call) {
            Err(_) if replaces && resource.is_put() => {
                call.new_record(path, &resource.sent_fields(asked, &call.model))
            }
            found => found?,
        };
        record.complete(&call.model);
        let sent = resource.sent_fields(asked, &record.fields);
        let id = resource.id_field(&record.fields, &sent);
        let id = id.and_then(|field| Some((record.fields.get(&field)?.clone(), field)));
        match serde_json::from_slice(&asked.body) {
            Ok(Value::Array(steps)) if asked.method == Method::PATCH => record
                .patch(&steps)
                .map_err(|problem| Objection(StatusCode::UNPROCESSABLE_ENTITY, problem))?,
            _ => {
                if replaces {
                    record.clear_except(&sent);
                }
                let kind = asked.header("content-type").unwrap_or_default();
                record.write(sent, kind.contains("merge-patch"));
            }
        }
        // The item stays at its path, whatever id the body has.
        record.fields.extend(id.map(|(id, field)| (field, id)));
        self.records.set(path, record.clone())?;
        call.show(&record);
        Ok(())
    }

    fn delete(&mut self, path: &[String], mut call: Call<'_>) -> Result<(), Objection> {
        let record = self.existing(path, &call)?;
        self.records.remove(path);
        if !call.resource.is_posted() {
            let marker = Record {
                is_deleted: true,
                ..Record::default()
            };
            self.records.set(path, marker)?;
        }
        // A receipt, such as `{"id": 7, "deleted": true}`, gets no further fields.
        let mut receipt = record;
        receipt.fields.retain(|key, _| call.model.contains_key(key));
        if call
            .resource
            .id_field(&call.model, &Fields::new())
            .is_some()
        {
            call.show(&receipt);
        }
        Ok(())
    }
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_".contains(&byte)
}

impl<'a> Call<'a> {
    fn new(resource: &'a Resource, asked: &'a Asked, reply: &'a mut MockReply) -> Self {
        let kind = reply
            .headers
            .get(CONTENT_TYPE)
            .and_then(|it| it.to_str().ok());
        let mut body = match &reply.payload {
            Payload::Whole(bytes) if kind.is_some_and(is_json) => {
                serde_json::from_slice(bytes).unwrap_or_default()
            }
            _ => Value::Null,
        };
        let keys = resource.item_keys(&body);
        let model = at(&mut body, &keys).and_then(|it| it.as_object().cloned());
        Self {
            resource,
            asked,
            reply,
            body,
            keys,
            model: model.unwrap_or_default(),
        }
    }

    /// The usual item, with the id and the parents' ids of `path`.
    fn new_record(&self, path: &[String], sent: &Fields) -> Record {
        let mut fields = self.model.clone();
        let id_field = self.resource.id_field(&fields, sent);
        let id_field = id_field.unwrap_or_else(|| "id".to_owned());
        for (name, text) in &self.asked.parameters {
            if let Some(key) = field_like(&fields, name).cloned()
                && !fields[&key].is_object()
            {
                fields[&key] = typed_like(fields.get(&key), text);
            }
        }
        if let Some(id) = path.last() {
            let id = typed_like(fields.get(&id_field).or(sent.get(&id_field)), id);
            fields.insert(id_field, id);
        }
        Record {
            fields,
            ..Record::default()
        }
    }

    fn show(&mut self, record: &Record) {
        let shown = record.shown(&self.model, self.reply.schema.as_ref(), &self.keys);
        if let Some(item) = at(&mut self.body, &self.keys).filter(|it| it.is_object()) {
            *item = shown;
            self.finish();
        }
    }

    fn list(&mut self, records: Vec<&Record>) {
        let (name, schema) = (&self.resource.name, self.reply.schema.as_ref());
        if let Some(total) = list::fill(&mut self.body, records, name, self.asked, schema) {
            if let Some(header) = self.reply.headers.get_mut("x-total-count") {
                *header = total.into();
            }
            self.finish();
        }
    }

    fn finish(&mut self) {
        let json = serde_json::to_vec_pretty(&self.body).unwrap_or_default();
        self.reply.payload = Payload::Whole(json.into());
        self.reply.response = Some("remembered".into());
    }
}
