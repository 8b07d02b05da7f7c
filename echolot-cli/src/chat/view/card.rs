//! A tool call as a card.

use std::collections::BTreeMap;

use echolot_agent::{Call, CallResult, CallStatus};
use serde_json::value::RawValue;

use super::{ACCENT, Line, PLAIN, RED, json};
use crate::output::{BAD, BOLD, DIM, GOOD, WARN};

/// The arguments that say what a call is about, in the order in which they read well.
const TELLING: &str = "method url path paths name folder query handle jsonpath search spec \
    pointer mock flow server tool title text old";
/// The most lines of each part of a result, and of a diff, on a card that is not expanded.
const RESULT_LINES: usize = 3;
const DIFF_LINES: usize = 10;
const CODE_LINES: usize = 8;

pub struct Card {
    pub call: Call,
    /// How the user allowed it.
    pub verdict: Option<&'static str>,
    /// Why the user denied it.
    pub reason: Option<String>,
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
            reason: None,
            subject: telling.join(" "),
        }
    }

    pub fn running(&self, spinner: &str, width: usize) -> Line {
        self.head(Line::of(ACCENT, spinner), &Line::default(), width)
    }

    /// The code of a call, which stands above the cards of the calls that it makes.
    pub fn code(&self, is_expanded: bool, width: usize) -> Vec<Line> {
        let code = arguments(&self.call.input).and_then(|mut it| it.remove("code"));
        let code = code.unwrap_or_default();
        let mut lines = Vec::from_iter(code.trim().lines().map(|line| Line::of(DIM, line)));
        if !is_expanded && lines.len() > CODE_LINES + 1 {
            let more = lines.split_off(CODE_LINES).len();
            lines.push(Line::of(DIM, format!("… {more} more lines")));
        }
        let (head, bar) = (self.running("○", width), Line::of(DIM, "  │ "));
        let rows = lines.iter().flat_map(|line| {
            let room = if is_expanded { usize::MAX } else { 3 * width };
            line.clip(room).hang(&bar, &bar, width)
        });
        [head].into_iter().chain(rows).collect()
    }

    /// The card of a call that code made. There may be hundreds, so a send takes one line.
    pub fn finished_inner(
        &self,
        result: &CallResult,
        is_expanded: bool,
        width: usize,
    ) -> Vec<Line> {
        let width = width.saturating_sub(2);
        let mut lines = self.finished(result, is_expanded, width);
        let is_plain = !is_expanded && self.verdict.is_none() && !result.output.contains('\n');
        if let Some((_, status, _)) =
            status_of(&result.output).filter(|_| is_plain && result.status.is_done())
        {
            let mark = Line::of(if status < "4" { GOOD } else { RED }, "● ");
            lines = vec![mark.then(&result_line(&result.output)).clip(width)];
        }
        lines.iter().map(|line| Line::blank(2).then(line)).collect()
    }

    pub fn finished(&self, result: &CallResult, is_expanded: bool, width: usize) -> Vec<Line> {
        let parts = Parts::of(&result.output);
        let (mark, style) = match result.status {
            CallStatus::Done if parts.is_bad_news() => ("●", RED),
            CallStatus::Done => ("●", GOOD),
            CallStatus::Failed => ("✗", BAD),
            _ => ("⊘", WARN),
        };
        let remark = match (result.status, self.verdict) {
            (CallStatus::Done, Some(verdict)) => Line::of(DIM, format!(" · {verdict}")),
            (CallStatus::Done, None) => Line::default(),
            (status, _) => Line::of(DIM, " · ").and(BOLD, status.to_string()),
        };
        let mut lines = vec![self.head(Line::of(style, mark), &remark, width)];
        let body = if is_expanded {
            self.whole(result)
        } else {
            self.gist(result, &parts, width.saturating_sub(4))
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
        lines.extend((!result.diff.is_empty()).then(Line::default));
        lines.extend(result.diff.lines().map(json::diff_line));
        lines
    }

    /// What matters most of a result, and what the call changed.
    fn gist(&self, result: &CallResult, parts: &Parts<'_>, width: usize) -> Vec<Line> {
        if matches!(result.status, CallStatus::Denied | CallStatus::Cancelled) {
            let reason = self.reason.iter();
            let reason = reason.map(|text| Line::of(DIM.italic(), text));
            return reason
                .chain(changed_lines(&result.diff).into_iter().take(DIFF_LINES))
                .collect();
        }
        let is_news =
            self.subject.is_empty() || !parts.first.ends_with(&format!("/{}", self.subject));
        let mut first = result_line(parts.first);
        // A response's time and size are not worth another row.
        if let Some((.., measures)) = status_of(parts.first).filter(|_| first.width() > width) {
            first = result_line(&parts.first[..parts.first.len() - measures.len()]);
        }
        let mut gist = Vec::from_iter(is_news.then(|| first.clip(3 * width)));
        let mut add = |lines: Vec<Line>, most: usize| {
            let more = lines.len().saturating_sub(most);
            // Saying that one line is left out would take a line too.
            let most = most + usize::from(more == 1);
            // A line that stands alone may take a second row.
            let room = if lines.len() == 1 {
                3 * width / 2
            } else {
                width
            };
            gist.extend(lines.iter().take(most).map(|line| line.clip(room)));
            gist.extend((more > 1).then(|| Line::of(DIM, format!("… {more} more lines"))));
        };
        let telling = if parts.failed.is_empty() && status_of(parts.first).is_none() {
            &parts.rest
        } else {
            &parts.failed
        };
        let telling = telling.iter().map(|line| result_line(line));
        add(telling.collect(), RESULT_LINES);
        let logged = |line: &&str| Line::of(DIM, "log ").and(PLAIN, line.trim_start());
        add(parts.log.iter().map(logged).collect(), RESULT_LINES);
        let body: Vec<_> = parts.body.iter().map(|line| line.trim()).collect();
        let body = (!body.is_empty()).then(|| json::highlight_if_json(&body.join(" ")));
        add(body.into_iter().collect(), 1);
        add(changed_lines(&result.diff), DIFF_LINES);
        gist
    }
}

/// A result, taken apart at the headings of a response's summary.
struct Parts<'a> {
    first: &'a str,
    /// What follows the first line, up to the log or the body.
    rest: Vec<&'a str>,
    /// Those of the rest that tell of a failed check or request.
    failed: Vec<&'a str>,
    log: Vec<&'a str>,
    body: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(output: &'a str) -> Self {
        let mut lines = output.lines().filter(|line| !line.trim().is_empty());
        let (first, mut rest) = (lines.next().unwrap_or_default(), lines.collect::<Vec<_>>());
        let mut after = |is_heading: &dyn Fn(&str) -> bool| {
            let heading = rest.iter().position(|line| is_heading(line));
            heading.map_or_else(Vec::new, |at| rest.drain(at..).skip(1).collect())
        };
        let is_response = status_of(first).is_some();
        let is_body = |line: &str| is_response && line.starts_with("Body") && line.ends_with(':');
        let mut body = after(&is_body);
        // The session adds its remarks for the model in brackets.
        body.pop_if(|line| line.starts_with('[') && line.ends_with(".]"));
        let mut log = after(&|line| line == "Script log:");
        let about_body = ["No body.", "The body is binary.", "Outline: "];
        log.retain(|line| !about_body.iter().any(|start| line.starts_with(start)));
        let (mut failed, mut is_in_failure) = (Vec::new(), false);
        for line in &rest {
            // A run lists a request's problems below it, indented.
            is_in_failure = line.starts_with("FAILED") || (is_in_failure && line.starts_with(' '));
            let is_check = line.trim_start().starts_with("FAILED");
            failed.extend(
                is_check
                    .then(|| line.trim_start())
                    .or(is_in_failure.then_some(*line)),
            );
        }
        Self {
            first,
            rest,
            failed,
            log,
            body,
        }
    }

    fn is_bad_news(&self) -> bool {
        !self.failed.is_empty() || status_of(self.first).is_some_and(|(_, it, _)| it >= "4")
    }
}

/// The headline of a response: what stands before the status, the status, and what follows it.
fn status_of(line: &str) -> Option<(&str, &str, &str)> {
    let (request, response) = line.rsplit_once(" → ")?;
    let (status, rest) = response.split_at(response.find(',').unwrap_or(response.len()));
    (status.starts_with(['1', '2', '3', '4', '5'])).then_some((request, status, rest))
}

/// Each argument as text: a string without its quotes, anything else as it was written.
fn arguments(input: &str) -> Option<BTreeMap<String, String>> {
    let raw: BTreeMap<String, &RawValue> = serde_json::from_str(input).ok()?;
    let text = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    let given = raw.into_iter().filter(|(_, value)| value.get() != "null");
    Some(given.map(|(key, value)| (key, text(value.get()))).collect())
}

/// The lines that a diff adds and removes, below their file's title if there are several files.
fn changed_lines(diff: &str) -> Vec<Line> {
    let is_title = |line: &str| line.starts_with(char::is_alphabetic);
    let are_several = diff.lines().filter(|line| is_title(line)).count() > 1;
    let shown = |line: &str| {
        if line.starts_with(['+', '-']) {
            Some(json::diff_line(line))
        } else {
            (are_several && is_title(line)).then(|| Line::of(DIM, line))
        }
    };
    diff.lines().filter_map(shown).collect()
}

pub(super) fn result_line(line: &str) -> Line {
    if line.trim_start().starts_with("FAILED") {
        return Line::of(RED, line);
    }
    let Some((request, status, rest)) = status_of(line) else {
        return json::highlight_if_json(line);
    };
    let style = if status < "4" { GOOD.bold() } else { BAD };
    let line = Line::plain(request).and(DIM, " → ");
    line.and(style, status).and(DIM, rest)
}
