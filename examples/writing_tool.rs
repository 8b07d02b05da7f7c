//! A tool that changes the workspace. It collects its edits in a draft, and the engine shows the
//! diff in a question before it writes anything.

use echolot_agent::demo::Bookshop;
use echolot_agent::gate::{Answer, Question};
use echolot_agent::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_agent::{CallStatus, Session};

struct LimitTime;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {
    /// A request's path or name
    request: String,
    /// The longest time that its response may take, in milliseconds
    ms: u32,
}

impl Tool for LimitTime {
    const NAME: &str = "limit_time";
    const DESCRIPTION: &str = "Adds a check of the response time to a request.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let path = context.workspace().locate_request(&args.request)?;
        let mut draft = context.workspace().draft();
        let mut request = draft.request(&path)?;
        let check = format!("time < {}", args.ms);
        request.assertions.push(check.parse()?);
        draft.save_request(&path, &request)?;
        let changes = draft.finish(format!("Limit the time of {}", request.name))?;
        // If the user says no, `?` ends the call here, and the model is told.
        context.engine().apply(changes).await?;
        Ok(format!("Added `{check}` to {path}").into())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let shop = Bookshop::open(folder.path())?;
    let session = Session::builder(shop.workspace().clone())
        .tool(LimitTime)
        .approver(|question: &Question| {
            println!("{question}\n-> allowed once");
            Answer::Once
        })
        .build()?;
    let arguments = r#"{"request": "Get book", "ms": 500}"#;
    let outcome = session.call("limit_time", arguments).await;
    println!("{}: {}", outcome.status, outcome.output);

    assert_eq!(outcome.status, CallStatus::Done);
    let file = folder.path().join("requests/books/get-book.req.toml");
    assert!(std::fs::read_to_string(file)?.contains(r#"target = "time""#));
    Ok(())
}
