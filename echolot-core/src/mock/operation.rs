//! How an operation of the spec answers.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, OnceLock};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, StatusCode};
use rand::RngExt;
use rand::rngs::StdRng;

use super::Mock;
use super::message::{Asked, MockReply, Payload, Wish, final_status};
use crate::check::Diagnostic;
use crate::exchange::Headers;
use crate::secret::with_stand_ins;
use crate::spec::{Incoming, Location, Media, Operation, Outcome, Refusal, Sampler};

static GENERATED: LazyLock<Arc<str>> = LazyLock::new(|| "generated".into());

/// What is kept beside an operation, so that answering it is cheap.
pub(super) struct Responder {
    pub key: Arc<str>,
    /// The scenario's choice.
    pub usual: Wish,
    /// The later operations on the same method and path, which a `#…` or `?…` sets apart.
    pub variants: Vec<usize>,
    is_strict: bool,
    remembers: bool,
    /// By response and media type; made at the first request.
    forms: OnceLock<Vec<Vec<Form>>>,
}

struct Form {
    content_type: Option<HeaderValue>,
    /// The examples' names and bodies. A client could not send a mask back, so there are none.
    examples: Vec<(Arc<str>, Bytes)>,
}

impl Responder {
    pub fn new(operation: &Operation, mock: &Mock) -> Self {
        Self {
            key: operation.key().into(),
            usual: Wish::default(),
            variants: Vec::new(),
            is_strict: mock.strict,
            remembers: mock.remember,
            forms: OnceLock::new(),
        }
    }

    pub fn answer(
        &self,
        operation: &Operation,
        asked: &Asked,
        wish: &Wish,
        random: &mut StdRng,
    ) -> MockReply {
        let wish = if wish.is_empty() { &self.usual } else { wish };
        let chosen = match lowest_success(operation).filter(|_| self.is_strict && wish.is_empty()) {
            Some(lowest) => Ok(Some(lowest)),
            None => choose(operation, wish),
        };
        let (status, outcome) = match chosen {
            Ok(Some(chosen)) => chosen,
            Ok(None) => return MockReply::new(StatusCode::OK),
            Err(problem) if self.is_strict => {
                return MockReply::complaint(true, StatusCode::NOT_FOUND, &problem, Vec::new());
            }
            Err(problem) => {
                return MockReply::error(StatusCode::NOT_IMPLEMENTED, &problem, Vec::new());
            }
        };
        if self.is_strict
            && has_body(status)
            && asked.method != Method::HEAD
            && let Some(refusal) = not_acceptable(&outcome.content, asked)
        {
            return refusal;
        }
        let name = wish.name.as_deref();
        let media = negotiate(&outcome.content, asked, name);
        self.documented(
            operation,
            (status, outcome),
            media.map(|media| (media, name)),
            asked,
            random,
        )
    }

    /// The refusal of a request that breaks the operation.
    pub fn refuse(
        &self,
        operation: &Operation,
        asked: &Asked,
        random: &mut StdRng,
    ) -> Option<MockReply> {
        const UNFIT: &str = "the request does not fit the spec";
        let texts = |problems: Vec<Diagnostic>| problems.iter().map(ToString::to_string).collect();
        if !self.is_strict {
            let problems = problems(operation, asked);
            let refusal =
                |problems| MockReply::error(StatusCode::BAD_REQUEST, UNFIT, texts(problems));
            return Some(problems).filter(|it| !it.is_empty()).map(refusal);
        }
        let (refusal, problems) = incoming(asked, true, |request| operation.refusal(request))?;
        let (own, documented, error): (_, &[u16], _) = match refusal {
            Refusal::MalformedJson => (StatusCode::BAD_REQUEST, &[], UNFIT),
            Refusal::Unauthorized => (
                StatusCode::UNAUTHORIZED,
                &[401],
                "the request lacks credentials",
            ),
            Refusal::UnsupportedType => {
                (StatusCode::UNSUPPORTED_MEDIA_TYPE, &[415, 422, 400], UNFIT)
            }
            Refusal::Invalid => (StatusCode::UNPROCESSABLE_ENTITY, &[422, 400], UNFIT),
        };
        let mut reply = match documented_error(operation, documented) {
            Some((status, outcome)) => {
                let wish = asked.wish();
                let is_wished = wish.status.as_deref() == Some(status.as_str());
                let name = wish.name.as_deref().filter(|_| is_wished);
                let content = || outcome.content.iter();
                let media = (content().find(|media| !media.examples.is_empty()))
                    .or_else(|| content().find(|media| media.schema.is_some()));
                let media = media.map(|media| (media, name));
                let mut reply = self.documented(operation, (status, outcome), media, asked, random);
                reply.problems = texts(problems);
                reply
            }
            None => MockReply::complaint(true, own, error, texts(problems)),
        };
        if refusal == Refusal::Unauthorized && !reply.headers.contains_key(WWW_AUTHENTICATE) {
            for challenge in operation.challenges() {
                reply.add_header(WWW_AUTHENTICATE.as_str(), challenge);
            }
        }
        Some(reply)
    }

    /// A documented response, with the body of one media type and maybe a named example of it.
    fn documented(
        &self,
        operation: &Operation,
        (status, outcome): (StatusCode, &Outcome),
        media: Option<(&Media, Option<&str>)>,
        asked: &Asked,
        random: &mut StdRng,
    ) -> MockReply {
        let mut reply = MockReply::new(status);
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
        let Some((media, name)) = media.filter(|_| has_body(status)) else {
            return reply;
        };
        let Some(form) = self.form(operation, media) else {
            return reply;
        };
        if self.remembers {
            reply.schema.clone_from(&media.schema);
        }
        reply
            .headers
            .extend(form.content_type.clone().map(|value| (CONTENT_TYPE, value)));
        let named = form
            .examples
            .iter()
            .find(|(example, _)| Some(&**example) == name);
        let (source, body) = named.or(form.examples.first()).cloned().unwrap_or_else(|| {
            let body = media.generate(&mut sampler().echoing(&asked.parameters));
            (GENERATED.clone(), with_stand_ins(body).into())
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

fn has_body(status: StatusCode) -> bool {
    !matches!(status.as_u16(), 204 | 304)
}

fn lowest_success(operation: &Operation) -> Option<(StatusCode, &Outcome)> {
    let successes = operation
        .responses
        .iter()
        .filter(|it| it.status.starts_with('2'));
    let lowest = successes.min_by_key(|it| &it.status)?;
    Some((final_status(lowest.code())?, lowest))
}

/// The response for the first of `codes` that is documented, by itself or by its range; else
/// `default`, for the first of them.
fn documented_error<'a>(
    operation: &'a Operation,
    codes: &[u16],
) -> Option<(StatusCode, &'a Outcome)> {
    let found = codes
        .iter()
        .filter_map(|&code| Some((final_status(code)?, operation.response(code)?)));
    found.min_by_key(|(_, outcome)| outcome.status == "default")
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
    let rank = |media: &&Media| {
        (
            example.is_some_and(|name| has_example(media, name)),
            quality(media, &accept),
            media.is_json(),
        )
    };
    content.iter().rev().max_by_key(rank)
}

/// How much `accept` likes a media type, in thousandths, and how closely it names it.
fn quality(media: &Media, accept: &str) -> (u16, usize) {
    let own = media.content_type().split(';').next().unwrap_or_default();
    let own = own.trim();
    let covers = |range: &str, kind: &str| {
        let start = range.strip_suffix('*');
        start.is_some_and(|start| start == "*/" || kind.starts_with(start))
    };
    let ranges = accept.split(',').filter_map(|range| {
        let (kind, parameters) = range.split_once(';').unwrap_or((range, ""));
        let kind = kind.trim();
        let is_any = kind == "*/*" || covers(&media.media_type, kind);
        let closeness = [
            is_any,
            kind != "*/*" && covers(kind, own),
            kind.eq_ignore_ascii_case(own),
        ]
        .iter()
        .rposition(|&is| is)?;
        let q = parameters
            .split(';')
            .find_map(|p| p.trim().strip_prefix("q=")?.parse::<f32>().ok());
        Some((closeness, (q.unwrap_or(1.0) * 1000.0) as u16))
    });
    ranges.max().map_or((0, 0), |(closeness, q)| (q, closeness))
}

/// The 406 for a client that accepts none of `content`.
fn not_acceptable(content: &[Media], asked: &Asked) -> Option<MockReply> {
    let accept = asked.header("accept").filter(|it| !it.trim().is_empty())?;
    if content.is_empty() || content.iter().any(|media| quality(media, &accept).0 > 0) {
        return None;
    }
    let types: Vec<&str> = content.iter().map(|media| &*media.media_type).collect();
    let error = format!(
        "`Accept` allows none of the response's types: {}",
        types.join(", ")
    );
    Some(MockReply::complaint(
        true,
        StatusCode::NOT_ACCEPTABLE,
        &error,
        Vec::new(),
    ))
}

fn incoming<T>(asked: &Asked, with_headers: bool, check: impl FnOnce(&Incoming<'_>) -> T) -> T {
    let mut headers = Headers::new();
    for (name, value) in asked.headers.iter().take_while(|_| with_headers) {
        headers.push(name.as_str(), String::from_utf8_lossy(value.as_bytes()));
    }
    check(&Incoming {
        path: &asked.parameters,
        query: &asked.query,
        headers: &headers,
        body: &asked.body,
    })
}

/// The ways in which a request's parameters, content type and body break the operation.
fn problems(operation: &Operation, asked: &Asked) -> Vec<Diagnostic> {
    let in_headers = |location| matches!(location, Location::Header | Location::Cookie);
    let with_headers =
        operation.body.is_some() || operation.parameters.iter().any(|p| in_headers(p.location));
    incoming(asked, with_headers, |request| {
        operation.validate_request(request)
    })
}

/// How well a request fits one of several operations on a path; more is better.
pub(super) fn fitness(operation: &Operation, asked: &Asked) -> impl Ord + use<> {
    let query = operation
        .path
        .split('#')
        .next()
        .and_then(|it| it.split_once('?'));
    let is_given = |(name, value): &(Cow<'_, str>, Cow<'_, str>)| {
        let is_any = value.is_empty() || value.starts_with('{');
        (asked.query.iter()).any(|(own, given)| own == name && (is_any || given == value))
    };
    let wanted: Vec<_> = form_urlencoded::parse(query.unwrap_or_default().1.as_bytes()).collect();
    let takes_body = operation.body.as_ref().is_some_and(|body| {
        let kind = asked.header("content-type").unwrap_or_default();
        Media::matching(&body.content, &kind).is_some()
    });
    (
        wanted.iter().all(is_given),
        wanted.len(),
        asked.body.is_empty() || takes_body,
        problems(operation, asked).is_empty(),
        operation.parameters.iter().filter(|it| it.required).count(),
    )
}
