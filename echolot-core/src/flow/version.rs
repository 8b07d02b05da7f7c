//! What a flow's version is made of: the definitions that decide what a run sends.

use std::collections::HashSet;

use echolot_policy::Fingerprint;

use crate::workspace::{ItemPath, McpCall, RequestKind, WorkspaceError, WorkspaceReader};

/// Definitions in their `Debug` form, which leaves no field out.
pub(super) struct Version<'a> {
    workspace: &'a WorkspaceReader,
    parts: Vec<String>,
    requests: HashSet<ItemPath>,
}

impl<'a> Version<'a> {
    pub fn new(workspace: &'a WorkspaceReader) -> Self {
        Self {
            workspace,
            parts: Vec::new(),
            requests: HashSet::new(),
        }
    }

    pub fn add(&mut self, part: String) {
        self.parts.push(part);
    }

    /// Finds a request, and adds all that defines it.
    pub fn add_request(&mut self, name: &str) -> Result<ItemPath, WorkspaceError> {
        let path = self.workspace.locate_request(name)?;
        let request = self.workspace.request(&path)?;
        if !self.requests.insert(path.clone()) {
            return Ok(path);
        }
        self.add(format!("{path} {request:?}"));
        if let RequestKind::Mcp(McpCall { server, .. }) = &request.kind {
            self.add(format!("{:?}", self.workspace.mcp_server(server)?));
        }
        for folder in path.ancestors() {
            let folder = self.workspace.folder(&folder)?;
            let inherited = (&folder.variables, &folder.auth, &folder.scripts);
            self.add(format!("{inherited:?}"));
            self.parts
                .extend(folder.environment.iter().map(|it| format!("in {it}")));
        }
        Ok(path)
    }

    /// The digest of the parts, and of the requests that they or an environment lead to.
    pub fn finish(mut self) -> Fingerprint {
        let slugs = self.workspace.environment_slugs().unwrap_or_default();
        let environments = slugs.iter().flat_map(|it| self.workspace.environment(it));
        let mut unread: String = environments.map(|it| format!("{it:?}")).collect();
        let (mut read, mut has_all) = (0, false);
        while !unread.is_empty() || read < self.parts.len() {
            unread.extend(self.parts[read..].iter().map(String::as_str));
            read = self.parts.len();
            for name in named_requests(&std::mem::take(&mut unread)) {
                // One that is missing or broken adds its parts once it can be sent.
                match name {
                    Some("") => {}
                    Some(name) => drop(self.add_request(name)),
                    None if std::mem::replace(&mut has_all, true) => {}
                    None => self.add_all(),
                }
            }
        }
        Fingerprint::of(self.parts)
    }

    fn add_all(&mut self) {
        let items = self.workspace.walk(&ItemPath::root()).unwrap_or_default();
        for item in items.iter().filter(|item| !item.is_folder()) {
            drop(self.add_request(item.path.as_str()));
        }
    }
}

/// The request that each `$response…` and `$request…` value in a `Debug` form names: empty for its
/// own, and `None` where the name is not written out.
fn named_requests(text: &str) -> impl Iterator<Item = Option<&str>> {
    let calls = text.split('$').skip(1);
    let calls = calls.filter(|call| call.starts_with("response") || call.starts_with("request"));
    calls.map(|call| {
        let rest = call.trim_start_matches(char::is_alphanumeric).trim_start();
        if rest.starts_with("}}") || rest.starts_with("()") {
            return Some("");
        }
        let rest = rest.strip_prefix('(')?.trim_start();
        let quoted = |quote| Some(rest.strip_prefix(quote)?.split_once(quote)?.0);
        let name = ["'", "\\\""].into_iter().find_map(quoted);
        name.filter(|name| !name.contains(['{', '\\']))
    })
}
