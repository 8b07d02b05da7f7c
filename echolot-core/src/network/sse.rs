//! Splits a stream of bytes into messages: server-sent events, or lines.

use std::io;

const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The name of a message's event, and its data.
pub(crate) type Event = (String, String);

/// The next server-sent event, or `None` at the end.
#[cfg(feature = "mcp")]
pub(crate) async fn next_event(
    source: &mut (impl tokio::io::AsyncBufRead + Unpin),
) -> io::Result<Option<Event>> {
    use tokio::io::AsyncBufReadExt;
    let mut splitter = Splitter::of_events();
    loop {
        let bytes = source.fill_buf().await?;
        let (taken, event) = splitter.take(bytes)?;
        source.consume(taken);
        if taken == 0 || event.is_some() {
            return Ok(event);
        }
    }
}

/// Takes bytes as they arrive, and gives the messages that they complete.
#[derive(Default)]
pub(crate) struct Splitter {
    /// Without this, each line that is not blank is a message.
    has_events: bool,
    line: Vec<u8>,
    /// The two bytes of one line end can arrive apart.
    is_after_return: bool,
    name: Option<String>,
    data: Option<String>,
    /// Whether an event has come that GraphQL does not send.
    has_other_events: bool,
    /// Of the message so far.
    size: usize,
}

impl Splitter {
    pub fn of_events() -> Self {
        Self {
            has_events: true,
            ..Self::default()
        }
    }

    pub fn of_lines() -> Self {
        Self::default()
    }

    /// Takes `bytes` up to the end of the first message that they complete, or all of them. Says
    /// how many that were.
    pub fn take(&mut self, bytes: &[u8]) -> io::Result<(usize, Option<Event>)> {
        let mut taken = 0;
        while let Some(rest) = bytes.get(taken..).filter(|rest| !rest.is_empty()) {
            let end = memchr::memchr2(b'\n', b'\r', rest)
                .map(|at| at + 1 + usize::from(rest[at..].starts_with(b"\r\n")));
            let piece = &rest[..end.unwrap_or(rest.len())];
            taken += piece.len();
            self.size += piece.len();
            if self.size > MAX_MESSAGE_BYTES {
                let problem = "a message of the stream is larger than 64 MB";
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
            }
            let was_after_return = self.is_after_return;
            self.is_after_return = piece.ends_with(b"\r");
            if was_after_return && piece == b"\n" {
                continue;
            }
            self.line.extend_from_slice(piece);
            if let Some(event) = end.and_then(|_| self.end_line()) {
                return Ok((taken, Some(event)));
            }
        }
        Ok((taken, None))
    }

    /// Ends the line so far. A blank one completes an event.
    pub fn end_line(&mut self) -> Option<Event> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        // A sequence of JSON texts starts each with a record separator.
        let line = (line.trim_start_matches(['\u{feff}', '\u{1e}'])).trim_end_matches(['\r', '\n']);
        if !self.has_events {
            self.size = 0;
            return (!line.trim().is_empty()).then(|| (String::new(), line.to_owned()));
        } else if line.is_empty() {
            self.size = 0;
            let name = self.name.take().unwrap_or_else(|| "message".to_owned());
            let data = self.data.take()?;
            // GraphQL ends its `next` events with an empty `complete`, which is no result.
            if !self.has_other_events && name == "complete" && data.is_empty() {
                return None;
            }
            self.has_other_events |= name != "next";
            return Some((name, data));
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut self.data) {
            ("event", _) => self.name = Some(value.to_owned()),
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", None) => self.data = Some(value.to_owned()),
            _ => {}
        }
        None
    }
}
