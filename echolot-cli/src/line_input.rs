//! Reading a line at the terminal with no escape sequences, so that it works on any terminal.

use std::io::{self, Write};

use crossterm::event::{Event, KeyCode, KeyModifiers};
use crossterm::terminal;
use unicode_width::UnicodeWidthStr;

use crate::ask::interrupt;
use crate::keyboard::{Keyboard, character};
use crate::output::visible;

/// Shows `question`, which must be [`visible`] text, and reads the answer, trimmed. Nothing that
/// was typed earlier is part of it. Esc, Ctrl-C and Ctrl-D give `None`.
pub async fn answer(question: &str) -> io::Result<Option<String>> {
    LineInput::open(true)?.answer(question).await
}

/// Like [`answer`], without showing what is typed.
pub async fn hidden_answer(question: &str) -> io::Result<Option<String>> {
    LineInput::open(false)?.answer(question).await
}

/// Reads a message, which may have been typed ahead. Ctrl-C and Ctrl-D give `None`.
pub async fn message(prompt: &str) -> io::Result<Option<String>> {
    let mut input = LineInput::open(true)?;
    loop {
        show(prompt)?;
        match input.read().await? {
            Typed::Line(line) => return Ok(Some(line)),
            Typed::Escape => {}
            Typed::Interrupt | Typed::End => return Ok(None),
        }
    }
}

enum Typed {
    Line(String),
    Escape,
    Interrupt,
    End,
}

/// The terminal in raw mode. Dropping it restores the terminal.
struct LineInput {
    keyboard: Keyboard,
    echoes: bool,
}

impl LineInput {
    fn open(echoes: bool) -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let keyboard = Keyboard::default();
        Ok(Self { keyboard, echoes })
    }

    async fn answer(mut self, question: &str) -> io::Result<Option<String>> {
        let mut was_typing = false;
        while let Some(event) = self.keyboard.typed_ahead().await {
            was_typing = character(&event).is_some_and(|typed| !matches!(typed, '\r' | '\n'));
        }
        show(&format!("{question} "))?;
        let needs_text = was_typing;
        loop {
            match self.read().await? {
                // The `s` of an `ls` that was begun before the question must not allow anything.
                Typed::Line(_) if std::mem::take(&mut was_typing) => {
                    show("You began that line before the question. Your answer: ")?;
                }
                Typed::Line(line) if needs_text && line.is_empty() => show("Your answer: ")?,
                Typed::Line(line) => return Ok(Some(line.trim().to_owned())),
                Typed::Interrupt => {
                    interrupt();
                    return Ok(None);
                }
                Typed::Escape | Typed::End => return Ok(None),
            }
        }
    }

    async fn read(&mut self) -> io::Result<Typed> {
        let mut line = String::new();
        let typed = loop {
            let key = match self.keyboard.next().await {
                None => break Typed::End,
                Some(Event::Key(key)) => key,
                Some(Event::Paste(text)) => {
                    self.add(&mut line, &text)?;
                    continue;
                }
                Some(_) => continue,
            };
            match (key.code, key.modifiers == KeyModifiers::CONTROL) {
                (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => break Typed::Line(line),
                (KeyCode::Esc, _) => break Typed::Escape,
                (KeyCode::Char('c'), true) => break Typed::Interrupt,
                (KeyCode::Char('d'), true) if line.is_empty() => break Typed::End,
                (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.erase(&mut line, 1)?,
                (KeyCode::Char('u'), true) => self.erase(&mut line, usize::MAX)?,
                (KeyCode::Char(letter), false) => self.add(&mut line, &letter.to_string())?,
                _ => {}
            }
        };
        show("\n")?;
        Ok(typed)
    }

    fn add(&self, line: &mut String, text: &str) -> io::Result<()> {
        line.push_str(text);
        self.echo(&visible(text))
    }

    fn erase(&self, line: &mut String, characters: usize) -> io::Result<()> {
        let erased: String = std::iter::from_fn(|| line.pop()).take(characters).collect();
        self.echo(&"\x08 \x08".repeat(erased.width()))
    }

    fn echo(&self, text: &str) -> io::Result<()> {
        if self.echoes { show(text) } else { Ok(()) }
    }
}

impl Drop for LineInput {
    fn drop(&mut self) {
        // There is no better state to leave the terminal in.
        let _ = terminal::disable_raw_mode();
    }
}

fn show(text: &str) -> io::Result<()> {
    io::stderr().write_all(text.replace('\n', "\r\n").as_bytes())
}
