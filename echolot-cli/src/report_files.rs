//! The files that a run reports into.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf, absolute};

use echolot_core::run::{Format, Report};
use echolot_core::workspace::{OWNED_NAMES, Workspace, WorkspaceError};

use crate::failure::Failure;
use crate::output;

/// The flags that choose the reports.
#[derive(clap::Args)]
pub struct ReportArgs {
    /// How to report; may be repeated
    #[arg(
        short,
        long,
        visible_alias = "reporters",
        value_enum,
        value_delimiter = ',',
        default_value = "console"
    )]
    reporter: Vec<Reporter>,
    /// The file for the next reporter other than the console, or one that ends in .xml, .json or .html [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    out: Vec<PathBuf>,
    /// The file for a JUnit report
    #[arg(long, value_name = "FILE")]
    reporter_junit_export: Option<PathBuf>,
    /// The file for a JSON report
    #[arg(long, value_name = "FILE")]
    reporter_json_export: Option<PathBuf>,
    /// The file for an HTML report
    #[arg(long, alias = "reporter-htmlextra-export", value_name = "FILE")]
    reporter_html_export: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Reporter {
    Console,
    /// The console as newman names it: other reports then go into newman/ by default
    Cli,
    Junit,
    Json,
    #[value(alias = "htmlextra")]
    Html,
}

/// The reports that are still to be written.
#[derive(Default)]
pub struct Reports {
    pub has_console: bool,
    files: Vec<(Format, PathBuf, File)>,
    pub on_stdout: Option<Format>,
}

impl ReportArgs {
    /// The formats and their files, with those first that a flag of their own names.
    fn with_exports(&self, mut listed: Vec<Format>) -> (Vec<Format>, Vec<PathBuf>) {
        let exports = [
            (Format::Junit, &self.reporter_junit_export, "xml"),
            (Format::Json, &self.reporter_json_export, "json"),
            (Format::Html, &self.reporter_html_export, "html"),
        ];
        let is_newmans = self.reporter.contains(&Reporter::Cli) && self.out.is_empty();
        let (mut formats, mut files) = (Vec::new(), Vec::new());
        for (format, file, extension) in exports {
            let name = format!("newman-run-report.{extension}");
            files.push(match file {
                Some(folder) if folder.is_dir() => folder.join(name),
                Some(file) => file.clone(),
                None if is_newmans && listed.contains(&format) => Path::new("newman").join(name),
                None => continue,
            });
            formats.push(format);
            listed.retain(|it| *it != format);
        }
        (
            [formats, listed].concat(),
            [files, self.out.clone()].concat(),
        )
    }

    /// Makes the files before anything else: a run must not be lost to a folder that cannot be
    /// written, and an earlier run's report must not pass for this one's.
    pub fn create(&self, inputs: &[&PathBuf]) -> Result<Reports, Failure> {
        let formats = self.reporter.iter().filter_map(|reporter| match reporter {
            Reporter::Console | Reporter::Cli => None,
            Reporter::Junit => Some(Format::Junit),
            Reporter::Json => Some(Format::Json),
            Reporter::Html => Some(Format::Html),
        });
        let (mut formats, out) = self.with_exports(formats.collect());
        let unassigned = out.iter().skip(formats.len());
        formats.extend(unassigned.map_while(|it| format_by_name(it)));
        if out.len() > formats.len() {
            return Err(Failure::usage(
                "each --out needs a format: add --reporter junit, json or html",
            ));
        }
        let places: HashSet<_> = out.iter().map(|it| real(it)).collect();
        if formats.len() > out.len() + 1 || places.len() < out.len() {
            return Err(Failure::usage(
                "give each --reporter junit, json or html an --out of its own; only the last can go to stdout",
            ));
        }
        let is_input = |path: &Path| path.is_file() && inputs.iter().any(|it| real(it) == path);
        if let Some(path) = places.iter().find(|it| is_input(it) || is_of_workspace(it)) {
            return Err(Failure::usage(format!(
                "--out {}: the run reads this file, or it belongs to a workspace; name another",
                path.display()
            )));
        }
        for (format, path) in formats.iter().zip(&out) {
            if format_by_name(path).is_some_and(|it| it != *format) {
                return Err(Failure::usage(format!(
                    "{} would get a report of another format; give the --out files in the order of the reporters",
                    path.display()
                )));
            }
        }
        let mut files = Vec::new();
        for (format, path) in formats.iter().zip(&out) {
            // If the folder cannot be made, the file's own error says why.
            let _ = path.parent().map(std::fs::create_dir_all);
            let file = File::create(path);
            let file = file.map_err(|error| Failure::usage(WorkspaceError::io(path, error)))?;
            files.push((*format, path.clone(), file));
        }
        Ok(Reports {
            has_console: (self.reporter.iter())
                .any(|it| matches!(it, Reporter::Console | Reporter::Cli)),
            on_stdout: formats.get(files.len()).copied(),
            files,
        })
    }
}

impl Reports {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.on_stdout.is_none()
    }

    /// Writes the reason that a command failed into the reports that are still open.
    pub fn write_failure<T>(&mut self, outcome: &Result<T, Failure>) {
        if let Err(failure) = outcome
            && let Err(unwritten) = self.write(&Report::not_run(failure.to_string()))
        {
            unwritten.report();
        }
    }

    /// Writes them all, once. One that cannot be written does not cost the others.
    pub fn write(&mut self, report: &Report) -> Result<(), Failure> {
        let mut outcome = Ok(());
        for (format, path, file) in self.files.drain(..) {
            let written = report.write(format, file);
            outcome = outcome.and(written.map_err(|error| WorkspaceError::io(path, error)));
        }
        if let Some(format) = self.on_stdout.take() {
            output::written(report.write(format, io::stdout().lock()));
        }
        Ok(outcome?)
    }
}

fn format_by_name(path: &Path) -> Option<Format> {
    match path.extension()?.to_str()? {
        "xml" => Some(Format::Junit),
        "json" => Some(Format::Json),
        "html" => Some(Format::Html),
        _ => None,
    }
}

fn real(path: &Path) -> PathBuf {
    let real = path.canonicalize().or_else(|_| absolute(path));
    real.unwrap_or_else(|_| path.to_owned())
}

fn is_of_workspace(path: &Path) -> bool {
    path.ancestors().any(|top| {
        let name = top.file_name().unwrap_or_default();
        OWNED_NAMES.iter().any(|owned| name == *owned) && top.parent().is_some_and(Workspace::is_at)
    })
}
