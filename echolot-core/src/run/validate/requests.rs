//! Filling in one request.

use super::{Place, Validator};
use crate::run::names::{half_tokens, lacks_brace, not_yet_captured};
use crate::send::{LoadedRequest, SendError};
use crate::template::{TemplateError, variables_in};
use crate::workspace::{ItemPath, Request, RequestKind, Variable, WorkspaceError, typo_of};

const METHODS: [&str; 9] = [
    "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE", "QUERY",
];

impl Validator<'_> {
    pub(super) fn request(
        &mut self,
        path: &ItemPath,
        request: &Request,
        job: Result<LoadedRequest, SendError>,
    ) {
        let here = Place::Item(path);
        if let RequestKind::Http(http) = &request.kind {
            self.method(here, &http.method);
        }
        #[cfg(feature = "graphql")]
        if let RequestKind::GraphQl(graphql) = &request.kind {
            self.query(path, request, graphql);
        }
        self.half_tokens(path, request);
        for hidden in job.iter().flat_map(LoadedRequest::hidden_captures) {
            self.found.note(here, hidden);
        }
        let (effect, gaps) = match job.and_then(|job| job.check_merged().and_then(|()| job.draft()))
        {
            Ok(draft) => draft,
            Err(SendError::Unsupported(what)) => {
                let note = format!("{what} is kept, but cannot be sent");
                return self.found.note(here, note);
            }
            Err(SendError::Workspace(error @ WorkspaceError::Invalid { .. })) => {
                return self.found.problem(Place::InMessage, error);
            }
            Err(error) => return self.found.problem(here, error),
        };
        for (name, error) in &gaps.variables {
            self.missing_variable(path, name, error.clone());
        }
        let responses: Vec<_> = gaps.fetched.union(&gaps.expected).collect();
        for other in &responses {
            self.found
                .note(here, format!("it uses the response of {other}"));
        }
        self.expected_variables(path, request);
        self.body(path, request, effect, gaps.variables.keys(), &responses);
    }

    /// Any token is a method, and a test may want an unknown one.
    pub(super) fn method(&mut self, place: Place<'_>, method: &str) {
        if let Some(meant) = typo_of(&method.to_uppercase(), METHODS) {
            let note = format!("the method is `{method}`; did you mean `{meant}`?");
            self.found.note(place, note);
        }
    }

    /// A variable's name in too few braces, which is sent as text.
    fn half_tokens(&mut self, path: &ItemPath, request: &Request) {
        for (name, _) in half_tokens(request) {
            let declared = || self.declared_for(path, request);
            if self.supplied.contains_key(name) || declared().iter().any(|it| it == name) {
                self.found.problem(Place::Item(path), lacks_brace(name));
            }
        }
    }

    /// The variables in checks and captures, which a send fills in only afterwards.
    fn expected_variables(&mut self, path: &ItemPath, request: &Request) {
        for name in request.judging_texts().flat_map(variables_in) {
            let is_defined = self.declared_for(path, request).iter().any(|it| it == name);
            if !is_defined {
                let environment = self.engine.environment().ok().flatten();
                let error = TemplateError::Unresolved {
                    name: name.to_owned(),
                    environment: environment.map(|it| it.name.clone()),
                    near: Vec::new(),
                };
                self.missing_variable(path, name, error);
            }
        }
    }

    fn missing_variable(&mut self, path: &ItemPath, name: &str, mut error: TemplateError) {
        let here = Place::Item(path);
        // Only a note: a script or a flow may send the requests in another order.
        if let Some(later) = self.captured_later.get(name).filter(|it| *it != path)
            && self.supplied.get(name) == Some(&"a capture")
        {
            return self.found.note(here, not_yet_captured(name, later));
        }
        if let Some(source) = self.supplied.get(name) {
            return self
                .found
                .note(here, format!("`{name}` comes from {source}"));
        }
        if let TemplateError::Unresolved { near, .. } = &mut error {
            let request = self.engine.workspace().request(path).unwrap_or_default();
            if request.settings.allow_unresolved {
                let note = format!("`{name}` is not defined, and is sent as text");
                return self.found.note(here, note);
            }
            let mut known = self.declared_for(path, &request);
            known.extend(self.supplied.keys().cloned());
            known.sort();
            let meant = typo_of(name, known.iter().map(String::as_str));
            if meant.is_none()
                && self.given_objects.contains(path)
                && !self.in_environments.contains(name)
            {
                let note = format!("`{name}` must be a key of the object that a flow sends");
                return self.found.note(here, note);
            }
            *near = meant.into_iter().map(str::to_owned).collect();
        }
        self.found.problem(here, error);
    }

    /// The names of the saved variables that the request at `path` sees.
    fn declared_for(&self, path: &ItemPath, request: &Request) -> Vec<String> {
        let (workspace, mut names) = (self.engine.workspace(), Vec::new());
        let mut add = |variables: &[Variable]| {
            let enabled = variables.iter().filter(|variable| variable.enabled);
            names.extend(enabled.map(|variable| variable.name.clone()));
        };
        add(&request.variables);
        for folder in path.ancestors().flat_map(|path| workspace.folder(&path)) {
            add(&folder.variables);
        }
        if let Ok(Some(environment)) = self.engine.environment() {
            add(&environment.variables);
        }
        if let Ok(manifest) = workspace.manifest() {
            add(&manifest.variables);
        }
        names
    }
}
