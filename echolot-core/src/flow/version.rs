//! What a flow's version is made of: the definitions that decide what a run sends.

use std::collections::HashSet;

use echolot_policy::Fingerprint;
use serde_json::{Value, json};

use crate::resolved::auth_of;
use crate::template::{Expression, has_token, visit};
use crate::workspace::{
    Item, ItemKind, ItemPath, McpCall, RequestKind, WorkspaceError, WorkspaceReader, canonical,
    canonical_digest, strings_of,
};

/// Definitions in their canonical form.
pub(super) struct Version<'a> {
    workspace: &'a WorkspaceReader,
    parts: Vec<Value>,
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

    pub fn add(&mut self, part: Value) {
        self.parts.push(part);
    }

    /// Finds a request, and adds all that defines it.
    pub fn add_request(&mut self, name: &str) -> Result<ItemPath, WorkspaceError> {
        let path = self.workspace.locate_request(name)?;
        let request = self.workspace.request(&path)?;
        if !self.requests.insert(path.clone()) {
            return Ok(path);
        }
        self.add(json!([path, request.canonical()]));
        if let RequestKind::Mcp(McpCall { server, .. }) = &request.kind {
            let server = self.workspace.mcp_server(server)?;
            self.add(canonical((&server.slug, &server)));
        }
        for folder in path.ancestors() {
            let folder = self.workspace.folder(&folder)?;
            let scripts = folder.scripts.canonical();
            self.add(canonical((
                &folder.variables,
                &folder.auth,
                scripts,
                &folder.environment,
            )));
        }
        let kind = ItemKind::Request(request.kind.protocol());
        let (auth, _) = auth_of(
            self.workspace,
            &Item {
                path: path.clone(),
                kind,
            },
        )?;
        if let Some(sign_in) = auth.sign_in() {
            self.add_request(sign_in)?;
        }
        Ok(path)
    }

    /// The digest of the parts, and of the requests that they or an environment lead to.
    pub fn finish(mut self) -> Fingerprint {
        let slugs = self.workspace.environment_slugs().unwrap_or_default();
        let environments = slugs.iter().flat_map(|it| self.workspace.environment(it));
        let mut unread: Vec<Value> = environments.map(canonical).collect();
        let (mut read, mut has_all) = (0, false);
        while !unread.is_empty() || read < self.parts.len() {
            let texts = unread
                .iter()
                .chain(&self.parts[read..])
                .flat_map(strings_of);
            let names: Vec<_> = texts.flat_map(|text| named_requests(text)).collect();
            (unread, read) = (Vec::new(), self.parts.len());
            for name in names {
                // One that is missing or broken adds its parts once it can be sent.
                match name.as_deref() {
                    Some("") => {}
                    Some(name) => drop(self.add_request(name)),
                    None if std::mem::replace(&mut has_all, true) => {}
                    None => self.add_all(),
                }
            }
        }
        canonical_digest(self.parts)
    }

    fn add_all(&mut self) {
        let items = self.workspace.walk(&ItemPath::root()).unwrap_or_default();
        for item in items.iter().filter(|item| !item.is_folder()) {
            drop(self.add_request(item.path.as_str()));
        }
    }
}

/// The request that each `$response…` and `$request…` value in `text` names: empty for its own,
/// and `None` where the name is not written out.
fn named_requests(text: &str) -> Vec<Option<String>> {
    let is_reference = |call: &str| call.starts_with("response") || call.starts_with("request");
    let mut names = Vec::new();
    visit(text, &mut |expression| match expression {
        Expression::Call(call, arguments) if is_reference(call) => {
            names.push(match arguments.first() {
                None => Some(String::new()),
                Some(Expression::Quoted(name)) if !has_token(name) => Some((*name).to_owned()),
                Some(_) => None,
            });
        }
        _ => {}
    });
    // A script can put a token together from pieces.
    let mentions = text.split('$').skip(1).filter(|it| is_reference(it));
    names.extend((mentions.count() > names.len()).then_some(None));
    names
}
