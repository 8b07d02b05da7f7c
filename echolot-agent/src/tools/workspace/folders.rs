//! `get_folder`, `save_folder` and `set_variables`.

use std::fmt::Write;

use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Auth, Owner, Variable};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::saved::{AuthAgain, AuthArgs, View};

pub(super) struct GetFolder;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetArgs {
    path: Option<String>,
}

impl Tool for GetFolder {
    const NAME: &str = "get_folder";
    const DESCRIPTION: &str =
        "Shows a folder's auth, variables and docs; without a path, the workspace's.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = GetArgs;

    async fn call(&self, args: GetArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, view) = (context.workspace(), View(context.engine().redactor()));
        let path = workspace.locate_folder(&args.path.unwrap_or_default())?;
        let describe = |auth: &Auth, variables: &[Variable]| -> Result<String, ToolError> {
            let auth = (*auth != Auth::Inherit)
                .then(|| view.auth(auth))
                .transpose()?;
            let lines = auth.map(|auth| format!("auth: {auth}")).into_iter();
            let lines = lines.chain(variables.iter().map(|variable| view.variable(variable)));
            Ok(lines.map(|line| format!("\n{line}")).collect())
        };
        let folder = workspace.folder(&path)?;
        let mut own = describe(&folder.auth, &folder.variables)?;
        if let Some(spec) = &folder.spec {
            write!(own, "\nfollows {spec}")?;
        }
        if !folder.scripts.is_empty() {
            own += "\nThe user's scripts run with its requests.";
        }
        if !folder.docs.is_empty() {
            write!(own, "\ndocs: {}", view.text(folder.docs.trim()))?;
        }
        if !path.is_root() {
            return Ok(format!("{path}/ \"{}\"{own}", folder.name).into());
        }
        let manifest = workspace.manifest()?;
        let shared = describe(&manifest.auth, &manifest.variables)?;
        let top = if own.is_empty() {
            ""
        } else {
            "\n\ntop folder /"
        };
        Ok(format!("workspace \"{}\"{shared}{top}{own}", manifest.name).into())
    }
}

pub(super) struct SaveFolder;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SaveArgs {
    /// Such as Orders/Admin
    path: String,
    #[schemars(with = "Option<AuthAgain>")]
    auth: Option<AuthArgs>,
    docs: Option<String>,
}

impl Tool for SaveFolder {
    const NAME: &str = "save_folder";
    const DESCRIPTION: &str =
        "Makes a folder if needed, and sets the auth that its requests inherit.";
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
        context
            .engine()
            .apply(draft.finish(format!("Save the folder {path}/"))?)
            .await?;
        Ok(format!("Saved {path}/.").into())
    }
}

pub(super) struct SetVariables;

#[derive(Deserialize, JsonSchema)]
pub(super) struct VariablesArgs {
    path: Option<String>,
    #[serde(default)]
    variables: Vec<Variable>,
    #[serde(default)]
    remove: Vec<String>,
}

impl Tool for SetVariables {
    const NAME: &str = "set_variables";
    const DESCRIPTION: &str =
        "Sets or removes variables of a request or folder; without a path, of the workspace.";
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
        let mut draft = context.workspace().draft();
        let view = View(context.engine().redactor());
        let advice = view.edit_variables(&mut draft, &owner, args.variables, &args.remove)?;
        context
            .engine()
            .apply(draft.finish(format!("Change variables of {place}"))?)
            .await?;
        Ok(format!("Saved the variables of {place}.{advice}").into())
    }
}
