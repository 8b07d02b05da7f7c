//! What all requests of a folder that follows a spec have in common.

use serde::{Deserialize, Serialize};

use super::auth::auth_of;
use super::naming::Namer;
use super::request::Needs;
use crate::spec::{Security, Spec};
use crate::template::literal;
use crate::workspace::Auth;

/// How operations are written as requests. A folder keeps the layout that it was imported with:
/// its lock holds digests of requests in that layout, and any other would make all look changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Layout {
    /// Lock format 1: each request has its own auth, path values and copy of the schema.
    SelfContained,
    /// Lock format 2: auth is on the folder, and schemas stay in the spec.
    #[default]
    Shared,
}

/// The variables that a folder's requests use.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Names {
    /// The variable that URLs begin with.
    pub base: String,
    /// What the names of the secrets begin with.
    pub secret_prefix: String,
}

pub(super) struct Conventions {
    pub layout: Layout,
    pub names: Names,
    pub namer: Namer,
    /// The scheme that the folder's auth stands for.
    pub shared: Option<Security>,
    server: String,
    base_path: String,
}

impl Conventions {
    pub fn new(spec: &Spec, layout: Layout, names: Names, shared: Option<Security>) -> Self {
        Self {
            layout,
            names,
            namer: Namer::new(spec),
            shared,
            server: spec.server().unwrap_or_default(),
            base_path: spec.base_path(),
        }
    }

    pub fn shares(&self, scheme: &Security) -> bool {
        self.shared
            .as_ref()
            .is_some_and(|it| it.name == scheme.name)
    }

    /// The folder's auth.
    pub fn folder_auth(&self, needs: &mut Needs) -> Auth {
        let shared = self.shared.as_ref();
        shared
            .and_then(|it| auth_of(it, self, needs))
            .unwrap_or_default()
    }

    /// An address in the spec as a template. One on the API's own server begins with the base
    /// variable, so that an environment's credentials go to that environment's server.
    pub fn address(&self, url: &str) -> String {
        let origin = self
            .server
            .strip_suffix(&self.base_path)
            .unwrap_or_default();
        let on_server = url
            .strip_prefix(origin)
            .filter(|path| path.starts_with('/') && !path.starts_with("//"));
        let path = match on_server {
            Some(path) => match path
                .strip_prefix(&self.base_path)
                .filter(|it| it.starts_with('/'))
            {
                Some(below) => below.to_owned(),
                None => "/..".repeat(self.base_path.matches('/').count()) + path,
            },
            None if url.contains("://") => return literal(url),
            None if url.starts_with("//") => return literal(&format!("https:{url}")),
            None if url.starts_with('/') => return self.address(&format!("{origin}{url}")),
            None => format!("/{}", url.trim_start_matches("./")),
        };
        format!("{{{{{}}}}}{}", self.names.base, literal(&path))
    }
}
