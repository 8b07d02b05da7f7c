//! Long text that covers the chat until it is closed.

use crossterm::event::KeyCode;

use crate::chat::view::{Line, PLAIN};

/// Makes the lines for a width.
pub type PageLines = Box<dyn Fn(usize) -> Vec<Line> + Send>;

pub struct Pager {
    source: PageLines,
    lines: Vec<Line>,
    width: usize,
    top: usize,
    page: usize,
}

impl Pager {
    pub fn new(source: PageLines, starts_at_end: bool) -> Self {
        Self {
            source,
            lines: Vec::new(),
            width: usize::MAX,
            top: if starts_at_end { usize::MAX } else { 0 },
            page: 1,
        }
    }

    pub fn press(&mut self, key: KeyCode) {
        self.top = match key {
            KeyCode::Up | KeyCode::Char('k') => self.top.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') | KeyCode::Enter => self.top.saturating_add(1),
            KeyCode::PageUp | KeyCode::Char('b') => self.top.saturating_sub(self.page),
            KeyCode::PageDown | KeyCode::Char(' ' | 'f') => self.top.saturating_add(self.page),
            KeyCode::Home | KeyCode::Char('g') => 0,
            KeyCode::End | KeyCode::Char('G') => usize::MAX,
            _ => self.top,
        };
    }

    /// A full screen. `news` stands in its last line.
    pub fn lines(&mut self, news: &str, width: usize, height: usize) -> Vec<Line> {
        if self.width != width {
            (self.lines, self.width) = ((self.source)(width), width);
        }
        self.page = height.max(2) - 1;
        let all = self.lines.len();
        self.top = self.top.min(all.saturating_sub(self.page));
        let end = all.min(self.top + self.page);
        let mut lines = self.lines[self.top..end].to_vec();
        lines.resize(self.page, Line::default());
        let first = self.top + 1;
        let footer = format!(" {news}q closes · {first}–{end} of {all} · ↑↓ Space b ");
        lines.push(Line::of(PLAIN.invert(), footer).clip(width));
        lines
    }
}
