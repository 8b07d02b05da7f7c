//! Embeds the agent, with an approver and a rendering of its own. A script stands in for the model,
//! so it needs no key; `Anthropic::from_env()?` in its place is a real one.

mod shop;

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{Agent, Event};
use echolot_providers::{Scripted, Step};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (workspace, _folder) = shop::start().await?;
    let model = Scripted::new()
        .call("send_request", r#"{"path": "Create order"}"#)
        .respond(|request| {
            Step::new().say(format!("(scripted) I got:\n{}", request.last_result()))
        });
    let agent = Agent::builder(workspace)
        .provider(model)
        .approver(|question: &Question| {
            println!("{question}\n-> allowed once");
            Answer::Once
        })
        .build()?;

    let mut chat = agent.conversation();
    let mut turn = chat.send("Why does Create order fail?");
    while let Some(event) = turn.next().await {
        match event {
            Event::Text { text } => print!("{text}"),
            Event::CallStarted(call) => println!("[{} {}]", call.tool, call.input),
            Event::CallFinished(result) => println!("[{}]", result.status),
            Event::Ended { ending } => println!("\n[{ending}]"),
            _ => {}
        }
    }
    Ok(())
}
