//! Secret values: where they are kept, and how they are kept out of text.
//!
//! [`Secrets`] looks a value up; a [`Redactor`] that has learnt it masks it wherever it turns
//! up, however it was encoded on the way. Credentials that nobody declared are recognized by
//! name and value together: see [`find_credentials`].
//!
//! ```
//! use echolot_core::secret::Redactor;
//!
//! let redactor = Redactor::new();
//! redactor.learn("token", "p@ss word");
//! assert_eq!(redactor.redact("/login?t=p%40ss+word").as_str(), "/login?t=••••••(token)");
//! ```

mod control;
mod declared;
mod decode;
mod dotenv;
mod error;
mod file;
mod forms;
mod found;
mod hidden;
mod index;
#[cfg(feature = "keyring")]
mod keyring;
mod knowledge;
mod lookup;
mod mask;
mod ordinary;
mod partial;
mod private_key;
mod recognize;
mod redactor;
mod relocate;
mod rewrite;
mod split;
mod store;
mod stream;
mod unfinished;

#[cfg(feature = "keyring")]
pub(crate) use self::keyring::Keyring;
#[cfg(feature = "specs")]
pub(crate) use crate::mask_text::with_stand_ins;
pub use crate::mask_text::{HIDDEN, MASK, contains_mask, is_mask, mask_for};
pub use control::RedactorControl;
pub use declared::declared_secrets;
pub use error::SecretError;
pub use hidden::{HiddenPatterns, InvalidPattern};
pub use knowledge::SecretId;
#[cfg(feature = "mcp")]
pub(crate) use lookup::SIGN_IN_PREFIX;
pub use lookup::{Level, SecretSource, Secrets, variable_for};
pub(crate) use private_key::{ecdsa, rsa};
pub(crate) use recognize::find_credentials_in;
#[cfg(feature = "specs")]
pub(crate) use recognize::looks_random;
pub use recognize::{
    Credential, find_credentials, is_credential, is_credential_header, is_credential_name,
    is_placeholder, is_weak,
};
pub use redactor::{Masking, Redacted, Redactor};
pub(crate) use split::SplitStore;
pub use store::{MemoryStore, NoStore, Secret, SecretStore, system_store};
pub use stream::TextStream;
pub(crate) use unfinished::Openings;
