//! Groups of requests that say the same about hosts and secrets, so that one is read for all.
//!
//! Most requests of a folder differ only in their paths, bodies and checks. What is remembered is
//! which stamps of files belong together, and nothing of the files' content. Each scan takes every
//! stamp anew, and reads one request of each group and all that it does not recognize.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::addresses::start_of;
use super::texts::{own_credentials, references, templates};
use super::written::recognized_in;
use crate::graphql::is_graphql;
use crate::home::StateDir;
use crate::lock;
use crate::template::has_token;
use crate::workspace::{
    ChangeSet, ItemPath, Place, Request, RequestKind, StampedRequest, Workspace, in_parallel,
    stem_of,
};

const FILE: &str = "request-groups.json";
/// The file is written anew once that would spare reading so many requests.
const MIN_SPARED: usize = 64;

/// A request that was read, first among the paths of all that are like it.
pub(super) type Group = (Arc<Request>, Vec<StampedRequest>);

/// The groups of the last scan.
#[derive(Default)]
pub(crate) struct RequestGroups {
    /// Where they are kept for later processes.
    directory: Option<StateDir>,
    stamps: Mutex<Option<Vec<Vec<u64>>>>,
}

impl RequestGroups {
    pub fn new(directory: Option<StateDir>) -> Self {
        Self {
            directory,
            stamps: Mutex::default(),
        }
    }

    /// Sorts `requests` into groups. One whose files `changes` touch is a group of its own.
    pub(super) fn read(
        &self,
        workspace: &Workspace,
        requests: Vec<StampedRequest>,
        changes: &ChangeSet,
    ) -> Vec<Group> {
        let touched = changes
            .files()
            .iter()
            .filter_map(|it| it.path.rsplit('/').next());
        let touched: HashSet<_> = touched.map(stem_of).collect();
        let is_touched = |it: &StampedRequest| touched.contains(stem_of(it.path.slug()));
        let mut waiting = self.recognize(requests, is_touched);
        let (mut groups, mut places, mut spared) = (Vec::<Group>::new(), HashMap::new(), 0);
        while !waiting.is_empty() {
            let read = in_parallel(&waiting, |members| {
                let first = &members[0];
                let (request, is_stamped) = workspace.read_stamped(first)?;
                let likeness = likeness(&first.path, &request).filter(|_| !is_touched(first));
                Some((request, is_stamped, likeness))
            });
            for (mut members, read) in std::mem::take(&mut waiting).into_iter().zip(read) {
                if !matches!(read, Some((_, true, Some(_)))) {
                    // It cannot speak for the others.
                    waiting.extend(members.drain(1..).map(|it| vec![it]));
                    members[0].stamp = None;
                }
                let Some((request, is_stamped, likeness)) = read else {
                    continue;
                };
                let place = likeness.map(|it| *places.entry(it).or_insert(groups.len()));
                match place.and_then(|place| groups.get_mut(place)) {
                    Some((_, earlier)) => {
                        spared += usize::from(is_stamped);
                        earlier.append(&mut members);
                    }
                    None => groups.push((request, members)),
                }
            }
        }
        self.remember(&groups, spared >= MIN_SPARED);
        groups
    }

    /// `requests` in the groups that they were last seen in, or else alone.
    fn recognize(
        &self,
        requests: Vec<StampedRequest>,
        is_touched: impl Fn(&StampedRequest) -> bool,
    ) -> Vec<Vec<StampedRequest>> {
        let stored = || self.directory.as_ref()?.read(FILE).ok();
        let mut known = lock(&self.stamps);
        let known = known.get_or_insert_with(|| stored().unwrap_or_default());
        let mut places = HashMap::with_capacity(requests.len());
        for (place, stamps) in known.iter().enumerate() {
            places.extend(stamps.iter().map(|stamp| (*stamp, place)));
        }
        let mut groups: Vec<_> = known.iter().map(|_| Vec::new()).collect();
        for request in requests {
            match request.stamp.and_then(|it| places.get(&it)) {
                Some(place) if !is_touched(&request) => groups[*place].push(request),
                _ => groups.push(vec![request]),
            }
        }
        groups.retain(|members| !members.is_empty());
        groups
    }

    fn remember(&self, groups: &[Group], is_worth_saving: bool) {
        let stamps = groups
            .iter()
            .map(|(_, members)| Vec::from_iter(members.iter().filter_map(|it| it.stamp)));
        let stamps: Vec<_> = stamps.filter(|it| it.len() > 1).collect();
        if let Some(directory) = self.directory.as_ref().filter(|_| is_worth_saving) {
            // Without the file, the next process only takes longer.
            directory.write(FILE, &stamps).ok();
        }
        *lock(&self.stamps) = Some(stamps);
    }
}

/// All that the index and the marks read of a request, unless its own path or whole address matters there.
fn likeness(path: &ItemPath, request: &Request) -> Option<String> {
    let Request {
        url,
        auth,
        variables,
        scripts,
        ..
    } = request;
    let is_plain = matches!(request.kind, RequestKind::Http(_))
        && request.captures.is_empty()
        && !variables.iter().any(|it| it.secret)
        && !is_graphql(request);
    let texts = is_plain.then(|| templates(request))?;
    let used = references(texts.iter().copied().chain([&**url]));
    let written = (
        own_credentials(request, &texts),
        recognized_in(&request.headers, url),
    );
    let mut slots = request.templates();
    slots.retain(|it| {
        it.text.contains("$response") || it.place == Place::Expected && has_token(it.text)
    });
    let compared = Vec::from_iter(
        slots
            .iter()
            .map(|it| (it.place == Place::Expected, it.text)),
    );
    let place = (path.parent()?, start_of(url));
    let scripts = (&scripts.pre, &scripts.test);
    serde_json::to_string(&(place, used, compared, written, auth, variables, scripts)).ok()
}
