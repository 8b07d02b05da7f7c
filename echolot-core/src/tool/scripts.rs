//! How a tool tries a script that is not saved.

use super::GatedEngine;
use crate::resolved::Phase;
use crate::secret::{Level, is_credential, mask_for};
use crate::send::{ScriptTrial, TrialSubject, TrialValues, try_script};
use crate::template::has_token;
use crate::tool::ToolError;
use crate::workspace::{CaptureScope, ItemPath, Pair, Request};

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
        let mut trials = Vec::new();
        for exchange in self.0.recent(path, MAX_TRIALS)? {
            let mut values = self.trial_values(path, Phase::Test)?;
            let given = exchange.variables.keys();
            values.known.extend(given.map(|name| (name.clone(), None)));
            trials.push(try_script(TrialSubject::Exchange(exchange), values, code).await);
        }
        Ok(trials)
    }

    /// Likewise for a pre-request script. `shown` is the request at `path` as the agent may see it,
    /// and `variables` beat all others.
    pub async fn try_pre_script(
        &self,
        path: &ItemPath,
        shown: Request,
        variables: &[Pair],
        code: &str,
    ) -> Result<ScriptTrial, ToolError> {
        let mut values = self.trial_values(path, Phase::Pre)?;
        for Pair { name, value, .. } in variables {
            let known = values.known.get(name).cloned().flatten();
            let scope = known.map_or("variables", |(scope, _)| scope);
            (values.known).insert(name.clone(), Some((scope, value.clone())));
        }
        Ok(try_script(TrialSubject::Request(shown.into()), values, code).await)
    }

    fn trial_values(&self, path: &ItemPath, phase: Phase) -> Result<TrialValues, ToolError> {
        let (inherited, mut values) = (self.inherited(path)?, TrialValues::default());
        let environment = self.environment()?.map(|it| it.slug.clone());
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
            let is_here = it.environment.is_none() || it.environment == environment;
            let value = (is_here && phase == Phase::Pre).then_some((scope, it.value));
            values.known.insert(it.variable, value);
        }
        Ok(values)
    }
}
