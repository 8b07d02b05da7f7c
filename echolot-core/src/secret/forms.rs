//! The byte strings that betray a secret. Escapes are not listed here: the text is unescaped
//! instead (see `decode`), because an encoder may escape any choice of characters.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

use super::partial;
use super::recognize::is_weak;

/// A shorter secret is not looked for in another case or in hex.
const MIN_RESPELLED: usize = 8;

/// Longer forms are looked for in overlapping pieces, which bounds what a stream holds back.
pub(super) const MAX_PIECE: usize = 256;

/// How a match relates to the text around it.
#[derive(Clone, Copy)]
pub(super) enum Edges {
    Exact,
    /// It counts only as a whole word.
    Word,
    /// It counts only where no letter or digit touches it.
    Alone,
    /// Base64: the character before or after holds a few more bits of the secret.
    Base64 {
        before: bool,
        after: bool,
    },
}

/// Calls `add` with each form of `value`.
pub(super) fn each_form(value: &str, mut add: impl FnMut(&[u8], Edges)) {
    let mut add = |form: &[u8], edges: Edges| {
        let last = form.len().saturating_sub(MAX_PIECE);
        for start in (0..last).step_by(MAX_PIECE / 2).chain([last]) {
            add(&form[start..form.len().min(start + MAX_PIECE)], edges);
        }
    };
    if is_weak(value) {
        let padded = BASE64_STANDARD.encode(value);
        for form in [value, &padded] {
            add(form.as_bytes(), Edges::Word);
        }
        return;
    }

    add(value.as_bytes(), Edges::Exact);
    if value.len() >= MIN_RESPELLED {
        add(hex::encode(value).as_bytes(), Edges::Exact);
    }
    // A value that is looked for in pieces is found in any case.
    if value.len() >= MIN_RESPELLED && partial::stretches(value) != [value] {
        for cased in [value.to_lowercase(), value.to_uppercase()] {
            if !is_weak(&cased) {
                add(cased.as_bytes(), Edges::Exact);
            }
        }
    }
    if value.contains(' ') {
        // Once a text's `+` are read as spaces, so are the secret's own.
        add(value.replace('+', " ").as_bytes(), Edges::Exact);
    }
    if !value.is_ascii() {
        // Servers read header values as Latin-1, and echo them that way.
        let misread: String = value.bytes().map(char::from).collect();
        add(misread.as_bytes(), Edges::Exact);
    }

    // Base64 hides escapes from the decoder, so the two usual ones are applied beforehand: a
    // token's JSON payload, and OAuth's form-encoded Basic credentials.
    let json = serde_json::Value::from(value).to_string();
    let form: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let mut inner = vec![value, &json[1..json.len() - 1], &form];
    inner.sort_unstable();
    inner.dedup();
    for text in inner {
        for shift in 0..3 {
            let shifted = [&[0; 2][..shift], text.as_bytes()].concat();
            let encoded = BASE64_STANDARD_NO_PAD.encode(&shifted);
            let core = &encoded[(shift * 8).div_ceil(6)..shifted.len() * 8 / 6];
            let edges = Edges::Base64 {
                before: shift != 0,
                after: shifted.len() % 3 != 0,
            };
            add(core.as_bytes(), edges);
            if core.contains(['+', '/']) {
                add(core.replace('+', "-").replace('/', "_").as_bytes(), edges);
            }
        }
    }
}

/// Whether `byte` belongs to either Base64 alphabet.
pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}
