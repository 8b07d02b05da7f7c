//! Signing in to MCP servers.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use echolot_core::secret::Secrets;
use echolot_core::send::{Engine, McpSignIn, SendSpec, SignIn};
use echolot_core::workspace::{ItemPath, Workspace};
use echolot_testkit::{ProtectedMcp, Scratch, Server, mcp_reply, secret};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const METADATA: &str = "/.well-known/oauth-authorization-server/tenant";

#[derive(Debug)]
struct Person;

impl SignIn for Person {
    fn show(&self, address: &str, _: Option<&str>) {
        ProtectedMcp::browse(address);
    }
}

struct Setup {
    site: ProtectedMcp,
    scratch: Scratch,
    secrets: Secrets,
}

impl Setup {
    fn new(more: &str) -> Self {
        let (site, scratch) = (ProtectedMcp::start(), Scratch::new());
        scratch
            .manifest(&secret("clientSecret"))
            .mcp_url(&site.server.url("/mcp"), more)
            .mcp_request("look", "tool = 'look'");
        let secrets = Secrets::default().with_value("clientSecret", "hush-20481177");
        Self {
            site,
            scratch,
            secrets,
        }
    }

    /// A new session, with the same secret store.
    fn engine(&self) -> Engine {
        let builder = Engine::builder(Workspace::open(self.scratch.root()).unwrap());
        let builder = builder.secrets(self.secrets.clone()).sign_in(Person);
        builder.build().unwrap()
    }

    async fn sign_in(&self) -> Result<McpSignIn, String> {
        let engine = self.engine();
        let server = engine.workspace().mcp_server("shelf").unwrap();
        let sign_in = engine.sign_in_mcp(&server, |_| {}).await;
        sign_in
            .inspect(|it| it.store().unwrap())
            .map_err(|error| error.to_string())
    }
}

async fn look(engine: &Engine) -> Result<(), String> {
    let spec = SendSpec::saved(ItemPath::new("look").unwrap());
    let sent = engine.send(spec).await;
    sent.map(drop).map_err(|error| error.to_string())
}

fn form(text: &str) -> HashMap<String, String> {
    let pairs = form_urlencoded::parse(text.rsplit('?').next().unwrap().as_bytes());
    pairs.into_owned().collect()
}

#[tokio::test]
async fn it_discovers_registers_and_proves_its_code() {
    let setup = Setup::new("[[headers]]\nname = 'X-Team'\nvalue = 'blue'");
    let (site, running) = (&setup.site, setup.engine());
    let refusal = look(&running).await.unwrap_err();
    assert!(refusal.contains("a person must sign in first"), "{refusal}");
    assert_eq!(site.authority.seen(), []);

    setup.sign_in().await.unwrap();
    let wish: Value = serde_json::from_slice(&site.seen_at("/register")[0].body).unwrap();
    let page = form(&site.seen_at("/authorize")[0].target);
    let redeemed = form(&site.seen_at("/token")[0].text());
    assert_eq!(wish["redirect_uris"], json!([page["redirect_uri"]]));
    assert_eq!(page["scope"], "read write");
    let proof = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&redeemed["code_verifier"]));
    assert_eq!(page["code_challenge"], proof);
    for call in [page, redeemed] {
        assert_eq!(call["resource"], site.server.url("/mcp"));
        assert_eq!(call["client_id"], "registered");
    }
    let at_authority = site.authority.seen();
    assert!(at_authority.iter().all(|it| it.header("x-team").is_none()));

    // A session that began before the sign-in finds it too.
    assert_eq!(look(&running).await, Ok(()));
    let engine = setup.engine();
    let server = engine.workspace().mcp_server("shelf").unwrap();
    assert!(engine.is_signed_in_mcp(&server).await);
    assert_eq!(engine.sign_out_mcp(&server), Ok(true));
    assert!(look(&engine).await.is_err() && look(&setup.engine()).await.is_err());
}

#[tokio::test]
async fn a_refused_token_is_renewed_once_in_the_same_session() {
    let setup = Setup::new("");
    setup.sign_in().await.unwrap();
    let (site, first, second) = (&setup.site, setup.engine(), setup.engine());
    assert_eq!((look(&first).await, look(&second).await), (Ok(()), Ok(())));
    let starts = || {
        let seen = site.server.seen();
        seen.iter()
            .filter(|it| it.text().contains("\"initialize\""))
            .count()
    };
    site.issuing().is_expired = true;
    let both = tokio::join!(look(&first), look(&first));
    assert_eq!(both, (Ok(()), Ok(())));
    // The other session takes the new tokens from the store, since its refresh token is used up.
    assert_eq!(look(&second).await, Ok(()));
    let calls = site.seen_at("/token");
    assert_eq!((calls.len(), starts()), (2, 2));
    assert_eq!(form(&calls[1].text())["resource"], site.server.url("/mcp"));

    site.issuing().is_expired = true;
    site.issuing().is_revoked = true;
    let refusal = look(&first).await.unwrap_err();
    assert!(
        refusal.contains("invalid_grant") && refusal.contains("sign in again"),
        "{refusal}"
    );
    setup.sign_in().await.unwrap();
    assert_eq!(look(&first).await, Ok(()));
}

#[tokio::test]
async fn a_configured_client_is_not_registered_and_openid_metadata_is_found() {
    let setup = Setup::new(
        "[oauth]\nclient-id = 'mine'\nclient-secret = '{{clientSecret}}'\nscope = 'read'",
    );
    let site = &setup.site;
    let missing = [(METADATA, Value::Null), ("/about", Value::Null)];
    site.issuing().changed.extend(missing);
    setup.sign_in().await.unwrap();
    assert_eq!(site.seen_at("/register"), []);
    assert_eq!(form(&site.seen_at("/authorize")[0].target)["scope"], "read");
    site.issuing().is_expired = true;
    assert_eq!(look(&setup.engine()).await, Ok(()));
    let logins = site.seen_at("/token");
    let logins = Vec::from_iter(logins.iter().map(|it| it.header("authorization")));
    assert_eq!(logins, [Some("Basic bWluZTpodXNoLTIwNDgxMTc3"); 2]);
}

#[tokio::test]
async fn a_server_that_speaks_for_another_gets_no_token() {
    for (path, change, expected) in [
        (
            "/about",
            json!({"resource": "http://127.0.0.1:1/mcp"}),
            "asks for tokens for http://127.0.0.1:1/mcp",
        ),
        (
            METADATA,
            json!({"issuer": "http://127.0.0.1:1"}),
            "is that of http://127.0.0.1:1",
        ),
        (
            METADATA,
            json!({"authorization_endpoint": "javascript:alert(1)"}),
            "which is no web address",
        ),
        (
            METADATA,
            json!({"code_challenge_methods_supported": ["plain"]}),
            "does not offer PKCE",
        ),
        (
            METADATA,
            json!({"registration_endpoint": null}),
            "put its `client-id` under [oauth]",
        ),
        ("iss", json!("http://127.0.0.1:1"), "its code was not used"),
    ] {
        let setup = Setup::new("");
        setup.site.issuing().changed.insert(path, change);
        let refusal = setup.sign_in().await.unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
        assert_eq!(setup.site.seen_at("/token"), []);
    }
}

#[tokio::test]
async fn the_token_goes_to_no_other_address() {
    let setup = Setup::new("");
    setup.sign_in().await.unwrap();
    let other = Server::start(|seen| match seen.path() {
        "/mcp" => mcp_reply(seen, true),
        _ => echolot_testkit::Reply::new(404, ""),
    });
    setup.scratch.mcp_url(&other.url("/mcp"), "");
    assert_eq!(look(&setup.engine()).await, Ok(()));
    assert_eq!(other.last().header("authorization"), None);
    let refusal = setup.sign_in().await.unwrap_err();
    assert!(refusal.contains("it asks for no sign-in"), "{refusal}");

    let server = &setup.site.server;
    setup.scratch.mcp_url(&server.url("/mcp/other"), "");
    assert!(look(&setup.engine()).await.is_err());
    assert_eq!(server.last().header("authorization"), None);
}
