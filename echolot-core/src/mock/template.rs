//! The templates of mocks. They reach the request and fake data, and nothing else.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::de::IgnoredAny;

use super::message::Asked;
use super::router::segments;
use super::{MockError, RuleSource};
use crate::hint::Hint;
use crate::template::{Expression, Generator, JsonPosition, choice, json_escaped, token_at};

const MAX_BYTES: usize = 16 << 20;
const MAX_REPEAT: u64 = 10_000;
const MAX_ROUNDS: usize = 2_000_000;
const MAX_NESTING: usize = 32;

/// How values are escaped.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flavor {
    Text,
    Json,
    Markup,
}

impl Flavor {
    pub fn of(content_type: &str) -> Self {
        match content_type.to_ascii_lowercase() {
            kind if kind.contains("json") => Self::Json,
            kind if kind.contains("xml") || kind.contains("html") => Self::Markup,
            _ => Self::Text,
        }
    }
}

enum Placeholder {
    /// A part of the request, and what stands for it if it is missing.
    Request(RuleSource, String, Option<String>),
    /// The segment of the path at this position, from 0.
    Segment(usize),
    Method,
    Path,
    /// The position in the innermost repeat, counted from this number.
    Position(u64),
    /// The position of an event, counted from this number.
    Event(u64),
    Round,
    Generated(Generator, Vec<String>),
    /// It looks like one of the others, and this is why it is none.
    Mistaken(&'static str),
    Unknown,
}

enum Node {
    Text(String),
    Value {
        source: Placeholder,
        written: String,
        raw: bool,
    },
    Repeat(RangeInclusive<u64>, Vec<Node>),
}

enum Tag {
    Open(RangeInclusive<u64>),
    Close,
    Value(Placeholder),
}

/// A template, parsed once.
pub(super) struct Template {
    nodes: Vec<Node>,
    flavor: Flavor,
    /// Whether all of the text is to be one JSON value.
    is_document: bool,
}

/// What one rendering draws on, and what went wrong in it.
pub(super) struct Context<'a> {
    pub asked: &'a Asked,
    pub random: &'a mut StdRng,
    /// For an event: its position, and the pass over the events.
    pub stream: (u64, u64),
    pub problems: &'a mut Vec<String>,
}

impl Template {
    /// Whatever is not a known token stays text; one that is meant as such is also a problem.
    pub fn new(mut text: &str, flavor: Flavor) -> Self {
        let whole = text;
        let mut nodes = Vec::new();
        let mut open: Vec<(RangeInclusive<u64>, &str, Vec<Node>)> = Vec::new();
        let mut from = 0;
        while let Some(found) = text[from..].find("{{") {
            let (mut before, tail) = text.split_at(from + found);
            let triple =
                tag_at(&tail[1..]).and_then(|(tag, rest)| Some((tag, rest.strip_prefix('}')?)));
            let raw = triple.is_some();
            let tag = triple
                .or_else(|| tag_at(tail))
                .filter(|(tag, _)| match tag {
                    Tag::Open(_) | Tag::Close => !raw,
                    Tag::Value(_) => true,
                })
                .map(|(tag, rest)| match tag {
                    Tag::Open(_) if open.len() == MAX_NESTING => {
                        (mistaken("repeats nest at most 32 deep"), rest)
                    }
                    Tag::Close if open.is_empty() => (mistaken("no repeat is open"), rest),
                    tag => (tag, rest),
                });
            let Some((tag, mut rest)) = tag else {
                from = before.len() + 1;
                continue;
            };
            let written = &tail[..tail.len() - rest.len()];
            if !matches!(tag, Tag::Value(_)) {
                let line = whole[..whole.len() - tail.len()].trim_end_matches([' ', '\t']);
                let next = rest
                    .trim_start_matches([' ', '\t', '\r'])
                    .strip_prefix('\n');
                if let Some(next) = next.filter(|_| line.is_empty() || line.ends_with('\n')) {
                    (before, rest) = (before.trim_end_matches([' ', '\t']), next);
                }
            }
            nodes.push(Node::Text(before.to_owned()));
            match tag {
                Tag::Open(count) => open.push((count, written, std::mem::take(&mut nodes))),
                Tag::Close => {
                    if let Some((count, _, outer)) = open.pop() {
                        let inner = std::mem::replace(&mut nodes, outer);
                        nodes.push(Node::Repeat(count, inner));
                    }
                }
                Tag::Value(source) => nodes.push(Node::Value {
                    source,
                    written: written.to_owned(),
                    raw,
                }),
            }
            (text, from) = (rest, 0);
        }
        nodes.push(Node::Text(text.to_owned()));
        while let Some((_, written, mut outer)) = open.pop() {
            outer.push(Node::Value {
                source: Placeholder::Mistaken("close it with {{/repeat}}"),
                written: written.to_owned(),
                raw: true,
            });
            outer.append(&mut nodes);
            nodes = outer;
        }
        Self {
            nodes,
            flavor,
            is_document: flavor == Flavor::Json,
        }
    }

    /// The text, if it holds no token.
    pub fn constant(&self) -> Option<&str> {
        match &self.nodes[..] {
            [Node::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Fails past a limit. An impossible value stays as it is written, and is a problem.
    pub fn render(&self, context: &mut Context<'_>) -> Result<String, &'static str> {
        let mut writer = Writer {
            context,
            flavor: self.flavor,
            out: String::with_capacity(256),
            json: JsonPosition::default(),
            is_document: self.is_document,
            follows_repeat: false,
            rounds: 0,
        };
        writer.write(&self.nodes, None)?;
        Ok(writer.out)
    }
}

fn mistaken(problem: &'static str) -> Tag {
    Tag::Value(Placeholder::Mistaken(problem))
}

fn tag_at(text: &str) -> Option<(Tag, &str)> {
    let inner = text.strip_prefix("{{")?.trim_start_matches(' ');
    if inner.starts_with(['#', '/', '@']) {
        let (words, rest) = inner.split_at(inner.bytes().take(64).position(|b| b == b'}')?);
        let tag = match words.split_whitespace().collect::<Vec<_>>()[..] {
            ["#repeat", count] => Tag::Open(count.parse().ok()?..=count.parse().ok()?),
            ["#repeat", least, most] => Tag::Open(least.parse().ok()?..=most.parse().ok()?),
            ["/repeat"] => Tag::Close,
            ["@index"] => Tag::Value(Placeholder::Position(0)),
            ["@number"] => Tag::Value(Placeholder::Position(1)),
            _ => return None,
        };
        return Some((tag, rest.strip_prefix("}}")?));
    }
    if let Some((helper, rest)) = spaced_helper(inner) {
        return Some((Tag::Value(helper), rest));
    }
    let (token, rest) = token_at(text).ok()??;
    let source = match token {
        Expression::Variable(name) => named_source(name)?,
        Expression::Call(name, arguments) => {
            let text = |argument: &Expression<'_>| match argument {
                Expression::Number(text) | Expression::Quoted(text) => Some((*text).to_owned()),
                other => choice(name, other).map(str::to_owned),
            };
            match (Generator::named(name), arguments.iter().map(text).collect()) {
                (Some(generator), Some(arguments)) => Placeholder::Generated(generator, arguments),
                (Some(_), None) => {
                    Placeholder::Mistaken("its arguments must be numbers or text in quotes")
                }
                (None, _) => Placeholder::Unknown,
            }
        }
        Expression::Number(_) | Expression::Quoted(_) => return None,
    };
    Some((Tag::Value(source), rest))
}

/// One of the helpers of Postman's mocks, such as `$body 'user.name' 'nobody'}}`.
fn spaced_helper(text: &str) -> Option<(Placeholder, &str)> {
    let text = text.strip_prefix('$')?;
    let (name, mut rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    let mut arguments = Vec::new();
    loop {
        rest = rest.trim_start_matches(' ');
        if let Some(rest) = rest.strip_prefix("}}") {
            return Some((postman_helper(name, &arguments)?, rest));
        }
        let (argument, after) = rest.strip_prefix('\'')?.split_once('\'')?;
        arguments.push(argument);
        rest = after;
    }
}

fn postman_helper(name: &str, arguments: &[&str]) -> Option<Placeholder> {
    let key = arguments.first().copied().unwrap_or_default();
    let source = match name {
        "body" => RuleSource::Body,
        "queryParams" if !key.is_empty() => RuleSource::Query,
        "headers" if !key.is_empty() => RuleSource::Header,
        "pathSegments" => return key.parse().ok().map(Placeholder::Segment),
        _ => return None,
    };
    let key = key.replace('[', ".").replace(']', "");
    let default = arguments.get(1).map(|&text| text.to_owned());
    Some(Placeholder::Request(source, key, default))
}

fn named_source(name: &str) -> Option<Placeholder> {
    let request = |source, name: &str| Placeholder::Request(source, name.to_owned(), None);
    Some(match name.splitn(3, '.').collect::<Vec<_>>()[..] {
        ["request", "params", name] => request(RuleSource::Path, name),
        ["request", "query", name] => request(RuleSource::Query, name),
        ["request", "headers", name] => request(RuleSource::Header, name),
        ["request", "body", name] => request(RuleSource::Body, name),
        ["request", "body"] => request(RuleSource::Body, ""),
        ["request", "method"] => Placeholder::Method,
        ["request", "path"] => Placeholder::Path,
        ["stream", "index"] => Placeholder::Event(0),
        ["stream", "number"] => Placeholder::Event(1),
        ["stream", "round"] => Placeholder::Round,
        ["request", _, ..] => Placeholder::Mistaken(
            "a request has params.NAME, query.NAME, headers.NAME, body, body.PATH, method and path",
        ),
        ["stream", _, ..] => Placeholder::Mistaken("a stream has index, number and round"),
        _ => return None,
    })
}

struct Writer<'a, 'c> {
    context: &'a mut Context<'c>,
    flavor: Flavor,
    out: String,
    json: JsonPosition,
    is_document: bool,
    /// Whether only white space was written since the end of a repeat.
    follows_repeat: bool,
    rounds: usize,
}

impl<'c> Writer<'_, 'c> {
    fn write(&mut self, nodes: &[Node], position: Option<u64>) -> Result<(), &'static str> {
        for (index, node) in nodes.iter().enumerate() {
            let is_key = || matches!(nodes.get(index + 1), Some(Node::Text(next)) if next.trim_start().starts_with(':'));
            match node {
                Node::Text(text) => self.push_text(text),
                Node::Repeat(count, body) => {
                    self.repeat(count, body)?;
                    self.follows_repeat = self.is_between_values();
                }
                Node::Value {
                    source,
                    written,
                    raw,
                } => match self.value(source, position) {
                    Ok(value) if *raw => self.push(&value.unwrap_or_default()),
                    Ok(value) if self.is_between_values() => {
                        self.push_json(source, value.as_deref(), is_key());
                    }
                    Ok(value) => self.push_escaped(&value.unwrap_or_default()),
                    Err(problem) => {
                        let problem = format!("{written}: {problem}");
                        if !self.context.problems.contains(&problem) {
                            self.context.problems.push(problem);
                        }
                        if self.is_between_values() && !*raw {
                            self.push_json(source, Some(written), true);
                        } else {
                            self.push(written);
                        }
                    }
                },
            }
            if self.out.len() > MAX_BYTES {
                return Err("the template gives more than 16 MB");
            }
        }
        Ok(())
    }

    fn repeat(&mut self, count: &RangeInclusive<u64>, body: &[Node]) -> Result<(), &'static str> {
        if count.is_empty() || *count.end() > MAX_REPEAT {
            return Err("a repeat takes a count, or a least and a most, up to 10,000");
        }
        for position in 0..self.context.random.random_range(count.clone()) {
            self.rounds += 1;
            if self.rounds > MAX_ROUNDS {
                return Err("the template's repeats make more than 2,000,000 rounds");
            }
            if position > 0 && self.flavor == Flavor::Json && !self.json.in_string {
                let item = self.out.trim_end();
                if !item.is_empty() && !item.ends_with([',', '[', '{']) {
                    self.out.insert(item.len(), ',');
                }
            }
            self.write(body, Some(position))?;
        }
        Ok(())
    }

    fn value(
        &mut self,
        source: &Placeholder,
        position: Option<u64>,
    ) -> Result<Option<Cow<'c, str>>, String> {
        let asked = self.context.asked;
        Ok(Some(match source {
            Placeholder::Request(source, name, default) => {
                return Ok(asked
                    .value(*source, name)
                    .or_else(|| default.clone().map(Cow::Owned)));
            }
            Placeholder::Segment(at) => return Ok(segments(&asked.path).into_iter().nth(*at)),
            Placeholder::Unknown => {
                return Err(format!(
                    "a mock has no such value; look its name up{}",
                    Hint::ListFakeValues
                ));
            }
            Placeholder::Mistaken(problem) => return Err((*problem).to_owned()),
            Placeholder::Method => asked.method.as_str().into(),
            Placeholder::Path => asked.path.as_str().into(),
            Placeholder::Position(first) => (position.ok_or("it stands in no repeat")? + first)
                .to_string()
                .into(),
            Placeholder::Event(first) => (self.context.stream.0 + first).to_string().into(),
            Placeholder::Round => self.context.stream.1.to_string().into(),
            Placeholder::Generated(generator, arguments) => {
                let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
                generator
                    .generate(&arguments, self.context.random, Timestamp::now())?
                    .into()
            }
        }))
    }

    fn is_between_values(&self) -> bool {
        self.is_document && !self.json.in_string
    }

    /// Writes a whole JSON value. A field of a JSON body keeps its type, and other text becomes a
    /// string unless it is JSON already.
    fn push_json(&mut self, source: &Placeholder, value: Option<&str>, as_string: bool) {
        let was_string = || match source {
            Placeholder::Request(RuleSource::Body, name, _) if !name.is_empty() => {
                let found = self.context.asked.json_field(name).ok().flatten();
                found.is_some_and(|found| found.json.starts_with('"'))
            }
            _ => false,
        };
        let is_json = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
        match value {
            None if !as_string => self.push("null"),
            Some(text) if !as_string && is_json(text) && !was_string() => self.push(text),
            _ => self.push(&format!("\"{}\"", json_escaped(value.unwrap_or_default()))),
        }
    }

    /// Writes the template's own text, without a comma that a repeat before it has left over.
    fn push_text(&mut self, text: &str) {
        if !self.follows_repeat {
            return self.push(text);
        }
        let (next, before) = (text.trim_start(), self.out.trim_end());
        if next.starts_with([',', ']', '}']) && before.ends_with(',') {
            self.out.remove(before.len() - 1);
        } else if before.ends_with(['[', '{']) && next.starts_with(',') {
            return self.push(&next[1..]);
        }
        self.push(text);
    }

    fn push_escaped(&mut self, value: &str) {
        match self.flavor {
            Flavor::Json if self.json.in_string => self.out.push_str(&json_escaped(value)),
            Flavor::Markup => self.out += &crate::body::xml_escaped(value).to_string(),
            _ => self.push(value),
        }
    }

    fn push(&mut self, text: &str) {
        self.follows_repeat = self.follows_repeat && text.trim_start().is_empty();
        if self.flavor == Flavor::Json {
            self.json.advance(text);
        }
        self.out.push_str(text);
    }
}

/// Fills in a mock's template again and again, without a request. Values are escaped for
/// `content_type`; the same `seed` gives the same data.
pub fn fake_data(
    template: &str,
    content_type: &str,
    seed: Option<u64>,
) -> impl Iterator<Item = Result<String, MockError>> + use<> {
    let start = template.trim_start();
    let is_document = start.starts_with(['[', '{']) && !start.starts_with("{{");
    let mut template = Template::new(template, Flavor::of(content_type));
    // A bare value, or a sentence, is wanted without quotes.
    template.is_document &= is_document;
    let mut random = StdRng::seed_from_u64(seed.unwrap_or_else(rand::random));
    std::iter::repeat_with(move || {
        let mut problems = Vec::new();
        let text = template.render(&mut Context {
            asked: &Asked::default(),
            random: &mut random,
            stream: (0, 0),
            problems: &mut problems,
        });
        let text = text.map_err(str::to_owned);
        let text = text.and_then(|text| problems.into_iter().next().map_or(Ok(text), Err));
        text.map_err(|problem| MockError::Invalid {
            place: "the template".into(),
            problem,
        })
    })
}
