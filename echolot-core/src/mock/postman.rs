//! Makes a mock of the responses that are saved in a Postman collection.

use std::collections::HashMap;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::message::final_status;
use super::model::EXAMPLE_SECRET;
use super::{Matching, Mock, MockError, Route, RouteResponse, SavedRequest};
use crate::secret::{Credential, find_credentials, find_credentials_in, is_credential};
use crate::spec::plain_text;
use crate::template::JsonPosition;
use crate::workspace::{Pair, read_text};

/// They describe how the saved response travelled, and would be wrong for the mock's.
const TRANSPORT_HEADERS: [&str; 8] = [
    "content-length",
    "content-encoding",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "date",
    "alt-svc",
    "strict-transport-security",
];
/// How deep variables may refer to each other.
const MAX_VARIABLE_DEPTH: usize = 8;
const MAX_VARIABLE_BYTES: usize = 64 << 10;

impl Mock {
    /// The mock of a Postman collection's saved responses. `None` if the file is no collection.
    pub fn read_postman(path: impl AsRef<Path>) -> Result<Option<Self>, MockError> {
        let root: Value = serde_json::from_str(&read_text(&path)?).unwrap_or_default();
        let root = root.get("collection").unwrap_or(&root);
        if !root["item"].is_array() {
            return Ok(None);
        }
        let mock = Self::from_postman(root);
        if mock.routes.is_empty() {
            return Err(MockError::Invalid {
                place: path.as_ref().display().to_string(),
                problem: "this collection has no saved responses; save some as examples in Postman, and export it again".into(),
            });
        }
        Ok(Some(mock))
    }

    /// A route for each method and path that has saved responses. They hold their credentials.
    pub(crate) fn from_postman(collection: &Value) -> Self {
        let name = plain_text(&collection["info"]["name"]);
        let mut reader = Reader {
            mock: Self::new(if name.trim().is_empty() {
                "Collection"
            } else {
                name.trim()
            }),
            positions: HashMap::new(),
            variables: HashMap::new(),
        };
        for variable in list(&collection["variable"])
            .iter()
            .filter(|it| is_enabled(it))
        {
            let (name, value) = (plain_text(&variable["key"]), plain_text(&variable["value"]));
            if !value.is_empty() && variable["type"] != "secret" && !is_credential(&name, &value) {
                reader.variables.insert(name, value);
            }
        }
        for _ in 0..MAX_VARIABLE_DEPTH {
            let filled = reader.variables.iter().map(|(name, value)| {
                let filled = Some(reader.filled(value)).filter(|it| it.len() <= MAX_VARIABLE_BYTES);
                (name.clone(), filled.unwrap_or_else(|| value.clone()))
            });
            reader.variables = filled.collect();
        }
        reader.item(collection);
        reader.mock
    }

    /// Replaces what looks like a credential, and each of the `known` ones: in responses with a
    /// stand-in, and in requests with a variable that any value fits. Tells whether there was any.
    pub(crate) fn remove_credentials(&mut self, known: &[&str]) -> bool {
        let before = self.clone();
        // A short or plain password is also an ordinary word.
        let is_distinctive = |it: &&&str| {
            it.len() >= 16 || it.len() >= 6 && it.contains(|c: char| !c.is_alphabetic())
        };
        let known = aho_corasick::AhoCorasick::builder()
            .match_kind(aho_corasick::MatchKind::LeftmostLongest)
            .build(known.iter().filter(is_distinctive))
            .ok();
        let clean = |name: &str, text: &mut String, stand_in: &str| {
            let found = match name {
                "" => find_credentials(text),
                name => find_credentials_in(name, text),
            };
            *text = replaced(text, found, stand_in, name.is_empty());
            if let Some(known) = &known {
                let ranges = known.find_iter(text.as_str()).map(|it| it.range());
                *text = replaced_ranges(text, ranges, stand_in, name.is_empty());
            }
        };
        for base in &mut self.base_paths {
            clean("", base, "secret");
        }
        clean("", &mut self.name, "");
        for route in &mut self.routes {
            clean("", &mut route.path, "{secret}");
            clean("", &mut route.summary, "");
            for response in &mut route.responses {
                clean("", &mut response.name, "");
                clean("", &mut response.body, EXAMPLE_SECRET);
                for header in &mut response.headers {
                    clean(&header.name, &mut header.value, EXAMPLE_SECRET);
                }
                let SavedRequest {
                    params,
                    query,
                    headers,
                    body,
                } = &mut response.request;
                clean("", body, "{{secret}}");
                for pair in params.iter_mut().chain(query).chain(headers) {
                    clean(&pair.name, &mut pair.value, "{{secret}}");
                }
            }
        }
        *self != before
    }
}

fn replaced(text: &str, found: Vec<Credential>, stand_in: &str, is_body: bool) -> String {
    let ranges = found.into_iter().map(|credential| credential.range);
    let ranges = ranges.filter(|range| !text[range.clone()].contains("{{"));
    replaced_ranges(text, ranges, stand_in, is_body)
}

fn replaced_ranges(
    text: &str,
    ranges: impl Iterator<Item = std::ops::Range<usize>>,
    stand_in: &str,
    is_body: bool,
) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    let (is_json, mut json) = (
        is_body && text.trim_start().starts_with(['{', '[']),
        JsonPosition::default(),
    );
    for range in ranges {
        let before = &text[copied..range.start];
        json.advance(before);
        // A number must stay one.
        out.extend([
            before,
            if is_json && !json.in_string {
                "1"
            } else {
                stand_in
            },
        ]);
        copied = range.end;
    }
    out + &text[copied..]
}

fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Object(_) => std::slice::from_ref(value),
        _ => &[],
    }
}

fn is_enabled(entry: &Value) -> bool {
    entry["disabled"] != true && entry["enabled"] != false
}

/// `text` with what `change` gives for the name in each `{{…}}`.
fn with_variables(text: &str, mut change: impl FnMut(&str) -> Option<String>) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some(end) = rest.find("}}") {
        let (piece, after) = rest.split_at(end + 2);
        let changed = (piece[..end].rsplit_once("{{"))
            .and_then(|(before, name)| Some((before, change(name.trim())?)));
        match changed {
            Some((before, value)) => out.extend([before, &value]),
            None => out.push_str(piece),
        }
        rest = after;
    }
    out + rest
}

/// A URL without its scheme and host, which may be one variable.
fn after_host(url: &str) -> &str {
    let scheme = url
        .find("://")
        .filter(|&at| !url[..at].contains(['/', '?']));
    let rest = scheme.map_or(url, |at| &url[at + 3..]);
    &rest[rest.find(['/', '?', '#']).unwrap_or(rest.len())..]
}

fn decoded(text: &str) -> String {
    percent_decode_str(&text.replace('+', " "))
        .decode_utf8_lossy()
        .into_owned()
}

struct Reader {
    mock: Mock,
    /// Of the routes, by their keys.
    positions: HashMap<String, usize>,
    /// The collection's variables that have a value and are no secret.
    variables: HashMap<String, String>,
}

impl Reader {
    fn item(&mut self, item: &Value) {
        list(&item["item"])
            .iter()
            .for_each(|child| self.item(child));
        for saved in list(&item["response"]) {
            self.response(item, saved);
        }
    }

    fn filled(&self, text: &str) -> String {
        with_variables(text, |name| self.variables.get(name).cloned())
    }

    fn pairs(&self, entries: &Value) -> Vec<Pair> {
        if let Some(lines) = entries.as_str() {
            let pairs = lines.lines().filter_map(|line| line.split_once(':'));
            return pairs
                .map(|(name, value)| Pair::new(name.trim(), self.filled(value.trim())))
                .collect();
        }
        let pair = |entry: &Value| {
            let value = entry.get("value").filter(|_| entry["type"] != "file");
            let value = value.map_or_else(
                || {
                    if entry["type"] == "file" {
                        "{{file}}"
                    } else {
                        ""
                    }
                    .to_owned()
                },
                plain_text,
            );
            Pair::new(self.filled(&plain_text(&entry["key"])), self.filled(&value))
        };
        let pairs = list(entries).iter().filter(|it| is_enabled(it)).map(pair);
        pairs.filter(|pair| !pair.name.is_empty()).collect()
    }

    fn response(&mut self, item: &Value, saved: &Value) {
        let own = saved.get("originalRequest").filter(|it| {
            let url = it.get("url").unwrap_or(it);
            let text = url.get("raw").unwrap_or(url).as_str();
            text.is_some_and(|it| !it.trim().is_empty()) || url.get("path").is_some()
        });
        let request = own.unwrap_or(&item["request"]);
        let code = plain_text(&saved["code"]).parse().unwrap_or(200);
        if request.is_null() || !saved.is_object() || final_status(code).is_none() {
            return;
        }
        let method = request["method"]
            .as_str()
            .filter(|it| !it.trim().is_empty());
        let (path, query) = self.address(request.get("url").unwrap_or(request));
        let mut route = Route::new(method.unwrap_or("GET"), &path, Vec::new());
        if http::Method::from_bytes(route.method.as_bytes()).is_err() {
            return;
        }
        let template = |text: &str| {
            with_variables(text, |name| {
                let is_parameter = route.path.contains(&format!("{{{name}}}"));
                is_parameter.then(|| format!("{{{{request.params.{name}}}}}"))
            })
        };
        let body = template(&self.filled(&plain_text(&saved["body"])));
        let mut response = RouteResponse::new(code, body);
        response.id = plain_text(&saved["id"]);
        response.content_type = match saved["_postman_previewlanguage"].as_str() {
            _ if response.body.is_empty() => None,
            Some("json") => Some("application/json".to_owned()),
            Some("html") => Some("text/html".to_owned()),
            _ => None,
        };
        for header in self.pairs(&saved["header"]) {
            let name = header.name.to_ascii_lowercase();
            if name == "content-type" && http::HeaderValue::try_from(&header.value).is_ok() {
                response.content_type = Some(header.value);
            } else if !TRANSPORT_HEADERS.contains(&&*name)
                && !name.starts_with("access-control-")
                && name != "content-type"
                && http::HeaderName::try_from(&name).is_ok()
            {
                response
                    .headers
                    .push(Pair::new(header.name, template(&header.value)));
            }
        }
        response.request = SavedRequest {
            params: self.pairs(&request["url"]["variable"]),
            query,
            headers: self.pairs(&request["header"]),
            body: self.body(&request["body"]),
        };
        let routes = &mut self.mock.routes;
        let position = *self.positions.entry(route.key()).or_insert(routes.len());
        if position == routes.len() {
            route.matching = Some(Matching::Postman);
            route.summary = plain_text(&item["name"]);
            routes.push(route);
        }
        response.name = plain_text(&saved["name"]).trim().to_owned();
        routes[position].responses.push(response);
    }

    /// The path, with its parameters in braces, and the query.
    fn address(&mut self, url: &Value) -> (String, Vec<Pair>) {
        let joined = |pieces: &Value, joint: &str| match pieces {
            Value::Array(pieces) => {
                let piece = |it: &Value| plain_text(it.get("value").unwrap_or(it));
                pieces.iter().map(piece).collect::<Vec<_>>().join(joint)
            }
            text => plain_text(text),
        };
        let written = match (
            url.get("host").or(url.get("path")),
            url.get("raw").unwrap_or(url),
        ) {
            (Some(_), _) => format!(
                "{}/{}",
                joined(&url["host"], "."),
                joined(&url["path"], "/").trim_start_matches('/')
            ),
            (None, raw) => raw.as_str().unwrap_or_default().trim().to_owned(),
        };
        let rest = after_host(&written);
        // A client may or may not keep the path that a variable such as `baseUrl` ends in.
        let host = self.filled(&written[..written.len() - rest.len()]);
        let base = after_host(&host).trim_end_matches('/').to_owned();
        if !base.is_empty() && !self.mock.base_paths.contains(&base) {
            self.mock.base_paths.push(base);
        }
        let rest = self.filled(rest.split('#').next().unwrap_or_default());
        let (path, query) = rest.split_once('?').unwrap_or((&rest, ""));
        let mut query: Vec<Pair> = match &url["query"] {
            Value::Null => (query.split('&').filter(|it| !it.is_empty()))
                .map(|it| it.split_once('=').unwrap_or((it, "")))
                .map(|(name, value)| Pair::new(name, value))
                .collect(),
            listed => self.pairs(listed),
        };
        for pair in &mut query {
            (pair.name, pair.value) = (decoded(&pair.name), decoded(&pair.value));
        }
        let path = with_variables(path, |name| Some(format!("{{{name}}}")));
        (path.replace('#', "%23").replace("://", "%3A//"), query)
    }

    fn body(&self, body: &Value) -> String {
        let mode = body["mode"].as_str().unwrap_or("raw");
        match (mode, &body[mode]) {
            ("urlencoded" | "formdata", fields) => {
                let fields = self.pairs(fields).into_iter().map(|it| (it.name, it.value));
                let mut form = form_urlencoded::Serializer::new(String::new());
                let form = form.extend_pairs(fields).finish();
                form.replace("%7B%7B", "{{").replace("%7D%7D", "}}")
            }
            ("graphql", call) => {
                let mut sent = serde_json::json!({ "query": call["query"] });
                if let Ok(variables) = serde_json::from_str(&plain_text(&call["variables"])) {
                    sent["variables"] = variables;
                }
                self.filled(&sent.to_string())
            }
            (_, text) => self.filled(text.as_str().unwrap_or_default()),
        }
    }
}
