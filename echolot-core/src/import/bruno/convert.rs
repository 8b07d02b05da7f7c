//! From the shape of Bruno's JSON export to folders and requests.

use std::collections::BTreeSet;

use serde_json::Value;

use super::environments::{declare_process_variables, environments, process_names, variables};
use super::{auth, body, checks, scripts};
use crate::import::json::{Loose, rewrite_templates};
use crate::import::parts::{self, title};
use crate::import::tree::{Collection, Node, Notes};
use crate::import::{Options, Trust};
use crate::workspace::{Auth, Dialect, Folder, Pair, Request, RequestKind, Target};

/// The keys below which no text is a template.
const NOT_TEMPLATES: &[&str] = &["script", "tests", "docs", "assertions", "res", "examples"];

struct Converter<'a> {
    options: &'a Options,
    in_sequence: bool,
    notes: Notes,
}

pub(super) fn collection(mut export: Value, options: &Options, mut notes: Notes) -> Collection {
    super::tokens::share(&mut export, &mut notes);
    let mut used = BTreeSet::new();
    rewrite_templates(&mut export, NOT_TEMPLATES, &mut |text| {
        used.extend(process_names(text));
        parts::foreign_template(text, Dialect::Bruno, &mut notes)
    });
    let config = &export["brunoConfig"];
    if !config["clientCertificates"]["certs"].items().is_empty() {
        notes.add(
            "",
            "client certificates were left out; add them to workspace.toml",
        );
    }
    let proxy = config["proxy"].get("config").unwrap_or(&config["proxy"]);
    if config["proxy"].is_enabled() && !proxy["hostname"].text().is_empty() {
        notes.add("", "the proxy was left out; add it to workspace.toml");
    }
    let in_sequence = config["scripts"]["flow"] == "sequential";
    let mut converter = Converter {
        options,
        in_sequence,
        notes,
    };
    let (mut top, items) = converter.folder(&export, "", &[]);
    let mut collection = Collection {
        variables: std::mem::take(&mut top.variables),
        environments: environments(export["environments"].items(), &mut converter.notes),
        top,
        items,
        notes: converter.notes,
        ..Collection::default()
    };
    declare_process_variables(
        &mut collection,
        &export["processEnv"],
        used,
        options.runs_unimported,
    );
    collection
}

fn position(item: &Value) -> Option<usize> {
    let seq = item.get("seq").unwrap_or(&item["root"]["meta"]["seq"]);
    seq.text().parse().ok().filter(|seq| *seq > 0)
}

/// Bruno's order: folders by name, with those that have a `seq` at that place, and then requests.
fn in_order(items: &[Value]) -> Vec<&Value> {
    let (mut folders, mut requests): (Vec<_>, Vec<_>) =
        items.iter().partition(|it| it["type"] == "folder");
    folders.sort_by_cached_key(|it| {
        (
            position(it),
            it.get("filename")
                .unwrap_or(&it["name"])
                .text()
                .to_lowercase(),
        )
    });
    let mut places: Vec<Vec<&Value>> = Vec::new();
    for folder in folders {
        let at = position(folder).map_or(places.len(), |seq| seq - 1);
        match places
            .get_mut(at)
            .filter(|others| position(others[0]) == position(folder))
        {
            Some(others) => others.push(folder),
            None => places.insert(at.min(places.len()), vec![folder]),
        }
    }
    requests.sort_by_key(|it| position(it).unwrap_or(1));
    places.into_iter().flatten().chain(requests).collect()
}

fn tags(item: &Value) -> Vec<String> {
    item["tags"].items().iter().map(Loose::text).collect()
}

/// Those of `owner` after the inherited ones. Of several with one name, Bruno sends the last.
fn headers(above: &[Pair], owner: &Value) -> Vec<Pair> {
    let mut own = owner["headers"].pairs("name");
    let mut seen = BTreeSet::new();
    for header in own.iter_mut().rev().filter(|it| it.enabled) {
        header.enabled = seen.insert(header.name.to_lowercase());
    }
    parts::with_inherited(above, own)
}

impl Converter<'_> {
    fn folder(&mut self, item: &Value, fallback: &str, above: &[Pair]) -> (Folder, Vec<Node>) {
        let (name, defaults) = (
            title(&item["name"].text(), fallback),
            &item["root"]["request"],
        );
        // Bruno passes over a folder that has no auth.
        let auth = Some(auth::auth(&defaults["auth"], &name, &mut self.notes));
        let auth = auth.filter(|it| !matches!(it, Auth::None | Auth::Inherit));
        let headers = headers(above, defaults);
        let mut children = Vec::new();
        for child in in_order(item["items"].items()) {
            if child["type"] == "folder" {
                let (folder, below) = self.folder(child, "Folder", &headers);
                children.extend((!below.is_empty()).then(|| Node::Folder(Box::new(folder), below)));
            } else {
                children.extend(self.request(child, &headers));
            }
        }
        let folder = Folder {
            auth: auth.unwrap_or(Auth::Inherit),
            docs: item["root"]["docs"].text(),
            tags: tags(item),
            variables: variables(&defaults["vars"]["req"]),
            scripts: scripts::scripts(defaults, &[], self.in_sequence),
            ..Folder::new(name)
        };
        (folder, children)
    }

    fn request(&mut self, item: &Value, above: &[Pair]) -> Option<Node> {
        let (name, given) = (title(&item["name"].text(), "Request"), &item["request"]);
        if !given.is_object() {
            self.notes
                .add(&name, "this is no request, and was left out");
            return None;
        }
        let method = parts::filled(given["method"].text()).unwrap_or_else(|| "GET".to_owned());
        let mut request = Request::http(&name, method.to_uppercase(), given["url"].text());
        request.docs = given["docs"].text();
        request.tags = tags(item);
        request.headers = headers(above, given);
        request.variables = variables(&given["vars"]["req"]);
        request.auth = auth::auth(&given["auth"], &name, &mut self.notes);
        request.kind = match item["type"].text().trim_end_matches("-request") {
            "ws" => body::websocket(given),
            "grpc" => body::grpc(given),
            _ => return Some(self.http(request, item).into()),
        };
        if self.options.runs_unimported {
            self.notes.add(
                &name,
                "a run leaves out WebSocket and gRPC requests, as Bruno's does; an import keeps them",
            );
            return None;
        }
        if matches!(request.kind, RequestKind::Grpc(_)) {
            let url = request
                .url
                .replace("grpcs://", "https://")
                .replace("grpc://", "http://");
            request.url = if url.contains("://") || url.starts_with("{{") {
                url
            } else {
                format!("http://{url}")
            };
        }
        Some(request.into())
    }

    fn http(&mut self, mut request: Request, item: &Value) -> Request {
        let (given, settings) = (&item["request"], &item["settings"]);
        let mut assertions = given["assertions"].pairs("name");
        if !self.options.runs_unimported {
            self.add_checks(
                &mut request,
                &mut assertions,
                &given["vars"]["res"].pairs("name"),
            );
        }
        request.scripts = scripts::scripts(given, &assertions, self.in_sequence);
        let parameters = |in_path: bool| {
            let chosen = given["params"]
                .items()
                .iter()
                .filter(|it| (it["type"] == "path") == in_path);
            chosen.cloned().collect::<Value>().pairs("name")
        };
        // The address has the enabled parameters already.
        parts::encoded_pairs(parameters(false), &mut request.disabled_params);
        request.settings.dialect = Dialect::Bruno;
        request.settings.allow_unresolved = self.options.runs_unimported;
        parts::fill_path(&mut request, &parameters(true), &mut self.notes);
        request.settings.encode_url = settings["encodeUrl"].is_true().then_some(true);
        request.settings.redirect_keeps_credentials =
            settings["forwardAuthorizationHeader"].is_true();
        let omitted = settings["omitHeaders"].text();
        let names = omitted.split(|c: char| c.is_whitespace() || "[],\"".contains(c));
        request.settings.omit_headers = names.filter_map(|it| parts::filled(it.into())).collect();
        let number = |key: &str| settings[key].text().parse::<u32>().ok();
        request.settings.max_redirects = number("maxRedirects").unwrap_or(5);
        request.settings.follow_redirects =
            settings["followRedirects"].text() != "false" && request.settings.max_redirects > 0;
        request.settings.timeout = number("timeout")
            .filter(|ms| *ms > 0)
            .map(|ms| f64::from(ms) / 1000.0);
        body::set_body(&mut request, &given["body"], self.options.runs_unimported);
        if given["body"]["multipartForm"]
            .items()
            .iter()
            .any(|it| it["type"].is_null())
        {
            self.notes.add(
                &request.name,
                "a part without a `type` was left out, as Bruno does not send it",
            );
        }
        if !item["examples"].items().is_empty() && !self.options.runs_unimported {
            self.notes
                .add(&request.name, "saved example responses were left out");
        }
        request
    }

    /// Moves assertions to checks where those judge alike, or where scripts will be left out. A
    /// capture stores the value of a post-response variable, which a script holds only in memory.
    fn add_checks(&self, request: &mut Request, assertions: &mut Vec<Pair>, variables: &[Pair]) {
        assertions.retain(|pair| {
            let has_no_text = !pair.value.contains(['"', '\'', '{']);
            let check = checks::assertion(pair).filter(|it| {
                self.options.trust == Trust::Limited
                    || has_no_text && matches!(it.target, Target::Status | Target::Time)
            });
            check.map(|check| request.assertions.push(check)).is_none()
        });
        request.captures = variables.iter().filter_map(checks::capture).collect();
    }
}
