//! Bodies that hand out a credential. There, a random value is one under nearly any name: `sha1`,
//! `did`, `encoded`.

use super::Label;
use super::fields::{Field, Style, fields_in};
use super::names::{Name, Role};
use super::scan::Scan;
use super::values::{contains, fits, lone_token};

/// A longer body lists things, and issues none.
const MAX_BODY: usize = 32 * 1024;

/// Words of a path at which credentials are made.
#[rustfmt::skip]
const ISSUING: &[&str] = &[
    "token", "tokens", "key", "keys", "apikey", "apikeys", "login", "logon", "signin", "session",
    "sessions", "auth", "authenticate", "credentials", "secret", "secrets", "rotate", "regenerate",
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

impl Scan<'_> {
    /// Adds the random members of each object that holds a credential or has `scopes`, or of
    /// every object if the body `was_asked_for` as a credential.
    pub fn issued(&mut self, was_asked_for: bool) {
        let text = self.text;
        if let Some(value) = lone_token(text) {
            return self.add(value, Label::Kind("token"));
        }
        let may_issue = || was_asked_for || !self.finds.is_empty() || contains(text, "\"scopes\"");
        if text.len() > MAX_BODY || !may_issue() {
            return;
        }
        let fields: Vec<_> = fields_in(text, 0..text.len()).collect();
        let is_same_object = |before: &Field, after: &Field| {
            let between = text
                .get(before.value.end..after.name.start)
                .unwrap_or_default();
            before.style != Style::Object && !between.iter().any(|byte| b"{}".contains(byte))
        };
        for object in fields.chunk_by(is_same_object) {
            let name_of = |field: &Field| Name::new(&text[field.name.clone()]);
            let is_found = |field: &Field| {
                let mut finds = self.finds.iter().filter(|find| find.is_distinct);
                finds.any(|find| find.value == field.value)
            };
            let has_credential = object.iter().any(is_found);
            let has_scopes = object.iter().any(|it| name_of(it).as_str() == "scopes");
            if !(has_credential || has_scopes || was_asked_for) {
                continue;
            }
            for field in object
                .iter()
                .filter(|it| !matches!(it.style, Style::Word | Style::Joined))
            {
                let (name, value) = (name_of(field), &text[field.value.clone()]);
                let role = match name.as_str() {
                    "id" if was_asked_for && fields.len() == 1 => Role::Key,
                    "sha" if !has_credential => Role::Session,
                    _ if name.says_nothing() && value.len() >= 16 => Role::Session,
                    _ => continue,
                };
                if fits(role, value) {
                    self.add(field.value.clone(), Label::Written(field.name.clone()));
                }
            }
        }
    }
}
