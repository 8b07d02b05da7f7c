//! Making and changing mocks.

use echolot_core::hint::Hint;
use echolot_core::mock::{Mock, Route, RouteResponse, Rule, Scenario};
use echolot_core::tool::{Effects, JsonText, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Pair, WorkspaceError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::running::{RunningMocks, describe, prepare};
use crate::text::clip;
use crate::tools::requests::given;
use crate::tools::responses::Responses;
use crate::tools::saved::View;

const MAX_SPARE_BYTES: usize = 400;

pub(super) struct SaveMock;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// New or existing
    name: String,
    /// Answers this spec's operations
    spec: Option<String>,
    /// 0 is any free
    port: Option<u16>,
    /// ms
    delay: Option<u64>,
    /// Percent
    failure_rate: Option<f64>,
    /// Against the spec
    validate_requests: Option<bool>,
    /// Also auth, Accept, all bodies
    strict: Option<bool>,
    /// CRUD on /x and /x/{id} keeps items; such routes need no body
    remember: Option<bool>,
    /// {operation: "GET /a", status?, example?} to answer with
    #[schemars(extend("brief" = true))]
    scenarios: Option<Vec<Scenario>>,
    /// Added or replaced: {method, path: /books/{id}, responses (none removes it): [{status?, from? (a handle to copy), name?, headers?, body?, delay? (ms), times? (only for so many requests), rules?: [{source: path|query|header|body, name (a.0.b in JSON), value, check? (as in checks: matches, not-exists…)}]}]}. The first response whose rules and times allow it answers, else the first with neither. A body may hold {{request.params.id}} (or .query.x, .body.a; as JSON outside quotes), {{$randomEmail}}, {{$uuid}}, {{#repeat 3}}…{{/repeat}}
    #[schemars(extend("brief" = true))]
    #[serde(default)]
    routes: Vec<RouteArgs>,
}

#[derive(Deserialize, JsonSchema)]
struct RouteArgs {
    method: String,
    path: String,
    responses: Vec<ResponseArgs>,
}

#[derive(Deserialize, JsonSchema)]
struct ResponseArgs {
    status: Option<u16>,
    from: Option<String>,
    name: Option<String>,
    #[serde(default)]
    headers: Vec<Pair>,
    body: Option<JsonText>,
    #[serde(default)]
    delay: u64,
    #[serde(default)]
    times: u64,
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
            let responses = route.responses.into_iter().map(|it| it.response(context));
            let responses = responses.collect::<Result<_, _>>()?;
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
        let answers = describe(&mock, &site) + &spare(&mock);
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

/// Names the responses that no rule leads to.
fn spare(mock: &Mock) -> String {
    let all = mock.routes.iter().flat_map(|route| {
        (route.spare_responses()).map(|it| format!("`{}` of {}", it.name, route.key()))
    });
    match Vec::from_iter(all).join(", ") {
        none if none.is_empty() => none,
        names => format!(
            "\nWithout rules or times, these answer only a request with `Prefer: example=NAME`: {}.",
            clip(&names, MAX_SPARE_BYTES)
        ),
    }
}

impl ResponseArgs {
    fn response(self, context: &ToolContext) -> Result<RouteResponse, ToolError> {
        let mut response = match given(self.from) {
            Some(handle) => {
                let exchange = Responses::of(context).named(&handle)?.whole()?;
                if exchange.response.body.is_binary()? {
                    return Err(ToolError::new(format!("the body of {handle} is no text")));
                }
                RouteResponse::like(&exchange.response)?
            }
            None => RouteResponse::default(),
        };
        response.status = self.status.unwrap_or(response.status);
        response.body = given(self.body.map(|it| it.0)).unwrap_or(response.body);
        response.name = self.name.unwrap_or_default();
        response.headers = self.headers;
        (response.rules, response.delay, response.times) = (self.rules, self.delay, self.times);
        Ok(response)
    }
}
