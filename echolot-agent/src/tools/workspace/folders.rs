//! `save_folder` and `set_variables`.

use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Owner, Variable};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::saved::{AuthArgs, View};
use crate::tools::variables::VariableEdit;

pub(super) struct SaveFolder;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SaveArgs {
    /// Such as Orders/Admin
    path: String,
    /// As in create_request
    #[schemars(extend("brief" = true))]
    auth: Option<AuthArgs>,
    /// Markdown
    docs: Option<String>,
    /// As in set_variables
    #[schemars(extend("brief" = true))]
    variables: Option<Vec<Variable>>,
}

impl Tool for SaveFolder {
    const NAME: &str = "save_folder";
    const DESCRIPTION: &str = "Makes a folder, or sets what its requests inherit.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = SaveArgs;

    async fn call(&self, args: SaveArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut draft = context.workspace().draft();
        let path = draft.make_folders(&args.path)?;
        let mut folder = draft.folder(&path)?;
        let view = View(context.engine().redactor());
        if let Some(auth) = args.auth {
            folder.auth = auth.replace(&folder.auth, &view)?;
        }
        if let Some(docs) = args.docs {
            folder.docs = view.restore_text(&folder.docs, &docs)?;
        }
        draft.save_folder(&path, &folder)?;
        let edit = VariableEdit::setting(Owner::Folder(path.clone()), args.variables);
        let summary = format!("Save the folder {path}/");
        let advice = edit.apply(context.engine(), draft, summary).await?;
        Ok(format!("Saved {path}/.{advice}").into())
    }
}

pub(super) struct SetVariables;

#[derive(Deserialize, JsonSchema)]
pub(super) struct VariablesArgs {
    /// A request or folder; default the workspace
    path: Option<String>,
    /// {name, value} to set, or {name, secret: true}
    #[schemars(extend("brief" = true))]
    #[serde(default)]
    variables: Vec<Variable>,
    /// Names, also of captured values to drop
    #[serde(default)]
    remove: Vec<String>,
}

impl Tool for SetVariables {
    const NAME: &str = "set_variables";
    const DESCRIPTION: &str = "Sets or removes variables.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = VariablesArgs;

    async fn call(
        &self,
        args: VariablesArgs,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let item = context.workspace().locate(&args.path.unwrap_or_default())?;
        let (place, owner) = match item.path.to_string() {
            _ if item.path.is_root() => ("the workspace".to_owned(), Owner::Workspace),
            path if item.is_folder() => (path, Owner::Folder(item.path)),
            path => (path, Owner::Request(item.path)),
        };
        let edit = VariableEdit {
            owner,
            set: args.variables,
            remove: args.remove,
        };
        let (draft, summary) = (
            context.workspace().draft(),
            format!("Change variables of {place}"),
        );
        let advice = edit.apply(context.engine(), draft, summary).await?;
        Ok(format!("Saved the variables of {place}.{advice}").into())
    }
}
