//! The `requests` toolset.

mod read;
mod run;
mod send;

use echolot_core::tool::AnyTool;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        send::SendRequest.into(),
        read::ReadResponse.into(),
        run::RunRequests.into(),
    ]
}
