//! A Postman collection in format 2.1, and its environments.

use percent_encoding::utf8_percent_encode;
use serde_json::{Map, Value, json};

use super::auth::Fields;
use super::javascript::{literal, quoted};
use super::scripts::{BRU_ADAPTER, parts};
use super::tree::{Collection, Context, Item, Kind, form_fields, has_header, settings};
use crate::import::POSTMAN_AUTH;
use crate::template::{COMPONENT, map_text};
use crate::workspace::{Auth, Pair, Request, RequestBody, RequestKind, Syntax, Variable, slugify};

const SCHEMA: &str = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json";
/// Our settings, Postman's, and whether those say the opposite.
const SETTINGS: [(&str, &str, bool); 7] = [
    ("verify-tls", "strictSSL", false),
    ("follow-redirects", "followRedirects", false),
    ("max-redirects", "maxRedirects", false),
    ("cookies", "disableCookies", true),
    ("encode-url", "disableUrlEncoding", true),
    ("redirect-keeps-method", "followOriginalHttpMethod", false),
    (
        "redirect-keeps-credentials",
        "followAuthorizationHeader",
        false,
    ),
];

pub(super) fn files(collection: &Collection, context: &mut Context<'_>) -> Vec<(String, String)> {
    let root = &collection.root;
    let mut document =
        json!({"info": {"name": root.name, "description": root.docs, "schema": SCHEMA}});
    for (key, value) in item(root, &Above::default(), context) {
        if key != "name" && key != "description" {
            document[key] = value;
        }
    }
    let mut variables = collection.variables.clone();
    if context.needs_adapter {
        variables.retain(|it| it.name != "brunoAdapter");
        variables.push(Variable::new("brunoAdapter", BRU_ADAPTER));
    }
    let entry =
        |it: &Variable| json!({"key": it.name, "value": value(it), "disabled": !it.enabled});
    document["variable"] = variables.iter().map(entry).collect();
    let mut files = vec![(
        format!("{}.postman_collection.json", slugify(&root.name)),
        format!("{document:#}\n"),
    )];
    for environment in &collection.environments {
        let entry = |it: &Variable| {
            let kind = if it.secret { "secret" } else { "default" };
            json!({"key": it.name, "value": value(it), "type": kind, "enabled": it.enabled})
        };
        let values: Value = environment.variables.iter().map(entry).collect();
        let name = if environment.name.is_empty() {
            &environment.slug
        } else {
            &environment.name
        };
        let document =
            json!({"name": name, "values": values, "_postman_variable_scope": "environment"});
        files.push((
            format!("{}.postman_environment.json", environment.slug),
            format!("{document:#}\n"),
        ));
    }
    files
}

/// Postman fills in an object as `[object Object]`, so only numbers and the like keep their type.
fn value(variable: &Variable) -> Value {
    let typed = serde_json::from_str::<Value>(&variable.value).ok();
    let typed = typed.filter(|it| variable.json && (it.is_number() || it.is_boolean()));
    typed.unwrap_or_else(|| variable.value.as_str().into())
}

/// What an item takes from its folders.
#[derive(Clone, Default)]
struct Above<'a> {
    /// The variables that their scripts set, which would otherwise last for the whole run.
    variables: Vec<&'a str>,
    /// Whether the auth writes `Authorization`, which in Postman beats the request's own header.
    authorizes: bool,
}

fn item<'a>(own: &'a Item, above: &Above<'a>, context: &mut Context<'_>) -> Map<String, Value> {
    let mut here = above.clone();
    // Postman has no variables for a folder or a request, so its script sets them.
    let mut pre = String::new();
    for variable in own.variables.iter().filter(|it| it.enabled && !it.secret) {
        pre += &format!(
            "pm.variables.set({}, {});\n",
            quoted(&variable.name),
            literal(&value(variable))
        );
        here.variables.push(&variable.name);
    }
    here.authorizes = match own.auth.scheme() {
        Auth::Inherit => above.authorizes,
        other => matches!(other, Auth::Basic { .. } | Auth::Bearer { .. }),
    };
    pre += &code(
        own,
        own.scripts.pre.as_deref(),
        own.computed.is_empty(),
        context,
    );
    pre += &own.computed;

    let mut fields = Map::from_iter([("name".to_owned(), own.name.as_str().into())]);
    let mut set = |key: &str, value: Value| {
        if !value.is_null() && value != "" && value != json!([]) && value != json!({}) {
            fields.insert(key.to_owned(), value);
        }
    };
    let (auth, test) = (auth(own, context), own.scripts.test.as_deref());
    let test = match &own.kind {
        Kind::Folder(children) => {
            set("description", own.docs.as_str().into());
            set("auth", auth);
            let children = children
                .iter()
                .map(|child| Value::Object(item(child, &here, context)));
            set("item", children.collect());
            code(own, test, true, context)
        }
        Kind::Request(request) => {
            let mut message = message(own, request, context);
            if here.authorizes && has_header(request, "authorization") {
                message["auth"] = json!({"type": "noauth"});
            } else if !auth.is_null() {
                message["auth"] = auth;
            }
            set(
                "protocolProfileBehavior",
                behavior(own, request, !message["body"].is_null(), context),
            );
            set("request", message);
            if !own.tags.is_empty() {
                context.left_out(own.place(), "tags");
            }
            let checks = context.checks(own, request);
            let unset: String = (here.variables.iter())
                .map(|name| format!("pm.variables.unset({});\n", quoted(name)))
                .collect();
            let tests = code(own, test, checks.is_empty() && unset.is_empty(), context) + &checks;
            context.captures(own, request) + &context.polling(own, request, tests) + &unset
        }
    };
    let events = [("prerequest", pre), ("test", test)]
        .into_iter()
        .filter(|(_, code)| !code.is_empty());
    let event = |(listen, code): (&str, String)| json!({"listen": listen, "script": {"type": "text/javascript", "exec": code.lines().collect::<Vec<_>>()}});
    set("event", events.map(event).collect());
    if matches!(own.kind, Kind::Folder(_)) {
        fields.entry("item").or_insert(json!([]));
    }
    fields
}

fn code(item: &Item, file: Option<&str>, is_last: bool, context: &mut Context<'_>) -> String {
    let parts = parts(file);
    let is_alone = is_last && parts.len() == 1;
    let runs_inside_out = parts
        .iter()
        .any(|it| matches!(it.mark, "post-response" | "tests"));
    if runs_inside_out && matches!(item.kind, Kind::Folder(_)) {
        context.notes.add(
            item.place(),
            "the folder's test script runs before those of its requests, and not after them",
        );
    }
    parts
        .iter()
        .map(|part| context.script(item, part, is_alone))
        .collect()
}

fn behavior(item: &Item, request: &Request, has_body: bool, context: &mut Context<'_>) -> Value {
    let (ours, mut theirs) = (settings(request), json!({}));
    for (key, name, is_opposite) in SETTINGS {
        if let Some(value) = ours.get(key) {
            theirs[name] = if is_opposite {
                (*value == false).into()
            } else {
                value.clone()
            };
        }
    }
    for name in ours
        .get("omit-headers")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
    {
        theirs["disabledSystemHeaders"][name.as_str().unwrap_or_default().to_lowercase()] =
            true.into();
    }
    if has_body && !["POST", "PUT", "PATCH", "GQL"].contains(&&*request.label()) {
        theirs["disableBodyPruning"] = true.into();
    }
    let mut mapped = vec!["omit-headers", "dialect", "allow-unresolved"];
    mapped.extend(SETTINGS.map(|(key, ..)| key));
    context.note_settings(item, request, &mapped);
    theirs
}

fn entry(pair: &Pair) -> Value {
    let mut entry = json!({"key": pair.name, "value": pair.value});
    if !pair.enabled {
        entry["disabled"] = true.into();
    }
    entry
}

fn message(item: &Item, request: &Request, context: &mut Context<'_>) -> Value {
    let mut headers = request.headers.clone();
    let mut declare = |content_type: &str| {
        if !has_header(request, "content-type") {
            headers.push(Pair::new("Content-Type", content_type));
        }
    };
    let (method, body) = match &request.kind {
        RequestKind::GraphQl(call) => {
            let mut graphql = json!({"query": call.query, "variables": call.variables});
            call.operation
                .iter()
                .for_each(|name| graphql["operationName"] = name.as_str().into());
            ("POST", json!({"mode": "graphql", "graphql": graphql}))
        }
        RequestKind::Http(http) => {
            let body = match &http.body {
                None => Value::Null,
                Some(RequestBody::Text { syntax, text }) => match form_fields(request) {
                    Some(fields) => {
                        json!({"mode": "urlencoded", "urlencoded": fields.iter().map(entry).collect::<Value>()})
                    }
                    None => {
                        declare(syntax.content_type());
                        let language =
                            if matches!(syntax, Syntax::Json | Syntax::Xml | Syntax::Html) {
                                syntax.as_str()
                            } else {
                                "text"
                            };
                        json!({"mode": "raw", "raw": text, "options": {"raw": {"language": language}}})
                    }
                },
                Some(RequestBody::File { path }) => {
                    json!({"mode": "file", "file": {"src": context.file(item, path)}})
                }
                Some(RequestBody::Multipart(parts)) => {
                    let fields = parts.iter().map(|part| {
                        let mut field = match &part.file {
                            Some(path) => json!({"key": part.name, "type": "file", "src": context.file(item, path)}),
                            None => json!({"key": part.name, "type": "text", "value": part.value}),
                        };
                        field["disabled"] = (!part.enabled).into();
                        part.content_type.iter().for_each(|it| field["contentType"] = it.as_str().into());
                        field
                    });
                    json!({"mode": "formdata", "formdata": fields.collect::<Value>()})
                }
            };
            (&*http.method, body)
        }
        _ => ("GET", Value::Null),
    };
    let mut message = json!({"method": method, "url": url(request), "header": headers.iter().map(entry).collect::<Value>()});
    if !body.is_null() {
        message["body"] = body;
    }
    if !item.docs.is_empty() {
        message["description"] = item.docs.as_str().into();
    }
    message
}

/// The address as text, or in pieces if it has parameters that are switched off.
fn url(request: &Request) -> Value {
    if request.disabled_params.is_empty() {
        return request.url.as_str().into();
    }
    let address = request.url.split('#').next().unwrap_or_default();
    let (address, query) = address.split_once('?').unwrap_or((address, ""));
    let (protocol, address) = address.split_once("://").unzip();
    let mut segments = address
        .or(request.url.split(['?', '#']).next())
        .unwrap_or_default()
        .split('/');
    let on = query.split('&').filter(|it| !it.is_empty()).map(|field| {
        let (key, value) = field
            .split_once('=')
            .map_or((field, None), |(key, value)| (key, Some(value)));
        json!({"key": key, "value": value})
    });
    let off = request.disabled_params.iter().map(|it| {
        entry(&Pair {
            enabled: false,
            ..it.clone()
        })
    });
    let (host, query): (_, Value) = (segments.next(), on.chain(off).collect());
    let mut url = json!({"raw": request.url, "host": [host], "path": segments.collect::<Value>(), "query": query});
    protocol
        .iter()
        .for_each(|it| url["protocol"] = (*it).into());
    url
}

fn auth(item: &Item, context: &mut Context<'_>) -> Value {
    if *item.auth.scheme() == Auth::Inherit {
        return Value::Null;
    }
    let Some(mut fields) = Fields::of(item, POSTMAN_AUTH, context).filter(|it| it.kind != "noauth")
    else {
        return json!({"type": "noauth"});
    };
    match fields.kind {
        "apikey" if fields.theirs.get("in").is_some_and(|it| it == "query") => {
            // Postman puts the key into the query as it stands.
            let key = fields
                .theirs
                .get("value")
                .and_then(Value::as_str)
                .unwrap_or_default();
            let key = map_text(key, |it| utf8_percent_encode(it, COMPONENT).to_string());
            fields.set("value", key);
        }
        "oauth2" => {
            let has_pkce = fields.take("pkce").is_none_or(|it| it != false);
            let grant = match &*fields.take_text("grant") {
                "password" => "password_credentials".to_owned(),
                "authorization-code" if has_pkce => "authorization_code_with_pkce".to_owned(),
                other => other.replace('-', "_"),
            };
            fields.set("grant_type", grant);
            fields.rename(
                "client-authentication=client_authentication header-prefix=headerPrefix audience",
            );
            fields.set("accessToken", "{{accessToken}}");
            context.notes.add(item.place(), "Postman fetches an OAuth 2 token when you ask it to, and newman sends the variable `accessToken`");
        }
        "oauth1" => {
            let in_header = matches!(&*fields.take_text("in"), "" | "header");
            fields.set("addParamsToHeader", in_header);
            fields
                .theirs
                .entry("signatureMethod")
                .or_insert("HMAC-SHA1".into());
            fields.set("version", "1.0");
            fields.rename("version body-hash=includeBodyHash sign-empty=addEmptyParamsToSign raw-header=disableHeaderEncoding");
        }
        "hawk" => {
            fields.theirs.entry("algorithm").or_insert("sha256".into());
            fields.rename("payload-hash=includePayloadHash");
        }
        "jwt" => {
            let place = if fields.take_text("in") == "query" {
                "queryParam"
            } else {
                "header"
            };
            fields.set("addTokenTo", place);
            fields.set("headerPrefix", "Bearer");
            fields.theirs.entry("algorithm").or_insert("HS256".into());
            fields.rename("prefix=headerPrefix secret-base64=isSecretBase64Encoded");
            if fields.theirs["algorithm"]
                .as_str()
                .is_some_and(|it| !it.starts_with("HS"))
            {
                let key = fields.theirs.shift_remove("secret");
                fields.set("privateKey", key);
            }
            let (issued, expires) = (fields.take("issued-at"), fields.take("expires-in"));
            if issued != Some(false.into()) || expires != Some(0.into()) {
                context.left_out(
                    item.place(),
                    "the claims `iat` and `exp`, which Postman does not add to a JWT",
                );
            }
        }
        _ => {}
    }
    fields.note_rest(item, context);
    let kind = fields.kind;
    let list = fields
        .theirs
        .into_iter()
        .map(|(key, value)| json!({"key": key, "value": value}));
    json!({"type": kind, kind: list.collect::<Value>()})
}
