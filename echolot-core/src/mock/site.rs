//! A mock, ready to answer.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use http::{Method, StatusCode};
use rand::RngExt;
use rand::rngs::StdRng;

use super::message::{Asked, Reply, Wish};
use super::model::braced;
use super::operation::{self, Responder};
use super::route::Endpoint;
use super::router::{Router, segments};
use super::{Mock, MockError};
use crate::spec::{Operation, Spec};

const MAX_DELAY_MS: u64 = 60_000;

/// A [`Mock`] and its spec, checked and compiled.
pub struct Site {
    endpoints: Vec<Endpoint>,
    routes: Router,
    spec: Option<Spec>,
    /// One for each operation of the spec.
    responders: Vec<Responder>,
    operations: Router,
    base_path: String,
    base_segments: Vec<String>,
    validates: bool,
    failure_rate: f64,
    pub(super) delay: Duration,
}

impl Site {
    /// Prepares `mock` with a spec, usually the one from [`Mock::open_spec`].
    pub fn new(mock: &Mock, spec: Option<Spec>) -> Result<Self, MockError> {
        let invalid = |part: &str, problem: String| MockError::Invalid {
            place: format!("mock `{}`, {part}", mock.name),
            problem,
        };
        if mock.delay > MAX_DELAY_MS {
            return Err(invalid("delay", "the most is 60000 ms".into()));
        }
        if !(0.0..=100.0).contains(&mock.failure_rate) {
            return Err(invalid(
                "failure rate",
                "it is a percentage, from 0 to 100".into(),
            ));
        }

        let (mut routes, mut endpoints) = (Router::default(), Vec::new());
        for route in mock.routes.iter().filter(|route| route.enabled) {
            routes.insert(&route.method, &braced(&route.path), endpoints.len());
            let endpoint = Endpoint::new(route);
            endpoints.push(
                endpoint.map_err(|problem| invalid(&format!("route {}", route.key()), problem))?,
            );
        }

        let (mut operations, mut responders) = (Router::default(), Vec::new());
        for operation in spec.iter().flat_map(Spec::operations) {
            operations.insert(&operation.method, &operation.path, responders.len());
            responders.push(Responder::new(operation));
        }
        for scenario in mock.scenarios.iter().rev() {
            let invalid = |problem| invalid(&format!("scenario {}", scenario.operation), problem);
            let spec = spec
                .as_ref()
                .ok_or_else(|| invalid("a scenario needs a spec".into()))?;
            let operation = spec
                .require(&scenario.operation)
                .map_err(|error| invalid(error.to_string()))?;
            let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
            let wish = Wish {
                status: given(&scenario.status),
                name: given(&scenario.example),
            };
            operation::choose(operation, &wish).map_err(invalid)?;
            let key = operation.key();
            if let Some(responder) = responders
                .iter_mut()
                .find(|responder| *responder.key == key)
            {
                responder.usual = wish;
            }
        }

        let base_path = spec.as_ref().map(Spec::base_path).unwrap_or_default();
        Ok(Self {
            endpoints,
            routes,
            spec,
            responders,
            operations,
            base_segments: segments(&base_path).into_iter().map(Into::into).collect(),
            base_path,
            validates: mock.validate_requests,
            failure_rate: mock.failure_rate / 100.0,
            delay: Duration::from_millis(mock.delay),
        })
    }

    /// The path of the spec's first server, such as `/v2`. Requests may leave it out.
    pub fn base_path(&self) -> &str {
        &self.base_path
    }

    /// The spec whose operations it answers.
    pub fn spec(&self) -> Option<&Spec> {
        self.spec.as_ref()
    }

    /// What it answers, as `GET /books/{isbn}`: the routes, then the operations.
    pub fn endpoints(&self) -> impl Iterator<Item = &str> {
        let routes = self.endpoints.iter().map(|endpoint| &*endpoint.key);
        routes.chain(self.responders.iter().map(|responder| &*responder.key))
    }

    pub(super) fn answer(&self, mut asked: Asked, random: &mut StdRng) -> Reply {
        if asked.method == Method::OPTIONS
            && let Some(method) = asked.header("access-control-request-method")
        {
            return preflight(&method, &asked);
        }
        if self.failure_rate > 0.0 && random.random_bool(self.failure_rate) {
            let error = "this failure was injected by the mock's failure rate";
            return Reply::error(StatusCode::INTERNAL_SERVER_ERROR, error, Vec::new());
        }
        let segments = segments(&asked.path);
        let below_base = segments
            .split_at_checked(self.base_segments.len())
            .filter(|(base, _)| !base.is_empty() && *base == self.base_segments)
            .map(|(_, rest)| rest);
        let paths = || below_base.into_iter().chain([&segments[..]]);
        let find =
            |router: &Router| paths().find_map(|path| router.find(asked.method.as_str(), path));

        let (key, mut reply) = if let Some((index, parameters)) = find(&self.routes) {
            asked.parameters = parameters;
            let endpoint = &self.endpoints[index];
            (&endpoint.key, endpoint.answer(asked, random))
        } else if let Some((index, parameters)) = find(&self.operations) {
            asked.parameters = parameters;
            let (responder, operation) = (&self.responders[index], &self.documented()[index]);
            let refusal = self
                .validates
                .then(|| operation::validate(operation, &asked))
                .flatten();
            (
                &responder.key,
                refusal.unwrap_or_else(|| responder.answer(operation, &asked, random)),
            )
        } else {
            let mut allowed = BTreeSet::new();
            for path in paths() {
                self.routes.methods(path, &mut allowed);
                self.operations.methods(path, &mut allowed);
            }
            return unmatched(allowed);
        };
        reply.matched = Some(key.clone());
        reply
    }

    fn documented(&self) -> &[Operation] {
        self.spec.as_ref().map_or(&[], Spec::operations)
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.endpoints()).finish()
    }
}

fn preflight(method: &str, asked: &Asked) -> Reply {
    let mut reply = Reply::new(StatusCode::NO_CONTENT);
    reply.matched = Some("CORS preflight".into());
    reply.add_header("access-control-allow-methods", method);
    reply.add_header("access-control-max-age", "600");
    if let Some(headers) = asked.header("access-control-request-headers") {
        reply.add_header("access-control-allow-headers", &headers);
    }
    reply
}

fn unmatched(mut allowed: BTreeSet<String>) -> Reply {
    if allowed.is_empty() {
        return Reply::error(
            StatusCode::NOT_FOUND,
            "no route or operation has this path",
            Vec::new(),
        );
    }
    if allowed.contains("GET") {
        allowed.insert("HEAD".into());
    }
    let allowed = Vec::from_iter(allowed).join(", ");
    let error = format!("this path takes only {allowed}");
    let mut reply = Reply::error(StatusCode::METHOD_NOT_ALLOWED, &error, Vec::new());
    reply.add_header("allow", &allowed);
    reply
}
