//! The gate of one tool call: one question for all that it announces, and a check at each effect.
//!
//! An announced effect covers a later one like this. Say that `run_requests` runs `log-in` once and
//! `create-order` twice, and that both are POSTs, which the rules ask about.
//!
//! 1. The run announces three sends, and the gate asks one question that lists them.
//! 2. A yes leaves two [`Permission`]s, found by the [`key`] of each send: one use for `log-in` and two
//!    for `create-order`. Each notes the actions that were allowed and the values that were shown.
//! 3. Right before each send, the engine asks the gate to admit it. The rules judge it anew, so a
//!    refusal or a limit still holds. If they would ask, a permission with its key answers for the
//!    user and loses one use.
//! 4. No permission covers a third `create-order`, a redirect to another host, a send that now counts
//!    as a further action, or one in which a script has replaced a value that the question showed.
//!    Each of these asks again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use async_trait::async_trait;
use echolot_core::effect::{Effect, Gate, OtherEffect, Refusal};
use echolot_core::secret::Masking;
use echolot_core::send::AgentMarks;
use echolot_core::workspace::{ChangeSet, WorkspaceError};
use echolot_policy::{Action, Actions, Fingerprint, Host, Reason, Rule, Verdict};

use super::identity::{call_id, captured, key, plain_values, values};
use super::judge::{Judge, Judged};
use super::session::unreadable;
use super::{Answer, Explained, Question, SessionGate, flow, lock, preview, queue, refusal};
use crate::blocking;

/// The gate of one tool call. Hand it to [`Engine::for_agent`](echolot_core::send::Engine).
pub struct CallGate {
    session: SessionGate,
    tool: String,
    arguments: String,
    id: OnceLock<Fingerprint>,
    progress: Mutex<CallState>,
}

#[derive(Default)]
struct CallState {
    /// What was allowed in advance, by [`key`].
    permissions: HashMap<Fingerprint, Permission>,
    /// The flow that this call runs.
    flow: Option<Fingerprint>,
    /// The files that it has said it will write.
    writes: Vec<Effect>,
    /// The changes that are [sensitive](super::remarks::is_sensitive).
    sensitive: Vec<Arc<ChangeSet>>,
    /// The denial that this call got, after which it does not ask again.
    denied: Option<Refusal>,
    /// All that it was not let do, however the tool goes on to word that.
    refusals: Vec<Refusal>,
    journal_turn: Option<String>,
    /// What it has changed so far, masked.
    diff: String,
    /// The change that is in the journal, and not yet in the workspace.
    unwritten: Option<Unwritten>,
}

/// A change in the journal, which is taken out again unless the workspace gets it too.
struct Unwritten {
    session: SessionGate,
    recorded: Option<super::journal::Recorded>,
}

impl Drop for Unwritten {
    fn drop(&mut self) {
        if let Some(change) = self.recorded.take() {
            self.session.0.journal.retract(change);
        }
    }
}

/// What an answer has allowed for the effects with one [`key`].
#[derive(Default)]
struct Permission {
    actions: Actions,
    /// How many more of them may happen.
    left: usize,
    /// For each send that was listed, the values that it was shown with.
    shown: BTreeSet<BTreeMap<String, String>>,
}

/// An effect with its verdict.
struct JudgedEffect<'a> {
    effect: &'a Effect,
    key: Fingerprint,
    judged: Judged,
    /// An earlier answer in this call has allowed it.
    is_covered: bool,
    /// Identifies this effect of this very call or flow. A session answer that covers no more
    /// than that is kept under it, in [`Judge::parts`].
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
        self.noted(self.session.check_enabled())?;
        if !reads {
            return Ok(());
        }
        self.admit(&self.read()).await
    }

    /// Gives the call's refusals once its tool has run. A change that could not be written leaves the journal.
    pub(crate) async fn end(&self) -> Vec<Refusal> {
        let failed = lock(&self.progress).unwritten.take();
        if failed.is_some() {
            blocking(move || drop(failed)).await;
        }
        std::mem::take(&mut lock(&self.progress).refusals)
    }

    fn noted(&self, decision: Result<(), Refusal>) -> Result<(), Refusal> {
        decision.inspect_err(|refusal| lock(&self.progress).refusals.push(refusal.clone()))
    }

    /// What the call has changed, whether or not anyone was asked.
    pub(crate) fn diff(&self) -> String {
        preview::bounded(lock(&self.progress).diff.clone())
    }

    pub(crate) fn read(&self) -> Effect {
        Effect::Other(OtherEffect::new(
            Action::Read,
            format!("Read with {}", self.tool),
        ))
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
        for effect in effects {
            if let Effect::Change(changes) = effect {
                let (engine, own) = (self.session.0.engine.clone(), changes.clone());
                if blocking(move || super::remarks::is_sensitive(&own, &engine)).await {
                    lock(&self.progress).sensitive.push(changes.clone());
                }
            }
        }
        Ok(())
    }

    fn judge<'a>(
        &self,
        judge: &mut Judge,
        effects: &'a [Effect],
    ) -> Result<Vec<JudgedEffect<'a>>, Refusal> {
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
            let is_sensitive = matches!(effect, Effect::Change(changes) if progress.sensitive.iter().any(|it| Arc::ptr_eq(it, changes)));
let judged = judge.judge(&manifest, effect, id, is_sensitive);
            let Verdict { rule, actions, .. } = judged.verdict;
            let is_covered = progress.permissions.get(&key).is_some_and(|permission| {
                let taken = taken.entry(key).or_default();
                *taken += 1;
                permission.actions.includes(actions)
                    && *taken <= permission.left
                    && permission.has_shown(effect)
            });
            let is_ordinary = rule == Rule::Ask && !actions.iter().any(Action::is_grave);
            let part = is_ordinary.then(|| {
                progress
                    .flow
                    .map_or(id, |flow| Fingerprint::of([flow, key]))
            });
            let asks = rule == Rule::Ask
                && !is_covered
                && !part.is_some_and(|part| judge.parts.contains(&part));
            JudgedEffect {
                effect,
                key,
                judged,
                is_covered,
                part,
                asks,
            }
        });
        Ok(items.collect())
    }

    /// Lets the effects through, asking if need be. With `happening`, they are counted as done.
    async fn decide(&self, effects: &[Effect], happening: bool) -> Result<(), Refusal> {
        self.prepare(effects).await?;
        let Some(mut items) = self.try_decide(effects, happening)? else {
            return Ok(());
        };
        let Some(approver) = self.session.approver() else {
            let (remarks, redactor) =
                (self.remarks(&items).await, self.session.0.engine.redactor());
            let remarks = remarks.iter().map(|it| redactor.redact(it).into_string());
            return Err(refusal::nobody_to_ask(
                &self.titled(items.iter().filter(|item| item.asks)),
                remarks.collect(),
            ));
        };
        let _only_question = self.session.0.queue.turn().await;
        // An answer to the question before may cover this, and the rules may have changed.
        while let Some(open) = self.try_decide(effects, happening)? {
            items = open;
            if let Some(denied) = lock(&self.progress).denied.clone() {
                return Err(denied);
            }
            let question = self.question(&items, self.remarks(&items).await);
            let answer = queue::put(&*approver, &question, &self.session.0.engine).await;
            self.accept_answer(answer, &question, items)
                .await
                .inspect_err(|denied| {
                    lock(&self.progress).denied = Some(denied.clone());
                })?;
        }
        Ok(())
    }

    /// Lets the effects through if none of them asks, and else gives them back for a question.
    fn try_decide<'a>(
        &self,
        effects: &'a [Effect],
        happening: bool,
    ) -> Result<Option<Vec<JudgedEffect<'a>>>, Refusal> {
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
                    .permissions
                    .entry(item.key)
                    .and_modify(|permission| permission.left = permission.left.saturating_sub(1));
            } else if !item.is_covered && item.needed_an_answer() {
                progress.allow(item);
            }
        }
        Ok(None)
    }

    /// What the question points out.
    async fn remarks(&self, items: &[JudgedEffect<'_>]) -> Vec<String> {
        let asking = items.iter().filter(|item| item.asks);
        let effects: Vec<_> = asking.map(|item| item.effect.clone()).collect();
        let engine = self.session.0.engine.clone();
        blocking(move || {
            refusal::distinct(
                effects
                    .iter()
                    .flat_map(|it| super::remarks::on(it, &engine)),
            )
        })
        .await
    }

    fn question(&self, items: &[JudgedEffect<'_>], remarks: Vec<String>) -> Question {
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

        let reasons = refusal::remarks(asking()).into_iter().chain(remarks);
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
                && !items.iter().any(JudgedEffect::deletes),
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

    async fn accept_answer(
        &self,
        answer: Option<Answer>,
        question: &Question,
        items: Vec<JudgedEffect<'_>>,
    ) -> Result<(), Refusal> {
        let for_session = match answer.ok_or(Refusal::TimedOut)? {
            Answer::Deny(reason) => {
                return Err(Refusal::Denied {
                    reason: reason.filter(|it| !it.trim().is_empty()),
                });
            }
            Answer::AskLess if question.offers_ask_less => {
                let session = self.session.clone();
                blocking(move || turn_on_ask_less(&session)).await;
                false
            }
            Answer::AddHost => {
                let (session, hosts) = (self.session.clone(), question.new_hosts.clone());
                let added = blocking(move || {
                    hosts
                        .into_iter()
                        .try_for_each(|it| session.add_host(it.into()))
                })
                .await;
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

    fn titled<'a>(
        &self,
        items: impl Iterator<Item = &'a JudgedEffect<'a>>,
    ) -> Vec<(String, &'a Verdict)> {
        let redactor = self.session.0.engine.redactor();
        items
            .map(|item| (preview::title(item.effect, redactor), &item.judged.verdict))
            .collect()
    }

    /// Puts a change into the journal, before it is written.
    async fn record(&self, changes: Arc<ChangeSet>) -> Result<(), WorkspaceError> {
        let (session, tool) = (self.session.clone(), self.tool.clone());
        let failed = lock(&self.progress).unwritten.take();
        let mut turn = lock(&self.progress).journal_turn.clone();
        let (turn, unwritten) = blocking(move || {
            drop(failed);
            let redactor = session.0.engine.redactor();
            let recorded = session
                .0
                .journal
                .record(&mut turn, &tool, &changes, redactor);
            (
                turn,
                recorded.map(|it| Unwritten {
                    session,
                    recorded: Some(it),
                }),
            )
        })
        .await;
        let mut progress = lock(&self.progress);
        progress.journal_turn = turn;
        progress.unwritten = Some(unwritten?);
        Ok(())
    }
}

#[async_trait]
impl Gate for CallGate {
    async fn announce(&self, effects: &[Effect]) -> Result<(), Refusal> {
        self.noted(self.decide(effects, false).await)
    }

    async fn admit(&self, effect: &Effect) -> Result<(), Refusal> {
        let decision = match effect {
            Effect::Approval(_) => {
                self.session
                    .approve(&self.tool, &self.arguments, effect)
                    .await
            }
            _ => self.decide(std::slice::from_ref(effect), true).await,
        };
        self.noted(decision)?;
        if let Effect::Change(changes) = effect {
            let recorded = self.record(changes.clone()).await;
            self.noted(recorded.map_err(|error| Refusal::Rule {
                reason: format!(
                    "a change must be undoable, and the journal cannot be written: {error}"
                ),
            }))?;
        }
        Ok(())
    }

    fn applied(&self, changes: &ChangeSet) {
        let redactor = self.session.0.engine.redactor();
        preview::add_diff(&mut lock(&self.progress).diff, changes, redactor);
        let unwritten = lock(&self.progress).unwritten.take();
        if let Some(change) = unwritten.and_then(|mut it| it.recorded.take()) {
            (self.session.0.journal).note_marks(&change, AgentMarks::added_by(changes));
        }
    }
}

impl CallState {
    fn allow(&mut self, item: &JudgedEffect<'_>) {
        let permission = self.permissions.entry(item.key).or_default();
        permission.actions = permission
            .actions
            .iter()
            .chain(item.judged.verdict.actions.iter())
            .collect();
        permission.shown.insert(plain_values(item.effect));
        let repeats = match item.effect {
            Effect::Send(send) => send.repeats,
            Effect::Write(_) | Effect::Other(_) => self.flow.is_some(),
            _ => false,
        };
        permission.left = if repeats {
            usize::MAX
        } else {
            permission.left.saturating_add(1)
        };
    }
}

impl Permission {
    /// Whether no value of `effect` has replaced one that a question showed. A script can set a
    /// variable that nothing foresaw.
    fn has_shown(&self, effect: &Effect) -> bool {
        let now = plain_values(effect);
        let holds = |(name, shown): (&String, &String)| now.get(name).is_none_or(|it| it == shown);
        self.shown.iter().any(|shown| shown.iter().all(holds))
    }
}

fn turn_on_ask_less(session: &SessionGate) {
    session.set_ask_less(true);
    let Some(home) = &session.0.options.home else {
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

impl JudgedEffect<'_> {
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

/// Whether a session answer covers only this call or flow, and not all effects of the same kind.
/// One effect that Enter may not allow is enough to make it so for the whole question.
fn is_narrow(items: &[JudgedEffect<'_>]) -> bool {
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
