//! A request's TOML file, and the siblings that it points to.

use std::{fmt, path::Path};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{
    Assertion, Auth, Capture, Compression, Emit, GraphQl, GraphQlTransport, GrpcCall, Http,
    ItemPath, McpCall, McpTarget, MqttSubscription, MqttWill, Pair, Part, Protocol, Request,
    RequestBody, RequestKind, Settings, Syntax, Upload, Variable, WorkspaceError,
    disk::{FileReader, normalize},
    layout::{load, load_scripts, name_after},
    model::fields::is_default,
    socket_keys::MessageTable,
};

const MULTIPART: &str = "multipart";

/// The keys of all kinds of request, in the order in which they are written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct RequestFile {
    name: String,
    method: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub url: String,
    server: Option<String>,
    tool: Option<String>,
    resource: Option<String>,
    prompt: Option<String>,
    pub arguments: Option<String>,
    query_file: Option<String>,
    pub shared_query: Option<String>,
    operation: Option<String>,
    pub graphql_variables: Option<String>,
    schema: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    transport: GraphQlTransport,
    pub connection_params: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    persisted_queries: bool,
    #[serde(skip_serializing_if = "is_default")]
    batch: bool,
    pub proto: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub import_paths: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    reflection: bool,
    service: Option<String>,
    rpc: Option<String>,
    pub message: Option<String>,
    deadline_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    compression: Compression,
    #[serde(skip_serializing_if = "is_default")]
    pub subprotocols: Vec<String>,
    pub version: Option<toml::Value>,
    pub path: Option<String>,
    pub namespace: Option<String>,
    pub socket_auth: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub client_id: String,
    pub clean_start: Option<bool>,
    pub keep_alive: Option<u16>,
    spec_operation: Option<String>,
    spec: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    tags: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    teardown: bool,
    #[serde(skip_serializing_if = "is_default")]
    docs: String,
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<Pair>,
    #[serde(skip_serializing_if = "is_default")]
    pub disabled_params: Vec<Pair>,
    #[serde(skip_serializing_if = "is_default")]
    pub disabled_form_fields: Vec<Pair>,
    pub body: Option<BodyTable>,
    #[serde(skip_serializing_if = "is_default")]
    pub uploads: Vec<Upload>,
    #[serde(skip_serializing_if = "is_default")]
    pub will: Option<MqttWill>,
    #[serde(skip_serializing_if = "is_default")]
    pub subscriptions: Vec<MqttSubscription>,
    #[serde(skip_serializing_if = "is_default")]
    pub messages: Vec<MessageTable>,
    #[serde(skip_serializing_if = "is_default")]
    pub emits: Vec<Emit>,
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Auth,
    variables: Option<Variables>,
    #[serde(skip_serializing_if = "is_default")]
    assertions: Vec<Assertion>,
    #[serde(skip_serializing_if = "is_default")]
    pub captures: Vec<Capture>,
    #[serde(skip_serializing_if = "is_default")]
    pub settings: Settings,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct BodyTable {
    syntax: Option<BodySyntax>,
    file: Option<String>,
    pub stream_from: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&'static str")]
enum BodySyntax {
    Text(Syntax),
    Multipart,
}

impl TryFrom<String> for BodySyntax {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        match Syntax::ALL.iter().find(|syntax| syntax.as_str() == word) {
            Some(syntax) => Ok(Self::Text(*syntax)),
            None if word == MULTIPART => Ok(Self::Multipart),
            None => {
                let known = Syntax::ALL.iter().map(|syntax| syntax.as_str());
                let known: Vec<_> = known.chain([MULTIPART]).collect();
                let advice = match super::typo_of(&word, known.iter().copied()) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => format!("use one of {}", known.join(", ")),
                };
                Err(format!("unknown body syntax `{word}`; {advice}"))
            }
        }
    }
}

impl From<BodySyntax> for &'static str {
    fn from(syntax: BodySyntax) -> Self {
        match syntax {
            BodySyntax::Text(syntax) => syntax.as_str(),
            BodySyntax::Multipart => MULTIPART,
        }
    }
}

/// Older GraphQL requests keep their operation's variables, as a string, under the same key.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
enum Variables {
    List(Vec<Variable>),
    GraphQl(String),
}

impl<'de> Deserialize<'de> for Variables {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> de::Visitor<'de> for Either {
            type Value = Variables;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`[[variables]]` tables")
            }

            fn visit_str<E>(self, text: &str) -> Result<Variables, E> {
                Ok(Variables::GraphQl(text.to_owned()))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Variables, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Variables::List)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

/// The request of this protocol at `path`, if there is one.
pub(super) fn load_request(
    source: &mut impl FileReader,
    path: &ItemPath,
    protocol: Protocol,
) -> Result<Option<Request>, WorkspaceError> {
    let name = path.request_file(protocol);
    let Some(mut file) = load::<RequestFile>(source, &name)? else {
        return Ok(None);
    };
    let kind = file.take_kind(source, path, protocol)?;
    name_after(&mut file.name, path.slug());
    Ok(Some(Request {
        variables: file.variables().to_vec(),
        name: file.name,
        docs: file.docs,
        url: file.url,
        spec_operation: file.spec_operation,
        spec: file.spec,
        tags: file.tags,
        teardown: file.teardown,
        headers: file.headers,
        disabled_params: file.disabled_params,
        disabled_form_fields: file.disabled_form_fields,
        assertions: file.assertions,
        captures: file.captures,
        auth: file.auth,
        settings: file.settings,
        kind,
        scripts: load_scripts(source, &path.location())?,
    }))
}

/// Where the sibling called `name` of the request at `path` is.
fn sibling(path: &ItemPath, name: &str) -> Result<String, WorkspaceError> {
    let folder = path.parent().unwrap_or_default().location();
    normalize(Path::new(""), &Path::new(&folder).join(name))
}

fn shared_query(name: &str) -> Result<String, WorkspaceError> {
    if name.ends_with(".graphql") && !name.split('/').any(|part| part.starts_with('.')) {
        normalize(Path::new(""), Path::new(name))
    } else {
        let problem = "a shared query ends in .graphql, and no part of it starts with a dot";
        Err(WorkspaceError::bad_path(name, problem))
    }
}

impl RequestFile {
    pub fn variables(&self) -> &[Variable] {
        match &self.variables {
            Some(Variables::List(list)) => list,
            _ => &[],
        }
    }

    /// The file that holds the body's or the query's text.
    pub fn text_file(&self, path: &ItemPath) -> Result<Option<String>, WorkspaceError> {
        if let Some(name) = &self.shared_query {
            return shared_query(name).map(Some);
        }
        let body = self.body.as_ref().and_then(|body| body.file.as_ref());
        let name = body.or(self.query_file.as_ref());
        name.map(|name| sibling(path, name)).transpose()
    }

    fn take_kind(
        &mut self,
        source: &mut impl FileReader,
        path: &ItemPath,
        protocol: Protocol,
    ) -> Result<RequestKind, WorkspaceError> {
        let invalid =
            |problem: String| WorkspaceError::invalid(path.request_file(protocol), problem);
        let text_file = self.text_file(path);
        let text = match text_file.map_err(|error| invalid(error.to_string()))? {
            None => None,
            Some(file) => match source.text(&file)? {
                None if self.shared_query.is_none() => {
                    let problem =
                        format!("its file {file} is missing; restore it or remove the key");
                    return Err(invalid(problem));
                }
                text => text,
            },
        };
        Ok(match protocol {
            Protocol::Http => RequestKind::Http(Http {
                method: self.method.take().unwrap_or_else(|| Http::default().method),
                body: match self.body.take() {
                    Some(table) => table.into_body(text).map_err(|p| invalid(p.to_owned()))?,
                    None => None,
                },
            }),
            Protocol::GraphQl => RequestKind::GraphQl(GraphQl {
                query: match text {
                    None if self.shared_query.is_none() => {
                        let file = format!("{}.graphql", path.location());
                        source.text(&file)?.unwrap_or_default()
                    }
                    text => text.unwrap_or_default(),
                },
                shared_query: self.shared_query.take(),
                operation: self.operation.take(),
                variables: match (self.graphql_variables.take(), &self.variables) {
                    (None, Some(Variables::GraphQl(text))) => text.clone(),
                    (text, _) => text.unwrap_or_default(),
                },
                schema: self.schema.take(),
                transport: self.transport,
                connection_params: self.connection_params.take().unwrap_or_default(),
                persisted_queries: self.persisted_queries,
                batch: self.batch,
                uploads: std::mem::take(&mut self.uploads),
            }),
            Protocol::Mcp => {
                let mut targets = [
                    self.tool.take().map(McpTarget::Tool),
                    self.resource.take().map(McpTarget::Resource),
                    self.prompt.take().map(McpTarget::Prompt),
                    self.method.take().map(McpTarget::Method),
                ]
                .into_iter()
                .flatten();
                let (Some(target), None) = (targets.next(), targets.next()) else {
                    let problem = "set exactly one of `tool`, `resource`, `prompt` and `method`";
                    return Err(invalid(problem.to_owned()));
                };
                RequestKind::Mcp(McpCall {
                    server: self.server.take().unwrap_or_default(),
                    target,
                    arguments: self.arguments.take().unwrap_or_default(),
                })
            }
            Protocol::WebSocket => RequestKind::WebSocket(self.take_websocket()),
            Protocol::SocketIo => RequestKind::SocketIo(self.take_socket_io().map_err(invalid)?),
            Protocol::Grpc => RequestKind::Grpc(GrpcCall {
                proto: (self.proto.take()).filter(|it| !it.is_empty() && !self.reflection),
                import_paths: std::mem::take(&mut self.import_paths),
                service: self.service.take().unwrap_or_default(),
                rpc: self.rpc.take().unwrap_or_default(),
                message: self.message.take().unwrap_or_default(),
                deadline_ms: self.deadline_ms,
                compression: self.compression,
            }),
            Protocol::Mqtt => RequestKind::Mqtt(self.take_mqtt().map_err(invalid)?),
        })
    }

    /// The file for `request`, and the text that belongs in its [`Self::text_file`].
    pub fn new<'a>(request: &'a Request, slug: &str, old: Option<Self>) -> (Self, Option<&'a str>) {
        let unless_empty = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let unused_proto = old
            .as_ref()
            .filter(|old| old.reflection)
            .and_then(|old| old.proto.clone());
        let states_method = old.as_ref().is_none_or(|old| old.method.is_some());
        let version = old.as_ref().and_then(|old| old.version.clone());
        let mut file = Self {
            name: request.name.clone(),
            url: request.url.clone(),
            spec_operation: request.spec_operation.clone(),
            spec: request.spec.clone(),
            tags: request.tags.clone(),
            teardown: request.teardown,
            docs: request.docs.clone(),
            headers: request.headers.clone(),
            disabled_params: request.disabled_params.clone(),
            disabled_form_fields: request.disabled_form_fields.clone(),
            auth: request.auth.clone(),
            variables: (!request.variables.is_empty())
                .then(|| Variables::List(request.variables.clone())),
            assertions: request.assertions.clone(),
            captures: request.captures.clone(),
            settings: request.settings.clone(),
            ..Self::default()
        };
        let mut text = None;
        match &request.kind {
            RequestKind::Http(http) => {
                file.method = (states_method || http.method != Http::default().method)
                    .then(|| http.method.clone());
                file.body = http.body.as_ref().map(|body| BodyTable::new(body, slug));
                if let Some(RequestBody::Text { text: body, .. }) = &http.body {
                    text = Some(body.as_str());
                }
            }
            RequestKind::GraphQl(graphql) => {
                file.shared_query.clone_from(&graphql.shared_query);
                file.query_file = file
                    .shared_query
                    .is_none()
                    .then(|| format!("{slug}.graphql"));
                file.operation.clone_from(&graphql.operation);
                file.graphql_variables = unless_empty(&graphql.variables);
                file.schema.clone_from(&graphql.schema);
                file.transport = graphql.transport;
                file.connection_params = unless_empty(&graphql.connection_params);
                file.persisted_queries = graphql.persisted_queries;
                file.batch = graphql.batch;
                file.uploads.clone_from(&graphql.uploads);
                text = Some(graphql.query.as_str());
            }
            RequestKind::Mcp(call) => {
                let (key, name) = match &call.target {
                    McpTarget::Tool(name) => (&mut file.tool, name),
                    McpTarget::Resource(name) => (&mut file.resource, name),
                    McpTarget::Prompt(name) => (&mut file.prompt, name),
                    McpTarget::Method(name) => (&mut file.method, name),
                };
                *key = Some(name.clone());
                file.server = Some(call.server.clone());
                file.arguments = unless_empty(&call.arguments);
            }
            RequestKind::WebSocket(socket) => file.set_websocket(socket),
            RequestKind::SocketIo(socket) => file.set_socket_io(socket, version),
            RequestKind::Grpc(call) => {
                (file.proto, file.reflection) =
                    (call.proto.clone().or(unused_proto), call.proto.is_none());
                file.import_paths.clone_from(&call.import_paths);
                (file.service, file.rpc) = (unless_empty(&call.service), unless_empty(&call.rpc));
                file.message = unless_empty(&call.message);
                (file.deadline_ms, file.compression) = (call.deadline_ms, call.compression);
            }
            RequestKind::Mqtt(mqtt) => file.set_mqtt(mqtt, version),
        }
        (file, text)
    }
}

impl BodyTable {
    fn new(body: &RequestBody, slug: &str) -> Self {
        let mut table = Self::default();
        match body {
            RequestBody::Text { syntax, .. } => {
                table.syntax = Some(BodySyntax::Text(*syntax));
                table.file = Some(format!("{slug}.body.{}", syntax.extension()));
            }
            RequestBody::File { path } => table.stream_from = Some(path.clone()),
            RequestBody::Multipart(parts) => {
                table.syntax = Some(BodySyntax::Multipart);
                table.parts.clone_from(parts);
            }
        }
        table
    }

    fn into_body(self, text: Option<String>) -> Result<Option<RequestBody>, &'static str> {
        Ok(Some(match (self.stream_from, self.syntax, text) {
            (Some(path), _, None) => RequestBody::File { path },
            (None, Some(BodySyntax::Multipart), None) => RequestBody::Multipart(self.parts),
            (None, Some(BodySyntax::Text(syntax)), Some(text)) => {
                RequestBody::Text { syntax, text }
            }
            _ => {
                return Err(
                    "[body] needs `syntax` with `file` (the sibling that holds the text), \
                     or `stream-from`, or `syntax = \"multipart\"`",
                );
            }
        }))
    }
}
