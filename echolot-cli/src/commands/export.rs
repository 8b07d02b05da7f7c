//! `echolot export`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use echolot_core::export::{Export, ExportError, Format, Options};

use crate::failure::Failure;
use crate::output::{self, BOLD, WARN, line, paint, visible};
use crate::place::{WorkspaceArgs, failure};

/// Write the workspace as a Postman or Bruno collection
///
/// Checks and captures become scripts. No secret's value is written, and what is left out is listed.
#[derive(clap::Args)]
pub struct Args {
    /// The directory to write; for Postman also a file that ends in .json
    #[arg(value_name = "OUT")]
    out: PathBuf,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    /// The tool to write for
    #[arg(long, value_parser = formats())]
    format: Format,
    /// Export only this folder, with what it inherits
    #[arg(long, value_name = "PATH")]
    folder: Option<String>,
    /// Leave out this folder or request; may be repeated
    #[arg(long, value_name = "PATH")]
    exclude: Vec<String>,
    /// Export this variable without its value; may be repeated
    #[arg(long, value_name = "NAME")]
    blank: Vec<String>,
    /// Leave the environments out
    #[arg(long)]
    no_environments: bool,
    /// Replace an earlier export
    #[arg(long)]
    force: bool,
}

fn formats() -> impl TypedValueParser<Value = Format> {
    let names = PossibleValuesParser::new(Format::ALL.iter().map(|format| format.as_str()));
    names.try_map(|name| serde_json::from_value::<Format>(name.into()))
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut options = Options::default();
    (options.folder, options.no_environments) = (args.folder, args.no_environments);
    (options.excluded, options.blank) = (args.exclude, args.blank);
    let workspace = args.workspace.open()?;
    let export = Export::new(&workspace, args.format, &options).map_err(export_failure)?;
    let written = if args.force {
        export.replace(&args.out)
    } else {
        export.write(&args.out)
    };
    let mut console = output::many_lines();
    for file in written.map_err(export_failure)? {
        line(
            &mut console,
            format_args!("{}", visible(&file.to_string_lossy())),
        );
    }
    drop(console);
    let count = export.request_count();
    let summary = format!(
        "Exported {count} request{}",
        if count == 1 { "" } else { "s" }
    );
    note!("{}", paint(BOLD, summary));
    for remark in export.notes() {
        note!("{} {}", paint(WARN, "note:"), visible(remark));
    }
    Ok(ExitCode::SUCCESS)
}

fn export_failure(error: ExportError) -> Failure {
    match error {
        ExportError::Exists(_) => Failure::usage(format!(
            "{error}; name another place, or replace it with --force"
        )),
        ExportError::OverlapsWorkspace(_) => Failure::usage(error),
        ExportError::Workspace(error) => failure(error),
        error => Failure::failed(error),
    }
}
