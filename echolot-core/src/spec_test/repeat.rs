//! The requests that repeat a finding, from the creation of what they need to the wrong answer.

use std::sync::Arc;

use serde_json::Value;

use super::FindingKind;
use super::ids::{Creation, Spot};
use super::session::{Fault, Sent, Session};
use super::target::{MADE_UP, Target};
use crate::secret::contains_mask;
use crate::spec::{Media, Operation};
use crate::template::literal;
use crate::workspace::{Assertion, Auth, Check, Http, Request, RequestKind, Target as Checked};

/// A body's schema with more parts than this is not copied into a check.
const MAX_INLINE_SCHEMA: usize = 2_000;

/// A value that one request gets in its response and a later one sends.
#[derive(Debug, Clone)]
pub(super) struct Carried {
    /// `id1`, `id2`, …
    pub name: String,
    pub spot: Spot,
    /// What it was in this run.
    pub value: Value,
}

impl Carried {
    /// What stands for it in a request: a word that no encoding changes.
    fn stand_in(&self) -> String {
        format!("ECHOLOT{}X", self.name)
    }

    /// `text` with `replacement` for the stand-in. A number in JSON loses the stand-in's quotes.
    pub fn put(&self, text: &str, replacement: &str) -> String {
        let quoted = format!("\"{}\"", self.stand_in());
        let text = if self.value.is_number() {
            text.replace(&quoted, replacement)
        } else {
            text.to_owned()
        };
        text.replace(&self.stand_in(), replacement)
    }
}

#[derive(Debug, Clone)]
pub(super) struct RepeatedStep {
    pub request: Request,
    /// The text of its body, which is no template.
    body: Option<String>,
    pub gives: Vec<Carried>,
    pub succeeded: bool,
    /// The word that makes its texts unique, unless a later request has that word too.
    pub free_mark: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Repeated {
    pub steps: Vec<RepeatedStep>,
    /// Checks of the last response that fail until the server is mended.
    pub checks: Vec<Assertion>,
}

impl Session<'_> {
    pub fn repeated(&self, fault: &Fault) -> Repeated {
        fn add(sent: &Arc<Sent>, all: &mut Vec<Arc<Sent>>) {
            if !all.iter().any(|it| Arc::ptr_eq(it, sent)) {
                sent.uses
                    .iter()
                    .for_each(|(_, creation, _)| add(&creation.sent, all));
                all.push(sent.clone());
            }
        }
        let mut all = Vec::new();
        fault.steps.iter().for_each(|sent| add(sent, &mut all));
        let (mut steps, mut count) = (Vec::<RepeatedStep>::new(), 0);
        for sent in &all {
            let mut input = sent.input.clone();
            for (pointer, creation, spot) in &sent.uses {
                let giver = all.iter().position(|it| Arc::ptr_eq(it, &creation.sent));
                let (Some(giver), Some(value)) = (
                    giver.and_then(|it| steps.get_mut(it)),
                    input.pointer_mut(pointer),
                ) else {
                    continue;
                };
                if *spot == Spot::Request
                    || is_renamed(creation, spot, value) && fault.steps.len() > 1
                {
                    giver.free_mark = None;
                    continue;
                }
                let known = giver.gives.iter().find(|it| it.spot == *spot).cloned();
                let carried = known.unwrap_or_else(|| {
                    count += 1;
                    let carried = Carried {
                        name: format!("id{count}"),
                        spot: spot.clone(),
                        value: value.clone(),
                    };
                    giver.gives.push(carried.clone());
                    carried
                });
                *value = carried.stand_in().into();
            }
            let (plan, wire) = (
                &self.plans[sent.plan],
                self.wire(sent, &input).unwrap_or_default(),
            );
            steps.push(RepeatedStep {
                request: self
                    .target
                    .request(plan.operation, &plan.access, &wire, sent.credentials),
                body: wire.body.map(|(_, text)| text),
                gives: Vec::new(),
                succeeded: sent.succeeded.get() == Some(&true),
                free_mark: (plan.operation.method == "POST").then(|| sent.mark.clone()),
            });
        }
        let checks = checks(fault, self.plans[fault.plan].operation);
        Repeated { steps, checks }
    }
}

/// Whether an update has given the resource another name than it was created with.
fn is_renamed(creation: &Creation, spot: &Spot, value: &Value) -> bool {
    let Spot::Body(keys) = spot else { return false };
    let created = keys
        .iter()
        .try_fold(&creation.body, |value, key| value.get(key));
    created.is_some_and(|it| it.is_string() && value.is_string() && it != value)
}

fn checks(fault: &Fault, operation: &Operation) -> Vec<Assertion> {
    let status = |check, expected: &str| Assertion::new(Checked::Status, check, expected);
    let header = |name: &str, check, expected: String| Assertion {
        name: literal(name),
        ..Assertion::new(Checked::Header, check, literal(&expected))
    };
    let outcome = fault.status.and_then(|status| operation.response(status));
    let content = outcome.map_or(&[][..], |it| &it.content);
    let problem = &fault.breach.problems[0];
    match fault.breach.kind {
        FindingKind::ServerError => vec![status(Check::LessThan, "500")],
        FindingKind::AuthNotEnforced => vec![status(Check::IsOneOf, "401, 403")],
        FindingKind::CreatedMissing => vec![status(Check::Equals, "200")],
        FindingKind::DeletedStillThere => vec![status(Check::IsOneOf, "404, 410")],
        FindingKind::LostUpdate => {
            let update = fault.steps.iter().nth_back(1);
            let mark = update.map(|it| it.mark.clone()).unwrap_or_default();
            vec![Assertion::new(Checked::Body, Check::Contains, mark)]
        }
        FindingKind::InvalidAccepted => vec![
            status(Check::AtLeast, "400"),
            status(Check::LessThan, "500"),
        ],
        FindingKind::UndocumentedStatus => {
            let codes = operation
                .responses
                .iter()
                .map(|it| it.status.to_uppercase().replace('X', "."));
            vec![status(
                Check::Matches,
                &format!("^({})$", codes.collect::<Vec<_>>().join("|")),
            )]
        }
        FindingKind::UndocumentedContentType => {
            let types = content.iter().map(|it| {
                regex::escape(&crate::spec::essence(&it.media_type)).replace("\\*", ".*")
            });
            vec![header(
                "Content-Type",
                Check::Matches,
                format!("(?i)^({})", types.collect::<Vec<_>>().join("|")),
            )]
        }
        FindingKind::ResponseHeader => {
            let name = problem
                .place
                .trim_start_matches("header ")
                .split(['[', '.'])
                .next()
                .unwrap_or_default();
            let declared = outcome.and_then(|it| it.headers.iter().find(|it| it.name == name));
            let shape = declared
                .and_then(|it| it.schema.as_ref())
                .map(|it| it.shape())
                .unwrap_or_default();
            let sent = fault.header.clone();
            vec![match (sent, shape.kind) {
                (None, _) => header(name, Check::Exists, String::new()),
                (Some(sent), crate::spec::Type::Integer) if sent.parse::<i64>().is_err() => {
                    header(name, Check::Matches, "^-?[0-9]+$".to_owned())
                }
                (Some(sent), _) => header(name, Check::NotEquals, sent),
            }]
        }
        FindingKind::ResponseBody => {
            let schema = Media::preferred(content)
                .and_then(|it| it.schema.as_ref()?.standalone(MAX_INLINE_SCHEMA));
            vec![match schema {
                Some(schema) => Assertion::new(
                    Checked::Schema,
                    Check::MatchesSchema,
                    literal(&format!("{schema:#}")),
                ),
                None => Assertion::new(Checked::Openapi, Check::MatchesSchema, ""),
            }]
        }
    }
}

impl Repeated {
    pub fn carried(&self) -> impl Iterator<Item = &Carried> {
        self.steps.iter().flat_map(|step| &step.gives)
    }

    /// A line for each step.
    pub fn commands(&self, target: &Target) -> Vec<String> {
        let command = |step: &RepeatedStep| {
            let curl = curl(step, target);
            let curl = self.carried().fold(curl, |curl, it| {
                it.put(&curl, &format!("'\"${}\"'", it.name))
            });
            let curl = curl.replace("\"'' ", "\" ");
            let curl = curl
                .strip_suffix("\"''")
                .map_or(curl.clone(), |it| format!("{it}\""));
            let quiet = curl.replacen("curl ", "curl -s ", 1);
            let filter = |it: &Carried| match &it.spot {
                Spot::Body(keys) => format!(
                    "jq -r {}",
                    quoted(&format!(".{}", path_of(keys).trim_start_matches('.')))
                ),
                _ => String::new(),
            };
            match &step.gives[..] {
                [] => curl.replacen("curl ", "curl -i ", 1),
                [
                    Carried {
                        name,
                        spot: Spot::Location,
                        ..
                    },
                ] => {
                    format!(
                        "{name}=$({quiet} -o /dev/null -w '%header{{location}}' | sed 's|.*/||')"
                    )
                }
                [only] => format!("{}=$({quiet} | {})", only.name, filter(only)),
                several => several
                    .iter()
                    .fold(format!("answer=$({quiet})"), |line, it| {
                        format!(
                            "{line}; {}=$(printf %s \"$answer\" | {})",
                            it.name,
                            filter(it)
                        )
                    }),
            }
        };
        self.steps.iter().map(command).collect()
    }
}

/// Keys as `.data.id`, which both jq and JSONPath read.
pub(super) fn path_of(keys: &[String]) -> String {
    let step = |key: &String| match key.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        _ if key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => format!(".{key}"),
        _ => format!("[{}]", Value::from(key.as_str())),
    };
    keys.iter().map(step).collect()
}

/// The engine's command on one line, with a variable of the shell for each masked header. The body
/// is the test's own, so a made-up password in it is not masked.
fn curl(step: &RepeatedStep, target: &Target) -> String {
    let mut request = step.request.clone();
    request.settings.decompress = false;
    if let RequestKind::Http(Http { body, .. }) = &mut request.kind {
        *body = None;
    }
    let job = target.engine.load(target.send_spec(request));
    let whole = job
        .and_then(|it| it.curl(false))
        .unwrap_or_else(|error| format!("# {error}"));
    let word = |word: &str| {
        let header = word.strip_prefix("-H '").and_then(|it| it.split_once(": "));
        match header.filter(|(_, value)| contains_mask(value)) {
            Some((name, _))
                if name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) =>
            {
                match made_up_header(&step.request, name) {
                    Some(value) => format!("-H {}", quoted(&format!("{name}: {value}"))),
                    None => format!("-H \"{name}: ${}\"", name.to_uppercase().replace('-', "_")),
                }
            }
            _ => word.to_owned(),
        }
    };
    let mut words: Vec<String> = whole.split(" \\\n  ").map(word).collect();
    let redactor = target.engine.redactor();
    let body = step.body.as_deref().map(|body| redactor.redact(body));
    words.extend(body.map(|body| format!("--data-raw {}", quoted(&body))));
    words.join(" ")
}

/// The value of a header that carries made-up credentials.
fn made_up_header(request: &Request, name: &str) -> Option<String> {
    match &request.auth {
        Auth::Bearer { token, .. } if token == MADE_UP => Some(format!("Bearer {MADE_UP}")),
        Auth::ApiKey { value, .. } if value == MADE_UP => Some(MADE_UP.to_owned()),
        Auth::Basic { username, .. } if username == MADE_UP => {
            let encoded = base64::Engine::encode(
                &base64::prelude::BASE64_STANDARD,
                format!("{MADE_UP}:{MADE_UP}"),
            );
            Some(format!("Basic {encoded}"))
        }
        _ => (request.headers.iter())
            .find(|it| {
                it.name == name
                    && it.value.ends_with(MADE_UP)
                    && !crate::template::has_token(&it.value)
            })
            .map(|it| it.value.clone()),
    }
}

/// A word for the shell, on one line.
fn quoted(text: &str) -> String {
    let plain = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    if !text.contains(['\r', '\n']) {
        return plain(text);
    }
    let escaped = text
        .replace('\\', r"\\")
        .replace('\r', r"\r")
        .replace('\n', r"\n");
    format!("\"$(printf %b {})\"", plain(&escaped))
}
