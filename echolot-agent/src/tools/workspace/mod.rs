//! The `workspace` toolset: folders, variables and the arrangement of items.

mod folders;
#[cfg(feature = "specs")]
mod import;
mod items;
mod save_file;

use echolot_core::tool::AnyTool;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        folders::GetFolder.into(),
        folders::SaveFolder.into(),
        folders::SetVariables.into(),
        items::MoveItem.into(),
        items::DeleteItem.into(),
        save_file::SaveFile.into(),
        #[cfg(feature = "specs")]
        import::ImportTool.into(),
    ]
}
