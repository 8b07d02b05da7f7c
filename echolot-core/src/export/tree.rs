//! The workspace as both formats need it: one tree, whose templates the other tool can fill in.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::needs::Needs;
use super::{Format, Options};
use crate::import::Notes;
use crate::secret::{find_credentials, is_credential, is_placeholder};
use crate::template::{Template, has_token};
use crate::workspace::{
    Auth, Capture, Environment, Folder, GraphQlTransport, Http, ItemPath, Pair, Place, Request,
    RequestBody, RequestKind, Scripts, Syntax, Variable, WorkspaceError, WorkspaceReader,
};

pub(super) struct Collection {
    pub root: Item,
    /// Those that an environment overrides.
    pub variables: Vec<Variable>,
    pub environments: Vec<Environment>,
}

/// A folder or a request.
#[derive(Clone)]
pub(super) struct Item {
    pub path: ItemPath,
    pub name: String,
    pub docs: String,
    pub tags: Vec<String>,
    /// Those that beat an environment.
    pub variables: Vec<Variable>,
    pub auth: Auth,
    pub scripts: Scripts,
    /// JavaScript that gives values to the variables which stand in for dynamic values.
    pub computed: String,
    pub teardown: bool,
    pub kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    Folder(Vec<Item>),
    Request(Box<Request>),
}

impl Item {
    pub fn requests(&self) -> usize {
        match &self.kind {
            Kind::Folder(children) => children.iter().map(Self::requests).sum(),
            Kind::Request(_) => 1,
        }
    }

    /// Shows `visit` each request, and whether it or a folder above it is marked as teardown.
    pub fn for_each_request(&mut self, in_teardown: bool, visit: &mut impl FnMut(&mut Self, bool)) {
        let is_teardown = in_teardown || self.teardown;
        match &mut self.kind {
            Kind::Folder(children) => {
                (children.iter_mut()).for_each(|it| it.for_each_request(is_teardown, visit))
            }
            Kind::Request(_) => visit(self, is_teardown),
        }
    }

    /// What notes call it.
    pub fn place(&self) -> &str {
        self.path.as_str()
    }
}

/// What all steps of an export share.
pub(super) struct Context<'a> {
    pub workspace: &'a WorkspaceReader,
    pub format: Format,
    pub notes: Notes,
    /// The captures that stand in for `$response` values, by the request that they read.
    pub captures: HashMap<ItemPath, Vec<Capture>>,
    /// The captured variables that a teardown's address names.
    pub guarded: BTreeSet<String>,
    /// How many variables stand in for dynamic values.
    pub stand_ins: usize,
    /// Whether a script needs the other tool's objects.
    pub needs_adapter: bool,
    /// The variables whose values go along.
    pub with_values: BTreeSet<String>,
    pub spells_out_credentials: bool,
}

impl Context<'_> {
    pub fn tool(&self) -> &'static str {
        match self.format {
            Format::Postman => "Postman",
            Format::Bruno => "Bruno",
        }
    }

    pub fn left_out(&mut self, place: &str, what: &str) {
        self.notes.add(place, format!("left out: {what}"));
    }

    /// The settings that differ from the defaults, but for those in `mapped`, are noted as lost.
    pub fn note_settings(&mut self, item: &Item, request: &Request, mapped: &[&str]) {
        for key in settings(request)
            .keys()
            .filter(|key| !mapped.contains(&key.as_str()))
            .filter(|key| !["retries", "retry-interval"].contains(&key.as_str()))
        {
            self.left_out(item.place(), &format!("the setting `{key}`"));
        }
    }

    /// Where a file to send is, as the export lies elsewhere.
    pub fn file(&mut self, item: &Item, path: &str) -> String {
        self.notes.add(
            item.place(),
            "a file to send is named by its path on this machine, and was not copied",
        );
        if Template::new(path).starts_with_token() {
            return path.to_owned();
        }
        self.workspace
            .root()
            .join(path)
            .to_string_lossy()
            .into_owned()
    }
}

/// The keys of `[settings]` that a request has.
pub(super) fn settings(request: &Request) -> Map<String, Value> {
    match serde_json::to_value(&request.settings) {
        Ok(Value::Object(keys)) => keys,
        _ => Map::new(),
    }
}

struct Reader<'a> {
    context: Context<'a>,
    only: ItemPath,
    excluded: Vec<ItemPath>,
    /// The variables that lose their values, and whether each was met.
    blank: HashMap<String, bool>,
    variables: Vec<Variable>,
    /// How many of `variables` the workspace itself declares.
    own_variables: usize,
    secrets: BTreeSet<String>,
    /// The variables whose values would be escaped in a JSON string or a query.
    special: BTreeSet<String>,
}

pub(super) fn read<'a>(
    workspace: &'a WorkspaceReader,
    format: Format,
    options: &Options,
) -> Result<(Collection, Context<'a>), WorkspaceError> {
    let manifest = workspace.manifest()?;
    let only = options
        .folder
        .as_deref()
        .map(|name| workspace.locate_folder(name));
    let mut reader = Reader {
        context: Context {
            workspace,
            format,
            notes: Notes::default(),
            captures: HashMap::new(),
            guarded: BTreeSet::new(),
            with_values: BTreeSet::new(),
            stand_ins: 0,
            needs_adapter: false,
            spells_out_credentials: false,
        },
        only: only.transpose()?.unwrap_or_else(ItemPath::root),
        excluded: (options
            .excluded
            .iter()
            .map(|name| Ok(workspace.locate(name)?.path)))
        .collect::<Result<_, WorkspaceError>>()?,
        blank: options.blank.iter().map(|it| (it.clone(), false)).collect(),
        variables: Vec::new(),
        own_variables: 0,
        secrets: BTreeSet::new(),
        special: BTreeSet::new(),
    };
    let (needs, mut computed) = (Needs::of(workspace, &reader.only)?, String::new());
    let own = needs.among(&manifest.variables);
    reader.own_variables = own.len();
    reader.variables = reader.variables("workspace.toml", &own, &mut computed);
    let mut environments = Vec::new();
    if !options.no_environments {
        for environment in workspace.environments()? {
            let place = format!("environments/{}", environment.slug);
            if environment.protected {
                reader
                    .context
                    .left_out(&place, "that the environment is protected");
            }
            environments.push(Environment {
                variables: reader.variables(
                    &place,
                    &needs.among(&environment.variables),
                    &mut computed,
                ),
                ..Environment::clone(&environment)
            });
        }
    }
    let mut top = Folder::clone(&*workspace.folder(&ItemPath::root())?);
    top.name.clone_from(&manifest.name);
    if top.auth == Auth::Inherit {
        top.auth = manifest.auth.clone();
    }
    let mut root = reader.folder(ItemPath::root(), top, &[])?;
    root.computed.insert_str(0, &computed);

    // A mistyped name would let the value through.
    if let Some((name, _)) = reader.blank.iter().find(|(_, is_found)| !**is_found) {
        let exported = &reader.context.with_values;
        return Err(WorkspaceError::not_found(
            "exported variable",
            name,
            exported,
        ));
    }
    if !options.blank.is_empty() {
        let (tool, names) = (reader.context.tool(), options.blank.join(", "));
        let remark = format!("variables were left empty, so set them in {tool}: {names}");
        reader.context.notes.add("", remark);
    }
    let Reader {
        mut context,
        variables,
        secrets,
        only,
        ..
    } = reader;
    if manifest.proxy.is_some() || !manifest.certificates.is_empty() {
        context.left_out("workspace.toml", "the proxy and certificates");
    }
    if manifest.agents != Default::default() {
        context.left_out("workspace.toml", "the rules for agents");
    }
    for directory in ["flows", "mocks", "specs", "mcp-servers"] {
        let entries = workspace.root().join(directory).read_dir();
        if only.is_root() && entries.is_ok_and(|mut it| it.next().is_some()) {
            context.left_out("", &format!("all in {directory}/"));
        }
    }
    if !secrets.is_empty() {
        let names = Vec::from_iter(secrets).join(", ");
        let remark = format!(
            "secrets were exported without their values, so set them in {}: {names}",
            context.tool()
        );
        context.notes.add("", remark);
    }
    Ok((
        Collection {
            root,
            variables,
            environments,
        },
        context,
    ))
}

impl Reader<'_> {
    fn folder(
        &mut self,
        path: ItemPath,
        mut folder: Folder,
        tags: &[String],
    ) -> Result<Item, WorkspaceError> {
        let (place, mut computed) = (path.as_str(), String::new());
        if folder.environment.is_some() {
            self.context.left_out(place, "the folder's own environment");
        }
        self.common(place, &folder.auth, &folder.scripts, &folder.docs);
        for slot in folder.auth.templates_mut() {
            *slot.text = self.context.template(place, slot.text, &mut computed);
        }
        let variables = self.variables(place, &folder.variables, &mut computed);
        let variables = self.without_weak(place, variables, folder.environment_wins);
        let tags = [tags, &folder.tags[..]].concat();
        let (workspace, mut children) = (self.context.workspace, Vec::new());
        for child in workspace.children(&path)? {
            let is_above = child.is_folder() && self.only.starts_with(&child.path);
            let is_excluded = self.excluded.iter().any(|it| child.path.starts_with(it));
            if !child.path.starts_with(&self.only) && !is_above || is_excluded {
                continue;
            }
            if child.is_folder() {
                let own = Folder::clone(&*workspace.folder(&child.path)?);
                children.push(self.folder(child.path, own, &tags)?);
            } else {
                let own = Request::clone(&*workspace.request(&child.path)?);
                children.extend(self.request(child.path, own, &tags));
            }
        }
        Ok(Item {
            name: named(folder.name, &path),
            path,
            docs: folder.docs,
            tags: Vec::new(),
            variables,
            auth: folder.auth,
            scripts: folder.scripts,
            computed,
            teardown: folder.teardown,
            kind: Kind::Folder(children),
        })
    }

    fn request(&mut self, path: ItemPath, mut request: Request, tags: &[String]) -> Option<Item> {
        let (place, mut computed) = (path.as_str(), String::new());
        match &request.kind {
            RequestKind::Http(_) => {}
            RequestKind::GraphQl(call) => {
                let is_plain = call.transport == GraphQlTransport::Post && call.uploads.is_empty();
                if !is_plain || call.batch || call.persisted_queries {
                    self.context.left_out(place, "GraphQL's transport, uploads, batch and persisted queries; it is a plain POST");
                }
            }
            other => {
                self.context.left_out(
                    place,
                    &format!("a request of the kind `{}`", other.protocol()),
                );
                return None;
            }
        }
        self.common(place, &request.auth, &request.scripts, &request.docs);
        let variables = self.variables(
            place,
            &std::mem::take(&mut request.variables),
            &mut computed,
        );
        let variables = self.without_weak(place, variables, false);
        let pairs = [
            &request.headers,
            &request.disabled_params,
            &request.disabled_form_fields,
        ];
        for pair in pairs.into_iter().flatten() {
            self.look_for_credential(place, &pair.name, &pair.value);
        }
        if let RequestKind::Http(Http {
            body: Some(RequestBody::Multipart(parts)),
            ..
        }) = &request.kind
        {
            parts
                .iter()
                .for_each(|it| self.look_for_credential(place, &it.name, &it.value));
        }
        self.note_escaping(place, &request);
        for slot in request.templates_mut() {
            if matches!(slot.place, Place::Url | Place::Body | Place::Expected) {
                self.look_for_credential(place, "", slot.text);
            }
            *slot.text = self.context.template(place, slot.text, &mut computed);
        }
        Some(Item {
            name: named(request.name.clone(), &path),
            path,
            docs: std::mem::take(&mut request.docs),
            tags: [tags, &request.tags[..]].concat(),
            variables,
            auth: std::mem::take(&mut request.auth),
            scripts: std::mem::take(&mut request.scripts),
            computed,
            teardown: request.teardown,
            kind: Kind::Request(Box::new(request)),
        })
    }

    fn common(&mut self, place: &str, auth: &Auth, scripts: &Scripts, docs: &str) {
        if auth.sign_in().is_some() {
            self.context
                .left_out(place, "`sign-in`, so send that request first");
        }
        let fields = serde_json::to_value(auth).unwrap_or_default();
        for (key, value) in fields.as_object().into_iter().flatten() {
            let name = if Auth::is_credential_key(key) {
                "password"
            } else {
                ""
            };
            self.look_for_credential(place, name, value.as_str().unwrap_or_default());
        }
        for text in scripts.code().chain([docs]) {
            self.look_for_credential(place, "", text);
        }
        if scripts
            .code()
            .any(|code| code.contains("require('.") || code.contains("require(\"."))
        {
            self.context
                .left_out(place, "the files that a script requires");
        }
        if scripts
            .code()
            .any(|code| code.contains("'jetbrains-http-client'"))
        {
            self.context.left_out(
                place,
                "the `client` of a .http file's script, which fails without it",
            );
        }
    }

    fn variables(&mut self, place: &str, all: &[Variable], computed: &mut String) -> Vec<Variable> {
        let mut all = all.to_vec();
        for variable in &mut all {
            if variable.secret {
                variable.value.clear();
                self.secrets.insert(variable.name.clone());
            }
            if let Some(is_found) = self.blank.get_mut(&variable.name) {
                // That of a folder or request would beat the value that the reader gives it.
                (*is_found, variable.json, variable.fallback) = (true, false, true);
                variable.value.clear();
            }
            if !variable.value.is_empty() {
                self.context.with_values.insert(variable.name.clone());
            }
            self.look_for_credential(place, &variable.name, &variable.value);
            if !variable.json && variable.value.contains(['"', '\\', '\n', '&', '#']) {
                self.special.insert(variable.name.clone());
            }
            variable.value = self.context.template(place, &variable.value, computed);
        }
        all
    }

    /// Moves the variables that an environment overrides to the collection, where that holds too.
    fn without_weak(
        &mut self,
        place: &str,
        mut all: Vec<Variable>,
        are_weak: bool,
    ) -> Vec<Variable> {
        all.retain(|variable| {
            if !variable.enabled || !are_weak && !variable.fallback {
                return true;
            }
            let is_namesake = |it: &Variable| it.enabled && it.name == variable.name;
            let Some(at) = self.variables.iter().position(is_namesake) else {
                self.variables.push(variable.clone());
                return false;
            };
            if self.variables[at].value == variable.value
                || variable.fallback && at < self.own_variables
            {
                return false;
            }
            let remark = format!(
                "the variable `{}` now beats an environment's",
                variable.name
            );
            self.context.notes.add(place, remark);
            true
        });
        all
    }

    fn look_for_credential(&mut self, place: &str, name: &str, template: &str) {
        let is_literal = |text: &str| !has_token(text) && !is_placeholder(text);
        let found = if name.is_empty() {
            find_credentials(template)
                .into_iter()
                .any(|it| is_literal(&template[it.range]))
        } else {
            is_literal(template) && is_credential(name, template)
        };
        if found {
            let place = if place.is_empty() {
                "the workspace"
            } else {
                place
            };
            self.context.spells_out_credentials = true;
            self.context.notes.add(place, "a credential is spelled out, and so it is in the export; make it a secret before you share that");
        }
    }

    /// Our own requests escape a value for its place, and the other tools put it in as it is.
    fn note_escaping(&mut self, place: &str, request: &Request) {
        let json = match &request.kind {
            RequestKind::Http(Http {
                body:
                    Some(RequestBody::Text {
                        syntax: Syntax::Json,
                        text,
                    }),
                ..
            }) if self.context.format == Format::Postman => text,
            _ => "",
        };
        let query = request.url.split_once('?').unwrap_or_default().1;
        let mut used = [json, query]
            .into_iter()
            .flat_map(|it| Template::new(it).variables());
        let found = used.find(|name| self.special.contains(*name));
        if let Some(name) = found.filter(|_| !settings(request).contains_key("dialect")) {
            let remark = format!(
                "{} does not escape the value of `{name}` for its place",
                self.context.tool()
            );
            self.context.notes.add(place, remark);
        }
    }
}

fn named(name: String, path: &ItemPath) -> String {
    if name.trim().is_empty() {
        path.slug().to_owned()
    } else {
        name
    }
}

pub(super) fn has_header(request: &Request, name: &str) -> bool {
    let mut headers = request.headers.iter();
    headers.any(|it| it.enabled && it.name.eq_ignore_ascii_case(name))
}

/// The decoded fields of a form body, those that are switched off too. `None` for any other body,
/// and for a form that would not be the same once it is encoded again.
pub(super) fn form_fields(request: &Request) -> Option<Vec<Pair>> {
    let RequestKind::Http(Http {
        body:
            Some(RequestBody::Text {
                syntax: Syntax::Form,
                text,
            }),
        ..
    }) = &request.kind
    else {
        return None;
    };
    let decoded = |text: &str| {
        percent_decode_str(&text.replace('+', " "))
            .decode_utf8()
            .ok()
            .map(String::from)
    };
    let field = |field: &str| {
        let (name, value) = field.split_once('=')?;
        Some(Pair::new(decoded(name)?, decoded(value)?))
    };
    let on = text
        .split(['&', '\n'])
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .map(field);
    let off = request.disabled_form_fields.iter().map(|it| {
        Some(Pair {
            enabled: false,
            ..it.clone()
        })
    });
    on.chain(off).collect()
}
