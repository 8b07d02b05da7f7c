//! Streaming language-model providers with tool calls.
//!
//! A [`Provider`] answers a [`Request`] (instructions, tools, conversation) with a stream of
//! [`Event`]s that ends in a [`Reply`]. Running the tools is the caller's part. [`Scripted`] plays
//! a script in place of a model, so this example needs no key:
//!
//! ```
//! use echolot_providers::{Message, Provider, Request, Scripted, ToolResult};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), echolot_providers::Error> {
//! let model = Scripted::new().call("get_time", "{}").say("It is noon.");
//! let mut messages = vec![Message::user("What time is it?")];
//! let answer = loop {
//!     let request = Request { messages: &messages, ..Request::default() };
//!     let turn = model.reply(request).await?.turn;
//!     if turn.calls.is_empty() {
//!         break turn.text;
//!     }
//!     let results = turn.calls.iter().map(|call| ToolResult::ok(call, "12:00")).collect();
//!     messages.extend([Message::Assistant(turn), Message::Results { results }]);
//! };
//! assert_eq!(answer, "It is noon.");
//! assert_eq!(model.last_request().last_result(), "12:00");
//! # Ok(())
//! # }
//! ```
//!
//! [`Anthropic`], [`OpenAi`], [`Gemini`] and [`Compatible`] reach real models. Each is made from a
//! [`Config`], and needs a tokio runtime.

mod adapters;
mod catalog;
mod client;
mod config;
#[cfg(feature = "embedded")]
pub mod embedded;
mod error;
mod event;
mod message;
mod price;
mod provider;
mod recommend;
mod scripted;
mod transport;
mod wire;

pub use adapters::{Anthropic, Compatible, Gemini, OpenAi};
pub use catalog::Catalog;
pub use config::{Config, Effort, Kind, UnknownName};
pub use error::{Error, ErrorKind};
pub use event::{Event, EventStream, Reply, Stop, Usage};
pub use message::{Message, RawTurn, Request, ToolCall, ToolResult, ToolSpec, Turn};
pub use price::Price;
pub use provider::{Destination, Identity, Model, Provider, Window};
pub use scripted::{Pause, Recorded, Scripted, Step};
