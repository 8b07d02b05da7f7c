//! When the JSON Web Tokens of an exchange expire. An agent cannot see that under their masks.

use std::sync::LazyLock;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use regex::bytes::Regex;

use crate::exchange::{Response, SentRequest};
use crate::secret::{Redactor, is_mask};

const MAX_NOTES: usize = 3;
/// Larger bodies do not hand out tokens.
const MAX_BODY_BYTES: usize = 64 << 10;

/// A sentence for each token that a refused request carried, and for each that a response brought.
/// Both must be real, not masked.
pub(super) fn expiry_notes(
    sent: &SentRequest,
    response: &Response,
    redactor: &Redactor,
) -> Vec<String> {
    static JWT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]+").ok());
    let carried = sent
        .headers
        .iter()
        .map(|(_, value)| value)
        .chain([&*sent.url]);
    let carried = carried.filter(|_| matches!(response.status.code(), 401 | 403));
    let body = response
        .body
        .in_memory()
        .filter(|it| it.len() <= MAX_BODY_BYTES);
    let brought = response
        .headers
        .iter()
        .map(|(_, value)| value.as_bytes())
        .chain(body);
    let texts = carried.map(|text| ("The token sent", text.as_bytes()));
    let texts = texts.chain(brought.map(|text| ("A token in the response", text)));
    let (mut notes, mut seen) = (Vec::new(), Vec::new());
    for (place, text) in texts.filter(|(_, text)| memchr::memmem::find(text, b"eyJ").is_some()) {
        for found in JWT.iter().flat_map(|jwt| jwt.captures_iter(text)) {
            let token = String::from_utf8_lossy(&found[0]).into_owned();
            if seen.len() == MAX_NOTES || seen.contains(&token) {
                continue;
            }
            let mask = redactor.redact(&token);
            let name = if is_mask(&mask) {
                format!(", {mask},")
            } else {
                String::new()
            };
            let when = expiry(&found[1], redactor).map(in_words);
            notes.extend(when.map(|when| format!("{place}{name} is a JWT that {when}.")));
            seen.push(token);
        }
    }
    notes
}

/// The `exp` of a payload. An agent can make a token around a secret, so one whose digits hold a
/// secret is not told.
fn expiry(payload: &[u8], redactor: &Redactor) -> Option<Timestamp> {
    #[derive(serde::Deserialize)]
    struct Claims {
        exp: Box<serde_json::value::RawValue>,
    }
    let Claims { exp } =
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
    let (digits, _fraction) = exp.get().split_once('.').unwrap_or((exp.get(), ""));
    let time = Timestamp::from_second(digits.parse().ok().filter(|_| digits.len() <= 10)?).ok()?;
    let mut parts = (0..digits.len())
        .flat_map(|start| (start + 1..=digits.len()).map(move |end| &digits[start..end]));
    (!parts.any(|part| redactor.holds_secret(part))).then_some(time)
}

fn in_words(expiry: Timestamp) -> String {
    let left = expiry.as_second() - Timestamp::now().as_second();
    let span = match left.abs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    };
    if left > 0 {
        format!("expires at {expiry}, in {span}")
    } else {
        format!("expired at {expiry}, {span} ago")
    }
}
