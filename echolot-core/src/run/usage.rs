//! Variables that are given and not used.

use crate::send::{Engine, SendError};
pub(super) use crate::usage::Usage;
use crate::workspace::{ItemPath, Request, typo_of};

/// Those of `names` that neither `requests` nor `unsaved` nor any other request uses. It is an error
/// if one looks like a typing mistake for a variable that is used, which would get its saved value.
pub fn unused_variables<'a>(
    engine: &Engine,
    names: &[&'a str],
    requests: &[ItemPath],
    unsaved: Option<&Request>,
) -> Result<Vec<&'a str>, SendError> {
    let (workspace, environment) = (engine.workspace(), engine.environment()?);
    let near = (!names.is_empty()).then(|| Usage::of(workspace, &environment, requests));
    let Some(mut near) = near.flatten() else {
        return Ok(Vec::new());
    };
    near.add_templates(&unsaved);
    let mut unused: Vec<_> = names
        .iter()
        .copied()
        .filter(|it| !near.mentions(it))
        .collect();
    if unused.is_empty() {
        return Ok(unused);
    }
    // A sign-in, or a request whose response is needed, sees them too.
    let items = workspace.walk(&ItemPath::root()).unwrap_or_default();
    let all: Vec<_> = items
        .into_iter()
        .filter(|it| !it.is_folder())
        .map(|it| it.path)
        .collect();
    let whole = (!workspace.is_none()).then(|| Usage::of(workspace, &environment, &all));
    unused.retain(|name| whole.iter().flatten().all(|it| !it.mentions(name)));
    for name in &unused {
        let ungiven = near
            .variables
            .iter()
            .map(String::as_str)
            .filter(|it| !names.contains(it));
        if let Some(meant) = typo_of(name, ungiven) {
            return Err(SendError::Invalid(super::names::unused_variable(
                name, meant,
            )));
        }
    }
    Ok(unused)
}
