//! A hand-written MCP server that asks for OAuth, and its authorization server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::{Reply, Seen, Server, mcp_reply};

/// The server is at `/mcp` and has the tools of [`mcp_reply`]. Only the newest access token works,
/// and a refresh token works once.
pub struct ProtectedMcp {
    pub server: Server,
    pub authority: Server,
    state: Arc<Mutex<Issuing>>,
}

/// What a test can change.
#[derive(Default)]
pub struct Issuing {
    /// How many pairs of tokens were issued.
    pub count: u32,
    /// Whether the newest access token has ended.
    pub is_expired: bool,
    /// Whether the newest refresh token has ended.
    pub is_revoked: bool,
    /// Members that replace those of the documents and answers at these paths. `null` for a whole
    /// path makes it a 404.
    pub changed: HashMap<&'static str, Value>,
}

impl ProtectedMcp {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(Issuing::default()));
        let shared = state.clone();
        let authority = Server::start(move |seen| authority(seen, &mut shared.lock().unwrap()));
        let (shared, issuer) = (state.clone(), authority.url("/tenant"));
        let server = Server::start(move |seen| {
            let (state, own) = (shared.lock().unwrap(), origin(seen));
            let wanted = format!("Bearer access-5d1c07e2-{}", state.count);
            match seen.path() {
                "/about" | "/.well-known/oauth-protected-resource" => state.answer(
                    seen,
                    json!({"resource": format!("{own}/mcp"), "authorization_servers": [issuer], "scopes_supported": ["read", "write"]}),
                ),
                path if path.starts_with("/.well-known") => Reply::new(404, ""),
                _ if seen.header("authorization") == Some(&wanted) && !state.is_expired => {
                    mcp_reply(seen, false)
                }
                _ => Reply::new(401, "").header(
                    "www-authenticate",
                    &format!(r#"Bearer error="invalid_token", resource_metadata="{own}/about""#),
                ),
            }
        });
        Self {
            server,
            authority,
            state,
        }
    }

    pub fn issuing(&self) -> MutexGuard<'_, Issuing> {
        self.state.lock().unwrap()
    }

    /// The requests that the authorization server got at `path`.
    pub fn seen_at(&self, path: &str) -> Vec<Seen> {
        let all = self.authority.seen().into_iter();
        all.filter(|it| it.path() == path).collect()
    }

    /// Follows the redirects from `address` as a browser would, with curl.
    pub fn browse(address: &str) {
        let mut curl = std::process::Command::new("curl");
        curl.args(["-L", "--noproxy", "*", address]);
        std::thread::spawn(move || curl.output());
    }
}

impl Issuing {
    fn answer(&self, seen: &Seen, mut document: Value) -> Reply {
        match self.changed.get(seen.path()) {
            Some(Value::Object(members)) => {
                document.as_object_mut().unwrap().extend(members.clone())
            }
            Some(_) => return Reply::new(404, ""),
            None => {}
        }
        Reply::json(200, document)
    }
}

fn origin(seen: &Seen) -> String {
    format!("http://{}", seen.header("host").unwrap())
}

fn authority(seen: &Seen, state: &mut Issuing) -> Reply {
    let own = origin(seen);
    match seen.path() {
        "/.well-known/oauth-authorization-server/tenant"
        | "/tenant/.well-known/openid-configuration" => state.answer(
            seen,
            json!({
                "issuer": format!("{own}/tenant"),
                "authorization_endpoint": format!("{own}/authorize"),
                "token_endpoint": format!("{own}/token"),
                "registration_endpoint": format!("{own}/register"),
                "code_challenge_methods_supported": ["S256"],
            }),
        ),
        "/register" => state.answer(seen, json!({"client_id": "registered"})),
        "/authorize" => {
            let parameter = |name: &str| {
                let mut pairs = seen.target.split(['?', '&']);
                let value = pairs.find_map(|it| it.strip_prefix(name)).unwrap();
                value.replace("%3A", ":").replace("%2F", "/")
            };
            let issuer = state.changed.get("iss").and_then(Value::as_str);
            let issuer = issuer.map_or(format!("{own}/tenant"), str::to_owned);
            let (back, given) = (parameter("redirect_uri="), parameter("state="));
            Reply::redirect(
                302,
                &format!("{back}?code=c0de-8841&state={given}&iss={issuer}"),
            )
        }
        "/token" => {
            let newest = format!("refresh_token=refresh-93be41aa-{}", state.count);
            let form = seen.text();
            let has = |field: &str| form.split('&').any(|it| it == field);
            if !(has("code=c0de-8841") || has(&newest) && !state.is_revoked) {
                return Reply::json(400, json!({"error": "invalid_grant"}));
            }
            state.count += 1;
            (state.is_expired, state.is_revoked) = (false, false);
            let count = state.count;
            state.answer(
                seen,
                json!({"access_token": format!("access-5d1c07e2-{count}"), "refresh_token": format!("refresh-93be41aa-{count}"), "expires_in": 3600}),
            )
        }
        _ => Reply::new(404, ""),
    }
}
