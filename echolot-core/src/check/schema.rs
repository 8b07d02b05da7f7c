//! A body against a JSON Schema.

mod document;
mod instance;

use std::collections::HashMap;
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::paths::Location;
use jsonschema::{ErrorIterator, Retrieve, ValidationError};

pub(crate) use self::document::Document;
pub(crate) use self::instance::{Instance, Instances};
use super::big_numbers::StandIns;
use crate::body::{Body, JsonPath, Value};
use crate::exchange::Compiled;

type ValidationOptions<'a> = jsonschema::ValidationOptions<'a, Arc<dyn Retrieve>, Instances>;

const MAX_VALUES: usize = 5_000_000;

/// The key under which a schema that nothing fits says why, as in `{"not": {"$comment": "…"}}`.
pub(crate) const REASON: &str = "$comment";

/// A compiled schema.
pub(crate) struct Validator(jsonschema::Validator<Instances>);

impl Validator {
    pub fn is_valid<'a>(&self, value: impl Into<Instance<'a>>) -> bool {
        self.0.is_valid(value.into())
    }

    pub fn iter_errors<'a>(&'a self, value: impl Into<Instance<'a>>) -> ErrorIterator<'a> {
        self.0.iter_errors(value.into())
    }
}

/// A schema that was given as text.
struct Parsed {
    validator: Validator,
    /// Whether all of it is in words that the validator knows.
    spelling: Result<(), String>,
}

/// A `$ref` may point within the schema only: nothing is fetched from the network or the disk.
fn parse(schema: &str) -> Result<Arc<Parsed>, String> {
    static KNOWN: Compiled<Parsed> = Compiled::new();
    KNOWN.get(schema, || {
        let schema = serde_json::from_str(schema).map_err(|error| {
            format!("`expected` must be a JSON Schema, but is not JSON: {error}")
        })?;
        let spelling = super::keywords::check(&schema);
        let validator = validator_with(&options(), &super::discriminator::spelled_out(&schema));
        Ok(Parsed {
            // A mistake says more than what the validator makes of it.
            validator: validator.map_err(|error| spelling.clone().err().unwrap_or(error))?,
            spelling,
        })
    })
}

/// Whether a schema of the user's can be used, and has no typing mistake.
pub(super) fn compile(schema: &str) -> Result<(), String> {
    parse(schema)?.spelling.clone()
}

pub(crate) fn options() -> ValidationOptions<'static> {
    jsonschema::options_for::<Instances>()
        .offline()
        .should_validate_formats(true)
}

pub(crate) fn validator_with(
    options: &ValidationOptions<'_>,
    schema: &serde_json::Value,
) -> Result<Validator, String> {
    super::chains::check(schema)?;
    options
        .build(schema)
        .map(Validator)
        .map_err(|error| format!("the schema is not valid: {error}"))
}

/// For `uniqueItems` the validator needs a tree, in which a value of two bytes takes about a hundred.
pub(crate) fn fits_in_memory(json: &[u8]) -> Result<(), &'static str> {
    let mut starts = memchr::memchr3_iter(b',', b'[', b'{', json);
    if json.len() > MAX_VALUES && starts.nth(MAX_VALUES).is_some() {
        Err("has more than 5,000,000 values, too many for a schema; use `json` checks")
    } else {
        Ok(())
    }
}

pub(crate) fn check(schema: &str, body: &Body) -> Result<(), String> {
    compile(schema)?;
    check_as_given(schema, body)
}

/// For a server's schema, whose mistakes the user cannot mend.
pub(crate) fn check_as_given(schema: &str, body: &Body) -> Result<(), String> {
    let text = body.text().map_err(|error| error.to_string())?;
    fits_in_memory(text.as_bytes()).map_err(|problem| format!("the body {problem}"))?;
    match StandIns::of([schema, &text]) {
        None => check_text(schema, &text, body),
        Some(numbers) => check_text(&numbers.replace(schema), &numbers.replace(&text), body)
            .map_err(|problems| numbers.reversed().replace(&problems)),
    }
}

fn check_text(schema: &str, text: &str, body: &Body) -> Result<(), String> {
    let validator = &parse(schema)?.validator;
    let document = Document::parse(text.as_bytes()).map_err(|error| {
        match body.scan(&JsonPath::root(), |_| Ok(())) {
            Err(error) => error.to_string(),
            Ok(()) => format!("the body cannot be checked against a schema: {error}"),
        }
    })?;
    if validator.is_valid(&document) {
        return Ok(());
    }
    let mut broken = BrokenRules::default();
    for error in validator.iter_errors(&document) {
        broken.add_error("", &error, || error.instance_path().clone());
    }
    let problems = broken.into_list().into_iter();
    let lines = problems.map(|(place, problem)| match place.as_str() {
        "" => problem,
        place => format!("{place}: {problem}"),
    });
    Err(lines.collect::<Vec<_>>().join("; "))
}

/// Every rule of a schema that a value breaks, each once: the first place, and what is wrong
/// there. So the list grows with the schema and not with the value.
#[derive(Default)]
pub(crate) struct BrokenRules {
    found: Vec<(Location, String, usize)>,
    positions: HashMap<String, usize>,
}

impl BrokenRules {
    /// `owner` tells the schema of `error` from others that are counted here.
    pub fn add_error(
        &mut self,
        owner: &str,
        error: &ValidationError,
        place: impl FnOnce() -> Location,
    ) {
        let rule = match error.kind() {
            ValidationErrorKind::Required { property } => {
                format!("{owner}{} {property}", error.schema_path())
            }
            _ => format!("{owner}{}", error.schema_path()),
        };
        self.add(rule, || (place(), describe(error)));
    }

    pub fn add(&mut self, rule: String, first: impl FnOnce() -> (Location, String)) {
        let at = *self.positions.entry(rule).or_insert_with(|| {
            let (place, problem) = first();
            self.found.push((place, problem, 0));
            self.found.len() - 1
        });
        self.found[at].2 += 1;
    }

    pub fn into_list(self) -> Vec<(Location, String)> {
        let counted = |(place, problem, count)| match count {
            1 => (place, problem),
            _ => (place, format!("{problem} (and {} more like it)", count - 1)),
        };
        self.found.into_iter().map(counted).collect()
    }
}

/// What is wrong, with a long value described by its size.
fn describe(error: &ValidationError) -> String {
    if let ValidationErrorKind::Not { schema } = error.kind()
        && schema.as_object().is_some_and(|keys| keys.len() == 1)
        && let Some(reason) = schema[REASON].as_str()
    {
        return reason.to_owned();
    }
    let brief = || Value::parse(&error.instance().to_string()).and_then(|value| value.brief());
    let actual = instance::described(error.instance()).map(str::to_owned);
    let actual = actual.or_else(|| brief().ok()).unwrap_or_default();
    describe_optional(error, &actual).unwrap_or_else(|| error.masked_with(actual).to_string())
}

/// Many generators write an optional value as `anyOf` a schema and null. What is wrong with it is
/// what that one schema says.
fn describe_optional(error: &ValidationError, actual: &str) -> Option<String> {
    let (ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context }) =
        error.kind()
    else {
        return None;
    };
    let wants_null = |errors: &[ValidationError]| matches!(errors, [only] if only.masked().to_string().ends_with(r#"is not of type "null""#));
    let own = match &context[..] {
        [own, null] | [null, own] if wants_null(null) => own.first()?,
        _ => return None,
    };
    match own.kind() {
        ValidationErrorKind::Custom { .. } => None,
        _ if own.instance_path().as_str() != error.instance_path().as_str() => None,
        ValidationErrorKind::Type { .. } => Some(format!("{} or null", own.masked_with(actual))),
        ValidationErrorKind::Required { .. } => None,
        _ => Some(describe(own)),
    }
}
