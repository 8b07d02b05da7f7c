//! What an approval or the one-time permission looks like.

use std::time::Instant;

use echolot_agent::accounts::consent_question;
use echolot_agent::gate::{Answer, Preview, PreviewKind, Question};
use echolot_core::flow::{Field, FieldType};
use echolot_providers::Identity;

use super::{ACCENT, Line, MEASURE, PLAIN, RED, counted, json};
use crate::output::{BAD, BOLD, DIM, WARN};

/// What the user is asked about.
#[derive(Clone)]
pub enum Subject {
    Call(Box<Question>),
    Provider(Identity),
    /// What a flow has to say, and the field that it wants filled, if any.
    Flow(String, Option<Field>),
}

impl Subject {
    pub fn verdict(answer: &Answer) -> &'static str {
        match answer {
            Answer::Once => "allowed once",
            Answer::Session => "allowed for this session",
            Answer::AskLess => "allowed, and asking less",
            Answer::Deny(_) => "denied",
        }
    }

    /// The bar down the side of a question.
    pub fn bar() -> Line {
        Line::of(WARN, "┃ ")
    }

    /// The question, the time left and the calls that wait.
    pub fn head(&self, width: usize) -> Vec<Line> {
        let question = match self {
            Self::Call(question) => question,
            Self::Provider(it) => {
                return Line::of(BOLD, format!("Send this conversation to {}?", it.label))
                    .wrap(width);
            }
            Self::Flow(..) => return vec![Line::of(BOLD, "The flow asks")],
        };
        let left = (question.deadline.saturating_duration_since(Instant::now())).as_secs();
        let waiting = match question.waiting.count() {
            0 => String::new(),
            calls => format!(" · {} waiting", counted(calls, "more call")),
        };
        let (minutes, seconds) = (left / 60, left % 60);
        let actions = question.actions.iter().map(|action| action.name());
        let actions = actions.map(|name| format!(" · {name}")).collect::<String>();
        Line::of(BOLD, format!("Allow {}?", question.tool))
            .and(DIM, format!("{actions}{waiting} · "))
            .and(
                if left < 30 { BAD } else { DIM },
                format!("{minutes}:{seconds:02} left"),
            )
            .wrap(width)
    }

    /// What would happen, in about `height` lines. Details give way
    /// before titles do, and what needs the approval comes first once titles must.
    pub fn body(&self, width: usize, height: usize) -> Vec<Line> {
        let question = match self {
            Self::Call(question) => question,
            Self::Provider(it) => {
                return Line::plain(consent_question(it)).wrap(width.min(MEASURE));
            }
            Self::Flow(text, field) => {
                let lines = text.lines().map(Line::plain).chain(field.iter().map(label));
                return lines.flat_map(|line| line.wrap(width)).collect();
            }
        };
        let mut items: Vec<_> = (question.items.iter())
            .map(|item| (item.asks, title(item, width), detail(item, width)))
            .collect();
        let length = |most: usize| -> usize {
            let rows = items
                .iter()
                .map(|(_, title, detail)| title.len() + detail.len().min(most));
            rows.sum()
        };
        let all = length(usize::MAX);
        let room = if all <= height {
            all
        } else {
            height.max(2) - 1
        };
        let most = match all <= height {
            true => usize::MAX,
            false => (0..room).rfind(|most| length(*most) <= room).unwrap_or(0),
        };
        if length(0) > room {
            items.sort_by_key(|(asks, ..)| !asks);
        }
        let rows = items.into_iter().flat_map(|(_, title, mut detail)| {
            if detail.len() > most && most > 0 {
                detail[most - 1] = Line::of(DIM, "  …");
            }
            title.into_iter().chain(detail.into_iter().take(most))
        });
        let mut lines: Vec<_> = rows.take(room).collect();
        if all > height {
            let whole = format!("{} in {all} lines", counted(question.items.len(), "item"));
            let hint = Line::of(WARN, format!("Not all fits: v shows {whole}"));
            lines.push(hint.clip(width));
        }
        lines
    }

    /// What is out of the ordinary.
    pub fn reasons(&self, width: usize) -> Vec<Line> {
        let Self::Call(question) = self else {
            return Vec::new();
        };
        let reason = |reason: &String| Line::of(RED, reason).behind(&Line::of(BAD, "! "), width);
        question.reasons.iter().flat_map(reason).collect()
    }

    /// The answers, each with its key and what it covers.
    pub fn answers(&self, width: usize) -> Vec<Line> {
        let answer = |key: &str, text: &str, remark: &str| {
            let line = Line::plain(text).and(DIM, remark);
            line.behind(&Line::of(ACCENT.bold(), key).and(PLAIN, "  "), width)
        };
        let question = match self {
            Self::Call(question) if !question.covers.is_empty() => question,
            Self::Provider(_) => {
                let allow = answer("y", "allow", ", until `echolot consent revoke`");
                return [allow, answer("n", "cancel", " (Enter, Esc)")].concat();
            }
            _ => return [answer("y", "go on", ""), answer("n", "deny", " (Esc)")].concat(),
        };
        let enter = if question.enter_allows {
            " (Enter)"
        } else {
            ""
        };
        let mut lines = answer("y", "allow once", enter);
        let covers = format!(": {}", question.covers);
        lines.extend(answer("s", "allow for this session", &covers));
        if question.offers_ask_less {
            let covers = ": from now on, changes and unsafe sends just run";
            lines.extend(answer("a", "allow and ask less", covers));
        }
        lines.extend(answer("n", "deny", " (Esc), or t to deny and tell it why"));
        lines
    }
}

fn label(field: &Field) -> Line {
    let choices = match field.kind {
        FieldType::Bool => " (yes, no)".to_owned(),
        FieldType::Choice => format!(" ({})", field.choices.join(", ")),
        _ => String::new(),
    };
    let has_default = !field.default.is_empty() && field.kind != FieldType::Secret;
    let default = has_default.then(|| format!(" [{}]", field.default));
    Line::of(BOLD, &field.label).and(DIM, choices + &default.unwrap_or_default())
}

fn title(item: &Preview, width: usize) -> Vec<Line> {
    let style = match (item.asks, item.kind) {
        (false, _) => PLAIN,
        (true, PreviewKind::Delete) => BAD,
        (true, _) => BOLD,
    };
    let notes = format!("  {}", item.notes.join(" · "));
    let title = Line::of(style, &item.title).and(DIM, notes.trim_end());
    title.wrap(width)
}

fn detail(item: &Preview, width: usize) -> Vec<Line> {
    let (mut lines, mut is_head) = (Vec::new(), item.kind == PreviewKind::Send);
    for line in item.detail.lines() {
        is_head &= !line.is_empty();
        let line = match (item.kind, line.split_once(": ")) {
            (_, Some((name, value))) if is_head => {
                Line::of(DIM, format!("{name}: ")).and(PLAIN, value)
            }
            (PreviewKind::Send, _) => json::highlight_if_json(line),
            (PreviewKind::Change, _) => json::diff_line(line),
            _ => Line::plain(line),
        };
        // Further rows stand apart, so that none passes for a line of the diff.
        lines.extend(line.hang(&Line::blank(2), &Line::of(DIM, "↪ "), width));
    }
    lines
}
