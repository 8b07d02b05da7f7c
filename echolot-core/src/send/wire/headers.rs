//! The headers that the engine adds to any request.

pub(crate) const USER_AGENT: (&str, &str) =
    ("User-Agent", concat!("echolot/", env!("CARGO_PKG_VERSION")));
pub(crate) const ACCEPT: (&str, &str) = ("Accept", "*/*");
pub(crate) const ACCEPT_ENCODING: (&str, &str) = ("Accept-Encoding", "gzip, deflate, br, zstd");

/// Whether a header is one that the engine adds to any request.
pub fn is_routine_header(name: &str, value: &str) -> bool {
    name == "Content-Length" || [USER_AGENT, ACCEPT, ACCEPT_ENCODING].contains(&(name, value))
}
