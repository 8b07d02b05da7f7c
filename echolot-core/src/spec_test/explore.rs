//! The test of one operation: an input that it accepts, each edge of each place, pairs of values,
//! random values, and its auth.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rand::SeedableRng;
use rand::rngs::StdRng;

use super::attempt::Attempt;
use super::case::{BODY, Case, Change, Credentials, Edit, PATH, Step, is_in};
use super::combine::{Pairs, packed};
use super::edges::{EMPTY, LEAST, MOST, NON_ASCII, NULL};
use super::ids::Instance;
use super::inputs::{Inputs, PRESENT, Slot};
use super::plan::Role;
use super::resources::some_of;
use super::sender::Stop;
use super::session::{Session, Subject};
use super::verdict::needs_auth;
use super::wire::problem_at;
use crate::spec::{Media, Type};

/// So many places, with so many values each, are combined in pairs, in at most so many requests.
const PAIRED_PLACES: usize = 24;
const PAIRED_VALUES: usize = 8;
const MAX_PAIR_ROWS: usize = 48;
/// So many edges are sent to an operation that refuses everything for another reason than its input.
const BLIND_EDGES: usize = 12;

/// The state of the test of one operation with one form of its body.
pub(super) struct Trial {
    pub subject: Subject,
    /// The input that the others are changes of.
    pub baseline: Case,
    /// Whether the server has accepted it.
    pub is_accepted: bool,
    tried: HashSet<u64>,
}

impl<'a> Session<'a> {
    pub async fn test(&mut self, index: usize, random_inputs: usize) -> Result<(), Stop> {
        let plan = &self.plans[index];
        for form in 0..plan.inputs().len() {
            let places = self.places_for(index).await?;
            let Some(first) = places.first() else {
                self.tallies[index].note = Some(plan.restraint());
                return Ok(());
            };
            let subject = self.subject(index, first.clone()).await?;
            let mut trial = Trial {
                subject: Subject { form, ..subject },
                baseline: Case::default(),
                is_accepted: false,
                tried: HashSet::new(),
            };
            let explored = self.explore(&mut trial, places, random_inputs).await;
            if matches!(plan.role, Role::Changes | Role::Deletes) && explored.is_ok() {
                self.remove(&trial.subject.instance).await?;
            }
            explored?;
        }
        Ok(())
    }

    /// The resources that an operation may be sent for.
    async fn places_for(&mut self, index: usize) -> Result<Vec<Instance>, Stop> {
        let plan = &self.plans[index];
        Ok(match (plan.role, plan.level) {
            (Role::Reads, level) => {
                // An empty list would say nothing about its items.
                let lists = |it: &super::levels::Level| {
                    it.listers
                        .first()
                        .is_some_and(|it| it.plan == index && it.is_certain)
                };
                let mut places = self.readable(level).await?;
                if let Some(listed) = self.levels.iter().position(lists)
                    && self.listed(listed).await?.is_empty()
                    && let Some(own) = self.shared(listed).await?
                    && self.levels[listed].parent == level
                {
                    places.insert(0, own.first(self.levels[listed].start));
                }
                places
            }
            (Role::Creates, _) => Vec::from_iter(self.parent_for_new(index).await?),
            (_, None) if plan.touches_existing() && !plan.changes_existing => Vec::new(),
            (_, None) => vec![Instance::default()],
            (_, Some(level)) => match self.create(level).await? {
                Some(own) => vec![own],
                None if plan.changes_existing => self.readable(Some(level)).await?,
                None => Vec::from_iter(self.unused(index).await?),
            },
        })
    }

    async fn explore(
        &mut self,
        trial: &mut Trial,
        places: Vec<Instance>,
        random_inputs: usize,
    ) -> Result<(), Stop> {
        let plan = &self.plans[trial.subject.plan];
        let inputs = &plan.inputs()[trial.subject.form];
        let status = self.find_baseline(trial, some_of(places.clone())).await?;
        if trial.is_accepted && trial.subject.form == 0 && needs_auth(plan.operation) {
            self.try_auth(trial).await?;
        }
        if matches!(status, 0 | 401 | 405 | 501) {
            return Ok(());
        }
        if trial.is_accepted {
            for start in inputs.starts() {
                self.try_new(trial, &start).await?;
            }
        }
        let is_blind = matches!(status, 403 | 404 | 410 | 500..);
        let accepted = self.try_edges(trial, inputs, is_blind).await?;
        if plan.role == Role::Reads {
            let chosen = trial.subject.instance.clone();
            for place in places {
                trial.subject.instance = place;
                self.try_new(trial, &trial.baseline.clone()).await?;
            }
            trial.subject.instance = chosen;
        }
        if trial.is_accepted {
            trial.baseline.is_listed = false;
            self.try_pairs(trial, inputs, accepted).await?;
            for _ in 0..random_inputs {
                let changes = inputs.random_changes(&mut self.random);
                if !self.has_known_culprits(trial, &changes) {
                    self.try_new(trial, &trial.baseline.with(changes)).await?;
                }
            }
        }
        Ok(())
    }

    /// Looks for a resource and an input that the operation accepts. Gives the status that the
    /// baseline got.
    async fn find_baseline(
        &mut self,
        trial: &mut Trial,
        places: Vec<Instance>,
    ) -> Result<u16, Stop> {
        let plan = &self.plans[trial.subject.plan];
        let inputs = &plan.inputs()[trial.subject.form];
        let starts = [inputs.starts(), inputs.last_resorts()].concat();
        let (mut best, mut is_reseeded) = (None, false);
        let has_choice = places.len() > 1;
        for place in places {
            if has_choice {
                trial.subject.instance = place;
            }
            let mut is_found = false;
            for start in &starts {
                let Some(mut attempt) = self.try_new(trial, start).await? else {
                    continue;
                };
                // An earlier run with this seed may have left the same names behind.
                if attempt.status == 409 && !std::mem::replace(&mut is_reseeded, true) {
                    let seeded =
                        std::mem::replace(&mut self.random, StdRng::seed_from_u64(rand::random()));
                    attempt = self.try_case(trial, start).await?;
                    if !attempt.is_accepted() {
                        self.random = seeded;
                    }
                }
                if attempt.is_accepted() {
                    (trial.baseline, trial.is_accepted) = (start.clone(), true);
                    return Ok(attempt.status);
                }
                // A complaint about the input says that the resource was found.
                let rank = |status| matches!(status, 400 | 422);
                is_found |= rank(attempt.status);
                if best
                    .as_ref()
                    .is_none_or(|(status, _)| rank(attempt.status) && !rank(*status))
                {
                    best = Some((attempt.status, trial.subject.instance.clone()));
                }
                if matches!(attempt.status, 0 | 401 | 403 | 405 | 501)
                    || attempt.status == 404 && plan.level.is_some() && !is_found
                {
                    break;
                }
            }
        }
        trial.baseline = starts[0].clone();
        let Some((status, place)) = best else {
            return Ok(0);
        };
        if has_choice {
            trial.subject.instance = place;
        }
        Ok(status)
    }

    async fn try_auth(&mut self, trial: &mut Trial) -> Result<(), Stop> {
        for credentials in [Credentials::Absent, Credentials::MadeUp] {
            let case = Case {
                credentials,
                ..trial.baseline.clone()
            };
            if self.try_case(trial, &case).await?.is_accepted() {
                break;
            }
        }
        Ok(())
    }

    /// Tries every edge of every place, and gives the valid ones that were accepted without a fault.
    async fn try_edges(
        &mut self,
        trial: &mut Trial,
        inputs: &Inputs,
        is_blind: bool,
    ) -> Result<Vec<Change>, Stop> {
        let plan = &self.plans[trial.subject.plan];
        let path_slots = inputs.root.fields[0].shape.fields.last().map(|it| &it.name);
        // The ids before the last are varied where their own operations are tested.
        let is_varied = |slot: &&Slot| match trial.subject.form {
            0 if is_in(&slot.path, PATH) && plan.role != Role::Reads => {
                Some(&slot.name) == path_slots
            }
            0 => {
                !is_in(&slot.path, PATH)
                    || Some(&slot.name) == path_slots
                    || !slot.shape.choices.is_empty()
            }
            _ => is_in(&slot.path, BODY),
        };
        let (mut alone, mut together) = (Vec::new(), Vec::new());
        for slot in inputs.slots.iter().filter(is_varied) {
            let control = Change::new(&slot.path, Edit::Typical, PRESENT);
            let can_be_valid = self.is_valid(trial, inputs, &control);
            for change in inputs.changes_at(slot, &mut self.random) {
                let is_valid = self.is_valid(trial, inputs, &change);
                let is_probe = can_be_valid
                    && !is_valid
                    && !inputs.is_arguable(slot, &change, self.has_nullable);
                // Each write that is accepted costs further requests, so several values share one.
                let is_shared = plan.role != Role::Reads
                    && is_valid
                    && trial.is_accepted
                    && !is_in(&slot.path, PATH);
                if is_shared {
                    together.push(change);
                } else {
                    alone.push((change, is_valid, is_probe));
                }
            }
        }
        let mut accepted = Vec::new();
        for row in packed(together) {
            let mut rows = vec![row];
            while let Some(mut row) = rows.pop() {
                row.retain(|it| !self.has_known_culprits(trial, std::slice::from_ref(it)));
                let known = self.found.len();
                let attempt = self
                    .try_new(trial, &trial.baseline.with(row.clone()))
                    .await?;
                if attempt.is_none_or(|it| it.is_accepted() && self.found.len() == known) {
                    accepted.extend(row);
                } else if row.len() > 1 {
                    let second = row.split_off(row.len() / 2);
                    rows.extend([second, row]);
                }
            }
        }
        if is_blind {
            alone.sort_by_key(|(change, ..)| !is_in(&change.path, PATH));
            let in_path = alone
                .iter()
                .filter(|(change, ..)| is_in(&change.path, PATH));
            alone.truncate(in_path.count().max(BLIND_EDGES));
        }
        for (change, is_valid, is_probe) in alone {
            if self.has_known_culprits(trial, std::slice::from_ref(&change)) && !is_probe {
                continue;
            }
            let mut case = trial.baseline.with([change.clone()]);
            case.probe = is_probe.then(|| change.path.clone());
            let known = self.found.len();
            let attempt = self.try_new(trial, &case).await?;
            if is_valid && attempt.is_none_or(|it| it.is_accepted()) && self.found.len() == known {
                accepted.push(change);
            }
        }
        let body = vec![Step::Field(BODY.to_owned())];
        let is_structured = |it: &Slot| matches!(it.shape.kind, Type::Object | Type::Array);
        if inputs.media.as_ref().is_some_and(Media::is_json)
            && inputs.slot(&body).is_some_and(is_structured)
        {
            let case = Case {
                is_malformed: true,
                probe: Some(body),
                ..trial.baseline.clone()
            };
            self.try_new(trial, &case).await?;
        }
        Ok(accepted)
    }

    fn is_valid(&mut self, trial: &Trial, inputs: &Inputs, change: &Change) -> bool {
        let sent = self.input(
            &trial.subject,
            &trial.baseline.with([change.clone()]),
            false,
        );
        problem_at(
            self.plans[sent.plan].operation,
            inputs,
            &sent.input,
            &change.path,
        )
        .is_none()
    }

    /// Combines the values that a server most likely treats in a way of their own.
    async fn try_pairs(
        &mut self,
        trial: &mut Trial,
        inputs: &Inputs,
        accepted: Vec<Change>,
    ) -> Result<(), Stop> {
        let places = inputs.slots.iter().map(|slot| {
            let is_listed = !slot.shape.choices.is_empty() || slot.shape.kind == Type::Boolean;
            let is_telling = |it: &&Change| match it.label.as_str() {
                _ if it.path != slot.path || is_in(&it.path, PATH) && !is_listed => false,
                PRESENT => !is_listed,
                EMPTY => !slot.is_text,
                LEAST | MOST => true,
                NULL | NON_ASCII => true,
                "is 0" | "is -1" | "has several items" => true,
                _ => is_listed,
            };
            accepted
                .iter()
                .filter(is_telling)
                .take(PAIRED_VALUES)
                .cloned()
                .collect::<Vec<_>>()
        });
        let mut pairs = Pairs::new(
            places
                .filter(|it| !it.is_empty())
                .take(PAIRED_PLACES)
                .collect(),
        );
        let mut rows = 0;
        while let Some(row) = pairs.next_row().filter(|_| rows < MAX_PAIR_ROWS) {
            if self.has_known_culprits(trial, &row) {
                continue;
            }
            let attempt = self.try_new(trial, &trial.baseline.with(row)).await?;
            rows += usize::from(attempt.is_some());
            if attempt.is_none_or(|it| it.is_accepted()) {
                pairs.accept();
            }
        }
        Ok(())
    }

    /// Tries a case, unless the same input was tried before.
    async fn try_new(&mut self, trial: &mut Trial, case: &Case) -> Result<Option<Attempt>, Stop> {
        let mut sent = self.input(&trial.subject, case, false);
        for (pointer, ..) in &sent.uses {
            sent.input.pointer_mut(pointer).map(serde_json::Value::take);
        }
        let identity = (sent.input.to_string(), case.is_malformed);
        if !trial
            .tried
            .insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(identity))
        {
            return Ok(None);
        }
        self.try_case(trial, case).await.map(Some)
    }

    async fn try_case(&mut self, trial: &mut Trial, case: &Case) -> Result<Attempt, Stop> {
        let mut attempt = self.attempt(&mut trial.subject, case).await?;
        for fault in std::mem::take(&mut attempt.faults) {
            self.investigate(trial, case, fault).await?;
        }
        Ok(attempt)
    }
}
