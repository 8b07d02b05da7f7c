//! Where the files of an export go.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::{Export, ExportError, Format};
use crate::workspace::{WorkspaceError, write_each_atomic};

pub(super) fn write(
    export: &Export,
    target: &Path,
    replaces: bool,
) -> Result<Vec<PathBuf>, ExportError> {
    let is_file = export.format == Format::Postman
        && target
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let paths = export.files().enumerate().map(|(at, (name, _))| match at {
        0 if is_file => target.to_owned(),
        _ if is_file => target.with_file_name(name),
        _ => target.join(name),
    });
    let paths: Vec<_> = paths.collect();

    let places = || std::iter::once(target).chain(paths.iter().map(PathBuf::as_path));
    // A link below the target may lead into the workspace too.
    let source = real(&export.source)?;
    let mut directories = HashSet::new();
    for path in places() {
        // A file that is not there yet lies where its directory does, like those before it.
        if path.symlink_metadata().is_err() && !directories.insert(path.parent()) {
            continue;
        }
        let real = real(path)?;
        if real.starts_with(&source) || source.starts_with(&real) {
            return Err(ExportError::OverlapsWorkspace(path.to_owned()));
        }
    }
    let is_taken = |path: &&Path| {
        let is_empty = path.read_dir().is_ok_and(|mut it| it.next().is_none());
        path.symlink_metadata().is_ok() && !is_empty
    };
    let taken = places().find(is_taken);
    if let Some(taken) = taken.filter(|_| !replaces) {
        return Err(ExportError::Exists(taken.to_owned()));
    }

    let had_collection = export.format == Format::Bruno && target.join("bruno.json").is_file();
    let texts = export.files().map(|(_, text)| text);
    write_each_atomic(&paths.iter().zip(texts).collect::<Vec<_>>())?;
    if had_collection {
        let kept = paths.iter().map(PathBuf::as_path).collect();
        remove_other_requests(target, &kept, true).map_err(|it| WorkspaceError::io(target, it))?;
    }
    Ok(paths)
}

/// `path` without links and `..`, also where its end does not exist yet.
fn real(path: &Path) -> Result<PathBuf, WorkspaceError> {
    let absolute = std::path::absolute(path).map_err(|it| WorkspaceError::io(path, it))?;
    let mut real = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            real.pop();
        } else {
            real.push(component);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}

/// Bruno would still run the requests that an earlier export wrote. Links are not followed.
fn remove_other_requests(directory: &Path, kept: &HashSet<&Path>, is_top: bool) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        let name = name.to_string_lossy();
        if name.starts_with('.') || name == "node_modules" || is_top && name == "environments" {
            continue;
        }
        if entry.file_type()?.is_dir() {
            if !path.join("bruno.json").exists() {
                remove_other_requests(&path, kept, false)?;
            }
        } else if name.ends_with(".bru") && !kept.contains(&*path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
