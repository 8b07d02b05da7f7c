//! A YAML or JSON file of a spec, with the files that it refers to.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use super::files::{self, Files};
use super::folder::{Folder, SPECS, Stamp, bare_name, stem};
use super::text::{self, Edit, Kind, Node, Tree};
use super::{Findings, SpecError, Version};
use crate::hint::Hint;
use crate::workspace::{Draft, WorkspaceError, WorkspaceReader, slugify};

/// A parsed file: an OpenAPI document, valid or not, or a part that one refers to. Cheap to clone.
///
/// ```
/// use echolot_core::spec::{Document, Edit};
///
/// let document = Document::parse("shop.yaml", "info:\n  title: Shop # for now\n")?;
/// let edited = document.edit(&[Edit::set("/info/title", r#""Store""#)])?;
/// assert_eq!(edited.text(), "info:\n  title: Store # for now\n");
/// # Ok::<(), echolot_core::spec::SpecError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Document {
    pub(super) files: Arc<Files>,
    folder: Option<Folder>,
    /// Each file that was asked for, as it was before it was read.
    stamps: Arc<[(String, Stamp)]>,
}

impl Document {
    /// Parses text that refers to no other file. The extension of `name` tells YAML from JSON;
    /// without one, the text's first character does.
    pub fn parse(name: &str, text: impl Into<String>) -> Result<Self, SpecError> {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Ok(Self::of_tree(None, name, None, files::parse(name, text)?))
    }

    /// Reads a file. Its `$ref`s may reach the files in and below its directory or, if it lies in a
    /// workspace's `specs/`, all of those.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, SpecError> {
        let (folder, name) = Folder::of_file(path.as_ref());
        Self::load(folder, &name, Folder::read_named)
    }

    /// Reads a file in the workspace's `specs/`. `name` may lack that prefix and the extension.
    pub fn in_workspace(workspace: &WorkspaceReader, name: &str) -> Result<Self, SpecError> {
        let folder = Folder::of_workspace(workspace)?;
        let name = folder.locate(name)?;
        Self::load(folder, &name, Folder::read)
    }

    /// As [`Self::in_workspace`], but where there is no such file, an empty one that is yet to be saved.
    pub fn in_workspace_or_new(workspace: &WorkspaceReader, name: &str) -> Result<Self, SpecError> {
        match Self::in_workspace(workspace, name) {
            Err(SpecError::Workspace(WorkspaceError::NotFound { .. })) => {
                let bare = bare_name(name);
                let name = if stem(bare).is_some() {
                    bare.to_owned()
                } else {
                    slugify(bare) + ".yaml"
                };
                if name
                    .split(['/', '\\'])
                    .any(|part| part.is_empty() || part.starts_with('.'))
                {
                    return Err(WorkspaceError::BadPath { path: name, problem: "a spec lies inside specs/, and no part of its name starts with a dot" }.into());
                }
                let empty = if name.to_ascii_lowercase().ends_with(".json") {
                    "null\n"
                } else {
                    ""
                };
                Ok(Self::of_tree(
                    Some(Folder::of_workspace(workspace)?),
                    &name,
                    None,
                    files::parse(&name, empty.to_owned())?,
                ))
            }
            found => found,
        }
    }

    /// The YAML and JSON files in the workspace's `specs/`, as `specs/shop.yaml`.
    pub fn list(workspace: &WorkspaceReader) -> Result<Vec<String>, SpecError> {
        Ok(Folder::of_workspace(workspace)?
            .list()
            .iter()
            .map(|name| format!("{SPECS}{name}"))
            .collect())
    }

    /// The workspace's one spec. Files that are only parts of a spec do not count.
    pub fn only_in(workspace: &WorkspaceReader) -> Result<Self, SpecError> {
        let all = Self::list(workspace)?;
        if let [only] = &all[..] {
            return Self::in_workspace(workspace, only);
        }
        let opened = all
            .iter()
            .filter_map(|name| Self::in_workspace(workspace, name).ok());
        let mut specs: Vec<Self> = opened.filter(|it| it.version().is_some()).collect();
        let problem = match &specs[..] {
            [_] => return Ok(specs.remove(0)),
            [] => "there is no spec here; import one, or name a file".to_owned(),
            several => {
                let names: Vec<String> = several.iter().map(Self::name).collect();
                format!("there are several specs; name one of {}", names.join(", "))
            }
        };
        Err(SpecError::Unsupported {
            file: SPECS.to_owned(),
            problem,
        })
    }

    fn load(
        folder: Folder,
        name: &str,
        read: fn(&Folder, &str) -> Result<String, SpecError>,
    ) -> Result<Self, SpecError> {
        let stamp = folder.stamp(name);
        let tree = files::parse(&format!("{}{name}", folder.prefix), read(&folder, name)?)?;
        Ok(Self::of_tree(Some(folder), name, stamp, tree))
    }

    fn of_tree(folder: Option<Folder>, name: &str, stamp: Stamp, tree: Tree) -> Self {
        let stamps = RefCell::new(vec![(name.to_owned(), stamp)]);
        let files = match &folder {
            Some(folder) => Files::load(&folder.prefix, name, tree, &|name| {
                stamps
                    .borrow_mut()
                    .push((name.to_owned(), folder.stamp(name)));
                folder.read(name)
            }),
            None => Files::single(name, tree),
        };
        Self {
            files: Arc::new(files),
            folder,
            stamps: stamps.into_inner().into(),
        }
    }

    /// Its path as it is shown, such as `specs/shop.yaml`.
    pub fn name(&self) -> String {
        self.files.shown(0)
    }

    /// Its text.
    pub fn text(&self) -> &str {
        self.files.root().tree.text()
    }

    /// Whether it holds nothing, as a new one does.
    pub(crate) fn is_empty(&self) -> bool {
        self.root().kind() == Kind::Null
    }

    /// Its OpenAPI version; `None` for a part of a spec, or a version that is not supported.
    pub fn version(&self) -> Option<Version> {
        Version::of(self.root()).ok()
    }

    /// Whether none of its files has changed on disk since they were read.
    pub fn is_current(&self) -> bool {
        self.folder.as_ref().is_none_or(|folder| {
            self.stamps
                .iter()
                .all(|(name, stamp)| folder.stamp(name) == *stamp)
        })
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.files.root()
    }

    /// The value at a JSON pointer as compact JSON, with every digit of its numbers.
    pub fn json_at(&self, pointer: &str) -> Option<String> {
        Some(
            self.root()
                .descend(&text::pointer::parse(pointer).ok()?)?
                .to_json(),
        )
    }

    /// What is wrong with it and with the parts of other files that it refers to.
    pub fn lint(&self) -> Findings {
        super::lint::lint(&self.files)
    }

    /// A sentence on the `$ref`s that have no target, if there are any. What they stand for is
    /// missing from the operations.
    pub fn broken_references(&self) -> Option<String> {
        let maps = self.files.all.iter().flat_map(|file| file.tree.maps());
        let mut problems = maps.filter_map(|map| self.files.broken(map));
        let (name, first) = (self.name(), problems.next()?);
        Some(match problems.count() {
            0 => format!("{name}: the {first}"),
            more => format!("{name}: the {first}; list {more} more{}", Hint::LintSpec),
        })
    }

    /// The document after the edits, which change only their own lines. Each is parsed again and
    /// compared with what was asked; if one fails, none is made. Nothing is written.
    pub fn edit(&self, edits: &[Edit]) -> Result<Self, SpecError> {
        Ok(match text::apply(&self.name(), self.root().tree, edits)? {
            Some(tree) => Self::of_tree(
                self.folder.clone(),
                &self.files.all[0].name,
                self.stamps[0].1,
                tree,
            ),
            None => self.clone(),
        })
    }

    /// The same file with other text.
    pub(super) fn with_text(&self, text: String) -> Result<Self, SpecError> {
        let tree = files::parse(&self.name(), text)?;
        Ok(Self::of_tree(
            self.folder.clone(),
            &self.files.all[0].name,
            self.stamps[0].1,
            tree,
        ))
    }

    /// Whether `name`, as a folder or a request writes it, is this file's.
    pub(super) fn is_named(&self, name: &str) -> bool {
        let (own, name) = (&self.files.all[0].name, bare_name(name));
        own == name || stem(own) == Some(name)
    }

    /// Whether it was read from this workspace's `specs/`.
    pub(crate) fn lies_in(&self, workspace: &WorkspaceReader) -> bool {
        self.folder
            .as_ref()
            .is_some_and(|folder| folder.is_specs_of(workspace))
    }

    /// Another of its files as a document of its own.
    pub(super) fn part(&self, file: u32) -> Result<Self, SpecError> {
        match &self.folder {
            Some(folder) if file > 0 => Self::load(
                folder.clone(),
                &self.files.all[file as usize].name,
                Folder::read,
            ),
            _ => Ok(self.clone()),
        }
    }

    /// Writes a document of the workspace into the draft.
    pub fn save(&self, draft: &mut Draft) -> Result<(), SpecError> {
        let (name, stamp) = &self.stamps[0];
        if self
            .folder
            .as_ref()
            .is_some_and(|folder| folder.stamp(name) != *stamp)
        {
            return Err(WorkspaceError::Stale(self.name()).into());
        }
        Ok(draft.write_text(format!("{SPECS}{name}"), self.text())?)
    }
}

/// Lints a document that was just opened. A syntax error is a finding, not a failure.
pub fn lint(opened: Result<Document, SpecError>) -> Result<Findings, SpecError> {
    opened
        .map(|document| document.lint())
        .or_else(Findings::of_error)
}
