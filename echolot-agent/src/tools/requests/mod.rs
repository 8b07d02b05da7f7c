//! The `requests` toolset.

mod read;
mod run;
mod send;

use echolot_core::tool::AnyTool;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        AnyTool::new(send::SendRequest),
        AnyTool::new(read::ReadResponse),
        AnyTool::new(run::RunRequests),
    ]
}
