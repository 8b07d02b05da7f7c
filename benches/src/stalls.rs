//! How long the assistant's work keeps other tasks from running on a runtime with one thread.
//!
//! Every time goes to standard error, and the table gets the longest.

use std::time::{Duration, Instant};

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{Agent, Session, Workspace};
use echolot_core::home::Home;
use echolot_core::secret::Secrets;
use echolot_providers::Scripted;
use echolot_testkit::Scratch;
use serde_json::json;

use crate::commands::{lines, run_lines, site, workspace};
use crate::harness::{Outcome, Row, shown};

const REQUESTS: usize = 10_000;
const ITEMS: usize = 300_000;

/// Calls whose work grows with a body of about 20 MB, with the workspace, or with a large spec.
const LARGE: &str = r#"send_request {"url": "{{base}}/large", "checks": [{"target": "json", "path": "$[?@.id == 7].id", "check": "exists"}], "captures": [{"variable": "last", "from": "json", "path": "$[-1].id"}]}
read_response {"handle": "LAST", "jsonpath": "$[?@.id == 7]"}
compare_responses {"before": "LAST", "after": "LAST"}
run_code {"code": "return response('LAST').json().length"}
save_file {"path": "large.json", "handles": ["LAST"]}
read_file {"path": "large.json"}
send_request {"url": "{{base}}/book", "method": "GET", "file": "large.json"}
run_requests {"paths": FOLDERS}
replace_text {"old": "?n=", "new": "?number="}
update_request {"path": "f001", "headers": [{"name": "X-Trace", "value": "1"}]}
move_item {"path": "f002", "name": "Moved"}
delete_item {"path": "f003"}
import {"source": "github.json"}
read_spec {"spec": "github"}
lint_spec {"spec": "github"}
edit_spec {"spec": "github", "edits": [{"pointer": "/info/version", "value": "2"}]}
requests_from_spec {"spec": "github"}
save_mock {"name": "GitHub", "spec": "github"}
start_mock {"mock": "github", "port": 0}
read_mock {"mock": "github"}"#;

#[tokio::main(flavor = "current_thread")]
pub async fn measure() -> Outcome<Vec<Row>> {
    let (folder, nginx) = site()?;
    let item = |id| json!({"id": id, "title": "Emma", "author": "Jane Austen", "year": 1815});
    let large = serde_json::to_vec(&Vec::from_iter((0..ITEMS).map(item)))?;
    std::fs::write(folder.path().join("large"), large)?;
    let (scratch, url) = (workspace(REQUESTS, &nginx.url("")), nginx.url(""));
    scratch.write("github.json", std::fs::read(crate::specs::github()?)?);
    let tools = lines().filter(|line| line.starts_with("tool "));
    let commands = Vec::from_iter(lines().take_while(|line| !line.starts_with("tool ")));
    run_lines(&scratch, &commands, &url)?;

    let agent = agent(&scratch)?;
    let mut chat = agent.conversation();
    let (answer, stall) = watched(async { chat.send("Hello").answer().await }).await;
    answer?;
    let mut stalls = vec![(stall, "the first turn".to_owned())];
    let mut calls = Vec::new();
    for line in tools {
        let words = shlex::split(&line.replace("URL", &url)).ok_or("a quote is open")?;
        calls.push(words[1..].join(" "));
    }
    let mut last = String::new();
    let folders = Vec::from_iter((0..REQUESTS / 100).map(|number| format!("f{number:03}")));
    let large = LARGE.replace("FOLDERS", &json!(folders).to_string());
    for call in calls.iter().map(String::as_str).chain(large.lines()) {
        let stall = stall_of(agent.session(), &call.replace("LAST", &last), &mut last).await?;
        stalls.push((stall, call.to_owned()));
    }
    for (stall, call) in &stalls {
        eprintln!("{}: {call}", shown(*stall));
    }
    stalls.sort();
    let (count, (middle, _)) = (stalls.len(), &stalls[stalls.len() / 2]);
    let (longest, call) = &stalls[count - 1];
    let name = call.split(" {").next().unwrap_or_default();
    Ok(vec![Row::alone(
        format!(
            "Other tasks wait, in {count} calls on large inputs: the median, and the longest (`{name}`)"
        ),
        format!("{} and {}", shown(*middle), shown(*longest)),
        "under 50 ms",
    )])
}

fn agent(scratch: &Scratch) -> Outcome<Agent> {
    let builder = Agent::builder(Workspace::open(scratch.root())?)
        .provider(Scripted::new().say("Hello."))
        .secrets(Secrets::default())
        .home(Home::at(scratch.home()))
        .approver(|_: &Question| Answer::Once);
    Ok(builder.build()?)
}

/// Makes a call, given as a tool's name and its arguments, and notes the handle that it gives.
async fn stall_of(session: &Session, call: &str, handle: &mut String) -> Outcome<Duration> {
    let (tool, arguments) = call.split_once(' ').unwrap_or((call, "{}"));
    let (outcome, stall) = watched(session.call(tool, arguments)).await;
    if !outcome.status.is_done() {
        return Err(format!("{call}: {}", outcome.output).into());
    }
    if let Some(exchange) = outcome.sent.last() {
        handle.clone_from(&exchange.handle);
    }
    Ok(stall)
}

/// What `work` gives, and the longest time between two ticks of a timer beside it.
async fn watched<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let (mut work, mut longest) = (std::pin::pin!(work), Duration::ZERO);
    loop {
        let start = Instant::now();
        let done = tokio::time::timeout(Duration::from_millis(1), &mut work).await;
        longest = longest.max(start.elapsed());
        if let Ok(value) = done {
            return (value, longest);
        }
    }
}
