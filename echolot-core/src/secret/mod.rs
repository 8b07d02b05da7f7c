//! Secret values: where they are kept, and how they are kept out of text.
//!
//! [`Secrets`] looks a value up; a [`Redactor`] that has learnt it masks it wherever it turns
//! up, however it was encoded on the way.
//!
//! ```
//! use echolot_core::secret::Redactor;
//!
//! let redactor = Redactor::new();
//! redactor.learn("token", "p@ss word");
//! assert_eq!(redactor.redact("/login?t=p%40ss+word").as_str(), "/login?t=••••••(token)");
//! ```

mod credentials;
mod declared;
mod decode;
mod error;
mod file;
mod forms;
mod hidden;
mod index;
#[cfg(feature = "keyring")]
mod keyring;
mod lookup;
mod mask;
mod redactor;
mod relocate;
mod rewrite;
mod store;
mod stream;

#[cfg(feature = "keyring")]
pub use self::keyring::Keyring;
pub(crate) use credentials::credential_fields;
pub use credentials::{is_credential_header, is_credential_name};
pub use declared::declared_secrets;
pub use error::SecretError;
pub use hidden::{HiddenPatterns, InvalidPattern};
pub use lookup::{Level, Secrets, Source, variable_for};
#[cfg(feature = "specs")]
pub(crate) use mask::with_stand_ins;
pub use mask::{HIDDEN, MASK, contains_mask, is_mask, mask_for};
pub use redactor::{Masking, Redacted, Redactor};
pub use store::{MemoryStore, NoStore, Secret, SecretStore, system_store};
pub use stream::TextStream;
