//! OAuth 1 and Hawk. `signed.newman.txt` is what arrived when newman 6.2.2 ran `signed.json`.

use echolot_testkit::{Seen, Server};

use crate::support::Sandbox;

const NEWMAN: &str = include_str!("signed.newman.txt");

fn line(seen: &Seen) -> String {
    let body = Some(seen.text()).filter(|text| !text.is_empty());
    let header = seen.header("authorization").unwrap_or("-");
    let body = body.as_deref().unwrap_or("-");
    format!("{} {} {header} {body}", seen.method, seen.target)
}

#[test]
fn a_postman_collection_is_signed_as_newman_signs_it() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    // Each request keeps the Host header that it had then.
    let collection = include_str!("signed.json").replace("http://127.0.0.1:18471", &server.url(""));
    sandbox.write("signed.json", collection);
    let file = sandbox.root().join("signed.json");
    sandbox.run(&["run", file.to_str().unwrap()]).exits(0);
    let arrived: Vec<_> = server.seen().iter().map(line).collect();
    assert_eq!(arrived.len(), NEWMAN.lines().count());
    for (ours, theirs) in arrived.iter().zip(NEWMAN.lines()) {
        assert_eq!(ours, theirs);
    }
}

#[test]
fn brunos_oauth1_is_imported_with_its_secrets_lifted() {
    let (server, mut sandbox) = (Server::echo(), Sandbox::new());
    let request = format!(
        "meta {{\n  name: Signed\n}}\n\nget {{\n  url: {}\n  auth: oauth1\n}}\n\nheaders {{\n  Host: 127.0.0.1:18471\n}}\n\n\
         auth:oauth1 {{\n  consumer_key: ck 1\n  consumer_secret: {{{{a}}}}\n  access_token: tok-0123456789\n  token_secret: {{{{b}}}}\n  \
         signature_method: HMAC-SHA512\n  timestamp: 1700000000\n  nonce: n0nce\n  version: 1.0\n  placement: query\n  include_body_hash: false\n}}\n",
        server.url("/in-query?a=1")
    );
    sandbox.manifest(&["a", "b"].map(echolot_testkit::secret).join("\n"));
    sandbox.write("signed.bru", request);
    let file = sandbox.root().join("signed.bru");
    sandbox.run(&["import", file.to_str().unwrap()]).exits(0);
    assert!(
        !sandbox
            .read("requests/signed.req.toml")
            .contains("tok-0123456789")
    );
    sandbox.env("ECHOLOT_SECRET_SIGNED_TOKEN", "tok-0123456789");
    sandbox.env("ECHOLOT_SECRET_A", "c&s/é-0123456789");
    sandbox.env("ECHOLOT_SECRET_B", "t+s=0123456789");
    sandbox.run(&["send", "signed"]).exits(0);
    assert_eq!(Some(&*line(&server.last())), NEWMAN.lines().nth(3));
}

#[test]
fn a_plaintext_signature_is_masked_although_it_is_encoded_twice() {
    let (server, mut sandbox) = (Server::echo(), Sandbox::new());
    sandbox.env("ECHOLOT_SECRET_KEY", "c&s/é-0123456789");
    sandbox.manifest(&echolot_testkit::secret("key"));
    let auth = "[auth]\ntype = 'oauth1'\nsignature-method = 'PLAINTEXT'\nconsumer-secret = '{{key}}'\nin = 'query'";
    sandbox.request("plain", "GET", &server.url("/"), auth);
    let shown = sandbox.run(&["curl", "plain"]).exits(0).stdout;
    assert!(
        shown.contains("oauth_signature=") && !shown.contains("0123456789"),
        "{shown}"
    );
}
