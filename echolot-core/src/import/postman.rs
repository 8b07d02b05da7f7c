//! Postman collections (formats 1, 2.0 and 2.1), environments and globals.

use serde_json::Value;

use super::ImportError;
use super::auth::Fields;
use super::auth_tables::POSTMAN;
use super::formats::Importer;
use super::json::{Loose, rewrite_templates, without_comments};
use super::parts::{self, filled, title};
use super::postman_shapes as shapes;
use super::source::{Content, Source};
use super::tree::{Collection, Node, Notes};
use crate::mock::Mock;
use crate::template::has_token;
use crate::workspace::{
    Auth, Dialect, Environment, Folder, GraphQl, Pair, Request, RequestBody, RequestKind, Scripts,
    Settings, Syntax, Variable,
};

/// Postman sends these without their body, unless told otherwise.
const BODILESS: [&str; 5] = ["GET", "HEAD", "COPY", "PURGE", "UNLOCK"];

pub(super) struct PostmanCollection;

impl Importer for PostmanCollection {
    fn matches_json(&self, root: &Value) -> bool {
        shapes::is_collection(root)
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let root = source.json()?.take();
        source.finish(collection(
            root,
            source.stem(),
            source.options.runs_unimported,
        ))
    }
}

pub(super) struct PostmanEnvironment;

impl Importer for PostmanEnvironment {
    fn matches_json(&self, root: &Value) -> bool {
        shapes::is_environment(root)
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let root = source.json()?.take();
        source.finish(environment(shapes::environment(root), source.stem()))
    }
}

/// With `runs_unimported`, a saved OAuth 2 token is sent, and no new one is fetched.
fn collection(root: Value, fallback: &str, runs_unimported: bool) -> Result<Collection, String> {
    let mut notes = Notes::default();
    if !root["environments"].items().is_empty() || !root["globals"].items().is_empty() {
        notes.add(
            "",
            "the environments and globals of a backup were left out; export each by itself",
        );
    }
    let mut root = shapes::collection(root, &mut notes);
    if !root["item"].is_array() {
        return Err("this is no Postman collection, as it has no `item` list".to_owned());
    }
    let schema = root["info"]["schema"].text();
    if schema.contains("/v3") {
        return Err(
            "this collection has a format newer than 2.1; export it as Collection v2.1".to_owned(),
        );
    }
    let mock = (!runs_unimported).then(|| Mock::from_postman(&root));
    let mut reader = Reader {
        notes,
        runs_unimported,
    };
    rewrite_templates(
        &mut root,
        &["event", "description", "response"],
        &mut |text| parts::foreign_template(text, Dialect::Postman, &mut reader.notes),
    );
    let (mut top, items) = reader.folder(
        &root,
        title(&root["info"]["name"].text(), fallback),
        Inherited::default(),
    );
    top.docs = description(&root["info"]);
    let variables = std::mem::take(&mut top.variables);
    top.environment_wins = false;
    Ok(Collection {
        mock: mock.filter(|mock| !mock.routes.is_empty()),
        top,
        items,
        variables,
        notes: reader.notes,
        ..Collection::default()
    })
}

fn environment(mut root: Value, fallback: &str) -> Result<Collection, String> {
    if !root["values"].is_array() {
        return Err("this is no Postman environment, as it has no `values` list".to_owned());
    }
    let mut collection = Collection::default();
    rewrite_templates(&mut root, &[], &mut |text| {
        parts::foreign_template(text, Dialect::Postman, &mut collection.notes)
    });
    let variables = variables(&root["values"]);
    if root["_postman_variable_scope"] == "globals" {
        collection
            .notes
            .add("", "the globals became variables of the workspace");
        collection.variables = variables;
    } else {
        let name = title(&root["name"].text(), fallback);
        collection.environments.push(Environment {
            name,
            variables,
            ..Environment::default()
        });
    }
    Ok(collection)
}

fn variables(list: &Value) -> Vec<Variable> {
    let variable = |entry: &Value| {
        let name = filled(entry["key"].text())
            .or_else(|| filled(entry["id"].text()).filter(|_| entry["key"].is_null()))?;
        Some(Variable {
            secret: entry["type"].text().trim().eq_ignore_ascii_case("secret")
                || entry["secret"].is_true(),
            enabled: entry.is_enabled(),
            json: match entry["type"].as_str() {
                Some("string") => false,
                Some("number" | "boolean" | "object" | "array") => true,
                _ => !entry["value"].is_string() && !entry["value"].is_null(),
            },
            ..Variable::new(name, entry["value"].text())
        })
    };
    list.one_or_many().iter().filter_map(variable).collect()
}

fn description(owner: &Value) -> String {
    let description = &owner["description"];
    description
        .get("content")
        .unwrap_or(description)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

/// Text, or a list of its pieces.
fn joined(value: &Value, joint: &str) -> String {
    match value.as_array() {
        Some(pieces) => {
            let piece = |piece: &Value| piece.get("value").unwrap_or(piece).text();
            pieces.iter().map(piece).collect::<Vec<_>>().join(joint)
        }
        None => value.text(),
    }
}

/// What an item takes from the folders above it.
#[derive(Clone, Default)]
struct Inherited {
    settings: Settings,
    keeps_body: bool,
}

impl Inherited {
    fn below(mut self, item: &Value) -> Self {
        let behavior = |key: &str| item["protocolProfileBehavior"][key].as_bool();
        let settings = &mut self.settings;
        settings.follow_redirects =
            behavior("followRedirects").unwrap_or(settings.follow_redirects);
        settings.verify_tls = behavior("strictSSL").unwrap_or(settings.verify_tls);
        settings.cookies = behavior("disableCookies").map_or(settings.cookies, |off| !off);
        let most = item["protocolProfileBehavior"]["maxRedirects"].as_u64();
        settings.max_redirects =
            most.map_or(settings.max_redirects, |most| most.clamp(1, 50) as u32);
        self.keeps_body = behavior("disableBodyPruning").unwrap_or(self.keeps_body);
        settings.encode_url =
            behavior("disableUrlEncoding").map_or(settings.encode_url, |off| off.then_some(false));
        settings.redirect_keeps_method =
            behavior("followOriginalHttpMethod").unwrap_or(settings.redirect_keeps_method);
        settings.redirect_keeps_credentials =
            behavior("followAuthorizationHeader").unwrap_or(settings.redirect_keeps_credentials);
        let headers = item["protocolProfileBehavior"]["disabledSystemHeaders"].entries();
        let headers = headers.map(|(name, off)| (name.as_str(), off.is_true()));
        let referer = behavior("removeRefererHeaderOnRedirect").map(|off| ("referer", off));
        for (name, is_off) in headers.chain(referer) {
            settings.omit_headers.retain(|it| it != name);
            settings
                .omit_headers
                .extend(is_off.then(|| name.to_owned()));
        }
        self
    }
}

struct Reader {
    notes: Notes,
    runs_unimported: bool,
}

impl Reader {
    fn folder(&mut self, item: &Value, name: String, above: Inherited) -> (Folder, Vec<Node>) {
        let folder = Folder {
            docs: description(item),
            variables: variables(&item["variable"]),
            environment_wins: !variables(&item["variable"]).is_empty(),
            auth: self.auth(&item["auth"], &name),
            scripts: self.scripts(item, &name),
            ..Folder::new(name)
        };
        let inherited = above.below(item);
        let mut children = Vec::new();
        for child in item["item"].one_or_many() {
            if child["item"].is_array() || child["request"].is_null() {
                let (folder, below) = self.folder(
                    child,
                    title(&child["name"].text(), "Folder"),
                    inherited.clone(),
                );
                children.push(Node::Folder(Box::new(folder), below));
            } else {
                children.push(self.request(child, inherited.clone()).into());
            }
        }
        (folder, children)
    }

    fn scripts(&mut self, item: &Value, place: &str) -> Scripts {
        let events = item["event"].one_or_many();
        let is_known = |it: &Value| it["listen"] == "prerequest" || it["listen"] == "test";
        if !events.iter().all(is_known) {
            let remark =
                "a script was left out, as its `listen` is neither `prerequest` nor `test`";
            self.notes.add(place, remark);
        }
        let mut code = |listen: &str| {
            let events = events
                .iter()
                .filter(|it| it["listen"] == listen && it.is_enabled());
            let pieces = events.filter_map(|event| {
                let script = &event["script"];
                if !script["src"].is_null() || script["packages"].entries().next().is_some() {
                    self.notes.add(place, "a script needs code from Postman's servers, which the collection does not hold");
                }
                filled(joined(if script.is_object() { &script["exec"] } else { script }, "\n"))
            });
            match &pieces.collect::<Vec<_>>()[..] {
                [] => None,
                [only] => Some(only.clone()),
                several => Some(
                    several
                        .iter()
                        .map(|code| format!("{{\n{code}\n}}\n"))
                        .collect(),
                ),
            }
        };
        Scripts {
            pre: code("prerequest"),
            test: code("test"),
        }
    }

    fn request(&mut self, item: &Value, above: Inherited) -> Request {
        let source = &item["request"];
        let url = if source.is_string() {
            source
        } else {
            &source["url"]
        };
        let method = filled(source["method"].text())
            .map_or("GET".to_owned(), |method| method.trim().to_uppercase());
        let address = address(url);
        let name = title(&item["name"].text(), &title(&address, "Request"));
        let mut request = Request::http(&name, &method, address);
        request.docs = filled(description(source)).unwrap_or_else(|| description(item));
        request.variables = variables(&item["variable"]);
        request.auth = self.auth(&source["auth"], &name);
        request.scripts = self.scripts(item, &name);
        let off = url["query"]
            .pairs("key")
            .into_iter()
            .filter(|pair| !pair.enabled);
        request.disabled_params = off.map(|pair| Pair::new(pair.name, pair.value)).collect();
        let path_values: Vec<_> = variables(&url["variable"])
            .into_iter()
            .map(|it| Pair::new(it.name, it.value))
            .collect();
        parts::fill_path(&mut request, &path_values, &mut self.notes);
        request.headers = match source["header"].as_str() {
            Some(lines) => (lines.lines().filter_map(|line| line.split_once(':')))
                .map(|(name, value)| Pair {
                    enabled: !name.starts_with("//"),
                    ..Pair::new(name.trim_start_matches('/').trim(), value.trim())
                })
                .collect(),
            None => source["header"].pairs("key"),
        };

        let inherited = above.below(item);
        request.settings = Settings {
            dialect: Dialect::Postman,
            allow_unresolved: self.runs_unimported,
            ..inherited.settings
        };
        let bare = BODILESS.contains(&method.as_str()) && !inherited.keeps_body;
        let without_body = bare.then(|| request.clone());
        if !body(&source["body"], &mut request) {
            self.notes.add(
                &name,
                "a body was left out, as its `mode` is missing or unknown",
            );
        }
        if let Some(without_body) = without_body.filter(|it| *it != request) {
            self.notes.add(
                &name,
                format!("the body was left out, as Postman does not send it with {method}"),
            );
            request = without_body;
        }
        if !source["proxy"].is_null() || !source["certificate"].is_null() {
            self.notes.add(
                &name,
                "its proxy or client certificate was left out; set it in workspace.toml",
            );
        }
        request
    }

    fn auth(&mut self, auth: &Value, place: &str) -> Auth {
        let Some(kind) = auth["type"].as_str().filter(|kind| *kind != "inherit") else {
            return Auth::Inherit;
        };
        // Format 2.1 lists the fields, and 2.0 has them in an object.
        let field = |key: &str| {
            let listed = auth[kind].items().iter().find(|entry| entry["key"] == key);
            listed.map_or(&auth[kind][key], |entry| &entry["value"])
        };
        let get = |key: &str| field(key).text();
        let mut fields = Fields::read(POSTMAN, kind, get);
        let prefix = field("headerPrefix").as_str().map(str::trim);
        let in_query = get("addTokenTo").starts_with("queryParam");
        match kind {
            "digest" if !get("nonce").is_empty() => self.notes.add(
                place,
                "the saved nonce of its digest auth is not used; it first asks the server for a challenge",
            ),
            "oauth2" => {
                let grant =
                    filled(get("grant_type")).unwrap_or_else(|| "authorization_code".to_owned());
                let grant = grant.replace("password_credentials", "password");
                fields.grant(
                    grant.trim_end_matches("_with_pkce"),
                    grant.ends_with("pkce"),
                    get("client_authentication") == "body",
                );
                let token = get("accessToken");
                if !token.is_empty()
                    && (self.runs_unimported || has_token(&token) || !fields.has_usable_grant())
                {
                    return if in_query {
                        Auth::ApiKey {
                            name: "access_token".to_owned(),
                            value: token,
                            place: crate::workspace::KeyPlace::Query,
                        }
                    } else {
                        Auth::Bearer {
                            token,
                            prefix: prefix.unwrap_or("Bearer").to_owned(),
                        }
                    };
                }
                prefix.inspect(|prefix| fields.set("header-prefix", *prefix));
                // The editor keeps a list of audiences as an object.
                let audience = field("audience")
                    .entries()
                    .next()
                    .map_or(field("audience"), |(_, first)| first);
                audience
                    .as_str()
                    .inspect(|audience| fields.set("audience", *audience));
                let resources = field("resource").entries().map(|(_, it)| it.text());
                for resource in resources
                    .chain(field("resource").as_str().map(Into::into))
                    .filter_map(filled)
                {
                    fields.add_parameter("authorization", "resource", resource.clone(), "query");
                    fields.add_parameter("token", "resource", resource, "body");
                }
                for (step, theirs) in [
                    ("authorization", "authRequestParams"),
                    ("token", "tokenRequestParams"),
                    ("refresh", "refreshRequestParams"),
                ] {
                    for entry in field(theirs).items().iter().filter(|it| it.is_enabled()) {
                        let place = match entry["send_as"].as_str() {
                            Some("request_header") => "header",
                            Some("request_url") => "query",
                            _ => "body",
                        };
                        fields.add_parameter(
                            step,
                            &entry["key"].text(),
                            entry["value"].text(),
                            place,
                        );
                    }
                }
                if in_query {
                    fields.set("in", "query");
                }
            }
            "oauth1" => {
                if get("version") != "1.0" {
                    fields.set("version", get("version"));
                }
                if !field("addParamsToHeader").is_true() {
                    fields.set("in", "body");
                }
                fields.flags("body-hash=includeBodyHash sign-empty=addEmptyParamsToSign raw-header=disableHeaderEncoding", get);
            }
            "hawk" => fields.flags("payload-hash=includePayloadHash", get),
            "jwt" => {
                if !get("algorithm").starts_with("HS") && !get("privateKey").is_empty() {
                    fields.set("secret", get("privateKey"));
                } else if field("isSecretBase64Encoded").is_true() {
                    fields.set("secret-base64", true);
                }
                prefix.inspect(|prefix| fields.set("prefix", *prefix));
                fields.set("in", if in_query { "query" } else { "header" });
                // Postman signs the payload as it is.
                fields.set("issued-at", false);
                fields.set("expires-in", 0);
            }
            "awsv4" if field("addAuthDataToQuery").is_true() => self.notes.add(
                place,
                "the AWS signature is sent in headers, not in the URL",
            ),
            _ => {}
        }
        fields.finish(place, &mut self.notes)
    }
}

/// Postman sends what the pieces say, and keeps `raw` for its editor.
fn address(url: &Value) -> String {
    let host = joined(&url["host"], ".");
    if host.is_empty() {
        return url
            .get("raw")
            .unwrap_or(url)
            .as_str()
            .unwrap_or_default()
            .trim()
            .to_owned();
    }
    let piece = |before: &str, text: String, after: &str| {
        filled(text)
            .map(|text| format!("{before}{text}{after}"))
            .unwrap_or_default()
    };
    let user = piece(
        "",
        url["auth"]["user"].text() + &piece(":", url["auth"]["password"].text(), ""),
        "@",
    );
    let path = match &url["path"] {
        Value::String(path) => format!("/{}", path.trim_start_matches('/')),
        path if path.items().is_empty() => String::new(),
        path => format!("/{}", joined(path, "/")),
    };
    let mut address = format!(
        "{}{user}{host}{}{path}",
        piece("", url["protocol"].text(), "://"),
        piece(":", url["port"].text(), "")
    );
    let within = |text: &Value| {
        crate::template::map_foreign_text(&text.text(), |text| {
            text.replace('&', "%26").replace('#', "%23")
        })
    };
    let parameters = url["query"]
        .one_or_many()
        .iter()
        .filter(|entry| entry.is_enabled())
        .map(|entry| match &entry["value"] {
            Value::Null => within(&entry["key"]),
            value => format!("{}={}", within(&entry["key"]), within(value)),
        });
    parts::add_query(&mut address, &parameters.collect::<Vec<_>>().join("&"));
    address
}

/// Tells whether the body is of a kind that is known.
fn body(body: &Value, request: &mut Request) -> bool {
    let mode = body["mode"]
        .as_str()
        .filter(|_| body.is_enabled())
        .unwrap_or_default();
    let content = &body[mode];
    match mode {
        "raw" if !content.text().is_empty() => {
            let language = body["options"]["raw"]["language"].as_str();
            let content_type = match language {
                Some("json") => "application/json",
                Some("xml") => "application/xml",
                Some("html") => "text/html",
                Some("javascript") => "application/javascript",
                _ => "text/plain",
            };
            let mut text = content.text();
            let declares_json =
                || Syntax::infer(parts::header(request, "content-type"), &text) == Syntax::Json;
            if language.map_or_else(declares_json, |language| language == "json") {
                text = without_comments(&text, false);
            }
            parts::set_text(request, content_type, text);
        }
        "urlencoded" => parts::set_form(request, content.pairs("key")),
        "formdata" if !content.one_or_many().is_empty() => {
            let mut all = Vec::new();
            for entry in content.one_or_many() {
                let field = Pair {
                    enabled: entry.is_enabled(),
                    ..Pair::new(entry["key"].text(), entry["value"].text())
                };
                let files = match &entry["src"] {
                    _ if entry["type"] != "file" => vec![None],
                    Value::Array(files) if !files.is_empty() => {
                        files.iter().map(|file| Some(file.text())).collect()
                    }
                    file => vec![Some(file.as_str().unwrap_or_default().to_owned())],
                };
                all.extend(
                    files
                        .into_iter()
                        .map(|file| parts::part(field.clone(), file, entry["contentType"].text())),
                );
            }
            parts::set_body(request, RequestBody::Multipart(all));
        }
        "file" => match content["content"].as_str() {
            Some(text) => parts::set_text(request, "text/plain", text.to_owned()),
            None => parts::set_body(
                request,
                RequestBody::File {
                    path: content["src"].text(),
                },
            ),
        },
        "graphql" => {
            request.kind = RequestKind::GraphQl(GraphQl {
                query: content["query"].text(),
                variables: content["variables"].text(),
                operation: filled(content["operationName"].text()),
                ..GraphQl::default()
            });
        }
        "raw" | "formdata" | "none" => {}
        "" => return !body.is_enabled() || body["raw"].text().is_empty(),
        _ => return false,
    }
    true
}
