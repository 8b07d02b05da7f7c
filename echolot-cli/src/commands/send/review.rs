//! What `send` says and asks before a request goes out.

use echolot_core::send::LoadedRequest;

use super::prepared::Prepared;
use crate::confirm::{is_confirmed, listing};
use crate::exchange_view::warning;
use crate::failure::Failure;
use crate::prompt::is_interactive;

/// Warns of sample values in the path. On a terminal it asks before a change with such a value, or
/// in a protected environment.
pub async fn may_send(
    prepared: &Prepared,
    request: &LoadedRequest,
    yes: bool,
) -> Result<bool, Failure> {
    let (engine, samples) = (&prepared.engine, request.sample_parameters());
    for name in &samples {
        let mut text =
            format!("the path has a sample value for `{name}`; give yours with --var {name}=VALUE");
        if prepared.edits.edit.fields.iter().any(|it| it.name == *name) {
            text += &format!(", as {name}=… alone sets a field of the body");
        }
        note!("{}", warning(engine.redactor(), text));
    }
    let reason = match engine.environment()?.filter(|it| it.protected) {
        _ if yes || !is_interactive() => return Ok(true),
        Some(it) => format!(
            "The environment {} is protected, and this may change it",
            it.name
        ),
        None if samples.is_empty() => return Ok(true),
        None => "This may change what the sample value names".to_owned(),
    };
    let changes = request.possible_changes();
    Ok(changes.is_empty()
        || is_confirmed(&(listing(&reason, changes.into_iter()) + "Send it?")).await?)
}

/// For a refused request with a field such as `data.id`, which was probably meant as `data[id]`.
pub fn dotted_field_advice(prepared: &Prepared) -> Option<String> {
    let mut names = prepared.edits.edit.fields.iter().map(|it| &it.name);
    let name = names.find(|it| it.contains('.') && !it.contains('['))?;
    let (first, rest) = name.split_once('.')?;
    let nested = format!("{first}[{}]", rest.replace('.', "]["));
    Some(format!(
        "`{name}` was sent as one key; to reach inside, write '{nested}=…'"
    ))
}
