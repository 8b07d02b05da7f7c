//! What the words after `send` and `curl` mean: a URL, a saved request or an earlier send.

use std::path::Path;

use echolot_core::history::{Entry, History};
use echolot_core::home::Home;
use echolot_core::items::{find_request, request_of_record};
use echolot_core::secret::declared_secrets;
use echolot_core::template::Template;
use echolot_core::workspace::{ItemPath, Request, Workspace, WorkspaceError};

use crate::failure::Failure;
use crate::place::{failure, open_home};

const METHODS: [&str; 9] = [
    "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY",
];

/// The request that was named.
pub struct Target {
    pub workspace: Workspace,
    pub source: Source,
    /// The words that are left, such as `name=text`.
    pub fields: Vec<String>,
}

pub enum Source {
    /// An address, and the method that stood before it.
    Url(String, Option<String>),
    /// A saved request, with the values that were written into its path.
    Saved(ItemPath, Box<Request>),
    /// An entry of the history, the saved request that it came from, and its environment.
    Earlier(Box<Request>, Option<ItemPath>, Option<String>),
}

impl Target {
    pub fn find(first: &str, rest: &[String], place: Option<&Path>) -> Result<Self, Failure> {
        Self::find_with(first, rest, place, open_home)
    }

    /// Like [`find`](Self::find), with the history that is kept in `home`.
    pub fn find_with(
        first: &str,
        rest: &[String],
        place: Option<&Path>,
        home: impl FnOnce() -> Result<Home, Failure>,
    ) -> Result<Self, Failure> {
        let is_method = |word: &str| {
            METHODS.contains(&&*word.to_uppercase())
                || !word.is_empty() && word.bytes().all(|it| it.is_ascii_uppercase())
        };
        let is_address =
            |text: &str| text.starts_with('/') || is_url(text) || looks_like_host(text);
        let (method, text, fields) = match (first.split_once(' '), rest) {
            (Some((method, text)), _) if is_method(method) && is_url(text.trim()) => {
                (Some(method), text.trim(), rest)
            }
            (None, [text, fields @ ..]) if is_method(first) && is_address(text) => {
                (Some(first), &**text, fields)
            }
            _ => (None, first, rest),
        };
        let file = (!is_url(text) && text.ends_with(".toml"))
            .then(|| Path::new(text).canonicalize().ok())
            .flatten();
        let workspace = match Workspace::find(place.or(file.as_deref()).unwrap_or(Path::new("."))) {
            Err(WorkspaceError::NoWorkspace(_))
                if place.is_none()
                    && (is_url(text) || looks_like_host(text) || history_id(text).is_some()) =>
            {
                Workspace::none()
            }
            found => found.map_err(failure)?,
        };
        let name = match (file, method) {
            (Some(file), _) => file.to_string_lossy().into_owned(),
            (None, Some(method)) => format!("{method} {text}"),
            (None, None) => text.to_owned(),
        };
        let may_be_saved =
            !is_url(text) && !workspace.is_none() && (method.is_none() || text.starts_with('/'));
        let source = match (
            may_be_saved.then(|| find_request(&workspace, &name)),
            history_id(text),
        ) {
            (Some(Ok(found)), _) => {
                workspace.check_file_names([&found.path])?;
                let mut request = Request::clone(&*workspace.request(&found.path)?);
                request.url = found.url.unwrap_or(request.url);
                Source::Saved(found.path, request.into())
            }
            (None | Some(Err(WorkspaceError::NotFound { .. })), Some(id)) => {
                earlier(&home()?, &workspace, id)?
            }
            (Some(Err(error)), _)
                if !(matches!(error, WorkspaceError::NotFound { .. }) && looks_like_host(text)) =>
            {
                return Err(failure(error));
            }
            _ => {
                let host = if text.starts_with(':') {
                    "localhost"
                } else {
                    ""
                };
                Source::Url(format!("{host}{text}"), method.map(str::to_owned))
            }
        };
        let fields = fields.to_vec();
        Ok(Self {
            workspace,
            source,
            fields,
        })
    }
}

fn earlier(home: &Home, workspace: &Workspace, id: u64) -> Result<Source, Failure> {
    let record = History::of(home, workspace)
        .get(id, None)
        .map_err(Failure::usage)?;
    let secrets: Vec<_> = declared_secrets(workspace)
        .into_iter()
        .map(|(_, name)| name)
        .collect();
    let (request, path) = request_of_record(workspace, &record, &secrets)?;
    Ok(Source::Earlier(
        request.into(),
        path,
        record.entry.environment,
    ))
}

fn history_id(text: &str) -> Option<u64> {
    text.starts_with('h').then(|| Entry::parse_id(text).ok())?
}

fn is_url(text: &str) -> bool {
    let scheme = text.split_once("://").map(|(scheme, _)| scheme);
    Template::new(text).starts_with_token()
        || scheme.is_some_and(|it| !it.contains([' ', '/', '=']))
}

/// Whether `text` starts with something like `example.com`, `localhost:8080` or `:8080`.
fn looks_like_host(text: &str) -> bool {
    let start = text.split(['/', '?']).next().unwrap_or_default();
    let dotted =
        start.contains(['.', ':']) && !start.starts_with('.') && !start.contains([' ', '=']);
    (dotted || start == "localhost") && !text.ends_with(".toml")
}
