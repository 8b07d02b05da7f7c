//! HTTP digest auth: the answer to a server's challenge.

use http_auth::digest::{Algorithm, Qop};
use http_auth::{DigestClient, PasswordParams};
use sha2::Digest;
use url::Position;

use crate::exchange::Response;
use crate::send::wire::Outgoing;

/// The `Authorization` value that `response` asks for, if it is a digest challenge we can meet.
pub(super) fn answer(
    username: &str,
    password: &str,
    outgoing: &Outgoing,
    response: &Response,
) -> Option<String> {
    let lines = response
        .headers
        .get_all("www-authenticate")
        .filter(|_| response.status == 401);
    let mut challenges = lines.flat_map(http_auth::parse_challenges).flatten();
    let mut client = challenges.find_map(|challenge| DigestClient::try_from(&challenge).ok())?;
    let body = outgoing.payload.preview();
    let covered = body
        .in_memory()
        .filter(|_| !(client.qop() & Qop::Auth || outgoing.payload.has_file()));
    // For `auth-int` the library hashes what it is given as it is, and RFC 7616 wants the body's hash.
    let body_hash = covered.and_then(|body| match client.algorithm() {
        Algorithm::Md5 => Some(hex::encode(md5::Md5::digest(body))),
        Algorithm::Sha256 => Some(hex::encode(sha2::Sha256::digest(body))),
        Algorithm::Sha512Trunc256 => Some(hex::encode(sha2::Sha512_256::digest(body))),
        _ => None,
    });
    let parameters = PasswordParams {
        username,
        password,
        uri: &outgoing.url[Position::BeforePath..],
        method: outgoing.method.as_str(),
        body: body_hash.as_ref().map(String::as_bytes),
    };
    client.respond(&parameters).ok()
}
