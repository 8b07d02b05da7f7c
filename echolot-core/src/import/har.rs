//! HTTP archives: the API calls among what a browser or a proxy recorded.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::ImportError;
use super::formats::Importer;
use super::json::Loose;
use super::parts;
use super::source::{Content, Source};
use super::tree::{Collection, Node};
use crate::template::literal;
use crate::workspace::{Auth, Folder, Pair, Request, RequestBody, Syntax};

/// Headers that belong to one connection, or to what one browser had in its cache.
const TRANSIENT: [&str; 8] = [
    "host",
    "content-length",
    "connection",
    "keep-alive",
    "te",
    "transfer-encoding",
    "if-none-match",
    "if-modified-since",
];
const ASSET_KINDS: [&str; 6] = ["image", "font", "stylesheet", "script", "media", "manifest"];
const ASSET_TYPES: [&str; 6] = [
    "image/",
    "font",
    "audio/",
    "video/",
    "text/css",
    "javascript",
];

pub(super) struct Har;

impl Importer for Har {
    fn matches_json(&self, root: &Value) -> bool {
        root["log"]["entries"].is_array()
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let root = source.json()?.take();
        source.finish(read(&root, source.stem()))
    }
}

fn read(root: &Value, name: &str) -> Result<Collection, String> {
    let mut collection = Collection {
        top: Folder::new(name),
        ..Collection::default()
    };
    let (mut hosts, mut positions) = (Vec::<(String, Vec<Node>)>::new(), HashMap::new());
    let (mut seen, mut numbers, mut passed_over) =
        (HashSet::new(), HashMap::<String, usize>::new(), 0);
    for entry in root["log"]["entries"].items() {
        let source = &entry["request"];
        let (method, url) = (source["method"].text(), source["url"].text());
        // A call that was refused is not the same as its repeat with credentials.
        let is_refused = matches!(&*entry["response"]["status"].text(), "401" | "403");
        let call = (method.clone(), url.clone(), source["postData"].text());
        if !is_call(entry, &method, &url) || !seen.insert((call, is_refused)) {
            passed_over += 1;
            continue;
        }
        let mut request = Request::http(
            parts::name_for(&method, &url),
            literal(&method),
            literal(&url),
        );
        let host = parts::host(&url);
        let number = numbers
            .entry(format!("{host} {}", request.name))
            .and_modify(|it| *it += 1)
            .or_insert(1);
        if *number > 1 {
            request.name += &format!(" ({number})");
        }
        request.auth = Auth::None;
        let (cookies, headers): (Vec<_>, Vec<_>) =
            pairs(&source["headers"]).partition(|it| it.name.eq_ignore_ascii_case("cookie"));
        request.headers = headers;
        request.headers.retain(|it| {
            // Some recorders list the request line, and HTTP/2's pseudo-headers, among the headers.
            http::HeaderName::try_from(it.name.trim()).is_ok()
                && !TRANSIENT.contains(&it.name.to_lowercase().as_str())
        });
        // HTTP/2 has a line for each cookie.
        parts::default_header(
            &mut request,
            "Cookie",
            &cookies
                .into_iter()
                .map(|it| it.value)
                .collect::<Vec<_>>()
                .join("; "),
        );
        body(&source["postData"], &mut request, &mut collection);
        let at = *positions.entry(host.clone()).or_insert_with(|| {
            hosts.push((host, Vec::new()));
            hosts.len() - 1
        });
        hosts[at].1.push(request.into());
    }
    if passed_over > 0 {
        let remark = format!(
            "entries left out as repeats, preflights, page assets or not HTTP: {passed_over}"
        );
        collection.notes.add("", remark);
    }
    collection.items = match hosts.len() {
        0 => {
            return Err(
                "the archive holds no API calls; record again, with the network panel open"
                    .to_owned(),
            );
        }
        1 => hosts.remove(0).1,
        _ => hosts
            .into_iter()
            .map(|(host, requests)| Node::Folder(Box::new(Folder::new(host)), requests))
            .collect(),
    };
    Ok(collection)
}

fn is_call(entry: &Value, method: &str, url: &str) -> bool {
    let is_asset = match entry["_resourceType"].as_str() {
        Some(kind) => ASSET_KINDS.contains(&kind),
        None => ASSET_TYPES.iter().any(|kind| {
            entry["response"]["content"]["mimeType"]
                .text()
                .contains(kind)
        }),
    };
    let is_preflight = || {
        pairs(&entry["request"]["headers"]).any(|it| {
            it.name
                .eq_ignore_ascii_case("access-control-request-method")
        })
    };
    url.starts_with("http")
        && !(method == "GET" && is_asset || method == "OPTIONS" && is_preflight())
}

/// What was recorded is data, never a template.
fn pairs(list: &Value) -> impl Iterator<Item = Pair> + use<> {
    list.pairs("name")
        .into_iter()
        .map(|pair| Pair::new(literal(&pair.name), literal(&pair.value)))
}

fn body(data: &Value, request: &mut Request, collection: &mut Collection) {
    let (content_type, text, fields) = (
        literal(&data["mimeType"].text()),
        data["text"].text(),
        data["params"].items(),
    );
    let has_files =
        text.contains("; filename=\"") || fields.iter().any(|field| field["fileName"].is_string());
    if content_type.starts_with("multipart/")
        && !fields.is_empty()
        && (has_files || text.is_empty())
    {
        let part = |field: &Value| {
            let file = field["fileName"].as_str().map(|_| String::new());
            let pair = Pair::new(
                literal(&field["name"].text()),
                literal(&field["value"].text()),
            );
            parts::part(pair, file, literal(&field["contentType"].text()))
        };
        parts::set_body(
            request,
            RequestBody::Multipart(fields.iter().map(part).collect()),
        );
    } else if data["encoding"] == "base64" {
        collection
            .notes
            .add(&request.name, "a binary body was left out");
    } else if !text.is_empty() {
        parts::set_text(request, &content_type, literal(&text));
    } else if Syntax::infer(Some(&content_type), "") == Syntax::Form {
        parts::set_form(request, pairs(&data["params"]).collect());
    }
}
