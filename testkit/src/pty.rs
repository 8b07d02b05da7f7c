//! A program in a pseudo-terminal, and the screen that it draws.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

/// Only a program that hangs takes this long, however busy the machine is.
const PATIENCE: Duration = Duration::from_secs(12);
/// Followed by `h` it opens a frame, and by `l` it closes one.
const FRAME: &[u8] = b"\x1b[?2026";

/// The program is killed when this is dropped.
pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    written: Vec<u8>,
}

impl Pty {
    /// Starts `command` with only the variables that were set on it.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        Self::start_after("", command, columns, rows)
    }

    /// Starts it with `keys` already typed.
    pub fn start_after(keys: &str, command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        (command.get_envs()).for_each(|(name, value)| builder.env(name, value.unwrap()));
        let pty = portable_pty::native_pty_system()
            .openpty(size(columns, rows))
            .unwrap();
        let mut keyboard = pty.master.take_writer().unwrap();
        keyboard.write_all(keys.as_bytes()).unwrap();
        let (mut reader, (sender, output)) =
            (pty.master.try_clone_reader().unwrap(), mpsc::channel());
        let child = pty.slave.spawn_command(builder).unwrap();
        std::thread::spawn(move || {
            let mut block = [0; 16 << 10];
            while let Ok(length @ 1..) = reader.read(&mut block)
                && sender.send(block[..length].to_vec()).is_ok()
            {}
        });
        Self {
            child,
            master: pty.master,
            keyboard,
            output,
            parser: vt100::Parser::new(cells(rows), cells(columns), 1000),
            written: Vec::new(),
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.set_size(cells(rows), cells(columns));
        self.master.resize(size(columns, rows)).unwrap();
        self
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Reads until the text on the screen fits, between two frames.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, fits: impl Fn(&str) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while self.is_in_frame() || !fits(&self.text()) {
            assert!(
                self.read(deadline),
                "it ended before `{what}`:\n{}",
                self.text()
            );
        }
        self
    }

    /// Reads to the end.
    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline) {}
        self.child.wait().unwrap().exit_code()
    }

    /// The rows of the screen, without the blanks at their ends.
    pub fn text(&self) -> String {
        let rows = self.screen().rows(0, self.screen().size().1.get());
        let rows: Vec<_> = rows.map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n").trim_end().to_owned()
    }

    /// The rows that have scrolled off the screen, and then those on it.
    pub fn all_text(&mut self) -> String {
        self.parser.screen_mut().set_scrollback(usize::MAX);
        let mut text = String::new();
        while let Some(less) = self.screen().scrollback().checked_sub(1) {
            text.extend([self.text().lines().next().unwrap_or_default(), "\n"]);
            self.parser.screen_mut().set_scrollback(less);
        }
        text + &self.text()
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// Every byte read so far.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.written).into()
    }

    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Whether the terminal is as a shell wants it: in lines, with its cursor and its main screen.
    #[cfg(unix)]
    pub fn is_restored(&self) -> bool {
        let flags = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        let screen = self.screen();
        flags.contains("ICANON")
            && !(screen.hide_cursor() || screen.bracketed_paste() || screen.alternate_screen())
    }

    #[track_caller]
    fn read(&mut self, deadline: Instant) -> bool {
        match self
            .output
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            Ok(block) if Instant::now() < deadline => {
                self.parser.process(&block);
                self.written.extend(block);
                true
            }
            Err(RecvTimeoutError::Disconnected) => false,
            _ => panic!("it hangs at:\n{}", self.text()),
        }
    }

    fn is_in_frame(&self) -> bool {
        let mark = self
            .written
            .windows(FRAME.len() + 1)
            .rfind(|it| it.starts_with(FRAME));
        mark.is_some_and(|mark| mark.ends_with(b"h"))
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}
