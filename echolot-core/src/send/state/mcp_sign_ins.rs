//! The sign-ins to MCP servers, and where they rest: in the secret store or, on a machine without
//! one, in a secret that the user supplies.

use std::collections::HashMap;
use std::sync::Mutex;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use echolot_policy::Fingerprint;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use super::Token;
use crate::home::StateDir;
use crate::lock;
use crate::secret::{Redactor, SIGN_IN_PREFIX, Secret, SecretError, Secrets};
use crate::workspace::Workspace;

/// How many addresses of one server keep their sign-ins. Each environment may give it another.
const MAX_ADDRESSES: usize = 16;

/// What a sign-in gave, and all that is needed to renew it. No file of the workspace has a say in
/// where its tokens go.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ServerSignIn {
    /// The slug of the server.
    #[serde(skip)]
    pub server: String,
    /// The only address that gets the access token, as [`address_of`] writes it.
    pub address: String,
    /// When the person signed in, in milliseconds since 1970.
    pub made_at: i64,
    pub client: OAuthClient,
    pub token: Token,
    /// The supplied secret that it was read from. It is absent for one in the store.
    #[serde(skip)]
    pub supplied_as: Option<Secret>,
}

/// Who we are to an authorization server.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OAuthClient {
    pub token_url: String,
    /// What the tokens are for (RFC 8707).
    pub resource: String,
    pub id: String,
    pub secret: String,
    pub authentication: ClientAuthentication,
}

/// Where the client's id and secret go in a call for tokens.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ClientAuthentication {
    Body,
    Basic,
    /// Servers that register clients themselves often look the client up by the form's `client_id`.
    BasicWithIdInBody,
}

/// A server's address without what may vary or be secret: the login, the query and a last slash.
pub(crate) fn address_of(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path().trim_end_matches('/')
}

impl ServerSignIn {
    /// The name of the secret that supplies a sign-in to `server`.
    pub fn secret_name(server: &str) -> String {
        format!("mcp sign-in {server}")
    }

    /// The sign-in as one word, which needs no quoting.
    pub fn encoded(&self) -> String {
        let json = serde_json::to_vec(self).unwrap_or_default();
        format!("{SIGN_IN_PREFIX}v1.{}", BASE64_URL_SAFE_NO_PAD.encode(json))
    }

    fn decoded(text: &str) -> Option<Self> {
        let text = text.trim().strip_prefix(SIGN_IN_PREFIX)?;
        let json = BASE64_URL_SAFE_NO_PAD.decode(text.strip_prefix("v1.")?);
        serde_json::from_slice(&json.ok()?).ok()
    }
}

/// A server's slug, its address and the slug of the environment.
type Place = (String, String, Option<String>);

pub(crate) struct McpSignIns {
    workspace: Workspace,
    secrets: Secrets,
    redactor: Redactor,
    /// Where the renewed tokens of supplied sign-ins go.
    renewed: Option<StateDir>,
    /// The places that were looked up.
    looked_up: Mutex<HashMap<Place, Option<i64>>>,
    /// The sign-ins of this session, by the server's slug and their `made_at`.
    held: Mutex<HashMap<(String, i64), ServerSignIn>>,
}

impl McpSignIns {
    pub fn new(
        workspace: Workspace,
        secrets: Secrets,
        redactor: Redactor,
        renewed: Option<StateDir>,
    ) -> Self {
        Self {
            workspace,
            secrets,
            redactor,
            renewed,
            looked_up: Mutex::default(),
            held: Mutex::default(),
        }
    }

    /// The sign-in to `server` at `address`. The store is asked once in a session.
    pub fn get(
        &self,
        server: &str,
        address: &str,
        environment: Option<&str>,
    ) -> Option<ServerSignIn> {
        let place = (server.into(), address.into(), environment.map(Into::into));
        let made_at = lock(&self.looked_up).get(&place).copied();
        match made_at {
            Some(made_at) => lock(&self.held).get(&(place.0, made_at?)).cloned(),
            None => self.read_again(server, address, environment),
        }
    }

    /// The newest sign-in and its newest tokens, which another process may have got meanwhile.
    pub fn read_again(
        &self,
        server: &str,
        address: &str,
        environment: Option<&str>,
    ) -> Option<ServerSignIn> {
        let stored = self.stored(server).unwrap_or_default();
        let supplied = self.supplied(server, environment);
        let mut held = lock(&self.held);
        let own = held.values().filter(|it| it.server == server).cloned();
        let newest = (stored.into_iter().chain(supplied).chain(own))
            .filter(|it| it.address == address)
            .max_by_key(|it| (it.made_at, it.token.obtained_at));
        if let Some(sign_in) = &newest {
            self.learn(sign_in);
            held.insert((server.into(), sign_in.made_at), sign_in.clone());
        }
        drop(held);
        let place = (server.into(), address.into(), environment.map(Into::into));
        lock(&self.looked_up).insert(place, newest.as_ref().map(|it| it.made_at));
        newest
    }

    /// Takes a new sign-in, for this session.
    pub fn add(&self, sign_in: &ServerSignIn) {
        self.hold(sign_in);
        lock(&self.looked_up).retain(|(server, ..), _| *server != sign_in.server);
    }

    /// The server refused the token of `sign_in`, so the next call renews it.
    pub fn expire(&self, sign_in: &ServerSignIn) {
        let mut held = lock(&self.held);
        let same = held.get_mut(&(sign_in.server.clone(), sign_in.made_at));
        if let Some(same) = same.filter(|it| it.token.access == sign_in.token.access) {
            same.token = same.token.clone().expired();
        }
    }

    /// Keeps new tokens where the next process finds them. Many servers take a refresh token once.
    pub fn keep_renewed(&self, sign_in: &ServerSignIn) {
        self.hold(sign_in);
        let is_stored = || {
            let stored = self.stored(&sign_in.server).unwrap_or_default();
            stored.iter().any(|it| it.made_at == sign_in.made_at)
        };
        let problem = match &sign_in.supplied_as {
            Some(secret) => self.seal(secret, &sign_in.token).err(),
            None if is_stored() => self.store(sign_in).err().map(|it| it.to_string()),
            None => None,
        };
        if let Some(problem) = problem {
            tracing::warn!("the renewed sign-in lasts only until this process ends: {problem}");
        }
    }

    /// Puts a sign-in into the store, in place of an older one to the same address.
    pub fn store(&self, sign_in: &ServerSignIn) -> Result<(), SecretError> {
        let others = self.stored(&sign_in.server)?;
        let others = others.iter().filter(|it| it.address != sign_in.address);
        let all = [sign_in].into_iter().chain(others).take(MAX_ADDRESSES);
        let words: Vec<_> = all.map(ServerSignIn::encoded).collect();
        (self.secrets.store()).set(&self.key(&sign_in.server), &words.join(" "))
    }

    /// Forgets the sign-ins to every address of `server`, and says whether the store had any.
    pub fn remove(&self, server: &str) -> Result<bool, SecretError> {
        lock(&self.held).retain(|(slug, _), _| slug != server);
        lock(&self.looked_up).retain(|(slug, ..), _| slug != server);
        self.secrets.store().remove(&self.key(server))
    }

    /// The sign-in that the secrets file, a process variable or `.env` gives.
    pub fn supplied(&self, server: &str, environment: Option<&str>) -> Option<ServerSignIn> {
        let name = ServerSignIn::secret_name(server);
        let secret = self.secrets.supplied_sign_in(&name, environment)?;
        let Some(mut sign_in) = ServerSignIn::decoded(secret.expose()) else {
            let variable = crate::secret::variable_for(&name, None);
            tracing::warn!("{variable} is cut off or is no sign-in, so it is not used");
            return None;
        };
        self.learn(&sign_in);
        sign_in.token = self.unseal(&secret).unwrap_or(sign_in.token);
        (sign_in.server, sign_in.supplied_as) = (server.to_owned(), Some(secret));
        Some(sign_in)
    }

    fn stored(&self, server: &str) -> Result<Vec<ServerSignIn>, SecretError> {
        let entry = self.secrets.store().get(&self.key(server))?;
        let words = entry.iter().flat_map(|it| it.expose().split(' '));
        let named = |sign_in| ServerSignIn {
            server: server.to_owned(),
            ..sign_in
        };
        Ok(words.filter_map(ServerSignIn::decoded).map(named).collect())
    }

    fn key(&self, server: &str) -> String {
        let workspace = self.workspace.id().to_ascii_lowercase();
        format!("oauth/v1/{workspace}/mcp/{server}")
    }

    fn hold(&self, sign_in: &ServerSignIn) {
        self.learn(sign_in);
        lock(&self.held).insert((sign_in.server.clone(), sign_in.made_at), sign_in.clone());
    }

    fn learn(&self, sign_in: &ServerSignIn) {
        sign_in.token.teach(&self.redactor);
        (self.redactor).learn("client_secret", &sign_in.client.secret);
    }

    /// Writes `token` to a file that only whoever has `secret` can read.
    fn seal(&self, secret: &Secret, token: &Token) -> Result<(), String> {
        let Some(directory) = &self.renewed else {
            return Ok(());
        };
        let nonce: [u8; NONCE_LEN] = rand::random();
        let mut bytes = serde_json::to_vec(token).map_err(|error| error.to_string())?;
        let (file, key) = sealing(secret).ok_or("it cannot be encrypted")?;
        key.seal_in_place_append_tag(
            Nonce::assume_unique_for_key(nonce),
            Aad::empty(),
            &mut bytes,
        )
        .map_err(|_| "it cannot be encrypted")?;
        let text = BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &bytes].concat());
        (directory.write(&file, &text)).map_err(|error| error.to_string())
    }

    fn unseal(&self, secret: &Secret) -> Option<Token> {
        let (file, key) = sealing(secret)?;
        let text: String = self.renewed.as_ref()?.get(&file).ok()??;
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        let (nonce, sealed) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        serde_json::from_slice(key.open_in_place(nonce, Aad::empty(), sealed).ok()?).ok()
    }
}

/// The file and the key for the renewed tokens of a supplied sign-in, whose own tokens make it too
/// long to guess.
fn sealing(secret: &Secret) -> Option<(String, LessSafeKey)> {
    let text = secret.expose().trim();
    let key = UnboundKey::new(&AES_256_GCM, &Sha256::digest(format!("key {text}"))).ok()?;
    let file = format!("{:.16}.json", Fingerprint::of(["file", text]));
    Some((file, LessSafeKey::new(key)))
}
