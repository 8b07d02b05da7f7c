//! The formats that can be imported, and how a source's format is told.

use std::path::Path;

use serde_json::Value;

use super::source::{Content, Source};
use super::tree::Collection;
use super::{ImportError, Options, bruno, curl, har, http, insomnia, mcp, openapi, postman};
use crate::workspace::fields::keywords;

/// Recognizes and reads one format.
pub(super) trait Importer {
    /// The endings that only the names of its files have, in lower case.
    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }

    /// How much `text` looks like this format. It is asked first, and must be quick.
    fn matches_text(&self, _text: &str) -> Match {
        Match::No
    }

    /// Whether a JSON document is of this format. It is asked if no importer matched the text.
    fn matches_json(&self, _root: &Value) -> bool {
        false
    }

    /// Reads a file or a text.
    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError>;

    /// What the paths are relative to in a source that is or lies in `directory`.
    fn base_directory<'a>(&self, directory: &'a Path) -> &'a Path {
        directory
    }

    /// Reads a directory. `None` if it is not of this format.
    fn read_directory(
        &self,
        _directory: &Path,
        _options: &Options,
    ) -> Result<Option<Collection>, ImportError> {
        Ok(None)
    }
}

/// How much a text looks like a format. The best match wins, and of equals the first in the list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    No,
    /// It could be, if it is nothing else.
    Possible,
    /// It has a telling word somewhere.
    Likely,
    /// It starts as only this format does.
    Certain,
}

impl Match {
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::No }
    }
}

macro_rules! importers {
    ($($(#[$doc:meta])* $variant:ident = $word:literal => $importer:expr,)+) => {
        keywords! {
            /// What a source is.
            Format { $($(#[$doc])* $variant = $word,)+ }
        }

        impl Format {
            pub(super) fn importer(self) -> &'static dyn Importer {
                match self { $(Self::$variant => &$importer,)+ }
            }
        }
    };
}

importers! {
    /// One or more curl commands, for a POSIX shell or for Windows cmd.
    Curl = "curl" => curl::Curl,
    /// A Postman collection, format 1, 2.0 or 2.1.
    PostmanCollection = "postman-collection" => postman::PostmanCollection,
    /// A Postman environment, or its globals.
    PostmanEnvironment = "postman-environment" => postman::PostmanEnvironment,
    /// OpenAPI 3.0 to 3.2.
    OpenApi = "openapi" => openapi::OpenApi,
    /// Swagger 2.0.
    Swagger = "swagger" => openapi::OpenApi,
    /// An HTTP archive, as browsers save it.
    Har = "har" => har::Har,
    /// A Bruno collection's directory, one of its files, or an export as JSON or YAML.
    Bruno = "bruno" => bruno::Bruno,
    /// An Insomnia export, format 4 or 5.
    Insomnia = "insomnia" => insomnia::Insomnia,
    /// The servers in an MCP client's configuration.
    McpConfig = "mcp-config" => mcp::McpConfig,
    /// A `.http` file of JetBrains' HTTP Client or the REST Client of VS Code.
    Http = "http" => http::HttpFile,
}

pub(super) fn all() -> impl DoubleEndedIterator<Item = &'static dyn Importer> {
    Format::ALL.iter().map(|format| format.importer())
}

/// The importer for a source whose format was not given.
pub(super) fn detect(source: &mut Source<'_>) -> Result<&'static dyn Importer, ImportError> {
    let extension = source
        .file_name()
        .rsplit_once('.')
        .unwrap_or_default()
        .1
        .to_lowercase();
    if let Some(importer) = all().find(|it| it.extensions().contains(&&*extension)) {
        return Ok(importer);
    }
    let is_markup = source.text.trim_start().starts_with('<');
    let matches = all().rev().map(|it| (it.matches_text(source.text), it));
    let best = matches.max_by_key(|(strength, _)| *strength);
    match best {
        Some((Match::Certain, importer)) => return Ok(importer),
        Some((Match::Likely | Match::Possible, importer)) if !is_markup => return Ok(importer),
        _ => {}
    }
    let root = source.json()?;
    let found = all().find(|importer| importer.matches_json(root));
    found.ok_or_else(|| source.unknown())
}
