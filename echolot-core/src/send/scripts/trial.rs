//! Tries a script on a masked request or exchange, with no secrets and no sends.

use std::collections::HashMap;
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
use crate::workspace::Request;

/// How many settings of variables a trial keeps.
const MAX_SETS: usize = 200;
const MAX_LOGS: usize = 5;

/// The variables as an agent sees them.
#[derive(Default)]
pub(crate) struct TrialValues {
    /// By name: the member of `pm` that has it, and its value. `None` where that is not sure.
    pub known: HashMap<String, Option<(&'static str, String)>>,
    /// Whether all other names are undefined.
    pub is_complete: bool,
}

/// What a script is tried on. Both are masked.
pub(crate) enum TrialSubject {
    /// For a pre-request script.
    Request(Box<Request>),
    Exchange(Arc<Exchange>),
}

struct Trial {
    subject: TrialSubject,
    values: TrialValues,
    /// The scope, the name and the JSON of each variable that it set, the latest last.
    sets: Mutex<Vec<[String; 3]>>,
    /// The JSON of what it changed in the request.
    change: Mutex<String>,
    error: OnceLock<String>,
    is_skipped: OnceLock<()>,
    /// The first thing that it asked for in vain.
    lacks: OnceLock<String>,
    has_read_masks: OnceLock<()>,
}

impl Trial {
    /// As JSON, which is empty for no value. `None` if that is not sure.
    fn get(&self, scope: &str, name: &str) -> Option<String> {
        let sets = lock(&self.sets);
        let set = sets.iter().rfind(|[_, set, _]| set == name);
        let (own, json) = match (set, self.values.known.get(name)) {
            (Some([own, _, json]), _) => (own.as_str(), json.clone()),
            (None, Some(known)) => known
                .as_ref()
                .map(|(own, it)| (*own, json!(it).to_string()))?,
            (None, None) => return self.values.is_complete.then(String::new),
        };
        (own == scope || scope == "variables").then_some(json)
    }

    fn fill(&self, scope: &str, template: &str) -> Option<String> {
        let fill = |piece| match piece {
            Piece::Text(text) => Some(text.to_owned()),
            Piece::Variable { name, source } => match &*self.get(scope, name)? {
                "" => Some(source.to_owned()),
                json => Some(as_text(json)),
            },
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
        let changes = match &self.subject {
            TrialSubject::Request(request) => shape.map(|it| it.changes(&request.headers)),
            TrialSubject::Exchange(_) => None,
        };
        let skip = self
            .is_skipped
            .get()
            .map(|()| "skips the request".to_owned());
        (variables.chain(changes.unwrap_or_default()).chain(skip)).collect()
    }
}

fn as_text(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())
}

impl Host for Trial {
    fn call(&self, name: &str, [a, b, c]: [&str; 3]) -> Answer {
        let (request, exchange) = match &self.subject {
            TrialSubject::Request(request) => (&**request, None),
            TrialSubject::Exchange(exchange) => (&*exchange.request, Some(exchange)),
        };
        let answer = match name {
            "head" | "headers" | "body" | "address" if self.largest_body() <= MAX_BODY => {
                (exchange.map(|it| response_part(&it.response, name))).transpose()?
            }
            "request" => match exchange {
                Some(it) if it.sent.body.len() > MAX_BODY => None,
                Some(it) => Some(as_sent(&it.sent)?),
                None => Some(Shape::of(request).json()),
            },
            "info" if a == "request" => {
                Some(json!({"requestName": request.name, "auth": "none"}).to_string())
            }
            "skip" => {
                self.is_skipped.get_or_init(|| ());
                return Ok(None);
            }
            "names" if a == "request" => Some("[]".to_owned()),
            "get" => match self.get(a, b) {
                Some(json) if json.is_empty() => return Ok(None),
                json => json,
            },
            "fill" | "fillWritten" => self.fill(a, b),
            "xml" => return xml::to_json(a, b),
            "set" | "unset" if lock(&self.sets).len() < MAX_SETS => {
                let json = if name == "set" && c != "undefined" {
                    c
                } else {
                    ""
                };
                lock(&self.sets).push([a, b, json].map(Into::into));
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
            self.lacks.get_or_init(|| match name {
                "get" => format!("the value that `{b}` would have"),
                "fill" | "fillWritten" => format!("the value of {b}"),
                "send" | "run" => "sends".to_owned(),
                other => format!("`{other}`"),
            });
            "a trial does not have that".to_owned()
        })
    }

    fn waits(&self, _: &str) -> bool {
        false
    }

    fn largest_body(&self) -> u64 {
        match &self.subject {
            TrialSubject::Request(_) => 0,
            TrialSubject::Exchange(exchange) => exchange.response.body.len(),
        }
    }
}

/// What a script came to on one request or exchange.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ScriptTrial {
    /// The response's handle. It is empty for a pre-request script.
    pub handle: String,
    /// Its tests.
    pub tests: Vec<CheckResult>,
    /// What it needs that a trial does not have. Then it has no tests, error or effects.
    pub lacks: Option<String>,
    /// The error that ended it.
    pub error: Option<String>,
    /// What it would set or log, a line each, such as `sets id = 7` or `sets the header X-Id: 7`.
    pub effects: Vec<String>,
    /// Whether it got masks in place of values. A test of such a value may come out otherwise.
    pub has_read_masks: bool,
}

pub(crate) async fn try_script(
    subject: TrialSubject,
    values: TrialValues,
    code: &str,
) -> ScriptTrial {
    let (phase, handle) = match &subject {
        TrialSubject::Request(_) => (Phase::Pre, String::new()),
        TrialSubject::Exchange(exchange) => (Phase::Test, exchange.handle.clone()),
    };
    let trial = Arc::new(Trial {
        subject,
        values,
        sets: Mutex::default(),
        change: Mutex::default(),
        error: OnceLock::new(),
        is_skipped: OnceLock::new(),
        lacks: OnceLock::new(),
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
    let mut messages = tests.iter().map(|it| &it.message).chain(&error);
    let unknown = messages.find(|it| it.contains("ReferenceError"));
    let unknown = unknown.map(|it| format!("other scripts ({it})"));
    let logs = outcome.logs.iter().take(MAX_LOGS);
    let logs = logs.map(|line| format!("logs {}", line.text));
    let mut found = ScriptTrial {
        handle,
        tests,
        lacks: trial.lacks.get().cloned().or(unknown),
        error,
        effects: trial.effects().into_iter().chain(logs).collect(),
        has_read_masks: trial.has_read_masks.get().is_some(),
    };
    if found.lacks.is_some() {
        (found.tests, found.error, found.effects) = Default::default();
    }
    found
}
