//! Runs a request's checks on its response.

use crate::check::{self, CheckResult, MaskedResponse, masked_verdict};
use crate::exchange::Response;
use crate::marks::Written;
use crate::send::SendError;
use crate::send::protocol::ProtocolCheck;
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::wire::{as_messages, is_in_pieces};
use crate::template::has_token;
use crate::workspace::{Assertion, Target};

pub(super) struct Checks<'a> {
    pub context: &'a SendContext,
    pub protocol: Option<&'a ProtocolCheck>,
}

impl Checks<'_> {
    /// The user's checks judge the real response, whoever sends. What an agent wrote or fed is
    /// judged only where no masked value decides.
    pub fn all(&self, response: &Response) -> Result<Vec<CheckResult>, SendError> {
        let assertions = self.context.resolved.request.assertions.iter();
        let enabled = assertions.filter(|assertion| assertion.enabled);
        let is_of_messages = |it: &Assertion| match it.target {
            Target::Message | Target::MessageCount => true,
            Target::GraphqlErrors => is_in_pieces(response),
            _ => false,
        };
        let log = (enabled.clone().any(is_of_messages)).then(|| as_messages(response));
        let log = log.transpose()?.flatten();
        let view = self.context.engine.view();
        let results = enabled.map(|assertion| {
            let real = log.as_ref().filter(|_| is_of_messages(assertion));
            let real = real.unwrap_or(response);
            let seen = view.map(|redactor| real.masked(redactor)).transpose()?;
            let masked = view.zip(seen.as_deref());
            let masked = masked.map(|(redactor, seen)| MaskedResponse {
                real,
                seen,
                redactor,
            });
            Ok(self.check(assertion, real, masked.as_ref()))
        });
        results.collect()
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
        let mut is_agents = self.context.authorship().wrote(Written::Check(assertion));
        let with_path;
        let mut assertion = assertion;
        if has_token(&assertion.path) {
            if let Err(invalid) = check::validate(assertion) {
                return CheckResult::broken(assertion, invalid.problem);
            }
            let sources = RequestScope::new(self.context).written_by_agent(is_agents);
            with_path = match super::path::fill(&assertion.path, &sources) {
                Ok(path) => Assertion {
                    path,
                    label: check::describe(assertion),
                    ..assertion.clone()
                },
                Err(problem) => return CheckResult::broken(assertion, problem),
            };
            (assertion, is_agents) = (&with_path, sources.used_agents_value());
        }
        let mut expected = assertion.expected.clone();
        if expected.contains("{{") {
            let sources = RequestScope::new(self.context).written_by_agent(is_agents);
            expected = match Filler::new(&sources).text("expected", &expected) {
                Ok(expected) => expected,
                Err(error) => return CheckResult::broken(assertion, error.to_string()),
            };
            is_agents = sources.used_agents_value();
        }
        let mut result = self.verdict(assertion, &expected, is_agents, response, masked);
        if !result.passed && expected != assertion.expected && self.is_random(&assertion.expected) {
            result.message += ", which is new at each use, unlike $sameUUID('name')";
        }
        result
    }

    fn is_random(&self, template: &str) -> bool {
        let sources = RequestScope::new(self.context);
        let mut filler = Filler::new(&sources);
        let mut fill = || filler.text("expected", template).ok();
        fill() != fill()
    }

    fn verdict(
        &self,
        assertion: &Assertion,
        expected: &str,
        is_agents: bool,
        response: &Response,
        masked: Option<&MaskedResponse>,
    ) -> CheckResult {
        let judge = |response: &Response| self.judge(assertion, expected, response);
        let is_spec = |place: &str| place.starts_with("specs/");
        match (masked, assertion.target) {
            (None, _) => masked_verdict(response, self.context.engine.redactor(), judge),
            (Some(masked), Target::Openapi)
                if self
                    .context
                    .authorship()
                    .wrote_at(Written::Content, is_spec) =>
            {
                masked.agents_schema_verdict(assertion, judge)
            }
            (Some(masked), target)
                if !is_agents || matches!(target, Target::Openapi | Target::McpOutputSchema) =>
            {
                masked_verdict(response, masked.redactor, judge)
            }
            (Some(masked), _) => masked.agents_verdict(assertion, expected),
        }
    }

    fn judge(&self, assertion: &Assertion, expected: &str, response: &Response) -> CheckResult {
        #[cfg(feature = "specs")]
        if assertion.target == Target::Openapi {
            let followed = self
                .context
                .resolved
                .folders
                .iter()
                .find_map(|(_, folder)| folder.spec.as_deref());
            let outcome = self.context.engine.shared.specs.check(
                self.context.engine.workspace(),
                &self.context.resolved.request,
                followed,
                response,
            );
            return CheckResult::of(assertion, outcome);
        }
        if let Some(outcome) = self.protocol.and_then(|check| check(assertion, response)) {
            return CheckResult::of(assertion, outcome);
        }
        check::evaluate(assertion, expected, response)
    }
}
