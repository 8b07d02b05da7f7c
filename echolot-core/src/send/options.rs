//! The network settings of an engine.

use crate::workspace::{Certificate, HttpVersion, Proxy};

/// Settings for every send of an engine.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NetworkOptions {
    /// Seconds for an exchange whose request sets no `timeout`. 0 is no limit.
    pub timeout: f64,
    /// Seconds of listening to a stream whose request sets no `stream-limit`. 0 is to its end.
    pub listen: f64,
    /// Whether `listen` ends any body of no stated length, and not only one that looks like a stream.
    pub listen_to_any_body: bool,
    /// Accepts any server certificate.
    pub insecure: bool,
    /// Sends no automatic headers.
    pub raw: bool,
    /// Sends a variable that is not defined as it is written, with a warning.
    pub allow_unresolved: bool,
    /// Follows no redirect, whatever the request says.
    pub ignore_redirects: bool,
    /// The protocol, in place of each request's.
    pub http_version: Option<HttpVersion>,
    /// The proxy, in place of the workspace's.
    pub proxy: Option<Proxy>,
    /// Authorities to trust besides the workspace's, and a client certificate in place of its
    /// own. They apply to every host, and their paths are taken as they are.
    pub certificate: Certificate,
}

impl Default for NetworkOptions {
    fn default() -> Self {
        Self {
            timeout: 60.0,
            listen: 10.0,
            listen_to_any_body: false,
            insecure: false,
            raw: false,
            allow_unresolved: false,
            ignore_redirects: false,
            http_version: None,
            proxy: None,
            certificate: Certificate::default(),
        }
    }
}
