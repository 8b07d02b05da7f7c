//! Masks what a search through the text of a log would miss.

use super::borders::{Borders, Cut, find_in_bytes};
use super::{LogWriter, Message, Messages};
use crate::body::{Body, BodyError};
use crate::secret::{Masking, Redactor};

/// `log` with masks inside its binary messages, and over secrets that span several messages. It
/// still has to be masked as text. A log with nothing of the kind is shared, not copied.
pub(crate) fn mask_messages(
    log: &Body,
    redactor: &Redactor,
    masking: Masking,
) -> Result<Body, BodyError> {
    let inside_bytes = |message: &Message| match message.as_text() {
        None => find_in_bytes(&message.data, redactor, masking),
        Some(_) => Vec::new(),
    };
    let known = Masking {
        fields: false,
        ..masking
    };
    let mut borders = (redactor.epoch() > 0).then(|| Borders::new(redactor, known));
    let mut has_masked_bytes = false;
    for (number, message) in Messages::of(log).enumerate() {
        let message = message?;
        has_masked_bytes = has_masked_bytes || !inside_bytes(&message).is_empty();
        if let Some(borders) = &mut borders {
            borders.add(number, &message);
        }
    }
    let mut across = borders.map(Borders::finish).unwrap_or_default();
    if across.is_empty() && !has_masked_bytes {
        return Ok(log.clone());
    }
    let mut masked = LogWriter::default();
    for (number, message) in Messages::of(log).enumerate() {
        let mut message = message?;
        let mut cuts = inside_bytes(&message);
        cuts.extend(across.remove(&number).into_iter().flatten());
        if !cuts.is_empty() {
            message.data = with_masks(&message, cuts).into();
        }
        masked.add(&message)?;
    }
    Ok(masked.finish()?)
}

/// Binary data becomes text, so that its masks can be seen.
fn with_masks(message: &Message, mut cuts: Vec<Cut>) -> String {
    cuts.sort_by_key(|(range, _)| range.start);
    let (mut masked, mut copied) = (Vec::new(), 0);
    for (range, mask) in cuts {
        if range.start >= copied {
            masked.extend_from_slice(&message.data[copied..range.start]);
            masked.extend_from_slice(mask.as_bytes());
        }
        copied = copied.max(range.end);
    }
    masked.extend_from_slice(&message.data[copied..]);
    let text = String::from_utf8_lossy(&masked);
    match message.as_text() {
        Some(_) => text.into_owned(),
        None => text.replace(char::is_control, "\u{fffd}"),
    }
}
