//! JUnit XML: a suite for each request, and a case for each check.

use std::io::{self, Write};

use super::{Entry, Report, Verdict, escaped};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Passed,
    Failure,
    Error,
    Skipped,
}

/// A request with an error, or without checks, is a case by itself, so that no CI system misses it.
fn cases(entry: &Entry) -> impl Iterator<Item = (&str, Kind, &str)> {
    let kind = |verdict| match verdict {
        Verdict::Passed => Kind::Passed,
        Verdict::Failed => Kind::Failure,
        Verdict::Skipped => Kind::Skipped,
    };
    let own = match &entry.error {
        Some(error) => Some(("request", Kind::Error, &**error)),
        // An operation of a spec is one case, of its own name.
        None if entry.checks.iter().any(|it| it.name == entry.path) => None,
        None => (entry.checks.is_empty() || entry.result == Verdict::Skipped).then(|| {
            (
                "request",
                kind(entry.result),
                entry.skip_reason.as_deref().unwrap_or_default(),
            )
        }),
    };
    entry
        .checks
        .iter()
        .map(move |it| (&*it.name, kind(it.result), &*it.message))
        .chain(own)
}

fn counts(kinds: impl Iterator<Item = Kind>) -> String {
    let kinds: Vec<_> = kinds.collect();
    let [failures, errors, skipped] = [Kind::Failure, Kind::Error, Kind::Skipped]
        .map(|kind| kinds.iter().filter(|it| **it == kind).count());
    format!(
        r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#,
        kinds.len()
    )
}

fn kinds(entry: &Entry) -> impl Iterator<Item = Kind> {
    cases(entry).map(|(_, kind, _)| kind)
}

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    let (name, time) = (
        escaped(report.title.as_ref().unwrap_or(&report.workspace)),
        report.totals.time_ms / 1e3,
    );
    writeln!(
        out,
        r#"<testsuites name="{name}" {} time="{time:.3}" timestamp="{}">"#,
        counts(
            (report.requests.iter().flat_map(kinds))
                .chain(report.error.as_ref().map(|_| Kind::Error))
        ),
        report.started
    )?;
    for entry in &report.requests {
        let (title, time) = (report.title(entry), entry.time_ms.unwrap_or_default() / 1e3);
        writeln!(
            out,
            r#"  <testsuite name="{}" {} time="{time:.3}">"#,
            escaped(&title),
            counts(kinds(entry))
        )?;
        if let Some(name) = report.environment.as_deref().map(escaped) {
            writeln!(
                out,
                r#"    <properties><property name="environment" value="{name}"/></properties>"#
            )?;
        }
        let class = entry.path.replace('/', ".");
        // CI systems merge cases of one class and name.
        let suffix = if report.iterations > 1 {
            format!(" #{}", entry.iteration)
        } else {
            String::new()
        };
        for (name, kind, message) in cases(entry) {
            write!(
                out,
                r#"    <testcase classname="{}" name="{}{suffix}""#,
                escaped(&class),
                escaped(name)
            )?;
            let text = format!("{message}\n\n{}", entry.brief);
            let (message, text) = (escaped(message), escaped(text.trim_end()));
            match kind {
                Kind::Passed => writeln!(out, "/>"),
                Kind::Skipped if entry.skip_reason.is_none() => {
                    writeln!(out, "><skipped/></testcase>")
                }
                Kind::Skipped => writeln!(out, r#"><skipped message="{message}"/></testcase>"#),
                Kind::Failure => writeln!(
                    out,
                    r#"><failure type="AssertionFailure" message="{message}">{text}</failure></testcase>"#
                ),
                Kind::Error => writeln!(
                    out,
                    r#"><error type="RequestError" message="{message}">{text}</error></testcase>"#
                ),
            }?;
        }
        if !entry.logs.is_empty() {
            writeln!(
                out,
                "    <system-out>{}</system-out>",
                escaped(&entry.logs.join("\n"))
            )?;
        }
        if !entry.missed_captures.is_empty() {
            let lines = entry.missed_captures.join("\n");
            writeln!(out, "    <system-err>{}</system-err>", escaped(&lines))?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    if let Some(error) = report.error.as_deref().map(escaped) {
        writeln!(
            out,
            r#"  <testsuite name="run" {}>
    <testcase classname="run" name="run"><error type="RunError" message="{error}">{error}</error></testcase>
  </testsuite>"#,
            counts([Kind::Error].into_iter())
        )?;
    }
    writeln!(out, "</testsuites>")
}
