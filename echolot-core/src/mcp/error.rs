//! Why an MCP server gave no answer.

/// How the problem of a 401 begins.
pub(super) const UNAUTHORIZED: &str = "it answered HTTP 401 Unauthorized";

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
    /// Whether it is a 401, after which a renewed or newer sign-in can be tried.
    pub(crate) has_other_token: bool,
}

impl McpError {
    pub(crate) fn new(server: &str, problem: impl Into<String>) -> Self {
        let (server, problem) = (server.to_owned(), problem.into());
        Self {
            server,
            problem,
            has_other_token: false,
        }
    }

    pub(crate) fn is_unauthorized(&self) -> bool {
        self.problem.starts_with(UNAUTHORIZED)
    }
}
