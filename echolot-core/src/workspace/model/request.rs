//! A saved request, with the text of its sibling files.

use serde::{Deserialize, Serialize};

use super::{
    Assertion, Auth, Capture, GrpcCall, Mqtt, Pair, Scripts, Settings, SocketIo, Variable,
    WebSocket,
    fields::{is_default, is_true, keyword_schema, keywords, text, yes},
};

/// A request as the user wrote it: its texts are templates.
///
/// Its serde form is a snapshot with the body inside and without scripts, not the workspace's file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Request {
    /// The display name.
    pub name: String,
    /// Markdown.
    #[serde(skip_serializing_if = "is_default")]
    pub docs: String,
    /// The address with its enabled query parameters. MCP calls have none.
    pub url: String,
    /// The operation that it stands for, such as `GET /books/{isbn}`.
    #[serde(skip_serializing_if = "is_default")]
    pub spec_operation: Option<String>,
    /// The spec for its `openapi` checks, where that is not its folder's.
    #[serde(skip_serializing_if = "is_default")]
    pub spec: Option<String>,
    /// Labels by which a run selects it. It also has those of its folders.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// Whether a run sends it last, also after a failure or an interruption.
    #[serde(skip_serializing_if = "is_default")]
    pub teardown: bool,
    /// Headers, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<Pair>,
    /// Query parameters that are switched off.
    #[serde(skip_serializing_if = "is_default")]
    pub disabled_params: Vec<Pair>,
    /// Form fields that are switched off.
    #[serde(skip_serializing_if = "is_default")]
    pub disabled_form_fields: Vec<Pair>,
    /// Variables for this request alone.
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Vec<Variable>,
    /// Checks of the response.
    #[serde(skip_serializing_if = "is_default")]
    pub assertions: Vec<Assertion>,
    /// Values to keep from the response.
    #[serde(skip_serializing_if = "is_default")]
    pub captures: Vec<Capture>,
    /// Its own auth, or [`Auth::Inherit`].
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Auth,
    /// How it is sent.
    #[serde(skip_serializing_if = "is_default")]
    pub settings: Settings,
    /// The protocol, and what is particular to it.
    pub kind: RequestKind,
    /// `<slug>.pre.js` and `<slug>.test.js`.
    #[serde(skip)]
    pub scripts: Scripts,
}

impl Request {
    /// An HTTP request without a body.
    pub fn http(
        name: impl Into<String>,
        method: impl Into<String>,
        url: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            url: url.into(),
            kind: RequestKind::Http(Http {
                method: method.into(),
                body: None,
            }),
            ..Self::default()
        }
    }

    /// A call to an MCP server.
    pub fn mcp(name: impl Into<String>, call: McpCall) -> Self {
        Self {
            name: name.into(),
            kind: RequestKind::Mcp(call),
            ..Self::default()
        }
    }

    /// A session with the MQTT broker at `url`.
    pub fn mqtt(name: impl Into<String>, url: impl Into<String>, session: Mqtt) -> Self {
        Self {
            name: name.into(),
            url: url.into(),
            kind: RequestKind::Mqtt(session),
            ..Self::default()
        }
    }

    /// A request from the parts of a command line or a tool call. Without a method it is a GET,
    /// or a POST if it has a body. The kind of body follows from `Content-Type` or from its text.
    pub fn adhoc(
        method: Option<&str>,
        url: &str,
        headers: Vec<Pair>,
        body: Option<String>,
    ) -> Self {
        let method = method
            .unwrap_or(if body.is_some() { "POST" } else { "GET" })
            .to_owned();
        let declared = headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case("content-type"));
        let body = body.map(|text| RequestBody::Text {
            syntax: Syntax::infer(declared.map(|header| header.value.as_str()), &text),
            text,
        });
        Self {
            url: url.to_owned(),
            headers,
            kind: RequestKind::Http(Http { method, body }),
            ..Self::default()
        }
    }

    /// What a listing shows before the name: the HTTP method, or the kind, such as `GQL`.
    pub fn label(&self) -> String {
        match &self.kind {
            RequestKind::Http(http) => http.method.clone(),
            other => other.protocol().suffix().to_uppercase(),
        }
    }
}

/// What is particular to a request's protocol.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RequestKind {
    /// `.req.toml`.
    Http(Http),
    /// `.gql.toml`.
    GraphQl(GraphQl),
    /// `.mcp.toml`.
    Mcp(McpCall),
    /// `.grpc.toml`.
    Grpc(GrpcCall),
    /// `.ws.toml`.
    WebSocket(WebSocket),
    /// `.sio.toml`.
    SocketIo(SocketIo),
    /// `.mqtt.toml`.
    Mqtt(Mqtt),
}

impl Default for RequestKind {
    fn default() -> Self {
        Self::Http(Http::default())
    }
}

impl RequestKind {
    /// The protocol alone.
    pub fn protocol(&self) -> Protocol {
        match self {
            Self::Http(_) => Protocol::Http,
            Self::GraphQl(_) => Protocol::GraphQl,
            Self::Mcp(_) => Protocol::Mcp,
            Self::Grpc(_) => Protocol::Grpc,
            Self::WebSocket(_) => Protocol::WebSocket,
            Self::SocketIo(_) => Protocol::SocketIo,
            Self::Mqtt(_) => Protocol::Mqtt,
        }
    }
}

keywords! {
    /// The protocol of a request, which its file's name tells.
    Protocol {
        /// HTTP, event streams included.
        Http = "http",
        /// GraphQL.
        GraphQl = "graphql",
        /// A call to an MCP server.
        Mcp = "mcp",
        /// gRPC.
        Grpc = "grpc",
        /// WebSocket.
        WebSocket = "websocket",
        /// Socket.IO.
        SocketIo = "socketio",
        /// MQTT.
        Mqtt = "mqtt",
    }
}

impl Protocol {
    /// The part of the file's name between the slug and `.toml`.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Http => "req",
            Self::GraphQl => "gql",
            Self::WebSocket => "ws",
            Self::SocketIo => "sio",
            Self::Mcp | Self::Grpc | Self::Mqtt => self.as_str(),
        }
    }

    /// The slug and protocol in a file name such as `borrow-book.req.toml`.
    pub fn of_file(name: &str) -> Option<(&str, Self)> {
        let (slug, suffix) = name.strip_suffix(".toml")?.rsplit_once('.')?;
        let protocol = Self::ALL.iter().find(|known| known.suffix() == suffix)?;
        Some((slug, *protocol))
    }
}

/// The method and body of an HTTP request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Http {
    /// Any token.
    pub method: String,
    /// What is sent along.
    pub body: Option<RequestBody>,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            method: "GET".to_owned(),
            body: None,
        }
    }
}

/// The body of an HTTP request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RequestBody {
    /// Text, kept in a sibling file.
    Text {
        /// What kind of text.
        syntax: Syntax,
        /// The template.
        text: String,
    },
    /// A file that is read at each send.
    File {
        /// Absolute, or relative to the workspace.
        path: String,
    },
    /// `multipart/form-data`.
    Multipart(Vec<Part>),
}

keywords! {
    /// The kind of a text body.
    Syntax {
        /// JSON.
        Json = "json",
        /// XML.
        Xml = "xml",
        /// Plain text.
        Text = "text",
        /// HTML.
        Html = "html",
        /// A GraphQL document.
        GraphQl = "graphql",
        /// Form fields, which are encoded when they are sent.
        Form = "form",
    }
}
keyword_schema!(Syntax);

impl Syntax {
    /// The `Content-Type` that is sent unless the request has its own.
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Xml => "application/xml",
            Self::Text => "text/plain",
            Self::Html => "text/html",
            Self::GraphQl => "application/graphql",
            Self::Form => "application/x-www-form-urlencoded",
        }
    }

    /// What follows `<slug>.body.` in the sibling's name.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Form => "form.txt",
            other => other.as_str(),
        }
    }

    /// The syntax of a body with this `Content-Type`. Without one, text that looks like JSON,
    /// XML or a form is taken for it.
    pub fn infer(content_type: Option<&str>, text: &str) -> Self {
        let Some(content_type) = content_type else {
            let text = text.trim_start();
            return match text.as_bytes() {
                [b'{', b'{', ..] => Self::Text,
                [b'{' | b'[', ..] => Self::Json,
                [b'<', ..] => Self::Xml,
                _ if is_form(text) => Self::Form,
                _ => Self::Text,
            };
        };
        let essence = content_type.split(';').next().unwrap_or_default();
        match essence
            .trim()
            .to_ascii_lowercase()
            .rsplit(['/', '+'])
            .next()
        {
            Some("json") => Self::Json,
            Some("xml") => Self::Xml,
            Some("html") => Self::Html,
            Some("graphql") => Self::GraphQl,
            Some("x-www-form-urlencoded") => Self::Form,
            _ => Self::Text,
        }
    }
}

/// Whether `text` is like `a=1&b=2`.
fn is_form(text: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
    let is_field = |field: &str| field.split_once('=').is_some_and(|(name, _)| is_name(name));
    !text.contains('\n') && text.split('&').all(is_field)
}

/// One part of a multipart body.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Part {
    /// The field's name.
    pub name: String,
    /// The text of a part that is no file.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "text")]
    pub value: String,
    /// The file to send: absolute, or relative to the workspace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// Its type. Absent: by the file's extension, and none for text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
    /// A disabled part is kept, but not sent.
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    pub enabled: bool,
}

/// The operation of a GraphQL request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct GraphQl {
    /// The document, from the sibling file or from `shared_query`.
    pub query: String,
    /// A `.graphql` file that several requests use, relative to the workspace.
    pub shared_query: Option<String>,
    /// The name of the operation to run.
    pub operation: Option<String>,
    /// The operation's variables as JSON text; empty for none.
    pub variables: String,
    /// The schema's file in `specs/`.
    pub schema: Option<String>,
    /// How it travels.
    pub transport: GraphQlTransport,
    /// The JSON object that opens a WebSocket connection; empty for none.
    #[serde(skip_serializing_if = "is_default")]
    pub connection_params: String,
    /// Sends the query's hash first, and the query only on a miss.
    pub persisted_queries: bool,
    /// Sends all named operations in one array.
    pub batch: bool,
    /// Files that go into variables.
    pub uploads: Vec<Upload>,
}

keywords! {
    /// How a GraphQL operation travels.
    #[derive(Default)]
    GraphQlTransport {
        /// As a JSON body.
        #[default]
        Post = "post",
        /// In the query string.
        Get = "get",
        /// Over `graphql-transport-ws`.
        WebSocket = "websocket",
    }
}

/// A file for a GraphQL variable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Upload {
    /// The variable, such as `cover` or `scans.0`.
    pub variable: String,
    /// The file, relative to the workspace.
    pub path: String,
}

/// A call to one of the workspace's MCP servers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct McpCall {
    /// The server's slug in `mcp-servers/`.
    pub server: String,
    /// What is called.
    pub target: McpTarget,
    /// The arguments as JSON text; empty for none.
    pub arguments: String,
}

impl McpTarget {
    /// The one of these that is given and not blank; `None` for none or several.
    pub fn one_of(
        tool: Option<String>,
        resource: Option<String>,
        prompt: Option<String>,
    ) -> Option<Self> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let targets = [
            given(tool).map(Self::Tool),
            given(resource).map(Self::Resource),
            given(prompt).map(Self::Prompt),
        ];
        let mut targets = targets.into_iter().flatten();
        targets.next().filter(|_| targets.next().is_none())
    }
}

/// What an [`McpCall`] asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum McpTarget {
    /// A tool, by name.
    Tool(String),
    /// A resource, by URI.
    Resource(String),
    /// A prompt, by name.
    Prompt(String),
    /// Any JSON-RPC method.
    Method(String),
}

impl Http {
    /// An HTTP request with this method.
    pub fn new(method: impl Into<String>, body: Option<RequestBody>) -> Self {
        Self {
            method: method.into(),
            body,
        }
    }
}

impl Part {
    /// An enabled part with this text. For a file, set [`file`](Self::file).
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            file: None,
            content_type: None,
            enabled: true,
        }
    }
}

impl Upload {
    /// The file at `path`, for `variable`.
    pub fn new(variable: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            variable: variable.into(),
            path: path.into(),
        }
    }
}

impl McpCall {
    /// A call to the server with this slug, with `arguments` as JSON text.
    pub fn new(server: impl Into<String>, target: McpTarget, arguments: impl Into<String>) -> Self {
        Self {
            server: server.into(),
            target,
            arguments: arguments.into(),
        }
    }
}
