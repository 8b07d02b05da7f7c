//! Postman's format 1, and the loose shapes that Postman also reads, in the shape of format 2.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::json::Loose;
use super::tree::Notes;

const MAX_DEPTH: usize = 60;
/// The `currentHelper` of format 1, the type in format 2, and the fields that got new names.
const HELPERS: [(&str, &str, &str); 9] = [
    ("basicAuth", "basic", ""),
    ("bearerAuth", "bearer", ""),
    ("apikeyAuth", "apikey", ""),
    ("digestAuth", "digest", ""),
    ("ntlmAuth", "ntlm", ""),
    ("awsSigV4", "awsv4", ""),
    (
        "oAuth1",
        "oauth1",
        "header=addParamsToHeader includeEmpty=addEmptyParamsToSign",
    ),
    (
        "oAuth2",
        "oauth2",
        "grantType=grant_type clientAuth=client_authentication callBackUrl=redirect_uri",
    ),
    (
        "hawkAuth",
        "hawk",
        "hawk_id=authId hawk_key=authKey ext=extraData dlg=delegation",
    ),
];

pub(super) fn is_collection(root: &Value) -> bool {
    let is_format_1 = root["requests"].is_array()
        && ["order", "folders", "id"]
            .iter()
            .any(|key| !root[key].is_null());
    !root["item"].is_null() || is_format_1 || root["collections"].items().iter().any(is_collection)
}

/// Whether `root` is an environment, or the bare list of globals that older versions export.
pub(super) fn is_environment(root: &Value) -> bool {
    root["values"].is_array() || root.items().first().is_some_and(|it| !it["key"].is_null())
}

pub(super) fn environment(root: Value) -> Value {
    if root.is_array() {
        json!({"values": root, "_postman_variable_scope": "globals"})
    } else {
        root
    }
}

/// A backup of all data becomes one collection, with a folder for each of its own.
pub(super) fn collection(mut root: Value, notes: &mut Notes) -> Value {
    if let Some(all) = root.get_mut("collections").and_then(Value::as_array_mut) {
        let folder = |it: &mut Value| {
            let mut folder = collection(it.take(), notes);
            if folder.is_object() {
                folder["name"] = folder["info"]["name"].clone();
            }
            folder
        };
        return json!({"item": all.iter_mut().map(folder).collect::<Value>()});
    }
    if root["item"].is_null() && root["requests"].is_array() {
        return Format1::read(&root, notes);
    }
    tighten(&mut root);
    root
}

/// Postman takes one item for a list of one, and an item without a request for an empty one.
fn tighten(folder: &mut Value) {
    let Some(items) = folder.get_mut("item") else {
        return;
    };
    if items.is_object() {
        *items = json!([items.take()]);
    }
    items.as_array_mut().into_iter().flatten().for_each(tighten);
}

struct Format1<'a> {
    /// Those that have no place yet, by id.
    requests: HashMap<String, &'a Value>,
    folders: HashMap<String, &'a Value>,
}

impl<'a> Format1<'a> {
    fn read(root: &'a Value, notes: &mut Notes) -> Value {
        let by_id = |list: &'a Value| {
            list.items()
                .iter()
                .map(|it| (it["id"].text(), it))
                .collect()
        };
        let mut this = Self {
            requests: by_id(&root["requests"]),
            folders: by_id(&root["folders"]),
        };
        let all = root["folders"].items();
        let nested: std::collections::HashSet<_> = all
            .iter()
            .flat_map(|it| it["folders_order"].items())
            .map(Loose::text)
            .collect();
        let listed = root["folders_order"]
            .items()
            .iter()
            .chain(all.iter().map(|it| &it["id"]));
        let tops: Vec<_> = listed
            .map(Loose::text)
            .filter(|id| !nested.contains(id))
            .collect();
        let mut items = this.children(&tops, &root["order"], 0);
        // The oldest files have no order.
        if root["order"].is_null() {
            let unplaced = root["requests"]
                .items()
                .iter()
                .filter(|it| this.requests.contains_key(&it["id"].text()));
            items.extend(unplaced.map(request));
        } else if !this.requests.is_empty() {
            notes.add("", format!("requests left out, as no `order` lists them and Postman does not show them: {}", this.requests.len()));
        }
        let mut collection = common(root);
        collection["info"] = json!({"name": root["name"], "description": root["description"]});
        collection["item"] = items.into();
        collection
    }

    fn children(&mut self, folders: &[String], order: &Value, depth: usize) -> Vec<Value> {
        let mut items = Vec::new();
        for id in folders.iter().filter(|_| depth <= MAX_DEPTH) {
            let Some(source) = self.folders.remove(id) else {
                continue;
            };
            let below: Vec<_> = source["folders_order"]
                .items()
                .iter()
                .map(Loose::text)
                .collect();
            let mut folder = common(source);
            folder["item"] = self.children(&below, &source["order"], depth + 1).into();
            items.push(folder);
        }
        let requests = order
            .items()
            .iter()
            .filter_map(|id| self.requests.remove(&id.text()));
        items.extend(requests.map(request));
        items
    }
}

/// What collections, folders and requests all have.
fn common(source: &Value) -> Value {
    let scripts = [
        ("prerequest", &source["preRequestScript"]),
        ("test", &source["tests"]),
    ];
    let written = scripts
        .into_iter()
        .filter(|(_, code)| !code.text().is_empty());
    let mut events: Vec<_> = written
        .map(|(listen, code)| json!({"listen": listen, "script": {"exec": code}}))
        .collect();
    if events.is_empty() {
        let event = |it: &Value| json!({"listen": it["listen"].as_str().unwrap_or("test"), "script": it["script"], "disabled": it["disabled"]});
        events.extend(source["events"].items().iter().map(event));
    }
    json!({
        "id": source["id"],
        "name": source["name"],
        "description": source["description"],
        "event": events,
        "auth": auth(source),
        "variable": source["variables"],
        "protocolProfileBehavior": source["protocolProfileBehavior"],
    })
}

fn auth(source: &Value) -> Value {
    let helper = source["currentHelper"].text();
    if helper.is_empty() || helper == "normal" {
        return source["auth"].clone();
    }
    let known = HELPERS.iter().find(|it| it.0 == helper);
    let (kind, renamed) = known.map_or((&*helper, ""), |it| (it.1, it.2));
    let mut fields: Value =
        serde_json::from_str(&source["helperAttributes"].text()).unwrap_or_default();
    if let Some(fields) = fields.as_object_mut() {
        for (old, new) in renamed.split(' ').filter_map(|it| it.split_once('=')) {
            let value = fields.shift_remove(old);
            fields.insert(new.to_owned(), value.unwrap_or_default());
        }
    }
    json!({"type": kind, kind: fields})
}

fn request(source: &Value) -> Value {
    let header = |it: &Value| {
        let key = it["key"].text();
        json!({"key": key.trim_start_matches("//").trim(), "value": it["value"], "disabled": key.starts_with("//") || !it.is_enabled()})
    };
    let mut headers: Vec<_> = source["headerData"]
        .items()
        .iter()
        .chain(source["headers"].items())
        .map(header)
        .collect();
    let lines = source["headers"]
        .as_str()
        .unwrap_or_default()
        .lines()
        .filter_map(|it| it.split_once(':'));
    let lines = lines.map(|(key, value)| header(&json!({"key": key, "value": value.trim()})));
    let more: Vec<_> = lines
        .filter(|line| !headers.iter().any(|it| it["key"] == line["key"]))
        .collect();
    headers.extend(more);

    let mut variables = source["pathVariableData"].items().to_vec();
    variables.extend(
        source["pathVariables"]
            .entries()
            .map(|(key, value)| json!({"key": key, "value": value})),
    );
    let mut item = common(source);
    item["request"] = json!({
        "method": source["method"],
        "url": {"raw": address(source), "query": source["queryParams"], "variable": variables},
        "header": headers,
        "body": body(source),
        "auth": item["auth"],
    });
    let example = |it: &Value| json!({"name": it["name"], "code": it["responseCode"]["code"], "status": it["responseCode"]["name"], "header": it["headers"], "body": it["text"]});
    item["response"] = source["responses"].items().iter().map(example).collect();
    item
}

fn body(source: &Value) -> Value {
    let raw = [
        &source["rawModeData"],
        &source["rawModeData"][0],
        &source["data"],
    ]
    .into_iter()
    .find_map(Value::as_str);
    let field = |it: &Value| {
        let file = if it["src"].is_null() {
            &it["value"]
        } else {
            &it["src"]
        };
        json!({"key": it["key"], "value": it["value"], "type": it["type"], "src": file, "contentType": it["contentType"], "disabled": !it.is_enabled()})
    };
    let fields: Vec<_> = source["data"]
        .items()
        .iter()
        .filter(|it| !it["key"].is_null())
        .map(field)
        .collect();
    let (mode, content) = match source.get("dataMode").map(Value::as_str) {
        Some(None) => return Value::Null,
        Some(Some("urlencoded")) => ("urlencoded", fields.into()),
        Some(Some("params")) => ("formdata", fields.into()),
        Some(Some("binary")) => ("file", json!({"src": raw})),
        Some(Some("graphql")) => ("graphql", source["graphqlModeData"].clone()),
        None if raw.is_none_or(str::is_empty) => ("formdata", fields.into()),
        _ => ("raw", raw.into()),
    };
    json!({"mode": mode, mode: content, "options": source["dataOptions"], "disabled": source["dataDisabled"]})
}

/// The list of parameters, if there is one, counts and not the query in the address.
fn address(source: &Value) -> String {
    let (address, listed) = (source["url"].text(), source["queryParams"].items());
    if listed.is_empty() {
        return address;
    }
    let field = |it: &Value| match it["value"].text() {
        value
            if value.is_empty()
                && (it["equals"] == false || it["value"].is_null() && it["equals"] != true) =>
        {
            it["key"].text()
        }
        value => format!("{}={value}", it["key"].text()),
    };
    let query: Vec<_> = listed
        .iter()
        .filter(|it| it.is_enabled())
        .map(field)
        .collect();
    let mut address = address.split('?').next().unwrap_or_default().to_owned();
    super::parts::add_query(&mut address, &query.join("&"));
    address
}
