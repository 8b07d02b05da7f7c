//! `echolot mcp sign-out`.

use std::process::ExitCode;

use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::output::visible;
use crate::place::{WorkspaceArgs, failure};

/// Forget the sign-in to an MCP server on this machine
#[derive(clap::Args)]
pub struct Args {
    /// The server, by slug or name
    server: String,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.workspace.open()?;
    let server = workspace.mcp_server(&args.server).map_err(failure)?;
    let engine = EngineArgs::default().builder(workspace)?.build()?;
    let (name, removed) = (visible(&server.slug), engine.sign_out_mcp(&server));
    let variables = engine.mcp_sign_in_variables(&server).join(" and ");
    if !variables.is_empty() {
        return Err(Failure::failed(format!(
            "the sign-in to {name} comes from {variables}; unset that, or take it out of .env"
        )));
    }
    match removed {
        Ok(true) => note!("Signed out of {name}."),
        Ok(false) => note!("You were not signed in to {name}."),
        Err(error) => note!("No sign-in to {name} was removed: {error}."),
    }
    Ok(ExitCode::SUCCESS)
}
