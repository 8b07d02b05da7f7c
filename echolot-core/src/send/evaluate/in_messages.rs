//! Finds the message that a capture takes its value from.

use crate::body::JsonPath;
use crate::exchange::{Response, Selector};
use crate::masks::has_mask;
use crate::secret::Redactor;
use crate::workspace::{Capture, CaptureSource};

/// The place in the log of the value that `capture` names. With a `view`, masked values have no
/// say in which it is.
pub(super) fn selector(
    capture: &Capture,
    response: &Response,
    view: Option<&Redactor>,
) -> Result<Selector, String> {
    if response.ending.is_none() {
        return Err("this response is no stream of messages".to_owned());
    }
    let seen = view.map(|redactor| response.masked(redactor)).transpose();
    let seen = seen.map_err(|error| error.to_string())?;
    let path = match capture.path.trim() {
        "" => JsonPath::root(),
        path => JsonPath::parse(path).map_err(|error| error.to_string())?,
    };
    let path = if view.is_some() {
        path.refusing_masks()
    } else {
        path
    };
    let mut place = None;
    for message in seen
        .as_deref()
        .unwrap_or(response)
        .received(capture.on.trim())
    {
        let (index, message) = message.map_err(|error| error.to_string())?;
        let found = message.value().first(&path);
        let Some(found) = found.map_err(|error| error.to_string())? else {
            continue;
        };
        if view.is_some() && has_mask(&found.location) {
            return Err("that is only part of a masked value; take the whole value".to_owned());
        }
        let inside = found.location.trim_start_matches('$');
        place = Some(format!("$[{index}]{}{inside}", message.path_in_entry()));
        if capture.from == CaptureSource::Message {
            break;
        }
    }
    let missing = || match capture.path.trim() {
        "" => "no such message arrived".to_owned(),
        path => format!("no message has a value at {path}"),
    };
    place.map(Selector::JsonPath).ok_or_else(missing)
}
