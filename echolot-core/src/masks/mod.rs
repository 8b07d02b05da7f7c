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
mod find;
mod replace;
mod restore;
mod values;

pub use field::FieldName;
pub use find::{MaskCount, has_mask};
pub(crate) use find::{mask_name, masks_in, replace_masks};
pub use replace::replace_between_masks;
pub use restore::{RestoreError, restore};
pub(crate) use values::MaskedValues;
