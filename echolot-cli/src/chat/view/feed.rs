//! A conversation's events as lines: those that are final, and those that still change.

use anstyle::Style;
use echolot_agent::gate::{Answer, Question};
use echolot_agent::{Ending, Event};

use super::card::Card;
use super::markdown::Markdown;
use super::{ACCENT, Line, MEASURE};
use crate::output::{BAD, BOLD, DIM, WARN};
use crate::turn_view::warning_of;

/// The most lines of a user's message that are repeated.
const MESSAGE_LINES: usize = 12;
/// How many bytes of the latest reasoning are kept for showing.
const THOUGHT: usize = 400;

#[derive(Default)]
pub struct Feed {
    /// The final lines that nobody has taken yet.
    pub done: Vec<Line>,
    /// The command that is running, until it shows something.
    pub command: Option<Line>,
    pub has_cards: bool,
    is_expanded: bool,
    answer: Markdown,
    thought: String,
    running: Vec<Card>,
}

impl Feed {
    /// A transcript with its reasoning, and with the whole input and result of each call.
    pub fn expanded(events: &[Event], width: usize) -> Vec<Line> {
        let mut feed = Self {
            is_expanded: true,
            ..Self::default()
        };
        events.iter().for_each(|event| feed.take(event, width));
        let open = feed.open("…", width);
        feed.done.extend(open);
        feed.done
    }

    pub fn take(&mut self, event: &Event, width: usize) {
        match event {
            Event::Text { text } => {
                self.thought.clear();
                return self.answer.push(text, width, &mut self.done);
            }
            Event::Reasoning { text } if !self.is_expanded => {
                self.thought += text;
                let old = self.thought.len().saturating_sub(THOUGHT);
                self.thought.drain(..self.thought.floor_char_boundary(old));
                return;
            }
            _ => {}
        }
        self.thought.clear();
        (self.done).extend(std::mem::take(&mut self.answer).finish(width));
        match event {
            Event::Message { text, .. } => self.message(text, width),
            Event::Reasoning { text } => self.remark(Line::blank(2), DIM.italic(), text, width),
            Event::SentByHand { summary } => {
                let line = Line::of(DIM, summary);
                self.done.extend(line.behind(&Line::blank(2), width));
            }
            Event::CallStarted(call) => {
                let card = Card::new(call.clone());
                if call.tool == "run_code" && call.parent().is_none() {
                    self.block(card.code(self.is_expanded, width));
                }
                self.running.push(card);
            }
            Event::CallFinished(result) => {
                let place = (self.running.iter()).position(|card| card.call.id == result.id);
                if let Some(card) = place.map(|place| self.running.remove(place)) {
                    self.has_cards = true;
                    if result.parent().is_some() {
                        (self.done).extend(card.finished_inner(result, self.is_expanded, width));
                    } else {
                        self.block(card.finished(result, self.is_expanded, width));
                    }
                }
            }
            Event::Ended { ending } => match ending {
                Ending::Done => {}
                Ending::Cancelled => self.remark(Line::of(WARN, "■ "), DIM, "Stopped.", width),
                Ending::StepLimit { .. } | Ending::CutOff => {
                    self.warning(&format!("{ending}; send a message to go on"), width);
                }
                ending => self.error(&ending.to_string(), width),
            },
            event => warning_of(event)
                .into_iter()
                .for_each(|text| self.warning(&text, width)),
        }
    }

    /// What the user typed.
    fn message(&mut self, text: &str, width: usize) {
        let (mut lines, mut sign) = (Vec::new(), Line::of(ACCENT.bold(), "› "));
        for line in text.lines() {
            lines.extend(Line::of(BOLD, line).behind(&sign, width.min(MEASURE)));
            sign = Line::blank(2);
        }
        if !self.is_expanded && lines.len() > MESSAGE_LINES + 1 {
            let more = lines.split_off(MESSAGE_LINES).len();
            lines.push(Line::of(DIM, format!("  … {more} more lines")));
        }
        self.block(lines);
    }

    pub fn error(&mut self, text: &str, width: usize) {
        self.remark(Line::of(BAD, "✗ "), Style::new(), text, width);
    }

    /// Adds lines behind an empty one.
    pub fn block(&mut self, lines: impl IntoIterator<Item = Line>) {
        self.show_command();
        self.done.push(Line::default());
        self.done.extend(lines);
    }

    pub fn show_command(&mut self) {
        let command = self.command.take().map(|line| [Line::default(), line]);
        self.done.extend(command.into_iter().flatten());
    }

    /// The address stays one line, so that it can be clicked or copied.
    pub fn sign_in(&mut self, address: &str, code: Option<&str>) {
        let code = code.map(|code| Line::plain("  The code is ").and(BOLD, code));
        let heading = Line::of(WARN, "! ").and(BOLD, "Sign in at");
        let address = Line::blank(2).and(ACCENT, address);
        self.block([heading, address].into_iter().chain(code));
    }

    /// Notes an answer on the card of the call that asked.
    pub fn answered(&mut self, question: &Question, answer: &Answer) {
        let asked = |card: &&mut Card| card.call.tool == question.tool;
        let same = |card: &&mut Card| (card.call.input != question.arguments, card.verdict);
        let Some(card) = self.running.iter_mut().filter(asked).min_by_key(same) else {
            return;
        };
        card.verdict = Some(super::Subject::verdict(answer));
        if let Answer::Deny(reason) = answer {
            card.reason.clone_from(reason);
        }
    }

    /// The lines that still change: the end of the answer, the reasoning and the running calls.
    pub fn open(&self, spinner: &str, width: usize) -> Vec<Line> {
        let command = self.command.clone().map(|line| [Line::default(), line]);
        let mut lines: Vec<_> = command.into_iter().flatten().collect();
        lines.extend(self.answer.clone().finish(width));
        if !self.thought.trim().is_empty() {
            let thought = Line::of(DIM.italic(), self.thought.trim());
            let mut rows = thought.behind(&Line::blank(2), width.min(MEASURE));
            lines.push(Line::default());
            lines.extend(rows.split_off(rows.len().saturating_sub(2)));
        }
        lines.extend((!self.running.is_empty()).then(Line::default));
        lines.extend(self.running.iter().map(|card| card.running(spinner, width)));
        lines
    }

    pub fn warning(&mut self, text: &str, width: usize) {
        self.remark(Line::of(WARN, "! "), Style::new(), text, width);
    }

    /// Adds text behind a sign.
    pub fn remark(&mut self, mut sign: Line, style: Style, text: &str, width: usize) {
        self.block([]);
        for line in text.trim().lines() {
            let rows = Line::of(style, line).behind(&sign, width.min(MEASURE));
            self.done.extend(rows);
            sign = Line::blank(2);
        }
    }
}
