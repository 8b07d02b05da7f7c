//! curl commands, as browsers and documentation write them.

mod options;
mod shell;

use std::collections::HashSet;
use std::path::Path;

use self::options::Argument;
use self::shell::{Command, MARK};
use super::ImportError;
use super::auth::Fields;
use super::formats::{Importer, Match};
use super::parts::{self, default_header};
use super::source::{Content, Source, Trust, is_json};
use super::tree::{Collection, Node};
use crate::secret::{is_credential_header, is_credential_name};
use crate::template::literal;
use crate::workspace::{
    Auth, Folder, HttpVersion, Pair, Part, Request, RequestBody, Syntax, Variable, read_text,
};

/// The largest file whose text becomes part of a body.
const INLINE_BYTES: u64 = 1 << 20;

fn is_curl(word: &str) -> bool {
    let program = word.rsplit(['/', '\\']).next().unwrap_or(word);
    program.eq_ignore_ascii_case("curl") || program.eq_ignore_ascii_case("curl.exe")
}

pub(super) struct Curl;

impl Importer for Curl {
    fn matches_text(&self, text: &str) -> Match {
        if text.trim_start().starts_with("curl") {
            return Match::Certain;
        }
        Match::Possible.when(!is_json(text) && is_command(text))
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let files = source.directory().unwrap_or(Path::new("."));
        source.finish(read(
            source.text,
            &source.options.variables,
            Some(files).filter(|_| source.options.trust == Trust::Full),
        ))
    }
}

/// Whether a line of `text` starts curl.
pub(super) fn is_command(text: &str) -> bool {
    let commands = text.split(['\n', '|', ';', '&']);
    commands.into_iter().any(|line| {
        line.split_whitespace().take(2).any(is_curl) && !line.trim_start().starts_with('#')
    })
}

/// `files` is where the files are that the commands name, if they may be read.
fn read(
    text: &str,
    variables: &HashSet<String>,
    files: Option<&Path>,
) -> Result<Collection, String> {
    let mut collection = Collection::default();
    let mut echoed = None;
    for mut command in shell::commands(text)? {
        for word in command.words.iter_mut().chain(&mut command.input) {
            *word = with_variables(word, variables);
        }
        let piped = echoed.take();
        let Some(start) = command.words.iter().take(4).position(|word| is_curl(word)) else {
            match command.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["echo", text] => echoed = Some(format!("{text}\n")),
                [assignment] | ["export" | "set", assignment] => {
                    let is_name = |name: &str| {
                        !name.is_empty()
                            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                    };
                    let assigned = assignment
                        .split_once('=')
                        .filter(|(name, value)| is_name(name) && !value.contains(MARK));
                    collection
                        .variables
                        .extend(assigned.map(|(name, value)| Variable::new(name, literal(value))));
                }
                _ => {}
            }
            continue;
        };
        let place = format!("line {}", command.line);
        if command.binary {
            collection.notes.add(
                &place,
                "the command holds bytes that are no text, and was left out; send them from a file",
            );
            continue;
        }
        command.input = command.input.or(piped);
        let arguments = options::arguments(&command.words[start + 1..])
            .map_err(|problem| format!("{place}: {problem}"))?;
        for arguments in arguments.split(|argument| argument.name == "next") {
            let mut transfer = Transfer {
                arguments,
                command: &command,
                files,
                place: &place,
                collection: &mut collection,
            };
            let urls: Vec<_> = transfer.all("url").collect();
            if urls.is_empty() {
                return Err(format!(
                    "{place}: the command has no URL; if it goes on in the next line, end this one with \\"
                ));
            }
            urls.into_iter().for_each(|url| transfer.add(url));
        }
    }
    match &collection.items[..] {
        [] => {
            let why = collection.notes.into_lines().next();
            return Err(why.unwrap_or_else(|| "there is no curl command in it".to_owned()));
        }
        [Node::Request(first), _, ..] => collection.top = Folder::new(parts::host(&first.url)),
        _ => {}
    }
    Ok(collection)
}

/// `word` with `map` applied to its text, and its variables kept.
fn map_text(word: &str, map: impl Fn(&str) -> String) -> String {
    let pieces = word.split(MARK).enumerate().map(|(at, piece)| {
        if at % 2 == 0 {
            map(piece)
        } else {
            piece.to_owned()
        }
    });
    pieces
        .collect::<Vec<_>>()
        .join(MARK.encode_utf8(&mut [0; 1]))
}

/// `word` with each `{{name}}` that is one of `variables` marked, as the shell's variables are.
fn with_variables(word: &str, variables: &HashSet<String>) -> String {
    let mut pieces = word.split("{{");
    let mut marked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once("}}") {
            Some((name, rest)) if variables.contains(name.trim()) => {
                marked += &format!("{MARK}{}{MARK}{rest}", name.trim())
            }
            _ => marked.extend(["{{", piece]),
        }
    }
    marked
}

fn names(word: &str) -> impl Iterator<Item = &str> {
    word.split(MARK).skip(1).step_by(2)
}

/// The template that gives what curl would get.
fn template(word: &str) -> String {
    let piece = |(at, piece): (usize, &str)| {
        if at % 2 == 0 {
            literal(piece)
        } else {
            format!("{{{{{piece}}}}}")
        }
    };
    word.split(MARK).enumerate().map(piece).collect()
}

/// The options between two `--next`.
struct Transfer<'a, 'c> {
    arguments: &'a [Argument],
    command: &'a Command,
    files: Option<&'a Path>,
    place: &'a str,
    collection: &'c mut Collection,
}

impl<'a> Transfer<'a, '_> {
    fn all(&self, name: &'static str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.arguments
            .iter()
            .filter(move |it| it.name == name)
            .map(|it| it.value.as_str())
    }

    fn last(&self, name: &'static str) -> Option<&'a str> {
        self.all(name).last()
    }

    fn has(&self, name: &'static str) -> bool {
        self.last(name).is_some()
    }

    fn note(&mut self, remark: impl Into<String>) {
        self.collection.notes.add(self.place, remark);
    }

    fn want(&mut self, word: &str, secret: bool) {
        let variable = |name: &str| Variable {
            secret: secret || is_credential_name(name),
            ..Variable::new(name, "")
        };
        for variable in names(word).map(variable) {
            let assigned = self
                .collection
                .variables
                .iter_mut()
                .filter(|it| it.name == variable.name);
            assigned.for_each(|it| it.secret |= variable.secret);
            self.collection.wanted.push(variable);
        }
    }

    fn add(&mut self, url: &str) {
        let mut url = if self.has("globoff") {
            url.to_owned()
        } else {
            ["[", "]", "{", "}"]
                .iter()
                .fold(url.to_owned(), |url, sign| {
                    url.replace(&format!("\\{sign}"), sign)
                })
        };
        if !url.starts_with(MARK)
            && !url
                .split('?')
                .next()
                .is_some_and(|start| start.contains("://"))
        {
            url.insert_str(0, "http://");
        }
        let mut request = Request::default();
        self.headers(&mut request);
        request.auth = self.auth();
        self.settings(&mut request);
        let method = self.content(&mut request, &mut url);
        for parameter in self.all("url-query") {
            let parameter = parameter
                .strip_prefix('+')
                .map_or_else(|| self.url_encoded(parameter), str::to_owned);
            parts::add_query(&mut url, &parameter);
        }
        let method = self
            .last("request")
            .unwrap_or(if self.has("head") { "HEAD" } else { method });
        request.name = parts::name_for(&method.replace(MARK, ""), &url.replace(MARK, ""));
        request.url = template(&url);
        if let crate::workspace::RequestKind::Http(http) = &mut request.kind {
            http.method = template(method);
        }
        for argument in self.arguments {
            if argument.dropped {
                self.note(format!("--{} was left out", argument.name));
            } else if argument.name != "output" {
                self.want(&argument.value, false);
            }
        }
        self.want(self.command.input.as_deref().unwrap_or_default(), false);
        self.collection.items.push(request.into());
    }

    fn headers(&mut self, request: &mut Request) {
        for line in self.all("header") {
            match line
                .split_once(':')
                .map(|(name, value)| (name, value.trim()))
            {
                Some(("", _)) => {}
                Some((name, "")) => self.note(format!(
                    "the header {} is not suppressed; `raw = true` under [settings] does that",
                    template(name)
                )),
                Some((name, value)) => {
                    self.want(value, is_credential_header(name));
                    request
                        .headers
                        .push(Pair::new(template(name), template(value)));
                }
                None => match line.strip_suffix(';') {
                    Some(name) => request.headers.push(Pair::new(template(name), "")),
                    None => self.note("a header without a colon was left out"),
                },
            }
        }
        let (cookies, jars): (Vec<_>, Vec<_>) = self
            .all("cookie")
            .partition(|cookie| cookie.contains(['=', MARK]));
        if jars.iter().any(|jar| !jar.is_empty()) {
            self.note("the cookie file was left out");
        }
        cookies.iter().for_each(|cookie| self.want(cookie, true));
        let implied = [
            ("User-Agent", self.last("user-agent").map(str::to_owned)),
            (
                "Referer",
                self.last("referer")
                    .map(|it| it.trim_end_matches(";auto").to_owned()),
            ),
            (
                "Range",
                self.last("range").map(|range| format!("bytes={range}")),
            ),
            ("Cookie", Some(cookies.join(";"))),
            (
                "Accept",
                self.last("json").map(|_| "application/json".to_owned()),
            ),
        ];
        for (name, value) in implied {
            default_header(request, name, &template(&value.unwrap_or_default()));
        }
    }

    fn auth(&mut self) -> Auth {
        if let Some(token) = self.last("oauth2-bearer") {
            self.want(token, true);
            return Auth::bearer(template(token));
        }
        // The command is all there is to send, whatever the workspace's auth says.
        let Some(login) = self.last("user") else {
            return Auth::None;
        };
        let asked = format!("{MARK}password{MARK}");
        let (user, password) = login.split_once(':').unwrap_or((login, &asked));
        if names(user).next().is_some() && !login.contains(':') {
            self.want(login, true);
            return Auth::Bearer {
                token: format!("{{{{$base64({})}}}}", names(user).collect::<String>()),
                prefix: "Basic".to_owned(),
            };
        }
        self.want(if password.is_empty() { user } else { password }, true);
        let table = [
            ("basic", "basic", "username password"),
            ("digest", "digest", "username password"),
            ("ntlm", "ntlm", "username password"),
            (
                "aws-sigv4",
                "aws-signature",
                "access-key-id=username secret-access-key=password region service",
            ),
        ];
        let kind = ["aws-sigv4", "digest", "ntlm"]
            .into_iter()
            .find(|kind| self.has(kind))
            .unwrap_or("basic");
        let scope = |at| {
            self.last("aws-sigv4")
                .and_then(|scope| scope.split(':').nth(at))
                .unwrap_or_default()
        };
        let fields = Fields::read(&table, kind, |key| {
            template(match key {
                "username" => user,
                "password" => password,
                "region" => scope(2),
                _ => scope(3),
            })
        });
        if kind == "aws-sigv4" && fields.get("service").is_empty() {
            self.note(
                "set `region` and `service` in the [auth] table, which curl takes from the host",
            );
        }
        fields.finish(self.place, &mut self.collection.notes)
    }

    fn settings(&self, request: &mut Request) {
        let settings = &mut request.settings;
        settings.verify_tls = !self.has("insecure");
        settings.follow_redirects = self.has("location") || self.has("location-trusted");
        settings.timeout = self
            .last("max-time")
            .and_then(|it| it.parse().ok())
            .filter(|seconds| (0.0..1e9).contains(seconds));
        let most = self
            .last("max-redirs")
            .and_then(|it| it.parse::<u32>().ok());
        settings.max_redirects = most.map_or(settings.max_redirects, |most| most.clamp(1, 50));
        if self.has("http1.1") {
            settings.http_version = HttpVersion::Http1;
        } else if self.has("http2-prior-knowledge") {
            settings.http_version = HttpVersion::Http2;
        }
    }

    /// Sets the body, or with `-G` the query, and gives the method that this implies.
    fn content(&mut self, request: &mut Request, url: &mut String) -> &'static str {
        if let Some(file) = self.last("upload-file") {
            if url.ends_with('/') {
                *url += file.rsplit(['/', '\\']).next().unwrap_or(file);
            }
            parts::set_body(
                request,
                RequestBody::File {
                    path: template(file),
                },
            );
            return "PUT";
        }
        let fields = self
            .arguments
            .iter()
            .filter(|it| it.name.starts_with("form"));
        let fields: Vec<_> = fields.map(|field| self.part(field)).collect();
        if !fields.is_empty() {
            parts::set_body(request, RequestBody::Multipart(fields));
            return "POST";
        }
        let data: Vec<_> = self
            .arguments
            .iter()
            .filter(|it| it.name.starts_with("data") || it.name == "json")
            .collect();
        let content_type = if self.has("json") {
            Syntax::Json
        } else {
            Syntax::Form
        }
        .content_type();
        if let [only] = data[..]
            && let Some(file) = only
                .value
                .strip_prefix('@')
                .filter(|file| *file != "-" && !self.has("get"))
            && (["data-binary", "json"].contains(&only.name)
                || ["data", "data-ascii"].contains(&only.name) && self.file(file).is_none())
        {
            default_header(request, "Content-Type", content_type);
            parts::set_body(
                request,
                RequestBody::File {
                    path: template(file),
                },
            );
            return "POST";
        }
        let mut text = String::new();
        for Argument { name, value, .. } in &data {
            text += if text.is_empty() || *name == "json" {
                ""
            } else {
                "&"
            };
            text += &match (*name, value.strip_prefix('@')) {
                ("data-urlencode", _) => self.url_encoded(value),
                ("data-raw", _) | (_, None) => value.clone(),
                ("data-binary" | "json", Some(file)) => self.needed_file(file),
                (_, Some(file)) => self.needed_file(file).replace(['\r', '\n'], ""),
            };
        }
        if data.is_empty() || self.has("get") {
            parts::add_query(url, &text);
            return "GET";
        }
        parts::set_text(request, content_type, template(&text));
        "POST"
    }

    /// `text`, `=text`, `name=text`, `@file` or `name@file`.
    fn url_encoded(&mut self, value: &str) -> String {
        let (name, text) = match (value.split_once('='), value.split_once('@')) {
            (Some((name, text)), _) => (name, text.to_owned()),
            (None, Some((name, file))) => (name, self.needed_file(file)),
            (None, None) => ("", value.to_owned()),
        };
        let text = map_text(&text, |text| {
            percent_encoding::utf8_percent_encode(text, crate::template::COMPONENT)
                .to_string()
                .replace("%20", "+")
        });
        if name.is_empty() {
            text
        } else {
            format!("{name}={text}")
        }
    }

    /// `name=text`, `name=@file` or `name=<file`, and then `;type=…`.
    fn part(&mut self, field: &Argument) -> Part {
        let (name, value) = field.value.split_once('=').unwrap_or((&field.value, ""));
        let named = |value: &str| Pair::new(template(name), template(value));
        if field.name == "form-string" {
            return parts::part(named(value), None, String::new());
        }
        let (sign, value) = value.split_at(usize::from(value.starts_with(['@', '<'])));
        let closing = value
            .match_indices('"')
            .skip(1)
            .find(|(at, _)| !value[..*at].ends_with('\\'));
        let (value, parameters) = match closing.filter(|_| value.starts_with('"')) {
            Some((end, _)) => (
                value[1..end].replace("\\\"", "\"").replace("\\\\", "\\"),
                &value[end + 1..],
            ),
            None => value
                .split_once(';')
                .map_or((value.to_owned(), ""), |(value, rest)| {
                    (value.to_owned(), rest)
                }),
        };
        let content_type = parameters
            .split(';')
            .find_map(|it| it.trim().strip_prefix("type="))
            .map(template)
            .unwrap_or_default();
        if parameters.contains("filename=") || parameters.contains("headers=") {
            self.note("a part's `filename` or `headers` was left out");
        }
        match sign {
            "@" => parts::part(named(""), Some(template(&value)), content_type),
            "<" => parts::part(named(&self.needed_file(&value)), None, content_type),
            _ => parts::part(named(&value), None, content_type),
        }
    }

    fn file(&self, name: &str) -> Option<String> {
        if name == "-" {
            return self.command.input.clone();
        }
        let is_small = |path: &std::path::PathBuf| {
            path.metadata()
                .is_ok_and(|it| it.is_file() && it.len() <= INLINE_BYTES)
        };
        let path = [self.files?.join(name), name.into()]
            .into_iter()
            .find(is_small)?;
        read_text(path).ok().filter(|text| !text.contains(MARK))
    }

    fn needed_file(&mut self, name: &str) -> String {
        self.file(name).unwrap_or_else(|| {
            self.note(
                "what the command reads from a file or from its input is missing in the request",
            );
            String::new()
        })
    }
}
