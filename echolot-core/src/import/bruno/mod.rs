//! Bruno collections: a directory of `.bru` or YAML files, or an export as one JSON or YAML file.
//!
//! `bru` and `yaml` turn their files into the shape of the JSON export, which `convert` reads.

mod auth;
mod blocks;
mod body;
mod bru;
mod checks;
mod convert;
mod directory;
mod environments;
mod scripts;
mod tokens;
mod yaml;

use std::path::Path;

use serde_json::{Value, json};

pub(super) use self::directory::root_of;
pub(super) use self::environments::dotenv;
use super::formats::{Importer, Match};
use super::json::Loose;
use super::source::{Content, Source, is_json};
use super::tree::{Collection, Notes};
use super::{ImportError, Options};

pub(super) struct Bruno;

impl Importer for Bruno {
    fn matches_text(&self, text: &str) -> Match {
        let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
        let is_request =
            || has_line("info:") && yaml::KINDS.iter().any(|it| has_line(&format!("{it}:")));
        match () {
            () if is_json(text) => Match::No,
            () if bru::is_bru(text) => Match::Certain,
            () => Match::Likely.when(has_line("opencollection:") || is_request()),
        }
    }

    fn matches_json(&self, root: &Value) -> bool {
        let has_only = |keys: [&str; 2]| root.entries().all(|(key, _)| keys.contains(&&**key));
        let is_environment = root["info"]["type"] == "bruno-environment"
            || root["variables"].is_array() && has_only(["name", "variables"]);
        let is_export = root["items"].is_array() && !root["version"].is_null();
        is_environment || is_export || !root["opencollection"].is_null()
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let (name, options) = (source.stem(), source.options);
        if let Some(file) = source.file.filter(|_| options.runs_unimported)
            && !file.parent().is_some_and(|it| it.ends_with("environments"))
            && !is_json(source.text)
            && let Some(collection) = self.read_directory(file, options)?
            && !collection.items.is_empty()
        {
            return source.finish(Ok(collection));
        }
        let export = if bru::is_bru(source.text) {
            let blocks = blocks::Blocks::parse(source.text).map_err(|it| source.invalid(it))?;
            match bru::request(&blocks, name) {
                Some(request) => json!({"items": [request]}),
                None => json!({"environments": [bru::environment(&blocks, name)]}),
            }
        } else {
            let is_json = is_json(source.text);
            let root = if is_json {
                source.json()?.take()
            } else {
                source.yaml()?
            };
            match () {
                () if !root["opencollection"].is_null() => yaml::collection(&root, name),
                () if root["variables"].is_array() => {
                    json!({"environments": [yaml::environment(&root, name)]})
                }
                () if is_json => root,
                () => json!({"items": Vec::from_iter(yaml::item(&root, name))}),
            }
        };
        let has_items = !export["items"].items().is_empty();
        let mut collection = convert::collection(export, options, Notes::default());
        // A collection that is run as it is keeps its scripts and auth only in a folder with a name.
        if has_items && options.runs_unimported && collection.top.name.is_empty() {
            name.clone_into(&mut collection.top.name);
        }
        source.finish(Ok(collection))
    }

    fn read_directory(
        &self,
        path: &Path,
        options: &Options,
    ) -> Result<Option<Collection>, ImportError> {
        let mut notes = Notes::default();
        let export = directory::read(path, options, &mut notes)?;
        Ok(export.map(|export| convert::collection(export, options, notes)))
    }

    fn base_directory<'a>(&self, directory: &'a Path) -> &'a Path {
        root_of(directory).unwrap_or(directory)
    }
}
