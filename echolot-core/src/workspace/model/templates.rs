//! The one list of the texts in a model that are templates.
//!
//! Every struct is taken apart without `..`, so a new field does not compile until it is either
//! listed here or named as no template.

use serde_json::Value;

use super::{
    Assertion, Auth, Capture, Emit, GraphQl, GrpcCall, Http, McpCall, McpOAuth, McpServer,
    McpTarget, McpTransport, Mqtt, MqttMessage, MqttSubscription, MqttWill, OAuth2, Pair, Part,
    Request, RequestBody, RequestKind, SocketIo, SocketMessage, Upload, Variable, WebSocket,
};

/// What a template is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The HTTP method, or the service and method of a gRPC call.
    Method,
    /// The address.
    Url,
    /// A header's name or value.
    Header,
    /// The name or value of a query parameter that is switched off.
    Parameter,
    /// A text body, a form field, a part, a GraphQL query or its variables, or the arguments or
    /// resource of an MCP call.
    Body,
    /// The path of a file to send.
    File,
    /// A key of `[auth]` that goes to the request's own host.
    Auth,
    /// A key of OAuth 2 that names the authorization server or goes to it.
    OAuthClient,
    /// The command, an argument, the directory or a process variable of an MCP server.
    Program,
    /// A variable's value.
    Variable,
    /// The value that a check or a stop condition expects, or the path of a check or a capture.
    Expected,
}

/// One template of a model. `T` is `&String` for reading and `&mut String` for changing it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot<T> {
    /// What it is for.
    pub place: Place,
    /// Whether a send uses it. A disabled entry is kept, but not used.
    pub(crate) enabled: bool,
    /// The template.
    pub text: T,
}

/// Writes the lists once for shared and once for mutable access.
macro_rules! templates {
    ($(#[$doc:meta])* $name:ident, $strings:ident $(, $mut:tt)?) => {
        impl Request {
            $(#[$doc])*
            pub fn $name(&$($mut)? self) -> Vec<Slot<&$($mut)? String>> {
                let Self {
                    url, headers, disabled_params, disabled_form_fields, variables, assertions,
                    auth, settings, kind,
                    name: _, docs: _, spec_operation: _, spec: _, captures, scripts: _,
                    tags: _, teardown: _,
                } = self;
                let mut all = Vec::new();
                add(&mut all, Place::Url, true, [url]);
                for Pair { name, value, enabled } in headers {
                    add(&mut all, Place::Header, *enabled, [name, value]);
                }
                for (place, pairs) in [(Place::Parameter, disabled_params), (Place::Body, disabled_form_fields)] {
                    for Pair { name, value, enabled: _ } in pairs {
                        add(&mut all, place, false, [name, value]);
                    }
                }
                match kind {
                    RequestKind::Http(Http { method, body }) => {
                        add(&mut all, Place::Method, true, [method]);
                        match body {
                            Some(RequestBody::Text { text, syntax: _ }) => add(&mut all, Place::Body, true, [text]),
                            Some(RequestBody::File { path }) => add(&mut all, Place::File, true, [path]),
                            Some(RequestBody::Multipart(parts)) => {
                                for Part { name, value, file, content_type, enabled } in parts {
                                    add(&mut all, Place::Body, *enabled, [name, value]);
                                    add(&mut all, Place::Body, *enabled, content_type);
                                    add(&mut all, Place::File, *enabled, file);
                                }
                            }
                            None => {}
                        }
                    }
                    RequestKind::GraphQl(GraphQl {
                        query, variables, connection_params, uploads,
                        shared_query: _, operation: _, schema: _, transport: _, persisted_queries: _, batch: _,
                    }) => {
                        add(&mut all, Place::Body, true, [query, variables, connection_params]);
                        for Upload { path, variable: _ } in uploads {
                            add(&mut all, Place::File, true, [path]);
                        }
                    }
                    RequestKind::Mcp(McpCall { target, arguments, server: _ }) => {
                        let takes_arguments = !matches!(target, McpTarget::Resource(_));
                        add(&mut all, Place::Body, takes_arguments, [arguments]);
                        if let McpTarget::Resource(uri) = target {
                            add(&mut all, Place::Body, true, [uri]);
                        }
                    }
                    RequestKind::WebSocket(WebSocket { subprotocols, messages }) => {
                        add(&mut all, Place::Header, true, subprotocols);
                        for SocketMessage { text, enabled, name: _, binary: _ } in messages {
                            add(&mut all, Place::Body, *enabled, [text]);
                        }
                    }
                    RequestKind::SocketIo(SocketIo { path, namespace, auth, emits, version: _ }) => {
                        add(&mut all, Place::Body, true, [path, namespace, auth]);
                        for Emit { event, arguments, enabled, name: _, ack: _ } in emits {
                            add(&mut all, Place::Body, *enabled, [event, arguments]);
                        }
                    }
                    RequestKind::Grpc(GrpcCall {
                        proto, import_paths, service, rpc, message, deadline_ms: _, compression: _,
                    }) => {
                        add(&mut all, Place::Method, true, [service, rpc]);
                        add(&mut all, Place::Body, true, [message]);
                        add(&mut all, Place::File, true, proto);
                        add(&mut all, Place::File, true, import_paths);
                    }
                    RequestKind::Mqtt(Mqtt {
                        client_id, will, subscriptions, messages, version: _, clean_start: _, keep_alive: _,
                    }) => {
                        add(&mut all, Place::Body, true, [client_id]);
                        if let Some(MqttWill { topic, payload, qos: _, retain: _ }) = will {
                            add(&mut all, Place::Body, true, [topic, payload]);
                        }
                        for MqttSubscription { filter, enabled, qos: _, no_local: _ } in subscriptions {
                            add(&mut all, Place::Body, *enabled, [filter]);
                        }
                        for MqttMessage { topic, payload, content_type, enabled, name: _, qos: _, retain: _ } in messages {
                            add(&mut all, Place::Body, *enabled, [topic, payload, content_type]);
                        }
                    }
                }
                all.extend(auth.$name());
                for Variable { value, enabled, name: _, secret: _, json: _, fallback: _ } in variables {
                    add(&mut all, Place::Variable, *enabled, [value]);
                }
                for Assertion { expected, path, enabled, target: _, name: _, on: _, check: _, label: _ } in assertions {
                    add(&mut all, Place::Expected, *enabled, [expected]);
                    add(&mut all, Place::Expected, *enabled, path.contains("{{").then_some(path));
                }
                for Capture { path, enabled, variable: _, from: _, on: _, scope: _, secret: _ } in captures {
                    add(&mut all, Place::Expected, *enabled, path.contains("{{").then_some(path));
                }
                add(&mut all, Place::Expected, true, [&$($mut)? settings.stop_when_equals]);
                all
            }
        }

        impl Auth {
            $(#[$doc])*
            pub fn $name(&$($mut)? self) -> Vec<Slot<&$($mut)? String>> {
                let mut all = Vec::new();
                match self {
                    Self::Inherit | Self::None => {}
                    Self::SignIn { scheme, request: _ } => all.extend(scheme.$name()),
                    Self::Basic { username, password } => add(&mut all, Place::Auth, true, [username, password]),
                    Self::Bearer { token, prefix } => add(&mut all, Place::Auth, true, [token, prefix]),
                    Self::ApiKey { name, value, place: _ } => add(&mut all, Place::Auth, true, [name, value]),
                    Self::OAuth2(oauth) => {
                        let OAuth2 {
                            token_url, client_id, client_secret, scope, audience, header_prefix, other,
                            grant: _, client_authentication: _,
                        } = &$($mut)? **oauth;
                        add(&mut all, Place::Auth, true, header_prefix);
                        add(&mut all, Place::OAuthClient, true, [token_url, client_id, client_secret, scope, audience]);
                        for (_, value) in other {
                            add(&mut all, Place::OAuthClient, true, $strings(value));
                        }
                    }
                    Self::Other { fields, kind: _ } => {
                        for (_, value) in fields {
                            add(&mut all, Place::Auth, true, $strings(value));
                        }
                    }
                }
                all
            }
        }

        impl McpServer {
            $(#[$doc])*
            pub fn $name(&$($mut)? self) -> Vec<Slot<&$($mut)? String>> {
                let Self {
                    transport, url, command, arguments, working_directory, headers, environment, oauth,
                    slug: _, name: _,
                } = self;
                let (mut all, is_http) = (Vec::new(), *transport == McpTransport::Http);
                add(&mut all, Place::Url, is_http, [url]);
                for Pair { name, value, enabled } in headers {
                    add(&mut all, Place::Header, is_http && *enabled, [name, value]);
                }
                for Pair { value, enabled, name: _ } in environment {
                    add(&mut all, Place::Program, !is_http && *enabled, [value]);
                }
                add(&mut all, Place::Program, !is_http, arguments);
                add(&mut all, Place::Program, !is_http, [command, working_directory]);
                if let Some(McpOAuth { client_id, client_secret, scope, redirect_uri }) = oauth {
                    add(&mut all, Place::OAuthClient, is_http, [client_id, client_secret, scope, redirect_uri]);
                }
                all
            }
        }

        /// Every string in `value`, at any depth.
        #[allow(clippy::into_iter_on_ref, reason = "one text serves both kinds of reference")]
        pub(crate) fn $strings(value: &$($mut)? Value) -> Vec<&$($mut)? String> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.into_iter().flat_map($strings).collect(),
                Value::Object(fields) => fields.into_iter().flat_map(|(_, it)| $strings(it)).collect(),
                _ => Vec::new(),
            }
        }
    };
}

templates! {
    /// Every text of its own that is filled in, also where it is empty or switched off.
    templates, strings_of
}
templates! {
    /// The same texts as [`templates`](Self::templates), to change them.
    templates_mut, strings_of_mut, mut
}

fn add<T>(all: &mut Vec<Slot<T>>, place: Place, enabled: bool, texts: impl IntoIterator<Item = T>) {
    all.extend(texts.into_iter().map(|text| Slot {
        place,
        enabled,
        text,
    }));
}

impl Request {
    /// The texts of its enabled checks and captures that may hold variables. A send fills them in
    /// once the response is there.
    pub(crate) fn judging_texts(&self) -> impl Iterator<Item = &str> {
        let checks = self.assertions.iter().filter(|it| it.enabled);
        let captures = self.captures.iter().filter(|it| it.enabled);
        (checks.flat_map(|it| [&*it.expected, &it.path])).chain(captures.map(|it| &*it.path))
    }
}
