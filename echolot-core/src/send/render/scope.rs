//! What the templates of a request can reach: variables, responses, other requests and files.

mod requests;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{EarlierSends, typed};
use crate::body::Body;
use crate::effect::SecretUse;
use crate::exchange::Selector;
use crate::index::spelled_out;
use crate::marks::{Written, place_of};
use crate::resolved::ResolvedRequest;
use crate::secret::{Redactor, is_credential};
use crate::send::permit;
use crate::send::render::MIN_CREDENTIAL_LENGTH;
use crate::send::resolve::SendContext;
use crate::send::state::Found;
use crate::template::has_token;
use crate::template::{Escape, Freshness, RequestPart, Scope, TemplateError, Value, ValueKind};
use crate::workspace::{Dialect, ItemPath, Syntax};

/// Answers the renderer for one send. It gives the same answers when the request is filled in again
/// after a question, whatever happened in between.
pub(crate) struct RequestScope<'a> {
    pub context: &'a SendContext,
    mode: Mode,
    earlier: Option<&'a EarlierSends>,
    /// Whether it fills in an auth for `$requestHeader`.
    in_auth: bool,
    notes: RefCell<Notes>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Strict,
    /// Notes what is missing, and puts a `{{placeholder}}` there.
    Lenient,
    /// For the proxy and certificates, which no request, capture or call may steer.
    Settings,
}

#[derive(Default)]
struct Notes {
    variables: HashMap<String, Value>,
    responses: HashMap<(ItemPath, Selector), Value>,
    files: HashMap<String, Vec<u8>>,
    secrets: BTreeSet<SecretUse>,
    secret_values: HashMap<String, Value>,
    /// The workspace's credentials that went in as plain text, with their values. Only the gate
    /// treats them as secrets.
    credentials: BTreeMap<SecretUse, String>,
    /// The variables whose values an agent supplied.
    from_agent_by_name: BTreeSet<String>,
    gaps: Gaps,
    /// The request that must be sent before a strict pass can go on.
    needed: Option<ItemPath>,
    /// Whether an agent wrote the text, or supplied anything that went into it.
    from_agent: bool,
}

/// What went into a request.
#[derive(Clone)]
pub(crate) struct Inputs {
    pub secrets: Vec<SecretUse>,
    /// The variables that had a value, and the secrets that came from elsewhere. It is empty unless
    /// this is a look ahead, or a gate will look at them.
    pub values: BTreeMap<String, Value>,
}

/// What a lenient pass found missing.
#[derive(Default)]
pub(crate) struct Gaps {
    /// Variables with no value yet, and what a send would say about each.
    pub variables: BTreeMap<String, TemplateError>,
    /// Requests that would be sent for their response.
    pub fetched: BTreeSet<ItemPath>,
    /// Requests whose response must be there already.
    pub expected: BTreeSet<ItemPath>,
    /// The OAuth token that would be fetched, and the call that does it.
    pub token: Option<(echolot_policy::Fingerprint, crate::effect::Effect)>,
}

impl Gaps {
    pub fn is_empty(&self) -> bool {
        self.variables.is_empty()
            && self.fetched.is_empty()
            && self.expected.is_empty()
            && self.token.is_none()
    }
}

/// A credential that is saved in a plain variable is masked where that variable is shown, so it
/// must not come back readable from a server. No agent can save one, and so choose what is masked.
fn guarded(name: &str, value: Value) -> Value {
    let is_guarded = value.kind == ValueKind::Plain
        && value.text.len() >= MIN_CREDENTIAL_LENGTH
        && !has_token(&value.text)
        // An address stays readable: its password is masked by its shape.
        && !value.text.contains("://")
        && is_credential(name, &value.text);
    if is_guarded {
        Value::secret(value.text)
    } else {
        value
    }
}

fn unavailable(error: impl ToString) -> TemplateError {
    TemplateError::Unavailable(error.to_string())
}

impl<'a> RequestScope<'a> {
    pub fn new(context: &'a SendContext) -> Self {
        let sources = Self {
            context,
            mode: Mode::Strict,
            earlier: None,
            in_auth: false,
            notes: RefCell::default(),
        };
        for (secret, value) in &context.carried_secrets {
            sources.noted(&secret.name, value.clone(), secret.environment.clone());
        }
        sources
    }

    pub fn lenient(context: &'a SendContext) -> Self {
        Self {
            mode: Mode::Lenient,
            ..Self::new(context)
        }
    }

    /// Treats what is `earlier` as missing.
    pub fn after(self, earlier: &'a EarlierSends) -> Self {
        let earlier = Some(earlier);
        Self { earlier, ..self }
    }

    pub fn settings(context: &'a SendContext) -> Self {
        Self {
            mode: Mode::Settings,
            ..Self::new(context)
        }
    }

    pub fn written_by_agent(self, is_agents: bool) -> Self {
        self.note_agent(is_agents);
        self
    }

    pub fn used_agents_value(&self) -> bool {
        self.notes.borrow().from_agent
    }

    fn note_agent(&self, is_agents: bool) {
        self.notes.borrow_mut().from_agent |= is_agents;
    }

    /// Whether an agent changed the saved request, or the file, at `place`.
    fn agent_changed(&self, place: &str) -> bool {
        self.context
            .authorship()
            .wrote_at(Written::Content, |marked| marked == place)
    }

    pub fn used_secret(&self) -> bool {
        !self.notes.borrow().secrets.is_empty()
    }

    /// What was filled in so far.
    pub fn inputs(&self) -> Inputs {
        let notes = self.notes.borrow();
        let is_shown = self.mode == Mode::Lenient || permit::gate(&self.context.engine).is_some();
        let values = (notes.variables.iter().chain(&notes.secret_values)).take_while(|_| is_shown);
        let values = values.map(|(name, value)| (name.clone(), value.clone()));
        let credentials = notes.credentials.iter();
        let credentials = credentials.map(|(it, text)| (it.name.clone(), Value::plain(text)));
        let others = notes.credentials.keys();
        let others = others.filter(|it| !notes.secrets.contains(it));
        Inputs {
            secrets: notes.secrets.iter().chain(others).cloned().collect(),
            values: credentials.chain(values).collect(),
        }
    }

    /// Notes a credential that the key `name` of an auth spells out.
    pub fn note_credential(&self, name: &str, value: &str) {
        let credentials = &mut self.notes.borrow_mut().credentials;
        if !credentials.values().any(|known| known == value) {
            let (mut name, environment) = (format!("auth {name}"), None);
            while credentials.keys().any(|it| it.name == name) {
                name.push('+');
            }
            credentials.insert(SecretUse { name, environment }, value.to_owned());
        }
    }

    /// A plain variable that an auth names holds a credential, wherever it is used. One that is a
    /// word stays plain, or that word would be masked everywhere.
    fn guarded_by_place(&self, name: &str, value: Value, environment: &Option<String>) -> Value {
        let view = self.context.engine.view().filter(|_| !value.is_secret());
        let is_known = |redactor: &Redactor| {
            spelled_out(&value.text).any(|part| redactor.knows_as(name, part))
        };
        if !view.is_some_and(is_known) {
            return value;
        }
        if Redactor::is_distinctive(&value.text) && !has_token(&value.text) {
            return Value::secret(value.text);
        }
        let (name, environment) = (name.to_owned(), environment.clone());
        let credentials = &mut self.notes.borrow_mut().credentials;
        credentials.insert(SecretUse { name, environment }, value.text.clone());
        value
    }

    /// The request whose response the last pass stopped at, if that can be fetched.
    pub fn take_needed(&self) -> Option<ItemPath> {
        self.notes.borrow_mut().needed.take()
    }

    pub fn into_gaps(self) -> Gaps {
        self.notes.into_inner().gaps
    }

    /// Whether a `$file` value was filled in.
    pub fn has_read_file(&self) -> bool {
        !self.notes.borrow().files.is_empty()
    }

    fn look_up(
        &self,
        resolved: &ResolvedRequest,
        name: &str,
    ) -> Result<Option<Value>, TemplateError> {
        let late = self.context.late_variables.as_ref();
        if late.is_some_and(|late| late.missing.contains(name)) {
            return Ok(None);
        }
        let context = self.context;
        let is_postman = context.resolved.request.settings.dialect == Dialect::Postman;
        let value_of = |mut found: Found| {
            if context.authorship().supplied(name, &found) {
                self.note_agent(true);
                (self.notes.borrow_mut().from_agent_by_name).insert(name.to_owned());
            }
            if found.typed
                && is_postman
                && let Some(text) = typed::as_javascript_text(&found.value.text)
            {
                found.value.text = text;
            }
            (found.value, found.environment)
        };
        let found = match context.own(name) {
            _ if self.mode == Mode::Settings => {
                context.engine.variables.find_saved(resolved, name)?
            }
            Some(found) => Some(value_of(found)),
            None => (context
                .engine
                .variables
                .find(resolved, name, None)?
                .filter(|it| is_postman || !it.typed || it.value.text != typed::UNDEFINED)
                .map(value_of))
            .map(|(value, environment)| {
                let value = self.guarded_by_place(name, guarded(name, value), &environment);
                (value, environment)
            }),
        };
        // A secret shows as its mask, whatever its value will be.
        let is_replaced = (self.earlier).is_some_and(|it| it.setter_of(context, name).is_some());
        let found = found.filter(|(value, _)| value.is_secret() || !is_replaced);
        Ok(found.map(|(value, environment)| self.noted(name, value, environment)))
    }

    /// Like [`look_up`](Self::look_up), but in Bruno a name can also reach into a value.
    fn look_up_or_into(&self, name: &str) -> Result<Option<Value>, TemplateError> {
        let resolved = &self.context.resolved;
        let whole = self.look_up(resolved, name)?;
        if whole.is_some() || resolved.request.settings.dialect != Dialect::Bruno {
            return Ok(whole);
        }
        for (variable, path) in typed::paths_in(name) {
            let Some(value) = self.look_up(resolved, variable)? else {
                continue;
            };
            if self.is_untrusted(variable) {
                (self.notes.borrow_mut().from_agent_by_name).insert(name.to_owned());
            }
            return Ok(typed::text_at(&value.text, path).map(|it| Value::new(it, value.kind)));
        }
        Ok(None)
    }

    fn noted(&self, name: &str, value: Value, environment: Option<String>) -> Value {
        if value.is_secret() {
            let mut notes = self.notes.borrow_mut();
            // Several values can be taken from one response, under one name.
            (notes.secret_values.entry(name.to_owned()))
                .and_modify(|earlier| earlier.text.extend(["\n", &value.text]))
                .or_insert_with(|| value.clone());
            notes.secrets.insert(SecretUse {
                name: name.to_owned(),
                environment,
            });
        }
        value
    }
}

impl Scope for RequestScope<'_> {
    fn variable(&self, name: &str) -> Result<Option<Value>, TemplateError> {
        if let Some(value) = self.notes.borrow().variables.get(name) {
            return Ok(Some(value.clone()));
        }
        let error = match self.look_up_or_into(name) {
            Ok(Some(value)) => {
                self.notes
                    .borrow_mut()
                    .variables
                    .insert(name.to_owned(), value.clone());
                return Ok(Some(value));
            }
            missing if self.mode != Mode::Lenient => return missing,
            // Another tool's odd token, such as `{{#each}}`, is text where it names nothing.
            Ok(None) if !name.starts_with(|c: char| c.is_alphanumeric() || " _$".contains(c)) => {
                return Ok(None);
            }
            Ok(None) => TemplateError::Unresolved {
                name: name.to_owned(),
                environment: self.environment(),
                near: Vec::new(),
            },
            Err(error) => error,
        };
        self.notes
            .borrow_mut()
            .gaps
            .variables
            .insert(name.to_owned(), error);
        Ok(Some(Value::data(format!("{{{{{name}}}}}"))))
    }

    fn is_untrusted(&self, name: &str) -> bool {
        self.notes.borrow().from_agent_by_name.contains(name)
    }

    fn variable_in(&self, path: &str, name: &str) -> Result<Option<Value>, TemplateError> {
        let other = self.resolve_other(path)?;
        let defines = |resolved: &ResolvedRequest| {
            let folders = resolved.folders.iter().flat_map(|(_, it)| &it.variables);
            (folders.chain(&resolved.request.variables)).any(|it| it.enabled && it.name == name)
        };
        if defines(&other) || defines(&self.context.resolved) {
            return self.look_up(&other, name);
        }
        self.variable(name)
    }

    fn variable_names(&self) -> Vec<String> {
        let saved = self
            .context
            .resolved
            .levels()
            .flat_map(|(_, variables)| variables)
            .filter(|variable| variable.enabled);
        saved
            .map(|variable| &variable.name)
            .chain(self.context.variables.keys())
            .cloned()
            .collect()
    }

    fn environment(&self) -> Option<String> {
        self.context
            .resolved
            .environment
            .as_ref()
            .map(|environment| environment.name.clone())
    }

    fn response(
        &self,
        path: &str,
        selector: &Selector,
        freshness: Freshness,
    ) -> Result<Value, TemplateError> {
        self.value_of_response(path, selector, freshness)
    }

    fn request(&self, path: &str, part: RequestPart<'_>) -> Result<(Value, Escape), TemplateError> {
        self.part_of_request(path, part)
    }

    fn file(&self, path: &str) -> Result<Vec<u8>, TemplateError> {
        if let Some(bytes) = self.notes.borrow().files.get(path) {
            return Ok(bytes.clone());
        }
        let real = self.context.access().file(path).map_err(unavailable)?;
        let file = self.context.engine.workspace().relative(&real);
        self.note_agent(file.is_ok_and(|file| self.agent_changed(place_of(&file))));
        let unreadable = |error| unavailable(format!("{path}: {error}"));
        let metadata = real.metadata().map_err(unreadable)?;
        if !metadata.is_file() || metadata.len() > Body::MAX_LOADED_BYTES {
            return Err(unavailable(format!(
                "{path} is no regular file of up to 50 MB; send it with `stream-from`"
            )));
        }
        let bytes = std::fs::read(real).map_err(unreadable)?;
        self.notes
            .borrow_mut()
            .files
            .insert(path.to_owned(), bytes.clone());
        Ok(bytes)
    }

    /// No agent can change the proxy or the certificates, so these are the same for it.
    fn allow_process_variable(&self, name: &str) -> Result<(), TemplateError> {
        if self.mode != Mode::Settings {
            self.context.access().check_process_variable(name)?;
        }
        let value = self.process_variable(name).unwrap_or_default();
        self.context.access().check_credential(name, &value)
    }

    fn process_variable(&self, name: &str) -> Option<String> {
        self.context
            .engine
            .config()
            .process_variables
            .get(name)
            .cloned()
    }
}

/// How values are escaped in a body of this kind.
pub(crate) fn escape_of(syntax: Syntax) -> Escape {
    match syntax {
        Syntax::Json | Syntax::GraphQl => Escape::Json,
        Syntax::Form => Escape::Form,
        Syntax::Xml | Syntax::Text | Syntax::Html => Escape::None,
    }
}
