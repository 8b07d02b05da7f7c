//! What running a script gives.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The result of a script, with the tests and log lines that it produced before it ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub(crate) struct Outcome {
    /// The script's value as JSON text; `undefined` is `null`.
    pub value: Result<String, ScriptError>,
    /// One entry per `pm.test`, in the order in which they ended.
    pub tests: Vec<TestResult>,
    /// What `console` was given.
    pub logs: Vec<LogLine>,
}

impl From<ScriptError> for Outcome {
    fn from(error: ScriptError) -> Self {
        Self {
            value: Err(error),
            tests: Vec::new(),
            logs: Vec::new(),
        }
    }
}

/// The verdict of one named test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TestResult {
    /// The name that the test was given.
    pub name: String,
    /// Why it failed; `None` when it passed or was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Whether it was declared but not run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
}

/// One call of a `console` method.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LogLine {
    /// `log`, `info`, `warn`, `error` or `debug`.
    pub level: String,
    /// The arguments as text.
    pub text: String,
}

/// Why a script gave no value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScriptError {
    /// It does not compile, or it threw.
    #[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
    Thrown {
        /// The error's name and message.
        message: String,
        /// The line of the script, from 1.
        line: Option<u32>,
    },
    /// It ran past its time limit.
    #[error("the script ran for more than {0:?}; look for a loop that does not end")]
    Time(Duration),
    /// It needed more memory than its limit.
    #[error("the script needed more than {} MB of memory; give it less data", .0 >> 20)]
    Memory(usize),
    /// The sandbox itself could not be set up.
    #[error("the script sandbox could not start: {0}")]
    Unavailable(String),
}
