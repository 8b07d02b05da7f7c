//! `create_request` and `update_request`.

use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{
    Destination, Item, ItemKind, ItemPath, Owner, Request, RequestKind, Variable, WorkspaceError,
};

use super::fields::{Lists, arguments, as_in_create, auth_for, given};
use super::remarks::remarks;
use crate::tools::saved::View;
use crate::tools::variables::VariableEdit;

pub(super) struct CreateRequest;
pub(super) struct UpdateRequest;

arguments!(CreateArgs {
    /// Its name
    name: String,
    /// With its query
    url: String,
    /// Made if needed
    folder: Option<String>,
    /// Markdown
    docs: Option<String>,
    /// Runs last, even after failures
    teardown: Option<bool>,
    /// {name, value}
    #[schemars(extend("brief" = true))]
    variables: Option<Vec<Variable>>,
});

arguments!(#[schemars(transform = as_in_create)] UpdateArgs {
    /// A request, or a folder: all its requests, as with `add`
    path: String,
    /// Add to lists and docs. Drops a header without value, or a check with remove: true
    add: Option<bool>,
    /// Renames it
    name: Option<String>,
    /// With its query
    url: Option<String>,
    /// Moves it
    folder: Option<String>,
    /// Markdown
    docs: Option<String>,
    /// As in create
    teardown: Option<bool>,
});

impl Tool for CreateRequest {
    const NAME: &str = "create_request";
    const DESCRIPTION: &str = "Saves a new request, which inherits its folder's auth.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = CreateArgs;

    async fn call(&self, args: CreateArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, view) = (context.workspace(), View(context.engine().redactor()));
        let (mut draft, mut fields) = (workspace.draft(), args.fields());
        let folder = draft.make_folders(args.folder.as_deref().unwrap_or_default())?;
        let mut request = fields.blank(&args.name, &args.url);
        request.docs = args.docs.unwrap_or_default();
        request.teardown = args.teardown.unwrap_or_default();
        let lender = fields.auth_from.clone();
        fields.apply(&mut request, Lists::Replace, workspace, &view)?;
        if let Some(name) = lender {
            request.auth = auth_for(workspace, &folder, &name)?;
        }
        if matches!(&request.kind, RequestKind::Grpc(call) if call.rpc.is_empty()) {
            return Err(ToolError::new(
                "give `method` as package.Service/Method; send_request with method GRPC lists them",
            ));
        }
        let path = draft.create_request(&folder, &request)?;
        let edit = VariableEdit::setting(Owner::Request(path.clone()), args.variables);
        let (engine, summary) = (context.engine(), format!("Create the request {path}"));
        let advice = edit.apply(engine, draft, summary).await?;
        let remarks = remarks(engine, &path, &Request::default())?;
        Ok(format!("Created {path}.{advice}{remarks}").into())
    }
}

impl Tool for UpdateRequest {
    const NAME: &str = "update_request";
    const DESCRIPTION: &str =
        "Changes only the fields given. Without `add`, a list replaces the old one.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = UpdateArgs;

    async fn call(&self, args: UpdateArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, view) = (context.workspace(), View(context.engine().redactor()));
        let old = match workspace.locate_request(&args.path) {
            Ok(path) => path,
            Err(error @ WorkspaceError::Ambiguous { .. }) => return Err(error.into()),
            Err(error) => {
                let folder = workspace
                    .locate_folder(&args.path)
                    .ok()
                    .filter(|_| !args.path.trim().is_empty());
                return update_folder(&folder.ok_or(error)?, args, context).await;
            }
        };
        let (mut draft, fields) = (workspace.draft(), args.fields());
        let mut request = draft.request(&old)?;
        let before = request.clone();
        let to = draft.destination(args.folder.as_deref(), args.name, None)?;
        if let Some(url) = args.url {
            request.url = view.restore_text(&request.url, url.trim())?;
        }
        if let Some(docs) = args.docs {
            let (old, new) = (
                request.docs.trim(),
                view.restore_text(&request.docs, &docs)?,
            );
            let adds = args.add == Some(true) && !new.contains(old);
            request.docs = if adds {
                format!("{old}\n\n{new}").trim_end().to_owned()
            } else {
                new
            };
        }
        request.teardown = args.teardown.unwrap_or(request.teardown);
        let lists = if args.add == Some(true) {
            Lists::Add
        } else {
            Lists::Replace
        };
        fields.apply(&mut request, lists, workspace, &view)?;
        draft.save_request(&old, &request)?;
        let item = Item::new(old.clone(), ItemKind::Request(request.kind.protocol()));
        let path = if to == Destination::default() {
            old.clone()
        } else {
            draft.move_item(&item, &to)?
        };

        let changes = draft.finish(format!("Change the request {old}"))?;
        if changes.is_empty() {
            return Ok(format!("{path} is like that already; nothing changed.").into());
        }
        context.engine().apply(changes).await?;
        let remarks = remarks(context.engine(), &path, &before)?;
        Ok(if path == old {
            format!("Updated {path}.{remarks}").into()
        } else {
            format!("Updated {old}; its path is now {path}.{remarks}").into()
        })
    }
}

/// Adds to every request below `folder`, as one change.
async fn update_folder(
    folder: &ItemPath,
    args: UpdateArgs,
    context: &ToolContext,
) -> Result<ToolOutput, ToolError> {
    let (workspace, view) = (context.workspace(), View(context.engine().redactor()));
    let fields = args.fields();
    let own = [
        &args.name,
        &args.url,
        &args.folder,
        &args.docs,
        &fields.method,
        &fields.graphql,
    ];
    if fields.has_body()
        || fields.messages.as_ref().is_some_and(|it| !it.is_empty())
        || own.into_iter().any(|text| given(text.clone()).is_some())
    {
        return Err(ToolError::new(format!(
            "{folder}/ is a folder, whose requests can together get only headers, checks, captures, auth and settings"
        )));
    }
    let mut requests = workspace.walk(folder)?;
    requests.retain(|item| !item.is_folder());
    let (mut draft, mut changed, mut gone) = (workspace.draft(), 0, 0);
    for Item { path, .. } in &requests {
        let before = draft.request(path)?;
        let mut request = before.clone();
        request.teardown = args.teardown.unwrap_or(request.teardown);
        let applied = args
            .fields()
            .apply(&mut request, Lists::Add, workspace, &view);
        applied.map_err(|error| ToolError::new(format!("{path}: {error}")))?;
        changed += usize::from(request != before);
        let old = before.assertions.iter();
        gone += old.filter(|it| !request.assertions.contains(it)).count();
        draft.save_request(path, &request)?;
    }
    let changes = draft.finish(format!("Change the requests in {folder}/"))?;
    context.engine().apply(changes).await?;
    let gone = (gone > 0).then(|| format!(" Checks that were removed or replaced: {gone}."));
    let gone = gone.unwrap_or_default();
    Ok(format!(
        "Updated {changed} of the {} requests in {folder}/.{gone} Their other checks, captures, headers and settings stay. A request that is added later does not get this.",
        requests.len()
    )
    .into())
}
