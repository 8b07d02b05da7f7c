//! An exchange in a few kilobytes of text, for a model.

use super::Exchange;
use crate::body::Body;
use crate::exchange::Headers;
use crate::send::SendError;
use crate::send::wire::is_routine_header;

const LINE_BYTES: usize = 200;
const HEADER_BYTES: usize = 900;
const CHECK_BYTES: usize = 1000;
const OUTLINE_BYTES: usize = 700;
/// A body up to this size is shown whole.
const WHOLE_BYTES: usize = 1500;
const START_BYTES: usize = 800;

/// Response headers that never explain anything.
const NOISE: [&str; 6] = [
    "connection",
    "content-length",
    "date",
    "keep-alive",
    "server",
    "transfer-encoding",
];

impl Exchange {
    /// The handle, the request line, the status, the time and the size, on one line.
    pub fn headline(&self) -> String {
        let Self {
            handle,
            sent,
            response,
            ..
        } = self;
        let status = format!("{} {}", response.status, response.reason());
        let (url, time, size) = (
            cut(&sent.url, 2 * LINE_BYTES),
            response.time.as_millis(),
            response.size,
        );
        format!(
            "{handle}: {} {url} → {}, {time} ms, {size} bytes",
            sent.method,
            status.trim_end()
        )
    }

    /// The headline, headers, checks, captures and the body or its outline and start, in about
    /// 4 KB. After a failure it shows what was sent too. It masks nothing itself.
    pub fn summary(&self) -> Result<String, SendError> {
        let mut text = self.headline();
        let redirects = self
            .redirects
            .iter()
            .map(|hop| format!("{} to {}", hop.status, hop.to));
        section(&mut text, "Redirects", redirects, 2 * LINE_BYTES);
        if self.response.status >= 400 || self.failed_checks().next().is_some() {
            self.add_request(&mut text)?;
        }
        let telling = |name: &str, _: &str| !NOISE.contains(&name);
        section(
            &mut text,
            "Headers",
            lines(&self.response.headers, telling),
            HEADER_BYTES,
        );

        let failed = self.failed_checks().count();
        let title = format!(
            "Checks, {} of {} passed",
            self.checks.len() - failed,
            self.checks.len()
        );
        if failed == 0 && !self.checks.is_empty() {
            text += &format!("\n{title}.");
        }
        section(
            &mut text,
            &title,
            self.failed_checks().map(|check| format!("FAILED {check}")),
            CHECK_BYTES,
        );
        let captures = self.captures.iter().map(|capture| match &capture.outcome {
            Ok(captured) => format!("{} = {}", capture.variable, captured.value),
            Err(reason) => format!("{} not captured: {reason}", capture.variable),
        });
        section(&mut text, "Captures", captures, 2 * LINE_BYTES);
        section(
            &mut text,
            "Script log",
            self.logs.iter().cloned(),
            3 * LINE_BYTES,
        );
        text += &body_summary(&self.response.body, &self.handle)?;
        Ok(text)
    }

    fn add_request(&self, text: &mut String) -> Result<(), SendError> {
        let own = |name: &str, value: &str| !is_routine_header(name, value);
        section(
            text,
            "Sent headers",
            lines(&self.sent.headers, own),
            2 * LINE_BYTES,
        );
        let start = self.sent.body.slice(0, 2 * LINE_BYTES)?;
        if start.total > 0 {
            let more = if start.end < start.total { "…" } else { "" };
            *text += &format!("\nSent body: {}{more}", start.text.trim_end());
        }
        Ok(())
    }
}

fn lines<'a>(
    headers: &'a Headers,
    keep: impl Fn(&str, &str) -> bool + 'a,
) -> impl Iterator<Item = String> + 'a {
    headers
        .iter()
        .filter(move |(name, value)| keep(name, value))
        .map(|(name, value)| format!("{name}: {value}"))
}

/// Adds a titled list, unless it is empty, and counts the lines that `budget` bytes cannot hold.
fn section(text: &mut String, title: &str, lines: impl Iterator<Item = String>, budget: usize) {
    let (mut list, mut left_out) = (String::new(), 0);
    for line in lines {
        if list.len() < budget {
            list.extend(["\n  ", &cut(&line, LINE_BYTES)])
        } else {
            left_out += 1
        }
    }
    if !list.is_empty() {
        text.extend(["\n", title, ":", &list]);
    }
    if left_out > 0 {
        *text += &format!("\n  and {left_out} more");
    }
}

fn cut(text: &str, bytes: usize) -> String {
    if text.len() > bytes {
        format!("{}…", &text[..text.floor_char_boundary(bytes)])
    } else {
        text.to_owned()
    }
}

fn body_summary(body: &Body, handle: &str) -> Result<String, SendError> {
    if body.is_empty() {
        return Ok("\nNo body.".to_owned());
    }
    if body.is_binary()? {
        return Ok("\nThe body is binary.".to_owned());
    }
    let whole = body.slice(0, WHOLE_BYTES)?;
    if whole.end == whole.total {
        return Ok(format!("\nBody:\n{}", whole.text.trim_end()));
    }
    // A body that only starts like JSON has no outline, and its start still tells.
    let outline = body.outline(OUTLINE_BYTES).ok().flatten();
    let outline = outline
        .map(|outline| format!("\nOutline: {outline}"))
        .unwrap_or_default();
    let start = body.slice(0, START_BYTES)?;
    Ok(format!(
        "{outline}\nBody, {} of {} bytes (more: read_response with handle {handle}):\n{}",
        start.end, start.total, start.text
    ))
}
