//! How an exchange ended, in the terms of its protocol.

use std::fmt;

use super::GrpcStatus;

/// How an exchange ended. It displays as its [`code`](Self::code), and compares with one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// With this HTTP status.
    Http(u16),
    /// As an MCP call ends.
    Mcp(McpStatus),
    /// As a gRPC call ends.
    Grpc(GrpcStatus),
    /// As a server answers the opening of a connection for messages.
    Session(SessionStatus),
}

/// Whether a server accepted a connection for messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionStatus {
    /// It switched from HTTP to WebSocket. The code is 101.
    Upgraded,
    /// It accepted a connection that is not HTTP. The code is 200.
    Connected,
    /// It refused, for a reason that is like this HTTP status.
    Refused(u16),
}

/// How an MCP call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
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
            Self::Http(code) | Self::Session(SessionStatus::Refused(code)) => code,
            Self::Session(SessionStatus::Upgraded) => 101,
            Self::Session(SessionStatus::Connected) => 200,
            Self::Grpc(status) => status.http_code(),
            Self::Mcp(McpStatus::Result) => 200,
            Self::Mcp(McpStatus::ProtocolError) => 400,
            Self::Mcp(McpStatus::ToolError) => 422,
        }
    }

    /// One word for it: the name of a gRPC status, or else the code.
    pub fn brief(self) -> String {
        match self {
            Self::Grpc(status) => status.name().to_owned(),
            _ => self.to_string(),
        }
    }

    /// Whether the server did what was asked.
    pub fn is_success(self) -> bool {
        (200..300).contains(&self.code()) || self == Self::Session(SessionStatus::Upgraded)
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
            Self::Grpc(status) => status.name(),
            _ => http::StatusCode::from_u16(self.code())
                .ok()
                .and_then(|status| status.canonical_reason())
                .unwrap_or_default(),
        }
    }

    /// The status that the history stored as `code`, for a response of this `version`.
    #[cfg(feature = "history")]
    pub(crate) fn stored(code: u16, version: &str, headers: &super::Headers) -> Self {
        match (version, code) {
            ("MCP", 200) => Self::Mcp(McpStatus::Result),
            ("MCP", 400) => Self::Mcp(McpStatus::ProtocolError),
            ("MCP", 422) => Self::Mcp(McpStatus::ToolError),
            ("WebSocket" | "Socket.IO" | "MQTT", _) => Self::Session(match code {
                101 => SessionStatus::Upgraded,
                200 => SessionStatus::Connected,
                _ => SessionStatus::Refused(code),
            }),
            ("gRPC", _) => {
                let number = headers.get("grpc-status").and_then(|it| it.parse().ok());
                number.map_or(Self::Http(code), |it| {
                    Self::Grpc(GrpcStatus::from_number(it))
                })
            }
            _ => Self::Http(code),
        }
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
