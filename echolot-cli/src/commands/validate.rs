//! `echolot validate`.

use std::path::PathBuf;
use std::process::ExitCode;

use echolot_core::run::validate;

use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::output::visible;
use crate::place::{WorkspaceArgs, open_workspace};

/// Check every file and fill in every request, without sending anything
#[derive(clap::Args)]
pub struct Args {
    /// The workspace
    #[arg(value_name = "WORKSPACE", conflicts_with = "workspace")]
    place: Option<PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = open_workspace(args.place.or(args.workspace.workspace).as_deref())?;
    let validation = validate(&args.engine.builder(workspace)?.build()?)?;
    for finding in &validation.findings {
        note!("{}", visible(&finding.to_string()));
    }
    let problems = validation.problems();
    out!(
        "Requests: {}. Problems: {problems}. Notes: {}.",
        validation.requests,
        validation.findings.len() - problems
    );
    Ok(if problems == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
