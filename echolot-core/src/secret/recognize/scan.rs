//! One pass over a text, which judges each place that the prefilter marks.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::memmem::Finder;

use super::fields;
use super::marks::{self, Mark, in_run};
use super::names::{self, Name, Role};
use super::prose::{self, Argument};
use super::shapes::{self, Shape};
use super::values::{self, is_random, run_end, run_start};
use super::{Find, Label, context};

/// Inside a value that was read and is no credential, a field is first judged by this much.
/// Otherwise `code=code=…` would take quadratic time.
pub(super) const MAX_PEEK: usize = 512;

#[derive(Clone, Copy)]
enum Clue {
    PrivateKey,
    Option,
    Password,
    EscapedSeparator,
    Part,
    Argument,
    DataSource,
    Block,
    Codes,
    OracleLogin,
}

/// What the marks do not show. They are few and none is short, which keeps the vectorized searcher
/// from stopping in vain.
const CLUES: &[(&str, Clue)] = &[
    ("-----BEGIN", Clue::PrivateKey),
    ("ecret ", Clue::Password),
    ("sswd ", Clue::Password),
    ("hrase ", Clue::Password),
    ("unity ", Clue::Password),
    ("repass ", Clue::Password),
    ("ssword ", Clue::Password),
    ("SSWORD ", Clue::Password),
    ("FIED BY ", Clue::Password),
    ("\\u003d", Clue::EscapedSeparator),
    ("-data; name=", Clue::Part),
    ("ssword(", Clue::Password),
    ("o-SecureString ", Clue::Password),
    ("ssword\",", Clue::Argument),
    ("ssword',", Clue::Argument),
    ("SSWORD\",", Clue::Argument),
    ("SSWORD',", Clue::Argument),
    ("auth=(", Clue::Argument),
    ("BasicAuth(", Clue::Argument),
    ("@tcp(", Clue::DataSource),
    ("oracle:thin:", Clue::OracleLogin),
    ("very codes", Clue::Codes),
    ("very Codes", Clue::Codes),
    ("ckup codes", Clue::Codes),
    ("ckup Codes", Clue::Codes),
    ("okens {", Clue::Block),
    ("sqlplus ", Clue::OracleLogin),
];

static CLUE_FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    let builder = builder.match_kind(MatchKind::LeftmostLongest);
    // The vectorized searcher does the work. Tables for the automaton would only delay the start.
    builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
    builder.build(CLUES.iter().map(|(clue, _)| clue)).ok()
});

/// Clues that are too short for that. Each stands for three bytes.
static SHORT_CLUES: LazyLock<[(Finder<'static>, Clue); 3]> = LazyLock::new(|| {
    [
        (Finder::new(" -"), Clue::Option),
        (Finder::new("\"--"), Clue::Option),
        (Finder::new("%3"), Clue::EscapedSeparator),
    ]
});

pub(super) struct Scan<'a> {
    pub text: &'a [u8],
    pub finds: Vec<Find>,
    /// The lists that hold a find. An item is known only together with the list's name.
    pub lists: Vec<Range<usize>>,
    /// Marks before this lie in a credential that was found.
    pub found_to: usize,
    /// Marks before this lie in a value that was read.
    pub read_to: usize,
    /// Keys that were met, with their quotes, and their roles. A document repeats a few keys.
    pub keys: Vec<(&'a [u8], Name, Option<Role>)>,
}

impl<'a> Scan<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            finds: Vec::new(),
            lists: Vec::new(),
            found_to: 0,
            read_to: 0,
            keys: Vec::new(),
        }
    }

    pub fn run(&mut self) {
        let text = self.text;
        marks::each_mark(text, |mark, at| match mark {
            Mark::Separator if is_ordinary_json_key(text, at) => {}
            Mark::Separator => self.separator(at),
            Mark::Run if follows_json_key(&text[..at]) && !shapes::may_begin(&text[at..]) => {}
            Mark::Run => self.long_run(at),
        });
        let clues = CLUE_FINDER.iter().flat_map(|finder| finder.find_iter(text));
        self.follow(clues.map(|it| (CLUES[it.pattern().as_usize()].1, it.range())));
        for (finder, clue) in &*SHORT_CLUES {
            self.follow(finder.find_iter(text).map(|at| (*clue, at..at + 3)));
        }
    }

    fn follow(&mut self, clues: impl Iterator<Item = (Clue, Range<usize>)>) {
        (self.found_to, self.read_to) = (0, 0);
        for (clue, place) in clues {
            if self.found_to < place.end && place.end < self.text.len() {
                self.clue(clue, place);
            }
        }
    }

    #[inline(never)]
    fn separator(&mut self, at: usize) {
        let text = self.text;
        match text[at..] {
            [b':', b'/' | b'\\', b'/', ..] => self.address(at),
            [b'=', ..] if text[..at].ends_with(b"&p") => self.short_password(at),
            // A time of day.
            [b':', b'0'..=b'5', b'0'..=b'9', ..]
                if matches!(text[..at], [.., b'0'..=b'5', b'0'..=b'9']) => {}
            _ if names::may_have_role(&text[..fields::name_end(text, at)]) => {
                self.field(at..at + 1)
            }
            _ => {}
        }
        if text[at] == b'>' && text[..at].ends_with(b"\"") {
            self.element(at + 1);
        }
    }

    pub fn add(&mut self, value: Range<usize>, label: Label) {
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

    /// The `p` of `u=ann&p=…`.
    fn short_password(&mut self, at: usize) {
        let text = &self.text[..self.text.len().min(at + MAX_PEEK)];
        let before = &text[at.saturating_sub(80)..at];
        if ["?u=", "&u=", "user"]
            .iter()
            .any(|it| values::contains(before, it))
            && let Some(field) = fields::field_at(text, at..at + 1)
            && !values::is_plain(&text[field.value.clone()])
        {
            self.judge(Role::Secret, Label::Kind("password"), field.value);
        }
    }

    fn address(&mut self, colon: usize) {
        if colon >= self.found_to {
            self.add_shape(shapes::in_address(self.text, colon));
        }
    }

    /// The element whose opening tag, which has attributes, ends at `start`.
    #[inline(never)]
    fn element(&mut self, start: usize) {
        let text = self.text;
        if let Some(name) = fields::tag_before(text, start)
            && names::may_have_role(&text[name.clone()])
            && let role @ (Role::Secret | Role::Token | Role::Key) =
                Name::new(&text[name.clone()]).role()
            && let Some(value) = fields::element_content(text, start)
        {
            self.judge(role, Label::Written(name), value);
        }
    }

    fn clue(&mut self, clue: Clue, place: Range<usize>) {
        let text = self.text;
        match clue {
            Clue::PrivateKey => {
                self.add_shape(shapes::private_key(text, place.start));
            }
            // A list's dash or a negative number.
            Clue::Option if !matches!(text[place.end - 1], b'-' | b'a'..=b'z' | b'A'..=b'Z') => {}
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
                if let Some(value) = prose::spoken_password(near, place.end) {
                    self.guess(Role::Secret, Label::Kind("password"), value);
                }
            }
            Clue::EscapedSeparator => {
                let separates = matches!(text[place.end - 1], b'A' | b'D' | b'd');
                if separates && names::may_have_role(&text[..fields::name_end(text, place.start)]) {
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
            Clue::OracleLogin => {
                self.add_shape(shapes::in_oracle_login(text, place.end));
            }
            Clue::Block => self.members(Role::Key, &Label::Kind("tokens"), place.end),
            Clue::Codes => {
                for code in prose::listed_codes(text, place.end) {
                    self.guess(Role::Secret, Label::Kind("recovery_code"), code);
                }
            }
            Clue::Part => self.part(place.end),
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
                self.judge(Role::Session, Label::Kind("token"), dotted..end);
            }
            [.., b' ' | b'\t' | b':' | b'=' | b',']
            | [.., b':', b'\n']
            | [.., b':', b'\n', b'\n'] => self.after_words(dotted),
            // Base64 may have these before its first long run.
            [.., b'+' | b'/'] => {
                let start = run_start(text, start, 40, |b| {
                    b.is_ascii_alphanumeric() || b"+/".contains(&b)
                });
                let begins_word = matches!(text[..start], [.., b' ' | b'"' | b'\'']);
                if start >= self.found_to && begins_word && !follows_json_key(&text[..start]) {
                    self.after_words(start);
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

    pub fn name_of(&self, value: usize) -> Option<Name> {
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
            // In an env file, what is neither hex nor called an id is a key, whatever its name.
            let is_setting = || {
                let has = |range: Range<usize>, test: fn(&u8) -> bool| text[range].iter().any(test);
                text[separator] == b'='
                    && matches!(text[..place.start], [] | [.., b'\n'])
                    && place.len() > 2
                    && !has(place.clone(), u8::is_ascii_lowercase)
                    && name.role() == Role::Ordinary
                    && !name.describes()
                    && has(value(), u8::is_ascii_lowercase)
                    && has(value(), u8::is_ascii_uppercase)
            };
            let is_private_part = matches!(
                &text[place.clone()],
                b"d" | b"p" | b"q" | b"dp" | b"dq" | b"qi" | b"k"
            );
            if is_private_part && context::is_in_web_key(text, start) {
                self.add(value(), Label::Kind("private_key"));
            } else if name.inner_role() != Role::Ordinary
                || is_setting()
                || text[separator] == b'=' && matches!(name.as_str(), "k" | "t" | "tk" | "ak")
            {
                self.judge(Role::Doubtful, Label::Written(place), value());
            } else if matches!(name.as_str(), "is" | "provided")
                && let Some((role, name)) = prose::named_before(text, start)
            {
                self.guess(role, Label::Written(name), value());
            }
        } else if values::contains(
            &text[run_start(text, start, 64, |b| b != b'\n')..start],
            "-Protocol: ",
        ) {
            // A browser cannot set other headers on a WebSocket, so keys travel in this one.
            self.judge(Role::Doubtful, Label::Kind("token"), value());
        } else if let Some((role, name)) = self.listed_after_name(start) {
            self.judge(role, Label::Written(name), value());
        } else if let Some((role, name)) = prose::named_before(text, start) {
            self.guess(role, Label::Written(name), value());
        } else if !matches!(text[start - 1], b'"' | b',') && prose::is_announced(text, start) {
            let value = value();
            let has = |test: fn(&u8) -> bool| text[value.clone()].iter().any(test);
            let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
            if value.len() >= 20 && (is_mixed || value.len() == 32) {
                self.guess(Role::Session, Label::Kind("token"), value);
            }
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
        let role = match Name::new(&text[name.clone()]).role() {
            // It may as well be a list of names: `["password", "client_credentials"]`.
            Role::Secret | Role::Token => Role::Key,
            role => role,
        };
        is_first.then_some((role, name))
    }
}

/// Whether a string begins here whose name is in lower case. Most runs are such ids, and the
/// separator has dealt with their name.
#[inline(always)]
fn follows_json_key(before: &[u8]) -> bool {
    let ([name @ .., b'"', b':', b'"'] | [name @ .., b'"', b':', b' ', b'"']) = before else {
        return false;
    };
    matches!(
        name,
        [.., b'a'..=b'z', b'a'..=b'z', b'a'..=b'z'] | [.., b'i' | b'I', b'd']
    )
}

/// Whether the separator at `at` follows a JSON key that can have no role, as nearly all do.
#[inline(always)]
fn is_ordinary_json_key(text: &[u8], at: usize) -> bool {
    let before = text
        .get(at.wrapping_sub(5)..)
        .and_then(<[u8]>::first_chunk::<6>);
    matches!(before, Some([name @ .., b'"', b':']) if name[3].is_ascii_lowercase() && !names::may_have_role(name))
}
