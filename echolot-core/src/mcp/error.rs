//! Why an MCP server gave no answer.

/// A server could not be started, reached or understood. An error that it answers with is a
/// response instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("MCP server {server}: {problem}")]
#[non_exhaustive]
pub struct McpError {
    /// The server's name.
    pub server: String,
    /// What happened, and what to do about it.
    pub problem: String,
}

impl McpError {
    pub(crate) fn new(server: &str, problem: impl Into<String>) -> Self {
        let (server, problem) = (server.to_owned(), problem.into());
        Self { server, problem }
    }
}
