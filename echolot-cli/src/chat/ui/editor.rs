//! The text that the user is writing, with the keys of a shell's line editor.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use super::screen::Cursor;
use crate::chat::view::{ACCENT, Line, rows};

#[derive(Default)]
pub struct Editor {
    text: String,
    /// A byte offset.
    cursor: usize,
    /// What Ctrl-Y puts back.
    killed: String,
    /// Earlier inputs, oldest first.
    pub history: Vec<String>,
    /// The entry that is shown, and the text that it replaced.
    recalled: Option<(usize, String)>,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    /// Whether the text is an earlier input, unchanged.
    pub fn shows_history(&self) -> bool {
        (self.recalled.as_ref()).is_some_and(|(at, _)| self.history[*at] == self.text)
    }

    /// One to draw in its place, with a dot for each character.
    pub fn masked(&self) -> Self {
        let dots = |text: &str| "•".repeat(text.chars().count());
        Self {
            text: dots(&self.text),
            cursor: dots(self.before_cursor()).len(),
            ..Self::default()
        }
    }

    pub fn set(&mut self, text: impl Into<String>) {
        self.text = text.into();
        self.cursor = self.text.len();
    }

    pub fn insert(&mut self, text: &str) {
        self.complete(self.cursor, &text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    /// Replaces what stands between `start` and the cursor.
    pub fn complete(&mut self, start: usize, text: &str) {
        self.text.replace_range(start..self.cursor, text);
        self.cursor = start + text.len();
    }

    /// Takes the text out, and adds it to the history.
    pub fn take(&mut self) -> String {
        let text = std::mem::take(&mut self.text);
        (self.cursor, self.recalled) = (0, None);
        if !text.trim().is_empty() {
            self.history.retain(|earlier| *earlier != text);
            self.history.push(text.clone());
        }
        text
    }

    pub fn press(&mut self, key: KeyEvent) {
        use KeyCode::{Backspace, Char, Delete, Down, End, Enter, Home, Left, Right, Up};
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        let (at, line) = (self.cursor, self.line_at(self.cursor));
        let (before, after) = self.text.split_at(at);
        let left = at - before.graphemes(true).next_back().map_or(0, str::len);
        let right = at + after.graphemes(true).next().map_or(0, str::len);
        let (is_word, is_gap) = (char::is_alphanumeric, |c: char| !c.is_alphanumeric());
        let word_left = before
            .trim_end_matches(is_gap)
            .trim_end_matches(is_word)
            .len();
        let word_right = self.text.len()
            - after
                .trim_start_matches(is_gap)
                .trim_start_matches(is_word)
                .len();
        match (key.code, control, alt) {
            (Enter, ..) | (Char('j'), true, false) => self.insert("\n"),
            // AltGr is both.
            (Char(letter), ..) if control == alt => self.insert(letter.encode_utf8(&mut [0; 4])),
            (Left, false, false) | (Char('b'), true, _) => self.cursor = left,
            (Right, false, false) | (Char('f'), true, _) => self.cursor = right,
            (Left | Char('b'), ..) => self.cursor = word_left,
            (Right | Char('f'), ..) => self.cursor = word_right,
            (Home, ..) | (Char('a'), true, _) => self.cursor = line.start,
            (End, ..) | (Char('e'), true, _) => self.cursor = line.end,
            (Backspace, false, false) | (Char('h'), true, _) => self.complete(left, ""),
            (Delete, ..) | (Char('d'), true, _) => self.text.replace_range(at..right, ""),
            (Backspace, ..) | (Char('w'), true, _) => self.kill(word_left..at),
            (Char('d'), ..) => self.kill(at..word_right),
            (Char('u'), true, _) => self.kill(line.start.min(left)..at),
            (Char('k'), true, _) => self.kill(at..line.end.max(right)),
            (Char('y'), true, _) => self.insert(&self.killed.clone()),
            (Up, ..) | (Char('p'), true, _) => match line.start.checked_sub(1) {
                Some(above) if !self.shows_history() => self.move_to_line(above),
                _ => self.recall(true),
            },
            (Down, ..) | (Char('n'), true, _) => {
                if line.end < self.text.len() {
                    self.move_to_line(line.end + 1)
                } else {
                    self.recall(false)
                }
            }
            _ => {}
        }
    }

    /// At most `height` rows around the cursor, and where the cursor is among them.
    pub fn lines(&self, width: usize, height: usize) -> (Vec<Line>, Cursor) {
        let own = self.line_at(self.cursor).start;
        let offset = Line::plain(&self.text[own..self.cursor]).text().len();
        let number = self.text[..own].matches('\n').count();
        let near = self
            .text
            .split('\n')
            .enumerate()
            .skip(number.saturating_sub(height));
        let (mut lines, mut cursor) = (Vec::new(), (0, 2));
        for (at, text) in near.take(2 * height + 1) {
            let line = Line::plain(text);
            for row in rows(line.text(), width.saturating_sub(3)) {
                if at == number && row.start <= offset {
                    let before = line.slice(row.start..offset.min(row.end));
                    cursor = (lines.len(), 2 + before.width());
                }
                let sign = if at + row.start == 0 { "› " } else { "  " };
                lines.push(Line::of(ACCENT.bold(), sign).then(&line.slice(row)));
            }
        }
        let first = (cursor.0 + 1).saturating_sub(height);
        let shown = lines.into_iter().skip(first).take(height).collect();
        (shown, (cursor.0 - first, cursor.1))
    }

    fn line_at(&self, at: usize) -> Range<usize> {
        let start = self.text[..at].rfind('\n').map_or(0, |end| end + 1);
        start
            ..self.text[at..]
                .find('\n')
                .map_or(self.text.len(), |end| at + end)
    }

    fn move_to_line(&mut self, within: usize) {
        let own = self.line_at(self.cursor).start;
        let column = self.text[own..self.cursor].graphemes(true).count();
        let line = self.line_at(within);
        let place = self.text[line.clone()].grapheme_indices(true).nth(column);
        self.cursor = place.map_or(line.end, |(at, _)| line.start + at);
    }

    fn kill(&mut self, range: Range<usize>) {
        self.cursor = range.start;
        self.killed = self.text.drain(range).collect();
    }

    fn recall(&mut self, is_earlier: bool) {
        let newest = (self.history.len(), self.text.clone());
        let (at, draft) = self.recalled.take().unwrap_or(newest);
        let at = if is_earlier {
            at.saturating_sub(1)
        } else {
            at + 1
        };
        self.set(self.history.get(at).unwrap_or(&draft).clone());
        self.recalled = (at < self.history.len()).then_some((at, draft));
    }
}
