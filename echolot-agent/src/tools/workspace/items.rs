//! `move_item` and `delete_item`.

use echolot_core::hint::Hint;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::WorkspaceError;
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_REFERENCES: usize = 20;

pub(super) struct MoveItem;

#[derive(Deserialize, JsonSchema)]
pub(super) struct MoveArgs {
    /// A request or folder
    path: String,
    /// "/" is the top
    folder: Option<String>,
    /// New name
    name: Option<String>,
    /// In the folder, from 1
    position: Option<usize>,
    /// Keep the original
    copy: Option<bool>,
}

impl Tool for MoveItem {
    const NAME: &str = "move_item";
    const DESCRIPTION: &str =
        "Moves, renames, reorders or copies a request or folder. References follow.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = MoveArgs;

    async fn call(&self, args: MoveArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let item = context.workspace().locate(&args.path)?;
        let mut draft = context.workspace().draft();
        let position = args.position.map(|position| position.saturating_sub(1));
        let to = draft.destination(args.folder.as_deref(), args.name, position)?;
        let (verb, done, path) = match args.copy {
            Some(true) => ("Copy", "The copy is", draft.duplicate(&item, &to)?),
            _ => ("Move", "Done; its path is", draft.move_item(&item, &to)?),
        };
        let changes = draft.finish(format!("{verb} {} to {path}", item.path))?;
        if changes.is_empty() {
            return Ok("Nothing changed; give another `folder`, `name` or `position`.".into());
        }
        context.engine().apply(changes).await?;
        Ok(format!("{done} {path}.").into())
    }
}

pub(super) struct DeleteItem;

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteArgs {
    /// Such as orders/list, environments/dev, flows/sync
    path: String,
}

impl Tool for DeleteItem {
    const NAME: &str = "delete_item";
    const DESCRIPTION: &str = "Moves a request, folder or file to the trash.";
    const EFFECTS: Effects = Effects::Deletes;
    type Args = DeleteArgs;

    async fn call(
        &self,
        DeleteArgs { path }: DeleteArgs,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let (engine, workspace) = (context.engine(), context.workspace());
        let mut draft = workspace.draft();
        let (name, mut references) = match workspace.locate(&path) {
            Ok(item) => {
                draft.trash(&item)?;
                (item.path.to_string(), workspace.references_to(&item)?)
            }
            Err(unknown @ WorkspaceError::NotFound { .. }) => {
                let path = workspace.relative(&path)?;
                let files = ["", ".toml", ".flow.toml"].map(|suffix| format!("{path}{suffix}"));
                let is_file =
                    |file: &String| workspace.confine(file).is_ok_and(|real| real.is_file());
                let file = files.into_iter().find(is_file).ok_or(unknown)?;
                draft.trash_file(&file)?;
                (file, Vec::new())
            }
            Err(error) => return Err(error.into()),
        };
        let has_environment = || engine.environment().is_ok_and(|it| it.is_some());
        let had_environment = has_environment();
        engine
            .apply(draft.finish(format!("Move {name} to the trash"))?)
            .await?;

        let mut text = format!(
            "Moved {name} to the trash. The user can restore it{}.",
            Hint::Restore(&name.to_string())
        );
        if had_environment && !has_environment() {
            text += " No environment is active now.";
        }
        if !references.is_empty() {
            let count = references.len();
            references.truncate(MAX_REFERENCES);
            text += &format!(
                " Files that still refer to it ({count}): {}",
                references.join(", ")
            );
        }
        Ok(text.into())
    }
}
