//! `echolot curl`.

use std::process::ExitCode;

use echolot_core::send::NetworkOptions;

use super::send::{Purpose, RequestArgs};
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::output;

/// Print a request as a cURL command; it takes what `send` takes
#[derive(clap::Args)]
pub struct Args {
    /// Print the values of secrets instead of masks
    #[arg(long)]
    reveal: bool,
    #[command(flatten)]
    request: RequestArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let purpose = if args.reveal {
        Purpose::Send
    } else {
        Purpose::Show
    };
    let prepared = args.request.prepare(purpose, NetworkOptions::default())?;
    prepared.edits.check_lasting()?;
    let engine = &prepared.engine;
    let command =
        (engine.load(prepared.spec.clone())).and_then(|request| request.curl(args.reveal));
    let command = command.map_err(|error| Failure::failed(safe(engine.redactor(), error)))?;
    output::copy(format!("{command}\n").as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
