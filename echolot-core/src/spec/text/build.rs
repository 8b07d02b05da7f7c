//! Fills an [`Arena`] from the values that a parser meets, in order.

use std::collections::HashMap;
use std::ops::Range;

use super::tree::{Arena, INDEXED_ABOVE, Kind, Slot, SyntaxError};

/// How deep collections may nest.
pub(super) const MAX_DEPTH: usize = 128;

/// How many keys and values a file may have.
const MAX_VALUES: usize = 20_000_000;

pub(super) fn too_deep(text: &str, offset: usize) -> SyntaxError {
    SyntaxError::at(
        text,
        offset,
        format!("values nest more than {MAX_DEPTH} levels deep"),
    )
}

pub(super) struct Builder<'a> {
    source: &'a str,
    pub arena: Arena,
    /// The children, so far, of all open collections.
    pending: Vec<u32>,
    /// Each open collection, and where its children begin in `pending`.
    open: Vec<(u32, usize)>,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source,
            // Growing would copy them several times. Room that stays unused takes no memory.
            arena: Arena {
                slots: Vec::with_capacity(source.len() / 16),
                links: Vec::with_capacity(source.len() / 16),
                ..Arena::default()
            },
            pending: Vec::new(),
            open: Vec::new(),
        }
    }

    /// The innermost open collection, and its children so far.
    pub fn parent(&self) -> Option<(&Slot, &[u32])> {
        let &(id, first) = self.open.last()?;
        Some((&self.arena.slots[id as usize], &self.pending[first..]))
    }

    /// Fails if there is no room for the value at `offset`.
    pub fn check_room(&self, offset: usize) -> Result<(), SyntaxError> {
        if self.arena.slots.len() < MAX_VALUES {
            return Ok(());
        }
        let problem = "more than 20,000,000 keys and values; split it into files that `$ref` joins";
        Err(SyntaxError::at(self.source, offset, problem))
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn slot(&mut self, id: u32) -> &mut Slot {
        &mut self.arena.slots[id as usize]
    }

    /// Adds a value written at `span`, whose text is the `content` range of the source.
    pub fn push(&mut self, kind: Kind, span: Range<usize>, content: Range<usize>) -> u32 {
        let id = self.arena.slots.len() as u32;
        self.arena.slots.push(Slot {
            kind,
            block: false,
            decoded: false,
            lead: span.start as u32,
            start: span.start as u32,
            end: span.end as u32,
            from: content.start as u32,
            to: content.end as u32,
        });
        self.pending.push(id);
        id
    }

    /// Adds a scalar whose text differs from how it is written.
    pub fn push_decoded(&mut self, kind: Kind, span: Range<usize>, text: &str) -> u32 {
        let from = self.arena.decoded.len();
        self.arena.decoded.push_str(text);
        let id = self.push(kind, span, from..from + text.len());
        self.slot(id).decoded = true;
        id
    }

    pub fn open(&mut self, kind: Kind, start: usize) -> Result<u32, SyntaxError> {
        if self.open.len() == MAX_DEPTH {
            return Err(too_deep(self.source, start));
        }
        let id = self.push(kind, start..start, 0..0);
        self.open.push((id, self.pending.len()));
        Ok(id)
    }

    /// Ends the innermost collection. `merges` says that it holds YAML's `<<` key.
    pub fn close(&mut self, end: usize, merges: bool) -> u32 {
        let Some((id, first)) = self.open.pop() else {
            return 0;
        };
        let from = self.arena.links.len();
        self.arena.links.extend(self.pending.drain(first..));
        let mut to = self.arena.links.len();
        if self.slot(id).kind == Kind::Map && (merges || !self.index(from)) {
            self.arena.links.truncate(to);
            let written = self.arena.links.split_off(from);
            let resolved = self.resolve(&written, merges);
            self.arena.links.extend(resolved);
            self.arena.written.insert(id, written);
            to = self.arena.links.len();
            self.index(from);
        }
        let slot = self.slot(id);
        (slot.end, slot.from, slot.to) = (end as u32, from as u32, to as u32);
        id
    }

    /// Gives the last map its index if it is large. False when two of its keys are equal.
    fn index(&mut self, from: usize) -> bool {
        let links = &self.arena.links[from..];
        let count = links.len() / 2;
        let key = |entry: usize| self.arena.text(self.source, links[entry * 2]);
        if count <= INDEXED_ABOVE {
            let mut keys = [""; INDEXED_ABOVE];
            return (0..count).all(|entry| {
                keys[entry] = key(entry);
                !keys[..entry].contains(&keys[entry])
            });
        }
        let mut sorted: Vec<(&str, u32)> =
            (0..count).map(|entry| (key(entry), entry as u32)).collect();
        sorted.sort_unstable();
        let distinct = sorted.windows(2).all(|pair| pair[0].0 != pair[1].0);
        let order: Vec<u32> = sorted.into_iter().map(|(_, entry)| entry).collect();
        self.arena.links.extend(order);
        distinct
    }

    /// The entries that count: the last of each name, and then what `<<` brings in.
    fn resolve(&mut self, written: &[u32], merges: bool) -> Vec<u32> {
        let arena = &self.arena;
        let (mut links, mut overridden, mut merged) = (Vec::new(), Vec::new(), Vec::new());
        let mut places = HashMap::new();
        for pair in written.chunks_exact(2) {
            let name = arena.text(self.source, pair[0]);
            let value = arena.follow(pair[1]);
            match arena.slots[value as usize].kind {
                Kind::Map if merges && name == "<<" => merged.push(value),
                Kind::List if merges && name == "<<" => merged.extend(arena.links(value)),
                _ => match *places.entry(name).or_insert(links.len()) {
                    place if place == links.len() => links.extend(pair),
                    place => {
                        overridden.push(links[place]);
                        links[place..place + 2].copy_from_slice(pair);
                    }
                },
            }
        }
        let maps = merged
            .into_iter()
            .map(|id| arena.follow(id))
            .filter(|&id| arena.slots[id as usize].kind == Kind::Map);
        for pair in maps.flat_map(|id| arena.links(id).chunks_exact(2)) {
            if places.insert(arena.text(self.source, pair[0]), 0).is_none() {
                links.extend(pair);
            }
        }
        self.arena.overridden.extend(overridden);
        links
    }
}
