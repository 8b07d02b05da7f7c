//! Reading a source, and telling its format.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::formats::Match;
use super::json::without_comments;
use super::tree::{Collection, Node};
use super::{Download, Format, ImportError, curl, formats, parts};
use crate::send::Engine;
use crate::spec::{Document, Spec};
use crate::workspace::{Item, Pair, read_text};

/// What someone means by the one argument that names a source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SourceKind {
    /// An address, for [`Import::fetch`].
    Url,
    /// The content itself, for [`Import::parse`].
    Text,
    /// A file or directory, for [`Import::open`].
    Path,
}

impl SourceKind {
    /// Tells by the look of `argument`, without touching the disk.
    pub fn of(argument: &str) -> Self {
        let argument = argument.trim();
        let is_command = curl::is_command(argument) && argument.contains(' ');
        match () {
            () if argument.starts_with("http://") || argument.starts_with("https://") => Self::Url,
            () if is_bare_address(argument) => Self::Url,
            () if is_command || argument.starts_with('{') || argument.contains('\n') => Self::Text,
            () => Self::Path,
        }
    }
}

/// Whether `text` starts with `localhost`, an IP address, or a host with a port. A bare name such as
/// `api.example.com/openapi.json` could as well be a mistyped path, and is not sent anywhere.
fn is_bare_address(text: &str) -> bool {
    let start = text.split(['/', '?']).next().unwrap_or_default();
    let has_port = start
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    (has_port || start == "localhost" || start.parse::<std::net::Ipv4Addr>().is_ok())
        && !text.contains(char::is_whitespace)
        && crate::network::address::parse(text).is_ok()
}

/// How much of a source is taken over.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// All of it, because the user chose the source.
    #[default]
    Full,
    /// Only what an agent may write and read. Scripts and files outside the workspace are left
    /// out, and TLS verification stays on.
    Limited,
}

/// How sources are read, and where they go.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The format. `None` tells it from the content.
    pub format: Option<Format>,
    /// The folder to import into, such as `Partners/Acme`. It is made if need be.
    pub folder: Option<String>,
    /// The name of a collection's own folder, or of its only request if it has no folder.
    pub name: Option<String>,
    /// How much the source may ask for.
    pub trust: Trust,
    /// Headers for fetching a URL, which go only to its origin. Their values are templates.
    pub headers: Vec<Pair>,
    /// The request or folder whose auth goes along with those headers.
    pub auth_from: Option<Item>,
    /// The auth that a collection's requests get in place of their own, and of their credential headers.
    pub auth: Option<crate::workspace::Auth>,
    /// The variables that a curl command may name as `{{name}}`. Other braces in it are text.
    pub variables: std::collections::HashSet<String>,
    /// Addresses, by the names of their variables. A request whose URL starts with one gets
    /// the variable in its place, and so does a variable of a collection's folder with that value.
    pub base_urls: std::collections::BTreeMap<String, String>,
    /// The collection is the whole workspace, and behaves as in its own tool.
    pub(super) runs_unimported: bool,
}

impl Options {
    /// Adds the variables of `workspace` and of its environments to [`variables`](Self::variables).
    pub fn know_variables_of(&mut self, workspace: &crate::workspace::WorkspaceReader) {
        let (manifest, environments) = (
            workspace.manifest().ok(),
            workspace.environments().unwrap_or_default(),
        );
        let declared = manifest.iter().flat_map(|it| &it.variables);
        let declared = declared.chain(environments.iter().flat_map(|it| &it.variables));
        self.variables.extend(declared.map(|it| it.name.clone()));
    }
}

/// A source that was read and understood. It holds the source's credentials.
pub struct Import {
    title: String,
    pub(super) content: Content,
    /// What the paths in it are relative to.
    pub(super) directory: Option<PathBuf>,
    pub(super) url: Option<String>,
}

pub(super) enum Content {
    Collection(Box<Collection>),
    Spec(Spec),
}

impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import")
            .field("title", &self.title)
            .finish_non_exhaustive()
    }
}

impl Import {
    /// Reads a file of up to 256 MiB, or the directory of a Bruno collection.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self, ImportError> {
        let path = path.as_ref();
        let name = path.to_string_lossy();
        let real = path
            .canonicalize()
            .or_else(|_| std::path::absolute(path))
            .unwrap_or_else(|_| path.to_owned());
        if let Some(directory) = [
            Some(&*real),
            real.parent()
                .filter(|_| real.ends_with("bruno.json") || real.ends_with("opencollection.yml")),
        ]
        .into_iter()
        .flatten()
        .find(|it| it.is_dir())
        {
            for importer in formats::all() {
                if let Some(collection) = importer.read_directory(directory, options)? {
                    let base = importer.base_directory(directory);
                    return Ok(Self::new(filled(&name, collection)?, &name, Some(base)));
                }
            }
            let problem = "this directory has no bruno.json, opencollection.yml or .bru file; name a Bruno collection, or a file";
            return Err(ImportError::invalid(&directory.to_string_lossy(), problem));
        }
        let text = read_text(path)?;
        Self::read(&name, &text, Some(&real), options)
    }

    /// Reads text. `name` stands for it in errors, and names what has no name of its own.
    pub fn parse(name: &str, text: &str, options: &Options) -> Result<Self, ImportError> {
        Self::read(name, text.trim_start_matches('\u{feff}'), None, options)
    }

    /// Fetches a source of up to 50 MB. `url` may also be an API's
    /// base URL, or a page that shows its OpenAPI document. Every GET passes the engine's gate.
    pub async fn fetch(engine: &Engine, url: &str, options: &Options) -> Result<Self, ImportError> {
        let scheme = if is_bare_address(url.trim()) {
            "http://"
        } else {
            ""
        };
        let url = &format!("{scheme}{}", url.trim());
        let may_guess = matches!(
            options.format,
            None | Some(Format::OpenApi | Format::Swagger)
        );
        let (headers, auth_from) = (&options.headers, options.auth_from.as_ref());
        let Download { text, url, api } =
            Download::find_with(engine, url, headers, auth_from, may_guess).await?;
        let name = shown(&url);
        // Text from a server has no say over the files of this machine.
        let options = Options {
            trust: Trust::Limited,
            ..options.clone()
        };
        let mut import = Self::parse(&name, &text, &options)?;
        if let (Content::Spec(spec), Some(api)) = (&mut import.content, api) {
            *spec = spec.clone().found_at(api);
        }
        import.url = Some(if super::find::is_in_address(&url) {
            name
        } else {
            url
        });
        Ok(import)
    }

    /// The name of the collection or the API, or else of the source.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Where it was fetched, without any credential in that address.
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref()
    }

    fn new(content: Content, fallback: &str, directory: Option<&Path>) -> Self {
        let title = match &content {
            Content::Spec(spec) => spec.title().to_owned(),
            Content::Collection(collection) => match &collection.items[..] {
                [Node::Request(only)] if collection.top.name.is_empty() => parts::host(&only.url),
                _ => collection.top.name.clone(),
            },
        };
        let title = parts::title(&title, fallback);
        Self {
            title,
            content,
            directory: directory.map(Path::to_owned),
            url: None,
        }
    }

    fn read(
        name: &str,
        text: &str,
        file: Option<&Path>,
        options: &Options,
    ) -> Result<Self, ImportError> {
        let mut source = Source {
            name,
            text,
            file,
            options,
            json: None,
        };
        let importer = match options.format {
            Some(format) => format.importer(),
            None => formats::detect(&mut source)?,
        };
        let content = importer.read(&mut source)?;
        let directory = source
            .directory()
            .map(|directory| importer.base_directory(directory))
            .filter(|_| matches!(content, Content::Collection(_)));
        Ok(Self::new(content, source.stem(), directory))
    }
}

/// A text on its way to an importer.
pub(super) struct Source<'a> {
    name: &'a str,
    pub text: &'a str,
    pub file: Option<&'a Path>,
    pub options: &'a Options,
    json: Option<Value>,
}

impl<'a> Source<'a> {
    pub fn file_name(&self) -> &'a str {
        self.name.rsplit(['/', '\\']).next().unwrap_or(self.name)
    }

    /// A name for what has none of its own.
    pub fn stem(&self) -> &'a str {
        let mut parts = self.file_name().split('.');
        parts.find(|part| !part.is_empty()).unwrap_or("Import")
    }

    pub fn directory(&self) -> Option<&'a Path> {
        self.file.and_then(Path::parent)
    }

    /// The text as JSON, comments allowed, without the envelope of Postman's API. It is parsed once.
    pub fn json(&mut self) -> Result<&mut Value, ImportError> {
        let root = match self.json.take() {
            Some(root) => root,
            None if !is_json(self.text) => return Err(self.unknown()),
            None => {
                let lenient = |error| {
                    let problem = format!("this is not valid JSON: {error}; export it again");
                    let plain = without_comments(self.text, true);
                    serde_json::from_str(&plain).map_err(|_| self.invalid(problem))
                };
                let mut root: Value = serde_json::from_str(self.text).or_else(lenient)?;
                let envelope = ["collection", "environment"]
                    .into_iter()
                    .find(|key| root[key].is_object() && root["type"].is_null());
                envelope.map(|key| root[key].take()).unwrap_or(root)
            }
        };
        Ok(self.json.insert(root))
    }

    pub fn yaml(&self) -> Result<Value, ImportError> {
        parse_yaml(self.name, self.text)
    }

    pub fn toml(&self) -> Result<Value, ImportError> {
        Ok(crate::workspace::parse_toml(self.name, self.text)?)
    }

    /// What an importer read, or its problem, as the outcome of reading this source.
    pub fn finish(&self, read: Result<Collection, String>) -> Result<Content, ImportError> {
        filled(self.name, read.map_err(|problem| self.invalid(problem))?)
    }

    pub fn invalid(&self, problem: String) -> ImportError {
        ImportError::invalid(self.name, problem)
    }

    pub fn unknown(&self) -> ImportError {
        self.invalid(unknown(self.text))
    }
}

/// An address without the parts that may hold a credential.
pub(super) fn shown(url: &str) -> String {
    let address = url.split('?').next().unwrap_or(url);
    parts::title(address, address)
}

/// Whether `text` has the top key of an OpenAPI or Swagger document.
fn has_spec_key(text: &str) -> bool {
    Format::OpenApi.importer().matches_text(text) != Match::No
}

/// Whether `text` is an OpenAPI or Swagger document, which has a version under that key.
pub(super) fn is_spec(text: &str) -> bool {
    let has_version = |document: Document| {
        let mut versions = ["/openapi", "/swagger"]
            .into_iter()
            .filter_map(|key| document.json_at(key));
        versions.any(|it| it.trim_start_matches('"').starts_with(['2', '3']))
    };
    has_spec_key(text) && Document::parse("spec", text).is_ok_and(has_version)
}

/// Whether `text` is in one of the formats that are read.
pub(super) fn is_known(text: &str) -> bool {
    // An API's front page may be JSON that links to its document under such a key.
    if is_json(text) && has_spec_key(text) {
        return is_spec(text);
    }
    let mut source = Source {
        name: "",
        text,
        file: None,
        options: &Options::default(),
        json: None,
    };
    formats::detect(&mut source).is_ok()
}

pub(super) fn parse_yaml(name: &str, text: &str) -> Result<Value, ImportError> {
    let is_named = name.ends_with(".yaml") || name.ends_with(".yml");
    let file = format!("{name}{}", if is_named { "" } else { ".yaml" });
    let json = Document::parse(&file, text)?
        .json_at("")
        .unwrap_or_default();
    serde_json::from_str(&json).map_err(|it| ImportError::invalid(name, it.to_string()))
}

/// The collection, unless it has nothing of use. Its notes then say what was left out.
fn filled(name: &str, collection: Collection) -> Result<Content, ImportError> {
    fn has_request(nodes: &[Node]) -> bool {
        nodes.iter().any(|node| match node {
            Node::Request(_) => true,
            Node::Folder(_, children) => has_request(children),
        })
    }
    let is_globals = collection.top.name.is_empty() && !collection.variables.is_empty();
    let has_others = !collection.environments.is_empty() || !collection.servers.is_empty();
    if has_request(&collection.items) || has_others || is_globals {
        return Ok(Content::Collection(Box::new(collection)));
    }
    let reason =
        "there is nothing to import, as it has no request, environment or server that can be read"
            .to_owned();
    let reasons: Vec<_> = [reason]
        .into_iter()
        .chain(collection.notes.into_lines())
        .collect();
    Err(ImportError::invalid(name, reasons.join("; ")))
}

fn unknown(text: &str) -> String {
    let what = match text.trim_start().as_bytes() {
        [] => "it is empty",
        [b'<', ..] => "this is a web page or XML",
        [b'`', b'`', b'`', ..] => "this is in a Markdown code fence, whose two ``` lines must go",
        _ => "its format is unknown",
    };
    format!(
        "{what}; give a curl command, a Postman collection or environment, OpenAPI, HAR, a Bruno collection, an Insomnia export, a .http file or an MCP client's configuration"
    )
}

pub(super) fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    let is_list = || {
        text.strip_prefix('[')
            .is_some_and(|it| it.trim_start().starts_with('{'))
    };
    ["{", "//", "/*"]
        .iter()
        .any(|start| text.starts_with(start))
        || is_list()
}
