//! What went out and what came back, and values taken from it.

mod headers;
mod message;
mod selector;

pub use headers::{Header, Headers};
pub use message::{Response, SentRequest};
pub use selector::{Extracted, Selector};
