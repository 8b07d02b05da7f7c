//! What no agent may write, whatever the rules allow and whatever the user approves.
//!
//! [`check`] looks at a change set's files before and after, not at the tool that made it, so a
//! custom tool, an import and a flow are held to the same limits as the built-in tools.

mod programs;
mod rules;
mod user_only;

pub use programs::obeyed_files;
pub(crate) use programs::{is_code, refuse_obeyed};
pub use rules::check;
pub(crate) use rules::check_sparing;
