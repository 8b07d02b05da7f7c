//! Starting and stopping mocks.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use echolot_core::mock::{Log, Mock, MockServer, Site};
use echolot_core::tool::{
    Effects, RunningMock, SessionState, Tool, ToolContext, ToolError, ToolOutput,
};
use echolot_policy::Action;
use schemars::JsonSchema;
use serde::Deserialize;

const ENDPOINTS_SHOWN: usize = 12;

/// A session's running mocks by slug. They end with it.
#[derive(Default)]
pub(super) struct RunningMocks(Mutex<BTreeMap<String, Running>>);

pub(super) struct Running {
    name: String,
    mock: RunningMock,
}

impl Running {
    pub fn server(&self) -> &MockServer {
        self.mock.server()
    }
}

impl RunningMocks {
    pub fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Running>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reads the mock's spec and compiles it, which takes a moment for a large one.
pub(super) fn prepare(mock: &Mock, context: &ToolContext) -> Result<Site, ToolError> {
    Ok(Site::new(mock, mock.open_spec(context.workspace())?)?)
}

/// What a site answers, and what the mock holds that it does not.
pub(super) fn describe(mock: &Mock, site: &Site) -> String {
    let shown: Vec<&str> = site.endpoints().take(ENDPOINTS_SHOWN).collect();
    let mut text = match site.endpoints().count() - shown.len() {
        _ if shown.is_empty() => "It has no routes yet.".to_owned(),
        0 => format!("It answers {}.", shown.join(", ")),
        more => format!("It answers {} and {more} more.", shown.join(", ")),
    };
    if let Some(problem) = site.spec().and_then(|it| it.document().broken_references()) {
        text += &format!("\nParts are not served or validated: {problem}.");
    }
    let unsupported = mock.unsupported();
    if !unsupported.is_empty() {
        text += &format!("\nKept but not supported: {}.", unsupported.join(", "));
    }
    text
}

pub(super) struct StartMock;

#[derive(Deserialize, JsonSchema)]
pub(super) struct StartArgs {
    /// Its name
    mock: String,
    /// Instead of its own; 0 any free
    port: Option<u16>,
}

impl Tool for StartMock {
    const NAME: &str = "start_mock";
    const DESCRIPTION: &str =
        "Starts a saved mock for this session. Only stop_mock empties what it remembers.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = StartArgs;

    async fn call(&self, args: StartArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mock = super::read::load(&args.mock, context)?;
        let site = prepare(&mock, context)?;
        let answers = describe(&mock, &site);
        let mocks = context.state::<RunningMocks>();
        let current = mocks
            .lock()
            .get(&mock.slug)
            .map(|running| running.server().address().port());
        let port = args
            .port
            .filter(|&port| port != 0 || current.is_none())
            .or(current)
            .unwrap_or(mock.port);
        let place = if port == 0 {
            "a free port".to_owned()
        } else {
            format!("port {port}")
        };
        let description = format!(
            "Start the mock {} on {place}, for this machine only",
            mock.name
        );
        let engine = context.engine();
        let url = if current == Some(port) {
            engine.admit(Action::WorkspaceWrite, description).await?;
            let mocks = mocks.lock();
            let running = mocks
                .get(&mock.slug)
                .ok_or("the mock has just been stopped")?;
            running.server().replace(site);
            running.server().url()
        } else {
            let file = mock.file();
            let (name, started) = (mock.name, engine.start_mock(site, port, description).await?);
            let url = started.server().url();
            let (workspace, slug) = (context.workspace().clone(), mock.slug.clone());
            let file = workspace.root().join(file);
            let load = move || {
                let mock = Mock::load(&workspace, &slug)?;
                Site::new(&mock, mock.open_spec(&workspace)?)
            };
            // After a broken edit it answers as before, and `start_mock` names the problem.
            started.server().reload_on_change(vec![file], load, |_| {});
            mocks.lock().insert(
                mock.slug.clone(),
                Running {
                    name,
                    mock: started,
                },
            );
            url
        };
        Ok(format!(
            "The mock `{}` runs at {url} until this session ends. To point requests at it, make that the base URL variable of an environment.{}\n{answers}",
            mock.slug,
            crate::tools::user_command(echolot_core::hint::Hint::StartMock(&mock.slug))
        )
        .into())
    }
}

pub(super) struct StopMock;

#[derive(Deserialize, JsonSchema)]
pub(super) struct StopArgs {
    /// Its name
    mock: String,
}

impl Tool for StopMock {
    const NAME: &str = "stop_mock";
    const DESCRIPTION: &str = "Stops a running mock.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = StopArgs;

    async fn call(&self, args: StopArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mocks = context.state::<RunningMocks>();
        // A mock can be stopped even when its file is gone or broken.
        let named = |(slug, running): (&String, &Running)| {
            let is_it = [slug, &running.name]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(&args.mock));
            is_it.then(|| slug.clone())
        };
        let Some(slug) = mocks.lock().iter().find_map(named) else {
            let mock = super::read::load(&args.mock, context)?;
            return Ok(format!("The mock `{}` is not running.", mock.slug).into());
        };
        context
            .engine()
            .admit(Action::WorkspaceWrite, format!("Stop the mock {slug}"))
            .await?;
        let answered = mocks
            .lock()
            .remove(&slug)
            .map_or(0, |running| running.server().log().total());
        Ok(format!("Stopped the mock `{slug}`. Requests answered: {answered}.").into())
    }
}

/// Reads the log of the session's mock with this slug, if it is running.
pub(crate) fn with_mock_log<T>(
    state: &SessionState,
    slug: &str,
    read: impl FnOnce(&Log) -> T,
) -> Option<T> {
    let mocks = state.get::<RunningMocks>();
    let mocks = mocks.lock();
    mocks.get(slug).map(|running| read(running.server().log()))
}
