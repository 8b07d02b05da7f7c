//! Runs a request's checks on its response.

use crate::check::{self, CheckResult, MaskedResponse, masked_verdict};
use crate::exchange::{ExtractError, Extracted, Response, Selector, extract, extract_for_user};
use crate::marks::Written;
use crate::send::render::{Filler, RequestScope};
use crate::send::{SendContext, SendError};
use crate::template::TemplateError;
use crate::workspace::{Assertion, Target};

impl SendContext {
    /// The user's checks judge the real response, whoever sends. What an agent wrote or fed is
    /// judged only where no masked value decides.
    pub(in crate::send) fn checks(
        &self,
        response: &Response,
    ) -> Result<Vec<CheckResult>, SendError> {
        let view = self.engine.view();
        let seen = view.map(|redactor| response.masked(redactor)).transpose()?;
        let masked = view
            .zip(seen.as_deref())
            .map(|(redactor, seen)| MaskedResponse {
                real: response,
                seen,
                redactor,
            });
        let assertions = self.resolved.request.assertions.iter();
        let enabled = assertions.filter(|assertion| assertion.enabled);
        Ok(enabled
            .map(|assertion| self.check(assertion, response, masked.as_ref()))
            .collect())
    }

    fn check(
        &self,
        assertion: &Assertion,
        response: &Response,
        masked: Option<&MaskedResponse>,
    ) -> CheckResult {
        if let Err(problem) = assertion.check.known() {
            return CheckResult::broken(assertion, problem);
        }
        let mut is_agents = self.agent_wrote(Written::Check(assertion));
        let mut expected = assertion.expected.clone();
        if expected.contains("{{") {
            let sources = RequestScope::new(self).written_by_agent(is_agents);
            expected = match Filler::new(&sources).text("expected", &expected) {
                Ok(expected) => expected,
                Err(error) => return CheckResult::broken(assertion, error.to_string()),
            };
            is_agents = sources.used_agents_value();
        }
        let judge = |response: &Response| self.judge(assertion, &expected, response);
        let is_spec = |place: &str| place.starts_with("specs/");
        match (masked, assertion.target) {
            (None, _) => masked_verdict(response, self.engine.redactor(), judge),
            (Some(masked), Target::Openapi)
                if self.engine.agent_wrote(Written::Content, is_spec) =>
            {
                masked.agents_schema_verdict(assertion, judge)
            }
            (Some(masked), target)
                if !is_agents || matches!(target, Target::Openapi | Target::McpOutputSchema) =>
            {
                masked_verdict(response, masked.redactor, judge)
            }
            (Some(masked), _) => masked.agents_verdict(assertion, &expected),
        }
    }

    fn judge(&self, assertion: &Assertion, expected: &str, response: &Response) -> CheckResult {
        #[cfg(feature = "specs")]
        if assertion.target == Target::Openapi {
            let followed = self
                .resolved
                .folders
                .iter()
                .find_map(|(_, folder)| folder.spec.as_deref());
            let outcome = self.engine.shared.specs.check(
                self.engine.workspace(),
                &self.resolved.request,
                followed,
                response,
            );
            return CheckResult::of(assertion, outcome);
        }
        #[cfg(feature = "mcp")]
        if assertion.target == Target::McpOutputSchema {
            let outcome = crate::mcp::check_output(self.mcp_tool.as_deref(), &response.body);
            return CheckResult::of(assertion, outcome);
        }
        check::evaluate(assertion, expected, response)
    }

    /// One value of a response. A selector that an agent wrote or fed looks at the masked view.
    pub(in crate::send) fn extract(
        &self,
        response: &Response,
        selector: &Selector,
        is_agents: bool,
    ) -> Result<Extracted, ExtractError> {
        match self.engine.view() {
            Some(redactor) if !is_agents => extract_for_user(response, selector, redactor),
            view => extract(response, selector, view),
        }
    }
}

/// Fails if a check compares with the response of a request that must be sent first.
pub(in crate::send) fn need_responses(filler: &mut Filler<'_>) -> Result<(), SendError> {
    let assertions = filler.context().resolved.request.assertions.iter();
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
