//! Keys and files that nothing reads.

use aho_corasick::AhoCorasick;

use super::{Place, Validator};
use crate::workspace::{Content, ItemPath, WorkspaceError, in_parallel, keys_of};

impl Validator<'_> {
    pub(super) fn unread<'p>(
        &mut self,
        folders: impl Iterator<Item = &'p ItemPath>,
        items: &[(&ItemPath, &Content)],
    ) -> Result<(), WorkspaceError> {
        let workspace = self.engine.workspace();
        let mut strays = workspace.strays_beside_requests()?;
        for folder in folders {
            strays.extend(workspace.strays_in(folder)?);
        }
        for error in strays.iter().filter_map(|stray| stray.error()) {
            self.found.problem(Place::InMessage, error);
        }
        strays.retain(|stray| stray.mistake.is_none());

        // A body, an upload or a `$file` is no stray: some file names it.
        let names = strays
            .iter()
            .map(|it| it.file.rsplit('/').next().unwrap_or(""));
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        names.dedup();
        let search = AhoCorasick::new(&names)
            .map_err(|error| WorkspaceError::invalid(workspace.root(), error.to_string()))?;
        let named_in = |text: &str| -> Vec<&str> {
            let hits = search.find_overlapping_iter(text);
            hits.map(|hit| names[hit.pattern().as_usize()]).collect()
        };
        let read = in_parallel(&self.files, |(file, keys)| {
            let text = workspace.read_text(file).ok()??;
            Some((keys.or(keys_of(file))?.unknown(&text), named_in(&text)))
        });
        let mut named = std::collections::HashSet::new();
        for ((file, _), (unknown, names)) in (self.files.iter())
            .zip(read)
            .filter_map(|(file, read)| Some((file, read?)))
        {
            named.extend(names);
            for (line, note) in unknown {
                self.found
                    .note(Place::File(&format!("{file}:{line}")), note);
            }
        }
        for (_, content) in items {
            if let Content::Request(request) = content
                && let Some((_, text)) = crate::run::names::text_of(request)
            {
                named.extend(named_in(text));
            }
        }
        for stray in &strays {
            let name = stray.file.rsplit('/').next().unwrap_or("");
            // The request that names a body may be one that did not load.
            if named.contains(name) || (name.contains(".body.") && !self.all_loaded) {
                continue;
            }
            let note = if name.contains(".body.") {
                "no request sends this body; name it as `file` under [body]"
            } else {
                "nothing reads this file"
            };
            self.found.note(Place::File(&stray.file), note);
        }
        Ok(())
    }
}
