//! Compares a folder with the spec that it follows, and brings it up to date.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use super::import::{Adder, remarks};
use super::lock::Lock;
use super::pieces::{Digests, digests, is_edited, merge};
use super::refresh::{Fetched, has_comment};
use super::request::{Made, make};
use crate::spec::{Document, Operation, Spec, SpecError};
use crate::workspace::{
    Draft, Item, ItemKind, ItemPath, Request, Target, WorkspaceError, WorkspaceReader, parse_toml,
};

/// How an operation differs from what was last taken from the spec.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drift {
    /// The spec has gained it.
    Added,
    /// The spec now describes another request for it.
    Changed,
    /// The spec has lost it.
    Removed,
}

/// An operation that is out of date. It displays as `added GET /pets`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// How it differs.
    pub drift: Drift,
    /// Its key, such as `GET /pets`, or `auth` for the folder's auth.
    pub operation: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.drift {
            Drift::Added => "added",
            Drift::Changed => "changed",
            Drift::Removed => "removed",
        };
        write!(f, "{word} {}", self.operation)
    }
}

/// What happens to one request. It displays as `added pets/list-pets`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// It is new.
    Added(ItemPath),
    /// It takes the spec's changes, except in these pieces, which were edited here too.
    Updated(ItemPath, Vec<String>),
    /// It goes to the trash.
    Removed(ItemPath),
    /// Its operation is gone, but it was edited: it stays, and no longer follows the spec.
    Unlinked(ItemPath),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Added(path) => write!(f, "added {path}"),
            Self::Updated(path, kept) if kept.is_empty() => write!(f, "updated {path}"),
            Self::Updated(path, kept) => {
                write!(f, "updated {path} (kept your {})", kept.join(", "))
            }
            Self::Removed(path) => write!(f, "removed {path}"),
            Self::Unlinked(path) => write!(
                f,
                "kept {path} (it was edited; it no longer follows the spec)"
            ),
        }
    }
}

/// What [`Followed::apply`] put into the draft.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// What happens to each request.
    pub steps: Vec<Step>,
    /// The secret variables that were declared in the workspace, and need values.
    pub secrets: Vec<String>,
    /// What was not carried over into new requests.
    pub notes: Vec<String>,
}

impl Applied {
    /// The notes, and how to give the secrets their values.
    pub fn remarks(&self) -> Vec<String> {
        remarks(&self.notes, &self.secrets)
    }
}

/// A folder and the spec that it follows.
#[derive(Debug, Clone)]
pub struct Followed {
    workspace: WorkspaceReader,
    folder: ItemPath,
    spec: Spec,
    url: Option<String>,
}

/// An operation as the spec, the lock and the folder have it.
struct Entry<'a> {
    key: String,
    new: Option<(&'a Operation, Made)>,
    /// With the key that the lock has them under, which a renamed parameter makes another.
    taken: Option<(String, Digests)>,
    requests: Vec<ItemPath>,
}

impl Entry<'_> {
    fn drift(&self) -> Option<Drift> {
        match (&self.new, &self.taken, self.requests.is_empty()) {
            (Some(_), None, true) => Some(Drift::Added),
            (Some((_, made)), Some((_, taken)), false) if digests(&made.request) != *taken => {
                Some(Drift::Changed)
            }
            (None, _, false) => Some(Drift::Removed),
            // A request that was deleted here stays deleted.
            _ => None,
        }
    }
}

impl Followed {
    /// Reads the spec that `folder` follows.
    pub fn open(workspace: &WorkspaceReader, folder: &ItemPath) -> Result<Self, SpecError> {
        let model = workspace.folder(folder)?;
        let name = model
            .spec
            .as_deref()
            .ok_or_else(|| SpecError::NotLinked(folder.to_string()))?;
        Ok(Self {
            workspace: workspace.clone(),
            folder: folder.clone(),
            spec: Spec::in_workspace(workspace, name)?,
            url: model.spec_url.clone(),
        })
    }

    /// Every folder of the workspace that follows `spec`.
    pub fn all_of(workspace: &WorkspaceReader, spec: &Spec) -> Result<Vec<Self>, SpecError> {
        let below = workspace
            .walk(&ItemPath::root())?
            .into_iter()
            .filter(Item::is_folder)
            .map(|item| item.path);
        let mut all = Vec::new();
        for folder in [ItemPath::root()].into_iter().chain(below) {
            let model = workspace.folder(&folder)?;
            if model
                .spec
                .as_deref()
                .is_some_and(|name| spec.document().is_named(name))
            {
                all.push(Self {
                    workspace: workspace.clone(),
                    folder,
                    spec: spec.clone(),
                    url: model.spec_url.clone(),
                });
            }
        }
        Ok(all)
    }

    /// The folder.
    pub fn folder(&self) -> &ItemPath {
        &self.folder
    }

    /// The spec.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The address that the spec came from.
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref()
    }

    /// Takes newly fetched text as the spec's, and writes it into the draft if it is a spec. Edits
    /// of the workspace's copy stay. Gives what the user should know about those.
    pub fn refresh(&mut self, draft: &mut Draft, text: String) -> Result<Vec<String>, SpecError> {
        Spec::new(Document::parse(
            self.url().unwrap_or_default(),
            text.as_str(),
        )?)?;
        let ours = self.spec.document();
        let (theirs, name) = (ours.with_text(text)?, ours.name());
        let mut lock = Lock::read(draft, &self.folder)?;
        let (merged, notes) = match lock.fetched_digests.replace(Fetched::of(&theirs)) {
            Some(fetched) => {
                let merged = fetched.merge(ours, &theirs)?;
                let note = |place| {
                    format!(
                        "{name}: kept your {place}, which has changed at the spec's address too"
                    )
                };
                let mut notes: Vec<_> = merged.kept.into_iter().map(note).collect();
                if merged.loses_comment {
                    let copy = keep_copy(draft, ours)?;
                    notes.push(format!(
                        "{name}: a comment went with a part that changed; the old text is in {copy}"
                    ));
                }
                (merged.document, notes)
            }
            None if ours.root().same(theirs.root()) => (ours.clone(), Vec::new()),
            None => {
                let copy = keep_copy(draft, ours)?;
                let note = format!(
                    "the lock does not say how {name} was when it was fetched, so any edits of yours are now only in {copy}; later refreshes keep them in place"
                );
                (theirs, vec![note])
            }
        };
        lock.save(draft, &self.folder)?;
        self.spec = Spec::new(merged)?;
        self.spec.document().save(draft)?;
        Ok(notes)
    }

    /// The operations that are out of date.
    pub fn differences(&self) -> Result<Vec<Difference>, SpecError> {
        let mut draft = self.workspace.draft();
        let mut lock = Lock::read(&mut draft, &self.folder)?;
        let adder = Adder::new(&mut draft, &self.folder, &self.spec, &mut lock)?;
        let auth = adder
            .auth_has_changed(&lock)
            .then(|| (Drift::Changed, "auth".to_owned()));
        let entries = self.entries(&mut lock, &adder)?.into_iter();
        let drifts = entries.filter_map(|entry| Some((entry.drift()?, entry.key)));
        let difference = |(drift, operation)| Difference { drift, operation };
        Ok(auth.into_iter().chain(drifts).map(difference).collect())
    }

    /// Brings the requests for these operations, or for all, up to date. Local edits stay, and
    /// win where both sides changed the same piece.
    pub fn apply(&self, draft: &mut Draft, only: &[String]) -> Result<Applied, SpecError> {
        let mut lock = Lock::read(draft, &self.folder)?;
        let mut adder = Adder::new(draft, &self.folder, &self.spec, &mut lock)?;
        let entries = self.entries(&mut lock, &adder)?;
        let mut chosen = HashSet::new();
        for name in only.iter().filter(|name| *name != "auth") {
            let keys = || entries.iter().map(|entry| &entry.key);
            let key = keys()
                .find(|key| key.eq_ignore_ascii_case(name))
                .cloned()
                .or_else(|| self.spec.operation(name).map(Operation::key));
            chosen.insert(key.ok_or_else(|| WorkspaceError::not_found("operation", name, keys()))?);
        }
        let mut applied = Applied::default();
        // Whichever requests are taken rely on it.
        if adder.auth_has_changed(&lock) {
            let is_taken = adder.take_auth(draft, &mut lock)?;
            let kept = Vec::from_iter((!is_taken).then(|| "auth".to_owned()));
            applied.steps.push(Step::Updated(self.folder.clone(), kept));
        }
        for entry in entries {
            if !only.is_empty() && !chosen.contains(&entry.key) {
                lock.taken_digests.extend(entry.taken);
                continue;
            }
            let (drift, taken) = (entry.drift(), entry.taken.unwrap_or_default().1);
            let Some((operation, made)) = entry.new else {
                for path in entry.requests {
                    applied.steps.push(retire(draft, path, &taken)?);
                }
                continue;
            };
            lock.taken_digests.insert(entry.key, digests(&made.request));
            if drift == Some(Drift::Changed) {
                for path in entry.requests {
                    let (merged, kept) = merge(&draft.request(&path)?, &taken, &made.request);
                    draft.save_request(&path, &merged)?;
                    applied.steps.push(Step::Updated(path, kept));
                }
                adder.secrets.extend(made.needs.variables);
            } else if drift == Some(Drift::Added) || entry.requests.is_empty() && !only.is_empty() {
                applied
                    .steps
                    .push(Step::Added(adder.add(draft, operation, made)?));
            }
        }
        lock.save(draft, &self.folder)?;
        applied.secrets = adder.finish(draft, &self.spec, self.url(), &mut applied.notes)?;
        Ok(applied)
    }

    /// An operation in a file that is missing or broken must not count as removed.
    fn require_all_paths(&self) -> Result<(), SpecError> {
        let (document, files) = (self.spec.document(), &self.spec.document().files);
        let mut level: Vec<_> = document.root().get("paths").into_iter().collect();
        // All paths, then each path, then each operation.
        for _ in 0..3 {
            if let Some(problem) = level.iter().find_map(|&node| files.broken(node)) {
                return Err(SpecError::Unsupported {
                    file: document.name(),
                    problem: format!("not all operations can be read, as the {problem}"),
                });
            }
            let objects = level.into_iter().filter_map(|node| files.follow(node));
            level = objects
                .flat_map(|it| it.entries().map(|(_, value)| value))
                .collect();
        }
        Ok(())
    }

    /// The spec's operations in order, then those that it has lost. Takes the digests out of the lock.
    fn entries(&self, lock: &mut Lock, adder: &Adder) -> Result<Vec<Entry<'_>>, SpecError> {
        let taken = std::mem::take(&mut lock.taken_digests);
        // A key whose parameters were renamed leads to the new one, unless that was there before too.
        let current = |key: &str| {
            self.spec
                .operation(key)
                .map(Operation::key)
                .filter(|new| !taken.contains_key(new))
                .unwrap_or_else(|| key.to_owned())
        };
        let mut requests: BTreeMap<String, Vec<ItemPath>> = BTreeMap::new();
        let paths = own_requests(&self.workspace, &self.folder)?;
        for (request, path) in self.workspace.requests(&paths).into_iter().zip(paths) {
            let request = request?;
            if let (Some(key), None) = (&request.spec_operation, &request.spec) {
                requests.entry(current(key)).or_default().push(path);
            }
        }
        let keys: Vec<String> = taken.keys().map(|key| current(key)).collect();
        let mut taken: BTreeMap<_, _> = keys.into_iter().zip(taken).collect();
        let mut entries = Vec::new();
        for operation in self.spec.operations() {
            let key = operation.key();
            let new = Some((operation, make(operation, &adder.conventions)));
            entries.push(Entry {
                new,
                taken: taken.remove(&key),
                requests: requests.remove(&key).unwrap_or_default(),
                key,
            });
        }
        if !requests.is_empty() {
            self.require_all_paths()?;
        }
        entries.extend(requests.into_iter().map(|(key, requests)| Entry {
            new: None,
            taken: taken.remove(&key),
            requests,
            key,
        }));
        Ok(entries)
    }
}

/// Writes a spec again under a new name beside it, and gives that name.
fn keep_copy(draft: &mut Draft, document: &Document) -> Result<String, WorkspaceError> {
    let name = document.name();
    let (directory, file) = name.rsplit_once('/').unwrap_or(("", &name));
    let (stem, extension) = file.split_at(file.rfind('.').unwrap_or(file.len()));
    let slug = draft.free_slug(directory, &format!("{stem} before refresh"), extension);
    let copy = format!("{directory}/{slug}{extension}");
    draft.write_text(&copy, document.text())?;
    Ok(copy)
}

/// The requests below `folder`, without those in subfolders that follow a spec of their own.
fn own_requests(
    workspace: &WorkspaceReader,
    folder: &ItemPath,
) -> Result<Vec<ItemPath>, WorkspaceError> {
    let mut paths = Vec::new();
    for child in workspace.children(folder)? {
        if !child.is_folder() {
            paths.push(child.path);
        } else if workspace.folder(&child.path)?.spec.is_none() {
            paths.extend(own_requests(workspace, &child.path)?);
        }
    }
    Ok(paths)
}

/// Deals with a request whose operation is gone.
fn retire(draft: &mut Draft, path: ItemPath, taken: &Digests) -> Result<Step, WorkspaceError> {
    let request = draft.request(&path)?;
    let file = path.request_file(request.kind.protocol());
    let text = draft.read_text(&file)?.unwrap_or_default();
    let values: serde_json::Value = parse_toml(&file, &text)?;
    if !is_edited(&request, taken) && !has_comment(&text, &values.to_string(), |_| true) {
        draft.trash(&Item {
            path: path.clone(),
            kind: ItemKind::Request(request.kind.protocol()),
        })?;
        return Ok(Step::Removed(path));
    }
    let mut request = Request {
        spec_operation: None,
        ..request
    };
    for check in request
        .assertions
        .iter_mut()
        .filter(|check| check.target == Target::Openapi)
    {
        check.enabled = false;
    }
    draft.save_request(&path, &request)?;
    Ok(Step::Unlinked(path))
}
