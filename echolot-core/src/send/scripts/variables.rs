//! The variables as scripts read and set them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::json;

use super::host::{Answer, State};
use super::shape::vouched;
use crate::lock;
use crate::resolved::declared;
use crate::secret::{Level, SecretError, is_credential};
use crate::send::render::{MIN_CREDENTIAL_LENGTH, UNDEFINED};
use crate::send::resolve::SendContext;
use crate::send::state::{Found, Tier};
use crate::template::{Escape, Renderer, Scope, TemplateError, Value, ValueKind};
use crate::workspace::{Dialect, Variable};

/// How much the scripts of one event may put into variables.
const MAX_STORED: usize = 128 << 20;

/// The level that a member of `pm` stands for. `pm.variables` and `pm.iterationData` have none.
fn tier(scope: &str) -> Option<Tier> {
    match scope {
        "environment" => Some(Tier::Environment),
        "collectionVariables" => Some(Tier::Workspace),
        "runtime" => Some(Tier::Runtime),
        "globals" => Some(Tier::Globals),
        _ => None,
    }
}

/// The levels of the `request` itself, or of each `folder` above it.
fn levels<'a>(
    context: &'a SendContext,
    scope: &'a str,
) -> impl Iterator<Item = (Level, &'a [Variable])> {
    context.resolved.levels().filter(move |(level, _)| {
        matches!(
            (level, scope),
            (Level::Request(_), "request") | (Level::Folder(_), "folder")
        )
    })
}

/// Whether `found` is the value that a file gives `name`, with `json = true`. What a script or a
/// capture set is data, and never counts.
fn is_saved_json(context: &SendContext, name: &str, found: &Found) -> bool {
    let text = &found.value.text;
    let mut declarations = context
        .resolved
        .levels()
        .filter_map(|(_, variables)| declared(variables, name));
    found.value.kind == ValueKind::Plain
        && declarations.any(|it| it.json && it.value == *text)
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

impl State {
    /// The value that `scope` has. A secret without one is `undefined`, for a script to fetch it.
    fn read(
        &mut self,
        context: &SendContext,
        scope: &str,
        name: &str,
    ) -> Result<Option<Found>, String> {
        let found = match (scope, tier(scope)) {
            ("iterationData", _) => Ok(context.given(name)),
            ("request" | "folder", _) => {
                let mut declarations = levels(context, scope)
                    .filter_map(|(level, variables)| Some((level, declared(variables, name)?)));
                let found = declarations.next().map(|(level, variable)| {
                    context
                        .engine
                        .variables
                        .saved(&context.resolved, &level, variable)
                });
                found.transpose()
            }
            (_, Some(tier)) => context
                .engine
                .variables
                .find(&context.resolved, name, Some(tier)),
            (_, None) => context.own(name).map_or_else(
                || context.engine.variables.find(&context.resolved, name, None),
                |it| Ok(Some(it)),
            ),
        };
        let mut found = match found {
            Err(error @ SecretError::Missing { .. }) => {
                let line = format!("warn: {error}");
                if !self.trail.logs.contains(&line) {
                    self.trail.logs.push(line);
                }
                None
            }
            found => found.map_err(|error| error.to_string())?,
        };
        found.take_if(|it| it.typed && it.value.text == UNDEFINED);
        if let Some(found) = &mut found {
            found.typed |= is_saved_json(context, name, found);
            // Test scripts give verdicts, so what an agent saved earlier counts for them too.
            found.steered |= self.exchange.is_some() && context.authorship().supplied(name, found);
            self.taint.variable(name, found);
            if found.value.kind == ValueKind::Plain
                && !found.steered
                && found.value.text.contains("{{")
            {
                self.written.push_str(&found.value.text);
            }
        }
        Ok(found)
    }

    pub fn get(&mut self, context: &SendContext, scope: &str, name: &str) -> Answer {
        Ok(self.read(context, scope, name)?.map(|found| {
            if found.typed {
                found.value.text
            } else {
                json!(found.value.text).to_string()
            }
        }))
    }

    pub fn names(&mut self, context: &SendContext, scope: &str) -> Answer {
        if matches!(scope, "request" | "folder") {
            let variables = levels(context, scope).flat_map(|(_, variables)| variables);
            let names: BTreeSet<_> = variables
                .filter(|it| it.enabled)
                .map(|it| &it.name)
                .collect();
            return Ok(Some(json!(names).to_string()));
        }
        let only = tier(scope);
        let mut names: BTreeSet<String> = BTreeSet::new();
        if only.is_none() {
            names.extend(context.variables.keys().cloned());
        }
        if scope == "variables" {
            names.extend(lock(&context.group.locals).keys().cloned());
        }
        if scope != "iterationData" {
            let saved = context
                .resolved
                .levels()
                .flat_map(|(_, variables)| variables);
            let held = context.engine.variables.session().names();
            let candidates = saved.map(|variable| variable.name.clone()).chain(held);
            names.extend(candidates.filter(|name| {
                matches!(
                    context.engine.variables.find(&context.resolved, name, only),
                    Ok(Some(_))
                )
            }));
        }
        Ok(Some(json!(names).to_string()))
    }

    /// Sets a variable to this JSON, or unsets it.
    pub fn set(
        &mut self,
        context: &SendContext,
        scope: &str,
        name: &str,
        json: Option<&str>,
    ) -> Answer {
        self.stored += name.len() + json.map_or(0, str::len) + 64;
        if matches!(scope, "request" | "folder") {
            return Err(format!(
                "a script cannot change the variables of a {scope}; set one of the environment"
            ));
        } else if self.stored > MAX_STORED {
            return Err(format!(
                "the script set more than {} MB of variables",
                MAX_STORED >> 20
            ));
        }
        // Postman sends such a variable as `null`. Elsewhere it must not be sent on as text.
        let is_postman = context.resolved.request.settings.dialect == Dialect::Postman;
        let found = match json {
            Some(UNDEFINED) if is_postman => Some(Found {
                typed: true,
                ..Found::new((Value::data(UNDEFINED), None))
            }),
            None | Some(UNDEFINED) => None,
            Some(json) => Some(self.assigned(context, name, json)),
        };
        if let Some(found) = found.as_ref().filter(|it| it.value.text != UNDEFINED) {
            let is_answered = (self.exchange.as_ref()).is_some_and(|(_, it)| !it.status.is_error());
            (context.group).note_new_value(name, &found.value.text, is_answered);
        }
        match (tier(scope), found) {
            (Some(tier), found) => context.engine.variables.session().assign(
                tier,
                context.resolved.environment_slug(),
                name,
                found,
            ),
            (None, Some(found)) => _ = lock(&context.group.locals).insert(name.to_owned(), found),
            (None, None) => _ = lock(&context.group.locals).remove(name),
        }
        Ok(None)
    }

    fn assigned(&mut self, context: &SendContext, name: &str, json: &str) -> Found {
        let (text, typed) = match serde_json::from_str::<String>(json) {
            Ok(text) => (text, false),
            Err(_) => (json.to_owned(), true),
        };
        let steered = self.taint.is_steered();
        let is_declared = |(_, variables): (Level, &[Variable])| {
            variables.iter().any(|it| it.secret && it.name == name)
        };
        // An agent must not choose what is masked, and `true` or `null` must stay readable.
        let is_keyword = typed && text.len() < 6;
        let by_name = !steered
            && !is_keyword
            && (context.resolved.levels().any(is_declared)
                || text.len() >= MIN_CREDENTIAL_LENGTH && is_credential(name, &text));
        let has_tokens = !typed && text.contains("{{") && vouched(&text, &self.written) == text;
        let kind = if self.taint.is_secret(&text) || by_name && !has_tokens {
            context.engine.redactor().learn(name, &text);
            ValueKind::Secret
        } else if has_tokens {
            ValueKind::Plain
        } else {
            ValueKind::Data
        };
        let (value, environment) = (Value::new(text, kind), context.resolved.environment_slug());
        Found {
            value,
            environment,
            typed,
            steered,
        }
    }

    /// `bru.getProcessEnv`: what an import made of it, or else what `$env` may read.
    pub fn process_variable(&mut self, context: &SendContext, name: &str) -> Answer {
        let imported = self.read(context, "variables", &format!("process.env.{name}"))?;
        if let Some(found) = imported.filter(|it| !it.value.text.starts_with("{{$env(")) {
            return Ok(Some(found.value.text));
        }
        let value = context.engine.config().process_variables.get(name);
        let Some(value) = value.filter(|_| context.access().check_process_variable(name).is_ok())
        else {
            return Ok(None);
        };
        let allowed = context.access().check_credential(name, value);
        allowed.map_err(|error| error.to_string())?;
        let kind = if is_credential(name, value) {
            ValueKind::Secret
        } else {
            ValueKind::Data
        };
        self.taint
            .variable(name, &Found::new((Value::new(value, kind), None)));
        Ok(Some(value.clone()))
    }

    /// `replaceIn`: variables and dynamic values that need no file or response.
    pub fn fill(&mut self, context: &SendContext, scope: &str, template: &str) -> Answer {
        let variables = Variables {
            state: RefCell::new(self),
            context,
            scope,
        };
        let renderer = Renderer::new(
            &variables,
            context.engine.redactor(),
            rand::random(),
            jiff::Timestamp::now(),
        );
        let filled = renderer
            .in_iteration(context.group.seed)
            .render(template, Escape::None);
        let filled = filled.map_err(|error| error.to_string())?;
        if filled.secrets.is_empty()
            && template.len() < self.written.len()
            && self.written.contains(template)
        {
            self.taint.plain(filled.text.clone());
        }
        Ok(Some(filled.text))
    }
}

struct Variables<'a> {
    state: RefCell<&'a mut State>,
    context: &'a SendContext,
    scope: &'a str,
}

impl Scope for Variables<'_> {
    fn variable(&self, name: &str) -> Result<Option<Value>, TemplateError> {
        if let Some(name) = name.strip_prefix("process.env.") {
            let value = self.state.borrow_mut().process_variable(self.context, name);
            if let Some(value) = value.map_err(TemplateError::Unavailable)? {
                return Ok(Some(Value::data(value)));
            }
        }
        let found = self.state.borrow_mut().read(self.context, self.scope, name);
        let found = found.map_err(TemplateError::Unavailable)?;
        Ok(Some(found.map_or_else(
            || Value::data(format!("{{{{{name}}}}}")),
            |found| found.value,
        )))
    }
}
