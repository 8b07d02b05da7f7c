//! The one driver of all protocols that exchange messages on an open connection.
//!
//! A protocol opens the connection and wraps it in a [`Channel`]. [`Session::run`] then sends the
//! saved messages and the caller's, listens, keeps the log, and decides when to stop.

use std::collections::VecDeque;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};

use crate::effect::SendEffect;
use crate::exchange::{
    Close, CloseKind, Direction, EndCause, Ending, LogWriter, Message, Response,
};
use crate::lock;
use crate::send::SendError;
use crate::send::resolve::SendContext;
use crate::send::wire::{Arrival, Heard, Link, Listening};

/// The largest message. Each protocol refuses a larger one before it holds it.
pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_MESSAGES: u64 = 1_000_000;
const MAX_LOG_BYTES: u64 = 256 << 20;
/// No further message is queued while this much waits to be written.
const MAX_UNSENT_BYTES: usize = 256 << 10;
/// Reading pauses while this much waits for a caller who watches.
const MAX_UNSHOWN_BYTES: usize = 256 << 10;
/// How many messages are taken in a row before the timers and the input get a turn.
const MAX_BURST: usize = 512;
const MAX_CLOSING_TIME: Duration = Duration::from_secs(2);

/// An open connection, in the terms of messages.
pub(crate) trait Channel: Send {
    /// Takes a message to send, without waiting. It may add details for the log.
    fn queue(&mut self, message: &mut Message) -> Result<(), String>;

    /// How many bytes are queued and not yet written.
    fn unsent(&self) -> usize {
        0
    }

    /// Waits for what happens next, and meanwhile writes what is queued. The future is often
    /// dropped unfinished, which must lose nothing.
    fn next(&mut self) -> impl Future<Output = Incoming> + Send;

    /// Says that nothing more will be queued.
    fn end_input(&mut self) {}

    /// Whether the server has yet to acknowledge something.
    fn awaits_acks(&self) -> bool {
        false
    }

    /// Writes what is queued, and says goodbye. It is not waited for long.
    fn close(&mut self) -> impl Future<Output = ()> + Send;
}

/// What happened on a [`Channel`].
pub(crate) enum Incoming {
    Message(Message),
    /// All that was queued is written, or an acknowledgement came.
    Progress,
    End(EndCause),
}

/// A connection that has just opened.
pub(crate) struct Session<'a> {
    pub context: &'a SendContext,
    pub listening: &'a Listening,
    /// What the gate was asked. A caller's messages are asked about as sends to the same place.
    pub effect: SendEffect,
    /// The response without its body, with the time that connecting took.
    pub head: Response,
}

impl Session<'_> {
    /// Sends `saved` and listens. However that ends, the response has all that came until then.
    pub async fn run(
        self,
        channel: &mut impl Channel,
        saved: Vec<Message>,
    ) -> Result<Response, SendError> {
        let (context, link) = (self.context, self.context.live.as_deref());
        let request = &context.resolved.request;
        let is_judged = !request.assertions.is_empty()
            || !request.captures.is_empty()
            || context.resolved.has_scripts();
        let mut driver = Driver {
            listening: self.listening,
            link,
            patience: super::timeout(context),
            outlasts_log: link.is_some() && !context.engine.is_agent() && !is_judged,
            start: Instant::now(),
            log: LogWriter::default(),
            ending: Ending::new(EndCause::Finished),
            heard: Heard::default(),
            waiting: saved.into(),
            unshown: Vec::new(),
            unshown_bytes: 0,
        };
        if let Some(link) = link {
            link.opened(&self.head, Some(self.effect)).await;
        }
        let input = link.and_then(|link| lock(&link.input).take());
        let Err(cause) = driver.converse(channel, input).await;
        let time = self.head.time + driver.start.elapsed();
        let _ = timeout(MAX_CLOSING_TIME, channel.close()).await;
        if let Some(link) = link.filter(|_| !driver.unshown.is_empty()) {
            link.show(Arrival::Messages(driver.unshown)).await;
        }
        let log = driver.log.finish();
        let log = log.map_err(|error| SendError::Local(error.to_string()))?;
        let ending = Ending {
            cause,
            unsent: driver.waiting.len() as u64,
            ..driver.ending
        };
        let mut response = self.head.with_log(log, ending);
        response.time = time;
        Ok(response)
    }
}

/// The response of a server that did not accept the connection.
pub(crate) fn refused(head: Response, mut close: Close) -> Response {
    close.kind = CloseKind::Refused;
    head.with_log("[]\n".into(), Ending::new(EndCause::Closed(close)))
}

struct Driver<'a> {
    listening: &'a Listening,
    link: Option<&'a Link>,
    /// How long the server may take to read what is queued.
    patience: Duration,
    /// Whether listening goes on when the log is full: the user watches, and nothing needs it whole.
    outlasts_log: bool,
    start: Instant,
    log: LogWriter,
    ending: Ending,
    heard: Heard,
    /// Messages that are to be queued.
    waiting: VecDeque<Message>,
    /// Received messages that the caller has not got yet.
    unshown: Vec<Message>,
    unshown_bytes: usize,
}

impl Driver<'_> {
    /// Goes on until there is a cause to end.
    async fn converse(
        &mut self,
        channel: &mut impl Channel,
        mut input: Option<mpsc::Receiver<Vec<Message>>>,
    ) -> Result<std::convert::Infallible, EndCause> {
        let (link, limit) = (self.link, self.listening.limit);
        let (mut time_up, mut stall) = (pin!(sleep(limit)), pin!(sleep(self.patience)));
        let mut stopped = pin!(Link::stopped(link));
        let (mut has_input, mut is_listening, mut was_writing) = (true, false, false);
        let mut expects_acks = false;
        loop {
            expects_acks |= channel.awaits_acks();
            self.queue_waiting(channel)?;
            if has_input && input.is_none() && self.waiting.is_empty() {
                has_input = false;
                channel.end_input();
            }
            if !is_listening && !has_input && channel.unsent() == 0 {
                is_listening = true;
                time_up.as_mut().reset(Instant::now() + limit);
            }
            expects_acks |= channel.awaits_acks();
            if self.listening.after_acks && expects_acks && is_listening && !channel.awaits_acks() {
                return Err(EndCause::Stopped("all acknowledgements arrived".into()));
            }
            let has_room = self.unshown_bytes < MAX_UNSHOWN_BYTES;
            let is_writing = has_room && channel.unsent() > 0;
            if is_writing && !was_writing {
                stall.as_mut().reset(Instant::now() + self.patience);
            }
            was_writing = is_writing;
            let more = input.as_mut().filter(|_| self.waiting.is_empty());
            let watcher = link.filter(|_| !self.unshown.is_empty());
            tokio::select! {
                biased;
                () = &mut stopped => {
                    let cause = EndCause::Stopped("it was told to stop".into());
                    return Err(self.send_the_rest(channel, input).await.err().unwrap_or(cause));
                }
                () = &mut time_up, if is_listening => return Err(EndCause::TimeUp(limit)),
                () = &mut stall, if is_writing => return Err(self.stalled()),
                room = or_never(watcher.map(|link| link.arrivals.reserve())) => {
                    let messages = std::mem::take(&mut self.unshown);
                    self.unshown_bytes = 0;
                    if let Ok(room) = room {
                        room.send(Arrival::Messages(messages));
                    }
                }
                more = or_never(more.map(mpsc::Receiver::recv)) => match more {
                    Some(messages) => self.waiting = messages.into(),
                    None => input = None,
                },
                incoming = channel.next(), if has_room => {
                    self.take_burst(incoming, channel)?;
                    was_writing &= channel.unsent() > 0;
                    tokio::task::coop::consume_budget().await;
                }
            }
        }
    }

    /// A caller who sends and then stops expects those messages to go out.
    async fn send_the_rest(
        &mut self,
        channel: &mut impl Channel,
        input: Option<mpsc::Receiver<Vec<Message>>>,
    ) -> Result<(), EndCause> {
        if let Some(mut input) = input {
            input.close();
            (self.waiting).extend(std::iter::from_fn(|| input.try_recv().ok()).flatten());
        }
        let sending = async {
            loop {
                self.queue_waiting(channel)?;
                if self.waiting.is_empty() {
                    return Ok(());
                }
                match channel.next().await {
                    Incoming::End(cause) => return Err(cause),
                    Incoming::Message(mut it) => self.record(&mut it, Direction::Received)?,
                    Incoming::Progress => {}
                }
                tokio::task::coop::consume_budget().await;
            }
        };
        timeout(MAX_CLOSING_TIME, sending).await.unwrap_or(Ok(()))
    }

    fn queue_waiting(&mut self, channel: &mut impl Channel) -> Result<(), EndCause> {
        while channel.unsent() < MAX_UNSENT_BYTES
            && let Some(mut message) = self.waiting.pop_front()
        {
            if message.data.len() > MAX_MESSAGE_BYTES {
                return Err(too_large("a message to send"));
            }
            self.check_room()?;
            channel.queue(&mut message).map_err(EndCause::Failed)?;
            self.record(&mut message, Direction::Sent)?;
        }
        Ok(())
    }

    /// Takes `first`, and what else has arrived already.
    fn take_burst(&mut self, first: Incoming, channel: &mut impl Channel) -> Result<(), EndCause> {
        let (mut next, mut taken) = (Some(first), 0);
        while let Some(incoming) = next.take() {
            match incoming {
                Incoming::Message(message) => self.receive(message)?,
                Incoming::Progress => break,
                Incoming::End(cause) => return Err(cause),
            }
            taken += 1;
            if taken < MAX_BURST && self.unshown_bytes < MAX_UNSHOWN_BYTES {
                next = channel.next().now_or_never();
            }
        }
        Ok(())
    }

    fn receive(&mut self, mut message: Message) -> Result<(), EndCause> {
        self.check_room()?;
        self.record(&mut message, Direction::Received)?;
        let stop = self.listening.stop_at(&message, &mut self.heard);
        if self.link.is_some() {
            self.unshown_bytes += message.data.len() + size_of::<Message>();
            self.unshown.push(message);
        }
        stop.map_or(Ok(()), |why| Err(EndCause::Stopped(why)))
    }

    fn is_log_full(&self) -> bool {
        self.ending.sent + self.ending.received >= MAX_MESSAGES || self.log.size() >= MAX_LOG_BYTES
    }

    fn check_room(&self) -> Result<(), EndCause> {
        if self.outlasts_log || !self.is_log_full() {
            return Ok(());
        }
        Err(EndCause::Failed(
            "the log reached its limit of 1,000,000 messages or 256 MB; stop sooner with `stop-after-messages`, `stop-when` or `stream-limit`".into(),
        ))
    }

    fn record(&mut self, message: &mut Message, direction: Direction) -> Result<(), EndCause> {
        (message.direction, message.at) = (direction, self.start.elapsed());
        if self.is_log_full() {
            self.ending.left_out += 1;
        } else {
            let added = self.log.add(message);
            added.map_err(|error| EndCause::Failed(error.to_string()))?;
        }
        match direction {
            Direction::Sent => self.ending.sent += 1,
            Direction::Received => self.ending.received += 1,
        }
        Ok(())
    }

    fn stalled(&self) -> EndCause {
        EndCause::Failed(format!(
            "the server did not read what was sent within {} s; raise `timeout` if it needs longer",
            self.patience.as_secs_f64()
        ))
    }
}

/// The end of a connection on which `what` is past [`MAX_MESSAGE_BYTES`].
pub(crate) fn too_large(what: &str) -> EndCause {
    EndCause::Failed(format!("{what} is larger than the limit of 64 MB"))
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
