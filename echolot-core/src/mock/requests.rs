//! Requests and an environment that reach a mock.

use super::model::braced;
use super::{Mock, Route, RuleSource};
use crate::spec::without_credentials;
use crate::template::literal;
use crate::workspace::{
    Draft, Environment, Folder, ItemPath, Owner, Pair, Request, Syntax, Variable, WorkspaceError,
};

const BASE_URL: &str = "baseUrl";

impl Mock {
    /// Writes a new folder, named after the mock, with a request for each enabled HTTP route. Gives
    /// the requests' paths.
    pub fn add_requests(&self, draft: &mut Draft) -> Result<Vec<ItemPath>, WorkspaceError> {
        let routes: Vec<_> = self
            .routes
            .iter()
            .filter(|it| it.enabled && it.is_http())
            .collect();
        if routes.is_empty() {
            let problem = "it has no routes of its own; make requests from its spec instead";
            return Err(WorkspaceError::invalid(self.file(), problem));
        }
        let folder = Folder {
            name: self.name.clone(),
            variables: vec![self.base_url()?],
            ..Folder::default()
        };
        let folder = draft.create_folder(&ItemPath::root(), &folder)?;
        routes
            .into_iter()
            .map(|route| draft.create_request(&folder, &request(route)))
            .collect()
    }

    /// Makes or updates the environment `Mock: <name>`, whose `baseUrl` is the mock's address.
    /// Gives its slug.
    pub fn add_environment(&self, draft: &mut Draft) -> Result<String, WorkspaceError> {
        let name = format!("Mock: {}", self.name);
        let slug = match draft.environment(&name) {
            Err(WorkspaceError::NotFound { .. }) => draft.create_environment(&Environment {
                name,
                ..Environment::default()
            })?,
            found => found?.slug,
        };
        draft.set_variable(&Owner::Environment(slug.clone()), self.base_url()?)?;
        Ok(slug)
    }

    fn base_url(&self) -> Result<Variable, WorkspaceError> {
        match self.port {
            0 => Err(WorkspaceError::invalid(
                self.file(),
                "with `port = 0` its address is not known; give it a port",
            )),
            port => Ok(Variable::new(BASE_URL, format!("http://127.0.0.1:{port}"))),
        }
    }
}

fn request(route: &Route) -> Request {
    let path = braced(&route.path);
    let usual = route
        .fallback()
        .and_then(|index| route.responses.get(index));
    let names = path
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    let variables = names.map(|name| {
        let mut rules = usual.into_iter().flat_map(|response| &response.rules);
        let rule = rules.find(|rule| {
            rule.source == RuleSource::Path
                && rule.name == name
                && rule.check.is_none()
                && !matches!(&*rule.value, "" | "*")
        });
        Variable::new(name, literal(rule.map_or("1", |rule| &rule.value)))
    });

    let kind = Some(route.request_content_type.as_str()).filter(|kind| !kind.is_empty());
    let syntax = Syntax::infer(kind, &route.request_body);
    let body = Some(&route.request_body).filter(|body| !body.is_empty());
    let header = kind
        .filter(|_| body.is_some())
        .map(|kind| Pair::new("Content-Type", kind));
    let method = route.method.to_ascii_uppercase();
    let mut request = Request::adhoc(
        Some(method.as_str()).filter(|method| *method != "ANY"),
        &format!(
            "{{{{{BASE_URL}}}}}{}",
            path.replace('{', "{{").replace('}', "}}")
        ),
        header.into_iter().collect(),
        body.map(|body| without_credentials(body.clone(), syntax)),
    );
    request
        .headers
        .retain(|header| header.value != syntax.content_type());
    request.variables = variables.collect();
    request.name = match route.summary.trim() {
        "" => route.key(),
        summary => summary.to_owned(),
    };
    request
}
