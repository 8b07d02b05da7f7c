//! How a tool tries a script that is not saved.

use std::sync::Arc;

use super::GatedEngine;
use crate::resolved::Phase;
use crate::secret::{Level, is_credential, mask_for};
use crate::send::{Exchange, ScriptTrial, try_script};
use crate::template::has_token;
use crate::tool::ToolError;
use crate::workspace::ItemPath;

const MAX_TRIALS: usize = 10;

impl GatedEngine {
    /// Runs `code` as a test script on the last ten exchanges of `path` in this session, masked.
    /// What it sets is not kept. An exchange is left out if the script reads anything but it and
    /// saved variables, of which the secret ones are masks.
    pub async fn try_test_script(
        &self,
        path: &ItemPath,
        code: &str,
    ) -> Result<Vec<ScriptTrial>, ToolError> {
        self.try_script(path, Phase::Test, code).await
    }

    /// Likewise for a pre-request script, on the request as it last went out.
    pub async fn try_pre_script(
        &self,
        path: &ItemPath,
        code: &str,
    ) -> Result<Vec<ScriptTrial>, ToolError> {
        self.try_script(path, Phase::Pre, code).await
    }

    async fn try_script(
        &self,
        path: &ItemPath,
        phase: Phase,
        code: &str,
    ) -> Result<Vec<ScriptTrial>, ToolError> {
        let mut trials = Vec::new();
        let most = if phase == Phase::Pre { 1 } else { MAX_TRIALS };
        for exchange in self.0.recent(path, most)? {
            trials.extend(self.try_on(exchange, path, phase, code).await?);
        }
        Ok(trials)
    }

    async fn try_on(
        &self,
        exchange: Arc<Exchange>,
        path: &ItemPath,
        phase: Phase,
        code: &str,
    ) -> Result<Option<ScriptTrial>, ToolError> {
        let (mut saved, held) = (self.inherited(path)?.variables, self.captured());
        saved.retain_mut(|(_, it)| {
            let is_replaced = exchange.variables.contains_key(&it.name)
                || held.iter().any(|held| held.variable == it.name);
            let is_hidden = it.secret
                || is_credential(&it.name, &it.value)
                || self.redactor().redact_result(&it.value).as_ref() != it.value;
            if is_hidden {
                it.value = mask_for(&it.name);
            }
            !is_replaced && !it.json && !has_token(&it.value)
        });
        let values = move |scope: &str, name: &str| {
            let (level, variable) = saved.iter().find(|(_, it)| it.name == name)?;
            let is_in_scope = match level {
                _ if scope == "variables" => true,
                Level::Environment(_) => scope == "environment",
                Level::Workspace => scope == "collectionVariables",
                _ => false,
            };
            is_in_scope.then(|| variable.value.clone())
        };
        Ok(try_script(exchange, Box::new(values), phase, code).await)
    }
}
