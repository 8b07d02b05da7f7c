//! An open question, and the line that answers it.

use crossterm::event::{KeyCode, KeyEvent};
use tokio::sync::oneshot;

use super::editor::Editor;
use super::screen::Cursor;
use crate::chat::reply::{Reading, Reply};
use crate::chat::view::{Line, Subject};
use crate::output::{BAD, WARN};

/// The most rows that the line takes.
const MAX_INPUT_ROWS: usize = 2;

pub struct Prompt {
    pub subject: Subject,
    pub reply: oneshot::Sender<Reply>,
    /// What has been typed since the question appeared.
    pub line: Editor,
    /// Why the last line was no answer.
    problem: Option<String>,
    /// The body, and the width and height that it was made for.
    body: (Vec<Line>, (usize, usize)),
}

impl Prompt {
    pub fn new(subject: Subject, reply: oneshot::Sender<Reply>) -> Self {
        Self {
            subject,
            reply,
            line: Editor::default(),
            problem: None,
            body: Default::default(),
        }
    }

    /// Edits the line, and at Enter says what it means.
    pub fn press(&mut self, key: KeyEvent) -> Option<Reading> {
        if key.code != KeyCode::Enter || !key.modifiers.is_empty() {
            self.line.press(key);
            return None;
        }
        let reading = self.subject.read(std::mem::take(&mut self.line).text());
        if let Reading::Again(problem) = &reading {
            self.problem.clone_from(problem);
            self.body = Default::default();
        }
        Some(reading)
    }

    /// The question in at most about `height` lines, and the cursor. With a `draft` and a hint
    /// about it, that stands in place of the question's own line.
    pub fn lines(
        &mut self,
        draft: Option<(&Editor, &str)>,
        width: usize,
        height: usize,
    ) -> (Vec<Line>, Option<Cursor>) {
        let width = width.saturating_sub(2);
        let (head, reasons) = (self.subject.head(width), self.subject.reasons(width));
        let mut answers = self.subject.answers(width);
        let problem = self.problem.iter();
        answers.extend(problem.flat_map(|it| Line::of(BAD, format!("! {it}")).wrap(width)));
        let (input, (row, column)) = match draft {
            Some((draft, hint)) => {
                answers.extend(Line::of(WARN, hint).wrap(width));
                draft.lines(width, MAX_INPUT_ROWS)
            }
            None if self.subject.is_secret() => self.line.masked().lines(width, MAX_INPUT_ROWS),
            None => self.line.lines(width, MAX_INPUT_ROWS),
        };
        let around = head.len() + reasons.len() + answers.len() + input.len() + 2;
        let size = (width, height.saturating_sub(around));
        if self.body.1 != size {
            self.body = (self.subject.body(size.0, Some(size.1)), size);
        }
        let gap = [Line::default()];
        let lines = [&head[..], &gap, &self.body.0, &reasons, &gap, &answers].concat();
        let cursor = (lines.len() + row, column + 2);
        let barred = (lines.iter().chain(&input)).map(|line| Subject::bar().then(line));
        (barred.collect(), Some(cursor))
    }
}
