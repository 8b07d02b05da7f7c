//! `echolot mcp sign-in`.

use std::process::ExitCode;

use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::output::visible;
use crate::place::{WorkspaceArgs, failure};

/// Sign in to an MCP server that asks for OAuth, in your browser
#[derive(clap::Args)]
pub struct Args {
    /// The server, by slug or name
    server: String,
    /// Sign in although a sign-in works already
    #[arg(long)]
    force: bool,
    /// Print a new sign-in as an ECHOLOT_SECRET_… line, such as for CI, and do not keep it
    #[arg(long)]
    print: bool,
    /// Show each step
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    network: NetworkArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.workspace.open()?;
    let server = workspace.mcp_server(&args.server).map_err(failure)?;
    let builder = args.engine.builder(workspace)?;
    let engine = builder.network(args.network.options()).build()?;
    let name = visible(&server.slug);
    let is_signed_in = !args.force && !args.print && engine.is_signed_in_mcp(&server).await;
    engine.close_mcp().await;
    if is_signed_in {
        note!("You are signed in to {name} already. --force signs in again.");
        return Ok(ExitCode::SUCCESS);
    }
    let show = |step: &str| {
        if args.verbose {
            note!("{}", visible(step));
        }
    };
    let sign_in = (engine.sign_in_mcp(&server, show).await)
        .map_err(|error| Failure::failed(safe(engine.redactor(), error)))?;
    match (!args.print).then(|| sign_in.store()) {
        Some(Ok(())) => {
            note!("Signed in to {name}. The sign-in is in the keyring.");
            return Ok(ExitCode::SUCCESS);
        }
        Some(Err(error)) => note!("Signed in to {name}, but the sign-in cannot be kept: {error}."),
        None => note!("Signed in to {name}."),
    }
    note!("Export this variable, or put the line in the workspace's .env. It is a password:");
    let (variable, value) = sign_in.variable();
    // A file that is appended to may lack its last line break.
    let is_appended = std::fs::metadata("/dev/stdout").is_ok_and(|it| it.is_file() && it.len() > 0);
    let start = if is_appended { "\n" } else { "" };
    out!("{start}{variable}='{}'", value.expose());
    Ok(ExitCode::SUCCESS)
}
