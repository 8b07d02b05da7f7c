//! Which requests a run sends.

use std::collections::{BTreeSet, HashSet};

use crate::workspace::{Content, ItemPath, WorkspaceError, WorkspaceReader, typo_of};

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

/// Narrows down the requests of a run. The default lets all through.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Only requests with one of these tags, their own or a folder's.
    pub tags: Vec<String>,
    /// No request with one of these tags.
    pub excluded_tags: Vec<String>,
    /// No request that is one of these, or lies in one of these folders, by path or name.
    pub excluded: Vec<String>,
    /// Only requests with one of these methods, or kinds such as `GQL`.
    pub methods: Vec<String>,
}

impl Filter {
    /// Those of `requests` that pass. One that is broken stays, so that it fails the run. A tag
    /// that looks mistyped is an error, as it would select or spare the wrong ones.
    pub fn apply(
        &self,
        workspace: &WorkspaceReader,
        mut requests: Vec<ItemPath>,
    ) -> Result<Vec<ItemPath>, WorkspaceError> {
        for name in &self.excluded {
            let item = workspace.locate(name)?;
            requests.retain(|path| !path.starts_with(&item.path));
        }
        if self.tags.is_empty() && self.excluded_tags.is_empty() && self.methods.is_empty() {
            return Ok(requests);
        }
        let root = ItemPath::root();
        let mut known = BTreeSet::from_iter(workspace.folder(&root)?.tags.clone());
        for (_, content) in workspace.read_all(&root)? {
            known.extend(match content {
                Ok(Content::Folder(folder)) => folder.tags.clone(),
                Ok(Content::Request(request)) => request.tags.clone(),
                Err(_) => Vec::new(),
            });
        }
        let has = |list: &[String], word: &str| list.iter().any(|it| it.eq_ignore_ascii_case(word));
        let known = Vec::from_iter(known);
        if let Some(tag) = self.tags.iter().find(|tag| !has(&known, tag)) {
            return Err(WorkspaceError::not_found("tag", tag, &known));
        }
        // A shared command line may exclude a tag that is not in use just now.
        for tag in self.excluded_tags.iter().filter(|tag| !has(&known, tag)) {
            if typo_of(tag, known.iter().map(String::as_str)).is_some() {
                return Err(WorkspaceError::not_found("tag", tag, &known));
            }
            tracing::warn!("nothing has the tag `{tag}`");
        }
        requests.retain(|path| {
            let Ok(request) = workspace.request(path) else {
                return true;
            };
            let folders: Vec<_> = path
                .ancestors()
                .flat_map(|it| workspace.folder(&it))
                .collect();
            let tags = || {
                request
                    .tags
                    .iter()
                    .chain(folders.iter().flat_map(|it| &it.tags))
            };
            (self.tags.is_empty() || tags().any(|tag| has(&self.tags, tag)))
                && !tags().any(|tag| has(&self.excluded_tags, tag))
                && (self.methods.is_empty() || has(&self.methods, &request.label()))
        });
        Ok(requests)
    }
}
