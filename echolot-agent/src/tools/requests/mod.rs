//! The `requests` toolset.

mod checks;
#[cfg(feature = "scripts")]
mod code;
mod fields;
mod get;
mod list;
mod protocols;
mod read;
mod remarks;
mod run;
mod save;
mod send;

#[cfg(feature = "scripts")]
pub(crate) use code::{CodeArgs, OpenRequest, RunCode};
use echolot_core::tool::AnyTool;
#[cfg(feature = "specs")]
pub(super) use fields::auth_for;
pub(super) use fields::given;
pub(crate) use list::item_line;
#[cfg(feature = "scripts")]
pub(crate) use send::auth_advice;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        list::ListRequests.into(),
        get::GetRequest.into(),
        send::SendRequest.into(),
        read::ReadResponse.into(),
        save::CreateRequest.into(),
        save::UpdateRequest.into(),
        run::RunRequests.into(),
        #[cfg(feature = "scripts")]
        RunCode.into(),
    ]
}
