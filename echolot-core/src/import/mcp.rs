//! The servers in the configuration of an MCP client: Claude, Cursor, VS Code, Zed, Codex and their like.

use serde_json::Value;

use super::ImportError;
use super::formats::{Importer, Match};
use super::json::Loose;
use super::parts::{filled, title};
use super::source::{Content, Source, is_json};
use super::tree::Collection;
use crate::secret::{is_credential_header, is_credential_name};
use crate::template::literal;
use crate::workspace::{McpOAuth, McpServer, McpTransport, Pair, Variable, slugify};

pub(super) struct McpConfig;

impl Importer for McpConfig {
    /// Codex keeps its servers in TOML.
    fn matches_text(&self, text: &str) -> Match {
        Match::Likely.when(!is_json(text) && text.contains("[mcp_servers"))
    }

    fn matches_json(&self, root: &Value) -> bool {
        servers(root).is_some()
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let is_toml = self.matches_text(source.text) != Match::No;
        let root = if is_toml {
            source.toml()?
        } else {
            source.json()?.take()
        };
        source.finish(read(&root))
    }
}

/// The object that has a server under each name.
fn servers(root: &Value) -> Option<&Value> {
    let places = [
        &root["mcpServers"],
        &root["mcp_servers"],
        &root["context_servers"],
        &root["mcp"]["servers"],
        &root["servers"],
    ];
    places.into_iter().find(|place| place.is_object())
}

fn read(root: &Value) -> Result<Collection, String> {
    let mut collection = Collection::default();
    for (name, entry) in servers(root).into_iter().flat_map(Loose::entries) {
        let name = title(name, "Server");
        let server = server(name.clone(), entry, &mut collection.wanted);
        if server.url.is_empty() && server.command.is_empty() {
            collection.notes.add(
                &name,
                "it has neither a command nor a URL, and was left out",
            );
            continue;
        }
        if !entry["envFile"].is_null() {
            collection.notes.add(
                &name,
                "its envFile was left out; add the variables under [[environment]]",
            );
        }
        collection.servers.push(server);
    }
    if collection.servers.is_empty() {
        Err(
            "there is no server with a `command` or a `url` under `mcpServers` or `servers`"
                .to_owned(),
        )
    } else {
        Ok(collection)
    }
}

fn server(name: String, entry: &Value, wanted: &mut Vec<Variable>) -> McpServer {
    let first = |keys: &[&str]| {
        keys.iter()
            .map(|key| &entry[key])
            .find(|value| !value.is_null())
            .unwrap_or(&Value::Null)
    };
    let mut pairs = |object: &Value| -> Vec<Pair> {
        let pair = |(name, value): (&String, &Value)| {
            Pair::new(
                name,
                template(&value.text(), is_credential_header(name), wanted),
            )
        };
        object.entries().map(pair).collect()
    };
    // Zed once had the command's parts in an object of their own.
    let (process, command) = match &entry["command"] {
        nested if nested.is_object() => (nested, &nested["path"]),
        command => (entry, command),
    };
    let (mut headers, environment) = (
        pairs(first(&["headers", "http_headers"])),
        pairs(&process["env"]),
    );
    if let Some(variable) = entry["bearer_token_env_var"].as_str() {
        headers.push(Pair::new(
            "Authorization",
            template(&format!("Bearer ${{{variable}}}"), true, wanted),
        ));
    }
    let mut text = |value: &Value| template(&value.text(), false, wanted);
    let oauth = filled(text(&entry["oauth"]["clientId"])).map(|client_id| McpOAuth {
        client_id,
        client_secret: text(&entry["oauth"]["clientSecret"]),
        ..McpOAuth::default()
    });
    let url = text(first(&["url", "serverUrl", "httpUrl"]));
    McpServer {
        transport: if url.is_empty() {
            McpTransport::Stdio
        } else {
            McpTransport::Http
        },
        command: text(command),
        arguments: process["args"].items().iter().map(&mut text).collect(),
        working_directory: text(&entry["cwd"]),
        name,
        url,
        headers,
        environment,
        oauth,
        ..McpServer::default()
    }
}

/// `${NAME}`, `${env:NAME}` and `${input:name}` become variables; `${NAME:-text}` becomes its text.
fn template(mut text: &str, secret: bool, wanted: &mut Vec<Variable>) -> String {
    let mut out = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inner, rest)) = rest.split_once('}')
    {
        out += &literal(before);
        match inner
            .split_once(":-")
            .filter(|(_, fallback)| !fallback.is_empty())
        {
            Some((_, fallback)) => out += &literal(fallback),
            None => {
                let name = inner
                    .trim_start_matches("env:")
                    .trim_start_matches("input:")
                    .trim_end_matches(":-");
                let is_plain = name.starts_with(char::is_alphabetic)
                    && name
                        .chars()
                        .all(|c| c.is_alphanumeric() || "_-".contains(c));
                let name = if is_plain {
                    name.to_owned()
                } else {
                    slugify(name)
                };
                out += &format!("{{{{{name}}}}}");
                wanted.push(Variable {
                    secret: secret || is_credential_name(&name),
                    ..Variable::new(name, "")
                });
            }
        }
        text = rest;
    }
    out + &literal(text)
}
