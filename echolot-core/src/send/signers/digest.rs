//! HTTP digest auth (RFC 7616): the answer to a server's challenge.

use std::collections::HashMap;

use percent_encoding::utf8_percent_encode;
use serde::{Deserialize, Serialize};

use super::signer::nonce;
use super::{SignError, SignRequest, Signer};
use crate::body::quoted_len;
use crate::exchange::Response;
use crate::template::COMPONENT;

/// HTTP digest auth.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Digest {
    /// The user's name.
    pub username: String,
    /// The password.
    pub password: String,
}

/// The parameters of a challenge, by their names in lower case.
type Challenge = HashMap<String, String>;

impl Signer for Digest {
    const TYPE: &str = "digest";

    /// The first request goes without, to get the challenge.
    fn sign(&self, _: &mut SignRequest<'_>) -> Result<(), SignError> {
        Ok(())
    }

    fn answer(
        &self,
        request: &mut SignRequest<'_>,
        response: &Response,
    ) -> Result<bool, SignError> {
        let mut problem = None;
        for challenge in response
            .headers
            .get_all("www-authenticate")
            .flat_map(challenges)
        {
            let algorithm = challenge
                .get("algorithm")
                .map_or("MD5".into(), |it| it.to_ascii_uppercase());
            let value = match algorithm.trim_end_matches("-SESS") {
                "MD5" => self.respond::<md5::Md5>(request, &challenge)?,
                "SHA-256" => self.respond::<sha2::Sha256>(request, &challenge)?,
                "SHA-512-256" => self.respond::<sha2::Sha512_256>(request, &challenge)?,
                _ => None,
            };
            let Some(value) = value else {
                problem.get_or_insert(algorithm);
                continue;
            };
            request.set_header("Authorization", value);
            return Ok(true);
        }
        if let Some(algorithm) = problem {
            tracing::warn!(
                "the server's digest challenge cannot be answered: it lacks a nonce, or its qop or its algorithm {algorithm:?} is unknown"
            );
        }
        Ok(false)
    }
}

impl Digest {
    /// The `Authorization` value. `None` if the challenge has no nonce, or no `qop` that we know.
    fn respond<D: sha2::Digest>(
        &self,
        request: &SignRequest<'_>,
        challenge: &Challenge,
    ) -> Result<Option<String>, SignError> {
        let get = |name| challenge.get(name).map(String::as_str);
        let hash = |parts: &[&str]| hex::encode(D::digest(parts.join(":")));
        let offers = |qop: &&str| {
            get("qop")
                .is_some_and(|all| all.split(',').any(|it| it.trim().eq_ignore_ascii_case(qop)))
        };
        let qop = ["auth", "auth-int"].into_iter().find(offers);
        let Some(theirs) = get("nonce").filter(|_| qop.is_some() || get("qop").is_none()) else {
            return Ok(None);
        };
        let (realm, ours, uri) = (
            get("realm").unwrap_or_default(),
            &*nonce(""),
            request.target(),
        );
        let is_session =
            get("algorithm").is_some_and(|it| it.to_ascii_lowercase().ends_with("-sess"));
        let mut user = hash(&[&self.username, realm, &self.password]);
        if is_session {
            user = hash(&[&user, theirs, ours]);
        }
        let target = if qop == Some("auth-int") {
            hash(&[
                request.method,
                uri,
                &hex::encode(request.hash_body::<D>("", "")?),
            ])
        } else {
            hash(&[request.method, uri])
        };
        let response = match qop {
            Some(qop) => hash(&[&user, theirs, "00000001", ours, qop, &target]),
            None => hash(&[&user, theirs, &target]),
        };

        let quoted = |name: &str, value: &str| {
            format!(
                "{name}=\"{}\"",
                value.replace('\\', "\\\\").replace('"', "\\\"")
            )
        };
        let hides_name = get("userhash").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let name = if hides_name {
            quoted("username", &hash(&[&self.username, realm]))
        } else if self
            .username
            .bytes()
            .all(|byte| (b' '..=b'~').contains(&byte))
        {
            quoted("username", &self.username)
        } else {
            format!(
                "username*=UTF-8''{}",
                utf8_percent_encode(&self.username, COMPONENT)
            )
        };
        let mut fields = vec![
            name,
            quoted("realm", realm),
            quoted("nonce", theirs),
            quoted("uri", uri),
        ];
        fields.extend((qop.is_some() || is_session).then(|| quoted("cnonce", ours)));
        fields.extend(qop.map(|qop| format!("nc=00000001, qop={qop}")));
        fields.push(quoted("response", &response));
        fields.extend(get("opaque").map(|it| quoted("opaque", it)));
        // The server gets its own spelling back, as it does from curl.
        fields.extend(get("algorithm").map(|it| format!("algorithm={it}")));
        fields.extend(hides_name.then(|| "userhash=true".to_owned()));
        Ok(Some(format!("Digest {}", fields.join(", "))))
    }
}

/// The digest challenges in one `WWW-Authenticate` line, which may hold other schemes too.
fn challenges(mut rest: &str) -> Vec<Challenge> {
    let (mut all, mut in_digest) = (Vec::new(), false);
    loop {
        rest = rest.trim_start_matches([',', ' ', '\t']);
        let (word, after) = rest.split_at(rest.find([',', ' ', '\t', '=']).unwrap_or(rest.len()));
        let Some(after) = after.trim_start().strip_prefix('=').map(str::trim_start) else {
            if word.is_empty() {
                return all;
            }
            in_digest = word.eq_ignore_ascii_case("digest");
            all.extend(in_digest.then(Challenge::new));
            rest = after;
            continue;
        };
        let quoted = quoted_len(after).filter(|_| after.starts_with('"'));
        let value;
        (value, rest) = after.split_at(quoted.or(after.find([',', ' '])).unwrap_or(after.len()));
        let mut escaped = false;
        let is_kept = |c: &char| {
            escaped = *c == '\\' && !escaped;
            !escaped
        };
        let inner = quoted.map_or(value, |length| &value[1..length - 1]);
        if let Some(challenge) = all.last_mut().filter(|_| in_digest) {
            challenge.insert(
                word.to_ascii_lowercase(),
                inner.chars().filter(is_kept).collect(),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::challenges;

    #[test]
    fn challenges_are_told_apart_from_those_of_other_schemes() {
        let line = r#"Basic realm="Digest x=1", DIGEST Realm = "a\"b\\, c",nonce=n, Negotiate YQ==, Digest qop="""#;
        let found = challenges(line);
        assert_eq!(found.len(), 2);
        assert_eq!(
            [&found[0]["realm"], &found[0]["nonce"]],
            [r#"a"b\, c"#, "n"]
        );
        assert_eq!((found[0].len(), &*found[1]["qop"]), (2, ""));
    }

    #[test]
    fn a_line_that_is_cut_anywhere_is_read_to_its_end() {
        let line = r#"Digest realm="é\"", ==, nonce"#;
        for (end, _) in line.char_indices().skip("Digest".len()) {
            assert_eq!(challenges(&line[..end]).len(), 1, "{end}");
        }
    }
}
