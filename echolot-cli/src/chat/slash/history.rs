//! `/history`.

use echolot_agent::Agent;
use echolot_core::history::{Entry, Filter, History, Record};
use jiff::Timestamp;

use super::{Choice, Outcome};
use crate::chat::view::{Line, PLAIN, response};
use crate::chat::{ACCENT, Chat};
use crate::failure::Failure;
use crate::output::{BAD, BOLD, DIM, GOOD, local_time};
use crate::response_view::body_lines;

const MAX_LISTED: usize = 20;
const MAX_COMPLETED: usize = 200;

/// The newest entries.
pub fn choices(agent: &Agent) -> Vec<Choice> {
    let history = agent.session().engine().history();
    let entries = history.and_then(|it| newest(it, "", MAX_COMPLETED).ok());
    let choice = |entry: Entry| Choice::new(format!("h{}", entry.id), about(&entry));
    entries.into_iter().flatten().map(choice).collect()
}

/// Lists the newest sends or those that hold a text, or shows the one with an id.
pub async fn run(chat: &mut Chat, text: &str) -> Outcome {
    let session = chat.conversation.session().clone();
    let history = session.engine().history();
    let history = history.ok_or_else(|| Failure::failed("this chat keeps no history"))?;
    if let Some(id) = Entry::parse_id(text).ok().filter(|_| text.starts_with('h')) {
        chat.front.say_or_page(lines(&history.get(id, None)?)?);
        return Ok(());
    }
    let entries = newest(history, text, MAX_LISTED)?;
    let Some(last) = entries.first().map(|it| it.id) else {
        chat.front.hint(match text {
            "" => "Nothing has been sent yet.",
            _ => "No send holds that text.",
        });
        return Ok(());
    };
    let width = chat
        .front
        .ui()
        .map_or(usize::MAX, |ui| ui.width().saturating_sub(2));
    let digits = last.to_string().len();
    let row = |entry: &Entry| {
        let id = mark(!entry.is_failure()).and(ACCENT, format!("h{:<digits$}  ", entry.id));
        id.and(PLAIN, about(entry)).clip(width)
    };
    let rows = entries.iter().rev().map(row);
    let hint =
        format!("/history h{last} shows one, /send h{last} repeats it, /history TEXT searches.");
    chat.front.say(rows.chain([Line::of(DIM, hint)]));
    Ok(())
}

fn newest(history: &History, text: &str, limit: usize) -> Result<Vec<Entry>, Failure> {
    let mut filter = Filter::default();
    filter.text = Some(text.to_owned()).filter(|it| !it.is_empty());
    filter.limit = limit;
    Ok(history.list(&filter, None)?)
}

/// When it was sent, its status and its request line.
fn about(entry: &Entry) -> String {
    let time = local_time(Timestamp::from_millisecond(entry.at).unwrap_or_default());
    let status = entry.status.map_or("---".into(), |it| it.to_string());
    format!("{time}  {status}  {} {}", entry.method, entry.url)
}

fn mark(has_passed: bool) -> Line {
    if has_passed {
        Line::of(GOOD, "✓ ")
    } else {
        Line::of(BAD, "✗ ")
    }
}

fn lines(record: &Record) -> Result<Vec<Line>, Failure> {
    let Record { entry, sent, .. } = record;
    let mut lines = vec![
        mark(!entry.is_failure()).and(PLAIN, entry.to_string()),
        Line::default(),
        Line::of(BOLD, format!("{} {}", sent.method, sent.url)),
    ];
    let header = |(name, value)| Line::of(ACCENT, name).and(PLAIN, format!(": {value}"));
    lines.extend(sent.headers.iter().map(header));
    if !sent.body.is_empty() && !sent.body.is_binary()? {
        lines.push(Line::default());
        lines.extend(body_lines(&sent.body, sent.headers.get("content-type"))?);
    }
    if let Some(response) = &record.response {
        lines.push(Line::default());
        lines.extend(response::lines(response, true, None)?);
    }
    if entry.cut || entry.request_cut {
        lines.push(Line::of(DIM, "Only the first 1 MB of a body was kept."));
    }
    let checks = record.checks.iter();
    lines.extend(checks.map(|it| mark(it.passed).and(PLAIN, &it.description)));
    Ok(lines)
}
