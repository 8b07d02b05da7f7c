//! The type of all that is stored in a conversation or given to a model.
//!
//! A model is asked with [`ask`], about what has passed a redactor:
//!
//! ```
//! # use echolot_agent::{core::secret::Redactor, masked::*, providers::*};
//! fn send(model: &dyn Provider, text: &str, redactor: &Redactor) -> EventStream {
//!     let messages = Masked::new(vec![Message::user(text)], redactor);
//!     ask(model, Masked::fixed(""), &[], messages.as_ref().map(Vec::as_slice))
//! }
//! ```
//!
//! It does not take other text:
//!
//! ```compile_fail,E0308
//! # use echolot_agent::{masked::*, providers::*};
//! fn send(model: &dyn Provider, text: &str) -> EventStream {
//!     ask(model, Masked::fixed(""), &[], &[Message::user(text)])
//! }
//! ```
//!
//! A conversation's record is a [`Masked`] value, which grows only by others:
//!
//! ```
//! # use echolot_agent::{core::secret::Redactor, masked::*, providers::*};
//! fn store(record: &mut Masked<Vec<Message>>, text: &str, redactor: &Redactor) {
//!     record.add(Masked::new(Message::user(text), redactor), Vec::push);
//! }
//! ```
//!
//! ```compile_fail,E0596
//! # use echolot_agent::{masked::*, providers::*};
//! fn store(record: &mut Masked<Vec<Message>>, text: &str) {
//!     record.push(Message::user(text));
//! }
//! ```
//!
//! Text cannot be slipped in by a closure, or wrapped by hand:
//!
//! ```compile_fail,E0308
//! # use echolot_agent::{masked::*, providers::*};
//! fn wrap(text: &str) -> Masked<Message> {
//!     Masked::fixed("").map(|_| Message::user(text))
//! }
//! ```
//!
//! ```compile_fail,E0423
//! # use echolot_agent::{masked::*, providers::*};
//! fn wrap(text: &str) -> Masked<Message> {
//!     Masked(Message::user(text))
//! }
//! ```

use echolot_core::secret::{Redacted, Redactor};
use echolot_providers::{EventStream, Message, Provider, Request, ToolSpec};

/// A value whose texts can be masked.
pub trait Mask {
    /// Replaces each text with its [`Redacted`] form, and says whether any changed.
    fn mask(&mut self, redactor: &Redactor) -> bool;
}

/// A value whose texts have passed a redactor, or are part of the program. It is changed only by
/// plain functions, which unlike closures cannot bring other text along.
#[derive(Debug, Clone, Copy)]
pub struct Masked<T>(T);

impl<T: Mask> Masked<T> {
    pub fn new(mut value: T, redactor: &Redactor) -> Self {
        value.mask(redactor);
        Self(value)
    }

    /// Masks what `redactor` has learned since, and says whether there was any.
    pub fn mask_again(&mut self, redactor: &Redactor) -> bool {
        self.0.mask(redactor)
    }
}

impl<T: ?Sized> Masked<&'static T> {
    /// Text that is part of the program.
    pub fn fixed(value: &'static T) -> Self {
        Self(value)
    }
}

impl<T> Masked<T> {
    pub fn as_ref(&self) -> Masked<&T> {
        Masked(&self.0)
    }

    pub fn map<U>(self, change: fn(T) -> U) -> Masked<U> {
        Masked(change(self.0))
    }

    pub fn add<U>(&mut self, part: Masked<U>, how: fn(&mut T, U)) {
        how(&mut self.0, part.0);
    }

    pub fn into_inner(self) -> T {
        self.0
    }
}

impl From<Redacted> for Masked<String> {
    fn from(text: Redacted) -> Self {
        Self(text.into())
    }
}

impl<T> std::ops::Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Asks a model for one reply. Nothing outside this module does.
pub fn ask(
    model: &dyn Provider,
    Masked(instructions): Masked<&str>,
    tools: &[ToolSpec],
    Masked(messages): Masked<&[Message]>,
) -> EventStream {
    model.stream(Request {
        instructions,
        tools,
        messages,
    })
}

/// Like [`ask`], without instructions, and waits for all of the reply.
#[cfg(feature = "mcp")]
pub(crate) async fn ask_whole(
    model: &dyn Provider,
    tools: &[ToolSpec],
    Masked(messages): Masked<&[Message]>,
) -> Result<echolot_providers::Reply, echolot_providers::Error> {
    model
        .reply(Request {
            instructions: "",
            tools,
            messages,
        })
        .await
}
