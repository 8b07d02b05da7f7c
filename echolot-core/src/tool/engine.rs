//! The part of the engine that a tool may use.

use std::sync::Arc;

use async_trait::async_trait;
use echolot_policy::Action;

use crate::effect::{Effect, Gate, OtherEffect, Refusal};
use crate::exchange::DownloadError;
use crate::run::{Data, Run, Step, Totals};
use crate::secret::{Redactor, RedactorControl, mask_for};
use crate::send::{
    Captured, Connection, Engine, Exchange, Inherited, MessageSender, SendError, SendSpec,
};
use crate::workspace::{ChangeSet, Environment, ItemPath, WorkspaceError, WorkspaceReader};

/// Sends and writes for a tool. It asks its gate before each effect, and all that it gives back is
/// masked, errors too. Clones have the same gate.
///
/// There is no way from here to the [`Engine`], the secrets or a workspace that writes.
#[derive(Debug, Clone)]
pub struct GatedEngine(pub(super) Engine);

impl GatedEngine {
    /// The session of `engine` behind a gate that refuses every effect.
    pub fn read_only(engine: &Engine) -> Self {
        Self(engine.for_agent("", Arc::new(RefuseAll)))
    }

    /// The workspace, for reading and for drafts. Write a draft with [`apply`](Self::apply).
    pub fn workspace(&self) -> &WorkspaceReader {
        self.0.workspace()
    }

    /// Masks text. A tool needs it only for text that it cuts, as half a secret is not recognized.
    pub fn redactor(&self) -> &Redactor {
        self.0.redactor()
    }

    /// The active environment.
    pub fn environment(&self) -> Result<Option<Arc<Environment>>, WorkspaceError> {
        self.0.environment()
    }

    /// What applies to the request at `path` in the active environment.
    pub fn inherited(&self, path: &ItemPath) -> Result<Inherited, WorkspaceError> {
        self.0.inherited(path)
    }

    /// The values that captures have set in this session.
    pub fn captured(&self) -> Vec<Captured> {
        let mut all = self.0.held();
        for it in &mut all {
            it.value = if it.secret {
                mask_for(&it.variable)
            } else {
                self.redactor().redact_result(&it.value).into()
            };
        }
        all
    }

    /// Whether a variable of the workspace or of an environment has a value, from wherever.
    pub fn has_value(&self, name: &str, environment: Option<&str>) -> bool {
        matches!(self.0.variable(environment, name), Ok(Some(_)))
    }

    /// Drops what this session has captured for a variable. A secret stays masked.
    pub fn forget(&self, name: &str) {
        self.0.forget(name);
    }

    /// Lets a secret of the workspace or of an environment that has no value stand, for this
    /// session, for a credential that the user `pasted`. Says whether it does. Nothing is stored.
    pub fn lend_pasted(&self, pasted: &str, name: &str, environment: Option<&str>) -> bool {
        !self.has_value(name, environment) && self.0.lend_pasted(pasted, name, environment)
    }

    /// Sends a request, and runs its captures and checks.
    pub async fn send(&self, spec: SendSpec) -> Result<Arc<Exchange>, SendError> {
        self.0.send(spec).await.map_err(|error| self.masked(error))
    }

    /// Starts a send whose messages the tool reads and adds to. Each that it adds passes the gate,
    /// and those that it reads are masked. The tool must mask an error of either end before it
    /// shows it in any other way than as its result.
    pub fn open(&self, spec: SendSpec) -> Result<(Connection, MessageSender), SendError> {
        let request = self.0.load(spec).map_err(|error| self.masked(error))?;
        Ok(request.open())
    }

    /// Does `sending` after dropping the session's cookies and captured values. They are put back
    /// if it is refused.
    pub async fn afresh<T>(
        &self,
        sending: impl Future<Output = Result<T, SendError>>,
    ) -> Result<T, SendError> {
        let earlier = self.0.drop_cookies_and_captures();
        let outcome = sending.await;
        if outcome.as_ref().is_err_and(|it| it.refusal().is_some()) {
            self.0.put_back(earlier);
        }
        outcome
    }

    /// Whether this send would change nothing, on the server or in this session.
    pub fn is_read_only(&self, spec: SendSpec) -> bool {
        self.0.load(spec).is_ok_and(|job| job.is_read_only())
    }

    /// Sends saved requests in order, after one question at most, and reports each as it ends. With
    /// `data`, it does so for each row.
    pub async fn run(
        &self,
        requests: Vec<ItemPath>,
        environment: Option<&str>,
        data: Option<Data>,
        stop_on_failure: bool,
        mut report: impl FnMut(Step) + Send,
    ) -> Result<Totals, SendError> {
        let run = Run::new(&self.0, requests).environment(environment);
        let run = data.into_iter().fold(run, Run::data);
        let run = run.stop_on_failure(stop_on_failure).start(|mut step| {
            step.outcome = step.outcome.map_err(|error| self.masked(error));
            step.dead_end = step.dead_end.map(|it| self.redactor().redact(&it).into());
            report(step);
        });
        run.await.map_err(|error| self.masked(error))
    }

    /// Writes changes to the workspace. If they remove the active environment, none is active
    /// afterwards.
    pub async fn apply(&self, changes: ChangeSet) -> Result<(), SendError> {
        let had_environment = self.environment().is_ok();
        let applied = self.0.apply(changes).await;
        applied.map_err(|error| self.masked(error))?;
        if had_environment && self.environment().is_err() {
            self.0.use_environment(None)?;
        }
        Ok(())
    }

    /// Asks the gate about something that the tool is about to do on its own.
    pub async fn admit(&self, action: Action, description: String) -> Result<(), Refusal> {
        let effect = Effect::Other(OtherEffect {
            action,
            description,
        });
        self.0.admit(&effect).await
    }

    /// The exchange with a handle such as `r1`.
    pub fn exchange(&self, handle: &str) -> Result<Arc<Exchange>, SendError> {
        self.0.exchange(handle)
    }

    /// The latest exchange of a saved request in this session and the active environment.
    pub fn latest(&self, path: &ItemPath) -> Result<Option<Arc<Exchange>>, SendError> {
        self.0.latest(path)
    }

    /// The body of an exchange byte for byte, unless it holds something that is masked.
    pub fn download(&self, exchange: &Exchange) -> Result<Vec<u8>, DownloadError> {
        self.0.download(exchange)
    }

    /// Connects to an MCP server and lists what it offers.
    #[cfg(feature = "mcp")]
    pub async fn inspect_mcp(
        &self,
        server: &crate::workspace::McpServer,
    ) -> Result<crate::mcp::Inventory, SendError> {
        let inventory = self.0.inspect_mcp(server).await;
        Ok(inventory
            .map_err(|error| self.masked(error))?
            .masked(self.redactor()))
    }

    /// An error can quote what was sent. One that holds a secret gives way to its masked text.
    pub(super) fn masked(&self, error: SendError) -> SendError {
        let redactor = self.redactor();
        if !redactor.holds_secret(&format!("{error}\n{error:?}")) {
            return error;
        }
        match error {
            SendError::Script { problem, logs } => SendError::Script {
                problem: redactor.redact(&problem).into(),
                logs,
            },
            // The gate masks a refusal, and the script's checks and logs are masked when made.
            SendError::Refused(_) | SendError::Skipped { .. } => error,
            _ => SendError::Invalid(redactor.redact(&error.to_string()).into()),
        }
    }
}

impl From<&Engine> for RedactorControl {
    fn from(engine: &Engine) -> Self {
        Self(engine.redactor().clone())
    }
}

struct RefuseAll;

#[async_trait]
impl Gate for RefuseAll {
    async fn announce(&self, _: &[Effect]) -> Result<(), Refusal> {
        let reason = "nothing is sent or changed outside a call".to_owned();
        Err(Refusal::Rule { reason })
    }

    async fn admit(&self, _: &Effect) -> Result<(), Refusal> {
        self.announce(&[]).await
    }

    fn applied(&self, _: &ChangeSet) {}
}
