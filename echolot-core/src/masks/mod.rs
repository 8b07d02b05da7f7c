//! Text that holds masks: where they stand, what they cover, and how the values get back.
//!
//! ```
//! use echolot_core::masks::restore;
//!
//! let view = |text: &str| text.replace("hunter2", "••••••(password)");
//! let edited = restore("pasword=hunter2", "password=••••••(password)", view)?;
//! assert_eq!(edited, "password=hunter2");
//! # Ok::<(), echolot_core::masks::RestoreError>(())
//! ```

mod field;
mod replace;
mod restore;

pub use crate::mask_text::{MaskCount, has_mask};
pub(crate) use crate::mask_text::{mask_name, masks_in, replace_masks};
pub use field::FieldName;
pub use replace::replace_between_masks;
pub use restore::{RestoreError, restore};
pub(crate) use restore::{covered, unquoted};
