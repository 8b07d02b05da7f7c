//! Where a workspace sends, and with which secrets, read from its files alone.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, TryLockError};

use echolot_policy::Host;
use serde::{Deserialize, Serialize};

use super::lineage::{Lineage, Phase, declared};
use super::{Engine, address, auth, lock};
use crate::effect::SecretUse;
use crate::secret::{Level, Secret};
use crate::template::variables_in;
use crate::workspace::{
    Auth, Content, Environment, Folder, ItemPath, McpServer, McpTarget, McpTransport, Request,
    RequestBody, RequestKind, Variable,
};

/// Stands for a token whose value the files do not fix. A host that holds it is no known host.
const UNFIXED: &str = "x--unfixed--x";
/// How many tokens may be filled in before an address has its host.
const MOST_TOKENS: usize = 32;

/// Something that a workspace's files say about hosts and secrets.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    /// A request, an MCP server or a variable names this host.
    Host {
        /// The host.
        host: Host,
        /// Whether it does so in a protected environment.
        protected: bool,
    },
    /// A request takes this secret to this host.
    Tie {
        /// The secret.
        secret: SecretUse,
        /// The host.
        host: Host,
    },
    /// This secret is declared.
    Secret(SecretUse),
    /// The environment with this slug is protected.
    ProtectedEnvironment(String),
    /// An MCP server is a program.
    Program {
        /// Its slug.
        server: String,
        /// A digest of its file, and of the command that this gives in each environment.
        version: String,
    },
}

impl Fact {
    /// The host that it is about, if any.
    pub fn host(&self) -> Option<&Host> {
        match self {
            Self::Host { host, .. } | Self::Tie { host, .. } => Some(host),
            Self::Secret(_) | Self::ProtectedEnvironment(_) | Self::Program { .. } => None,
        }
    }
}

/// What [`Engine::survey`] found.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// The facts.
    pub facts: BTreeSet<Fact>,
    /// The value of each declared secret that has one.
    pub values: Vec<(SecretUse, Secret)>,
}

/// Keeps a host among the session's own servers until it is dropped.
#[derive(Debug)]
pub struct Serving(Arc<Mutex<Vec<Host>>>, Host);

impl Drop for Serving {
    fn drop(&mut self) {
        let mut hosts = lock(&self.0);
        if let Some(index) = hosts.iter().position(|host| *host == self.1) {
            hosts.swap_remove(index);
        }
    }
}

impl Engine {
    /// Says that this session runs a server at `host`, such as a mock, which makes it a known host.
    #[must_use = "the host is known only while this value lives"]
    pub fn serving(&self, host: Host) -> Serving {
        lock(&self.shared.serving).push(host.clone());
        Serving(self.shared.serving.clone(), host)
    }

    /// Whether this session runs a server at `host`. `localhost` means `127.0.0.1` here.
    pub fn is_serving(&self, host: &Host) -> bool {
        let name = if host.name() == "localhost" {
            "127.0.0.1"
        } else {
            host.name()
        };
        lock(&self.shared.serving)
            .iter()
            .any(|own| own == host || (own.name(), own.port()) == (name, host.port()))
    }

    /// Like [`survey`](Self::survey), but if another thread is in this function, its result will do.
    /// A session begins with two threads that need one.
    pub fn shared_survey(&self) -> Survey {
        match self.shared.surveying.try_lock() {
            Ok(mut last) => {
                *last = self.survey();
                last.clone()
            }
            Err(TryLockError::WouldBlock) => lock(&self.shared.surveying).clone(),
            Err(TryLockError::Poisoned(_)) => self.survey(),
        }
    }

    /// Resolves every saved address in every environment. Values that this session captured play
    /// no part, and a file that is broken says nothing.
    pub fn survey(&self) -> Survey {
        let workspace = self.workspace();
        let Ok(manifest) = workspace.manifest() else {
            return Survey::default();
        };
        let slugs = workspace.environment_slugs().unwrap_or_default();
        let environments: Vec<_> = slugs
            .iter()
            .flat_map(|slug| workspace.environment(slug))
            .collect();
        let (mut folders, mut requests) = (HashMap::new(), Vec::new());
        folders.extend(
            workspace
                .folder(&ItemPath::root())
                .map(|root| (ItemPath::root(), root)),
        );
        for (item, content) in workspace.read_all(&ItemPath::root()).unwrap_or_default() {
            match content {
                Ok(Content::Folder(folder)) => _ = folders.insert(item.path, folder),
                Ok(Content::Request(request)) => requests.push((item.path, request)),
                Err(_) => {}
            }
        }

        let own = requests.iter().map(|(_, request)| &request.scripts);
        let scripts: Vec<_> = own.chain(folders.values().map(|it| &it.scripts)).collect();
        let code = scripts.iter().flat_map(|it| it.code());
        (self.shared.first_scripts).get_or_init(|| {
            code.map(|code| echolot_policy::Fingerprint::of([code]))
                .collect()
        });
        let assigned = scripts.iter().flat_map(|it| it.assigned_names());
        let captures = requests.iter().flat_map(|(_, request)| &request.captures);
        let mut surveyor = Surveyor {
            engine: self,
            environments: &environments,
            captured: captures
                .map(|capture| capture.variable.as_str())
                .chain(assigned)
                .collect(),
            hosts: HashMap::new(),
            survey: Survey::default(),
        };
        let bare = Lineage::unsaved(manifest.clone(), Arc::default(), None);
        let within = |paths: &mut dyn Iterator<Item = ItemPath>| -> Vec<(ItemPath, Arc<Folder>)> {
            paths
                .filter_map(|path| Some((path.clone(), folders.get(&path)?.clone())))
                .collect()
        };
        surveyor.variables(&bare, &Level::Workspace, &manifest.variables);
        for environment in &environments {
            let lineage = Lineage {
                environment: Some(environment.clone()),
                ..bare.clone()
            };
            surveyor.variables(
                &lineage,
                &Level::Environment(environment.slug.clone()),
                &environment.variables,
            );
            if environment.protected {
                surveyor
                    .survey
                    .facts
                    .insert(Fact::ProtectedEnvironment(environment.slug.clone()));
            }
        }
        for (path, folder) in &folders {
            let folders = within(&mut [path.clone()].into_iter().chain(path.ancestors()));
            let lineage = Lineage {
                folders,
                ..bare.clone()
            };
            surveyor.variables(
                &lineage,
                &Level::Folder(path.to_string()),
                &folder.variables,
            );
            folder
                .spec_url
                .iter()
                .for_each(|url| surveyor.address(&lineage, url, &[]));
        }
        for (path, request) in &requests {
            let (folders, request) = (within(&mut path.ancestors()), request.clone());
            surveyor.request(&Lineage {
                path: Some(path.clone()),
                request,
                folders,
                ..bare.clone()
            });
        }
        for slug in workspace.mcp_server_slugs().unwrap_or_default() {
            if let Ok(server) = workspace.mcp_server(&slug) {
                surveyor.mcp_server(&bare, &server, None);
                #[cfg(feature = "mcp")]
                surveyor.survey.facts.extend(self.program_fact(&server));
            }
        }
        surveyor.survey
    }
}

struct Surveyor<'a> {
    engine: &'a Engine,
    environments: &'a [Arc<Environment>],
    /// The variables that a request captures or a script sets. Any of them may come to hold a secret.
    captured: HashSet<&'a str>,
    /// The hosts of the starts of addresses, since most requests share a few.
    hosts: HashMap<String, Option<Host>>,
    survey: Survey,
}

impl Surveyor<'_> {
    fn request(&mut self, lineage: &Lineage) {
        let request = &lineage.request;
        let own = lineage
            .path
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        self.variables(lineage, &Level::Request(own), &request.variables);
        let named = self.scripts(lineage);
        if let RequestKind::Mcp(call) = &request.kind {
            if let Ok(server) = self.engine.workspace().mcp_server(&call.server) {
                let text = match &call.target {
                    McpTarget::Resource(uri) => uri,
                    _ => &call.arguments,
                };
                self.mcp_server(lineage, &server, Some(text));
            }
            return;
        }
        let mut texts = templates(request);
        texts.push(&named);
        match lineage.auth() {
            Auth::Basic { username, password } => texts.extend([&**username, password]),
            Auth::Bearer { token, prefix } => texts.extend([&**token, prefix]),
            Auth::ApiKey { name, value, .. } => texts.extend([&**name, value]),
            Auth::OAuth2(oauth) => {
                let rest = oauth.other.values().filter_map(|value| value.as_str());
                let credentials: Vec<_> = rest
                    .chain([&*oauth.client_id, &oauth.client_secret])
                    .collect();
                let others = ["refresh-url", "device-authorization-url"]
                    .map(|key| oauth.other.get(key)?.as_str());
                for url in others.into_iter().flatten().chain([&*oauth.token_url]) {
                    self.address(lineage, url, &credentials);
                }
                self.tie(lineage, &request.url, &[], Some(&auth::token_name(oauth)));
            }
            Auth::Other { fields, .. } => {
                texts.extend(fields.values().filter_map(|value| value.as_str()))
            }
            Auth::Inherit | Auth::None => {}
        }
        self.address(lineage, &request.url, &texts);
    }

    /// Ties the secrets of a server's file, and those in the text of a call, to that server.
    fn mcp_server(&mut self, lineage: &Lineage, server: &McpServer, call: Option<&str>) {
        let is_program = server.transport == McpTransport::Stdio;
        let pairs = match is_program {
            true => &server.environment,
            false => &server.headers,
        };
        let values = pairs.iter().filter(|it| it.enabled).map(|it| &*it.value);
        let mut texts: Vec<&str> = values.chain(call).collect();
        if !is_program {
            return self.address(lineage, &server.url, &texts);
        }
        texts.extend(server.arguments.iter().map(String::as_str));
        let names: Vec<&str> = texts.into_iter().flat_map(variables_in).collect();
        for lineage in self.in_each_environment(lineage) {
            for secret in self.secrets(&lineage, &names) {
                let host = Host::program(&server.slug);
                self.survey.facts.insert(Fact::Tie { secret, host });
            }
        }
    }

    /// The lineage as it is, and if it has no environment, in each one too.
    fn in_each_environment(&self, lineage: &Lineage) -> Vec<Lineage> {
        let others = self.environments.iter();
        let others = others.filter(|_| lineage.environment.is_none());
        let others = others.map(|environment| Lineage {
            environment: Some(environment.clone()),
            ..lineage.clone()
        });
        [lineage.clone()].into_iter().chain(others).collect()
    }

    /// Gives the variables that pre-request scripts name, as a template. A script that sends
    /// requests ties the variables that it names to the addresses that it names.
    fn scripts(&mut self, lineage: &Lineage) -> String {
        let mut for_request = String::new();
        for phase in [Phase::Pre, Phase::Test] {
            for (_, code) in lineage.scripts(phase) {
                let quoted = || code.split(['"', '\'', '`']);
                let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
                let is_variable = |name: &&str| !name.is_empty() && name.chars().all(is_name);
                let names: Vec<_> = quoted()
                    .chain(variables_in(code))
                    .filter(is_variable)
                    .collect();
                let tokens: String = names.iter().flat_map(|name| ["{{", name, "}}"]).collect();
                if code.contains("sendRequest") {
                    let values = names
                        .iter()
                        .filter_map(|name| Some(&*find(lineage, name)?.1.value));
                    let of_environments = self.environments.iter().flat_map(|it| &it.variables);
                    let varying = of_environments.filter(|it| {
                        is_web_address(&it.value) && quoted().any(|name| name == it.name)
                    });
                    let varying: Vec<_> =
                        varying.map(|it| format!("{{{{{}}}}}", it.name)).collect();
                    let fixed = quoted().chain(values).filter(|text| is_web_address(text));
                    for url in fixed.chain(varying.iter().map(String::as_str)) {
                        self.address(lineage, url, &[&tokens]);
                    }
                }
                for_request.extend((phase == Phase::Pre).then_some(tokens));
            }
        }
        for_request
    }

    /// Notes the secrets that `variables` declares, and the hosts of those that are addresses.
    fn variables(&mut self, lineage: &Lineage, level: &Level, variables: &[Variable]) {
        for variable in variables {
            if variable.secret {
                self.secret(level, &variable.name);
            } else if variable.enabled && is_web_address(&variable.value) {
                self.address(lineage, &variable.value, &[]);
            }
        }
    }

    fn secret(&mut self, level: &Level, name: &str) {
        let (secrets, workspace) = (self.engine.secrets(), self.engine.workspace().id());
        let own = secrets.get(workspace, level, name, None).ok();
        let mut values = vec![(slug_of(level), own.clone())];
        if slug_of(level).is_none() {
            for Environment { slug, .. } in self.environments.iter().map(|it| &**it) {
                let supplied = secrets.supplied(name, Some(slug)).map(|(value, _)| value);
                let own = own.as_ref().map(Secret::expose);
                values.extend(
                    supplied
                        .filter(|it| Some(it.expose()) != own)
                        .map(|it| (Some(slug.clone()), Some(it))),
                );
            }
        }
        for (environment, value) in values {
            let secret = SecretUse {
                name: name.to_owned(),
                environment,
            };
            self.survey
                .values
                .extend(value.map(|value| (secret.clone(), value)));
            self.survey.facts.insert(Fact::Secret(secret));
        }
    }

    /// Notes where `url` leads, in the lineage's environment or else in each and in none, and ties
    /// the secrets in it and in `texts` to that host.
    fn address(&mut self, lineage: &Lineage, url: &str, texts: &[&str]) {
        self.tie(lineage, url, texts, None);
    }

    /// Like [`address`](Self::address), and ties the OAuth token of this name too.
    fn tie(&mut self, lineage: &Lineage, url: &str, texts: &[&str], token: Option<&str>) {
        let names: Vec<&str> = texts
            .iter()
            .chain([&url])
            .flat_map(|text| variables_in(text))
            .collect();
        for lineage in self.in_each_environment(lineage) {
            let Some(host) = self.host(&lineage, url) else {
                continue;
            };
            let token = token.map(|name| SecretUse {
                name: name.to_owned(),
                environment: lineage.environment_slug(),
            });
            for secret in self.secrets(&lineage, &names).into_iter().chain(token) {
                self.survey.facts.insert(Fact::Tie {
                    secret,
                    host: host.clone(),
                });
            }
            let protected = lineage.environment.as_ref().is_some_and(|it| it.protected);
            self.survey.facts.insert(Fact::Host { host, protected });
        }
    }

    /// The secrets behind these variables, each as a value of the environment and, unless it is
    /// declared there, as one of no environment too.
    fn secrets<'a>(&self, lineage: &'a Lineage, names: &[&'a str]) -> Vec<SecretUse> {
        let (mut open, mut seen, mut secrets) = (names.to_vec(), HashSet::new(), Vec::new());
        while let Some(name) = open.pop() {
            if !seen.insert(name) {
                continue;
            }
            let found = find(lineage, name);
            if found.as_ref().is_some_and(|(_, it)| it.secret) || self.captured.contains(name) {
                let declared_in = found
                    .as_ref()
                    .map_or(lineage.environment_slug(), |(level, _)| slug_of(level));
                let environments = [lineage.environment_slug(), declared_in];
                secrets.extend(environments.map(|environment| SecretUse {
                    name: name.to_owned(),
                    environment,
                }));
            }
            open.extend(
                found
                    .iter()
                    .flat_map(|(_, variable)| variables_in(&variable.value)),
            );
        }
        secrets
    }

    /// Fills in variables only as far as the host, so that a gap in the path does not matter.
    fn host(&mut self, lineage: &Lineage, url: &str) -> Option<Host> {
        let mut text = url.trim().to_owned();
        for _ in 0..MOST_TOKENS {
            let (head, token) = text
                .split_once("{{")
                .map_or((&*text, None), |(head, rest)| (head, rest.split_once("}}")));
            let start = head.find("://").map_or(0, |scheme| scheme + 3);
            let end = head[start..].find(['/', '?', '#']).map(|end| start + end);
            let Some((name, rest)) = token.filter(|_| end.is_none()) else {
                let origin = &text[..end.unwrap_or(text.len())];
                return self
                    .hosts
                    .entry(origin.to_owned())
                    .or_insert_with(|| host_of(origin))
                    .clone();
            };
            // A secret can name a host only on its own. What stands beside it would be part of the
            // host in one session and not in another, as the secret has a value or none.
            let stands_alone =
                start == head.len() && (rest.is_empty() || rest.starts_with(['/', '?']));
            let value =
                find(lineage, name.trim()).and_then(|(level, variable)| match variable.secret {
                    false => Some(variable.value.clone()),
                    true if stands_alone => {
                        let (workspace, environment) =
                            (self.engine.workspace().id(), lineage.environment_slug());
                        let value = self.engine.secrets().get(
                            workspace,
                            &level,
                            &variable.name,
                            environment.as_deref(),
                        );
                        Some(value.ok()?.expose().to_owned())
                    }
                    true => None,
                });
            text = format!("{head}{}{rest}", value.as_deref().unwrap_or(UNFIXED));
        }
        None
    }
}

fn find<'a>(lineage: &'a Lineage, name: &str) -> Option<(Level, &'a Variable)> {
    lineage
        .levels()
        .find_map(|(level, variables)| Some((level, declared(variables, name)?)))
}

fn slug_of(level: &Level) -> Option<String> {
    match level {
        Level::Environment(slug) => Some(slug.clone()),
        _ => None,
    }
}

fn is_web_address(text: &str) -> bool {
    let scheme = text
        .trim_start()
        .split_once("://")
        .map_or("", |(scheme, _)| scheme);
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

/// The host, if it is one that can be stored and shown.
fn host_of(origin: &str) -> Option<Host> {
    let host = address::host(&address::parse(origin).ok()?);
    host.to_string()
        .parse()
        .ok()
        .filter(|_| !host.name().contains(UNFIXED))
}

/// The texts of a request in which a secret can stand, apart from its address and auth.
fn templates(request: &Request) -> Vec<&str> {
    let headers = request.headers.iter().filter(|header| header.enabled);
    let mut texts: Vec<&str> = headers.map(|header| &*header.value).collect();
    match &request.kind {
        RequestKind::Http(http) => match &http.body {
            Some(RequestBody::Text { text, .. }) => texts.push(text),
            Some(RequestBody::Multipart(parts)) => {
                texts.extend(
                    parts
                        .iter()
                        .filter(|part| part.enabled)
                        .map(|part| &*part.value),
                );
            }
            Some(RequestBody::File { .. }) | None => {}
        },
        RequestKind::GraphQl(graphql) => texts.extend([&*graphql.query, &graphql.variables]),
        RequestKind::Mcp(_) | RequestKind::Other(_) => {}
    }
    texts
}
