//! `create_requests_from_mock`.

use echolot_core::mock::Mock;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use super::running::RunningMocks;

pub(super) struct RequestsFromMock;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Its name
    mock: String,
}

impl Tool for RequestsFromMock {
    const NAME: &str = "create_requests_from_mock";
    const DESCRIPTION: &str = "Makes a request for each of a mock's routes.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut mock = Mock::load(context.workspace(), &args.mock)?;
        if let Some(running) = context.state::<RunningMocks>().lock().get(&mock.slug) {
            mock.port = running.server().address().port();
        }
        let mut draft = context.workspace().draft();
        let made = mock.add_requests(&mut draft)?;
        let changes = draft.finish(format!("Make requests from the mock {}", mock.name))?;
        context.engine().apply(changes).await?;
        let paths: Vec<_> = made.iter().map(|path| path.as_str()).collect();
        Ok(format!("Created {}.", paths.join(", ")).into())
    }
}
