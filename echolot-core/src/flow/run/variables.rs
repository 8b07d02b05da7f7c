//! The Set Variable and Get Variable blocks, and how secrets travel in a run.

use super::frame::{Call, Done, Frame, Outcome, fault};
use super::lock;
use super::secrets::learn_parts;
use crate::flow::InputType;
use crate::flow::step::{Assignment, Scope};
use crate::flow::value::Packet;
use crate::masks::FieldName;
use crate::secret::{HIDDEN, Redactor, contains_mask, is_credential, mask_for};
use crate::send::{Captured, MIN_CREDENTIAL_LENGTH, SendError};
use crate::template::{Value, ValueKind};
use crate::workspace::CaptureScope;

pub(in crate::flow) const NO_GLOBALS: &str =
    "there are no global variables; use the scope run, environment or workspace";

/// A variable of scope `run`.
pub(super) struct Variable {
    /// The real value.
    value: Packet,
    secret: bool,
}

impl Variable {
    pub fn for_send(&self) -> Value {
        if self.secret {
            Value::secret(self.value.text())
        } else {
            Value::data(self.value.text())
        }
    }
}

/// A variable's value on a wire. In a masked `view` a secret is only its mask, with nothing behind
/// it, so that it cannot be copied to a variable that is free of the secret's ties to hosts.
pub(super) fn packet_of(view: Option<&Redactor>, name: &str, value: &Value) -> Packet {
    let Some(redactor) = view else {
        return Packet::string(&value.text);
    };
    let mut packet = if value.is_secret() {
        Packet::string(&mask_for(name))
    } else {
        Packet::string(&FieldName::new(name).mask(&value.text, redactor))
    };
    packet.mask(redactor);
    packet
}

impl Frame<'_> {
    /// Makes a secret that a person gave a variable of the run.
    pub fn keep_secret(&self, name: &str, value: &Packet) {
        if !matches!(&*value.json, "null" | "\"\"") && !contains_mask(&value.json) {
            self.engine().redactor().learn(name, &value.text());
            lock(&self.variables).insert(
                name.to_owned(),
                Variable {
                    value: value.clone(),
                    secret: true,
                },
            );
        }
    }

    pub fn keep_secret_inputs(&self) {
        let inputs = self.plan.flow().inputs.iter().zip(&self.inputs);
        inputs
            .filter(|(input, _)| input.kind == InputType::Secret)
            .for_each(|(input, value)| self.keep_secret(&input.name, value));
    }

    /// A variable of the run, as blocks may see it.
    pub fn run_variable(&self, name: &str) -> Option<Packet> {
        let variables = lock(&self.variables);
        let variable = variables.get(name)?;
        let mut value = match self.view() {
            Some(_) if variable.secret => {
                return Some(packet_of(self.view(), name, &variable.for_send()));
            }
            Some(redactor) => variable.value.without_secrets(redactor),
            None => variable.value.clone(),
        };
        self.view().inspect(|redactor| value.mask(redactor));
        Some(value)
    }

    /// A variable of the run, the environment or the workspace, as blocks may see it.
    pub fn variable(&self, name: &str) -> Outcome<Option<Packet>> {
        if let Some(value) = self.run_variable(name) {
            return Ok(Some(value));
        }
        let value = match self.engine().variable(None, name)? {
            Some(value) if value.kind == ValueKind::Plain => Some(self.render(&value.text)?),
            value => value,
        };
        Ok(value.map(|value| packet_of(self.view(), name, &value)))
    }

    /// Whether the environment or the workspace has a secret of this name.
    pub fn is_declared_secret(&self, name: &str) -> Result<bool, SendError> {
        match self.engine().variable(None, name) {
            // Only a secret can lack a value.
            Err(SendError::Secret(_)) => Ok(true),
            known => Ok(known?.is_some_and(|known| known.is_secret())),
        }
    }

    /// A value from a wire as the variable `name` of one send. There is none for the mask of the
    /// secret of that same name, which the send then finds by itself. Any other mask stays one,
    /// and the engine refuses a request that uses it.
    pub fn for_send(&self, name: &str, value: &Packet) -> Option<Value> {
        let text = value.text();
        if text == mask_for(name)
            && self
                .variable(name)
                .is_ok_and(|known| known.is_some_and(|known| known.json == value.json))
        {
            return None;
        }
        let hidden = value.unmasked().is_some() && text.contains(HIDDEN);
        let text = if hidden { mask_for(name) } else { text };
        Some(if self.engine().redactor().holds_secret(&text) {
            Value::secret(text)
        } else {
            Value::data(text)
        })
    }

    pub async fn set_variables(&self, call: &Call<'_>, assignments: &[Assignment]) -> Outcome {
        let engine = self.engine();
        let environment = engine
            .environment()
            .map_err(fault)?
            .map(|environment| environment.slug.clone());
        let mut assignments: Vec<&Assignment> = assignments.iter().collect();
        // Secrets first, so that no other variable can take a piece of one.
        assignments.sort_by_key(|assignment| !assignment.secret);
        let (mut source, mut stored, mut said) = (call.value(), Vec::new(), Vec::new());
        for Assignment {
            name,
            path,
            scope,
            secret,
        } in assignments
        {
            let scope = match scope {
                Scope::Run => None,
                Scope::Environment if environment.is_none() => {
                    return Err(fault(format!(
                        "`{name}` has the scope environment, and none is active; choose one, or use the scope run"
                    )));
                }
                Scope::Environment => Some(CaptureScope::Environment),
                Scope::Workspace => Some(CaptureScope::Workspace),
                Scope::Global => return Err(fault(NO_GLOBALS)),
            };
            self.view().inspect(|redactor| source.mask(redactor));
            let found = source
                .at(path)?
                .filter(|found| !*secret || !found.is_null());
            self.looked_up(
                call,
                found.is_some(),
                format_args!("nothing is at {}, so `{name}` stays as it was", path.text()),
            );
            let Some(found) = found else {
                said.push(format!("{name} (not found, so unchanged)"));
                continue;
            };
            let (value, was_masked) = found.unmasked().map_or((found, false), |real| (real, true));
            let text = value.text();
            if contains_mask(&text) {
                return Err(fault(format!(
                    "`{name}` would be set to a mask; set it straight from a response, by a path to the whole value"
                )));
            }
            let secret = *secret
                || was_masked
                || engine.redactor().holds_secret(&text)
                || (value.received
                    && is_credential(name, &text)
                    && (engine.is_agent() || text.len() >= MIN_CREDENTIAL_LENGTH))
                || self.is_declared_secret(name)?;
            // An agent that chose what is masked could test its guesses against masked text.
            if secret && !was_masked && !value.received && self.is_from_agent(&text) {
                return Err(fault(format!(
                    "the secret `{name}` must be set from a response, by a path to the whole value"
                )));
            }
            if secret {
                self.learn_secret(name, &text);
            }
            said.push(if secret {
                format!("{name} (secret)")
            } else {
                name.clone()
            });
            match scope {
                None => {
                    drop(lock(&self.variables).insert(name.clone(), Variable { value, secret }))
                }
                Some(scope) => stored.push(Captured {
                    variable: name.clone(),
                    value: text,
                    secret,
                    scope,
                    environment: environment.clone(),
                }),
            }
        }
        self.store(call, stored).await?;
        Ok(Done {
            summary: said.join(", "),
            ..call.fire("value", call.value())
        })
    }

    /// Masks a secret from now on, and in what the history holds already.
    fn learn_secret(&self, name: &str, text: &str) {
        let redactor = self.engine().redactor();
        #[cfg(feature = "history")]
        let epoch = redactor.epoch();
        redactor.learn(name, text);
        for response in lock(&self.running.secret_sources).values() {
            learn_parts(name, text, response, redactor);
        }
        self.running.withheld.release(name);
        #[cfg(feature = "history")]
        if let Some(history) = self
            .engine()
            .history()
            .filter(|_| redactor.epoch() != epoch)
        {
            history.mask_again();
        }
    }

    /// Saves variables. One that cannot be saved still holds for the session, and the record says so.
    async fn store(&self, call: &Call<'_>, variables: Vec<Captured>) -> Outcome<()> {
        for variable in variables {
            match self.engine().store(&variable).await {
                Err(error) if error.refusal().is_some() => return Err(error.into()),
                Err(error) => self.warn(
                    call,
                    &format!("{} holds for this session only: {error}", variable.variable),
                ),
                Ok(()) => {}
            }
            self.engine()
                .note_author(&variable, self.is_from_agent(&variable.value));
            self.engine().hold(variable);
        }
        Ok(())
    }
}
