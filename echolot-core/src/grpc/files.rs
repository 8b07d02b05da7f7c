//! Reads a `.proto` file with all that it imports.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use prost_reflect::prost_types::FileDescriptorProto;
use regex::Regex;

use super::{Descriptors, Schema, SchemaError};
use crate::workspace::read_text;

/// Where a path leads, if there is a file that may be read.
pub(crate) type Reach<'a> = &'a dyn Fn(&Path) -> Option<PathBuf>;

static EDITION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?m)^edition *= *["'][0-9]+["']"#).ok());

/// A file's length and time of change.
type Stamp = Option<(u64, SystemTime)>;

/// The schema of a `.proto` file, and the files that it was made of.
pub(crate) struct ProtoFiles {
    pub schema: Schema,
    read: Vec<(PathBuf, Stamp)>,
}

impl ProtoFiles {
    /// An import is looked for in `import_paths`, then in the directory of `root` and each one above
    /// it, and last beside the file that imports it. One that is missing matters only if a type of
    /// it is used.
    pub fn read(root: &Path, import_paths: &[PathBuf], reach: Reach) -> Result<Self, SchemaError> {
        let mut waiting = VecDeque::from([root.to_owned()]);
        let mut seen = HashSet::from_iter(reach(root).and_then(|it| it.canonicalize().ok()));
        let (mut descriptors, mut read) = (Descriptors::default(), Vec::new());
        let (mut missing, mut own_services) = (BTreeSet::new(), None);
        while let Some(path) = waiting.pop_front() {
            let name = path.display().to_string();
            let real = reach(&path).ok_or_else(|| SchemaError(format!("{name}: no such file")))?;
            read.push((path.clone(), stamp(&real)));
            let file = parse(&name, &real)?;
            own_services.get_or_insert_with(|| service_names(&file));
            for import in file.dependency.iter().filter(|it| !is_built_in(it)) {
                let places = places_of(import, &path, root, import_paths);
                let mut found =
                    places.filter_map(|it| Some((reach(&it)?.canonicalize().ok()?, it)));
                match found.next() {
                    Some((real, path)) => waiting.extend(seen_first(&mut seen, real, path)),
                    None => drop(missing.insert(import.clone())),
                }
            }
            descriptors.add(file);
            if seen.len() > Descriptors::MAX_FILES {
                let (root, most) = (root.display(), Descriptors::MAX_FILES);
                return Err(SchemaError(format!(
                    "{root} imports more than {most} files"
                )));
            }
        }
        let lacks_types = !missing.is_empty() && !descriptors.undefined_types().is_empty();
        let pool = descriptors.into_pool().map_err(|error| {
            let line = error.line().map(|line| format!(":{}", line + 1));
            let file = error.file().unwrap_or_default();
            let mut problem = format!("{file}{}: {error}", line.unwrap_or_default());
            if lacks_types {
                let names = Vec::from_iter(missing).join(", ");
                problem += &format!(
                    "; these imports were not found: {names}. Put them beside the file, or name their directory as an import path"
                );
            }
            SchemaError(problem)
        })?;
        // A file without services may be there to gather those of its imports.
        let services = own_services.filter(|it| !it.is_empty());
        let all = || {
            pool.services()
                .map(|it| it.full_name().to_owned())
                .collect()
        };
        let services = services.unwrap_or_else(all);
        let schema = Schema::new(pool, services, Vec::new());
        Ok(Self { schema, read })
    }

    /// Whether each file is within `reach`, and as it was.
    pub fn is_current(&self, reach: Reach) -> bool {
        let mut files = self.read.iter();
        files.all(|(path, then)| reach(path).is_some_and(|real| stamp(&real) == *then))
    }
}

fn seen_first(seen: &mut HashSet<PathBuf>, real: PathBuf, path: PathBuf) -> Option<PathBuf> {
    seen.insert(real).then_some(path)
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn parse(name: &str, path: &Path) -> Result<FileDescriptorProto, SchemaError> {
    let text = read_text(path).map_err(|error| SchemaError(error.to_string()))?;
    // An edition is written as proto3 is, and its fields behave as those of proto2 do.
    let edition = text
        .contains("edition")
        .then(|| EDITION.as_ref()?.find(&text))
        .flatten();
    let source = match edition {
        Some(_) if text.contains("DELIMITED") => {
            return Err(SchemaError(format!(
                "{name}: delimited encoding is not supported"
            )));
        }
        Some(line) => text.replacen(line.as_str(), "syntax = \"proto3\"", 1),
        None => text.clone(),
    };
    // Only the `Debug` form of the error has the file and the line.
    let file = protox::file::File::from_source(name, &source);
    let mut file =
        FileDescriptorProto::from(file.map_err(|error| SchemaError(format!("{error:?}")))?);
    file.syntax.take_if(|_| edition.is_some());
    Ok(file)
}

fn service_names(file: &FileDescriptorProto) -> Vec<String> {
    let full = |name: &str| format!("{}.{name}", file.package());
    let names = file.service.iter().map(|it| full(it.name()));
    names.map(|it| it.trim_start_matches('.').into()).collect()
}

fn is_built_in(import: &str) -> bool {
    import.starts_with("google/protobuf/")
}

/// Where `import`, which stands in the file `from`, may be.
fn places_of<'a>(
    import: &'a str,
    from: &'a Path,
    root: &'a Path,
    import_paths: &'a [PathBuf],
) -> impl Iterator<Item = PathBuf> + 'a {
    let import = Path::new(import);
    let is_plain = import
        .components()
        .all(|it| matches!(it, Component::Normal(_)));
    let directories = import_paths.iter().map(PathBuf::as_path);
    let directories = directories.chain(root.ancestors().skip(1));
    let whole = directories
        .chain(from.parent())
        .map(move |it| it.join(import));
    let beside = import.file_name().map(|name| from.with_file_name(name));
    whole.chain(beside).filter(move |_| is_plain)
}
