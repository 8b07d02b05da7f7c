//! Which of a spec's operations and statuses the workspace's requests check.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::traffic::{fits, segments};
use super::{Operation, Outcome, Spec, SpecError};
use crate::workspace::{Check, Content, ItemPath, Request, RequestKind, Target, WorkspaceReader};

/// What the requests of a folder cover. It displays as the counts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// Each operation, in the spec's order.
    pub operations: Vec<OperationCoverage>,
    /// The HTTP requests that are for none of them, and follow no other spec.
    pub unmatched: Vec<String>,
}

/// What covers one operation. It displays as `GET /pets: checks 200; not 404`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OperationCoverage {
    /// Its key, such as `GET /pets`.
    pub operation: String,
    /// The paths of its requests.
    pub requests: Vec<String>,
    /// Whether one of them has a check or a test script.
    pub checked: bool,
    /// Its documented statuses.
    pub statuses: Vec<StatusCoverage>,
}

/// What expects one documented status.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StatusCoverage {
    /// `200`, `4XX` or `default`.
    pub status: String,
    /// The paths of the requests that check for it.
    pub requests: Vec<String>,
}

impl OperationCoverage {
    /// Whether it has a check, and one for each documented status.
    pub fn is_complete(&self) -> bool {
        self.checked && self.statuses.iter().all(|it| !it.requests.is_empty())
    }
}

impl fmt::Display for OperationCoverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let statuses = |covered: bool| {
            let chosen = self
                .statuses
                .iter()
                .filter(|it| it.requests.is_empty() != covered);
            let mut chosen = Vec::from_iter(chosen.map(|it| &*it.status));
            chosen.sort_unstable();
            chosen.join(", ")
        };
        write!(f, "{}: ", self.operation)?;
        match (statuses(true).as_str(), statuses(false).as_str()) {
            _ if self.requests.is_empty() => f.write_str("no request"),
            _ if !self.checked => write!(f, "no check in {}", self.requests[0]),
            ("", "") => f.write_str("checked"),
            ("", missing) => write!(f, "checked, but not for {missing}"),
            (covered, "") => write!(f, "checks {covered}"),
            (covered, missing) => write!(f, "checks {covered}; not {missing}"),
        }
    }
}

impl Coverage {
    /// The share of operations that have a request with a check, from 0 to 100.
    pub fn percent_checked(&self) -> f64 {
        let checked = self.operations.iter().filter(|it| it.checked).count();
        match self.operations.len() {
            0 => 100.0,
            all => checked as f64 * 100.0 / all as f64,
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operations = || self.operations.iter();
        let statuses = || operations().flat_map(|it| &it.statuses);
        write!(
            f,
            "Of {} operations, {} have a request and {} a check. Of {} documented statuses, {} are checked for.",
            self.operations.len(),
            operations().filter(|it| !it.requests.is_empty()).count(),
            operations().filter(|it| it.checked).count(),
            statuses().count(),
            statuses().filter(|it| !it.requests.is_empty()).count(),
        )?;
        match self.unmatched.len() {
            0 => Ok(()),
            count => write!(f, " Requests for no operation: {count}."),
        }
    }
}

impl Spec {
    /// Which operations and documented statuses have a request below `folder` that checks them.
    /// A request counts for its `spec-operation`, or else for the operation that its method and
    /// URL fit. Nothing is sent.
    pub fn coverage(
        &self,
        workspace: &WorkspaceReader,
        folder: &ItemPath,
    ) -> Result<Coverage, SpecError> {
        let uncovered = |operation: &Operation| OperationCoverage {
            operation: operation.key(),
            requests: Vec::new(),
            checked: false,
            statuses: (operation.responses.iter())
                .map(|it| StatusCoverage {
                    status: it.status.clone(),
                    requests: Vec::new(),
                })
                .collect(),
        };
        let mut coverage = Coverage {
            operations: self.operations().iter().map(uncovered).collect(),
            unmatched: Vec::new(),
        };
        let finder = Finder::new(self);
        for (item, content) in workspace.read_all(folder)? {
            let Content::Request(request) = content? else {
                continue;
            };
            let RequestKind::Http(http) = &request.kind else {
                continue;
            };
            if self.follows_another(workspace, &item.path, &request)? {
                continue;
            }
            let path = item.path.to_string();
            let Some(position) = finder.position(&request, &http.method) else {
                coverage.unmatched.push(path);
                continue;
            };
            let (operation, covered) = (
                &self.operations()[position],
                &mut coverage.operations[position],
            );
            let has_test = request
                .scripts
                .test
                .as_ref()
                .is_some_and(|it| !it.trim().is_empty());
            covered.checked |= has_test || request.assertions.iter().any(|it| it.enabled);
            let expected = expected_responses(&request, operation);
            for status in &mut covered.statuses {
                status.requests.extend(
                    expected
                        .iter()
                        .any(|it| it.status == status.status)
                        .then(|| path.clone()),
                );
            }
            covered.requests.push(path);
        }
        Ok(coverage)
    }

    /// A spec from outside the workspace may be a copy of any that is followed there.
    fn follows_another(
        &self,
        workspace: &WorkspaceReader,
        path: &ItemPath,
        request: &Request,
    ) -> Result<bool, SpecError> {
        let mut followed = None;
        for folder in path.ancestors() {
            followed = workspace.folder(&folder)?.spec.clone().or(followed);
        }
        let name = request.spec.as_ref().or(followed.as_ref());
        Ok(name.is_some_and(|name| !self.document().is_named(name))
            && self.document().lies_in(workspace))
    }
}

/// Finds the operation of a saved request.
struct Finder<'a> {
    spec: &'a Spec,
    base_path: String,
    by_key: HashMap<String, usize>,
    /// By method and number of segments.
    by_shape: HashMap<(&'a str, usize), Vec<usize>>,
}

impl<'a> Finder<'a> {
    fn new(spec: &'a Spec) -> Self {
        let (mut by_key, mut by_shape) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (position, operation) in spec.operations().iter().enumerate() {
            by_key.insert(operation.key(), position);
            by_shape
                .entry((&*operation.method, depth(&operation.path)))
                .or_default()
                .push(position);
        }
        Self {
            spec,
            base_path: spec.base_path(),
            by_key,
            by_shape,
        }
    }

    fn position(&self, request: &Request, method: &str) -> Option<usize> {
        let method = method.to_ascii_uppercase();
        let named = request
            .spec_operation
            .as_deref()
            .and_then(|key| self.spec.operation(key));
        if let Some(named) = named.filter(|it| it.method == method) {
            return self.by_key.get(&named.key()).copied();
        }
        let written = format!("/{}", segments(&request.url).join("/"));
        let paths = [written.strip_prefix(&self.base_path), Some(&written)];
        paths.into_iter().flatten().find_map(|path| {
            let template = |&position: &usize| &self.spec.operations()[position].path;
            let alike = self.by_shape.get(&(&*method, depth(path)))?.iter().copied();
            let fitting = alike.filter(|it| fits(trimmed(template(it)), trimmed(path)));
            fitting.min_by_key(|it| template(it).matches('{').count())
        })
    }
}

fn trimmed(path: &str) -> &str {
    path.trim_end_matches('/')
}

fn depth(path: &str) -> usize {
    trimmed(path).matches('/').count()
}

/// The documented responses that the request's status checks, or its script, ask for.
fn expected_responses<'a>(request: &Request, operation: &'a Operation) -> Vec<&'a Outcome> {
    let code = |text: &str| {
        text.trim_matches(|c: char| !c.is_ascii_digit())
            .parse::<u16>()
            .ok()
    };
    let mut expected = Vec::new();
    for check in request
        .assertions
        .iter()
        .filter(|it| it.enabled && it.target == Target::Status)
    {
        match check.check {
            Check::Equals | Check::IsOneOf => {
                expected.extend(
                    check
                        .expected
                        .split(',')
                        .filter_map(|it| operation.response(code(it)?)),
                );
            }
            // Such a limit means that the request succeeds.
            Check::LessThan | Check::AtMost
                if code(&check.expected).is_some_and(|it| it <= 400) =>
            {
                expected.extend(operation.success())
            }
            _ => {}
        }
    }
    let script = request.scripts.test.as_deref().unwrap_or_default();
    let asked = script
        .split("to.have.status(")
        .skip(1)
        .filter_map(|rest| code(rest.split(')').next()?));
    expected.extend(asked.filter_map(|status| operation.response(status)));
    expected
}
