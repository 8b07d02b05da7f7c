//! The texts of saved things, one at a time, for searching and replacing.

use std::collections::HashSet;

use echolot_core::tool::ToolError;
use echolot_core::workspace::{
    Auth, Draft, Environment, Folder, ItemPath, Manifest, McpServer, Pair, Place, Request, Slot,
    Variable, WorkspaceError,
};
use serde_json::Value;

use crate::tools::saved::View;

/// Something saved that has texts.
#[derive(Clone, PartialEq)]
#[allow(
    clippy::large_enum_variant,
    reason = "nearly all are requests, the large kind"
)]
pub(super) enum Saved {
    Request(ItemPath, Request),
    Folder(ItemPath, Folder),
    Environment(Environment),
    Workspace(Manifest),
    Server(McpServer),
}

/// Takes what a text is, whether an agent may change it, and the text.
pub(super) type Visitor<'a> = &'a mut dyn FnMut(&str, bool, &mut String);

impl Saved {
    /// The workspace's own settings, its environments and its MCP servers, but for broken ones.
    pub fn outside_the_tree(draft: &mut Draft) -> Result<Vec<Self>, WorkspaceError> {
        let mut all = vec![Self::Workspace(draft.manifest()?)];
        for slug in draft.workspace().environment_slugs()? {
            all.extend(draft.environment(&slug).map(Self::Environment));
        }
        for slug in draft.workspace().mcp_server_slugs()? {
            // Read through the draft too, which then notices an edit in between.
            draft.read(format!("mcp-servers/{slug}.toml"))?;
            all.extend(
                draft
                    .workspace()
                    .mcp_server(&slug)
                    .map(|it| Self::Server(McpServer::clone(&it))),
            );
        }
        Ok(all)
    }

    pub fn name(&self) -> String {
        match self {
            Self::Request(path, _) => path.to_string(),
            Self::Folder(path, _) => format!("{path}/"),
            Self::Environment(it) => format!("environment {}", it.slug),
            Self::Workspace(_) => "the workspace".into(),
            Self::Server(it) => format!("MCP server {}", it.slug),
        }
    }

    pub fn save(&self, draft: &mut Draft) -> Result<(), WorkspaceError> {
        match self {
            Self::Request(path, it) => draft.save_request(path, it),
            Self::Folder(path, it) => draft.save_folder(path, it),
            Self::Environment(it) => draft.save_environment(it).map(drop),
            Self::Workspace(it) => draft.save_manifest(it),
            Self::Server(it) => draft.save_mcp_server(it).map(drop),
        }
    }

    /// The names of the variables that it declares or captures.
    pub fn names(&mut self) -> Vec<&mut String> {
        let (variables, captures) = match self {
            Self::Request(_, it) => (&mut it.variables[..], &mut it.captures[..]),
            Self::Folder(_, it) => (&mut it.variables[..], Default::default()),
            Self::Environment(it) => (&mut it.variables[..], Default::default()),
            Self::Workspace(it) => (&mut it.variables[..], Default::default()),
            Self::Server(_) => Default::default(),
        };
        let declared = variables.iter_mut().map(|it| &mut it.name);
        declared
            .chain(captures.iter_mut().map(|it| &mut it.variable))
            .collect()
    }

    /// Visits every text but the scripts, with its real value.
    pub fn visit(&mut self, visit: Visitor<'_>) {
        match self {
            Self::Request(_, it) => {
                // A name goes with a path, which only a move changes.
                visit("name", false, &mut it.name);
                headers(&mut it.headers, visit);
                variables(&mut it.variables, visit);
                slots(it.templates_mut(), true, visit);
                for check in &mut it.assertions {
                    visit("check", true, &mut check.name);
                    visit("check", true, &mut check.path);
                }
                for capture in &mut it.captures {
                    visit("capture", !capture.secret, &mut capture.variable);
                    visit("capture", true, &mut capture.path);
                }
                it.tags.iter_mut().for_each(|tag| visit("tag", true, tag));
                visit("docs", true, &mut it.docs);
            }
            Self::Folder(path, it) => {
                visit("name", false, &mut it.name);
                variables(&mut it.variables, visit);
                // The top folder's auth stands in for the workspace's.
                slots(it.auth.templates_mut(), !path.is_root(), visit);
                visit("docs", true, &mut it.docs);
            }
            Self::Environment(it) => variables(&mut it.variables, visit),
            Self::Workspace(it) => {
                variables(&mut it.variables, visit);
                slots(it.auth.templates_mut(), false, visit);
            }
            Self::Server(it) => {
                headers(&mut it.headers, visit);
                slots(it.templates_mut(), true, visit);
            }
        }
    }

    /// What an agent gets to see of its texts.
    pub fn shown(&self, view: &View<'_>) -> Result<Shown, ToolError> {
        let (json, auth, pairs) = match self {
            Self::Request(_, it) => (view.json(it)?, &it.auth, &it.headers[..]),
            Self::Folder(_, it) => (view.json(it)?, &it.auth, &[][..]),
            Self::Environment(it) => (view.json(it)?, &Auth::None, &[][..]),
            Self::Workspace(it) => (view.json(it)?, &it.auth, &[][..]),
            Self::Server(it) => (view.json(it)?, &Auth::None, &it.headers[..]),
        };
        let texts_of = |json: &str| leaves(json).map(|all| all.into_iter().map(|(_, text)| text));
        let mut texts = HashSet::<_>::from_iter(texts_of(&json)?);
        // Headers and auth are masked by rules of their own.
        for pair in pairs
            .iter()
            .filter(|it| view.header(it) != view.text(&it.value))
        {
            texts.remove(&view.text(&pair.value));
        }
        let of_auth = Vec::from_iter(texts_of(&view.auth(auth)?)?);
        let hidden = auth
            .templates()
            .into_iter()
            .map(|slot| view.text(slot.text));
        hidden
            .filter(|it| !of_auth.contains(it))
            .for_each(|it| _ = texts.remove(&it));
        Ok(Shown(texts))
    }
}

/// The texts of one saved thing as they are shown. Whether a value is a credential depends on the
/// name beside it, so a text cannot be masked by itself.
pub(super) struct Shown(HashSet<String>);

impl Shown {
    /// `text` with masks, or `None` if its place hides more of it than that.
    pub fn of(&self, text: &str, view: &View<'_>) -> Option<String> {
        Some(view.text(text)).filter(|masked| self.0.contains(masked))
    }
}

/// Every value of a JSON text that is not an object or a list, with the keys that lead to it.
pub(super) fn leaves(json: &str) -> Result<Vec<(String, String)>, ToolError> {
    let (mut found, mut waiting) = (
        Vec::new(),
        vec![(String::new(), serde_json::from_str(json)?)],
    );
    while let Some((place, value)) = waiting.pop() {
        match value {
            Value::Object(fields) => {
                let fields = fields.into_iter().rev();
                waiting.extend(fields.map(|(key, it)| (format!("{place}/{key}"), it)));
            }
            Value::Array(items) => {
                let items = items.into_iter().enumerate().rev();
                waiting.extend(items.map(|(at, it)| (format!("{place}/{at}"), it)));
            }
            Value::String(text) => found.push((place, text)),
            other => found.push((place, other.to_string())),
        }
    }
    Ok(found)
}

fn headers(headers: &mut [Pair], visit: Visitor<'_>) {
    for Pair { name, value, .. } in headers {
        visit(&format!("header {name}"), true, value);
        visit("header name", true, name);
    }
}

fn variables(variables: &mut [Variable], visit: Visitor<'_>) {
    for Variable {
        name,
        value,
        secret,
        ..
    } in variables
    {
        visit(&format!("variable {name}"), true, value);
        visit(
            if *secret { "secret" } else { "variable name" },
            !*secret,
            name,
        );
    }
}

/// Those that [`headers`] and [`variables`] do not visit.
fn slots(slots: Vec<Slot<&mut String>>, is_free: bool, visit: Visitor<'_>) {
    for slot in slots {
        let what = match slot.place {
            Place::Header | Place::Variable => continue,
            Place::Method => "method",
            Place::Url => "url",
            Place::Parameter => "parameter",
            Place::File => "file",
            Place::Auth | Place::OAuthClient => "auth",
            Place::Program => "command",
            Place::Expected => "check",
            _ => "body",
        };
        visit(what, is_free, slot.text);
    }
}
