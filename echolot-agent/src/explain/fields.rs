//! The few fields that stand for a JSON body of any size.

use std::fmt;
use std::sync::LazyLock;

use echolot_core::body::{Body, BodyError, JsonPath, Kind, Value};
use echolot_core::secret::{HIDDEN, contains_mask};
use regex::RegexSet;

use crate::text::clip;

const SHOWN: usize = 12;
const PER_OBJECT: usize = 40;
const MAX_DEPTH: usize = 3;
const MAX_KEY_BYTES: usize = 60;
const VALUE_BYTES: usize = 120;
const MAX_VALUE_BYTES: u64 = 64 << 10;

/// Matches `key=value` where the value is likely to be another in the next response.
static CHANGING: LazyLock<RegexSet> = LazyLock::new(|| {
    let words = "id|uuid|guid|at|time|timestamp|date|created|updated|modified|expires|expires_in|\
                 ttl|token|cursor|etag|nonce|hash|version|count|remaining|duration|elapsed|uptime|ms|seconds";
    let patterns = [
        &format!(r"^(?:[^=]*[_ -])?(?i-u:{words})="),
        r"^[^=]*[a-z](?:Id|ID|At|Time|Date|Token|Cursor|Count|Ms|Seconds)=",
        r"=.*(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}:[0-9]{2}|[0-9]{10}|[0-9a-fA-F]{12})",
    ];
    RegexSet::new(patterns).unwrap_or_default()
});

/// A value in a body. Objects are there only through their fields, and lists with their length and
/// their first item.
pub(super) struct Field {
    pub path: String,
    pub kind: Kind,
    value: String,
    key: String,
    depth: usize,
}

impl Field {
    /// Its path as a model reads and writes it: `items[0].title`.
    pub fn label(&self) -> &str {
        match self.path.trim_start_matches('$').trim_start_matches('.') {
            "" => "body",
            label => label,
        }
    }

    pub fn is_masked(&self) -> bool {
        contains_mask(&self.value) || self.value.contains(HIDDEN)
    }

    /// Whether it is a UUID, a hash or a time in seconds, which tell a reader nothing.
    pub fn is_opaque(&self) -> bool {
        let value = self.value.trim_matches('"');
        value.len() >= 10 && value.chars().all(|c| c.is_ascii_digit())
            || value.len() >= 12 && value.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
    }

    /// Whether the next response may well have another value here: an id, a time, or what happens
    /// to be first in a list.
    pub fn changes(&self) -> bool {
        self.kind.is_container()
            || self.path.contains("[0]")
            || CHANGING.is_match(&format!("{}={}", self.key, self.value))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.label(), clip(&self.value, VALUE_BYTES))
    }
}

/// The fields nearest to the top of a masked body, in its order; none if it is not JSON.
pub(super) fn fields(body: &Body) -> Vec<Field> {
    let mut all = Vec::new();
    let read = body.scan(&JsonPath::root(), |root| {
        gather(&root.value, "$".into(), "", 0, &mut all)
    });
    if read.is_err() {
        return Vec::new();
    }
    let mut all: Vec<_> = all.into_iter().enumerate().collect();
    all.sort_by_key(|(_, field)| field.depth);
    all.truncate(SHOWN);
    all.sort_by_key(|(place, _)| *place);
    all.into_iter().map(|(_, field)| field).collect()
}

fn gather(
    value: &Value,
    path: String,
    key: &str,
    depth: usize,
    all: &mut Vec<Field>,
) -> Result<(), BodyError> {
    let (kind, place, mut children) = (value.kind(), all.len(), 0);
    if depth <= MAX_DEPTH && kind.is_container() {
        value.for_each_child(|name, child| {
            children += 1;
            match name {
                None if children == 1 => gather(&child, format!("{path}[0]"), key, depth + 1, all),
                Some(name) if children <= PER_OBJECT && name.len() <= MAX_KEY_BYTES => {
                    gather(&child, step(&path, name), name, depth + 1, all)
                }
                _ => Ok(()),
            }
        })?;
    }
    let value = match kind {
        Kind::Array | Kind::Object if depth > MAX_DEPTH => format!("an {}", kind.name()),
        Kind::Array if children == 0 => "an empty list".into(),
        Kind::Array => format!("a list of {children}"),
        Kind::Object if children == 0 => "{}".into(),
        Kind::Object => return Ok(()),
        _ if value.size() > MAX_VALUE_BYTES => value.brief()?,
        _ => value.json()?.into_owned(),
    };
    let field = Field {
        path,
        kind,
        value,
        key: key.into(),
        depth,
    };
    all.insert(place, field);
    Ok(())
}

fn step(path: &str, key: &str) -> String {
    let is_word = key.starts_with(|c: char| !c.is_ascii_digit())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word {
        format!("{path}.{key}")
    } else {
        format!("{path}[{}]", serde_json::Value::from(key))
    }
}
