//! Listing every request with a stamp that changes when its files do, without reading any.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use super::disk::{self, Disk, Stamp};
use super::{ItemPath, Protocol, Request, WorkspaceReader, in_parallel};

/// A request that a listing found.
pub(crate) struct StampedRequest {
    pub path: ItemPath,
    /// A digest of the names, sizes and times of the files whose names start as its own does. It
    /// holds nothing of their content.
    pub stamp: Option<u64>,
    is_scriptless: bool,
}

impl WorkspaceReader {
    /// Every folder, the root too, and every request, in no order.
    pub(crate) fn list_stamped(&self) -> (Vec<ItemPath>, Vec<StampedRequest>) {
        let (mut folders, mut requests, mut done) = (vec![ItemPath::root()], Vec::new(), 0);
        while done < folders.len() {
            let listed = in_parallel(&folders[done..], |it| self.stamp_folder(it));
            done = folders.len();
            for (inner, own) in listed.into_iter().flatten() {
                folders.extend(inner);
                requests.extend(own);
            }
        }
        (folders, requests)
    }

    fn stamp_folder(&self, folder: &ItemPath) -> Option<(Vec<ItemPath>, Vec<StampedRequest>)> {
        let directory = self.root().join(folder.location());
        // No folder below the top is a link.
        if folder.is_root() {
            disk::resolve(self.root(), &folder.location()).ok()?;
        }
        let (place, entries) = (place_of(&directory), std::fs::read_dir(directory));
        let held = self.held().entries(folder).map(|it| (it.name, 0));
        let (mut folders, mut files) = (Vec::new(), Vec::from_iter(held));
        for entry in entries.into_iter().flatten().flatten() {
            let (Ok(name), Ok(metadata)) = (entry.file_name().into_string(), entry.metadata())
            else {
                continue;
            };
            if metadata.is_dir() {
                folders.extend(folder.join(&name).ok());
            } else {
                let stamp = stamp_of(place, name.as_ref(), &Stamp::of(&metadata));
                files.push((name, stamp));
            }
        }
        let mut stamps = HashMap::<&str, u64>::with_capacity(files.len());
        for (name, stamp) in &files {
            *stamps.entry(stem_of(name)).or_default() ^= stamp;
        }
        let is_script = |name: &str| {
            Path::new(name)
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("js"))
        };
        let is_scriptless = !files.iter().any(|(name, _)| is_script(name));
        let requests = files.iter().filter_map(|(name, _)| {
            Some(StampedRequest {
                path: folder.join(Protocol::of_file(name)?.0).ok()?,
                stamp: stamps.get(stem_of(name)).copied(),
                is_scriptless,
            })
        });
        Some((folders, requests.collect()))
    }

    /// The request, unless it is broken, and whether it was made of exactly the files that its
    /// stamp stands for. It was not if one is a link, has another name, or has only just changed.
    pub(crate) fn read_stamped(&self, listed: &StampedRequest) -> Option<(Arc<Request>, bool)> {
        let directory = listed.path.parent()?.location();
        let disk = Disk::in_listed(self.root(), directory, listed.is_scriptless);
        let (request, evidence) = self.request_with_evidence(disk, &listed.path).ok()?;
        let stamp = evidence.settled_files().and_then(|mut files| {
            files.try_fold(0, |all, (file, stamp)| {
                Some(all ^ stamp_of(place_of(file.parent()?), file.file_name()?, stamp))
            })
        });
        let is_stamped = stamp == listed.stamp && stamp.is_some_and(|it| it != 0);
        // Two files of different protocols may have its slug.
        (is_stamped || self.protocol(&listed.path).is_ok()).then_some((request, is_stamped))
    }
}

/// What the names of a request's files have in common.
pub(crate) fn stem_of(name: &str) -> &str {
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

/// Another version of echolot may read the same files in another way.
fn place_of(directory: &Path) -> u64 {
    hash((env!("CARGO_PKG_VERSION"), directory))
}

fn stamp_of(place: u64, name: &OsStr, stamp: &Stamp) -> u64 {
    hash((place, name, stamp))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
