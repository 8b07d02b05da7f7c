//! Workspace folders: their files as models, and changes to them as values.
//!
//! A [`Workspace`] reads. A [`Draft`] collects edits and finishes as a [`ChangeSet`], which can be
//! shown to someone before [`Workspace::apply`] writes it.
//!
//! ```
//! use echolot_core::workspace::{Request, Workspace};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let directory = tempfile::tempdir()?;
//! let workspace = Workspace::init(directory.path(), "Shop")?;
//! let mut draft = workspace.draft();
//! let folder = draft.make_folders("Orders")?;
//! let path = draft.create_request(&folder, &Request::http("List orders", "GET", "{{base}}/orders"))?;
//! workspace.apply(&draft.finish("Add List orders")?)?;
//!
//! assert_eq!(path.as_str(), "orders/list-orders");
//! assert_eq!(workspace.request(&path)?.url, "{{base}}/orders");
//! # Ok(()) }
//! ```

mod apply;
mod canonical;
mod change;
mod disk;
mod document;
mod draft;
mod error;
mod format;
mod free;
mod held;
mod keys;
mod layout;
mod listing;
mod merge;
mod model;
mod names;
mod order;
mod outline;
mod parallel;
mod path;
mod references;
mod reorganize;
mod request_file;
mod socket_keys;
mod stamps;
mod store;
mod strays;
mod text;
mod trash;
mod tree;
mod typos;
mod variables;

pub(crate) use canonical::canonical_digest;
#[cfg(feature = "scripts")]
pub(crate) use canonical::{CANONICAL_VERSION, canonical};
pub use change::{ChangeSet, FileChange};
pub use document::parse_toml;
pub use draft::Draft;
pub use error::WorkspaceError;
#[cfg(feature = "specs")]
pub(crate) use format::PAIR;
pub(crate) use format::keys_of;
pub(crate) use held::HeldRequests;
pub(crate) use keys::Keys;
pub(crate) use layout::AGENT_MARKS;
pub use layout::OWNED_NAMES;
pub(crate) use merge::merge_toml;
pub use model::*;
#[cfg(feature = "specs")]
pub(crate) use names::SlugCounter;
pub use names::{near_matches, slugify, unique_slug};
pub(crate) use outline::{Outline, Role, strings_in};
pub(crate) use parallel::in_parallel;
pub use path::ItemPath;
pub use reorganize::Destination;
pub(crate) use stamps::{StampedRequest, stem_of};
pub use store::{Workspace, WorkspaceReader};
pub(crate) use store::{digest, pick};
pub(crate) use text::{conflict_marker, line_at, lock_directory, write_each_atomic};
pub use text::{decode_text, read_text, write_atomic};
pub use trash::Trashed;
pub use tree::{Content, Item, ItemKind};
pub(crate) use typos::{letters, typo_hint, typo_of};
pub use variables::Owner;
