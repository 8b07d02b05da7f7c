//! How a tool tries a script that is not saved.

use super::GatedEngine;
use crate::check::CheckResult;
use crate::send::{SendError, try_test_script};
use crate::workspace::ItemPath;

impl GatedEngine {
    /// Runs `code` as a test script on the masked [`latest`](Self::latest) response of `path`. What
    /// it sets is not kept. `None` if there is no response, or if the script reads anything else,
    /// such as a variable.
    pub async fn try_test_script(
        &self,
        path: &ItemPath,
        code: &str,
    ) -> Result<Option<Vec<CheckResult>>, SendError> {
        Ok(match self.latest(path)? {
            Some(exchange) => try_test_script(exchange, code).await,
            None => None,
        })
    }
}
