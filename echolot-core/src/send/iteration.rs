//! One pass of a run over its requests, and what it keeps apart from the other passes.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use crate::lock;
use crate::send::engine::Engine;
use crate::send::loaded::LoadedRequest;
use crate::send::resolve::{Position, SendGroup};
use crate::send::state::EngineState;
use crate::template::{Value, ValueKind};

/// The values of one row of a data file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Row {
    pub values: BTreeMap<String, Value>,
    /// The names whose text is JSON other than a string: scripts get a number, say.
    pub typed: HashSet<String>,
}

pub(crate) struct Iteration {
    engine: EngineState,
    group: SendGroup,
    values: BTreeMap<String, Value>,
    /// What the random values of its turns follow from.
    turns: u64,
    is_branch: bool,
}

impl Iteration {
    /// Iteration `index` of `count` in the run of `group`. Of several, each has its own
    /// `$response…` results. One that is `apart` also works on a copy of the session's variables
    /// and cookies.
    pub fn new(
        engine: &Engine,
        group: &SendGroup,
        (index, count): (usize, usize),
        row: Row,
        apart: bool,
    ) -> Self {
        let (mut engine, Row { values, typed }) = (engine.state.clone(), row);
        let seed = group.seed.wrapping_add(index as u64);
        let mut own = SendGroup {
            seed,
            lane: (count > 1).then_some(seed),
            iteration: Arc::new(Position {
                index,
                count,
                typed,
            }),
            real_timers: group.real_timers,
            alive: group.alive.clone(),
            ..SendGroup::default()
        };
        if apart {
            engine = engine.isolated();
        } else {
            own.locals = group.locals.clone();
        }
        Self {
            engine,
            group: own,
            values,
            turns: seed,
            is_branch: false,
        }
    }

    /// A copy for a folder that runs beside others, with variables and cookies of its own.
    /// `number` tells its random values from theirs.
    pub fn branch(&self, number: usize) -> Self {
        let seed = BuildHasherDefault::<DefaultHasher>::default().hash_one((self.turns, number));
        let group = SendGroup {
            locals: Arc::new(Mutex::new(lock(&self.group.locals).clone())),
            responses: Arc::new(Mutex::new(lock(&self.group.responses).clone())),
            new_values: Arc::new(Mutex::new(lock(&self.group.new_values).clone())),
            next: Arc::default(),
            ..self.group.clone()
        };
        Self {
            engine: self.engine.isolated(),
            group,
            values: self.values.clone(),
            turns: seed,
            is_branch: true,
        }
    }

    /// Takes what its `branches` have set, in their order. It must not have changed since they
    /// were made.
    pub fn take_over<'a>(&self, branches: impl Iterator<Item = &'a Self>) {
        let (before, locals) = (self.engine.snapshot(), lock(&self.group.locals).clone());
        let new_values = lock(&self.group.new_values).clone();
        for branch in branches {
            let mut own = lock(&branch.group.new_values).clone();
            own.retain(|name, new| new_values.get(name).is_none_or(|old| old.text != new.text));
            lock(&self.group.new_values).extend(own);
            self.engine.take_over(&before, &branch.engine.snapshot());
            let mut set = lock(&branch.group.locals).clone();
            set.retain(|name, new| {
                locals
                    .get(name)
                    .is_none_or(|old| old.value.text != new.value.text)
            });
            lock(&self.group.locals).extend(set);
        }
    }

    /// The job for the iteration's `turn`, from 0. Its random values follow from both.
    pub fn job(&self, request: LoadedRequest, turn: usize) -> LoadedRequest {
        let mut context = request.context;
        context.seed = BuildHasherDefault::<DefaultHasher>::default().hash_one((
            context.seed,
            self.turns,
            turn,
        ));
        (context.engine, context.group, context.variables) =
            (self.engine.clone(), self.group.clone(), self.values.clone());
        // A row's value for a declared secret is as secret as the one that it replaces.
        let declared = context
            .resolved
            .levels()
            .flat_map(|(_, variables)| variables);
        for variable in declared.filter(|it| it.secret) {
            if let Some(value) = context.variables.get_mut(&variable.name) {
                value.kind = ValueKind::Secret;
            }
        }
        LoadedRequest { context }
    }

    /// The name that a script last gave to `setNextRequest`; empty for `null`.
    pub fn take_next(&self) -> Option<String> {
        lock(&self.group.next).take()
    }
}

impl Drop for Iteration {
    fn drop(&mut self) {
        if self.group.lane.is_some() && !self.is_branch {
            lock(&self.engine.shared.responses).forget(self.group.lane);
        }
    }
}
