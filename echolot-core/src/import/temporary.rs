//! A workspace that lasts for one run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::source::Content;
use super::{Format, Import, ImportError, Options, Plan, Report};
use crate::secret::{MemoryStore, Secrets};
use crate::workspace::{Manifest, Workspace, WorkspaceError, merge_toml, read_text};

/// A collection and an environment as a workspace in a private directory, which goes with this
/// value. Their requests and credentials stay in memory.
#[derive(Debug)]
pub struct Temporary {
    workspace: Workspace,
    store: Arc<MemoryStore>,
    report: Report,
    /// How many of the report's environments the collection itself has.
    own_environments: usize,
    source_directory: PathBuf,
    _directory: tempfile::TempDir,
}

impl Temporary {
    /// Whether `path` is a Bruno collection or lies in one, and not in a workspace.
    pub fn is_bruno(path: &Path) -> bool {
        path.canonicalize()
            .is_ok_and(|real| super::bruno::root_of(&real).is_some())
    }

    /// Reads the collection, whose items and scripts become the workspace's own, and the
    /// environment files.
    pub fn open(collection: &Path, environments: &[impl AsRef<Path>]) -> Result<Self, ImportError> {
        let options = Options {
            runs_unimported: true,
            ..Options::default()
        };
        let mut imports = vec![Import::open(collection, &options)?];
        let source_directory = imports[0].directory.clone().unwrap_or_default();
        let mut own_environments = 0;
        if let Content::Collection(it) = &mut imports[0].content {
            own_environments = it.environments.len();
            it.top.modules = Some(source_directory.to_string_lossy().into_owned());
            #[cfg(feature = "scripts")]
            if it
                .items
                .iter()
                .any(|it| it.has_scripts(&|it| !it.is_empty()))
            {
                crate::script::Script::warm_up();
            }
        }
        for file in environments {
            // Bruno's files have `variables`, where Postman's have `values`.
            let is_postman =
                read_text(file.as_ref())?.contains("\"values\"") || !Self::is_bruno(collection);
            let format = if is_postman {
                Format::PostmanEnvironment
            } else {
                Format::Bruno
            };
            let options = Options {
                format: Some(format),
                ..options.clone()
            };
            imports.push(Import::open(file, &options)?);
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix("echolot-run-").tempdir();
        let directory =
            directory.map_err(|error| WorkspaceError::io(std::env::temp_dir(), error))?;
        // Nobody else sees these files and none outlives a crash, so they are simply written.
        let write = |path: &str, bytes: &[u8]| {
            let file = directory.path().join(path);
            let again = |_| {
                fs::create_dir_all(file.parent().unwrap_or(&file))
                    .and_then(|()| fs::write(&file, bytes))
            };
            fs::write(&file, bytes)
                .or_else(again)
                .map_err(|error| WorkspaceError::io(&file, error))
        };
        let manifest = Manifest {
            name: imports[0].title().to_owned(),
            ..Manifest::default()
        };
        write(
            "workspace.toml",
            merge_toml("workspace.toml", None, &manifest)?.as_bytes(),
        )?;
        let empty = Workspace::open(directory.path())?;
        let mut plan = Plan::new(&empty, imports, &options)?;
        for file in plan.changes().files() {
            write(&file.path, file.after.as_deref().unwrap_or_default())?;
        }
        let (workspace, store) = (
            Workspace::open_with(directory.path(), std::mem::take(&mut plan.held))?,
            Arc::new(MemoryStore::new()),
        );
        let report = plan.store(&workspace, &Secrets::new(store.clone()), true);
        Ok(Self {
            workspace,
            store,
            report,
            own_environments,
            source_directory,
            _directory: directory,
        })
    }

    /// The workspace, which is for running and not for editing.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// `secrets` with the collection's credentials in the place of their store. What their file
    /// and process variables supply still comes first.
    pub fn secrets(&self, secrets: Secrets) -> Secrets {
        secrets.with_store(self.store.clone())
    }

    /// The directory in which the collection's files lie.
    pub fn directory(&self) -> &Path {
        &self.source_directory
    }

    /// The slugs of the environments that came from the environment files.
    pub fn given_environments(&self) -> &[String] {
        self.report
            .environments
            .get(self.own_environments..)
            .unwrap_or_default()
    }

    /// What it holds, and what was left out.
    pub fn report(&self) -> &Report {
        &self.report
    }
}
