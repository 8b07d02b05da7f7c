//! A run on the console, and its reports in files.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::path::{PathBuf, absolute};

use echolot_core::run::{Format, Recorder, Run, Step, Totals};
use echolot_core::secret::Redactor;
use echolot_core::send::Engine;
use echolot_core::workspace::WorkspaceError;
use indicatif::{ProgressBar, ProgressStyle};

use crate::exchange_view::{check_line, log_line, mark, safe, warning};
use crate::failure::Failure;
use crate::output::{self, BOLD, DIM, line, paint, visible};

/// The flags that choose the reports.
#[derive(clap::Args)]
pub struct ReportArgs {
    /// How to report; may be repeated
    #[arg(long, value_enum, value_delimiter = ',', default_value = "console")]
    reporter: Vec<Reporter>,
    /// The file for the next reporter other than the console [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    out: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Reporter {
    Console,
    Junit,
    Json,
    Html,
}

type Stream = Box<dyn Write + Send>;

/// Where the steps of a run go.
pub struct RunView {
    redactor: Redactor,
    numbered: bool,
    console: Option<Stream>,
    bar: Option<ProgressBar>,
    failed: usize,
    recorder: Option<Recorder>,
    /// Without a file, a report goes to stdout.
    reports: Vec<(Format, Option<(PathBuf, std::fs::File)>)>,
}

impl ReportArgs {
    /// Makes the files now: a run must not be lost to a folder that cannot be written.
    pub fn open(self, engine: &Engine, run: &Run) -> Result<RunView, Failure> {
        let formats = self.reporter.iter().filter_map(|reporter| match reporter {
            Reporter::Console => None,
            Reporter::Junit => Some(Format::Junit),
            Reporter::Json => Some(Format::Json),
            Reporter::Html => Some(Format::Html),
        });
        let formats: Vec<_> = formats.collect();
        let places: HashSet<_> = self.out.iter().map(|it| absolute(it).ok()).collect();
        let repeated = places.len() < self.out.len();
        if self.out.len() > formats.len() || formats.len() > self.out.len() + 1 || repeated {
            return Err(Failure::usage(
                "give each --reporter junit, json or html an --out of its own; only the last can go to stdout",
            ));
        }
        let console: Stream = match formats.len() > self.out.len() {
            true => Box::new(output::many_notes()),
            false => Box::new(output::many_lines()),
        };
        let mut files = Vec::new();
        for path in self.out {
            let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            let file = made.and_then(|()| std::fs::File::create(&path));
            let file = file.map_err(|error| Failure::usage(WorkspaceError::io(&path, error)))?;
            files.push((path, file));
        }
        let mut files = files.into_iter();
        let style = || ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}").ok();
        let style = io::stderr().is_terminal().then(style).flatten();
        Ok(RunView {
            redactor: engine.redactor().clone(),
            numbered: run.iteration_count() > 1,
            console: self
                .reporter
                .contains(&Reporter::Console)
                .then_some(console),
            bar: style.map(|style| ProgressBar::new(run.step_count() as u64).with_style(style)),
            failed: 0,
            recorder: (!formats.is_empty())
                .then(|| Recorder::new(engine))
                .transpose()?,
            reports: formats
                .into_iter()
                .map(|format| (format, files.next()))
                .collect(),
        })
    }
}

impl RunView {
    pub fn step(&mut self, step: &Step) {
        if let Some(console) = &mut self.console {
            let text = lines(&self.redactor, step, self.numbered);
            let print = || line(console, format_args!("{text}"));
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

    pub fn finish(self, totals: &Totals) -> Result<(), Failure> {
        self.bar.inspect(ProgressBar::finish_and_clear);
        match self.console {
            Some(console) => line(console, format_args!("\n{}", paint(BOLD, totals))),
            None => note!("{totals}"),
        }
        let Some(report) = self.recorder.map(|recorder| recorder.finish(totals)) else {
            return Ok(());
        };
        // One report that cannot be written does not cost the others.
        let mut outcome = Ok(());
        for (format, file) in self.reports {
            match file {
                Some((path, file)) => {
                    let written = report.write(format, file);
                    outcome = outcome.and(written.map_err(|it| WorkspaceError::io(&path, it)));
                }
                None => output::written(report.write(format, io::stdout().lock())),
            }
        }
        Ok(outcome?)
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
