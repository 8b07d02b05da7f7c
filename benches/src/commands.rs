//! The commands and tools, each as a whole process, in a tiny workspace and a large one.
//!
//! Every time goes to standard error, and the table gets a summary.

use std::time::{Duration, Instant};

use echolot_providers::Scripted;
use echolot_testkit::{Scratch, ScriptedServer, check, variable};
use serde_json::json;
use tempfile::TempDir;

use crate::harness::{Outcome, Row, Service, echolot, finish, median, shown};
use crate::requests::{BOOK, path};

const ROUNDS: usize = 3;
const RULES: &str =
    "[rules]\nworkspace-write = 'allow'\nunsafe-send = 'allow'\ndestructive = 'allow'";

/// A folder with the file `book`, and its server.
pub fn site() -> Outcome<(TempDir, Service)> {
    let site = tempfile::tempdir()?;
    std::fs::write(site.path().join("book"), BOOK)?;
    let nginx = Service::nginx(site.path())?;
    Ok((site, nginx))
}

pub fn lines() -> impl Iterator<Item = &'static str> {
    include_str!("commands.txt").lines().skip(1)
}

pub fn measure() -> Outcome<Vec<Row>> {
    let (_site, nginx) = site()?;
    let (lines, url) = (Vec::from_iter(lines()), nginx.url(""));
    let times = |requests: usize| -> Outcome<Vec<Duration>> {
        let rounds = (0..ROUNDS).map(|_| run_lines(&workspace(requests, &url), &lines, &url));
        let rounds = rounds.collect::<Outcome<Vec<_>>>()?;
        let of_line = |line: usize| median(rounds.iter().map(|times| times[line]).collect());
        Ok((0..lines.len()).map(of_line).collect())
    };
    let both = |tiny, large| format!("{} and {}", shown(tiny), shown(large));

    let (mut commands, mut tools) = (Vec::new(), Vec::new());
    for (line, (tiny, large)) in lines.iter().zip(times(3)?.into_iter().zip(times(10_000)?)) {
        eprintln!("{}: {line}", both(tiny, large));
        match line.strip_prefix("tool ") {
            Some(call) => tools.push((large, tiny, call.split(' ').next().unwrap_or(call))),
            None => commands.push((large, tiny, *line)),
        }
    }
    let mut rows = Vec::new();
    for (what, mut times) in [("commands", commands), ("tool calls", tools)] {
        times.sort();
        let count = times.len();
        let (large, tiny, name) = times[count - 1];
        let (all_large, all_tiny) = times.iter().map(|(large, tiny, _)| (*large, *tiny)).unzip();
        let job = format!("The median of {count} {what}, among 3 and 10,000 requests");
        rows.push(Row::alone(
            job,
            both(median(all_tiny), median(all_large)),
            "",
        ));
        let job = format!("The slowest of them, `{name}`");
        rows.push(Row::alone(job, both(tiny, large), ""));
    }
    Ok(rows)
}

pub fn workspace(requests: usize, url: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.manifest(&variable("base", url));
    scratch.environment("local", "").mcp_program("", "");
    scratch.write("rules.toml", RULES);
    for number in 0..requests {
        let url = format!("{{{{base}}}}/book?n={number}");
        let checks = check("status", "equals", "200");
        scratch.request(&path(number), "GET", &url, &checks);
    }
    scratch
}

/// The time of each line.
pub fn run_lines(scratch: &Scratch, lines: &[&str], url: &str) -> Outcome<Vec<Duration>> {
    let script = Scripted::new()
        .call("send_request", json!({"path": path(1)}))
        .say("Done.");
    let model = ScriptedServer::start(script);

    let time = |line: &&str| {
        let mut line = line.replace("URL", url);
        line = line.replace("MODEL", &model.flags().join(" "));
        if line.starts_with("tool ") {
            line += " --policy-file rules.toml";
        }
        let mut command = echolot(scratch, &[])?;
        command.args(shlex::split(&line).ok_or("a quote is open")?);
        let start = Instant::now();
        finish(&mut command).map(|()| start.elapsed())
    };
    lines.iter().map(time).collect()
}
