//! Writes a workspace as a collection for Postman or Bruno.
//!
//! Checks and captures become scripts there. An export reads only the workspace's files and never
//! a secret store, so a secret arrives as a name without a value. Whatever the other tool has no
//! place for is listed in [`Export::notes`].
//!
//! ```
//! use echolot_core::export::{Export, Format, Options};
//! use echolot_core::workspace::{ItemPath, Request, Workspace};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (directory, elsewhere) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let workspace = Workspace::init(directory.path(), "Shop")?;
//! let request = Request::http("List books", "GET", "{{base}}/books");
//! workspace.edit("Add", |draft| draft.create_request(&ItemPath::root(), &request))?;
//!
//! let export = Export::new(&workspace, Format::Bruno, &Options::default())?;
//! let written = export.write(elsewhere.path().join("shop"))?;
//! assert!(written.iter().any(|file| file.ends_with("list-books.bru")));
//! # Ok(()) }
//! ```

mod auth;
mod bru_file;
mod bruno;
mod checks;
mod javascript;
mod json_path;
mod needs;
mod order;
mod postman;
mod scripts;
mod suite;
mod target;
mod templates;
mod tree;

use std::path::{Path, PathBuf};

use crate::workspace::fields::keywords;
use crate::workspace::{WorkspaceError, WorkspaceReader};

keywords! {
    /// The tool that an export is for.
    Format {
        /// A Postman collection in format 2.1, and a file for each environment.
        Postman = "postman",
        /// The directory of a Bruno collection, with `.bru` files.
        Bruno = "bruno",
    }
}

/// What is exported.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Only this folder, by path or name. The folders above it stay around it, as it inherits from them.
    /// Of the workspace's and the environments' variables, it takes those that it names.
    pub folder: Option<String>,
    /// Requests and folders to leave out, by path or name.
    pub excluded: Vec<String>,
    /// Variables that go along without their values, as secrets do.
    pub blank: Vec<String>,
    /// Leaves the environments out.
    pub no_environments: bool,
}

/// Nothing was exported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The workspace cannot be read, or the target cannot be written.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// There is no request that the other tool could send.
    #[error("there is no HTTP or GraphQL request to export")]
    Empty,
    /// Something is at the target already.
    #[error("{} exists", .0.display())]
    Exists(PathBuf),
    /// The target is the workspace, lies in it, or holds it.
    #[error("{} is the workspace, or lies in or around it; name a place beside it", .0.display())]
    OverlapsWorkspace(PathBuf),
}

/// A workspace in another tool's format, which has not been written yet.
#[derive(Debug)]
pub struct Export {
    format: Format,
    source: PathBuf,
    /// Relative paths with their text. The first is the collection's main file.
    files: Vec<(String, String)>,
    notes: Vec<String>,
    requests: usize,
    spells_out_credentials: bool,
    variables: Vec<String>,
}

impl Export {
    /// Converts the workspace. A file of it that cannot be read is an error.
    pub fn new(
        workspace: &WorkspaceReader,
        format: Format,
        options: &Options,
    ) -> Result<Self, ExportError> {
        let (mut collection, mut context) = tree::read(workspace, format, options)?;
        let requests = collection.root.requests();
        if requests == 0 {
            return Err(ExportError::Empty);
        }
        let root = &mut collection.root;
        order::teardown_last(root);
        order::name_polling_requests(root);
        context.guard_teardown(root);
        if format == Format::Bruno {
            order::folders_first(root);
            auth::keys_into_queries(root, None);
        }
        let files = match format {
            Format::Postman => postman::files(&collection, &mut context),
            Format::Bruno => bruno::files(&collection, &mut context),
        };
        Ok(Self {
            format,
            source: workspace.root().to_owned(),
            files,
            spells_out_credentials: context.spells_out_credentials,
            variables: context.with_values.into_iter().collect(),
            notes: context.notes.into_lines().collect(),
            requests,
        })
    }

    /// The names of the variables whose values are in the files.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The relative path and the text of each file.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(path, text)| (&**path, &**text))
    }

    /// What was left out or works differently there, and where a credential is spelled out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether it holds a credential that was typed into the workspace's files. The notes say where.
    pub fn spells_out_credentials(&self) -> bool {
        self.spells_out_credentials
    }

    /// How many requests it holds.
    pub fn request_count(&self) -> usize {
        self.requests
    }

    /// Writes the files into the directory `target`, which must be new or empty, and gives their
    /// paths. For Postman, a `target` that ends in `.json` is the collection's file, and the
    /// environments go beside it.
    pub fn write(&self, target: impl AsRef<Path>) -> Result<Vec<PathBuf>, ExportError> {
        target::write(self, target.as_ref(), false)
    }

    /// Like [`write`](Self::write), but replaces files of the same names. A Bruno collection at
    /// `target` also loses the `.bru` files of its other requests and folders.
    pub fn replace(&self, target: impl AsRef<Path>) -> Result<Vec<PathBuf>, ExportError> {
        target::write(self, target.as_ref(), true)
    }
}
