//! `echolot mcp`. Each subcommand has a file with its `Args` and its `run`.

mod bridge;
mod call;
mod check;
mod serve;
mod setup;
mod sign_in;
mod sign_out;
mod trial;
mod trust;

use std::process::ExitCode;

use crate::failure::Failure;

/// Serve the workspace to other agents, and work with MCP servers
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

commands! {
    Serve => serve,
    Setup => setup,
    Check => check,
    Call => call,
    SignIn => sign_in,
    SignOut => sign_out,
    Try => trial,
    Trust => trust,
    Bridge => bridge,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    args.command.run().await
}
