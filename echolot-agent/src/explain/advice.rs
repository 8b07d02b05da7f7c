//! What to do about an error, as far as HTTP itself tells. A small model's advice is often wrong.

use echolot_core::exchange::Response;

use super::digest::line;

/// A sentence on the next step after a masked response.
pub(super) fn next_step(response: &Response) -> Option<String> {
    let header = |name: &str| response.headers.get(name);
    let step = match (
        response.status.code(),
        header("retry-after"),
        header("allow"),
    ) {
        (..=399, ..) => return None,
        (_, Some(wait), _) if wait.parse::<u64>().is_ok() => format!("Try again in {wait} s."),
        (_, Some(date), _) => format!("Try again after {date}."),
        (405, _, Some(methods)) => format!("This path allows {methods}."),
        (401 | 403, ..) => "Check the credentials, and what they allow.".into(),
        (404, ..) => "Check the path, and the ids in it.".into(),
        (429 | 502..=504, ..) => "Try again later.".into(),
        (500, ..) => "The server's log may say more.".into(),
        _ => return None,
    };
    Some(line(step))
}

/// What a status means, where a small model takes it for another.
pub(super) fn meaning(status: u16) -> Option<&'static str> {
    match status {
        502 => Some("a proxy got no valid answer from the server behind it"),
        504 => Some("a proxy waited too long for the server behind it"),
        _ => None,
    }
}
