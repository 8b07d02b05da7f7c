//! Reading a source, and telling its format.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde_json::Value;

use super::json::without_comments;
use super::tree::{Collection, Node};
use super::{ImportError, bruno, curl, har, insomnia, mcp, parts, postman};
use crate::send::{Engine, SendSpec};
use crate::spec::{Document, Severity, Spec};
use crate::template::literal;
use crate::workspace::fields::keywords;
use crate::workspace::{Request, decode_text, read_text};

keywords! {
    /// What a source is.
    Format {
        /// One or more curl commands, for a POSIX shell or for Windows cmd.
        Curl = "curl",
        /// A Postman collection, format 2.0 or 2.1.
        PostmanCollection = "postman-collection",
        /// A Postman environment, or its globals.
        PostmanEnvironment = "postman-environment",
        /// OpenAPI 3.0 or 3.1.
        OpenApi = "openapi",
        /// Swagger 2.0.
        Swagger = "swagger",
        /// An HTTP archive, as browsers save it.
        Har = "har",
        /// A Bruno collection's directory, or one `.bru` file.
        Bruno = "bruno",
        /// An Insomnia export, format 4 or 5.
        Insomnia = "insomnia",
        /// The servers in an MCP client's configuration.
        McpConfig = "mcp-config",
    }
}

/// What someone means by the one argument that names a source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
            () if is_command || argument.starts_with('{') || argument.contains('\n') => Self::Text,
            () => Self::Path,
        }
    }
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
    /// How much the source may ask for.
    pub trust: Trust,
    /// The collection is the whole workspace, and behaves as in its own tool.
    pub(super) runs_unimported: bool,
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
            real.parent().filter(|_| real.ends_with("bruno.json")),
        ]
        .into_iter()
        .flatten()
        .find(|it| it.is_dir())
        {
            let collection = Box::new(filled(&name, bruno::read_directory(directory)?)?);
            return Ok(Self::new(
                Content::Collection(collection),
                &name,
                Some(directory),
            ));
        }
        let text = read_text(path)?;
        Self::read(&name, &text, Some(&real), options)
    }

    /// Reads text. `name` stands for it in errors, and names what has no name of its own.
    pub fn parse(name: &str, text: &str, options: &Options) -> Result<Self, ImportError> {
        Self::read(name, text.trim_start_matches('\u{feff}'), None, options)
    }

    /// Fetches a source of up to 50 MB with a GET that passes the engine's gate.
    pub async fn fetch(engine: &Engine, url: &str, options: &Options) -> Result<Self, ImportError> {
        let name = parts::title(url, url);
        let request = Request::http("Import", "GET", literal(url));
        let response = engine.unmasked(&engine.send(SendSpec::unsaved(request)).await?.handle)?;
        if response.status != 200 {
            let problem = format!(
                "the server answered with status {}; check the address, or save the file and import that",
                response.status
            );
            return Err(ImportError::invalid(&name, problem));
        }
        let bytes = response
            .body
            .bytes()
            .map_err(|error| ImportError::invalid(&name, error.to_string()))?;
        let text = decode_text(&name, &bytes)?;
        if text.trim_start().starts_with('<') {
            let problem = "the server sent a web page, such as a sign-in page or a viewer, in place of the document; give the document's own address, or download it and import the file";
            return Err(ImportError::invalid(&name, problem));
        }
        // Text from a server has no say over the files of this machine.
        let options = Options {
            trust: Trust::Limited,
            ..options.clone()
        };
        let mut import = Self::parse(&name, &text, &options)?;
        import.url = Some(if super::find::is_in_address(url) {
            name
        } else {
            url.to_owned()
        });
        Ok(import)
    }

    /// The name of the collection or the API, or else of the source.
    pub fn title(&self) -> &str {
        &self.title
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
        let invalid = |problem: String| ImportError::invalid(name, problem);
        let last = name.rsplit(['/', '\\']).next().unwrap_or(name);
        let stem = last
            .split('.')
            .find(|part| !part.is_empty())
            .unwrap_or("Import");
        let directory = file.and_then(Path::parent);
        let data = || data(name, text);
        let (format, root) = match options.format.or_else(|| format_of_text(text)) {
            Some(format) => (format, None),
            None => {
                let root = data()?;
                (
                    format_of_data(&root).ok_or_else(|| invalid(unknown(text)))?,
                    Some(root),
                )
            }
        };
        let root = || root.map_or_else(data, Ok);
        let collection = match format {
            Format::OpenApi | Format::Swagger => {
                let spec = match file.filter(|file| file.is_file()) {
                    Some(file) => Spec::open(file)?,
                    None => Spec::parse(last, text)?,
                };
                if spec.operations().is_empty() {
                    let findings = spec.document().lint();
                    let fault = findings.iter().find(|it| it.severity == Severity::Error);
                    let hint = fault.map_or(
                        "copy the file into specs/ to read or edit it".to_owned(),
                        ToString::to_string,
                    );
                    return Err(invalid(format!(
                        "{NOTHING}, as `paths` has no operation; {hint}"
                    )));
                }
                return Ok(Self::new(Content::Spec(spec), stem, None));
            }
            Format::PostmanCollection => {
                postman::collection(root()?, stem, options.runs_unimported)
            }
            Format::PostmanEnvironment => postman::environment(root()?, stem),
            Format::Curl => curl::read(
                text,
                (options.trust == Trust::Full).then(|| directory.unwrap_or(Path::new("."))),
            ),
            Format::Har => har::read(&root()?, stem),
            Format::Bruno => bruno::read_request(text, stem),
            Format::Insomnia => insomnia::read(root()?, stem),
            Format::McpConfig => mcp::read(&root()?),
        };
        Ok(Self::new(
            Content::Collection(Box::new(filled(name, collection.map_err(invalid)?)?)),
            stem,
            directory,
        ))
    }
}

const NOTHING: &str = "there is nothing to import";

/// The collection, unless it has nothing of use. Its notes then say what was left out.
fn filled(name: &str, collection: Collection) -> Result<Collection, ImportError> {
    fn has_request(nodes: &[Node]) -> bool {
        nodes.iter().any(|node| match node {
            Node::Request(_) => true,
            Node::Folder(_, children) => has_request(children),
        })
    }
    let is_globals = collection.top.name.is_empty() && !collection.variables.is_empty();
    let has_others = !collection.environments.is_empty() || !collection.servers.is_empty();
    if has_request(&collection.items) || has_others || is_globals {
        return Ok(collection);
    }
    let reason = format!("{NOTHING}: it has no request, environment or server that can be read");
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
        "{what}; give a curl command, a Postman collection or environment, OpenAPI, HAR, a Bruno collection, an Insomnia export or an MCP client's configuration"
    )
}

fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    ["{", "//", "/*"]
        .iter()
        .any(|start| text.starts_with(start))
}

/// The formats that have a parser of their own, so that a large spec is not built up twice.
fn format_of_text(text: &str) -> Option<Format> {
    let is_spec = |key: &str| matches!(key.trim_matches(['"', '\'']), "openapi" | "swagger");
    if is_json(text) {
        let keys: HashMap<String, IgnoredAny> = serde_json::from_str(text).ok()?;
        return keys
            .keys()
            .any(|key| is_spec(key))
            .then_some(Format::OpenApi);
    }
    let has_spec_key = || {
        text.lines()
            .any(|line| line.split_once(':').is_some_and(|(key, _)| is_spec(key)))
    };
    Some(match () {
        () if text.trim_start().starts_with('<') => return None,
        () if text.trim_start().starts_with("curl") => Format::Curl,
        () if bruno::is_request(text) => Format::Bruno,
        () if has_spec_key() => Format::OpenApi,
        () if is_insomnia_yaml(text) || is_codex_toml(text) || !curl::is_command(text) => {
            return None;
        }
        () => Format::Curl,
    })
}

fn is_insomnia_yaml(text: &str) -> bool {
    text.contains(".insomnia.rest/") || text.contains("__export_format")
}

fn is_codex_toml(text: &str) -> bool {
    text.contains("[mcp_servers")
}

fn format_of_data(root: &Value) -> Option<Format> {
    let has = |key: &str| !root[key].is_null();
    Some(match () {
        // Only one that is not strict JSON comes here, for its own parser to say where.
        () if has("openapi") || has("swagger") => Format::OpenApi,
        () if has("item") || has("requests") && has("order") => Format::PostmanCollection,
        () if root["values"].is_array() => Format::PostmanEnvironment,
        () if root["log"]["entries"].is_array() => Format::Har,
        () if has("__export_format")
            || root["type"]
                .as_str()
                .is_some_and(|kind| kind.contains("insomnia")) =>
        {
            Format::Insomnia
        }
        () if mcp::servers(root).is_some() => Format::McpConfig,
        () => return None,
    })
}

/// JSON (with comments too), TOML or YAML, without the envelope of Postman's API.
fn data(name: &str, text: &str) -> Result<Value, ImportError> {
    let invalid = |error: serde_json::Error| {
        ImportError::invalid(
            name,
            format!("this is not valid JSON: {error}; export it again"),
        )
    };
    let mut root: Value = if is_json(text) {
        let strict = serde_json::from_str(text);
        strict.or_else(|error| {
            serde_json::from_str(&without_comments(text, true)).map_err(|_| invalid(error))
        })?
    } else if is_codex_toml(text) {
        crate::workspace::parse_toml(name, text)?
    } else if is_insomnia_yaml(text) {
        let json =
            Document::parse(&format!("{}.yaml", name.trim_end_matches(".yaml")), text)?.json_at("");
        serde_json::from_str(&json.unwrap_or_default()).map_err(invalid)?
    } else {
        return Err(ImportError::invalid(name, unknown(text)));
    };
    let envelope = ["collection", "environment"]
        .into_iter()
        .find(|key| root[key].is_object() && root["type"].is_null());
    Ok(match envelope {
        Some(key) => root[key].take(),
        None => root,
    })
}
