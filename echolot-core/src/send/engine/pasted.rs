//! Credentials that a person types or pastes into a text that is meant for a model.

use std::borrow::Cow;
use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::Engine;
use crate::secret::{SecretId, find_credentials};
use crate::send::outcome::Captured;
use crate::workspace::{CaptureScope, slugify};

/// How many credentials of one kind get a variable. Further ones are only masked.
const MAX_NAMESAKES: usize = 100;
const PREFIX: &str = "pasted_";

pub(super) fn hold(engine: &Engine, text: &str, is_taken: impl Fn(&str) -> bool) -> Vec<String> {
    let mut names = Vec::new();
    for found in find_credentials(text) {
        let value = &*value_at(text, found.range);
        let holds_it = |name: &str| {
            let held = engine.variable(None, name);
            held.map(|held| held.map(|it| it.is_secret() && it.text == value))
        };
        let known_as = engine.redactor().name_of(SecretId::of(value));
        if known_as.is_some_and(|name| matches!(holds_it(&name), Ok(Some(true)))) {
            continue;
        }
        let base = format!("{PREFIX}{}", slugify(&found.name).replace('-', "_"));
        let numbered = (2..=MAX_NAMESAKES).map(|number| format!("{base}_{number}"));
        let is_free = |name: &String| {
            holds_it(name).is_ok_and(|holds| holds.unwrap_or_else(|| !is_taken(name)))
        };
        let Some(name) = [base.clone()].into_iter().chain(numbered).find(is_free) else {
            engine.redactor().learn(&base, value);
            continue;
        };
        engine.hold(Captured {
            variable: name.clone(),
            value: value.to_owned(),
            secret: true,
            scope: CaptureScope::Workspace,
            environment: None,
        });
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

pub(super) fn lend(engine: &Engine, pasted: &str, name: &str, environment: Option<&str>) -> bool {
    let is_it = |it: &Captured| it.variable == pasted && it.secret && pasted.starts_with(PREFIX);
    let held = engine.held().into_iter().find(is_it);
    let lent = held.map(|held| Captured {
        variable: name.to_owned(),
        scope: environment.map_or(CaptureScope::Workspace, |_| CaptureScope::Environment),
        environment: environment.map(str::to_owned),
        ..held
    });
    lent.map(|it| engine.hold(it)).is_some()
}

/// The value that stands at `range`. That of a query parameter is decoded, as a send encodes it.
fn value_at(text: &str, range: Range<usize>) -> Cow<'_, str> {
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let name = text[..range.start].strip_suffix('=');
    let written = &text[range];
    if name.is_some_and(|it| it.trim_end_matches(is_name).ends_with(['?', '&'])) {
        return percent_decode_str(written)
            .decode_utf8()
            .unwrap_or(written.into());
    }
    written.into()
}
