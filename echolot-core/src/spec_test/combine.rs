//! Puts several changes into one request, so that few requests cover much.

use std::collections::BTreeSet;

use super::case::Change;

/// Rows that hold each change once, with no two of a row in conflict.
pub(super) fn packed(changes: Vec<Change>) -> Vec<Vec<Change>> {
    let mut rows: Vec<Vec<Change>> = Vec::new();
    for change in changes {
        let has_room = |row: &&mut Vec<Change>| !row.iter().any(|it| it.conflicts_with(&change));
        match rows.iter_mut().find(has_room) {
            Some(row) => row.push(change),
            None => rows.push(vec![change]),
        }
    }
    rows
}

/// A place and one of its values.
type Pick = (usize, usize);

/// Chooses rows until each value of each place has met each value of every other place.
pub(super) struct Pairs {
    /// For each place its values, where `None` leaves it as it is.
    places: Vec<Vec<Option<Change>>>,
    open: BTreeSet<(Pick, Pick)>,
    last: Vec<Pick>,
}

impl Pairs {
    pub fn new(places: Vec<Vec<Change>>) -> Self {
        let with_none =
            |values: Vec<Change>| [None].into_iter().chain(values.into_iter().map(Some));
        let mut pairs = Self {
            places: places
                .into_iter()
                .map(|it| with_none(it).collect())
                .collect(),
            open: BTreeSet::new(),
            last: Vec::new(),
        };
        let picks: Vec<Pick> = (pairs.places.iter().enumerate())
            .flat_map(|(place, values)| (0..values.len()).map(move |value| (place, value)))
            .collect();
        for (index, &a) in picks.iter().enumerate() {
            for &b in &picks[index + 1..] {
                if a.0 != b.0 && a.1 + b.1 > 0 && !pairs.conflict(a, b) {
                    pairs.open.insert((a, b));
                }
            }
        }
        pairs
    }

    fn change(&self, (place, value): Pick) -> Option<&Change> {
        self.places[place][value].as_ref()
    }

    fn conflict(&self, a: Pick, b: Pick) -> bool {
        (self.change(a).zip(self.change(b))).is_some_and(|(a, b)| a.conflicts_with(b))
    }

    /// The row that has the first open pair, and as many others as a greedy choice finds.
    pub fn next_row(&mut self) -> Option<Vec<Change>> {
        let (a, b) = self.open.pop_first()?;
        let mut row = vec![a, b];
        for place in (0..self.places.len()).filter(|it| ![a.0, b.0].contains(it)) {
            let gain = |pick: &Pick| {
                let is_open = |it: &&Pick| self.open.contains(&(*pick.min(it), *pick.max(it)));
                row.iter().filter(is_open).count()
            };
            let picks = (0..self.places[place].len()).rev().map(|it| (place, it));
            let possible = picks.filter(|pick| !row.iter().any(|it| self.conflict(*it, *pick)));
            let best = possible.max_by_key(gain);
            row.extend(best);
        }
        let changes = row.iter().filter_map(|pick| self.change(*pick).cloned());
        let changes = changes.collect();
        self.last = row;
        Some(changes)
    }

    /// The last row was accepted. The pairs of a refused one stay open, as the server may not have
    /// looked at them.
    pub fn accept(&mut self) {
        for a in &self.last {
            for b in &self.last {
                self.open.remove(&(*a, *b));
            }
        }
    }
}
