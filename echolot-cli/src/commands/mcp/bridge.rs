//! `echolot mcp bridge`.

use std::process::ExitCode;

use crate::failure::Failure;

/// What a CLI agent starts to reach its conversation's tools over stdio
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

pub async fn run(_: Args) -> Result<ExitCode, Failure> {
    echolot_agent::acp::bridge().await?;
    Ok(ExitCode::SUCCESS)
}
