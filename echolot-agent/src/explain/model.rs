//! Which model does the jobs.

use std::path::PathBuf;
use std::sync::Arc;

use echolot_core::home::Home;
use echolot_providers::{Destination, Provider};

use super::ExplainError;
use crate::accounts::{AccountEdit, Accounts};

/// Where the embedded model is kept.
pub fn model_file(home: &Home) -> PathBuf {
    home.path().join("models").join("explain.gguf")
}

/// The model on this machine: that of an account marked as local, the active one first, or else
/// the embedded one. Nothing is sent, and no weights are read.
pub fn local_model(home: &Home) -> Result<Option<Arc<dyn Provider>>, ExplainError> {
    let accounts = Accounts::open(home);
    let active = accounts.active()?;
    let mut marked: Vec<_> = (1..).zip(accounts.list()?).collect();
    marked.retain(|(_, account)| account.local && account.api().is_some());
    marked.sort_by_key(|(_, account)| Some(account) != active.as_ref());
    for (number, _) in marked {
        // By number, since a name such as `openai` would mean that provider's own address.
        let chosen = accounts.choose(Some(&format!("{number}")), &AccountEdit::default())?;
        if chosen.backend.identity().destination == Destination::Local {
            return Ok(chosen.backend.provider());
        }
    }
    #[cfg(feature = "embedded")]
    if let Some(model) = echolot_providers::embedded::Embedded::open(&model_file(home))? {
        return Ok(Some(Arc::new(model)));
    }
    Ok(None)
}
