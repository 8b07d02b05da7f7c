//! Tries a script on a masked exchange, with no secrets and no sends.

use std::sync::{Arc, Mutex, OnceLock};

use serde_json::json;

use super::host::{Answer, MAX_BODY, as_sent, response_part, verdict};
use super::shape::Shape;
use super::xml;
use crate::check::CheckResult;
use crate::lock;
use crate::mask_text::has_mask;
use crate::resolved::Phase;
use crate::script::{Host, Script};
use crate::send::outcome::Exchange;
use crate::template::{Piece, Template};

/// How many settings of variables a trial keeps.
const MAX_SETS: usize = 200;

/// A variable's value as an agent sees it, by its scope in `pm` and its name, where that is sure.
pub(crate) type MaskedValues = Box<dyn Fn(&str, &str) -> Option<String> + Send + Sync>;

struct Trial {
    exchange: Arc<Exchange>,
    values: MaskedValues,
    /// The scope, the name and the JSON of each variable that it set, the latest last.
    sets: Mutex<Vec<[String; 3]>>,
    /// The JSON of what it changed in the request.
    change: Mutex<String>,
    error: OnceLock<String>,
    is_void: OnceLock<()>,
    has_read_masks: OnceLock<()>,
}

impl Trial {
    /// As JSON.
    fn get(&self, scope: &str, name: &str) -> Option<String> {
        match lock(&self.sets).iter().rfind(|[_, set, _]| set == name) {
            Some([own, _, json]) => {
                (!json.is_empty() && (own == scope || scope == "variables")).then(|| json.clone())
            }
            None => Some(serde_json::Value::from((self.values)(scope, name)?).to_string()),
        }
    }

    fn fill(&self, scope: &str, template: &str) -> Option<String> {
        let fill = |piece| match piece {
            Piece::Text(text) => Some(text.to_owned()),
            Piece::Variable { name, .. } => Some(as_text(&self.get(scope, name)?)),
            _ => None,
        };
        Template::new(template).pieces().map(fill).collect()
    }

    /// A line for each thing that the script set.
    fn effects(&self) -> Vec<String> {
        let sets = lock(&self.sets);
        let is_last = |(at, [_, name, _]): &(usize, &[String; 3])| {
            sets[at + 1..].iter().all(|[_, later, _]| later != name)
        };
        let last = sets.iter().enumerate().filter(is_last);
        let variables = last.map(|(_, [_, name, json])| match &**json {
            "" => format!("unsets {name}"),
            json => format!("sets {name} = {}", as_text(json)),
        });
        let shape = serde_json::from_str::<Shape>(&lock(&self.change)).ok();
        let changes = shape.map(|it| it.changes(&self.exchange.sent.headers));
        variables.chain(changes.unwrap_or_default()).collect()
    }
}

fn as_text(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())
}

impl Host for Trial {
    fn call(&self, name: &str, [a, b, c]: [&str; 3]) -> Answer {
        let answer = match name {
            "head" | "headers" | "body" | "address" if self.largest_body() <= MAX_BODY => {
                Some(response_part(&self.exchange.response, name)?)
            }
            "request" if self.exchange.sent.body.len() <= MAX_BODY => {
                Some(as_sent(&self.exchange.sent)?)
            }
            // What went out has its auth in its headers, and no variables in its path.
            "info" if a == "request" => {
                Some(json!({"requestName": self.exchange.request.name, "auth": "none"}).to_string())
            }
            "names" if a == "request" => Some("[]".to_owned()),
            "get" => self.get(a, b),
            "fill" | "fillWritten" => self.fill(a, b),
            "xml" => return xml::to_json(a, b),
            "set" | "unset" if lock(&self.sets).len() < MAX_SETS => {
                lock(&self.sets).push([a, b, if name == "set" { c } else { "" }].map(Into::into));
                return Ok(None);
            }
            "change" => {
                a.clone_into(&mut lock(&self.change));
                return Ok(None);
            }
            "fail" => {
                self.error.get_or_init(|| a.to_owned());
                return Ok(None);
            }
            "next" => return Ok(None),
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

/// What a script came to on one exchange.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ScriptTrial {
    /// The response's handle.
    pub handle: String,
    /// Its tests.
    pub tests: Vec<CheckResult>,
    /// The error that ended it.
    pub error: Option<String>,
    /// What it would set, a line each, such as `sets token = abc` or `sets the header X-Id: 7`.
    pub effects: Vec<String>,
    /// Whether it got masks in place of values. A test of such a value may come out otherwise.
    pub has_read_masks: bool,
}

/// `None` where the script needs what a trial does not have.
pub(crate) async fn try_script(
    masked: Arc<Exchange>,
    values: MaskedValues,
    phase: Phase,
    code: &str,
) -> Option<ScriptTrial> {
    let trial = Arc::new(Trial {
        exchange: masked,
        values,
        sets: Mutex::default(),
        change: Mutex::default(),
        error: OnceLock::new(),
        is_void: OnceLock::new(),
        has_read_masks: OnceLock::new(),
    });
    let scripts = [("the script".to_owned(), code)];
    let script = Script::event(phase.event(), &scripts, trial.clone());
    let outcome = script.run().await;
    let error = (trial.error.get().cloned()).or(outcome.value.err().map(|it| it.to_string()));
    let tests = outcome.tests.into_iter().filter(|it| !it.skipped);
    let tests = tests.map(|it| verdict(it, std::convert::identity));
    let tests = Vec::from_iter(tests);
    // Another script of the request may define that name.
    let lacks_name =
        (tests.iter().map(|it| &it.message).chain(&error)).any(|it| it.contains("ReferenceError"));
    (trial.is_void.get().is_none() && !lacks_name).then(|| ScriptTrial {
        handle: trial.exchange.handle.clone(),
        tests,
        error,
        effects: trial.effects(),
        has_read_masks: trial.has_read_masks.get().is_some(),
    })
}
