//! Lines of standard input as messages on an open connection.

use std::io::{self, BufRead, BufReader, IsTerminal, Read};

use echolot_core::exchange::Message;
use echolot_core::items::mqtt_message;
use echolot_core::secret::Redactor;
use echolot_core::send::{MessageSender, SendError};
use echolot_core::workspace::Emit;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;

use crate::exchange_view::{safe, warning};
use crate::failure::Failure;

const MAX_LINE_BYTES: u64 = 64 << 20;
/// Lines that are there already are sent together, up to about this many bytes.
const BATCH_BYTES: usize = 64 << 10;

/// What a line stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum LineFormat {
    /// A text message.
    Text,
    /// A Socket.IO event: `name JSON`, `name? JSON`, or `ack ID [JSON]` to acknowledge one.
    Event,
    /// An MQTT message: `publish TOPIC PAYLOAD`.
    Publish,
}

impl LineFormat {
    fn message(self, line: &str) -> Result<Message, SendError> {
        match self {
            Self::Text => Ok(Message::text(line)),
            Self::Event => Ok(Self::event(line)),
            Self::Publish => mqtt_message(line).map_err(|it| SendError::Invalid(it.to_string())),
        }
    }

    fn event(line: &str) -> Message {
        let emit = Emit::from_line(line);
        let answer = emit
            .arguments
            .split_once(' ')
            .filter(|_| emit.event == "ack");
        match answer.and_then(|(id, arguments)| Some((id.parse::<u64>().ok()?, arguments))) {
            Some((id, arguments)) => Message::text(arguments).with("answers", id),
            None if emit.ack => Message::text(emit.arguments)
                .on(emit.event)
                .with("ack", true),
            None => Message::text(emit.arguments).on(emit.event),
        }
    }
}

/// Reads standard input to its end on a thread. A line that cannot be sent is a warning on a
/// terminal, and else one of the `failures`.
pub fn feed(
    sender: MessageSender,
    format: LineFormat,
    redactor: Redactor,
    failures: UnboundedSender<Failure>,
) {
    let mut feeder = Feeder {
        sender,
        format,
        runtime: Handle::current(),
        reader: BufReader::with_capacity(BATCH_BYTES, io::stdin()),
        batch: Vec::new(),
        line: Vec::new(),
    };
    std::thread::spawn(move || {
        for number in 1_u64.. {
            match feeder.next_line() {
                Ok(true) => {}
                Ok(false) | Err(SendError::NotOpen) => return,
                Err(error)
                    if io::stdin().is_terminal() && !matches!(error, SendError::Local(_)) =>
                {
                    note!("{}", warning(&redactor, format_args!("not sent: {error}")));
                }
                Err(error) => {
                    let _ = feeder.flush();
                    let problem = safe(
                        &redactor,
                        format_args!("line {number} of the input: {error}"),
                    );
                    let _ = failures.send(Failure::failed(problem));
                    return;
                }
            }
        }
    });
}

struct Feeder {
    sender: MessageSender,
    format: LineFormat,
    runtime: Handle,
    reader: BufReader<io::Stdin>,
    batch: Vec<Message>,
    line: Vec<u8>,
}

impl Feeder {
    /// Says whether there was one.
    fn next_line(&mut self) -> Result<bool, SendError> {
        // Reading on would wait.
        if !self.reader.buffer().contains(&b'\n') {
            self.flush()?;
        }
        self.line.clear();
        let read =
            (self.reader.by_ref().take(MAX_LINE_BYTES + 1)).read_until(b'\n', &mut self.line);
        match read.map_err(|error| SendError::Local(error.to_string()))? as u64 {
            0 => return Ok(false),
            1..=MAX_LINE_BYTES => {}
            _ => return Err(SendError::Invalid("it is longer than 64 MB".into())),
        }
        let line = str::from_utf8(&self.line);
        let line = line.map_err(|_| SendError::Invalid("it is not UTF-8 text".into()))?;
        let line = line
            .trim_start_matches('\u{feff}')
            .trim_end_matches(['\r', '\n']);
        if line.trim().is_empty() {
            return Ok(true);
        }
        let message = self.format.message(line)?;
        if line.contains("{{") {
            self.flush()?;
            self.runtime.block_on(self.sender.send_template(message))?;
        } else {
            self.batch.push(self.sender.checked(message)?);
        }
        Ok(true)
    }

    fn flush(&mut self) -> Result<(), SendError> {
        if self.batch.is_empty() {
            return Ok(());
        }
        let batch = std::mem::take(&mut self.batch);
        self.runtime.block_on(self.sender.send(batch))
    }
}
