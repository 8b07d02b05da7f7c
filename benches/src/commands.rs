//! The commands and tools, each as a whole process, in a tiny workspace and a large one.
//!
//! Every time goes to standard error. The table gets those that grow with the workspace.

use std::time::{Duration, Instant};

use echolot_providers::Scripted;
use echolot_testkit::{Scratch, ScriptedServer, check, variable};
use serde_json::json;

use crate::harness::{Outcome, Row, Service, echolot, finish, median, shown};
use crate::requests::{BOOK, path};

const ROUNDS: usize = 3;
const NOTICEABLE: Duration = Duration::from_millis(50);
const RULES: &str =
    "[rules]\nworkspace-write = 'allow'\nunsafe-send = 'allow'\ndestructive = 'allow'";

pub fn measure() -> Outcome<Vec<Row>> {
    let site = tempfile::tempdir()?;
    std::fs::write(site.path().join("book"), BOOK)?;
    let nginx = Service::nginx(site.path())?;
    let lines: Vec<&str> = include_str!("commands.txt").lines().skip(1).collect();
    let times = |requests: usize| -> Outcome<Vec<Duration>> {
        let rounds = (0..ROUNDS).map(|_| session(&lines, requests, &nginx.url("")));
        let rounds = rounds.collect::<Outcome<Vec<_>>>()?;
        let of_line = |line: usize| median(rounds.iter().map(|times| times[line]).collect());
        Ok((0..lines.len()).map(of_line).collect())
    };
    let both = |tiny, large| format!("{} and {}", shown(tiny), shown(large));

    let (mut rows, mut quick) = (Vec::new(), Vec::new());
    for (line, (tiny, large)) in lines.iter().zip(times(3)?.into_iter().zip(times(10_000)?)) {
        eprintln!("{}: {line}", both(tiny, large));
        if large < NOTICEABLE {
            quick.push((tiny, large));
        } else {
            let job = format!("`{line}`, among 3 and 10,000 requests");
            rows.push(Row::alone(job, both(tiny, large), ""));
        }
    }
    let (job, limit) = (quick.len(), shown(NOTICEABLE));
    let (tiny, large) = quick.into_iter().unzip();
    let job = format!("The median of the other {job} commands and tool calls, all under {limit}");
    rows.push(Row::alone(job, both(median(tiny), median(large)), ""));
    Ok(rows)
}

/// The time of each line, in a new workspace.
fn session(lines: &[&str], requests: usize, url: &str) -> Outcome<Vec<Duration>> {
    let scratch = Scratch::new();
    scratch.manifest(&variable("base", url));
    scratch.environment("local", "").mcp_program("", "");
    scratch.write("rules.toml", RULES);
    for number in 0..requests {
        let url = format!("{{{{base}}}}/book?n={number}");
        let checks = check("status", "equals", "200");
        scratch.request(&path(number), "GET", &url, &checks);
    }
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
        let mut command = echolot(&scratch, &[])?;
        command.args(shlex::split(&line).ok_or("a quote is open")?);
        let start = Instant::now();
        finish(&mut command).map(|()| start.elapsed())
    };
    lines.iter().map(time).collect()
}
