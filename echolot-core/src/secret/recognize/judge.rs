//! Judges a value by the name that it stands under.

use std::ops::Range;

use super::fields::{self, Field, Style};
use super::names::{Name, Role};
use super::scan::{MAX_PEEK, Scan};
use super::values::{self, fits, is_placeholder, is_random, run_end};
use super::{Find, Label, context, issued, marks};

const MAX_KEYS: usize = 24;

/// What stands before the credential in an `Authorization` header.
#[rustfmt::skip]
const SCHEMES: &[&str] = &[
    "bearer", "basic", "digest", "token", "oauth", "apikey", "api-key", "bot", "dpop", "negotiate",
    "ntlm", "hawk", "ssws", "sharedkey", "aws4-hmac-sha256",
];

impl Scan<'_> {
    /// The name before `separator` and its role, unless its value is surely data.
    fn name_before(&mut self, separator: usize) -> Option<(Name, Role)> {
        let before = &self.text[..separator];
        let is_it =
            |key: &[u8]| key.last_chunk::<4>() == before.last_chunk() && before.ends_with(key);
        let known = self.keys.iter().find(|(key, ..)| is_it(key));
        if let Some((_, name, role)) = known {
            return role.map(|role| (*name, role));
        }
        let place = fields::name_before(self.text, separator);
        let name = Name::new(&self.text[place.clone()]);
        let role = match name.role() {
            Role::Ordinary if !name.needs_context() => None,
            Role::Paging => None,
            role => Some(role),
        };
        if before[..place.start].ends_with(b"\"") && self.keys.len() < MAX_KEYS {
            self.keys.push((&before[place.start - 1..], name, role));
        }
        role.map(|role| (name, role))
    }

    #[inline(never)]
    pub fn field(&mut self, separator: Range<usize>) {
        let text = self.text;
        if separator.start < self.found_to {
            return;
        }
        let Some((name, role)) = self.name_before(separator.start) else {
            return;
        };
        let is_series = matches!(
            text[separator.start - 1..],
            [b'"', b':', b'0'..=b'9' | b'-', ..]
        );
        let role = match (role, name.as_str()) {
            (Role::Ordinary, _) if is_series => return,
            (_, "data" | "string_data") if context::is_in_stored_secret(text, separator.start) => {
                Role::Key
            }
            (_, "data" | "string_data") => return,
            (_, "string") if text[separator.start] != b'>' => return,
            (_, "content") if text[separator.start] != b'=' => return,
            (_, "plaintext" | "plain_text" | "encoded" | "base" | "result") => Role::Doubtful,
            _ => role,
        };
        if separator.start < self.read_to {
            let mut peek = Scan::new(&text[..text.len().min(separator.end + MAX_PEEK)]);
            peek.field(separator.clone());
            if peek.finds.is_empty() {
                return;
            }
        }
        let Some(field) = fields::field_at(text, separator.clone()) else {
            return;
        };
        self.read_to = self.read_to.max(field.value.end);
        let (role, label) = match role {
            // RPC logins return a session of such a length; another is a hash or a signature.
            Role::Doubtful
                if name.as_str() == "result" && !matches!(field.value.len(), 32 | 100..=160) =>
            {
                return;
            }
            Role::Doubtful
                if name.as_str() == "base" && !text[field.name.clone()].ends_with(b"32") =>
            {
                return;
            }
            // A coupon has capitals only, and is shorter.
            Role::Doubtful if name.as_str() == "code" && (1..20).contains(&field.value.len()) => {
                return;
            }
            Role::Doubtful if field.style == Style::Assigned && name.last_word() == "key" => {
                (Role::Key, field.name.clone())
            }
            Role::Key
                if name.last_word() == "token"
                    && !text[field.name.clone()].iter().any(u8::is_ascii_lowercase) =>
            {
                (Role::Token, field.name.clone())
            }
            Role::Ordinary if field.style == Style::Number => return,
            Role::Ordinary => match context::of_pair(text, &field) {
                Some(named) => named,
                None => return,
            },
            Role::Session if context::is_login(text, &field) => (Role::Key, field.name.clone()),
            Role::Signature if field.style != Style::Assigned => {
                return;
            }
            role => (role, field.name.clone()),
        };
        let (known, found_to) = (self.finds.len(), self.found_to);
        self.judge_field(role, Label::Written(label), &field);
        if self.finds.len() > known && context::shows_data(text, &name, &field) {
            self.finds.truncate(known);
            self.found_to = found_to;
        }
    }

    fn judge_field(&mut self, role: Role, label: Label, field: &Field) {
        let (text, value) = (self.text, field.value.clone());
        let first_word = || fields::word(&text[..value.end], value.start);
        match field.style {
            Style::Quoted => self.judge(role, label, value),
            Style::Assigned if is_code(&text[value.clone()]) => {}
            Style::Assigned => self.judge(role, label, value),
            Style::Number if matches!(role, Role::Secret | Role::Pin) => {
                if text[value.clone()].iter().all(u8::is_ascii_digit) {
                    self.judge(role, label, value);
                }
            }
            Style::Number => {}
            Style::Line | Style::Word if is_code(&text[first_word()]) => {}
            Style::Word if text[value.clone()].starts_with(b"(") => {}
            Style::Line if role == Role::Cookies || !is_random(&text[first_word()]) => {
                self.judge(role, label, value);
            }
            Style::Word if role == Role::Cookies => self.judge(role, label, value),
            Style::Line | Style::Word => {
                let mut word = first_word();
                let mut last = word.clone();
                if values::is_one_of(&text[word.clone()], SCHEMES) && word.end < value.end {
                    last = fields::word(&text[..value.end], word.end + 1);
                    word.end = last.end;
                }
                match field.style {
                    _ if values::is_plain(&text[last]) => {}
                    Style::Line => self.judge(role, label, word),
                    _ => self.guess(role, label, word),
                }
            }
            Style::Joined if text[..field.name.start].ends_with(b":") => {}
            Style::Joined if matches!(role, Role::Secret | Role::Token) => {
                let is_odd = values::is_odd(&text[value.clone()]);
                self.judge(if is_odd { role } else { Role::Key }, label, value);
            }
            Style::Joined => {}
            Style::List if text[fields::blank_end(text, value.start)..].starts_with(b"{") => {
                let mut open = fields::blank_end(text, value.start);
                while text.get(open) == Some(&b'{') {
                    self.members(role, &label, open + 1);
                    let close = run_end(text, open + 1, |byte| byte != b'}' && byte != b'{');
                    if !text[close..].starts_with(b"},") {
                        break;
                    }
                    open = fields::blank_end(text, close + 2);
                }
            }
            Style::List
                if !text[..value.start].ends_with(b"[")
                    && fields::items(text, value.start).next().is_none() =>
            {
                let next = fields::word(text, fields::blank_end(text, value.start));
                if text[next.clone()].ends_with(b":") {
                    self.members(role, &label, value.start);
                } else if matches!(role, Role::Secret | Role::Token | Role::Key)
                    && !text[next.clone()].contains(&b'=')
                {
                    self.judge(Role::Key, label, next);
                }
            }
            Style::List => {
                let known = self.finds.len();
                for item in fields::items(text, value.start) {
                    self.read_to = self.read_to.max(item.end);
                    // `[secret]` stands for a value, and OAuth's scopes are listed under their scheme.
                    let is_note =
                        text[..item.start].ends_with(b"[") && values::is_plain(&text[item.clone()]);
                    if !is_note && !values::is_scope(&text[item.clone()]) {
                        self.judge(role, label.clone(), item);
                    }
                }
                if self.finds.len() > known {
                    // One code of a batch may happen to read like a word.
                    let items: Vec<_> = fields::items(text, value.start).collect();
                    if items.len() > self.finds.len() - known && issued::is_batch(text, &items) {
                        (items.into_iter()).for_each(|item| self.add(item, label.clone()));
                    }
                    self.lists.push(field.name.start..self.found_to);
                }
            }
            Style::Object => self.members(role, &label, value.start),
        }
    }

    /// The members of an object that is named like a credential: `"secret": {"value": …}`.
    pub fn members(&mut self, role: Role, label: &Label, start: usize) {
        // Members with a name of their own are still to be judged by it.
        let found_to = self.found_to;
        let is_list = role == Role::Doubtful && label.name(self.text).ends_with('s');
        let holds_keys = matches!(role, Role::Secret | Role::Key | Role::Token)
            || is_list && !context::is_in_web_key(self.text, start);
        for member in context::members(self.text, start) {
            let name = Name::new(&self.text[member.name.clone()]);
            if name.is_generic()
                || name.as_str() == "code" && label.name(self.text).ends_with("odes")
            {
                self.judge(role, label.clone(), member.value);
            } else if role == Role::Cookies {
                self.cookie(member.name, member.value);
            } else if name.as_str() == "id"
                && member.value.len() == 32
                && label.name(self.text) == "token"
            {
                self.judge(Role::Session, label.clone(), member.value);
            } else if holds_keys && name.role() == Role::Ordinary && !name.describes() {
                // In a map of tokens by their use, a UUID is a token too.
                let is_map = label.name(self.text).ends_with("okens");
                let role = if is_map { Role::Key } else { Role::Session };
                self.judge(role, Label::Written(member.name), member.value);
            }
        }
        self.found_to = found_to;
    }

    /// Like [`judge`](Self::judge), for a value in a sentence. Anyone can write "token" before a
    /// commit's id, so it is masked only here.
    pub fn guess(&mut self, role: Role, label: Label, value: Range<usize>) {
        let known = self.finds.len();
        self.judge(role, label, value);
        self.finds[known..]
            .iter_mut()
            .for_each(|find| find.is_distinct = false);
    }

    /// Adds the credential in `value`, if a name of this `role` makes it one. A scheme and the
    /// names of cookies are left out, since they help to debug.
    pub fn judge(&mut self, role: Role, label: Label, value: Range<usize>) {
        let text = &self.text[..value.end];
        let start = fields::blank_end(text, value.start);
        let value = start..start + text[start..].trim_ascii_end().len();
        if role == Role::Cookies && text[value.clone()].contains(&b'=') {
            return self.cookies(value);
        }
        let scheme = start..run_end(text, start, |byte| marks::in_run(byte) || byte == b'.');
        if text.get(scheme.end) == Some(&b' ') && !matches!(role, Role::Paging | Role::Ordinary) {
            let rest = fields::blank_end(text, scheme.end).min(value.end)..value.end;
            let credential = &text[rest.clone()];
            let is_known = values::is_one_of(&text[scheme], SCHEMES);
            let is_strong = matches!(role, Role::Secret | Role::Token);
            let is_one = !credential.contains(&b' ') || credential.contains(&b'=');
            let is_caption = values::is_one_of(
                credential,
                &[
                    "token",
                    "tokens",
                    "auth",
                    "authentication",
                    "header",
                    "scheme",
                ],
            );
            if is_known && is_strong && is_one {
                if !is_placeholder(credential) && !is_caption {
                    self.add(rest, label);
                }
                return;
            }
            if matches!(role, Role::Token | Role::Key)
                && (fits(Role::Key, credential)
                    || credential.contains(&b':') && is_random(credential) && role == Role::Token)
            {
                return self.add(rest, label);
            }
        }
        // JSON in a string is judged field by field.
        let is_document = matches!(text[value.clone()], [b'{', b'\\' | b'"', ..]);
        if !is_document && fits(role, &text[value.clone()]) {
            self.add(value, label);
        }
    }

    fn cookies(&mut self, list: Range<usize>) {
        let text = &self.text[..list.end];
        let mut start = list.start;
        while start < list.end {
            let end = run_end(text, start, |byte| byte != b';');
            let name = fields::blank_end(text, start)..run_end(&text[..end], start, |b| b != b'=');
            if name.end < end {
                self.cookie(name.clone(), name.end + 1..end);
            }
            start = end + 1;
        }
        self.found_to = self.found_to.max(list.end);
    }

    /// Any cookie may hold a session, so only one that is clearly a setting stays.
    fn cookie(&mut self, name: Range<usize>, value: Range<usize>) {
        let (written, bytes) = (&self.text[name.clone()], &self.text[value.clone()]);
        let attributes = [
            "path", "domain", "expires", "max-age", "samesite", "priority",
        ];
        let words = Name::new(written);
        let is_number =
            bytes.len() >= 8 && bytes.iter().all(u8::is_ascii_digit) && !words.describes();
        let is_odd = values::is_odd(bytes) && !bytes.iter().any(|byte| b"%.".contains(byte));
        let is_opaque = is_number || is_odd || is_random(bytes);
        let is_named = !matches!(words.role(), Role::Ordinary | Role::Paging);
        if (is_opaque || is_named)
            && !values::is_one_of(written, &attributes)
            && !is_placeholder(bytes)
        {
            let is_distinct =
                is_named || is_random(bytes) && (words.as_str() == "id" || !words.describes());
            self.finds.push(Find {
                value,
                label: Label::Written(name),
                is_distinct,
            });
        }
    }
}

/// Whether a value without quotes is an expression: `response.token`, `getToken()`.
fn is_code(value: &[u8]) -> bool {
    let path = &value[..run_end(value, 0, |b| b.is_ascii_alphabetic() || b"_.".contains(&b))];
    let is_call = matches!(value.get(path.len()), Some(b'(' | b'['));
    let is_member = path.len() == value.len() && path.contains(&b'.') && {
        let name = Name::new(path.rsplit(|byte| *byte == b'.').next().unwrap_or_default());
        name.role() != Role::Ordinary || name.needs_context()
    };
    path.len() >= 3
        && !is_random(path)
        && (is_member
            || is_call && (path.contains(&b'.') || matches!(value.last(), Some(b')' | b'('))))
        || matches!(value, b"await" | b"new")
}
