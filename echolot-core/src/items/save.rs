//! Keeping a request under a new name, and checking a file that someone has edited.

use std::collections::HashSet;

use super::find::spec_of;
use super::{EditError, auth_of};
use crate::secret::{Level, Secret};
use crate::template::{has_token, variables_in};
use crate::workspace::{
    Auth, Draft, Environment, Http, Item, ItemKind, ItemPath, Request, RequestBody, RequestKind,
    Syntax, Variable, WorkspaceError, WorkspaceReader, slugify,
};

/// A request that is about to be saved under a new name.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NewRequest {
    /// Where it will be.
    pub path: ItemPath,
    /// What will be saved.
    pub request: Request,
    /// The names of its folders, joined with `/`.
    folders: String,
}

impl NewRequest {
    /// Works out how `request` is saved as `name`, such as `Orders/Create order`. Nothing is written.
    ///
    /// An address that starts with the value of a variable gets that variable. A copy of the request
    /// at `source` takes along what it needs and would not inherit: auth, variables and its spec.
    pub fn new(
        mut draft: Draft,
        name: &str,
        mut request: Request,
        source: Option<&ItemPath>,
        environment: Option<&Environment>,
    ) -> Result<Self, WorkspaceError> {
        let (folders, name) = name.rsplit_once('/').unwrap_or(("", name));
        let folder = draft.make_folders(folders)?;
        name.trim().clone_into(&mut request.name);
        let path = draft.create_request(&folder, &request)?;
        let workspace = draft.workspace();
        let plain = folder.join(&slugify(name))?;
        if plain != path && workspace.protocol(&plain)?.is_some() {
            let (what, name) = ("the request", plain.to_string());
            return Err(WorkspaceError::Exists { what, name });
        }

        // Folders that are yet to be made have nothing to inherit.
        let above: Vec<_> = path
            .ancestors()
            .filter(|it| workspace.is_folder(it))
            .collect();
        let mut known = workspace.manifest()?.variables.clone();
        known.extend(environment.iter().flat_map(|it| it.variables.clone()));
        for folder in above.iter().rev() {
            known.extend(workspace.folder(folder)?.variables.iter().cloned());
        }
        if let Some(source) = source {
            let nearest = above.first().cloned().unwrap_or_default();
            take_along(workspace, &mut request, source, nearest, &known)?;
        }
        use_base_variable(&mut request.url, &known);
        let folders = folders.to_owned();
        Ok(Self {
            path,
            request,
            folders,
        })
    }

    /// Adds the request and its folders to `draft`, and says where it went.
    pub fn save(&self, draft: &mut Draft) -> Result<ItemPath, WorkspaceError> {
        let folder = draft.make_folders(&self.folders)?;
        draft.create_request(&folder, &self.request)
    }
}

fn take_along(
    workspace: &WorkspaceReader,
    request: &mut Request,
    source: &ItemPath,
    folder: ItemPath,
    known: &[Variable],
) -> Result<(), WorkspaceError> {
    let auth_in = |path| {
        let kind = ItemKind::Folder;
        auth_of(workspace, &Item { path, kind }).map(|(auth, _)| auth)
    };
    if request.auth == Auth::Inherit && auth_in(folder)? == Auth::Inherit {
        request.auth = auth_in(source.parent().unwrap_or_default())?;
    }
    if request.spec_operation.is_some() {
        request.spec = spec_of(workspace, source, request);
    }
    let text = serde_json::to_string(request).map_err(EditError::new)?;
    let mut wanted: HashSet<_> = variables_in(&text).into_iter().collect();
    // A parameter needs no made-up value once it is written into the address, or has a real one.
    let has_value = |name: &str| known.iter().any(|it| it.enabled && it.name == name);
    (request.variables)
        .retain(|it| !it.fallback || wanted.contains(&*it.name) && !has_value(&it.name));
    for variable in known
        .iter()
        .chain(&request.variables)
        .filter(|it| it.enabled)
    {
        wanted.remove(&*variable.name);
    }
    for folder in source.ancestors() {
        let folder = workspace.folder(&folder)?;
        let needed = folder.variables.iter().rev();
        let needed = needed.filter(|it| it.enabled && wanted.remove(&*it.name));
        request.variables.extend(needed.cloned());
    }
    Ok(())
}

/// `known` has the strongest variables last.
fn use_base_variable(url: &mut String, known: &[Variable]) {
    let whole = if url.contains("://") {
        url.clone()
    } else {
        format!("http://{url}")
    };
    let mut seen = HashSet::new();
    let winners = known
        .iter()
        .rev()
        .filter(|it| it.enabled && seen.insert(&it.name));
    let rests = winners
        .filter(|it| it.value.contains("://"))
        .filter_map(|it| {
            let rest = whole.strip_prefix(&it.value)?;
            let ends = rest.is_empty() || rest.starts_with(['/', '?']) || it.value.ends_with('/');
            ends.then_some((&it.name, rest))
        });
    if let Some((name, rest)) = rests.min_by_key(|(_, rest)| rest.len()) {
        *url = format!("{{{{{name}}}}}{rest}");
    }
}

/// Puts `text` into `draft` as the TOML file of `item`, and fails if the item could then not be
/// loaded, or has a check or capture that no response could satisfy.
pub fn check_text(draft: &mut Draft, item: &Item, text: &str) -> Result<(), WorkspaceError> {
    draft.write_text(item.file(), text)?;
    if item.is_folder() {
        return draft.folder(&item.path).map(drop);
    }
    let request = draft.request(&item.path)?;
    let invalid = |problem: String| WorkspaceError::invalid(item.file(), problem);
    for check in request.assertions.iter().filter(|it| it.enabled) {
        crate::check::validate(check).map_err(|error| invalid(error.to_string()))?;
    }
    let mut captures = request.captures.iter().filter(|it| it.enabled);
    captures.try_for_each(|capture| capture.validate().map_err(invalid))
}

/// Fails if the body of `request` is meant as JSON, has no tokens, and is no JSON.
pub fn check_body(request: &Request) -> Result<(), EditError> {
    match &request.kind {
        RequestKind::Http(Http {
            body:
                Some(RequestBody::Text {
                    syntax: Syntax::Json,
                    text,
                }),
            ..
        }) if !has_token(text) => {
            let parsed = serde_json::from_str::<serde::de::IgnoredAny>(text);
            parsed
                .map(drop)
                .map_err(|error| EditError(format!("the body is no JSON: {error}")))
        }
        _ => Ok(()),
    }
}

/// A credential that was taken out of a file, and has yet to be stored.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lifted {
    /// The secret that stands in its place.
    pub name: String,
    /// Where that is declared.
    pub level: Level,
    /// The credential.
    pub value: Secret,
}
