//! The `openapi` check.

use std::collections::HashMap;
use std::sync::Mutex;

use super::{Spec, SpecError};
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
        let key = request
            .spec_operation
            .as_deref()
            .ok_or("the request names no operation; set `spec-operation`, such as \"GET /pets\"")?;
        let name = request
            .spec
            .as_deref()
            .or(followed)
            .ok_or("neither the request nor a folder above it names a spec; set `spec`")?;
        let spec = self
            .spec(workspace, name)
            .map_err(|error| error.to_string())?;
        let operation = spec
            .require(key)
            .map_err(|error| format!("{name}: {error}"))?;
        let documents_json = operation
            .response(response.status)
            .is_some_and(|outcome| outcome.content.iter().any(super::Media::is_json));
        let body = if documents_json {
            response.body.text().map_err(|error| error.to_string())?
        } else {
            Default::default()
        };
        let problems = operation.validate_response(
            response.status,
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
