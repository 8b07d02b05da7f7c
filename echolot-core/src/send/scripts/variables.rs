//! The variables as scripts read and set them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::json;

use super::host::{Answer, State};
use super::shape::vouched;
use crate::lock;
use crate::secret::{Level, SecretError, is_credential};
use crate::send::SendContext;
use crate::send::render::MIN_CREDENTIAL_LENGTH;
use crate::send::variables::{Found, Tier};
use crate::template::{Escape, Renderer, Scope, TemplateError, Value, ValueKind};

/// How much the scripts of one event may put into variables.
const MAX_STORED: usize = 128 << 20;

/// The level that a member of `pm` stands for. `pm.variables` and `pm.iterationData` have none.
fn tier(scope: &str) -> Option<Tier> {
    match scope {
        "environment" => Some(Tier::Environment),
        "collectionVariables" => Some(Tier::Workspace),
        "globals" => Some(Tier::Globals),
        _ => None,
    }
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
            (_, Some(tier)) => context.engine.find(&context.resolved, name, Some(tier)),
            (_, None) => context.own(name).map_or_else(
                || context.engine.find(&context.resolved, name, None),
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
        if let Some(found) = &mut found {
            // Test scripts give verdicts, so what an agent saved earlier counts for them too.
            found.steered |= self.exchange.is_some() && context.agent_supplied(name, found);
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
            let held = lock(context.engine.held_values()).names();
            let candidates = saved.map(|variable| variable.name.clone()).chain(held);
            names.extend(candidates.filter(|name| {
                matches!(
                    context.engine.find(&context.resolved, name, only),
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
        if scope == "iterationData" {
            return Err("pm.iterationData cannot be changed; use pm.variables.set".into());
        } else if self.stored > MAX_STORED {
            return Err(format!(
                "the script set more than {} MB of variables",
                MAX_STORED >> 20
            ));
        }
        let found = json.map(|json| self.assigned(context, name, json));
        match (tier(scope), found) {
            (Some(tier), found) => lock(context.engine.held_values()).assign(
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
        let is_declared = |(_, variables): (Level, &[crate::workspace::Variable])| {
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
        let found = self.state.borrow_mut().read(self.context, self.scope, name);
        let found = found.map_err(TemplateError::Unavailable)?;
        Ok(Some(found.map_or_else(
            || Value::data(format!("{{{{{name}}}}}")),
            |found| found.value,
        )))
    }
}
