//! From an effect to a verdict: the policy and its state, kept up to date.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use echolot_core::effect::{Effect, SecretUse, SendCause, SendEffect};

use echolot_core::secret::SecretId;
use echolot_core::send::{Engine, WorkspaceFact, WorkspaceIndex};
use echolot_core::workspace::Manifest;
use echolot_policy::{Action, Call, Fingerprint, Grant, Host, Policy, State, Verdict, decide};

use super::knowledge::{Knowledge, MIN_FOLLOWED, label};
use super::trust::Ledger;
use super::undo::FOLDER_FILE;
use super::{GateOptions, HostEntry};

pub(super) struct Judge {
    engine: Engine,
    /// The preset and the user's own rules.
    base: Policy,
    /// The version of the workspace's rules that is trusted for this session only.
    trusted_at_start: Option<Fingerprint>,
    pub ask_less: bool,
    ledger: Ledger,
    /// The ledger when the session began.
    first_ledger: Option<Ledger>,
    /// The hosts that the values obtained in this session came from.
    issuers: HashMap<SecretId, BTreeSet<Host>>,
    /// The whole policy, and the manifest that it was made from.
    policy: Option<(Arc<Manifest>, Policy)>,
    knowledge: Option<Knowledge>,
    state: State,
    /// Ordinary effects that a session answer allowed only as parts of a particular call or flow.
    pub parts: HashSet<Fingerprint>,
    began: Instant,
}

/// An effect in the policy's terms.
pub(super) struct Judged {
    pub call: Call,
    pub verdict: Verdict,
}

impl Judge {
    pub fn new(engine: &Engine, options: &GateOptions) -> Self {
        let trusted = options
            .trust_workspace_rules
            .then(|| engine.workspace().manifest().ok());
        Self {
            engine: engine.clone(),
            base: Policy::new(options.preset).rules(options.rules.clone()),
            trusted_at_start: trusted.flatten().map(|manifest| manifest.agents.version()),
            ask_less: options.ask_less,
            ledger: Ledger::default(),
            first_ledger: None,
            issuers: HashMap::new(),
            policy: None,
            knowledge: None,
            state: State::default(),
            parts: HashSet::new(),
            began: Instant::now(),
        }
    }

    pub fn set_ledger(&mut self, ledger: Ledger) {
        self.first_ledger.get_or_insert_with(|| ledger.clone());
        if ledger != self.ledger {
            (self.ledger, self.policy, self.knowledge) = (ledger, None, None);
        }
    }

    pub fn set_ask_less(&mut self, on: bool) {
        (self.ask_less, self.policy) = (on, None);
    }

    pub fn policy(&mut self, manifest: &Arc<Manifest>) -> &Policy {
        self.policy
            .take_if(|(source, _)| !Arc::ptr_eq(source, manifest));
        let (_, policy) = self.policy.get_or_insert_with(|| {
            let rules = &manifest.agents;
            let trusted = self
                .ledger
                .trusts(rules)
                .then(|| rules.version())
                .or(self.trusted_at_start);
            let policy = self
                .base
                .clone()
                .workspace_rules(rules.clone())
                .ask_less(self.ask_less);
            (
                manifest.clone(),
                trusted.into_iter().fold(policy, Policy::trusting),
            )
        });
        policy
    }

    /// Takes in what the workspace knew. Until then no host is known.
    pub fn learn(&mut self, start: &WorkspaceIndex) -> &Knowledge {
        self.knowledge.get_or_insert_with(|| {
            let first = self.first_ledger.as_ref().unwrap_or(&self.ledger);
            let knowledge = Knowledge::new(start, first, &self.ledger);
            self.state.known = knowledge.known(&self.ledger);
            knowledge
        })
    }

    pub fn hosts(
        &mut self,
        start: &WorkspaceIndex,
        now: &BTreeSet<WorkspaceFact>,
    ) -> Vec<HostEntry> {
        let ledger = self.ledger.clone();
        self.learn(start).hosts(&ledger, now)
    }

    /// Judges an effect. `id` is what makes it the same call as another.
    pub fn judge(
        &mut self,
        manifest: &Arc<Manifest>,
        effect: &Effect,
        id: Fingerprint,
        is_sensitive: bool,
    ) -> Judged {
        let call = match effect {
            Effect::Send(send) => self.send(send).identified_by(id),
            Effect::Change(changes) if is_sensitive => {
                let also = changes.is_destructive().then_some(Action::Destructive);
                let actions = [Action::WorkspaceWrite, Action::SensitiveWrite];
                Call::of(also.into_iter().chain(actions)).identified_by(id)
            }
            Effect::Change(changes) if changes.is_destructive() => {
                // Taking an item out of its folder's order is a part of deleting it.
                let mut written = changes.files().iter().filter(|file| file.after.is_some());
                let writes = written.any(|file| !file.path.ends_with(FOLDER_FILE));
                let also = writes.then_some(Action::WorkspaceWrite);
                Call::of(also.into_iter().chain([Action::Destructive])).identified_by(id)
            }
            Effect::Change(_) | Effect::Write(_) => Call::change(),
            // It is put to a person when it is admitted.
            Effect::Approval(_) => Call::of([]),
            Effect::Command(command) if self.ledger.permits(command.fingerprint()) => Call::of([]),
            Effect::Command(command) => Call::command(command.fingerprint()),
            Effect::Flow(flow) if flow.offered => Call::of([]),
            Effect::Flow(flow) => Call::flow(flow.version),
            Effect::Other(other) => match other.action {
                Action::Read => Call::read(),
                Action::WorkspaceWrite => Call::change(),
                action => Call::of([action]).identified_by(id),
            },
        };
        self.policy(manifest);
        let policy = self
            .policy
            .as_ref()
            .map_or(&self.base, |(_, policy)| policy);
        let verdict = decide(policy, &self.state, &call, self.began.elapsed());
        Judged { call, verdict }
    }

    pub fn grant(&mut self, grant: Grant) {
        self.state.grant(grant);
    }

    pub fn record(&mut self, call: &Call) {
        self.state.record(call, self.began.elapsed());
    }

    fn send(&mut self, send: &SendEffect) -> Call {
        let call = Call::send(&send.sent.method, send.host.clone());
        let Some(knowledge) = &self.knowledge else {
            return call.safe(send.safe).protected(true);
        };
        let engine = &self.engine;
        let is_protected = |slug: &str| {
            let now = || engine.workspace().environment(slug);
            knowledge.protects(Some(slug)) || now().is_ok_and(|it| it.protected)
        };
        let mut labels = knowledge.value_labels(send);
        for secret in &send.secrets {
            // Several values from one response stand in one text, a line each.
            let values = send.values.get(&secret.name).into_iter();
            let value = values
                .flat_map(|it| it.text.lines())
                .max_by_key(|it| it.len());
            let obtained = value.filter(|it| it.len() >= MIN_FOLLOWED && !knowledge.had(it));
            let issuers = obtained.map_or_else(BTreeSet::new, |value| {
                let known = self.issuers.entry(SecretId::of(value));
                known.or_insert_with(|| engine.issuers_of(value)).clone()
            });
            if secret.environment.as_deref().is_some_and(is_protected) {
                self.state.known.protected_secret(label(secret));
            } else if issuers.contains(&send.host) {
                continue;
            }
            let aliases = value.map(|value| holders(engine, value));
            labels.extend(knowledge.labels(secret, &aliases.unwrap_or_default(), &issuers));
        }
        labels.sort();
        labels.dedup();
        // The user chose where a sign-in is renewed, by signing in there.
        let is_own = engine.is_serving(&send.host) || send.cause == SendCause::Renewal;
        let environment = send.environment.as_ref();
        let call = call
            .own_server(is_own)
            .safe(send.safe || is_own || knowledge.reads_only(send))
            .protected(environment.is_some_and(|it| it.protected || is_protected(&it.slug)));
        labels.into_iter().fold(call, Call::with_secret)
    }
}

/// The captured secrets whose values `text` holds.
fn holders(engine: &Engine, text: &str) -> Vec<SecretUse> {
    let held = engine.held().into_iter();
    let held = held.filter(|it| it.secret && it.value.len() >= MIN_FOLLOWED);
    let held = held.filter(|it| text.contains(&it.value));
    held.map(|it| SecretUse::new(it.variable, it.environment))
        .collect()
}
