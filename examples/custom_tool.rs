//! A tool of your own. It sends through the engine, so rules, approvals and masking apply to it.

mod shop;

use echolot_agent::Session;
use echolot_agent::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::send::SendSpec;
use echolot_core::workspace::Request;
use echolot_policy::Preset;

struct LookUpTicket;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {
    /// The ticket's number
    id: u64,
}

impl Tool for LookUpTicket {
    const NAME: &str = "look_up_ticket";
    const DESCRIPTION: &str = "Gets a support ticket.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let request = Request::http("Ticket", "GET", format!("{{{{base}}}}/tickets/{}", args.id));
        let exchange = context.engine().send(SendSpec::unsaved(request)).await?;
        Ok(exchange.summary()?.into())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (workspace, _folder) = shop::start().await?;
    // `Agent::builder(..).tool(LookUpTicket)` offers it to a model. A session calls it with none.
    for policy in [Preset::Standard, Preset::Readonly] {
        let session = Session::builder(workspace.clone())
            .policy(policy)
            .tool(LookUpTicket)
            .build()?;
        let outcome = session.call("look_up_ticket", r#"{"id": 42}"#).await;
        println!("{policy}: {}\n{}\n", outcome.status, outcome.output);
        assert_eq!(outcome.status.is_done(), policy == Preset::Standard);
    }
    Ok(())
}
