//! The models that the index reads: as they are on disk, or as a change would leave them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::indexer::Indexer;
use super::written::{Field, names_in};
use super::{RequestGroups, WorkspaceIndex};
use crate::secret::{Level, Secret, Secrets};
use crate::workspace::{
    ChangeSet, Environment, Folder, ItemPath, Manifest, McpServer, Protocol, Request, Role,
    Scripts, Variable, Workspace, in_parallel,
};

const FLOW_SUFFIX: &str = ".flow.toml";

/// A workspace's models. Those that are broken are left out.
#[derive(Default)]
pub(crate) struct Contents {
    pub(super) manifest: Option<Arc<Manifest>>,
    pub(super) environments: BTreeMap<String, Arc<Environment>>,
    pub(super) folders: BTreeMap<ItemPath, Arc<Folder>>,
    pub(super) requests: BTreeMap<ItemPath, Arc<Request>>,
    /// The [others](super::groups) that each of `requests` stands for.
    pub(super) alike: BTreeMap<ItemPath, Vec<ItemPath>>,
    pub(super) servers: BTreeMap<String, Arc<McpServer>>,
    pub(super) flows: BTreeMap<String, ()>,
    /// Values that are about to be stored, each with its level and name.
    pub new_secrets: Vec<(Level, String, Secret)>,
    /// The variables that hold credentials although an agent took away what said so.
    pub kept_credentials: Vec<String>,
}

impl Contents {
    /// The models as they are on disk, ready to [take in](Self::apply) `changes`.
    pub fn read(workspace: &Workspace, groups: &RequestGroups, changes: &ChangeSet) -> Self {
        let mut contents = Self {
            manifest: workspace.manifest().ok(),
            ..Self::default()
        };
        for slug in workspace.environment_slugs().unwrap_or_default() {
            let environment = workspace.environment(&slug).ok();
            set(&mut contents.environments, slug, environment);
        }
        for slug in workspace.mcp_server_slugs().unwrap_or_default() {
            let server = workspace.mcp_server(&slug).ok();
            set(&mut contents.servers, slug, server);
        }
        let flows = workspace.slugs("flows", FLOW_SUFFIX).unwrap_or_default();
        contents.flows = flows.into_iter().map(|slug| (slug, ())).collect();
        let (folders, requests) = workspace.list_stamped();
        let read = in_parallel(&folders, |path| workspace.folder(path).ok());
        for (path, folder) in folders.into_iter().zip(read) {
            set(&mut contents.folders, path, folder);
        }
        for (request, members) in groups.read(workspace, requests, changes) {
            let mut paths = members.into_iter().map(|it| it.path);
            if let Some(first) = paths.next() {
                contents.requests.insert(first.clone(), request);
                contents.alike.insert(first, paths.collect());
            }
        }
        contents
    }

    /// Takes in `changes`, which have not been written yet.
    pub fn apply(&mut self, workspace: &Workspace, changes: &ChangeSet) {
        let mut draft = workspace.draft_after(changes);
        let (mut requests, mut touched) = (Vec::new(), BTreeSet::new());
        for file in changes.files() {
            let (directory, name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
            let slug = name.trim_end_matches(".toml");
            let item = |location: &str| ItemPath::new(location.strip_prefix("requests")?).ok();
            match Role::of(&file.path) {
                Role::Manifest => self.manifest = draft.manifest().ok().map(Arc::new),
                Role::Environment => {
                    let environment = draft.environment(slug).ok().map(Arc::new);
                    set(&mut self.environments, slug.to_owned(), environment);
                }
                Role::McpServer => {
                    let server = draft.mcp_server(slug).map(Arc::new);
                    set(&mut self.servers, slug.to_owned(), server);
                }
                Role::Flow => {
                    let exists = file.after.as_ref().map(drop);
                    set(&mut self.flows, flow_slug(&file.path).to_owned(), exists);
                }
                Role::Folder | Role::Script if name.starts_with("_folder.") => {
                    if let Some(path) = item(directory) {
                        let folder = draft.folder(&path).ok().map(Arc::new);
                        set(&mut self.folders, path, folder);
                    }
                }
                Role::Request => {
                    requests.extend(Protocol::of_file(&file.path).and_then(|(it, _)| item(it)));
                }
                // A body may be a file of any name in its request's folder, and a shared query may
                // lie anywhere.
                _ => {
                    let folder = item(directory);
                    if file.before.is_some() || folder.is_none() {
                        touched.insert(folder);
                    }
                }
            }
        }
        if !touched.is_empty() {
            let may_read = |(path, request): &(&ItemPath, &Arc<Request>)| {
                path.parent().is_some_and(|it| touched.contains(&Some(it)))
                    || touched.contains(&None) && request.kind.protocol() == Protocol::GraphQl
            };
            let readers = self.requests.iter().filter(may_read);
            requests.extend(readers.map(|(path, _)| path.clone()));
        }
        requests.sort();
        requests.dedup();
        for path in requests {
            let request = draft.request_after(&path).map(Arc::new);
            set(&mut self.requests, path, request);
        }
    }

    pub fn index(&self, workspace: &Workspace, secrets: &Secrets) -> WorkspaceIndex {
        match &self.manifest {
            Some(manifest) => Indexer::new(workspace, secrets, self).index(manifest),
            None => WorkspaceIndex::default(),
        }
    }

    pub fn requests(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.requests.values()
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        let levels = (self.manifest.iter().map(|it| &it.variables))
            .chain(self.environments.values().map(|it| &it.variables))
            .chain(self.folders.values().map(|it| &it.variables))
            .chain(self.requests.values().map(|it| &it.variables));
        levels.flatten()
    }

    /// Every place of a credential, in use or not.
    pub(super) fn credential_fields(&self) -> Vec<Field<'_>> {
        let auths = (self.manifest.iter().map(|it| &it.auth))
            .chain(self.folders.values().map(|it| &it.auth))
            .chain(self.requests.values().map(|it| &it.auth));
        let addresses =
            (self.requests.values().map(|it| &it.url)).chain(self.variables().map(|it| &it.value));
        (auths.flat_map(Field::of_auth))
            .chain(addresses.filter_map(|url| Field::of_address(url)))
            .chain(self.servers.values().flat_map(|it| Field::of_server(it)))
            .chain(self.manifest.iter().flat_map(|it| Field::of_network(it)))
            .collect()
    }

    /// The variables that `fields` name, directly or through other variables.
    pub(super) fn credential_variables(&self, fields: &[Field<'_>]) -> BTreeSet<String> {
        let mut waiting = names_in(fields.iter().map(|it| it.template));
        waiting.extend(self.kept_credentials.iter().map(String::as_str));
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for Variable { name, value, .. } in self.variables().filter(|it| it.value.contains("{{")) {
            values.entry(&**name).or_default().push(&**value);
        }
        let mut names = BTreeSet::new();
        while let Some(name) = waiting.pop() {
            names.insert(name.to_owned());
            waiting.extend(names_in(values.remove(name).unwrap_or_default()));
        }
        names
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Scripts> {
        let own = self.requests.values().map(|request| &request.scripts);
        own.chain(self.folders.values().map(|folder| &folder.scripts))
    }
}

/// The slug of the flow whose file is at `path`.
pub(crate) fn flow_slug(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.strip_suffix(FLOW_SUFFIX).unwrap_or(name)
}

fn set<K: Ord, V>(map: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}
