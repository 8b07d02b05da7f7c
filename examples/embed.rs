//! Embeds the agent, with an approver and a rendering of its own. A script stands in for the model,
//! so it needs no key; `Anthropic::from_env()?` in its place is a real one.

use echolot_agent::core::secret::Secrets;
use echolot_agent::demo::Bookshop;
use echolot_agent::gate::{Answer, Question};
use echolot_agent::providers::Scripted;
use echolot_agent::{Agent, Event, Workspace};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let shop = Bookshop::open(folder.path())?;
    let model = Scripted::new()
        .call("run_requests", r#"{"paths": ["Sign in", "Create order"]}"#)
        .say("(scripted) Signing in works, and Create order gets a 422.");

    let agent = Agent::builder(Workspace::open(folder.path())?)
        .provider(model)
        .environment("local")
        .secrets(Secrets::default().with_value("password", shop.password()))
        .approver(|question: &Question| {
            println!("{question}\n-> allowed once");
            Answer::Once
        })
        .build()?;
    let mut chat = agent.conversation();
    let mut turn = chat.send("Does Create order work?");
    while let Some(event) = turn.next().await {
        match event {
            Event::Text { text } => print!("{text}"),
            Event::CallStarted(call) => println!("[{} {}]", call.tool, call.input),
            Event::CallFinished(result) => println!("[{}] {}", result.status, result.output),
            Event::Ended { ending } => println!("\n[{ending}]"),
            _ => {}
        }
    }
    Ok(())
}
