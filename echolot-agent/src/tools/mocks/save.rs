//! Making and changing mocks.

use echolot_core::hint::Hint;
use echolot_core::mock::{Mock, Route, RouteResponse, Rule, Scenario};
use echolot_core::tool::{Effects, JsonText, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Pair, WorkspaceError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::running::{RunningMocks, describe, prepare};
use crate::tools::saved::View;

pub(super) struct SaveMock;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// New or existing
    name: String,
    /// Answers this spec's operations
    spec: Option<String>,
    /// Default any free
    port: Option<u16>,
    /// ms
    delay: Option<u64>,
    /// Percent
    failure_rate: Option<f64>,
    /// Against the spec
    validate_requests: Option<bool>,
    /// Also auth, Accept, all bodies
    strict: Option<bool>,
    /// Keeps what is created, for CRUD
    remember: Option<bool>,
    /// {operation: "GET /a", status?, example?} to answer with
    #[schemars(extend("brief" = true))]
    scenarios: Option<Vec<Scenario>>,
    /// Added or replaced
    #[serde(default)]
    routes: Vec<RouteArgs>,
}

#[derive(Deserialize, JsonSchema)]
struct RouteArgs {
    /// GET
    method: String,
    /// /books/{id}
    path: String,
    /// The first whose rules fit answers; each has a status and name; none removes the route
    responses: Vec<ResponseArgs>,
}

#[derive(Deserialize, JsonSchema)]
struct ResponseArgs {
    status: u16,
    name: Option<String>,
    /// name, value
    #[serde(default)]
    headers: Vec<Pair>,
    /// May hold {{request.params.id}} (or .query.x, .body.a), {{$randomEmail}} and the like, {{#repeat 3}}…{{/repeat}}
    body: Option<JsonText>,
    /// ms
    #[serde(default)]
    delay: u64,
    /// Each name must have its value; * is any
    #[serde(default)]
    rules: Vec<Rule>,
}

impl Tool for SaveMock {
    const NAME: &str = "save_mock";
    const DESCRIPTION: &str =
        "Creates or changes a mock server, from a spec, routes or both. Then start_mock.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = context.workspace();
        let mut mock = match Mock::load(workspace, &args.name) {
            Err(WorkspaceError::NotFound { .. }) => Mock::beside_others(workspace, &args.name)?,
            loaded => loaded?,
        };
        let mut draft = workspace.draft();
        if !mock.slug.is_empty() {
            // From here on, an edit by someone else makes this change stale.
            draft.read(mock.file())?;
        }
        if let Some(spec) = &args.spec {
            mock.set_spec(workspace, spec)?;
        }
        mock.port = args.port.unwrap_or(mock.port);
        mock.delay = args.delay.unwrap_or(mock.delay);
        mock.failure_rate = args.failure_rate.unwrap_or(mock.failure_rate);
        mock.validate_requests = args.validate_requests.unwrap_or(mock.validate_requests);
        mock.strict = args.strict.unwrap_or(mock.strict);
        mock.remember = args.remember.unwrap_or(mock.remember);
        mock.scenarios = args.scenarios.unwrap_or(mock.scenarios);
        for route in args.routes {
            let responses = route.responses.into_iter().map(Into::into).collect();
            let mut route = Route::new(&route.method, &route.path, responses);
            if let Some(old) = mock.routes.iter().find(|old| old.key() == route.key()) {
                route.responses =
                    View(context.engine().redactor()).restore(&old.responses, route.responses)?;
            }
            if route.responses.is_empty() {
                mock.remove_route(&route.key())?;
            } else {
                mock.set_route(route);
            }
        }

        let site = prepare(&mock, context)?;
        let answers = describe(&mock, &site);
        mock.save(&mut draft)?;
        context
            .engine()
            .apply(draft.finish(format!("Save the mock {}", mock.name))?)
            .await?;
        let next = match context.state::<RunningMocks>().lock().get(&mock.slug) {
            Some(running) => {
                running.server().replace(site);
                format!("The change is live at {}.", running.server().url())
            }
            None => "start_mock starts it.".to_owned(),
        };
        let (slug, command) = (
            &mock.slug,
            crate::tools::user_command(Hint::StartMock(&mock.slug)),
        );
        Ok(
            format!("Saved the mock `{slug}` as mocks/{slug}.toml. {next}{command}\n{answers}")
                .into(),
        )
    }
}

impl From<ResponseArgs> for RouteResponse {
    fn from(args: ResponseArgs) -> Self {
        let mut response = Self::new(
            args.status,
            args.body.map(|body| body.0).unwrap_or_default(),
        );
        response.name = args.name.unwrap_or_default();
        response.headers = args.headers;
        (response.rules, response.delay) = (args.rules, args.delay);
        response
    }
}
