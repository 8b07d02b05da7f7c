//! The content of workspace files as plain data.

mod assertion;
mod auth;
mod container;
mod entry;
pub(crate) mod fields;
mod grpc;
mod manifest;
mod mcp_server;
mod mqtt;
mod request;
mod settings;
mod sockets;
mod templates;

pub use assertion::{Assertion, Capture, CaptureScope, CaptureSource, Check, Target};
pub use auth::{Auth, KeyPlace, OAuth2};
pub use container::{Environment, Folder, Scripts};
pub use entry::{Pair, Variable};
pub use fields::UnknownWord;
pub use grpc::{Compression, GrpcCall};
pub use manifest::{Certificate, Manifest, Proxy, ProxyMode};
pub use mcp_server::{McpOAuth, McpServer, McpTransport};
pub use mqtt::{Mqtt, MqttMessage, MqttSubscription, MqttVersion, MqttWill, Qos};
pub use request::{
    GraphQl, GraphQlTransport, Http, McpCall, McpTarget, Part, Protocol, Request, RequestBody,
    RequestKind, Syntax, Upload,
};
pub use settings::{Dialect, HttpVersion, Settings};
pub use sockets::{Emit, SocketIo, SocketIoVersion, SocketMessage, WebSocket};
#[cfg(feature = "scripts")]
pub(crate) use templates::strings_of;
pub(crate) use templates::strings_of_mut;
pub use templates::{Place, Slot};
