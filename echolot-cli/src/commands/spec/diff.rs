//! `echolot spec diff`.

use echolot_core::spec::{Grade, Spec};

use super::{failed, open};
use crate::failure::Failure;
use crate::output::{line, many_lines, visible};
use crate::place::WorkspaceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The spec that clients were written for: a file, or the name of one in the workspace's specs/
    old: String,
    /// The spec that replaces it
    new: String,
    /// Leave out the changes that break no client
    #[arg(long)]
    breaking: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Print the changes as a JSON list
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, place: &WorkspaceArgs) -> Result<bool, Failure> {
    let spec = |name| open(name, place)?.and_then(Spec::new).map_err(failed);
    let changes = spec(&args.old)?.diff(&spec(&args.new)?).map_err(failed)?;
    let shown = changes
        .iter()
        .filter(|it| !args.breaking || it.grade != Grade::Info);
    if args.json {
        out!(
            "{}",
            serde_json::to_string(&shown.collect::<Vec<_>>()).map_err(Failure::failed)?
        );
    } else {
        let mut console = many_lines();
        for change in shown {
            line(
                &mut console,
                format_args!("{}", visible(&change.to_string().replace('\n', " "))),
            );
        }
    }
    note!("{changes}");
    Ok(changes.count(Grade::Breaking) == 0 && !(args.strict && changes.count(Grade::Warning) > 0))
}
