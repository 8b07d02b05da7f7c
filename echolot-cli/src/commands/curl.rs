//! `echolot curl`.

use std::process::ExitCode;

use echolot_core::send::SendSpec;

use crate::engine_args::EngineArgs;
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::output;
use crate::place::{WorkspaceArgs, failure};

/// Print a saved request as a cURL command
#[derive(clap::Args)]
pub struct Args {
    /// The request's path or name
    request: String,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
    /// Print the values of secrets instead of masks
    #[arg(long)]
    reveal: bool,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.workspace.open()?;
    let path = workspace.locate_request(&args.request).map_err(failure)?;
    let engine = args.engine.builder(workspace)?.build()?;
    let command = engine
        .load(SendSpec::saved(path))
        .and_then(|job| job.curl(args.reveal));
    let command = command.map_err(|error| Failure::failed(safe(engine.redactor(), error)))?;
    output::copy(format!("{command}\n").as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
