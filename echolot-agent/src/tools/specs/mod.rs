//! The `specs` toolset.

mod comparing;
mod documents;
mod requests;
mod test;

use echolot_core::tool::AnyTool;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        documents::ReadSpec.into(),
        documents::LintSpec.into(),
        documents::EditSpec.into(),
        comparing::DiffSpecs.into(),
        comparing::SpecCoverage.into(),
        test::TestSpec.into(),
        requests::AddToSpec.into(),
        requests::SaveExamples.into(),
        requests::RequestsFromSpec.into(),
    ]
}
