//! Bruno's YAML format, OpenCollection, in the shape of its JSON export.

use serde_json::{Value, json};

use crate::import::json::Loose;
use crate::import::parts::filled;

/// The keys under which an item has its request.
pub(super) const KINDS: [&str; 4] = ["http", "graphql", "grpc", "websocket"];

/// Of a list of variants the selected one, under `key`. Anything else as it is.
fn chosen<'a>(value: &'a Value, key: &str) -> &'a Value {
    let variants = value.items();
    let selected = variants.iter().find(|it| it["selected"].is_true());
    selected.or(variants.first()).map_or(value, |it| &it[key])
}

/// A text, which may stand in an object under `content`.
fn docs(value: &Value) -> String {
    value.get("content").unwrap_or(value).text()
}

fn variables(list: &Value) -> Value {
    let variable = |it: &Value| {
        let value = chosen(&it["value"], "value");
        let own_type = match value {
            Value::Number(_) => "number",
            Value::Bool(_) => "boolean",
            Value::Array(_) | Value::Object(_) => "object",
            _ => "",
        };
        let own_type = Value::from(own_type);
        let stated = value
            .get("type")
            .filter(|_| value.get("data").is_some())
            .or(it.get("dataType"));
        json!({
            "name": it["name"], "enabled": it.is_enabled(), "secret": it["secret"],
            "value": value.get("data").unwrap_or(value).text(),
            "dataType": stated.unwrap_or(&own_type),
        })
    };
    list.items().iter().map(variable).collect()
}

fn oauth2(given: &Value) -> Value {
    let (client, token) = (&given["credentials"], &given["tokenConfig"]["placement"]);
    let mut fields = given.clone();
    fields["grantType"] = given["flow"]
        .text()
        .replace("resource_owner_password_credentials", "password")
        .into();
    for key in ["clientId", "clientSecret"] {
        fields[key] = client[key].clone();
    }
    for key in ["username", "password"] {
        fields[key] = given["resourceOwner"][key].clone();
    }
    fields["credentialsPlacement"] = client["placement"].clone();
    fields["pkce"] = (given["pkce"].is_object() && given["pkce"].is_enabled()).into();
    fields["tokenHeaderPrefix"] = token["header"].clone();
    fields["tokenPlacement"] = if token["query"].is_null() {
        "header"
    } else {
        "url"
    }
    .into();
    let parameters = |step: &str| -> Value {
        let parameter = |it: &Value| {
            let place = it["placement"].text().replace("query", "queryparams");
            json!({"name": it["name"], "value": it["value"], "enabled": it.is_enabled(), "sendIn": place})
        };
        given["additionalParameters"][step]
            .items()
            .iter()
            .map(parameter)
            .collect()
    };
    fields["additionalParameters"] = json!({
        "authorization": parameters("authorizationRequest"),
        "token": parameters("accessTokenRequest"),
        "refresh": parameters("refreshTokenRequest"),
    });
    fields
}

fn auth(given: &Value) -> Value {
    let mode = given.get("type").unwrap_or(given).text();
    let fields = if mode == "oauth2" && given.is_object() {
        oauth2(given)
    } else {
        given.clone()
    };
    json!({"mode": mode, &mode: fields})
}

/// What requests, folders and collections all have. `runtime` holds the variables and the code.
fn common(head: &Value, runtime: &Value) -> Value {
    let code = |kind: &str| {
        let scripts = runtime["scripts"]
            .items()
            .iter()
            .filter(|it| it["type"] == kind);
        scripts
            .map(|it| it["code"].text())
            .collect::<Vec<_>>()
            .join("\n")
    };
    let actions = runtime["actions"].items().iter();
    let captures = actions.filter(|it| it["type"] == "set-variable").map(|it| {
        json!({"name": it["variable"]["name"], "value": it["selector"]["expression"], "enabled": it.is_enabled()})
    });
    json!({
        "headers": head.get("metadata").unwrap_or(&head["headers"]),
        "auth": auth(head.get("auth").unwrap_or(&runtime["auth"])),
        "vars": {"req": variables(&runtime["variables"]), "res": captures.collect::<Value>()},
        "script": {"req": code("before-request"), "res": code("after-response")},
        "tests": code("tests"),
    })
}

fn body(kind: &str, head: &Value) -> Value {
    let given = chosen(&head["body"], "body");
    let message = |it: &Value| {
        let content = it.get("message").unwrap_or(it);
        json!({"name": it["title"], "content": content.get("data").unwrap_or(content)})
    };
    let messages = || match &head["message"] {
        Value::Null => json!([]),
        Value::Array(all) => all.iter().map(message).collect(),
        one => json!([message(one)]),
    };
    let (mode, content) = match (kind, given["type"].as_str().unwrap_or("none")) {
        ("graphql", _) => (kind, given.clone()),
        ("grpc", _) => (kind, messages()),
        ("websocket", _) => ("ws", messages()),
        (_, "form-urlencoded") => ("formUrlEncoded", given["data"].clone()),
        (_, "multipart-form") => ("multipartForm", given["data"].clone()),
        (_, mode) => (mode, given["data"].clone()),
    };
    json!({"mode": mode, mode: content})
}

fn meta(given: &Value, fallback: &str) -> Value {
    let info = &given["info"];
    let name = filled(info["name"].text()).unwrap_or_else(|| fallback.to_owned());
    json!({"name": name, "seq": info["seq"], "tags": info["tags"]})
}

/// A folder, with the items that an export has inside it.
pub(super) fn folder(given: &Value, fallback: &str) -> Value {
    let mut folder = meta(given, fallback);
    let (defaults, items) = (&given["request"], given["items"].items().iter());
    folder["type"] = "folder".into();
    folder["root"] = json!({"request": common(defaults, defaults), "docs": docs(&given["docs"])});
    folder["items"] = items.filter_map(|it| item(it, "Request")).collect();
    folder
}

/// A request or a folder. Other YAML may lie among them.
pub(super) fn item(given: &Value, fallback: &str) -> Option<Value> {
    if given["info"]["type"] == "folder" || given["info"].is_object() && given["items"].is_array() {
        return Some(folder(given, fallback));
    }
    let kind = KINDS
        .into_iter()
        .find(|kind| given[kind].is_object() && given["info"].is_object())?;
    let (head, runtime) = (&given[kind], &given["runtime"]);
    let assertion = |it: &Value| {
        let rule = format!("{} {}", it["operator"].text(), it["value"].text());
        json!({"name": it["expression"], "value": rule.trim(), "enabled": it.is_enabled()})
    };
    let mut request = common(head, runtime);
    for key in ["url", "method", "methodType", "params"] {
        request[key] = head[key].clone();
    }
    request["protoPath"] = head["protoFilePath"].clone();
    request["body"] = body(kind, head);
    request["assertions"] = runtime["assertions"]
        .items()
        .iter()
        .map(assertion)
        .collect();
    request["docs"] = docs(&given["docs"]).into();
    let mut item = meta(given, fallback);
    item["type"] = kind.replace("websocket", "ws").into();
    item["request"] = request;
    item["settings"] = given["settings"].clone();
    item["examples"] = given["examples"].clone();
    Some(item)
}

pub(super) fn environment(given: &Value, fallback: &str) -> Value {
    let name = filled(given["name"].text()).unwrap_or_else(|| fallback.to_owned());
    json!({"name": name, "variables": variables(&given["variables"]), "extends": given["extends"]})
}

/// An `opencollection.yml`, or a whole export.
pub(super) fn collection(given: &Value, fallback: &str) -> Value {
    let (mut export, config) = (folder(given, fallback), &given["config"]);
    let environments = config["environments"].items().iter();
    export["environments"] = environments.map(|it| environment(it, "Bruno")).collect();
    export["brunoConfig"] = json!({
        "scripts": given["extensions"]["bruno"]["scripts"],
        "ignore": given["extensions"]["bruno"]["ignore"],
        "clientCertificates": {"certs": config["clientCertificates"]},
        "proxy": config["proxy"],
    });
    export
}
