//! The providers that the user has set up on this machine, and the permission to use them.
//!
//! [`Accounts`] keeps the accounts and turns one into a provider. [`Consents`] remembers which
//! providers may be sent messages. Both live in a [`Home`](echolot_core::home::Home); keys do not.

mod account;
mod choice;
mod cli_agent;
mod consent;
mod discovery;
mod error;
mod headers;
mod keys;
mod store;

pub use account::{Account, AccountEdit, ApiAccount, Backend, KeyInput, KeySource};
pub use choice::{ChatBackend, Chosen};
pub use cli_agent::{CliAgent, CliKind};
pub use consent::{Consents, Permission, consent_question};
pub use discovery::Offer;
pub use error::AccountError;
pub use headers::{AccountHeader, HeaderEdit, HeaderValue};
pub use store::Accounts;
