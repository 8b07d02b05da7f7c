//! Auth from another tool's fields. Each format brings a table; the result has the keys of `[auth]`.

use serde_json::{Map, Value};

pub(super) use super::auth_tables::Table;
use super::tree::Notes;
use crate::template::Template;
use crate::workspace::Auth;

const NOT_SENT: [&str; 2] = ["edgegrid", "ntlm"];

/// An `[auth]` table in the making.
pub(super) struct Fields(Map<String, Value>);

impl Fields {
    /// The fields of the type that they call `kind`. One that `table` lacks has none.
    pub fn read(table: &Table, kind: &str, get: impl Fn(&str) -> String) -> Self {
        let row = table.iter().find(|(theirs, ..)| *theirs == kind);
        let (ours, keys) = row.map_or((kind, ""), |(_, ours, keys)| (*ours, *keys));
        let mut fields = Self(Map::new());
        fields.set(if row.is_some() { "type" } else { "unknown" }, ours);
        for key in keys.split_whitespace() {
            let (ours, theirs) = key.split_once('=').unwrap_or((key, key));
            let value = get(theirs);
            if !value.is_empty() {
                fields.set(ours, value);
            }
        }
        fields
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), value.into());
    }

    /// Sets those of the flags, written as `ours=theirs`, that are true in the source.
    pub fn flags(&mut self, keys: &str, get: impl Fn(&str) -> String) {
        let keys = keys
            .split_whitespace()
            .filter_map(|key| key.split_once('='));
        for (ours, _) in keys.filter(|(_, theirs)| get(theirs) == "true") {
            self.set(ours, true);
        }
    }

    pub fn get(&self, key: &str) -> &str {
        self.0.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    /// Sets OAuth 2's grant from its name in the RFC, and what goes with it.
    pub fn grant(&mut self, grant: &str, pkce: bool, credentials_in_body: bool) {
        self.set("grant", grant.replace('_', "-"));
        if grant != "password" {
            // Editors keep what was typed for another grant.
            self.0
                .retain(|key, _| key != "username" && key != "password");
        }
        if grant == "authorization_code" && !pkce {
            self.set("pkce", false);
        }
        if credentials_in_body {
            self.set("client-authentication", "body");
        }
    }

    /// Adds a parameter to OAuth 2's `step`: `authorization`, `token` or `refresh`.
    pub fn add_parameter(&mut self, step: &str, name: &str, value: String, place: &str) {
        let mut entry = serde_json::json!({"key": name, "value": value});
        if step != "authorization" && place != "body" {
            entry["in"] = place.into();
        }
        let list = self.0.entry(format!("{step}-parameters"));
        if let Value::Array(list) = list.or_insert_with(|| Value::Array(Vec::new())) {
            list.push(entry);
        }
    }

    pub fn has_usable_grant(&self) -> bool {
        ["authorization-code", "client-credentials", "password"].contains(&self.get("grant"))
            && !self.get("token-url").is_empty()
    }

    pub fn finish(mut self, place: &str, notes: &mut Notes) -> Auth {
        let kind = format!("{}{}", self.get("type"), self.get("unknown"));
        if NOT_SENT.contains(&kind.as_str()) {
            notes.add(place, format!("{kind} auth is kept, but cannot be sent"));
        }
        if self.get("signature-method") == "RSA-SHA1" {
            notes.add(place, "OAuth 1 with RSA-SHA1 is kept, but cannot be sent");
        }
        if kind == "oauth2" && !self.has_usable_grant() {
            notes.add(place, "OAuth 2 needs a token URL and the grant client-credentials, password or authorization-code; mend its [auth]");
        }
        let redirect = self.get("redirect-uri");
        let is_ours = Template::new(redirect).starts_with_token()
            || ["http://localhost", "http://127.0.0.1"]
                .iter()
                .any(|start| redirect.starts_with(start));
        if !is_ours
            && self.0.shift_remove("redirect-uri").is_some()
            && self.get("grant") == "authorization-code"
        {
            notes.add(place, "the OAuth callback is not on this machine and was left out; allow a loopback one for the client");
        }
        serde_json::from_value(Value::Object(self.0)).unwrap_or_else(|_| {
            notes.add(
                place,
                format!("{kind} auth was left out, so no auth is sent"),
            );
            Auth::None
        })
    }
}
