//! What an engine does with an MCP server besides calling it: listing, signing in and out.

use std::fmt;

use super::Engine;
use crate::effect::CommandEffect;
use crate::mcp::Inventory;
use crate::secret::{Secret, SecretError, variable_for};
use crate::send::protocol::mcp::{self, SignInTarget};
use crate::send::state::{ServerSignIn, address_of};
use crate::send::{SendError, oauth, pipeline};
use crate::template::has_token;
use crate::workspace::McpServer;

/// A new sign-in to an MCP server. It holds for the session that made it. For later ones,
/// [`store`](Self::store) it or have the user set its [`variable`](Self::variable).
pub struct McpSignIn {
    engine: Engine,
    sign_in: ServerSignIn,
    /// The environment, if the server's address depends on it.
    environment: Option<String>,
}

impl McpSignIn {
    /// Puts it into the secret store.
    pub fn store(&self) -> Result<(), SecretError> {
        self.engine.state.shared.mcp_sign_ins.store(&self.sign_in)
    }

    /// The name and the value of the `ECHOLOT_SECRET_…` variable that supplies it. The value holds
    /// the tokens.
    pub fn variable(&self) -> (String, Secret) {
        let name = ServerSignIn::secret_name(&self.sign_in.server);
        let name = variable_for(&name, self.environment.as_deref());
        (name, self.sign_in.encoded().into())
    }
}

impl fmt::Debug for McpSignIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpSignIn")
            .field("server", &self.sign_in.server)
            .finish_non_exhaustive()
    }
}

impl Engine {
    /// Connects to a server, which need not be saved, and lists what it offers. For an agent that
    /// is a safe send.
    pub async fn inspect_mcp(&self, server: &McpServer) -> Result<Inventory, SendError> {
        let inspect = || async {
            if let Some(grant) = mcp::grant_to_renew(&self.state, server)? {
                Box::pin(oauth::fetch(&grant, pipeline::prepare)).await?;
            }
            mcp::inspect(&self.state, server).await
        };
        match inspect().await {
            Err(error) if error.has_other_token() => inspect().await,
            listed => listed,
        }
    }

    /// The program of a stdio server, as it would be started in the active environment.
    pub fn mcp_command(&self, server: &McpServer) -> Result<Option<CommandEffect>, SendError> {
        mcp::command(&self.state, server, None)
    }

    /// The different programs that a server is in the active environment and in each other one. An
    /// environment that lacks one of its variables gives none.
    pub fn mcp_commands(&self, server: &McpServer) -> Vec<CommandEffect> {
        mcp::commands(&self.state, server)
    }

    /// Signs in to a saved server with OAuth, through the engine's
    /// [`sign_in`](super::EngineBuilder::sign_in). `on_step` gets a masked line for each request on
    /// the way. For an agent it fails.
    pub async fn sign_in_mcp(
        &self,
        server: &McpServer,
        on_step: impl Fn(&str) + Sync,
    ) -> Result<McpSignIn, SendError> {
        let target = SignInTarget::new(&self.state, server)?;
        let environment = target.context.resolved.environment_slug();
        Ok(McpSignIn {
            sign_in: oauth::mcp::sign_in(&target, pipeline::prepare, &on_step).await?,
            environment: environment.filter(|_| has_token(&server.url)),
            engine: self.clone(),
        })
    }

    /// Whether there is a sign-in to the server, and the server lists its tools with it.
    pub async fn is_signed_in_mcp(&self, server: &McpServer) -> bool {
        let has_sign_in = SignInTarget::new(&self.state, server).is_ok_and(|target| {
            let environment = target.context.resolved.environment_slug();
            let sign_ins = &self.state.shared.mcp_sign_ins;
            (sign_ins.get(
                &server.slug,
                &address_of(&target.url),
                environment.as_deref(),
            ))
            .is_some()
        });
        has_sign_in && self.inspect_mcp(server).await.is_ok()
    }

    /// Removes the server's sign-ins from the secret store, for all environments, and says whether
    /// there were any. The server is not told.
    pub fn sign_out_mcp(&self, server: &McpServer) -> Result<bool, SecretError> {
        self.state.shared.mcp_sign_ins.remove(&server.slug)
    }

    /// The `ECHOLOT_SECRET_…` variables that supply sign-ins to the server. Signing out leaves them.
    pub fn mcp_sign_in_variables(&self, server: &McpServer) -> Vec<String> {
        let name = ServerSignIn::secret_name(&server.slug);
        let value = |environment: Option<&str>| {
            let value = self.state.secrets().supplied_sign_in(&name, environment)?;
            Some(value.expose().to_owned())
        };
        let general = value(None);
        let slugs = self.state.workspace().environment_slugs();
        let slugs = slugs.iter().flat_map(|slugs| slugs.iter());
        let specific = slugs
            .map(|it| Some(&**it))
            .filter(|it| value(*it) != general);
        (general.iter().map(|_| None).chain(specific))
            .map(|environment| variable_for(&name, environment))
            .collect()
    }
}
