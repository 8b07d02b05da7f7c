//! Reads the files that a script's `require` asks for. `script/js/packages.js` decides which.

use std::path::Path;

use super::host::{Answer, State};
use crate::send::resolve::SendContext;
use crate::workspace::read_text;

/// The largest file that `require` loads.
const MAX_MODULE_BYTES: u64 = 16 << 20;

impl State {
    /// The text of the file at `name`, from the nearest folder's `modules` directory.
    pub fn module(&mut self, context: &SendContext, name: &str) -> Answer {
        let (engine, mut folders) = (&context.engine, context.resolved.folders.iter());
        let directory = folders.find_map(|(_, folder)| folder.modules.as_deref());
        let path = Path::new(directory.unwrap_or_default()).join(name);
        let is_module = [".js", ".cjs", ".json"].iter().any(|it| name.ends_with(it));
        let found = std::fs::metadata(engine.workspace().root().join(&path));
        let Some(found) = found.ok().filter(|it| is_module && it.is_file()) else {
            return Ok(None);
        };
        // Outside the workspace, the rules for files refuse what is hidden. pnpm links to `.pnpm`.
        let root = engine.workspace().root();
        let real = root.join(&path).canonicalize().unwrap_or_default();
        let mut inside = real.strip_prefix(root).into_iter().flatten();
        if inside.any(|it| it.as_encoded_bytes().starts_with(b".") && it != ".pnpm") {
            return Err(format!(
                "{name} is hidden, and require loads no hidden file"
            ));
        } else if found.len() > MAX_MODULE_BYTES {
            let limit = MAX_MODULE_BYTES >> 20;
            return Err(format!(
                "{name} is larger than the {limit} MB that require loads"
            ));
        }
        let file = if engine.view().is_none() {
            context.access().workspace_file(&path.to_string_lossy())
        } else if engine.shared.marks.had_file(&found) {
            engine.workspace().confine(&path)
        } else {
            return Err(format!(
                "{name} was written or changed after this session began, and runs for an agent only in a new session"
            ));
        };
        let text = file.and_then(|file| read_text(&file));
        let text = text.map_err(|error| error.to_string())?;
        if name.ends_with(".json") {
            self.taint.body(text.clone().into());
        } else if !name.contains("node_modules/") {
            self.written.push_str(&text);
            self.taint.plain(text.clone());
        }
        Ok(Some(text))
    }
}
