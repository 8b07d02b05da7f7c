//! Which parts of a run may go side by side.

use std::ops::Range;

use crate::workspace::ItemPath;

/// A part of a run, which starts when the one before it has ended.
pub(super) enum Stage {
    /// The requests at these places, one after the other.
    InOrder(Range<usize>),
    /// Sibling folders, each with the places of its requests.
    SideBySide(Vec<(ItemPath, Range<usize>)>),
}

/// The stages for `requests`, each with its place in the run. Folders that follow each other go
/// side by side, and a request between them waits for those before it. A folder that stands alone
/// is looked into.
pub(super) fn stages(requests: &[(usize, &ItemPath)]) -> Vec<Stage> {
    let mut stages = Vec::new();
    add(requests, 1, &mut stages);
    stages
}

fn add(requests: &[(usize, &ItemPath)], depth: usize, stages: &mut Vec<Stage>) {
    let folder = |(_, path): &(usize, &ItemPath)| path.ancestors().find(|it| it.depth() == depth);
    let places = |part: &[(usize, &ItemPath)]| part[0].0..part[part.len() - 1].0 + 1;
    for part in requests.chunk_by(|a, b| folder(a).is_some() == folder(b).is_some()) {
        let siblings = part.chunk_by(|a, b| folder(a) == folder(b));
        let folders: Vec<_> = siblings
            .filter_map(|it| Some((folder(&it[0])?, places(it))))
            .collect();
        match (folders.len(), stages.last_mut()) {
            (0, Some(Stage::InOrder(earlier))) => earlier.end = places(part).end,
            (0, _) => stages.push(Stage::InOrder(places(part))),
            (1, _) => add(part, depth + 1, stages),
            _ => stages.push(Stage::SideBySide(folders)),
        }
    }
}
