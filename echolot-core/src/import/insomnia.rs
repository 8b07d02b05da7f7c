//! Insomnia's exports: format 4 is a flat list with parents, and format 5 a tree.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::ImportError;
use super::auth::{Fields, Table};
use super::dates::date_pattern;
use super::formats::{Importer, Match};
use super::grpc;
use super::json::{Loose, flattened, rewrite_templates};
use super::parts::{self, filled, title};
use super::references::reference;
use super::source::{Content, Source, is_json};
use super::tree::{Collection, Node, Notes};
use crate::workspace::{
    Auth, Environment, Folder, GraphQl, Pair, Request, RequestBody, RequestKind, Scripts, Variable,
};

const AUTH: &Table = &[
    ("none", "none", ""),
    ("basic", "basic", "username password"),
    ("digest", "digest", "username password"),
    ("bearer", "bearer", "token prefix"),
    ("apikey", "api-key", "name=key value"),
    (
        "oauth2",
        "oauth2",
        "token-url=accessTokenUrl authorization-url=authorizationUrl client-id=clientId client-secret=clientSecret scope audience \
         username password redirect-uri=redirectUrl header-prefix=tokenPrefix",
    ),
    (
        "iam",
        "aws-signature",
        "access-key-id=accessKeyId secret-access-key=secretAccessKey session-token=sessionToken region service",
    ),
    (
        "oauth1",
        "oauth1",
        "signature-method=signatureMethod consumer-key=consumerKey consumer-secret=consumerSecret token=tokenKey token-secret=tokenSecret \
         private-key=privateKey realm callback verifier version nonce timestamp",
    ),
    ("hawk", "hawk", "id key algorithm ext"),
    ("ntlm", "ntlm", "username password"),
];
const MAX_DEPTH: usize = 60;

pub(super) struct Insomnia;

impl Importer for Insomnia {
    fn matches_text(&self, text: &str) -> Match {
        let has_mark = || text.contains(".insomnia.rest/") || text.contains("__export_format");
        Match::Likely.when(!is_json(text) && has_mark())
    }

    fn matches_json(&self, root: &Value) -> bool {
        !root["__export_format"].is_null() || root["type"].text().contains("insomnia")
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let is_yaml = self.matches_text(source.text) != Match::No;
        let root = if is_yaml {
            source.yaml()?
        } else {
            source.json()?.take()
        };
        source.finish(read(root, source.stem()))
    }
}

fn read(mut root: Value, fallback: &str) -> Result<Collection, String> {
    let mut collection = Collection::default();
    let kind = root["type"].text();
    if root["__export_format"]
        .as_u64()
        .is_some_and(|format| (3..=4).contains(&format))
    {
        collection.protos = grpc::insomnia_files(root["resources"].items());
        root = as_tree(root["resources"].items(), &mut collection.notes)?;
    } else if !kind.contains("insomnia.rest/5") {
        return Err(
            "only Insomnia's export formats 4 and 5 are read; export it as one of those".to_owned(),
        );
    } else if !root["spec"].is_null() || !root["routes"].is_null() {
        collection.notes.add("", "the design document or mock was left out; export a document as OpenAPI and import that");
    }
    request_ids(&root["collection"], &mut collection.request_ids);
    let ids = collection.request_ids.iter().cloned().collect();
    keep_unrendered_bodies(&mut root["collection"]);
    rewrite_templates(
        &mut root,
        &["scripts", "description", "spec", "unrendered"],
        &mut |text| template(text, &ids, &mut collection.notes),
    );

    let name = title(&root["name"].text(), fallback);
    let environments = &root["environments"];
    collection.variables = variables(&environments["data"]);
    for environment in environments["subEnvironments"].items() {
        let (name, variables) = (
            title(&environment["name"].text(), "Environment"),
            variables(&environment["data"]),
        );
        collection.environments.push(Environment {
            name,
            variables,
            ..Environment::default()
        });
    }
    if !root["cookieJar"]["cookies"].items().is_empty() {
        collection.notes.add("", "the cookie jar was left out");
    }
    collection.items = nodes(&root["collection"], &[], &mut collection.notes);
    if !collection.items.is_empty() {
        collection.top = Folder {
            docs: root["meta"]["description"].text(),
            ..Folder::new(name)
        };
    }
    Ok(collection)
}

/// Format 4 in the shape of format 5.
fn as_tree(resources: &[Value], notes: &mut Notes) -> Result<Value, String> {
    let mut children: HashMap<String, Vec<&Value>> = HashMap::new();
    for resource in resources {
        children
            .entry(resource["parentId"].text())
            .or_default()
            .push(resource);
    }
    let of_type = |kind: &'static str| resources.iter().filter(move |it| it["_type"] == kind);
    let ids: HashSet<_> = resources.iter().map(|it| it["_id"].text()).collect();
    // What has no parent in the file is at the top: the workspaces, or the items of a partial export.
    let tops: Vec<_> = resources
        .iter()
        .filter(|it| !ids.contains(&it["parentId"].text()))
        .collect();
    let mut collection = branches(tops, &mut children, 0)?;
    let mut root = match (of_type("workspace").count(), &mut collection[..]) {
        (1, [only]) => {
            json!({"name": only["name"].take(), "meta": only["meta"].take(), "collection": only["children"].take()})
        }
        _ => json!({"collection": collection}),
    };
    let bases: HashSet<_> = of_type("environment").map(|it| it["_id"].text()).collect();
    let (subs, bases): (Vec<_>, Vec<_>) =
        of_type("environment").partition(|it| bases.contains(&it["parentId"].text()));
    let data: serde_json::Map<_, _> = bases
        .iter()
        .flat_map(|it| it["data"].entries())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    if bases.len() > 1 {
        notes.add("", "the base environments of several collections were merged; export each alone to keep them apart");
    }
    let is_read = |kind: &str| {
        let read = ["workspace", "request_group", "environment", "cookie_jar"];
        read.contains(&kind)
            || kind.ends_with("request")
            || kind.ends_with("_payload")
            || kind.starts_with("proto_")
            || kind.starts_with("unit_test")
    };
    // Insomnia exports an empty design document with every collection.
    for other in resources
        .iter()
        .filter(|it| !is_read(&it["_type"].text()) && it["contents"] != "")
    {
        let place = title(&other["name"].text(), "An entry");
        notes.add(
            &place,
            format!(
                "an entry of the type `{}` was left out",
                other["_type"].text()
            ),
        );
    }
    if of_type("unit_test").next().is_some() {
        notes.add("", "unit tests were left out");
    }
    root["environments"] = json!({"data": data, "subEnvironments": subs});
    root["cookieJar"] = json!({"cookies": of_type("cookie_jar").flat_map(|jar| jar["cookies"].items()).collect::<Vec<_>>()});
    Ok(root)
}

fn branches(
    resources: Vec<&Value>,
    children: &mut HashMap<String, Vec<&Value>>,
    depth: usize,
) -> Result<Vec<Value>, String> {
    if depth > MAX_DEPTH {
        return Err(format!("its folders nest more than {MAX_DEPTH} deep"));
    }
    let mut all = Vec::new();
    for resource in resources {
        let kind = resource["_type"].text();
        let is_folder = kind == "workspace" || kind == "request_group";
        if is_folder || kind.ends_with("request") {
            let mut item = resource.clone();
            item["meta"] = json!({"id": resource["_id"], "sortKey": resource["metaSortKey"], "description": resource["description"]});
            item["scripts"] = json!({"preRequest": resource["preRequestScript"], "afterResponse": resource["afterResponseScript"]});
            item["settings"] = json!({"followRedirects": resource["settingFollowRedirects"], "cookies": {"send": resource["settingSendCookies"]},
                "renderRequestBody": !resource["settingDisableRenderRequestBody"].is_true(),
                "encodeUrl": resource["settingEncodeUrl"], "rebuildPath": resource["settingRebuildPath"], "path": resource["settingPath"]});
            if is_folder {
                let below = children.remove(&resource["_id"].text()).unwrap_or_default();
                item["children"] = branches(below, children, depth + 1)?.into();
            } else if let Some(payload) =
                (children.get(&resource["_id"].text()).into_iter().flatten())
                    .find(|it| it["_type"].text().ends_with("_payload"))
            {
                item["body"] = Value::clone(payload);
            }
            all.push(item);
        }
    }
    Ok(all)
}

fn in_order(items: &Value) -> Vec<&Value> {
    let mut items: Vec<_> = items.items().iter().collect();
    let position = |item: &Value| item["meta"]["sortKey"].as_f64().unwrap_or_default();
    items.sort_by(|a, b| position(a).total_cmp(&position(b)));
    items
}

/// Those of the requests that are imported, in their order.
fn request_ids(items: &Value, ids: &mut Vec<String>) {
    for item in in_order(items) {
        if !item["method"].is_null() || other_kind(item).is_some() {
            ids.push(item["meta"]["id"].text());
        } else if item["url"].is_null() {
            request_ids(&item["children"], ids);
        }
    }
}

/// Moves each body that Insomnia does not fill in to the key `unrendered`, as text.
fn keep_unrendered_bodies(items: &mut Value) {
    for item in items
        .as_array_mut()
        .into_iter()
        .flatten()
        .filter(|it| it.is_object())
    {
        if item["settings"]["renderRequestBody"] == false {
            item["unrendered"] = item["body"].take();
            rewrite_templates(&mut item["unrendered"], &[], &mut crate::template::literal);
        }
        keep_unrendered_bodies(&mut item["children"]);
    }
}

/// `{{ _.name }}` becomes `{{name}}`, and a `{% tag %}` the dynamic value that does the same.
fn template(text: &str, ids: &HashSet<String>, notes: &mut Notes) -> String {
    let text = parts::foreign_template(text, crate::workspace::Dialect::Echolot, notes);
    let (mut out, mut rest) = (String::new(), text.as_str());
    while let Some(open) = rest.find('{') {
        out += &rest[..open];
        rest = &rest[open..];
        let inside = |open: &str, close: &str| rest.strip_prefix(open)?.split_once(close);
        let replacement = match (inside("{{", "}}"), inside("{%", "%}")) {
            (Some((name, after)), _) if !name.contains(['{', '"', '$']) => {
                let name = name.trim().replace("['", ".").replace("']", "");
                Some((name.strip_prefix("_.").unwrap_or(&name).to_owned(), after))
            }
            (_, Some((call, after))) => {
                tag(call.trim(), ids, notes).map(|call| (format!("${call}"), after))
            }
            _ => None,
        };
        let (piece, after) = replacement.map_or(("{".to_owned(), &rest[1..]), |(token, after)| {
            (format!("{{{{{token}}}}}"), after)
        });
        out += &piece;
        rest = after;
    }
    out + rest
}

fn tag(call: &str, ids: &HashSet<String>, notes: &mut Notes) -> Option<String> {
    let (name, arguments) = call.split_once(' ').unwrap_or((call, ""));
    let decoded = |argument: &str| {
        let encoded = argument
            .strip_prefix("b64::")
            .and_then(|it| it.strip_suffix("::46b"));
        encoded
            .and_then(|it| String::from_utf8(BASE64_STANDARD.decode(it).ok()?).ok())
            .unwrap_or_else(|| argument.to_owned())
    };
    let arguments: Vec<_> = arguments
        .split('\'')
        .skip(1)
        .step_by(2)
        .map(decoded)
        .collect();
    let generated = |name: &str| {
        let mut known = crate::template::generated_values().into_iter();
        known.find(|it| it.eq_ignore_ascii_case(name))
    };
    let quotable = |text: &str| !text.contains(['\'', '{']);
    let call = match (
        name,
        &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..],
    ) {
        ("uuid", _) => Some("uuid".to_owned()),
        ("timestamp", _) | ("now", ["millis" | "ms", ..]) => Some("timestampMs".to_owned()),
        ("now", ["unix" | "seconds", ..]) => Some("timestamp".to_owned()),
        ("now", [] | ["iso-8601", ..]) => Some("isoTimestamp".to_owned()),
        ("faker", [name]) => generated(name),
        // The plug-in of that name has the kind of data first, and the field last.
        ("faker", [_, _, field, ..] | [_, field]) => generated(&format!("random{field}")),
        ("now", ["custom", format, ..]) => {
            // date-fns has Unicode patterns, and older versions had those of Moment.js.
            let pattern = date_pattern(format).filter(|_| format.contains(['Y', 'D']));
            let pattern = pattern.or_else(|| {
                (!format.contains(['Y', 'D', 'P', 'p', 't', 'T', '"', '{']))
                    .then(|| (*format).to_owned())
            });
            pattern.map(|it| format!("date(\"{it}\")"))
        }
        ("base64", [action @ ("encode" | "decode"), .., text])
            if quotable(text) && !arguments.iter().any(|it| it == "hex") =>
        {
            let is_url = arguments.len() > 2 && arguments[1] == "url";
            let name = if *action == "decode" {
                "base64Decode"
            } else if is_url {
                "base64Url"
            } else {
                "base64"
            };
            Some(format!("{name}('{text}')"))
        }
        (
            "hash",
            [
                name @ ("md5" | "sha1" | "sha256" | "sha512"),
                output @ ("hex" | "base64"),
                text,
            ],
        ) if quotable(text) => Some(format!("{name}('{text}', '{output}')")),
        ("response", [part, id, query, more @ ..]) if quotable(query) => {
            let mode = if more.first() == Some(&"always") {
                ", 'fresh'"
            } else {
                ""
            };
            ids.get(*id)
                .map(|id| reference(id))
                .and_then(|request| match *part {
                    "body" => Some(format!("response({request}, '{query}'{mode})")),
                    "header" => Some(format!("responseHeader({request}, '{query}'{mode})")),
                    "raw" => Some(format!("responseBody({request}{mode})")),
                    _ => None,
                })
        }
        _ => None,
    };
    if call.is_none() {
        let name: String = name.chars().take_while(char::is_ascii_alphabetic).collect();
        notes.add(
            "",
            format!("a {{% {name} %}} tag has no counterpart, and stays as text"),
        );
    }
    call
}

fn variables(data: &Value) -> Vec<Variable> {
    let mut all = flattened(data);
    all.retain(|it| !it.name.starts_with("__insomnia"));
    all
}

fn scripts(item: &Value) -> Scripts {
    let code = |key: &str| filled(item["scripts"][key].text());
    Scripts {
        pre: code("preRequest"),
        test: code("afterResponse"),
    }
}

/// What `item` is, if it is a request that is neither HTTP nor GraphQL.
fn other_kind(item: &Value) -> Option<RequestKind> {
    grpc::insomnia_call(item).or_else(|| super::insomnia_sockets::kind(item))
}

fn nodes(items: &Value, above: &[Pair], notes: &mut Notes) -> Vec<Node> {
    let mut all = Vec::new();
    for item in in_order(items) {
        let name = title(&item["name"].text(), "Request");
        let (docs, auth, scripts) = (
            item["meta"]["description"].text(),
            auth(&item["authentication"], &name, notes),
            scripts(item),
        );
        let headers = parts::with_inherited(
            above,
            [
                item["headers"].pairs("name"),
                item["metadata"].pairs("name"),
            ]
            .concat(),
        );
        let other = other_kind(item).filter(|_| item["method"].is_null());
        if item["url"].is_null() && item["method"].is_null() {
            let folder = Folder {
                docs,
                auth,
                scripts,
                variables: variables(&item["environment"]),
                ..Folder::new(name)
            };
            all.push(Node::Folder(
                Box::new(folder),
                nodes(&item["children"], &headers, notes),
            ));
        } else if item["method"].is_null() && other.is_none() {
            notes.add(&name, parts::OTHER_PROTOCOL);
        } else {
            let mut request = Request {
                docs,
                auth,
                scripts,
                headers,
                ..Request::http(name, item["method"].text(), item["url"].text())
            };
            parts::fill_path(&mut request, &item["pathParameters"].pairs("name"), notes);
            parts::add_query(
                &mut request.url,
                &parts::encoded_pairs(
                    item["parameters"].pairs("name"),
                    &mut request.disabled_params,
                ),
            );
            request.settings.follow_redirects = item["settings"]["followRedirects"] != "off";
            request.settings.cookies = item["settings"]["cookies"]["send"] != false;
            request.settings.path_as_is = item["settings"]["rebuildPath"] == false;
            request.settings.encode_url = (item["settings"]["encodeUrl"] == false).then_some(false);
            match other {
                Some(kind) => request.kind = kind,
                None => body(
                    item.get("unrendered").unwrap_or(&item["body"]),
                    &mut request,
                ),
            }
            all.push(request.into());
        }
    }
    all
}

fn auth(source: &Value, place: &str, notes: &mut Notes) -> Auth {
    let Some(kind) = source["type"].as_str() else {
        return Auth::Inherit;
    };
    let mut fields = Fields::read(
        AUTH,
        if source.is_enabled() { kind } else { "none" },
        |key| source[key].text(),
    );
    match (fields.get("type"), source["addTo"].as_str()) {
        ("oauth2", _) => {
            fields.grant(
                &source["grantType"].text(),
                source["usePkce"].is_true(),
                source["credentialsInBody"].is_true(),
            );
            if fields.get("header-prefix") == "NO_PREFIX" {
                fields.set("header-prefix", "");
            }
            for (step, name, place) in [
                ("authorization", "resource", "query"),
                ("token", "resource", "body"),
                ("token", "origin", "header"),
            ] {
                if let Some(value) = filled(source[name].text()) {
                    fields.add_parameter(step, name, value, place);
                }
            }
        }
        ("oauth1", _) => fields.flags("body-hash=includeBodyHash", |key| source[key].text()),
        ("hawk", _) => fields.flags("payload-hash=validatePayload", |key| source[key].text()),
        ("api-key", Some("queryParams")) => fields.set("in", "query"),
        ("api-key", Some("cookie")) => {
            fields.set(
                "value",
                format!("{}={}", fields.get("name"), fields.get("value")),
            );
            fields.set("name", "Cookie");
        }
        _ => {}
    }
    fields.finish(place, notes)
}

fn body(body: &Value, request: &mut Request) {
    let (content_type, text) = (body["mimeType"].text(), body["text"].text());
    let call = serde_json::from_str::<Value>(&text)
        .ok()
        .filter(|_| content_type == "application/graphql");
    if let Some(call) = call {
        let (query, variables, operation) = (
            call["query"].text(),
            call["variables"].text(),
            filled(call["operationName"].text()),
        );
        request.kind = RequestKind::GraphQl(GraphQl {
            query,
            variables,
            operation,
            ..GraphQl::default()
        });
    } else if content_type == "multipart/form-data" {
        let part = |entry: &Value| {
            let field = Pair {
                enabled: entry.is_enabled(),
                ..Pair::new(entry["name"].text(), entry["value"].text())
            };
            parts::part(
                field,
                (entry["type"] == "file").then(|| entry["fileName"].text()),
                String::new(),
            )
        };
        parts::set_body(
            request,
            RequestBody::Multipart(body["params"].items().iter().map(part).collect()),
        );
    } else if !body["params"].items().is_empty() {
        parts::set_form(request, body["params"].pairs("name"));
    } else if let Some(path) = filled(body["fileName"].text()) {
        parts::set_body(request, RequestBody::File { path });
    } else if !text.is_empty() {
        parts::set_text(
            request,
            &content_type.replace("application/graphql", "application/json"),
            text,
        );
    }
}
