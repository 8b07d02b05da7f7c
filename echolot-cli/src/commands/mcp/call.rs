//! `echolot mcp call`.

use std::io::Read;
use std::process::ExitCode;

use echolot_core::send::SendSpec;
use echolot_core::workspace::{McpCall, McpTarget, Request, decode_text};

use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::{finish_history, safe};
use crate::failure::Failure;
use crate::output;
use crate::place::{WorkspaceArgs, failure};

/// Call a tool, resource or prompt of one of the workspace's MCP servers, and print the result
#[derive(clap::Args)]
#[command(mut_arg("environment", |arg| arg.visible_alias("environment")))]
pub struct Args {
    /// The server, by slug or name
    server: String,
    /// The tool to call
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// The resource to read
    #[arg(long, value_name = "URI")]
    resource: Option<String>,
    /// The prompt to get
    #[arg(long, value_name = "NAME")]
    prompt: Option<String>,
    /// The arguments, in which {{variables}} work; - reads them from standard input
    #[arg(
        long,
        value_name = "JSON",
        default_value = "{}",
        conflicts_with = "resource"
    )]
    args: String,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    network: NetworkArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let target = McpTarget::one_of(args.tool, args.resource, args.prompt)
        .ok_or_else(|| Failure::usage("give exactly one of --tool, --resource and --prompt"))?;
    let workspace = args.workspace.open()?;
    let server = workspace
        .mcp_server(&args.server)
        .map_err(failure)?
        .slug
        .clone();
    let mut arguments = args.args;
    if arguments == "-" {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        arguments = decode_text("standard input", &bytes)?;
    }
    let engine = args
        .engine
        .builder(workspace)?
        .network(args.network.options())
        .build()?;
    let request = Request::mcp("", McpCall::new(server, target, arguments));
    let exchange = engine.send(SendSpec::unsaved(request)).await;
    engine.close_mcp().await;
    finish_history(&engine);
    let exchange = exchange.map_err(|error| Failure::failed(safe(engine.redactor(), error)))?;
    output::body(&exchange.response.body)?;
    Ok(if exchange.response.status.is_success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
