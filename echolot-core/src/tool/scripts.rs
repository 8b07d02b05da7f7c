//! How a tool tries a script that is not saved.

use super::GatedEngine;
use crate::resolved::Phase;
use crate::secret::{Level, is_credential, mask_for};
use crate::send::{Exchange, ScriptTrial, TrialValues, try_script};
use crate::template::has_token;
use crate::tool::ToolError;
use crate::workspace::{CaptureScope, ItemPath};

const MAX_TRIALS: usize = 10;

impl GatedEngine {
    /// Runs `code` as a test script on the last ten exchanges of `path` in this session, masked.
    /// What it sets is not kept. It can read the exchange and saved variables, of which the secret
    /// ones are masks.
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
            let values = self.trial_values(&exchange, path, phase)?;
            trials.push(try_script(exchange, values, phase, code).await);
        }
        Ok(trials)
    }

    fn trial_values(
        &self,
        exchange: &Exchange,
        path: &ItemPath,
        phase: Phase,
    ) -> Result<TrialValues, ToolError> {
        let (inherited, mut values) = (self.inherited(path)?, TrialValues::default());
        // Otherwise a pre-request script may have set a variable for this send alone.
        values.is_complete = phase == Phase::Pre || !inherited.has_scripts;
        for (level, it) in inherited.variables {
            let is_hidden = it.secret
                || is_credential(&it.name, &it.value)
                || self.redactor().redact_result(&it.value).as_ref() != it.value;
            let scope = match level {
                Level::Environment(_) => "environment",
                Level::Workspace => "collectionVariables",
                _ => "variables",
            };
            let is_plain = !it.json && !has_token(&it.value);
            let value = if is_hidden {
                mask_for(&it.name)
            } else {
                it.value
            };
            (values.known).insert(it.name, is_plain.then_some((scope, value)));
        }
        for it in self.captured() {
            let scope = match it.scope {
                CaptureScope::Environment => "environment",
                CaptureScope::Workspace => "collectionVariables",
            };
            let is_here = it.environment.is_none() || it.environment == exchange.environment;
            let value = (is_here && phase == Phase::Pre).then_some((scope, it.value));
            values.known.insert(it.variable, value);
        }
        let given = exchange.variables.keys();
        values.known.extend(given.map(|name| (name.clone(), None)));
        Ok(values)
    }
}
