//! Which file holds what, and how models are loaded from their files.

use serde::de::DeserializeOwned;

use super::{
    Environment, Folder, ItemPath, McpServer, Protocol, Scripts, WorkspaceError, disk::FileReader,
    keys_of, parse_toml,
};

pub(super) const MANIFEST: &str = "workspace.toml";
pub(super) const REQUESTS: &str = "requests";
pub(super) const ENVIRONMENTS: &str = "environments";
pub(super) const MCP_SERVERS: &str = "mcp-servers";
pub(crate) const AGENT_MARKS: &str = "agent-marks";
pub(super) const FOLDER_FILE: &str = "_folder.toml";
pub(super) const SCRIPT_SUFFIXES: [&str; 2] = [".pre.js", ".test.js"];

/// The names at the top of a workspace that the format owns. Free-form writes stay out of them.
pub const OWNED_NAMES: [&str; 9] = [
    MANIFEST,
    REQUESTS,
    ENVIRONMENTS,
    MCP_SERVERS,
    "specs",
    "mocks",
    "flows",
    "assistant",
    AGENT_MARKS,
];

impl ItemPath {
    /// A folder's directory, or a request's files without their suffixes, relative to the workspace.
    pub fn location(&self) -> String {
        if self.is_root() {
            REQUESTS.to_owned()
        } else {
            format!("{REQUESTS}/{self}")
        }
    }

    /// The TOML file of the request here, relative to the workspace.
    pub(crate) fn request_file(&self, protocol: Protocol) -> String {
        format!("{REQUESTS}/{self}.{}.toml", protocol.suffix())
    }

    /// The `_folder.toml` of the folder here, relative to the workspace.
    pub(crate) fn folder_file(&self) -> String {
        format!("{}/{FOLDER_FILE}", self.location())
    }

    /// What the names of a folder's scripts start with.
    pub(super) fn folder_stem(&self) -> String {
        format!("{}/_folder", self.location())
    }
}

/// `<directory>/<slug>.toml`, for a slug that is one plain name.
pub(super) fn slug_file(directory: &str, slug: &str) -> Result<String, WorkspaceError> {
    Ok(format!("{directory}/{}.toml", ItemPath::root().join(slug)?))
}

pub(super) fn load<T: DeserializeOwned>(
    source: &mut impl FileReader,
    file: &str,
) -> Result<Option<T>, WorkspaceError> {
    let text = source.text(file)?;
    let parse = |text: String| match keys_of(file) {
        Some(keys) => keys.parse(file, &text),
        None => parse_toml(file, &text),
    };
    text.map(parse).transpose()
}

pub(super) fn load_scripts(
    source: &mut impl FileReader,
    stem: &str,
) -> Result<Scripts, WorkspaceError> {
    let [pre, test] = SCRIPT_SUFFIXES.map(|suffix| source.script(&format!("{stem}{suffix}")));
    Ok(Scripts {
        pre: pre?,
        test: test?,
    })
}

/// A directory without `_folder.toml` is a folder named after its slug.
pub(super) fn load_folder(
    source: &mut impl FileReader,
    path: &ItemPath,
) -> Result<Folder, WorkspaceError> {
    if path.depth() == super::path::MAX_DEPTH {
        return Err(WorkspaceError::invalid(
            path.location(),
            super::path::TOO_DEEP,
        ));
    }
    let mut folder: Folder = load(source, &path.folder_file())?.unwrap_or_default();
    name_after(&mut folder.name, path.slug());
    folder.scripts = load_scripts(source, &path.folder_stem())?;
    Ok(folder)
}

pub(super) fn load_environment(
    source: &mut impl FileReader,
    slug: &str,
) -> Result<Option<Environment>, WorkspaceError> {
    let mut found: Option<Environment> = load(source, &slug_file(ENVIRONMENTS, slug)?)?;
    if let Some(environment) = &mut found {
        slug.clone_into(&mut environment.slug);
        name_after(&mut environment.name, slug);
    }
    Ok(found)
}

pub(super) fn load_mcp_server(
    source: &mut impl FileReader,
    slug: &str,
) -> Result<Option<McpServer>, WorkspaceError> {
    let mut found: Option<McpServer> = load(source, &slug_file(MCP_SERVERS, slug)?)?;
    if let Some(server) = &mut found {
        slug.clone_into(&mut server.slug);
        name_after(&mut server.name, slug);
    }
    Ok(found)
}

pub(super) fn name_after(name: &mut String, slug: &str) {
    if name.is_empty() {
        slug.clone_into(name);
    }
}
