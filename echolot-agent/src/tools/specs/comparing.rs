//! A spec against another, and against the workspace's requests.

use echolot_core::spec::Spec;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use super::documents::{named_or_only, page_of};

pub(super) struct DiffSpecs;

#[derive(Deserialize, JsonSchema)]
pub(super) struct DiffArgs {
    /// File in specs/
    old: String,
    /// File in specs/
    new: String,
    /// Entries to skip
    offset: Option<usize>,
}

impl Tool for DiffSpecs {
    const NAME: &str = "diff_specs";
    const DESCRIPTION: &str = "List changes between two specs, breaking first.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = DiffArgs;

    async fn call(&self, args: DiffArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let spec = |name: &str| Spec::in_workspace(context.workspace(), name);
        let changes = spec(&args.old)?.diff(&spec(&args.new)?)?;
        let all: Vec<_> = changes.iter().collect();
        let page = page_of(
            &all,
            args.offset.unwrap_or(0),
            ToString::to_string,
            "use",
            context,
        );
        Ok(format!("{changes}{page}").into())
    }
}

pub(super) struct SpecCoverage;

#[derive(Deserialize, JsonSchema)]
pub(super) struct CoverageArgs {
    /// File in specs/
    spec: Option<String>,
    /// Default all
    folder: Option<String>,
    /// Words in method or path
    search: Option<String>,
    /// Entries to skip
    offset: Option<usize>,
}

impl Tool for SpecCoverage {
    const NAME: &str = "spec_coverage";
    const DESCRIPTION: &str =
        "List a spec's operations and statuses that have no request or check.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = CoverageArgs;

    async fn call(
        &self,
        args: CoverageArgs,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let workspace = context.workspace();
        let name = named_or_only(workspace, args.spec)?;
        let folder = workspace.locate_folder(&args.folder.unwrap_or_default())?;
        let mut coverage = Spec::in_workspace(workspace, &name)?.coverage(workspace, &folder)?;
        let search = args.search.unwrap_or_default().to_lowercase();
        if !search.trim().is_empty() {
            coverage.unmatched.clear();
            coverage.operations.retain(|it| {
                let operation = it.operation.to_lowercase();
                search.split_whitespace().all(|it| operation.contains(it))
            });
        }
        let mut gaps: Vec<_> = coverage
            .operations
            .iter()
            .filter(|it| !it.is_complete())
            .collect();
        gaps.sort_by_key(|it| (it.checked, it.requests.len().min(1)));
        let page = page_of(
            &gaps,
            args.offset.unwrap_or(0),
            ToString::to_string,
            "use",
            context,
        );
        Ok(format!("{coverage}{page}").into())
    }
}
