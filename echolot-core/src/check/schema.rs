//! A body against a JSON Schema.

use std::sync::Arc;

use jsonschema::{ValidationError, Validator};

use super::big_numbers::StandIns;
use crate::body::{Body, JsonPath, Value};
use crate::exchange::Compiled;

const SHOWN_PROBLEMS: usize = 5;
const MOST_VALUES: usize = 5_000_000;

/// A `$ref` may point within the schema only: nothing is fetched from the network or the disk.
pub(super) fn compile(schema: &str) -> Result<Arc<Validator>, String> {
    static KNOWN: Compiled<Validator> = Compiled::new();
    KNOWN.get(schema, || {
        let schema = serde_json::from_str(schema).map_err(|error| {
            format!("`expected` must be a JSON Schema, but is not JSON: {error}")
        })?;
        validator(&schema)
    })
}

pub(crate) fn validator(schema: &serde_json::Value) -> Result<Validator, String> {
    super::chains::check(schema)?;
    let options = jsonschema::options()
        .offline()
        .should_validate_formats(true);
    options
        .build(schema)
        .map_err(|error| format!("the schema is not valid: {error}"))
}

/// The validator needs a tree, in which a value of two bytes takes about a hundred.
pub(crate) fn fits_in_memory(json: &[u8]) -> Result<(), &'static str> {
    let mut starts = memchr::memchr3_iter(b',', b'[', b'{', json);
    match json.len() > MOST_VALUES && starts.nth(MOST_VALUES).is_some() {
        true => Err("has more than 5,000,000 values, too many for a schema; use `json` checks"),
        false => Ok(()),
    }
}

pub(crate) fn check(schema: &str, body: &Body) -> Result<(), String> {
    let text = body.text().map_err(|error| error.to_string())?;
    fits_in_memory(text.as_bytes()).map_err(|problem| format!("the body {problem}"))?;
    match StandIns::of([schema, &text]) {
        None => check_text(schema, &text, body),
        Some(numbers) => check_text(&numbers.replace(schema), &numbers.replace(&text), body)
            .map_err(|problems| numbers.reversed().replace(&problems)),
    }
}

fn check_text(schema: &str, text: &str, body: &Body) -> Result<(), String> {
    let validator = compile(schema)?;
    let instance = serde_json::from_str(text).map_err(|error| {
        match body.scan(&JsonPath::root(), |_| Ok(())) {
            Err(error) => error.to_string(),
            Ok(()) => format!("the body cannot be checked against a schema: {error}"),
        }
    })?;
    let mut errors = validator.iter_errors(&instance);
    let mut problems: Vec<_> = errors.by_ref().take(SHOWN_PROBLEMS).map(problem).collect();
    match errors.count() {
        0 if problems.is_empty() => return Ok(()),
        0 => {}
        more => problems.push(format!("and {more} more")),
    }
    Err(problems.join("; "))
}

/// What is wrong, with the value cut short.
pub(crate) fn describe(error: &ValidationError) -> String {
    let json = error.instance().to_string();
    let actual = Value::parse(&json).and_then(|value| value.brief());
    error.masked_with(actual.unwrap_or_default()).to_string()
}

fn problem(error: ValidationError) -> String {
    let problem = describe(&error);
    match error.instance_path().as_str() {
        "" => problem,
        place => format!("{place}: {problem}"),
    }
}
