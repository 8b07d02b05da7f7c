//! Carrying out a plan.

mod announce;
mod blocks;
mod files;
mod frame;
mod inputs;
mod people;
mod recorder;
mod report;
mod requests;
mod secrets;
mod start;
mod text;
mod variables;

pub(super) use inputs::default_of;
pub use people::{Field, Form, Notice, Person};
pub use start::{Finished, Limits, Run, Tools};
pub(super) use text::Amount;
pub(super) use variables::NO_GLOBALS;

use crate::lock;
