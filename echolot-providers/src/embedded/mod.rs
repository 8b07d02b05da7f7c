//! A small model that runs in this process, on the processor.
//!
//! [`Embedded::download`] or [`Embedded::import`] quantizes a model once into a single file. From
//! then on [`Embedded`] is a [`Provider`](crate::Provider) that uses no network. It writes short
//! texts and calls no tools.

mod file;
mod hub;
mod llama;
mod provider;
mod setup;
mod worker;

pub use hub::{ModelSource, SourceFile};
pub use provider::Embedded;
pub use setup::{Progress, SetupError, Stage};
