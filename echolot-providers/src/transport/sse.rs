//! Server-sent events, reduced to what providers use: the `data` of each event.

use std::mem;

/// Takes a stream in pieces cut anywhere.
#[derive(Default)]
pub(crate) struct Parser {
    line: Vec<u8>,
    data: String,
    after_carriage_return: bool,
    framed: bool,
    unframed: String,
}

impl Parser {
    /// The events that `bytes` completes.
    pub fn push(&mut self, mut bytes: &[u8]) -> Vec<String> {
        let mut events = Vec::new();
        while let Some(&first) = bytes.first() {
            if mem::take(&mut self.after_carriage_return) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                self.line.extend_from_slice(bytes);
                break;
            };
            self.line.extend_from_slice(&bytes[..end]);
            self.after_carriage_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
            events.extend(self.end_line());
        }
        events
    }

    /// What is left at the end: an event without its blank line or, from a server that did not
    /// stream at all, the whole body.
    pub fn finish(&mut self) -> Option<String> {
        let event = self.end_line().or_else(|| self.end_line());
        let whole = !self.framed && !self.unframed.trim().is_empty();
        event.or_else(|| whole.then(|| mem::take(&mut self.unframed)))
    }

    fn end_line(&mut self) -> Option<String> {
        let bytes = mem::take(&mut self.line);
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_start_matches('\u{feff}');
        if line.is_empty() {
            return Some(mem::take(&mut self.data)).filter(|data| !data.trim().is_empty());
        }
        if let Some(data) = line.strip_prefix("data:") {
            self.framed = true;
            self.data.push_str(data);
            self.data.push('\n');
        } else if !self.framed && !line.starts_with(':') {
            self.unframed.push_str(line);
            self.unframed.push('\n');
        }
        None
    }
}
