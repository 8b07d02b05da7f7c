//! How an operation of the spec answers.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use rand::RngExt;
use rand::rngs::StdRng;

use super::message::{Asked, Payload, Reply, Wish, final_status};
use crate::exchange::Headers;
use crate::secret::with_stand_ins;
use crate::spec::{Incoming, Location, Media, Operation, Outcome, Sampler};

/// What is kept beside an operation, so that answering it is cheap.
pub(super) struct Responder {
    pub key: Arc<str>,
    /// The scenario's choice.
    pub usual: Wish,
    /// By response and media type; made at the first request.
    forms: OnceLock<Vec<Vec<Form>>>,
}

struct Form {
    content_type: Option<HeaderValue>,
    /// The examples' names and bodies. A client could not send a mask back, so there are none.
    examples: Vec<(Arc<str>, Bytes)>,
}

impl Responder {
    pub fn new(operation: &Operation) -> Self {
        Self {
            key: operation.key().into(),
            usual: Wish::default(),
            forms: OnceLock::new(),
        }
    }

    pub fn answer(&self, operation: &Operation, asked: &Asked, random: &mut StdRng) -> Reply {
        let wish = asked.wish();
        let wish = if wish.is_empty() { &self.usual } else { &wish };
        let (status, outcome) = match choose(operation, wish) {
            Ok(Some(chosen)) => chosen,
            Ok(None) => return Reply::new(StatusCode::OK),
            Err(problem) => return Reply::error(StatusCode::NOT_IMPLEMENTED, &problem, Vec::new()),
        };
        let mut reply = Reply::new(status);
        let mut sampler = || Sampler::new(random.random());
        // The body is sent as it is, whatever encoding the real server may use.
        for header in outcome
            .headers
            .iter()
            .filter(|h| !h.name.eq_ignore_ascii_case("content-encoding"))
        {
            for (_, value) in header.sample(&mut sampler()) {
                reply.add_header(&header.name, &with_stand_ins(value));
            }
        }
        let name = wish.name.as_deref();
        let media = negotiate(&outcome.content, asked, name)
            .filter(|_| !matches!(status.as_u16(), 204 | 304));
        let Some((media, form)) =
            media.and_then(|media| Some((media, self.form(operation, media)?)))
        else {
            return reply;
        };
        reply
            .headers
            .extend(form.content_type.clone().map(|value| (CONTENT_TYPE, value)));
        let named = form
            .examples
            .iter()
            .find(|(example, _)| Some(&**example) == name);
        let (source, body) = named.or(form.examples.first()).cloned().unwrap_or_else(|| {
            let body = media.generate(&mut sampler().echoing(&asked.parameters));
            ("generated".into(), with_stand_ins(body).into())
        });
        reply.response = Some(source);
        reply.payload = Payload::Whole(body);
        reply
    }

    fn form(&self, operation: &Operation, wanted: &Media) -> Option<&Form> {
        let form = |media: &Media| Form {
            content_type: media.content_type().try_into().ok(),
            examples: (media.examples.iter())
                .map(|e| {
                    (
                        e.name.as_deref().unwrap_or("example").into(),
                        with_stand_ins(media.text_of(e)).into(),
                    )
                })
                .collect(),
        };
        let outcomes = || operation.responses.iter();
        let forms = self.forms.get_or_init(|| {
            outcomes()
                .map(|o| o.content.iter().map(form).collect())
                .collect()
        });
        let mut pairs = outcomes()
            .flat_map(|outcome| &outcome.content)
            .zip(forms.iter().flatten());
        pairs
            .find(|(media, _)| std::ptr::eq(*media, wanted))
            .map(|(_, form)| form)
    }
}

fn has_example(media: &Media, name: &str) -> bool {
    media
        .examples
        .iter()
        .any(|example| example.name.as_deref() == Some(name))
}

/// The documented response that meets `wish`; `None` if nothing is wished or documented.
pub(super) fn choose<'a>(
    operation: &'a Operation,
    wish: &Wish,
) -> Result<Option<(StatusCode, &'a Outcome)>, String> {
    let shows = |outcome: &&Outcome| {
        let name = wish.name.as_deref();
        name.is_none_or(|name| outcome.content.iter().any(|media| has_example(media, name)))
    };
    let chosen = match &wish.status {
        Some(status) => {
            let by_name = || {
                operation
                    .responses
                    .iter()
                    .find(|o| o.status.eq_ignore_ascii_case(status))
            };
            match status.parse() {
                Ok(code) => operation
                    .response(code)
                    .filter(shows)
                    .map(|outcome| (code, outcome)),
                Err(_) => by_name()
                    .filter(shows)
                    .map(|outcome| (outcome.code(), outcome)),
            }
        }
        None => (operation.success().into_iter().chain(&operation.responses))
            .find(shows)
            .map(|outcome| (outcome.code(), outcome)),
    };
    match chosen.and_then(|(code, outcome)| Some((final_status(code)?, outcome))) {
        None if !wish.is_empty() => {
            Err(wish.unmet(&operation.key(), operation.responses.iter().map(summary)))
        }
        chosen => Ok(chosen),
    }
}

/// A response's status, and the names of its examples.
fn summary(outcome: &Outcome) -> String {
    let examples = outcome.content.iter().flat_map(|media| &media.examples);
    let names = examples.filter_map(|example| Some(format!(" `{}`", example.name.as_ref()?)));
    outcome.status.clone() + &names.collect::<String>()
}

/// The form that has the wanted example, else the one that `Accept` likes best, else the usual one.
fn negotiate<'a>(content: &'a [Media], asked: &Asked, example: Option<&str>) -> Option<&'a Media> {
    if content.len() < 2 {
        return content.first();
    }
    let accept = asked.header("accept").unwrap_or_default();
    let quality = |media: &Media| {
        let own = media
            .content_type()
            .split(';')
            .next()
            .unwrap_or_default()
            .trim();
        let ranges = accept.split(',').filter_map(|range| {
            let (kind, parameters) = range.split_once(';').unwrap_or((range, ""));
            let kind = kind.trim();
            let family = kind
                .strip_suffix('*')
                .is_some_and(|start| own.starts_with(start));
            let closeness = [kind == "*/*", family, kind.eq_ignore_ascii_case(own)]
                .iter()
                .rposition(|&is| is)?;
            let q = parameters
                .split(';')
                .find_map(|p| p.trim().strip_prefix("q=")?.parse::<f32>().ok());
            Some((closeness, (q.unwrap_or(1.0) * 1000.0) as u16))
        });
        ranges.max().map_or((0, 0), |(closeness, q)| (q, closeness))
    };
    let rank = |media: &&Media| {
        (
            example.is_some_and(|name| has_example(media, name)),
            quality(media),
            media.is_json(),
        )
    };
    content.iter().rev().max_by_key(rank)
}

/// The 400 for a request that breaks the operation.
pub(super) fn validate(operation: &Operation, asked: &Asked) -> Option<Reply> {
    let in_headers = |location| matches!(location, Location::Header | Location::Cookie);
    let mut headers = Headers::new();
    if operation.body.is_some() || operation.parameters.iter().any(|p| in_headers(p.location)) {
        for (name, value) in &asked.headers {
            headers.push(name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        }
    }
    let problems = operation.validate_request(&Incoming {
        path: &asked.parameters,
        query: &asked.query,
        headers: &headers,
        body: &asked.body,
    });
    (!problems.is_empty()).then(|| {
        let problems = problems.iter().map(ToString::to_string).collect();
        Reply::error(
            StatusCode::BAD_REQUEST,
            "the request does not fit the spec",
            problems,
        )
    })
}
