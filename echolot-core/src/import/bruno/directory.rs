//! The files of a collection's directory, gathered into the shape of Bruno's JSON export.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::blocks::Blocks;
use super::{bru, environments, yaml};
use crate::import::json::Loose;
use crate::import::parts::filled;
use crate::import::source::parse_yaml;
use crate::import::tree::Notes;
use crate::import::{ImportError, Options, Trust};
use crate::workspace::{WorkspaceError, read_text};

const YAML_MANIFEST: &str = "opencollection.yml";
const BRU_MANIFEST: &str = "bruno.json";
const MAX_DEPTH: usize = 60;

/// The collection that `path` is or lies in, unless a workspace is nearer.
pub(in crate::import) fn root_of(path: &Path) -> Option<&Path> {
    let mut outside = path
        .ancestors()
        .take_while(|it| !it.join("workspace.toml").is_file());
    outside.find(|it| it.join(YAML_MANIFEST).is_file() || it.join(BRU_MANIFEST).is_file())
}

struct Reader<'a> {
    root: &'a Path,
    /// The part of the collection whose requests are wanted.
    part: &'a Path,
    is_yaml: bool,
    ignored: Vec<PathBuf>,
    notes: &'a mut Notes,
}

/// The collection at `path`, or `None` if there is none. For a folder or a
/// request it has only that part, with all that it inherits.
pub(super) fn read(
    path: &Path,
    options: &Options,
    notes: &mut Notes,
) -> Result<Option<Value>, ImportError> {
    let is_trusted = options.trust != Trust::Limited;
    let found = root_of(path).filter(|root| is_trusted || *root == path);
    let root = found.unwrap_or(path);
    let is_yaml = root.join(YAML_MANIFEST).is_file();
    let mut reader = Reader {
        root,
        part: path,
        is_yaml,
        ignored: Vec::new(),
        notes,
    };
    if found.is_none()
        && !(path.is_dir() && reader.entries(path)?.iter().any(|it| reader.is_ours(it)))
    {
        return Ok(None);
    }
    let name = file_name(root);
    let mut export = if is_yaml {
        yaml::collection(&yaml_file(&root.join(YAML_MANIFEST))?, &name)
    } else {
        let mut export = reader.folder_file(&root.join("collection.bru"), &name)?;
        if found.is_some() {
            let manifest = root.join(BRU_MANIFEST);
            let config: Value = serde_json::from_str(&read_text(&manifest)?)
                .map_err(|it| invalid(&manifest, it.to_string()))?;
            export["name"] = filled(config["name"].text()).unwrap_or(name).into();
            export["brunoConfig"] = config;
        }
        export
    };
    let ignored = export["brunoConfig"]["ignore"].items().iter();
    reader.ignored = ignored.map(|it| root.join(it.text())).collect();
    export["items"] = [export["items"].items(), &reader.items(root, 0)?]
        .concat()
        .into();
    export["environments"] = [export["environments"].items(), &reader.environments()?]
        .concat()
        .into();
    let dotenv = root.join(".env");
    if is_trusted && dotenv.is_file() && !dotenv.is_symlink() {
        export["processEnv"] = environments::dotenv(&read_text(&dotenv)?);
    }
    Ok(Some(export))
}

fn invalid(path: &Path, problem: String) -> ImportError {
    ImportError::invalid(&path.to_string_lossy(), problem)
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn yaml_file(path: &Path) -> Result<Value, ImportError> {
    parse_yaml(&path.to_string_lossy(), &read_text(path)?)
}

fn bru_file<T>(path: &Path, read: impl FnOnce(&Blocks) -> T) -> Result<T, ImportError> {
    let text = read_text(path)?;
    Ok(read(
        &Blocks::parse(&text).map_err(|problem| invalid(path, problem))?,
    ))
}

impl Reader<'_> {
    fn is_ours(&self, path: &Path) -> bool {
        let wanted = if self.is_yaml { "yml" } else { "bru" };
        path.extension()
            .is_some_and(|it| it.eq_ignore_ascii_case(wanted))
            && path.is_file()
    }

    /// Sorted by name, without links and hidden files.
    fn entries(&mut self, directory: &Path) -> Result<Vec<PathBuf>, WorkspaceError> {
        let all = std::fs::read_dir(directory).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let all = all.map_err(|error| WorkspaceError::io(directory, error))?;
        let mut paths: Vec<_> = all.iter().map(std::fs::DirEntry::path).collect();
        paths.retain(|it| {
            !file_name(it).starts_with('.')
                && !it.ends_with("node_modules")
                && !self.ignored.contains(it)
        });
        paths.sort();
        for link in paths.extract_if(.., |path| path.is_symlink()) {
            if link.is_dir() || self.is_ours(&link) {
                self.notes.add(
                    &stem(&link),
                    "a symbolic link was not followed; import what it leads to",
                );
            }
        }
        Ok(paths)
    }

    /// The folder that `file` describes, if there is that file.
    fn folder_file(&self, file: &Path, name: &str) -> Result<Value, ImportError> {
        match () {
            () if !file.is_file() || file.is_symlink() => {
                Ok(json!({"type": "folder", "name": name}))
            }
            () if self.is_yaml => Ok(yaml::folder(&yaml_file(file)?, name)),
            () => bru_file(file, |blocks| bru::folder(blocks, name)),
        }
    }

    fn items(&mut self, directory: &Path, depth: usize) -> Result<Vec<Value>, ImportError> {
        if depth > MAX_DEPTH {
            return Err(invalid(
                directory,
                format!("folders nest more than {MAX_DEPTH} deep"),
            ));
        }
        let own = if self.is_yaml {
            "folder.yml"
        } else {
            "folder.bru"
        };
        let mut items = Vec::new();
        for path in self.entries(directory)? {
            let is_wanted = path.starts_with(self.part) || self.part.starts_with(&path);
            let is_setting = [own, "collection.bru", YAML_MANIFEST]
                .iter()
                .any(|it| path.ends_with(it));
            if !is_wanted || is_setting || path == self.root.join("environments") {
                continue;
            }
            if path.is_dir() {
                let mut folder = self.folder_file(&path.join(own), &file_name(&path))?;
                folder["filename"] = file_name(&path).into();
                folder["items"] = self.items(&path, depth + 1)?.into();
                items.push(folder);
            } else if self.is_ours(&path) && self.is_yaml {
                items.extend(yaml::item(&yaml_file(&path)?, &stem(&path)));
            } else if self.is_ours(&path) {
                // Bruno skips a file that it cannot read, and so passes without that file's tests.
                let blocks = read_text(&path)?;
                let blocks = Blocks::parse(&blocks).map_err(|problem| {
                    invalid(&path, format!("{problem}. Mend the file, or leave it out with \"ignore\" in {BRU_MANIFEST}"))
                })?;
                let request = bru::request(&blocks, &stem(&path));
                if request.is_none() {
                    self.notes
                        .add(&stem(&path), "the file has no request, and was left out");
                }
                items.extend(request);
            }
        }
        Ok(items)
    }

    fn environments(&mut self) -> Result<Vec<Value>, ImportError> {
        let directory = self.root.join("environments");
        if !directory.is_dir() || directory.is_symlink() {
            return Ok(Vec::new());
        }
        let files = self.entries(&directory)?;
        let read = |file: &PathBuf| {
            // People also save Bruno's JSON export of an environment as such a file.
            let is_exported = !self.is_yaml && read_text(file)?.trim_start().starts_with('{');
            if !self.is_yaml && !is_exported {
                return bru_file(file, |blocks| bru::environment(blocks, &stem(file)));
            }
            // Bruno's command line goes by the file's name.
            let mut environment = yaml_file(file)?;
            if !is_exported {
                environment = yaml::environment(&environment, "");
            }
            environment["name"] = stem(file).into();
            Ok(environment)
        };
        files
            .iter()
            .filter(|it| self.is_ours(it))
            .map(read)
            .collect()
    }
}
