//! Chooses among saved responses as Postman's mock server does: by the closest saved request.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;

use http::header::CONTENT_TYPE;
use serde_json::Value;

use super::message::{Asked, FORM, Wish, form_fields};
use super::model::braced;
use super::route::Endpoint;
use super::router::segments;
use super::{Route, SavedRequest};

/// The routes with `matching = "postman"`, by method and number of segments.
#[derive(Default)]
pub(super) struct SavedRoutes(HashMap<(String, usize), Vec<SavedRoute>>);

struct SavedRoute {
    endpoint: usize,
    segments: Vec<String>,
    ends_in_slash: bool,
    /// One for each of the endpoint's answers.
    requests: Vec<SavedRequest>,
}

/// How well a path fits, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    OtherId,
    OtherCase,
    Wildcard,
    Same,
}

/// The saved response that fits a request best.
pub(super) struct Closest {
    pub endpoint: usize,
    pub answer: usize,
    pub parameters: Vec<(String, String)>,
    /// Whether the path had to be bent to fit.
    pub is_loose: bool,
}

impl SavedRoutes {
    pub fn insert(&mut self, route: &Route, endpoint: usize) {
        let path = braced(&route.path);
        let segments: Vec<String> = segments(&path).into_iter().map(Into::into).collect();
        let mut requests: Vec<_> = route
            .responses
            .iter()
            .map(|it| it.request.clone())
            .collect();
        requests.resize(requests.len().max(1), SavedRequest::default());
        let key = (route.method.to_ascii_uppercase(), segments.len());
        self.0.entry(key).or_default().push(SavedRoute {
            endpoint,
            segments,
            ends_in_slash: path.ends_with('/'),
            requests,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn closest(
        &self,
        endpoints: &[Endpoint],
        asked: &Asked,
        path: &[Cow<'_, str>],
        wish: &Wish,
    ) -> Option<Closest> {
        let method = asked.method.as_str();
        let methods = [
            Some(method),
            (method == "HEAD").then_some("GET"),
            Some("ANY"),
        ];
        let mut lists = (methods.into_iter().flatten())
            .filter_map(|method| self.0.get(&(method.to_owned(), path.len())));
        let demands = Demands::of(asked);
        lists.find_map(|routes| {
            let mut best = None;
            for route in routes {
                let Some((likeness, literals, parameters)) = route.compare(path) else {
                    continue;
                };
                let endpoint = &endpoints[route.endpoint];
                for (answer, saved) in route.requests.iter().enumerate() {
                    let standing = endpoint.standing(answer, asked, &parameters, wish);
                    let Some(standing) = standing.filter(|_| demands.are_met_by(saved)) else {
                        continue;
                    };
                    let same_values = (saved.params.iter())
                        .filter(|it| parameters.contains(&(it.name.clone(), it.value.clone())))
                        .count();
                    let rank = (
                        (likeness, literals, same_values),
                        route.ends_in_slash == asked.path.ends_with('/'),
                        query_score(saved, &asked.query),
                        standing,
                        Reverse((route.endpoint, answer)),
                    );
                    if best.as_ref().is_none_or(|(other, _)| rank > *other) {
                        let closest = Closest {
                            endpoint: route.endpoint,
                            answer,
                            parameters: parameters.clone(),
                            is_loose: likeness < Likeness::Wildcard,
                        };
                        best = Some((rank, closest));
                    }
                }
            }
            best.map(|(_, closest)| closest)
        })
    }
}

/// The names and values of a path's parameters.
type Parameters = Vec<(String, String)>;

impl SavedRoute {
    /// How well `path` fits, how many of its segments are the very same, and its parameters.
    fn compare(&self, path: &[Cow<'_, str>]) -> Option<(Likeness, usize, Parameters)> {
        let (mut worst, mut same, mut parameters) = (Likeness::Same, 0, Vec::new());
        for (own, given) in self.segments.iter().zip(path) {
            let wildcard = own.split_once('{').and_then(|(before, rest)| {
                let (name, after) = rest.split_once('}')?;
                Some((name, given.strip_prefix(before)?.strip_suffix(after)?))
            });
            worst = worst.min(match wildcard {
                Some((name, value)) => {
                    parameters.push((name.to_owned(), value.to_owned()));
                    Likeness::Wildcard
                }
                None if own == given => {
                    same += 1;
                    Likeness::Same
                }
                None if own.eq_ignore_ascii_case(given) => Likeness::OtherCase,
                None if is_id(own) && is_id(given) => Likeness::OtherId,
                None => return None,
            });
        }
        Some((worst, same, parameters))
    }
}

/// Whether a segment looks like `42`, `ord_81x2` or a UUID, and not like `v2` or `oauth2`.
pub(super) fn is_id(segment: &str) -> bool {
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    segment.bytes().all(is_plain) && (digits >= 2 || digits == 1 && segment.len() == 1)
}

/// A saved value with a `{{variable}}` in it stands for any.
fn fits(saved: &str, given: &str) -> bool {
    saved == given || saved.contains("{{")
}

/// In thousandths, the shares of the parameters of both that agree in value, and in name; then
/// how many of those values are spelled out.
fn query_score(saved: &SavedRequest, query: &[(String, String)]) -> (usize, usize, usize) {
    let (mut whole, mut named, mut exact, mut all) = (0, 0, 0, 0);
    for own in saved.query.iter().filter(|it| it.enabled) {
        let values = || query.iter().filter(|(name, _)| *name == own.name);
        named += usize::from(values().next().is_some());
        whole += usize::from(values().any(|(_, value)| fits(&own.value, value)));
        exact += usize::from(values().any(|(_, value)| own.value == *value));
        all += 1;
    }
    match all + query.len().saturating_sub(named) {
        0 => (1000, 1000, 0),
        all => (whole * 1000 / all, named * 1000 / all, exact),
    }
}

/// What a client asks to have matched besides the address.
struct Demands<'a> {
    asked: &'a Asked,
    headers: Cow<'a, str>,
    body: Option<Value>,
}

impl<'a> Demands<'a> {
    fn of(asked: &'a Asked) -> Self {
        let wants_body = asked.header("x-mock-match-request-body");
        let wants_body = wants_body.is_some_and(|it| it.trim().eq_ignore_ascii_case("true"));
        let body = || {
            let kind = asked.header(CONTENT_TYPE.as_str()).unwrap_or_default();
            comparable(&kind, &asked.body)
        };
        Self {
            asked,
            headers: asked
                .header("x-mock-match-request-headers")
                .unwrap_or_default(),
            body: wants_body.then(body),
        }
    }

    fn are_met_by(&self, saved: &SavedRequest) -> bool {
        let own = |name: &str| {
            let mut headers = saved.headers.iter().filter(|it| it.enabled);
            let header = headers.find(|it| it.name.eq_ignore_ascii_case(name));
            header.map(|it| it.value.as_str())
        };
        let mut names = self.headers.split(',').map(str::trim);
        let has_headers = names.all(|name| match (own(name), self.asked.header(name)) {
            (Some(own), Some(given)) => fits(own, &given),
            (own, given) => own.is_none() && given.is_none(),
        });
        has_headers
            && self.body.as_ref().is_none_or(|given| {
                // A saved form is URL-encoded, however it was sent.
                let is_form = self.asked.has_form();
                let kind = if is_form { FORM } else { "" };
                same_value(&comparable(kind, saved.body.as_bytes()), given)
            })
    }
}

/// A body without its layout and the order of its fields.
fn comparable(content_type: &str, body: &[u8]) -> Value {
    let text = || String::from_utf8_lossy(body).trim().into();
    let form = || Some(form_fields(content_type, body)?.into_iter().collect());
    let json = serde_json::from_slice(body).ok();
    json.or_else(form).unwrap_or_else(text)
}

fn same_value(saved: &Value, given: &Value) -> bool {
    match (saved, given) {
        (Value::Object(saved), Value::Object(given)) => {
            saved.len() == given.len()
                && (saved.iter())
                    .all(|(key, own)| given.get(key).is_some_and(|it| same_value(own, it)))
        }
        (Value::Array(saved), Value::Array(given)) => {
            saved.len() == given.len() && saved.iter().zip(given).all(|(a, b)| same_value(a, b))
        }
        (Value::String(saved), _) if saved.contains("{{") => true,
        _ => saved == given,
    }
}
