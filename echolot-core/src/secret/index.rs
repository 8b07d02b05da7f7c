//! Finds many byte strings at once, and takes a new one in constant time.
//!
//! An automaton would have to be rebuilt for each token that a run captures. Here the text is
//! sampled instead: a needle of at least `GRAM + STRIDE - 1` bytes covers one of the grams read
//! at every `STRIDE`th byte, so only those are tested, against a bit filter. A hit names the
//! places where a needle could lie, and each is settled by one lookup, however many needles
//! look alike.

use std::collections::HashMap;
use std::sync::Arc;

use super::forms::{Edges, is_base64};
use super::mask::{Cause, Span};

/// Words with two bits set. Looking one up is quicker than two shifts.
static BIT_PAIRS: [u64; 1024] = {
    let (mut pairs, mut index) = ([0; 1024], 0);
    while index < pairs.len() {
        pairs[index] = 1 << (index % 64) | 1 << ((index + 1 + index / 64) % 64);
        index += 1;
    }
    pairs
};

struct Needle {
    mask: Arc<str>,
    edges: Edges,
}

/// Where a needle lies around a gram.
#[derive(Clone, Copy, PartialEq)]
struct Placement {
    before: usize,
    len: usize,
}

/// The needles of one range of lengths.
#[derive(Default)]
struct Tier<const GRAM: usize, const STRIDE: usize> {
    /// Two bits a gram; a power of two long.
    filter: Vec<u64>,
    placements: HashMap<u64, Vec<Placement>>,
}

impl<const GRAM: usize, const STRIDE: usize> Tier<GRAM, STRIDE> {
    const MIN_LEN: usize = GRAM + STRIDE - 1;

    #[inline(always)]
    fn gram(bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..GRAM].copy_from_slice(&bytes[..GRAM]);
        u64::from_le_bytes(word)
    }

    #[inline(always)]
    fn slot(gram: u64, slots: usize) -> (usize, u64) {
        let hash = gram.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let bits = BIT_PAIRS[(hash >> 54) as usize];
        ((hash >> 32) as usize & (slots - 1), bits)
    }

    fn set(filter: &mut [u64], gram: u64) {
        let (slot, bits) = Self::slot(gram, filter.len());
        filter[slot] |= bits;
    }

    fn insert(&mut self, needle: &[u8]) {
        // Tokens of one issuer share their beginnings, so the grams come from the end.
        let len = needle.len();
        for before in len - Self::MIN_LEN..=len - GRAM {
            let gram = Self::gram(&needle[before..]);
            let placements = self.placements.entry(gram).or_default();
            if !placements.contains(&Placement { before, len }) {
                placements.push(Placement { before, len });
            }
            if self.placements.len() <= self.filter.len() {
                Self::set(&mut self.filter, gram);
            } else {
                self.filter = vec![0; (self.filter.len() * 2).max(256)];
                for &gram in self.placements.keys() {
                    Self::set(&mut self.filter, gram);
                }
            }
        }
    }

    fn scan(&self, text: &[u8], mut candidate: impl FnMut(usize, usize)) {
        let filter = self.filter.as_slice();
        if filter.is_empty() || text.len() < GRAM {
            return;
        }
        let mut at = 0;
        while at <= text.len() - GRAM {
            let gram = Self::gram(&text[at..]);
            let (slot, bits) = Self::slot(gram, filter.len());
            if filter[slot] & bits == bits {
                self.place(gram, at, &mut candidate);
            }
            at += STRIDE;
        }
    }

    #[cold]
    fn place(&self, gram: u64, at: usize, candidate: &mut impl FnMut(usize, usize)) {
        for placement in self.placements.get(&gram).into_iter().flatten() {
            if let Some(start) = at.checked_sub(placement.before) {
                candidate(start, start + placement.len);
            }
        }
    }
}

/// Every form of every secret.
pub(super) struct Index {
    needles: HashMap<Box<[u8]>, Needle>,
    long: Tier<8, 8>,
    medium: Tier<4, 4>,
    short: Tier<4, 1>,
    tiny: Tier<1, 1>,
    alphabet: [bool; 256],
    /// Whether some needle counts only as a whole word.
    pub has_words: bool,
    /// The most white space that any needle holds.
    pub most_spaces: usize,
}

impl Default for Index {
    fn default() -> Self {
        Self {
            needles: HashMap::new(),
            long: Tier::default(),
            medium: Tier::default(),
            short: Tier::default(),
            tiny: Tier::default(),
            alphabet: [false; 256],
            has_words: false,
            most_spaces: 0,
        }
    }
}

impl Index {
    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Whether `byte` occurs in any needle.
    pub fn uses(&self, byte: u8) -> bool {
        self.alphabet[usize::from(byte)]
    }

    /// Whether `value` is itself a needle that is masked wherever it stands.
    pub fn covers(&self, value: &[u8]) -> bool {
        let needle = self.needles.get(value);
        needle.is_some_and(|needle| !matches!(needle.edges, Edges::Word))
    }

    pub fn insert(&mut self, form: &[u8], edges: Edges, mask: &Arc<str>) {
        if form.is_empty() || self.covers(form) {
            return;
        }
        match form.len() {
            Tier::<8, 8>::MIN_LEN.. => self.long.insert(form),
            Tier::<4, 4>::MIN_LEN.. => self.medium.insert(form),
            Tier::<4, 1>::MIN_LEN.. => self.short.insert(form),
            _ => self.tiny.insert(form),
        }
        for &byte in form {
            self.alphabet[usize::from(byte)] = true;
        }
        self.has_words |= matches!(edges, Edges::Word);
        let spaces = form.iter().filter(|b| b.is_ascii_whitespace()).count();
        self.most_spaces = self.most_spaces.max(spaces);
        let mask = mask.clone();
        self.needles.insert(form.into(), Needle { mask, edges });
    }

    /// Adds every occurrence of a needle in `text`, overlapping ones too, in no order.
    pub fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        let mut candidate = |start: usize, end: usize| {
            let needle = text.get(start..end).and_then(|s| self.needles.get(s));
            spans.extend(needle.and_then(|needle| needle.span(text, start, end)));
        };
        self.long.scan(text, &mut candidate);
        self.medium.scan(text, &mut candidate);
        self.short.scan(text, &mut candidate);
        self.tiny.scan(text, &mut candidate);
    }
}

impl Needle {
    fn span(&self, text: &[u8], mut start: usize, mut end: usize) -> Option<Span> {
        let previous = text[..start].last().copied();
        let next = text.get(end).copied();
        let mut cause = Cause::Secret;
        match self.edges {
            Edges::Exact => {}
            Edges::Word => {
                let mut neighbours = previous.into_iter().chain(next);
                if neighbours.any(|byte| byte.is_ascii_alphanumeric()) {
                    return None;
                }
                cause = Cause::Word;
            }
            Edges::Base64 { before, after } => {
                start -= usize::from(before && previous.is_some_and(is_base64));
                if after && next.is_some_and(is_base64) {
                    end += 1;
                    let padding = text[end..].iter().take(2).take_while(|&&b| b == b'=');
                    end += padding.count();
                }
            }
        }
        let mask = self.mask.clone();
        Some(Span {
            start,
            end,
            mask,
            cause,
        })
    }
}
