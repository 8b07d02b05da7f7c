//! How a hand-made route answers.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::message::{Asked, MockReply, Payload, Wish, final_status, named};
use super::template::{Context, Flavor, Template};
use super::{Event, Route, RouteResponse, Rule, RuleSource};
use crate::body::{Kind, Value};
use crate::check::Comparison;
use crate::workspace::Syntax;

const MAX_DELAY_MS: u64 = 60_000;
const MAX_PAUSE_MS: u64 = 3_600_000;

/// A route, ready to answer.
pub(super) struct Endpoint {
    pub key: Arc<str>,
    /// The protocol of a route that cannot be served.
    unsupported: Option<String>,
    answers: Vec<Answer>,
    /// The answer when no rules hold.
    fallback: usize,
    is_fallback_named: bool,
}

struct Answer {
    name: Arc<str>,
    id: String,
    status: StatusCode,
    content_type: Option<HeaderValue>,
    headers: Vec<(String, Template)>,
    rules: Vec<Rule>,
    content: Content,
    delay: Duration,
    /// How many more requests it answers, if that is limited.
    left: Option<AtomicU64>,
}

enum Content {
    Fixed(Bytes),
    Template(Template),
    Events(Arc<Timeline>),
}

struct Timeline {
    /// Each event's pause, and its type, id and data.
    events: Vec<(Duration, [Template; 3])>,
    /// How many events are sent in all.
    total: u64,
    holds: bool,
}

impl Endpoint {
    pub fn new(route: &Route) -> Result<Self, String> {
        let key = route.key().into();
        if !route.is_http() {
            let unsupported = Some(route.kind.clone());
            return Ok(Self {
                key,
                unsupported,
                answers: Vec::new(),
                fallback: 0,
                is_fallback_named: false,
            });
        }
        if http::Method::from_bytes(route.method.as_bytes()).is_err() {
            return Err("the method is not valid; write one such as GET, or ANY".into());
        }
        if route.path.contains(['?', '#']) || route.path.contains("://") {
            return Err(
                "give the path alone, such as /books/{isbn}; a rule can test the query".into(),
            );
        }
        let mut answers = route
            .responses
            .iter()
            .map(Answer::new)
            .collect::<Result<Vec<_>, _>>()?;
        if answers.is_empty() {
            answers.push(Answer::new(&RouteResponse::default())?);
        }
        let fallback = route.fallback().ok_or_else(|| {
            format!(
                "`response` is \"{}\", but no response has that name",
                route.response
            )
        })?;
        Ok(Self {
            key,
            unsupported: None,
            answers,
            fallback,
            is_fallback_named: !route.response.is_empty(),
        })
    }

    pub(super) fn has_status(&self, status: StatusCode) -> bool {
        self.answers.iter().any(|answer| answer.status == status)
    }

    /// How an answer ranks among saved responses that fit equally well. `None` if the wish or one
    /// of its rules excludes it.
    pub fn standing(
        &self,
        index: usize,
        asked: &Asked,
        parameters: &[(String, String)],
        wish: &Wish,
    ) -> Option<[bool; 4]> {
        let answer = self
            .answers
            .get(index)
            .filter(|answer| answer.meets(wish))?;
        let holds = |rule: &Rule| match rule.source {
            RuleSource::Path => is_met(rule, named(parameters, &rule.name)),
            _ => holds(rule, asked),
        };
        (!wish.is_empty() || answer.rules.iter().all(holds)).then(|| {
            [
                !answer.rules.is_empty(),
                self.is_fallback_named && index == self.fallback,
                answer.status == StatusCode::OK,
                answer.status.is_success(),
            ]
        })
    }

    /// Answers as `wish` and the rules say. A stream of events takes `asked` with it.
    pub(super) fn answer(&self, asked: &mut Asked, wish: &Wish, random: &mut StdRng) -> MockReply {
        if let Some(kind) = &self.unsupported {
            let status = if asked.headers.contains_key("upgrade") {
                StatusCode::NOT_IMPLEMENTED
            } else {
                StatusCode::UPGRADE_REQUIRED
            };
            return MockReply::error(
                status,
                &format!("this is a {kind} route, and those are not supported"),
                Vec::new(),
            );
        }
        let mut answers = self.answers.iter();
        let chosen = if wish.is_empty() {
            answers
                .position(|it| it.takes(asked))
                .or(Some(self.fallback))
        } else {
            answers.position(|answer| answer.meets(wish))
        };
        let Some(chosen) = chosen else {
            let available = self
                .answers
                .iter()
                .map(|a| format!("{} `{}`", a.status.as_str(), a.name));
            return MockReply::error(
                StatusCode::NOT_IMPLEMENTED,
                &wish.unmet(&self.key, available),
                Vec::new(),
            );
        };
        self.give(chosen, asked, random)
    }

    /// Gives the answer at this position.
    pub(super) fn give(&self, index: usize, asked: &mut Asked, random: &mut StdRng) -> MockReply {
        let answer = &self.answers[index];
        let mut reply = answer.reply(asked, random).unwrap_or_else(|limit| {
            MockReply::error(StatusCode::INTERNAL_SERVER_ERROR, limit, Vec::new())
        });
        (reply.response, reply.delay) = (Some(answer.name.clone()), answer.delay);
        reply
    }
}

/// The delay of a mock or of one response.
pub(super) fn checked_delay(milliseconds: u64) -> Result<Duration, String> {
    if milliseconds > MAX_DELAY_MS {
        return Err(format!("the most is {MAX_DELAY_MS} ms"));
    }
    Ok(Duration::from_millis(milliseconds))
}

fn holds(rule: &Rule, asked: &Asked) -> bool {
    let is_field = rule.source == RuleSource::Body && !rule.name.is_empty();
    if let Some(check) = rule.check.filter(|_| is_field)
        && let Ok(Some(field)) = asked.json_field(&rule.name)
        && let (Ok(comparison), Ok(value)) = (
            Comparison::new(check, &rule.value),
            Value::parse(&field.json),
        )
    {
        // `null` is no text to search, and no value that was given.
        let counts = value.kind() != Kind::Null
            || matches!(comparison, Comparison::IsType(_) | Comparison::Equals(_));
        return (counts && comparison.holds_for_json(&value).unwrap_or(false))
            != check.is_negated();
    }
    is_met(rule, asked.value(rule.source, &rule.name))
}

fn is_met(rule: &Rule, found: Option<Cow<'_, str>>) -> bool {
    if let Some(check) = rule.check {
        let comparison = Comparison::new(check, &rule.value).ok();
        let holds = (comparison.zip(found)).is_some_and(|(it, found)| it.holds_for_text(&found));
        return holds != check.is_negated();
    }
    match (found, rule.value.as_str()) {
        (found, "") => found.is_none(),
        (found, "*") => found.is_some(),
        (found, wanted) => found.is_some_and(|found| found == wanted),
    }
}

impl Answer {
    fn new(response: &RouteResponse) -> Result<Self, String> {
        let status = final_status(response.status)
            .ok_or_else(|| format!("the status {} is not from 200 to 999", response.status))?;
        let enabled = response.headers.iter().filter(|header| header.enabled);
        let (types, headers): (Vec<_>, Vec<_>) =
            enabled.partition(|header| header.name.eq_ignore_ascii_case("content-type"));
        let content_type = match types
            .first()
            .map(|header| &header.value)
            .or(response.content_type.as_ref())
        {
            _ if !response.events.is_empty() => "text/event-stream",
            Some(given) => given,
            None if response.body.is_empty() => "",
            None => Syntax::infer(None, &response.body).content_type(),
        };
        let body = Template::new(&response.body, Flavor::of(content_type));
        let content = match body.constant() {
            _ if !response.events.is_empty() => Content::Events(Arc::new(Timeline::new(response)?)),
            Some(text) => Content::Fixed(text.to_owned().into()),
            None => Content::Template(body),
        };
        let content_type =
            HeaderValue::try_from(content_type).map_err(|_| "a content type is not valid")?;
        let counts = |rule: &&Rule| !rule.name.is_empty() || rule.source == RuleSource::Body;
        if let Some(rule) = response
            .rules
            .iter()
            .find(|it| !counts(it) && !it.value.is_empty())
        {
            return Err(format!("a `{}` rule needs a `name`", rule.source.as_str()));
        }
        for rule in &response.rules {
            let comparison = rule.check.map(|check| Comparison::new(check, &rule.value));
            let in_its_words =
                |problem: String| problem.replace("an `expected` value", "a `value`");
            match comparison.transpose().map_err(in_its_words)? {
                Some(Comparison::Together(_)) => return Err("a rule looks at one value".into()),
                Some(Comparison::IsType(_)) if rule.source != RuleSource::Body => {
                    return Err("only the fields of a JSON body have a type".into());
                }
                _ => {}
            }
        }
        Ok(Self {
            left: (response.times > 0).then(|| response.times.into()),
            name: if response.name.is_empty() {
                status.as_str()
            } else {
                &response.name
            }
            .into(),
            id: response.id.clone(),
            status,
            content_type: Some(content_type).filter(|value| !value.is_empty()),
            headers: headers
                .iter()
                .map(|h| (h.name.clone(), Template::new(&h.value, Flavor::Text)))
                .collect(),
            rules: response.rules.iter().filter(counts).cloned().collect(),
            content,
            delay: checked_delay(response.delay).map_err(|problem| format!("delay: {problem}"))?,
        })
    }

    /// Whether it answers by its own conditions, which uses up one of its times.
    fn takes(&self, asked: &Asked) -> bool {
        let use_one = |left: &AtomicU64| {
            (left.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1))).is_ok()
        };
        self.rules.iter().all(|rule| holds(rule, asked))
            && (self.left.as_ref()).map_or(!self.rules.is_empty(), use_one)
    }

    fn meets(&self, wish: &Wish) -> bool {
        // Postman's API puts the owner's number and a dash before an id.
        let is_own = |id: &String| {
            let short = id.split_once('-').map(|(_, rest)| rest);
            *id == self.id || short == Some(&self.id)
        };
        (wish.status.as_ref()).is_none_or(|status| status == self.status.as_str())
            && (wish.name.as_ref()).is_none_or(|name| name.eq_ignore_ascii_case(&self.name))
            && wish.id.as_ref().is_none_or(is_own)
    }

    fn reply(&self, asked: &mut Asked, random: &mut StdRng) -> Result<MockReply, &'static str> {
        let mut reply = MockReply::new(self.status);
        reply
            .headers
            .extend(self.content_type.clone().map(|value| (CONTENT_TYPE, value)));
        let mut problems = Vec::new();
        let mut context = Context {
            asked,
            random,
            stream: (0, 0),
            problems: &mut problems,
        };
        for (name, value) in &self.headers {
            reply.add_header(name, &value.render(&mut context)?);
        }
        reply.payload = match &self.content {
            Content::Fixed(bytes) => Payload::Whole(bytes.clone()),
            Content::Template(body) => Payload::Whole(body.render(&mut context)?.into()),
            Content::Events(timeline) => {
                // Once the stream runs, neither the status nor the log can tell of a problem.
                for field in timeline.events.iter().flat_map(|(_, fields)| fields) {
                    field.render(&mut context)?;
                }
                reply
                    .headers
                    .insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
                let taken = std::mem::take(asked);
                (asked.method, asked.path) = (taken.method.clone(), taken.path.clone());
                timeline.clone().play(taken, StdRng::from_rng(random))
            }
        };
        reply.problems.append(&mut problems);
        Ok(reply)
    }
}

impl Timeline {
    fn new(response: &RouteResponse) -> Result<Self, &'static str> {
        let event = |event: &Event| {
            let flavor = Flavor::of(Syntax::infer(None, &event.data).content_type());
            let fields = [
                (&event.event, Flavor::Text),
                (&event.id, Flavor::Text),
                (&event.data, flavor),
            ];
            let pause = Duration::from_millis(event.after_ms);
            (
                pause,
                fields.map(|(text, flavor)| Template::new(text, flavor)),
            )
        };
        if response
            .events
            .iter()
            .any(|event| event.after_ms > MAX_PAUSE_MS)
        {
            return Err("`after-ms` is more than an hour");
        }
        if !["", "close", "hold"].contains(&response.ends.as_str()) {
            return Err("`ends` is \"close\" or \"hold\"");
        }
        let passes = Some(response.repeat.unwrap_or(1)).filter(|&passes| passes > 0);
        Ok(Self {
            events: response.events.iter().map(event).collect(),
            total: passes
                .unwrap_or(u64::MAX)
                .saturating_mul(response.events.len() as u64),
            holds: response.ends == "hold",
        })
    }

    fn play(self: Arc<Self>, asked: Asked, random: StdRng) -> Payload {
        let events = stream::unfold(
            (self, asked, random, 0),
            async |(this, asked, mut random, index)| {
                if index == this.total {
                    return if this.holds {
                        std::future::pending().await
                    } else {
                        None
                    };
                }
                let count = this.events.len() as u64;
                let (pause, fields) = &this.events[(index % count) as usize];
                tokio::time::sleep(*pause).await;
                let stream = (index, index / count);
                let mut context = Context {
                    asked: &asked,
                    random: &mut random,
                    stream,
                    problems: &mut Vec::new(),
                };
                let mut text = String::new();
                for (name, field) in ["event", "id", "data"].into_iter().zip(fields) {
                    let value = field.render(&mut context).ok()?.replace("\r\n", "\n");
                    let lines = value.split(['\r', '\n']);
                    let most = if name == "data" {
                        usize::MAX
                    } else {
                        usize::from(!value.is_empty())
                    };
                    text.extend(lines.take(most).flat_map(|line| [name, ": ", line, "\n"]));
                }
                Some((Bytes::from(text + "\n"), (this, asked, random, index + 1)))
            },
        );
        Payload::Events(events.boxed())
    }
}
