//! A small bookshop to try the assistant on: a workspace, and its API on loopback.
//!
//! One request, "Create order", fails. Its body says `qty` where the API reads `quantity`. The API
//! drops the line and complains only of an empty order; the spec has the right name.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let directory = tempfile::tempdir()?;
//! let shop = echolot_agent::demo::Bookshop::open(directory.path())?;
//! let agent = shop.agent().build()?;
//! assert!(shop.orders().is_empty());
//! # Ok(()) }
//! ```

mod api;

use std::path::Path;

use echolot_core::secret::{Secrets, variable_for};
use echolot_core::workspace::{Workspace, WorkspaceError, write_atomic};

use crate::{Agent, Builder, Conversation, Error, ForAgent};
pub use api::Api;

macro_rules! files {
    ($($path:literal,)*) => { [$(($path, include_str!(concat!("bookshop/", $path)))),*] };
}

/// In each, `@URL@` stands for the API's address and `@ID@` for the workspace's id.
const FILES: &[(&str, &str)] = &files![
    "workspace.toml",
    "environments/local.toml",
    "environments/production.toml",
    "specs/bookshop.yaml",
    "requests/_folder.toml",
    "requests/account/_folder.toml",
    "requests/account/sign-in.req.toml",
    "requests/account/sign-in.body.json",
    "requests/books/_folder.toml",
    "requests/books/list-books.req.toml",
    "requests/books/get-book.req.toml",
    "requests/orders/_folder.toml",
    "requests/orders/create-order.req.toml",
    "requests/orders/create-order.body.json",
    "requests/orders/list-orders.req.toml",
];

/// The bookshop's workspace and its running API. Dropping it stops the API; the files stay.
pub struct Bookshop {
    workspace: Workspace,
    api: Api,
}

impl Bookshop {
    /// The request that gets the token for the orders.
    pub const SIGN_IN: &str = "account/sign-in";
    /// The request that fails.
    pub const FAILING: &str = "orders/create-order";

    /// Starts the API on a free port and a thread of its own, and writes the workspace into
    /// `directory`, which must not hold one yet.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self, WorkspaceError> {
        let directory = directory.as_ref();
        let api =
            Api::start(0, api::random()).map_err(|error| WorkspaceError::io(directory, error))?;
        let workspace = Workspace::init(directory, "Bookshop")?;
        for (path, text) in FILES {
            let text = text
                .replace("@URL@", api.url())
                .replace("@ID@", workspace.id());
            write_atomic(directory.join(path), text)?;
        }
        let workspace = Workspace::open(directory)?;
        Ok(Self { workspace, api })
    }

    /// The workspace. Its environments are `local` and the protected `production`; both lead to
    /// [`url`](Self::url).
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The API's address, such as `http://127.0.0.1:49152`.
    pub fn url(&self) -> &str {
        self.api.url()
    }

    /// The value of the secret `password`. Each bookshop has its own.
    pub fn password(&self) -> &str {
        &self.api.shop.password
    }

    /// The orders that the API has accepted, as it shows them.
    pub fn orders(&self) -> Vec<serde_json::Value> {
        crate::lock(&self.api.shop.orders).clone()
    }

    /// Starts setting up an agent here, in `local` and with the password. Secrets stay in memory.
    pub fn agent(&self) -> Builder<ForAgent> {
        let password = [(variable_for("password", None), self.password())];
        Agent::builder(self.workspace.clone())
            .environment("local")
            .secrets(Secrets::default().with_variables(password))
    }

    /// A conversation to [replay](Conversation::replay), which finds the fault and mends it. It is a
    /// script and no model's work. It has a text before each call, and one at the end.
    pub async fn recording(&self, agent: &Agent) -> Result<Conversation, Error> {
        let text = include_str!("recording.json");
        agent.parse_shared(Path::new("recording.json"), text).await
    }
}

impl std::fmt::Debug for Bookshop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bookshop")
            .field("url", &self.url())
            .finish_non_exhaustive()
    }
}
