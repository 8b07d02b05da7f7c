//! An open question, and the keys that answer it.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use echolot_agent::gate::Answer;
use echolot_core::flow::FieldType;
use tokio::sync::oneshot;

use super::editor::Editor;
use super::screen::Cursor;
use crate::chat::view::{Line, Subject, lasts};
use crate::output::{BAD, DIM};

/// Nobody has read a question sooner, so an earlier key was meant for something else.
const READING: Duration = Duration::from_millis(300);
/// Someone who is typing must pause for this long before a key is an answer.
const PAUSE: Duration = Duration::from_millis(700);

/// What the user says to a question.
#[derive(PartialEq)]
pub enum Reply {
    Answer(Answer),
    /// The value of a flow's field.
    Value(String),
    /// For each suggestion, whether to apply it.
    Picked(Vec<bool>),
}

pub struct Prompt {
    pub subject: Subject,
    pub reply: oneshot::Sender<Reply>,
    /// When keys begin to count. It is unset until the question is on the screen.
    arms_at: Option<Instant>,
    is_armed: bool,
    /// Whether only the user's typing keeps it from being armed.
    is_held: bool,
    /// The reason for a denial or the value of a field, while it is typed.
    pub text: Option<Editor>,
    /// Why the field's value will not do.
    problem: Option<String>,
    /// The body, and the width and height that it was made for.
    body: (Vec<Line>, (usize, usize)),
}

impl Prompt {
    pub fn new(subject: Subject, reply: oneshot::Sender<Reply>) -> Self {
        Self {
            text: matches!(subject, Subject::Flow(_, Some(_))).then(Editor::default),
            problem: None,
            subject,
            reply,
            arms_at: None,
            is_armed: false,
            is_held: false,
            body: Default::default(),
        }
    }

    pub fn is_armed(&self) -> bool {
        self.is_armed
    }

    /// Lets keys count if it is time. Call it only when no key is waiting to be read.
    pub fn arm(&mut self, last_typed: Option<Instant>) {
        let has_paused = last_typed.is_none_or(|typed| typed.elapsed() >= PAUSE);
        self.is_armed |= has_paused && self.arms_at.is_some_and(|at| at <= Instant::now());
        self.is_held = !has_paused;
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Reply> {
        let Some(editor) = &mut self.text else {
            return match (self.choose(key)?, &self.subject) {
                (Answer::Once, Subject::Pick(pick)) => {
                    Some(Reply::Picked(pick.items.iter().map(|it| it.1).collect()))
                }
                (answer, _) => Some(Reply::Answer(answer)),
            };
        };
        let text = editor.text().trim().to_owned();
        match (key.code, &self.subject) {
            (KeyCode::Enter, Subject::Flow(_, Some(field))) => {
                self.problem = field.problem(&text);
                return self.problem.is_none().then_some(Reply::Value(text));
            }
            (KeyCode::Enter, _) => {
                return Some(Reply::Answer(Answer::Deny(
                    (!text.is_empty()).then_some(text),
                )));
            }
            (KeyCode::Esc, Subject::Flow(..)) => return Some(Reply::Answer(Answer::Deny(None))),
            (KeyCode::Esc, _) => self.text = None,
            _ => editor.press(key),
        }
        None
    }

    fn choose(&mut self, key: KeyEvent) -> Option<Answer> {
        let typed = match key.code {
            _ if !(key.modifiers - KeyModifiers::SHIFT).is_empty() => return None,
            KeyCode::Char(letter) => letter.to_ascii_lowercase(),
            KeyCode::Enter => '\n',
            KeyCode::Esc => 'n',
            _ => return None,
        };
        match (typed, &mut self.subject) {
            ('y', _) => Some(Answer::Once),
            ('n', _) | ('\n', Subject::Provider(_)) => Some(Answer::Deny(None)),
            ('\n', Subject::Call(it)) if it.enter_allows => Some(Answer::Once),
            ('s', Subject::Call(it)) if lasts(it) => Some(Answer::Session),
            ('a', Subject::Call(it)) if it.offers_ask_less => Some(Answer::AskLess),
            ('t', Subject::Call(_)) => {
                self.text = Some(Editor::default());
                None
            }
            ('1'..='9', Subject::Pick(pick)) if pick.items.len() > 1 => {
                pick.items.get_mut(typed as usize - '1' as usize)?.1 ^= true;
                self.body = Default::default();
                None
            }
            _ => None,
        }
    }

    /// The question in at most about `height` lines, and the cursor while a text is typed.
    pub fn lines(&mut self, width: usize, height: usize) -> (Vec<Line>, Option<Cursor>) {
        self.arms_at.get_or_insert_with(|| Instant::now() + READING);
        let width = width.saturating_sub(2);
        let (head, reasons) = (self.subject.head(width), self.subject.reasons(width));
        let mut answers = self.subject.answers(width);
        let around = head.len() + reasons.len() + answers.len() + 2;
        let size = (width, height.saturating_sub(around));
        if self.body.1 != size {
            self.body = (self.subject.body(size.0, Some(size.1)), size);
        }
        let gap = [Line::default()];
        let mut lines = [&head[..], &gap, &self.body.0, &reasons, &gap].concat();
        let mut cursor = None;
        if !self.is_armed {
            answers.fill(Line::default());
            if self.is_held {
                answers[0] = Line::of(DIM, "Your keys go to the input. Pause to answer.");
            }
        } else if let Some(editor) = &self.text {
            let (hint, is_secret) = match &self.subject {
                Subject::Flow(_, Some(it)) => {
                    ("Enter answers, Esc cancels", it.kind == FieldType::Secret)
                }
                _ => (
                    "What should it do instead? Enter denies, Esc goes back",
                    false,
                ),
            };
            let masked = is_secret.then(|| editor.masked());
            let (rows, (row, column)) = masked.as_ref().unwrap_or(editor).lines(width, 2);
            lines.extend(
                self.problem
                    .iter()
                    .map(|problem| Line::of(BAD, format!("! {problem}"))),
            );
            lines.push(Line::of(DIM, hint));
            (cursor, answers) = (Some((lines.len() + row, column + 2)), rows);
        }
        lines.extend(answers);
        let barred = lines.iter().map(|line| Subject::bar().then(line));
        (barred.collect(), cursor)
    }
}
