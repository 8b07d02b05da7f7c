//! The process variables that a client has to pass to a server that it starts.

use std::collections::BTreeMap;

/// Those that hold a path, which a client would resolve from another folder.
const PATHS: [&str; 7] = [
    "ECHOLOT_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];
const PROXIES: [&str; 4] = ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
const SECRET_PREFIXES: [&str; 2] = ["ECHOLOT_SECRET_", "ECHOLOT_CERT_"];

/// The variables that change how a server works. Many clients pass on only a few of their own, so
/// without these it would have another home, no proxy and no secrets.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerVariables {
    /// Those that can stand in a client's settings, with their values.
    pub settings: BTreeMap<String, String>,
    /// The names of those that hold a credential.
    pub secrets: Vec<String>,
}

impl ServerVariables {
    /// Picks them from the names and values of a process.
    pub fn among(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut found = Self::default();
        for (name, value) in variables.into_iter().filter(|(_, value)| !value.is_empty()) {
            let is_proxy = PROXIES.contains(&&*name.to_ascii_uppercase());
            let is_secret = SECRET_PREFIXES.iter().any(|it| name.starts_with(it));
            if is_secret || is_proxy && value.contains('@') {
                found.secrets.push(name);
            } else if PATHS.contains(&&*name) {
                let whole = std::path::absolute(&value).map(|it| it.to_string_lossy().into_owned());
                found.settings.insert(name, whole.unwrap_or(value));
            } else if is_proxy || name == "ECHOLOT_KEYCHAIN" {
                found.settings.insert(name, value);
            }
        }
        found.secrets.sort();
        found
    }
}
