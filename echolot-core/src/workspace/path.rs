//! Names of requests and folders, independent of file suffixes and platforms.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::WorkspaceError;

/// The most parts of a path. A folder with that many could hold nothing, and is an error.
pub(super) const MAX_DEPTH: usize = 64;
pub(super) const TOO_DEEP: &str = "folders nest at most 63 deep; move this one further up";

/// The place of a request or folder: slugs joined with `/`, relative to `requests/`, without a
/// suffix, as in `loans/borrow-book`. The empty path is the root folder.
///
/// It can never point outside `requests/` or at a hidden file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ItemPath(String);

impl ItemPath {
    /// The root folder, `requests/` itself.
    pub fn root() -> Self {
        Self::default()
    }

    /// Reads a path. Slashes at either end are ignored.
    pub fn new(text: &str) -> Result<Self, WorkspaceError> {
        match text.trim_matches('/') {
            "" => Ok(Self::root()),
            path => path.split('/').try_fold(Self::root(), |parent, slug| {
                parent.join(slug).map_err(|error| match error {
                    WorkspaceError::BadPath { problem, .. } => {
                        WorkspaceError::bad_path(text, problem)
                    }
                    other => other,
                })
            }),
        }
    }

    /// The path of this folder's child `slug`.
    pub fn join(&self, slug: &str) -> Result<Self, WorkspaceError> {
        let problem = if slug.is_empty() || slug.starts_with('.') {
            "no part of an item path may be empty or start with a dot"
        } else if slug.contains(|c: char| c == '/' || c == '\\' || c.is_control())
            || (cfg!(windows) && slug.contains(':'))
        {
            "a slug holds no slashes or control characters"
        } else if self.depth() >= MAX_DEPTH {
            TOO_DEEP
        } else if self.is_root() {
            return Ok(Self(slug.to_owned()));
        } else {
            return Ok(Self(format!("{}/{slug}", self.0)));
        };
        Err(WorkspaceError::bad_path(slug, problem))
    }

    /// The path as text; empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is the root folder.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The last part; empty for the root.
    pub fn slug(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, slug)| slug)
    }

    /// The folder that holds this item; `None` for the root.
    pub fn parent(&self) -> Option<Self> {
        let parent = self.0.rsplit_once('/').map_or("", |(parent, _)| parent);
        (!self.is_root()).then(|| Self(parent.to_owned()))
    }

    /// The folders above this item, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// The number of slugs; 0 for the root.
    pub(crate) fn depth(&self) -> usize {
        self.0.split_terminator('/').count()
    }

    /// Whether this is `folder` or lies anywhere below it.
    pub fn starts_with(&self, folder: &Self) -> bool {
        folder.is_root()
            || self
                .0
                .strip_prefix(&folder.0)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl fmt::Display for ItemPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl FromStr for ItemPath {
    type Err = WorkspaceError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::new(text)
    }
}

impl TryFrom<String> for ItemPath {
    type Error = WorkspaceError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::new(&text)
    }
}

impl From<ItemPath> for String {
    fn from(path: ItemPath) -> Self {
        path.0
    }
}
