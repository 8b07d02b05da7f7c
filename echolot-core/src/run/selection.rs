//! Which requests a run sends.

use std::collections::HashSet;

use crate::workspace::{ItemPath, WorkspaceError, WorkspaceReader};

/// The requests that `names` (paths or display names of folders and requests) stand for, each once
/// and in the workspace's order. No names stand for all.
///
/// It is an error if a request, script or folder that belongs among them would be passed over:
/// because its file's name has a typing mistake, or it is a link to a folder or lies too deep.
pub fn requests_in(
    workspace: &WorkspaceReader,
    names: &[impl AsRef<str>],
) -> Result<Vec<ItemPath>, WorkspaceError> {
    let locate = |name: &str| match name.trim_matches('/') {
        "" => Ok(ItemPath::root()),
        _ => workspace.locate(name).map(|item| item.path),
    };
    let wanted: HashSet<ItemPath> = names
        .iter()
        .map(|name| locate(name.as_ref()))
        .collect::<Result<_, _>>()?;
    let is_wanted = |path: &ItemPath| {
        wanted.is_empty()
            || wanted.contains(path)
            || path.ancestors().any(|folder| wanted.contains(&folder))
    };
    let above: HashSet<_> = wanted.iter().flat_map(ItemPath::ancestors).collect();
    let matters = |path: &ItemPath| is_wanted(path) || above.contains(path);

    let (mut folders, mut requests) = (vec![ItemPath::root()], Vec::new());
    let items = workspace.walk(&ItemPath::root())?;
    for item in &items {
        if item.is_folder() {
            folders.push(item.path.clone());
        } else if is_wanted(&item.path) {
            requests.push(item.path.clone());
        }
    }
    workspace.check_names_in(folders.iter().filter(|folder| matters(folder)), matters)?;
    let present = items.iter().map(|item| &item.path).collect();
    for folder in folders.iter().filter(|folder| is_wanted(folder)) {
        for absent in workspace.absent_from_order(folder, &present) {
            tracing::warn!("{}: {absent}", folder.folder_file());
        }
    }
    Ok(requests)
}
