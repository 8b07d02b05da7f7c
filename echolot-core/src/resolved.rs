//! A request with everything that it inherits from.

use std::sync::Arc;

use crate::secret::Level;
use crate::workspace::{
    Auth, Environment, Folder, Item, ItemPath, Manifest, Request, Scripts, Variable, Workspace,
    WorkspaceError, WorkspaceReader,
};

/// The files that decide what a request sends, as they were when it was loaded.
#[derive(Debug, Clone)]
pub(crate) struct ResolvedRequest {
    /// Absent for a request that has no file.
    pub path: Option<ItemPath>,
    pub request: Arc<Request>,
    /// Nearest first.
    pub folders: Vec<(ItemPath, Arc<Folder>)>,
    pub environment: Option<Arc<Environment>>,
    pub manifest: Arc<Manifest>,
}

/// When a script runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    Pre,
    Test,
}

impl Phase {
    /// Its name for scripts.
    #[cfg(feature = "scripts")]
    pub fn event(self) -> &'static str {
        if self == Self::Pre {
            "prerequest"
        } else {
            "test"
        }
    }
}

impl ResolvedRequest {
    pub fn saved(
        workspace: &Workspace,
        path: &ItemPath,
        environment: Option<Arc<Environment>>,
    ) -> Result<Self, WorkspaceError> {
        Self::at(
            workspace,
            path,
            workspace.request(path)?,
            path.ancestors(),
            environment,
        )
    }

    /// `request` as if it were saved at `path`, whose folders need not exist yet.
    pub fn changed(
        workspace: &Workspace,
        path: &ItemPath,
        request: Arc<Request>,
        environment: Option<Arc<Environment>>,
    ) -> Result<Self, WorkspaceError> {
        let folders = path.ancestors().filter(|it| workspace.is_folder(it));
        Self::at(workspace, path, request, folders, environment)
    }

    fn at(
        workspace: &Workspace,
        path: &ItemPath,
        request: Arc<Request>,
        folders: impl Iterator<Item = ItemPath>,
        environment: Option<Arc<Environment>>,
    ) -> Result<Self, WorkspaceError> {
        let folders = folders.map(|path| Ok((path.clone(), workspace.folder(&path)?)));
        Ok(Self {
            path: Some(path.clone()),
            folders: folders.collect::<Result<_, WorkspaceError>>()?,
            ..Self::unsaved(workspace.manifest()?, request, environment)
        })
    }

    pub fn unsaved(
        manifest: Arc<Manifest>,
        request: Arc<Request>,
        environment: Option<Arc<Environment>>,
    ) -> Self {
        Self {
            path: None,
            request,
            folders: Vec::new(),
            environment,
            manifest,
        }
    }

    /// Adds the variables of `folder` and of those above it, and nothing else of theirs.
    pub fn see_variables_of(
        &mut self,
        workspace: &Workspace,
        folder: &ItemPath,
    ) -> Result<(), WorkspaceError> {
        for path in [folder.clone()].into_iter().chain(folder.ancestors()) {
            let mut own = Folder::clone(&*workspace.folder(&path)?);
            (own.auth, own.scripts) = (Auth::Inherit, Scripts::default());
            self.folders.push((path, Arc::new(own)));
        }
        Ok(())
    }

    pub fn environment_slug(&self) -> Option<String> {
        self.environment
            .as_ref()
            .map(|environment| environment.slug.clone())
    }

    /// The `[auth]` tables that may apply, nearest first.
    fn auth_tables(&self) -> impl Iterator<Item = &Auth> {
        // One that has no file only sees the variables of its folders.
        let above = self.folders.iter().map(|(_, folder)| &folder.auth);
        let above = above
            .chain([&self.manifest.auth])
            .filter(|_| self.path.is_some());
        std::iter::once(&self.request.auth).chain(above)
    }

    fn is_sign_in_of(&self, auth: &Auth) -> bool {
        auth.sign_in()
            .is_some_and(|it| self.path.as_ref().is_some_and(|own| own.as_str() == it))
    }

    /// The request's auth, or else the nearest above it. A request does not inherit the auth that
    /// it signs in for.
    pub fn auth(&self) -> &Auth {
        match self
            .auth_tables()
            .enumerate()
            .find(|(_, it)| *it.scheme() != Auth::Inherit)
        {
            Some((level, auth)) if level == 0 || !self.is_sign_in_of(auth) => auth.scheme(),
            _ => &Auth::None,
        }
    }

    /// The path of the request that signs in for this one: that of its auth, or of a nearer table
    /// which has no `type`.
    pub fn sign_in(&self) -> Option<&str> {
        let nearest = self.auth_tables().find(|it| **it != Auth::Inherit)?;
        nearest.sign_in().filter(|_| !self.is_sign_in_of(nearest))
    }

    /// Whether it, or a folder above it, is marked as teardown.
    pub fn is_teardown(&self) -> bool {
        self.request.teardown || self.folders.iter().any(|(_, it)| it.teardown)
    }

    /// Whether the request or a folder above it has a script.
    pub fn has_scripts(&self) -> bool {
        let mut folders = self.folders.iter();
        !self.request.scripts.is_empty() || folders.any(|(_, it)| !it.scripts.is_empty())
    }

    /// The file and the code of each script of a phase: the workspace's first, the request's last.
    pub fn scripts(&self, phase: Phase) -> Vec<(String, &str)> {
        fn code(scripts: &Scripts, phase: Phase) -> Option<&str> {
            let code = if phase == Phase::Pre {
                &scripts.pre
            } else {
                &scripts.test
            };
            code.as_deref().filter(|code| !code.trim().is_empty())
        }
        let suffix = if phase == Phase::Pre {
            "pre.js"
        } else {
            "test.js"
        };
        let folders = self.folders.iter().rev().filter_map(|(path, folder)| {
            let (code, slash) = (
                code(&folder.scripts, phase)?,
                if path.is_root() { "" } else { "/" },
            );
            Some((format!("{}{slash}_folder.{suffix}", path.as_str()), code))
        });
        let own = self.path.as_ref().zip(code(&self.request.scripts, phase));
        folders
            .chain(own.map(|(path, code)| (format!("{path}.{suffix}"), code)))
            .collect()
    }

    /// What applies to the request, from its own file or from further up.
    pub fn inherited(&self) -> Inherited {
        let (mut seen, mut variables) = (std::collections::HashSet::new(), Vec::new());
        let passes = [false, true]
            .into_iter()
            .flat_map(|fallback| self.levels().map(move |it| (fallback, it)));
        for (fallback, (level, declared)) in passes {
            let winners = declared
                .iter()
                .rev()
                .filter(|it| it.enabled && it.fallback == fallback && seen.insert(&it.name));
            variables.extend(winners.map(|variable| (level.clone(), variable.clone())));
        }
        Inherited {
            auth: self.auth().clone(),
            sign_in: self.sign_in().map(str::to_owned),
            has_scripts: self.has_scripts(),
            variables,
        }
    }

    /// Whether the variables of the folder at `path` rank with the workspace's.
    pub fn environment_wins(&self, path: &str) -> bool {
        let mut folders = self.folders.iter();
        folders.any(|(at, folder)| at.as_str() == path && folder.environment_wins)
    }

    /// The levels that declare variables, strongest first.
    pub fn levels(&self) -> impl Iterator<Item = (Level, &[Variable])> {
        let own = self
            .path
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        let folders = self
            .folders
            .iter()
            .filter(|(_, folder)| !folder.variables.is_empty());
        let folders = |environment_wins: bool| {
            let chosen =
                (folders.clone()).filter(move |(_, it)| it.environment_wins == environment_wins);
            chosen.map(|(path, it)| (Level::Folder(path.to_string()), &it.variables[..]))
        };
        [(Level::Request(own), &self.request.variables[..])]
            .into_iter()
            .chain(folders(false))
            .chain(
                self.environment
                    .iter()
                    .map(|it| (Level::Environment(it.slug.clone()), &it.variables[..])),
            )
            .chain(folders(true))
            .chain([(Level::Workspace, &self.manifest.variables[..])])
    }
}

/// What applies to a saved request, from its own file or from further up.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Inherited {
    /// The auth that is sent.
    pub auth: Auth,
    /// The request that is sent first where a variable which it sets has no value, and after a 401.
    pub sign_in: Option<String>,
    /// Whether it, or a folder above it, has a script.
    pub has_scripts: bool,
    /// The declaration that wins for each variable, strongest level first.
    pub variables: Vec<(Level, Variable)>,
}

/// The enabled variable called `name`; of several, the last.
pub(crate) fn declared<'a>(variables: &'a [Variable], name: &str) -> Option<&'a Variable> {
    variables
        .iter()
        .rfind(|variable| variable.enabled && variable.name == name)
}

/// The auth that applies to `item`, and the item that sets it. That is `None` for the workspace.
pub fn auth_of(
    workspace: &WorkspaceReader,
    item: &Item,
) -> Result<(Auth, Option<ItemPath>), WorkspaceError> {
    let own = if item.is_folder() {
        workspace.folder(&item.path)?.auth.clone()
    } else {
        workspace.request(&item.path)?.auth.clone()
    };
    let mut tables = vec![(own, Some(item.path.clone()))];
    for path in item.path.ancestors() {
        tables.push((workspace.folder(&path)?.auth.clone(), Some(path)));
    }
    tables.push((workspace.manifest()?.auth.clone(), None));
    let mut set = tables
        .into_iter()
        .filter(|(auth, _)| *auth != Auth::Inherit);
    let (mut auth, origin) = set.next().unwrap_or_default();
    // A table with nothing but `sign-in` takes its scheme from further up.
    if let Auth::SignIn { scheme, .. } = &mut auth
        && **scheme == Auth::Inherit
        && let Some((above, _)) = set.find(|(it, _)| *it.scheme() != Auth::Inherit)
    {
        **scheme = above.scheme().clone();
    }
    Ok((auth, origin))
}
