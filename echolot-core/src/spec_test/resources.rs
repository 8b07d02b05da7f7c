//! Gets resources for requests to name: listed ones to read, and ones of the run's own to change.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use super::attempt::Suspect;
use super::case::{Case, PATH};
use super::confirm::Visit;
use super::ids::{Binding, Creation, IdReader, Instance, Spot};
use super::inputs::{Reach, unused_id};
use super::levels::Source;
use super::names::referred_noun;
use super::plan::Role;
use super::sender::Stop;
use super::session::{Answer, Session, Subject};

/// So many listed resources of a level are read.
const MAX_LISTED: usize = 20;
/// So many are remembered as not the run's own.
const MAX_STRANGERS: usize = 200_000;
/// So many operations, and so many parents for each, are asked for the resources of a level.
const MAX_SOURCES: usize = 3;

/// A resource that the run created and has not removed.
#[derive(Debug, Clone)]
pub(super) struct Owned {
    pub level: usize,
    pub instance: Instance,
    /// Whether a link, a path or a name says that its id is this one.
    pub is_certain: bool,
}

#[derive(Default)]
pub(super) struct Resources {
    listed: HashMap<usize, Vec<Instance>>,
    /// The levels whose lists were asked for.
    asked: HashSet<usize>,
    /// The keys of what was there, and of what the run has made.
    strangers: HashSet<(usize, String)>,
    made: HashSet<(usize, String)>,
    /// The one of each level that other resources are created in, or `None` if there can be none.
    shared: HashMap<usize, Option<Instance>>,
    /// In the order of their creation.
    pub owned: Vec<Owned>,
    /// An input that each operation has accepted.
    pub accepted: HashMap<usize, Case>,
    pub suspects: Vec<Suspect>,
    /// The latest requests for resources of the run's own.
    pub visits: VecDeque<Arc<Visit>>,
    /// For each level, how often a deletion was followed up.
    pub deletions_checked: HashMap<usize, usize>,
    /// By the operation that created them: the paths that are known, and how many there are.
    pub left_behind: BTreeMap<usize, (Vec<String>, usize)>,
}

impl Session<'_> {
    pub fn learn_listed(&mut self, subject: &Subject, answer: &Answer, body: &Value) {
        let in_path = answer.sent.input[PATH]
            .as_object()
            .into_iter()
            .flat_map(|it| it.values());
        let is_bound = (in_path.clone().zip(&subject.instance.values))
            .all(|(sent, it)| crate::spec::plain_text(sent) == crate::spec::plain_text(&it.value));
        let parents = subject
            .instance
            .clone()
            .with(in_path.skip(subject.instance.values.len()).cloned());
        for (at, level) in self.levels.iter().enumerate().filter(|_| is_bound) {
            let Some(source) = level.listers.iter().find(|it| it.plan == subject.plan) else {
                continue;
            };
            let resources = &mut self.resources;
            for ids in IdReader::new(level, source, self.plans).listed(body) {
                let instance = parents.first(level.start).with(ids);
                let key = (at, instance.key());
                let is_made = resources.made.contains(&key)
                    || key
                        .1
                        .rsplit('/')
                        .next()
                        .is_some_and(|it| it.contains("echolot"));
                if !is_made
                    && resources.strangers.len() < MAX_STRANGERS
                    && resources.strangers.insert(key)
                {
                    let listed = resources.listed.entry(at).or_default();
                    listed.extend((listed.len() < MAX_LISTED).then_some(instance));
                }
            }
        }
    }

    /// Resources of a level that were there before the run.
    pub async fn listed(&mut self, level: usize) -> Result<Vec<Instance>, Stop> {
        let has_some = |session: &Self| session.resources.listed.contains_key(&level);
        if self.resources.asked.insert(level) {
            for source in self.levels[level].listers.iter().take(MAX_SOURCES) {
                let parents = Box::pin(self.readable(self.plans[source.plan].level)).await?;
                for parent in some_of(parents) {
                    if !has_some(self) {
                        let subject = Box::pin(self.subject(source.plan, parent)).await?;
                        self.ask_until_accepted(&subject).await?;
                    }
                }
            }
        }
        Ok(self
            .resources
            .listed
            .get(&level)
            .cloned()
            .unwrap_or_default())
    }

    /// Resources to read, the best first. The last has only its parents, and the rest is guessed.
    pub async fn readable(&mut self, level: Option<usize>) -> Result<Vec<Instance>, Stop> {
        let Some(level) = level else {
            return Ok(vec![Instance::default()]);
        };
        let mut all = self.listed(level).await?;
        all.extend(self.shared(level).await?);
        let parents = Box::pin(self.readable(self.levels[level].parent)).await?;
        all.extend(parents.into_iter().next());
        Ok(all)
    }

    /// A resource of the run's own that stays until the end, and that no request changes.
    pub async fn shared(&mut self, level: usize) -> Result<Option<Instance>, Stop> {
        if let Some(known) = self.resources.shared.get(&level) {
            return Ok(known.clone());
        }
        // Resources may refer to each other in a circle.
        self.resources.shared.insert(level, None);
        let created = Box::pin(self.create(level)).await;
        match &created {
            Ok(instance) => self.resources.shared.insert(level, instance.clone()),
            Err(_) => self.resources.shared.remove(&level),
        };
        created
    }

    /// Creates a resource, if some operation can.
    pub async fn create(&mut self, level: usize) -> Result<Option<Instance>, Stop> {
        let creators = &self.levels[level].creators;
        if !creators.is_empty() {
            self.listed(level).await?;
        }
        for source in creators.iter().take(MAX_SOURCES) {
            let plan = &self.plans[source.plan];
            let place = if plan.is_item {
                Box::pin(self.unused(source.plan)).await?
            } else {
                Box::pin(self.parent_for_new(source.plan)).await?
            };
            let Some(place) = place else { continue };
            let subject = Box::pin(self.subject(source.plan, place)).await?;
            let Some(answer) = self.ask_until_accepted(&subject).await? else {
                continue;
            };
            let Some((creation, owned)) = self.take_over(&subject, &answer).await? else {
                continue;
            };
            let instance = match owned {
                Some(owned) if owned.level == level => Some(owned.instance),
                _ => {
                    (self.identify(level, source, &subject, &creation).await?).map(|it| it.instance)
                }
            };
            if instance.is_some() {
                return Ok(instance);
            }
        }
        Ok(None)
    }

    /// Where an operation that creates may do so: in a resource of the run's own, if there is one.
    pub async fn parent_for_new(&mut self, plan: usize) -> Result<Option<Instance>, Stop> {
        let plan = &self.plans[plan];
        let own = match plan.level {
            Some(level) => self.shared(level).await?,
            None => None,
        };
        let parent = match own {
            Some(own) => own,
            None => self.readable(plan.level).await?.swap_remove(0),
        };
        let is_allowed = parent.lies_in_own() || plan.changes_existing || !plan.touches_existing();
        Ok(is_allowed.then_some(parent))
    }

    /// A path for an operation that names nothing, inside a resource of the run's own if it can be.
    pub async fn unused(&mut self, plan: usize) -> Result<Option<Instance>, Stop> {
        let (mut level, mut instance) = (self.plans[plan].level, Instance::default());
        while let Some(parent) = level.and_then(|it| self.levels[it].parent) {
            if let Some(own) = self.shared(parent).await? {
                instance = own;
                break;
            }
            level = Some(parent);
        }
        let fields = &self.plans[plan].inputs()[0].root.fields[0].shape.fields;
        let mut is_unused = instance.lies_in_own();
        let fields = &fields[instance.values.len().min(fields.len())..];
        for (position, field) in fields.iter().enumerate() {
            let id = unused_id(&field.shape, &mut self.random);
            // Only the last id has to be new. A tenant or a version before it stays as it is meant.
            let is_last = position + 1 == fields.len();
            let stated = field.shape.examples.first().or(field.shape.choices.first());
            let stated =
                stated.filter(|_| id.is_none() || !is_last && referred_noun(&field.name).is_none());
            is_unused |= stated.is_none() && id.is_some();
            let Some(value) = stated.cloned().or(id) else {
                return Ok(None);
            };
            instance = instance.with([value]);
        }
        Ok(is_unused.then_some(instance))
    }

    /// An operation with real values for its ids. One that changes data gets only the run's own.
    pub async fn subject(&mut self, index: usize, instance: Instance) -> Result<Subject, Stop> {
        let (plan, mut subject) = (&self.plans[index], Subject::new(index, instance));
        let inputs = &plan.inputs()[0];
        for slot in inputs.slots.iter().filter(|it| it.shape.choices.is_empty()) {
            let noun = referred_noun(&slot.name).filter(|it| !it.is_empty());
            let is_path = super::case::is_in(&slot.path, PATH);
            if subject.references.contains_key(&slot.name)
                || noun.is_none() && plan.role != Role::Reads
            {
                continue;
            }
            let is_meant = |it: &super::levels::Level| {
                it.parent.is_none()
                    && it.names.len() == 1
                    && !it.noun.is_empty()
                    && !is_path
                    && noun.as_ref().is_some_and(|noun| noun.ends_with(&it.noun))
            };
            let mut known = None;
            if let Some(level) = self.levels.iter().position(is_meant) {
                if inputs.reach != Reach::Changes {
                    known = Box::pin(self.listed(level)).await?.into_iter().next();
                }
                if known.is_none() {
                    known = self.shared(level).await?;
                }
            }
            let anywhere = || self.field_values.anywhere(&slot.name).filter(|_| is_path);
            let seen = (self
                .field_values
                .get(&plan.noun, &slot.name)
                .or_else(anywhere))
            .filter(|_| {
                inputs.reach != Reach::Changes
                    && (slot.required
                        || noun.is_some()
                        || slot.shape.kind == crate::spec::Type::String)
            });
            let known = known.or_else(|| Some(Instance::default().with([seen?.clone()])));
            let binding = known.and_then(|mut it| it.values.pop());
            subject
                .references
                .extend(binding.map(|it| (slot.name.clone(), it)));
        }
        Ok(subject)
    }

    /// Sends an operation for the sake of another, and gives its first success.
    pub async fn ask_until_accepted(&mut self, subject: &Subject) -> Result<Option<Answer>, Stop> {
        let answer = self.ask_plainly(subject).await?;
        Ok(answer.filter(Answer::is_success))
    }

    /// Sends an operation's first inputs until one is not refused as bad, and gives that answer.
    pub async fn ask_plainly(&mut self, subject: &Subject) -> Result<Option<Answer>, Stop> {
        let plan = &self.plans[subject.plan];
        let inputs = &plan.inputs()[0];
        let starts = match self.resources.accepted.get(&subject.plan) {
            Some(accepted) => vec![accepted.clone()],
            None if plan.role == Role::Reads || plan.role == Role::Deletes => inputs.starts(),
            None => [inputs.starts(), inputs.last_resorts()].concat(),
        };
        let (mut last, mut tried) = (None, Vec::new());
        for case in starts {
            let input = self.input(subject, &case, false).input;
            if tried.contains(&input) {
                continue;
            }
            tried.push(input);
            last = self.ask(subject, &case).await?;
            match last.as_ref().map(Answer::status) {
                Some(200..300) => {
                    self.resources.accepted.insert(subject.plan, case);
                    break;
                }
                Some(400 | 409 | 422 | 500) => {}
                // After a complaint about the input, this is about a value in it and not about the path.
                Some(404) if tried.len() > 1 => {}
                _ => break,
            }
        }
        Ok(last)
    }

    /// Notes what a successful request created. `None` if the operation creates nothing.
    pub async fn take_over(
        &mut self,
        subject: &Subject,
        answer: &Answer,
    ) -> Result<Option<(Arc<Creation>, Option<Owned>)>, Stop> {
        let Some(exchange) = &answer.exchange else {
            return Ok(None);
        };
        let creation = Arc::new(Creation {
            sent: answer.sent.clone(),
            body: answer.json(),
            location: exchange.response.headers.get("location").map(Into::into),
        });
        let sources = self.levels.iter().enumerate().filter_map(|(at, level)| {
            Some((
                at,
                level.creators.iter().find(|it| it.plan == subject.plan)?,
            ))
        });
        let mut sources: Vec<(usize, &Source)> = sources.collect();
        sources.sort_by_key(|(at, it)| (self.levels[*at].deleter.is_none(), !it.is_certain));
        for (level, source) in &sources {
            if let Some(owned) = self.identify(*level, source, subject, &creation).await? {
                self.resources.owned.push(owned.clone());
                return Ok(Some((creation, Some(owned))));
            }
        }
        if answer.status() == 201 && !subject.instance.lies_in_own() {
            self.resources
                .left_behind
                .entry(subject.plan)
                .or_default()
                .1 += 1;
        }
        Ok(Some((creation, None)))
    }

    /// The resource of `level` that `creation` made, unless there is doubt that it is the run's own.
    async fn identify(
        &mut self,
        at: usize,
        source: &Source,
        subject: &Subject,
        creation: &Arc<Creation>,
    ) -> Result<Option<Owned>, Stop> {
        let (level, sent) = (&self.levels[at], &creation.sent);
        let in_path = sent.input[PATH]
            .as_object()
            .into_iter()
            .flat_map(|it| it.values());
        let bound = subject
            .instance
            .values
            .iter()
            .map(Some)
            .chain(std::iter::repeat(None));
        let values = in_path.zip(bound).map(|(value, bound)| {
            let is_same = |it: &&Binding| {
                crate::spec::plain_text(&it.value) == crate::spec::plain_text(value)
            };
            bound.filter(is_same).cloned().unwrap_or(Binding {
                value: value.clone(),
                origin: None,
            })
        });
        let (mut instance, mut is_certain) = (
            Instance {
                values: values.collect(),
            },
            source.is_certain,
        );
        if self.plans[source.plan].is_item {
            if let Some(last) = instance.values.last_mut() {
                last.origin = Some((creation.clone(), Spot::Request));
            }
        } else {
            let Some(ids) = IdReader::new(level, source, self.plans).created(creation) else {
                return Ok(None);
            };
            instance = instance.first(level.start);
            for id in ids {
                is_certain &= id.is_certain;
                let origin = Some((creation.clone(), id.spot));
                instance.values.push(Binding {
                    value: id.value,
                    origin,
                });
            }
        }
        let key = (at, instance.key());
        // A server may answer with what it already had.
        if self.resources.strangers.contains(&key) {
            return Ok(None);
        }
        let is_marked = key.1.contains(&sent.mark);
        if !(is_certain
            || is_marked
            || instance.first(level.start).lies_in_own() && source.is_certain)
        {
            let Some(reader) = level.reader else {
                return Ok(None);
            };
            let read = self
                .ask_until_accepted(&Subject::new(reader, instance.clone()))
                .await?;
            let read = read.map(|it| it.json()).unwrap_or_default();
            if !(read.to_string().contains(&sent.mark) || read.is_object() && read == creation.body)
            {
                return Ok(None);
            }
        }
        self.resources.made.insert(key);
        Ok(Some(Owned {
            level: at,
            instance,
            is_certain,
        }))
    }

    /// Takes a resource off the list of those to remove, and gives it.
    pub fn disown(&mut self, instance: &Instance) -> Option<Owned> {
        let creation = |it: &Instance| Some(Arc::as_ptr(&it.values.last()?.origin.as_ref()?.0));
        let owned = &mut self.resources.owned;
        let position = owned
            .iter()
            .rposition(|it| creation(&it.instance) == creation(instance))?;
        Some(owned.remove(position))
    }
}

/// The first two, and the one that the run created.
pub(super) fn some_of(instances: Vec<Instance>) -> Vec<Instance> {
    let last = instances.len().saturating_sub(1);
    let is_wanted = |(at, it): &(usize, Instance)| *at < 2 || *at == last || it.is_own();
    instances
        .into_iter()
        .enumerate()
        .filter(is_wanted)
        .map(|(_, it)| it)
        .collect()
}
