//! The `openapi` check.

use std::collections::HashMap;
use std::sync::Mutex;

use percent_encoding::percent_decode_str;

use super::traffic::fits;
use super::{Document, Operation, Spec, SpecError};
use crate::exchange::Response;
use crate::lock;
use crate::workspace::{Request, Workspace};

/// The specs that a session's checks have read, kept until their files change.
#[derive(Default)]
pub(crate) struct Checker(Mutex<HashMap<String, Spec>>);

impl Checker {
    /// `followed` is the spec of the nearest folder above the request that follows one.
    pub fn check(
        &self,
        workspace: &Workspace,
        request: &Request,
        followed: Option<&str>,
        response: &Response,
    ) -> Result<(), String> {
        let (spec, key) = self.locate(workspace, request, followed, &response.url)?;
        let operation = spec
            .require(&key)
            .map_err(|error| format!("{}: {error}", spec.document().name()))?;
        let documents_json = operation
            .response(response.status.code())
            .is_some_and(|outcome| outcome.content.iter().any(super::Media::is_json));
        let body = if documents_json {
            response.body.text().map_err(|error| error.to_string())?
        } else {
            Default::default()
        };
        let problems = operation.validate_response(
            response.status.code(),
            response.headers.get("content-type"),
            body.as_bytes(),
        );
        let shown: Vec<String> = problems.iter().map(ToString::to_string).collect();
        if shown.is_empty() {
            Ok(())
        } else {
            Err(shown.join("; "))
        }
    }

    /// The spec and the operation that the request names. What it does not name is found from its
    /// method and from the address that answered.
    fn locate(
        &self,
        workspace: &Workspace,
        request: &Request,
        followed: Option<&str>,
        url: &str,
    ) -> Result<(Spec, String), String> {
        let specs = match request.spec.as_deref().or(followed) {
            Some(name) => vec![
                self.spec(workspace, name)
                    .map_err(|error| error.to_string())?,
            ],
            // Files that are only parts of a spec lie there too.
            None => (Document::list(workspace)
                .map_err(|error| error.to_string())?
                .iter())
            .filter_map(|name| self.spec(workspace, name).ok())
            .collect(),
        };
        let (method, named) = (request.label(), request.spec_operation.as_deref());
        if let ([only], Some(key)) = (&specs[..], named) {
            return Ok((only.clone(), key.to_owned()));
        }
        let mut found = Vec::from_iter(specs.iter().filter_map(|spec| {
            let (operation, fit) = match named {
                Some(key) => (spec.operation(key)?, (0, 0)),
                None => spec.operation_at(&method, url)?,
            };
            let is_its_server = spec
                .server()
                .is_some_and(|it| it.contains("://") && url.starts_with(&it));
            Some(((is_its_server, fit), spec, operation.key()))
        }));
        found.sort_by_key(|(rank, ..)| std::cmp::Reverse(*rank));
        let names = Vec::from_iter(specs.iter().map(|it| it.document().name())).join(", ");
        let path = url::Url::parse(url)
            .map(|it| it.path().to_owned())
            .unwrap_or_default();
        let wanted = named.map_or_else(|| format!("{method} {path}"), str::to_owned);
        match &found[..] {
            [] if specs.is_empty() => Err("the workspace has no readable spec in specs/".into()),
            [] => Err(format!("{wanted} is no operation of {names}")),
            [first, second, ..] if first.0 == second.0 => Err(format!(
                "{wanted} is an operation of both {} and {}; set `spec` on the request or its folder",
                first.1.document().name(),
                second.1.document().name()
            )),
            [(_, spec, key), ..] => Ok((Spec::clone(spec), key.clone())),
        }
    }

    fn spec(&self, workspace: &Workspace, name: &str) -> Result<Spec, SpecError> {
        let mut known = lock(&self.0);
        if let Some(spec) = known.get(name).filter(|spec| spec.document().is_current()) {
            return Ok(spec.clone());
        }
        let spec = Spec::in_workspace(workspace, name)?;
        known.insert(name.to_owned(), spec.clone());
        Ok(spec)
    }
}

impl Spec {
    /// The operation that a request with this method and URL is one of. The URL's path may start
    /// with more than the spec's own base path, as it does behind a proxy. Of several that fit,
    /// it is the one that explains most of the path, and then the most literal.
    /// It comes with those two measures.
    fn operation_at(&self, method: &str, url: &str) -> Option<(&Operation, (usize, usize))> {
        let url = url::Url::parse(url).ok()?;
        // An encoded slash stays within its segment.
        let decoded = |it| {
            percent_decode_str(it)
                .decode_utf8_lossy()
                .replace('/', "%2F")
        };
        let segments = Vec::from_iter(
            url.path()
                .split('/')
                .filter(|it| !it.is_empty())
                .map(decoded),
        );
        let base = self.base_path();
        let rank = |operation: &Operation| {
            let own = operation.path.trim_end_matches('/');
            let literal = own
                .split('/')
                .filter(|it| !it.is_empty() && !it.contains('{'))
                .count();
            [format!("{base}{own}"), own.to_owned()]
                .into_iter()
                .find_map(|template| {
                    let length = template.matches('/').count();
                    let extra = segments.len().checked_sub(length)?;
                    let end =
                        String::from_iter(segments[extra..].iter().map(|it| format!("/{it}")));
                    // `/{id}` alone would fit the end of any path, and `/items` that of `/orders/7/items`.
                    let is_anchored =
                        extra == 0 || literal > 0 && !self.starts_a_path(&segments[..extra]);
                    (is_anchored && fits(&template, &end)).then_some((length, literal))
                })
        };
        let candidates = self
            .operations()
            .iter()
            .filter(|it| it.method.eq_ignore_ascii_case(method));
        candidates
            .rev()
            .filter_map(|it| Some((it, rank(it)?)))
            .max_by_key(|(_, rank)| *rank)
    }

    /// Whether one of `segments` is how a path of the spec begins, and so is no prefix of a proxy.
    fn starts_a_path(&self, segments: &[String]) -> bool {
        let mut firsts = self
            .operations()
            .iter()
            .filter_map(|it| it.path.split('/').nth(1));
        firsts.any(|first| segments.iter().any(|it| it == first))
    }
}
