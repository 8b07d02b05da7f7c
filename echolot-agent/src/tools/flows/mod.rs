//! The toolsets `flows` and `flow-editing`.

mod editing;
mod running;

pub(super) use editing::tools as editing_tools;
pub(super) use running::offered_tools;
