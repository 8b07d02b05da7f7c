//! Bruno collections: a directory of `.bru` files.

mod blocks;
mod checks;

use std::path::{Path, PathBuf};

use serde_json::Value;

use self::blocks::Blocks;
use super::ImportError;
use super::auth::{Fields, Table};
use super::formats::{Importer, Match};
use super::json::{Loose, without_comments};
use super::parts::{self, filled, title};
use super::source::{Content, Source, is_json};
use super::tree::{Collection, Node, Notes};
use crate::workspace::{
    Auth, Environment, Folder, GraphQl, Pair, Request, RequestBody, RequestKind, Variable,
    WorkspaceError, read_text,
};

const AUTH: &Table = &[
    ("none", "none", ""),
    ("inherit", "inherit", ""),
    ("basic", "basic", "username password"),
    ("digest", "digest", "username password"),
    ("bearer", "bearer", "token"),
    ("apikey", "api-key", "name=key value"),
    (
        "oauth2",
        "oauth2",
        "token-url=access_token_url authorization-url=authorization_url refresh-url=refresh_token_url client-id=client_id \
         client-secret=client_secret username password scope redirect-uri=callback_url header-prefix=token_header_prefix",
    ),
    (
        "awsv4",
        "aws-signature",
        "access-key-id=accessKeyId secret-access-key=secretAccessKey session-token=sessionToken region service",
    ),
    ("ntlm", "ntlm", "username password domain"),
];
const METHODS: [&str; 10] = [
    "get", "post", "put", "patch", "delete", "head", "options", "trace", "connect", "http",
];
const MAX_DEPTH: usize = 60;

pub(super) struct Bruno;

impl Importer for Bruno {
    fn matches_text(&self, text: &str) -> Match {
        Match::Certain.when(!is_json(text) && is_request(text))
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        source.finish(read_request(source.text, source.stem()))
    }

    fn read_directory(&self, directory: &Path) -> Result<Option<Collection>, ImportError> {
        let files = entries(directory, &mut Notes::default())?;
        let is_ours = directory.join("bruno.json").is_file() || files.iter().any(|it| is_bru(it));
        is_ours.then(|| read_directory(directory)).transpose()
    }
}

/// Whether `text` is a request in Bruno's language.
fn is_request(text: &str) -> bool {
    text.trim_start().starts_with("meta {")
}

fn read_request(text: &str, fallback: &str) -> Result<Collection, String> {
    let mut collection = Collection::default();
    let blocks = collection.blocks(text)?;
    let request = collection
        .request(&blocks, fallback, &[])
        .ok_or("there is no HTTP or GraphQL request in it")?;
    collection.items.push(request.into());
    Ok(collection)
}

fn read_directory(directory: &Path) -> Result<Collection, ImportError> {
    let (manifest, mut collection) = (directory.join("bruno.json"), Collection::default());
    let invalid =
        |path: &Path, problem: String| ImportError::invalid(&path.to_string_lossy(), problem);
    let settings: Value = if manifest.is_file() {
        serde_json::from_str(&read_text(&manifest)?)
            .map_err(|error| invalid(&manifest, error.to_string()))?
    } else {
        Value::Null
    };
    let (_, mut top, items) = collection.folder(directory, "collection.bru", &[], 0)?;
    top.name = title(&settings["name"].text(), &top.name);
    collection.variables = std::mem::take(&mut top.variables);
    (collection.top, collection.items) = (top, items);
    let environments = entries(directory, &mut Notes::default())?
        .into_iter()
        .find(|path| path.is_dir() && path.ends_with("environments"));
    for file in environments
        .map(|it| entries(&it, &mut collection.notes))
        .transpose()?
        .iter()
        .flatten()
        .filter(|path| is_bru(path))
    {
        let blocks = collection.file(file)?;
        let secrets = blocks
            .lines("vars:secret")
            .iter()
            .flat_map(|line| line.split(','))
            .map(str::trim)
            .filter(|name| !name.is_empty());
        let secrets = secrets.map(|name| Variable {
            enabled: !name.starts_with('~'),
            ..Variable::secret(name.trim_start_matches('~'))
        });
        let variables = variables(&blocks, "vars")
            .into_iter()
            .chain(secrets)
            .collect();
        collection.environments.push(Environment {
            name: stem(file),
            variables,
            ..Environment::default()
        });
    }
    Ok(collection)
}

fn is_bru(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("bru"))
        && path.is_file()
}

fn stem(path: &Path) -> String {
    title(
        &path.file_stem().unwrap_or_default().to_string_lossy(),
        "Bruno",
    )
}

/// Sorted by name, without links and hidden files.
fn entries(directory: &Path, notes: &mut Notes) -> Result<Vec<PathBuf>, WorkspaceError> {
    let all = std::fs::read_dir(directory).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut all = all.map_err(|error| WorkspaceError::io(directory, error))?;
    all.retain(|it| {
        !it.file_name().to_string_lossy().starts_with('.') && it.file_name() != "node_modules"
    });
    all.sort_by_key(std::fs::DirEntry::file_name);
    let paths = all.iter().map(std::fs::DirEntry::path);
    let (links, paths): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_symlink());
    for link in links.iter().filter(|link| link.is_dir() || is_bru(link)) {
        notes.add(
            &stem(link),
            "a symbolic link was not followed; import what it leads to",
        );
    }
    Ok(paths)
}

fn variables(blocks: &Blocks, block: &str) -> Vec<Variable> {
    let variable = |pair: Pair| Variable {
        enabled: pair.enabled,
        ..Variable::new(pair.name.trim_start_matches('@'), pair.value)
    };
    blocks.pairs(block).into_iter().map(variable).collect()
}

/// The argument of `@name(…)` in a value.
fn annotation(value: &str, name: &str) -> Option<String> {
    let rest = value.split_once(&format!("@{name}("))?.1;
    Some(
        rest.split(") @")
            .next()?
            .trim_end()
            .trim_end_matches(')')
            .to_owned(),
    )
}

fn position(blocks: &Blocks) -> u32 {
    blocks.get("meta", "seq").parse().unwrap_or(u32::MAX)
}

impl Collection {
    fn blocks(&mut self, text: &str) -> Result<Blocks, String> {
        Blocks::parse(text, |line| {
            for name in line
                .split("{{process.env.")
                .skip(1)
                .filter_map(|rest| Some(rest.split_once("}}")?.0))
            {
                self.wanted
                    .push(Variable::secret(format!("process.env.{name}")));
            }
            parts::foreign_template(line, &mut self.notes)
        })
    }

    fn file(&mut self, path: &Path) -> Result<Blocks, ImportError> {
        self.blocks(&read_text(path)?)
            .map_err(|problem| ImportError::invalid(&path.to_string_lossy(), problem))
    }

    /// A folder with its position. `own` is the file that describes it.
    fn folder(
        &mut self,
        directory: &Path,
        own: &str,
        above: &[Pair],
        depth: usize,
    ) -> Result<(u32, Folder, Vec<Node>), ImportError> {
        if depth > MAX_DEPTH {
            return Err(ImportError::invalid(
                &directory.to_string_lossy(),
                format!("folders nest more than {MAX_DEPTH} deep"),
            ));
        }
        let paths = entries(directory, &mut self.notes)?;
        let blocks = paths
            .iter()
            .find(|path| path.ends_with(own))
            .map(|path| self.file(path))
            .transpose()?
            .unwrap_or_default();
        let name = title(
            &blocks.get("meta", "name"),
            &title(
                &directory.file_name().unwrap_or_default().to_string_lossy(),
                "Bruno",
            ),
        );
        let auth = self.auth(
            &blocks,
            &filled(blocks.get("auth", "mode")).unwrap_or_else(|| "inherit".to_owned()),
            &name,
        );
        self.note_code(&blocks, &name);
        if blocks.has("vars:post-response") {
            self.notes
                .add(&name, "a folder's post-response variables were left out");
        }
        let folder = Folder {
            auth,
            docs: blocks.text("docs"),
            variables: variables(&blocks, "vars:pre-request"),
            ..Folder::new(name)
        };
        let headers = parts::with_inherited(above, blocks.pairs("headers"));
        let mut children = Vec::new();
        for path in paths.iter().filter(|path| {
            !(path.ends_with(own)
                || path.ends_with("folder.bru")
                || depth == 0 && path.ends_with("environments"))
        }) {
            if path.is_dir() {
                let (position, folder, below) =
                    self.folder(path, "folder.bru", &headers, depth + 1)?;
                children.extend(
                    (!below.is_empty())
                        .then(|| ((false, position), Node::Folder(Box::new(folder), below))),
                );
            } else if is_bru(path) {
                let blocks = self.file(path)?;
                children.extend(
                    self.request(&blocks, &stem(path), &headers)
                        .map(|request| ((true, position(&blocks)), request.into())),
                );
            }
        }
        children.sort_by_key(|(order, _)| *order);
        Ok((
            position(&blocks),
            folder,
            children.into_iter().map(|(_, node)| node).collect(),
        ))
    }

    fn note_code(&mut self, blocks: &Blocks, place: &str) {
        if ["script:pre-request", "script:post-response", "tests"]
            .iter()
            .any(|block| !blocks.text(block).trim().is_empty())
        {
            self.notes.add(place, "scripts and tests were left out, as Bruno's `bru`, `req` and `res` do not exist here");
        }
    }

    fn auth(&mut self, blocks: &Blocks, mode: &str, place: &str) -> Auth {
        let get = |key: &str| blocks.get(&format!("auth:{mode}"), key);
        let mut fields = Fields::read(AUTH, mode, get);
        match mode {
            "oauth2" => fields.grant(
                &get("grant_type"),
                get("pkce") == "true",
                get("credentials_placement") != "basic_auth_header",
            ),
            "apikey" if get("placement").eq_ignore_ascii_case("queryparams") => {
                fields.set("in", "query")
            }
            _ => {}
        }
        fields.finish(place, &mut self.notes)
    }

    fn request(&mut self, blocks: &Blocks, fallback: &str, above: &[Pair]) -> Option<Request> {
        let name = title(&blocks.get("meta", "name"), fallback);
        let Some(block) = METHODS.into_iter().find(|method| blocks.has(method)) else {
            self.notes.add(&name, parts::OTHER_PROTOCOL);
            return None;
        };
        let method = filled(blocks.get(block, "method")).unwrap_or_else(|| block.to_owned());
        let mut request = Request::http(&name, method.to_uppercase(), blocks.get(block, "url"));
        request.docs = blocks.text("docs");
        request.headers = parts::with_inherited(above, blocks.pairs("headers"));
        request.variables = variables(blocks, "vars:pre-request");
        request.auth = self.auth(
            blocks,
            &filled(blocks.get(block, "auth")).unwrap_or_else(|| "none".to_owned()),
            &name,
        );
        // The address has the enabled parameters already.
        parts::encoded_pairs(
            [blocks.pairs("params:query"), blocks.pairs("query")].concat(),
            &mut request.disabled_params,
        );
        parts::fill_path(&mut request, &blocks.pairs("params:path"), &mut self.notes);
        request.settings.follow_redirects = blocks.get("settings", "followRedirects") != "false";
        request.settings.timeout = blocks
            .get("settings", "timeout")
            .parse::<u32>()
            .ok()
            .filter(|ms| *ms > 0)
            .map(|ms| f64::from(ms) / 1000.0);
        body(blocks, &blocks.get(block, "body"), &mut request);
        self.note_code(blocks, &name);
        let (assertions, captures) = (blocks.pairs("assert"), blocks.pairs("vars:post-response"));
        request.assertions = assertions.iter().filter_map(checks::assertion).collect();
        request.captures = captures.iter().filter_map(checks::capture).collect();
        if request.assertions.len() < assertions.len() || request.captures.len() < captures.len() {
            self.notes.add(
                &name,
                "an assertion or post-response variable has no counterpart, and was left out",
            );
        }
        if blocks.has("example") {
            self.notes
                .add(&name, "saved example responses were left out");
        }
        Some(request)
    }
}

fn body(blocks: &Blocks, mode: &str, request: &mut Request) {
    let text = blocks.text(&format!("body:{mode}"));
    match mode {
        "json" if !text.is_empty() => {
            parts::set_text(request, "application/json", without_comments(&text, false))
        }
        "xml" => parts::set_text(request, "application/xml", text),
        "text" => parts::set_text(request, "text/plain", text),
        "sparql" => parts::set_text(request, "application/sparql-query", text),
        "formUrlEncoded" => parts::set_form(request, blocks.pairs("body:form-urlencoded")),
        "graphql" => {
            request.kind = RequestKind::GraphQl(GraphQl {
                query: text,
                variables: blocks.text("body:graphql:vars"),
                ..GraphQl::default()
            })
        }
        "multipartForm" => {
            let mut all = Vec::new();
            for mut field in blocks.pairs("body:multipart-form") {
                let content_type = annotation(&field.value, "contentType").unwrap_or_default();
                let files =
                    annotation(&field.value, "file").filter(|_| field.value.starts_with("@file("));
                field.value.truncate(
                    field
                        .value
                        .find(" @contentType(")
                        .unwrap_or(field.value.len()),
                );
                let files = files.map_or(vec![None], |files| {
                    files.split('|').map(|file| Some(file.to_owned())).collect()
                });
                all.extend(
                    files
                        .into_iter()
                        .map(|file| parts::part(field.clone(), file, content_type.clone())),
                );
            }
            parts::set_body(request, RequestBody::Multipart(all));
        }
        "file" => {
            let chosen = blocks
                .pairs("body:file")
                .into_iter()
                .find(|pair| pair.enabled)
                .map(|pair| pair.value)
                .unwrap_or_default();
            parts::default_header(
                request,
                "Content-Type",
                &annotation(&chosen, "contentType").unwrap_or_default(),
            );
            parts::set_body(
                request,
                RequestBody::File {
                    path: annotation(&chosen, "file").unwrap_or_default(),
                },
            );
        }
        _ => {}
    }
}
