//! A send from the history as a request that can go out again.

use super::{EditError, set_body};
use crate::history::Record;
use crate::secret::{MASK, contains_mask};
use crate::send::is_routine_header;
use crate::template::literal;
use crate::workspace::{
    Http, ItemPath, Pair, Request, RequestKind, Syntax, WorkspaceError, WorkspaceReader,
};

/// The request that sends again what `record` sent, and the saved request that it came from if that
/// is still there.
///
/// The history holds no credentials. The mask of one of the `secrets` becomes its variable, and a
/// saved request supplies its auth and masked headers anew. Any other mask stays, and the request
/// cannot be sent until it is replaced.
pub fn request_of_record(
    workspace: &WorkspaceReader,
    record: &Record,
    secrets: &[String],
) -> Result<(Request, Option<ItemPath>), WorkspaceError> {
    let (entry, sent) = (&record.entry, &record.sent);
    let path = entry.path.as_deref().and_then(|it| ItemPath::new(it).ok());
    let path = path.filter(|path| matches!(workspace.protocol(path), Ok(Some(_))));
    let saved = path.as_ref().map(|it| workspace.request(it)).transpose()?;
    let mut request = saved.as_deref().cloned().unwrap_or_default();
    if !matches!(request.kind, RequestKind::Http(_) | RequestKind::GraphQl(_)) {
        let problem = format!(
            "h{} is no HTTP exchange; send {} itself",
            entry.id,
            path.unwrap_or_default()
        );
        return Err(EditError(problem).into());
    }
    if !sent.url.starts_with("http") {
        let problem = format!(
            "h{} is no HTTP exchange, so it cannot be sent again",
            entry.id
        );
        return Err(EditError(problem).into());
    }
    let template = |text: &str| {
        secrets
            .iter()
            .fold(literal(text).to_string(), |text, name| {
                text.replace(&format!("{MASK}({name})"), &format!("{{{{{name}}}}}"))
            })
    };

    let (address, query) = sent.url.split_once('?').unwrap_or((&sent.url, ""));
    let is_from_auth = |pair: &&str| {
        let name = pair.split('=').next().unwrap_or_default();
        saved.is_some() && contains_mask(pair) && !request.url.contains(&format!("{name}="))
    };
    let query: Vec<_> = query.split('&').filter(|it| !is_from_auth(it)).collect();
    request.url = template(format!("{address}?{}", query.join("&")).trim_end_matches('?'));

    let is_multipart =
        (sent.headers.get("content-type")).is_some_and(|it| it.starts_with("multipart/"));
    let text = sent.body.text().map_err(EditError::new)?;
    let is_kept = !(entry.request_cut
        || is_multipart
        || text.starts_with("<file ")
        || text.contains('\u{fffd}'));
    let written = std::mem::take(&mut request.headers);
    for (name, value) in sent.headers.iter() {
        let own = written
            .iter()
            .find(|it| it.enabled && it.name.eq_ignore_ascii_case(name));
        if saved.is_some()
            && (contains_mask(value) || !is_kept && name.eq_ignore_ascii_case("content-type"))
        {
            request.headers.extend(own.cloned());
        } else if !is_routine_header(name, value) {
            request.headers.push(Pair::new(name, template(value)));
        }
    }

    let body = match std::mem::take(&mut request.kind) {
        RequestKind::Http(http) if !is_kept => http.body,
        _ => None,
    };
    if !is_kept && body.is_none() {
        let problem = format!(
            "the history does not have the whole body of h{}: it was a file, a multipart form or over 1 MB",
            entry.id
        );
        return Err(EditError(problem).into());
    }
    let method = sent.method.clone();
    request.kind = RequestKind::Http(Http { method, body });
    if is_kept {
        let text = template(&text);
        let automatic = Syntax::infer(None, &text).content_type();
        (request.headers)
            .retain(|it| text.is_empty() || it.name != "Content-Type" || it.value != automatic);
        set_body(&mut request, text)?;
    }
    Ok((request, path))
}
