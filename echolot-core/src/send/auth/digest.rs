//! HTTP digest auth: the answer to a server's challenge.

use http_auth::{DigestClient, PasswordParams};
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
    let parameters = PasswordParams {
        username,
        password,
        uri: &outgoing.url[Position::BeforePath..],
        method: outgoing.method.as_str(),
        body: body.in_memory().filter(|_| !outgoing.payload.has_file()),
    };
    client.respond(&parameters).ok()
}
