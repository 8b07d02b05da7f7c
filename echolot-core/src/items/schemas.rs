//! JSON Schemas of a workspace's TOML files, for editors. Their keys are those that the files are
//! checked against when they are read.

use serde_json::{Map, Value, json};

use crate::workspace::{
    CaptureScope, CaptureSource, Check, HttpVersion, Keys, McpTransport, ProxyMode, Syntax, Target,
    keys_of,
};

/// The schema of one kind of file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FileSchema {
    /// The kind, such as `request`.
    pub name: &'static str,
    /// The files that it is for, as a glob.
    pub files: &'static str,
    /// The schema, in draft 7, which editors read.
    pub schema: Value,
}

/// The schemas of all kinds of TOML file.
pub fn file_schemas() -> Vec<FileSchema> {
    let own = [
        ("workspace", "workspace.toml"),
        ("environment", "environments/*.toml"),
        ("folder", "requests/**/_folder.toml"),
        ("request", "requests/**/*.req.toml"),
        ("graphql-request", "requests/**/*.gql.toml"),
        ("websocket-request", "requests/**/*.ws.toml"),
        ("socketio-request", "requests/**/*.sio.toml"),
        ("mqtt-request", "requests/**/*.mqtt.toml"),
        ("grpc-request", "requests/**/*.grpc.toml"),
        ("mcp-request", "requests/**/*.mcp.toml"),
        ("mcp-server", "mcp-servers/*.toml"),
    ];
    let own = own
        .into_iter()
        .filter_map(|(name, files)| Some((name, files, keys_of(files)?, true)));
    let others: [(_, _, &Keys, _); _] = [
        #[cfg(feature = "specs")]
        ("mock", "mocks/*.toml", crate::mock::Mock::KEYS, false),
        #[cfg(feature = "scripts")]
        ("flow", "flows/*.flow.toml", crate::flow::Flow::KEYS, false),
    ];
    let schemas = own.chain(others).map(|(name, files, keys, is_described)| {
        let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": format!("echolot {name} ({files})")});
        for (key, value) in table(keys, name, is_described) {
            schema[key] = value;
        }
        schema["properties"]["echolot"] = json!({"const": 1, "description": "The version of the format."});
        FileSchema { name, files, schema }
    });
    schemas.collect()
}

fn table(keys: &Keys, name: &str, is_described: bool) -> Map<String, Value> {
    let mut properties = Map::new();
    let own = (keys.modelled)()
        .iter()
        .chain(keys.more)
        .chain(Keys::of_every_type(name));
    for key in own
        .chain(keys.tables.iter().map(|(key, _)| key))
        .filter(|key| !keys.except.contains(key))
    {
        let described = describe(name, key).filter(|_| is_described);
        let mut schema = match keys.tables.iter().find(|(it, _)| it == key) {
            Some((_, inner)) if inner.is_list => {
                json!({"type": "array", "items": table(inner, key, is_described)})
            }
            Some((_, inner)) => table(inner, key, is_described).into(),
            None => described
                .as_ref()
                .map_or(json!({}), |(schema, _)| schema.clone()),
        };
        if let Some((_, words)) = keys.words.iter().find(|(it, _)| it == key) {
            schema["examples"] = json!(words);
        }
        if let Some((_, text)) = described {
            schema["description"] = text.into();
        }
        properties.insert((*key).to_owned(), schema);
    }
    let mut schema = Map::from_iter([("type".to_owned(), json!("object"))]);
    if keys.by_type.is_empty() {
        schema.insert("additionalProperties".to_owned(), false.into());
    } else {
        let case = |(kind, keys): &(&str, &Keys)| json!({"if": {"properties": {"type": {"const": kind}}, "required": ["type"]}, "then": table(keys, name, is_described)});
        schema.insert("allOf".to_owned(), keys.by_type.iter().map(case).collect());
        let kinds = keys.by_type.iter().map(|(kind, _)| *kind);
        properties.entry("type").or_insert(json!({}))["examples"] = kinds.collect();
    }
    schema.insert("properties".to_owned(), properties.into());
    if !keys.telltale.is_empty() && is_described {
        schema.insert("required".to_owned(), json!(keys.telltale));
    }
    schema
}

fn words(all: &[impl ToString]) -> Value {
    json!({"enum": all.iter().map(ToString::to_string).collect::<Vec<_>>()})
}

/// The values and the meaning of `key` in the file or table called `table`.
#[rustfmt::skip]
fn describe(table: &str, key: &str) -> Option<(Value, &'static str)> {
    let text = || json!({"type": "string"});
    let scalar = || json!({"type": ["string", "number", "boolean"]});
    let flag = || json!({"type": "boolean"});
    let count = || json!({"type": "integer", "minimum": 0});
    let seconds = || json!({"type": "number", "minimum": 0});
    let texts = || json!({"type": "array", "items": {"type": "string"}});
    let any = || json!({});
    Some(match (table, key) {
        ("assertions", "target") => (words(Target::ALL), "What is looked at."),
        ("assertions", "check") => (words(Check::ALL), "How it is compared."),
        ("assertions", "expected") => (scalar(), "What it is compared with; variables are filled in."),
        ("assertions", "name") => (text(), "The header's name."),
        ("assertions", "path") => (text(), "A JSONPath, such as $.items[0].id."),
        ("captures", "variable") => (text(), "The variable that gets the value."),
        ("captures", "from") => (words(CaptureSource::ALL), "Where the value is."),
        ("captures", "path") => (text(), "A JSONPath or XPath, or the name of a header, cookie or form field."),
        ("captures", "scope") => (words(CaptureScope::ALL), "Where the variable lives."),
        ("captures" | "variables", "secret") => (flag(), "Whether the value is kept out of files, and masked."),
        ("body", "syntax") => {
            let all = Syntax::ALL.iter().map(|it| it.as_str()).chain(["multipart"]);
            (words(&all.collect::<Vec<_>>()), "The kind of body.")
        }
        ("body", "file") => (text(), "The file beside the request that holds the text."),
        ("body", "stream-from") => (text(), "A file that is sent byte for byte."),
        ("parts", "file") => (text(), "The file to send."),
        ("settings", "timeout") => (seconds(), "Seconds for the whole exchange; 0 is no limit."),
        ("settings", "retries") => (count(), "How often the request is sent again until it passes."),
        ("settings", "retry-interval") => (seconds(), "Seconds between those attempts; 1 by default."),
        ("settings", "dialect") => (words(crate::workspace::Dialect::ALL), "The tool whose ways of filling in and sending the request follows."),
        ("settings", "allow-unresolved") => (flag(), "Sends a variable that is not defined as text, with a warning."),
        ("settings", "path-as-is") => (flag(), "Sends . and .. in the path as they are."),
        ("settings", "encode-url") => (flag(), "true encodes the query's names and values whole; false only what cannot travel."),
        ("settings", "omit-headers") => (texts(), "Automatic headers that are not sent."),
        ("settings", "redirect-keeps-method") => (flag(), "Follows each redirect with the same method and body."),
        ("settings", "redirect-keeps-credentials") => (flag(), "Follows a redirect to another origin with the auth and all headers."),
        ("settings", "raw") => (flag(), "Sends no automatic headers."),
        ("settings", "verify-tls") => (flag(), "Whether the server's certificate is checked."),
        ("settings", "follow-redirects") => (flag(), "Whether redirects are followed."),
        ("settings", "max-redirects") => (count(), "How many redirects are followed."),
        ("settings", "decompress") => (flag(), "Whether the response is unpacked."),
        ("settings", "cookies") => (flag(), "Whether cookies are sent and kept."),
        ("settings", "http-version") => (words(HttpVersion::ALL), "The version of HTTP to speak."),
        ("settings", "stream-limit") => (seconds(), "Seconds of listening to a stream."),
        ("settings", "stop-after-messages") => (count(), "Stops listening after this many messages."),
        ("settings", "stop-when") => (text(), "Stops listening when this JSONPath finds a value."),
        ("websocket-request", "subprotocols") => (texts(), "The subprotocols to offer."),
        ("messages", "text") => (scalar(), "The message; variables are filled in."),
        ("messages", "binary") => (flag(), "Whether the text is Base64, whose bytes are sent."),
        ("socketio-request", "version") => (json!({"enum": [4, 3, 2, "4", "3", "2"]}), "The server's version."),
        ("socketio-request", "path") => (text(), "Where the server listens; /socket.io/ by default."),
        ("socketio-request", "namespace") => (text(), "The namespace to join; by default the path of the address."),
        ("socketio-request", "socket-auth") => (text(), "A JSON object to join with."),
        ("emits", "event") => (text(), "The event's name."),
        ("emits", "arguments") => (scalar(), "JSON; an array is several arguments."),
        ("emits", "ack") => (flag(), "Whether the server is asked to acknowledge it."),
        ("mqtt-request", "version") => (json!({"enum": [5, "5", "5.0", "3.1.1"]}), "By default 5, and then 3.1.1."),
        ("mqtt-request", "client-id") => (text(), "A random one by default."),
        ("mqtt-request", "clean-start") => (flag(), "With false, the broker keeps the session of the client id."),
        ("mqtt-request", "keep-alive") => (count(), "Seconds between pings; 0 sends none."),
        ("subscriptions", "filter") => (text(), "A topic, in which + stands for one level and # for the rest."),
        ("subscriptions", "no-local") => (flag(), "Leaves out the request's own messages."),
        ("messages" | "will", "topic") => (text(), "Where it is published."),
        ("messages" | "will", "payload") => (scalar(), "Its content; variables are filled in."),
        ("messages" | "will", "retain") => (flag(), "Whether the broker keeps it for later subscribers."),
        (_, "qos") => (json!({"enum": [0, 1, 2, "0", "1", "2"]}), "At most once, at least once, or exactly once."),
        ("grpc-request", "proto") => (text(), "The service's .proto file."),
        ("grpc-request", "import-paths") => (texts(), "Further directories with its imports."),
        ("grpc-request", "reflection") => (flag(), "Whether the server is asked what the service looks like."),
        ("grpc-request", "service") => (text(), "The service, such as shop.v1.Stock."),
        ("grpc-request", "rpc") => (text(), "The method, such as Get."),
        ("grpc-request", "message") => (text(), "JSON; an array for a stream."),
        ("grpc-request", "deadline-ms") => (count(), "When the server should give up."),
        ("auth", "type") => (text(), "How the request proves who sends it."),
        ("auth", "sign-in") => (text(), "The path of the request that is sent when the token is missing, and after a 401."),
        ("auth", "token" | "password" | "client-secret" | "value") => (scalar(), "Write a secret variable here, such as {{token}}."),
        ("proxy", "mode") => (words(ProxyMode::ALL), "Where the proxy's address comes from."),
        ("proxy", "bypass") => (texts(), "Hosts that are reached directly."),
        ("certificates", "trust") => (texts(), "Files of authorities to trust besides the system's."),
        ("workspace", "id") => (text(), "Stored secrets and local state belong to it, so it never changes."),
        ("workspace", "default-environment") => (text(), "The environment for everyone who has chosen none."),
        ("environment", "protected") => (flag(), "Agents ask before every send, and a run before it changes something."),
        ("folder", "order") => (texts(), "The slugs of its items, in the order of a run."),
        ("folder", "environment") => (text(), "The environment for everything below, unless a command names one."),
        ("folder", "environment-wins") => (flag(), "Whether an environment overrides the folder's variables."),
        ("mcp-server", "transport") => (words(McpTransport::ALL), "How the server is reached."),
        ("mcp-server", "arguments") => (texts(), "The program's arguments."),
        (_, "name") => (text(), "The name."),
        (_, "value") => (scalar(), "The value; variables are filled in."),
        (_, "enabled") => (flag(), "With false, the entry is kept but not used."),
        (_, "method") => (text(), "The method, such as GET."),
        (_, "url") => (text(), "The address; variables are filled in."),
        (_, "docs") => (text(), "A description in Markdown."),
        (_, "tags") => (texts(), "Labels for `run --tag`; a request also has those of its folders."),
        (_, "teardown") => (flag(), "A run sends it last, also after a failure or Ctrl-C."),
        (_, "spec") => (text(), "An OpenAPI document, such as specs/shop.yaml."),
        (_, "spec-operation") => (text(), "The operation that it stands for, such as GET /books/{isbn}."),
        (_, "auth") => (any(), "Its auth; without this table it has that of the folder above."),
        (_, "assertions") => (any(), "Checks of the response."),
        (_, "captures") => (any(), "Values of the response to keep in variables."),
        _ => return None,
    })
}
