//! Long secrets that are echoed in part, or in another case.

use std::ops::Range;

use super::recognize::is_random;

/// The shortest echo that is looked for.
pub(super) const MIN_ECHO: usize = 15;

/// An echo of this length counts, however long the secret is.
const SURE_ECHO: usize = 32;

/// Of one secret, only this much is looked for in pieces.
const MAX_BYTES: usize = 4096;

/// `value` without a beginning that is known to be public.
pub(super) fn private_part(value: &str) -> &str {
    // A JWT's claims can be read by anyone, and `pi_…_secret_…` begins with the payment's id.
    match value.rsplit_once('.') {
        Some((_, signature)) if value.starts_with("eyJ") => signature,
        // All PEM that is in Base64 once more begins alike.
        None if value.starts_with("LS0tLS1CRUdJTi") => value.get(48..).unwrap_or_default(),
        _ => value.rsplit("_secret_").next().unwrap_or(value),
    }
}

/// The stretches of `value` that are worth finding in pieces: those that are random, and that
/// are not known to be public.
pub(super) fn stretches(value: &str) -> Vec<&str> {
    let value = private_part(value);
    let value = &value[..value.floor_char_boundary(MAX_BYTES)];
    let is_url = value.contains("://");
    let is_document = is_url || value.contains([' ', '\n', '"']);
    let ends =
        |c: char| is_document && !c.is_ascii_alphanumeric() && (is_url || !"+/_-".contains(c));
    let is_long = |stretch: &&str| stretch.len() >= MIN_ECHO && is_random(stretch.as_bytes());
    value.split(ends).filter(is_long).collect()
}

/// The echo of `stretch` in `text`, given that `text[at]` stands for `stretch[offset]`.
pub(super) fn echo(stretch: &[u8], offset: usize, text: &[u8], at: usize) -> Option<Range<usize>> {
    let same = |(ours, theirs): &(&u8, &u8)| ours.eq_ignore_ascii_case(theirs);
    let backwards = stretch[..offset].iter().rev().zip(text[..at].iter().rev());
    let before = backwards.take_while(same).count();
    let after = stretch[offset..]
        .iter()
        .zip(&text[at..])
        .take_while(same)
        .count();
    let (start, end) = (offset - before, offset + after);
    let len = end - start;

    // Keys share stretches with ids: that of their account, or the half before a colon. So a
    // short echo counts only if it is the key's start or end, cut in the middle of a word.
    let cuts_word = |at: usize| {
        let around = stretch.get(at.wrapping_sub(1)..at + 1);
        around.is_some_and(|around| around.iter().all(u8::is_ascii_alphanumeric))
    };
    let is_cut_off = start == 0 && cuts_word(end) || end == stretch.len() && cuts_word(start);
    let is_much = len >= SURE_ECHO || len * 2 > stretch.len();
    let is_most = len * 4 >= stretch.len() * 3;
    let counts = is_most || (is_much || is_cut_off) && is_random(&stretch[start..end]);
    (len >= MIN_ECHO && counts).then(|| at - before..at + after)
}
