//! What an approval or the one-time permission looks like.

use std::time::Instant;

use echolot_agent::accounts::consent_question;
use echolot_agent::gate::{Answer, Choice, Preview, PreviewKind, Question};
use echolot_core::flow::{Field, FieldType};
use echolot_core::send::is_routine_header;
use echolot_providers::Identity;

use super::{ACCENT, Line, MEASURE, PLAIN, RED, counted, json};
use crate::output::{BAD, BOLD, DIM, GOOD, WARN};

/// What the user is asked about.
#[derive(Clone)]
pub enum Subject {
    Call(Box<Question>),
    Provider(Identity),
    /// What a flow has to say, and the field that it wants filled, if any.
    Flow(String, Option<Field>),
    Pick(Pick),
}

/// Suggestions, of which the user may apply all, some or none.
#[derive(Clone)]
pub struct Pick {
    pub question: String,
    /// Each with whether it is taken.
    pub items: Vec<(String, bool)>,
    /// Where they come from.
    pub notice: String,
    /// What a yes does, such as `apply`.
    pub verb: &'static str,
}

impl Subject {
    pub fn verdict(answer: &Answer) -> &'static str {
        match answer {
            Answer::Once => "allowed once",
            Answer::Session => "allowed for this session",
            Answer::AskLess => "allowed, and asking less",
            Answer::AddHost => "allowed, and the host added",
            Answer::Deny(_) => "denied",
        }
    }

    /// Whether what is typed must not be shown.
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Flow(_, Some(field)) if field.kind == FieldType::Secret)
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
            Self::Pick(pick) => return Line::of(BOLD, &pick.question).wrap(width),
        };
        let left = (question.deadline.saturating_duration_since(Instant::now())).as_secs();
        let waiting = match question.waiting.count() {
            0 => String::new(),
            calls => format!(" · {} waiting", counted(calls, "more call")),
        };
        let (minutes, seconds) = (left / 60, left % 60);
        let actions = question.actions.iter().map(|action| action.name());
        let actions = actions.map(|name| format!(" · {name}")).collect::<String>();
        let title = Line::of(BOLD, format!("Allow {}?", question.tool));
        let facts = Line::of(DIM, actions + &waiting + " · ").and(
            if left < 30 { BAD } else { DIM },
            format!("{minutes}:{seconds:02} left"),
        );
        beside(&title, &facts, width)
    }

    /// What would happen: all of it, or what fits about `height` lines. The headers that every
    /// request has go first, then details, and then the titles of what needs no approval.
    pub fn body(&self, width: usize, height: Option<usize>) -> Vec<Line> {
        let question = match self {
            Self::Call(question) => question,
            Self::Provider(it) => {
                return Line::plain(consent_question(it)).wrap(width.min(MEASURE));
            }
            Self::Flow(text, field) => {
                let lines = text.lines().map(Line::plain).chain(field.iter().map(label));
                return lines.flat_map(|line| line.wrap(width)).collect();
            }
            Self::Pick(pick) => return pick.lines(width, height.unwrap_or(usize::MAX)),
        };
        let (is_whole, height) = (height.is_none(), height.unwrap_or(usize::MAX));
        let (deletions, others): (Vec<_>, Vec<_>) =
            (question.items.iter()).partition(|item| item.kind == PreviewKind::Delete);
        let mut items: Vec<_> = (deletions.into_iter().chain(others))
            .map(|item| (item.asks, title(item, width), detail(item, is_whole, width)))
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
        let most = if all <= height {
            usize::MAX
        } else {
            (0..room).rfind(|most| length(*most) <= room).unwrap_or(0)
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
            let whole = match question.items.len() {
                1 => format!("all {all} lines"),
                items => format!("all {items} items"),
            };
            lines.push(not_all_fits(&whole).clip(width));
        }
        lines
    }

    /// What is out of the ordinary.
    pub fn reasons(&self, width: usize) -> Vec<Line> {
        let Self::Call(question) = self else {
            return Vec::new();
        };
        let starts = |item: &Preview| item.asks && item.kind == PreviewKind::Command;
        let program = (question.items.iter().any(starts)).then_some(
            "this program runs with your rights; `echolot mcp trust` trusts it for good",
        );
        let reasons = question.reasons.iter().map(String::as_str).chain(program);
        let reason = |reason| Line::of(RED, reason).behind(&Line::of(BAD, "! "), width);
        let mut lines: Vec<_> = reasons.flat_map(reason).collect();
        if !lines.is_empty() {
            lines.insert(0, Line::default());
        }
        lines
    }

    /// The answers, each with its letter and what it covers, and how to give one.
    pub fn answers(&self, width: usize) -> Vec<Line> {
        let answer = |key: &str, text: &str, remark: &str| {
            let line = Line::plain(text).and(DIM, remark);
            line.behind(&Line::of(ACCENT.bold(), key).and(PLAIN, "  "), width)
        };
        let hint = |text: &str| Line::of(DIM, text).wrap(width);
        let how = "Type a letter, then Enter.";
        match self {
            Self::Call(question) => {
                let offer = |choice: Choice| {
                    let remark = match choice.answer {
                        Answer::Once if question.enter_allows => " (Enter)".to_owned(),
                        Answer::Once => String::new(),
                        Answer::Deny(_) => " (Esc); or type what to do instead".to_owned(),
                        _ => format!(": {}", choice.covers),
                    };
                    answer(&choice.letter.to_string(), choice.label, &remark)
                };
                let sends = (question.items.iter()).filter(|it| it.kind == PreviewKind::Send);
                let mut headers = sends.filter_map(|it| it.detail.lines().next()?.split_once(": "));
                let more = headers.next().map_or("", |_| " v shows all headers.");
                let offers = question.choices().into_iter().flat_map(offer);
                offers.chain(hint(&format!("{how}{more}"))).collect()
            }
            Self::Provider(_) => {
                let allow = answer("y", "allow", ", until `echolot consent revoke`");
                [allow, answer("n", "cancel", " (Enter, Esc)"), hint(how)].concat()
            }
            Self::Flow(_, Some(_)) => hint("Enter answers, Esc cancels"),
            Self::Flow(_, None) => [
                answer("y", "go on", ""),
                answer("n", "deny", " (Esc)"),
                hint(how),
            ]
            .concat(),
            Self::Pick(pick) => {
                let numbers = match pick.items.len() {
                    1 if pick.items[0].1 => "",
                    3.. if pick.items.iter().any(|(_, is_taken)| !is_taken) => {
                        "; numbers such as 2 or 4-7 tick or untick, as do all and none"
                    }
                    _ => "; a number leaves one out, or puts it back",
                };
                [
                    answer("y", pick.verb, numbers),
                    answer("n", "cancel", " (Esc)"),
                    hint(how),
                ]
                .concat()
            }
        }
    }
}

impl Pick {
    fn lines(&self, width: usize, height: usize) -> Vec<Line> {
        let digits = self.items.len().to_string().len();
        let item = |((text, is_taken), number): (&(String, bool), usize)| {
            let key = Line::of(ACCENT.bold(), format!("{number:>digits$}"));
            let sign = match (self.items.len(), is_taken) {
                (1, true) => Line::default(),
                (_, true) => key.and(GOOD, " [x] "),
                (_, false) => key.and(DIM, " [ ] "),
            };
            Line::of(if *is_taken { PLAIN } else { DIM }, text).behind(&sign, width)
        };
        let mut lines = Vec::from_iter(self.items.iter().zip(1..).flat_map(item));
        let notice = self
            .notice
            .lines()
            .flat_map(|it| Line::of(DIM, it).wrap(width));
        let notice = Vec::from_iter([Line::default()].into_iter().chain(notice));
        let room = height.saturating_sub(notice.len()).max(2);
        if lines.len() > room {
            lines.truncate(room - 1);
            lines.push(not_all_fits(&format!("all {} items", self.items.len())).clip(width));
        }
        [lines, notice].concat()
    }
}

fn not_all_fits(whole: &str) -> Line {
    let hint = Line::of(BOLD, "Not all fits: ").and(ACCENT.bold(), "v");
    hint.and(PLAIN, format!(" shows {whole}"))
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

/// Remarks that each begin with a dot: beside `main` if they fit there, or else below it.
fn beside(main: &Line, remarks: &Line, width: usize) -> Vec<Line> {
    let both = main.clone().then(remarks);
    if both.width() <= width || remarks.text().is_empty() {
        return both.wrap(width);
    }
    let below = remarks.slice(" · ".len()..remarks.text().len());
    [main.wrap(width), below.behind(&Line::blank(2), width)].concat()
}

fn title(item: &Preview, width: usize) -> Vec<Line> {
    let style = match (item.asks, item.kind) {
        (false, _) => PLAIN,
        (true, PreviewKind::Delete) => BAD,
        (true, _) => BOLD,
    };
    let notes: String = item.notes.iter().flat_map(|note| [" · ", note]).collect();
    beside(&Line::of(style, &item.title), &Line::of(DIM, notes), width)
}

fn detail(item: &Preview, is_whole: bool, width: usize) -> Vec<Line> {
    let (mut lines, mut is_head) = (Vec::new(), item.kind == PreviewKind::Send);
    for line in item.detail.lines() {
        is_head &= !line.is_empty();
        let line = match (item.kind, line.split_once(": ")) {
            (_, Some((name, value))) if is_head && !is_whole && is_routine_header(name, value) => {
                continue;
            }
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
