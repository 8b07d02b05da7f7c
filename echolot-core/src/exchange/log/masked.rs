//! Masks what a search through the text of a log would miss.

use std::io::{self, BufRead, BufReader, Read, Write};

use super::borders::{Borders, Cut, find_in_bytes};
use super::{Direction, LogWriter, Message, Messages};
use crate::body::{Body, BodyError, BodyWriter};
use crate::secret::{Masking, Redactor};

/// A longer line is taken for several.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// `log` with masks inside its binary messages, and over secrets that span several messages. It
/// still has to be masked as text. A log with nothing of the kind is shared, not copied. If it
/// `is_unfinished`, it may end in the middle of a secret.
pub(crate) fn mask_messages(
    log: &Body,
    redactor: &Redactor,
    masking: Masking,
    is_unfinished: bool,
) -> Result<Body, BodyError> {
    let inside_bytes = |message: &Message| match message.as_text() {
        None => find_in_bytes(&message.data, redactor, masking),
        Some(_) => Vec::new(),
    };
    let mut borders = (redactor.epoch() > 0).then(|| Borders::new(redactor, masking));
    let mut has_masked_bytes = false;
    for (number, message) in Messages::of(log).enumerate() {
        let message = message?;
        has_masked_bytes = has_masked_bytes || !inside_bytes(&message).is_empty();
        if let Some(borders) = &mut borders {
            borders.add(number, &message);
        }
    }
    let across = borders.map(|mut it| it.take_cuts(is_unfinished.then_some(0)));
    let mut across = across.unwrap_or_default();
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

/// The same for a stream of server-sent events or JSON lines, where each line is a message.
pub(crate) fn mask_lines(
    body: &Body,
    redactor: &Redactor,
    masking: Masking,
    is_unfinished: bool,
) -> Result<Body, BodyError> {
    if redactor.epoch() == 0 {
        return Ok(body.clone());
    }
    let mut borders = Borders::new(redactor, masking);
    for_each_line(body, |number, [_, data, _]| {
        if !data.is_empty() {
            let mut message = Message::text(String::from_utf8_lossy(data));
            message.direction = Direction::Received;
            borders.add(number, &message);
        }
        Ok(())
    })?;
    let (mut across, mut masked) = (
        borders.take_cuts(is_unfinished.then_some(0)),
        BodyWriter::new(),
    );
    if across.is_empty() {
        return Ok(body.clone());
    }
    for_each_line(body, |number, [start, data, end]| {
        let with_masks = across
            .remove(&number)
            .map(|cuts| with_masks(&Message::text(String::from_utf8_lossy(data)), cuts));
        let data = with_masks.as_ref().map_or(data, String::as_bytes);
        [start, data, end]
            .iter()
            .try_for_each(|it| masked.write_all(it))
    })?;
    Ok(masked.finish()?)
}

/// Masks the pieces of secrets in messages as they arrive, before it is known what follows.
pub(crate) struct PieceMasker {
    borders: Borders,
    count: usize,
}

impl PieceMasker {
    pub fn new(redactor: &Redactor) -> Self {
        let borders = Borders::new(redactor, Masking::ALL);
        Self { borders, count: 0 }
    }

    /// Takes the next real messages. They still have to be masked one by one.
    pub fn mask(&mut self, messages: &mut [Message]) {
        let first = self.count;
        self.count += messages.len();
        for (number, message) in (first..).zip(&*messages) {
            self.borders.add(number, message);
        }
        for (number, mut cuts) in self.borders.take_cuts(Some(first)).split_off(&first) {
            let message = &mut messages[number - first];
            if message.as_text().is_none() {
                cuts.extend(self.borders.find_inside(message));
            }
            message.data = with_masks(message, cuts).into();
        }
    }
}

/// Gives `each` the number of a line, and what stands before its data, the data, and its end.
fn for_each_line(
    body: &Body,
    mut each: impl FnMut(usize, [&[u8]; 3]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut reader, mut line) = (
        BufReader::with_capacity(64 << 10, body.reader()),
        Vec::new(),
    );
    for number in 0.. {
        line.clear();
        if reader
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?
            == 0
        {
            break;
        }
        let line_end = line
            .iter()
            .rev()
            .take_while(|it| b"\r\n".contains(it))
            .count();
        let (text, end) = line.split_at(line.len() - line_end);
        let starts = |field: &&str| text.starts_with(field.as_bytes());
        let is_other_field = ["event:", "id:", "retry:", ":"].iter().any(starts);
        let start = ["data: ", "data:"]
            .into_iter()
            .find(starts)
            .map_or(0, str::len);
        let (start, data) = text.split_at(if is_other_field { text.len() } else { start });
        each(number, [start, data, end])?;
    }
    Ok(())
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
