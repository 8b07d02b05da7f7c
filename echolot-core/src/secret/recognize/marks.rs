//! The prefilter: the few places of a text at which a credential can begin.

use super::values::run_end;

const CHUNK: usize = 64;
const LOW_BITS: u64 = 0x0101_0101_0101_0101;

/// A run of at least this many letters, digits, `-` and `_` is looked at.
pub(super) const MIN_RUN: usize = 16;

/// A place to look at.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    /// A `:`, `=` or `>`, which may stand between a name and its value.
    Separator,
    /// The start of a long run.
    Run,
}

/// Whether `byte` continues a run.
pub(super) fn in_run(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

/// Where the run at `start` ends.
pub(super) fn end_of_run(text: &[u8], start: usize) -> usize {
    run_end(text, start, in_run)
}

/// Calls `visit` with each mark of `text`, in order.
#[inline(always)]
pub(super) fn each_mark(text: &[u8], mut visit: impl FnMut(Mark, usize)) {
    let (chunks, rest) = text.as_chunks::<CHUNK>();
    let mut last = [0; CHUNK];
    last[..rest.len()].copy_from_slice(rest);
    let bits_of = |index: usize| classify(chunks.get(index).unwrap_or(&last));

    let (mut current, mut carry) = (bits_of(0), 0);
    for index in 0..=chunks.len() {
        let next = if index < chunks.len() {
            bits_of(index + 1)
        } else {
            (0, 0)
        };
        let (runs, separators) = current;
        let mut long = u128::from(runs) | u128::from(next.0) << CHUNK;
        long &= long >> 1;
        long &= long >> 2;
        long &= long >> 4;
        long &= long >> (MIN_RUN / 2);
        let mut marks = separators | (long as u64 & !(runs << 1 | carry));
        while marks != 0 {
            let bit = marks.trailing_zeros();
            let mark = if separators >> bit & 1 == 1 {
                Mark::Separator
            } else {
                Mark::Run
            };
            visit(mark, index * CHUNK + bit as usize);
            marks &= marks - 1;
        }
        (current, carry) = (next, runs >> (CHUNK - 1));
    }
}

/// One bit a byte: those of runs, and the separators. It has no branches, so that the compiler
/// turns it into vector instructions.
#[inline(always)]
fn classify(chunk: &[u8; CHUNK]) -> (u64, u64) {
    let mut flags = [0_u8; CHUNK];
    let mut at = 0;
    while at < CHUNK {
        let byte = chunk[at];
        let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
        let in_run = is_letter | (byte.wrapping_sub(b'0') < 10) | (byte == b'-') | (byte == b'_');
        let separates = (byte == b':') | (byte == b'=') | (byte == b'>');
        flags[at] = in_run as u8 | (separates as u8) << 1;
        at += 1;
    }
    // The product gathers the lowest bit of each byte in its top byte.
    let gather = |word: u64| (word & LOW_BITS).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let (mut runs, mut separators) = (0, 0);
    for (index, word) in flags.as_chunks::<8>().0.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        runs |= gather(word) << (8 * index);
        separators |= gather(word >> 1) << (8 * index);
    }
    (runs, separators)
}

/// A set of three-letter strings that ignores case. It may hold more than was put in.
pub(super) struct Trigrams([u32; 1024]);

impl Trigrams {
    pub const EMPTY: Self = Self([0; 1024]);

    const fn row(first: u8, second: u8) -> usize {
        (first as usize & 31) << 5 | second as usize & 31
    }

    pub const fn add(&mut self, [first, second, third]: [u8; 3]) {
        self.0[Self::row(first, second)] |= 1 << (third & 31);
    }

    #[inline(always)]
    pub fn has(&self, [first, second, third]: [u8; 3]) -> bool {
        self.0[Self::row(first, second)] >> (third & 31) & 1 == 1
    }
}
