//! One pass of a run over its requests, and what it keeps apart from the other passes.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use super::engine::{Actor, IterationState};
use super::{Engine, Job, Round, lock};
use crate::template::{Value, ValueKind};

/// The values of one row of a data file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Row {
    pub values: BTreeMap<String, Value>,
    /// The names whose text is JSON other than a string: scripts get a number, say.
    pub typed: HashSet<String>,
}

/// Where a round stands in its run.
#[derive(Debug)]
#[cfg_attr(not(feature = "scripts"), allow(dead_code, reason = "scripts read it"))]
pub(super) struct Position {
    /// From 0.
    pub index: usize,
    pub count: usize,
    pub typed: HashSet<String>,
}

pub(crate) struct Iteration {
    engine: Engine,
    round: Round,
    values: BTreeMap<String, Value>,
}

impl Iteration {
    /// Iteration `index` of `count` in the run of `round`. Of several, each has its own
    /// `$response…` results. One that is `apart` also works on a copy of the session's variables
    /// and cookies.
    pub fn new(
        engine: &Engine,
        round: &Round,
        (index, count): (usize, usize),
        row: Row,
        apart: bool,
    ) -> Self {
        let (mut engine, Row { values, typed }) = (engine.clone(), row);
        let seed = round.seed.wrapping_add(index as u64);
        let mut own = Round {
            seed,
            lane: (count > 1).then_some(seed),
            iteration: Arc::new(Position {
                index,
                count,
                typed,
            }),
            real_timers: round.real_timers,
            alive: round.alive.clone(),
            ..Round::default()
        };
        if apart {
            let apart = Some(Arc::new(IterationState {
                held: Mutex::new(lock(engine.held_values()).clone()),
                cookies: Mutex::new(lock(engine.jar()).clone()),
            }));
            engine.actor = Arc::new(Actor {
                apart,
                ..Actor::clone(&engine.actor)
            });
        } else {
            own.locals = round.locals.clone();
        }
        Self {
            engine,
            round: own,
            values,
        }
    }

    /// The job for the iteration's `turn`, from 0. Its random values follow from both.
    pub fn job(&self, mut job: Job, turn: usize) -> Job {
        job.seed = BuildHasherDefault::<DefaultHasher>::default().hash_one((
            job.seed,
            self.round.seed,
            turn,
        ));
        (job.engine, job.round, job.variables) =
            (self.engine.clone(), self.round.clone(), self.values.clone());
        // A row's value for a declared secret is as secret as the one that it replaces.
        let declared = job.resolved.levels().flat_map(|(_, variables)| variables);
        for variable in declared.filter(|it| it.secret) {
            if let Some(value) = job.variables.get_mut(&variable.name) {
                value.kind = ValueKind::Secret;
            }
        }
        job
    }

    /// The name that a script last gave to `setNextRequest`; empty for `null`.
    pub fn take_next(&self) -> Option<String> {
        lock(&self.round.next).take()
    }
}

impl Drop for Iteration {
    fn drop(&mut self) {
        if self.round.lane.is_some() {
            lock(&self.engine.shared.responses).forget(self.round.lane);
        }
    }
}
