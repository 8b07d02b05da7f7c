//! The inputs of a run.

use serde_json::Value;

use crate::flow::value::Packet;
use crate::flow::{Flow, Input, InputType};
use crate::secret::Redactor;
use crate::send::Engine;

/// The input's default, or what it should have been.
pub(in crate::flow) fn default_of(input: &Input) -> Result<Option<Packet>, &'static str> {
    let value = match &input.default {
        None => return Ok(None),
        Some(Value::String(text)) if text.is_empty() && input.kind != InputType::Text => {
            return Ok(None);
        }
        Some(Value::String(text)) if input.kind == InputType::Any => Packet::guess(text),
        Some(value) => Packet::new(value.to_string()),
    };
    value.convert(input.kind).map(Some)
}

/// A value for each input of the flow, in order; `null` for an optional one that has none.
pub(super) fn resolve(
    engine: &Engine,
    flow: &Flow,
    given: Vec<(String, Packet)>,
    view: Option<&Redactor>,
) -> Result<Vec<Packet>, String> {
    if let Some((name, _)) = given
        .iter()
        .find(|(name, _)| !flow.inputs.iter().any(|input| input.name == *name))
    {
        let names: Vec<&str> = flow.inputs.iter().map(|input| &*input.name).collect();
        let known = if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        };
        return Err(format!(
            "the flow has no input `{name}`; its inputs are: {known}"
        ));
    }
    let resolve = |input: &Input| {
        let name = &input.name;
        let is_secret = input.kind == InputType::Secret;
        let given = given
            .iter()
            .rfind(|(given, value)| given == name && &*value.json != "null");
        let value = match given {
            Some((_, value)) => value.convert(input.kind).map(Some),
            None if is_secret => {
                let variable = engine
                    .variable(None, name)
                    .ok()
                    .flatten()
                    .filter(|variable| variable.is_secret());
                Ok(variable.map(|variable| super::variables::packet_of(view, name, &variable)))
            }
            None => default_of(input),
        };
        match value.map_err(|wanted| format!("input `{name}` must be {wanted}"))? {
            None if input.required && is_secret => Err(format!(
                "input `{name}` is required; give it, or set the secret variable `{name}`"
            )),
            None if input.required => Err(format!("input `{name}` is required")),
            value => Ok(value.unwrap_or_else(Packet::null)),
        }
    };
    flow.inputs.iter().map(resolve).collect()
}

/// Fails if an agent gives an input of the type `secret`.
pub(super) fn refuse_secrets(flow: &Flow, given: &[(String, Packet)]) -> Result<(), String> {
    let is_given = |input: &&Input| {
        given
            .iter()
            .any(|(name, value)| *name == input.name && !value.is_null())
    };
    let mut secrets = flow
        .inputs
        .iter()
        .filter(|input| input.kind == InputType::Secret);
    secrets.find(is_given).map_or(Ok(()), |Input { name, .. }| {
        Err(format!(
            "input `{name}` is a secret, which an agent cannot give; it comes from the secret variable `{name}`"
        ))
    })
}
