//! What `echolot run` runs: a workspace, or a collection file as it is.

use std::path::{Path, PathBuf};

use echolot_core::import::Temporary;
use echolot_core::send::{Engine, EngineBuilder};
use echolot_core::workspace::Workspace;

use super::import_failure;
use crate::browser::Browser;
use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::output::{WARN, paint, visible};
use crate::place::open_workspace;

/// The flags for a Postman or Bruno collection.
#[derive(clap::Args)]
pub struct CollectionArgs {
    /// An environment (or globals) for a Postman or Bruno collection; may be repeated
    #[arg(long, value_name = "FILE")]
    pub env_file: Vec<PathBuf>,
}

/// A workspace, and an engine for it.
pub struct Opened {
    pub workspace: Workspace,
    pub builder: EngineBuilder,
    /// Present for a collection, whose workspace lasts as long as this does.
    pub collection: Option<Temporary>,
}

impl CollectionArgs {
    pub fn open(&self, place: Option<&Path>, engine: &EngineArgs) -> Result<Opened, Failure> {
        let is_collection = |path: &&Path| {
            let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
            let is_export = ["json", "yml", "yaml", "bru", "http", "rest"]
                .iter()
                .any(|it| ending == *it);
            is_export && !path.is_dir() || Temporary::is_bruno(path)
        };
        let Some(file) = place.filter(is_collection) else {
            if !self.env_file.is_empty() {
                return Err(Failure::usage(
                    "--env-file goes with a Postman or Bruno collection; for a workspace, `echolot import` the file and name it with --env",
                ));
            }
            let workspace = open_workspace(place)?;
            return Ok(Opened {
                builder: engine.builder(workspace.clone())?,
                workspace,
                collection: None,
            });
        };
        // newman names a file with -e, and Bruno one of the collection's own environments.
        let is_file = |given: &&String| Path::new(given).is_file() || given.ends_with(".json");
        let named = engine.environment.as_ref().filter(|it| !is_file(it));
        let files: Vec<_> = self
            .env_file
            .iter()
            .cloned()
            .chain(engine.environment.iter().filter(is_file).map(PathBuf::from))
            .collect();
        let collection = Temporary::open(file, &files).map_err(import_failure)?;
        let (workspace, report) = (collection.workspace().clone(), collection.report());
        let given = collection.given_environments();
        if given.len() + usize::from(named.is_some()) > 1 {
            return Err(Failure::usage(
                "a run has one environment; give one file, and the globals if there are any",
            ));
        }
        for note in &report.notes {
            note!("{} {}", paint(WARN, "note:"), visible(note));
        }
        // It has no history, which nobody could open again.
        let mut builder = (engine.allowing(Engine::builder(workspace.clone())))
            .file_root(collection.directory())
            .file_root(".")
            .secrets(collection.secrets(engine.secrets()?));
        // newman and bru never wait for a sign-in, so a pipeline must not hang on one here.
        if Browser::can_open() {
            builder = builder.sign_in(Browser);
        }
        if let Some(slug) = named.or(given.first()) {
            builder = builder.environment(slug);
        }
        Ok(Opened {
            workspace,
            builder,
            collection: Some(collection),
        })
    }
}
