//! The layout of the lines that change.

use super::Ui;
use super::screen::Cursor;
use crate::chat::view::{ACCENT, Line, PLAIN};
use crate::output::DIM;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

impl Ui {
    pub(super) fn draw(&mut self) {
        self.screen.measure();
        let (width, height) = (self.screen.width(), self.screen.height());
        if let Some(pager) = &mut self.pager {
            let news = self.prompt.as_ref().map_or("", |_| "A question waits · ");
            return self.screen.cover(&pager.lines(news, width, height));
        }
        let (mut lines, mut below) = (Vec::new(), Vec::new());
        let (middle, cursor) = match &mut self.prompt {
            Some(prompt) => {
                if let Some(status) = &self.status {
                    below = vec![Line::default(), status.line(&[], width)];
                }
                let hint = match self.agent {
                    Some(_) => {
                        "Your message is unfinished. Enter queues it; Tab goes to the answer."
                    }
                    None => "You began this line before the question. Enter drops it.",
                };
                let draft = self.is_typing.then_some((&self.editor, hint));
                prompt.lines(draft, width, height.saturating_sub(1 + below.len()))
            }
            None => {
                lines = self.progress(width);
                self.input_box(width, height)
            }
        };
        lines.push(Line::default());
        let cursor = cursor.map(|(row, column)| (lines.len() + row, column));
        lines.extend(middle.into_iter().chain(below));
        let done = std::mem::take(&mut self.feed.done);
        self.screen.draw(&done, &lines, cursor);
    }

    /// The answer so far, the running calls, the time and the queue.
    fn progress(&self, width: usize) -> Vec<Line> {
        let Some(time) = self.busy_since.map(|since| since.elapsed()) else {
            return Vec::new();
        };
        let spinner = SPINNER[(time.as_millis() / 100 % 10) as usize];
        let mut lines = self.feed.open(spinner, width);
        let remark = format!(" {} s · Esc stops", time.as_secs());
        let working = Line::of(ACCENT, spinner).and(PLAIN, " Working…");
        lines.extend([Line::default(), working.and(DIM, remark)]);
        let queued = self.queue.iter();
        lines.extend(queued.map(|text| Line::of(DIM, format!("  next: {text}"))));
        lines
    }

    fn input_box(&self, width: usize, height: usize) -> (Vec<Line>, Option<Cursor>) {
        let (Some(status), Some(_)) = (&self.status, &self.agent) else {
            let status = self.status.iter().map(|status| status.line(&[], width));
            return (status.collect(), None);
        };
        let (mut input, (row, column)) = self.editor.lines(width, (height / 3).max(1));
        let text = self.editor.text();
        if text.is_empty() && self.busy_since.is_none() {
            let hint = if status.has_model {
                "Ask about your API; @ names a request, / a command"
            } else {
                "/send a request, /run a folder; / lists the commands"
            };
            input[0].push(DIM, hint);
        }
        let mut lines = vec![status.rule(width)];
        lines.extend(input);
        lines.push(Line::of(DIM, "─".repeat(width)));
        if self.menu.is_open() {
            lines.extend(self.menu.lines(width));
        } else if self.menu.finds_nothing() {
            lines.push(Line::of(
                DIM,
                "  Nothing in the list matches. Enter takes it as typed.",
            ));
        } else if self.is_leaving {
            lines.push(Line::plain("  Press Ctrl-C again to leave"));
        } else {
            let hints = ["Ctrl-O expands · /help", "/help"];
            lines.push(status.line(&hints[usize::from(!self.feed.has_cards)..], width));
            if text.is_empty() || self.suggestions.contains(&text) {
                lines.extend(self.suggestion_lines(text));
            }
        }
        lines.truncate(height.max(row + 2));
        (lines, Some((row + 1, column)))
    }

    fn suggestion_lines(&self, chosen: &str) -> Vec<Line> {
        let mut lines = Vec::new();
        for (at, suggestion) in self.suggestions.iter().enumerate() {
            lines.extend((at == 0).then(Line::default));
            let key = Line::of(ACCENT, if at == 0 { "  Tab  " } else { "       " });
            lines.push(key.and(if *suggestion == chosen { ACCENT } else { DIM }, suggestion));
        }
        lines
    }
}
