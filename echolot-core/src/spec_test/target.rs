//! Where the requests go, and what they sign in with.

use std::collections::HashMap;
use std::sync::Arc;

use super::SpecTestError;
use super::case::Credentials;
use super::wire::Wire;
use crate::secret::is_credential_header;
use crate::send::{Engine, SendSpec};
use crate::spec::{Location, Operation, Parameter, SecurityKind, Spec};
use crate::template::{has_token, literal};
use crate::workspace::letters;
use crate::workspace::{
    Auth, Http, ItemPath, KeyPlace, Pair, Request, RequestBody, RequestKind, Syntax,
};

/// What stands for a credential in a request that must be refused.
pub(super) const MADE_UP: &str = "echolot-made-up";
/// What the gate knows all requests of a test by.
const SERIES: &str = "spec test";
/// Seconds of listening to a body that does not end.
const STREAM_SECONDS: f64 = 1.0;

/// What the requests of one operation take from the user.
#[derive(Debug, Clone, Default)]
pub(super) struct Access {
    pub auth: Auth,
    /// Templates.
    pub headers: Vec<Pair>,
}

impl Access {
    /// Whether the user gives this parameter, so that it is not generated.
    pub fn supplies(&self, parameter: &Parameter) -> bool {
        let is_named = |name: &str| name.eq_ignore_ascii_case(&parameter.name);
        let is_key = matches!(&self.auth, Auth::ApiKey { name, .. } if is_named(name));
        let has_header = |name: &str| {
            self.headers
                .iter()
                .any(|it| it.name.eq_ignore_ascii_case(name))
        };
        match parameter.location {
            Location::Header => {
                let framing = [
                    "authorization",
                    "content-length",
                    "transfer-encoding",
                    "host",
                    "cookie",
                ];
                is_key || has_header(&parameter.name) || framing.into_iter().any(is_named)
            }
            Location::Cookie => (self
                .headers
                .iter()
                .filter(|it| it.name.eq_ignore_ascii_case("cookie")))
            .flat_map(|it| it.value.split(';'))
            .any(|it| is_named(it.split('=').next().unwrap_or_default().trim())),
            Location::Query => is_key,
            _ => false,
        }
    }
}

pub(super) struct Target {
    pub engine: Engine,
    /// The template that addresses begin with.
    pub base: String,
    /// The folder that follows the spec, or the root.
    pub folder: ItemPath,
    pub environment: Option<String>,
    headers: Vec<Pair>,
    /// The auth of the folder, or else the nearest above it.
    auth: Auth,
    /// The saved requests, by operation.
    saved: HashMap<String, (ItemPath, Arc<Request>)>,
    pub notes: Vec<String>,
}

impl Target {
    pub fn new(
        engine: &Engine,
        spec: &Spec,
        base_url: Option<&str>,
        environment: Option<String>,
        headers: Vec<Pair>,
    ) -> Result<Self, SpecTestError> {
        let mut target = Self {
            engine: engine.clone(),
            base: String::new(),
            folder: ItemPath::root(),
            environment,
            headers,
            auth: engine.workspace().manifest()?.auth.clone(),
            saved: HashMap::new(),
            notes: Vec::new(),
        };
        if !engine.workspace().is_none() {
            target.read_folder(spec)?;
        }
        let base = match base_url.map(str::to_owned).or(target.base_variable(spec)?) {
            Some(base) => with_base_path(base, spec),
            None => {
                let server = spec.server().filter(|it| it.contains("://"));
                let server = server.ok_or(SpecTestError::NoAddress)?;
                target.distrust(spec, &server);
                literal(&server)
            }
        };
        target.base = base.trim().trim_end_matches('/').to_owned();
        Ok(target)
    }

    /// Finds the folder that follows the spec or a copy of it.
    fn read_folder(&mut self, spec: &Spec) -> Result<(), SpecTestError> {
        let workspace = self.engine.workspace();
        let items = workspace.walk(&ItemPath::root())?;
        let follows = |path: &ItemPath| {
            let name = workspace.folder(path).ok().and_then(|it| it.spec.clone());
            name.is_some_and(|name| {
                let is_copy = |text: String| text == spec.document().text();
                name == spec.document().name()
                    || workspace
                        .read_text(&name)
                        .ok()
                        .flatten()
                        .is_some_and(is_copy)
            })
        };
        let folders = items
            .iter()
            .filter(|it| it.is_folder())
            .map(|it| it.path.clone());
        let Some(folder) = folders.chain([ItemPath::root()]).find(follows) else {
            return Ok(());
        };
        let mut chain: Vec<ItemPath> = folder.ancestors().collect();
        chain.insert(0, folder.clone());
        for path in chain.iter().rev() {
            let auth = &workspace.folder(path)?.auth;
            if *auth != Auth::Inherit {
                self.auth = auth.clone();
            }
        }
        for item in items
            .iter()
            .filter(|it| !it.is_folder() && it.path.starts_with(&folder))
        {
            if let Ok(request) = workspace.request(&item.path)
                && let Some(operation) = request
                    .spec_operation
                    .as_ref()
                    .and_then(|it| spec.operation(it))
            {
                (self.saved.entry(operation.key())).or_insert((item.path.clone(), request));
            }
        }
        self.folder = folder;
        Ok(())
    }

    /// The variable that the spec's saved requests begin with, or else the workspace's address.
    fn base_variable(&self, spec: &Spec) -> Result<Option<String>, SpecTestError> {
        let mut saved = spec
            .operations()
            .iter()
            .filter_map(|it| Some((it, self.saved.get(&it.key())?)));
        let from_request = saved.find_map(|(operation, (_, request))| {
            let first = operation.path.split('{').next()?.trim_end_matches('/');
            let url = request.url.split('?').next()?;
            let end = if operation.path.contains('{') {
                url.rfind(&format!("{first}/{{{{"))?
            } else {
                url.rfind(first)?
            };
            Some(url[..end].to_owned()).filter(|base| !base.is_empty() && !first.is_empty())
        });
        let environment = self.engine.environment_or(self.environment.as_deref())?;
        let manifest = self.engine.workspace().manifest()?;
        let variables = environment
            .iter()
            .flat_map(|it| &it.variables)
            .chain(&manifest.variables);
        let mut names = variables.filter(|it| it.enabled).map(|it| &it.name);
        // In a workspace of several APIs, the variable may be the address of another.
        let is_only_api =
            crate::spec::Document::list(self.engine.workspace()).is_ok_and(|it| it.len() <= 1);
        let named = names
            .find(|name| is_only_api && ["baseurl", "apiurl", "base"].contains(&&*letters(name)));
        Ok(from_request.or(named.map(|name| format!("{{{{{name}}}}}"))))
    }

    /// A file from elsewhere does not get to say where the workspace's credentials go.
    fn distrust(&mut self, spec: &Spec, server: &str) {
        let host = url::Url::parse(server).ok();
        let is_local = matches!(
            host.as_ref().and_then(|it| it.host_str()),
            Some("localhost" | "127.0.0.1" | "[::1]")
        );
        let has_auth = !matches!(self.auth, Auth::Inherit | Auth::None);
        if has_auth && !is_local && !spec.document().lies_in(self.engine.workspace()) {
            self.auth = Auth::None;
            self.notes.push(format!(
                "The workspace's auth was not sent, as only the spec names {server}. Give it as the base URL to send the auth there."
            ));
        }
    }

    /// The headers that were given; then the auth of the operation's saved request, if its secrets
    /// have values; then that of the folder or workspace.
    pub fn access(&self, operation: &Operation) -> Access {
        let schemes = scheme_headers(operation);
        let is_auth = |it: &Pair| {
            it.name.eq_ignore_ascii_case("authorization")
                || schemes.contains(&it.name.to_lowercase())
        };
        let mut access = Access {
            auth: Auth::None,
            headers: self.headers.clone(),
        };
        if self.headers.iter().any(is_auth) {
            return access;
        }
        if let Some((path, request)) = self.saved.get(&operation.key())
            && let Ok(inherited) = self.engine.inherited(path)
        {
            let own = request
                .headers
                .iter()
                .filter(|it| it.enabled && is_auth(it));
            let saved = Access {
                auth: inherited.auth,
                headers: access.headers.iter().chain(own).cloned().collect(),
            };
            let request = self.request(operation, &saved, &Wire::default(), Credentials::Given);
            let job = self.engine.load(self.send_spec(request));
            if matches!(saved.auth, Auth::OAuth2(_)) || job.and_then(|it| it.curl(false)).is_ok() {
                return self.learnt(saved);
            }
        }
        if self.auth != Auth::Inherit {
            access.auth = self.auth.clone();
        }
        self.learnt(access)
    }

    /// Credentials that the user wrote out are masked from here on, whoever runs the test.
    fn learnt(&self, access: Access) -> Access {
        let table = serde_json::to_value(&access.auth).unwrap_or_default();
        for (key, value) in table.as_object().into_iter().flatten() {
            let value = value.as_str().unwrap_or_default();
            if Auth::is_credential_key(key)
                && value.len() >= crate::send::MIN_CREDENTIAL_LENGTH
                && !has_token(value)
            {
                self.engine.redactor().learn(key, value);
            }
        }
        access
    }

    /// The request that carries `wire`, all of which is data and none a template.
    pub fn request(
        &self,
        operation: &Operation,
        access: &Access,
        wire: &Wire,
        credentials: Credentials,
    ) -> Request {
        let mut request = Request::http(
            operation.key(),
            &operation.method,
            format!("{}{}", self.base, literal(&wire.target)),
        );
        let mut cookies = wire
            .cookies
            .iter()
            .map(|it| literal(it))
            .collect::<Vec<_>>();
        let schemes = scheme_headers(operation);
        let is_plain = |name: &str| {
            let is_declared =
                (operation.parameters.iter()).any(|it| it.name.eq_ignore_ascii_case(name));
            (is_declared || name.eq_ignore_ascii_case("host"))
                && !is_credential_header(name)
                && !schemes.contains(&name.to_lowercase())
        };
        for header in &access.headers {
            if credentials != Credentials::Given && !is_plain(&header.name) {
                continue;
            }
            if header.name.eq_ignore_ascii_case("cookie") {
                cookies.push(header.value.clone());
            } else {
                request.headers.push(header.clone());
            }
        }
        request.auth = match credentials {
            Credentials::Given => access.auth.clone(),
            Credentials::Absent => Auth::None,
            Credentials::MadeUp => made_up(operation, &mut cookies),
        };
        let own = wire.headers.iter();
        request
            .headers
            .extend(own.map(|(name, value)| Pair::new(literal(name), literal(value))));
        if !cookies.is_empty() {
            request
                .headers
                .push(Pair::new("Cookie", cookies.join("; ")));
        }
        if let Some((content_type, text)) = &wire.body {
            request
                .headers
                .retain(|it| !it.name.eq_ignore_ascii_case("content-type"));
            request
                .headers
                .push(Pair::new("Content-Type", literal(content_type)));
            let syntax = match Syntax::infer(Some(content_type), text) {
                Syntax::Json => Syntax::Json,
                _ => Syntax::Text,
            };
            request.kind = RequestKind::Http(Http {
                method: operation.method.clone(),
                body: Some(RequestBody::Text {
                    syntax,
                    text: literal(text),
                }),
            });
        }
        // The spec describes the redirect itself, and a session cookie would hide missing auth.
        request.settings.follow_redirects = false;
        request.settings.cookies = false;
        request.settings.stream_limit = Some(STREAM_SECONDS);
        request
    }

    pub fn send_spec(&self, request: Request) -> SendSpec {
        SendSpec::unsaved(request)
            .within(self.folder.clone())
            .generated(SERIES)
            .environment(self.environment.as_deref())
    }
}

/// An address that is only an origin gets the path of the spec's server.
fn with_base_path(base: String, spec: &Spec) -> String {
    let after_scheme = base.split_once("://").map_or(&*base, |(_, rest)| rest);
    if has_token(&base) || after_scheme.contains('/') {
        return base;
    }
    base + &literal(&spec.base_path())
}

/// The headers in which the operation's security schemes travel, in lower case.
pub(super) fn scheme_headers(operation: &Operation) -> Vec<String> {
    let header = |kind: &SecurityKind| match kind {
        SecurityKind::ApiKey {
            name,
            location: Location::Header,
        } => Some(name.to_lowercase()),
        SecurityKind::ApiKey {
            location: Location::Cookie,
            ..
        } => Some("cookie".to_owned()),
        _ => None,
    };
    let schemes = operation.security.iter().flatten();
    schemes.filter_map(|it| header(&it.kind)).collect()
}

/// Credentials of the operation's first scheme that belong to nobody, so that no account is locked.
fn made_up(operation: &Operation, cookies: &mut Vec<String>) -> Auth {
    let key = |name: &String, place| Auth::ApiKey {
        name: literal(name),
        value: MADE_UP.to_owned(),
        place,
    };
    match operation
        .security
        .iter()
        .flatten()
        .next()
        .map(|it| &it.kind)
    {
        Some(SecurityKind::Http(scheme)) if scheme == "basic" => Auth::Basic {
            username: MADE_UP.to_owned(),
            password: MADE_UP.to_owned(),
        },
        Some(SecurityKind::ApiKey { name, location }) => match location {
            Location::Cookie => {
                cookies.push(format!("{}={MADE_UP}", literal(name)));
                Auth::None
            }
            Location::Query => key(name, KeyPlace::Query),
            _ => key(name, KeyPlace::Header),
        },
        _ => Auth::bearer(MADE_UP),
    }
}
