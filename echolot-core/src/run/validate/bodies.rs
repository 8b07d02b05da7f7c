//! Bodies that cannot be what they claim.

use serde::de::IgnoredAny;

use super::{Place, Validator, checks::expects_an_error};
use crate::effect::Effect;
use crate::run::names::text_of;
use crate::send::SendSpec;
use crate::template::{Value, variables_in};
use crate::workspace::{GraphQl, Http, ItemPath, Request, RequestBody, RequestKind, Syntax};

/// Stands for a value that only a run has. It is valid in and outside a JSON string.
const ANY_VALUE: &str = "1";

impl Validator<'_> {
    /// `missing` are the variables without a value, and `responses` those that it waits for.
    pub(super) fn body<'n>(
        &mut self,
        path: &ItemPath,
        request: &Request,
        drafted: Option<Effect>,
        missing: impl Iterator<Item = &'n String>,
        responses: &[&ItemPath],
    ) {
        let problem = match (&request.kind, text_of(request)) {
            (RequestKind::GraphQl(graphql), _) => query_problem(graphql),
            (_, Some((_, template))) => {
                let supplied = variables_in(template).into_iter();
                let supplied = supplied.filter(|name| self.supplied.contains_key(*name));
                let mut unknown: Vec<&str> = supplied.collect();
                missing.for_each(|name| unknown.push(name));
                let drafted = if unknown.is_empty() {
                    drafted
                } else {
                    self.draft_with(path, &unknown)
                };
                drafted
                    .and_then(|effect| filled_in(&effect, responses))
                    .and_then(|(syntax, text)| text_problem(syntax, &text))
            }
            _ => parts_problem(request),
        };
        match problem {
            // A test of how the server takes bad input.
            Some(problem) if expects_an_error(request) => {
                self.found.note(Place::Item(path), problem);
            }
            Some(problem) => self.found.problem(Place::Item(path), problem),
            None => {}
        }
    }

    /// The send with a value for each of the `unknown` variables.
    fn draft_with(&self, path: &ItemPath, unknown: &[&str]) -> Option<Effect> {
        let given = |spec: SendSpec, name: &&str| spec.variable(*name, Value::data(ANY_VALUE));
        let spec = unknown.iter().fold(SendSpec::saved(path.clone()), given);
        self.engine.load(spec).ok()?.draft().ok()?.0
    }
}

/// The body as it would be sent, and what its `Content-Type` says that it is.
fn filled_in(effect: &Effect, responses: &[&ItemPath]) -> Option<(Syntax, String)> {
    let Effect::Send(send) = effect else {
        return None;
    };
    let mut text = send.sent.body.text().ok()?.into_owned();
    for other in responses {
        text = text.replace(&format!("{{{{from-{}}}}}", other.slug()), ANY_VALUE);
    }
    let syntax = Syntax::infer(Some(send.sent.headers.get("content-type")?), &text);
    Some((syntax, text))
}

fn text_problem(syntax: Syntax, text: &str) -> Option<String> {
    let start = text.trim_start();
    match syntax {
        _ if start.is_empty() => None,
        Syntax::Json => {
            let error = serde_json::from_str::<IgnoredAny>(text).err()?;
            Some(format!(
                "the body is sent as JSON, but is none once it is filled in: {error}"
            ))
        }
        Syntax::Xml => {
            let error = oxml::parse(text).err()?;
            Some(format!("the body is sent as XML, but is none: {error}"))
        }
        Syntax::Form if ["{", "%7B"].iter().any(|it| start.starts_with(it)) => Some(
            "the body is sent as a form, but looks like JSON; set `syntax = \"json\"`".to_owned(),
        ),
        _ => None,
    }
}

fn query_problem(graphql: &GraphQl) -> Option<String> {
    let query = &graphql.query;
    if !query.contains('{') && !graphql.persisted_queries {
        let file = graphql.shared_query.as_deref().unwrap_or("<slug>.graphql");
        return Some(format!("it has no GraphQL query; write one into {file}"));
    }
    let operation = graphql.operation.as_deref()?;
    let mut words = query.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_known = operation.is_empty() || words.any(|word| word == operation);
    (!is_known && !graphql.batch && variables_in(query).is_empty())
        .then(|| format!("the query has no operation `{operation}`"))
}

fn parts_problem(request: &Request) -> Option<String> {
    let RequestKind::Http(Http {
        body: Some(RequestBody::Multipart(parts)),
        ..
    }) = &request.kind
    else {
        return None;
    };
    let mut parts = parts.iter().filter(|part| part.enabled);
    let both = parts.find(|part| part.file.is_some() && !part.value.is_empty())?;
    Some(format!(
        "the part `{}` has a `value` and a `file`; remove one",
        both.name
    ))
}
