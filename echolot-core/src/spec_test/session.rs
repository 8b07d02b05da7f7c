//! The state of one test, and its one way to send an input and judge the answer.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;

use super::case::{BODY, Case, Credentials, PATH, Step};
use super::ids::{Binding, Creation, FieldValues, Instance, Spot};
use super::inputs::Reach;
use super::investigate::Found;
use super::levels::Level;
use super::names::referred_noun;
use super::plan::{Plan, Role};
use super::resources::Resources;
use super::sender::{Reply, Sender, Stop};
use super::target::Target;
use super::values::{Maker, UNUSED_IDS};
use super::verdict::{Breach, MAX_BODY_BYTES, judge, needs_auth};
use super::wire::{Wire, problem_at};
use super::{FindingKind, Waivers};
use crate::send::Exchange;
use crate::spec::plain_text;

/// After so many answers that did not come or did not end, an operation is sent no more.
const MAX_STALLS: usize = 2;
/// So many answers of each operation are searched for ids.
const LEARNT_ANSWERS: usize = 8;
/// How much of a wrong answer is kept.
const EXCERPT_BYTES: usize = 300;

pub(super) struct Session<'a> {
    pub plans: &'a [Plan<'a>],
    pub levels: &'a [Level],
    pub target: &'a Target,
    pub waivers: &'a Waivers,
    pub sender: Sender<'a>,
    pub random: StdRng,
    pub seed: u64,
    /// Whether the spec's version has a way to say that null is allowed.
    pub has_nullable: bool,
    pub tallies: Vec<Tally>,
    pub resources: Resources,
    pub field_values: FieldValues,
    pub found: Vec<Found>,
}

/// What came of the requests of one operation.
#[derive(Debug, Default, Clone)]
pub(super) struct Tally {
    pub sends: usize,
    pub answers: usize,
    pub successes: usize,
    /// The first status that was no success.
    pub refusal: Option<u16>,
    /// The start of the first answer that called the input bad.
    pub complaint: Option<String>,
    pub stalls: usize,
    /// Why it was not tested, or not fully.
    pub note: Option<String>,
}

/// An operation, with the resources that its requests name.
#[derive(Debug, Clone, Default)]
pub(super) struct Subject {
    pub plan: usize,
    /// Which of its inputs.
    pub form: usize,
    pub instance: Instance,
    /// Real values, by the name of the field that takes them.
    pub references: HashMap<String, Binding>,
}

impl Subject {
    pub fn new(plan: usize, instance: Instance) -> Self {
        Self {
            plan,
            instance,
            ..Self::default()
        }
    }
}

/// An input as it was sent.
#[derive(Debug)]
pub(super) struct Sent {
    pub plan: usize,
    pub form: usize,
    pub input: Value,
    pub credentials: Credentials,
    pub is_malformed: bool,
    /// The word that makes its texts unique.
    pub mark: String,
    /// JSON pointers to the ids of what the run created, each with where it came from.
    pub uses: Vec<(String, Arc<Creation>, Spot)>,
    /// Whether it succeeded, once it is answered.
    pub succeeded: OnceLock<bool>,
}

/// A wrong answer.
#[derive(Debug, Clone)]
pub(super) struct Fault {
    pub breach: Breach,
    pub status: Option<u16>,
    /// The requests that led to it, the last of which got it.
    pub steps: Vec<Arc<Sent>>,
    pub plan: usize,
    pub excerpt: String,
    /// The value of the header that is wrong, masked.
    pub header: Option<String>,
}

pub(super) struct Answer {
    pub sent: Arc<Sent>,
    /// `None` if the server hung up.
    pub exchange: Option<Arc<Exchange>>,
    pub faults: Vec<Fault>,
}

impl Answer {
    pub fn status(&self) -> u16 {
        self.exchange
            .as_ref()
            .map_or(0, |it| it.response.status.code())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status())
    }

    pub fn json(&self) -> Value {
        let body = self.exchange.as_ref().map(|it| &it.response.body);
        let text = body
            .filter(|it| it.len() <= MAX_BODY_BYTES)
            .and_then(|it| it.text().ok());
        text.and_then(|it| serde_json::from_str(&it).ok())
            .unwrap_or_default()
    }

    /// The start of the body on one line, masked.
    fn excerpt(&self, target: &Target) -> Option<String> {
        let body = self.exchange.as_ref().map(|it| &it.response.body);
        let body = body.filter(|it| it.in_memory().is_some() && !it.is_binary().unwrap_or(true));
        body.and_then(|body| {
            let masked = target
                .engine
                .redactor()
                .mask_body(body, crate::secret::Masking::CREDENTIALS);
            let start = masked.ok()?.slice(0, EXCERPT_BYTES).ok()?;
            let words: Vec<&str> = start.text.split_whitespace().collect();
            Some(words.join(" ") + if start.end < start.total { "…" } else { "" })
        })
    }

    pub fn fault(&self, breach: Breach, target: &Target) -> Fault {
        let name = breach.problems[0]
            .place
            .strip_prefix("header ")
            .unwrap_or_default();
        let header = self
            .exchange
            .as_ref()
            .and_then(|it| it.response.headers.get(name));
        Fault {
            header: header.map(|it| {
                target
                    .engine
                    .redactor()
                    .redact_header(name, it)
                    .into_string()
            }),
            breach,
            status: self.exchange.as_ref().map(|it| it.response.status.code()),
            steps: vec![self.sent.clone()],
            plan: self.sent.plan,
            excerpt: self.excerpt(target).unwrap_or_default(),
        }
    }
}

impl Session<'_> {
    /// The input that `case` stands for. Only a `fresh` one has new unique values.
    pub fn input(&mut self, subject: &Subject, case: &Case, fresh: bool) -> Sent {
        let plan = &self.plans[subject.plan];
        let inputs = &plan.inputs()[subject.form];
        let seed = if fresh && plan.role != Role::Reads {
            self.random.random()
        } else {
            self.seed
        };
        let references = subject.references.iter();
        let references = references
            .map(|(name, it)| (name.clone(), it.value.clone()))
            .collect();
        let mut maker = Maker::new(seed, inputs.reach != Reach::Any, &references);
        let mut input = maker.input(&inputs.root, case);
        let is_changed = |part: &str, name: &str| {
            let path = [part, name].map(|it| Step::Field(it.to_owned()));
            case.changes
                .iter()
                .any(|it| it.path.starts_with(&path) && it.edit != super::case::Edit::Typical)
        };
        let mut uses = Vec::new();
        let mut bind = |input: &mut Value, part: &str, name: &str, binding: &Binding| {
            if let Some(value) = input
                .get_mut(part)
                .and_then(|it| it.get_mut(name))
                .filter(|_| !is_changed(part, name))
            {
                let as_text = value.is_string().then(|| plain_text(&binding.value).into());
                *value = as_text.unwrap_or_else(|| binding.value.clone());
                let origin = binding.origin.clone();
                uses.extend(
                    origin.map(|(creation, spot)| (format!("/{part}/{name}"), creation, spot)),
                );
            }
        };
        let names = inputs.root.fields[0].shape.fields.iter().map(|it| &it.name);
        for (name, binding) in names.zip(&subject.instance.values) {
            bind(&mut input, PATH, name, binding);
            // The body of an update must not name another resource than its path.
            if plan.role == Role::Changes && plan.is_item {
                bind(&mut input, BODY, name, binding);
            }
        }
        if let Some(last) = subject
            .instance
            .values
            .last()
            .filter(|_| plan.role == Role::Changes && plan.is_item)
        {
            let is_number = |input: &Value| input[BODY]["id"].is_number();
            if input.get(BODY).is_some() && is_number(&input) == last.value.is_number() {
                bind(&mut input, BODY, "id", last);
            }
        }
        for (name, binding) in subject
            .references
            .iter()
            .filter(|(_, it)| it.origin.is_some())
        {
            bind(&mut input, BODY, name, binding);
            bind(&mut input, "query", name, binding);
        }
        uses.sort_by(|a, b| a.0.cmp(&b.0));
        Sent {
            plan: subject.plan,
            form: subject.form,
            input,
            credentials: case.credentials,
            is_malformed: case.is_malformed,
            mark: maker.mark,
            uses,
            succeeded: OnceLock::new(),
        }
    }

    pub fn wire(&self, sent: &Sent, input: &Value) -> Option<Wire> {
        let plan = &self.plans[sent.plan];
        let mut wire = Wire::of(plan.operation, &plan.inputs()[sent.form], input)?;
        if let Some((_, text)) = wire.body.as_mut().filter(|_| sent.is_malformed) {
            text.pop();
            wire.is_unusual = true;
        }
        Some(wire)
    }

    /// Sends one input and judges the answer. `None` if it was not sent, or not answered in time.
    pub async fn ask(&mut self, subject: &Subject, case: &Case) -> Result<Option<Answer>, Stop> {
        let (plan, target) = (&self.plans[subject.plan], self.target);
        let sent = Arc::new(self.input(subject, case, true));
        let is_open = plan.barred.is_none() && self.tallies[subject.plan].stalls < MAX_STALLS;
        let wire = self.wire(&sent, &sent.input);
        let Some(wire) = wire.filter(|_| is_open && !self.names_stranger(subject, &sent)) else {
            return Ok(None);
        };
        let request = target.request(plan.operation, &plan.access, &wire, case.credentials);
        let before = self.sender.sends;
        let reply = self.sender.send(request).await;
        let tally = &mut self.tallies[subject.plan];
        tally.sends += self.sender.sends - before;
        let exchange = match reply? {
            Reply::Answer(exchange) => Some(exchange),
            Reply::HungUp if !wire.is_unusual => None,
            Reply::HungUp | Reply::NotSent => return Ok(None),
            Reply::TimedOut => {
                tally.stalls += if tally.answers == 0 { MAX_STALLS } else { 1 };
                let (seconds, input) =
                    (self.sender.timeout, super::investigate::when(&case.changes));
                tally.note = Some(format!("no whole answer within {seconds} s{input}"));
                return Ok(None);
            }
            Reply::PutOff => {
                tally.stalls = MAX_STALLS;
                tally.note = Some("the server kept asking to try again later".to_owned());
                return Ok(None);
            }
        };
        let mut answer = Answer {
            sent,
            exchange,
            faults: Vec::new(),
        };
        answer.sent.succeeded.get_or_init(|| answer.is_success());
        self.note_visit(subject, case, &answer.sent);
        self.count(subject, &answer);
        let breaches = self.breaches(case, &wire, &answer).into_iter();
        answer.faults = breaches.map(|it| answer.fault(it, target)).collect();
        Ok(Some(answer))
    }

    fn count(&mut self, subject: &Subject, answer: &Answer) {
        let (plan, tally) = (&self.plans[subject.plan], &mut self.tallies[subject.plan]);
        tally.answers += 1;
        if answer
            .exchange
            .as_ref()
            .is_some_and(|it| it.response.stream_cut_at.is_some())
        {
            tally.stalls += 1;
            tally.note = Some("it streams, so only its first inputs were sent".to_owned());
        }
        if !(200..400).contains(&answer.status()) {
            tally.refusal.get_or_insert(answer.status());
            if matches!(answer.status(), 400 | 422) && tally.complaint.is_none() {
                tally.complaint = answer.excerpt(self.target).filter(|it| !it.is_empty());
            }
            return;
        }
        tally.successes += 1;
        if plan.role == Role::Reads && answer.is_success() && tally.successes <= LEARNT_ANSWERS {
            let body = answer.json();
            self.field_values.learn(&plan.noun, &body);
            self.learn_listed(subject, answer, &body);
        }
    }

    fn breaches(&self, case: &Case, wire: &Wire, answer: &Answer) -> Vec<Breach> {
        let (sent, plan) = (&answer.sent, &self.plans[answer.sent.plan]);
        let Some(exchange) = &answer.exchange else {
            return vec![Breach::new(
                FindingKind::ServerError,
                "",
                "hangs up without an answer",
            )];
        };
        let (operation, status) = (plan.operation, answer.status());
        let mut breaches = judge(operation, wire, case.credentials, &exchange.response);
        // A server that answers 202 has not looked at the input yet.
        if let Some(probe) = case
            .probe
            .as_ref()
            .filter(|_| answer.is_success() && status != 202 && !wire.is_lossy)
        {
            let problem = if sent.is_malformed {
                Some(crate::check::Diagnostic::new(BODY, "is not JSON"))
            } else {
                problem_at(operation, &plan.inputs()[sent.form], &sent.input, probe)
            };
            breaches.extend(problem.map(|problem| {
                let message = format!("answers {status} although {problem}");
                Breach::new(
                    FindingKind::InvalidAccepted,
                    super::case::place(probe),
                    message,
                )
            }));
        }
        if case.credentials != Credentials::Given && answer.is_success() && needs_auth(operation) {
            // A page to sign in on is no success, whatever its status.
            let is_page = breaches
                .iter()
                .any(|it| it.kind == FindingKind::UndocumentedContentType)
                && (exchange.response.headers.get("content-type"))
                    .is_some_and(|it| it.contains("html"));
            let how = if case.credentials == Credentials::Absent {
                "without"
            } else {
                "to made-up"
            };
            let message = format!("answers {status} {how} credentials, but the spec requires auth");
            breaches = Vec::from_iter(
                (!is_page).then(|| Breach::new(FindingKind::AuthNotEnforced, "", message)),
            );
        }
        breaches
    }

    /// Whether a request that changes data has an id in it that may be that of something real.
    fn names_stranger(&self, subject: &Subject, sent: &Sent) -> bool {
        fn any_id(value: &Value, name: &str, is_strange: &dyn Fn(&Value) -> bool) -> bool {
            match value {
                Value::Object(fields) => {
                    fields.iter().any(|(name, it)| any_id(it, name, is_strange))
                }
                Value::Array(items) => items.iter().any(|it| any_id(it, name, is_strange)),
                _ => referred_noun(name).is_some() && is_strange(value),
            }
        }
        let known = (subject.references.values()).chain(&subject.instance.values);
        let is_strange = |id: &Value| {
            let number = id.as_f64().or_else(|| id.as_str()?.parse().ok());
            number.is_some_and(|it| it > 0.0 && it < UNUSED_IDS as f64)
                && known
                    .clone()
                    .all(|it| plain_text(&it.value) != plain_text(id))
        };
        match self.plans[sent.plan].inputs()[sent.form].reach {
            Reach::Any => false,
            Reach::Creates => sent.input.pointer("/body/id").is_some_and(is_strange),
            Reach::Changes => (["query", "header", BODY].iter())
                .any(|part| any_id(&sent.input[part], "", &is_strange)),
        }
    }
}
