//! HTTP digest auth: the answer to a server's challenge.

use http_auth::digest::{Algorithm, Qop};
use http_auth::{ChallengeRef, DigestClient, ParamValue, PasswordParams};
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
    let challenges = lines.flat_map(http_auth::parse_challenges).flatten();
    let digests = challenges.filter(|it| it.scheme.eq_ignore_ascii_case("digest"));
    let mut clients: Vec<_> = digests.map(client_for).collect();
    clients.sort_by_key(Result::is_err);
    let (mut client, algorithm) = clients.into_iter().next()?.inspect_err(warn).ok()?;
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
    let answer = client.respond(&parameters).inspect_err(warn).ok()?;
    // The server gets its own spelling back, as it does from curl.
    let field = |name: &str| format!(", algorithm={name}");
    Some(answer.replace(&field(&standard_spelling(algorithm)), &field(algorithm)))
}

/// The client for a challenge, and the algorithm as the server spells it.
fn client_for(challenge: ChallengeRef<'_>) -> Result<(DigestClient, &str), String> {
    let is_algorithm = |name: &str| name.eq_ignore_ascii_case("algorithm");
    let given = challenge.params.iter().find(|(name, _)| is_algorithm(name));
    let given = given.map_or("MD5", |(_, value)| value.as_escaped());
    let standard = standard_spelling(given);
    let mut challenge: ChallengeRef<'_> = challenge;
    challenge.params.retain(|(name, _)| !is_algorithm(name));
    (challenge.params).push(("algorithm", ParamValue::try_from_escaped(&standard)?));
    Ok((DigestClient::try_from(&challenge)?, given))
}

fn standard_spelling(algorithm: &str) -> String {
    algorithm.to_ascii_uppercase().replace("-SESS", "-sess")
}

fn warn(problem: &impl std::fmt::Display) {
    tracing::warn!("the server's digest challenge cannot be answered: {problem}");
}
