//! Bodies that hand out a credential. There, a random value is one under nearly any name: `sha1`,
//! `did`, `encoded`.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::fields::{Field, Style, fields_in, items};
use super::marks::{end_of_run, in_run};
use super::names::{Name, Role};
use super::scan::Scan;
use super::values::{contains, fits, is_date, is_uuid, lone_token, run_start};
use super::{Find, Label};

/// A longer body lists things, and issues none.
const MAX_BODY: usize = 32 * 1024;

/// A longer `id` in the answer to a login is the ticket itself.
const MAX_ID: usize = 44;

/// Endings of the words of a path at which credentials are made.
#[rustfmt::skip]
const ISSUING: &[&str] = &[
    "token", "key", "login", "logon", "signin", "sign_in", "log_in", "session", "auth", "ticket",
    "authenticate", "credential", "secret", "rotate", "regenerate", "password", "two_factor", "mfa",
    "totp", "recovery_code", "recoverycode", "backup_code", "backupcode",
];

/// The same for a path that may show credentials when it is only read.
const SHOWING: &[&str] = &["apikey", "api_key", "accesskey", "access_key", "credential"];

/// Last words of a path that does something with the thing before them: `/keys/create`.
#[rustfmt::skip]
const MAKING: &[&str] = &["create", "generate", "new", "refresh", "renew", "reset", "reveal", "add"];

/// Parts of words that make a list of like values one of recovery codes.
static RECOVERY: LazyLock<[Finder<'static>; 8]> = LazyLock::new(|| {
    [
        "ecovery", "ackup", "cratch", "otp", "OTP", "mfa", "2fa", "actor",
    ]
    .map(Finder::new)
});

/// Parts of names that speak of credentials, without a first letter that may be a capital.
static TOPICS: LazyLock<[Finder<'static>; 7]> = LazyLock::new(|| {
    [
        "ecret",
        "assword",
        "redential",
        "pi_key",
        "piKey",
        "pikey",
        "\"scopes\"",
    ]
    .map(Finder::new)
});

/// Whether a request asks for a credential: `POST /users/ann/tokens`, `GET /account/api-keys`.
pub(in crate::secret) fn asks_for_credential(method: &str, url: &str) -> bool {
    let nouns = match method {
        "POST" => ISSUING,
        "GET" | "PUT" => SHOWING,
        _ => return false,
    };
    let path = url.split('?').next().unwrap_or_default();
    let segments = path.rsplit('/').filter(|it| !it.is_empty());
    let mut names = segments.map(|it| Name::new(it.trim_end_matches(".json").as_bytes()));
    let subject = names.find(|name| !MAKING.contains(&name.as_str()));
    subject.is_some_and(|name| {
        let singular = name.as_str().trim_end_matches('s');
        !name.describes() && nouns.iter().any(|noun| singular.ends_with(noun))
    })
}

/// Whether `items` look like one batch of codes: several, all of one length, and no words.
pub(super) fn is_batch(text: &[u8], items: &[Range<usize>]) -> bool {
    let is_like = |item: &Range<usize>| {
        let code = &text[item.clone()];
        item.len() == items[0].len() && code.iter().all(|byte| in_run(*byte)) && !is_date(code)
    };
    let has_digit = |item: &Range<usize>| text[item.clone()].iter().any(u8::is_ascii_digit);
    items.len() >= 3
        && (6..=40).contains(&items[0].len())
        && items.iter().all(is_like)
        && items.iter().any(has_digit)
}

/// How strongly the surroundings of a member say that it is a credential.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// Some name in the body speaks of credentials.
    Topic,
    /// Its object holds another credential.
    Companion,
    /// Its object has `scopes`.
    Expected,
    /// The request asked for a credential.
    Requested,
}

impl Scan<'_> {
    /// Adds the random members of a body that is about credentials.
    pub fn issued(&mut self, was_asked_for: bool) {
        let text = self.text;
        if let Some(value) = lone_token(text) {
            return self.add(value, Label::Kind("token"));
        }
        if text.len() > MAX_BODY {
            return;
        }
        let mentions = |topics: &[Finder]| topics.iter().any(|topic| topic.find(text).is_some());
        let may_list_codes = was_asked_for || text.contains(&b'[') && mentions(&*RECOVERY);
        if !(may_list_codes || !self.finds.is_empty() || mentions(&*TOPICS)) {
            return;
        }
        let fields: Vec<_> = fields_in(text, 0..text.len()).collect();
        if was_asked_for && text.starts_with(b"[") {
            self.batch(1, &Label::Kind("code"));
        }
        if may_list_codes {
            for list in fields.iter().filter(|it| it.style == Style::List) {
                let name = Name::new(&text[list.name.clone()]);
                if matches!(name.last_word(), "codes" | "tokens" | "keys") {
                    self.batch(list.value.start, &Label::Written(list.name.clone()));
                }
            }
        }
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
            } else if was_asked_for {
                Evidence::Requested
            } else if has_scopes {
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

    /// Adds the items of the list at `start`, if they are a batch of codes.
    fn batch(&mut self, start: usize, label: &Label) {
        let codes: Vec<_> = items(self.text, start).collect();
        if is_batch(self.text, &codes) && !is_uuid(&self.text[codes[0].clone()]) {
            (codes.into_iter()).for_each(|code| self.add(code, label.clone()));
        }
    }

    fn issued_member(&mut self, field: &Field, evidence: Evidence, is_alone: bool) {
        let text = self.text;
        let name = Name::new(&text[field.name.clone()]);
        let is_expected = matches!(evidence, Evidence::Expected | Evidence::Requested);
        // What was asked for stands under a name that would otherwise leave doubt, as `key` does.
        let is_answer = evidence == Evidence::Requested
            && (name.is_generic() || matches!(name.role(), Role::Doubtful | Role::Session));
        let role = match (name.as_str(), evidence) {
            _ if matches!(field.style, Style::Word | Style::Joined) => return,
            _ if is_answer => Role::Key,
            ("id", _) if is_expected && is_alone => Role::Key,
            ("id", Evidence::Requested) if field.value.len() > MAX_ID => Role::Key,
            ("sha", _) if is_expected => Role::Session,
            ("webhook_id", Evidence::Companion) => Role::Session,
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
            let is_code = is_list && is_expected && value.len() >= 8 && fits(Role::Pin, value);
            let is_hash = value.iter().all(u8::is_ascii_hexdigit) && value.len() != 32;
            let is_likely = match evidence {
                _ if is_uuid(value) => is_alone || is_answer,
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
    let mut topics = TOPICS.iter().flat_map(|topic| topic.find_iter(text));
    topics.any(|at| {
        matches!(
            text.get(end_of_run(text, at)),
            Some(b'"' | b'>' | b':' | b'=')
        ) && text.get(run_start(text, at, 64, in_run).wrapping_sub(1)) != Some(&b' ')
    })
}
