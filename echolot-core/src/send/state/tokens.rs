//! OAuth tokens: in memory for the session and, after a person's sign-in, in the secret store.

use std::collections::HashMap;
use std::sync::Mutex;

use echolot_policy::Fingerprint;
use serde::{Deserialize, Serialize};

use crate::lock;
use crate::secret::{Redactor, Secrets};
use crate::workspace::Workspace;

/// A token is renewed this many seconds before it expires, or after half of a shorter life.
const MARGIN: i64 = 30;

/// Brings a person to a sign-in page. Both texts come from a file or a server.
pub trait SignIn: std::fmt::Debug + Send + Sync {
    /// Shows or opens `address`, an `http` or `https` URL. With the device code grant there is a
    /// `code` to type in there. It must not wait for the person.
    fn show(&self, address: &str, code: Option<&str>);
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Token {
    pub access: String,
    pub refresh: Option<String>,
    /// Seconds since 1970. Absent where the server did not say.
    renew_at: Option<i64>,
    /// Milliseconds since 1970, which tell the newer of two tokens.
    #[serde(default)]
    pub obtained_at: i64,
}

impl Token {
    pub fn new(access: String, refresh: Option<String>, lifetime: Option<i64>) -> Self {
        let renew_at =
            lifetime.map(|seconds| now().saturating_add(seconds - MARGIN.min(seconds / 2)));
        Self {
            access,
            refresh,
            renew_at,
            obtained_at: jiff::Timestamp::now().as_millisecond(),
        }
    }

    pub fn is_current(&self) -> bool {
        self.renew_at.is_none_or(|time| now() < time)
    }

    pub fn teach(&self, redactor: &Redactor) {
        redactor.learn("access_token", &self.access);
        (self.refresh.iter()).for_each(|refresh| redactor.learn("refresh_token", refresh));
    }

    pub fn expired(self) -> Self {
        Self {
            renew_at: Some(0),
            ..self
        }
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Which token: a digest of the environment, the API's host and the auth's settings.
#[derive(Clone, Copy)]
pub(crate) struct TokenKey {
    pub digest: Fingerprint,
    /// Whether it outlasts the session, to spare a person another sign-in.
    pub is_stored: bool,
}

pub(crate) struct Tokens {
    workspace: Workspace,
    secrets: Secrets,
    redactor: Redactor,
    known: Mutex<HashMap<Fingerprint, Option<Token>>>,
    /// Held while a token is fetched, so that concurrent sends fetch one between them.
    pub fetching: tokio::sync::Mutex<()>,
}

impl Tokens {
    pub fn new(workspace: Workspace, secrets: Secrets, redactor: Redactor) -> Self {
        Self {
            workspace,
            secrets,
            redactor,
            known: Mutex::default(),
            fetching: Default::default(),
        }
    }

    pub fn get(&self, key: TokenKey) -> Option<Token> {
        let stored = || {
            let text = key
                .is_stored
                .then(|| self.secrets.store().get(&self.stored_name(key)))?
                .ok()??;
            serde_json::from_str(text.expose())
                .ok()
                .inspect(|token: &Token| token.teach(&self.redactor))
        };
        lock(&self.known)
            .entry(key.digest)
            .or_insert_with(stored)
            .clone()
    }

    pub fn keep(&self, key: TokenKey, token: Token) {
        token.teach(&self.redactor);
        if key.is_stored
            && let Ok(text) = serde_json::to_string(&token)
            && let Err(error) = self.secrets.store().set(&self.stored_name(key), &text)
        {
            tracing::warn!("the sign-in lasts only until this process ends: {error}");
        }
        lock(&self.known).insert(key.digest, Some(token));
    }

    fn stored_name(&self, key: TokenKey) -> String {
        format!(
            "oauth/v1/{}/{}",
            self.workspace.id().to_ascii_lowercase(),
            key.digest
        )
    }
}
