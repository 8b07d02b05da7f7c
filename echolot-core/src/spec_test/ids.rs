//! Finds the ids of resources in responses.

use std::collections::HashMap;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::case::{BODY, PATH};
use super::levels::{Level, Source};
use super::names::referred_noun;
use super::plan::Plan;
use super::session::Sent;
use super::values::converted;
use crate::secret::contains_mask;
use crate::spec::{Shape, plain_text};
use crate::workspace::letters;

/// The most names of fields whose values are remembered.
const MAX_NAMES: usize = 20_000;
/// Fields that may stand in a path whose parameter has another name, in the order of their odds.
const GUESSES: [&str; 10] = [
    "id", "uuid", "slug", "key", "login", "username", "name", "code", "sha", "path",
];

/// A request that created something, and its answer.
#[derive(Debug)]
pub(super) struct Creation {
    pub sent: Arc<Sent>,
    pub body: Value,
    pub location: Option<String>,
}

/// Where a response has an id.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Spot {
    /// At these keys of the body.
    Body(Vec<String>),
    /// At the end of the `Location` header.
    Location,
    /// Nowhere: the request chose it.
    Request,
}

/// The value of a path parameter.
#[derive(Debug, Clone)]
pub(super) struct Binding {
    pub value: Value,
    /// Set for what the run created.
    pub origin: Option<(Arc<Creation>, Spot)>,
}

/// One resource, or only its parents: the values of a path's parameters from the left.
#[derive(Debug, Clone, Default)]
pub(super) struct Instance {
    pub values: Vec<Binding>,
}

impl Instance {
    pub fn key(&self) -> String {
        let texts: Vec<String> = self.values.iter().map(|it| plain_text(&it.value)).collect();
        texts.join("/")
    }

    /// Whether the run created it.
    pub fn is_own(&self) -> bool {
        self.values.last().is_some_and(|it| it.origin.is_some())
    }

    /// Whether the run created it or one of its parents.
    pub fn lies_in_own(&self) -> bool {
        self.values.iter().any(|it| it.origin.is_some())
    }

    pub fn first(&self, count: usize) -> Self {
        let values = self.values.iter().take(count).cloned().collect();
        Self { values }
    }

    pub fn with(mut self, values: impl IntoIterator<Item = Value>) -> Self {
        let binding = |value| Binding {
            value,
            origin: None,
        };
        self.values.extend(values.into_iter().map(binding));
        self
    }
}

/// An id that was found, and whether more than a guess says that it is the right one.
pub(super) struct Id {
    pub value: Value,
    pub spot: Spot,
    pub is_certain: bool,
}

/// Reads the parameters of one level from responses.
pub(super) struct IdReader<'a> {
    pub level: &'a Level,
    pub source: &'a Source,
    pub shapes: Vec<Arc<Shape>>,
}

impl<'a> IdReader<'a> {
    pub fn new(level: &'a Level, source: &'a Source, plans: &[Plan<'_>]) -> Self {
        let path = &plans[level.example].inputs()[0].root.fields[0].shape;
        let shapes = path.fields.iter().skip(level.start).take(level.names.len());
        Self {
            level,
            source,
            shapes: shapes.map(|field| field.shape.clone()).collect(),
        }
    }

    /// The ids of what `creation` made.
    pub fn created(&self, creation: &Creation) -> Option<Vec<Id>> {
        let in_location = creation
            .location
            .as_deref()
            .and_then(|it| self.location(it));
        let ids = self.level.names.iter().zip(&self.shapes).enumerate();
        let ids = ids.map(|(position, (name, shape))| {
            let id = |value: &Value, spot| {
                let value = usable(shape, value)?;
                let is_certain = true;
                Some(Id {
                    value,
                    spot,
                    is_certain,
                })
            };
            let input = &creation.sent.input;
            let (certain, guessed) = match self.in_body(&creation.body, name, shape) {
                Some(id) if id.is_certain => (Some(id), None),
                guessed => (None, guessed),
            };
            let located = in_location.as_ref().and_then(|texts| {
                let is_last = position + 1 == texts.len();
                id(
                    &texts[position],
                    if is_last {
                        Spot::Location
                    } else {
                        Spot::Request
                    },
                )
            });
            let requested = || {
                let linked = self.expression(name).and_then(|it| {
                    let in_path = it.strip_prefix("$request.path.").map(|it| &input[PATH][it]);
                    in_path.or_else(|| input[BODY].pointer(it.strip_prefix("$request.body#")?))
                });
                let named = || field(&input[BODY], &letters(name)).map(|(_, it)| it);
                id(linked.or_else(named)?, Spot::Request)
            };
            match (certain.or(guessed), located) {
                (Some(found), Some(located)) if found.value == located.value => Some(Id {
                    is_certain: true,
                    ..found
                }),
                (Some(found), None) if found.is_certain => Some(found),
                (found, located) => located.or_else(requested).or(found),
            }
        });
        ids.collect()
    }

    /// The ids of the resources that a response lists.
    pub fn listed(&self, body: &Value) -> Vec<Vec<Value>> {
        let ids = |item: &Value| {
            let ids = self.level.names.iter().zip(&self.shapes);
            let ids = ids.map(|(name, shape)| match item {
                Value::Object(_) => Some(self.in_body(item, name, shape)?.value),
                plain => usable(shape, plain),
            });
            ids.collect::<Option<Vec<Value>>>()
        };
        let linked = (!self.source.expressions.is_empty()).then(|| ids(body));
        let items = items(body).iter().filter_map(ids);
        linked.flatten().into_iter().chain(items).collect()
    }

    fn expression(&self, name: &str) -> Option<&str> {
        let mut all = self.source.expressions.iter();
        all.find(|(own, _)| own == name).map(|(_, it)| it.as_str())
    }

    /// The last parts of `location`, if what stands before them is this level's collection.
    fn location(&self, location: &str) -> Option<Vec<Value>> {
        let path = location.split(['?', '#']).next()?.trim_end_matches('/');
        let parts: Vec<&str> = path.split('/').collect();
        let (before, own) = parts.split_at(parts.len().checked_sub(self.level.names.len())?);
        let decoded = |it: &&str| percent_decode_str(it).decode_utf8_lossy().into();
        (before.last() == Some(&super::plan::last_fixed(&self.level.pattern)))
            .then(|| own.iter().map(decoded).collect())
    }

    fn in_body(&self, body: &Value, name: &str, shape: &Shape) -> Option<Id> {
        let id = |keys: Vec<String>, value, is_certain| {
            let (value, spot) = (usable(shape, value)?, Spot::Body(keys));
            Some(Id {
                value,
                spot,
                is_certain,
            })
        };
        if let Some(pointer) = self
            .expression(name)
            .and_then(|it| it.strip_prefix("$response.body#"))
            && let Some(value) = body.pointer(pointer)
        {
            return id(
                pointer.split('/').skip(1).map(Into::into).collect(),
                value,
                true,
            );
        }
        let (own, noun) = (letters(name), &self.level.noun);
        let short = own.strip_prefix(noun.as_str()).filter(|it| !it.is_empty());
        let certain = [
            own.clone(),
            short.unwrap_or(&own).to_owned(),
            format!("{noun}{own}"),
        ];
        let by_name = match own.as_str() {
            "index" | "num" | "no" => Some("number"),
            own if own.ends_with("id") => None,
            own if own == noun || own.ends_with("name") => Some("name"),
            _ => None,
        };
        let guesses = by_name.into_iter().chain(GUESSES).map(|it| (it, false));
        let wanted = certain.iter().map(|it| (it.as_str(), true)).chain(guesses);
        let wrappers = ["data", "result", "item", noun].map(|it| field(body, it));
        let wrappers = wrappers
            .into_iter()
            .flatten()
            .map(|(key, it)| (Some(key), it));
        let holders: Vec<_> = [(None, body)].into_iter().chain(wrappers).collect();
        let mut places = wanted.flat_map(|it| holders.iter().map(move |holder| (it, holder)));
        let found = places.find_map(|((wanted, is_certain), (wrapper, holder))| {
            let (key, value) = field(holder, wanted)?;
            let keys = wrapper.iter().chain([&key]).map(|it| (*it).clone());
            if !value.is_object() || wanted != own {
                return id(keys.collect(), value, is_certain);
            }
            // `{owner}` is the login of the object `owner`.
            ["login", "username", "slug", "name", "id"]
                .iter()
                .find_map(|inner| {
                    let (inner, value) = field(value, inner)?;
                    id(keys.clone().chain([inner.clone()]).collect(), value, false)
                })
        });
        found.or_else(|| id(Vec::new(), body, false)).or_else(|| {
            let value = shape.choices.first()?.clone();
            Some(Id {
                value,
                spot: Spot::Request,
                is_certain: false,
            })
        })
    }
}

fn usable(shape: &Shape, value: &Value) -> Option<Value> {
    let is_text_fit = |text: &str| !text.trim_matches('.').is_empty() && !contains_mask(text);
    converted(shape, value).filter(|it| it.as_str().is_none_or(is_text_fit))
}

/// The field whose squashed name is `wanted`.
pub(super) fn field<'v>(holder: &'v Value, wanted: &str) -> Option<(&'v String, &'v Value)> {
    holder
        .as_object()?
        .iter()
        .find(|(key, _)| letters(key) == wanted)
}

/// The list that a response is or holds, or else the response as its only item.
fn items(body: &Value) -> &[Value] {
    fn list(value: &Value, depth: usize) -> Option<&Vec<Value>> {
        match value {
            Value::Array(items) => {
                Some(items).filter(|it| depth == 0 || it.first().is_some_and(Value::is_object))
            }
            Value::Object(fields) if depth < 2 && !fields.contains_key("id") => {
                fields.values().find_map(|it| list(it, depth + 1))
            }
            _ => None,
        }
    }
    list(body, 0).map_or(std::slice::from_ref(body), |it| it)
}

/// A value that responses have had for each name of a field.
#[derive(Default)]
pub(super) struct FieldValues(HashMap<String, Value>);

impl FieldValues {
    /// `noun` is what the response is about.
    pub fn learn(&mut self, noun: &str, body: &Value) {
        let objects = items(body).iter().take(5).chain([body]);
        for (name, value) in objects.filter_map(Value::as_object).flatten() {
            let is_fit = match value {
                Value::String(text) => {
                    (1..200).contains(&text.len())
                        && !text.contains("echolot")
                        && !text.contains("://")
                        && !contains_mask(text)
                }
                other => other.is_number(),
            };
            if is_fit && self.0.len() < MAX_NAMES {
                let is_reference = referred_noun(name).is_some_and(|it| !it.is_empty());
                let plain = is_reference.then(|| letters(name));
                let nouns = [noun, "*"].map(|noun| format!("{noun}{}", letters(name)));
                for key in plain.into_iter().chain(nouns) {
                    self.0.entry(key).or_insert_with(|| value.clone());
                }
            }
        }
    }

    /// A value of any field with this name, unless the name says too little.
    pub fn anywhere(&self, name: &str) -> Option<&Value> {
        let name = Some(letters(name)).filter(|it| !["id", "name"].contains(&it.as_str()))?;
        self.0.get(&format!("*{name}"))
    }

    /// A value for a parameter or field of an operation about `noun`.
    pub fn get(&self, noun: &str, name: &str) -> Option<&Value> {
        let name = letters(name);
        let keys = [format!("{noun}{name}"), format!("{noun}next{name}"), name];
        keys.iter().find_map(|key| self.0.get(key))
    }
}
