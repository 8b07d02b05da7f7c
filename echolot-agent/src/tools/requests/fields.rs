//! The parts of a request that `send_request`, `create_request` and `update_request` all take.

use echolot_core::items::{auth_of, set_body};
use echolot_core::template::Template;
use echolot_core::tool::{JsonText, ToolError};
use echolot_core::workspace::{
    Auth, Capture, GraphQl, HttpVersion, Item, ItemKind, ItemPath, Pair, Part, Request,
    RequestBody, RequestKind, Settings, Syntax, WorkspaceReader,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::checks::{CheckArgs, set_captures, set_checks};
use super::protocols::{self, ProtocolArgs};
use crate::tools::saved::{AuthArgs, View, header_auth};

/// Declares a struct with its own fields and the shared ones. Flattening would not do: it reads a
/// body through a buffer that loses the digits of its numbers.
macro_rules! arguments {
    ($(#[$outer:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* }) => {
        #[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
        $(#[$outer])*
        pub(crate) struct $name {
            $($(#[$meta])* $field: $type,)*
            /// Default GET, or POST with a body. Also WS, SIO, MQTT, pkg.Service/Method; GRPC lists those
            method: Option<String>,
            /// {name, value}
            #[schemars(extend("brief" = true))]
            headers: Option<Vec<echolot_core::workspace::Pair>>,
            /// Text or JSON
            body: Option<echolot_core::tool::JsonText>,
            /// {name, value or file}
            #[schemars(extend("brief" = true))]
            form: Option<Vec<super::fields::FormField>>,
            /// A path, as the body
            file: Option<String>,
            /// WS: text. Socket.IO: event JSON (event? asks for an ack). MQTT: subscribe FILTER, or publish TOPIC [qos=1] [retain=true] PAYLOAD
            messages: Option<Vec<echolot_core::tool::JsonText>>,
            /// subprotocols; namespace, socket-auth; connection-params; proto
            #[schemars(extend("brief" = true))]
            options: Option<super::protocols::ProtocolArgs>,
            /// A query; body is its variables
            graphql: Option<String>,
            /// {type: inherit|none|bearer|basic|api-key|oauth2} with token; username, password; name, value, in; token-url, client-id, client-secret, scope; sign-in: a login request that captures it
            #[schemars(extend("brief" = true))]
            auth: Option<crate::tools::saved::AuthArgs>,
            /// Borrow from this request, folder or /
            auth_from: Option<String>,
            /// timeout (s), follow-redirects, cookies, retries; to end listening: stream-limit (s), stop-after-messages (0: off), stop-when (JSONPath)
            #[schemars(extend("brief" = true))]
            settings: Option<super::fields::SettingsArgs>,
            /// {target: status|header|json|xml|body|time|size|schema|openapi|graphql-errors|mcp-error|grpc-status|message|message-count|close, name? (header), path? (JSONPath, XPath; all must pass), on? (event), check: (not-)equals|(not-)contains|(not-)exists|less-than|at-most|greater-than|at-least|matches|is-type|is-one-of|is-unique|is-sorted, expected?, label?}. openapi: target only
            #[schemars(extend("brief" = true))]
            checks: Option<Vec<super::checks::CheckArgs>>,
            /// {variable, from: json|header|cookie|form|xml|status|body|message|last-message, path?, secret?}; for this session
            #[schemars(extend("brief" = true))]
            captures: Option<Vec<echolot_core::workspace::Capture>>,
        }

        impl $name {
            fn fields(&self) -> super::fields::Fields {
                let Self { method, headers, body, form, file, messages, options, graphql, auth, auth_from, settings, checks, captures, .. } = self.clone();
                super::fields::Fields {
                    method: super::fields::given(method),
                    form: form.filter(|it| !it.is_empty()),
                    file: super::fields::given(file),
                    graphql: super::fields::given(graphql),
                    auth_from: super::fields::given(auth_from),
                    headers, body, messages, options, auth, settings, checks, captures,
                }
            }
        }
    };
}
pub(super) use arguments;

/// Leaves the shape of the larger fields to `create_request`, so that it is paid for once a turn.
pub(super) fn as_in_create(schema: &mut schemars::Schema) {
    let names = [
        "file", "graphql", "method", "form", "messages", "options", "auth", "settings", "checks",
        "captures",
    ];
    for name in names {
        if let Some(property) = schema.pointer_mut(&format!("/properties/{name}")) {
            property["brief"] = true.into();
            property["description"] = "As in create".into();
        }
    }
}

/// Models often fill every field, with empty text where they mean none.
pub(in crate::tools) fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

#[derive(Clone, Deserialize, JsonSchema)]
pub(super) struct FormField {
    name: String,
    value: Option<JsonText>,
    file: Option<String>,
}

/// The settings that an agent may choose.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SettingsArgs {
    timeout: Option<f64>,
    follow_redirects: Option<bool>,
    max_redirects: Option<u32>,
    cookies: Option<bool>,
    decompress: Option<bool>,
    retries: Option<u32>,
    stream_limit: Option<f64>,
    stop_after_messages: Option<u64>,
    stop_after_acks: Option<bool>,
    stop_when: Option<String>,
    stop_when_equals: Option<JsonText>,
    stop_on: Option<String>,
    #[schemars(with = "Option<String>")]
    http_version: Option<HttpVersion>,
}

/// What a list that is given does to the one that is there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lists {
    Replace,
    /// An entry takes the place of its namesake, and a header without a value removes it.
    Add,
}

pub(super) struct Fields {
    pub method: Option<String>,
    pub headers: Option<Vec<Pair>>,
    pub body: Option<JsonText>,
    pub form: Option<Vec<FormField>>,
    pub file: Option<String>,
    pub messages: Option<Vec<JsonText>>,
    pub options: Option<ProtocolArgs>,
    pub graphql: Option<String>,
    pub auth: Option<AuthArgs>,
    pub auth_from: Option<String>,
    pub settings: Option<SettingsArgs>,
    pub checks: Option<Vec<CheckArgs>>,
    pub captures: Option<Vec<Capture>>,
}

impl Fields {
    pub fn has_body(&self) -> bool {
        self.body.as_ref().is_some_and(|body| !body.0.is_empty())
            || self.form.is_some()
            || self.file.is_some()
    }

    /// For a send, in which an empty body or list can only mean that none is given.
    pub fn drop_empty(&mut self) {
        self.body.take_if(|it| it.0.is_empty());
        self.headers.take_if(|it| it.is_empty());
        self.messages.take_if(|it| it.is_empty());
        self.options.take_if(|it| *it == ProtocolArgs::default());
        self.checks.take_if(|it| it.is_empty());
        self.captures.take_if(|it| it.is_empty());
        self.settings.take_if(|it| *it == SettingsArgs::default());
    }

    pub fn is_empty(&self) -> bool {
        let texts = [&self.method, &self.graphql, &self.auth_from];
        let others = [
            self.headers.is_some(),
            self.messages.is_some(),
            self.options.is_some(),
            self.auth.is_some(),
            self.settings.is_some(),
            self.checks.is_some(),
            self.captures.is_some(),
        ];
        !self.has_body() && texts.iter().all(|it| it.is_none()) && !others.contains(&true)
    }

    /// A request to `url` with nothing but its method, which follows from the body or the scheme.
    pub fn blank(&mut self, name: &str, url: &str) -> Request {
        // To a model, opening a socket is a GET.
        let is_plain = |it: &String| it.trim().eq_ignore_ascii_case("GET");
        if let Some(method) = protocols::method_of_scheme(url)
            && self.graphql.is_none()
            && self.method.as_ref().is_none_or(is_plain)
        {
            self.method = Some(method.into());
        }
        Request::http(
            name.trim(),
            if self.has_body() { "POST" } else { "GET" },
            url.trim(),
        )
    }

    pub fn apply(
        mut self,
        request: &mut Request,
        lists: Lists,
        workspace: &WorkspaceReader,
        view: &View<'_>,
    ) -> Result<(), ToolError> {
        if let Some(mut headers) = self.headers.take() {
            view.restore_headers(&request.headers, &mut headers)?;
            if lists == Lists::Add {
                let mut all =
                    Vec::from_iter(request.headers.iter().filter(|it| it.enabled).cloned());
                all.retain(|old| {
                    !headers
                        .iter()
                        .any(|new| new.name.eq_ignore_ascii_case(&old.name) && new.value.is_empty())
                });
                headers.retain(|it| !it.value.is_empty());
                headers = merged(all, headers, |a, b| a.name.eq_ignore_ascii_case(&b.name));
            }
            replace(&mut request.headers, headers, |header| header.enabled);
        }
        match (self.auth.take(), self.auth_from.take()) {
            (Some(_), Some(_)) => {
                return Err(ToolError::new("give `auth` or `auth_from`, not both"));
            }
            (Some(auth), None) => request.auth = auth.replace(&request.auth, view)?,
            (None, Some(name)) => request.auth = borrowed_auth(workspace, &name)?,
            (None, None) => {}
        }
        if let Some(settings) = self.settings.take() {
            settings.apply(&mut request.settings)?;
        }
        if let Some(checks) = self.checks.take() {
            set_checks(request, checks, lists, view)?;
        }
        if let Some(captures) = self.captures.take() {
            set_captures(request, captures, lists)?;
        }
        self.set_content(request, lists, view)
    }

    fn set_content(
        mut self,
        request: &mut Request,
        lists: Lists,
        view: &View<'_>,
    ) -> Result<(), ToolError> {
        if self.graphql.is_some() && matches!(request.kind, RequestKind::Http(_)) {
            request.kind = RequestKind::GraphQl(GraphQl::default());
        }
        let protocol = request.kind.protocol();
        let has_no =
            |what| ToolError::new(format!("a {protocol} request has no {what}; leave it out"));
        match (&mut request.kind, self.graphql) {
            (_, None) => {}
            (RequestKind::GraphQl(graphql), Some(query)) => {
                graphql.query = view.restore_text(&graphql.query, &query)?
            }
            (_, Some(_)) => return Err(has_no("query")),
        }
        if let Some(method) = &self.method {
            protocols::set_method_or_kind(request, method)?;
        }
        if let Some(options) = self.options.take() {
            options.apply(request, view)?;
        }
        let messages = self.messages.take();
        let messages = messages.filter(|it| !it.is_empty() || protocols::has_messages(request));
        let is_body = |body: &mut JsonText| protocols::has_messages(request) && !body.0.is_empty();
        match (messages, self.body.take_if(is_body)) {
            (Some(messages), None) => {
                self.body.take_if(|it| it.0.is_empty());
                protocols::set_messages(request, messages, lists, view)?;
            }
            (Some(messages), Some(_)) if !messages.is_empty() => {
                return Err(ToolError::new("give `body` or `messages`, not both"));
            }
            (_, Some(body)) => protocols::set_messages(request, vec![body], Lists::Replace, view)?,
            (None, None) => {}
        }
        let has_text = self.body.as_ref().is_some_and(|body| !body.0.is_empty());
        let body = match (self.body, self.form, self.file) {
            (None, None, None) => return Ok(()),
            (Some(JsonText(given)), None, None) => {
                let text = match request.body_text().filter(|_| !given.is_empty()) {
                    Some(saved) => view.restore_text(saved, &given)?,
                    None => given,
                };
                return Ok(set_body(request, text)?);
            }
            (_, Some(fields), None) if !has_text => form(fields, request, view)?,
            (_, None, Some(path)) if !has_text => RequestBody::File { path },
            _ => return Err(ToolError::new("give only one of `body`, `form` and `file`")),
        };
        let RequestKind::Http(http) = &mut request.kind else {
            return Err(has_no("form or file"));
        };
        http.body = Some(body);
        Ok(())
    }
}

/// The auth of the item `name`, for a new request in `folder`. What that inherits is not copied.
pub(in crate::tools) fn auth_for(
    workspace: &WorkspaceReader,
    folder: &ItemPath,
    name: &str,
) -> Result<Auth, ToolError> {
    let auth = borrowed_auth(workspace, name)?;
    // A folder that is new has no auth of its own.
    let mut above = [folder.clone()].into_iter().chain(folder.ancestors());
    let nearest = above.find(|it| workspace.is_folder(it));
    let nearest = Item::new(nearest.unwrap_or_else(ItemPath::root), ItemKind::Folder);
    let is_inherited = auth_of(workspace, &nearest)?.0 == auth;
    Ok(if is_inherited { Auth::Inherit } else { auth })
}

/// The auth of the item `name`. A folder that has none lends the one that its requests agree on.
fn borrowed_auth(workspace: &WorkspaceReader, name: &str) -> Result<Auth, ToolError> {
    let item = workspace.locate(name)?;
    let auth_at = |item: &Item| match auth_of(workspace, item)?.0 {
        Auth::Inherit if !item.is_folder() => {
            Ok(header_auth(&*workspace.request(&item.path)?).unwrap_or_default())
        }
        auth => Ok::<_, ToolError>(auth),
    };
    let auth = auth_at(&item)?;
    // The whole workspace may be for several APIs.
    if auth != Auth::Inherit || !item.is_folder() || item.path.is_root() {
        return Ok(auth);
    }
    let mut found: Option<(Auth, ItemPath)> = None;
    for below in workspace.walk(&item.path)? {
        match (auth_at(&below)?, &found) {
            (Auth::Inherit | Auth::None, _) => {}
            (auth, None) => found = Some((auth, below.path)),
            (auth, Some((first, path))) if auth != *first => {
                return Err(ToolError::new(format!(
                    "{}/ has no auth of its own, and {path} and {} have different ones; give `auth_from` one of them",
                    item.path, below.path
                )));
            }
            _ => {}
        }
    }
    Ok(found.map_or(auth, |it| it.0))
}

/// A form is multipart if it has a file, or if the request's `Content-Type` or last form says so.
fn form(
    fields: Vec<FormField>,
    request: &mut Request,
    view: &View<'_>,
) -> Result<RequestBody, ToolError> {
    let is_multipart = |it: &Pair| {
        it.enabled
            && it.name.eq_ignore_ascii_case("content-type")
            && it.value.starts_with("multipart/form-data")
    };
    // That header needs a boundary, which the send chooses.
    let is_declared = request
        .headers
        .extract_if(.., |it| is_multipart(it))
        .count()
        > 0;
    let parts = fields.into_iter().map(|field| {
        let mut part = Part::new(field.name, field.value.unwrap_or_default().0);
        part.file = given(field.file);
        part
    });
    let mut parts = Vec::from_iter(parts);
    if let RequestKind::Http(http) = &request.kind
        && let Some(RequestBody::Multipart(saved)) = &http.body
    {
        for part in &mut parts {
            let same = saved
                .iter()
                .find(|it| it.name == part.name && it.file == part.file);
            part.content_type = same.and_then(|it| it.content_type.clone());
        }
        parts.extend(saved.iter().filter(|it| !it.enabled).cloned());
        return Ok(RequestBody::Multipart(view.restore(saved, parts)?));
    }
    if is_declared || parts.iter().any(|part| part.file.is_some()) {
        return Ok(RequestBody::Multipart(parts));
    }
    // Variables are encoded when they are filled in, and masks have to stay recognizable.
    let encoded = |text: &str| {
        if echolot_core::secret::is_mask(text) {
            return text.to_owned();
        }
        Template::new(text)
            .map_text(|it| url::form_urlencoded::byte_serialize(it.as_bytes()).collect())
    };
    let pairs = parts
        .iter()
        .map(|it| format!("{}={}", encoded(&it.name), encoded(&it.value)));
    let text = view.restore_text(
        request.body_text().unwrap_or_default(),
        &Vec::from_iter(pairs).join("&"),
    )?;
    Ok(RequestBody::Text {
        syntax: Syntax::Form,
        text,
    })
}

impl SettingsArgs {
    fn apply(self, settings: &mut Settings) -> Result<(), ToolError> {
        let is_wrong = |seconds: &f64| !(*seconds > 0.0 && *seconds <= 86_400.0);
        if self.timeout.iter().chain(&self.stream_limit).any(is_wrong) {
            return Err(ToolError::new(
                "`timeout` and `stream-limit` are seconds, above 0 and up to a day",
            ));
        }
        settings.timeout = self.timeout.or(settings.timeout);
        settings.follow_redirects = self.follow_redirects.unwrap_or(settings.follow_redirects);
        settings.max_redirects = self.max_redirects.unwrap_or(settings.max_redirects);
        settings.cookies = self.cookies.unwrap_or(settings.cookies);
        settings.decompress = self.decompress.unwrap_or(settings.decompress);
        settings.retries = self.retries.or(settings.retries);
        settings.stream_limit = self.stream_limit.or(settings.stream_limit);
        let count = self.stop_after_messages.or(settings.stop_after_messages);
        settings.stop_after_messages = count.filter(|it| *it > 0);
        settings.stop_after_acks = self.stop_after_acks.unwrap_or(settings.stop_after_acks);
        if let Some(path) = self.stop_when.as_deref().filter(|it| !it.is_empty()) {
            echolot_core::body::JsonPath::parse(path)
                .map_err(|error| ToolError::new(format!("`stop-when`: {error}")))?;
        }
        for (saved, given) in [
            (&mut settings.stop_when, self.stop_when),
            (
                &mut settings.stop_when_equals,
                self.stop_when_equals.map(|it| it.0),
            ),
            (&mut settings.stop_on, self.stop_on),
        ] {
            given.into_iter().for_each(|it| *saved = it);
        }
        settings.http_version = self.http_version.unwrap_or(settings.http_version);
        Ok(())
    }
}

/// `old` with each of `new` in the place of its namesake, or else at the end.
pub(super) fn merged<T>(
    mut old: Vec<T>,
    new: Vec<T>,
    is_namesake: impl Fn(&T, &T) -> bool,
) -> Vec<T> {
    let mut is_taken = vec![false; old.len()];
    for entry in new {
        match (0..is_taken.len()).find(|&at| !is_taken[at] && is_namesake(&old[at], &entry)) {
            Some(at) => (old[at], is_taken[at]) = (entry, true),
            None => old.push(entry),
        }
    }
    old
}

/// A model cannot write entries that are switched off, so they outlive a new list.
pub(super) fn replace<T: PartialEq>(
    saved: &mut Vec<T>,
    given: Vec<T>,
    is_enabled: impl Fn(&T) -> bool,
) {
    if !saved.iter().filter(|entry| is_enabled(entry)).eq(&given) {
        let disabled = std::mem::replace(saved, given).into_iter();
        saved.extend(disabled.filter(|entry| !is_enabled(entry)));
    }
}
