//! A run on the console, and its record for the reports.

use std::io::{self, IsTerminal};

use echolot_core::run::{Latencies, Percentiles, Recorder, Run, Step, Totals, failure_excerpt};
use echolot_core::secret::Redactor;
use echolot_core::send::Engine;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::exchange_view::{check_line, log_line, mark, safe, warning};
use crate::failure::Failure;
use crate::output::{self, BOLD, Console, DIM, paint, visible};
use crate::report_files::Reports;

/// From this many iterations on, a run ends with its response times.
const MIN_ITERATIONS_FOR_LATENCY: usize = 5;

/// How much the console says, and in which characters.
#[derive(Clone, Copy)]
pub struct Detail {
    /// Shows the address and the start of the response for every request, not only for failures.
    pub verbose: bool,
    pub silent: bool,
    pub ascii: bool,
}

/// Where the steps of a run go.
pub struct RunView {
    redactor: Redactor,
    numbered: bool,
    console: Option<Console>,
    bar: Option<ProgressBar>,
    /// While the bar is shown, warnings wait here, so that they do not leave a copy of it behind.
    warnings: Option<UnboundedReceiver<String>>,
    failed: usize,
    recorder: Option<Recorder>,
    latencies: Option<Latencies>,
    detail: Detail,
}

impl RunView {
    pub fn new(
        engine: &Engine,
        run: &Run,
        reports: &Reports,
        detail: Detail,
    ) -> Result<Self, Failure> {
        let console = || match reports.on_stdout {
            Some(_) => Console::new(output::many_notes(), io::stderr().is_terminal()),
            None => Console::new(output::many_lines(), io::stdout().is_terminal()),
        };
        let style = || ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}").ok();
        let style = (io::stderr().is_terminal() && !detail.silent)
            .then(style)
            .flatten();
        if let Some(environment) = engine.environment()?.filter(|_| style.is_some()) {
            note!(
                "{}",
                paint(DIM, format!("Environment: {}", visible(&environment.name)))
            );
        }
        Ok(Self {
            redactor: engine.redactor().clone(),
            numbered: run.iteration_count() > 1,
            console: (reports.has_console && !detail.silent).then(console),
            latencies: (run.iteration_count() >= MIN_ITERATIONS_FOR_LATENCY)
                .then(Latencies::default),
            detail,
            warnings: style.is_some().then(crate::warnings::divert),
            bar: style.map(|style| ProgressBar::new(run.step_count() as u64).with_style(style)),
            failed: 0,
            recorder: (!reports.is_empty())
                .then(|| Recorder::new(engine))
                .transpose()?,
        })
    }

    fn show_warnings(&mut self) {
        while let Some((bar, warnings)) = self.bar.as_ref().zip(self.warnings.as_mut())
            && let Ok(text) = warnings.try_recv()
        {
            bar.suspend(|| note!("{}", warning(&self.redactor, text)));
        }
    }

    pub fn step(&mut self, step: &Step) {
        self.show_warnings();
        if let Some(console) = &self.console {
            let mut text = lines(&self.redactor, step, self.numbered);
            if self.detail.verbose || !step.passed {
                for line in failure_excerpt(step, &self.redactor) {
                    text += &format!("\n      {}", paint(DIM, visible(&line)));
                }
            }
            if self.detail.ascii {
                text = text
                    .replace('✓', "+")
                    .replace('✗', "x")
                    .replace('│', "|")
                    .replace('…', "...")
                    .replace('•', "*");
            }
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
        self.latencies.iter_mut().for_each(|it| it.add(step));
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.add(step));
    }

    pub fn finish(
        mut self,
        totals: &Totals,
        reports: &mut Reports,
        error: Option<String>,
    ) -> Result<(), Failure> {
        self.show_warnings();
        self.bar.inspect(ProgressBar::finish_and_clear);
        let table = self
            .latencies
            .as_ref()
            .and_then(latency_table)
            .unwrap_or_default();
        match self.console {
            Some(console) => console.line(format!("\n{table}{}", paint(BOLD, totals))),
            None if self.detail.silent => {}
            None => note!("{table}{totals}"),
        }
        let mut report = self.recorder.map(|recorder| recorder.finish(totals));
        if let Some((report, error)) = report.as_mut().zip(error) {
            report.fail(error);
        }
        report.map_or(Ok(()), |report| reports.write(&report))
    }
}

/// A row for each request, and one for all if there are several.
fn latency_table(latencies: &Latencies) -> Option<String> {
    let rows = latencies
        .by_request()
        .map(|(path, it)| (visible(path.as_str()).into_owned(), it));
    let mut rows: Vec<(String, Percentiles)> = rows.collect();
    let overall = latencies.overall()?;
    rows.extend((rows.len() > 1).then(|| ("all requests".to_owned(), overall)));
    let title = "Latency in ms";
    let width = rows
        .iter()
        .map(|(name, _)| name.chars().count())
        .max()?
        .max(title.len());
    let columns = ["count", "p50", "p90", "p95", "p99", "max"].map(|it| format!(" {it:>8}"));
    let mut table = format!(
        "{}\n",
        paint(DIM, format!("{title:width$}{}", columns.concat()))
    );
    for (name, it) in rows {
        let times = [it.p50, it.p90, it.p95, it.p99, it.max]
            .map(|it| format!(" {:>8.1}", it.as_secs_f64() * 1e3));
        table += &format!("{name:width$} {:>8}{}\n", it.count, times.concat());
    }
    Some(table + "\n")
}

/// A step with its checks, painted.
pub fn lines(redactor: &Redactor, step: &Step, numbered: bool) -> String {
    let path = visible(step.path.as_str());
    let number = if numbered {
        format!("#{} ", step.iteration + 1)
    } else {
        String::new()
    };
    let mut first = match &step.outcome {
        Ok(exchange) => {
            let (method, status) = (&exchange.sent.method, exchange.response.status.code());
            let time = paint(DIM, format!("{} ms", exchange.response.time.as_millis()));
            format!(
                "{} {number}{method} {path}  {status}  {time}",
                mark(step.passed)
            )
        }
        Err(_) if step.is_skipped() => paint(DIM, format!("- {number}{path}  skipped")).to_string(),
        Err(_) => format!("{} {number}{path}", mark(false)),
    };
    if step.teardown {
        first += &paint(DIM, "  teardown").to_string();
    }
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
    lines.extend(
        step.skip_reason()
            .map(|it| warning(redactor, it.to_owned())),
    );
    let missed = step.missed_captures().into_iter();
    lines.extend(missed.map(|line| warning(redactor, line)));
    lines.join("\n    ")
}
