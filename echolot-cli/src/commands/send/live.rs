//! A send that is printed as it arrives, and that takes its messages from standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;

use echolot_core::body::JsonPath;
use echolot_core::exchange::{Message, Response};
use echolot_core::secret::Redactor;
use echolot_core::send::{Arrival, Exchange, LoadedRequest, SendError};
use echolot_core::workspace::WorkspaceError;

use super::input::{self, LineFormat};
use crate::exchange_view::head;
use crate::failure::Failure;
use crate::output::{self, DIM, paint, visible};
use crate::{interrupt, response_view};

/// What to do with a send while it runs.
pub struct Watch<'a> {
    /// How lines of standard input become messages; `None` leaves it unread.
    pub input: Option<LineFormat>,
    /// Prints the status and the headers first.
    pub include: bool,
    /// Prints only what this finds in each message.
    pub jsonpath: Option<&'a JsonPath>,
    /// Prints into this file.
    pub output: Option<&'a Path>,
    pub redactor: &'a Redactor,
}

/// What came of a send that was watched.
pub struct Watched {
    pub outcome: Result<Arc<Exchange>, SendError>,
    pub attempts: usize,
    /// Whether the status and the headers are dealt with, and whether the body is.
    pub has_printed_head: bool,
    pub has_printed_body: bool,
    /// What went wrong with the input or the output.
    pub failure: Option<Failure>,
    /// The exit code for the signal that stopped it.
    pub signal: Option<u8>,
}

type Signal = Pin<Box<dyn Future<Output = u8>>>;

impl Watch<'_> {
    pub async fn run(&self, request: &LoadedRequest) -> Watched {
        let (mut connection, mut sender) = match self.input {
            Some(format) => {
                let (connection, sender) = request.open();
                (connection, Some((sender, format)))
            }
            None => (request.watch(), None),
        };
        let (mut printer, mut failure, mut signal) = (None, None, None);
        let mut signals: Signal = Box::pin(std::future::pending());
        let (input_failures, mut input_failure) = tokio::sync::mpsc::unbounded_channel();
        loop {
            let arrival = tokio::select! {
                arrival = connection.next() => arrival,
                code = &mut signals, if signal.is_none() => {
                    signal = Some(code);
                    connection.stop();
                    continue;
                }
                Some(problem) = input_failure.recv() => {
                    failure = Some(problem);
                    connection.stop();
                    continue;
                }
            };
            let printed = match (arrival, &mut printer) {
                (None, _) => break,
                (Some(Arrival::Opened(head)), None) => {
                    if let Ok(listening) = interrupt::listen() {
                        signals = Box::pin(listening);
                    }
                    let opened = Printer::open(self, &head).map(|it| printer = Some(it));
                    if let Some((sender, format)) = sender.take() {
                        input::feed(
                            sender,
                            format,
                            self.redactor.clone(),
                            input_failures.clone(),
                        );
                    }
                    opened.map(|()| true)
                }
                (Some(arrival), Some(printer)) => printer.print(arrival),
                (Some(_), None) => Ok(true),
            };
            match printed {
                Ok(true) => {}
                Ok(false) => connection.stop(),
                Err(problem) => {
                    failure.get_or_insert(problem);
                    connection.stop();
                }
            }
        }
        Watched {
            attempts: connection.attempts(),
            outcome: connection.finish().await,
            has_printed_head: printer.is_some(),
            has_printed_body: printer.is_some_and(Printer::finish),
            failure: failure.or(input_failure.try_recv().ok()),
            // At a terminal, Ctrl-C is the usual way to end a conversation.
            signal: signal.filter(|_| !io::stdout().is_terminal()),
        }
    }
}

struct Printer<'a> {
    watch: &'a Watch<'a>,
    file: Option<File>,
    is_terminal: bool,
    is_http: bool,
    /// Whether the body is a log, with more in it than what was received.
    has_log: bool,
    has_printed: bool,
    /// What is about to be written. On a terminal, the start of a character stays here.
    text: Vec<u8>,
}

impl<'a> Printer<'a> {
    fn open(watch: &'a Watch<'a>, response: &Response) -> Result<Self, Failure> {
        let is_http = response.version.starts_with("HTTP");
        if watch.include && is_http {
            response_view::print_head(response)?;
        } else if watch.include {
            note!("{}", visible(&head(response, &response.headers, "")));
        }
        if watch.input.is_some() && io::stdin().is_terminal() {
            let what = match watch.input {
                Some(LineFormat::Publish) => "Type `publish TOPIC PAYLOAD` to send a message",
                _ => "Each line that you type is sent",
            };
            let hint = format!("Connected. {what}. Ctrl-D ends the input, and Ctrl-C closes.");
            note!("{}", paint(DIM, hint));
        }
        let create = |path| File::create(path).map_err(|error| WorkspaceError::io(path, error));
        Ok(Self {
            watch,
            file: watch.output.map(create).transpose()?,
            is_terminal: watch.output.is_none() && io::stdout().is_terminal(),
            is_http,
            has_log: !is_http && response.version != "gRPC",
            has_printed: false,
            text: Vec::new(),
        })
    }

    /// Says whether anybody still reads.
    fn print(&mut self, arrival: Arrival) -> Result<bool, Failure> {
        match (arrival, self.watch.jsonpath) {
            (Arrival::Bytes(bytes), None) => self.text.extend_from_slice(&bytes),
            (Arrival::Messages(messages), None) if !self.is_http => {
                messages.iter().for_each(|it| self.add_message(it));
            }
            (Arrival::Messages(messages), Some(path)) => {
                for message in messages {
                    for found in message.value().query(path)? {
                        writeln!(self.text, "{}", found.text())?;
                    }
                }
            }
            _ => {}
        }
        self.has_printed |= !self.text.is_empty();
        self.write()
    }

    fn add_message(&mut self, message: &Message) {
        let text = &mut self.text;
        let is_typing = self.is_terminal && self.watch.input.is_some();
        text.extend_from_slice(if is_typing { b"< " } else { b"" });
        let label = match (message.details.get("answers"), message.details.get("ack")) {
            (Some(id), _) => format!("ack {id} "),
            (_, Some(id)) => format!("{}?{id} ", message.event),
            _ if message.event.is_empty() => String::new(),
            _ => format!("{} ", message.event),
        };
        text.extend_from_slice(label.as_bytes());
        // Only WebSocket tells text from bytes.
        if message.is_binary && (label.is_empty() || message.as_text().is_none()) {
            text.extend_from_slice(message.base64().as_bytes());
        } else {
            text.extend_from_slice(&message.data);
        }
        if !message.data.ends_with(b"\n") || !text.ends_with(b"\n") {
            text.push(b'\n');
        }
    }

    fn write(&mut self) -> Result<bool, Failure> {
        if let Some((file, path)) = self.file.as_mut().zip(self.watch.output) {
            let written = file.write_all(&self.text);
            self.text.clear();
            written.map_err(|error| WorkspaceError::io(path, error))?;
            return Ok(true);
        }
        let mut stdout = io::stdout().lock();
        let mut length = self.text.len();
        let written = if self.is_terminal {
            length -= (self.text.utf8_chunks().last()).map_or(0, |it| it.invalid().len());
            let text = String::from_utf8_lossy(&self.text[..length]);
            stdout.write_all(visible(&text).as_bytes())
        } else {
            stdout.write_all(&self.text)
        };
        self.text.drain(..length);
        let written = written.and_then(|()| stdout.flush());
        let is_read = written.is_ok();
        output::written(written);
        Ok(is_read)
    }

    /// Says whether the body is dealt with. A JSONPath that found nothing in the pieces of an HTTP
    /// body or a gRPC stream is still tried on the whole.
    fn finish(self) -> bool {
        self.has_printed || self.has_log || self.watch.jsonpath.is_none()
    }
}
