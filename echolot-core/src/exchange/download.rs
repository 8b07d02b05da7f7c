//! A body as a file: byte for byte, or not at all.

use super::Response;
use crate::body::{Body, BodyError};
use crate::masks::MaskCount;
use crate::secret::{Masking, Redactor};

/// Why a body cannot be saved as it came.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DownloadError {
    /// It holds a secret, which no file may, and masking would damage it.
    #[error("the body holds a secret, so it cannot be saved as it came ({0})")]
    Secret(MaskCount),
    /// Only a copy is left, such as the history's, which is in UTF-8 and at most 1 MB long.
    #[error("the body was not kept as it came; send the request again")]
    Altered,
    /// It is too large, or cannot be read.
    #[error(transparent)]
    Body(#[from] BodyError),
}

impl Response {
    /// The bytes of the body as they came, unless `masking` finds something in them.
    pub(crate) fn download(
        &self,
        redactor: &Redactor,
        masking: Masking,
    ) -> Result<Vec<u8>, DownloadError> {
        let bytes = self.body.bytes()?;
        if self.from_history {
            if let Some(masks) = MaskCount::of(&String::from_utf8_lossy(&bytes)) {
                return Err(DownloadError::Secret(masks));
            } else if self.size != self.body.len() {
                return Err(DownloadError::Altered);
            }
        }
        // Names and short words turn up in binary data by chance.
        let masking = if self.body.is_binary()? {
            Masking::STRONG
        } else {
            masking
        };
        // A file such as a PDF need not be in the charset that its response names.
        let raw = Body::from(bytes.to_vec());
        let between = self.masked_between(redactor, masking, u64::MAX)?;
        for (body, searched) in [(&self.body, &between), (&raw, &raw)] {
            let masked = redactor.mask_body(searched, masking)?;
            if !masked.is(body.utf8()?) {
                return Err(DownloadError::Secret(
                    MaskCount::of(&masked.text()?).unwrap_or_default(),
                ));
            }
        }
        Ok(bytes.into_owned())
    }
}
