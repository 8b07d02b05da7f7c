//! OpenAPI's `discriminator` in the words of JSON Schema, whose validators do not know it.
//!
//! With `propertyName: kind`, `oneOf: [Van, Bus]` becomes "`kind` is `Van` or `Bus`; if it is
//! `Van`, the value fits `Van`; if it is `Bus`, the value fits `Bus`".

use std::collections::HashSet;

use serde_json::{Value, json};

/// One of the schemas that a discriminator chooses from.
pub(crate) struct Branch {
    /// The values of the property that choose it. One without any is tried for all other values.
    pub tags: Vec<Value>,
    pub schema: Value,
}

/// The tags of a branch: those that `mapping` gives it, else those that its own `const` or `enum`
/// has declared, else the name of its schema.
pub(crate) fn tags(mapped: Vec<Value>, declared: Vec<Value>, name: Option<&str>) -> Vec<Value> {
    // The keys of a mapping are text even where the property is a number or a flag.
    if !mapped.is_empty() && declared.iter().all(Value::is_string) {
        return mapped;
    }
    match name {
        Some(name) if declared.is_empty() || declared.iter().any(|tag| tag == name) => {
            vec![name.into()]
        }
        _ => declared,
    }
}

/// Holds for an object whose `property`, if it has that, is one of `tags`.
pub(crate) fn among<'a>(property: &str, tags: impl IntoIterator<Item = &'a Value>) -> Value {
    let tags: Value = tags.into_iter().cloned().collect();
    json!({"properties": {property: {"enum": tags}}})
}

/// The schemas that must all hold in the place of the list of branches.
pub(crate) fn rules(property: &str, branches: Vec<Branch>) -> Vec<Value> {
    let all: Vec<Value> = branches.iter().flat_map(|it| it.tags.clone()).collect();
    let distinct: HashSet<String> = all.iter().map(Value::to_string).collect();
    if all.is_empty() || distinct.len() < all.len() {
        let schemas: Value = branches.into_iter().map(|it| it.schema).collect();
        return vec![json!({"anyOf": schemas})];
    }
    let chooses = |tags: &[Value]| {
        let mut rule = among(property, tags);
        rule["required"] = json!([property]);
        rule
    };
    let (mut rules, mut untagged, mut not_objects) = (Vec::new(), Vec::new(), Vec::new());
    for Branch { tags, schema } in branches {
        if tags.is_empty() && schema["type"].as_str().is_some_and(|it| it != "object") {
            not_objects.push(schema);
            continue;
        }
        not_objects.extend(schema.get("$ref").map(|to| json!({"$ref": to})));
        if tags.is_empty() {
            untagged.push(schema);
        } else {
            let mut condition = chooses(&tags);
            condition["type"] = "object".into();
            rules.push(json!({"if": condition, "then": schema}));
        }
    }
    rules.push(match any_of(untagged) {
        Some(others) => json!({"if": chooses(&all), "else": others}),
        None => chooses(&all),
    });
    rules.push(match any_of(not_objects) {
        Some(others) => json!({"if": {"type": "object"}, "else": others}),
        None => json!({"type": "object"}),
    });
    rules
}

/// A single schema stands bare, so that its own problems are reported.
fn any_of(mut schemas: Vec<Value>) -> Option<Value> {
    match schemas.len() {
        0 | 1 => schemas.pop(),
        _ => Some(json!({"anyOf": schemas})),
    }
}

/// Adds `rules` to the `allOf` of a schema.
pub(crate) fn add(schema: &mut serde_json::Map<String, Value>, rules: Vec<Value>) {
    if let Value::Array(all) = schema.entry("allOf").or_insert(json!([])) {
        all.extend(rules);
    }
}

/// A schema in which each `discriminator` beside a `oneOf` or `anyOf` is spelled out.
pub(super) fn spelled_out(root: &Value) -> Value {
    let mut schema = root.clone();
    // These drafts have no `if`.
    let draft = root["$schema"].as_str().unwrap_or_default();
    if !draft.contains("draft-04") && !draft.contains("draft-06") {
        spell_out(&mut schema, root);
    }
    schema
}

fn spell_out(value: &mut Value, root: &Value) {
    let schema = match value {
        Value::Object(schema) => schema,
        Value::Array(items) => return items.iter_mut().for_each(|it| spell_out(it, root)),
        _ => return,
    };
    schema.values_mut().for_each(|it| spell_out(it, root));
    let discriminator = schema.get("discriminator").cloned().unwrap_or_default();
    let Some(property) = discriminator["propertyName"].as_str() else {
        return;
    };
    let is_list = |key: &&str| schema.get(*key).is_some_and(Value::is_array);
    let key = ["oneOf", "anyOf"].into_iter().find(is_list);
    let Some(Value::Array(listed)) = key.and_then(|key| schema.remove(key)) else {
        return;
    };
    let branch = |schema: Value| {
        let address = schema["$ref"].as_str();
        let name = address.and_then(|address| address.rsplit('/').next());
        let mapping = discriminator["mapping"].as_object().into_iter().flatten();
        let mapped = mapping
            .filter(|(_, to)| to.is_string() && [address, name].contains(&to.as_str()))
            .map(|(tag, _)| tag.as_str().into());
        let target = address.and_then(|address| root.pointer(address.strip_prefix('#')?));
        let field = &target.unwrap_or(&schema)["properties"][property];
        let declared = match field.get("const") {
            Some(only) => vec![only.clone()],
            None => field["enum"].as_array().cloned().unwrap_or_default(),
        };
        let tags = tags(mapped.collect(), declared, name);
        Branch { tags, schema }
    };
    let branches = listed.into_iter().map(branch).collect();
    add(schema, rules(property, branches));
}
