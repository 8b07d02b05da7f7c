//! A turn, as a stream of events.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt};

use crate::{Ending, Event, lock};

/// What follows one message, as a [`Stream`] of [`Event`]s.
///
/// The turn advances only while it is polled. Dropping it stops it at once, in a reply, a call or
/// a question, and leaves the conversation ready for the next message.
#[must_use = "nothing happens until the turn's events are read"]
pub struct Turn<'a> {
    work: Option<BoxFuture<'a, ()>>,
    outbox: Outbox,
}

impl<'a> Turn<'a> {
    pub(super) fn new(outbox: Outbox, work: impl Future<Output = ()> + Send + 'a) -> Self {
        let work = Some(work.boxed());
        Self { work, outbox }
    }

    /// The next event, or `None` after [`Event::Ended`]. Safe to use in `select!`.
    pub async fn next(&mut self) -> Option<Event> {
        StreamExt::next(self).await
    }

    /// Stops the turn at once. Unlike dropping it, this lets you read the last events: a result
    /// for each open call, and the ending.
    pub fn stop(&mut self) {
        self.work = None;
    }

    /// Runs the turn to its end, and gives the model's [answer](crate::answer_in).
    pub async fn answer(mut self) -> Result<String, Ending> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            match event {
                Event::Ended { ending } if ending != Ending::Done => return Err(ending),
                event => events.push(event),
            }
        }
        Ok(crate::answer_in(&events))
    }
}

impl Stream for Turn<'_> {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        if self.outbox.is_empty()
            && let Some(work) = &mut self.work
            && work.poll_unpin(context).is_ready()
        {
            self.work = None;
        }
        match self.outbox.queue().pop_front() {
            None if self.work.is_some() => Poll::Pending,
            event => Poll::Ready(event),
        }
    }
}

impl fmt::Debug for Turn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}

/// The events that a turn's reader has yet to take.
#[derive(Clone, Default)]
pub(super) struct Outbox(Arc<Mutex<VecDeque<Event>>>);

impl Outbox {
    pub(super) fn push(&self, event: Event) {
        self.queue().push_back(event);
    }

    /// Waits until the reader has taken every event, and so has had the chance to stop the turn.
    /// It needs no waker, because the [`Turn`] polls its work again once the queue is empty; so
    /// await it in that work itself, never in a set of futures.
    pub(super) async fn taken(&self) {
        let poll = |_: &mut Context<'_>| {
            if self.is_empty() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        };
        std::future::poll_fn(poll).await;
    }

    fn is_empty(&self) -> bool {
        self.queue().is_empty()
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<Event>> {
        lock(&self.0)
    }
}
