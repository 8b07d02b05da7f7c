//! The `.env` file of a workspace, the weakest source of secrets.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::error::SecretError;
use super::store::Secret;
use crate::lock;
use crate::workspace::Workspace;

const FILE: &str = ".env";

type Values = Result<Arc<HashMap<String, Secret>>, SecretError>;

/// Reads the file when it is first needed. Other programs share that name, so a file that cannot
/// be understood is an error only for a secret that nothing else supplies.
#[derive(Debug)]
pub(super) struct DotEnv {
    workspace: Workspace,
    read: Mutex<Option<Values>>,
}

impl DotEnv {
    pub fn new(workspace: &Workspace) -> Self {
        Self {
            workspace: workspace.clone(),
            read: Mutex::default(),
        }
    }

    pub fn values(&self) -> Values {
        lock(&self.read).get_or_insert_with(|| self.load()).clone()
    }

    /// Has the file read again at its next use.
    pub fn forget(&self) {
        lock(&self.read).take();
    }

    fn load(&self) -> Values {
        // Python users give this name to the directory of a virtual environment.
        if !self.workspace.root().join(FILE).is_file() {
            return Ok(Arc::default());
        }
        let text = self.workspace.read_text(FILE);
        let text = text.map_err(|error| SecretError::Unreadable(error.to_string()))?;
        super::file::parse(Path::new(FILE), &text.unwrap_or_default()).map(Arc::new)
    }
}
