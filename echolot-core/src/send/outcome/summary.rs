//! An exchange in a few kilobytes of text, for a model.

use super::Exchange;
use super::log_summary::log_summary;
use crate::body::{Body, Value, clip, xml_outline};
use crate::exchange::{GrpcStatus, Headers, Response};
use crate::send::SendError;
use crate::send::wire::is_routine_header;

const LINE_BYTES: usize = 200;
const HEADER_BYTES: usize = 900;
const CHECK_BYTES: usize = 1000;
const OUTLINE_BYTES: usize = 1500;
/// A body up to this size is shown whole, since a call for its rest costs a model more. JSON is
/// measured without its white space.
const WHOLE_BYTES: usize = 7000;
const START_BYTES: usize = 1500;
/// Larger JSON is not minified just to show its start.
const MAX_MINIFIED_BYTES: u64 = 1 << 20;

/// Response headers that nearly every server sends and that seldom explain anything.
const ROUTINE: [&str; 31] = [
    "accept-ranges",
    "alt-svc",
    "cf-ray",
    "connection",
    "content-encoding",
    "content-length",
    "content-security-policy",
    "content-security-policy-report-only",
    "cross-origin-embedder-policy",
    "cross-origin-opener-policy",
    "cross-origin-resource-policy",
    "date",
    "expires",
    "keep-alive",
    "nel",
    "origin-agent-cluster",
    "permissions-policy",
    "referrer-policy",
    "report-to",
    "sec-websocket-accept",
    "server",
    "strict-transport-security",
    "transfer-encoding",
    "upgrade",
    "vary",
    "via",
    "x-content-type-options",
    "x-dns-prefetch-control",
    "x-frame-options",
    "x-powered-by",
    "x-xss-protection",
];
/// Left out of a summary without a word, as every response has them.
const UNIVERSAL: [&str; 5] = [
    "connection",
    "content-length",
    "date",
    "keep-alive",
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
            clip(&sent.url, 2 * LINE_BYTES),
            response.time.as_millis(),
            response.size,
        );
        format!(
            "{handle}: {} {url} → {}, {time} ms, {size} bytes",
            sent.method,
            status.trim_end()
        )
    }

    /// The headline, headers, checks, captures and the body or its outline and start, in at most
    /// about 8 KB. After a failure it shows what was sent too. It masks nothing itself.
    pub fn summary(&self) -> Result<String, SendError> {
        let mut text = self.headline();
        let redirects = self
            .redirects
            .iter()
            .map(|hop| format!("{} to {}", hop.status, hop.to));
        section(&mut text, "Redirects", redirects, 2 * LINE_BYTES);
        if self.response.status.is_error() || self.failed_checks().next().is_some() {
            self.add_request(&mut text)?;
        }
        self.add_headers(&mut text);
        if let Some(details) = self.response.headers.get(GrpcStatus::DETAILS_HEADER) {
            text += &format!("\nDetails of the error: {}", clip(details, WHOLE_BYTES));
        }
        if let Some(limit) = self.response.stream_cut_at {
            let seconds = limit.as_secs_f64();
            text += &format!(
                "\nThe stream was cut: it was still open after {seconds} s, its `stream-limit`, so the body is only what had arrived."
            );
        }
        text.extend(self.token_notes.iter().map(|note| format!("\n{note}")));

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
            self.failures().map(|failure| format!("FAILED {failure}")),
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
            // That a stream was cut stands above.
            self.logs
                .iter()
                .filter(|line| !line.starts_with("warn: the stream was still open"))
                .cloned(),
            3 * LINE_BYTES,
        );
        text += &body_summary(&self.response, &self.handle)?;
        Ok(text)
    }

    /// A line for each check that failed, which says if it is a script's test.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        let own = self.request.assertions.iter().filter(|it| it.enabled);
        let of_scripts = self.checks.len().saturating_sub(own.count());
        // The history keeps a request's checks, and not the request.
        let of_scripts = if self.response.from_history {
            0
        } else {
            of_scripts
        };
        let failed = self.checks.iter().enumerate().filter(|(_, it)| !it.passed);
        failed.map(move |(at, check)| {
            let origin = if at < of_scripts {
                " [script test]"
            } else {
                ""
            };
            if self.response.from_history {
                return check.description.clone();
            }
            format!("{check}{origin}")
        })
    }

    /// The headers that may explain something, and the number of the others.
    fn add_headers(&self, text: &mut String) {
        let asks_cors = self.sent.headers.contains("origin") || self.sent.method == "OPTIONS";
        // Whoever sends a HEAD is after the headers.
        let is_routine = |name: &str| {
            self.sent.method != "HEAD"
                && (ROUTINE.contains(&name) && !(asks_cors && name == "vary")
                    || name.starts_with("access-control-") && !asks_cors)
        };
        let headers = &self.response.headers;
        section(
            text,
            "Headers",
            lines(headers, |name, _| {
                !is_routine(name) && name != GrpcStatus::DETAILS_HEADER
            }),
            HEADER_BYTES,
        );
        let names = headers.iter().map(|(name, _)| name);
        match names
            .filter(|name| is_routine(name) && !UNIVERSAL.contains(name))
            .count()
        {
            0 => {}
            count => *text += &format!("\n  ({count} routine not shown)"),
        }
    }

    fn add_request(&self, text: &mut String) -> Result<(), SendError> {
        // MQTT's login is kept as a header, and is not sent as one.
        let is_login = |name: &str, value: &str| {
            self.sent.method == "MQTT"
                && name.eq_ignore_ascii_case("authorization")
                && value.starts_with("Basic ")
        };
        if self
            .sent
            .headers
            .iter()
            .any(|(name, value)| is_login(name, value))
        {
            *text += "\nSent login: a user name and a password";
        }
        let own =
            |name: &str, value: &str| !is_routine_header(name, value) && !is_login(name, value);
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
            // Half of a link to the next page leads nowhere.
            let room = if line.starts_with("link:")
                || line.starts_with("location:")
                || is_address(&line)
            {
                budget
            } else {
                LINE_BYTES
            };
            list.extend(["\n  ", &clip(&line, room)])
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

/// Whether `line` is a header whose value is an address, as that of `Next-Page` is.
fn is_address(line: &str) -> bool {
    let value = line.split_once(": ").map_or("", |(_, value)| value);
    ["http://", "https://", "/"]
        .iter()
        .any(|it| value.starts_with(it))
        && !value.contains(' ')
}

fn body_summary(response: &Response, handle: &str) -> Result<String, SendError> {
    let Some(ending) = &response.ending else {
        return content_summary(response, handle);
    };
    if response.is_plain_http() {
        let content = content_summary(response, handle)?;
        return Ok(format!("\nFAILED: {ending}.{content}"));
    }
    let (sent, received) = (ending.sent, ending.received);
    let content = if response.has_messages() || !response.version.starts_with("HTTP") {
        log_summary(response, handle)?
    } else {
        content_summary(response, handle)?
    };
    let ending = ending.to_string();
    let ending = clip(&ending, 2 * LINE_BYTES);
    Ok(format!(
        "\nMessages: {sent} sent, {received} received; {ending}.{content}"
    ))
}

fn content_summary(response: &Response, handle: &str) -> Result<String, SendError> {
    let body = &response.body;
    if body.is_empty() {
        return Ok("\nNo body.".to_owned());
    }
    if body.is_binary()? {
        let digest = body
            .unmasked_sha256()?
            .filter(|_| body.len() == response.size)
            .map(|it| format!(" Its SHA-256 is {it}."));
        return Ok(format!(
            "\nThe body is binary.{}",
            digest.unwrap_or_default()
        ));
    }
    let minified = (body.len() <= MAX_MINIFIED_BYTES)
        .then(|| minified(body))
        .flatten();
    let whole = minified.as_ref().unwrap_or(body).slice(0, WHOLE_BYTES)?;
    if whole.end == whole.total {
        return Ok(format!("\nBody:\n{}", whole.text.trim_end()));
    }
    // A body that only starts like JSON has no outline, and its start still tells.
    let outline = body.outline(OUTLINE_BYTES).ok().flatten().or_else(|| {
        let is_xml = whole.text.trim_start().starts_with('<') && body.len() <= MAX_MINIFIED_BYTES;
        xml_outline(&is_xml.then(|| body.text())?.ok()?, OUTLINE_BYTES)
    });
    let outline = outline
        .map(|outline| format!("\nOutline: {outline}"))
        .unwrap_or_default();
    let start = clip(&whole.text, START_BYTES);
    Ok(format!(
        "{outline}\nBody, its start (more: read_response with handle {handle}):\n{start}"
    ))
}

/// JSON without its white space. Numbers keep their digits.
fn minified(body: &Body) -> Option<Body> {
    let text = body.text().ok()?;
    Some(Value::parse(&text).ok()?.json().ok()?.into_owned().into())
}
