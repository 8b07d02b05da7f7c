//! `echolot spec coverage`.

use echolot_core::spec::{Document, Spec};

use super::{failed, open};
use crate::failure::Failure;
use crate::output::{line, many_lines, visible};
use crate::place::{WorkspaceArgs, failure};

#[derive(clap::Args)]
pub struct Args {
    /// A file, or the name of one in the workspace's specs/ [default: the only one there]
    spec: Option<String>,
    /// Count only the requests in this folder
    #[arg(long, value_name = "PATH")]
    folder: Option<String>,
    /// List only the operations that lack something
    #[arg(long)]
    missing: bool,
    /// Exit with 1 if fewer of the operations have a check
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100))]
    fail_under: Option<u8>,
    /// Print the coverage as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, place: &WorkspaceArgs) -> Result<bool, Failure> {
    let workspace = place.open()?;
    let document = match &args.spec {
        Some(name) => open(name, place)?,
        None => Document::only_in(&workspace),
    };
    let spec = document.and_then(Spec::new).map_err(failed)?;
    let folder = workspace
        .locate_folder(&args.folder.unwrap_or_default())
        .map_err(failure)?;
    let mut coverage = spec.coverage(&workspace, &folder).map_err(failed)?;
    let (summary, percent) = (coverage.to_string(), coverage.percent_checked());
    coverage
        .operations
        .retain(|it| !(args.missing && it.is_complete()));
    if args.json {
        out!(
            "{}",
            serde_json::to_string(&coverage).map_err(Failure::failed)?
        );
    } else {
        let operations = coverage.operations.iter().map(ToString::to_string);
        let unmatched = coverage
            .unmatched
            .iter()
            .map(|path| format!("{path}: is for no operation of the spec"));
        let mut console = many_lines();
        for text in operations.chain(unmatched) {
            line(
                &mut console,
                format_args!("{}", visible(&text.replace('\n', " "))),
            );
        }
    }
    note!("{summary}");
    let missed = args.fail_under.filter(|least| percent < f64::from(*least));
    if let Some(least) = missed {
        note!("{percent:.1}% of the operations have a check, and --fail-under asks for {least}%");
    }
    Ok(missed.is_none())
}
