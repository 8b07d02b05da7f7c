//! Texts that a body has in Base64, as stores and queues give their values.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::marks::{self, MIN_RUN, Mark};
use super::scan::Scan;
use super::shapes::in_base64;
use super::values::{run_end, run_start};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Calls `visit` with each value of `body` that is a text in Base64, and with that text. Cursors
/// are passed over, as they must stay usable.
pub(crate) fn each_encoded_text(body: &[u8], mut visit: impl FnMut(&str, &str)) {
    let (scan, mut read_to) = (Scan::new(body), 0);
    marks::each_mark(body, |mark, at| {
        if matches!(mark, Mark::Separator) || at < read_to {
            return;
        }
        // A `+` or `/` may stand before the first long run.
        let start = run_start(body, at, 40, |byte| byte != b'=' && in_base64(byte));
        let is_part = matches!(body[..start], [.., b'.' | b'-' | b'_']);
        if is_part || !begins_as_text(&body[start..]) {
            return;
        }
        read_to = run_end(body, start, in_base64);
        if let Ok(encoded) = str::from_utf8(&body[start..read_to])
            && !scan.name_of(start).is_some_and(|it| it.is_paging())
            && let Ok(Ok(text)) = BASE64.decode(encoded).map(String::from_utf8)
        {
            visit(encoded, &text);
        }
    });
}

/// Tells ids, hashes and images apart from text without reading on.
fn begins_as_text(encoded: &[u8]) -> bool {
    let mut head = [0; MIN_RUN / 4 * 3];
    let is_base64 = (encoded.first_chunk::<MIN_RUN>())
        .is_some_and(|it| BASE64.decode_slice(it, &mut head).is_ok());
    let is_utf8 = || (str::from_utf8(&head).err()).is_none_or(|it| it.error_len().is_none());
    is_base64 && head.iter().all(|it| *it >= b'\t') && is_utf8()
}
