//! Writes what was read into a draft, as far as its source is trusted.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::tree::{Collection, Node, Notes};
use super::{NewSecret, Options, Report, SecretState, Trust, credentials, grpc};
use crate::hint::Hint;
use crate::mock::Mock;
use crate::secret::{Level, Secret};
use crate::template::{Template, has_token};
use crate::workspace::{
    Auth, Draft, Environment, Folder, HeldRequests, Http, Item, ItemKind, ItemPath, Request,
    RequestBody, RequestKind, Scripts, Variable, WorkspaceError,
};

pub(super) struct Writer<'a> {
    pub draft: Draft,
    pub options: &'a Options,
    /// What the paths in the current source are relative to.
    pub directory: Option<PathBuf>,
    /// In lower case, slugs too.
    pub environment_names: HashSet<String>,
    /// The names of the environments' variables.
    pub in_environments: HashSet<String>,
    pub notes: Notes,
    pub report: Report,
    pub values: Vec<Secret>,
    pub held: HeldRequests,
    /// The path of each `.proto` file of the current source, by its id there.
    pub protos: HashMap<String, String>,
}

impl Writer<'_> {
    pub fn collection(
        &mut self,
        mut collection: Collection,
        parent: &ItemPath,
    ) -> Result<(), WorkspaceError> {
        super::adapt::adapt(&mut collection, self.options);
        let mut manifest = self.draft.manifest()?;
        let mut declared = self.in_environments.clone();
        declared.extend(manifest.variables.iter().map(|it| it.name.clone()));
        if !collection.request_ids.is_empty() {
            let top = if self.options.runs_unimported || collection.top.name.is_empty() {
                parent.clone()
            } else {
                self.draft.next_path(parent, &collection.top.name)?
            };
            super::references::resolve(&mut collection, &top);
        }
        credentials::lift(&mut collection, &declared, self.options);
        let Collection {
            mut top,
            items,
            mut variables,
            wanted,
            environments,
            servers,
            mock,
            protos,
            notes,
            request_ids: _,
        } = collection;
        self.notes = notes;
        self.protos = grpc::write_files(protos, &top.name, &mut self.draft)?;
        if !self.options.runs_unimported {
            top.modules = self.modules_directory(&top, &items);
        }

        let own = environments
            .iter()
            .flat_map(|it| &it.variables)
            .chain(&variables);
        declared.extend(own.map(|it| it.name.clone()));
        for variable in wanted
            .into_iter()
            .filter(|it| declared.insert(it.name.clone()))
        {
            if variable.secret {
                variables.push(variable)
            } else {
                self.notes.add(
                    "",
                    format!(
                        "the variable `{}` has no value; set it{}",
                        variable.name,
                        Hint::SetVariable("NAME=VALUE")
                    ),
                )
            }
        }
        let existing: HashMap<_, _> = manifest.variables.iter().map(|it| (&it.name, it)).collect();
        let (clashing, new): (Vec<_>, Vec<_>) = variables
            .into_iter()
            .partition(|it| existing.contains_key(&it.name));
        for variable in clashing
            .into_iter()
            .filter(|it| it.secret || existing[&it.name] != it)
        {
            let fate = if top.name.is_empty() {
                "it keeps its value"
            } else {
                "this one went into the new folder, and an environment overrides both"
            };
            self.notes.add(
                &variable.name,
                format!("the workspace has a variable of this name; {fate}"),
            );
            top.variables.push(variable);
            top.environment_wins = true;
        }
        if !new.is_empty() {
            // An agent sees no diff.
            for variable in new.iter().filter(|_| self.options.trust == Trust::Limited) {
                (self.notes).add(&variable.name, "it is a new variable of the workspace");
            }
            manifest.variables.extend(new.iter().cloned());
            self.draft.save_manifest(&manifest)?;
            self.secrets(&Level::Workspace, new);
        }

        if top.name.is_empty() {
            self.nodes(items, parent)?;
        } else if self.options.runs_unimported {
            self.draft.save_folder(
                parent,
                &Folder {
                    name: String::new(),
                    ..top.clone()
                },
            )?;
            self.secrets(&Level::of_item(parent, true), top.variables);
            self.nodes(items, parent)?;
        } else {
            // The workspace's credentials are not meant for another collection's hosts.
            if top.auth == Auth::Inherit && self.options.auth.is_none() {
                top.auth = Auth::None;
            }
            for variable in (top.variables.iter()).filter(|_| self.options.trust == Trust::Limited)
            {
                (self.notes).add(&variable.name, "it is a variable of the new folder");
            }
            let path = self.folder(top, items, parent)?;
            self.report.folders.push(path);
        }
        for environment in environments {
            self.environment(environment)?;
        }
        if let Some(mock) = mock {
            self.mock(mock)?;
        }
        for server in servers {
            let slug = self.draft.save_mcp_server(&server)?;
            self.report.servers.push(slug);
        }
        self.report
            .notes
            .extend(std::mem::take(&mut self.notes).into_lines());
        Ok(())
    }

    /// Saves a mock, without the credentials that the import has met.
    fn mock(&mut self, mut mock: Mock) -> Result<(), WorkspaceError> {
        let known: Vec<&str> = self.values.iter().map(Secret::expose).collect();
        if mock.remove_credentials(&known) {
            self.notes.add(
                "",
                "credentials in saved responses were replaced with stand-ins",
            );
        }
        mock.name = super::parts::title(&mock.name, "Collection");
        mock.port = Mock::beside_others(self.draft.workspace(), "")?.port;
        mock.save(&mut self.draft)?;
        let remark = format!("the saved responses became the mock {}", mock.slug);
        self.notes.add("", remark);
        Ok(())
    }

    fn nodes(&mut self, nodes: Vec<Node>, parent: &ItemPath) -> Result<(), WorkspaceError> {
        nodes.into_iter().try_for_each(|node| match node {
            Node::Folder(folder, children) => self.folder(*folder, children, parent).map(drop),
            Node::Request(request) => self.request(*request, parent).map(drop),
        })
    }

    fn folder(
        &mut self,
        mut folder: Folder,
        children: Vec<Node>,
        parent: &ItemPath,
    ) -> Result<ItemPath, WorkspaceError> {
        let withheld = self.scripts(&folder.name, &mut folder.scripts);
        let path = self.draft.create_folder(parent, &folder)?;
        self.keep_aside(&path, ItemKind::Folder, withheld);
        self.secrets(&Level::of_item(&path, true), folder.variables);
        self.nodes(children, &path)?;
        Ok(path)
    }

    fn request(
        &mut self,
        mut request: Request,
        parent: &ItemPath,
    ) -> Result<ItemPath, WorkspaceError> {
        let name = &request.name;
        let code = request.scripts.test.as_deref();
        let code = code.filter(|_| self.options.trust == Trust::Limited);
        if let Some((checks, captures)) = code.and_then(super::simple_tests::read) {
            request.assertions.extend(checks);
            request.captures.extend(captures);
            request.scripts.test = None;
            (self.notes).add(name, "the test script became checks and captures, which are strict about a missing field");
        }
        let withheld = self.scripts(name, &mut request.scripts);
        let kind = ItemKind::Request(request.kind.protocol());
        if !request.settings.verify_tls && self.options.trust == Trust::Limited {
            request.settings.verify_tls = true;
            self.withhold(name, "TLS verification stays on");
        } else if !request.settings.verify_tls {
            self.notes
                .add(name, "TLS verification is off, as in the source");
        }
        if request.settings.redirect_keeps_credentials && self.options.trust == Trust::Limited {
            request.settings.redirect_keeps_credentials = false;
            self.withhold(
                name,
                "credentials do not follow a redirect to another origin",
            );
        }
        if let RequestKind::Http(Http { body, .. }) = &mut request.kind {
            body.take_if(|body| match body {
                RequestBody::File { path } => !self.keeps_file(name, path),
                RequestBody::Multipart(parts) => {
                    // Postman sends a file field in which nothing was chosen.
                    let keeps_empty = self.options.runs_unimported
                        && request.settings.dialect == crate::workspace::Dialect::Postman;
                    parts.retain_mut(|part| {
                        (part.file.as_mut()).is_none_or(|path| {
                            keeps_empty && path.is_empty() || self.keeps_file(name, path)
                        })
                    });
                    false
                }
                RequestBody::Text { .. } => false,
            });
        }
        if let RequestKind::Grpc(call) = &mut request.kind {
            call.proto = call.proto.take().and_then(|it| self.proto(name, it));
        }
        let variables = request.variables.clone();
        let path = if self.options.runs_unimported {
            self.held.create(&mut self.draft, parent, request)?
        } else {
            self.draft.create_request(parent, &request)?
        };
        self.keep_aside(&path, kind, withheld);
        self.secrets(&Level::of_item(&path, false), variables);
        self.report.requests.push(path.clone());
        Ok(path)
    }

    /// Where the `.proto` file is that the source names. Without one, reflection is asked.
    fn proto(&mut self, place: &str, mut named: String) -> Option<String> {
        if let Some(path) = self.protos.get(&named) {
            Some(path.clone())
        } else if named.starts_with(grpc::PROTO_ID) && !named.contains('.') {
            let remark = "the export lacks its .proto file, so the server's reflection is asked; if it has none, set `proto`";
            self.notes.add(place, remark);
            None
        } else {
            self.keeps_file(place, &mut named).then_some(named)
        }
    }

    /// The source's directory, if a script may load files or packages from there.
    fn modules_directory(&mut self, top: &Folder, items: &[Node]) -> Option<String> {
        let directory = self
            .directory
            .as_deref()
            .filter(|_| self.options.trust != Trust::Limited)?;
        let has_packages = directory.join("node_modules").is_dir();
        let loads = |scripts: &Scripts| {
            let mut calls = scripts
                .code()
                .flat_map(|code| code.split("require(").skip(1));
            calls.any(|rest| has_packages || rest.get(1..2) == Some("."))
        };
        if !loads(&top.scripts) && !items.iter().any(|it| it.has_scripts(&loads)) {
            return None;
        }
        let workspace = self.draft.workspace();
        let inside = workspace
            .confine(directory)
            .and_then(|real| workspace.relative(real));
        Some(inside.unwrap_or_else(|_| {
            let remark = format!("its scripts load files from outside the workspace, once you allow that directory{}", Hint::AllowFile);
            self.notes.add(&top.name, remark);
            directory.to_string_lossy().into_owned()
        }))
    }

    fn keep_aside(&mut self, path: &ItemPath, kind: ItemKind, scripts: Option<Scripts>) {
        let item = || Item {
            path: path.clone(),
            kind,
        };
        self.report
            .withheld_scripts
            .extend(scripts.map(|it| (item(), it)));
    }

    /// Takes the scripts away that the source is not trusted with.
    fn scripts(&mut self, place: &str, scripts: &mut Scripts) -> Option<Scripts> {
        if self.options.trust == Trust::Limited {
            let withheld = Some(std::mem::take(scripts)).filter(|it| !it.is_empty());
            return withheld.inspect(|_| self.withhold(place, "scripts were left out"));
        }
        let has_timer = |code: &str| code.contains("setTimeout") || code.contains("setInterval");
        if !self.options.runs_unimported && scripts.code().any(has_timer) {
            let remark = format!(
                "a script's timers do not wait unless you ask for that{}",
                Hint::UseRealTimers
            );
            self.notes.add(place, remark);
        }
        None
    }

    fn withhold(&mut self, place: &str, remark: &str) {
        self.report.withheld = true;
        self.notes.add(place, remark);
    }

    /// Makes the path of a file to send absolute, or relative to the workspace if it lies inside.
    fn keeps_file(&mut self, place: &str, path: &mut String) -> bool {
        if path.is_empty() {
            self.notes
                .add(place, "a file to send was never chosen, and was left out");
            return false;
        }
        let workspace = self.draft.workspace();
        let beside_source = self
            .directory
            .as_deref()
            .unwrap_or(workspace.root())
            .join(&*path);
        let file = if self.options.trust == Trust::Limited
            || beside_source.exists()
            || !Path::new(path).exists()
        {
            beside_source
        } else {
            std::path::absolute(&*path).unwrap_or(beside_source)
        };
        let inside = workspace
            .confine(&file)
            .and_then(|real| workspace.relative(real))
            .ok();
        let is_visible = |path: &String| {
            !has_token(path) && !path.split('/').any(|part| part.starts_with(['.', '~']))
        };
        if self.options.trust == Trust::Limited && !inside.as_ref().is_some_and(is_visible) {
            self.withhold(
                place,
                "a file to send from outside the workspace was left out",
            );
            return false;
        }
        if !has_token(path) && !file.exists() {
            self.notes.add(
                place,
                "a file to send is not on this machine; mend its path",
            );
        }
        if inside.is_none() && file.exists() && !self.options.runs_unimported {
            let remark = format!(
                "a file to send lies outside the workspace, and is read once you allow that{}",
                Hint::AllowFile
            );
            self.notes.add(place, remark);
        }
        if !Template::new(path).starts_with_token() {
            *path = inside.unwrap_or_else(|| file.to_string_lossy().into_owned());
        }
        true
    }

    fn environment(&mut self, mut environment: Environment) -> Result<(), WorkspaceError> {
        let given = environment.name.clone();
        let mut number = 1;
        while !self
            .environment_names
            .insert(environment.name.to_lowercase())
        {
            number += 1;
            environment.name = format!("{given} {number}");
        }
        if number > 1 {
            self.notes.add(
                "",
                format!(
                    "the environment {given} exists and stays as it is; the new one is {}",
                    environment.name
                ),
            );
        }
        environment.protected = is_production(&given);
        let slug = self.draft.save_environment(&environment)?;
        if environment.protected && !self.options.runs_unimported {
            self.notes.add("", format!("the environment {slug} is named like production, so it is protected: an agent asks before every send"));
        }
        self.in_environments
            .extend(environment.variables.iter().map(|it| it.name.clone()));
        self.secrets(&Level::Environment(slug.clone()), environment.variables);
        self.report.environments.push(slug);
        Ok(())
    }

    /// Takes note of the secrets among `variables`. Of several with one name, the one in use counts.
    pub fn secrets(&mut self, level: &Level, variables: impl IntoIterator<Item = Variable>) {
        let mut positions = HashMap::new();
        for variable in variables.into_iter().filter(|it| it.secret) {
            let state = if variable.value.is_empty() {
                SecretState::Missing
            } else {
                SecretState::NotStored
            };
            let at = *positions
                .entry(variable.name.clone())
                .or_insert(self.values.len());
            if at == self.values.len() {
                self.values.push(variable.value.into());
                self.report.secrets.push(NewSecret {
                    name: variable.name,
                    level: level.clone(),
                    state,
                });
            } else if variable.enabled {
                (self.values[at], self.report.secrets[at].state) = (variable.value.into(), state);
            }
        }
    }
}

/// `Production`, `prod-eu` and `ShopLive2` are; `pre-prod` and `products` are not.
fn is_production(name: &str) -> bool {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let spaced = spaced.to_lowercase();
    let words: Vec<_> = spaced
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .collect();
    words.iter().enumerate().any(|(at, word)| {
        ["prod", "production", "prd", "live"].contains(word)
            && !matches!(words[..at].last(), Some(&("pre" | "non")))
    })
}
