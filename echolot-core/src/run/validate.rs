//! Finding what would stop a request, without sending anything.

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::check;
use crate::send::{Engine, SendError, SendSpec};
use crate::workspace::{Content, ItemPath, Request, WorkspaceError};

/// What [`validate`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Validation {
    /// The requests that it looked at.
    pub requests: usize,
    /// Problems and notes, in the workspace's order.
    pub findings: Vec<Finding>,
}

/// One problem or note.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Finding {
    /// The request. Absent where the message names a file.
    pub path: Option<ItemPath>,
    /// What was found, masked.
    pub message: String,
    /// Whether it stops something. If not, it is a note on what only a run can tell.
    pub is_problem: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{path}: ")?;
        }
        write!(
            f,
            "{}{}",
            if self.is_problem { "" } else { "note: " },
            self.message
        )
    }
}

impl Validation {
    /// The number of findings that are problems.
    pub fn problems(&self) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.is_problem)
            .count()
    }

    fn add(&mut self, path: Option<&ItemPath>, message: impl ToString, is_problem: bool) {
        self.findings.push(Finding {
            path: path.cloned(),
            message: message.to_string(),
            is_problem,
        });
    }

    fn broken<T>(&mut self, file: Result<T, impl ToString>) -> Option<T> {
        file.map_err(|error| self.add(None, error, true)).ok()
    }

    /// Checks the flows, and gives the names of the variables that they supply.
    #[cfg(feature = "scripts")]
    fn flows(&mut self, engine: &Engine) -> Result<Vec<String>, WorkspaceError> {
        use crate::flow::{Flow, Plan};
        let mut names = Vec::new();
        for slug in Flow::slugs(engine.workspace())? {
            if let Some(plan) = self.broken(Plan::load(engine.workspace(), &slug)) {
                plan.problems()
                    .iter()
                    .for_each(|problem| self.add(None, problem, problem.is_error));
                names.extend(plan.variable_names().map(str::to_owned));
            }
        }
        Ok(names)
    }

    #[cfg(not(feature = "scripts"))]
    fn flows(&mut self, _: &Engine) -> Result<Vec<String>, WorkspaceError> {
        Ok(Vec::new())
    }

    fn request(
        &mut self,
        engine: &Engine,
        path: &ItemPath,
        request: &Request,
        captured: &HashMap<String, &str>,
    ) {
        let here = Some(path);
        for assertion in request
            .assertions
            .iter()
            .filter(|assertion| assertion.enabled)
        {
            if let Err(problem) = check::validate(assertion) {
                self.add(here, problem, true);
            }
        }
        for capture in request.captures.iter().filter(|capture| capture.enabled) {
            if let Err(problem) = capture.from.known() {
                self.add(
                    here,
                    format!("capture `{}`: {problem}", capture.variable),
                    true,
                );
            }
        }
        match engine
            .load(SendSpec::saved(path.clone()))
            .and_then(|job| job.draft())
        {
            Ok((_, gaps)) => {
                for (name, error) in gaps.variables {
                    match captured.get(&name) {
                        Some(source) => {
                            self.add(here, format!("`{name}` comes from {source}"), false)
                        }
                        None => self.add(here, error, true),
                    }
                }
                for other in gaps.fetched.union(&gaps.expected) {
                    self.add(here, format!("it uses the response of {other}"), false);
                }
            }
            Err(SendError::Unsupported(what)) => {
                self.add(here, format!("{what} is kept, but cannot be sent"), false)
            }
            Err(SendError::Workspace(error @ WorkspaceError::Invalid { .. })) => {
                self.add(None, error, true)
            }
            Err(error) => self.add(here, error, true),
        }
    }
}

/// Parses every file of the engine's workspace, and fills in every request in its environment.
pub fn validate(engine: &Engine) -> Result<Validation, WorkspaceError> {
    let (workspace, mut validation) = (engine.workspace(), Validation::default());
    for slug in workspace.environment_slugs()? {
        validation.broken(workspace.environment(&slug));
    }
    for slug in workspace.mcp_server_slugs()? {
        validation.broken(workspace.mcp_server(&slug));
    }
    let root = validation.broken(workspace.folder(&ItemPath::root()));
    let mut scripts: Vec<_> = root
        .iter()
        .map(|it| (ItemPath::root(), it.scripts.clone()))
        .collect();
    let all = workspace.read_all(&ItemPath::root())?;
    let (items, contents): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    validation.requests = items.iter().filter(|item| !item.is_folder()).count();
    let mut requests = Vec::new();
    for (item, content) in items.iter().zip(contents) {
        match validation.broken(content) {
            Some(Content::Request(request)) => {
                scripts.push((item.path.clone(), request.scripts.clone()));
                requests.push((&item.path, request));
            }
            Some(Content::Folder(folder)) => {
                scripts.push((item.path.clone(), folder.scripts.clone()))
            }
            None => {}
        }
    }
    #[cfg(feature = "scripts")]
    for (path, scripts) in &scripts {
        for (kind, code) in [("pre-request", &scripts.pre), ("test", &scripts.test)] {
            if let Some(Err(error)) = code
                .as_ref()
                .map(|code| crate::script::Script::program(code).check())
            {
                validation.add(
                    Some(path).filter(|it| !it.is_root()),
                    format!("the {kind} script: {error}"),
                    true,
                );
            }
        }
    }
    let assigned = scripts
        .iter()
        .flat_map(|(_, scripts)| scripts.assigned_names());
    let captures = requests.iter().flat_map(|(_, request)| &request.captures);
    let captured = captures
        .filter(|capture| capture.enabled)
        .map(|capture| (capture.variable.clone(), "a capture"));
    let captured = validation
        .flows(engine)?
        .into_iter()
        .map(|name| (name, "a flow"))
        .chain(assigned.map(|name| (name.to_owned(), "a script")))
        .chain(captured)
        .collect();
    for (path, request) in &requests {
        validation.request(engine, path, request, &captured);
    }

    // A broken folder is met once for each request in it.
    let mut seen = HashSet::new();
    validation
        .findings
        .retain(|finding| seen.insert(finding.clone()));
    for finding in &mut validation.findings {
        finding.message = engine.redactor().redact(&finding.message).into_string();
    }
    Ok(validation)
}
