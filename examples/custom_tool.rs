//! A tool of your own. It sends through the engine, so rules, approvals and masking apply to it.

use echolot_agent::core::send::SendSpec;
use echolot_agent::core::workspace::Request;
use echolot_agent::demo::Bookshop;
use echolot_agent::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_agent::{CallStatus, Session};

struct LookUpBook;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {
    /// The book's number
    id: u64,
}

impl Tool for LookUpBook {
    const NAME: &str = "look_up_book";
    const DESCRIPTION: &str = "Gets a book's price and stock.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let request = Request::http("Book", "GET", format!("{{{{base}}}}/books/{}", args.id));
        let exchange = context.engine().send(SendSpec::unsaved(request)).await?;
        Ok(exchange.summary()?.into())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let shop = Bookshop::open(folder.path())?;
    // `Agent::builder(..).tool(LookUpBook)` offers it to a model. A session calls it with none.
    for (environment, expected) in [
        ("local", CallStatus::Done),
        ("production", CallStatus::NobodyToAsk),
    ] {
        let builder = Session::builder(shop.workspace().clone()).tool(LookUpBook);
        let session = builder.environment(environment).build()?;
        let outcome = session.call("look_up_book", r#"{"id": 2}"#).await;
        println!("{environment}: {}\n{}\n", outcome.status, outcome.output);
        assert_eq!(outcome.status, expected);
    }
    Ok(())
}
