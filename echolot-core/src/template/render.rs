//! Fills tokens in.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::escape::{Origin, Output};
use super::foreign;
use super::generate::{Generator, uuid};
use super::parse::{self, Expression};
use super::reference::{self, NO_JQ, REQUEST_VALUES, RESPONSE_VALUES};
use super::transform::{self, Transform};
use super::{Escape, RequestPart, Scope, TemplateError, Value, ValueKind, dynamic_values};
use crate::exchange::{self, Headers, Response, Selector};
use crate::secret::{Masking, Redactor, contains_mask, is_credential_name};
use crate::workspace::{Dialect, near_matches};

const MAX_DEPTH: usize = 32;
const MAX_TOKENS: usize = 1_000_000;
const MAX_BYTES: usize = 256 << 20;

/// A template with its tokens filled in.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub(crate) struct Rendered {
    /// The text, with real secret values in it.
    pub text: String,
    /// The names of the secret variables that went into it, directly or not.
    pub secrets: BTreeSet<String>,
    /// Whether rendering at another time would give another text.
    pub uses_time: bool,
    /// The variables that are not defined and stand in it as text, where that is allowed.
    pub unresolved: BTreeSet<String>,
}

impl std::fmt::Debug for Rendered {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = if self.secrets.is_empty() {
            &self.text
        } else {
            "(secret)"
        };
        f.debug_tuple("Rendered").field(&text).finish()
    }
}

/// Renders the templates of one request.
///
/// Another renderer with the same seed gives the same random values for the same templates, so a
/// request can be rendered again after an approval with only the time moved on. The redactor
/// learns every secret that is used, and whatever is computed from one.
pub(crate) struct Renderer<'a> {
    scope: &'a dyn Scope,
    redactor: &'a Redactor,
    seed: u64,
    iteration_seed: u64,
    now: Timestamp,
    /// Whether tokens are read, and values put in, as Postman and Bruno do it.
    is_foreign: bool,
    is_bruno: bool,
    allows_unresolved: bool,
    /// How often each template was rendered, by its hash: equal ones get their own random values.
    turns: HashMap<u64, u64>,
}

impl<'a> Renderer<'a> {
    /// A renderer whose random values follow from `seed`, and whose clock stands at `now`.
    pub fn new(scope: &'a dyn Scope, redactor: &'a Redactor, seed: u64, now: Timestamp) -> Self {
        Self {
            scope,
            redactor,
            seed,
            iteration_seed: seed,
            now,
            is_foreign: false,
            is_bruno: false,
            allows_unresolved: false,
            turns: HashMap::new(),
        }
    }

    /// Sets the seed of `$sameUUID`, which all requests of one iteration or command share.
    #[must_use]
    pub fn in_iteration(mut self, seed: u64) -> Self {
        self.iteration_seed = seed;
        self
    }

    /// Reads tokens and puts values in as that tool does.
    #[must_use]
    pub fn in_dialect(mut self, dialect: Dialect) -> Self {
        self.is_foreign = dialect != Dialect::Echolot;
        self.is_bruno = dialect == Dialect::Bruno;
        self
    }

    /// Leaves the token of a variable that is not defined as it is, in place of an error.
    #[must_use]
    pub fn allowing_unresolved(mut self, allows: bool) -> Self {
        self.allows_unresolved = allows;
        self
    }

    /// Fills in the tokens of `template`, each value escaped for its place.
    pub fn render(&mut self, template: &str, escape: Escape) -> Result<Rendered, TemplateError> {
        let mut rendered = Rendered::default();
        if template.contains("{{") {
            let key = hash(template);
            let turn = *self.turns.entry(key).and_modify(|n| *n += 1).or_default();
            let mut pass = Pass {
                renderer: self,
                dice: Dice::new((self.seed, key, turn)),
                chain: Vec::new(),
                secrets: Vec::new(),
                unresolved: BTreeSet::new(),
                tokens: 0,
                bytes: 0,
                uses_time: false,
                owner: String::new(),
            };
            rendered.text = pass.text(template, escape)?;
            rendered.unresolved = pass.unresolved;
            rendered.uses_time = pass.uses_time;
            rendered.secrets = pass.secrets.into_iter().map(|used| used.name).collect();
        } else {
            template.clone_into(&mut rendered.text);
        }
        if contains_mask(&rendered.text) {
            return Err(TemplateError::Mask);
        }
        Ok(rendered)
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A random generator that is set up only if it is used.
struct Dice {
    seed: u64,
    random: Option<Box<StdRng>>,
}

impl Dice {
    fn new(seed: impl Hash) -> Self {
        let seed = hash(seed);
        Self { seed, random: None }
    }

    fn get(&mut self) -> &mut StdRng {
        let seeded = || Box::new(StdRng::seed_from_u64(self.seed));
        self.random.get_or_insert_with(seeded)
    }
}

/// A secret that went into the text, as it now appears there.
struct Used {
    name: String,
    bytes: Vec<u8>,
}

/// The rendering of one template.
struct Pass<'a> {
    renderer: &'a Renderer<'a>,
    dice: Dice,
    /// The variables and request pieces being expanded, outermost first.
    chain: Vec<String>,
    /// Only grows, so the secrets in an expression are those added while it was evaluated.
    secrets: Vec<Used>,
    unresolved: BTreeSet<String>,
    tokens: usize,
    bytes: usize,
    uses_time: bool,
    /// The path of the request whose piece is being expanded; empty for the one being sent.
    owner: String,
}

impl Pass<'_> {
    fn text(&mut self, template: &str, escape: Escape) -> Result<String, TemplateError> {
        let mut out = Output::new(escape);
        self.write(template, Origin::Template, &mut out)?;
        if out.leaves_path() {
            let problem =
                "a value puts `.` or `..` into the path, which would name another resource";
            return Err(TemplateError::Unavailable(problem.into()));
        }
        Ok(out.text)
    }

    fn write(
        &mut self,
        mut template: &str,
        origin: Origin,
        out: &mut Output,
    ) -> Result<(), TemplateError> {
        if self.renderer.is_foreign {
            return self.write_foreign(template, origin, out);
        }
        loop {
            let step = parse::step(template)?;
            self.spend(step.text.len())?;
            out.push(step.text, origin, "");
            match step.token {
                Some(Expression::Variable(name)) => {
                    let token = &template[step.text.len()..template.len() - step.rest.len()];
                    self.write_variable(name, token, step.rest, out)?;
                }
                Some(token) => self.write_token(&token, step.rest, out)?,
                None => return Ok(()),
            }
            template = step.rest;
        }
    }

    fn write_foreign(
        &mut self,
        mut template: &str,
        origin: Origin,
        out: &mut Output,
    ) -> Result<(), TemplateError> {
        loop {
            let (text, tail) = foreign::split_at_token(template);
            self.spend(text.len())?;
            out.push(text, origin, "");
            template = match (parse::token_at(tail), foreign::name_at(tail)) {
                (Ok(Some((Expression::Call(name, arguments), rest))), _)
                    if !arguments.is_empty() || is_dynamic(name) =>
                {
                    self.write_token(&Expression::Call(name, arguments), rest, out)?;
                    rest
                }
                (own, Some((name, rest))) => {
                    let name = self.text(name, Escape::None)?;
                    let token = format!("{{{{{name}}}}}");
                    // What we would not take for a token, such as `{{#each}}`, may be meant as text.
                    if matches!(own, Ok(None))
                        && !tail[2..].starts_with(char::is_alphanumeric)
                        && self.find(&name)?.is_none()
                    {
                        out.push(&token, origin, "");
                    } else {
                        self.write_variable(&name, &token, rest, out)?;
                    }
                    rest
                }
                (Ok(Some((token, rest))), None) => {
                    self.write_token(&token, rest, out)?;
                    rest
                }
                _ => return Ok(()),
            };
        }
    }

    /// Writes the value of a variable that stands in the text as `token`.
    fn write_variable(
        &mut self,
        name: &str,
        token: &str,
        rest: &str,
        out: &mut Output,
    ) -> Result<(), TemplateError> {
        let Renderer {
            is_foreign,
            allows_unresolved,
            ..
        } = *self.renderer;
        let is_its_own_value = is_foreign && self.chain.iter().any(|it| it == name);
        match self.find(name)? {
            Some(value) if !(is_its_own_value && allows_unresolved) => {
                let start = out.text.len();
                self.write_value(name, &value, rest, out)?;
                // Bruno keeps `:id` where its value is empty, and so does not address the list.
                if let Some(parameter) = name.strip_prefix("path.")
                    && self.renderer.is_bruno
                    && out.text.len() == start
                {
                    out.push(&format!(":{parameter}"), out.origin_when_unescaped(), rest);
                }
                Ok(())
            }
            _ if allows_unresolved => {
                self.unresolved.insert(name.to_owned());
                out.push(token, out.origin_when_unescaped(), rest);
                self.spend(token.len())
            }
            _ => Err(self.undefined(name)),
        }
    }

    fn write_token(
        &mut self,
        token: &Expression<'_>,
        rest: &str,
        out: &mut Output,
    ) -> Result<(), TemplateError> {
        match token {
            Expression::Variable(name) => {
                let value = self.find(name)?.ok_or_else(|| self.undefined(name))?;
                self.write_value(name, &value, rest, out)
            }
            Expression::Number(text) | Expression::Quoted(text) => {
                self.write(text, Origin::Template, out)
            }
            Expression::Call(name, arguments) => {
                let bytes = self.call(name, arguments)?;
                let origin = match *name {
                    "urlEncode" => Origin::UrlEncoded,
                    "jsonEscape" => Origin::JsonEscaped,
                    _ if self.renderer.is_foreign && Generator::named(name).is_some() => {
                        out.origin_when_unescaped()
                    }
                    _ => Origin::Data,
                };
                out.push(
                    transform::text(&bytes).map_err(failure(name))?,
                    origin,
                    rest,
                );
                Ok(())
            }
        }
    }

    fn write_value(
        &mut self,
        name: &str,
        value: &Value,
        rest: &str,
        out: &mut Output,
    ) -> Result<(), TemplateError> {
        let is_unescaped = self.renderer.is_foreign && !self.renderer.scope.is_untrusted(name);
        let unescaped = is_unescaped.then(|| out.origin_when_unescaped());
        let origin = match value.kind {
            ValueKind::Data => unescaped.unwrap_or(Origin::Data),
            ValueKind::Secret => {
                self.note_secret(name, &value.text);
                // No mask would know a part of it.
                let whole = unescaped.filter(|_| !out.would_cut(&value.text, rest));
                whole.unwrap_or(Origin::Secret)
            }
            ValueKind::Plain => {
                let origin = unescaped.unwrap_or_else(|| out.origin_of_variable());
                self.enter(name)?;
                self.write(&value.text, origin, out)?;
                self.chain.pop();
                return Ok(());
            }
        };
        out.push(&value.text, origin, rest);
        self.spend(value.text.len())
    }

    fn find(&self, name: &str) -> Result<Option<Value>, TemplateError> {
        match self.owner.as_str() {
            "" => self.renderer.scope.variable(name),
            path => self.renderer.scope.variable_in(path, name),
        }
    }

    fn undefined(&self, name: &str) -> TemplateError {
        let scope = self.renderer.scope;
        TemplateError::Unresolved {
            name: name.to_owned(),
            environment: scope.environment(),
            near: near_matches(name, scope.variable_names()),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expression<'_>]) -> Result<Vec<u8>, TemplateError> {
        let first_secret = self.secrets.len();
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(match (argument, parse::choice(name, argument)) {
                (_, Some(word)) => word.into(),
                (Expression::Call(name, arguments), _) => self.call(name, arguments)?,
                _ => {
                    let mut out = Output::new(Escape::None);
                    self.write_token(argument, "", &mut out)?;
                    out.text.into_bytes()
                }
            });
        }
        let values: Vec<&[u8]> = values.iter().map(Vec::as_slice).collect();
        // A hash or an encoding of a mask would no longer be known for one.
        if values
            .iter()
            .any(|value| str::from_utf8(value).is_ok_and(contains_mask))
        {
            return Err(TemplateError::Mask);
        }
        let result = match Transform::named(name) {
            Some(transform) => self.transform(name, transform, &values, first_secret)?,
            // Picking, counting or searching by a secret would give it away bit by bit.
            // A weak one that is only a word of a path or a filter is not meant as the secret.
            None if self.secrets.len() > first_secret
                || self.holds_secret(&values, Masking::STRONG) =>
            {
                return Err(failure(name)("a secret cannot be its argument".into()));
            }
            None => {
                let texts: Result<Vec<_>, _> = values.into_iter().map(transform::text).collect();
                self.fetch(name, &texts.map_err(failure(name))?)?
            }
        };
        self.spend(result.len())?;
        Ok(result)
    }

    /// Computes a value, and teaches the redactor what became of the secrets in its arguments.
    fn transform(
        &mut self,
        name: &str,
        transform: Transform,
        values: &[&[u8]],
        first_secret: usize,
    ) -> Result<Vec<u8>, TemplateError> {
        let redactor = self.renderer.redactor;
        let result = transform.apply(values).map_err(failure(name))?;
        let learn = |name: &str, bytes: &[u8]| {
            if let Ok(text) = str::from_utf8(bytes) {
                redactor.learn(name, text.strip_prefix("Basic ").unwrap_or(text));
            }
        };
        for used in &mut self.secrets[first_secret..] {
            // A server may echo just the part that the secret became.
            used.bytes = match transform {
                Transform::Text(apply) => apply(&used.bytes).unwrap_or_else(|_| result.clone()),
                _ => result.clone(),
            };
            learn(&used.name, &used.bytes);
        }
        match self.secrets.get(first_secret) {
            Some(used) => learn(&used.name, &result),
            None if self.holds_secret(values, Masking::SECRETS) => {
                learn(name, &result);
                let (name, bytes) = (format!("${name}"), result.clone());
                self.secrets.push(Used { name, bytes });
            }
            None => {}
        }
        Ok(result)
    }

    /// The dynamic values that look outside their arguments.
    fn fetch(&mut self, name: &str, arguments: &[&str]) -> Result<Vec<u8>, TemplateError> {
        let Renderer { scope, now, .. } = *self.renderer;
        let fail = failure(name);
        let text = match (name, arguments) {
            ("file", [path]) => {
                let bytes = scope.file(path)?;
                let key = str::from_utf8(&bytes).ok();
                if let Some(key) = key.filter(|text| text.contains("PRIVATE KEY-----")) {
                    self.note_secret("private-key", key);
                }
                return Ok(bytes);
            }
            ("env", [variable, default @ ..]) if default.len() <= 1 => {
                scope.allow_process_variable(variable)?;
                let Some(text) = scope.process_variable(variable) else {
                    let problem = format!(
                        "the process variable `{variable}` is not set; export it, or give a default: $env('{variable}', '')"
                    );
                    return default
                        .first()
                        .map(|&text| text.into())
                        .ok_or_else(|| fail(problem));
                };
                if is_credential_name(variable) || variable.starts_with("ECHOLOT_SECRET_") {
                    self.note_secret(variable, &text);
                }
                text
            }
            ("sameUUID", [] | [_]) => {
                uuid(Dice::new((self.renderer.iteration_seed, arguments)).get())
            }
            ("env", _) => return Err(fail("it takes (name, default?)".into())),
            ("file" | "sameUUID", _) => return Err(fail("it takes one argument".into())),
            ("responseJq" | "requestJq", _) => return Err(fail(NO_JQ.into())),
            _ if RESPONSE_VALUES.contains(&name) => {
                let (path, selector, freshness) =
                    reference::response(name, arguments).map_err(fail)?;
                let value = scope.response(path, &selector, freshness)?;
                if value.is_secret() {
                    self.note_secret(&format!("response.{path}"), &value.text);
                }
                value.text
            }
            _ if REQUEST_VALUES.contains(&name) => {
                let (path, part, selector) = reference::request(name, arguments).map_err(&fail)?;
                let text = self.request(path, part)?;
                match selector {
                    Some(selector) => self.pick(text, &selector).map_err(fail)?,
                    None => text,
                }
            }
            _ => {
                let generator = Generator::named(name).ok_or_else(|| TemplateError::Unknown {
                    name: name.to_owned(),
                    near: near_matches(name, dynamic_values()),
                })?;
                self.uses_time |= generator.uses_time;
                generator
                    .generate(arguments, self.dice.get(), now)
                    .map_err(fail)?
            }
        };
        Ok(text.into_bytes())
    }

    /// A piece of a request, with the random values that it has when it is rendered itself: a
    /// signature over `$requestBody('')` must be one over the body that is sent.
    fn request(&mut self, path: &str, part: RequestPart<'_>) -> Result<String, TemplateError> {
        let path = if path.is_empty() { &self.owner } else { path }.to_owned();
        let (value, escape) = self.renderer.scope.request(&path, part)?;
        if value.kind != ValueKind::Plain {
            if let (true, RequestPart::Variable(name) | RequestPart::Header(name)) =
                (value.is_secret(), part)
            {
                self.note_secret(name, &value.text);
            }
            return Ok(value.text);
        }
        self.enter(&format!("{part:?} of '{path}'"))?;
        let dice = Dice::new((self.renderer.seed, hash(&value.text), 0_u64));
        let own_dice = std::mem::replace(&mut self.dice, dice);
        let outer = std::mem::replace(&mut self.owner, path);
        let text = self.text(&value.text, escape)?;
        (self.dice, self.owner) = (own_dice, outer);
        self.chain.pop();
        Ok(text)
    }

    /// A query parameter of a URL, or a value of a JSON body. The selector sees it masked, or a
    /// filter could test a secret.
    fn pick(&self, mut text: String, selector: &Selector) -> Result<String, String> {
        if let Selector::Form(_) = selector {
            let url = text.split('#').next().unwrap_or_default();
            text = url.split_once('?').unwrap_or_default().1.to_owned();
        }
        let message = Response::new(200, Headers::default(), text.into());
        exchange::extract(&message, selector, Some(self.renderer.redactor))
            .map(|found| found.text)
            .map_err(|_| format!("the request has nothing at {selector}"))
    }

    /// Whether a secret arrives unannounced, in a file or in captured data. Short arguments are
    /// left out, or a PIN of `1` would spoil `$randomInt(1, 6)`.
    fn holds_secret(&self, values: &[&[u8]], masking: Masking) -> bool {
        let holds = |value: &&[u8]| {
            self.renderer
                .redactor
                .would_mask_text(&String::from_utf8_lossy(value), masking)
        };
        values.iter().filter(|value| value.len() >= 4).any(holds)
    }

    fn note_secret(&mut self, name: &str, value: &str) {
        self.renderer.redactor.learn(name, value);
        self.secrets.push(Used {
            name: name.to_owned(),
            bytes: value.into(),
        });
    }

    fn enter(&mut self, name: &str) -> Result<(), TemplateError> {
        let again = self.chain.iter().position(|entered| entered == name);
        self.chain.push(name.to_owned());
        match again {
            Some(first) => Err(TemplateError::Cycle {
                chain: self.chain.split_off(first),
            }),
            None if self.chain.len() > MAX_DEPTH => {
                Err(TemplateError::Limit("nests variables more than 32 deep"))
            }
            None => Ok(()),
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), TemplateError> {
        self.tokens += 1;
        self.bytes += bytes;
        if self.tokens > MAX_TOKENS {
            return Err(TemplateError::Limit(
                "expands to more than 1,000,000 pieces",
            ));
        }
        if self.bytes > MAX_BYTES {
            return Err(TemplateError::Limit(
                "expands to more than 256 MB; send a file instead",
            ));
        }
        Ok(())
    }
}

fn is_dynamic(name: &str) -> bool {
    Generator::named(name).is_some() || Transform::named(name).is_some() || name == "sameUUID"
}

fn failure(name: &str) -> impl Fn(String) -> TemplateError {
    move |problem| TemplateError::Dynamic {
        name: name.to_owned(),
        problem,
    }
}
