//! Reads server-sent events.

use std::io::{self, Write};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;

/// The name and data of the next event, or `None` at the end. Every line read goes to `log`.
pub(crate) async fn next_event(
    source: &mut (impl AsyncBufRead + Unpin),
    log: &mut (impl Write + Send),
) -> io::Result<Option<(String, String)>> {
    let (mut line, mut message, mut after_return) = (Vec::new(), Message::default(), false);
    loop {
        line.clear();
        let room = MAX_MESSAGE_BYTES.saturating_sub(message.size);
        if room == 0 {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                "a message of the stream is larger than 64 MB",
            ));
        }
        read_line(&mut (&mut *source).take(room), &mut line).await?;
        if line.is_empty() {
            return Ok(None);
        }
        log.write_all(&line)?;
        // The two bytes of one line end can arrive apart.
        if std::mem::replace(&mut after_return, line.ends_with(b"\r")) && line == b"\n" {
            continue;
        }
        if let Some(Message {
            event,
            data: Some(data),
            ..
        }) = message.add(&line)
        {
            return Ok(Some((event.unwrap_or_else(|| "message".to_owned()), data)));
        }
    }
}

/// Reads up to and including a LF, a CR or both, without waiting for what may follow a CR.
async fn read_line(source: &mut (impl AsyncBufRead + Unpin), line: &mut Vec<u8>) -> io::Result<()> {
    loop {
        let buffer = source.fill_buf().await?;
        let end = memchr::memchr2(b'\n', b'\r', buffer)
            .map(|at| at + 1 + usize::from(buffer[at..].starts_with(b"\r\n")));
        let length = end.unwrap_or(buffer.len());
        line.extend_from_slice(&buffer[..length]);
        source.consume(length);
        if end.is_some() || length == 0 {
            return Ok(());
        }
    }
}

#[derive(Default)]
struct Message {
    event: Option<String>,
    data: Option<String>,
    size: u64,
}

impl Message {
    /// Takes in a line. A blank one completes the message.
    fn add(&mut self, line: &[u8]) -> Option<Self> {
        self.size += line.len() as u64;
        let line = String::from_utf8_lossy(line);
        let line = line
            .trim_start_matches('\u{feff}')
            .trim_end_matches(['\r', '\n']);
        if line.is_empty() {
            return Some(std::mem::take(self));
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut self.data) {
            ("event", _) => self.event = Some(value.to_owned()),
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", None) => self.data = Some(value.to_owned()),
            _ => {}
        }
        None
    }
}
