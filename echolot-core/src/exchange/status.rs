//! How an exchange ended, in the terms of its protocol.

use std::fmt;

/// How an exchange ended. It displays as its [`code`](Self::code), and compares with one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// With this HTTP status.
    Http(u16),
    /// As an MCP call ends.
    Mcp(McpStatus),
}

/// How an MCP call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum McpStatus {
    /// It has a result.
    Result,
    /// The server answered with a JSON-RPC error.
    ProtocolError,
    /// The result has `isError`.
    ToolError,
}

impl Status {
    /// The number that a `status` check, a script and the history have for it.
    pub fn code(self) -> u16 {
        match self {
            Self::Http(code) => code,
            Self::Mcp(McpStatus::Result) => 200,
            Self::Mcp(McpStatus::ProtocolError) => 400,
            Self::Mcp(McpStatus::ToolError) => 422,
        }
    }

    /// Whether the server did what was asked.
    pub fn is_success(self) -> bool {
        (200..300).contains(&self.code())
    }

    /// Whether the server refused or failed. A redirect is neither a success nor an error.
    pub fn is_error(self) -> bool {
        self.code() >= 400
    }

    /// The usual phrase for it, such as `Not Found`; empty where there is none.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Mcp(McpStatus::ProtocolError) => "JSON-RPC error",
            Self::Mcp(McpStatus::ToolError) => "tool error",
            _ => http::StatusCode::from_u16(self.code())
                .ok()
                .and_then(|status| status.canonical_reason())
                .unwrap_or_default(),
        }
    }

    /// The status that the history stored as `code`, for a response of this `version`.
    #[cfg(feature = "history")]
    pub(crate) fn stored(code: u16, version: &str) -> Self {
        let calls = [
            McpStatus::Result,
            McpStatus::ProtocolError,
            McpStatus::ToolError,
        ];
        let call = calls.map(Self::Mcp).into_iter().find(|it| *it == code);
        call.filter(|_| version == "MCP")
            .unwrap_or(Self::Http(code))
    }
}

impl PartialEq<u16> for Status {
    fn eq(&self, code: &u16) -> bool {
        self.code() == *code
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.code().fmt(f)
    }
}
