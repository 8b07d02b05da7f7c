//! What `send` says about a request that may not be what was meant.

use echolot_core::send::LoadedRequest;

use super::prepared::Prepared;
use crate::exchange_view::warning;

/// Names each parameter of the path that has only the sample value of an import.
pub fn warn_of_samples(prepared: &Prepared, request: &LoadedRequest) {
    let fields = &prepared.edits.edit.fields;
    for name in request.sample_parameters() {
        let mut text =
            format!("the path has a sample value for `{name}`; give yours with --var {name}=VALUE");
        if fields.iter().any(|it| it.name == name) {
            text += &format!(", as {name}=… alone sets a field of the body");
        }
        note!("{}", warning(prepared.engine.redactor(), text));
    }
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
