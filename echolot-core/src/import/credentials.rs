//! Takes the credentials out of a collection, and leaves `{{secrets}}` in their place.

mod typed;

use std::collections::{HashMap, HashSet};

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Options;
use super::find::string_literals;
use super::parts::header;
use super::tree::{Collection, Node, Notes};
use crate::secret::{
    Credential, find_credentials, find_credentials_in, is_credential, is_credential_header,
    is_placeholder, looks_random, variable_for,
};
use crate::template::{Escape, Piece, Template, has_token, map_text};
use crate::workspace::Place;
use crate::workspace::{
    Auth, McpServer, Pair, Request, RequestBody, RequestKind, Scripts, Syntax, Variable, slugify,
};

/// A credential of this length that holds a digit is recognized under any name.
const DISTINCTIVE: usize = 12;
const MIN_LENGTH_IN_CODE: usize = 6;

/// Makes every credential of `collection` a secret variable. Those that stood in a request get a
/// name that is not among `declared`, and join the collection's variables.
pub(super) fn lift(collection: &mut Collection, declared: &HashSet<String>, options: &Options) {
    let own = collection.environments.iter().flat_map(|it| &it.variables);
    let own = own
        .chain(&collection.variables)
        .chain(&collection.wanted)
        .map(|it| &it.name);
    let mut lifter = Lifter {
        taken: declared
            .iter()
            .chain(own)
            .map(|name| variable_for(name, None))
            .collect(),
        ..Lifter::default()
    };
    declare_keys(collection);
    lifter.collection(collection);
    if !lifter.distinctive.is_empty() {
        let mut finder = AhoCorasick::builder();
        lifter.known = finder
            .match_kind(MatchKind::LeftmostLongest)
            .build(&lifter.distinctive)
            .ok();
        lifter.collection(collection);
    }
    // A script may clear the collection's variables, and does not expect these among them.
    let owner = if options.runs_unimported {
        &mut collection.top.variables
    } else {
        &mut collection.variables
    };
    owner.append(&mut lifter.secrets);
}

/// Makes a secret of each variable that a credential header ends in, whatever it is called.
fn declare_keys(collection: &mut Collection) {
    let mut names = HashSet::new();
    super::adapt::visit(&mut collection.items, &mut |_| {}, &mut |request| {
        let headers = request.headers.iter();
        for header in headers.filter(|it| is_credential_header(&it.name)) {
            if let Some(Piece::Variable { name, .. }) = Template::new(&header.value).pieces().last()
                && !header.name.eq_ignore_ascii_case("cookie")
            {
                names.insert(name.to_owned());
            }
        }
    });
    let in_environments = collection.environments.iter_mut();
    let all = (collection
        .top
        .variables
        .iter_mut()
        .chain(&mut collection.variables))
    .chain(in_environments.flat_map(|it| &mut it.variables));
    for variable in all.filter(|it| names.contains(&it.name)) {
        variable.secret |= is_credential("api_key", &variable.value) && !has_token(&variable.value);
    }
}

#[derive(Default)]
struct Lifter {
    /// The names in use, as process variables spell them.
    taken: HashSet<String>,
    numbers: HashMap<String, usize>,
    names_by_value: HashMap<String, String>,
    secrets: Vec<Variable>,
    distinctive: HashSet<String>,
    /// In the second pass, finds those.
    known: Option<AhoCorasick>,
    /// The name of what is being looked at.
    owner: String,
    /// Whether that is a request in whose dialect a value goes in as it is.
    is_unescaped: bool,
}

impl Lifter {
    fn collection(&mut self, collection: &mut Collection) {
        let Collection { top, notes, .. } = collection;
        self.owner.clone_from(&top.name);
        self.variables(&mut collection.variables);
        self.common(
            &mut top.variables,
            &mut top.auth,
            &mut top.docs,
            &mut top.scripts,
            notes,
        );
        self.nodes(&mut collection.items, notes);
        for environment in &mut collection.environments {
            self.owner.clone_from(&environment.name);
            self.variables(&mut environment.variables);
        }
        collection
            .servers
            .iter_mut()
            .for_each(|server| self.server(server));
    }

    fn nodes(&mut self, nodes: &mut [Node], notes: &mut Notes) {
        for node in nodes {
            match node {
                Node::Folder(it, children) => {
                    self.owner.clone_from(&it.name);
                    self.common(
                        &mut it.variables,
                        &mut it.auth,
                        &mut it.docs,
                        &mut it.scripts,
                        notes,
                    );
                    self.nodes(children, notes);
                }
                Node::Request(it) => {
                    self.owner.clone_from(&it.name);
                    self.common(
                        &mut it.variables,
                        &mut it.auth,
                        &mut it.docs,
                        &mut it.scripts,
                        notes,
                    );
                    self.request(it);
                }
            }
        }
    }

    fn common(
        &mut self,
        variables: &mut [Variable],
        auth: &mut Auth,
        docs: &mut String,
        scripts: &mut Scripts,
        notes: &mut Notes,
    ) {
        self.variables(variables);
        self.auth(auth);
        self.copies(docs, Escape::None);
        for code in scripts.pre.iter_mut().chain(&mut scripts.test) {
            self.script(code, notes);
        }
        let holds_one = |code: &String| {
            self.known
                .as_ref()
                .is_some_and(|known| known.is_match(code))
        };
        if scripts.pre.iter().chain(&scripts.test).any(holds_one) {
            notes.add(
                &self.owner,
                "a script still spells out a credential; read it with pm.variables.get instead",
            );
        }
    }

    fn script(&mut self, code: &mut String, notes: &mut Notes) {
        let (mut out, mut copied) = (String::new(), 0);
        for (name, range) in string_literals(code) {
            let value = &code[range.clone()];
            // One that ends in a space is a prefix, such as `Bearer `.
            let counts = value.len() >= MIN_LENGTH_IN_CODE
                && !value.ends_with(' ')
                && !has_token(value)
                && is_credential(name, value)
                || self
                    .known
                    .as_ref()
                    .is_some_and(|known| known.is_match(value));
            if counts
                && !value.contains('\\')
                && let Some(token) = self.token(
                    if name.is_empty() { "secret" } else { name },
                    value,
                    Escape::None,
                )
            {
                let name = token.trim_matches(['{', '}']);
                out.extend([
                    &code[copied..range.start - 1],
                    &format!("pm.variables.get(\"{name}\")"),
                ]);
                copied = range.end + 1;
                notes.add(
                    &self.owner,
                    "a credential in a script is now read with pm.variables.get",
                );
            }
        }
        if copied > 0 {
            *code = out + &code[copied..];
        }
    }

    fn request(&mut self, request: &mut Request) {
        self.is_unescaped = request.settings.dialect != crate::workspace::Dialect::Echolot;
        self.text(&mut request.url, Escape::Url);
        let declared = header(request, "content-type").map(|kind| Syntax::infer(Some(kind), ""));
        for pairs in [
            &mut request.headers,
            &mut request.disabled_params,
            &mut request.disabled_form_fields,
        ] {
            self.pairs(pairs);
        }

        match &mut request.kind {
            RequestKind::Http(http) => match &mut http.body {
                Some(RequestBody::Text { syntax, text }) => {
                    // The fields of a form are encoded in every dialect.
                    self.is_unescaped &= *syntax != Syntax::Form;
                    let syntax = declared
                        .filter(|_| *syntax == Syntax::Text)
                        .unwrap_or(*syntax);
                    // The path says what the body of a call to a secret store holds.
                    let is_store = request.url.contains("/secrets/");
                    let path = if is_store { "/secrets/ " } else { "" };
                    text.insert_str(0, path);
                    self.text(text, crate::send::escape_of(syntax));
                    text.drain(..path.len());
                }
                Some(RequestBody::Multipart(parts)) => parts
                    .iter_mut()
                    .for_each(|part| self.named(&part.name, &mut part.value)),
                _ => {}
            },
            RequestKind::WebSocket(socket) => {
                for message in socket.messages.iter_mut().filter(|it| !it.binary) {
                    let syntax = Syntax::infer(None, &message.text);
                    let is_json = syntax == Syntax::Json;
                    self.text(
                        &mut message.text,
                        if is_json { Escape::Json } else { Escape::None },
                    );
                }
            }
            RequestKind::SocketIo(socket) => {
                let arguments = socket.emits.iter_mut().map(|it| &mut it.arguments);
                (arguments.chain([&mut socket.auth])).for_each(|it| self.text(it, Escape::Json));
            }
            RequestKind::GraphQl(call) => {
                self.text(&mut call.query, Escape::Json);
                self.text(&mut call.variables, Escape::Json);
            }
            RequestKind::Grpc(call) => self.text(&mut call.message, Escape::Json),
            _ => {}
        }
        // Whatever else is filled in may repeat a credential that was found under its name.
        for slot in request.templates_mut() {
            if slot.place != Place::Variable {
                self.copies(slot.text, Escape::None);
            }
        }
        self.is_unescaped = false;
    }

    fn server(&mut self, server: &mut McpServer) {
        self.owner.clone_from(&server.name);
        self.text(&mut server.url, Escape::Url);
        self.pairs(&mut server.headers);
        self.pairs(&mut server.environment);
        let mut flag = String::new();
        for argument in &mut server.arguments {
            let follows = std::mem::take(&mut flag);
            match argument.split_once(':').filter(|_| follows == "--header") {
                Some((name, value)) => {
                    let mut value = value.to_owned();
                    self.named(name, &mut value);
                    *argument = format!("{name}:{value}");
                }
                None if argument.starts_with('-') && !argument.contains('=') => {
                    flag.clone_from(argument)
                }
                None => self.named(&follows, argument),
            }
        }
        if let Some(oauth) = &mut server.oauth {
            self.whole("client-secret", &mut oauth.client_secret);
        }
    }

    fn variables(&mut self, variables: &mut [Variable]) {
        for variable in variables {
            let Some(plain) = Template::new(&variable.value).as_literal() else {
                // The value of a secret is not filled in, so one with tokens cannot be a secret.
                variable.secret = false;
                self.text(&mut variable.value, Escape::None);
                continue;
            };
            // An empty one is waiting for a script, and must not stop the request that logs in.
            let holds_one = is_credential(&variable.name, &plain)
                || self
                    .known
                    .as_ref()
                    .is_some_and(|known| known.is_match(&plain));
            if variable.secret || holds_one {
                self.remember(&plain);
                (variable.secret, variable.value) = (true, plain);
            }
        }
    }

    fn auth(&mut self, auth: &mut Auth) {
        if matches!(auth, Auth::Inherit | Auth::None) {
            return;
        }
        let Ok(Value::Object(mut fields)) = serde_json::to_value(&*auth) else {
            return;
        };
        // Some APIs take their key as the user's name, with no password or a dummy.
        let text_of = |key| fields.get(key).and_then(Value::as_str);
        let key_as_user = text_of("password").is_some_and(|it| ["", "x", "X"].contains(&it))
            && text_of("username").is_some_and(|it| looks_random(it) || it.starts_with("sk_"));
        for (key, value) in &mut fields {
            match value {
                Value::String(text)
                    if Auth::is_credential_key(key) || key == "username" && key_as_user =>
                {
                    self.whole(key, text)
                }
                Value::String(text) if key.ends_with("-url") => self.text(text, Escape::Url),
                Value::String(text) => self.text(text, Escape::None),
                Value::Array(parameters) => {
                    for parameter in parameters {
                        let name = parameter["key"].as_str().unwrap_or_default().to_owned();
                        if let Some(Value::String(text)) = parameter.get_mut("value") {
                            self.named(&name, text);
                        }
                    }
                }
                _ => {}
            }
        }
        *auth = serde_json::from_value(Value::Object(fields)).unwrap_or(Auth::None);
    }

    fn pairs(&mut self, pairs: &mut [Pair]) {
        pairs
            .iter_mut()
            .for_each(|pair| self.named(&pair.name, &mut pair.value));
    }

    /// The value of a header, a field or a process variable.
    fn named(&mut self, name: &str, value: &mut String) {
        let found = find_credentials_in(name, value);
        self.replace(value, found, Escape::None);
    }

    fn whole(&mut self, field: &str, value: &mut String) {
        if let Some(token) = self.token(field, value, Escape::None) {
            *value = token;
        }
    }

    /// The credentials inside a text.
    fn text(&mut self, text: &mut String, escape: Escape) {
        let found = find_credentials(text);
        self.replace(text, found, escape);
    }

    fn replace(&mut self, text: &mut String, found: Vec<Credential>, escape: Escape) {
        let (mut out, mut copied) = (String::new(), 0);
        for Credential { name, range } in found {
            let field = if name.eq_ignore_ascii_case("authorization") {
                "token"
            } else {
                &name
            };
            // A plus is a space only in the query.
            let in_query = escape == Escape::Url && text[..range.start].contains('?');
            if let Some(token) = self.token(
                field,
                &text[range.clone()],
                if in_query { Escape::Form } else { escape },
            ) {
                out.extend([&text[copied..range.start], &token]);
                copied = range.end;
            }
        }
        if copied > 0 {
            *text = out + &text[copied..];
        }
        self.copies(text, escape);
    }

    /// Credentials that were found under their name elsewhere.
    fn copies(&mut self, text: &mut String, escape: Escape) {
        let Some(known) = self
            .known
            .clone()
            .filter(|known| known.is_match(text.as_str()))
        else {
            return;
        };
        *text = map_text(text, |text| {
            let mut out = String::new();
            known.replace_all_with(text, &mut out, |_, found, out| {
                out.push_str(
                    self.token("secret", found, escape)
                        .as_deref()
                        .unwrap_or(found),
                );
                true
            });
            out
        });
    }

    /// The token that gives `written` again where values are escaped in this way.
    fn token(&mut self, field: &str, written: &str, escape: Escape) -> Option<String> {
        let written = Template::new(written)
            .as_literal()
            .filter(|value| !is_placeholder(value))?;
        let decoded = |text: &str| {
            percent_decode_str(text)
                .decode_utf8()
                .map(String::from)
                .ok()
        };
        let value = match escape {
            Escape::Json => serde_json::from_str(&format!("\"{written}\"")).ok(),
            Escape::Form => decoded(&written.replace('+', " ")),
            Escape::Url => decoded(&written),
            Escape::None => None,
        };
        let needs_escaping = self.is_unescaped && value.as_ref().is_some_and(|it| *it != written);
        let value = value.unwrap_or(written);
        if !self.names_by_value.contains_key(&value) {
            let name = self.free_name(field);
            self.remember(&value);
            self.secrets.push(Variable {
                value: value.clone(),
                ..Variable::secret(&name)
            });
            self.names_by_value.insert(value.clone(), name);
        }
        let name = &self.names_by_value[&value];
        Some(match escape {
            Escape::Json if needs_escaping => format!("{{{{$jsonEscape({name})}}}}"),
            _ if needs_escaping => format!("{{{{$urlEncode({name})}}}}"),
            _ => format!("{{{{{name}}}}}"),
        })
    }

    fn free_name(&mut self, field: &str) -> String {
        let (owner, field) = (slugify(&self.owner), slugify(field));
        let words = owner
            .split('-')
            .take(if self.owner.is_empty() { 0 } else { 4 });
        let base = words.chain(field.split('-')).collect::<Vec<_>>().join("_");
        let number = self.numbers.entry(base.clone()).or_default();
        loop {
            *number += 1;
            let name = if *number == 1 {
                base.clone()
            } else {
                format!("{base}_{number}")
            };
            if self.taken.insert(variable_for(&name, None)) {
                return name;
            }
        }
    }

    fn remember(&mut self, value: &str) {
        if value.len() >= DISTINCTIVE && value.contains(|c: char| c.is_ascii_digit()) {
            self.distinctive.insert(value.to_owned());
        }
    }
}
