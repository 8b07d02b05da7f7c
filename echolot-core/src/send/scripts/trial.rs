//! Tries a test script on a masked response, with no secrets and no sends.

use std::sync::{Arc, OnceLock};

use super::host::{Answer, MAX_BODY, response_part, verdict};
use super::xml;
use crate::check::CheckResult;
use crate::mask_text::has_mask;
use crate::resolved::Phase;
use crate::script::{Host, Script};
use crate::send::outcome::Exchange;

/// The JSON of a variable's value, by its scope in `pm` and its name, where that is sure and no secret.
pub(crate) type PlainValues = Box<dyn Fn(&str, &str) -> Option<String> + Send + Sync>;

struct Trial {
    exchange: Arc<Exchange>,
    values: PlainValues,
    has_set: OnceLock<()>,
    is_void: OnceLock<()>,
    has_read_masks: OnceLock<()>,
}

impl Host for Trial {
    fn call(&self, name: &str, [a, b, _]: [&str; 3]) -> Answer {
        let answer = match name {
            "head" | "headers" | "body" | "address" if self.largest_body() <= MAX_BODY => {
                Some(response_part(&self.exchange.response, name)?)
            }
            "get" if self.has_set.get().is_none() => (self.values)(a, b),
            "xml" => return xml::to_json(a, b),
            "set" | "unset" | "next" => {
                self.has_set.get_or_init(|| ());
                return Ok(None);
            }
            _ => None,
        };
        if answer.as_deref().is_some_and(has_mask) {
            self.has_read_masks.get_or_init(|| ());
        }
        answer.map(Some).ok_or_else(|| {
            self.is_void.get_or_init(|| ());
            "a trial does not have that".to_owned()
        })
    }

    fn waits(&self, _: &str) -> bool {
        false
    }

    fn largest_body(&self) -> u64 {
        self.exchange.response.body.len()
    }
}

/// What a test script came to on one response.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ScriptTrial {
    /// The response's handle.
    pub handle: String,
    /// Its tests, and an error of the script as a failed one.
    pub tests: Vec<CheckResult>,
    /// Whether it got masks in place of values. A test of such a value may come out otherwise.
    pub has_read_masks: bool,
}

/// `None` where the script needs what a trial does not have.
pub(crate) async fn try_test_script(
    masked: Arc<Exchange>,
    values: PlainValues,
    code: &str,
) -> Option<ScriptTrial> {
    let trial = Arc::new(Trial {
        exchange: masked,
        values,
        has_set: OnceLock::new(),
        is_void: OnceLock::new(),
        has_read_masks: OnceLock::new(),
    });
    let scripts = [("the script".to_owned(), code)];
    let script = Script::event(Phase::Test.event(), &scripts, trial.clone());
    let outcome = script.run().await;
    let broken = outcome.value.err();
    let broken = broken.map(|it| CheckResult::new("the script", Err(it.to_string())));
    let tests = outcome.tests.into_iter().filter(|it| !it.skipped);
    let tests = tests.map(|it| verdict(it, std::convert::identity));
    let tests = Vec::from_iter(tests.chain(broken));
    // Another script of the request may define that name.
    let lacks_name = tests.iter().any(|it| it.message.contains("ReferenceError"));
    (trial.is_void.get().is_none() && !lacks_name).then(|| ScriptTrial {
        handle: trial.exchange.handle.clone(),
        tests,
        has_read_masks: trial.has_read_masks.get().is_some(),
    })
}
