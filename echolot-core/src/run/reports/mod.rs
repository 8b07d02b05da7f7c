//! A run as a file: JSON, JUnit XML or a page.

mod excerpt;
#[cfg(feature = "scripts")]
mod flow;
mod html;
mod junit;
#[cfg(feature = "specs")]
mod operations;

use std::fmt::{self, Display};
use std::io::{self, Write};

use serde::Serialize;

#[cfg(feature = "specs")]
pub(crate) use self::operations::OperationCase;
pub use excerpt::failure_excerpt;

use super::{Percentiles, Step, Totals};
use crate::secret::{Masking, Redactor};
use crate::send::{Engine, SendError};

/// The version of the JSON report.
const VERSION: u32 = 1;
/// This many failures keep the start of their request and response.
const MAX_EXCERPTS: usize = 200;
/// How much is kept of one message, and of the log of one request.
const TEXT_BYTES: usize = 4000;

/// The kinds of file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One JSON object, with a `version`.
    Json,
    /// JUnit XML, as CI systems read it.
    Junit,
    /// One page with no scripts, which loads nothing.
    Html,
}

/// Collects the steps of a run, without their bodies.
#[derive(Debug)]
pub struct Recorder {
    redactor: Redactor,
    report: Report,
    excerpts: usize,
}

/// A finished run, masked.
#[derive(Debug, Serialize)]
pub struct Report {
    version: u32,
    workspace: String,
    /// What was tested, if that is not the workspace.
    #[serde(skip)]
    title: Option<String>,
    environment: Option<String>,
    started: jiff::Timestamp,
    iterations: usize,
    /// Whether the run is a success.
    passed: bool,
    /// Why it fails as a whole.
    error: Option<String>,
    totals: Counts,
    /// Absent where no response came.
    latency_ms: Option<Latency>,
    requests: Vec<Entry>,
    /// The seed and the findings, where the entries are the operations of a spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    spec_test: Option<serde_json::Value>,
}

#[derive(Debug, Default, Serialize)]
struct Counts {
    passed: usize,
    failed: usize,
    skipped: usize,
    not_run: usize,
    checks_passed: usize,
    checks_failed: usize,
    time_ms: f64,
}

#[derive(Debug, Serialize)]
struct Latency {
    p50: f64,
    p90: f64,
    p95: f64,
    p99: f64,
    max: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    #[default]
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug, Default, Serialize)]
struct Entry {
    /// From 1.
    iteration: usize,
    path: String,
    result: Verdict,
    attempts: u32,
    method: Option<String>,
    url: Option<String>,
    status: Option<u16>,
    time_ms: Option<f64>,
    size: Option<u64>,
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skip_reason: Option<String>,
    checks: Vec<Checked>,
    missed_captures: Vec<String>,
    logs: Vec<String>,
    /// The start of the request and of the response.
    #[serde(skip)]
    excerpts: Vec<String>,
    /// The address, the status and less of the response.
    #[serde(skip)]
    brief: String,
}

#[derive(Debug, Serialize)]
struct Checked {
    name: String,
    result: Verdict,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
}

fn milliseconds(time: std::time::Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

impl Recorder {
    /// Starts the report of a run that begins now, in the engine's active environment.
    pub fn new(engine: &Engine) -> Result<Self, SendError> {
        let report = Report {
            workspace: engine.workspace().manifest()?.name.clone(),
            environment: engine.environment()?.map(|it| it.name.clone()),
            ..Report::empty()
        };
        Ok(Self {
            redactor: engine.redactor().clone(),
            report,
            excerpts: 0,
        })
    }

    /// Adds a step.
    pub fn add(&mut self, step: &Step) {
        let exchange = step.outcome.as_deref().ok();
        let verdict = |passed| {
            if passed {
                Verdict::Passed
            } else {
                Verdict::Failed
            }
        };
        let ran = step
            .checks()
            .iter()
            .map(|it| (&it.description, verdict(it.passed), &*it.message));
        let skipped = exchange
            .iter()
            .flat_map(|it| &it.skipped_tests)
            .map(|name| (name, Verdict::Skipped, ""));
        let checks = ran.chain(skipped).map(|(name, result, message)| Checked {
            name: self.cut(name),
            result,
            message: self.cut(message),
        });
        let (mut logs, mut room) = (Vec::new(), TEXT_BYTES);
        for line in step.logs() {
            if room == 0 {
                logs.push(format!(
                    "… and {} more lines",
                    step.logs().len() - logs.len()
                ));
                break;
            }
            room = room.saturating_sub(line.len() + 1);
            logs.push(self.cut(line));
        }
        let failed = exchange.filter(|_| !step.passed && self.excerpts < MAX_EXCERPTS);
        let entry = Entry {
            iteration: step.iteration + 1,
            path: step.path.to_string(),
            result: if step.is_skipped() {
                Verdict::Skipped
            } else {
                verdict(step.passed)
            },
            attempts: step.attempts,
            method: exchange.map(|it| it.sent.method.clone()),
            url: exchange.map(|it| self.cut(&it.sent.url)),
            status: exchange.map(|it| it.response.status.code()),
            time_ms: exchange.map(|it| milliseconds(it.response.time)),
            size: exchange.map(|it| it.response.size),
            error: step.error().map(|error| self.cut(&error)),
            skip_reason: step.skip_reason().map(|reason| self.cut(reason)),
            checks: checks.collect(),
            missed_captures: (step.missed_captures().iter())
                .map(|line| self.cut(line))
                .collect(),
            logs,
            brief: if step.passed {
                String::new()
            } else {
                failure_excerpt(step, &self.redactor).join("\n")
            },
            excerpts: failed
                .and_then(|it| excerpt::messages(it, &self.redactor).ok())
                .unwrap_or_default(),
        };
        self.excerpts += usize::from(failed.is_some());
        self.report.iterations = self.report.iterations.max(entry.iteration);
        self.report.requests.push(entry);
    }

    /// A text is masked at once: half of a secret would not be recognized, and at the end of a
    /// long run the redactor no longer knows the values of its first rows.
    fn cut(&self, text: &str) -> String {
        let text = self.redactor.redact_with(text, Masking::CREDENTIALS);
        if text.len() <= TEXT_BYTES {
            return text.into();
        }
        format!("{}…", &text[..text.floor_char_boundary(TEXT_BYTES)])
    }

    /// Ends the report. It is masked again now, so that a secret from late in the run is hidden in
    /// the earlier steps too.
    pub fn finish(self, totals: &Totals) -> Report {
        let (mut report, redactor) = (self.report, self.redactor);
        report.requests.sort_by_key(|entry| entry.iteration);
        for entry in &mut report.requests {
            let checks = entry
                .checks
                .iter_mut()
                .flat_map(|it| [&mut it.name, &mut it.message]);
            let parts = [&mut entry.method, &mut entry.url, &mut entry.error]
                .into_iter()
                .flatten();
            for text in checks
                .chain(parts)
                .chain(&mut entry.missed_captures)
                .chain(&mut entry.logs)
                .chain(&mut entry.excerpts)
                .chain([&mut entry.brief])
            {
                *text = redactor
                    .redact_with(text, Masking::CREDENTIALS)
                    .into_string();
            }
        }
        let times = report.requests.iter().filter_map(|entry| entry.time_ms);
        let times = times.map(|ms| std::time::Duration::from_micros((ms * 1e3).round() as u64));
        report.latency_ms = Percentiles::of(times).map(|it| {
            let [p50, p90, p95, p99, max] =
                [it.p50, it.p90, it.p95, it.p99, it.max].map(milliseconds);
            Latency {
                p50,
                p90,
                p95,
                p99,
                max,
            }
        });
        let &Totals {
            passed,
            failed,
            skipped,
            not_run,
            checks_passed,
            checks_failed,
            time,
            ..
        } = totals;
        (report.passed, report.error) = (totals.is_success(), totals.error().map(str::to_owned));
        report.totals = Counts {
            passed,
            failed,
            skipped,
            not_run,
            checks_passed,
            checks_failed,
            time_ms: milliseconds(time),
        };
        report
    }
}

impl Report {
    fn empty() -> Self {
        Self {
            version: VERSION,
            workspace: String::new(),
            title: None,
            environment: None,
            started: jiff::Timestamp::from_second(jiff::Timestamp::now().as_second())
                .unwrap_or_default(),
            iterations: 0,
            passed: false,
            error: None,
            totals: Counts::default(),
            latency_ms: None,
            requests: Vec::new(),
            spec_test: None,
        }
    }

    /// The report of a run that could not start. `error` is written as it is, so mask it first.
    pub fn not_run(error: impl Into<String>) -> Self {
        Self {
            workspace: "Run".to_owned(),
            error: Some(error.into()),
            ..Self::empty()
        }
    }

    /// Fails the run as a whole for something that went wrong after it. Mask `error` first.
    pub fn fail(&mut self, error: impl Into<String>) {
        self.passed = false;
        self.error.get_or_insert_with(|| error.into());
    }

    /// Writes the report.
    pub fn write(&self, format: Format, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        match format {
            Format::Json => {
                serde_json::to_writer_pretty(&mut out, self)?;
                writeln!(out)?;
            }
            Format::Junit => junit::write(self, &mut out)?,
            Format::Html => html::write(self, &mut out)?,
        }
        out.flush()
    }

    /// The request's path, after its iteration if there are several.
    fn title(&self, entry: &Entry) -> String {
        if self.iterations > 1 {
            format!("#{} {}", entry.iteration, entry.path)
        } else {
            entry.path.clone()
        }
    }
}

/// Text for an element or a quoted attribute of XML or HTML. What XML cannot hold, and what would
/// reorder the text around it, is replaced.
fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' => crate::body::xml_escaped(c.encode_utf8(&mut [0; 4])).fmt(f),
            '\n' | '\t' | '\r' => write!(f, "&#{};", u32::from(c)),
            '\u{fffe}' | '\u{ffff}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                f.write_str("\u{fffd}")
            }
            c if c.is_control() => f.write_str("\u{fffd}"),
            c => fmt::Write::write_char(f, c),
        })
    })
}
