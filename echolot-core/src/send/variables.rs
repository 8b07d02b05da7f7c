//! The value of a variable: which level wins, what the session holds, and the secrets among them.

use std::collections::HashMap;
use std::sync::Arc;

use echolot_policy::Fingerprint;

use crate::lock;
use crate::resolved::{ResolvedRequest, declared};
use crate::secret::{Level, Redactor, SecretError, SecretSource, variable_for};
use crate::send::capture::Misses;
use crate::send::{Captured, Engine, SendContext, SendError};
use crate::template::{self, Value};
use crate::workspace::{CaptureScope, Draft, Owner, Variable};

/// The levels at which a session holds values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::send) enum Tier {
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
pub(in crate::send) struct Found {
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
pub(in crate::send) struct SessionValues {
    workspace: HashMap<String, Captured>,
    /// By environment. `None` stands in for one while none is active.
    environments: HashMap<Option<String>, HashMap<String, Captured>>,
    /// What scripts set, and `None` for what they unset. It is never stored.
    assigned: HashMap<Slot, Option<Found>>,
    pub misses: Misses,
    /// The captured values that an agent chose, by their variables.
    pub from_agent: HashMap<String, String>,
    /// The declarations of secrets when the redactor was last taught them.
    taught: Option<Fingerprint>,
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

impl SendContext {
    /// What was given for this send: by the caller, a flow or a data row.
    pub(in crate::send) fn given(&self, name: &str) -> Option<Found> {
        let value = self.variables.get(name)?.clone();
        let is_users = self
            .series
            .as_ref()
            .is_some_and(|series| series.from_user.contains(name));
        Some(Found {
            typed: self.group.iteration.typed.contains(name),
            steered: self.engine.is_agent() && !value.is_secret() && !is_users,
            ..Found::new((value, None))
        })
    }

    /// A value that beats all saved ones: a script's local, or else a given one.
    pub(in crate::send) fn own(&self, name: &str) -> Option<Found> {
        let local = lock(&self.group.locals).get(name).cloned();
        local.or_else(|| self.given(name))
    }
}

impl Engine {
    /// The strongest value of `name`, and the environment that it belongs to.
    pub(in crate::send) fn look_up(
        &self,
        resolved: &ResolvedRequest,
        name: &str,
    ) -> Result<Option<(Value, Option<String>)>, SecretError> {
        Ok(self
            .find(resolved, name, None)?
            .map(|it| (it.value, it.environment)))
    }

    /// The strongest value of `name`, or the one at `only` that level.
    pub(in crate::send) fn find(
        &self,
        resolved: &ResolvedRequest,
        name: &str,
        only: Option<Tier>,
    ) -> Result<Option<Found>, SecretError> {
        let environment = resolved.environment_slug();
        let wanted = |tier| only.is_none() || only == tier;
        let held = |tier| {
            wanted(Some(tier)).then(|| lock(self.held_values()).at(tier, &environment, name))?
        };
        if let Some(Some(found)) = held(Tier::Runtime) {
            return Ok(Some(found));
        }
        for (level, variables) in resolved.levels() {
            let tier = match &level {
                Level::Folder(path) if resolved.environment_wins(path) => Some(Tier::Workspace),
                Level::Environment(_) => Some(Tier::Environment),
                Level::Workspace => Some(Tier::Workspace),
                Level::Folder(_) | Level::Request(_) => None,
            };
            if tier.is_some() && lock(self.held_values()).misses.hides(name, &environment) {
                return Ok(None);
            }
            let stands_in = tier == Some(Tier::Workspace) && environment.is_none();
            let stand_in = stands_in.then(|| held(Tier::Environment)?).flatten();
            match (
                stand_in.map(Some).or_else(|| tier.and_then(held)),
                declared(variables, name),
            ) {
                (Some(Some(found)), _) => return Ok(Some(found)),
                (None, Some(variable)) if wanted(tier) => {
                    return self.saved(resolved, &level, variable).map(Some);
                }
                _ => {}
            }
        }
        Ok(held(Tier::Globals).flatten())
    }

    /// The value that a file gives a variable.
    pub(in crate::send) fn saved(
        &self,
        resolved: &ResolvedRequest,
        level: &Level,
        variable: &Variable,
    ) -> Result<Found, SecretError> {
        let found = Found::new(self.saved_value(resolved, level, variable)?);
        let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(&found.value.text).is_ok();
        Ok(Found {
            typed: false && is_json(),
            ..found
        })
    }

    /// Like [`look_up`](Self::look_up), among what the environment and the workspace have saved.
    pub(in crate::send) fn look_up_saved(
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
            let workspace = self.workspace().id();
            let (value, source) =
                (self.secrets()).find(workspace, level, name, environment.as_deref())?;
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

    /// The value of a variable of the workspace, or of an environment (`None` is the active one),
    /// as it is written or held. A secret comes back real, and is masked from now on.
    pub fn variable(
        &self,
        environment: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, SendError> {
        let resolved = ResolvedRequest::unsaved(
            self.workspace().manifest()?,
            Arc::default(),
            self.environment_or(environment)?,
        );
        let value = self.look_up(&resolved, name)?.map(|(value, _)| value);
        if let Some(secret) = value.as_ref().filter(|value| value.is_secret()) {
            self.redactor().learn(name, &secret.text);
        }
        Ok(value)
    }

    /// Holds a value for the rest of the session, as a capture does. Nothing is stored.
    pub fn hold(&self, captured: Captured) {
        lock(&self.shared.held).set(captured, self.redactor());
    }

    /// The values that the session holds, sorted by name.
    pub fn held(&self) -> Vec<Captured> {
        let held = lock(&self.shared.held);
        let levels = held.environments.values().chain([&held.workspace]);
        let mut values: Vec<Captured> = levels.flat_map(HashMap::values).cloned().collect();
        values.sort_by(|a, b| a.variable.cmp(&b.variable));
        values
    }

    /// Stores a value for later sessions: in its file or, a secret, in the secret store.
    pub async fn store(&self, captured: &Captured) -> Result<(), SendError> {
        let name = &captured.variable;
        let (owner, level) = match (captured.scope, &captured.environment) {
            (CaptureScope::Workspace, _) => (Owner::Workspace, Level::Workspace),
            (CaptureScope::Environment, Some(slug)) => (
                Owner::Environment(slug.clone()),
                Level::Environment(slug.clone()),
            ),
            (CaptureScope::Environment, None) => {
                return Err(SendError::Invalid(
                    "no environment is active; choose one with --env, or give the capture `scope = \"workspace\"`".into(),
                ));
            }
        };
        let variable = if captured.secret {
            Variable::secret(name)
        } else {
            Variable::new(name, template::literal(&captured.value))
        };
        let (mut draft, summary) = (
            self.workspace().draft(),
            format!("Store the variable {name}"),
        );
        draft.set_variable(&owner, variable.clone())?;
        let changes = draft.finish(&summary)?;
        // If an agent's capture makes the variable a host, that host is the agent's.
        let engine = self.following(self.shared.marks.unconfirmed()?.computes(name));
        if captured.secret {
            self.admit_with(|| stores_secret(name, &level)).await?;
            let value = (level.clone(), name.clone(), captured.value.clone().into());
            engine.mark_secrets(&changes, vec![value])?;
            self.secrets()
                .set(self.workspace().id(), &level, name, &captured.value)?;
        }
        if engine.does_agents_work() || changes.is_empty() {
            return engine.apply(changes).await;
        }
        // Nobody was shown the change, so it can be made anew once other writers are done.
        let set = |draft: &mut Draft| draft.set_variable(&owner, variable).map(drop);
        Ok(self.workspace().edit(summary, set)?)
    }

    /// Teaches the redactor every secret that the workspace declares, at any level and in any
    /// environment, and all that were supplied from outside. Later calls do the work again only if
    /// the workspace or an environment has come to declare others.
    pub async fn learn_secrets(&self) {
        let declared = Some(self.declared_secrets());
        if lock(&self.shared.held).taught == declared {
            return;
        }
        let engine = self.clone();
        match tokio::task::spawn_blocking(move || engine.learn_declared()).await {
            Ok(()) => lock(&self.shared.held).taught = declared,
            Err(error) => tracing::error!(%error, "the workspace's secrets could not be read"),
        }
    }

    fn declared_secrets(&self) -> Fingerprint {
        let workspace = self.workspace();
        let (manifest, slugs) = (
            workspace.manifest(),
            workspace.environment_slugs().unwrap_or_default(),
        );
        let environments: Vec<_> = slugs
            .iter()
            .flat_map(|slug| workspace.environment(slug))
            .collect();
        let own = manifest.iter().map(|it| ("", &it.variables));
        let levels = own.chain(environments.iter().map(|it| (&*it.slug, &it.variables)));
        Fingerprint::of(levels.flat_map(|(level, variables)| {
            variables
                .iter()
                .filter(|it| it.secret)
                .flat_map(move |it| [level, &it.name])
        }))
    }

    /// Like [`learn_secrets`](Self::learn_secrets), but a later call reads the workspace and the
    /// store anew, for the secrets that the user has added or replaced meanwhile.
    pub async fn refresh_secrets(&self) {
        if lock(&self.shared.held).taught.take().is_some() {
            self.secrets().forget_fetched();
        }
        self.learn_secrets().await;
    }

    /// What is broken or has no value is passed over: it cannot be sent either.
    fn learn_declared(&self) {
        for (secret, value) in self.shared_index().values {
            self.redactor().learn(&secret.name, value.expose());
        }
        self.secrets().teach(self.redactor());
    }

    /// Teaches the redactor the secrets from outside, without touching the store or other files.
    /// Those that `resolved` declares come first, so that their masks show the declared names.
    pub(in crate::send) fn learn_supplied(&self, resolved: &ResolvedRequest) {
        self.shared.taught_supplied.call_once(|| {
            let environment = resolved.environment_slug();
            for Variable { name, .. } in resolved
                .levels()
                .flat_map(|(_, variables)| variables)
                .filter(|it| it.secret)
            {
                if let Some((value, _)) = self.secrets().supplied(name, environment.as_deref()) {
                    self.redactor().learn(name, value.expose());
                }
            }
            self.secrets().teach(self.redactor());
        });
    }
}

pub(crate) fn stores_secret(name: &str, level: &Level) -> crate::effect::Effect {
    crate::effect::Effect::Other(crate::effect::OtherEffect {
        action: echolot_policy::Action::WorkspaceWrite,
        description: format!("Store a new value of the secret {name} ({level})"),
    })
}

/// Another secret that the process variable of the secret `name` would supply too.
fn namesake<'a>(resolved: &'a ResolvedRequest, name: &str) -> Option<&'a str> {
    let spelled = variable_for(name, None);
    let variables = resolved.levels().flat_map(|(_, variables)| variables);
    let mut others = variables.filter(|it| it.secret && it.enabled && it.name != name);
    let other = others.find(|it| variable_for(&it.name, None) == spelled)?;
    Some(&other.name)
}
