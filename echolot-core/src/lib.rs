//! The echolot workspace model and request engine.

pub mod body;
pub mod check;
pub mod effect;
pub mod exchange;
#[cfg(feature = "scripts")]
pub mod flow;
#[cfg(feature = "history")]
pub mod history;
pub mod home;
#[cfg(feature = "specs")]
pub mod import;
#[cfg(feature = "specs")]
pub mod mock;
pub mod reach;
pub mod run;
#[cfg(feature = "scripts")]
pub mod script;
pub mod secret;
pub mod send;
#[cfg(feature = "specs")]
pub mod spec;
pub mod template;
pub mod tool;
pub mod workspace;
