//! Puts records into the list of a response, and makes its envelope agree.

use serde_json::Value;

use super::item::{at, field_like};
use super::records::{Fields, Record};
use crate::mock::message::Asked;
use crate::spec::{Schema, plain_text};
use crate::workspace::letters;

const LISTS: [&str; 8] = [
    "data", "items", "results", "records", "content", "values", "value", "entries",
];
const OTHER_LISTS: [&str; 6] = [
    "errors", "warnings", "messages", "links", "included", "sort",
];
const LIMITS: [&str; 6] = ["limit", "perpage", "pagesize", "size", "maxresults", "top"];
const OFFSETS: [&str; 5] = ["offset", "skip", "cursor", "pagetoken", "nexttoken"];
const TOTALS: [&str; 7] = [
    "total",
    "count",
    "totalcount",
    "totalitems",
    "totalresults",
    "totalelements",
    "totalrecords",
];
const MAX_ENVELOPE_DEPTH: usize = 3;

/// The keys that lead to the list of a collection called `name`.
fn list_keys(body: &Value, name: &str, depth: usize) -> Option<Vec<String>> {
    if body.is_array() {
        return Some(Vec::new());
    }
    let fields = body.as_object().filter(|_| depth < MAX_ENVELOPE_DEPTH)?;
    let candidates = fields.iter().filter_map(|(key, value)| {
        let plain = letters(key);
        let mut keys = list_keys(value, name, depth + 1)?;
        let is_named = plain == letters(name) || LISTS.contains(&&*plain);
        let rank = (!is_named, keys.len(), !value[0].is_object());
        keys.insert(0, key.clone());
        (is_named || !OTHER_LISTS.contains(&&*plain)).then_some((rank, keys))
    });
    candidates
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, keys)| keys)
}

/// The part of a list that a request asks for.
struct Page {
    offset: usize,
    limit: Option<usize>,
    total: usize,
}

impl Page {
    fn of(asked: &Asked, total: usize) -> Self {
        let number = |names: &[&str]| {
            let mut query = asked.query.iter();
            let (_, text) = query.find(|(name, _)| names.contains(&&*letters(name)))?;
            text.parse::<usize>().ok()
        };
        let limit = number(&LIMITS).filter(|&limit| limit > 0);
        let by_page = || {
            let before = number(&["page", "pagenumber"])?.saturating_sub(1);
            Some(before.saturating_mul(limit.unwrap_or(total)))
        };
        Self {
            offset: number(&OFFSETS).or_else(by_page).unwrap_or(0).min(total),
            limit,
            total,
        }
    }

    fn end(&self) -> usize {
        let limit = self.limit.unwrap_or(usize::MAX);
        self.offset.saturating_add(limit).min(self.total)
    }

    /// Corrects the counts and the pointers to other pages. `absent` stands where there is no such
    /// page; without it the field is left out.
    fn describe(&self, envelope: &mut Fields, asked: &Asked, absent: &Option<Value>) {
        let has_more = self.end() < self.total;
        let has_total = envelope.keys().any(|key| letters(key).starts_with("total"));
        let size = self.limit.unwrap_or(self.total).max(1);
        let number = self.offset / size + 1;
        envelope.retain(|key, value| {
            let key = letters(key);
            let is_pointer = key.starts_with("next") || key.starts_with("prev");
            *value = match (&*key, &mut *value) {
                (_, Value::Object(inner)) if !is_pointer => {
                    self.describe(inner, asked, absent);
                    return true;
                }
                ("count", Value::Number(_)) if has_total => (self.end() - self.offset).into(),
                (key, Value::Number(_)) if TOTALS.contains(&key) => self.total.into(),
                (key, Value::Number(_)) if LIMITS.contains(&key) && self.limit.is_some() => {
                    size.into()
                }
                ("offset" | "skip", Value::Number(_)) => self.offset.into(),
                ("page" | "currentpage", Value::Number(_)) => number.into(),
                ("pages" | "totalpages" | "lastpage", Value::Number(_)) => {
                    self.total.div_ceil(size).max(1).into()
                }
                ("hasmore" | "hasnext" | "hasnextpage", Value::Bool(_)) => has_more.into(),
                (_, Value::Number(_)) if has_more && key.starts_with("next") => (number + 1).into(),
                (_, Value::String(_) | Value::Null) if has_more && key.starts_with("next") => {
                    let is_cursor = key.contains("cursor") || key.contains("token");
                    if is_cursor {
                        self.end().to_string()
                    } else {
                        self.next_url(asked)
                    }
                    .into()
                }
                (_, Value::String(_) | Value::Number(_)) if is_pointer => match absent {
                    Some(absent) => absent.clone(),
                    None => return false,
                },
                _ => return true,
            };
            true
        });
    }

    fn next_url(&self, asked: &Asked) -> String {
        let is_position = |name: &str| name == "page" || OFFSETS.contains(&name);
        let kept = asked
            .query
            .iter()
            .filter(|it| !is_position(&letters(&it.0)));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(kept)
            .append_pair("offset", &self.end().to_string())
            .finish();
        let host = asked.header("host").map(|host| format!("http://{host}"));
        format!("{}{}?{query}", host.unwrap_or_default(), asked.path)
    }
}

/// Keeps the records whose fields equal the query parameters of the same names.
fn filter(records: &mut Vec<&Record>, asked: &Asked) {
    let mut names: Vec<&str> = asked.query.iter().map(|(name, _)| &**name).collect();
    names.sort_unstable();
    names.dedup();
    for name in names {
        let plain = letters(name);
        let is_paging = [&LIMITS[..], &OFFSETS, &["page", "sort", "order"]]
            .iter()
            .any(|names| names.contains(&&*plain));
        let values = asked.query.iter().filter(|(own, _)| own == name);
        let values: Vec<&str> = values.map(|(_, value)| &**value).collect();
        let key = records.iter().find_map(|it| field_like(&it.fields, name));
        let Some(key) = key
            .filter(|_| !is_paging && values != [""] && values != ["all"])
            .cloned()
        else {
            continue;
        };
        let is_wanted = |value: &Value| values.contains(&&*plain_text(value));
        records.retain(|record| match record.fields.get(&key) {
            Some(Value::Array(items)) => items.iter().any(is_wanted),
            Some(Value::Object(_)) => true,
            value => value.is_some_and(is_wanted),
        });
    }
}

/// Makes `body` list `records`, and gives their number. `None` if it holds no list.
pub(super) fn fill(
    body: &mut Value,
    mut records: Vec<&Record>,
    name: &str,
    asked: &Asked,
    schema: Option<&Schema>,
) -> Option<usize> {
    let keys = list_keys(body, name, 0)?;
    filter(&mut records, asked);
    let page = Page::of(asked, records.len());
    let usual = std::mem::take(at(body, &keys)?.as_array_mut()?);
    let model = usual
        .first()
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();
    let described = |absent: Option<Value>| {
        let mut body = body.clone();
        if let Some(envelope) = body.as_object_mut() {
            page.describe(envelope, asked, &absent);
        }
        body
    };
    let mut forms = [Some(Value::Null), None, Some("".into())].map(described);
    let fitting = forms
        .iter()
        .position(|it| schema.is_none_or(|schema| schema.accepts(it)));
    *body = forms[fitting.unwrap_or(0)].take();
    let shown = records[page.offset..page.end()].iter();
    *at(body, &keys)? = shown.map(|it| it.shown(&model, schema, &keys)).collect();
    Some(page.total)
}
