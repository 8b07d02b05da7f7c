//! `echolot spec lint`.

use echolot_core::spec::{self, Severity};

use super::{failed, open};
use crate::failure::Failure;
use crate::output::visible;
use crate::place::WorkspaceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A file, or the name of one in the workspace's specs/
    spec: String,
    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Show hints too
    #[arg(long)]
    hints: bool,
}

pub fn run(
    Args {
        spec,
        strict,
        hints,
    }: Args,
    place: &WorkspaceArgs,
) -> Result<bool, Failure> {
    let findings = spec::lint(open(&spec, place)?).map_err(failed)?;
    for finding in findings
        .iter()
        .filter(|finding| hints || finding.severity != Severity::Hint)
    {
        out!("{}", visible(&finding.to_string().replace('\n', " ")));
    }
    let hidden = !hints && findings.count(Severity::Hint) > 0;
    note!(
        "{findings}{}",
        if hidden { " (--hints shows them)" } else { "" }
    );

    Ok(findings.count(Severity::Error) == 0 && !(strict && findings.count(Severity::Warning) > 0))
}
