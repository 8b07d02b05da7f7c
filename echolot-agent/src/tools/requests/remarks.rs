//! What a saved request may do that its author does not expect.

use std::collections::BTreeSet;

use echolot_core::template::{Piece, Template, variables_in};
use echolot_core::tool::{GatedEngine, ToolError};
use echolot_core::workspace::{Auth, ItemPath, Request};

use crate::text::clip;
use crate::tools::saved::{View, header_auth};

const MAX_CHECKS_BYTES: usize = 400;

/// Sentences about the request at `path`, which was `before` a change. Each starts with a space.
pub(super) fn remarks(
    engine: &GatedEngine,
    path: &ItemPath,
    before: &Request,
) -> Result<String, ToolError> {
    let (request, view) = (engine.workspace().request(path)?, View(engine.redactor()));
    let inherited = engine.inherited(path)?;
    let mut text = String::new();
    let gone = (before.assertions.iter()).filter(|it| !request.assertions.contains(it));
    let gone = Vec::from_iter(gone.cloned());
    if !gone.is_empty() {
        let gone = clip(&view.json(&gone)?, MAX_CHECKS_BYTES).into_owned();
        text += &format!(" It no longer has the checks {gone}.");
    }
    if let Some(Auth::ApiKey { name, .. }) = header_auth(&request)
        && header_of(&inherited.auth).is_some_and(|it| it.eq_ignore_ascii_case(&name))
    {
        text += &format!(
            " Its own header {name} is sent in place of its auth; with `add`, that header without a value removes it."
        );
    }
    if nests_tokens(&request) && !nests_tokens(before) {
        text += " A variable's name cannot hold another, so the outer braces are sent as text; a flow or a script can compute the value.";
    }
    let mut missing = &used(&request) - &used(before);
    let held = engine.captured();
    missing.retain(|name| {
        !(inherited.variables.iter()).any(|(_, it)| it.name == *name)
            && !held.iter().any(|it| it.variable == *name)
    });
    if !missing.is_empty() && !inherited.has_scripts && inherited.sign_in.is_none() {
        let workspace = engine.workspace();
        let beside = workspace.children(&path.parent().unwrap_or_else(ItemPath::root))?;
        for other in beside.iter().flat_map(|it| workspace.request(&it.path)) {
            missing.retain(|name| other.captures.iter().all(|it| it.variable != *name));
        }
        if !missing.is_empty() {
            let names = view.text(&Vec::from_iter(missing).join(", "));
            text += &format!(" Not defined here yet, nor captured in its folder: {names}.");
        }
    }
    Ok(text)
}

fn used(request: &Request) -> BTreeSet<String> {
    let slots = request.templates().into_iter();
    let names = slots.flat_map(|slot| variables_in(slot.text));
    names.map(str::to_owned).collect()
}

/// Whether it has a text such as `{{price_{{size}}}}`, which only other tools' dialects fill in.
fn nests_tokens(request: &Request) -> bool {
    let opens_name = |text: &str| {
        let before = text.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
        before.len() < text.len() && before.ends_with("{{")
    };
    let nests = |text: &String| {
        let pieces = Vec::from_iter(Template::new(text).pieces());
        let is_nested = |pair: &[Piece<'_>]| matches!(pair, [Piece::Text(text), Piece::Variable { .. }] if opens_name(text));
        pieces.windows(2).any(is_nested)
    };
    request.settings.dialect == Default::default()
        && request.templates().iter().any(|slot| nests(slot.text))
}

fn header_of(auth: &Auth) -> Option<&str> {
    match auth {
        Auth::Inherit | Auth::None => None,
        Auth::ApiKey { name, .. } => Some(name),
        _ => Some("Authorization"),
    }
}
