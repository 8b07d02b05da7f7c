//! `echolot validate`.

use std::path::PathBuf;
use std::process::ExitCode;

use echolot_core::run::{Data, validate, validate_with_data};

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
    /// A CSV or JSON file whose columns supply variables, as for `run`
    #[arg(short, long, value_name = "FILE")]
    data: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = open_workspace(args.place.or(args.workspace.workspace).as_deref())?;
    let engine = args.engine.builder(workspace)?.build()?;
    let validation = match args.data {
        Some(file) => validate_with_data(&engine, &Data::read(file).map_err(Failure::usage)?)?,
        None => validate(&engine)?,
    };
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
