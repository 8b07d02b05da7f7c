//! The address that imported requests begin with.

use url::Url;

use crate::spec::Spec;
use crate::spec::operation::server_urls;

/// Where a mock listens unless told otherwise.
const LOCAL_SERVER: &str = "http://127.0.0.1:4010";

impl Spec {
    /// The same spec, known to describe the API at `base`, whatever servers it lists.
    pub(crate) fn found_at(mut self, base: Url) -> Self {
        self.found_at = Some(base);
        self
    }

    /// The API's address without a closing slash. `source` is where the spec was fetched from.
    pub(super) fn base_url(&self, source: Option<&str>) -> String {
        let source = self
            .found_at
            .clone()
            .or(source.and_then(|url| Url::parse(url).ok()));
        let is_source = |server: &String| {
            let server = Url::parse(server).ok();
            server
                .zip(source.as_ref())
                .is_some_and(|(server, source)| server.origin() == source.origin())
        };
        let listed = server_urls(self.document().root()).find(is_source);
        let server = self.server().unwrap_or_default();
        let address = match (listed, &self.found_at, &source) {
            (Some(listed), ..) => listed,
            (_, Some(base), _) => base.origin().ascii_serialization() + &self.path_at(base),
            _ if server.contains("://") => server,
            (.., Some(url)) => (url.join(if server.is_empty() { "/" } else { &server }))
                .map_or(server, String::from),
            _ if server.starts_with("//") => format!("https:{server}"),
            _ => format!("{LOCAL_SERVER}{}", self.base_path()),
        };
        address.trim_end_matches('/').to_owned()
    }

    /// The path of `base` where the spec's base path and its operations do not already say it.
    fn path_at(&self, base: &Url) -> String {
        let (given, own) = (base.path().trim_end_matches('/'), self.base_path());
        let is_inside = |operation: &crate::spec::Operation| {
            format!("{own}{}/", operation.path).starts_with(&format!("{given}/"))
        };
        if self.operations().iter().any(is_inside) {
            own
        } else if given.ends_with(&own) {
            given.to_owned()
        } else {
            format!("{given}{own}")
        }
    }
}
