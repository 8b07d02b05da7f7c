//! A mock, ready to answer.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, StatusCode};
use rand::RngExt;
use rand::rngs::StdRng;

use super::memory::{Described, Memory, Objection, Role, roles};
use super::message::{Asked, MockReply, Wish};
use super::model::braced;
use super::operation::{self, Responder};
use super::route::Endpoint;
use super::router::{Router, segments, without_suffix};
use super::saved::SavedRoutes;
use super::{Mock, MockError};
use crate::spec::{Operation, Spec, path_pattern, placeholders};

/// A [`Mock`] and its spec, checked and compiled.
pub struct Site {
    endpoints: Vec<Endpoint>,
    routes: Router,
    saved: SavedRoutes,
    spec: Option<Spec>,
    /// One for each operation of the spec.
    responders: Vec<Responder>,
    operations: Router,
    base_path: String,
    /// The segments of each path that a request may have in front.
    bases: Vec<Vec<String>>,
    /// By the endpoints' keys. Empty unless the mock remembers.
    roles: HashMap<Arc<str>, Role>,
    is_strict: bool,
    validates: bool,
    failure_rate: f64,
    pub(super) delay: Duration,
}

/// What answers a request.
#[derive(Clone, Copy)]
enum Target {
    Route(usize),
    /// A route, and one of its saved responses.
    Saved(usize, usize),
    Operation(usize),
}

impl Site {
    /// Prepares `mock` with a spec, usually the one from [`Mock::open_spec`].
    pub fn new(mock: &Mock, spec: Option<Spec>) -> Result<Self, MockError> {
        let invalid = |part: &str, problem: String| MockError::Invalid {
            place: format!("mock `{}`, {part}", mock.name),
            problem,
        };
        let delay =
            super::route::checked_delay(mock.delay).map_err(|problem| invalid("delay", problem))?;
        if !(0.0..=100.0).contains(&mock.failure_rate) {
            return Err(invalid(
                "failure rate",
                "it is a percentage, from 0 to 100".into(),
            ));
        }

        let (mut routes, mut endpoints) = (Router::default(), Vec::new());
        let mut saved = SavedRoutes::default();
        for route in mock.routes.iter().filter(|route| route.enabled) {
            match route.matching {
                Some(_) => saved.insert(route, endpoints.len()),
                None => routes.insert(&route.method, &braced(&route.path), endpoints.len()),
            }
            let endpoint = Endpoint::new(route);
            endpoints.push(
                endpoint.map_err(|problem| invalid(&format!("route {}", route.key()), problem))?,
            );
        }

        let (mut operations, mut responders) = (Router::default(), Vec::<Responder>::new());
        let mut firsts = HashMap::new();
        for (index, operation) in spec.iter().flat_map(Spec::operations).enumerate() {
            let path = without_suffix(&operation.path);
            match *firsts
                .entry((&operation.method, path_pattern(path)))
                .or_insert(index)
            {
                first if first == index => operations.insert(&operation.method, path, index),
                first => responders[first].variants.push(index),
            }
            responders.push(Responder::new(operation, mock));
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
                id: None,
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
        let bases = [&base_path].into_iter().chain(&mock.base_paths);
        let bases = bases.map(|base| segments(base).into_iter().map(Into::into).collect());
        let bases = bases
            .filter(|base: &Vec<String>| !base.is_empty())
            .collect();
        let mut site = Self {
            endpoints,
            routes,
            saved,
            spec,
            responders,
            operations,
            bases,
            roles: HashMap::new(),
            is_strict: mock.strict,
            base_path,
            validates: mock.validate_requests,
            failure_rate: mock.failure_rate / 100.0,
            delay,
        };
        if mock.remember {
            site.roles = roles(&site.described(mock));
        }
        Ok(site)
    }

    fn described(&self, mock: &Mock) -> Vec<Described<'_>> {
        let enabled = mock.routes.iter().filter(|route| route.enabled);
        let routes = self
            .endpoints
            .iter()
            .zip(enabled)
            .map(|(endpoint, route)| Described {
                key: &endpoint.key,
                operation: None,
                creates: endpoint.has_status(StatusCode::CREATED),
                is_saved: route.matching.is_some(),
            });
        let operations = self.responders.iter().zip(self.documented());
        let operations = operations.map(|(responder, operation)| Described {
            key: &responder.key,
            operation: Some(operation),
            creates: operation.responses.iter().any(|it| it.status == "201"),
            is_saved: false,
        });
        routes.chain(operations).collect()
    }

    /// The path of the spec's first server, such as `/v2`. Requests may leave it out.
    pub(crate) fn base_path(&self) -> &str {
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

    pub(super) fn answer(
        &self,
        asked: &mut Asked,
        memory: &mut Memory,
        random: &mut StdRng,
    ) -> MockReply {
        if asked.method == Method::OPTIONS
            && let Some(method) = asked.header("access-control-request-method")
        {
            return preflight(&method, asked);
        }
        if self.failure_rate > 0.0 && random.random_bool(self.failure_rate) {
            let error = "this failure was injected by the mock's failure rate";
            return MockReply::error(StatusCode::INTERNAL_SERVER_ERROR, error, Vec::new());
        }
        let wish = asked.wish();
        let Some((target, parameters)) = self.find(asked, &wish) else {
            return self.unmatched(asked);
        };
        asked.parameters = parameters;
        let target = self.best_variant(target, asked);
        let (key, refusal) = match target {
            Target::Route(index) | Target::Saved(index, _) => (&self.endpoints[index].key, None),
            Target::Operation(index) => {
                let (responder, operation) = (&self.responders[index], &self.documented()[index]);
                let refusal = self
                    .validates
                    .then(|| responder.refuse(operation, asked, random));
                (&responder.key, refusal.flatten())
            }
        };
        let mut reply = refusal.unwrap_or_else(|| self.respond(target, asked, &wish, random));
        if !self.roles.is_empty()
            && reply.status.is_success()
            // A client that asks to read a certain response gets that one.
            && (wish.is_empty() || !asked.method.is_safe())
            && let Some(role) = self.roles.get(key)
        {
            if let Target::Route(_) = target {
                role.give_body(&asked.method, &mut reply);
            }
            let has_conflict = self.has_conflict(target);
            if let Err(objection) = memory.apply(role, asked, &mut reply, has_conflict, random) {
                reply = self.objection(target, objection, asked, random);
            }
        }
        reply.matched = Some(key.clone());
        reply
    }

    /// A request's path without each base path that it has, and then as it is.
    fn paths<'a, 'b>(&self, path: &'a [Cow<'b, str>]) -> impl Iterator<Item = &'a [Cow<'b, str>]> {
        let below = self.bases.iter().filter_map(move |base| {
            let (start, rest) = path.split_at_checked(base.len())?;
            (start == base).then_some(rest)
        });
        below.chain([path])
    }

    fn find(&self, asked: &Asked, wish: &Wish) -> Option<(Target, Vec<(String, String)>)> {
        let (path, method) = (segments(&asked.path), asked.method.as_str());
        let find = |router: &Router| self.paths(&path).find_map(|path| router.find(method, path));
        if !self.endpoints.is_empty()
            && let Some((index, parameters)) = find(&self.routes)
        {
            return Some((Target::Route(index), parameters));
        }
        let closest = |wish: &Wish| {
            let paths = self.paths(&path).take_while(|_| !self.saved.is_empty());
            let all =
                paths.filter_map(|path| self.saved.closest(&self.endpoints, asked, path, wish));
            all.min_by_key(|closest| closest.is_loose)
        };
        let operation = find(&self.operations);
        match (closest(wish), operation) {
            (Some(it), operation) if !it.is_loose || operation.is_none() => {
                Some((Target::Saved(it.endpoint, it.answer), it.parameters))
            }
            (_, Some((index, parameters))) => Some((Target::Operation(index), parameters)),
            _ => None,
        }
    }

    fn best_variant(&self, target: Target, asked: &mut Asked) -> Target {
        let Target::Operation(first) = target else {
            return target;
        };
        let variants = &self.responders[first].variants;
        if variants.is_empty() {
            return target;
        }
        // Each may have its own names for the parameters.
        let mut rename = |index: usize| {
            let operation = &self.documented()[index];
            for ((name, _), own) in asked
                .parameters
                .iter_mut()
                .zip(placeholders(&operation.path))
            {
                own.clone_into(name);
            }
            operation::fitness(operation, asked)
        };
        let all = variants.iter().rev().copied().chain([first]);
        let best = all.max_by_key(|&index| rename(index)).unwrap_or(first);
        rename(best);
        Target::Operation(best)
    }

    fn respond(
        &self,
        target: Target,
        asked: &mut Asked,
        wish: &Wish,
        random: &mut StdRng,
    ) -> MockReply {
        match target {
            Target::Route(index) => self.endpoints[index].answer(asked, wish, random),
            Target::Saved(index, answer) => self.endpoints[index].give(answer, asked, random),
            Target::Operation(index) => {
                self.responders[index].answer(&self.documented()[index], asked, wish, random)
            }
        }
    }

    fn has_conflict(&self, target: Target) -> bool {
        match target {
            Target::Route(index) | Target::Saved(index, _) => {
                self.endpoints[index].has_status(StatusCode::CONFLICT)
            }
            Target::Operation(index) => {
                (self.documented()[index].responses.iter()).any(|it| it.status == "409")
            }
        }
    }

    /// The endpoint's own response with the objection's status, or else the mock's.
    fn objection(
        &self,
        target: Target,
        Objection(status, problem): Objection,
        asked: &mut Asked,
        random: &mut StdRng,
    ) -> MockReply {
        let wish = Wish::status(status);
        let own = match target {
            _ if status.is_server_error() => None,
            Target::Route(index) => self.endpoints[index].has_status(status).then_some(target),
            Target::Saved(..) => self.find(asked, &wish).map(|(target, _)| target),
            Target::Operation(index) => self.documented()[index]
                .response(status.as_u16())
                .map(|_| target),
        };
        let own = own.map(|target| self.respond(target, asked, &wish, random));
        match own.filter(|reply| reply.status == status) {
            Some(mut reply) => {
                reply.problems.push(problem);
                reply
            }
            None => MockReply::complaint(self.is_strict, status, &problem, Vec::new()),
        }
    }

    fn unmatched(&self, asked: &Asked) -> MockReply {
        let complaint =
            |status, error: &str| MockReply::complaint(self.is_strict, status, error, Vec::new());
        let (mut allowed, path) = (BTreeSet::new(), segments(&asked.path));
        for path in self.paths(&path) {
            self.routes.methods(path, &mut allowed);
            self.operations.methods(path, &mut allowed);
        }
        if allowed.is_empty() && !self.saved.is_empty() {
            let error = "no saved response fits this method, this path and the x-mock headers";
            return complaint(StatusCode::NOT_FOUND, error);
        }
        if allowed.is_empty() {
            return complaint(StatusCode::NOT_FOUND, "no route or operation has this path");
        }
        if allowed.contains("GET") {
            allowed.insert("HEAD".into());
        }
        let allowed = Vec::from_iter(allowed).join(", ");
        let error = format!("this path takes only {allowed}");
        let mut reply = complaint(StatusCode::METHOD_NOT_ALLOWED, &error);
        reply.add_header("allow", &allowed);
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

fn preflight(method: &str, asked: &Asked) -> MockReply {
    let mut reply = MockReply::new(StatusCode::NO_CONTENT);
    reply.matched = Some("CORS preflight".into());
    reply.add_header("access-control-allow-methods", method);
    reply.add_header("access-control-max-age", "600");
    if let Some(headers) = asked.header("access-control-request-headers") {
        reply.add_header("access-control-allow-headers", &headers);
    }
    reply
}
