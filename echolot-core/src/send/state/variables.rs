//! The value of a variable: which level wins, and what the session holds.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use super::misses::Misses;
use super::{SignInKey, SignedIn};
use crate::lock;
use crate::resolved::{ResolvedRequest, declared};
use crate::secret::{Level, Redactor, SecretError, SecretSource, Secrets, variable_for};
use crate::send::outcome::Captured;
use crate::template::Value;
use crate::workspace::{CaptureScope, Variable, Workspace};

/// The levels at which a session holds values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Tier {
    /// Stronger than all that is saved. Only Bruno's `bru.setVar` sets these.
    Runtime,
    Environment,
    Workspace,
    /// Weaker than all that is saved. Only scripts set these.
    Globals,
}

/// The value of a variable.
#[derive(Debug, Clone)]
#[cfg_attr(not(feature = "scripts"), allow(dead_code, reason = "scripts read it"))]
pub(crate) struct Found {
    pub value: Value,
    /// The environment that it belongs to, or was obtained in.
    pub environment: Option<String>,
    /// Whether the text is JSON other than a string, which scripts get parsed.
    pub typed: bool,
    /// Whether an agent supplied it, or a script made it from such a value.
    pub steered: bool,
}

impl Found {
    pub fn new((value, environment): (Value, Option<String>)) -> Self {
        Self {
            value,
            environment,
            typed: false,
            steered: false,
        }
    }
}

/// A level, the environment if that is the level, and a variable's name.
type Slot = (Tier, Option<String>, String);

fn slot(tier: Tier, environment: Option<String>, name: &str) -> Slot {
    (
        tier,
        environment.filter(|_| matches!(tier, Tier::Environment | Tier::Runtime)),
        name.to_owned(),
    )
}

/// Values that hide the saved ones of their level for the rest of the session.
#[derive(Clone, Default)]
pub(crate) struct SessionValues {
    workspace: HashMap<String, Captured>,
    /// By environment. `None` stands in for one while none is active.
    environments: HashMap<Option<String>, HashMap<String, Captured>>,
    /// What scripts set, and `None` for what they unset. It is never stored.
    assigned: HashMap<Slot, Option<Found>>,
    pub misses: Misses,
    /// The sign-ins whose results these values hold.
    pub signed_in: HashMap<SignInKey, SignedIn>,
    /// The captured values that an agent chose, by their variables.
    pub from_agent: HashMap<String, String>,
}

impl SessionValues {
    pub fn set(&mut self, captured: Captured, redactor: &Redactor) {
        if captured.secret {
            redactor.learn(&captured.variable, &captured.value);
        }
        let tier = match captured.scope {
            CaptureScope::Workspace => Tier::Workspace,
            CaptureScope::Environment => Tier::Environment,
        };
        self.misses.replaced(&captured.variable, tier);
        self.assigned.remove(&slot(
            tier,
            captured.environment.clone(),
            &captured.variable,
        ));
        let level = match captured.scope {
            CaptureScope::Workspace => &mut self.workspace,
            CaptureScope::Environment => self
                .environments
                .entry(captured.environment.clone())
                .or_default(),
        };
        level.insert(captured.variable.clone(), captured);
    }

    #[cfg(feature = "scripts")]
    pub fn assign(
        &mut self,
        tier: Tier,
        environment: Option<String>,
        name: &str,
        value: Option<Found>,
    ) {
        self.misses.replaced(name, tier);
        self.assigned.insert(slot(tier, environment, name), value);
    }

    /// Every name that may have a value here.
    #[cfg(feature = "scripts")]
    pub fn names(&self) -> Vec<String> {
        let captured = self
            .environments
            .values()
            .chain([&self.workspace])
            .flat_map(HashMap::keys);
        captured
            .chain(self.assigned.keys().map(|slot| &slot.2))
            .cloned()
            .collect()
    }

    /// Drops the captured values of a variable.
    pub fn forget(&mut self, name: &str) {
        for level in self.environments.values_mut().chain([&mut self.workspace]) {
            level.remove(name);
        }
    }

    /// Takes what `after` has and `before` did not have like that.
    pub fn take_over(&mut self, before: &Self, after: &Self, redactor: &Redactor) {
        let old = before.captured();
        for captured in after.captured().into_iter().filter(|it| !old.contains(it)) {
            let is_agents = after.from_agent.get(&captured.variable) == Some(&captured.value);
            self.note_author(&captured, is_agents);
            self.set(captured, redactor);
        }
        let text = |found: &Option<Found>| found.as_ref().map(|it| it.value.text.clone());
        for (slot, found) in &after.assigned {
            if before.assigned.get(slot).map(text) != Some(text(found)) {
                self.misses.replaced(&slot.2, slot.0);
                self.assigned.insert(slot.clone(), found.clone());
            }
        }
        // A value that was captured again, and is the same, ends a miss too.
        let is_over = |name: &String| {
            before.misses.0.contains_key(name) && !after.misses.0.contains_key(name)
        };
        self.misses.0.retain(|name, _| !is_over(name));
        let misses = after
            .misses
            .0
            .iter()
            .filter(|(name, _)| !before.misses.0.contains_key(*name));
        self.misses
            .0
            .extend(misses.map(|(name, miss)| (name.clone(), miss.clone())));
        let signed_in = after
            .signed_in
            .iter()
            .filter(|(key, it)| before.signed_in.get(*key) != Some(it));
        self.signed_in
            .extend(signed_in.map(|(key, it)| (key.clone(), *it)));
    }

    /// Notes whether an agent chose the value that was captured.
    pub fn note_author(&mut self, captured: &Captured, is_agents: bool) {
        if is_agents && !captured.secret {
            self.from_agent
                .insert(captured.variable.clone(), captured.value.clone());
        } else {
            self.from_agent.remove(&captured.variable);
        }
    }

    /// The captured values, sorted by name.
    pub fn captured(&self) -> Vec<Captured> {
        let levels = self.environments.values().chain([&self.workspace]);
        let mut values: Vec<Captured> = levels.flat_map(HashMap::values).cloned().collect();
        values.sort_by(|a, b| a.variable.cmp(&b.variable));
        values
    }

    /// `Some(None)` where a script has unset the variable.
    fn at(&self, tier: Tier, environment: &Option<String>, name: &str) -> Option<Option<Found>> {
        if !self.assigned.is_empty()
            && let Some(assigned) = self.assigned.get(&slot(tier, environment.clone(), name))
        {
            return Some(assigned.clone());
        }
        let captured = match tier {
            Tier::Environment => self.environments.get(environment)?.get(name)?,
            Tier::Workspace => self.workspace.get(name)?,
            Tier::Globals | Tier::Runtime => return None,
        };
        let value = if captured.secret {
            Value::secret(&captured.value)
        } else {
            Value::data(&captured.value)
        };
        Some(Some(Found::new((value, captured.environment.clone()))))
    }
}

/// Looks variables up in a request's files, the secret store and the session.
pub(crate) struct Variables {
    workspace: Workspace,
    secrets: Secrets,
    session: Mutex<SessionValues>,
}

impl Variables {
    pub fn new(workspace: Workspace, secrets: Secrets, session: SessionValues) -> Self {
        Self {
            workspace,
            secrets,
            session: Mutex::new(session),
        }
    }

    pub fn session(&self) -> MutexGuard<'_, SessionValues> {
        lock(&self.session)
    }

    /// The strongest value of `name`, or the one at `only` that level.
    pub fn find(
        &self,
        resolved: &ResolvedRequest,
        name: &str,
        only: Option<Tier>,
    ) -> Result<Option<Found>, SecretError> {
        let environment = resolved.environment_slug();
        let wanted = |tier| only.is_none() || only == tier;
        let held =
            |tier| wanted(Some(tier)).then(|| self.session().at(tier, &environment, name))?;
        if let Some(Some(found)) = held(Tier::Runtime) {
            return Ok(Some(found));
        }
        let mut fallback = None;
        for (level, variables) in resolved.levels() {
            let tier = match &level {
                Level::Folder(path) if resolved.environment_wins(path) => Some(Tier::Workspace),
                Level::Environment(_) => Some(Tier::Environment),
                Level::Workspace => Some(Tier::Workspace),
                Level::Folder(_) | Level::Request(_) => None,
            };
            if tier.is_some() && self.session().misses.hides(name, &environment) {
                return Ok(None);
            }
            let stands_in = tier == Some(Tier::Workspace) && environment.is_none();
            let stand_in = stands_in.then(|| held(Tier::Environment)?).flatten();
            match (
                stand_in.map(Some).or_else(|| tier.and_then(held)),
                declared(variables, name),
            ) {
                (Some(Some(found)), _) => return Ok(Some(found)),
                (None, Some(variable)) if wanted(tier) && variable.fallback => {
                    fallback.get_or_insert((level, variable));
                }
                (None, Some(variable)) if wanted(tier) => {
                    return self.saved(resolved, &level, variable).map(Some);
                }
                _ => {}
            }
        }
        match (held(Tier::Globals).flatten(), fallback) {
            (None, Some((level, variable))) => self.saved(resolved, &level, variable).map(Some),
            (global, _) => Ok(global),
        }
    }

    /// The value that a file gives a variable.
    pub fn saved(
        &self,
        resolved: &ResolvedRequest,
        level: &Level,
        variable: &Variable,
    ) -> Result<Found, SecretError> {
        Ok(Found::new(self.saved_value(resolved, level, variable)?))
    }

    /// Like [`find`](Self::find), among what the environment and the workspace have saved.
    pub fn find_saved(
        &self,
        resolved: &ResolvedRequest,
        name: &str,
    ) -> Result<Option<(Value, Option<String>)>, SecretError> {
        let mut levels = resolved
            .levels()
            .filter(|(level, _)| matches!(level, Level::Environment(_) | Level::Workspace));
        let found = levels.find_map(|(level, variables)| Some((level, declared(variables, name)?)));
        found
            .map(|(level, variable)| self.saved_value(resolved, &level, variable))
            .transpose()
    }

    fn saved_value(
        &self,
        resolved: &ResolvedRequest,
        level: &Level,
        variable: &Variable,
    ) -> Result<(Value, Option<String>), SecretError> {
        let (name, environment) = (&variable.name, resolved.environment_slug());
        let value = if variable.secret {
            let workspace = self.workspace.id();
            let (value, source) =
                self.secrets
                    .find(workspace, level, name, environment.as_deref())?;
            // One API's token must not go to another.
            if let SecretSource::Variable(variable) = source
                && let Some(other) = namesake(resolved, name)
            {
                return Err(SecretError::Ambiguous {
                    name: name.clone(),
                    other: other.to_owned(),
                    variable,
                });
            }
            Value::secret(value.expose())
        } else {
            Value::plain(&variable.value)
        };
        Ok((
            value,
            environment.filter(|_| matches!(level, Level::Environment(_))),
        ))
    }
}

/// Another secret that the process variable of the secret `name` would supply too.
fn namesake<'a>(resolved: &'a ResolvedRequest, name: &str) -> Option<&'a str> {
    let spelled = variable_for(name, None);
    let variables = resolved.levels().flat_map(|(_, variables)| variables);
    let mut others = variables.filter(|it| it.secret && it.enabled && it.name != name);
    let other = others.find(|it| variable_for(&it.name, None) == spelled)?;
    Some(&other.name)
}
