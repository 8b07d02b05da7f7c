//! What a request checks in its response, and what it keeps of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::{is_default, is_true, keyword_schema, keywords, terse, text, yes};

/// One check of a response.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = terse, inline)]
#[non_exhaustive]
pub struct Assertion {
    /// What is looked at.
    pub target: Target,
    /// The header's name, for [`Target::Header`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// A JSONPath, for [`Target::Json`] and [`Target::Message`], or an XPath for [`Target::Xml`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: String,
    /// An event or topic filter, for the targets of sessions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on: String,
    /// How it is compared.
    pub check: Check,
    /// What it is compared with, a template; empty where the check needs nothing.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "text")]
    pub expected: String,
    /// What results call it, in place of its parts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub label: String,
    /// A disabled check is kept, but not run.
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    #[schemars(skip)]
    pub enabled: bool,
}

impl Assertion {
    /// An enabled check with no header name or path.
    pub fn new(target: Target, check: Check, expected: impl Into<String>) -> Self {
        Self {
            target,
            name: String::new(),
            path: String::new(),
            on: String::new(),
            check,
            expected: expected.into(),
            label: String::new(),
            enabled: true,
        }
    }
}

keywords! {
    /// The part of a response that an [`Assertion`] looks at.
    Target {
        /// The status code.
        Status = "status",
        /// One header.
        Header = "header",
        /// What a JSONPath finds in the body.
        Json = "json",
        /// What an XPath finds in the body.
        Xml = "xml",
        /// The body as text.
        Body = "body",
        /// The duration in milliseconds.
        Time = "time",
        /// The body's size in bytes.
        Size = "size",
        /// The body, against a JSON Schema.
        Schema = "schema",
        /// The `errors` of a GraphQL response.
        GraphqlErrors = "graphql-errors",
        /// Whether an MCP call failed, and how.
        McpError = "mcp-error",
        /// An MCP result, against the tool's output schema.
        McpOutputSchema = "mcp-output-schema",
        /// The response, against its OpenAPI operation.
        Openapi = "openapi",
        /// The status of a gRPC call.
        GrpcStatus = "grpc-status",
        /// The messages that a session received.
        Message = "message",
        /// How many messages a session received.
        MessageCount = "message-count",
        /// How the peer closed a session.
        Close = "close",
    } else Unknown
}
keyword_schema!(Target);

keywords! {
    /// How an [`Assertion`] compares.
    Check {
        /// The same text, or the same number.
        Equals = "equals",
        /// The opposite of `equals`.
        NotEquals = "not-equals",
        /// Holds the expected value.
        Contains = "contains",
        /// The opposite of `contains`.
        NotContains = "not-contains",
        /// A smaller number.
        LessThan = "less-than",
        /// A smaller or equal number.
        AtMost = "at-most",
        /// A greater number.
        GreaterThan = "greater-than",
        /// A greater or equal number.
        AtLeast = "at-least",
        /// Is there.
        Exists = "exists",
        /// Is not there.
        NotExists = "not-exists",
        /// Matches a regular expression anywhere.
        Matches = "matches",
        /// Has a JSON type.
        IsType = "is-type",
        /// Equals one of several values, separated by commas.
        IsOneOf = "is-one-of",
        /// No value occurs twice.
        IsUnique = "is-unique",
        /// The values are in order: `asc` by default, or `desc`.
        IsSorted = "is-sorted",
        /// Is valid under a schema.
        MatchesSchema = "matches-schema",
    } else Unknown
}
keyword_schema!(Check);

impl Check {
    /// Whether it is a `not-` form.
    pub(crate) fn is_negated(self) -> bool {
        matches!(self, Self::NotEquals | Self::NotContains | Self::NotExists)
    }
}

/// A value of the response that is kept in a variable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = terse, inline)]
#[non_exhaustive]
pub struct Capture {
    /// The variable's name.
    pub variable: String,
    /// Where the value is.
    pub from: CaptureSource,
    /// A JSONPath or XPath, or the name of a header, cookie or form field.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: String,
    /// An event or topic filter, for the sources of sessions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on: String,
    /// Where the variable lives.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scope: CaptureScope,
    /// Whether the value is a secret.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret: bool,
    /// A disabled capture is kept, but not run.
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    #[schemars(skip)]
    pub enabled: bool,
}

impl Capture {
    /// An enabled capture into a plain variable of the active environment.
    pub fn new(variable: impl Into<String>, from: CaptureSource, path: impl Into<String>) -> Self {
        Self {
            variable: variable.into(),
            from,
            path: path.into(),
            on: String::new(),
            scope: CaptureScope::default(),
            secret: false,
            enabled: true,
        }
    }
}

keywords! {
    /// The part of a response that a [`Capture`] reads.
    CaptureSource {
        /// A JSON body.
        Json = "json",
        /// A form-encoded body.
        Form = "form",
        /// A MessagePack body.
        Msgpack = "msgpack",
        /// An XML body.
        Xml = "xml",
        /// A header.
        Header = "header",
        /// A cookie that the response sets.
        Cookie = "cookie",
        /// The status code.
        Status = "status",
        /// The whole body.
        Body = "body",
        /// The first message of a session in which the path finds something.
        Message = "message",
        /// The last such message.
        LastMessage = "last-message",
    } else Unknown
}
keyword_schema!(CaptureSource, except Msgpack);

keywords! {
    /// Where a captured variable lives.
    #[derive(Default)]
    CaptureScope {
        /// In the active environment.
        #[default]
        Environment = "environment",
        /// In the workspace.
        Workspace = "workspace",
    }
}
keyword_schema!(CaptureScope);
