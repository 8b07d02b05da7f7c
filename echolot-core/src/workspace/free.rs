//! Files of any kind that an agent or a flow names: exports, notes, reports.

use super::layout::{MANIFEST, OWNED_NAMES};
use super::{Draft, WorkspaceError};

impl Draft {
    /// Like [`write`](Self::write), but never to a hidden path or one that the format owns.
    /// Returns the path as changes name it.
    pub fn write_free(
        &mut self,
        path: &str,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<String, WorkspaceError> {
        let relative = self.workspace().relative(path)?;
        // Many file systems ignore case, and some fold `ſ` and the like to plain letters too.
        let folded = relative.to_uppercase().to_lowercase();
        let top = folded.split('/').next().unwrap_or_default();
        let problem = if folded.split('/').any(|part| part.starts_with('.')) {
            "hidden files are not written"
        } else if OWNED_NAMES.contains(&top) || folded.split('/').any(|part| part == MANIFEST) {
            "it belongs to the workspace's own files; choose a place such as exports/"
        } else {
            return self.write(&relative, bytes).map(|()| relative);
        };
        Err(WorkspaceError::bad_path(path, problem))
    }
}
