//! From an effect to a verdict: the policy and its state, kept up to date.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Instant;

use echolot_core::effect::{Effect, SendEffect};
use echolot_core::send::{Engine, Fact, Survey};
use echolot_core::workspace::Manifest;
use echolot_policy::{Action, Call, Fingerprint, Grant, Policy, State, Verdict, decide};

use super::knowledge::{Knowledge, label};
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
            policy: None,
            knowledge: None,
            state: State::default(),
            parts: HashSet::new(),
            began: Instant::now(),
        }
    }

    pub fn set_ledger(&mut self, ledger: Ledger) {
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
    pub fn learn(&mut self, start: &Survey) -> &Knowledge {
        self.knowledge.get_or_insert_with(|| {
            let knowledge = Knowledge::new(start, &self.ledger);
            self.state.known = knowledge.known(&self.ledger);
            knowledge
        })
    }

    pub fn hosts(&mut self, start: &Survey, now: &BTreeSet<Fact>) -> Vec<HostEntry> {
        let ledger = self.ledger.clone();
        self.learn(start).hosts(&ledger, now)
    }

    /// Judges an effect. `id` is what makes it the same call as another.
    pub fn judge(&mut self, manifest: &Arc<Manifest>, effect: &Effect, id: Fingerprint) -> Judged {
        let call = match effect {
            Effect::Send(send) => self.send(send).identified_by(id),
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
        let call = Call::send(&send.sent.method, send.host.clone()).safe(send.safe);
        let call = call.own_server(self.engine.is_serving(&send.host));
        let Some(knowledge) = &self.knowledge else {
            return call.protected(true);
        };
        let is_protected = |slug: &str| {
            knowledge.protects(Some(slug))
                || self
                    .engine
                    .workspace()
                    .environment(slug)
                    .is_ok_and(|it| it.protected)
        };
        for secret in &send.secrets {
            if secret.environment.as_deref().is_some_and(is_protected) {
                self.state.known.protected_secret(label(secret));
            }
        }
        let environment = send.environment.as_ref();
        let call =
            call.protected(environment.is_some_and(|it| it.protected || is_protected(&it.slug)));
        knowledge
            .labels(send)
            .into_iter()
            .fold(call, Call::with_secret)
    }
}
