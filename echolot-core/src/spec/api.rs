//! A document of a supported version, and the API that it describes.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::operation::{gather, path_pattern, server_url};
use super::text::Node;
use super::{Document, Operation, SpecError};
use crate::workspace::WorkspaceReader;

/// The versions that are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Version {
    /// Swagger 2.0.
    Swagger2,
    /// OpenAPI 3.0.
    OpenApi30,
    /// OpenAPI 3.1.
    OpenApi31,
    /// OpenAPI 3.2.
    OpenApi32,
}

impl Version {
    /// Whether its schemas are JSON Schema 2020-12.
    pub(super) fn has_json_schema(self) -> bool {
        matches!(self, Self::OpenApi31 | Self::OpenApi32)
    }

    pub(super) fn of(root: Node<'_>) -> Result<Self, String> {
        let stated = root.text_of("openapi").or(root.text_of("swagger"));
        let stated =
            stated.ok_or("not an OpenAPI document: it has no `openapi` or `swagger` field")?;
        match (
            root.get("openapi").is_some(),
            &stated.split('.').collect::<Vec<_>>()[..],
        ) {
            (true, ["3", "0", ..]) => Ok(Self::OpenApi30),
            (true, ["3", "1", ..]) => Ok(Self::OpenApi31),
            (true, ["3", "2", ..]) => Ok(Self::OpenApi32),
            (false, ["2", "0"]) => Ok(Self::Swagger2),
            _ => Err(format!(
                "version {stated} is not supported; use `openapi` 3.0.x, 3.1.x or 3.2.x, or `swagger` 2.0"
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Swagger2 => "Swagger 2.0",
            Self::OpenApi30 => "OpenAPI 3.0",
            Self::OpenApi31 => "OpenAPI 3.1",
            Self::OpenApi32 => "OpenAPI 3.2",
        })
    }
}

/// The API that a document describes, in one form for all versions. Cheap to clone.
///
/// ```
/// use echolot_core::spec::Spec;
///
/// let text = "openapi: 3.1.0\npaths: {/pets: {get: {responses: {'204': {description: None}}}}}";
/// let spec = Spec::parse("pets.yaml", text)?;
/// let problems = spec.operations()[0].validate_response(500, None, b"");
/// assert_eq!(problems[0].to_string(), "status: 500 is not documented; GET /pets has 204");
/// # Ok::<(), echolot_core::spec::SpecError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Spec {
    document: Document,
    version: Version,
    index: Arc<OnceLock<Index>>,
    /// The base URL that the spec was found behind.
    pub(super) found_at: Option<url::Url>,
}

#[derive(Debug)]
struct Index {
    operations: Vec<Operation>,
    /// Positions by key, and by key without the names of parameters.
    positions: HashMap<String, usize>,
}

impl Spec {
    /// Takes a document whose version is supported.
    pub fn new(document: Document) -> Result<Self, SpecError> {
        match Version::of(document.root()) {
            Ok(version) => Ok(Self {
                document,
                version,
                index: Arc::default(),
                found_at: None,
            }),
            Err(problem) => Err(SpecError::Unsupported {
                file: document.name(),
                problem,
            }),
        }
    }

    /// Parses text, as [`Document::parse`] does.
    pub fn parse(name: &str, text: impl Into<String>) -> Result<Self, SpecError> {
        Self::new(Document::parse(name, text)?)
    }

    /// Reads a file, as [`Document::open`] does.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, SpecError> {
        Self::new(Document::open(path)?)
    }

    /// Reads a spec of the workspace, as [`Document::in_workspace`] does.
    pub fn in_workspace(workspace: &WorkspaceReader, name: &str) -> Result<Self, SpecError> {
        Self::new(Document::in_workspace(workspace, name)?)
    }

    /// The document.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// Its version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Its title, or else its file's name without the extension.
    pub fn title(&self) -> &str {
        let file = self.document.files.all[0]
            .name
            .rsplit('/')
            .next()
            .unwrap_or_default();
        let title = self
            .document
            .root()
            .get("info")
            .and_then(|info| info.text_of("title"));
        title
            .map(str::trim)
            .filter(|title| !title.is_empty())
            .or(super::folder::stem(file))
            .unwrap_or(file)
    }

    /// The first server's URL without a closing slash, its variables at their defaults. It may be only a path.
    pub fn server(&self) -> Option<String> {
        server_url(self.document.root())
    }

    /// The path of the first server, such as `/v2`; empty where there is none.
    pub fn base_path(&self) -> String {
        let server = self.server().unwrap_or_default();
        let after_scheme = server
            .split_once("//")
            .map_or(server.as_str(), |(_, rest)| rest);
        after_scheme
            .find('/')
            .map(|at| after_scheme[at..].to_owned())
            .unwrap_or_default()
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let operations = gather(&self.document.files, self.version);
            let keys = || {
                operations
                    .iter()
                    .map(Operation::key)
                    .zip(0..operations.len())
                    .rev()
            };
            let positions = keys()
                .map(|(key, position)| (path_pattern(&key), position))
                .chain(keys())
                .collect();
            Index {
                operations,
                positions,
            }
        })
    }

    /// The operations under `paths`, in the document's order.
    pub fn operations(&self) -> &[Operation] {
        &self.index().operations
    }

    /// The operation with this key (`GET /books/{isbn}`, whatever the parameters are called) or `operationId`.
    pub fn operation(&self, name: &str) -> Option<&Operation> {
        let Index {
            operations,
            positions,
        } = self.index();
        let key = name
            .trim()
            .split_once(' ')
            .map(|(method, path)| format!("{} {}", method.to_ascii_uppercase(), path.trim()));
        let position = key.and_then(|key| {
            positions
                .get(&key)
                .or_else(|| positions.get(&path_pattern(&key)))
        });
        position.map(|&position| &operations[position]).or_else(|| {
            operations
                .iter()
                .find(|operation| operation.id.as_deref() == Some(name))
        })
    }

    /// As [`Self::operation`], with an error that names the near matches.
    pub(crate) fn require(&self, name: &str) -> Result<&Operation, SpecError> {
        let keys = || self.operations().iter().map(Operation::key);
        self.operation(name).ok_or_else(|| {
            crate::workspace::WorkspaceError::not_found("operation", name, keys()).into()
        })
    }
}
