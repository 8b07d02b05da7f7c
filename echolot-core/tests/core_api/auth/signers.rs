//! An embedder's own auth scheme, and digest auth beside curl's.

use echolot_core::send::signers::{SignError, SignRequest, Signer};
use echolot_testkit::{Reply, Scratch, Server, variable};

use super::{builder, one};

#[derive(serde::Deserialize)]
struct Stamp {
    secret: String,
}

impl Signer for Stamp {
    const TYPE: &str = "x-stamp";

    fn sign(&self, request: &mut SignRequest<'_>) -> Result<(), SignError> {
        let mut length = 0;
        request.read_body(|piece| length += piece.len())?;
        let stamp = format!("{} {} {length}", self.secret, request.target());
        request.set_header("X-Stamp", stamp);
        Ok(())
    }
}

#[tokio::test]
async fn an_embedders_scheme_signs_each_hop_at_the_requests_own_origin() {
    let (other, scratch) = (Server::echo(), Scratch::new());
    let elsewhere = other.url("/");
    let own = Server::start(move |seen| match seen.path() {
        "/a" => Reply::redirect(307, "/b?c"),
        _ => Reply::redirect(307, &elsewhere),
    });
    let auth = "[auth]\ntype = 'x-stamp'\nsecret = '{{word}}'\nlater = '{{undefined}}'";
    scratch.manifest(&variable("word", "open-sesame"));
    scratch.json_request("one", "PUT", &own.url("/a"), "{}", auth);

    let error = builder(&scratch)
        .build()
        .unwrap()
        .send(one())
        .await
        .unwrap_err();
    assert!(error.to_string().contains("`x-stamp`"), "{error}");
    assert_eq!(own.seen(), []);

    let engine = builder(&scratch).signer::<Stamp>().build().unwrap();
    engine.send(one()).await.unwrap();
    let seen = own.seen();
    let stamps: Vec<_> = seen.iter().flat_map(|it| it.header("x-stamp")).collect();
    assert_eq!(stamps, ["open-sesame /a 2", "open-sesame /b?c 2"]);
    assert_eq!(other.last().header("x-stamp"), None);
    assert!(engine.redactor().holds_secret("open-sesame"));
}

#[tokio::test]
async fn a_misspelt_key_or_word_of_a_scheme_fails_the_send() {
    let (server, scratch) = (Server::echo(), Scratch::new());
    let engine = builder(&scratch).build().unwrap();
    for (table, expected) in [
        (
            "'hawk'\npayload-hsah = true",
            "did you mean `payload-hash`?",
        ),
        (
            "'oauth1'\nsignature-method = 'MD5'",
            "must be one of `HMAC-SHA1`",
        ),
        (
            "'oauth1'\nsignature-method = 'RSA-SHA1'",
            "RSA-SHA1 is not supported",
        ),
        ("'ntlm'", "the auth type `ntlm`"),
    ] {
        scratch.request(
            "one",
            "GET",
            &server.url("/"),
            &format!("[auth]\ntype = {table}"),
        );
        let error = engine.send(one()).await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(server.seen(), []);
}

/// Each side picks its own `cnonce`, so one formula, which must fit curl's answer, judges both.
#[cfg(feature = "digest")]
#[tokio::test]
async fn a_digest_answer_is_the_one_that_curl_gives() {
    use sha2::Digest;

    for (algorithm, more) in [
        ("MD5", ", opaque=\"o\""),
        ("MD5", ", qop=\"auth-int, auth\""),
        ("MD5-sess", ", qop=auth"),
        ("SHA-256", ", qop=auth, userhash=true"),
        ("SHA-256-sess", ", qop=auth, opaque=\"o\""),
    ] {
        let challenge =
            format!(r#"Digest realm="a \"b\", c", nonce="n", algorithm={algorithm}{more}"#);
        let server = Server::start(move |seen| match seen.header("authorization") {
            Some(_) => Reply::new(200, ""),
            None => Reply::new(401, "").header("www-authenticate", &challenge),
        });
        let hash = |text: String| match algorithm {
            "MD5" | "MD5-sess" => hex::encode(md5::Md5::digest(text)),
            _ => hex::encode(sha2::Sha256::digest(text)),
        };
        let answer = || {
            let header = server.last().header("authorization").unwrap().to_owned();
            let Some((_, rest)) = header.split_once("cnonce=\"") else {
                return header;
            };
            let cnonce = rest.split('"').next().unwrap();
            let mut user = hash("ann:a \"b\", c:p:w".into());
            if algorithm.ends_with("-sess") {
                user = hash(format!("{user}:n:{cnonce}"));
            }
            let response = hash(format!(
                "{user}:n:00000001:{cnonce}:auth:{}",
                hash("GET:/x?y=1".into())
            ));
            assert!(header.contains(&response), "{header}");
            header.replace(cnonce, "").replace(&response, "")
        };
        let (scratch, url) = (Scratch::new(), server.url("/x?y=1"));
        let arguments = ["--digest", "-u", "ann:p:w", "--noproxy", "*", &url];
        std::process::Command::new("curl")
            .args(arguments)
            .output()
            .unwrap();
        let curls = answer();
        scratch.request(
            "one",
            "GET",
            &url,
            "[auth]\ntype = 'digest'\nusername = 'ann'\npassword = 'p:w'",
        );
        builder(&scratch)
            .build()
            .unwrap()
            .send(one())
            .await
            .unwrap();
        assert_eq!((server.seen().len(), answer()), (4, curls));
    }
}
