//! The `echolot` command: it parses, calls the SDK and renders.

#[macro_use]
mod output;

mod ask;
mod browser;
mod chat;
mod command_trust;
mod commands;
mod confirm;
mod edit_args;
mod engine_args;
mod exchange_view;
mod failure;
mod filter_args;
mod first_run;
mod given_variables;
mod hints;
mod interrupt;
mod keyboard;
mod line_input;
mod place;
mod prompt;
mod provider_flags;
mod report_files;
mod response_view;
mod run_view;
mod session_args;
mod socket_args;
mod turn_view;
mod typed_secrets;
mod warnings;

use std::process::ExitCode;

use clap::Parser;

use crate::failure::Failure;

/// Runs allocate on one thread and free on another, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MAX_OPEN_FILES: u64 = 10_240;

/// An AI assistant for API workspaces.
#[derive(Parser)]
#[command(name = "echolot", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if arguments.len() == 1 && chat::has_screen() && place::open_workspace(None).is_ok() {
        arguments.push("chat".into());
    }
    let parse_all = || Cli::try_parse_from(&arguments).map(|cli| cli.command);
    let command = match commands::Command::parse_alone(&arguments).map_or_else(parse_all, Ok) {
        Ok(command) => command,
        Err(error) => {
            output::written(error.print());
            return if error.use_stderr() {
                Failure::USAGE.into()
            } else {
                output::exit_code(ExitCode::SUCCESS)
            };
        }
    };
    warnings::show();
    echolot_core::hint::set_wording(hints::wording);
    output::exit_code(run(command).unwrap_or_else(Failure::report))
}

fn run(command: commands::Command) -> Result<ExitCode, Failure> {
    // macOS starts with 256 open files, too few for a run's connections. If the limit stays, the
    // send that meets it says so.
    let _ = rlimit::increase_nofile_limit(MAX_OPEN_FILES);
    // One thread starts fastest and has the shortest round trips. Blocking work has its own pool.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command.run());
    // A read of standard input may still be pending, and must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_millis(100));
    outcome
}
