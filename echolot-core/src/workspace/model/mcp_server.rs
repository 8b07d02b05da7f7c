//! `mcp-servers/<slug>.toml`.

use serde::{Deserialize, Serialize};

use super::{
    Pair,
    fields::{is_default, keyword_schema, keywords},
};

/// An MCP server that the workspace talks to. Empty text means that a key is not set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct McpServer {
    /// The file's name without `.toml`.
    #[serde(skip)]
    pub slug: String,
    /// The display name.
    pub name: String,
    /// How it is reached.
    pub transport: McpTransport,
    /// Its address, over HTTP.
    #[serde(skip_serializing_if = "is_default")]
    pub url: String,
    /// The program to start, over stdio.
    #[serde(skip_serializing_if = "is_default")]
    pub command: String,
    /// The program's arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub arguments: Vec<String>,
    /// Where the program starts.
    #[serde(skip_serializing_if = "is_default")]
    pub working_directory: String,
    /// Headers for every HTTP request.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<Pair>,
    /// The program's process variables.
    #[serde(skip_serializing_if = "is_default")]
    pub environment: Vec<Pair>,
    /// The OAuth client, where it is not discovered.
    #[serde(skip_serializing_if = "is_default")]
    pub oauth: Option<McpOAuth>,
}

keywords! {
    /// How an MCP server is reached.
    #[derive(Default)]
    McpTransport {
        /// Streamable HTTP.
        #[default]
        Http = "http",
        /// A child process.
        Stdio = "stdio",
    }
}
keyword_schema!(McpTransport);

/// The `[oauth]` table of an MCP server.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct McpOAuth {
    /// The client's name.
    #[serde(skip_serializing_if = "is_default")]
    pub client_id: String,
    /// The client's password.
    #[serde(skip_serializing_if = "is_default")]
    pub client_secret: String,
    /// Scopes, separated by spaces.
    #[serde(skip_serializing_if = "is_default")]
    pub scope: String,
    /// Where the browser returns to.
    #[serde(skip_serializing_if = "is_default")]
    pub redirect_uri: String,
}

impl McpServer {
    /// A server with this display name, whose address or program is yet to be set.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}
