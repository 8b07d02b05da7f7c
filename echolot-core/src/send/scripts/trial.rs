//! Tries a test script on a masked response, with no variables and no sends.

use std::sync::{Arc, OnceLock};

use super::host::{Answer, MAX_BODY, response_part, verdict};
use super::xml;
use crate::check::CheckResult;
use crate::resolved::Phase;
use crate::script::{Host, Script};
use crate::send::outcome::Exchange;

struct Trial {
    exchange: Arc<Exchange>,
    needs_more: OnceLock<()>,
}

impl Host for Trial {
    fn call(&self, name: &str, [a, b, _]: [&str; 3]) -> Answer {
        match name {
            "head" | "headers" | "body" | "bytes" | "address"
                if self.largest_body() <= MAX_BODY =>
            {
                response_part(&self.exchange.response, name).map(Some)
            }
            "xml" => xml::to_json(a, b),
            "set" | "unset" | "next" => Ok(None),
            _ => {
                self.needs_more.get_or_init(|| ());
                Err("a trial has only the response".to_owned())
            }
        }
    }

    fn waits(&self, _: &str) -> bool {
        false
    }

    fn largest_body(&self) -> u64 {
        self.exchange.response.body.len()
    }
}

/// The tests of `code`, and an error of the script as a failed one. `None` if it needs more than
/// the response of `masked`.
pub(crate) async fn try_test_script(masked: Arc<Exchange>, code: &str) -> Option<Vec<CheckResult>> {
    let trial = Arc::new(Trial {
        exchange: masked,
        needs_more: OnceLock::new(),
    });
    let scripts = [("the script".to_owned(), code)];
    let outcome = Script::event(Phase::Test.event(), &scripts, trial.clone())
        .run()
        .await;
    let broken = outcome
        .value
        .err()
        .map(|it| CheckResult::new("the script", Err(it.to_string())));
    let tests = outcome.tests.into_iter().filter(|it| !it.skipped);
    let tests = tests.map(|it| verdict(it, std::convert::identity));
    (trial.needs_more.get().is_none()).then(|| tests.chain(broken).collect())
}
