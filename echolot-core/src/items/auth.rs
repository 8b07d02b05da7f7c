//! Changes to an `[auth]` table by key.

use serde_json::{Map, Value};

use super::EditError;
use crate::workspace::Auth;

const SIGN_IN: &str = "sign-in";

/// `auth` with these keys of its table. Another `type` drops the old one's keys, and an empty value
/// removes its key.
pub(super) fn with_keys(auth: &Auth, keys: &[(String, String)]) -> Result<Auth, EditError> {
    if keys.is_empty() {
        return Ok(auth.clone());
    }
    let table = |auth: &Auth| match serde_json::to_value(auth) {
        Ok(Value::Object(table)) => table,
        _ => Map::new(),
    };
    let parse = |table: &Map<_, _>| serde_json::from_value::<Auth>(Value::Object(table.clone()));
    let mut new = table(auth);
    if let Some((_, kind)) = keys.iter().rfind(|(key, _)| key == "type")
        && kind != auth.type_name()
    {
        let signs_in = !matches!(kind.as_str(), "none" | "inherit");
        new.retain(|key, _| key == SIGN_IN && signs_in);
    }
    for (key, value) in keys {
        if value.is_empty() && key != "prefix" {
            new.shift_remove(key);
        } else {
            new.insert(key.clone(), value.as_str().into());
        }
    }
    // A switch or a number is typed as text too.
    for (key, value) in keys {
        if let Ok(typed @ (Value::Bool(_) | Value::Number(_))) = serde_json::from_str(value)
            && parse(&new).is_err()
        {
            new.insert(key.clone(), typed);
        }
    }
    let auth = parse(&new).map_err(EditError::new)?;
    // A key at its default is not written either, so an unknown one is told by another value.
    let (written, mut other) = (table(&auth), new.clone());
    for key in new.keys().filter(|key| !written.contains_key(*key)) {
        other.insert(key.clone(), "?".into());
        if parse(&other).is_ok_and(|it| !table(&it).contains_key(key)) {
            let kind = auth.type_name();
            return Err(EditError(format!("auth of type {kind} has no key `{key}`")));
        }
    }
    Ok(auth)
}
