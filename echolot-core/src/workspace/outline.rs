//! What a file of any kind means for a workspace, for judging a change to it.

use std::path::PathBuf;

use super::{
    Auth, Capture, Environment, Folder, Manifest, McpServer, Pair, Protocol, Settings, Variable,
    WorkspaceError, WorkspaceReader, disk,
    layout::{ENVIRONMENTS, FOLDER_FILE, MANIFEST, MCP_SERVERS, OWNED_NAMES, REQUESTS},
    parse_toml,
    request_file::RequestFile,
};

/// What a file is, going by its path in any letter case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Manifest,
    Environment,
    McpServer,
    Folder,
    Request,
    /// A request's body, or a GraphQL query.
    Text,
    /// Code that runs with a request or in a mock.
    Script,
    Flow,
    Other,
}

impl Role {
    pub fn of(path: &str) -> Self {
        // Through upper case, which also folds the `ſ` that some file systems take for an `s`.
        let path = path.to_uppercase().to_lowercase();
        let (top, name) = (
            path.split('/').next(),
            path.rsplit('/').next().unwrap_or_default(),
        );
        match top.unwrap_or_default() {
            MANIFEST => Self::Manifest,
            ENVIRONMENTS if name.ends_with(".toml") => Self::Environment,
            MCP_SERVERS if name.ends_with(".toml") => Self::McpServer,
            "flows" if name.ends_with(".toml") => Self::Flow,
            REQUESTS | "mocks" if name.ends_with(".js") => Self::Script,
            REQUESTS if name == FOLDER_FILE => Self::Folder,
            REQUESTS if Protocol::of_file(name).is_some() => Self::Request,
            REQUESTS if name.contains(".body.") => Self::Text,
            top if top != "specs" && name.ends_with(".graphql") => Self::Text,
            _ => Self::Other,
        }
    }

    /// Whether its text is filled in and sent.
    pub fn holds_templates(self) -> bool {
        !matches!(self, Self::Script | Self::Other)
    }
}

/// The parts of a file that bear on credentials and on an agent's reach.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub variables: Vec<Variable>,
    pub auth: Auth,
    /// Headers, form fields, parameters and process variables.
    pub pairs: Vec<Pair>,
    /// Addresses, bodies and arguments, which may hold named fields.
    pub texts: Vec<String>,
    /// Files that are read when it is sent.
    pub files: Vec<String>,
    pub captures: Vec<Capture>,
    pub settings: Settings,
    pub protected: bool,
    pub agent_tools: bool,
    /// It is a flow with an `[mcp]` table.
    pub offered: bool,
}

impl Outline {
    pub fn of(path: &str, text: &str) -> Result<Self, WorkspaceError> {
        let mut outline = Self::default();
        match Role::of(path) {
            Role::Manifest => outline.variables = parse_toml::<Manifest>(path, text)?.variables,
            Role::Environment => {
                let environment: Environment = parse_toml(path, text)?;
                outline.variables = environment.variables;
                outline.protected = environment.protected;
            }
            Role::Folder => {
                let folder: Folder = parse_toml(path, text)?;
                outline.variables = folder.variables;
                outline.auth = folder.auth;
                outline.agent_tools = folder.agent_tools;
            }
            Role::McpServer => {
                let server: McpServer = parse_toml(path, text)?;
                let oauth = server
                    .oauth
                    .map(|oauth| Pair::new("client-secret", oauth.client_secret));
                outline.pairs = [
                    server.headers,
                    server.environment,
                    oauth.into_iter().collect(),
                ]
                .concat();
                outline.texts = [vec![server.url], server.arguments].concat();
            }
            Role::Request => outline = Self::of_request(parse_toml(path, text)?),
            Role::Text => outline.texts.push(text.to_owned()),
            Role::Flow => {
                outline.offered = parse_toml::<toml::Table>(path, text)?.contains_key("mcp");
            }
            Role::Script | Role::Other => {}
        }
        Ok(outline)
    }

    fn of_request(file: RequestFile) -> Self {
        let variables = file.variables().to_vec();
        let body = file.body.unwrap_or_default();
        let parts = body
            .parts
            .iter()
            .map(|part| Pair::new(&part.name, &part.value));
        let messages = file.messages.into_iter();
        let uploads = file.uploads.into_iter().map(|upload| upload.path);
        let files = body.parts.iter().filter_map(|part| part.file.clone());
        Self {
            variables,
            auth: file.auth,
            pairs: [
                file.headers,
                file.disabled_params,
                file.disabled_form_fields,
                parts.collect(),
            ]
            .concat(),
            texts: [
                Some(file.url),
                file.arguments,
                file.graphql_variables,
                file.message,
                file.socket_auth,
                file.will.map(|it| it.payload),
                file.connection_params,
            ]
            .into_iter()
            .flatten()
            .chain(messages.flat_map(|it| [it.text, it.payload]))
            .chain(file.emits.into_iter().map(|it| it.arguments))
            .collect(),
            files: files
                .chain(uploads)
                .chain(body.stream_from)
                .chain(file.proto)
                .chain(file.import_paths)
                .collect(),
            captures: file.captures,
            settings: file.settings,
            ..Self::default()
        }
    }
}

/// Every string of a TOML file, or the whole text of another.
pub(crate) fn strings_in(path: &str, text: &str) -> Result<Vec<String>, WorkspaceError> {
    if Role::of(path) == Role::Text {
        return Ok(vec![text.to_owned()]);
    }
    let (mut strings, mut waiting) = (Vec::new(), vec![parse_toml::<toml::Value>(path, text)?]);
    while let Some(value) = waiting.pop() {
        match value {
            toml::Value::String(text) => strings.push(text),
            toml::Value::Array(values) => waiting.extend(values),
            toml::Value::Table(table) => waiting.extend(table.into_iter().map(|(_, value)| value)),
            _ => {}
        }
    }
    Ok(strings)
}

impl WorkspaceReader {
    /// What the symbolic links among the format's own files point to.
    pub(crate) fn link_targets(&self) -> Vec<PathBuf> {
        let mut links = Vec::new();
        for name in OWNED_NAMES.iter().filter(|name| **name != "specs") {
            let place = self.root().join(name);
            if self.confine(name).is_ok() {
                disk::links_below(&place, &mut links);
            }
            links.extend(place.is_symlink().then_some(place));
        }
        links
            .iter()
            .filter_map(|link| self.confine(link).ok())
            .collect()
    }
}
