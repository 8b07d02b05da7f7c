//! One pass over a workspace's models, which collects the facts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use echolot_policy::{Fingerprint, Host};

use super::addresses::{self, Declaration, HOST_ENDS, PATH_ENDS, find, host_of, is_web_address};
use super::texts::{
    Reference, auth_templates, client_templates, reached, references, selects_credential,
    server_templates, templates, written_credentials,
};
use super::written::{Field, MIN_LITERAL, recognized_in, spelled_out};
use super::{Contents, Endpoint, WorkspaceFact, WorkspaceIndex};
use crate::effect::SecretUse;
use crate::graphql::is_graphql;
use crate::resolved::{Phase, ResolvedRequest};
use crate::secret::{Level, Secret, Secrets, is_credential, is_credential_name};
use crate::template::variables_in;
use crate::workspace::{
    Auth, Folder, ItemPath, Manifest, McpServer, McpTransport, OAuth2, RequestKind, Variable,
    Workspace,
};

pub(super) struct Indexer<'a> {
    workspace: &'a Workspace,
    secrets: &'a Secrets,
    contents: &'a Contents,
    /// The variables that a request captures or a script sets, with a digest of each capture.
    captured: HashMap<&'a str, Vec<String>>,
    /// The requests that `$response…` values name, by the text that names them.
    responses: HashMap<String, Option<ItemPath>>,
    /// The names that take values from responses, and are known to hold credentials.
    credentials: HashSet<String>,
    /// The hosts of the starts of addresses, since most requests share a few.
    hosts: HashMap<String, Option<Host>>,

    /// Digests of the entries of `index.placed`.
    placed: HashSet<Fingerprint>,
    index: WorkspaceIndex,
}

impl<'a> Indexer<'a> {
    pub fn new(workspace: &'a Workspace, secrets: &'a Secrets, contents: &'a Contents) -> Self {
        let assigned = contents.scripts().flat_map(|it| it.assigned_names());
        let mut captured: HashMap<_, _> = assigned.map(|name| (name, Vec::new())).collect();
        let mut credentials = HashSet::new();
        for request in contents.requests.values() {
            for capture in &request.captures {
                let source = Fingerprint::of([&request.url, &capture.path]);
                let sources = captured.entry(&*capture.variable).or_default();
                sources.push(format!("{source:.16}"));
                if capture.secret || selects_credential(&capture.path) {
                    credentials.insert(capture.variable.clone());
                }
            }
        }
        Self {
            workspace,
            secrets,
            contents,
            captured,
            credentials,
            responses: HashMap::new(),
            hosts: HashMap::new(),

            placed: HashSet::new(),
            index: WorkspaceIndex::default(),
        }
    }

    pub fn index(mut self, manifest: &Arc<Manifest>) -> WorkspaceIndex {
        let contents = self.contents;
        let bare = ResolvedRequest::unsaved(manifest.clone(), Arc::default(), None);
        let fields = contents.credential_fields();
        self.index.credential_variables = contents.credential_variables(&fields);
        self.literals(Vec::new(), &fields);
        self.variables(&bare, &Level::Workspace, &manifest.variables);
        self.network(&bare);
        for (slug, environment) in &contents.environments {
            let resolved = ResolvedRequest {
                environment: Some(environment.clone()),
                ..bare.clone()
            };
            let level = Level::Environment(slug.clone());
            self.variables(&resolved, &level, &environment.variables);
            if environment.protected {
                self.add(WorkspaceFact::ProtectedEnvironment(slug.clone()));
            }
        }
        for (path, folder) in &contents.folders {
            let resolved = ResolvedRequest {
                folders: self.folders([path.clone()].into_iter().chain(path.ancestors())),
                ..bare.clone()
            };
            let level = Level::Folder(path.to_string());
            self.variables(&resolved, &level, &folder.variables);
            if let Some(url) = &folder.spec_url {
                self.address(&resolved, url, &[]);
            }
        }
        let mut requests = Vec::new();
        for (path, request) in &contents.requests {
            let resolved = ResolvedRequest {
                path: Some(path.clone()),
                request: request.clone(),
                folders: self.folders(path.ancestors()),
                ..bare.clone()
            };
            let mut alike = contents.alike.get(path).map_or(&[][..], Vec::as_slice);
            if !alike.is_empty() && !self.start_fixes_host(&resolved) {
                for (path, request) in alike.iter().zip(self.workspace.requests(alike)) {
                    let path = Some(path.clone());
                    requests.extend(request.map(|request| {
                        (
                            ResolvedRequest {
                                path,
                                request,
                                ..resolved.clone()
                            },
                            &[][..],
                        )
                    }));
                }
                alike = &[];
            }
            requests.push((resolved, alike));
        }
        requests.iter().for_each(|(it, _)| self.request(it));
        for server in contents.servers.values() {
            self.mcp_server(&bare, server, &[]);
            self.program(&bare, server);
        }
        let flows = contents.flows.keys().cloned().map(WorkspaceFact::Flow);
        self.index.facts.extend(flows);
        self.sources(&requests);
        self.index
    }

    fn add(&mut self, fact: WorkspaceFact) {
        self.index.facts.insert(fact);
    }

    fn folders(&self, paths: impl Iterator<Item = ItemPath>) -> Vec<(ItemPath, Arc<Folder>)> {
        let folder = |path| Some((self.contents.folders.get(&path)?.clone(), path));
        let found = paths.filter_map(folder);
        found.map(|(folder, path)| (path, folder)).collect()
    }

    /// The request as it is, and if it has no environment, in each one too.
    fn in_each_environment(&self, resolved: &ResolvedRequest) -> Vec<ResolvedRequest> {
        let others = self.contents.environments.values();
        let others = others.filter(|_| resolved.environment.is_none());
        let others = others.map(|environment| ResolvedRequest {
            environment: Some(environment.clone()),
            ..resolved.clone()
        });
        [resolved.clone()].into_iter().chain(others).collect()
    }

    /// All that this reads of a plain HTTP request must be in `likeness` of [`groups`](super::groups).
    fn request(&mut self, resolved: &ResolvedRequest) {
        let request = &resolved.request;
        let own = resolved.path.iter().map(ItemPath::as_str).collect();
        self.variables(resolved, &Level::Request(own), &request.variables);
        let named = self.scripts(resolved);
        let mut texts = templates(request);
        if let RequestKind::Mcp(call) = &request.kind {
            let servers = &self.contents.servers;
            let by_name = || self.workspace.mcp_server(&call.server).ok();
            if let Some(server) = servers.get(&call.server).cloned().or_else(by_name) {
                self.mcp_server(resolved, &server, &texts);
            }
            return;
        }
        let mut fields = Field::of_auth(resolved.auth());
        if let Auth::OAuth2(oauth) = resolved.auth() {
            self.oauth(resolved, oauth, &std::mem::take(&mut fields));
        }
        fields.extend(Field::of_address(&request.url));
        if is_graphql(request) {
            self.endpoints(resolved, &request.url, WorkspaceFact::GraphQlEndpoint);
        }
        let mut recognized = recognized_in(&request.headers, &request.url);
        recognized.extend(written_credentials(resolved, &texts));
        let literals = self.literals(recognized, &fields);
        texts.extend(auth_templates(resolved.auth()));
        texts.push(&named);
        self.tie(resolved, &request.url, &texts, |_| literals.clone());
    }

    /// Whether every address that starts as this one does has its host.
    fn start_fixes_host(&self, resolved: &ResolvedRequest) -> bool {
        let start = addresses::start_of(&resolved.request.url);
        // The slash may stand inside a token, or complete a scheme that a variable begins.
        let fixes_host = |resolved: &ResolvedRequest| {
            let origin =
                |rest| self.filled(resolved, &format!("{start}{rest}"), HOST_ENDS, |_, _| {});
            origin("a") == origin("/b")
        };
        let cuts_token = start.rfind("{{") > start.rfind("}}");
        !start.ends_with('/')
            || !cuts_token && self.in_each_environment(resolved).iter().all(fixes_host)
    }

    fn oauth(&mut self, resolved: &ResolvedRequest, oauth: &OAuth2, fields: &[Field<'_>]) {
        let literals = self.literals(Vec::new(), fields);
        let other = |key| oauth.other.get(key)?.as_str();
        let client = client_templates(resolved.auth(), oauth);
        let others = ["refresh-url", "device-authorization-url"].map(other);
        for url in others.into_iter().flatten().chain([&*oauth.token_url]) {
            self.tie(resolved, url, &client, |_| literals.clone());
            self.endpoints(resolved, url, WorkspaceFact::TokenEndpoint);
        }
        if let Some(url) = other("authorization-url") {
            self.address(resolved, url, &client);
        }
        self.tie(resolved, &resolved.request.url, &[], |resolved| {
            let (name, environment) = (
                SecretUse::token_name(&oauth.token_url),
                resolved.environment_slug(),
            );
            vec![SecretUse { name, environment }]
        });
    }

    /// The credentials that are `recognized`, and those that `fields` spell out.
    fn literals(
        &mut self,
        recognized: Vec<(String, &str)>,
        fields: &[Field<'_>],
    ) -> Vec<SecretUse> {
        let mut secrets = Vec::new();
        for (name, value) in recognized {
            secrets.push(self.literal(self.name_after(&name, value), None, value));
        }
        for field in fields {
            for value in field.values() {
                let secret = self.literal(self.name_after(field.owner, &value), None, &value);
                self.place(&secret, field.name, &value);
                secrets.push(secret);
            }
        }
        secrets
    }

    /// A credential is named after its value, so that it stays the same secret wherever it is moved
    /// or copied. An agent sees that name, so a short value must not be guessed from it.
    fn name_after(&self, name: &str, value: &str) -> String {
        let salt = (value.len() < MIN_LITERAL).then(|| self.workspace.id());
        let digest = Fingerprint::of([value].into_iter().chain(salt));
        format!("{name} {digest:.6}")
    }

    fn place(&mut self, secret: &SecretUse, name: &str, value: &str) {
        let digest = Fingerprint::of([&secret.name, name, value]);
        if self.placed.insert(digest) {
            let value = value.to_owned().into();
            (self.index.placed).push((secret.clone(), name.to_owned(), value));
        }
    }

    /// Whether the place of a credential names this plain variable, and it holds the value itself.
    fn is_placed(&self, variable: &Variable) -> bool {
        !variable.secret
            && self.index.credential_variables.contains(&variable.name)
            && !variable.value.contains("://")
            && spelled_out(&variable.value).next().is_some()
    }

    fn is_plain_credential(&self, variable: &Variable) -> bool {
        self.is_placed(variable)
            || !variable.secret && is_credential(&variable.name, &variable.value)
    }

    fn literal(&mut self, name: String, environment: Option<String>, value: &str) -> SecretUse {
        let secret = SecretUse { name, environment };
        let is_new = self
            .index
            .facts
            .insert(WorkspaceFact::Secret(secret.clone()));
        let same = |(it, known): &(SecretUse, Secret)| *it == secret && known.expose() == value;
        if is_new || !self.index.literals.iter().any(same) {
            let value = value.to_owned().into();
            self.index.literals.push((secret.clone(), value));
        }
        secret
    }

    /// Ties the secrets of the proxy and of certificates to those, so that they go to no API.
    fn network(&mut self, resolved: &ResolvedRequest) {
        let manifest = &resolved.manifest;
        let proxy = manifest.proxy.iter().map(|proxy| {
            let texts = vec![&*proxy.url, &proxy.username, &proxy.password];
            (Host::new("proxy.invalid", 0), texts)
        });
        let certificates = manifest.certificates.iter();
        let certificates =
            certificates.map(|it| (Host::new("certificate.invalid", 0), vec![&*it.passphrase]));
        for (host, texts) in proxy.chain(certificates) {
            self.tie_to(resolved, &host, texts);
        }
        for secret in self.literals(Vec::new(), &Field::of_network(manifest)) {
            let host = Host::new("proxy.invalid", 0);
            self.add(WorkspaceFact::Tie { secret, host });
        }
    }

    /// Ties the secrets of a server's file, and those in the texts of a call, to that server.
    fn mcp_server(&mut self, resolved: &ResolvedRequest, server: &McpServer, call: &[&str]) {
        let mut texts = server_templates(server);
        texts.extend(call);
        match server.transport {
            McpTransport::Stdio => self.tie_to(resolved, &Host::program(&server.slug), texts),
            McpTransport::Http => {
                let recognized = recognized_in(&server.headers, &server.url);
                let literals = self.literals(recognized, &Field::of_server(server));
                self.tie(resolved, &server.url, &texts, |_| literals.clone());
            }
        }
    }

    fn program(&mut self, resolved: &ResolvedRequest, server: &McpServer) {
        if server.transport != McpTransport::Stdio {
            return;
        }
        let mut parts = vec![serde_json::to_string(server).unwrap_or_default()];
        let used = references(server_templates(server));
        for resolved in self.in_each_environment(resolved) {
            let reached = reached(&resolved, &used).into_iter();
            parts.extend(reached.filter_map(|(_, found)| Some(found?.1.value.clone())));
        }
        // An environment that gives the same command as another changes nothing.
        parts.sort();
        parts.dedup();
        self.add(WorkspaceFact::Program {
            server: server.slug.clone(),
            version: format!("{:.16}", Fingerprint::of(parts)),
        });
    }

    /// Gives the variables that pre-request scripts name, as a template. A script that sends
    /// requests ties the variables that it names to the addresses that it names.
    fn scripts(&mut self, resolved: &ResolvedRequest) -> String {
        let mut for_request = String::new();
        for phase in [Phase::Pre, Phase::Test] {
            for (_, code) in resolved.scripts(phase) {
                let quoted = || code.split(['"', '\'', '`']);
                let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
                let is_variable = |name: &&str| !name.is_empty() && name.chars().all(is_name);
                let names: Vec<_> = quoted()
                    .chain(variables_in(code))
                    .filter(is_variable)
                    .collect();
                let tokens: String = names.iter().flat_map(|name| ["{{", name, "}}"]).collect();
                if code.contains("sendRequest") {
                    let environments = self.contents.environments.values();
                    let of_environments = environments.flat_map(|it| &it.variables);
                    let own = names
                        .iter()
                        .filter_map(|name| Some(find(resolved, name)?.1));
                    let addresses = of_environments.chain(own).filter(|it| {
                        is_web_address(&it.value) && names.contains(&it.name.as_str())
                    });
                    let varying: Vec<_> =
                        addresses.map(|it| format!("{{{{{}}}}}", it.name)).collect();
                    let fixed = quoted().filter(|text| is_web_address(text));
                    for url in fixed.chain(varying.iter().map(String::as_str)) {
                        self.address(resolved, url, &[&tokens]);
                    }
                }
                for_request.extend((phase == Phase::Pre).then_some(tokens));
            }
        }
        for_request
    }

    /// Notes the secrets that `variables` declares, and the hosts of those that are addresses.
    fn variables(&mut self, resolved: &ResolvedRequest, level: &Level, variables: &[Variable]) {
        for variable in variables {
            let Variable { name, value, .. } = variable;
            if variable.secret {
                self.index.declared.push((level.clone(), name.clone()));
                self.secret(resolved, level, name);
            } else if self.is_plain_credential(variable) {
                self.literal(name.clone(), slug_of(level), value);
                if self.is_placed(variable) {
                    // By this fact the marks tell whose the value is.
                    let (fact, environment) = (self.name_after(name, value), None);
                    let secret = SecretUse {
                        name: fact,
                        environment,
                    };
                    self.add(WorkspaceFact::Secret(secret.clone()));
                    spelled_out(value).for_each(|part| self.place(&secret, name, part));
                }
            }
            let is_address = is_web_address(value)
                || addresses::has_host_and_port(value) && !self.is_plain_credential(variable);
            if !variable.secret && variable.enabled && is_address {
                self.address(resolved, &format!("{{{{{name}}}}}"), &[]);
            }
        }
    }

    fn secret_value(&self, level: &Level, name: &str, environment: Option<&str>) -> Option<Secret> {
        let mut new = self.contents.new_secrets.iter();
        let new = new.find(|(at, named, _)| at == level && named == name);
        let (secrets, workspace) = (self.secrets, self.workspace.id());
        new.map(|(.., value)| value.clone())
            .or_else(|| secrets.get(workspace, level, name, environment).ok())
    }

    fn secret(&mut self, resolved: &ResolvedRequest, level: &Level, name: &str) {
        let own = self.secret_value(level, name, None);
        let mut values = vec![(slug_of(level), own.clone())];
        if slug_of(level).is_none() {
            for slug in self.contents.environments.keys() {
                let supplied = self.secrets.supplied(name, Some(slug));
                let own = own.as_ref().map(Secret::expose);
                let other = supplied.filter(|(it, _)| Some(it.expose()) != own);
                values.extend(other.map(|(it, _)| (Some(slug.clone()), Some(it))));
            }
        }
        for (environment, value) in values {
            let name = name.to_owned();
            let secret = SecretUse { name, environment };
            self.add(WorkspaceFact::Secret(secret.clone()));
            let Some(value) = value else { continue };
            if is_web_address(value.expose()) {
                self.index.secret_hosts.extend(host_of(value.expose()));
                self.address(resolved, &format!("{{{{{}}}}}", secret.name), &[]);
            }
            self.index.values.push((secret, value));
        }
    }

    /// Notes where `url` leads, in the request's environment or else in each and in none, and ties
    /// the secrets in it and in `texts` to that host.
    fn address(&mut self, resolved: &ResolvedRequest, url: &str, texts: &[&str]) {
        self.tie(resolved, url, texts, |_| Vec::new());
    }

    /// Like [`address`](Self::address), and ties `more` secrets too.
    fn tie(
        &mut self,
        resolved: &ResolvedRequest,
        url: &str,
        texts: &[&str],
        more: impl Fn(&ResolvedRequest) -> Vec<SecretUse>,
    ) {
        let used = references(texts.iter().copied().chain([url]));
        for resolved in self.in_each_environment(resolved) {
            let Some(host) = self.host(&resolved, url) else {
                continue;
            };
            let secrets = self.secrets(&resolved, &used).into_iter();
            for secret in secrets.chain(more(&resolved)) {
                let host = host.clone();
                self.add(WorkspaceFact::Tie { secret, host });
            }
        }
    }

    fn tie_to(&mut self, resolved: &ResolvedRequest, host: &Host, texts: Vec<&str>) {
        let used = references(texts);
        for resolved in self.in_each_environment(resolved) {
            for secret in self.secrets(&resolved, &used) {
                let host = host.clone();
                self.add(WorkspaceFact::Tie { secret, host });
            }
        }
    }

    /// The secrets behind these references, each as a value of the environment and, unless it is
    /// declared there, as one of no environment too.
    fn secrets(&mut self, resolved: &ResolvedRequest, used: &[Reference<'_>]) -> Vec<SecretUse> {
        let mut secrets = Vec::new();
        for (reference, found) in reached(resolved, used) {
            let address = found
                .iter()
                .filter_map(|(_, it)| Field::of_address(&it.value));
            secrets.extend(self.literals(Vec::new(), &Vec::from_iter(address)));
            let is_secret = |(_, it): &Declaration<'_>| it.secret || self.is_plain_credential(it);
            let name = match reference {
                Reference::Variable(name)
                    if self.captured.contains_key(name)
                        || found.as_ref().is_some_and(is_secret) =>
                {
                    name.to_owned()
                }
                Reference::Variable(_) => continue,
                Reference::Response(request, selector) => self.response(request, selector),
            };
            let own = resolved.environment_slug();
            let declared_in = found.map_or_else(|| own.clone(), |(level, _)| slug_of(&level));
            secrets.extend([own, declared_in].map(|environment| SecretUse {
                name: name.clone(),
                environment,
            }));
        }
        secrets
    }

    /// The name under which values from the response of `request` count as a secret.
    fn response(&mut self, request: &str, selector: &str) -> String {
        let (contents, workspace) = (self.contents, self.workspace);
        let path = self.responses.entry(request.to_owned()).or_insert_with(|| {
            let path = ItemPath::new(request).ok();
            let path = path.filter(|path| contents.requests.contains_key(path));
            path.or_else(|| workspace.locate_request(request).ok())
        });
        let name = SecretUse::response_name(path.as_ref().map_or(request, ItemPath::as_str));
        if selects_credential(selector) {
            self.credentials.insert(name.clone());
        }
        name
    }

    fn filled<'l>(
        &self,
        resolved: &'l ResolvedRequest,
        url: &str,
        ends: &[char],
        used: impl FnMut(&str, Option<&Declaration<'l>>),
    ) -> Option<String> {
        let secret = |(level, variable): &Declaration<'l>| {
            let environment = resolved.environment_slug();
            let value = self.secret_value(level, &variable.name, environment.as_deref())?;
            Some(value.expose().to_owned())
        };
        addresses::fill(resolved, url, ends, secret, used)
    }

    /// Notes the host of `url` in the request's environment, and gives it.
    fn host(&mut self, resolved: &ResolvedRequest, url: &str) -> Option<Host> {
        let (mut by_environment, mut by_secret, mut tokens) = (false, false, Vec::new());
        let origin = self.filled(resolved, url, HOST_ENDS, |token, found| {
            if let Some((level, variable)) = found {
                by_environment |= matches!(level, Level::Environment(_));
                by_secret |= variable.secret;
            }
            tokens.push(token.to_owned());
        });
        let host = origin.clone().and_then(|origin| {
            let known = self.hosts.entry(origin);
            known.or_insert_with_key(|origin| host_of(origin)).clone()
        });
        if host.is_none() && origin.as_deref().is_none_or(addresses::is_partly_fixed) {
            // A secret's value is no part of the mark.
            let fixed = origin
                .filter(|_| !by_secret)
                .unwrap_or_else(|| tokens.concat());
            self.add(WorkspaceFact::ComputedHost {
                token: tokens.last().cloned().unwrap_or_default(),
                source: format!("{:.16}", Fingerprint::of([fixed])),
            });
        }
        for token in tokens {
            let dynamic = token.starts_with('$').then(String::new);
            let captures = self.captured.get(&*token).into_iter().flatten().cloned();
            let computed = captures
                .chain(dynamic)
                .map(|source| WorkspaceFact::ComputedHost {
                    token: token.clone(),
                    source,
                });
            self.index.facts.extend(computed);
            self.index.host_variables.insert(token);
        }
        let host = host?;
        let named_by = resolved.environment.as_ref().filter(|_| by_environment);
        let protected = named_by.is_some_and(|environment| environment.protected);
        if named_by.is_some() && !protected {
            self.add(WorkspaceFact::UnprotectedHost(host.clone()));
        }
        if by_secret {
            self.index.secret_hosts.insert(host.clone());
        }
        let known = host.clone();
        self.add(WorkspaceFact::Host { host, protected });
        Some(known)
    }

    fn endpoints(
        &mut self,
        resolved: &ResolvedRequest,
        url: &str,
        fact: fn(Endpoint) -> WorkspaceFact,
    ) {
        for resolved in self.in_each_environment(resolved) {
            let url = self.filled(&resolved, url, PATH_ENDS, |_, _| {});
            let endpoint = url.as_deref().and_then(Endpoint::of);
            self.index.facts.extend(endpoint.map(fact));
        }
    }

    /// Notes which hosts the values of captures and `$response…` values come from.
    fn sources(&mut self, requests: &[(ResolvedRequest, &[ItemPath])]) {
        let referred: HashSet<_> = self.responses.values().flatten().cloned().collect();
        for (resolved, alike) in requests {
            let request = &resolved.request;
            let captures = request.captures.iter().map(|it| &*it.variable);
            let names = captures.chain(request.scripts.assigned_names());
            let paths = resolved
                .path
                .iter()
                .chain(*alike)
                .filter(|it| referred.contains(it));
            let response = paths.map(|path| SecretUse::response_name(path.as_str()));
            for name in names.map(str::to_owned).chain(response) {
                for resolved in self.in_each_environment(resolved) {
                    let host = self.host(&resolved, &request.url);
                    let source = host.map(|host| (name.clone(), host));
                    self.index.sources.extend(source);
                }
            }
        }
        let declared = self.index.facts.iter().filter_map(|fact| match fact {
            WorkspaceFact::Secret(secret) => Some(secret.name.clone()),
            _ => None,
        });
        self.credentials.extend(declared);
        let captured = self.captured.keys().filter(|it| !is_credential_name(it));
        let responses = referred.iter().map(ItemPath::as_str);
        let names = captured.map(|name| (*name).to_owned());
        let names = names.chain(responses.map(SecretUse::response_name));
        self.index.plain_captures = names.filter(|it| !self.credentials.contains(it)).collect();
    }
}

fn slug_of(level: &Level) -> Option<String> {
    match level {
        Level::Environment(slug) => Some(slug.clone()),
        _ => None,
    }
}
