//! `echolot completions`.

use std::process::ExitCode;

use clap::CommandFactory;

use crate::failure::Failure;
use crate::{Cli, output};

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "echolot", &mut script);
    output::copy(&script)?;
    Ok(ExitCode::SUCCESS)
}
