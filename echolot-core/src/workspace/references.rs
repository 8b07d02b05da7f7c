//! Keeps what names a request right when that request moves.

use std::{borrow::Cow, path::Path, sync::LazyLock};

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use toml_edit::{
    KeyMut, Value,
    visit_mut::{self, VisitMut},
};

use super::{
    Draft, Item, ItemKind, ItemPath, Role, WorkspaceError, WorkspaceReader, decode_text,
    disk::{Disk, FileReader},
    in_parallel,
    layout::{ENVIRONMENTS, MANIFEST, MCP_SERVERS, REQUESTS},
    merge::{edit_document, replace_value},
    parse_toml,
};

/// The first argument of a `$response…` or `$request…` value.
static REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(\$(?:response|request)[A-Za-z]*\s*\(\s*['"])([^'"\\]+)"#).ok());

/// Keys whose value is a file's path in the workspace.
const FILE_KEYS: [&str; 4] = ["stream-from", "file", "path", "shared-query"];

struct Redirect<'a> {
    from: &'a Item,
    to: &'a ItemPath,
    in_flow: bool,
    changed: bool,
}

impl Redirect<'_> {
    /// Where the request at `path` is now, if it moved.
    fn moved(&self, path: &str) -> Option<String> {
        let rest = path
            .trim_matches('/')
            .strip_prefix(self.from.path.as_str())?;
        let inside = match self.from.kind {
            ItemKind::Folder => rest.starts_with('/'),
            ItemKind::Request(_) => rest.is_empty(),
        };
        inside.then(|| format!("{}{rest}", self.to))
    }

    fn template<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let follow = |found: &Captures<'_>| match self.moved(&found[2]) {
            Some(path) => format!("{}{path}", &found[1]),
            None => found[0].to_owned(),
        };
        REFERENCE
            .as_ref()
            .map_or(text.into(), |regex| regex.replace_all(text, follow))
    }

    fn setting(&self, key: &str, text: &str) -> Option<String> {
        if self.in_flow && key == "request" || key == "sign-in" {
            return self.moved(text);
        }
        let below = text.strip_prefix(REQUESTS)?.strip_prefix('/')?;
        let follows = self.from.is_folder() && FILE_KEYS.contains(&key);
        Some(format!(
            "{REQUESTS}/{}",
            self.moved(below).filter(|_| follows)?
        ))
    }

    fn replace(&mut self, value: &mut Value, text: String) {
        if value.as_str() != Some(&text) {
            replace_value(value, text.into());
            self.changed = true;
        }
    }

    /// The new text of `file`, if it names what moved. A file that does not parse is left alone.
    fn file(mut self, file: &str, text: &str) -> Option<String> {
        if !text.contains(self.from.path.as_str()) {
            return None;
        }
        if !file.ends_with(".toml") {
            return Some(self.template(text).into_owned()).filter(|new| new != text);
        }
        parse_toml::<IgnoredAny>(file, text).ok()?;
        let new = edit_document(Path::new(file), text, |table| self.visit_table_mut(table));
        new.ok().filter(|_| self.changed)
    }
}

impl VisitMut for Redirect<'_> {
    fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, item: &mut toml_edit::Item) {
        let moved = item.as_str().and_then(|text| self.setting(key.get(), text));
        match (moved, item.as_value_mut()) {
            (Some(text), Some(value)) => self.replace(value, text),
            _ => visit_mut::visit_table_like_kv_mut(self, key, item),
        }
    }

    fn visit_value_mut(&mut self, value: &mut Value) {
        match value.as_str().map(|text| self.template(text).into_owned()) {
            Some(text) => self.replace(value, text),
            None => visit_mut::visit_value_mut(self, value),
        }
    }
}

impl WorkspaceReader {
    /// The files that name a request in `item`, or `item` itself, and are no part of it.
    pub fn references_to(&self, item: &Item) -> Result<Vec<String>, WorkspaceError> {
        let elsewhere = ItemPath::root();
        let edits = self.draft().redirected(None, item, &elsewhere)?;
        let own = format!(
            "{}{}",
            item.path.location(),
            if item.is_folder() { '/' } else { '.' }
        );
        let files = edits.into_iter().map(|(file, _)| file);
        Ok(files.filter(|file| !file.starts_with(&own)).collect())
    }
}

impl Draft {
    /// Points what names `from` at `to`: in the folder `within`, or everywhere.
    pub fn redirect_references(
        &mut self,
        within: Option<&ItemPath>,
        from: &Item,
        to: &ItemPath,
    ) -> Result<(), WorkspaceError> {
        for (file, (old, new)) in self.redirected(within, from, to)? {
            if self.text(&file)? != Some(old) {
                return Err(WorkspaceError::Stale(file));
            }
            self.write_text(file, &new)?;
        }
        Ok(())
    }

    /// Each file that names `from`, with its text before and after.
    fn redirected(
        &self,
        within: Option<&ItemPath>,
        from: &Item,
        to: &ItemPath,
    ) -> Result<Vec<(String, Texts)>, WorkspaceError> {
        let mut files = self.files_below(&within.cloned().unwrap_or_default().location())?;
        if within.is_none() {
            files.push(MANIFEST.to_owned());
            for directory in [ENVIRONMENTS, MCP_SERVERS, "flows"] {
                files.extend(self.files_below(directory)?);
            }
        }
        files.retain(|file| Role::of(file).holds_templates());
        let edits = in_parallel(&files, |file| {
            let old = match self.edited.get(file) {
                Some(bytes) => decode_text(file, bytes.as_ref()?).ok()?,
                None => Disk::new(self.workspace.root()).text(file).ok()??,
            };
            let in_flow = Role::of(file) == Role::Flow;
            let new = Redirect {
                from,
                to,
                in_flow,
                changed: false,
            }
            .file(file, &old)?;
            Some((file.clone(), (old, new)))
        });
        Ok(edits.into_iter().flatten().collect())
    }
}

type Texts = (String, String);
