//! The gate between an agent and its effects.
//!
//! A [`SessionGate`] holds one session's rules, session answers and limits, and makes a
//! [`CallGate`] for each tool call. What the rules leave open goes to an [`Approver`] as a
//! [`Question`]. [`Trust`] is what the user has trusted on this machine, and the [`Journal`] is
//! what agents changed, kept so that it can be undone.

mod answer;
mod approver;
mod call;
mod caller;
mod flow;
mod identity;
mod journal;
mod journal_content;
mod judge;
mod knowledge;
mod outlook;
mod person;
mod preview;
mod question;
mod queue;
mod refusal;
mod remarks;
mod session;
mod trust;
mod undo;
mod untrusted;

pub use answer::{Choice, answer_letter, is_yes};
pub use approver::{Answer, Approver, OpenQuestion, channel};
pub use call::CallGate;
#[cfg(feature = "mcp")]
pub(crate) use caller::Caller;
pub use journal::{Journal, JournalTurn};
pub use knowledge::{HostEntry, HostStatus};
pub use question::{Explained, Preview, PreviewKind, Question, Waiting};
pub use remarks::agents_code;
pub use session::{GateOptions, SessionGate, read_policy_file};
pub use trust::{Allowance, Trust};
pub use undo::Undone;
pub use untrusted::Untrusted;

use crate::lock;
