//! Writes messages as the entries of a log, and reads them back.

use std::io::{self, BufRead, BufReader, Write};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Direction, Message};
use crate::body::{Body, BodyError, BodyReader, BodyWriter};

/// Starts a line that has only the JSON of a message.
const BARE: &[u8] = b"  ";

/// Collects a log.
#[derive(Default)]
pub(crate) struct LogWriter {
    body: BodyWriter,
    line: Vec<u8>,
}

impl LogWriter {
    /// The log of these messages.
    pub fn log_of<'a>(messages: impl IntoIterator<Item = &'a Message>) -> io::Result<Body> {
        let mut log = Self::default();
        messages.into_iter().try_for_each(|it| log.add(it))?;
        log.finish()
    }

    /// Its bytes so far.
    #[cfg(any(feature = "websocket", feature = "grpc"))]
    pub fn size(&self) -> u64 {
        self.body.len()
    }

    pub fn add(&mut self, message: &Message) -> io::Result<()> {
        let line = &mut self.line;
        line.clear();
        line.push(if self.body.is_empty() { b'[' } else { b',' });
        if message.is_bare {
            line.extend_from_slice(b"\n");
            line.extend_from_slice(BARE);
            line.extend_from_slice(&message.data);
            let is_received = message.direction == Direction::Received;
            return self.body.write_all(if is_received { line } else { &[] });
        }
        line.extend_from_slice(match message.direction {
            Direction::Sent => b"\n{\"direction\":\"sent\",\"ms\":",
            Direction::Received => b"\n{\"direction\":\"received\",\"ms\":",
        });
        serde_json::to_writer(&mut *line, &(message.at.as_millis() as u64))?;
        if !message.event.is_empty() {
            line.extend_from_slice(b",\"event\":");
            serde_json::to_writer(&mut *line, &message.event)?;
        }
        if !message.details.is_empty() {
            line.extend_from_slice(b",\"details\":");
            serde_json::to_writer(&mut *line, &message.details)?;
        }
        if message.is_binary {
            line.extend_from_slice(b",\"binary\":true");
        }
        if let Some(json) = message.as_json() {
            line.extend_from_slice(b",\"json\":");
            // In JSON, a line break is only ever white space.
            let on_one_line = |byte| {
                if matches!(byte, b'\r' | b'\n') {
                    b' '
                } else {
                    byte
                }
            };
            line.extend(json.bytes().map(on_one_line));
        } else if let Some(text) = message.as_text() {
            line.extend_from_slice(b",\"text\":");
            serde_json::to_writer(&mut *line, text)?;
        } else {
            write!(line, ",\"base64\":\"{}\"", message.shown())?;
        }
        line.push(b'}');
        self.body.write_all(line)
    }

    pub fn finish(mut self) -> io::Result<Body> {
        let end = if self.body.is_empty() {
            "[]\n"
        } else {
            "\n]\n"
        };
        self.body.write_all(end.as_bytes())?;
        self.body.finish()
    }
}

impl Message {
    /// The path from its entry in the log to its content.
    pub(crate) fn path_in_entry(&self) -> &'static str {
        match (self.as_json(), self.as_text()) {
            _ if self.is_bare => "",
            (Some(_), _) => ".json",
            (None, Some(_)) => ".text",
            (None, None) => ".base64",
        }
    }
}

/// An entry as it is read. A mask may stand in the place of any value.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry<'a> {
    direction: &'a str,
    ms: Value,
    event: String,
    details: Map<String, Value>,
    binary: Value,
    #[serde(borrow, deserialize_with = "even_null")]
    json: Option<&'a RawValue>,
    text: Option<String>,
    base64: String,
}

fn even_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(from).map(Some)
}

impl From<Entry<'_>> for Message {
    fn from(entry: Entry<'_>) -> Self {
        let data = match (entry.json, entry.text) {
            (Some(json), _) => json.get().into(),
            (None, Some(text)) => text.into_bytes(),
            (None, None) => {
                (BASE64_STANDARD.decode(&entry.base64)).unwrap_or_else(|_| entry.base64.into())
            }
        };
        Self {
            direction: match entry.direction {
                "sent" => Direction::Sent,
                _ => Direction::Received,
            },
            at: Duration::from_millis(entry.ms.as_u64().unwrap_or_default()),
            event: entry.event,
            data: data.into(),
            is_binary: !entry.binary.is_null(),
            details: entry.details,
            ..Self::default()
        }
    }
}

/// The messages of a log, in order. It holds one at a time.
#[derive(Debug)]
pub struct Messages {
    reader: BufReader<BodyReader>,
    line: Vec<u8>,
}

impl Messages {
    pub(crate) fn of(log: &Body) -> Self {
        let room = log.len().min(64 << 10) as usize;
        Self {
            reader: BufReader::with_capacity(room, log.reader()),
            line: Vec::new(),
        }
    }

    fn read(&mut self) -> io::Result<Option<Message>> {
        loop {
            self.line.clear();
            self.reader.read_until(b'\n', &mut self.line)?;
            // The history may have kept only the start of the last line.
            let Some(line) = self.line.strip_suffix(b"\n") else {
                return Ok(None);
            };
            let line = line.strip_suffix(b",").unwrap_or(line);
            if let Some(json) = line.strip_prefix(BARE) {
                return Ok(Some(Message {
                    direction: Direction::Received,
                    data: json.to_vec().into(),
                    is_bare: true,
                    ..Message::default()
                }));
            } else if line.starts_with(b"{") {
                return Ok(Some(serde_json::from_slice::<Entry>(line)?.into()));
            }
        }
    }
}

impl Iterator for Messages {
    type Item = Result<Message, BodyError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(BodyError::from).transpose()
    }
}
