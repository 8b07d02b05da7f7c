//! Compares schemas. Each pair of an old and a new one is compared once, however many operations
//! lead to it and whatever circles it is part of.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::change::{Identity, Log};
use super::keywords::{Found, compare};
use super::role::Role;
use super::view::{View, ViewKey};
use crate::spec::Schema;

/// Choices within choices multiply. This bounds the time that they can take.
pub(super) const MAX_PAIRS: usize = 2_000_000;

/// An old and a new schema.
#[derive(Default)]
struct Pair {
    found: Vec<(Identity, Found)>,
    /// The pairs of its fields, items and branches, each with its step in a JSONPath.
    below: Vec<(String, usize)>,
}

/// Where an operation uses a pair.
struct Root {
    operation: Option<Arc<str>>,
    place: String,
    role: Role,
    pair: usize,
}

#[derive(Default)]
pub(super) struct Graph<'a> {
    pairs: Vec<Pair>,
    positions: HashMap<(ViewKey, ViewKey, Role), usize>,
    waiting: Vec<(usize, View<'a>, View<'a>, Role)>,
    roots: Vec<Root>,
}

impl<'a> Graph<'a> {
    /// Notes that the operation which `log` is at has these schemas at `place`.
    pub fn add(&mut self, log: &Log, place: &str, old: &'a Schema, new: &'a Schema, role: Role) {
        let pair = self.pair(View::of(old), View::of(new), role);
        let (operation, place) = (log.operation.clone(), place.to_owned());
        self.roots.push(Root {
            operation,
            place,
            role,
            pair,
        });
    }

    fn pair(&mut self, old: View<'a>, new: View<'a>, role: Role) -> usize {
        *self
            .positions
            .entry((old.key(), new.key(), role))
            .or_insert_with(|| {
                self.waiting.push((self.pairs.len(), old, new, role));
                self.pairs.push(Pair::default());
                self.pairs.len() - 1
            })
    }

    /// Compares all pairs and logs what differs. `None` if there are too many.
    pub fn finish(mut self, log: &mut Log) -> Option<()> {
        while let Some((position, old, new, role)) = self.waiting.pop() {
            if self.pairs.len() > MAX_PAIRS {
                return None;
            }
            let (found, below) = compare(&old, &new, role);
            let below = below
                .into_iter()
                .map(|(step, old, new)| (step, self.pair(old, new, role)))
                .collect();
            let identified = |it: Found| {
                (
                    (
                        it.old,
                        it.new,
                        it.grade,
                        role.is_request(),
                        it.message.clone(),
                    ),
                    it,
                )
            };
            self.pairs[position] = Pair {
                found: found.into_iter().map(identified).collect(),
                below,
            };
        }
        let leads_to_change = self.leads_to_change();
        for pair in &mut self.pairs {
            pair.below.retain(|(_, next)| leads_to_change[*next]);
        }
        self.roots.iter().for_each(|root| self.report(root, log));
        Some(())
    }

    /// For each pair, whether it or one below it has a change.
    fn leads_to_change(&self) -> Vec<bool> {
        let mut above = vec![Vec::new(); self.pairs.len()];
        for (position, pair) in self.pairs.iter().enumerate() {
            pair.below
                .iter()
                .for_each(|(_, next)| above[*next].push(position));
        }
        let mut marked: Vec<bool> = self.pairs.iter().map(|it| !it.found.is_empty()).collect();
        let mut waiting: Vec<usize> = (0..marked.len()).filter(|&it| marked[it]).collect();
        while let Some(position) = waiting.pop() {
            for &parent in &above[position] {
                if !std::mem::replace(&mut marked[parent], true) {
                    waiting.push(parent);
                }
            }
        }
        marked
    }

    /// Logs each change that `root` leads to, at the shortest path there.
    fn report(&self, root: &Root, log: &mut Log) {
        log.operation.clone_from(&root.operation);
        // Each step that was taken, with the position here of the one before it.
        let mut steps: Vec<(&str, usize)> = vec![("", 0)];
        let (mut seen, mut waiting) = (
            HashSet::from([root.pair]),
            VecDeque::from([(root.pair, 0, 0)]),
        );
        while let Some((position, last, depth)) = waiting.pop_front() {
            let pair = &self.pairs[position];
            for (identity, found) in &pair.found {
                log.add_shared(identity, depth, || {
                    let back =
                        std::iter::successors(Some(last), |&at| (at > 0).then(|| steps[at].1));
                    let mut path: Vec<&str> = back.map(|at| steps[at].0).collect();
                    path.reverse();
                    let path = path.concat() + &found.step;
                    (
                        root.role.rule(found.rule, !path.is_empty()),
                        root.role.place(&root.place, &path),
                    )
                });
            }
            for (step, next) in pair.below.iter().filter(|(_, next)| seen.insert(*next)) {
                steps.push((step, last));
                waiting.push_back((*next, steps.len() - 1, depth + 1));
            }
        }
    }
}
