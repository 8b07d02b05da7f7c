//! The exchanges that are to be written into a spec.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Report;
use crate::body::Body;
use crate::exchange::{Response, SentRequest};
use crate::masks::MaskCount;

use crate::spec::text::{Node, pointer};
use crate::spec::{Document, Edit, Spec, SpecError};
use crate::workspace::{Draft, ItemPath, Request, WorkspaceReader};

/// Masked exchanges, each with the request that made it.
#[derive(Debug)]
pub struct Traffic {
    pub(super) workspace: WorkspaceReader,
    /// The folder that they were taken from.
    pub(crate) folder: Option<ItemPath>,
    pub(super) seen: Vec<Seen>,
    /// The requests that have nothing to give.
    pub(super) report: Report,
}

#[derive(Debug)]
pub(super) struct Seen {
    /// Its request's path, or else its URL.
    pub label: String,
    pub path: Option<ItemPath>,
    pub request: Arc<Request>,
    pub sent: SentRequest,
    pub response: Response,
    /// The real body, if the session still has it. Only the types of its values are taken.
    pub real_body: Option<Body>,
}

impl Traffic {
    pub(crate) fn new(workspace: &WorkspaceReader) -> Self {
        Self {
            workspace: workspace.clone(),
            folder: None,
            seen: Vec::new(),
            report: Report::default(),
        }
    }

    pub(crate) fn leave_out(&mut self, path: &ItemPath, reason: &str) {
        self.report.leave_out(path.as_str(), reason);
    }

    /// Forgets the folder unless all saved requests lie in it.
    pub(crate) fn keep_folder_of_all(&mut self) {
        let mut paths = self.seen.iter().filter_map(|seen| seen.path.as_ref());
        (self.folder).take_if(|folder| !paths.all(|path| path.starts_with(folder)));
    }

    /// Adds a masked exchange, with its real body if the session still has that.
    pub(crate) fn add(
        &mut self,
        path: Option<ItemPath>,
        request: Arc<Request>,
        sent: SentRequest,
        response: Response,
        real_body: Option<Body>,
    ) {
        let request = path
            .as_ref()
            .and_then(|path| self.workspace.request(path).ok())
            .unwrap_or(request);
        let label = path
            .as_ref()
            .map_or_else(|| sent.url.clone(), ToString::to_string);
        if let Some(masks) = MaskCount::of(&response.body.text().unwrap_or_default()) {
            let typed = if real_body.is_some() {
                ""
            } else {
                "; the history has no types for them, so they count as strings"
            };
            self.report
                .notes
                .push(format!("In the response of {label}, {masks}{typed}."));
        }
        self.seen.push(Seen {
            real_body,
            label,
            path,
            request,
            sent,
            response,
        });
    }

    /// The spec that a request names, or else the nearest that a folder above it follows.
    pub(super) fn spec_of(&self, seen: &Seen) -> Option<String> {
        let folders = seen.path.iter().flat_map(ItemPath::ancestors);
        seen.request.spec.clone().or_else(|| {
            folders
                .into_iter()
                .find_map(|folder| self.workspace.folder(&folder).ok()?.spec.clone())
        })
    }
}

/// Edits to a spec, each for the file that holds its place.
#[derive(Default)]
pub(super) struct Edits(BTreeMap<u32, Vec<Edit>>);

impl Edits {
    pub fn set(&mut self, owner: Node<'_>, path: &[&str], json: String) {
        self.0
            .entry(owner.id().file)
            .or_default()
            .push(Edit::set(owner.pointer() + &pointer::join(path), json));
    }

    pub fn remove(&mut self, owner: Node<'_>, key: &str) {
        self.0
            .entry(owner.id().file)
            .or_default()
            .push(Edit::remove(owner.pointer() + &pointer::join(&[key])));
    }

    /// Saves the edited files, and gives the main one.
    pub fn save(self, spec: &Spec, draft: &mut Draft) -> Result<Document, SpecError> {
        let mut main = spec.document().clone();
        for (file, edits) in self.0 {
            let edited = spec.document().part(file)?.edit(&edits)?;
            edited.save(draft)?;
            if file == 0 {
                main = edited;
            }
        }
        Ok(main)
    }
}
