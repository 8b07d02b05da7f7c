//! Requests that have a place in the tree but no files, for a workspace that lasts for one run.
//! Writing, reading and removing their files would be much of the run's time.

use std::{collections::HashMap, sync::Arc};

use super::{Draft, ItemPath, Request, WorkspaceError, disk::DirEntry, draft::check_name};

/// The requests of each folder, by slug.
#[derive(Debug, Default)]
pub(crate) struct HeldRequests(HashMap<ItemPath, HashMap<String, Arc<Request>>>);

impl HeldRequests {
    /// Like [`Draft::create_request`], but `draft` gets only the request's place in its folder.
    #[cfg_attr(not(feature = "specs"), allow(dead_code))]
    pub fn create(
        &mut self,
        draft: &mut Draft,
        folder: &ItemPath,
        mut request: Request,
    ) -> Result<ItemPath, WorkspaceError> {
        draft.ensure_folder(folder)?;
        let listing = draft.listing(folder)?;
        let slug = listing.free_slug(check_name(&request.name)?);
        listing.add(&slug, None);
        // A file would not hold these either.
        for secret in request.variables.iter_mut().filter(|it| it.secret) {
            secret.value.clear();
        }
        let path = folder.join(&slug)?;
        let siblings = self.0.entry(folder.clone()).or_default();
        siblings.insert(slug, Arc::new(request));
        Ok(path)
    }

    pub(super) fn get(&self, path: &ItemPath) -> Option<&Arc<Request>> {
        if self.0.is_empty() {
            return None;
        }
        self.0.get(&path.parent()?)?.get(path.slug())
    }

    /// The files that those in `folder` would have.
    pub(super) fn entries(&self, folder: &ItemPath) -> impl Iterator<Item = DirEntry> {
        let requests = self.0.get(folder).into_iter().flatten();
        requests.map(|(slug, request)| DirEntry {
            name: format!("{slug}.{}.toml", request.kind.protocol().suffix()),
            is_dir: false,
            is_link: false,
        })
    }
}
