//! `.http` files, as JetBrains' HTTP Client and the REST Client of VS Code read them.

mod body;
mod environments;
mod syntax;
mod templates;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use self::syntax::{Block, Script};
use self::templates::Translator;
use super::auth::{Fields, Table};
use super::formats::{Importer, Match};
use super::parts::{self, title};
use super::source::{Content, Source, Trust};
use super::tree::{Collection, Node, Notes};
use super::{ImportError, curl};
use crate::template::{Template, literal};
use crate::workspace::{
    Auth, Dialect, Folder, HttpVersion, Pair, Request, Scripts, Variable, read_text,
};

const AUTH: &Table = &[
    ("basic", "basic", "username password"),
    ("digest", "digest", "username password"),
    ("ntlm", "ntlm", "username password"),
    (
        "aws",
        "aws-signature",
        "access-key-id=username secret-access-key=password session-token=token region service",
    ),
];
/// The first line of each script.
const OBJECTS: &str =
    "const { client, request, response, crypto, jsonPath } = require('jetbrains-http-client');";

pub(super) struct HttpFile;

impl Importer for HttpFile {
    fn extensions(&self) -> &'static [&'static str] {
        &["http", "rest"]
    }

    fn matches_text(&self, text: &str) -> Match {
        Match::Certain.when(syntax::starts_with_request(text))
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let text = source.text.replace("\r\n", "\n").replace('\r', "\n");
        let blocks = syntax::blocks(&text).map_err(|problem| source.invalid(problem))?;
        let directory = source
            .directory()
            .filter(|_| source.options.trust == Trust::Full);
        let mut reader = Reader {
            translator: Translator {
                names: blocks
                    .iter()
                    .map(|it| it.tag("name").unwrap_or(it.title))
                    .collect(),
                process_names: Default::default(),
                notes: Notes::default(),
            },
            directory,
            collection: Collection {
                top: Folder::new(title(source.stem(), "Requests")),
                ..Collection::default()
            },
            values: HashMap::new(),
            redefined: HashSet::new(),
        };
        for block in &blocks {
            let added = reader.block(block);
            added.map_err(|problem| source.invalid(format!("line {}: {problem}", block.line)))?;
        }
        let Reader {
            mut collection,
            mut translator,
            ..
        } = reader;
        if let Some(directory) = directory {
            environments::read(directory, &mut collection, &mut translator)?;
        }
        let reads_process = directory.is_some() && source.options.runs_unimported;
        environments::declare(
            &translator.process_names,
            directory,
            reads_process,
            &mut collection,
        )?;
        collection.notes = translator.notes;
        source.finish(Ok(collection))
    }
}

struct Reader<'a> {
    translator: Translator<'a>,
    /// Where the files are that it names, if they may be read.
    directory: Option<&'a Path>,
    collection: Collection,
    /// The latest value of each variable of the file.
    values: HashMap<&'a str, String>,
    redefined: HashSet<&'a str>,
}

impl<'a> Reader<'a> {
    fn note(&mut self, place: &str, remark: impl Into<String>) {
        self.translator.notes.add(place, remark);
    }

    fn block(&mut self, block: &Block<'a>) -> Result<(), String> {
        for (name, value) in &block.variables {
            let value = self.translator.template(value);
            match self.values.insert(name, value.clone()) {
                None => self
                    .collection
                    .top
                    .variables
                    .push(Variable::new(*name, value)),
                Some(earlier) if earlier == value => {}
                Some(_) => {
                    self.redefined.insert(name);
                    self.note(name, "it is defined again, and each request has the value above it; VS Code gives all the last one");
                }
            }
        }
        let place = format!("line {}", block.line);
        let requests = match block.method {
            "" => return Ok(()),
            "WEBSOCKET" | "GRPC" => {
                self.note(&place, parts::OTHER_PROTOCOL);
                return Ok(());
            }
            "run" | "import" => {
                self.note(&place, "`run` and `import` were left out");
                return Ok(());
            }
            "curl" => self.curl(block)?,
            _ => vec![self.request(block, &place)?],
        };
        for mut request in requests {
            request.name = title(block.tag("name").unwrap_or(block.title), &request.name);
            let heading = Some(block.title).filter(|it| !it.is_empty() && *it != request.name);
            request.docs = heading
                .into_iter()
                .chain(block.comments.iter().copied())
                .collect::<Vec<_>>()
                .join("\n");
            request.variables = self
                .redefined
                .iter()
                .map(|it| Variable::new(*it, &self.values[it]))
                .collect();
            request.variables.sort_by(|a, b| a.name.cmp(&b.name));
            self.tags(block, &mut request);
            request.scripts = Scripts {
                pre: self.script(&block.before, &request.name),
                test: self.script(&block.after, &request.name),
            };
            if block.saves_response {
                self.note(&request.name, "the response is not saved to a file");
            }
            self.collection
                .request_ids
                .push(block.tag("name").unwrap_or(block.title).to_owned());
            self.collection.items.push(request.into());
        }
        Ok(())
    }

    /// VS Code fills in the file's variables before it reads a command.
    fn curl(&mut self, block: &Block<'_>) -> Result<Vec<Request>, String> {
        let read = curl::read(&block.target, &HashSet::new(), self.directory)?;
        self.collection.wanted.extend(read.wanted);
        read.notes.into_lines().for_each(|line| self.note("", line));
        let requests = read.items.into_iter().filter_map(|node| match node {
            Node::Request(request) => Some(*request),
            _ => None,
        });
        let filled = |mut request: Request| {
            request.url = request
                .url
                .replacen(&format!("http://{}", literal("{{")), "{{", 1);
            for slot in request.templates_mut() {
                *slot.text = self
                    .translator
                    .template(&slot.text.replace(&literal("{{"), "{{"));
            }
            request
        };
        Ok(requests.map(filled).collect())
    }

    fn request(&mut self, block: &Block<'_>, place: &str) -> Result<Request, String> {
        let mut url = self.translator.template(&block.target);
        let header = |(name, value): &(&str, String)| {
            Pair::new(
                self.translator.template(name),
                self.translator.template(value),
            )
        };
        let mut headers: Vec<_> = block.headers.iter().map(header).collect();
        if url.starts_with('/') {
            let host = take(&mut headers, "host").ok_or(
                "the request has a path and no host; write the whole URL, or add a Host header",
            )?;
            url.insert_str(0, &host);
        }
        let start = url.split(['/', '?']).next().unwrap_or_default();
        if !Template::new(&url).starts_with_token() && !url[start.len()..].starts_with("//") {
            url.insert_str(
                0,
                if start.ends_with(":443") || start.ends_with(":8443") {
                    "https://"
                } else {
                    "http://"
                },
            );
        }
        take(&mut headers, "content-length");
        let is_graphql = take(&mut headers, "x-request-type")
            .is_some_and(|it| it.eq_ignore_ascii_case("graphql"))
            || block.method == "GRAPHQL";
        let method = block.method.to_uppercase().replace("GRAPHQL", "POST");
        let mut request = Request::http(parts::name_for(&method, &url), method, url);
        request.auth = self.auth(&mut headers, place);
        request.headers = headers;
        // Both tools put a value in as it is, as Postman does.
        request.settings.dialect = Dialect::Postman;
        if block.version.starts_with("HTTP/2") && block.version.contains("Prior Knowledge") {
            request.settings.http_version = HttpVersion::Http2;
        }
        body::set(
            &block.body,
            is_graphql,
            &mut request,
            self.directory,
            &mut self.translator,
        )?;
        Ok(request)
    }

    /// Both tools take a user and a password in the header, and do the rest themselves.
    fn auth(&mut self, headers: &mut Vec<Pair>, place: &str) -> Auth {
        let Some(at) = headers
            .iter()
            .position(|it| it.name.eq_ignore_ascii_case("authorization"))
        else {
            return Auth::None;
        };
        let (scheme, rest) = headers[at].value.split_once(' ').unwrap_or_default();
        let (scheme, rest) = (scheme.to_lowercase(), rest.trim());
        let signs = if scheme == "basic" {
            &[' ', ':'][..]
        } else {
            &[' '][..]
        };
        let login = signs.iter().find_map(|sign| rest.split_once(*sign));
        let is_known = AUTH.iter().any(|(theirs, ..)| *theirs == scheme);
        let Some((user, rest)) = login.filter(|(user, _)| is_known && !user.contains(['=', '(']))
        else {
            return Auth::None;
        };
        let fields = Fields::read(AUTH, &scheme, |key| {
            let mut words = rest.split_whitespace();
            match key {
                "username" => user,
                "password" if scheme != "aws" => rest.trim(),
                "password" => words.next().unwrap_or_default(),
                _ => words
                    .find_map(|it| it.strip_prefix(key)?.strip_prefix(':'))
                    .unwrap_or_default(),
            }
            .to_owned()
        });
        headers.remove(at);
        fields.finish(place, &mut self.translator.notes)
    }

    fn tags(&mut self, block: &Block<'_>, request: &mut Request) {
        for (tag, value) in &block.tags {
            match (*tag, seconds(value)) {
                ("name", _) => {}
                ("no-redirect", _) => request.settings.follow_redirects = false,
                ("no-cookie-jar", _) => request.settings.cookies = false,
                ("timeout", Some(seconds)) => request.settings.timeout = Some(seconds),
                ("prompt", _) => {
                    let name = value.split_whitespace().next().unwrap_or_default();
                    let secret = crate::secret::is_credential_name(name);
                    self.collection.wanted.push(Variable {
                        secret,
                        ..Variable::new(name, "")
                    });
                }
                _ => self.note(&request.name, format!("the tag @{tag} was left out")),
            }
        }
    }

    fn script(&mut self, scripts: &[Script<'_>], place: &str) -> Option<String> {
        let mut pieces = Vec::new();
        for script in scripts {
            match script {
                Script::Inline(code) => pieces.push(code.trim_matches('\n').trim_end().to_owned()),
                Script::File(name) => {
                    match self.directory.and_then(|it| read_text(it.join(name)).ok()) {
                        Some(code) => pieces.push(code),
                        None => self.note(
                            place,
                            "a script's file cannot be read, so the script was left out",
                        ),
                    }
                }
            }
        }
        if pieces
            .iter()
            .flat_map(|it| it.lines())
            .any(|it| it.trim_start().starts_with("import "))
        {
            self.note(
                place,
                "a script has `import`, which fails here; use `require` and `module.exports`",
            );
        }
        (!pieces.is_empty()).then(|| format!("{OBJECTS}\n{}\n", pieces.join("\n")))
    }
}

fn take(headers: &mut Vec<Pair>, name: &str) -> Option<String> {
    let at = headers
        .iter()
        .position(|it| it.name.eq_ignore_ascii_case(name))?;
    Some(headers.remove(at).value)
}

/// `30`, `500 ms` or `2 m`.
fn seconds(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "ms" => 0.001,
        "" | "s" => 1.0,
        "m" => 60.0,
        _ => return None,
    };
    Some(f64::from(number.trim().parse::<u32>().ok()?) * unit)
}
