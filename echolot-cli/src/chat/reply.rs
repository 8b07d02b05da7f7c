//! What a typed line says to a question.

use echolot_agent::gate::{Answer, answer_letter, is_yes};

use super::view::Subject;

/// What the user says to a question.
#[derive(PartialEq)]
pub enum Reply {
    Answer(Answer),
    /// The value of a flow's field.
    Value(String),
    /// For each suggestion, whether to apply it.
    Picked(Vec<bool>),
}

/// What comes of a line.
pub enum Reading {
    Reply(Reply),
    /// The user wants to see all of the question.
    View,
    /// The question stays open, perhaps with a word on why.
    Again(Option<String>),
}

impl Subject {
    pub fn read(&mut self, line: &str) -> Reading {
        let line = line.trim();
        let yes_or_no = || {
            if is_yes(line) {
                Answer::Once
            } else {
                Answer::Deny(None)
            }
        };
        let reply = match self {
            Self::Flow(_, Some(field)) => match field.problem(line) {
                None => Reply::Value(line.to_owned()),
                problem => return Reading::Again(problem),
            },
            Self::Call(_) | Self::Pick(_) if answer_letter(line) == Some('v') => {
                return Reading::View;
            }
            Self::Call(question) => match question.read_answer(line) {
                Some(answer) => Reply::Answer(answer),
                None => return Reading::Again(Some("Enter alone does not allow this".into())),
            },
            Self::Provider(_) => Reply::Answer(yes_or_no()),
            _ if line.is_empty() => return Reading::Again(None),
            Self::Pick(pick) if is_yes(line) => {
                Reply::Picked(pick.items.iter().map(|(_, is_taken)| *is_taken).collect())
            }
            Self::Pick(pick) => {
                let count = pick.items.len();
                let named = match numbers_in(line, count) {
                    Some(named) => named,
                    None if line.starts_with(|c: char| c.is_ascii_digit()) => {
                        return Reading::Again(Some(format!("the numbers go from 1 to {count}")));
                    }
                    None => return Reading::Reply(Reply::Answer(Answer::Deny(None))),
                };
                let sets_all = matches!(line, "all" | "none");
                for ((_, is_taken), is_named) in pick.items.iter_mut().zip(named) {
                    *is_taken = is_named ^ (*is_taken && !sets_all);
                }
                return Reading::Again(None);
            }
            Self::Flow(_, None) => Reply::Answer(yes_or_no()),
        };
        Reading::Reply(reply)
    }
}

/// For each of `count` items, whether a text such as `1 3-5`, `all` or `none` names it.
pub fn numbers_in(text: &str, count: usize) -> Option<Vec<bool>> {
    let mut named = vec![text == "all"; count];
    if matches!(text, "all" | "none") {
        return Some(named);
    }
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let start = first.parse::<usize>().ok()?.checked_sub(1)?;
        named.get_mut(start..last.parse().ok()?)?.fill(true);
    }
    Some(named)
}
