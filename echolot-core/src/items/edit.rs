//! Changes to a request or folder, as a person types them.

use super::{EditError, SocketEdit, auth, fields, mqtt, sockets};
use crate::workspace::{
    Assertion, Auth, Capture, Folder, Http, Pair, Part, Request, RequestBody, RequestKind, Syntax,
    Variable,
};

/// A new body.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum BodyEdit {
    /// A template; empty for no body. It is the variables of a GraphQL request, and the arguments
    /// of an MCP call.
    Text(String),
    /// A file that is streamed.
    File(String),
    /// Parts of a multipart form, each in the place of those of its name.
    Parts(Vec<Part>),
}

/// What to change in a request or folder. Whatever it does not name stays as it is.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ItemEdit {
    /// The method.
    pub method: Option<String>,
    /// The address.
    pub url: Option<String>,
    /// Query parameters, each in the place of those of its name. They are encoded here.
    pub query: Vec<Pair>,
    /// Headers, each in the place of those of its name.
    pub headers: Vec<Pair>,
    /// The names of headers to remove.
    pub remove_headers: Vec<String>,
    /// The body.
    pub body: Option<BodyEdit>,
    /// Fields of a JSON body, each with JSON text as its value. A name may be `a[b][0]` or `a[]`.
    pub fields: Vec<Pair>,
    /// What is about messages.
    pub socket: SocketEdit,
    /// The whole auth.
    pub auth: Option<Auth>,
    /// Keys of the `[auth]` table, such as `type` and `token`.
    pub auth_keys: Vec<(String, String)>,
    /// Checks to add. One of the same value and kind is replaced.
    pub checks: Vec<Assertion>,
    /// Removes the checks whose [notation](Assertion::notation) is this, or starts with these words.
    pub remove_checks: Vec<String>,
    /// Captures, each in the place of that of its variable.
    pub captures: Vec<Capture>,
    /// The variables whose captures are removed.
    pub remove_captures: Vec<String>,
    /// Variables of the item itself.
    pub variables: Vec<Variable>,
    /// The names of its variables to remove.
    pub remove_variables: Vec<String>,
    /// Tags to add.
    pub tags: Vec<String>,
    /// Tags to remove.
    pub remove_tags: Vec<String>,
    /// Whether a run sends it last.
    pub teardown: Option<bool>,
    /// How often it is sent again while it does not pass.
    pub retries: Option<u32>,
    /// Seconds between those attempts.
    pub retry_interval: Option<f64>,
    /// Its description, in Markdown.
    pub docs: Option<String>,
}

impl ItemEdit {
    /// Takes a word as HTTPie does: `name=text` or `name:=json` for a field of the body,
    /// `name==value` for the query, and `Name:value` for a header.
    pub fn add_field(&mut self, word: &str) -> Result<(), EditError> {
        let at = word.find([':', '=']).filter(|at| *at > 0);
        let (name, rest) = word.split_at(at.ok_or_else(|| {
            EditError(format!(
                "`{word}` is none of name=text, name:=json, name==query and Header:value"
            ))
        })?);
        if let Some(json) = rest.strip_prefix(":=") {
            fields::check_json(json)?;
            self.fields.push(Pair::new(name, json));
        } else if let Some(value) = rest.strip_prefix("==") {
            self.query.push(Pair::new(name, value));
        } else if let Some(text) = rest.strip_prefix('=') {
            self.fields.push(Pair::new(name, fields::json_string(text)));
        } else if rest.starts_with("://") {
            return Err(EditError(format!("`{word}` is a second address; give one")));
        } else {
            self.headers.push(Pair::new(name, rest[1..].trim()));
        }
        Ok(())
    }

    /// A request to `url` with these changes. Without a method it is a GET, or a POST if it has a
    /// body. For a `ws://` or `wss://` address it is a WebSocket request, and for `mqtt://` or
    /// `mqtts://` an MQTT request.
    pub fn new_request(&self, url: &str) -> Result<Request, EditError> {
        let has_body = self.body.is_some() || !self.fields.is_empty();
        let mut request = Request::http("", if has_body { "POST" } else { "GET" }, url);
        if sockets::is_socket_address(url) {
            set_method(&mut request, "WS")?;
        } else if mqtt::is_broker_address(url) {
            set_method(&mut request, "MQTT")?;
        }
        self.apply(&mut request)?;
        Ok(request)
    }

    /// Changes `request`. After an error it may be half changed.
    pub fn apply(&self, request: &mut Request) -> Result<(), EditError> {
        if let Some(method) = &self.method {
            set_method(request, method)?;
        }
        self.url.iter().for_each(|url| request.url.clone_from(url));
        if !self.query.is_empty() {
            let url = request.url.split('#').next().unwrap_or_default();
            let (start, query) = url.split_once('?').unwrap_or((url, ""));
            let pairs = self.query.iter().map(|it| (&*it.name, &*it.value));
            request.url = format!("{start}?{}", fields::set_pairs(query, pairs));
        }
        let named = |header: &Pair, name: &str| header.name.eq_ignore_ascii_case(name);
        remove(&mut request.headers, &self.remove_headers, "header", named)?;
        replace(&mut request.headers, &self.headers, |old, new| {
            old.enabled && named(old, &new.name)
        });
        if !self.socket.replaces_body_of(&request.kind) {
            self.apply_body(request)?;
        }
        self.socket.apply(request)?;

        remove(
            &mut request.assertions,
            &self.remove_checks,
            "check",
            |check, words| {
                let parsed = words.parse::<Assertion>();
                parsed.is_ok_and(|it| it.notation() == check.notation())
                    || !check.label.is_empty() && check.label == words.trim()
                    || format!("{} ", check.notation()).starts_with(&format!("{} ", words.trim()))
            },
        )?;
        let mut checks = self.checks.clone();
        for new in checks.iter_mut().filter(|it| it.label.is_empty()) {
            let old = request.assertions.iter().find(|old| supersedes(old, new));
            new.label = old.map(|it| it.label.clone()).unwrap_or_default();
        }
        replace(&mut request.assertions, &checks, supersedes);
        remove(
            &mut request.captures,
            &self.remove_captures,
            "capture",
            |it, name| it.variable == name,
        )?;
        replace(&mut request.captures, &self.captures, |old, new| {
            old.variable == new.variable
        });
        let settings = &mut request.settings;
        settings.retries = self.retries.or(settings.retries);
        settings.retry_interval = self.retry_interval.or(settings.retry_interval);
        request.teardown = self.teardown.unwrap_or(request.teardown);
        self.docs
            .iter()
            .for_each(|docs| request.docs.clone_from(docs));
        self.apply_shared(&mut request.auth, &mut request.variables, &mut request.tags)
    }

    /// Changes `folder`. It is an error if the edit names something that only a request has.
    pub fn apply_to_folder(&self, folder: &mut Folder) -> Result<(), EditError> {
        let for_folders = Self {
            auth: self.auth.clone(),
            auth_keys: self.auth_keys.clone(),
            variables: self.variables.clone(),
            remove_variables: self.remove_variables.clone(),
            tags: self.tags.clone(),
            remove_tags: self.remove_tags.clone(),
            teardown: self.teardown,
            docs: self.docs.clone(),
            ..Self::default()
        };
        if for_folders != *self {
            return Err(EditError::new(
                "a folder has only auth, variables, tags, teardown and docs; set the rest on its requests",
            ));
        }
        folder.teardown = self.teardown.unwrap_or(folder.teardown);
        self.docs
            .iter()
            .for_each(|docs| folder.docs.clone_from(docs));
        self.apply_shared(&mut folder.auth, &mut folder.variables, &mut folder.tags)
    }

    fn apply_shared(
        &self,
        auth: &mut Auth,
        variables: &mut Vec<Variable>,
        tags: &mut Vec<String>,
    ) -> Result<(), EditError> {
        *auth = auth::with_keys(self.auth.as_ref().unwrap_or(auth), &self.auth_keys)?;
        remove(variables, &self.remove_variables, "variable", |it, name| {
            it.name == name
        })?;
        let is_secret =
            |new: &&Variable| variables.iter().any(|it| it.secret && it.name == new.name);
        if let Some(Variable { name, .. }) = self.variables.iter().find(is_secret) {
            return Err(EditError(format!(
                "`{name}` is a secret, so its value stays out of files"
            )));
        }
        replace(variables, &self.variables, |old, new| old.name == new.name);
        remove(tags, &self.remove_tags, "tag", |tag, name| tag == name)?;
        replace(tags, &self.tags, |old, new| old == new);
        Ok(())
    }

    fn apply_body(&self, request: &mut Request) -> Result<(), EditError> {
        match (&self.body, &mut request.kind) {
            (None, _) => {}
            (Some(BodyEdit::Text(text)), _) => set_body(request, text.clone())?,
            (Some(BodyEdit::File(path)), RequestKind::Http(http)) => {
                http.body = Some(RequestBody::File { path: path.clone() });
            }
            (Some(BodyEdit::Parts(new)), RequestKind::Http(http)) => {
                let mut parts = match http.body.take() {
                    Some(RequestBody::Multipart(parts)) => parts,
                    _ => Vec::new(),
                };
                replace(&mut parts, new, |old, new| old.name == new.name);
                http.body = Some(RequestBody::Multipart(parts));
            }
            (Some(_), kind) => return Err(lacks(kind, "file or form as its body")),
        }
        if self.fields.is_empty() {
            return Ok(());
        }
        let mut text = request.body_text().unwrap_or_default().to_owned();
        let is_form = match &request.kind {
            RequestKind::Http(Http {
                body: Some(RequestBody::Text { syntax, .. }),
                ..
            }) => *syntax == Syntax::Form,
            RequestKind::WebSocket(socket)
                if text.is_empty() && socket.messages.iter().any(|it| it.enabled) =>
            {
                return Err(lacks(
                    &request.kind,
                    "single text message to set a field in",
                ));
            }
            RequestKind::SocketIo(_) | RequestKind::Mqtt(_) => {
                return Err(lacks(&request.kind, "fields"));
            }
            RequestKind::Http(Http { body: Some(_), .. }) => {
                return Err(EditError::new(
                    "the body is a file or a multipart form, which has no JSON fields",
                ));
            }
            _ => Syntax::infer(content_type(request), "") == Syntax::Form,
        };
        if is_form && !text.trim_end().contains('\n') {
            let plain = |json: &String| serde_json::from_str(json).unwrap_or_else(|_| json.clone());
            let values: Vec<String> = self.fields.iter().map(|it| plain(&it.value)).collect();
            let pairs = self
                .fields
                .iter()
                .zip(&values)
                .map(|(it, value)| (&*it.name, &**value));
            return set_body(request, fields::set_pairs(text.trim_end(), pairs));
        }
        for field in &self.fields {
            text = fields::set_json(&text, &field.name, &field.value)?;
        }
        set_body(request, text)
    }
}

impl Request {
    /// The text of its body, the variables of a GraphQL request, the arguments of an MCP call or the
    /// message of a gRPC call.
    pub fn body_text(&self) -> Option<&str> {
        match &self.kind {
            RequestKind::Http(Http {
                body: Some(RequestBody::Text { text, .. }),
                ..
            }) => Some(text),
            RequestKind::GraphQl(graphql) => Some(&graphql.variables),
            RequestKind::Mcp(call) => Some(&call.arguments),
            RequestKind::Grpc(call) => Some(&call.message),
            RequestKind::WebSocket(socket) => sockets::only_message(socket),
            _ => None,
        }
    }
}

/// Gives `request` this method, in capitals. For a GraphQL request that is how it travels, and
/// for a gRPC request it is `package.Service/Method`. `WS`, `SIO` and `MQTT` make a WebSocket,
/// Socket.IO or MQTT request of one that sends nothing yet.
pub fn set_method(request: &mut Request, method: &str) -> Result<(), EditError> {
    if let RequestKind::Grpc(call) = &mut request.kind {
        if !method.contains(['/', '.']) {
            let problem = "a gRPC request's `method` is written package.Service/Method";
            return Err(EditError::new(problem));
        }
        call.set_method(method);
        return Ok(());
    }
    let method = method.trim().to_uppercase();
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    if method.is_empty() || !method.bytes().all(is_word) {
        return Err(EditError::new("`method` is one word, such as GET or POST"));
    }
    let socket = sockets::kind_labelled(&method);
    match &mut request.kind {
        kind if socket
            .as_ref()
            .is_some_and(|it| it.protocol() == kind.protocol()) => {}
        RequestKind::WebSocket(_) if method == "GET" => {}
        RequestKind::Http(Http { body: None, .. }) if socket.is_some() => {
            request.kind = socket.unwrap_or_default();
        }
        RequestKind::WebSocket(it) if socket.is_some() && it.messages.is_empty() => {
            request.kind = socket.unwrap_or_default();
        }
        RequestKind::Http(http) if socket.is_none() => http.method = method,
        RequestKind::GraphQl(_) if method == "GQL" => {}
        RequestKind::GraphQl(graphql) => {
            let name = if method == "WS" { "WEBSOCKET" } else { &method };
            let transport = serde_json::from_value(name.to_lowercase().into());
            graphql.transport = transport
                .map_err(|_| EditError::new("a GraphQL request's `method` is POST, GET or WS"))?;
        }
        kind => return Err(lacks(kind, "such method")),
    }
    Ok(())
}

/// Replaces the [text](Request::body_text) of `request`; empty text is no body. Its kind follows
/// from `Content-Type` or from its look.
pub fn set_body(request: &mut Request, text: String) -> Result<(), EditError> {
    let declared = content_type(request);
    let (inferred, is_declared) = (Syntax::infer(declared, &text), declared.is_some());
    match &mut request.kind {
        RequestKind::Http(http) => {
            let syntax = match (&http.body, inferred) {
                (Some(RequestBody::Text { syntax, .. }), Syntax::Text) if !is_declared => *syntax,
                (
                    Some(RequestBody::Text {
                        syntax: Syntax::Html,
                        ..
                    }),
                    Syntax::Xml,
                ) => Syntax::Html,
                _ => inferred,
            };
            http.body = (!text.is_empty()).then_some(RequestBody::Text { syntax, text });
        }
        RequestKind::GraphQl(graphql) => graphql.variables = text,
        RequestKind::Mcp(call) => call.arguments = text,
        RequestKind::Grpc(call) => call.message = text,
        kind @ (RequestKind::WebSocket(_) | RequestKind::SocketIo(_)) => {
            sockets::set_messages(kind, &[text]);
        }
        RequestKind::Mqtt(session) => mqtt::set_entries(session, &[text])?,
    }
    Ok(())
}

fn content_type(request: &Request) -> Option<&str> {
    let mut enabled = request.headers.iter().filter(|it| it.enabled);
    let header = enabled.find(|it| it.name.eq_ignore_ascii_case("content-type"))?;
    Some(&header.value)
}

fn lacks(kind: &RequestKind, what: &str) -> EditError {
    EditError(format!(
        "a {} request has no {what}; leave it out",
        kind.protocol()
    ))
}

/// Whether both checks cannot be meant at once: a value equals one thing, but may contain many.
pub fn supersedes(old: &Assertion, new: &Assertion) -> bool {
    use crate::workspace::Check::{Contains, Equals, IsOneOf, Matches, NotContains, NotEquals};
    let is_choice = |it: &Assertion| matches!(it.check, Equals | IsOneOf);
    let adds_up = matches!(new.check, Contains | NotContains | NotEquals | Matches);
    (old.target, &old.name, &old.path, &old.on) == (new.target, &new.name, &new.path, &new.on)
        && (new.target != crate::workspace::Target::Message || old == new)
        && (is_choice(old) && is_choice(new)
            || old.check == new.check && (!adds_up || old.expected == new.expected))
}

/// Puts each of `new` where the first entry that it replaces stood, or else at the end.
fn replace<T: Clone>(list: &mut Vec<T>, new: &[T], replaces: impl Fn(&T, &T) -> bool) {
    let mut waiting: Vec<_> = new.iter().collect();
    for old in std::mem::take(list) {
        if new.iter().any(|it| replaces(&old, it)) {
            list.extend(waiting.extract_if(.., |it| replaces(&old, it)).cloned());
        } else {
            list.push(old);
        }
    }
    list.extend(waiting.into_iter().cloned());
}

fn remove<T>(
    list: &mut Vec<T>,
    names: &[String],
    what: &str,
    is_named: impl Fn(&T, &str) -> bool,
) -> Result<(), EditError> {
    for name in names {
        if list.extract_if(.., |it| is_named(it, name)).count() == 0 {
            return Err(EditError(format!("there is no {what} `{name}` to remove")));
        }
    }
    Ok(())
}
