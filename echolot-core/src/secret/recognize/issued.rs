//! Bodies that hand out a credential. There, a random value is one under nearly any name: `sha1`,
//! `did`, `encoded`.

use super::fields::{Field, Style, fields_in, items};
use super::marks::{end_of_run, in_run};
use super::names::{Name, Role};
use super::scan::Scan;
use super::values::{contains, fits, is_uuid, lone_token, run_start};
use super::{Find, Label};

/// A longer body lists things, and issues none.
const MAX_BODY: usize = 32 * 1024;

/// Words of a path at which credentials are made.
#[rustfmt::skip]
const ISSUING: &[&str] = &[
    "token", "tokens", "key", "keys", "apikey", "apikeys", "login", "logon", "signin", "session",
    "sessions", "auth", "authenticate", "credentials", "secret", "secrets", "rotate", "regenerate",
    "codes", "password", "passwords",
];

/// Parts of names that speak of credentials, without a first letter that may be a capital.
const TOPICS: &[&str] = &[
    "ecret",
    "assword",
    "redential",
    "pi_key",
    "piKey",
    "pikey",
    "\"scopes\"",
];

/// Whether a POST to `path` asks for a credential: `/users/ann/tokens`, `/api/sign-in`.
pub(in crate::secret) fn is_issuing_path(path: &str) -> bool {
    let last = path
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let name = Name::new(last.trim_end_matches(".json").as_bytes());
    ISSUING.contains(&name.last_word()) || matches!(name.as_str(), "sign_in" | "log_in")
}

/// How strongly the surroundings of a member say that it is a credential.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// Some name in the body speaks of credentials.
    Topic,
    /// Its object holds another credential.
    Companion,
    /// Its object has `scopes`, or the request asked for a credential.
    Expected,
}

impl Scan<'_> {
    /// Adds the random members of a body that is about credentials.
    pub fn issued(&mut self, was_asked_for: bool) {
        let text = self.text;
        if let Some(value) = lone_token(text) {
            return self.add(value, Label::Kind("token"));
        }
        let has_topic = || TOPICS.iter().any(|topic| contains(text, topic));
        if text.len() > MAX_BODY || !(was_asked_for || !self.finds.is_empty() || has_topic()) {
            return;
        }
        let fields: Vec<_> = fields_in(text, 0..text.len()).collect();
        let has_topic = self.finds.iter().any(|find| find.is_distinct) || names_topic(text);
        let is_same_object = |before: &Field, after: &Field| {
            let between = text
                .get(before.value.end..after.name.start)
                .unwrap_or_default();
            before.style != Style::Object && !between.iter().any(|byte| b"{}".contains(byte))
        };
        for object in fields.chunk_by(is_same_object) {
            let is_found = |field: &Field| {
                let mut finds = self.finds.iter().filter(|find| find.is_distinct);
                finds.any(|find| find.value == field.value)
            };
            let has_scopes = object.iter().any(|it| &text[it.name.clone()] == b"scopes");
            let evidence = if object.iter().any(is_found) {
                Evidence::Companion
            } else if has_scopes || was_asked_for {
                Evidence::Expected
            } else if has_topic {
                Evidence::Topic
            } else {
                continue;
            };
            for field in object {
                self.issued_member(field, evidence, fields.len() == 1);
            }
        }
    }

    fn issued_member(&mut self, field: &Field, evidence: Evidence, is_alone: bool) {
        let text = self.text;
        let name = Name::new(&text[field.name.clone()]);
        let role = match (name.as_str(), evidence) {
            _ if matches!(field.style, Style::Word | Style::Joined) => return,
            ("id", Evidence::Expected) if is_alone => Role::Key,
            ("sha", Evidence::Expected) | ("webhook_id", Evidence::Companion) => Role::Session,
            ("content", _) if field.value.len() <= 64 && contains(text, "serName") => Role::Key,
            ("value" | "values" | "content" | "body", Evidence::Topic) => return,
            ("binary_data" | "payload" | "blob", _) => Role::Key,
            _ if name.says_nothing() => Role::Session,
            _ => return,
        };
        let is_list = field.style == Style::List;
        let items = items(text, field.value.start).take_while(|_| is_list);
        for place in items.chain([field.value.clone()]) {
            let value = &text[place.clone()];
            let is_code = is_list
                && evidence == Evidence::Expected
                && value.len() >= 8
                && fits(Role::Pin, value);
            let is_hash = value.iter().all(u8::is_ascii_hexdigit) && value.len() != 32;
            let is_likely = match evidence {
                _ if is_uuid(value) => is_alone,
                // In `A=1&B=2` the first value reads like that of an env file.
                _ if value.contains(&b'&') => false,
                _ if self.finds.iter().any(|it| place.contains(&it.value.start)) => false,
                _ if role == Role::Key => true,
                Evidence::Topic => value.len() >= 20 && !is_hash,
                _ => value.len() >= 16,
            };
            if is_code || is_likely && fits(role, value) {
                self.finds.push(Find {
                    value: place,
                    label: Label::Written(field.name.clone()),
                    is_distinct: evidence != Evidence::Topic,
                });
            }
        }
    }
}

/// Whether a topic is part of a name, or is the value of a `type`. Sentences do not count.
fn names_topic(text: &[u8]) -> bool {
    let mut topics = TOPICS
        .iter()
        .flat_map(|topic| memchr::memmem::find_iter(text, topic));
    topics.any(|at| {
        matches!(
            text.get(end_of_run(text, at)),
            Some(b'"' | b'>' | b':' | b'=')
        ) && text.get(run_start(text, at, 64, in_run).wrapping_sub(1)) != Some(&b' ')
    })
}
