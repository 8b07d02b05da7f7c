//! One turn on the wire: send, retry, and decode the stream.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use url::Url;

use super::shown::ShownText;
use super::{Answer, Fault, Retries, Transport, sse};
use crate::wire::{Decoder, Object};
use crate::{Error, ErrorKind, Event, EventStream};

/// How long to wait for the end of a body after its last event, so the connection can be reused.
const LINGER: Duration = Duration::from_millis(100);
/// How many further requests one turn may take where the provider hands out continuation tokens.
const MAX_CONTINUATIONS: u32 = 32;

pub(crate) fn stream_turn(
    transport: Arc<Transport>,
    url: Url,
    body: Bytes,
    decoder: Box<dyn Decoder>,
) -> EventStream {
    let turn = Turn {
        retries: transport.retries(),
        transport,
        url,
        body,
        decoder_at_start: decoder.copy(),
        decoder,
        parser: sse::Parser::default(),
        heard: false,
        shown: ShownText::default(),
        continuations: 0,
        ready: VecDeque::new(),
    };
    let start = Stage::Send(Duration::ZERO);
    stream::unfold((turn, start), |(mut turn, mut stage)| async move {
        while turn.ready.is_empty() {
            stage = match stage {
                Stage::Send(wait) => turn.send(wait).await,
                Stage::Read(answer) => turn.read(answer).await,
                Stage::Over => return None,
            };
        }
        Some((turn.ready.pop_front()?, (turn, stage)))
    })
    .boxed()
}

enum Stage {
    /// After this wait.
    Send(Duration),
    Read(Box<Answer>),
    Over,
}

struct Turn {
    transport: Arc<Transport>,
    url: Url,
    body: Bytes,
    retries: Retries,
    /// The decoder as it was before the answer to `body`, for a retry.
    decoder_at_start: Box<dyn Decoder>,
    decoder: Box<dyn Decoder>,
    parser: sse::Parser,
    heard: bool,
    shown: ShownText,
    continuations: u32,
    ready: VecDeque<Result<Event, Error>>,
}

impl Turn {
    async fn send(&mut self, wait: Duration) -> Stage {
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        (self.parser, self.heard) = Default::default();
        let sent = self.transport.send(&self.url, Some(self.body.clone()));
        match sent.await {
            Ok(answer) => Stage::Read(Box::new(answer)),
            Err(fault) => self.fail(fault),
        }
    }

    async fn read(&mut self, mut answer: Box<Answer>) -> Stage {
        let next = match self.read_chunk(&mut answer).await {
            Ok(true) => return Stage::Read(answer),
            Ok(false) if !self.heard => Err(Fault::empty()),
            Ok(false) => self.finish(),
            Err(fault) => Err(fault),
        };
        next.unwrap_or_else(|mut fault| {
            fault.passing &= !answer.forbids_retry();
            self.fail(fault)
        })
    }

    /// Starts the request over, or from the provider's last checkpoint, if that may help. Calls come
    /// only with a whole turn, so none has run.
    fn fail(&mut self, mut fault: Fault) -> Stage {
        if self.continuations < MAX_CONTINUATIONS
            && let Some((fields, text_length)) = self.decoder.resume()
        {
            self.go_on_with(fields);
            self.shown.keep(text_length);
        }
        let wait = self.retries.next(&mut fault);
        let reason = self.transport.error(fault);
        let Some(wait) = wait else {
            self.ready.push_back(Err(reason));
            return Stage::Over;
        };
        self.decoder = self.decoder_at_start.copy();
        self.shown.rewind();
        self.ready.push_back(Ok(Event::Retrying {
            attempt: self.retries.made(),
            wait,
            reason,
        }));
        Stage::Send(wait)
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

    /// Ends the turn, unless the provider has more of it to give.
    fn finish(&mut self) -> Result<Stage, Fault> {
        if self.continuations < MAX_CONTINUATIONS
            && let Some(fields) = self.decoder.continuation()
        {
            self.go_on_with(fields);
            self.ready.extend(self.shown.settle().into_iter().map(Ok));
            return Ok(Stage::Send(Duration::ZERO));
        }
        let mut events = Vec::new();
        let reply = self.decoder.finish(&mut events)?;
        self.show(events);
        self.ready.extend(self.shown.settle().into_iter().map(Ok));
        self.ready.push_back(Ok(Event::Done(reply)));
        Ok(Stage::Over)
    }

    /// Makes the next request one for the rest of the turn, with retries of its own.
    fn go_on_with(&mut self, fields: Object) {
        let mut body: Object = serde_json::from_slice(&self.body).unwrap_or_default();
        body.merge(fields);
        self.body = body.json().into();
        self.continuations += 1;
        self.retries = self.transport.retries();
        self.decoder_at_start = self.decoder.copy();
    }

    fn show(&mut self, events: Vec<Event>) {
        for event in events {
            match event {
                Event::Text(text) => {
                    (self.ready).extend(self.shown.push(&text).into_iter().map(Ok))
                }
                Event::Reasoning(text) if text.is_empty() => {}
                event => self.ready.push_back(Ok(event)),
            }
        }
    }
}
