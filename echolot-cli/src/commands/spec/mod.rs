//! `echolot spec`. Each subcommand returns whether it succeeded.

mod coverage;
mod diff;
mod edit;
mod follow;
mod lint;
mod read;
mod requests;
mod test;
mod traffic;

use std::path::Path;
use std::process::ExitCode;

use echolot_core::spec::{Document, SpecError};
use echolot_core::workspace::Draft;

use crate::failure::Failure;
use crate::place::{WorkspaceArgs, failure};

/// Lint, read and edit OpenAPI specs, and keep them and requests in step
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    job: Job,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Job {
    /// List the files in the workspace's specs/
    List,
    /// Report what is wrong with a spec; exits with 1 on errors
    Lint(lint::Args),
    /// Show a spec's operations, or the part at a pointer, a page at a time
    Read(read::Args),
    /// Set or remove one value, changing only its own lines
    Edit(edit::Args),
    /// List what has changed between two specs; exits with 1 on a breaking change
    Diff(diff::Args),
    /// Show which operations and documented statuses have a request and a check
    Coverage(coverage::Args),
    /// Find a server's bugs by sending it requests generated from its spec; exits with 1 on a finding
    Test(Box<test::Args>),
    /// Make a folder with a request for each operation; it follows the spec
    Requests(requests::Args),
    /// List the operations in which a folder lags behind its spec, and change nothing; exits with 1 if there are any
    Check(follow::Following),
    /// Bring a folder up to date with its spec; local edits stay
    Apply(follow::ApplyArgs),
    /// Add requests to a spec, from their last responses
    Document(traffic::DocumentArgs),
    /// Save the last responses of requests as examples in their spec
    Examples(traffic::ExamplesArgs),
}

pub async fn run(Args { job, workspace }: Args) -> Result<ExitCode, Failure> {
    let place = &workspace;
    let succeeded = match job {
        Job::List => read::list(place),
        Job::Lint(args) => lint::run(args, place),
        Job::Read(args) => read::run(args, place),
        Job::Diff(args) => diff::run(args, place),
        Job::Coverage(args) => coverage::run(args, place),
        Job::Test(args) => return test::run(*args, place).await,
        Job::Edit(args) => edit::run(args, place),
        Job::Requests(args) => requests::run(args, place),
        Job::Check(args) => follow::check(args, place).await,
        Job::Apply(args) => follow::apply(args, place).await,
        Job::Document(args) => traffic::document(args, place).await,
        Job::Examples(args) => traffic::examples(args, place).await,
    }?;
    Ok(if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn failed(error: SpecError) -> Failure {
    match error {
        SpecError::Workspace(error) => failure(error),
        SpecError::NotLinked(_) | SpecError::Pointer { .. } => Failure::usage(error),
        _ => Failure::failed(error),
    }
}

/// The file of this name, or else the workspace's spec.
fn open(name: &str, place: &WorkspaceArgs) -> Result<Result<Document, SpecError>, Failure> {
    // A pipe counts, as in `<(git show main:openapi.yaml)`.
    if Path::new(name).metadata().is_ok_and(|it| !it.is_dir()) {
        return Ok(Document::open(name));
    }
    match place.open() {
        Ok(workspace) => Ok(Document::in_workspace(&workspace, name)),
        Err(_) if place.workspace.is_none() => Err(Failure::usage(format!("{name}: no such file"))),
        Err(error) => Err(error),
    }
}

fn write(draft: Draft) -> Result<(), Failure> {
    let workspace = echolot_agent::Workspace::open(draft.workspace().root()).map_err(failure)?;
    workspace
        .apply(&draft.finish("echolot spec").map_err(failure)?)
        .map_err(failure)
}
