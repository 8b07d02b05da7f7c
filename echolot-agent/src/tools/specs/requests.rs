//! Between a spec and the workspace's requests, in both directions.

use echolot_core::spec::{Followed, Report, Spec};
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Draft, ItemPath};
use schemars::JsonSchema;
use serde::Deserialize;

/// How many changed requests a result names.
const LISTED: usize = 30;

async fn conclude(
    report: Report,
    draft: Draft,
    summary: &str,
    context: &ToolContext,
) -> Result<ToolOutput, ToolError> {
    if !report.used_any() {
        return Err(ToolError::new(format!("nothing was written.\n{report}")));
    }
    context.engine().apply(draft.finish(summary)?).await?;
    Ok(report.to_string().into())
}

pub(super) struct AddToSpec;

#[derive(Deserialize, JsonSchema)]
pub(super) struct AddArgs {
    /// Folders, requests or handles; default all
    from: Option<Vec<String>>,
    /// File in specs/
    spec: Option<String>,
}

impl Tool for AddToSpec {
    const NAME: &str = "add_to_spec";
    const DESCRIPTION: &str = "Document responses in a new or old spec. Send first, errors and variants too, and give all at once: they merge into named schemas. Only adds.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = AddArgs;

    async fn call(&self, args: AddArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let traffic = context.engine().traffic(&args.from.unwrap_or_default())?;
        let mut draft = context.workspace().draft();
        let report = traffic.document(&mut draft, args.spec.as_deref(), true)?;
        conclude(report, draft, "Document requests in a spec", context).await
    }
}

pub(super) struct SaveExamples;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ExampleArgs {
    /// As in add_to_spec
    from: Option<Vec<String>>,
    /// File in specs/
    spec: Option<String>,
    /// Of the examples
    name: Option<String>,
}

impl Tool for SaveExamples {
    const NAME: &str = "save_examples";
    const DESCRIPTION: &str = "Save responses as examples in their spec.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = ExampleArgs;

    async fn call(
        &self,
        args: ExampleArgs,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let traffic = context.engine().traffic(&args.from.unwrap_or_default())?;
        let mut draft = context.workspace().draft();
        let report =
            traffic.save_examples(&mut draft, args.spec.as_deref(), args.name.as_deref())?;
        conclude(report, draft, "Save responses as examples", context).await
    }
}

pub(super) struct RequestsFromSpec;

#[derive(Deserialize, JsonSchema)]
pub(super) struct FollowArgs {
    /// File in specs/
    spec: String,
    /// Only list what is out of date
    check: Option<bool>,
}

impl Tool for RequestsFromSpec {
    const NAME: &str = "requests_from_spec";
    const DESCRIPTION: &str = "Make a folder of requests from a spec, or update the one that follows it; local edits stay.";
    const EFFECTS: Effects = Effects::Deletes;
    type Args = FollowArgs;

    async fn call(&self, args: FollowArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = context.workspace();
        let spec = Spec::in_workspace(workspace, &args.spec)?;
        let (name, followers) = (spec.document().name(), Followed::all_of(workspace, &spec)?);
        let (mut draft, mut lines) = (workspace.draft(), Vec::new());
        let check = args.check.unwrap_or(false);
        match followers.is_empty() {
            true if check => lines.push(format!("No folder follows {name}.")),
            true => lines.push(
                spec.import(&mut draft, &ItemPath::root(), None)?
                    .to_string(),
            ),
            false => {}
        }
        for followed in followers {
            let (changes, remarks): (Vec<String>, _) = if check {
                (
                    followed
                        .differences()?
                        .iter()
                        .map(ToString::to_string)
                        .collect(),
                    Vec::new(),
                )
            } else {
                let applied = followed.apply(&mut draft, &[])?;
                (
                    applied.steps.iter().map(ToString::to_string).collect(),
                    applied.remarks(),
                )
            };
            lines.push(format!(
                "Folder /{}:{}",
                followed.folder(),
                if changes.is_empty() {
                    " up to date"
                } else {
                    ""
                }
            ));
            let more =
                (changes.len() > LISTED).then(|| format!("and {} more", changes.len() - LISTED));
            lines.extend(changes.into_iter().take(LISTED).chain(more).chain(remarks));
        }
        context
            .engine()
            .apply(draft.finish(format!("Take requests from {name}"))?)
            .await?;
        Ok(lines.join("\n").into())
    }

    fn is_read_only(&self, args: &FollowArgs, _: &echolot_core::tool::GatedEngine) -> bool {
        args.check == Some(true)
    }
}
