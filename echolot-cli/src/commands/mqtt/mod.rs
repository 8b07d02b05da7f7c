//! `echolot mqtt`. Each subcommand has a file with its `Args` and its `run`.

mod broker;
mod publish;
mod subscribe;

use std::process::ExitCode;

use crate::failure::Failure;

/// Subscribe and publish at an MQTT broker
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

commands! {
    Subscribe => subscribe,
    Publish => publish,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    args.command.run().await
}
