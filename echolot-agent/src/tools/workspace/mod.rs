//! The `workspace` toolset: folders, variables and the arrangement of items.

#[cfg(feature = "specs")]
mod export;
mod folders;
mod graphql;
#[cfg(feature = "specs")]
mod import;
mod items;
mod read_file;
mod rename;
mod replace;
mod save_file;
#[cfg(feature = "scripts")]
mod scripts;
mod search;
mod texts;

use echolot_core::tool::AnyTool;
pub(crate) use read_file::{free_entries, masked_file};

pub(super) fn tools() -> Vec<AnyTool> {
    vec![
        search::SearchWorkspace.into(),
        replace::ReplaceText.into(),
        folders::SaveFolder.into(),
        folders::SetVariables.into(),
        items::MoveItem.into(),
        items::DeleteItem.into(),
        graphql::ReadGraphQl.into(),
        read_file::ReadFile.into(),
        save_file::SaveFile.into(),
        #[cfg(feature = "scripts")]
        scripts::ReadScripts.into(),
        #[cfg(feature = "scripts")]
        scripts::ProposeScript.into(),
        #[cfg(feature = "specs")]
        import::ImportTool.into(),
        #[cfg(feature = "specs")]
        export::ExportTool.into(),
    ]
}
