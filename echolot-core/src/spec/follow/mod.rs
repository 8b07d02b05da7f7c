//! Requests made from a spec, and folders that follow it.

mod auth;
mod base_url;
mod conventions;
mod import;
mod lock;
mod naming;
mod pieces;
mod refresh;
mod request;
mod sync;

pub use import::Imported;
pub(super) use import::link;
pub(crate) use request::without_credentials;
pub use sync::{Applied, Difference, Drift, Followed, Step};
