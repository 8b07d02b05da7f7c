//! Checks that no response can pass, and captures that no response can fill.

use super::{Place, Validator};
use crate::check::{self, CheckResult};
use crate::exchange::{Headers, Response};
use crate::template::has_token;
use crate::workspace::{
    Assertion, Check, GraphQlTransport, ItemPath, Request, RequestKind, Target,
};

impl Validator<'_> {
    pub(super) fn checks(&mut self, path: &ItemPath, request: &Request) {
        let here = Place::Item(path);
        let checks: Vec<_> = request.assertions.iter().filter(|it| it.enabled).collect();
        for (position, assertion) in checks.iter().enumerate() {
            if let Err(problem) = check::validate(assertion) {
                self.found.problem(here, problem);
            } else if let Some(reason) = unfit(request, assertion)
                .or_else(|| contradiction(assertion, &checks[..position]))
                .or_else(|| self.spec_problem(path, request, assertion))
            {
                let check = CheckResult::of(assertion, Ok(())).description;
                let problem = format!("check `{check}` cannot work: {reason}");
                self.found.problem(here, problem);
            }
        }
        let mut statuses = [200, 201, 204, 400, 404].into_iter().chain(100..1000);
        if !statuses.any(|it| accepts(request, it)) {
            let checks = status_checks(request).map(|it| CheckResult::of(it, Ok(())).description);
            let checks = checks.collect::<Vec<_>>().join("` and `");
            self.found
                .problem(here, format!("no status passes `{checks}`"));
        }
        for capture in request.captures.iter().filter(|it| it.enabled) {
            if let Err(problem) = capture.validate() {
                self.found.problem(here, problem);
            }
        }
    }

    /// Why an `openapi` check has no operation to compare with.
    #[cfg(feature = "specs")]
    fn spec_problem(
        &mut self,
        path: &ItemPath,
        request: &Request,
        assertion: &Assertion,
    ) -> Option<String> {
        if assertion.target != Target::Openapi {
            return None;
        }
        let workspace = self.engine.workspace();
        let mut folders = path.ancestors().flat_map(|path| workspace.folder(&path));
        let name = (request.spec.clone()).or_else(|| folders.find_map(|it| it.spec.clone()));
        // What is not named is found when the request is sent.
        let Some(name) = name else {
            let specs = crate::spec::Document::list(workspace).unwrap_or_default();
            return specs
                .is_empty()
                .then(|| "it needs a spec in specs/".to_owned());
        };
        let spec = self.specs.entry(name).or_insert_with_key(|name| {
            crate::spec::Spec::in_workspace(workspace, name).map_err(|error| error.to_string())
        });
        match spec {
            Ok(spec) => spec
                .require(request.spec_operation.as_ref()?)
                .err()
                .map(|it| it.to_string()),
            Err(problem) => Some(problem.clone()),
        }
    }

    #[cfg(not(feature = "specs"))]
    fn spec_problem(&self, _: &ItemPath, _: &Request, assertion: &Assertion) -> Option<String> {
        (assertion.target == Target::Openapi)
            .then(|| "it needs the cargo feature `specs`".to_owned())
    }
}

/// Whether the checks of the status ask for a refusal.
pub(super) fn expects_an_error(request: &Request) -> bool {
    !(200..300)
        .chain([101])
        .any(|status| accepts(request, status))
        && (400..600).any(|status| accepts(request, status))
}

fn is_literal(assertion: &Assertion) -> bool {
    !has_token(&assertion.expected)
}

fn status_checks(request: &Request) -> impl Iterator<Item = &Assertion> {
    let checks = request.assertions.iter();
    checks.filter(|it| {
        it.enabled && it.target == Target::Status && is_literal(it) && check::validate(it).is_ok()
    })
}

fn accepts(request: &Request, status: u16) -> bool {
    let response = Response::new(status, Headers::new(), "".into());
    status_checks(request).all(|it| check::evaluate(it, &it.expected, &response).passed)
}

/// Why no response to this kind of request has what the check asks for.
fn unfit(request: &Request, assertion: &Assertion) -> Option<String> {
    let is_mcp = matches!(request.kind, RequestKind::Mcp(_));
    let is_http = match &request.kind {
        RequestKind::GraphQl(it) => it.transport != GraphQlTransport::WebSocket,
        other => matches!(other, RequestKind::Http(_)),
    };
    let is_head = matches!(&request.kind, RequestKind::Http(it) if it.method == "HEAD");
    let limit = assertion.expected.trim().parse::<f64>().ok();
    let reason = match (assertion.target, assertion.check) {
        (Target::Message | Target::MessageCount, _) if is_mcp => "an MCP call has no messages",
        (Target::Close, _) if is_mcp || is_http => "this target is for sockets and gRPC streams",
        (Target::GrpcStatus, _) if !matches!(request.kind, RequestKind::Grpc(_)) => {
            "this is no gRPC call"
        }
        (Target::McpError | Target::McpOutputSchema, _) if !is_mcp => "this is no MCP call",
        (Target::Json | Target::Xml | Target::Schema, _) | (Target::Body, Check::Contains)
            if is_head =>
        {
            "the response to HEAD has no body"
        }
        (Target::Time | Target::Size, Check::LessThan) if limit? <= 0.0 => "nothing is below 0",
        (Target::Time | Target::Size, Check::AtMost | Check::Equals) if limit? < 0.0 => {
            "nothing is below 0"
        }
        (Target::Status | Target::Time | Target::Size, _) if !assertion.path.is_empty() => {
            "a `path` needs the target `json`"
        }
        _ => return None,
    };
    Some(reason.to_owned())
}

/// An earlier check of the same value that rules this one out.
fn contradiction(assertion: &Assertion, earlier: &[&Assertion]) -> Option<String> {
    let place = |it: &Assertion| {
        (
            it.target,
            it.name.to_lowercase(),
            it.path.trim().to_owned(),
            it.on.clone(),
        )
    };
    // Of repeated headers, each check may find its own. Statuses are tried one by one.
    let is_single = assertion.target == Target::Json
        && crate::body::JsonPath::parse(assertion.path.trim()).is_ok_and(|it| it.is_singular());
    let rules_out = |a: &Assertion, b: &Assertion| {
        let (left, right) = (a.expected.trim(), b.expected.trim());
        let numbers = left.parse::<f64>().ok().zip(right.parse::<f64>().ok());
        match (a.check, b.check) {
            (Check::NotExists, Check::Exists | Check::Contains | Check::Matches) => true,
            (Check::NotExists, Check::Equals) => is_single,
            (Check::NotEquals, Check::Equals) | (Check::NotContains, Check::Contains) => {
                left == right
            }
            _ if !is_single && !matches!(a.target, Target::Time | Target::Size) => false,
            (Check::Equals, Check::Equals) => {
                let is_word = |text: &str| text.chars().all(char::is_alphabetic);
                let words = is_word(left) && is_word(right) && left != right;
                numbers.map_or(words, |(a, b)| a != b)
            }
            (Check::LessThan | Check::AtMost, Check::GreaterThan | Check::AtLeast) => {
                numbers.is_some_and(|(most, least)| most < least)
            }
            _ => false,
        }
    };
    let other = earlier.iter().find(|other| {
        other.target != Target::Status
            && other.target == assertion.target
            && (rules_out(assertion, other) || rules_out(other, assertion))
            && place(other) == place(assertion)
            && is_literal(other)
    })?;
    let other = CheckResult::of(other, Ok(())).description;
    Some(format!("it contradicts `{other}`"))
}
