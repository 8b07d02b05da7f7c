//! The `mocks` toolset.

mod read;
mod requests;
mod running;
mod save;

use echolot_core::tool::AnyTool;

pub(crate) use running::with_mock_log;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        save::SaveMock.into(),
        running::StartMock.into(),
        running::StopMock.into(),
        read::ReadMock.into(),
        requests::RequestsFromMock.into(),
    ]
}
