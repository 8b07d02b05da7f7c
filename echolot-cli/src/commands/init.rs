//! `echolot init`.

use std::path::PathBuf;
use std::process::ExitCode;

use echolot_core::workspace::Workspace;

use crate::failure::Failure;
use crate::output::visible;
use crate::place::{failure, name_for};

/// Make an empty workspace
#[derive(clap::Args)]
pub struct Args {
    /// Where, such as shop.echolot; it may exist and hold other files
    #[arg(default_value = ".")]
    directory: PathBuf,
    /// The display name [default: the directory's]
    #[arg(long)]
    name: Option<String>,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let name = match args.name {
        Some(name) => name,
        None => name_for(&args.directory)?,
    };
    let workspace = Workspace::init(&args.directory, &name).map_err(failure)?;
    out!(
        "Made the workspace {} in {}",
        visible(&name),
        visible(&workspace.root().to_string_lossy())
    );
    Ok(ExitCode::SUCCESS)
}
