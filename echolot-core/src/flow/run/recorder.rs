//! Writes the record of a run as it goes.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use jiff::Timestamp;

use crate::flow::record::cut;
use crate::flow::{BlockRun, Ending, Failure, Plan, Record, Records};
use crate::script::TestResult;
use crate::secret::Redactor;
use crate::send::Engine;

const KEPT_BLOCKS: usize = 500;
const KEPT_TESTS: usize = 100;
const MAX_WARNINGS: usize = 20;
/// Bytes of one text or value.
pub(super) const KEPT_TEXT: usize = 1500;

pub(super) struct Recorder {
    record: Record,
    blocks: VecDeque<BlockRun>,
    /// What blocks looked for, each as the warning that it is never found, and whether it was.
    lookups: BTreeMap<String, bool>,
    redactor: Redactor,
    /// The redactor's epoch at the start. If it moves on, earlier texts are masked again.
    epoch: u64,
    start: Instant,
    /// Where the record has yet to be kept.
    records: Option<Records>,
}

pub(super) fn millis(since: Instant) -> u64 {
    since.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
}

impl Recorder {
    pub fn new(
        plan: &Plan,
        engine: &Engine,
        environment: Option<String>,
        records: Option<Records>,
    ) -> Self {
        let record = Record {
            flow: plan.flow().slug.clone(),
            flow_version: plan.version().to_string(),
            version_form: crate::workspace::CANONICAL_VERSION,
            environment,
            origin: if engine.is_agent() {
                engine.origin()
            } else {
                "user"
            }
            .to_owned(),
            started: Timestamp::now(),
            ms: 0,
            ending: Ending::Stopped,
            failure: None,
            output_preview: None,
            block_runs: 0,
            blocks: Vec::new(),
            tests_passed: 0,
            tests_failed: 0,
            failed_tests: Vec::new(),
            warnings: Vec::new(),
        };
        let redactor = engine.redactor().clone();
        Self {
            record,
            blocks: VecDeque::new(),
            lookups: BTreeMap::new(),
            epoch: redactor.epoch(),
            redactor,
            start: Instant::now(),
            records,
        }
    }

    /// Counts a block run, unless there have been `limit` already.
    pub fn count(&mut self, limit: usize) -> bool {
        let allowed = self.record.block_runs < limit;
        self.record.block_runs += usize::from(allowed);
        allowed
    }

    /// Adds a block run whose texts are masked.
    pub fn block(&mut self, mut run: BlockRun) {
        if self.blocks.len() == KEPT_BLOCKS {
            self.blocks.pop_front();
        }
        run.text = cut(run.text, KEPT_TEXT);
        self.blocks.push_back(run);
    }

    /// Adds a test whose texts are masked.
    pub fn test(&mut self, test: TestResult) {
        match test.failure {
            None => self.record.tests_passed += usize::from(!test.skipped),
            Some(failure) => {
                self.record.tests_failed += 1;
                if self.record.failed_tests.len() < KEPT_TESTS {
                    self.record.failed_tests.push(TestResult {
                        failure: Some(cut(failure, KEPT_TEXT)),
                        ..test
                    });
                }
            }
        }
    }

    /// Adds a warning whose text is masked, once.
    pub fn warn(&mut self, warning: String) {
        let (warnings, warning) = (&mut self.record.warnings, cut(warning, KEPT_TEXT));
        match warnings.len() {
            _ if warnings.contains(&warning) => {}
            ..MAX_WARNINGS => warnings.push(warning),
            MAX_WARNINGS => warnings.push("there are more warnings".to_owned()),
            _ => {}
        }
    }

    /// Notes that a block looked for something. A field may be missing in some rounds, as the last
    /// page's cursor is, but one that is never found gets the `warning`.
    pub fn looked_up(&mut self, warning: String, found: bool) {
        *self.lookups.entry(warning).or_default() |= found;
    }

    /// Whether any test has run.
    pub fn has_tests(&self) -> bool {
        self.record.tests_passed + self.record.tests_failed > 0
    }

    /// How often blocks have run.
    pub fn block_runs(&self) -> usize {
        self.record.block_runs
    }

    /// Ends the run, with its masked output or its failure.
    pub fn finish(&mut self, ended: Result<Option<String>, Box<Failure>>) -> Record {
        let passed = ended.is_ok() && self.record.tests_failed == 0;
        self.record.ending = if passed {
            Ending::Passed
        } else {
            Ending::Failed
        };
        match ended {
            Ok(output) => self.record.output_preview = output.map(|output| cut(output, KEPT_TEXT)),
            Err(failure) => self.record.failure = Some(*failure),
        }
        self.close();
        self.record.clone()
    }

    fn close(&mut self) {
        for (warning, _) in std::mem::take(&mut self.lookups)
            .into_iter()
            .filter(|(_, found)| !found)
        {
            self.warn(self.redactor.redact(&warning).into_string());
        }
        let record = &mut self.record;
        record.ms = millis(self.start);
        record.blocks.extend(self.blocks.drain(..));
        if self.redactor.epoch() != self.epoch {
            let blocks = record
                .blocks
                .iter_mut()
                .flat_map(|run| [&mut run.summary, &mut run.text]);
            let tests = record
                .failed_tests
                .iter_mut()
                .flat_map(|test| test.failure.iter_mut().chain([&mut test.name]));
            blocks
                .chain(tests)
                .for_each(|text| *text = self.redactor.redact(text).into_string());
        }
        if let Some(Err(error)) = self.records.take().map(|records| records.keep(record)) {
            record
                .warnings
                .push(format!("the record of this run was not kept: {error}"));
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if self.records.is_some() {
            self.close();
        }
    }
}
