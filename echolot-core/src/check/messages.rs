//! Checks on the messages that a connection received, and on how it was closed.

use super::compare::Comparison;
use super::targets::Finding;
use super::{json, plan};
use crate::body::{BodyError, quoted};
use crate::exchange::{Ending, Response};
use crate::workspace::{Assertion, Target};

/// Runs a `message`, `message-count` or `close` check.
pub(super) fn check(
    assertion: &Assertion,
    response: &Response,
    comparison: &Comparison,
    wanted: bool,
) -> Result<Finding, String> {
    let Some(ending) = &response.ending else {
        return Err("this response is no stream of messages".to_owned());
    };
    let on = assertion.on.trim();
    Ok(match assertion.target {
        Target::Close => Ok(close(ending, comparison, wanted)),
        Target::MessageCount => count(response, on).map(|count| {
            let fails = comparison.holds_for_text(&count.to_string()) != wanted;
            fails.then(|| format!("got {count}"))
        }),
        _ => value(response, on, &plan::path(assertion)?, comparison, wanted),
    })
}

fn count(response: &Response, on: &str) -> Result<u64, BodyError> {
    (response.received(on)).try_fold(0, |count, message| message.map(|_| count + 1))
}

/// One message is enough; a `not-` form must hold for all.
fn value(
    response: &Response,
    on: &str,
    path: &crate::body::JsonPath,
    comparison: &Comparison,
    wanted: bool,
) -> Finding {
    let (mut total, mut last) = (0_u64, None);
    for message in response.received(on) {
        let value = message?.1.value();
        total += 1;
        let mut has_value = false;
        value.scan(path, |_| {
            has_value = true;
            Ok(())
        })?;
        if !has_value {
            continue;
        }
        match json::check(&value, path, comparison, wanted)? {
            None if wanted => return Ok(None),
            Some(found) if !wanted => return Ok(Some(format!("{found} in message {total}"))),
            found => last = found,
        }
    }
    Ok(wanted.then(|| match (total, last) {
        (0, _) if on.is_empty() => "no message arrived".to_owned(),
        (0, _) => format!("no message arrived on {}", quoted(on)),
        (1, Some(found)) => found,
        (1, None) => "the path finds nothing in the one message".to_owned(),
        (_, Some(found)) => format!("none of {total} messages passes; last {found}"),
        (_, None) => format!("the path finds nothing in {total} messages"),
    }))
}

/// `equals` takes the code or the reason, and a search looks at both as one text.
fn close(ending: &Ending, comparison: &Comparison, wanted: bool) -> Option<String> {
    let Some(close) = ending.close() else {
        let passes = matches!(comparison, Comparison::Exists) && !wanted;
        return (!passes).then(|| format!("the server did not close it ({ending})"));
    };
    let both = close.to_string();
    let code = close.code.map(|code| code.to_string());
    let holds = match comparison {
        Comparison::Equals(_) | Comparison::IsOneOf(_) => {
            (code.iter().chain([&close.reason, &both])).any(|it| comparison.holds_for_text(it))
        }
        _ => comparison.holds_for_text(&both),
    };
    (holds != wanted).then(|| format!("got {}", quoted(&both)))
}
