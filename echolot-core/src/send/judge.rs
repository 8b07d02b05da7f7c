//! Runs a request's checks on its response.

use super::fill::Filler;
use super::scope::Sources;
use super::{Job, SendError};
use crate::check::{self, CheckResult};
use crate::exchange::Response;
use crate::template::TemplateError;
use crate::workspace::Assertion;

impl Job {
    /// An agent's checks look at the masked view. The user's look at the real response.
    pub(super) fn checks(&self, response: &Response) -> Result<Vec<CheckResult>, SendError> {
        let view = self
            .engine
            .view()
            .map(|redactor| response.masked(redactor))
            .transpose()?;
        let seen = view.as_deref().unwrap_or(response);
        let enabled = self
            .lineage
            .request
            .assertions
            .iter()
            .filter(|assertion| assertion.enabled);
        Ok(enabled
            .map(|assertion| self.check(assertion, seen))
            .collect())
    }

    fn check(&self, assertion: &Assertion, response: &Response) -> CheckResult {
        if let Err(problem) = assertion.check.known() {
            return CheckResult::broken(assertion, problem);
        }
        #[cfg(feature = "specs")]
        if assertion.target == crate::workspace::Target::Openapi {
            let followed = self
                .lineage
                .folders
                .iter()
                .find_map(|(_, folder)| folder.spec.as_deref());
            let outcome = self.engine.shared.specs.check(
                self.engine.workspace(),
                &self.lineage.request,
                followed,
                response,
            );
            return CheckResult::of(assertion, outcome);
        }
        #[cfg(feature = "mcp")]
        if assertion.target == crate::workspace::Target::McpOutputSchema {
            let outcome = crate::mcp::check_output(self.mcp_tool.as_deref(), &response.body);
            return CheckResult::of(assertion, outcome);
        }
        let expected = match assertion.expected.contains("{{") {
            false => assertion.expected.clone(),
            true => match Filler::new(&Sources::new(self)).text("expected", &assertion.expected) {
                Ok(expected) if self.engine.is_agent() => {
                    self.engine.redactor().redact(&expected).into_string()
                }
                Ok(expected) => expected,
                Err(error) => return CheckResult::broken(assertion, error.to_string()),
            },
        };
        check::evaluate(assertion, &expected, response)
    }
}

/// Fails if a check compares with the response of a request that must be sent first.
pub(super) fn need_responses(filler: &mut Filler<'_>) -> Result<(), SendError> {
    let assertions = filler.job().lineage.request.assertions.iter();
    for assertion in assertions.filter(|it| it.enabled && it.expected.contains("$response")) {
        if let Err(SendError::Template { place, error }) =
            filler.text("expected", &assertion.expected)
            && matches!(*error, TemplateError::NeedsResponse { .. })
        {
            return Err(SendError::Template { place, error });
        }
    }
    Ok(())
}
