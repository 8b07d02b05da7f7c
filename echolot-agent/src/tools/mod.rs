//! The built-in tools: a folder for each toolset, and one table of them all.

#[cfg(feature = "history")]
pub(crate) mod history;

mod environments;
#[cfg(feature = "scripts")]
mod flows;
#[cfg(feature = "mcp")]
mod mcp_servers;
#[cfg(feature = "specs")]
mod mocks;
mod requests;
mod responses;
mod saved;
#[cfg(feature = "specs")]
mod specs;
mod variables;
mod workspace;

use echolot_core::hint::Hint;
use echolot_core::tool::AnyTool;
use echolot_core::workspace::WorkspaceReader;
#[cfg(feature = "specs")]
pub(crate) use mocks::with_mock_log;
pub(crate) use requests::item_line;
pub(crate) use workspace::free_entries;
#[cfg(feature = "scripts")]
pub(crate) use {
    requests::{CodeArgs, OpenRequest, RunCode, auth_advice},
    responses::whole_response,
    workspace::masked_file,
};

/// The toolset that every session has.
pub(crate) const REQUESTS: &str = "requests";

/// A row of [`TOOLSETS`].
pub(crate) struct BuiltIn {
    /// What `--toolsets` calls it.
    pub(crate) name: &'static str,
    /// A few words from which a model with a small window knows when to open it.
    pub(crate) about: &'static str,
    pub(crate) tools: ToolSource,
}

/// Where a toolset's tools come from.
pub(crate) enum ToolSource {
    /// They are always the same.
    Fixed(fn() -> Vec<AnyTool>),
    /// They follow the workspace, and are looked up again for each listing.
    #[allow(
        dead_code,
        reason = "unused when the features that have such tools are off"
    )]
    Found(fn(&WorkspaceReader, &crate::gate::Trust) -> Vec<AnyTool>),
}

/// Every toolset, in the order that a model sees them.
pub(crate) const TOOLSETS: &[BuiltIn] = &[
    BuiltIn {
        name: REQUESTS,
        about: "list, send, edit and run requests",
        tools: ToolSource::Fixed(requests::tools),
    },
    BuiltIn {
        name: "workspace",
        about: "search and replace; folders, variables, scripts, files, GraphQL schemas; move, delete, import",
        tools: ToolSource::Fixed(workspace::tools),
    },
    BuiltIn {
        name: "environments",
        about: "list and edit environments",
        tools: ToolSource::Fixed(environments::tools),
    },
    #[cfg(feature = "history")]
    BuiltIn {
        name: "history",
        about: "find, open and compare earlier sends",
        tools: ToolSource::Fixed(history::tools),
    },
    #[cfg(feature = "specs")]
    BuiltIn {
        name: "specs",
        about: "read, lint and edit OpenAPI specs, to and from requests",
        tools: ToolSource::Fixed(specs::tools),
    },
    #[cfg(feature = "specs")]
    BuiltIn {
        name: "mocks",
        about: "save, start and stop mock servers",
        tools: ToolSource::Fixed(mocks::tools),
    },
    #[cfg(feature = "mcp")]
    BuiltIn {
        name: "mcp-servers",
        about: "add, list and call MCP servers",
        tools: ToolSource::Fixed(mcp_servers::tools),
    },
    #[cfg(feature = "scripts")]
    BuiltIn {
        name: "flow-editing",
        about: "build and try multi-step flows; why one failed",
        tools: ToolSource::Fixed(flows::editing_tools),
    },
    #[cfg(feature = "scripts")]
    BuiltIn {
        name: "flows",
        about: "run the flows that the user offers",
        tools: ToolSource::Found(flows::offered_tools),
    },
];

/// A line that says how the user runs something without the assistant, if the frontend has a way.
fn user_command(hint: Hint<'_>) -> String {
    match hint.to_string() {
        how if how.is_empty() => how,
        how => format!("\n[The user runs it{how}.]"),
    }
}
