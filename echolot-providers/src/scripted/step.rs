//! One turn of a script.

use std::fmt::Display;
use std::sync::Arc;

use tokio::sync::watch;

use crate::{Error, ErrorKind, Event, RawTurn, Stop, Usage};

/// What a [`Scripted`](crate::Scripted) model does for one request, in the order it is built.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Step {
    pub(super) parts: Vec<Part>,
    pub(super) stop: Option<Stop>,
    pub(super) usage: Option<Usage>,
    pub(super) raw: Option<RawTurn>,
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    Event(Event),
    Call { name: String, arguments: String },
    Pause(Pause),
    Fail(Error),
}

impl Step {
    /// A turn with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Streams a piece of text.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.emit(Event::Text(text.into()))
    }

    /// Calls a tool. `arguments` is JSON text, or a `serde_json::Value`.
    pub fn call(self, name: impl Into<String>, arguments: impl Display) -> Self {
        self.part(Part::Call {
            name: name.into(),
            arguments: arguments.to_string(),
        })
    }

    /// Streams any event, such as reasoning or a retry.
    pub fn emit(self, event: Event) -> Self {
        self.part(Part::Event(event))
    }

    /// Holds the stream here until `pause` is released.
    pub fn pause(self, pause: &Pause) -> Self {
        self.part(Part::Pause(pause.clone()))
    }

    /// Ends the stream here with an error.
    pub fn fail(self, kind: ErrorKind, detail: impl Into<String>) -> Self {
        self.part(Part::Fail(Error::new(super::LABEL, kind, detail)))
    }

    /// Stops for another reason than [`Stop::Finished`].
    pub fn stop(mut self, stop: Stop) -> Self {
        self.stop = Some(stop);
        self
    }

    /// Reports this usage; without it, usage is unknown.
    pub fn usage(mut self, usage: Usage) -> Self {
        self.usage = Some(usage);
        self
    }

    /// Gives the turn provider blocks, as signed reasoning would.
    pub fn raw(mut self, json: impl Display) -> Self {
        self.raw = Some(RawTurn {
            provider: super::PROVIDER.into(),
            model: super::MODEL.into(),
            json: json.to_string(),
        });
        self
    }

    fn part(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }
}

/// A point in a scripted stream where it waits for the test.
#[derive(Debug, Clone, Default)]
pub struct Pause {
    reached: Arc<watch::Sender<bool>>,
    released: Arc<watch::Sender<bool>>,
}

impl Pause {
    /// A pause that nothing has reached yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits until a stream has come to this pause.
    pub async fn reached(&self) {
        raised(&self.reached).await;
    }

    /// Whether a stream has come to this pause.
    pub fn is_reached(&self) -> bool {
        *self.reached.borrow()
    }

    /// Lets the stream go on.
    pub fn release(&self) {
        self.released.send_replace(true);
    }

    pub(super) async fn hold(&self) {
        self.reached.send_replace(true);
        raised(&self.released).await;
    }
}

async fn raised(flag: &watch::Sender<bool>) {
    // Waiting fails only once the sender is gone, and it is borrowed here.
    let _ = flag.subscribe().wait_for(|raised| *raised).await;
}
