//! What the instructions and tools cost on every turn: the bytes of a first request.

use echolot_agent::{Agent, Workspace};
use echolot_providers::{Config, Kind};
use echolot_testkit::{Reply, Scratch, Server};

use crate::harness::{Outcome, Row};

/// The toolsets, and the most bytes that a request with them may have.
const GOALS: [(&str, usize); 2] = [("all", 28_000), ("requests", 10_000)];

/// A size does not depend on the machine, so a goal that is missed is an error.
#[tokio::main(flavor = "current_thread")]
pub async fn measure() -> Outcome<Vec<Row>> {
    let mut rows = Vec::new();
    for (toolsets, goal) in GOALS {
        let mut largest = 0;
        for kind in Kind::ALL {
            largest = largest.max(bytes(kind, toolsets).await?);
        }
        let job = format!("First request, toolsets `{toolsets}`, largest of the four wire formats");
        if largest > goal {
            return Err(format!("{job}: {largest} bytes, and the goal is {goal}").into());
        }
        let kilobytes = format!("{:.1} KB", largest as f64 / 1000.0);
        rows.push(Row::alone(
            job,
            kilobytes,
            format!("at most {} KB", goal / 1000),
        ));
    }
    Ok(rows)
}

/// The body as it arrives at a server, which turns it down.
async fn bytes(kind: Kind, toolsets: &str) -> Outcome<usize> {
    let (scratch, server) = (Scratch::new(), Server::start(|_| Reply::new(400, "")));
    // With a small window, the toolsets would wait behind `open_toolset`.
    let mut model = echolot_providers::Model::new(kind.default_model().unwrap_or("a-model"));
    model.window = Some(200_000);
    let agent = Agent::builder(Workspace::open(scratch.root())?)
        .provider(kind.provider(Config::new(model).base_url(server.url("")))?)
        .toolsets([toolsets])
        .build()?;
    let mut chat = agent.conversation();
    let ending = chat.send("Why does Create order fail?").answer().await;
    let request = server.seen().pop();
    Ok(request
        .ok_or(format!("nothing was sent: {ending:?}"))?
        .body
        .len())
}
