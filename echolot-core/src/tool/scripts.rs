//! How a tool tries a script that is not saved.

use std::sync::Arc;

use super::GatedEngine;
use crate::secret::{Level, is_credential};
use crate::send::{Exchange, ScriptTrial, try_test_script};
use crate::template::has_token;
use crate::tool::ToolError;
use crate::workspace::ItemPath;

const MAX_TRIALS: usize = 10;

impl GatedEngine {
    /// Runs `code` as a test script on the last ten responses of `path` in this session, masked.
    /// What it sets is not kept. A response is left out if the script reads anything but it and
    /// plain saved variables.
    pub async fn try_test_script(
        &self,
        path: &ItemPath,
        code: &str,
    ) -> Result<Vec<ScriptTrial>, ToolError> {
        let mut trials = Vec::new();
        for exchange in self.0.recent(path, MAX_TRIALS)? {
            trials.extend(self.try_on(exchange, path, code).await?);
        }
        Ok(trials)
    }

    async fn try_on(
        &self,
        exchange: Arc<Exchange>,
        path: &ItemPath,
        code: &str,
    ) -> Result<Option<ScriptTrial>, ToolError> {
        let (mut saved, held) = (self.inherited(path)?.variables, self.captured());
        saved.retain(|(_, it)| {
            let is_replaced = exchange.variables.contains_key(&it.name)
                || held.iter().any(|held| held.variable == it.name);
            let is_hidden = it.secret
                || is_credential(&it.name, &it.value)
                || self.redactor().redact_result(&it.value).as_ref() != it.value;
            !is_replaced && !is_hidden && !it.json && !has_token(&it.value)
        });
        let values = move |scope: &str, name: &str| {
            let (level, variable) = saved.iter().find(|(_, it)| it.name == name)?;
            let is_in_scope = match level {
                _ if scope == "variables" => true,
                Level::Environment(_) => scope == "environment",
                Level::Workspace => scope == "collectionVariables",
                _ => false,
            };
            is_in_scope.then(|| serde_json::Value::from(&*variable.value).to_string())
        };
        Ok(try_test_script(exchange, Box::new(values), code).await)
    }
}
