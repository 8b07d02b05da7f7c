//! A run on the console, and its record for the reports.

use std::io::{self, IsTerminal};

use echolot_core::run::{Recorder, Run, Step, Totals};
use echolot_core::secret::Redactor;
use echolot_core::send::Engine;
use indicatif::{ProgressBar, ProgressStyle};

use crate::exchange_view::{check_line, log_line, mark, safe, warning};
use crate::failure::Failure;
use crate::output::{self, BOLD, Console, DIM, paint, visible};
use crate::report_files::Reports;

/// Where the steps of a run go.
pub struct RunView {
    redactor: Redactor,
    numbered: bool,
    console: Option<Console>,
    bar: Option<ProgressBar>,
    failed: usize,
    recorder: Option<Recorder>,
}

impl RunView {
    pub fn new(engine: &Engine, run: &Run, reports: &Reports) -> Result<Self, Failure> {
        let console = || match reports.on_stdout {
            Some(_) => Console::new(output::many_notes(), io::stderr().is_terminal()),
            None => Console::new(output::many_lines(), io::stdout().is_terminal()),
        };
        let style = || ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}").ok();
        let style = io::stderr().is_terminal().then(style).flatten();
        Ok(Self {
            redactor: engine.redactor().clone(),
            numbered: run.iteration_count() > 1,
            console: reports.has_console.then(console),
            bar: style.map(|style| ProgressBar::new(run.step_count() as u64).with_style(style)),
            failed: 0,
            recorder: (!reports.is_empty())
                .then(|| Recorder::new(engine))
                .transpose()?,
        })
    }

    pub fn step(&mut self, step: &Step) {
        if let Some(console) = &self.console {
            let text = lines(&self.redactor, step, self.numbered);
            let print = || console.line(text);
            match &self.bar {
                Some(bar) => bar.suspend(print),
                None => print(),
            }
        }
        if let Some(bar) = &self.bar {
            // A script may loop, and so make the run longer than it was planned.
            bar.set_length(bar.length().unwrap_or_default().max(bar.position() + 1));
            bar.inc(1);
            if !step.passed {
                self.failed += 1;
                bar.set_message(format!("{} failed", self.failed));
            }
        }
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.add(step));
    }

    pub fn finish(
        self,
        totals: &Totals,
        reports: &mut Reports,
        error: Option<String>,
    ) -> Result<(), Failure> {
        self.bar.inspect(ProgressBar::finish_and_clear);
        match self.console {
            Some(console) => console.line(format!("\n{}", paint(BOLD, totals))),
            None => note!("{totals}"),
        }
        let mut report = self.recorder.map(|recorder| recorder.finish(totals));
        if let Some((report, error)) = report.as_mut().zip(error) {
            report.fail(error);
        }
        report.map_or(Ok(()), |report| reports.write(&report))
    }
}

fn lines(redactor: &Redactor, step: &Step, numbered: bool) -> String {
    let path = visible(step.path.as_str());
    let number = if numbered {
        format!("#{} ", step.iteration + 1)
    } else {
        String::new()
    };
    let mut first = match &step.outcome {
        Ok(exchange) => {
            let (method, status) = (&exchange.sent.method, exchange.response.status);
            let time = paint(DIM, format!("{} ms", exchange.response.time.as_millis()));
            format!(
                "{} {number}{method} {path}  {status}  {time}",
                mark(step.passed)
            )
        }
        Err(_) if step.is_skipped() => paint(DIM, format!("- {number}{path}  skipped")).to_string(),
        Err(_) => format!("{} {number}{path}", mark(false)),
    };
    if step.attempts > 1 {
        first += &format!("  ({} attempts)", step.attempts);
    }
    let mut lines = vec![first];
    lines.extend(step.logs().iter().map(|line| log_line(redactor, line)));
    lines.extend(
        step.checks()
            .iter()
            .map(|check| check_line(redactor, check)),
    );
    lines.extend(
        step.error()
            .map(|error| format!("{} {}", mark(false), safe(redactor, error))),
    );
    if let Ok(exchange) = &step.outcome {
        let skipped = exchange.skipped_tests.iter();
        lines
            .extend(skipped.map(|name| {
                paint(DIM, format!("- {}  skipped", safe(redactor, name))).to_string()
            }));
    }
    let missed = step.missed_captures().into_iter();
    lines.extend(missed.map(|line| warning(redactor, line)));
    lines.join("\n    ")
}
