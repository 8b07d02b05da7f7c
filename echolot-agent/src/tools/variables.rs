//! Setting and removing variables, for the tools of any place that has some.

use echolot_core::hint::Hint;
use echolot_core::masks::{FieldName, restore};
use echolot_core::secret::mask_for;
use echolot_core::template::{Piece, Template};
use echolot_core::tool::{GatedEngine, ToolError};
use echolot_core::workspace::{Draft, Owner, Variable};

use super::saved::View;

pub(super) struct VariableEdit {
    pub owner: Owner,
    pub set: Vec<Variable>,
    pub remove: Vec<String>,
}

impl VariableEdit {
    pub fn setting(owner: Owner, variables: Option<Vec<Variable>>) -> Self {
        Self {
            owner,
            set: variables.unwrap_or_default(),
            remove: Vec::new(),
        }
    }

    /// Writes it together with `draft`, and says what the user still has to do.
    pub async fn apply(
        self,
        engine: &GatedEngine,
        mut draft: Draft,
        summary: String,
    ) -> Result<String, ToolError> {
        let (owner, view) = (&self.owner, View(engine.redactor()));
        let (held, declared) = (engine.captured(), draft.variables(owner)?);
        let is_held = |name: &&String| held.iter().any(|it| it.variable == **name);
        for name in &self.remove {
            // No agent removes a secret's declaration, so only its captured value can be meant.
            let is_plain = declared.iter().any(|it| it.name == *name && !it.secret);
            if is_plain || !is_held(&name) {
                draft.remove_variable(owner, name)?;
            }
        }
        let environment = match owner {
            Owner::Environment(slug) => Some(&**slug),
            _ => None,
        };
        let hint = |name: &str| {
            environment
                .map_or(Hint::SetSecret(name), |it| Hint::SetSecretIn(name, it))
                .to_string()
        };
        let may_borrow = matches!(owner, Owner::Workspace | Owner::Environment(_));
        let (old, mut new_secrets) = (draft.variables(owner)?, Vec::new());
        for mut variable in self.set {
            let name = variable.name.clone();
            let old = old.iter().rfind(|old| old.name == name && old.enabled);
            let unchanged = |old: &Variable| {
                if old.secret {
                    variable.value.is_empty() || variable.value == mask_for(&name)
                } else {
                    !variable.secret && variable.value == view.value(old)
                }
            };
            if old.is_some_and(unchanged) && (variable.secret || !variable.value.is_empty()) {
                continue;
            }
            if variable.secret {
                let value = std::mem::take(&mut variable.value);
                let pasted =
                    sole_variable(&value).filter(|it| may_borrow && it.starts_with("pasted_"));
                if pasted.is_none() && !value.is_empty()
                    || old.is_some_and(|old| !old.value.is_empty())
                {
                    return Err(ToolError::new(format!(
                        "`{name}`: an agent cannot store or move a secret's value. Declare a new secret without one; \
                         the user sets it{}",
                        hint(&name)
                    )));
                }
                new_secrets.push((name, pasted.map(str::to_owned)));
            } else if let Some(old) = old {
                let mask = |text: &str| FieldName::new(&name).mask(text, view.0);
                variable.value = restore(&old.value, &variable.value, mask)?;
            }
            draft.set_variable(owner, variable)?;
        }
        engine.apply(draft.finish(summary)?).await?;
        let advice = |(name, pasted): (String, Option<String>)| {
            if may_borrow && engine.has_value(&name, environment) {
                return format!(
                    " `{name}` has a value already, which other environments may share; the user can give it its own{}.",
                    hint(&name)
                );
            }
            let is_lent =
                pasted.is_some_and(|pasted| engine.lend_pasted(&pasted, &name, environment));
            let until = if is_lent {
                "It has the pasted value until this session ends. "
            } else {
                ""
            };
            format!(" {until}The user gives `{name}` its value{}.", hint(&name))
        };
        let dropped = self.remove.iter().filter(is_held).map(|name| {
            engine.forget(name);
            format!(" The captured value of `{name}` is dropped.")
        });
        Ok(dropped.chain(new_secrets.into_iter().map(advice)).collect())
    }
}

/// The name of the variable whose token is all of `text`.
pub(super) fn sole_variable(text: &str) -> Option<&str> {
    match Vec::from_iter(Template::new(text).pieces())[..] {
        [Piece::Variable { name, .. }] => Some(name),
        _ => None,
    }
}
