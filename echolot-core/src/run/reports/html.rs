//! One page with the whole run. Its policy forbids scripts and any further load.

use std::io::{self, Write};

use super::{Entry, Report, Verdict, escaped};

const STYLE: &str = include_str!("page.css");

fn mark(verdict: Verdict) -> (&'static str, &'static str) {
    match verdict {
        Verdict::Passed => ("passed", "✓"),
        Verdict::Failed => ("failed", "✗"),
        Verdict::Skipped => ("skipped", "–"),
    }
}

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let (name, totals) = (escaped(&report.workspace), &report.totals);
    let (verdict, _) = mark(if report.passed {
        Verdict::Passed
    } else {
        Verdict::Failed
    });
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}: {verdict}</title>
<style>{STYLE}</style>
<h1>{name} <span class="{verdict}">{verdict}</span></h1>"#
    )?;
    let environment = report
        .environment
        .as_deref()
        .map(|name| format!(" · {}", escaped(name)));
    let (started, seconds) = (report.started.strftime("%F %T UTC"), totals.time_ms / 1e3);
    writeln!(
        out,
        r#"<p class="dim">{started}{} · {seconds:.2} s</p><ul class="totals">"#,
        environment.unwrap_or_default()
    )?;
    for (count, label, class, always) in [
        (totals.passed, "requests passed", "passed", true),
        (totals.failed, "requests failed", "failed", true),
        (totals.skipped, "skipped", "skipped", false),
        (totals.not_run, "not run", "skipped", false),
        (totals.checks_passed, "checks passed", "passed", true),
        (totals.checks_failed, "checks failed", "failed", true),
    ] {
        if always || count > 0 {
            writeln!(
                out,
                r#"<li><b class="{}">{count}</b> {label}"#,
                if count > 0 { class } else { "dim" }
            )?;
        }
    }
    writeln!(out, "</ul>")?;
    if let Some(error) = report.error.as_deref().map(escaped) {
        writeln!(out, r#"<p class="failed">{error}</p>"#)?;
    }
    if totals.failed > 0 {
        writeln!(
            out,
            r#"<input type="checkbox" id="only"> <label for="only">Failures only</label>"#
        )?;
    }
    writeln!(out, "<main>")?;
    report
        .requests
        .iter()
        .try_for_each(|entry| request(report, entry, out))?;
    writeln!(out, "</main>\n</html>")
}

fn request(report: &Report, entry: &Entry, out: &mut impl Write) -> io::Result<()> {
    let (class, sign) = mark(entry.result);
    let open = if entry.result == Verdict::Failed || !entry.missed_captures.is_empty() {
        " open"
    } else {
        ""
    };
    let facts = [
        entry.status.map(|status| status.to_string()),
        entry.time_ms.map(|time| format!("{time:.0} ms")),
        entry.size.map(|size| format!("{size} B")),
        (entry.attempts > 1).then(|| format!("{} attempts", entry.attempts)),
        (entry.result == Verdict::Skipped).then(|| {
            escaped(
                entry
                    .skip_reason
                    .as_deref()
                    .unwrap_or("skipped by a script"),
            )
            .to_string()
        }),
    ];
    write!(
        out,
        r#"<details class="is-{class}"{open}><summary><b class="{class}" title="{class}">{sign}</b><code>{}</code><span>{}</span><small class="dim">{}</small></summary>"#,
        escaped(entry.method.as_deref().unwrap_or_default()),
        escaped(&report.title(entry)),
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · "),
    )?;
    if let Some(url) = &entry.url {
        write!(out, r#"<p class="dim"><code>{}</code></p>"#, escaped(url))?;
    }
    let error = entry.error.iter().map(|error| (Verdict::Failed, error, ""));
    for (verdict, name, message) in entry
        .checks
        .iter()
        .map(|it| (it.result, &it.name, &*it.message))
        .chain(error)
    {
        let (class, sign) = mark(verdict);
        write!(
            out,
            r#"<p><b class="{class}" title="{class}">{sign}</b> {}"#,
            escaped(name)
        )?;
        if !message.is_empty() {
            write!(out, r#"<samp class="failed">{}</samp>"#, escaped(message))?;
        }
        write!(out, "</p>")?;
    }
    for line in &entry.missed_captures {
        write!(out, r#"<p><b class="skipped">!</b> {}</p>"#, escaped(line))?;
    }
    let log = (!entry.logs.is_empty()).then(|| entry.logs.join("\n"));
    for (title, text) in log
        .iter()
        .map(|log| ("Log", log))
        .chain(["Request", "Response"].into_iter().zip(&entry.excerpts))
    {
        write!(
            out,
            "<details><summary>{title}</summary><pre>{}</pre></details>",
            escaped(text)
        )?;
    }
    writeln!(out, "</details>")
}
