//! Reads and saves the mocks of a workspace.

use std::path::Path;

use super::{Event, Mock, Route, RouteResponse, Rule, SavedRequest, Scenario};
use crate::spec::{Document, Spec, SpecError};
use crate::workspace::{Draft, Keys, PAIR, WorkspaceError, WorkspaceReader, pick, read_text};

const DIRECTORY: &str = "mocks";

const SAVED_REQUEST: Keys = Keys {
    tables: &[("params", &PAIR), ("query", &PAIR), ("headers", &PAIR)],
    ..Keys::table::<SavedRequest>()
};

const RESPONSE: Keys = Keys {
    more: &["close", "replies"],
    tables: &[
        ("headers", &PAIR),
        ("rules", &Keys::list::<Rule>()),
        ("request", &SAVED_REQUEST),
        ("events", &Keys::list::<Event>()),
    ],
    words: &[("ends", &["close", "hold"])],
    confusions: &[
        (&["code", "status-code"], "did you mean `status`?"),
        (&["json", "text"], "did you mean `body`?"),
    ],
    ..Keys::list::<RouteResponse>()
};

const ROUTE: Keys = Keys {
    tables: &[("responses", &RESPONSE)],
    words: &[("kind", &["http", "websocket", "socketio"])],
    confusions: &[
        (&["url"], "did you mean `path`?"),
        (&["status", "body"], "write it under [[routes.responses]]"),
    ],
    ..Keys::list::<Route>()
};

fn file(slug: &str) -> String {
    format!("{DIRECTORY}/{slug}.toml")
}

impl Mock {
    pub(crate) const KEYS: &'static Keys = &Keys {
        tables: &[("scenarios", &Keys::list::<Scenario>()), ("routes", &ROUTE)],
        confusions: &[(&["responses"], "write [[routes.responses]]")],
        top_only: &[
            "spec",
            "port",
            "failure-rate",
            "validate-requests",
            "strict",
            "remember",
            "base-paths",
        ],
        ..Keys::table::<Self>()
    };

    /// The slugs of the workspace's mocks.
    pub fn slugs(workspace: &WorkspaceReader) -> Result<Vec<String>, WorkspaceError> {
        workspace.slugs(DIRECTORY, ".toml")
    }

    /// The mock with this slug or, in any letter case, this display name.
    pub fn load(workspace: &WorkspaceReader, slug_or_name: &str) -> Result<Self, WorkspaceError> {
        let read = |slug: &str| {
            let text = workspace.read_text(file(slug))?.unwrap_or_default();
            Self::KEYS.parse::<Self>(file(slug), &text)
        };
        let slugs = Self::slugs(workspace)?;
        let wanted = slug_or_name.strip_prefix("mocks/").unwrap_or(slug_or_name);
        let wanted = wanted.strip_suffix(".toml").unwrap_or(wanted);
        let slug = pick("mock", wanted, &slugs, |slug| Some(read(slug).ok()?.name))?;
        let mut mock = read(slug)?;
        mock.slug = slug.to_owned();
        mock.has_script = workspace.slugs(DIRECTORY, ".js")?.contains(&mock.slug);
        if mock.name.is_empty() {
            mock.name = slug.to_owned();
        }
        Ok(mock)
    }

    /// A mock file anywhere.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, WorkspaceError> {
        Self::KEYS.parse(&path, &read_text(&path)?)
    }

    /// A new mock, on the first port from 4010 that no other mock of the workspace has.
    pub fn beside_others(workspace: &WorkspaceReader, name: &str) -> Result<Self, WorkspaceError> {
        let port = |slug: &String| Some(Self::load(workspace, slug).ok()?.port);
        let taken: Vec<u16> = Self::slugs(workspace)?.iter().filter_map(port).collect();
        let mut mock = Self::new(name);
        mock.port = (mock.port..=u16::MAX)
            .find(|port| !taken.contains(port))
            .unwrap_or(0);
        Ok(mock)
    }

    /// Its file, relative to the workspace.
    pub fn file(&self) -> String {
        file(&self.slug)
    }

    /// The spec that it names.
    pub fn open_spec(&self, workspace: &WorkspaceReader) -> Result<Option<Spec>, SpecError> {
        let name = Some(&self.spec).filter(|name| !name.is_empty());
        name.map(|name| Spec::in_workspace(workspace, name))
            .transpose()
    }

    /// Makes it answer the spec that `name` means in `workspace`; none if `name` is empty.
    pub fn set_spec(&mut self, workspace: &WorkspaceReader, name: &str) -> Result<(), SpecError> {
        self.spec = match name {
            "" => String::new(),
            _ => Document::in_workspace(workspace, name)?.name(),
        };
        Ok(())
    }

    /// Writes it into `draft`, keeping the file's comments and unknown keys. A new mock gets its
    /// slug here.
    pub fn save(&mut self, draft: &mut Draft) -> Result<(), WorkspaceError> {
        self.slug = draft.save_named(DIRECTORY, &self.slug, &self.name, self)?;
        Ok(())
    }
}
