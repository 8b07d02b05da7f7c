//! The loop's CPU per turn, beside Rig. Each side is a process of its own that embeds its SDK,
//! on one thread and the system's allocator. Both send the same instructions and tools to the
//! scripted server in this process, read the same streams, and run the same tool.

use std::process::Command;
use std::time::Duration;

use echolot_agent::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_agent::{Agent, Workspace};
use echolot_providers::{Compatible, Config, Scripted, Step, Usage};
use echolot_testkit::{Scratch, ScriptedServer};
use serde_json::json;

use crate::harness::{Outcome, Row, median, peer};

/// The first argument that makes this program our side.
pub const CLIENT: &str = "turns-client";

const CONVERSATIONS: u32 = 20;
const ROUNDS: usize = 5;
const TASK: &str = "Look up each order";
const ANSWER: &str = "All are on their way.";
const RESULT: &str = r#"{"status": "shipped", "items": [{"bookId": 2, "quantity": 3}], "totalCents": 3870, "address": {"street": "Harbour Road 12", "town": "Kiel"}, "note": "Leave it with the neighbour."}"#;

pub fn measure() -> Outcome<Vec<Row>> {
    [("requests", 10), ("all", 10), ("all", 50)]
        .into_iter()
        .map(|(toolsets, turns)| row(toolsets, turns))
        .collect()
}

/// A turn is one request to the model, its streamed reply, and the call in it.
fn row(toolsets: &str, turns: usize) -> Outcome<Row> {
    let scratch = Scratch::new();
    let (root, opening) = (
        scratch.root(),
        scratch.root().with_file_name("opening.json"),
    );
    let conversations = CONVERSATIONS.to_string();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(CLIENT);
        let (time, script) = run(
            &command,
            [&conversations, &root.to_string_lossy(), toolsets],
            turns,
        )?;
        ours.push(time);

        let sent = script.last_request();
        let (instructions, tools) = (sent.instructions, sent.tools);
        let same =
            json!({"instructions": instructions, "tools": tools, "task": TASK, "result": RESULT});
        std::fs::write(&opening, same.to_string())?;
        let (time, script) = run(
            &peer("rig-turns", &[]),
            [&conversations, &opening.to_string_lossy()],
            turns,
        )?;
        let sent = script.last_request();
        if (sent.instructions, sent.tools) != (instructions, tools) {
            return Err("Rig sent other instructions or tools".into());
        }
        theirs.push(time);
    }
    let job =
        format!("CPU per turn of the loop, {turns} turns a conversation, toolsets `{toolsets}`");
    Ok(Row::race(job, median(ours), ("Rig", median(theirs)), "2x"))
}

/// Runs one side against a new server. Gives its whole process's CPU time over the turns it made.
fn run<const N: usize>(
    side: &Command,
    arguments: [&str; N],
    turns: usize,
) -> Outcome<(Duration, Scripted)> {
    let script = Scripted::new()
        .with_window(1_000_000)
        .otherwise(move |request| {
            let (made, step) = (
                request.results().len(),
                Step::new().usage(Usage::new(1000, 20)),
            );
            match made + 1 == turns {
                true => step.say(ANSWER),
                false => ("I will look up the next order now.".split_inclusive(' '))
                    .fold(step, Step::say)
                    .call(LookUp::NAME, json!({"id": made})),
            }
        });
    let server = ScriptedServer::start(script.clone());
    let output = peer("bash", &["-c", r#"TIMEFORMAT='%3U %3S'; time "$@""#, "-"])
        .env("LC_ALL", "C")
        .arg(side.get_program())
        .args(side.get_args())
        .arg(server.base_url())
        .args(arguments)
        .output()?;
    let (said, times) = (
        String::from_utf8(output.stdout)?,
        String::from_utf8(output.stderr)?,
    );
    let last = script.last_request();
    let results = last.results().into_iter().enumerate();
    let right = results.filter(|(id, result)| result.content == format!("{id}: {RESULT}"));
    if said.matches(ANSWER).count() != CONVERSATIONS as usize || right.count() + 1 != turns {
        return Err(
            format!("{side:?} did not do the job; see benches/install-peers.sh: {times}").into(),
        );
    }
    let seconds = times.split_whitespace().map(str::parse::<f64>);
    let seconds = seconds.sum::<Result<f64, _>>()? / (turns as f64 * f64::from(CONVERSATIONS));
    Ok((Duration::from_secs_f64(seconds), script))
}

/// Our side: `turns-client BASE_URL CONVERSATIONS WORKSPACE TOOLSETS`.
#[tokio::main(flavor = "current_thread")]
pub async fn client(arguments: &[String]) -> Outcome<()> {
    let [base_url, conversations, workspace, toolsets] = arguments else {
        return Err("give the server, the conversations, the workspace and the toolsets".into());
    };
    let agent = Agent::builder(Workspace::open(workspace)?)
        .provider(Compatible::new(Config::new("script").base_url(base_url))?)
        .toolsets([toolsets])
        .tool(LookUp)
        .max_steps(100)
        .build()?;
    for _ in 0..conversations.parse::<u32>()? {
        println!("{}", agent.conversation().send(TASK).answer().await?);
    }
    Ok(())
}

struct LookUp;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct LookUpArgs {
    id: u64,
}

impl Tool for LookUp {
    const NAME: &str = "look_up";
    const DESCRIPTION: &str = "Gets an order.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = LookUpArgs;

    async fn call(&self, args: LookUpArgs, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(format!("{}: {RESULT}", args.id).into())
    }
}
