//! What is particular to a gRPC request.

use serde::{Deserialize, Serialize};

use super::fields::{is_default, keywords};
use super::{Request, RequestKind};

/// A call to a method of a gRPC service. The request's headers are its metadata.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct GrpcCall {
    /// The `.proto` file that describes the service: absolute, or relative to the workspace.
    /// Without one, the server's reflection is asked.
    pub proto: Option<String>,
    /// Directories with the files that it imports, where they are not beside or above it.
    #[serde(skip_serializing_if = "is_default")]
    pub import_paths: Vec<String>,
    /// The service, with its package.
    pub service: String,
    /// The method.
    pub rpc: String,
    /// The message as JSON text, or an array of them for a method that takes a stream.
    pub message: String,
    /// The milliseconds after which both sides give the call up.
    pub deadline_ms: Option<u64>,
    /// How the messages are packed that are sent.
    pub compression: Compression,
}

keywords! {
    /// How the messages of a gRPC call are packed.
    #[derive(Default)]
    Compression {
        /// Not at all.
        #[default]
        None = "none",
        /// With gzip.
        Gzip = "gzip",
        /// With deflate.
        Deflate = "deflate",
    }
}

impl GrpcCall {
    /// A call to `package.Service/Method`, which may also be written with a dot for the slash.
    pub fn new(method: &str, message: impl Into<String>) -> Self {
        let mut call = Self {
            message: message.into(),
            ..Self::default()
        };
        call.set_method(method);
        call
    }

    /// Sets the service and the method from `package.Service/Method`.
    pub(crate) fn set_method(&mut self, method: &str) {
        let method = method.trim().trim_start_matches('/');
        let (service, rpc) = method.rsplit_once(['/', '.']).unwrap_or(("", method));
        (self.service, self.rpc) = (service.to_owned(), rpc.to_owned());
    }

    /// `package.Service/Method`.
    pub fn method(&self) -> String {
        format!("{}/{}", self.service, self.rpc)
    }
}

impl Request {
    /// A gRPC call to the server at `url`.
    pub fn grpc(name: impl Into<String>, url: impl Into<String>, call: GrpcCall) -> Self {
        Self {
            name: name.into(),
            url: url.into(),
            kind: RequestKind::Grpc(call),
            ..Self::default()
        }
    }
}
