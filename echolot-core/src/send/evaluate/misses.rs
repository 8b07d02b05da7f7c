//! Notes the captures that found nothing, also where the request got no response.

use std::sync::Arc;

use crate::hint::Hint;
use crate::resolved::declared;
use crate::send::SendError;
use crate::send::resolve::SendContext;
use crate::send::state::Miss;
use crate::template::TemplateError;
use crate::workspace::Capture;

pub(crate) fn note_miss(context: &SendContext, capture: &Capture, reason: &str) {
    let Some(request) = context.resolved.path.clone() else {
        return;
    };
    let miss = Miss {
        request,
        environment: context.resolved.environment_slug(),
        scope: capture.scope,
        reason: reason.to_owned(),
        group: Arc::downgrade(&context.group.alive),
    };
    let misses = &mut context.engine.variables.session().misses;
    misses.0.insert(capture.variable.clone(), miss);
}

/// Names the capture, or the line of `.env`, behind a variable that `error` only calls undefined.
pub(crate) fn blame_miss(context: &SendContext, mut error: SendError) -> SendError {
    let held = context.engine.variables.session();
    if let SendError::Template { error, .. } = &mut error
        && let TemplateError::Unresolved { name, .. } = &**error
        && let Some(miss) = held.misses.get(name, &context.resolved.environment_slug())
    {
        **error = TemplateError::Unavailable(format!(
            "the variable `{name}` has no value, as {} did not capture it: {}",
            miss.request, miss.reason
        ));
    }
    let environment = context.resolved.environment_slug();
    if let SendError::Template { error, .. } = &mut error
        && let TemplateError::Unresolved { name, .. } = &**error
        && context
            .engine
            .secrets()
            .dotenv_has(name, environment.as_deref())
    {
        **error = TemplateError::Unavailable(format!(
            "the variable `{name}` is in .env, which supplies only secrets; declare it as one{}",
            Hint::SetSecret(name)
        ));
    }
    if let SendError::Template { error, .. } = &mut error
        && let TemplateError::Unresolved {
            name,
            environment: None,
            ..
        } = &**error
    {
        let all = context
            .engine
            .workspace()
            .environments()
            .unwrap_or_default();
        let having = all
            .iter()
            .filter(|it| declared(&it.variables, name).is_some());
        let slugs: Vec<&str> = having.map(|it| it.slug.as_str()).collect();
        if let Some(first) = slugs.first() {
            **error = TemplateError::Unavailable(format!(
                "the variable `{name}` is defined in {}, and no environment is active; choose one{}",
                slugs.join(", "),
                Hint::ChooseEnvironment(if slugs.len() == 1 { first } else { "NAME" })
            ));
        }
    }
    error
}

/// Takes back this request's own misses before it is sent again. It may need the old value to
/// get a new one, as with a refresh token.
pub(crate) fn take_own_misses(context: &SendContext) -> Vec<(String, Miss)> {
    if context.resolved.request.captures.is_empty() {
        return Vec::new();
    }
    let is_own =
        |_: &String, miss: &mut Miss| Some(&miss.request) == context.resolved.path.as_ref();
    let misses = &mut context.engine.variables.session().misses;
    misses.0.extract_if(is_own).collect()
}

/// Without a response every capture misses. A request that was left out on purpose changes
/// nothing, so its `earlier` misses count again.
pub(crate) fn note_no_response(
    context: &SendContext,
    error: &SendError,
    earlier: Vec<(String, Miss)>,
) {
    if matches!(error, SendError::Skipped { .. }) {
        return context.engine.variables.session().misses.0.extend(earlier);
    }
    let reason = if error.is_in_files() {
        "it was not sent"
    } else {
        "it got no response"
    };
    let captures = context.resolved.request.captures.iter();
    for capture in captures.filter(|capture| capture.enabled) {
        note_miss(context, capture, reason);
    }
}
