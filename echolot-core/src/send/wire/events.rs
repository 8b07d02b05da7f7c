//! Listening to an event stream until a stop condition is met. The body is the text received.

use std::io::{self, Write};
use std::time::Duration;

use super::receive::BodyStream;
use crate::body::Body;
use crate::exchange::{Headers, Response, Selector, extract};
use crate::network::next_event;
use crate::secret::Redactor;

/// When to stop listening.
#[derive(Clone)]
pub(crate) struct Listening {
    pub limit: Duration,
    /// Whether the request itself sets the limit, which then ends any body of no stated length.
    pub is_asked_for: bool,
    pub after_messages: Option<u64>,
    /// A JSONPath that must find a value in a message, and the text that it must equal, if any.
    pub when: Option<(Selector, Option<String>)>,
    /// The event that the conditions look at; empty for all.
    pub on: String,
    /// Present when an agent listens: conditions then look at masked messages.
    pub view: Option<Redactor>,
}

impl Listening {
    pub(super) async fn read(
        &self,
        mut source: BodyStream<'_>,
        log: &mut (impl Write + Send),
    ) -> io::Result<()> {
        let mut count = 0;
        while let Some((event, data)) = next_event(&mut source, log).await? {
            if self.on.is_empty() || self.on == event {
                count += 1;
                if self.after_messages.is_some_and(|most| count >= most) || self.stops_at(data) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn stops_at(&self, data: String) -> bool {
        let Some((selector, expected)) = &self.when else {
            return false;
        };
        let message = Response::new(200, Headers::new(), Body::from(data));
        // A message that is not JSON has no value at the path.
        let found = extract(&message, selector, self.view.as_ref()).ok();
        found.is_some_and(|found| {
            expected
                .as_ref()
                .is_none_or(|expected| !found.secret && found.text == *expected)
        })
    }
}
