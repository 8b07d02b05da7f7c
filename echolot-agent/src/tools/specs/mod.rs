//! The `specs` toolset.

mod documents;
mod requests;

use echolot_core::tool::AnyTool;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        documents::ReadSpec.into(),
        documents::LintSpec.into(),
        documents::EditSpec.into(),
        requests::AddToSpec.into(),
        requests::SaveExamples.into(),
        requests::RequestsFromSpec.into(),
    ]
}
