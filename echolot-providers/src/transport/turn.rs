//! One turn on the wire: send, retry, and decode the stream.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use url::Url;

use super::{Answer, Fault, Transport, sse};
use crate::wire::{Decoder, Object};
use crate::{Error, ErrorKind, Event, EventStream};

/// How long to wait for the end of a body after its last event, so the connection can be reused.
const LINGER: Duration = Duration::from_millis(100);

pub(crate) fn stream_turn(
    transport: Arc<Transport>,
    url: Url,
    body: Bytes,
    decoder: Box<dyn Decoder>,
) -> EventStream {
    let turn = Turn {
        transport,
        url,
        body,
        decoder,
        parser: sse::Parser::default(),
        heard: false,
        ready: VecDeque::new(),
    };
    let start = Stage::Send {
        attempt: 1,
        wait: Duration::ZERO,
    };
    stream::unfold((turn, start), |(mut turn, mut stage)| async move {
        while turn.ready.is_empty() {
            stage = match stage {
                Stage::Send { attempt, wait } => turn.send(attempt, wait).await,
                Stage::Read(answer) => turn.read(answer).await,
                Stage::Over => return None,
            };
        }
        Some((turn.ready.pop_front()?, (turn, stage)))
    })
    .boxed()
}

enum Stage {
    Send { attempt: u32, wait: Duration },
    Read(Box<Answer>),
    Over,
}

struct Turn {
    transport: Arc<Transport>,
    url: Url,
    body: Bytes,
    decoder: Box<dyn Decoder>,
    parser: sse::Parser,
    heard: bool,
    ready: VecDeque<Result<Event, Error>>,
}

impl Turn {
    async fn send(&mut self, attempt: u32, wait: Duration) -> Stage {
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        let sent = self.transport.send(&self.url, Some(self.body.clone()));
        let fault = match sent.await {
            Ok(answer) => return Stage::Read(Box::new(answer)),
            Err(fault) => fault,
        };
        match self.transport.retry_wait(fault, attempt) {
            Ok((wait, reason)) => {
                self.ready.push_back(Ok(Event::Retrying {
                    attempt,
                    wait,
                    reason,
                }));
                let attempt = attempt + 1;
                Stage::Send { attempt, wait }
            }
            Err(error) => {
                self.ready.push_back(Err(error));
                Stage::Over
            }
        }
    }

    /// Once an answer has begun, a failure ends the turn: part of it may have been shown.
    async fn read(&mut self, mut answer: Box<Answer>) -> Stage {
        let last = match self.read_chunk(&mut answer).await {
            Ok(true) => return Stage::Read(answer),
            Ok(false) if !self.heard => Err(crate::wire::likely_overflow()),
            Ok(false) => self.finish(),
            Err(fault) => Err(fault),
        };
        let last = last.map_err(|fault| self.transport.error(fault));
        self.ready.push_back(last);
        Stage::Over
    }

    /// Whether more is to come.
    async fn read_chunk(&mut self, answer: &mut Answer) -> Result<bool, Fault> {
        let Some(chunk) = answer.chunk().await? else {
            if let Some(data) = self.parser.finish() {
                self.decode(&data)?;
            }
            return Ok(false);
        };
        for data in self.parser.push(&chunk) {
            if data.trim() == "[DONE]" || self.decode(&data)? {
                let drained = async { while let Ok(Some(_)) = answer.chunk().await {} };
                let _ = tokio::time::timeout(LINGER, drained).await;
                self.decoder.closed();
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether this was the last event.
    fn decode(&mut self, data: &str) -> Result<bool, Fault> {
        let first = !std::mem::replace(&mut self.heard, true);
        let event: Object = match serde_json::from_str(data) {
            Ok(event) => event,
            Err(_) if data.trim() == "[DONE]" => {
                self.decoder.closed();
                return Ok(true);
            }
            Err(_) if first && data.trim_start().starts_with('<') => {
                let detail = "it is a web page; check the address";
                return Err(Fault::new(ErrorKind::Protocol, detail));
            }
            Err(_) if data.contains("\"error\"") => return Err(Fault::from_body(None, data)),
            // A broken object may be a lost piece of a call; anything else is a keep-alive.
            Err(_) if data.trim_start().starts_with('{') => return Err(Fault::broke_off()),
            Err(_) => return Ok(false),
        };
        if event.has("error") || event.text("type") == "error" {
            return Err(Fault::from_body(None, data));
        }
        let mut events = Vec::new();
        let last = self.decoder.event(event, &mut events);
        self.show(events);
        last
    }

    fn finish(&mut self) -> Result<Event, Fault> {
        let mut events = Vec::new();
        let reply = self.decoder.finish(&mut events)?;
        self.show(events);
        Ok(Event::Done(reply))
    }

    fn show(&mut self, events: Vec<Event>) {
        let blank =
            |event: &Event| matches!(event, Event::Text(t) | Event::Reasoning(t) if t.is_empty());
        (self.ready).extend(events.into_iter().filter(|event| !blank(event)).map(Ok));
    }
}
