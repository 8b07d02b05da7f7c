//! Finding a saved request by what a person knows of it.

use std::collections::{HashMap, HashSet};

use crate::workspace::{Content, ItemPath, Request, WorkspaceError, WorkspaceReader};

const MAX_LISTED_MATCHES: usize = 10;

/// A saved request that was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FoundRequest {
    /// Where it is.
    pub path: ItemPath,
    /// Its address with the values that were written in place of its path's parameters, and with
    /// the query that was written. `None` where it is the saved one.
    pub url: Option<String>,
}

/// The request with this path, file or display name, or else with this `operationId` in the spec
/// that it follows, or this method and path: `GET /books/{isbn}`, or `GET /books/42?lang=en`.
pub fn find_request(
    workspace: &WorkspaceReader,
    name: &str,
) -> Result<FoundRequest, WorkspaceError> {
    let missing = match workspace.locate_request(name) {
        Ok(path) => return Ok(FoundRequest { path, url: None }),
        Err(error) => error,
    };
    if !matches!(
        missing,
        WorkspaceError::NotFound { .. } | WorkspaceError::Ambiguous { .. }
    ) {
        return Err(missing);
    }
    let all = workspace.read_all(&ItemPath::root())?;
    let requests: Vec<_> = (all.iter())
        .filter_map(|(item, content)| match content {
            Ok(Content::Request(request)) => Some((&item.path, &**request)),
            _ => None,
        })
        .collect();
    let route = name.trim().split_once(' ');
    let route = route.map(|(method, target)| (method, target.trim()));
    let mut found = match route.filter(|(_, target)| target.starts_with('/')) {
        Some((method, target)) => {
            let found = by_route(&requests, method, target);
            if found.is_empty() {
                let routes = requests
                    .iter()
                    .map(|(_, it)| format!("{} {}", it.label(), route_of(it)));
                return Err(WorkspaceError::not_found("request", name, routes));
            }
            found
        }
        None => {
            let mut ids = OperationIds::new(workspace);
            (requests.iter())
                .filter(|(path, it)| {
                    ids.of(path, it)
                        .is_some_and(|id| id.eq_ignore_ascii_case(name.trim()))
                })
                .map(|&(path, request)| {
                    (
                        request,
                        FoundRequest {
                            path: path.clone(),
                            url: None,
                        },
                    )
                })
                .collect()
        }
    };
    // The request that follows the spec comes before the copies that were made of it.
    let follows = |request: &Request| request.spec_operation.is_some() && request.spec.is_none();
    if found.iter().any(|(request, _)| follows(request)) {
        found.retain(|(request, _)| follows(request));
    }
    match found.as_slice() {
        [] => Err(missing),
        [(_, only)] => Ok(only.clone()),
        several => Err(WorkspaceError::Ambiguous {
            what: "request",
            name: name.to_owned(),
            matches: (several.iter().take(MAX_LISTED_MATCHES))
                .map(|(_, it)| it.path.to_string())
                .collect(),
        }),
    }
}

/// The requests below `folder` that have each of `words`, in any letter case, in their path, name,
/// method, address, tags or `operationId`. It looks at real values, so it is not for an agent.
pub fn search_requests(
    workspace: &WorkspaceReader,
    folder: &ItemPath,
    words: &str,
) -> Result<HashSet<ItemPath>, WorkspaceError> {
    let (words, mut ids) = (words.to_lowercase(), OperationIds::new(workspace));
    let found = workspace
        .read_all(folder)?
        .into_iter()
        .filter_map(|(item, content)| {
            let Ok(Content::Request(it)) = content else {
                return None;
            };
            let id = ids.of(&item.path, &it).unwrap_or_default();
            let (label, tags) = (it.label(), it.tags.join(" "));
            let texts = [
                item.path.as_str(),
                &it.name,
                &label,
                &it.url,
                route_of(&it),
                &tags,
                id,
            ];
            let text = texts.join(" ").to_lowercase();
            (words.split_whitespace().all(|word| text.contains(word))).then_some(item.path)
        });
    Ok(found.collect())
}

/// The path of an address without its query, after the host or the variable that it starts with.
fn path_of(url: &str) -> &str {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    url.find('/').map_or("/", |at| &url[at..])
}

fn route_of(request: &Request) -> &str {
    let operation = request.spec_operation.as_deref();
    let operation = operation.and_then(|it| it.split_once(' '));
    operation.map_or_else(|| path_of(&request.url), |(_, path)| path)
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|it| !it.is_empty()).collect()
}

/// `{id}` and `:id` ask for the parameter as it is saved, and `{{id}}` is a value.
fn is_parameter(segment: &str) -> bool {
    segment.starts_with(':') || segment.contains('{') && !segment.contains("{{")
}

/// How well the typed segments fit a route; more is better, and a fixed segment beats a parameter.
fn fit(route: &[&str], typed: &[&str]) -> Option<Vec<u8>> {
    let fit = |(saved, typed): (&&str, &&str)| match (saved.find('{'), saved.rfind('}')) {
        _ if saved == typed => Some(3),
        (Some(open), Some(close)) if open < close => {
            let (before, after) = (&saved[..open], &saved[close + 1..]);
            let inner = &saved[open..close];
            // `{index}.{type}` needs its dot.
            let joints = inner
                .split('}')
                .skip(1)
                .filter_map(|it| it.split('{').next());
            let has_joints = { joints }.all(|joint| typed.contains(joint));
            let is_bare = saved.starts_with('{')
                && saved.ends_with('}')
                && !inner.trim_end_matches('}').contains('}');
            (typed.starts_with(before) && typed.ends_with(after) && has_joints)
                .then_some(if is_bare { 1 } else { 2 })
        }
        _ => None,
    };
    (route.len() == typed.len()).then(|| route.iter().zip(typed).map(fit).collect())?
}

fn by_route<'a>(
    requests: &[(&ItemPath, &'a Request)],
    method: &str,
    target: &str,
) -> Vec<(&'a Request, FoundRequest)> {
    let typed = segments(target.split('?').next().unwrap_or_default());
    let fits: Vec<_> = (requests.iter())
        .filter(|(_, request)| request.label().eq_ignore_ascii_case(method))
        .filter_map(|&(path, request)| {
            let routes = [route_of(request), path_of(&request.url)];
            let fit = routes
                .into_iter()
                .find_map(|it| fit(&segments(it), &typed))?;
            Some((fit, path, request))
        })
        .collect();
    let best = fits.iter().map(|(fit, ..)| fit).max();
    let best = fits.iter().filter(|(fit, ..)| Some(fit) == best);
    best.map(|&(_, path, request)| {
        let url = Some(filled(&request.url, &typed, target)).filter(|url| *url != request.url);
        let path = path.clone();
        (request, FoundRequest { path, url })
    })
    .collect()
}

/// `url` with the typed segments in the place of its last ones, and with the query of `target`.
fn filled(url: &str, typed: &[&str], target: &str) -> String {
    let query = |text: &'_ str| text.find('?').unwrap_or(text.len());
    let (address, saved_query) = url.split_at(query(url));
    let mut parts: Vec<_> = address.split('/').collect();
    let last = parts.iter_mut().skip(1).rev().filter(|it| !it.is_empty());
    for (part, typed) in last.zip(typed.iter().rev()) {
        if !is_parameter(typed) {
            *part = typed;
        }
    }
    let typed_query = Some(&target[query(target)..]).filter(|it| !it.is_empty());
    parts.join("/") + typed_query.unwrap_or(saved_query)
}

/// The spec that the request names, or else the nearest folder above it.
pub(super) fn spec_of(
    workspace: &WorkspaceReader,
    path: &ItemPath,
    request: &Request,
) -> Option<String> {
    let followed = |folder| workspace.folder(&folder).ok()?.spec.clone();
    (request.spec.clone()).or_else(|| path.ancestors().find_map(followed))
}

/// The `operationId`s of requests. Each spec is read once.
struct OperationIds<'a> {
    workspace: &'a WorkspaceReader,
    /// By spec, and then by operation.
    ids: HashMap<String, HashMap<String, String>>,
}

impl<'a> OperationIds<'a> {
    fn new(workspace: &'a WorkspaceReader) -> Self {
        let ids = HashMap::new();
        Self { workspace, ids }
    }

    fn of(&mut self, path: &ItemPath, request: &Request) -> Option<&str> {
        let operation = request.spec_operation.as_ref()?;
        let spec = self.ids.entry(spec_of(self.workspace, path, request)?);
        let ids = spec.or_insert_with_key(|name| ids_in(self.workspace, name).unwrap_or_default());
        ids.get(operation).map(String::as_str)
    }
}

#[cfg(feature = "specs")]
fn ids_in(workspace: &WorkspaceReader, spec: &str) -> Option<HashMap<String, String>> {
    let spec = crate::spec::Spec::in_workspace(workspace, spec).ok()?;
    let operations = spec.operations().iter();
    Some(
        operations
            .filter_map(|it| Some((it.key(), it.id.clone()?)))
            .collect(),
    )
}

#[cfg(not(feature = "specs"))]
fn ids_in(_: &WorkspaceReader, _: &str) -> Option<HashMap<String, String>> {
    None
}
