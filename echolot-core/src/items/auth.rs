//! The auth that an item is sent with, and changes to an `[auth]` table by key.

use serde_json::{Map, Value};

use super::EditError;
use crate::workspace::{Auth, Item, ItemPath, WorkspaceError, WorkspaceReader};

const SIGN_IN: &str = "sign-in";

/// The auth that applies to `item`, and the item that sets it. That is `None` for the workspace.
pub fn auth_of(
    workspace: &WorkspaceReader,
    item: &Item,
) -> Result<(Auth, Option<ItemPath>), WorkspaceError> {
    let own = if item.is_folder() {
        workspace.folder(&item.path)?.auth.clone()
    } else {
        workspace.request(&item.path)?.auth.clone()
    };
    let mut tables = vec![(own, Some(item.path.clone()))];
    for path in item.path.ancestors() {
        tables.push((workspace.folder(&path)?.auth.clone(), Some(path)));
    }
    tables.push((workspace.manifest()?.auth.clone(), None));
    let mut set = tables
        .into_iter()
        .filter(|(auth, _)| *auth != Auth::Inherit);
    let (mut auth, origin) = set.next().unwrap_or_default();
    // A table with nothing but `sign-in` takes its scheme from further up.
    if let Auth::SignIn { scheme, .. } = &mut auth
        && **scheme == Auth::Inherit
        && let Some((above, _)) = set.find(|(it, _)| *it.scheme() != Auth::Inherit)
    {
        **scheme = above.scheme().clone();
    }
    Ok((auth, origin))
}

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
