//! The gate of one tool call: one question for all that it foresees, and a check at each effect.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use async_trait::async_trait;
use echolot_core::effect::{Effect, Gate, OtherEffect, Refusal};
use echolot_core::secret::Masking;
use echolot_core::send::AgentMarks;
use echolot_core::workspace::ChangeSet;
use echolot_policy::{Action, Actions, Fingerprint, Host, Reason, Rule, Verdict};

use super::identity::{call_id, captured, key, plain_values, values};
use super::judge::{Judge, Judged};
use super::session::unreadable;
use super::{Answer, Explained, Question, SessionGate, flow, lock, preview, queue, refusal};

/// The gate of one tool call. Hand it to [`Engine::for_agent`](echolot_core::send::Engine).
pub struct CallGate {
    session: SessionGate,
    tool: String,
    arguments: String,
    id: OnceLock<Fingerprint>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// What was allowed in advance, by [`key`].
    passes: HashMap<Fingerprint, Pass>,
    /// The flow that this call runs.
    flow: Option<Fingerprint>,
    /// The files that it has said it will write.
    writes: Vec<Effect>,
    /// A call that was told no does not ask again.
    denied: Option<Refusal>,
    journal_turn: Option<String>,
    /// The change that is in the journal, and not yet in the workspace.
    unwritten: Option<super::journal::Recorded>,
}

#[derive(Default)]
struct Pass {
    actions: Actions,
    left: usize,
    /// For each send that was listed, the values that it was shown with.
    shown: BTreeSet<BTreeMap<String, String>>,
}

struct Item<'a> {
    effect: &'a Effect,
    key: Fingerprint,
    judged: Judged,
    /// An earlier answer in this call has allowed it.
    passed: bool,
    /// Its identity as a part of this call or flow, for [`Judge::parts`].
    part: Option<Fingerprint>,
    asks: bool,
}

impl CallGate {
    pub(super) fn new(session: SessionGate, tool: &str, arguments: &str) -> Self {
        let (tool, arguments) = (tool.to_owned(), arguments.to_owned());
        Self {
            session,
            tool,
            arguments,
            id: OnceLock::new(),
            progress: Mutex::default(),
        }
    }

    /// Call this before the tool runs. It refuses if agents are turned off, and applies the rule
    /// for `read` to a tool that `reads` and does nothing else.
    pub async fn begin(&self, reads: bool) -> Result<(), Refusal> {
        self.session.check_enabled()?;
        if !reads {
            return Ok(());
        }
        self.admit(&self.read()).await
    }

    pub(crate) fn read(&self) -> Effect {
        Effect::Other(OtherEffect {
            action: Action::Read,
            description: format!("Read with {}", self.tool),
        })
    }

    /// What the gate would say about each effect. Nothing is asked, allowed or counted.
    pub(crate) async fn explain(&self, effects: &[Effect]) -> Result<Vec<Explained>, Refusal> {
        self.prepare(effects).await?;
        let items = self.judge(&mut lock(&self.session.0.judge), effects)?;
        let redactor = self.session.0.engine.redactor();
        let explained = items.into_iter().flat_map(|item| {
            let previews = preview::of(item.effect, item.asks, redactor).into_iter();
            previews.map(move |preview| Explained {
                preview,
                verdict: item.judged.verdict.clone(),
            })
        });
        Ok(explained.collect())
    }

    async fn prepare(&self, effects: &[Effect]) -> Result<(), Refusal> {
        if self.id.get().is_none() {
            self.session.policy().map_err(unreadable)?;
            self.id.get_or_init(|| call_id(&self.tool, &self.arguments));
        }
        if effects
            .iter()
            .any(|effect| matches!(effect, Effect::Send(_)) || changes_files(effect))
        {
            self.session.started().await;
        }
        Ok(())
    }

    fn judge<'a>(
        &self,
        judge: &mut Judge,
        effects: &'a [Effect],
    ) -> Result<Vec<Item<'a>>, Refusal> {
        let manifest = self
            .session
            .0
            .engine
            .workspace()
            .manifest()
            .map_err(unreadable)?;
        if effects
            .iter()
            .any(|effect| matches!(effect, Effect::Send(_)))
        {
            judge.learn(self.session.start());
        }
        let mut progress = lock(&self.progress);
        progress.flow = progress
            .flow
            .or(effects.iter().find_map(|effect| match effect {
                Effect::Flow(flow) => Some(flow.version),
                _ => None,
            }));
        let writes = effects.iter().filter(|it| matches!(it, Effect::Write(_)));
        progress.writes.extend(writes.cloned());
        let call = self.id.get().copied().unwrap_or_default();
        let captured = captured(effects, self.session.0.engine.workspace());
        let mut taken: HashMap<Fingerprint, usize> = HashMap::new();
        let items = effects.iter().map(|effect| {
            let key = key(flow::announced_write(&progress.writes, effect).unwrap_or(effect));
            let id = Fingerprint::of([call, key, values(effect, &captured)]);
            let judged = judge.judge(&manifest, effect, id);
            let Verdict { rule, actions, .. } = judged.verdict;
            let passed = progress.passes.get(&key).is_some_and(|pass| {
                let taken = taken.entry(key).or_default();
                *taken += 1;
                pass.actions.includes(actions) && *taken <= pass.left && pass.has_shown(effect)
            });
            let is_ordinary = rule == Rule::Ask && !actions.iter().any(Action::is_grave);
            let part = is_ordinary.then(|| {
                progress
                    .flow
                    .map_or(id, |flow| Fingerprint::of([flow, key]))
            });
            let asks = rule == Rule::Ask
                && !passed
                && !part.is_some_and(|part| judge.parts.contains(&part));
            Item {
                effect,
                key,
                judged,
                passed,
                part,
                asks,
            }
        });
        Ok(items.collect())
    }

    /// Lets the effects through, asking if need be. With `happening`, they are counted as done.
    async fn pass(&self, effects: &[Effect], happening: bool) -> Result<(), Refusal> {
        self.prepare(effects).await?;
        let Some(mut items) = self.try_pass(effects, happening)? else {
            return Ok(());
        };
        let Some(approver) = &self.session.0.options.approver else {
            return Err(refusal::nobody_to_ask(
                &self.titled(items.iter().filter(|item| item.asks)),
            ));
        };
        let _floor = self.session.0.queue.turn().await;
        // An answer to the question before may cover this, and the rules may have changed.
        while let Some(open) = self.try_pass(effects, happening)? {
            items = open;
            if let Some(denied) = lock(&self.progress).denied.clone() {
                return Err(denied);
            }
            let question = self.question(&items);
            let answer = queue::put(&**approver, &question, &self.session.0.engine).await;
            self.take(answer, &question, items).inspect_err(|denied| {
                lock(&self.progress).denied = Some(denied.clone());
            })?;
        }
        Ok(())
    }

    /// Lets the effects through if none of them asks, and else gives them back for a question.
    fn try_pass<'a>(
        &self,
        effects: &'a [Effect],
        happening: bool,
    ) -> Result<Option<Vec<Item<'a>>>, Refusal> {
        // Under one lock from the verdict to the count, so that concurrent sends keep to a limit.
        let mut judge = lock(&self.session.0.judge);
        let items = self.judge(&mut judge, effects)?;
        let refused = self.titled(
            items
                .iter()
                .filter(|item| item.judged.verdict.rule == Rule::Refuse),
        );
        if !refused.is_empty() {
            return Err(refusal::by_rule(&refused));
        }
        if items.iter().any(|item| item.asks) {
            return Ok(Some(items));
        }
        let mut progress = lock(&self.progress);
        for item in &items {
            if happening {
                judge.record(&item.judged.call);
                progress
                    .passes
                    .entry(item.key)
                    .and_modify(|pass| pass.left = pass.left.saturating_sub(1));
            } else if !item.passed && item.needed_an_answer() {
                progress.allow(item);
            }
        }
        Ok(None)
    }

    fn question(&self, items: &[Item<'_>]) -> Question {
        let shared = &self.session.0;
        let redactor = shared.engine.redactor();
        let asking = || {
            items
                .iter()
                .filter(|item| item.asks)
                .map(|item| &item.judged.verdict)
        };
        let actions =
            asking()
                .flat_map(|verdict| &verdict.reasons)
                .filter_map(|reason| match reason {
                    Reason::Rule(action, Rule::Ask, _) => Some(*action),
                    _ => None,
                });
        let grants = asking().filter(|verdict| !is_narrow(items) || !verdict.enter_allows);
        let covers = refusal::distinct(
            grants.filter_map(|verdict| Some(verdict.grant.as_ref()?.to_string())),
        );
        let effects = items
            .iter()
            .filter(|item| item.asks)
            .map(|item| item.effect);
        let remarks = effects.flat_map(|effect| super::remarks::on(effect, &shared.engine));
        let reasons = refusal::remarks(asking())
            .into_iter()
            .chain(refusal::distinct(remarks));
        let masked = |text: String| redactor.redact(&text).into_string();
        Question {
            tool: self.tool.clone(),
            arguments: redactor
                .redact_with(&self.arguments, Masking::CREDENTIALS)
                .into_string(),
            actions: actions.collect(),
            items: items
                .iter()
                .flat_map(|item| preview::of(item.effect, item.asks, redactor))
                .collect(),
            reasons: reasons.map(masked).collect(),
            covers: masked(covers.join(", ")),
            enter_allows: asking().all(|verdict| verdict.enter_allows)
                && !items.iter().any(Item::deletes),
            new_hosts: asking()
                .flat_map(new_hosts)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            offers_ask_less: asking().all(|verdict| verdict.offers_ask_less),
            deadline: Instant::now() + shared.options.answer_time,
            waiting: shared.queue.waiting(),
        }
    }

    fn take(
        &self,
        answer: Option<Answer>,
        question: &Question,
        items: Vec<Item<'_>>,
    ) -> Result<(), Refusal> {
        let for_session = match answer.ok_or(Refusal::TimedOut)? {
            Answer::Deny(reason) => {
                return Err(Refusal::Denied {
                    reason: reason.filter(|it| !it.trim().is_empty()),
                });
            }
            Answer::AskLess if question.offers_ask_less => {
                self.turn_on_ask_less();
                false
            }
            Answer::AddHost => {
                let mut hosts = question.new_hosts.iter();
                let added = hosts.try_for_each(|host| self.session.add_host(host.clone().into()));
                added.map_err(|error| Refusal::Rule {
                    reason: format!("the host could not be added: {error}"),
                })?;
                false
            }
            answer => answer == Answer::Session,
        };
        let narrow = is_narrow(&items);
        let mut judge = lock(&self.session.0.judge);
        for item in items.into_iter().filter(|item| item.asks) {
            lock(&self.progress).allow(&item);
            match (item.part.filter(|_| narrow), item.judged.verdict.grant) {
                (Some(part), _) if for_session => _ = judge.parts.insert(part),
                (None, Some(grant)) if for_session => judge.grant(grant),
                _ => {}
            }
        }
        Ok(())
    }

    fn turn_on_ask_less(&self) {
        self.session.set_ask_less(true);
        let Some(home) = &self.session.0.options.home else {
            return;
        };
        let stored = home.update_settings(|settings| {
            settings.assistant.ask_less = true;
            Ok(())
        });
        if let Err(error) = stored {
            tracing::warn!("ask less is on for this session only: {error}");
        }
    }

    fn titled<'a>(&self, items: impl Iterator<Item = &'a Item<'a>>) -> Vec<(String, &'a Verdict)> {
        let redactor = self.session.0.engine.redactor();
        items
            .map(|item| (preview::title(item.effect, redactor), &item.judged.verdict))
            .collect()
    }

    fn retract_unwritten(&self) {
        if let Some(change) = lock(&self.progress).unwritten.take() {
            self.session.0.journal.retract(change);
        }
    }
}

#[async_trait]
impl Gate for CallGate {
    async fn announce(&self, effects: &[Effect]) -> Result<(), Refusal> {
        self.pass(effects, false).await
    }

    async fn admit(&self, effect: &Effect) -> Result<(), Refusal> {
        if let Effect::Approval(_) = effect {
            return self
                .session
                .approve(&self.tool, &self.arguments, effect)
                .await;
        }
        self.pass(std::slice::from_ref(effect), true).await?;
        if let Effect::Change(changes) = effect {
            self.retract_unwritten();
            let (shared, progress) = (&self.session.0, &mut *lock(&self.progress));
            let (turn, redactor) = (&mut progress.journal_turn, shared.engine.redactor());
            let recorded = shared.journal.record(turn, &self.tool, changes, redactor);
            progress.unwritten = Some(recorded.map_err(|error| Refusal::Rule {
                reason: format!(
                    "a change must be undoable, and the journal cannot be written: {error}"
                ),
            })?);
        }
        Ok(())
    }

    fn applied(&self, changes: &ChangeSet) {
        if let Some(change) = lock(&self.progress).unwritten.take() {
            (self.session.0.journal).note_marks(&change, AgentMarks::added_by(changes));
        }
    }
}

impl Drop for CallGate {
    fn drop(&mut self) {
        self.retract_unwritten();
    }
}

impl Progress {
    fn allow(&mut self, item: &Item<'_>) {
        let pass = self.passes.entry(item.key).or_default();
        pass.actions = pass
            .actions
            .iter()
            .chain(item.judged.verdict.actions.iter())
            .collect();
        pass.shown.insert(plain_values(item.effect));
        let repeats = match item.effect {
            Effect::Send(send) => send.repeats,
            Effect::Write(_) | Effect::Other(_) => self.flow.is_some(),
            _ => false,
        };
        pass.left = if repeats {
            usize::MAX
        } else {
            pass.left.saturating_add(1)
        };
    }
}

impl Pass {
    /// Whether no value of `effect` has replaced one that a question showed. A script can set a
    /// variable that nothing foresaw.
    fn has_shown(&self, effect: &Effect) -> bool {
        let now = plain_values(effect);
        let holds = |(name, shown): (&String, &String)| now.get(name).is_none_or(|it| it == shown);
        self.shown.iter().any(|shown| shown.iter().all(holds))
    }
}

/// The hosts that the verdict asks about because the user has not added them.
fn new_hosts(verdict: &Verdict) -> impl Iterator<Item = Host> + '_ {
    verdict.reasons.iter().filter_map(|reason| match reason {
        Reason::UnknownHost(host)
        | Reason::HostAddedByAgent(host)
        | Reason::TieAddedByAgent { host, .. }
            if !host.is_program() =>
        {
            Some(host.clone())
        }
        _ => None,
    })
}

impl Item<'_> {
    fn deletes(&self) -> bool {
        matches!(self.effect, Effect::Send(send) if send.sent.method == "DELETE")
    }

    fn needed_an_answer(&self) -> bool {
        self.judged
            .verdict
            .reasons
            .iter()
            .any(|reason| reason.rule() == Some(Rule::Ask))
    }
}

/// Whether a session answer covers no more than this call or flow. That is so for all of a
/// question as soon as it is so for a part.
fn is_narrow(items: &[Item<'_>]) -> bool {
    items
        .iter()
        .any(|item| item.asks && !item.judged.verdict.enter_allows)
}

fn changes_files(effect: &Effect) -> bool {
    match effect {
        Effect::Change(_) => true,
        Effect::Other(other) => {
            matches!(other.action, Action::WorkspaceWrite | Action::Destructive)
        }
        _ => false,
    }
}
