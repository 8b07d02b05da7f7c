//! Finding what would stop a request, or make it pass wrongly, without sending anything.

mod bodies;
mod checks;
mod findings;
#[cfg(feature = "graphql")]
mod graphql;
mod requests;
mod unread;
mod variables;

use std::collections::{HashMap, HashSet};

pub use crate::check::Diagnostic as Finding;
pub use findings::Validation;
use findings::{Findings, Place};

use super::Data;
use super::usage::Usage;
use crate::send::{Engine, Loader};
use crate::workspace::{Content, Item, ItemKind, ItemPath, Keys, McpTransport, WorkspaceError};

/// Parses every file of the engine's workspace, and fills in every request in its environment.
pub fn validate(engine: &Engine) -> Result<Validation, WorkspaceError> {
    Validator::new(engine).run(None)
}

/// As [`validate`], for a run in which `data` supplies variables.
pub fn validate_with_data(engine: &Engine, data: &Data) -> Result<Validation, WorkspaceError> {
    Validator::new(engine).run(Some(data))
}

struct Validator<'a> {
    engine: &'a Engine,
    found: Findings,
    usage: Usage,
    /// The variables that get their value during a run, and from what.
    supplied: HashMap<String, &'static str>,
    /// The requests to which a flow hands an object, whose keys only a run can tell.
    given_objects: HashSet<ItemPath>,
    /// The variables that only requests further on in the order capture, with the first of those.
    captured_later: HashMap<String, ItemPath>,
    /// The names that any environment declares.
    in_environments: HashSet<String>,
    /// Whether every request and folder could be read.
    all_loaded: bool,
    /// The TOML files that were loaded. `None` stands for the keys that the path implies.
    files: Vec<(String, Option<&'static Keys>)>,
    #[cfg(feature = "specs")]
    specs: HashMap<String, Result<crate::spec::Spec, String>>,
    #[cfg(feature = "graphql")]
    graphql_schemas: HashMap<String, Result<crate::graphql::SavedSchema, String>>,
}

impl<'a> Validator<'a> {
    fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            found: Findings::default(),
            usage: Usage::default(),
            supplied: HashMap::new(),
            given_objects: HashSet::new(),
            captured_later: HashMap::new(),
            in_environments: HashSet::new(),
            all_loaded: true,
            files: Vec::new(),
            #[cfg(feature = "specs")]
            specs: HashMap::new(),
            #[cfg(feature = "graphql")]
            graphql_schemas: HashMap::new(),
        }
    }

    fn run(mut self, data: Option<&Data>) -> Result<Validation, WorkspaceError> {
        let workspace = self.engine.workspace();
        self.settings()?;
        let root = Item {
            path: ItemPath::root(),
            kind: ItemKind::Folder,
        };
        let mut all = workspace.read_all(&root.path)?;
        all.insert(0, (root.clone(), workspace.content(&root)));
        let requests = all.iter().filter(|(item, _)| !item.is_folder()).count();
        self.all_loaded = all.iter().all(|(_, content)| content.is_ok());
        let mut items = Vec::new();
        for (item, content) in &all {
            if let Some(content) = self.found.loaded(content.as_ref()) {
                self.usage.add(content);
                self.files.push((item.file(), None));
                items.push((&item.path, content));
            }
        }
        #[cfg(feature = "specs")]
        self.mocks()?;
        #[cfg(feature = "scripts")]
        self.flows()?;
        let Usage {
            assigned, captured, ..
        } = &self.usage;
        for (names, source) in [(assigned, "a script"), (captured, "a capture")] {
            self.supplied
                .extend(names.iter().map(|name| (name.clone(), source)));
        }
        if let Some(data) = data {
            self.found.loaded(data.check_columns(&self.usage));
            for gap in data.gaps(&self.usage) {
                self.found.note(Place::InMessage, gap);
            }
            let columns = data.columns().into_iter();
            let columns = columns.filter(|name| data.row_without(name).is_none());
            self.supplied
                .extend(columns.map(|name| (name.to_owned(), "the data file")));
        }
        let folders = all.iter().filter(|(item, _)| item.is_folder());
        self.unread(folders.map(|(item, _)| &item.path), &items)?;
        let present = all.iter().map(|(item, _)| &item.path).collect();
        for (folder, _) in all.iter().filter(|(item, _)| item.is_folder()) {
            for absent in workspace.absent_from_order(&folder.path, &present) {
                self.found.note(Place::File(&folder.file()), absent);
            }
        }
        self.variables(&items)?;
        self.captured_later = super::names::capturers(items.iter().copied());
        self.captured_later
            .retain(|name, _| !self.usage.assigned.contains(name));
        self.sign_ins(&items)?;
        let mut loader = self.found.loaded(Loader::new(self.engine, None));
        for (path, content) in items {
            #[cfg(feature = "scripts")]
            self.scripts(path, content);
            match content {
                Content::Request(request) => {
                    self.checks(path, request);
                    if let Some(loader) = &mut loader {
                        self.request(path, request, loader.job(path));
                    }
                    for capture in request.captures.iter().filter(|it| it.enabled) {
                        self.captured_later.remove(&capture.variable);
                    }
                }
                Content::Folder(folder) if folder.agent_tools => self.found.note(
                    Place::Item(path),
                    "`agent-tools` is kept for Echolot for Mac; here agents use `send_request`",
                ),
                Content::Folder(_) => {}
            }
        }
        Ok(self.found.finish(requests, self.engine.redactor()))
    }

    /// Each `sign-in` must name a request. What that captures is there whenever it is needed.
    fn sign_ins(&mut self, items: &[(&ItemPath, &Content)]) -> Result<(), WorkspaceError> {
        let workspace = self.engine.workspace();
        let manifest = workspace.manifest()?;
        let tables = items.iter().map(|(path, content)| match content {
            Content::Folder(it) => (path.folder_file(), &it.auth),
            Content::Request(it) => (path.request_file(it.kind.protocol()), &it.auth),
        });
        for (file, auth) in tables.chain([("workspace.toml".to_owned(), &manifest.auth)]) {
            let Some(name) = auth.sign_in() else { continue };
            match ItemPath::new(name).and_then(|path| workspace.request(&path)) {
                Ok(request) => request
                    .captures
                    .iter()
                    .for_each(|it| drop(self.captured_later.remove(&it.variable))),
                Err(error) => self
                    .found
                    .problem(Place::File(&file), format!("`sign-in` in [auth]: {error}")),
            }
        }
        Ok(())
    }

    /// The manifest, the environments and the MCP servers.
    fn settings(&mut self) -> Result<(), WorkspaceError> {
        let workspace = self.engine.workspace();
        self.usage.add_templates(&workspace.manifest()?);
        self.files.push(("workspace.toml".to_owned(), None));
        for slug in workspace.environment_slugs()? {
            if let Some(environment) = self.found.loaded(workspace.environment(&slug)) {
                self.usage.add_templates(&environment);
                let names = environment.variables.iter().map(|it| it.name.clone());
                self.in_environments.extend(names);
                self.files.push((format!("environments/{slug}.toml"), None));
            }
        }
        for slug in workspace.mcp_server_slugs()? {
            if let Some(server) = self.found.loaded(workspace.mcp_server(&slug)) {
                let file = format!("mcp-servers/{slug}.toml");
                let address = match server.transport {
                    McpTransport::Http => &server.url,
                    McpTransport::Stdio => &server.command,
                };
                if address.trim().is_empty() {
                    let problem = "it needs a `url`, or `transport = \"stdio\"` and a `command`";
                    self.found.problem(Place::File(&file), problem);
                }
                self.usage.add_templates(&server);
                self.files.push((file, None));
            }
        }
        Ok(())
    }

    #[cfg(feature = "specs")]
    fn mocks(&mut self) -> Result<(), WorkspaceError> {
        use crate::mock::{Mock, Site};
        let workspace = self.engine.workspace();
        for slug in Mock::slugs(workspace)? {
            let Some(mock) = self.found.loaded(Mock::load(workspace, &slug)) else {
                continue;
            };
            let file = mock.file();
            let site = match mock.open_spec(workspace) {
                Ok(spec) => Site::new(&mock, spec).map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            let unsupported = mock.unsupported();
            // A mock of sockets alone has no HTTP route, and is not broken.
            if let Some(problem) = site.err().filter(|_| unsupported.is_empty()) {
                self.found.problem(Place::File(&file), problem);
            }
            for route in &mock.routes {
                self.method(Place::File(&file), &route.method);
            }
            for what in unsupported {
                let note = format!("{what}: kept, but not served");
                self.found.note(Place::File(&file), note);
            }
            self.files.push((file, Some(Mock::KEYS)));
        }
        Ok(())
    }

    #[cfg(feature = "scripts")]
    fn flows(&mut self) -> Result<(), WorkspaceError> {
        use crate::flow::{Flow, Plan};
        for slug in Flow::slugs(self.engine.workspace())? {
            let plan = Plan::load(self.engine.workspace(), &slug);
            let Some(plan) = self.found.loaded(plan) else {
                continue;
            };
            for problem in plan.problems() {
                let place = match problem.line {
                    Some(line) => format!("{}:{line}", problem.place),
                    None => problem.place.clone(),
                };
                if problem.is_error() {
                    self.found.problem(Place::File(&place), &problem.message);
                } else {
                    self.found.note(Place::File(&place), &problem.message);
                }
            }
            let names = plan.variable_names();
            self.supplied
                .extend(names.map(|name| (name.to_owned(), "a flow")));
            self.given_objects
                .extend(plan.requests_given_objects().cloned());
            self.usage.add_templates(plan.flow());
            self.files.push((plan.flow().file(), Some(Flow::KEYS)));
        }
        Ok(())
    }

    #[cfg(feature = "scripts")]
    fn scripts(&mut self, path: &ItemPath, content: &Content) {
        let (stem, scripts) = match content {
            Content::Request(request) => (path.slug(), &request.scripts),
            Content::Folder(folder) => ("_folder", &folder.scripts),
        };
        for (kind, code) in [("pre", &scripts.pre), ("test", &scripts.test)] {
            if let Some(code) = code
                && let Err(error) = crate::script::Script::program(code).check()
            {
                let problem = format!("{stem}.{kind}.js: {error}");
                self.found.problem(Place::Item(path), problem);
            }
        }
    }
}
