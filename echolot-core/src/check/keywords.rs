//! Finds mistakes in a schema that a validator passes over, as it ignores every word that it does
//! not know: with `requierd`, or with an example in the place of a schema, any body would fit.

use serde_json::Value;

use crate::workspace::typo_of;

/// Keywords that hold one schema or a list of them.
#[rustfmt::skip]
const WITH_SCHEMAS: [&str; 15] = [
    "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains",
    "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties",
];
/// Keywords that hold schemas by name.
#[rustfmt::skip]
const WITH_NAMED_SCHEMAS: [&str; 6] = [
    "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions",
];
#[rustfmt::skip]
const WITH_VALUES: [&str; 24] = [
    "type", "enum", "const", "required", "dependentRequired", "format", "pattern", "minLength", "maxLength", "minimum",
    "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems", "uniqueItems",
    "minContains", "maxContains", "minProperties", "maxProperties", "$ref", "$dynamicRef", "$recursiveRef",
];
/// Words that are meant to demand nothing, like those that start with `$` or `x-`.
#[rustfmt::skip]
const ANNOTATIONS: [&str; 16] = [
    "id", "title", "description", "default", "example", "examples", "deprecated", "readOnly", "writeOnly", "nullable",
    "contentEncoding", "contentMediaType", "contentSchema", "discriminator", "note", "notes",
];

/// Those of them that are common names of fields too.
const FIELD_NAMES: [&str; 5] = ["id", "title", "description", "note", "notes"];

fn keywords() -> impl Iterator<Item = &'static str> {
    (WITH_SCHEMAS.into_iter().chain(WITH_NAMED_SCHEMAS)).chain(WITH_VALUES)
}

/// The keys of `schema` that mean nothing to a validator or a reader.
fn unknown_keys(schema: &Value) -> impl Iterator<Item = &str> {
    let keys = schema.as_object().into_iter().flat_map(|it| it.keys());
    keys.map(String::as_str).filter(|key| {
        !key.starts_with('$')
            && !key.starts_with("x-")
            && !keywords().chain(ANNOTATIONS).any(|known| known == *key)
    })
}

pub(super) fn check(root: &Value) -> Result<(), String> {
    let (mut waiting, mut misplaced) = (vec![root], None);
    while let Some(schema) = waiting.pop() {
        for key in unknown_keys(schema) {
            if let Some(meant) = typo_of(key, keywords()) {
                return Err(format!(
                    "`{key}` in the schema is no keyword, so it checks nothing; did you mean `{meant}`?"
                ));
            }
        }
        for key in unknown_keys(schema).chain(FIELD_NAMES) {
            let is_schema = schema[key]["type"].is_string() || schema[key]["type"].is_array();
            // A `$ref` may point at a schema under any key.
            if is_schema && misplaced.is_none() && !root.to_string().contains(&format!("/{key}")) {
                misplaced = Some(key);
            }
        }
        for value in WITH_SCHEMAS.iter().filter_map(|key| schema.get(key)) {
            waiting.extend(
                value
                    .as_array()
                    .map_or(std::slice::from_ref(value), Vec::as_slice),
            );
        }
        let named = WITH_NAMED_SCHEMAS
            .iter()
            .filter_map(|key| schema[key].as_object());
        waiting.extend(named.flat_map(|schemas| schemas.values()));
    }
    match unknown_keys(root).next() {
        Some(key) if keywords().all(|keyword| root.get(keyword).is_none()) => Err(format!(
            "the schema has `{key}` but no keyword such as `type` or `properties`, so any body would fit it"
        )),
        _ => misplaced.map_or(Ok(()), |key| {
            Err(format!(
                "`{key}` in the schema is no keyword, so it checks nothing; put fields under `properties`"
            ))
        }),
    }
}
