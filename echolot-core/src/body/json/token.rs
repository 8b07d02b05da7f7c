//! The hot loop: checks and passes over JSON that lies wholly in one slice.
//!
//! Each function takes the index where something starts and returns the index after it. None of
//! them says what is wrong: when one gives up, the cursor goes over that place in smaller steps,
//! and either reads more or names the problem.

const ONES: u64 = u64::from_ne_bytes([1; 8]);

#[inline(always)]
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// The next byte that is not white space, and its index.
#[inline(always)]
pub(super) fn next(bytes: &[u8], mut at: usize) -> Option<(u8, usize)> {
    loop {
        let byte = *bytes.get(at)?;
        if byte > b' ' || !is_space(byte) {
            return Some((byte, at));
        }
        at += 1;
    }
}

/// Passes the rest of a string and its closing quote. An error holds the index of the first thing
/// that is not part of a string: a control character, a bad or cut escape, or the end.
#[inline(always)]
pub(super) fn string(bytes: &[u8], mut at: usize) -> Result<usize, usize> {
    loop {
        // Eight bytes at a time. The subtraction sets the top bit of the first byte that is zero
        // (a backslash) or, with bit 1 flipped, at most 0x20 (a quote or a control character).
        while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(*chunk);
            let low = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
            let backslash = (word ^ (ONES * b'\\' as u64)).wrapping_sub(ONES);
            let special = (low | backslash) & !word & (ONES * 0x80);
            if special != 0 {
                at += special.trailing_zeros() as usize / 8;
                break;
            }
            at += 8;
        }
        match bytes.get(at) {
            Some(b'"') => return Ok(at + 1),
            Some(b'\\') => at = escape(bytes, at).ok_or(at)?,
            Some(0x20..) => at += 1,
            _ => return Err(at),
        }
    }
}

fn escape(bytes: &[u8], at: usize) -> Option<usize> {
    match bytes.get(at + 1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(at + 2),
        b'u' if bytes.get(at + 2..at + 6)?.iter().all(u8::is_ascii_hexdigit) => Some(at + 6),
        _ => None,
    }
}

#[inline(always)]
fn digits(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    (at > start).then_some(at)
}

#[inline(always)]
pub(super) fn number(bytes: &[u8], mut at: usize) -> Option<usize> {
    if bytes.get(at) == Some(&b'-') {
        at += 1;
    }
    at = match bytes.get(at)? {
        b'0' => at + 1,
        _ => digits(bytes, at)?,
    };
    if bytes.get(at) == Some(&b'.') {
        at = digits(bytes, at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        let sign = matches!(bytes.get(at + 1), Some(b'+' | b'-'));
        at = digits(bytes, at + 1 + usize::from(sign))?;
    }
    Some(at)
}

#[inline(always)]
fn word(bytes: &[u8], at: usize, word: &[u8]) -> Option<usize> {
    let end = at + word.len();
    (bytes.get(at..end)? == word).then_some(end)
}

/// Passes the value that starts with `first`, at `at`, if it nests at most `room` levels.
#[inline(always)]
pub(super) fn value(bytes: &[u8], first: u8, at: usize, room: u32) -> Option<usize> {
    if first == b'"' {
        string(bytes, at + 1).ok()
    } else if first <= b'9' {
        number(bytes, at)
    } else if first == b'{' {
        object(bytes, at + 1, room.checked_sub(1)?)
    } else if first == b'[' {
        array(bytes, at + 1, room.checked_sub(1)?)
    } else {
        word(bytes, at, b"true")
            .or_else(|| word(bytes, at, b"false"))
            .or_else(|| word(bytes, at, b"null"))
    }
}

/// Passes white space and then `expected`.
#[inline(always)]
fn punctuation(bytes: &[u8], at: usize, expected: u8) -> Option<usize> {
    if bytes.get(at) == Some(&expected) {
        return Some(at + 1);
    }
    let (byte, at) = next(bytes, at)?;
    (byte == expected).then_some(at + 1)
}

#[inline(never)]
fn object(bytes: &[u8], mut at: usize, room: u32) -> Option<usize> {
    if let (b'}', end) = next(bytes, at)? {
        return Some(end + 1);
    }
    loop {
        at = string(bytes, punctuation(bytes, at, b'"')?).ok()?;
        let (first, start) = next(bytes, punctuation(bytes, at, b':')?)?;
        at = value(bytes, first, start, room)?;
        match next(bytes, at)? {
            (b',', comma) => at = comma + 1,
            (b'}', end) => return Some(end + 1),
            _ => return None,
        }
    }
}

#[inline(never)]
fn array(bytes: &[u8], mut at: usize, room: u32) -> Option<usize> {
    if let (b']', end) = next(bytes, at)? {
        return Some(end + 1);
    }
    loop {
        let (first, start) = next(bytes, at)?;
        match next(bytes, value(bytes, first, start, room)?)? {
            (b',', comma) => at = comma + 1,
            (b']', end) => return Some(end + 1),
            _ => return None,
        }
    }
}
