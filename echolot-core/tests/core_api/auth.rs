//! OAuth 2, digest, JWT and AWS signatures.

mod signers;

use std::collections::HashMap;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{self, EcdsaKeyPair, KeyPair, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use echolot_core::secret::Secrets;
use echolot_core::send::{Engine, EngineBuilder, SendSpec, SignIn};
use echolot_core::workspace::Workspace;
use echolot_testkit::{Reply, Scratch, Seen, Server, variable};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

fn builder(scratch: &Scratch) -> EngineBuilder {
    Engine::builder(Workspace::open(scratch.root()).unwrap())
}

fn one() -> SendSpec {
    SendSpec::saved("one".parse().unwrap())
}

fn form(text: &str) -> HashMap<String, String> {
    form_urlencoded::parse(text.as_bytes())
        .into_owned()
        .collect()
}

/// Gives `access-1`, `access-2`, … with a refresh token each.
fn issuer(decline: impl Fn(&Seen) -> Option<Reply> + Send + Sync + 'static) -> Server {
    let count = AtomicUsize::new(0);
    Server::start(move |seen| {
        decline(seen).unwrap_or_else(|| {
            let number = count.fetch_add(1, SeqCst) + 1;
            let (access, refresh) = (format!("access-{number}"), format!("refresh-{number}"));
            Reply::json(
                200,
                json!({"access_token": access, "refresh_token": refresh, "expires_in": "3600"}),
            )
        })
    })
}

fn oauth(grant: &str, server: &Server, more: &str) -> String {
    format!(
        "[auth]\ntype = \"oauth2\"\ngrant = \"{grant}\"\ntoken-url = \"{}\"\nclient-id = \"app\"\n{more}",
        server.url("/token")
    )
}

#[tokio::test]
async fn a_token_is_reused_in_its_environment_and_refreshed_when_refused() {
    let api = Server::start(|seen| Reply::new(if seen.path() == "/no" { 401 } else { 200 }, ""));
    let (server, scratch) = (issuer(|_| None), Scratch::new());
    let auth = oauth(
        "client-credentials",
        &server,
        "client-secret = \"s\"\nscope = \"a&b {{extra}}\"",
    );
    scratch
        .manifest(&(variable("extra", "c+d") + &auth))
        .environment("other", "");
    scratch
        .request("one", "GET", &api.url("/"), "")
        .request("no", "GET", &api.url("/no"), "");
    let engine = builder(&scratch).build().unwrap();
    for spec in [
        one(),
        one(),
        one().environment(Some("other")),
        SendSpec::saved("no".parse().unwrap()),
        one(),
    ] {
        engine.send(spec).await.unwrap();
    }
    let used: Vec<_> = api
        .seen()
        .iter()
        .map(|seen| seen.header("authorization").unwrap().to_owned())
        .collect();
    assert_eq!(
        used,
        [1, 1, 2, 1, 3].map(|number| format!("Bearer access-{number}"))
    );
    let first = &server.seen()[0];
    assert_eq!(
        (&*first.text(), first.header("authorization")),
        (
            "grant_type=client_credentials&scope=a%26b+c%2Bd",
            Some("Basic YXBwOnM=")
        )
    );
    assert_eq!(
        server.last().text(),
        "grant_type=refresh_token&refresh_token=refresh-1"
    );
    assert!(
        engine.redactor().holds_secret("access-2") && engine.redactor().holds_secret("refresh-3")
    );
}

#[tokio::test]
async fn a_refused_client_gets_the_servers_reason_and_sends_nothing() {
    let refusal = |_: &Seen| {
        Some(Reply::json(
            401,
            json!({"error": "invalid_client", "error_description": "who?"}),
        ))
    };
    let (api, server, scratch) = (Server::echo(), issuer(refusal), Scratch::new());
    scratch.request(
        "one",
        "GET",
        &api.url("/"),
        &oauth("client-credentials", &server, ""),
    );
    let error = builder(&scratch)
        .build()
        .unwrap()
        .send(one())
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.ends_with("answered 401: invalid_client: who?"),
        "{error}"
    );
    assert_eq!(api.seen(), []);
}

/// Notes what it is shown, and comes back from a sign-in page: with a wrong state, then the right one.
#[derive(Debug, Clone, Default)]
struct Person(Arc<Mutex<Vec<String>>>);

impl SignIn for Person {
    fn show(&self, address: &str, code: Option<&str>) {
        self.0
            .lock()
            .unwrap()
            .push(code.unwrap_or(address).to_owned());
        if let Some((_, query)) = address.split_once('?') {
            let query = form(query);
            let visits = [("forged", "other"), ("c0de-1", &query["state"])];
            let visits = visits.map(|(code, state)| {
                format!("{}?code={code}&state={state}", query["redirect_uri"])
            });
            std::thread::spawn(move || {
                Command::new("curl")
                    .args(["--noproxy", "*"])
                    .args(visits)
                    .output()
            });
        }
    }
}

#[tokio::test]
async fn a_browser_sign_in_proves_its_code_and_outlasts_the_session() {
    let (api, server, scratch) = (Server::echo(), issuer(|_| None), Scratch::new());
    let page = format!("authorization-url = \"{}\"", server.url("/authorize"));
    scratch.request(
        "one",
        "GET",
        &api.url("/"),
        &oauth("authorization-code", &server, &page),
    );
    let (person, secrets) = (Person::default(), Secrets::default());
    let unattended = || builder(&scratch).secrets(secrets.clone());
    assert!(
        unattended()
            .build()
            .unwrap()
            .send(one())
            .await
            .unwrap_err()
            .to_string()
            .contains("send the request once by hand")
    );

    unattended()
        .sign_in(person.clone())
        .build()
        .unwrap()
        .send(one())
        .await
        .unwrap();
    let (asked, redeemed) = (
        form(person.0.lock().unwrap()[0].split_once('?').unwrap().1),
        form(&server.last().text()),
    );
    assert_eq!(
        asked["code_challenge"],
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&redeemed["code_verifier"]))
    );
    assert_eq!(
        (&*redeemed["code"], &redeemed["redirect_uri"]),
        ("c0de-1", &asked["redirect_uri"])
    );

    unattended().build().unwrap().send(one()).await.unwrap();
    assert_eq!(
        (api.last().header("authorization"), server.seen().len()),
        (Some("Bearer access-1"), 1)
    );
}

#[tokio::test]
async fn a_device_sign_in_polls_until_the_person_is_done() {
    let polls = AtomicUsize::new(0);
    let server = issuer(move |seen| match seen.path() {
        "/device" => Some(Reply::json(
            200,
            json!({"device_code": "dev-1", "user_code": "ABCD", "verification_uri": "http://127.0.0.1/d", "interval": 1}),
        )),
        _ => (polls.fetch_add(1, SeqCst) == 0)
            .then(|| Reply::json(400, json!({"error": "authorization_pending"}))),
    });
    let (api, scratch, person) = (Server::echo(), Scratch::new(), Person::default());
    let start = format!("device-authorization-url = \"{}\"", server.url("/device"));
    scratch.request(
        "one",
        "GET",
        &api.url("/"),
        &oauth("device-code", &server, &start),
    );
    builder(&scratch)
        .sign_in(person.clone())
        .build()
        .unwrap()
        .send(one())
        .await
        .unwrap();
    assert_eq!(*person.0.lock().unwrap(), ["ABCD"]);
    assert_eq!(
        (
            &*form(&server.last().text())["device_code"],
            server.seen().len()
        ),
        ("dev-1", 3)
    );
    assert_eq!(api.last().header("authorization"), Some("Bearer access-1"));
}

#[tokio::test]
async fn a_digest_challenge_is_answered_only_at_the_requests_own_origin() {
    let challenge = |seen: &Seen| match seen.header("authorization") {
        Some(_) => Reply::new(200, ""),
        None => Reply::new(401, "").header(
            "www-authenticate",
            "Digest realm=\"r\", nonce=\"n\", algorithm=SHA-256",
        ),
    };
    let (a, b, scratch) = (
        Server::start(challenge),
        Server::start(challenge),
        Scratch::new(),
    );
    let auth = "[auth]\ntype = \"digest\"\nusername = \"u\"\npassword = \"p\"";
    let engine = builder(scratch.request("one", "GET", &a.url("/x?y=1"), auth))
        .build()
        .unwrap();
    assert_eq!(engine.send(one()).await.unwrap().response.status, 200);
    let hash = |text: &str| hex::encode(Sha256::digest(text));
    let expected = hash(&format!("{}:n:{}", hash("u:r:p"), hash("GET:/x?y=1")));
    assert!(
        a.last()
            .header("authorization")
            .unwrap()
            .contains(&expected)
    );

    let elsewhere = b.url("/");
    let hop = Server::start(move |_| Reply::redirect(302, &elsewhere));
    scratch.request("one", "GET", &hop.url("/"), auth);
    assert_eq!(engine.send(one()).await.unwrap().response.status, 401);
}

#[tokio::test]
async fn a_jwt_has_its_times_and_a_signature_that_verifies() {
    let pair = EcdsaKeyPair::generate(&signature::ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
    let key = BASE64_STANDARD.encode(pair.to_pkcs8v1().unwrap());
    let (a, scratch) = (Server::echo(), Scratch::new());
    let pem = format!("-----BEGIN PRIVATE KEY-----\\n{key}\\n-----END PRIVATE KEY-----");
    let auth = "[auth]\ntype = \"jwt\"\nalgorithm = \"ES256\"\npayload = '{\"sub\":\"me\"}'\nheader = '{\"kid\":\"1\"}'\nexpires-in = 60";
    scratch.request(
        "one",
        "GET",
        &a.url("/"),
        &format!("{auth}\nsecret = \"{pem}\""),
    );
    builder(&scratch)
        .build()
        .unwrap()
        .send(one())
        .await
        .unwrap();

    let token = a
        .last()
        .header("authorization")
        .unwrap()
        .strip_prefix("Bearer ")
        .unwrap()
        .to_owned();
    let parts: Vec<_> = token
        .split('.')
        .map(|part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap())
        .collect();
    assert_eq!(parts[0], br#"{"alg":"ES256","typ":"JWT","kid":"1"}"#);
    let claims: Value = serde_json::from_slice(&parts[1]).unwrap();
    assert_eq!(
        (
            &claims["sub"],
            claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap()
        ),
        (&json!("me"), 60)
    );
    let public = UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_FIXED, pair.public_key());
    public
        .verify(token.rsplit_once('.').unwrap().0.as_bytes(), &parts[2])
        .unwrap();
}

#[tokio::test]
async fn an_aws_signature_is_the_one_that_curl_makes() {
    let (a, scratch) = (Server::echo(), Scratch::new());
    let url = a.url("/books/1?a=1&b=x%20y");
    let signer = [
        "--aws-sigv4",
        "aws:amz:eu-west-1:execute-api",
        "-u",
        "AKID:key",
        "--noproxy",
        "*",
    ];
    Command::new("curl")
        .args(signer)
        .args(["-H", "Content-Type: application/json", "-d", "{}", &url])
        .output()
        .unwrap();
    let theirs = a.last();
    let date = format!(
        "headers = [{{name = \"X-Amz-Date\", value = \"{}\"}}]",
        theirs.header("x-amz-date").unwrap()
    );
    let auth = "[auth]\ntype = \"aws-signature\"\naccess-key-id = \"AKID\"\nsecret-access-key = \"key\"\nregion = \"eu-west-1\"";
    scratch.json_request("one", "POST", &url, "{}", &format!("{date}\n{auth}"));
    builder(&scratch)
        .build()
        .unwrap()
        .send(one())
        .await
        .unwrap();
    assert_eq!(
        a.seen()[1].header("authorization").unwrap(),
        theirs.header("authorization").unwrap()
    );
}

#[tokio::test]
async fn a_digest_of_the_body_covers_its_hash() {
    let challenge = "Digest realm=\"r\", nonce=\"n\", algorithm=SHA-256, qop=\"auth-int\"";
    let (a, scratch) = (
        Server::start(move |_| Reply::new(401, "").header("www-authenticate", challenge)),
        Scratch::new(),
    );
    scratch.json_request(
        "one",
        "PUT",
        &a.url("/"),
        "{}",
        "[auth]\ntype = \"digest\"\nusername = \"u\"\npassword = \"p\"",
    );
    builder(&scratch)
        .build()
        .unwrap()
        .send(one())
        .await
        .unwrap();
    let answer = a.last().header("authorization").unwrap().to_owned();
    let cnonce = answer
        .split("cnonce=\"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    let hash = |text: &str| hex::encode(Sha256::digest(text));
    let request = hash(&format!("PUT:/:{}", hash("{}")));
    assert!(
        answer.contains(&hash(&format!(
            "{}:n:00000001:{cnonce}:auth-int:{request}",
            hash("u:r:p")
        ))),
        "{answer}"
    );
}

#[tokio::test]
async fn the_password_grant_gives_each_user_a_token() {
    let (api, server, scratch) = (Server::echo(), issuer(|_| None), Scratch::new());
    for user in ["ann", "bob"] {
        let more = format!("username = \"{user}\"\npassword = \"p@ss w&rd-1\"\nscope = \"read\"");
        scratch.request(
            user,
            "GET",
            &api.url("/"),
            &oauth("password", &server, &more),
        );
    }
    let engine = builder(&scratch).build().unwrap();
    for (user, token) in [("ann", 1), ("bob", 2), ("ann", 1)] {
        engine
            .send(SendSpec::saved(user.parse().unwrap()))
            .await
            .unwrap();
        assert_eq!(
            api.last().header("authorization"),
            Some(&*format!("Bearer access-{token}"))
        );
    }
    assert_eq!(
        server.last().text(),
        "grant_type=password&username=bob&password=p%40ss+w%26rd-1&scope=read&client_id=app"
    );
    assert!(engine.redactor().holds_secret("p@ss w&rd-1"));
}

#[tokio::test]
async fn only_s3_signs_an_empty_path_segment() {
    let (a, scratch) = (Server::echo(), Scratch::new());
    let engine = builder(&scratch).build().unwrap();
    for (service, alike) in [("s3", false), ("execute-api", true)] {
        let auth = format!(
            "headers = [{{name = 'X-Amz-Date', value = '20240101T000000Z'}}]\n[auth]\ntype = 'aws-signature'\nservice = '{service}'"
        );
        let mut signatures = Vec::new();
        for path in ["/a/b/", "/a///b/"] {
            scratch.request("one", "GET", &a.url(path), &auth);
            engine.send(one()).await.unwrap();
            signatures.push(a.last().header("authorization").unwrap().to_owned());
        }
        assert_eq!(signatures[0] == signatures[1], alike, "{service}");
    }
}

#[tokio::test]
async fn basic_client_credentials_are_taken_whether_or_not_the_server_decodes_them() {
    for (expected, calls) in [("app:a+b/c= d", 1), ("app:a%2Bb%2Fc%3D%20d", 2)] {
        let expected = format!("Basic {}", BASE64_STANDARD.encode(expected));
        let server = issuer(move |seen| {
            (seen.header("authorization") != Some(&expected))
                .then(|| Reply::json(400, json!({"error": "invalid_client"})))
        });
        let (api, scratch) = (Server::echo(), Scratch::new());
        let auth = oauth("client-credentials", &server, "client-secret = 'a+b/c= d'");
        let engine = builder(scratch.request("one", "GET", &api.url("/"), &auth)).build();
        engine.unwrap().send(one()).await.unwrap();
        assert_eq!(api.last().header("authorization"), Some("Bearer access-1"));
        assert_eq!(server.seen().len(), calls);
    }
}

#[tokio::test]
async fn a_digest_algorithm_may_be_spelled_in_any_case() {
    let server = Server::start(|seen| match seen.header("authorization") {
        Some(_) => Reply::new(200, ""),
        None => Reply::new(401, "")
            .header("www-authenticate", "Digest realm=r, nonce=n, algorithm=new")
            .header(
                "www-authenticate",
                "Digest realm=r, nonce=n, qop=auth, algorithm=sha-256",
            ),
    });
    let (scratch, auth) = (
        Scratch::new(),
        "[auth]\ntype = 'digest'\nusername = 'u'\npassword = 'p'",
    );
    let engine = builder(scratch.request("one", "GET", &server.url("/"), auth)).build();
    engine.unwrap().send(one()).await.unwrap();
    let answer = server.last().header("authorization").unwrap().to_owned();
    let field = |name: &str| {
        let mut values = answer.split(", ").filter_map(|it| it.strip_prefix(name));
        values.next().unwrap().trim_matches('"')
    };
    let hash = |text: &str| hex::encode(Sha256::digest(text));
    let (user, request, nonce) = (hash("u:r:p"), hash("GET:/"), field("cnonce="));
    let expected = hash(&format!("{user}:n:00000001:{nonce}:auth:{request}"));
    assert_eq!(
        [field("algorithm="), field("response=")],
        ["sha-256", &expected]
    );
}

#[tokio::test]
async fn aws_gets_the_content_hash_where_it_needs_it_and_a_plus_is_signed_as_a_space() {
    let (server, scratch) = (Server::echo(), Scratch::new());
    let engine = builder(&scratch).build().unwrap();
    let hash = hex::encode(Sha256::digest("{}"));
    for (service, needs_it) in [("aoss", true), ("s3express", true), ("es", false)] {
        let auth = format!(
            "headers = [{{name = 'X-Amz-Date', value = '20240101T000000Z'}}]\n[auth]\ntype = 'aws-signature'\nservice = '{service}'"
        );
        let mut signatures = Vec::new();
        for target in ["/?q=a+b", "/?q=a%20b"] {
            scratch.json_request("one", "POST", &server.url(target), "{}", &auth);
            engine.send(one()).await.unwrap();
            signatures.push(server.last().header("authorization").unwrap().to_owned());
        }
        let sent = server.last();
        assert_eq!(
            sent.header("x-amz-content-sha256"),
            needs_it.then_some(&*hash)
        );
        assert_eq!(signatures[0].contains("x-amz-content-sha256"), needs_it);
        assert_eq!(signatures[0], signatures[1]);
    }
}

#[tokio::test]
async fn a_setting_of_the_wrong_kind_is_not_replaced_by_its_default() {
    let (server, scratch) = (Server::echo(), Scratch::new());
    let engine = builder(&scratch).build().unwrap();
    for (kind, line) in [
        ("jwt", "expires-in = '60'"),
        ("jwt", "issued-at = 'false'"),
        ("jwt", "payload = {sub = 1}"),
        ("jwt", "in = 'cookie'"),
        ("digest", "password = 1234"),
        (
            "oauth2",
            "client-authentication = 'post'\ngrant = 'password'",
        ),
    ] {
        let auth = format!("[auth]\ntype = '{kind}'\n{line}");
        scratch.request("one", "GET", &server.url("/"), &auth);
        let error = engine.send(one()).await.unwrap_err().to_string();
        let key = line.split(' ').next().unwrap();
        assert!(
            error.contains(&format!("auth {key}: it must be")),
            "{error}"
        );
    }
    assert_eq!(server.seen(), []);
}
