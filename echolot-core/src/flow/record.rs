//! What happened in a run, and where that is kept.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::home::{Home, StateDir};
use crate::lock;
use crate::script::TestResult;
use crate::workspace::{Workspace, WorkspaceError, digest};

/// How many of the last block runs and failed tests the text of a record shows.
const SHOWN: usize = 12;
const SHOWN_CHARS: usize = 200;

/// One run of a flow. Secrets and credentials are masked throughout, and long texts are cut.
/// `Display` explains it in a few lines.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Record {
    /// The flow's slug.
    pub flow: String,
    /// The flow's [version](super::Plan::version).
    pub(crate) flow_version: String,
    /// The version of the form that `flow_version` is a digest of; 0 in records of echolot 0.1.0.
    #[serde(default)]
    pub(super) version_form: u32,
    /// The slug of the environment.
    pub environment: Option<String>,
    /// Who ran it.
    pub origin: String,
    /// When it started.
    pub started: Timestamp,
    /// How long it took, in milliseconds.
    pub ms: u64,
    /// How it ended.
    pub ending: Ending,
    /// The block at which it failed.
    pub failure: Option<Failure>,
    /// The start of its output, as JSON text.
    pub(crate) output_preview: Option<String>,
    /// How often blocks ran.
    pub block_runs: usize,
    /// The last 500 of those.
    pub blocks: Vec<BlockRun>,
    /// How many tests passed.
    pub tests_passed: usize,
    /// How many tests failed.
    pub tests_failed: usize,
    /// The first 100 tests that failed.
    pub failed_tests: Vec<TestResult>,
    /// What was skipped, missing or masked without failing the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ending {
    /// Nothing was left to run, and all tests passed.
    Passed,
    /// A block or a test failed, or a limit was reached.
    Failed,
    /// It was cancelled.
    Stopped,
}

/// Why a run failed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The block, as [`BlockRun::block`] names it; empty when the run as a whole took too long.
    pub block: String,
    /// What went wrong.
    pub message: String,
    /// What the block's inputs held, by port, as JSON text.
    pub inputs: Vec<(String, String)>,
    /// The response that made it fail, as JSON text.
    pub response: Option<String>,
}

/// One run of one block.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BlockRun {
    /// Its id, after those of the Flow blocks that led to it, and with the round, from 1, of each
    /// loop around it: `export/fetch #3`.
    pub block: String,
    /// Its kind.
    pub kind: String,
    /// Whether it did its job. After a failure the run goes on only if `fail` is wired.
    pub ok: bool,
    /// How long it took, in milliseconds.
    pub ms: u64,
    /// What it did or why it failed, in one line.
    pub summary: String,
    /// What it has to say: a message, a displayed value, console lines, failed tests.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

/// At most about `length` bytes of `text`. It ends between words where it can, so that it does not
/// cut through a value that turns out to be a secret later.
pub(super) fn cut(mut text: String, length: usize) -> String {
    if text.len() > length {
        let (total, end) = (text.len(), text.floor_char_boundary(length));
        text.truncate(text[..end].rfind([' ', '\n', '"', ',']).unwrap_or(end));
        text += &format!("… ({total} bytes in all)");
    }
    text
}

impl Record {
    /// How it ended, in one line.
    pub fn headline(&self) -> String {
        let ending = self.ending;
        let tests = match self.tests_passed + self.tests_failed {
            0 => String::new(),
            all => format!(", {} of {all} tests passed", self.tests_passed),
        };
        let runs = if self.block_runs == 1 {
            "block run"
        } else {
            "block runs"
        };
        format!(
            "Flow {} {ending} after {} {runs} in {} ms{tests}",
            self.flow, self.block_runs, self.ms
        )
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Stopped => "was stopped",
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.block.as_str() {
            "" => write!(f, "{}", self.message)?,
            block => write!(f, "Block {block} failed: {}", self.message)?,
        }
        self.inputs
            .iter()
            .try_for_each(|(port, value)| write!(f, "\n  input {port}: {value}"))?;
        self.response
            .iter()
            .try_for_each(|response| write!(f, "\n  response: {response}"))
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let environment = self.environment.as_deref().unwrap_or("none");
        write!(
            f,
            "{} (started {:.0} by {}, environment {environment})",
            self.headline(),
            self.started,
            self.origin
        )?;
        self.failure
            .iter()
            .try_for_each(|failure| write!(f, "\n{failure}"))?;
        for test in self.failed_tests.iter().take(SHOWN) {
            write!(
                f,
                "\nTest failed: {}: {}",
                test.name,
                cut(test.failure.clone().unwrap_or_default(), SHOWN_CHARS)
            )?;
        }
        self.warnings
            .iter()
            .try_for_each(|warning| write!(f, "\nWarning: {warning}"))?;
        self.output_preview
            .iter()
            .try_for_each(|output| write!(f, "\nOutput: {output}"))?;
        f.write_str("\nLast blocks:")?;
        for run in &self.blocks[self.blocks.len().saturating_sub(SHOWN)..] {
            let line = format!(
                "{} {} ({}) {} {}",
                if run.ok { "ok" } else { "FAILED" },
                run.block,
                run.kind,
                run.summary,
                run.text
            );
            write!(
                f,
                "\n  {}",
                cut(
                    line.split_whitespace().collect::<Vec<_>>().join(" "),
                    SHOWN_CHARS
                )
            )?;
        }
        Ok(())
    }
}

/// The last run of each flow. Clones share them. The default keeps them in memory only.
#[derive(Debug, Clone, Default)]
pub struct Records {
    directory: Option<StateDir>,
    memory: Arc<Mutex<HashMap<String, Record>>>,
}

impl Records {
    /// Kept in `home`, outside the workspace, where other processes find them too.
    pub fn open(home: &Home, workspace: &Workspace) -> Self {
        Self {
            directory: Some(home.workspace_state(workspace).child("flow-runs")),
            ..Self::default()
        }
    }

    /// The last run of the flow with this slug, or of any flow.
    pub fn last(&self, slug: Option<&str>) -> Result<Option<Record>, WorkspaceError> {
        match &self.directory {
            Some(directory) => directory.get(&file_name(slug)),
            None => Ok(lock(&self.memory).get(&file_name(slug)).cloned()),
        }
    }

    pub(super) fn keep(&self, record: &Record) -> Result<(), WorkspaceError> {
        for name in [file_name(Some(&record.flow)), file_name(None)] {
            match &self.directory {
                Some(directory) => directory.write(&name, record)?,
                None => drop(lock(&self.memory).insert(name, record.clone())),
            }
        }
        Ok(())
    }
}

fn file_name(slug: Option<&str>) -> String {
    format!(
        "{}.json",
        slug.map_or_else(|| "last".to_owned(), |slug| digest(slug.as_bytes()))
    )
}

impl Record {
    /// Whether `plan` is another version than the one that ran. `None` where the record comes from
    /// a release that computed versions in another way.
    pub fn differs_from(&self, plan: &super::Plan) -> Option<bool> {
        let is_comparable = self.version_form == crate::workspace::CANONICAL_VERSION;
        is_comparable.then(|| self.flow_version != plan.version().to_string())
    }
}
