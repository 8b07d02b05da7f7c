//! What a tool may do with imports, specs and mocks.

use echolot_policy::{Action, Host};

use super::{GatedEngine, ToolError};
use crate::import::{Import, Options, Plan, Report};
use crate::mock::{Listen, MockServer, Site};
use crate::send::Serving;
use crate::spec::{Spec, Traffic};
use crate::spec_test::SpecTest;

/// A mock that a tool has started. Its address is a known host until this is dropped.
#[derive(Debug)]
pub struct RunningMock {
    /// Dropped first: the host stops being known before another program can take the port.
    _known: Serving,
    server: MockServer,
}

impl RunningMock {
    /// The server.
    pub fn server(&self) -> &MockServer {
        &self.server
    }
}

impl GatedEngine {
    /// See [`Import::fetch`].
    pub async fn fetch_import(&self, url: &str, options: &Options) -> Result<Import, ToolError> {
        let import = Import::fetch(&self.0, url, options).await;
        import.map_err(|error| ToolError::from(error).masked(self.redactor()))
    }

    /// See [`Plan::apply`].
    pub async fn apply_import(&self, plan: Plan) -> Result<Report, ToolError> {
        let report = plan.apply(&self.0).await;
        report.map_err(|error| ToolError::from(error).masked(self.redactor()))
    }

    /// See [`Traffic::gather_all`].
    pub fn traffic(&self, sources: &[String]) -> Result<Traffic, ToolError> {
        Ok(Traffic::gather_all(&self.0, sources)?)
    }

    /// A test of a server against `spec`, which asks this engine's gate.
    pub fn spec_test(&self, spec: Spec) -> SpecTest {
        SpecTest::new(&self.0, spec)
    }

    /// Serves `site` to this machine alone, once the gate has admitted `description`. Port 0 is
    /// any free one.
    pub async fn start_mock(
        &self,
        site: Site,
        port: u16,
        description: String,
    ) -> Result<RunningMock, ToolError> {
        self.admit(Action::WorkspaceWrite, description).await?;
        let server = MockServer::start(site, Listen::loopback(port).masking(self.redactor()))?;
        let _known = self
            .0
            .serving(Host::new("127.0.0.1", server.address().port()));
        Ok(RunningMock { _known, server })
    }
}
