//! Finds secrets that begin in one message and end in a later one, or have not ended yet.
//!
//! The pieces that may continue each other are joined in a lane: whole messages that go the same
//! way, or the strings that JSON messages have under the same key.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Direction, Message};
use crate::secret::{Masking, Openings, Redactor};

/// The lanes are searched whenever they have grown by this much.
const MAX_UNSEARCHED_BYTES: usize = 1 << 20;
/// How much of a lane's end may be the start of a secret.
const KEPT_BYTES: usize = 4 << 10;
/// Further keys share one lane.
const MAX_LANES: usize = 512;

/// A stretch of a message's data, and the mask for it.
pub(super) type Cut = (Range<usize>, Arc<str>);
/// By the number of their message.
type Cuts = BTreeMap<usize, Vec<Cut>>;

pub(super) struct Borders {
    redactor: Redactor,
    /// With the epoch of the redactor at which they were taken.
    openings: (u64, Openings),
    masking: Masking,
    lanes: HashMap<u64, Lane>,
    unsearched: usize,
    cuts: Cuts,
}

#[derive(Default)]
struct Lane {
    text: Vec<u8>,
    pieces: Vec<Piece>,
    has_grown: bool,
    is_received: bool,
}

struct Piece {
    /// Where it is in the lane.
    place: Range<usize>,
    message: usize,
    /// Where it starts in that message's data.
    offset: usize,
    /// For bytes that the message has in Base64, where that starts. `offset` then counts the bytes.
    base64_at: Option<usize>,
}

impl Borders {
    pub fn new(redactor: &Redactor, masking: Masking) -> Self {
        Self {
            redactor: redactor.clone(),
            openings: Default::default(),
            masking: Masking {
                fields: false,
                ..masking
            },
            lanes: HashMap::new(),
            unsearched: 0,
            cuts: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, number: usize, message: &Message) {
        let data = &message.data;
        let has_strings = |json: &str| json.starts_with(['{', '[', '"']);
        if !message.as_json().is_some_and(has_strings) {
            return self.add_piece(number, message, None, 0..data.len(), None);
        }
        let (mut key, mut at) = (&data[..0], 0);
        while let Some(string) = next_string(data, at) {
            at = string.end + 1;
            if data[at..].trim_ascii_start().starts_with(b":") {
                key = &data[string];
            } else {
                let encoded = message.is_bare.then(|| &data[string.clone()]);
                if let Some(Ok(bytes)) = encoded.map(|it| BASE64_STANDARD.decode(it)) {
                    self.add_piece(number, message, Some(key), string.clone(), Some(&bytes));
                }
                self.add_piece(number, message, Some(key), string, None);
            }
        }
    }

    /// Adds it to the lane of all events, and to that of its own. With `decoded`, the range is the
    /// Base64 of these bytes.
    fn add_piece(
        &mut self,
        number: usize,
        of: &Message,
        key: Option<&[u8]>,
        range: Range<usize>,
        decoded: Option<&[u8]>,
    ) {
        let bytes = decoded.unwrap_or(&of.data[range.clone()]);
        let own = Some(of.event.as_str()).filter(|event| !event.is_empty());
        for event in own.into_iter().chain([""]).filter(|_| !range.is_empty()) {
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            let id = hasher.hash_one((of.direction, event, key, decoded.is_some()));
            let has_room = self.lanes.len() < MAX_LANES || self.lanes.contains_key(&id);
            let lane = self.lanes.entry(if has_room { id } else { 0 }).or_default();
            lane.pieces.push(Piece {
                place: lane.text.len()..lane.text.len() + bytes.len(),
                message: number,
                offset: if decoded.is_some() { 0 } else { range.start },
                base64_at: decoded.map(|_| range.start),
            });
            lane.text.extend_from_slice(bytes);
            lane.has_grown = true;
            lane.is_received |= of.direction == Direction::Received;
            self.unsearched += range.len() + size_of::<Piece>();
        }
        if self.unsearched > MAX_UNSEARCHED_BYTES {
            self.search();
        }
    }

    /// What would be masked in the bytes of `message` alone.
    pub fn find_inside(&self, message: &Message) -> Vec<Cut> {
        find_in_bytes(&message.data, &self.redactor, Masking::ALL)
    }

    fn search(&mut self) {
        self.unsearched = 0;
        for lane in self.lanes.values_mut().filter(|lane| lane.has_grown) {
            if lane.pieces.len() > 1 {
                for (found, mask) in find_in_bytes(&lane.text, &self.redactor, self.masking) {
                    if lane.pieces_of(&found).len() > 1 {
                        lane.cut(&found, &mask, &mut self.cuts);
                    }
                }
            }
            lane.keep_end();
        }
    }

    /// What to mask in which message, as far as that is new. With `open_from`, more may follow the
    /// messages from that number on, so what may be the start of a secret is masked too.
    pub fn take_cuts(&mut self, open_from: Option<usize>) -> Cuts {
        self.search();
        if let Some(first) = open_from {
            let epoch = self.redactor.epoch();
            if self.openings.0 != epoch {
                self.openings = (epoch, self.redactor.openings());
            }
            let is_new = |lane: &Lane| lane.pieces.last().is_some_and(|it| it.message >= first);
            for lane in self
                .lanes
                .values()
                .filter(|it| it.is_received && is_new(it))
            {
                if let Some((start, mask)) = lane.unfinished(&self.openings.1, &self.redactor) {
                    lane.cut(&(start..lane.text.len()), &mask, &mut self.cuts);
                }
            }
        }
        std::mem::take(&mut self.cuts)
    }
}

impl Lane {
    fn pieces_of(&self, found: &Range<usize>) -> &[Piece] {
        let first = self
            .pieces
            .partition_point(|it| it.place.end <= found.start);
        let end = self.pieces.partition_point(|it| it.place.start < found.end);
        self.pieces.get(first..end).unwrap_or_default()
    }

    /// Adds the parts of messages that `found` covers.
    fn cut(&self, found: &Range<usize>, mask: &Arc<str>, cuts: &mut Cuts) {
        for piece in self.pieces_of(found) {
            let Range { start, end } = piece.place;
            let in_data = |at: usize| at.clamp(start, end) - start + piece.offset;
            let (from, to) = (in_data(found.start), in_data(found.end));
            let encoded = |at: usize| at + from * 4 / 3..at + (to * 4).div_ceil(3);
            let range = piece.base64_at.map_or(from..to, encoded);
            (cuts.entry(piece.message).or_default()).push((range, mask.clone()));
        }
    }

    /// From where on its end may be a secret that is not whole yet.
    fn unfinished(&self, openings: &Openings, redactor: &Redactor) -> Option<(usize, Arc<str>)> {
        let mut suspects = openings.in_end_of(&self.text).peekable();
        suspects.peek()?;
        let whole = find_in_bytes(&self.text, redactor, Masking::STRONG);
        // A find in Base64 takes in the character before it.
        let is_whole = |at: usize| whole.iter().any(|(it, _)| it.start.abs_diff(at) <= 1);
        let (at, mask) = suspects.find(|(at, _)| !is_whole(*at))?;
        // Half of a whole secret would no longer be found.
        Some(match whole.iter().find(|(it, _)| it.contains(&at)) {
            Some((around, mask)) => (around.start, mask.clone()),
            None => (at, mask.clone()),
        })
    }

    fn keep_end(&mut self) {
        let dropped = self.text.len().saturating_sub(KEPT_BYTES);
        self.text = self.text.split_off(dropped);
        self.pieces.retain_mut(|piece| {
            let Range { start, end } = piece.place;
            piece.offset += dropped.saturating_sub(start);
            piece.place = start.saturating_sub(dropped)..end.saturating_sub(dropped);
            end > dropped
        });
        self.pieces.shrink_to_fit();
        self.has_grown = false;
    }
}

/// What would be masked in `bytes`, which need not be text.
pub(super) fn find_in_bytes(bytes: &[u8], redactor: &Redactor, masking: Masking) -> Vec<Cut> {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '\0'));
    }
    redactor.replacements(&text, masking)
}

/// The content of the first string of `json` that starts at `from` or later.
fn next_string(json: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from + memchr::memchr(b'"', json.get(from..)?)? + 1;
    let mut at = start;
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
        if json[at] == b'"' {
            return Some(start..at);
        }
        at += 2;
    }
}
