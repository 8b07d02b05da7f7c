//! A body of no stated length, which may turn out to be a stream.
//!
//! Most such bodies end at once. One that is still open after a moment is a stream if it is made
//! of JSON lines or is plain text. A caller who watches is then shown it as it arrives.

use std::io::{self, Read, Write};
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::io::AsyncBufReadExt;
use tokio::time::{Instant, timeout_at};

use super::receive::{BodyStream, Receiving};
use super::{Arrival, Heard, Link};
use crate::body::BodyError;
use crate::exchange::{Direction, EndCause, Ending, Headers, LogWriter, Message, Response};
use crate::network::{Event, Splitter};

/// A body that is open for this long may be a stream, and a silence this long is a pause in it.
const MOMENT: Duration = Duration::from_millis(250);
/// How much of a body is held back until it is known whether it is a stream.
const MAX_HELD_BYTES: usize = 1 << 20;
/// The ends of the media types of JSON lines.
const JSON_LINES: [&str; 6] = [
    "ndjson",
    "jsonl",
    "jsonlines",
    "json-seq",
    "stream+json",
    "json-stream",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Undecided,
    Events,
    JsonLines,
    /// Text, or anything that the request has asked to listen to.
    OtherStream,
    NoStream,
}

/// Why a stream was not read to its end.
pub(super) enum Cut {
    /// The time for listening was over.
    Limit,
    /// The time for the whole exchange was over.
    Timeout,
}

pub(super) struct Stream<'a> {
    how: &'a Receiving<'a>,
    head: &'a Response,
    kind: Kind,
    /// What has arrived and is not shown yet.
    held: Vec<u8>,
    /// Splits what a watcher is shown, once that has begun.
    shown: Option<Splitter>,
    start: Instant,
    has_ended: bool,
}

fn media_type(headers: &Headers) -> String {
    let kind = headers.get("content-type").unwrap_or_default();
    let essence = kind.split(';').next().unwrap_or_default();
    essence.trim().to_ascii_lowercase()
}

pub(super) fn has_events(headers: &Headers) -> bool {
    let start = headers.get("content-type").and_then(|kind| kind.get(..17));
    start.is_some_and(|kind| kind.eq_ignore_ascii_case("text/event-stream"))
}

fn splitter(headers: &Headers) -> Splitter {
    if has_events(headers) {
        Splitter::of_events()
    } else {
        Splitter::of_lines()
    }
}

/// Whether the body is a series of answers: events, lines or parts.
pub(crate) fn is_in_pieces(response: &Response) -> bool {
    let headers = &response.headers;
    response.has_lines || has_events(headers) || media_type(headers).starts_with("multipart/")
}

fn received((event, data): Event, at: Duration) -> Message {
    let mut message = Message::text(data).on(event);
    (message.direction, message.at) = (Direction::Received, at);
    message
}

/// Gives `each` the messages that `bytes` complete.
fn split(
    splitter: &mut Splitter,
    mut bytes: &[u8],
    mut each: impl FnMut(Event) -> io::Result<()>,
) -> io::Result<()> {
    while !bytes.is_empty() {
        let (taken, event) = splitter.take(bytes)?;
        bytes = &bytes[taken..];
        event.map(&mut each).transpose()?;
    }
    Ok(())
}

impl<'a> Stream<'a> {
    pub fn new(how: &'a Receiving<'a>, head: &'a Response) -> Self {
        let kind = match media_type(&head.headers) {
            _ if has_events(&head.headers) => Kind::Events,
            kind if JSON_LINES.iter().any(|end| kind.ends_with(end)) => Kind::JsonLines,
            _ => Kind::Undecided,
        };
        Self {
            how,
            head,
            kind,
            held: Vec::new(),
            shown: None,
            start: Instant::now(),
            has_ended: false,
        }
    }

    /// Whether what has arrived is worth keeping without the rest.
    pub fn is_stream(&self) -> bool {
        !matches!(self.kind, Kind::Undecided | Kind::NoStream)
    }

    /// Whether it is a stream of which more might have come.
    pub fn is_cut_off(&self) -> bool {
        self.is_stream() && !self.has_ended
    }

    /// Whether its lines are messages.
    pub fn has_lines(&self) -> bool {
        matches!(self.kind, Kind::Events | Kind::JsonLines)
    }

    /// When reading ends, and why. Unless a limit was asked for, JSON lines that are flowing may
    /// be an export, which is not cut short before it pauses.
    pub fn end(&self, is_paused: bool) -> (Instant, Cut) {
        let (listening, deadline) = (self.how.listening, self.how.deadline);
        let limit = self.start + listening.limit;
        match self.kind {
            _ if listening.is_asked_for => (limit, Cut::Limit),
            Kind::Events => (limit, Cut::Limit),
            Kind::JsonLines if is_paused && limit < deadline => (limit, Cut::Limit),
            _ => (deadline, Cut::Timeout),
        }
    }

    /// Copies `source` to `sink` until it ends, a stop condition is met, or the time is over.
    pub async fn read(
        &mut self,
        mut source: BodyStream<'_>,
        sink: &mut (impl Write + Send),
    ) -> io::Result<Option<Cut>> {
        let listening = self.how.listening;
        let is_split = listening.has_conditions() || self.kind == Kind::Events;
        let mut messages = is_split.then(|| splitter(&self.head.headers));
        let (mut heard, mut is_paused) = (Heard::default(), false);
        loop {
            self.look().await?;
            let (now, (end, cut)) = (Instant::now(), self.end(is_paused));
            if now >= end {
                if self.kind == Kind::Undecided {
                    self.kind = self.kind_so_far(true);
                }
                return Ok(Some(cut));
            }
            let until = if is_paused {
                end
            } else {
                end.min(now + MOMENT)
            };
            let bytes = tokio::select! {
                biased;
                () = Link::stopped(self.how.link) => return Ok(None),
                bytes = timeout_at(until, source.fill_buf()) => bytes,
            };
            let Ok(bytes) = bytes else {
                is_paused |= until < end;
                continue;
            };
            let (bytes, mut taken) = (bytes?, 0);
            self.has_ended = bytes.is_empty();
            let mut is_done = self.has_ended;
            while !is_done && taken < bytes.len() {
                let Some(messages) = &mut messages else {
                    taken = bytes.len();
                    break;
                };
                let (length, event) = messages.take(&bytes[taken..])?;
                taken += length;
                let message = event.map(|it| received(it, Duration::ZERO));
                is_done = message.is_some_and(|it| listening.stop_at(&it, &mut heard).is_some());
            }
            sink.write_all(&bytes[..taken])?;
            if self.kind == Kind::Undecided || self.watcher().is_some() {
                self.held.extend_from_slice(&bytes[..taken]);
            }
            source.consume(taken);
            if is_done {
                return self.show_last(taken > 0).await.map(|()| None);
            }
            is_paused = false;
            // A decoder can produce output for long without waiting; other tasks must get a turn.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn watcher(&self) -> Option<&'a Link> {
        (self.how.link).filter(|_| self.is_stream() && self.head.status.is_success())
    }

    /// Decides whether it is a stream, if that is due, and shows a watcher what has arrived.
    async fn look(&mut self) -> io::Result<()> {
        let is_full = self.held.len() >= MAX_HELD_BYTES;
        if self.kind == Kind::Undecided && (is_full || self.start.elapsed() >= MOMENT) {
            self.kind = self.kind_so_far(is_full);
        }
        let Some(link) = self.watcher() else {
            if self.kind != Kind::Undecided {
                self.held = Vec::new();
            }
            return Ok(());
        };
        if self.shown.is_none() {
            link.opened(self.head, None).await;
        }
        let splitter = (self.shown).get_or_insert_with(|| splitter(&self.head.headers));
        let (bytes, at) = (std::mem::take(&mut self.held), self.start.elapsed());
        let mut messages = Vec::new();
        if self.kind != Kind::OtherStream {
            split(splitter, &bytes, |event| {
                messages.push(received(event, at));
                Ok(())
            })?;
        }
        if !bytes.is_empty() && self.how.listening.view.is_none() {
            link.show(Arrival::Bytes(bytes.into())).await;
        }
        if !messages.is_empty() {
            link.show(Arrival::Messages(messages)).await;
        }
        Ok(())
    }

    /// A body that ends before any of it was shown is not shown as a stream, unless a stop
    /// condition ended it.
    async fn show_last(&mut self, was_stopped: bool) -> io::Result<()> {
        if was_stopped && self.kind == Kind::Undecided {
            self.kind = self.kind_so_far(true);
        } else if self.shown.is_none() && !was_stopped {
            return Ok(());
        }
        self.look().await?;
        let lines = self.shown.as_mut().filter(|_| self.kind == Kind::JsonLines);
        if let Some((last, link)) = lines.and_then(Splitter::end_line).zip(self.watcher()) {
            let last = received(last, self.start.elapsed());
            link.show(Arrival::Messages(vec![last])).await;
        }
        Ok(())
    }

    fn kind_so_far(&self, is_full: bool) -> Kind {
        let start = self.held.trim_ascii_start();
        let first_line = memchr::memchr(b'\n', start).map(|end| &start[..end]);
        let kind = media_type(&self.head.headers);
        let is_document = ["json", "xml", "html"].iter().any(|it| kind.ends_with(it));
        let is_utf8 =
            (self.head.headers.charset()).is_none_or(|it| it.eq_ignore_ascii_case("utf-8"));
        let is_text = || {
            let is_whole_or_cut = str::from_utf8(start)
                .err()
                .is_none_or(|it| it.error_len().is_none());
            is_utf8 && is_whole_or_cut && !start.contains(&0)
        };
        match (start.first(), first_line) {
            (None, _) if !is_full => Kind::Undecided,
            (Some(b'{' | b'['), Some(line))
                if serde_json::from_slice::<IgnoredAny>(line).is_ok() =>
            {
                Kind::JsonLines
            }
            (Some(b'{'), None) if !is_full => Kind::Undecided,
            _ if self.how.listening.is_asked_for || !is_document && is_text() => Kind::OtherStream,
            _ => Kind::NoStream,
        }
    }
}

/// An HTTP response with its events, or else its lines, as a log of messages. Any other response
/// is one already.
pub(crate) fn as_messages(response: &Response) -> Result<Option<Response>, BodyError> {
    if !response.is_plain_http() {
        return Ok(None);
    }
    let (mut log, mut splitter) = (LogWriter::default(), splitter(&response.headers));
    let mut ending = Ending::new(EndCause::Finished);
    let mut add = |event| {
        ending.received += 1;
        log.add(&received(event, Duration::ZERO))
    };
    let (mut reader, mut piece) = (response.body.reader(), vec![0; 64 << 10]);
    while let length @ 1.. = reader.read(&mut piece)? {
        split(&mut splitter, &piece[..length], &mut add)?;
    }
    let is_whole = response.stream_cut_at.is_none() && response.ending.is_none();
    if is_whole && !has_events(&response.headers) {
        splitter.end_line().map(&mut add).transpose()?;
    }
    if let Some(limit) = response.stream_cut_at {
        ending.cause = EndCause::TimeUp(limit);
    } else if let Some(own) = &response.ending {
        ending.cause = own.cause.clone();
    }
    Ok(Some(response.clone().with_log(log.finish()?, ending)))
}
