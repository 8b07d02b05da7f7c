//! How a tool tries a script that is not saved.

use super::GatedEngine;
use crate::check::CheckResult;
use crate::secret::{Level, is_credential};
use crate::send::try_test_script;
use crate::template::has_token;
use crate::tool::ToolError;
use crate::workspace::ItemPath;

impl GatedEngine {
    /// Runs `code` as a test script on the masked [`latest`](Self::latest) response of `path`. What
    /// it sets is not kept. `None` if there is no response, or if the script reads anything but
    /// that and plain saved variables, or anything with a mask in it.
    pub async fn try_test_script(
        &self,
        path: &ItemPath,
        code: &str,
    ) -> Result<Option<Vec<CheckResult>>, ToolError> {
        let Some(exchange) = self.latest(path)? else {
            return Ok(None);
        };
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
