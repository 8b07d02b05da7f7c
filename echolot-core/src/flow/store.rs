//! Flow files in a workspace.

use super::{Block, Flow, Input, Offer, Wire};
use crate::workspace::{Draft, Keys, WorkspaceError, WorkspaceReader, pick};

const DIRECTORY: &str = "flows";
const SUFFIX: &str = ".flow.toml";

const BLOCK: Keys = Keys {
    more: &["color"],
    confusions: &[(
        &["disabled", "enabled", "skip"],
        "switch a block off with `paused = true`",
    )],
    ..Keys::list::<Block>()
};

pub(super) fn file_of(slug: &str) -> String {
    format!("{DIRECTORY}/{slug}{SUFFIX}")
}

/// The flow with this slug, and the text of its file.
pub(super) fn read(
    workspace: &WorkspaceReader,
    slug: &str,
) -> Result<(Flow, String), WorkspaceError> {
    let text = workspace.read_text(file_of(slug))?.unwrap_or_default();
    Ok((parse(slug, &text)?, text))
}

fn parse(slug: &str, text: &str) -> Result<Flow, WorkspaceError> {
    let mut flow: Flow = Flow::KEYS.parse(file_of(slug), text)?;
    flow.slug = slug.to_owned();
    Ok(flow)
}

impl Flow {
    /// The slug of the flow whose `[mcp]` table names this tool, permitted or not.
    pub fn slug_of_tool(workspace: &WorkspaceReader, tool: &str) -> Option<String> {
        let name_of = |slug: &str| Self::load(workspace, slug).ok()?.tool_name();
        let mut slugs = Self::slugs(workspace).ok()?.into_iter();
        slugs.find(|slug| name_of(slug).as_deref() == Some(tool))
    }

    pub(crate) const KEYS: &'static Keys = &Keys {
        more: &["groups", "notes"],
        tables: &[
            ("mcp", &Keys::table::<Offer>()),
            ("inputs", &Keys::list::<Input>()),
            ("blocks", &BLOCK),
            ("wires", &Keys::list::<Wire>()),
        ],
        confusions: &[
            (&["edges", "connections", "links"], "did you mean `wires`?"),
            (&["steps", "nodes"], "did you mean `blocks`?"),
            (&["settings"], "write [blocks.settings]"),
        ],
        top_only: &["inputs", "blocks", "wires"],
        ..Keys::table::<Self>()
    };

    /// The slugs of the workspace's flows, sorted. No file is parsed.
    pub fn slugs(workspace: &WorkspaceReader) -> Result<Vec<String>, WorkspaceError> {
        workspace.slugs(DIRECTORY, SUFFIX)
    }

    /// The slug of the flow with this slug or, in any letter case, this display name.
    pub fn locate(
        workspace: &WorkspaceReader,
        slug_or_name: &str,
    ) -> Result<String, WorkspaceError> {
        let wanted = slug_or_name
            .strip_suffix(SUFFIX)
            .map_or(slug_or_name, |file| file.rsplit('/').next().unwrap_or(file));
        let name = |slug: &str| Some(read(workspace, slug).ok()?.0.name);
        Ok(pick("flow", wanted, &Self::slugs(workspace)?, name)?.to_owned())
    }

    /// The flow with this slug or display name, unchecked.
    pub fn load(workspace: &WorkspaceReader, slug_or_name: &str) -> Result<Self, WorkspaceError> {
        Ok(read(workspace, &Self::locate(workspace, slug_or_name)?)?.0)
    }

    /// As [`load`](Self::load), to be changed in `draft`.
    pub fn edit(draft: &mut Draft, slug_or_name: &str) -> Result<Self, WorkspaceError> {
        let slug = Self::locate(draft.workspace(), slug_or_name)?;
        parse(&slug, &draft.read_text(file_of(&slug))?.unwrap_or_default())
    }

    /// Saves the flow. One whose slug is empty is new, and gets a free slug from its name.
    pub fn save(&mut self, draft: &mut Draft) -> Result<(), WorkspaceError> {
        if self.slug.is_empty() {
            self.slug = draft.free_slug(DIRECTORY, &self.name, SUFFIX);
        }
        draft.save_toml(self.file(), self)
    }

    /// Its file, relative to the workspace.
    pub fn file(&self) -> String {
        file_of(&self.slug)
    }
}
