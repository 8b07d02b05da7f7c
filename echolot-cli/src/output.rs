//! Writing to the terminal. Results go to stdout and the rest to stderr, colours follow the
//! stream and `NO_COLOR`. A closed pipe is no error, and any other failed write fails the command.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
pub use echolot_agent::visible;
use echolot_core::body::{Body, BodyError};
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Prints a line of the result. Pass text from files, servers and models through [`visible`].
macro_rules! out {
    ($($format:tt)*) => { $crate::output::line(anstream::stdout().lock(), format_args!($($format)*)) };
}

/// Prints a line of progress or a warning, as [`out!`] does a result.
macro_rules! note {
    ($($format:tt)*) => { $crate::output::line(anstream::stderr().lock(), format_args!($($format)*)) };
}

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();

const BUFFER_BYTES: usize = 256 << 10;

const MAX_LINE_DELAY: Duration = Duration::from_millis(50);

static HAS_LOST_OUTPUT: AtomicBool = AtomicBool::new(false);

pub fn line(mut stream: impl Write, text: fmt::Arguments<'_>) {
    let line = format!("{text}\n");
    written(
        stream
            .write_all(line.as_bytes())
            .and_then(|()| stream.flush()),
    );
}

/// Takes the result of a write to stdout or stderr. After a failure the command goes on with its
/// work, and [`exit_code`] fails it at the end.
pub fn written(result: io::Result<()>) {
    // Whoever closed the pipe no longer wants to hear about it.
    if let Err(error) = result
        && error.kind() != io::ErrorKind::BrokenPipe
        && !HAS_LOST_OUTPUT.swap(true, Relaxed)
    {
        note!("{} cannot write the output: {error}", paint(BAD, "error:"));
    }
}

/// `code`, unless that is a success whose output was lost.
pub fn exit_code(code: ExitCode) -> ExitCode {
    if code == ExitCode::SUCCESS && HAS_LOST_OUTPUT.load(Relaxed) {
        return ExitCode::FAILURE;
    }
    code
}

/// Lines that may come thousands a second. A terminal gets each at once. A pipe or a file gets them
/// within [`MAX_LINE_DELAY`], in few writes, since each write wakes the reader.
pub struct Console {
    stream: Arc<Mutex<Box<dyn Write + Send>>>,
    is_terminal: bool,
}

impl Console {
    /// Needs a runtime, which writes what is waiting.
    pub fn new(stream: impl Write + Send + 'static, is_terminal: bool) -> Self {
        let stream = Arc::new(Mutex::new(Box::new(stream) as Box<dyn Write + Send>));
        let waiting = Arc::downgrade(&stream);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(MAX_LINE_DELAY).await;
                let Some(stream) = waiting.upgrade() else {
                    return;
                };
                written(
                    stream
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .flush(),
                );
            }
        });
        Self {
            stream,
            is_terminal,
        }
    }

    pub fn line(&self, mut text: String) {
        text.push('\n');
        let mut stream = self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        written(stream.write_all(text.as_bytes()));
        if self.is_terminal {
            written(stream.flush());
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        written((self.stream.lock().unwrap_or_else(PoisonError::into_inner)).flush());
    }
}

/// Stdout for many calls of [`line`], each of which then costs one write.
pub fn many_lines() -> impl Write + Send {
    let buffered: Box<dyn Write + Send> = Box::new(io::BufWriter::new(io::stdout()));
    anstream::AutoStream::new(buffered, anstream::AutoStream::choice(&io::stdout()))
}

/// As [`many_lines`], for stderr.
pub fn many_notes() -> impl Write + Send {
    let buffered: Box<dyn Write + Send> = Box::new(io::BufWriter::new(io::stderr()));
    anstream::AutoStream::new(buffered, anstream::AutoStream::choice(&io::stderr()))
}

/// `text` in a style.
pub fn paint(style: Style, text: impl Display) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "{style}")?;
        text.fmt(f)?;
        write!(f, "{style:#}")
    })
}

/// A time to the minute, in the user's zone.
pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

/// Copies bytes to stdout: unchanged into a pipe or a file, as [`visible`] text onto a terminal.
pub fn copy(bytes: &[u8]) -> Result<(), BodyError> {
    body(&Body::from(bytes.to_vec()))
}

/// Prints a body as [`copy`] prints bytes. A terminal gets no binary one.
pub fn body(body: &Body) -> Result<(), BodyError> {
    let mut stdout = io::stdout().lock();
    if !stdout.is_terminal() {
        // A buffer is cleared before its first use, which takes a small body longer than the copying.
        let room = body.len().clamp(1, BUFFER_BYTES as u64) as usize;
        let mut reader = io::BufReader::with_capacity(room, body.reader());
        let copied = io::copy(&mut reader, &mut stdout);
        written(copied.and_then(|_| stdout.flush()));
        return Ok(());
    }
    if body.is_binary()? || body.len() > Body::MAX_LOADED_BYTES {
        note!(
            "The body has {} bytes that do not suit a terminal; redirect it to a file.",
            body.len()
        );
    } else if !body.is_empty() {
        let text = body.text()?;
        line(
            stdout,
            format_args!("{}", visible(text.strip_suffix('\n').unwrap_or(&text))),
        );
    }
    Ok(())
}

/// `reader` with a buffer that suits large bodies.
pub fn buffered(reader: impl Read) -> io::BufReader<impl Read> {
    io::BufReader::with_capacity(BUFFER_BYTES, reader)
}
