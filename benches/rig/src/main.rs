//! Rig's side of the `turns` benchmark: `rig-turns BASE_URL CONVERSATIONS OPENING_FILE`.
//!
//! The file holds the instructions and tools that echolot sends, so both loops carry the same
//! requests. Only `look_up` is ever called.

use std::error::Error;

use futures_util::StreamExt;
use rig_agent::AgentBuilder;
use rig_agent::agent::MultiTurnStreamItem;
use rig_agent::tool::{DynamicTool, ToolOutput};
use rig_core::message::ToolName;
use rig_core::providers::openai::OpenAIConfig;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Opening {
    instructions: String,
    tools: Vec<Spec>,
    task: String,
    result: String,
}

#[derive(Deserialize)]
struct Spec {
    name: String,
    description: String,
    schema: Value,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [base_url, conversations, file] = &arguments[..] else {
        return Err("usage: rig-turns BASE_URL CONVERSATIONS OPENING_FILE".into());
    };
    let opening: Opening = serde_json::from_slice(&std::fs::read(file)?)?;
    let mut tools = Vec::new();
    for spec in opening.tools {
        let (name, result) = (ToolName::new(spec.name)?, opening.result.clone());
        let tool = DynamicTool::new(name, spec.description, spec.schema, move |arguments| {
            let text = format!("{}: {result}", arguments["id"]);
            Box::pin(async move { Ok(ToolOutput::text(text)) })
        });
        tools.push(tool);
    }
    let client = OpenAIConfig::new("none").with_base_url(base_url).client();
    let agent = AgentBuilder::new(client.chat("script"))
        .preamble(opening.instructions)
        .dynamic_tools(tools)
        .build();

    for _ in 0..conversations.parse::<u32>()? {
        let mut events = agent.prompt(opening.task.as_str()).max_turns(100).stream();
        while let Some(event) = events.next().await {
            if let MultiTurnStreamItem::FinalResponse(response) = event? {
                println!("{}", response.output());
            }
        }
    }
    Ok(())
}
