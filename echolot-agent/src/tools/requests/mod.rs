//! The `requests` toolset.

mod get;
mod list;
mod read;
mod run;
mod save;
mod send;

use echolot_core::tool::AnyTool;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        list::ListRequests.into(),
        get::GetRequest.into(),
        send::SendRequest.into(),
        read::ReadResponse.into(),
        save::CreateRequest.into(),
        save::UpdateRequest.into(),
        run::RunRequests.into(),
    ]
}
