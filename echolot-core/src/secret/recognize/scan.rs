//! One pass over a text, which judges each place that the prefilter marks.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::fields::{self, Field, Style};
use super::marks::{self, Mark, in_run};
use super::names::{self, Name, Role};
use super::prose::{self, Argument};
use super::shapes::{self, Shape};
use super::values::{self, fits, is_placeholder, is_random, run_end, run_start};
use super::{Find, Label, context};

/// Inside a value that was read and is no credential, a field is first judged by this much.
/// Otherwise `code=code=…` would take quadratic time.
const MAX_PEEK: usize = 512;

/// What stands before the credential in an `Authorization` header.
#[rustfmt::skip]
const SCHEMES: &[&str] = &[
    "bearer", "basic", "digest", "token", "oauth", "apikey", "api-key", "bot", "dpop", "negotiate",
    "ntlm", "hawk", "ssws", "sharedkey", "aws4-hmac-sha256",
];

#[derive(Clone, Copy)]
enum Clue {
    PrivateKey,
    Option,
    Password,
    EscapedSeparator,
    Part,
    Attribute,
    Argument,
    DataSource,
}

/// What the marks do not show. They are few, which keeps the vectorized searcher.
const CLUES: &[(&str, Clue)] = &[
    ("-----BEGIN", Clue::PrivateKey),
    (" --", Clue::Option),
    ("\"--", Clue::Option),
    (" -u", Clue::Option),
    (" -U", Clue::Option),
    (" -p", Clue::Option),
    (" -a", Clue::Option),
    (" -b", Clue::Option),
    (" -t", Clue::Option),
    (" -k", Clue::Option),
    (" -w", Clue::Option),
    (" -P", Clue::Option),
    ("repass ", Clue::Password),
    ("ssword ", Clue::Password),
    ("SSWORD ", Clue::Password),
    ("FIED BY ", Clue::Password),
    ("%3D", Clue::EscapedSeparator),
    ("%3A", Clue::EscapedSeparator),
    ("\\u003d", Clue::EscapedSeparator),
    ("-data; name=", Clue::Part),
    ("ssword Type=", Clue::Attribute),
    ("ssword\",", Clue::Argument),
    ("ssword',", Clue::Argument),
    ("SSWORD\",", Clue::Argument),
    ("SSWORD',", Clue::Argument),
    ("auth=(", Clue::Argument),
    ("BasicAuth(", Clue::Argument),
    ("@tcp(", Clue::DataSource),
];

static CLUE_FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    let builder = builder.match_kind(MatchKind::LeftmostLongest);
    builder.build(CLUES.iter().map(|(clue, _)| clue)).ok()
});

pub(super) struct Scan<'a> {
    text: &'a [u8],
    pub finds: Vec<Find>,
    /// The lists that hold a find. An item is known only together with the list's name.
    pub lists: Vec<Range<usize>>,
    /// Marks before this lie in a credential that was found.
    found_to: usize,
    /// Marks before this lie in a value that was read.
    read_to: usize,
}

impl<'a> Scan<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            finds: Vec::new(),
            lists: Vec::new(),
            found_to: 0,
            read_to: 0,
        }
    }

    pub fn run(&mut self) {
        let text = self.text;
        marks::each_mark(text, |mark, at| match mark {
            Mark::Separator => {
                let name = &text[..fields::name_end(text, at)];
                let name = match name {
                    [.., b'0'..=b'9'] => &name[..run_start(text, name.len(), 4, is_numbering)],
                    _ => name,
                };
                if matches!(text[at..], [b':', b'/' | b'\\', b'/', ..]) {
                    self.address(at);
                } else if names::may_have_role(name) {
                    self.field(at..at + 1);
                }
            }
            // Most runs are ids in JSON, whose name the separator has dealt with.
            Mark::Run => match text[..at] {
                [.., b'a'..=b'z', b'a'..=b'z', b'a'..=b'z', b'"', b':', b'"']
                | [
                    ..,
                    b'a'..=b'z',
                    b'a'..=b'z',
                    b'a'..=b'z',
                    b'"',
                    b':',
                    b' ',
                    b'"',
                ]
                | [.., b'i', b'd', b'"', b':', b'"']
                    if !shapes::may_begin(&text[at..]) => {}
                _ => self.long_run(at),
            },
        });
        (self.found_to, self.read_to) = (0, 0);
        for clue in CLUE_FINDER.iter().flat_map(|finder| finder.find_iter(text)) {
            if clue.end() > self.found_to {
                self.clue(CLUES[clue.pattern().as_usize()].1, clue.range());
            }
        }
    }

    fn add(&mut self, value: Range<usize>, label: Label) {
        self.found_to = self.found_to.max(value.end);
        self.finds.push(Find {
            value,
            label,
            is_distinct: true,
        });
    }

    fn add_shape(&mut self, shape: Option<Shape>) -> bool {
        shape.is_some_and(|(value, name)| {
            self.add(value, Label::Kind(name));
            true
        })
    }

    #[inline(never)]
    fn address(&mut self, colon: usize) {
        if colon >= self.found_to {
            self.add_shape(shapes::in_address(self.text, colon));
        }
    }

    fn clue(&mut self, clue: Clue, place: Range<usize>) {
        let text = self.text;
        match clue {
            Clue::PrivateKey => {
                self.add_shape(shapes::private_key(text, place.start));
            }
            Clue::Option if text[place.start + 1..].starts_with(b"-----BEGIN") => {
                self.add_shape(shapes::private_key(text, place.start + 1));
            }
            Clue::Option => match prose::option(text, place.start + 1) {
                Some(Argument::Named(role, name, value)) => {
                    // "Use --token to sign in" is help, not a command.
                    let help = ["to", "or", "and", "is", "for", "option", "flag"];
                    if !values::is_one_of(&text[value.clone()], &help) {
                        self.judge(role, Label::Written(name), value);
                    }
                }
                Some(Argument::Login(value, name)) => self.add(value, Label::Kind(name)),
                None => {}
            },
            Clue::Password => {
                let near = &text[..text.len().min(place.end + MAX_PEEK)];
                self.add_shape(prose::spoken_password(near, place.end).map(|it| (it, "password")));
            }
            Clue::EscapedSeparator => {
                if names::may_have_role(&text[..fields::name_end(text, place.start)]) {
                    self.field(place);
                }
            }
            Clue::Argument => {
                let near = &text[..text.len().min(place.end + MAX_PEEK)];
                let comma = run_end(near, place.end - 1, |byte| byte != b',');
                if comma < near.len()
                    && let Some(value) = prose::second_argument(near, comma)
                {
                    self.judge(Role::Secret, Label::Kind("password"), value);
                }
            }
            Clue::DataSource => {
                self.add_shape(shapes::in_data_source(text, place.start));
            }
            Clue::Part => self.part(place.end),
            Clue::Attribute => {
                let near = &text[..text.len().min(place.end + MAX_PEEK)];
                let tag_end = near
                    .len()
                    .min(run_end(near, place.end, |byte| byte != b'>') + 1);
                if let Some(value) = fields::element_content(near, tag_end) {
                    self.judge(Role::Secret, Label::Kind("password"), value);
                }
            }
        }
    }

    /// The part of a multipart body whose quoted name begins at `at`.
    fn part(&mut self, at: usize) {
        let text = self.text;
        let Some((name, end)) = fields::quoted(text, at, false) else {
            return;
        };
        let breaks: [&[u8]; 3] = [b"\r\n\r\n", b"\n\n", b"\\r\\n\\r\\n"];
        if let Some(blank) = breaks.into_iter().find(|it| text[end..].starts_with(it)) {
            let start = end + blank.len();
            let value = start..run_end(text, start, |byte| {
                ![b'\r', b'\n', blank[0]].contains(&byte)
            });
            self.judge(
                Name::new(&text[name.clone()]).role(),
                Label::Written(name),
                value,
            );
        }
    }

    #[inline(never)]
    fn long_run(&mut self, start: usize) {
        if start < self.found_to {
            return;
        }
        let text = self.text;
        let start = start + fields::escape_rest(text, start);
        // A prefix may end in a dot, and a token's first part may be short.
        let dotted = match text[..start] {
            [.., b'.'] => run_start(text, start, 40, |byte| in_run(byte) || byte == b'.'),
            _ => start,
        };
        let starts = [dotted, start].into_iter();
        if let Some((value, name)) = starts
            .filter(|&at| shapes::may_begin(&text[at..]))
            .find_map(|at| shapes::at(text, at))
        {
            if name != "jwt"
                || self
                    .name_of(value.start)
                    .is_none_or(|it| it.role() != Role::Paging)
            {
                self.add(value, Label::Kind(name));
            }
            return;
        }
        let unquoted = run_start(text, dotted, 2, |byte| b"\"'`\\".contains(&byte));
        match text[..unquoted] {
            [.., b'0'..=b'9', b':'] if self.add_shape(shapes::bot_token(text, start)) => {}
            [.., b'/'] if prose::follows_granting_segment(text, dotted) => {
                let end = run_end(text, start, |byte| in_run(byte) || byte == b'.');
                self.judge(Role::Doubtful, Label::Kind("token"), dotted..end);
            }
            [.., b' ' | b'\t' | b':' | b'=' | b','] => self.after_words(dotted),
            // Base64 may have these before its first long run.
            [.., b'+' | b'/'] => {
                let start = run_start(text, start, 40, |b| {
                    b.is_ascii_alphanumeric() || b"+/".contains(&b)
                });
                if start >= self.found_to && text[..start].ends_with(b" ") {
                    self.after_words(start);
                }
            }
            [.., b'"', b'>'] => {
                if let Some(name) = fields::tag_before(text, start)
                    && let Some(value) = fields::element_content(text, start)
                    && let role @ (Role::Secret | Role::Token | Role::Key) =
                        Name::new(&text[name.clone()]).role()
                {
                    self.judge(role, Label::Written(name), value);
                }
            }
            [.., b'%', b'2', b'0'] if text[..unquoted - 3].ends_with(b"Bearer") => {
                self.judge(
                    Role::Key,
                    Label::Kind("token"),
                    start..marks::end_of_run(text, start),
                );
            }
            _ => {}
        }
    }

    /// The separator before the value at `start`.
    fn separator_before(&self, start: usize) -> Option<usize> {
        let end = run_start(self.text, start, 4, |byte| b" \"'\\".contains(&byte));
        matches!(self.text[..end], [.., b':' | b'=']).then(|| end - 1)
    }

    fn name_of(&self, value: usize) -> Option<Name> {
        let name = fields::name_before(self.text, self.separator_before(value)?);
        Some(Name::new(&self.text[name]))
    }

    /// A long run whose name, if it has one, the separators did not show.
    fn after_words(&mut self, start: usize) {
        let text = self.text;
        let value = || {
            if let Some(quote @ (b'"' | b'\'')) = text[..start].last() {
                return start..run_end(text, start, |byte| {
                    byte != *quote && byte != b'\\' && byte > b' '
                });
            }
            let end = run_end(text, start, |byte| {
                in_run(byte) || b"+/=.~|:%".contains(&byte)
            });
            start..run_start(text, end, end - start, |byte| byte == b'.' || byte == b':')
        };
        if start < self.read_to && self.read_to - start > MAX_PEEK && text[start - 1] != b' ' {
            return;
        }
        let scheme = &text[start.saturating_sub("Bearer ".len())..start];
        if scheme.eq_ignore_ascii_case(b"Bearer ") {
            let value = value();
            if text[value.clone()].iter().any(u8::is_ascii_digit) || is_random(&text[value.clone()])
            {
                self.judge(Role::Secret, Label::Kind("token"), value);
            }
        } else if scheme.ends_with(b"Basic ") && values::is_basic_login(&text[value()]) {
            self.add(value(), Label::Kind("token"));
        } else if let Some(separator) = self.separator_before(start) {
            let place = fields::name_before(text, separator);
            let name = Name::new(&text[place.clone()]);
            let is_private_part = matches!(
                &text[place.clone()],
                b"d" | b"p" | b"q" | b"dp" | b"dq" | b"qi" | b"k"
            );
            if is_private_part && context::is_in_web_key(text, start) {
                self.add(value(), Label::Kind("private_key"));
            } else if name.inner_role() != Role::Ordinary {
                self.judge(Role::Doubtful, Label::Written(place), value());
            } else if matches!(name.as_str(), "is" | "provided")
                && let Some((role, name)) = prose::named_before(text, start)
            {
                self.judge(role, Label::Written(name), value());
            }
        } else if let Some((role, name)) = self.listed_after_name(start) {
            self.judge(role, Label::Written(name), value());
        } else if let Some((role, name)) = prose::named_before(text, start) {
            self.judge(role, Label::Written(name), value());
        }
    }

    /// The name of a pair that is written as a list or as arguments: `["X-Api-Key", "…"]`.
    fn listed_after_name(&self, start: usize) -> Option<(Role, Range<usize>)> {
        let text = self.text;
        let comma = run_start(text, start, 4, |byte| b" \"'\\".contains(&byte));
        let name = fields::name_before(text, text[..comma].strip_suffix(b",")?.len());
        let open = run_start(text, name.start, 2, |byte| b"\"'\\".contains(&byte));
        let is_first =
            open < name.start && matches!(text[..open], [.., b'[' | b'('] | [.., b'(', b' ']);
        is_first.then(|| (Name::new(&text[name.clone()]).role(), name))
    }

    #[inline(never)]
    fn field(&mut self, separator: Range<usize>) {
        if separator.start < self.found_to {
            return;
        }
        let text = self.text;
        let name = Name::new(&text[fields::name_before(text, separator.start)]);
        let role = name.role();
        let is_pair = role == Role::Ordinary
            && (matches!(name.last_word(), "value" | "values" | "val")
                || name.as_str() == "string" && text[separator.start] == b'>');
        let role = match name.as_str() {
            "plaintext" | "plain_text" | "encoded" | "base" | "result" => Role::Doubtful,
            "data" | "string_data" if context::is_in_stored_secret(text, separator.start) => {
                Role::Key
            }
            _ => role,
        };
        if matches!(role, Role::Ordinary | Role::Paging) && !is_pair {
            return;
        }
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
            // JSON-RPC logins return a session of this length; a longer result is a hash.
            Role::Doubtful if name.as_str() == "result" && field.value.len() != 32 => return,
            Role::Doubtful
                if name.as_str() == "base" && !text[field.name.clone()].ends_with(b"32") =>
            {
                return;
            }
            Role::Doubtful if field.style == Style::Assigned && name.last_word() == "key" => {
                (Role::Key, field.name.clone())
            }
            Role::Ordinary if field.style == Style::Number => return,
            Role::Ordinary => match context::of_pair(text, &field) {
                Some(named) => named,
                None => return,
            },
            Role::Signature if text[separator.start] == b':' || text[separator.start] == b'>' => {
                return;
            }
            role => (role, field.name.clone()),
        };
        let known = self.finds.len();
        self.judge_field(role, Label::Written(label), &field);
        let is_bare = matches!(name.as_str(), "token" | "key");
        if is_bare
            && self.finds.len() > known
            && context::parent(text, field.name.start).is_some_and(|it| it.is_paging())
        {
            self.finds.truncate(known);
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
            Style::Line if role == Role::Cookies || !is_random(&text[first_word()]) => {
                self.judge(role, label, value);
            }
            Style::Word if role == Role::Cookies => self.judge(role, label, value),
            Style::Line | Style::Word => {
                let mut word = first_word();
                if values::is_one_of(&text[word.clone()], SCHEMES) && word.end < value.end {
                    word.end = fields::word(&text[..value.end], word.end + 1).end;
                }
                if !values::is_plain(&text[word.clone()]) {
                    self.judge(role, label, word);
                }
            }
            Style::Joined if text[..field.name.start].ends_with(b":") => {}
            Style::Joined if matches!(role, Role::Secret | Role::Token) => {
                self.judge(Role::Key, label, value);
            }
            Style::Joined => {}
            Style::List if text[fields::blank_end(text, value.start)..].starts_with(b"{") => {
                self.members(role, &label, fields::blank_end(text, value.start) + 1);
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
                    self.judge(role, label.clone(), item);
                }
                if self.finds.len() > known {
                    self.lists.push(field.name.start..self.found_to);
                }
            }
            Style::Object => self.members(role, &label, value.start),
        }
    }

    /// The members of an object that is named like a credential: `"secret": {"value": …}`.
    fn members(&mut self, role: Role, label: &Label, start: usize) {
        // Members with a name of their own are still to be judged by it.
        let found_to = self.found_to;
        for member in context::members(self.text, start) {
            let name = Name::new(&self.text[member.name.clone()]);
            if name.is_generic() {
                self.judge(role, label.clone(), member.value);
            } else if role == Role::Cookies {
                self.cookie(member.name, member.value);
            } else if matches!(role, Role::Secret | Role::Key | Role::Token)
                && name.role() == Role::Ordinary
                && !name.describes()
            {
                self.judge(Role::Session, Label::Written(member.name), member.value);
            }
        }
        self.found_to = found_to;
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
        let scheme = start..marks::end_of_run(text, start);
        if text.get(scheme.end) == Some(&b' ') && !matches!(role, Role::Paging | Role::Ordinary) {
            let rest = fields::blank_end(text, scheme.end).min(value.end)..value.end;
            let credential = &text[rest.clone()];
            let is_known = values::is_one_of(&text[scheme], SCHEMES);
            let is_strong = matches!(role, Role::Secret | Role::Token);
            let is_one = !credential.contains(&b' ') || credential.contains(&b'=');
            let is_caption = values::is_one_of(credential, &["token", "auth", "authentication"]);
            if is_known && is_strong && is_one {
                if !is_placeholder(credential) && !is_caption {
                    self.add(rest, label);
                }
                return;
            }
            if role == Role::Token && fits(Role::Key, credential) {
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
        let has = |test: fn(&u8) -> bool| bytes.iter().any(test);
        let fewest = if has(u8::is_ascii_alphabetic) { 6 } else { 8 };
        let is_opaque = bytes.len() >= fewest && has(u8::is_ascii_digit) || is_random(bytes);
        let words = Name::new(written);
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

/// Whether `byte` belongs to the number of `key1` or `token_2`.
fn is_numbering(byte: u8) -> bool {
    byte.is_ascii_digit() || b"_- ".contains(&byte)
}

/// Whether a value without quotes is an expression: `response.token`, `getToken()`.
fn is_code(value: &[u8]) -> bool {
    let path = &value[..run_end(value, 0, |b| b.is_ascii_alphabetic() || b"_.".contains(&b))];
    let is_call = matches!(value.get(path.len()), Some(b'(' | b'['));
    let is_member = path.len() == value.len() && path.contains(&b'.');
    path.len() >= 3
        && !is_random(path)
        && (is_member
            || is_call && (path.contains(&b'.') || matches!(value.last(), Some(b')' | b'('))))
        || matches!(value, b"await" | b"new")
}
