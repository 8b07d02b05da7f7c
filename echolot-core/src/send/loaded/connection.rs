//! A send that its caller watches, and adds messages to, while it runs.

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use echolot_policy::Fingerprint;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{LoadedRequest, retries};
use crate::effect::{Effect, SendCause, SendEffect};
use crate::exchange::{EndCause, Ending, Headers, LogWriter, Message, PieceMasker, Response};
use crate::send::outcome::Exchange;
use crate::send::permit::Permit;
use crate::send::pipeline::SendHooks;
use crate::send::protocol::message_text;
use crate::send::render::{Filler, Inputs, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::wire::{Arrival, Link, LinkState, MessageCheck};
use crate::send::{SendError, evaluate, protocol};

/// How many batches of messages wait on either side.
const MAX_BATCHES: usize = 2;
/// An agent gets messages only after a pause this long, so that even the first bytes of a secret
/// which is spread over several are masked.
const PAUSE: Duration = Duration::from_millis(50);
const MAX_GATHERING_TIME: Duration = Duration::from_millis(500);
const MAX_GATHERED_BYTES: usize = 4 << 20;
/// How much of what an agent has got is searched again, for credentials that are repeated.
const MAX_EARLIER_BYTES: usize = 4 << 10;

/// A send that is under way. Dropping it ends the send, which is then not recorded.
pub struct Connection {
    context: SendContext,
    task: AbortOnDropHandle<Result<Arc<Exchange>, SendError>>,
    arrivals: mpsc::Receiver<Arrival>,
    stop: CancellationToken,
    attempts: Arc<AtomicUsize>,
    /// For an agent: messages, of which it has got the first `earlier`. The others are real.
    gathered: Vec<Message>,
    earlier: usize,
    pieces: PieceMasker,
    /// Why messages could not be masked, which stops the send.
    failure: Option<SendError>,
}

/// Sends messages on a [`Connection`]. The time for listening starts when the last clone is dropped.
#[derive(Clone)]
pub struct MessageSender {
    context: SendContext,
    input: mpsc::Sender<Vec<Message>>,
    state: watch::Receiver<LinkState>,
    check: MessageCheck,
}

impl LoadedRequest {
    /// The protocol of the request.
    pub fn protocol(&self) -> crate::workspace::Protocol {
        self.written().kind.protocol()
    }

    /// Starts the send in a task of its own, and lets the caller watch it and add messages. All
    /// else is as in [`send`](Self::send).
    pub fn open(&self) -> (Connection, MessageSender) {
        self.start(true)
    }

    /// Like [`open`](Self::open), for a caller who adds no messages.
    pub fn watch(&self) -> Connection {
        self.start(false).0
    }

    fn start(&self, has_sender: bool) -> (Connection, MessageSender) {
        let check = MessageCheck::default();
        let (shown, arrivals) = mpsc::channel(MAX_BATCHES);
        let (input, to_send) = mpsc::channel(MAX_BATCHES);
        let (opening, state) = watch::channel(LinkState::Connecting);
        let (stop, attempts) = (CancellationToken::new(), Arc::new(AtomicUsize::new(0)));
        let link = Arc::new(Link {
            arrivals: shown,
            input: Mutex::new(Some(to_send)),
            has_sender,
            check: check.clone(),
            state: opening,
            stop: stop.clone(),
        });
        let task = tokio::spawn(self.clone().send_linked(link, attempts.clone()));
        let context = self.context.clone();
        let sender = MessageSender {
            context: context.clone(),
            input,
            state,
            check,
        };
        let connection = Connection {
            pieces: PieceMasker::new(context.engine.redactor()),
            context,
            task: AbortOnDropHandle::new(task),
            arrivals,
            stop,
            attempts,
            gathered: Vec::new(),
            earlier: 0,
            failure: None,
        };
        (connection, sender)
    }

    async fn send_linked(
        self,
        link: Arc<Link>,
        attempts: Arc<AtomicUsize>,
    ) -> Result<Arc<Exchange>, SendError> {
        let hooks = SendHooks {
            live: Some(link.clone()),
            ..SendHooks::default()
        };
        let send = async {
            self.announce().await?;
            retries::send(&self.context, &hooks, &attempts, drop).await
        };
        let is_connecting = || matches!(*link.state.borrow(), LinkState::Connecting);
        tokio::select! {
            outcome = send => outcome,
            true = async { link.stop.cancelled().await; is_connecting() } => Err(SendError::Stopped),
        }
    }
}

impl Connection {
    /// Waits for what arrives next; `None` once the send is over. For an agent it is masked.
    /// Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Arrival> {
        let engine = &self.context.engine;
        let Some(redactor) = engine.view().cloned() else {
            return self.arrivals.recv().await;
        };
        let masked = loop {
            if self.gathered.len() > self.earlier {
                self.gather().await;
                break self.masked_messages().map(Arrival::Messages);
            }
            match self.arrivals.recv().await? {
                Arrival::Messages(messages) => self.gathered.extend(messages),
                Arrival::Opened(head) => {
                    evaluate::learn_secret_captures(&self.context, &head);
                    let head = head.masked(&redactor).map_err(SendError::from);
                    break head.map(|it| Arrival::Opened(Response::clone(&it).into()));
                }
                Arrival::Bytes(_) => {}
            }
        };
        let stop = |error| {
            self.failure = Some(error);
            self.stop.cancel();
        };
        masked.map_err(stop).ok()
    }

    async fn gather(&mut self) {
        let latest = Instant::now() + MAX_GATHERING_TIME;
        let mut size = 0;
        while size < MAX_GATHERED_BYTES
            && let until = latest.min(Instant::now() + PAUSE)
            && let Ok(Some(Arrival::Messages(more))) = timeout_at(until, self.arrivals.recv()).await
        {
            size += more
                .iter()
                .map(|it| it.data.len() + size_of::<Message>())
                .sum::<usize>();
            self.gathered.extend(more);
        }
    }

    fn masked_messages(&mut self) -> Result<Vec<Message>, SendError> {
        let new = &mut self.gathered[self.earlier..];
        evaluate::learn_secret_captures(&self.context, &response_of(new)?);
        self.pieces.mask(new);
        let masked = response_of(&self.gathered)?.masked(self.context.engine.redactor())?;
        let new = masked.messages().skip(self.earlier);
        let new = new.collect::<Result<_, _>>()?;

        let mut kept = 0;
        let first_kept = self.gathered.iter().rposition(|message| {
            kept += message.data.len().max(1);
            kept >= MAX_EARLIER_BYTES
        });
        self.gathered.drain(..first_kept.unwrap_or_default());
        self.earlier = self.gathered.len();
        Ok(new)
    }

    /// Ends the listening now. What has arrived is kept.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// How often the request has been sent, as its `retries` allow.
    pub fn attempts(&self) -> usize {
        self.attempts.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Waits for the end, and gives the exchange with its checks and captures. While a
    /// [`MessageSender`] is alive, only the server, a stop condition or [`stop`](Self::stop) ends it.
    pub async fn finish(self) -> Result<Arc<Exchange>, SendError> {
        drop(self.arrivals);
        let outcome = self.task.await;
        let outcome = outcome.map_err(|error| SendError::Local(error.to_string()))?;
        self.failure.map_or(outcome, Err)
    }
}

fn response_of(messages: &[Message]) -> Result<Response, SendError> {
    let log = LogWriter::log_of(messages).map_err(|error| SendError::Local(error.to_string()))?;
    let mut ending = Ending::new(EndCause::Finished);
    ending.received = messages.len() as u64;
    Ok(Response::new(200, Headers::new(), "".into()).with_log(log, ending))
}

impl MessageSender {
    /// Sends messages as they are, once the connection is open. For an agent, each is an unsafe
    /// send that the gate must admit.
    pub async fn send(&self, messages: Vec<Message>) -> Result<(), SendError> {
        let checked = messages.into_iter().map(|message| self.checked(message));
        let messages = checked.collect::<Result<_, _>>()?;
        if !self.context.engine.is_agent() {
            return self.queue(messages).await;
        }
        for message in messages {
            self.ask(&message, None).await?;
            self.queue(vec![message]).await?;
        }
        Ok(())
    }

    /// Like [`send`](Self::send), after filling in the `{{variables}}` of a text message and its event.
    pub async fn send_template(&self, mut message: Message) -> Result<(), SendError> {
        let inputs = {
            let mut context = self.context.clone();
            context.seed = rand::random();
            let scope = RequestScope::new(&context).written_by_agent(context.engine.is_agent());
            let mut filler = Filler::for_sending(&scope);
            message.event = filler.text("event", &message.event)?;
            if let Some(text) = message.as_text().filter(|_| !message.is_binary) {
                message.data = message_text::fill(&mut filler, "message", text)?.into();
            }
            scope.inputs()
        };
        let message = self.checked(message)?;
        self.ask(&message, Some(inputs)).await?;
        self.queue(vec![message]).await
    }

    /// The message as it would be sent, or what its protocol finds wrong with it.
    pub fn checked(&self, mut message: Message) -> Result<Message, SendError> {
        let checked = protocol::of(&self.context)?.check_message(&mut message);
        let checked = checked.and_then(|()| self.check.get().map_or(Ok(()), |it| it(&message)));
        checked.map(|()| message).map_err(SendError::Invalid)
    }

    async fn queue(&self, messages: Vec<Message>) -> Result<(), SendError> {
        self.opened().await?;
        let queued = self.input.send(messages).await;
        queued.map_err(|_| SendError::NotOpen)
    }

    async fn ask(&self, message: &Message, inputs: Option<Inputs>) -> Result<(), SendError> {
        let mut effect = SendEffect::clone(&*self.opened().await?);
        effect.sent.body = message_text::preview(std::slice::from_ref(message));
        let details = serde_json::Value::from(message.details.clone()).to_string();
        effect.definition = Fingerprint::of([
            effect.definition.to_string().as_bytes(),
            message.event.as_bytes(),
            &message.data,
            details.as_bytes(),
        ]);
        (effect.cause, effect.safe, effect.safe_at_known_endpoint) =
            (SendCause::Message, false, false);
        if let Some(inputs) = inputs {
            effect.secrets.extend(inputs.secrets);
            effect.values.extend(inputs.values);
        }
        let asked = Permit::ask(&self.context.engine, || Effect::Send(Box::new(effect)));
        asked.await.map(drop)
    }

    /// Waits until the connection is open, and gives what the gate was asked about it.
    async fn opened(&self) -> Result<Arc<SendEffect>, SendError> {
        let mut state = self.state.clone();
        let state = state.wait_for(|it| matches!(it, LinkState::Open(_))).await;
        match state.as_deref() {
            Ok(LinkState::Open(Some(effect))) if !self.input.is_closed() => Ok(effect.clone()),
            _ => Err(SendError::NotOpen),
        }
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}

impl fmt::Debug for MessageSender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MessageSender").finish_non_exhaustive()
    }
}
