//! A tool call as a card.

use std::collections::BTreeMap;

use echolot_agent::{Call, CallResult, CallStatus};
use serde_json::value::RawValue;

use super::{ACCENT, Line, PLAIN, RED, counted, json};
use crate::output::{BAD, BOLD, DIM, GOOD, WARN};

/// The arguments that say what a call is about, in the order in which they read well.
const TELLING: &str = "method url path paths name folder query handle jsonpath search spec \
    pointer mock flow server tool";
/// The most lines of a result, and of an approved diff, on a card that is not expanded.
const RESULT_LINES: usize = 4;
const DIFF_LINES: usize = 10;

pub struct Card {
    pub call: Call,
    /// How the user allowed it.
    pub verdict: Option<&'static str>,
    /// The changed lines that the user allowed.
    pub diff: Vec<Line>,
    subject: String,
}

impl Card {
    pub fn new(call: Call) -> Self {
        let mut arguments = arguments(&call.input).unwrap_or_default();
        let telling = TELLING.split(' ').filter_map(|key| arguments.remove(key));
        let telling: Vec<_> = telling.filter(|text| !text.is_empty()).collect();
        Self {
            call,
            verdict: None,
            diff: Vec::new(),
            subject: telling.join(" "),
        }
    }

    pub fn running(&self, spinner: &str, width: usize) -> Line {
        self.head(Line::of(ACCENT, spinner), &Line::default(), width)
    }

    pub fn finished(&self, result: &CallResult, is_expanded: bool, width: usize) -> Vec<Line> {
        let (mark, style) = match result.status {
            CallStatus::Done => ("✓", GOOD),
            CallStatus::Failed => ("✗", BAD),
            _ => ("⊘", WARN),
        };
        let remark = match (result.status, self.verdict) {
            (CallStatus::Done, Some(verdict)) => Line::of(DIM, format!(" · {verdict}")),
            (CallStatus::Done, None) => Line::default(),
            (status, _) => Line::of(DIM, " · ").and(style, status.to_string()),
        };
        let mut lines = vec![self.head(Line::of(style, mark), &remark, width)];
        let body = match is_expanded {
            true => self.whole(result),
            false => self.gist(result, width.saturating_sub(4)),
        };
        let bar = Line::of(DIM, "  │ ");
        lines.extend(body.iter().flat_map(|line| line.hang(&bar, &bar, width)));
        lines
    }

    fn head(&self, mark: Line, remark: &Line, width: usize) -> Line {
        let head = mark.and(PLAIN, " ").and(BOLD, &self.call.tool);
        let head = head.and(PLAIN, format!(" {}", self.subject).trim_end());
        head.clip(width.saturating_sub(remark.width())).then(remark)
    }

    fn whole(&self, result: &CallResult) -> Vec<Line> {
        let mut lines = Vec::new();
        let whole_input = || [("input".to_owned(), self.call.input.clone())].into();
        for (key, value) in arguments(&self.call.input).unwrap_or_else(whole_input) {
            let mut value = value.lines().map(json::highlight_if_json);
            lines.push(Line::of(DIM, key + ": ").then(&value.next().unwrap_or_default()));
            lines.extend(value);
        }
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.extend(result.output.lines().map(result_line));
        lines
    }

    /// The first line and, of a response or a run, what failed and the body; else the next lines.
    fn gist(&self, result: &CallResult, width: usize) -> Vec<Line> {
        if matches!(result.status, CallStatus::Denied | CallStatus::Cancelled) {
            return Vec::new();
        }
        let mut lines = result.output.lines().filter(|line| !line.trim().is_empty());
        let (first, rest) = (lines.next().unwrap_or_default(), lines.collect::<Vec<_>>());
        let trimmed = rest.iter().map(|line| line.trim_start());
        let mut shown: Vec<_> = trimmed.filter(|line| line.starts_with("FAILED")).collect();
        let is_label = |line: &&&str| line.starts_with("Body") && line.ends_with(':');
        let body = rest.iter().skip_while(|line| !is_label(line)).skip(1);
        let body: Vec<_> = body.map(|line| line.trim()).collect();
        if shown.is_empty() && body.is_empty() && !first.contains(" → ") {
            shown.clone_from(&rest);
        }
        shown.truncate(RESULT_LINES - 1);
        let mut gist = vec![result_line(first).clip(3 * width)];
        gist.extend(shown.iter().map(|line| result_line(line).clip(width)));
        gist.extend(
            (!body.is_empty()).then(|| json::highlight_if_json(&body.join(" ")).clip(width)),
        );
        let mut hidden = rest
            .len()
            .saturating_sub(shown.len() + usize::from(!body.is_empty()));
        if result.status.is_done() {
            let diff = self.diff.iter().take(DIFF_LINES);
            gist.extend(diff.map(|line| line.clip(width)));
            hidden += self.diff.len().saturating_sub(DIFF_LINES);
        }
        let more = || Line::of(DIM, format!("… {} (Ctrl-O)", counted(hidden, "more line")));
        gist.extend((hidden > 0).then(more));
        gist
    }
}

/// Each argument as text: a string without its quotes, anything else as it was written.
fn arguments(input: &str) -> Option<BTreeMap<String, String>> {
    let raw: BTreeMap<String, &RawValue> = serde_json::from_str(input).ok()?;
    let text = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    let given = raw.into_iter().filter(|(_, value)| value.get() != "null");
    Some(given.map(|(key, value)| (key, text(value.get()))).collect())
}

fn result_line(line: &str) -> Line {
    if line.trim_start().starts_with("FAILED") {
        return Line::of(RED, line);
    }
    match line.rsplit_once(" → ") {
        Some((request, response)) if response.starts_with(['1', '2', '3', '4', '5']) => {
            let (status, rest) = response.split_at(response.find(',').unwrap_or(response.len()));
            let style = if status < "4" { GOOD.bold() } else { BAD };
            let line = Line::plain(request).and(DIM, " → ");
            line.and(style, status).and(DIM, rest)
        }
        _ => json::highlight_if_json(line),
    }
}
