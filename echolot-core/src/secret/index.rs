//! Finds many byte strings at once, and takes a new one in constant time.
//!
//! An automaton would have to be rebuilt for each token that a run captures. Here the text is
//! sampled instead: a needle of at least `GRAM + STRIDE - 1` bytes covers one of the grams read
//! at every `STRIDE`th byte, so only those are tested, against a bit filter. A hit names the
//! places where a needle could lie, and each is settled by one lookup, however many needles
//! look alike.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::forms::{self, Edges, is_base64};
use super::knowledge::{Origin, SecretId};
use super::mask::{Cause, Span};
use super::partial;
use super::recognize::is_random;

/// A token adds about a hundred grams, and each hit in a text is a lookup.
type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// How many stretches are tried for one gram. A gram that more of them share is an issuer's prefix.
const MAX_SHARING: usize = 4;

/// Words with two bits set. Looking one up is quicker than two shifts.
static BIT_PAIRS: [u64; 1024] = {
    let (mut pairs, mut index) = ([0; 1024], 0);
    while index < pairs.len() {
        pairs[index] = 1 << (index % 64) | 1 << ((index + 1 + index / 64) % 64);
        index += 1;
    }
    pairs
};

/// The secret that needles and stretches are forms of.
struct IndexedSecret {
    mask: Arc<str>,
    id: Option<SecretId>,
    origin: Origin,
}

struct Needle {
    source: usize,
    edges: Edges,
}

/// What may lie around a gram, and how much of it lies before.
#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Needle { before: u32, len: u32 },
    Stretch { before: u32, number: u32 },
}

/// The needles of one range of lengths.
#[derive(Default)]
struct Tier<const GRAM: usize, const STRIDE: usize> {
    /// Two bits a gram; a power of two long.
    filter: Vec<u64>,
    placements: HashMap<u64, SmallVec<[Placement; 1]>>,
}

impl<const GRAM: usize, const STRIDE: usize> Tier<GRAM, STRIDE> {
    const MIN_LEN: usize = GRAM + STRIDE - 1;

    #[inline(always)]
    fn gram(bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..GRAM].copy_from_slice(&bytes[..GRAM]);
        // Letters count in either case.
        u64::from_le_bytes(word) | 0x2020_2020_2020_2020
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
            let placement = Placement::Needle {
                before: before as u32,
                len: len as u32,
            };
            self.add(Self::gram(&needle[before..]), placement);
        }
    }

    /// Adds every gram of a stretch, so that any piece of `MIN_LEN` bytes is met.
    fn insert_stretch(&mut self, stretch: &[u8], number: usize) {
        for before in 0..=stretch.len() - GRAM {
            let gram = Self::gram(&stretch[before..]);
            if self.placements.get(&gram).map_or(0, SmallVec::len) < MAX_SHARING {
                let (before, number) = (before as u32, number as u32);
                self.add(gram, Placement::Stretch { before, number });
            }
        }
    }

    fn add(&mut self, gram: u64, placement: Placement) {
        let placements = self.placements.entry(gram).or_default();
        if !placements.contains(&placement) {
            placements.push(placement);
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

    fn scan(&self, text: &[u8], mut candidate: impl FnMut(usize, Placement)) {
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
    fn place(&self, gram: u64, at: usize, candidate: &mut impl FnMut(usize, Placement)) {
        for placement in self.placements.get(&gram).into_iter().flatten() {
            candidate(at, *placement);
        }
    }
}

/// Every form of every secret.
pub(super) struct Index {
    sources: Vec<IndexedSecret>,
    /// What is found in pieces too, each with its source.
    stretches: Vec<(Box<[u8]>, usize)>,
    needles: HashMap<Box<[u8]>, Needle>,
    long: Tier<8, 8>,
    medium: Tier<4, 4>,
    short: Tier<4, 1>,
    tiny: Tier<1, 1>,
    alphabet: [bool; 256],
    /// Whether some needle counts only as a whole word.
    pub has_words: bool,
    /// Whether some secret is weak.
    pub has_weak: bool,
    /// The most white space that any needle holds.
    pub most_spaces: usize,
}

impl Default for Index {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            stretches: Vec::new(),
            needles: HashMap::default(),
            long: Tier::default(),
            medium: Tier::default(),
            short: Tier::default(),
            tiny: Tier::default(),
            alphabet: [false; 256],
            has_words: false,
            has_weak: false,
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

    /// Whether `form` is a needle already that is masked wherever it stands. That of a found
    /// value gives way to a declared one.
    fn covers(&self, form: &[u8], source: usize) -> bool {
        self.needles.get(form).is_some_and(|needle| {
            let gives_way = self.sources[needle.source].origin == Origin::Found
                && self.sources[source].origin == Origin::Declared;
            !gives_way && !matches!(needle.edges, Edges::Word | Edges::Alone)
        })
    }

    /// Registers a secret, and returns the number under which its forms are inserted.
    pub fn add_source(&mut self, mask: Arc<str>, id: Option<SecretId>, origin: Origin) -> usize {
        self.sources.push(IndexedSecret { mask, id, origin });
        self.sources.len() - 1
    }

    /// Makes a found value a declared one.
    pub fn declare(&mut self, source: usize, mask: Arc<str>) -> usize {
        self.sources[source].mask = mask;
        self.sources[source].origin = Origin::Declared;
        source
    }

    pub fn insert_all_forms(&mut self, value: &str, source: usize) {
        if self.sources[source].origin == Origin::Found
            && !is_random(value.as_bytes())
            && !value.contains('\n')
        {
            return self.insert_plain(value, source);
        }
        forms::each_form(value, |form, edges| self.insert(form, edges, source));
        for stretch in partial::stretches(value) {
            self.long
                .insert_stretch(stretch.as_bytes(), self.stretches.len());
            self.stretches.push((stretch.as_bytes().into(), source));
        }
    }

    /// Inserts only `value` itself. Unless it is random, it must not be part of a longer word.
    pub fn insert_plain(&mut self, value: &str, source: usize) {
        let edges = if is_random(value.as_bytes()) {
            Edges::Exact
        } else {
            Edges::Alone
        };
        self.insert(value.as_bytes(), edges, source);
    }

    fn insert(&mut self, form: &[u8], edges: Edges, source: usize) {
        if form.is_empty() || self.covers(form, source) {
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
        self.has_words |= matches!(edges, Edges::Word | Edges::Alone);
        self.has_weak |= matches!(edges, Edges::Word);
        let spaces = form.iter().filter(|b| b.is_ascii_whitespace()).count();
        self.most_spaces = self.most_spaces.max(spaces);
        self.needles.insert(form.into(), Needle { source, edges });
    }

    /// Adds every occurrence of a needle in `text`, overlapping ones too, in no order.
    pub fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        let mut last_echo = (0, 0..0);
        let mut candidate = |at: usize, placement| {
            let found = match placement {
                Placement::Needle { before, len } => {
                    at.checked_sub(before as usize).and_then(|start| {
                        let range = start..start + len as usize;
                        let needle = self.needles.get(text.get(range.clone())?)?;
                        let (range, cause) = needle.place(text, range)?;
                        Some((range, cause, needle.source))
                    })
                }
                Placement::Stretch { number, .. }
                    if last_echo.0 == number && last_echo.1.contains(&at) =>
                {
                    None
                }
                Placement::Stretch { before, number } => {
                    let (stretch, source) = &self.stretches[number as usize];
                    partial::echo(stretch, before as usize, text, at).map(|range| {
                        last_echo = (number, range.clone());
                        (range, Cause::Secret, *source)
                    })
                }
            };
            spans.extend(found.map(|(range, cause, source)| {
                let IndexedSecret { mask, id, origin } = &self.sources[source];
                let cause = match origin {
                    Origin::Declared => cause,
                    Origin::Found => Cause::Echo,
                };
                Span {
                    secret: *id,
                    ..Span::new(range, mask.clone(), cause)
                }
            }));
        };
        self.long.scan(text, &mut candidate);
        self.medium.scan(text, &mut candidate);
        self.short.scan(text, &mut candidate);
        self.tiny.scan(text, &mut candidate);
    }
}

impl Needle {
    /// What to mask, given that the needle's bytes stand at `range`.
    fn place(&self, text: &[u8], range: Range<usize>) -> Option<(Range<usize>, Cause)> {
        let Range { mut start, mut end } = range;
        match self.edges {
            Edges::Exact => {}
            Edges::Word => return is_whole_word(text, &range).then_some((range, Cause::Word)),
            Edges::Alone => {
                let mut neighbours = text[..start].last().into_iter().chain(text.get(end));
                if neighbours.any(u8::is_ascii_alphanumeric) {
                    return None;
                }
            }
            Edges::Base64 { before, after } => {
                start -= usize::from(before && text[..start].last().is_some_and(|&b| is_base64(b)));
                if after && text.get(end).is_some_and(|&byte| is_base64(byte)) {
                    end += 1;
                    let padding = text[end..].iter().take(2).take_while(|&&b| b == b'=');
                    end += padding.count();
                }
            }
        }
        Some((start..end, Cause::Secret))
    }
}

/// Whether `range` is no part of a longer word, name or number: `test` is not whole in `latest`
/// or `test-orders`, nor is `1234` in `1234.5`.
fn is_whole_word(text: &[u8], range: &Range<usize>) -> bool {
    let goes_on = |edge: u8, next: Option<&u8>, further: Option<&u8>| match next {
        Some(b'-' | b'_') => further.is_some_and(u8::is_ascii_alphanumeric),
        Some(b'.') => edge.is_ascii_digit() && further.is_some_and(u8::is_ascii_digit),
        next => next.is_some_and(u8::is_ascii_alphanumeric),
    };
    let (mut before, after) = (text[..range.start].iter().rev(), &text[range.end..]);
    !goes_on(text[range.start], before.next(), before.next())
        && !goes_on(text[range.end - 1], after.first(), after.get(1))
}
