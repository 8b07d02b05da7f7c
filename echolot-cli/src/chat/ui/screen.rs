//! The terminal. Final lines go into its own scrollback, and a few below them are drawn again.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use crossterm::terminal;

use crate::chat::view::Line;

/// Pastes arrive as one event, and Shift+Enter differs from Enter where the terminal can tell.
const ENTER: &str = "\x1b[?2004h\x1b[>1u";
const LEAVE: &str = "\x1b[<u\x1b[?2004l\x1b[?25h";
/// A frame is shown whole, with no cursor running over it.
const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l";
const END_FRAME: &str = "\x1b[?2026l";

/// A row and a column.
pub type Cursor = (usize, usize);

/// The terminal in raw mode. Dropping it restores the terminal.
pub struct Screen {
    out: Box<dyn Write + Send>,
    has_colour: bool,
    /// Columns and rows, as last measured.
    size: (usize, usize),
    /// The widths of the changing lines above the cursor, and the cursor's column.
    above: Vec<usize>,
    column: usize,
    /// What was last drawn, to skip a frame that is the same.
    frame: String,
    is_alternate: bool,
}

impl Screen {
    /// Draws on stdout, or on stderr where stdout is no terminal.
    pub fn open() -> io::Result<Self> {
        let (choice, out): (_, Box<dyn Write + Send>) = if io::stdout().is_terminal() {
            (
                AutoStream::choice(&io::stdout()),
                Box::new(AutoStream::always_ansi(io::stdout())),
            )
        } else {
            (
                AutoStream::choice(&io::stderr()),
                Box::new(AutoStream::always_ansi(io::stderr())),
            )
        };
        terminal::enable_raw_mode()?;
        let mut screen = Self {
            out,
            has_colour: choice != ColorChoice::Never,
            size: (0, 0),
            above: Vec::new(),
            column: 0,
            frame: String::new(),
            is_alternate: false,
        };
        screen.measure();
        screen.write(ENTER);
        Ok(screen)
    }

    pub fn measure(&mut self) {
        let size = terminal::size()
            .ok()
            .filter(|size| size.0 > 0 && size.1 > 0);
        let (columns, rows) = size.unwrap_or((80, 24));
        if self.size != (columns.into(), rows.into()) {
            self.size = (columns.into(), rows.into());
            self.frame.clear();
        }
    }

    /// The last column stays free, since terminals differ in what writing there does.
    pub fn width(&self) -> usize {
        self.size.0 - 1
    }

    pub fn height(&self) -> usize {
        self.size.1
    }

    /// Adds `done` to the scrollback, and replaces the changing lines with the end of `live`.
    pub fn draw(&mut self, done: &[Line], live: &[Line], cursor: Option<Cursor>) {
        let cut = live.len().saturating_sub(self.height());
        let live: Vec<_> = live[cut..]
            .iter()
            .map(|line| line.clip(self.width()))
            .collect();
        let last = live.len().saturating_sub(1);
        let (row, column) = cursor.map_or((last, 0), |(row, at)| (row.saturating_sub(cut), at));
        // With wrapping off, a character that is wider than we think cannot shift the rows.
        let mut frame = format!("\x1b[?7l{}\x1b[?7h\x1b[J\r", self.joined(&live));
        frame += &moved(last.saturating_sub(row), 'A');
        frame += &moved(column, 'C');
        frame += cursor.map_or("", |_| "\x1b[?25h");
        if done.is_empty() && frame == self.frame {
            return;
        }
        let mut text = BEGIN_FRAME.to_owned();
        if std::mem::take(&mut self.is_alternate) {
            text += "\x1b[?1049l";
        }
        // A terminal that got narrower has wrapped the old lines.
        let columns = self.size.0;
        let rows = self
            .above
            .iter()
            .map(|width| width.div_ceil(columns).max(1));
        text += &moved(rows.sum::<usize>() + self.column / columns, 'A');
        text += "\r";
        if done.iter().any(|line| line.width() > columns) {
            // The terminal wraps such a line onto rows that it does not erase itself.
            text += "\x1b[J";
        }
        if !done.is_empty() {
            text.extend([&self.joined(done), "\r\n"]);
        }
        text.extend([&frame, END_FRAME]);
        self.write(&text);
        self.above = live.iter().take(row).map(Line::width).collect();
        (self.column, self.frame) = (column, frame);
    }

    /// Covers everything with `lines` until the next [`draw`](Self::draw).
    pub fn cover(&mut self, lines: &[Line]) {
        let frame = format!("\x1b[H\x1b[?7l{}\x1b[?7h\x1b[J", self.joined(lines));
        if frame != self.frame {
            let was_alternate = std::mem::replace(&mut self.is_alternate, true);
            let switch = if was_alternate { "" } else { "\x1b[?1049h" };
            self.write(&format!("{BEGIN_FRAME}{switch}{frame}{END_FRAME}"));
            self.frame = frame;
        }
    }

    /// Empties the window; the scrollback stays.
    pub fn clear(&mut self) {
        // Some terminals move what they clear into the scrollback.
        self.draw(&[], &[Line::default()], None);
        self.write("\x1b[H\x1b[2J");
        (self.above, self.column, self.frame) = Default::default();
    }

    /// Hands the terminal back to the shell until it continues the process.
    #[cfg(unix)]
    pub fn suspend(&mut self) -> io::Result<()> {
        self.restore();
        signal_hook::low_level::raise(signal_hook::consts::SIGTSTP)?;
        self.write(ENTER);
        terminal::enable_raw_mode()
    }

    fn restore(&mut self) {
        // A panic's message stands where the changing lines were.
        if !std::thread::panicking() || self.is_alternate {
            self.draw(&[], &[Line::default()], None);
        }
        self.write(LEAVE);
        // There is no better state to leave the terminal in.
        let _ = terminal::disable_raw_mode();
    }

    /// Each line erases its own row. Erasing them all at once would flicker.
    fn joined(&self, lines: &[Line]) -> String {
        let mut text = String::new();
        for (number, line) in lines.iter().enumerate() {
            text += if number == 0 {
                "\x1b[2K"
            } else {
                "\r\n\x1b[2K"
            };
            if self.has_colour {
                _ = write!(text, "{line}")
            } else {
                text += line.text()
            }
        }
        text
    }

    fn write(&mut self, text: &str) {
        // A terminal that is gone ends the input too, and with it the chat.
        let _ = (self.out.write_all(text.as_bytes())).and_then(|()| self.out.flush());
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.restore();
    }
}

fn moved(steps: usize, direction: char) -> String {
    match steps {
        0 => String::new(),
        _ => format!("\x1b[{steps}{direction}"),
    }
}
