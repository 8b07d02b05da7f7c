//! What a frame tells the record and the progress, masked.

use std::time::Instant;

use super::frame::{Call, Fault, Frame};
use super::lock;
use super::recorder::{KEPT_TEXT, millis};
use crate::flow::record::cut;
use crate::flow::step::Step;
use crate::flow::value::Packet;
use crate::flow::{BlockRun, Failure};
use crate::script::TestResult;
use crate::secret::{is_credential_name, mask_for};

/// Bytes of a block's text that progress is told.
const MAX_SHOWN: usize = 64 << 10;

impl Frame<'_> {
    /// Adds a warning about a block to the record.
    pub fn warn(&self, call: &Call<'_>, problem: &str) {
        let warning = self.masked(&format!("{}{}: {problem}", self.prefix, call.node.id));
        lock(&self.running.recorder).warn(warning);
    }

    /// Notes that a block looked for something. If it never finds that, the record says `problem`.
    pub fn looked_up(&self, call: &Call<'_>, found: bool, problem: std::fmt::Arguments<'_>) {
        let warning = format!("{}{}: {problem}", self.prefix, call.node.id);
        lock(&self.running.recorder).looked_up(warning, found);
    }

    /// Notes that the block `at` ran, or that its loop has ended. An Assert block that no round
    /// reached has tested nothing.
    pub fn reached(&self, at: usize, ran: bool) {
        let node = &self.graph.nodes[at];
        if matches!(node.typed.step, Step::Assert { .. }) && !node.paused {
            let warning = format!(
                "{}{}: no round reached it, so it tested nothing",
                self.prefix, node.id
            );
            lock(&self.running.recorder).looked_up(warning, ran);
        }
    }

    /// Text as it may be shown and kept.
    pub fn masked(&self, text: &str) -> String {
        self.running.withheld.text(text)
    }

    /// Records tests of the run, and gives a line for each that failed.
    pub fn tests(&self, call: &Call<'_>, tests: Vec<TestResult>) -> Vec<String> {
        let mut lines = Vec::new();
        for mut test in tests {
            if test.skipped {
                self.warn(call, &format!("the test `{}` was skipped", test.name));
            }
            if let Some(failure) = &mut test.failure {
                *failure = self.masked(failure);
                lines.push(format!("test failed: {}: {failure}", test.name));
                test.name = cut(
                    self.masked(&format!("{} in {}", test.name, self.name(call))),
                    KEPT_TEXT,
                );
            }
            lock(&self.running.recorder).test(test);
        }
        lines
    }

    pub fn report(&self, call: &Call<'_>, start: Instant, ok: bool, summary: &str, text: &str) {
        let run = BlockRun {
            block: self.name(call),
            kind: call.node.typed.kind.name.to_owned(),
            ok,
            ms: millis(start),
            summary: cut(self.masked(summary), KEPT_TEXT),
            text: cut(self.masked(text), MAX_SHOWN),
        };
        self.running
            .run
            .progress
            .iter()
            .for_each(|progress| progress(&run));
        lock(&self.running.recorder).block(run);
    }

    pub fn failure(&self, call: &Call<'_>, fault: &Fault) -> Box<Failure> {
        let show = |value: &Packet| cut(self.running.withheld.value(value), KEPT_TEXT);
        let inputs = call.node.typed.inputs.iter().zip(&call.inputs);
        Box::new(Failure {
            block: self.name(call),
            message: cut(self.masked(&fault.message), KEPT_TEXT),
            inputs: inputs
                .filter_map(|(port, value)| {
                    let shown = if is_credential_name(port) {
                        mask_for(port)
                    } else {
                        show(value.as_ref()?)
                    };
                    Some((port.clone(), shown))
                })
                .collect(),
            response: fault.response.as_ref().map(show),
        })
    }
}
