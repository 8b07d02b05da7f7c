//! The blocks of a `.bru` file, in the shape of Bruno's JSON export.

use serde_json::{Value, json};

use super::blocks::{Blocks, Entry};
use crate::import::json::Loose;
use crate::import::parts::filled;

/// The blocks that hold a request's address.
const KINDS: [&str; 12] = [
    "get", "post", "put", "patch", "delete", "head", "options", "trace", "connect", "http", "grpc",
    "ws",
];

/// Whether `text` is a request or an environment in Bruno's language.
pub(super) fn is_bru(text: &str) -> bool {
    let first = text
        .trim_start()
        .lines()
        .find(|line| !line.starts_with("extends:") && !line.starts_with("color:"));
    let name = first.and_then(|line| line.trim_end().strip_suffix(['{', '[']));
    name.map(str::trim_end).is_some_and(|name| {
        KINDS.contains(&name) || ["meta", "vars", "vars:secret", "extends"].contains(&name)
    })
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |mut name, word| {
        let mut letters = word.chars();
        name.extend(letters.next().map(|it| it.to_ascii_uppercase()));
        name + letters.as_str()
    })
}

fn object(entries: Vec<Entry>) -> Value {
    entries
        .into_iter()
        .map(|it| (camel_case(&it.name), it.value))
        .collect()
}

fn pair(entry: Entry) -> Value {
    json!({"name": entry.name, "value": entry.value, "enabled": entry.enabled, "dataType": entry.data_type})
}

fn pairs(blocks: &Blocks, name: &str) -> Vec<Value> {
    blocks.entries(name).into_iter().map(pair).collect()
}

/// `pairs`, each with one more field.
fn marked(mut pairs: Vec<Value>, key: &str, value: &str) -> Vec<Value> {
    pairs.iter_mut().for_each(|it| it[key] = value.into());
    pairs
}

fn auth(blocks: &Blocks, mode: &str) -> Value {
    let mut fields = object(blocks.entries(&format!("auth:{mode}")));
    let extra = blocks.names().filter_map(|name| {
        Some((
            name,
            name.strip_prefix("auth:oauth2:additional_params:")?
                .split_once(':')?,
        ))
    });
    for (block, (step, place)) in extra {
        let step = match step {
            "auth_req" => "authorization",
            "access_token_req" => "token",
            _ => "refresh",
        };
        let all = &mut fields["additionalParameters"][step];
        *all = [all.items(), &marked(pairs(blocks, block), "sendIn", place)]
            .concat()
            .into();
    }
    if let Some(secret) = fields.get("tokenSecret").cloned() {
        fields["accessTokenSecret"] = secret;
    }
    json!({"mode": mode, mode: fields})
}

/// A value without its `@contentType(…)`, that type, and the paths if the value is `@file(…)`.
fn annotated(value: &str) -> (&str, &str, Option<&str>) {
    let typed = value
        .strip_suffix(')')
        .and_then(|it| it.rsplit_once("@contentType("));
    let (value, content_type) = typed.map_or((value, ""), |(value, kind)| (value.trim_end(), kind));
    let files = value
        .strip_prefix("@file(")
        .and_then(|it| it.strip_suffix(')'));
    (value, content_type, files)
}

fn body(blocks: &Blocks, mode: &str) -> Value {
    let content = match mode {
        "formUrlEncoded" => pairs(blocks, "body:form-urlencoded").into(),
        "graphql" => json!({"query": blocks.text("body:graphql"), "variables": blocks.text("body:graphql:vars")}),
        "grpc" | "ws" => blocks.each(&format!("body:{mode}")).map(object).collect(),
        "multipartForm" => (blocks.entries("body:multipart-form").iter())
            .map(|it| {
                let (value, content_type, files) = annotated(&it.value);
                let files = files.map(|all| json!(all.split('|').collect::<Vec<_>>()));
                let kind = if files.is_some() { "file" } else { "text" };
                json!({"name": it.name, "enabled": it.enabled, "type": kind, "value": files.unwrap_or(value.into()), "contentType": content_type})
            })
            .collect(),
        "file" => (blocks.entries("body:file").iter())
            .map(|it| {
                let (_, content_type, file) = annotated(&it.value);
                json!({"filePath": file, "contentType": content_type, "selected": it.enabled})
            })
            .collect(),
        "json" if blocks.has("body") => blocks.text("body").into(),
        _ => blocks.text(&format!("body:{mode}")).into(),
    };
    json!({"mode": mode, mode: content})
}

/// What requests, folders and collections all have.
fn common(blocks: &Blocks, auth_mode: &str) -> Value {
    json!({
        "headers": ([pairs(blocks, "headers"), pairs(blocks, "metadata")].concat()),
        "auth": auth(blocks, auth_mode),
        "vars": {"req": pairs(blocks, "vars:pre-request"), "res": pairs(blocks, "vars:post-response")},
        "script": {"req": blocks.text("script:pre-request"), "res": blocks.text("script:post-response")},
        "tests": blocks.text("tests"),
    })
}

/// The name, position and tags.
fn meta(blocks: &Blocks, fallback: &str) -> Value {
    let meta = object(blocks.entries("meta"));
    let name = filled(meta["name"].text()).unwrap_or_else(|| fallback.to_owned());
    json!({"name": name, "seq": meta["seq"], "tags": meta["tags"].text().lines().collect::<Vec<_>>()})
}

/// A `folder.bru` or `collection.bru`.
pub(super) fn folder(blocks: &Blocks, fallback: &str) -> Value {
    let mode = object(blocks.entries("auth"))["mode"].text();
    let mut folder = meta(blocks, fallback);
    folder["type"] = "folder".into();
    folder["root"] = json!({"request": common(blocks, &mode), "docs": blocks.text("docs")});
    folder
}

pub(super) fn request(blocks: &Blocks, fallback: &str) -> Option<Value> {
    let kind = KINDS.into_iter().find(|kind| blocks.has(kind))?;
    let head = object(blocks.entries(kind));
    let mut request = common(blocks, &head["auth"].text());
    let query = [pairs(blocks, "params:query"), pairs(blocks, "query")].concat();
    let path = marked(pairs(blocks, "params:path"), "type", "path");
    request["params"] = [marked(query, "type", "query"), path].concat().into();
    request["method"] = head.get("method").cloned().unwrap_or(kind.into());
    request["url"] = head["url"].clone();
    request["methodType"] = head["methodType"].clone();
    request["protoPath"] = head["protoPath"].clone();
    request["body"] = body(blocks, &head["body"].text());
    request["assertions"] = pairs(blocks, "assert").into();
    request["docs"] = blocks.text("docs").into();
    let mut item = meta(blocks, fallback);
    item["type"] = if matches!(kind, "grpc" | "ws") {
        kind
    } else {
        "http"
    }
    .into();
    item["request"] = request;
    item["settings"] = object(blocks.entries("settings"));
    item["examples"] = blocks.names().filter(|it| *it == "example").collect();
    Some(item)
}

pub(super) fn environment(blocks: &Blocks, name: &str) -> Value {
    let secrets = blocks.list("vars:secret").into_iter().map(|name| {
        json!({"name": name.trim_start_matches('~'), "secret": true, "enabled": !name.starts_with('~')})
    });
    let variables: Vec<_> = pairs(blocks, "vars").into_iter().chain(secrets).collect();
    json!({"name": name, "variables": variables, "extends": blocks.list("extends")})
}
