//! What a redactor has learnt, in bounded memory.

mod named_word;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memchr::memmem;
use sha2::{Digest, Sha256};

pub(super) use self::named_word::NamedWord;
use super::hidden::HiddenPatterns;
use super::index::Index;
use super::mask::{Cause, Span};
use super::recognize::is_random;
use super::unfinished::Openings;
use crate::mask_text::{HIDDEN, MASK, mask_for, secret_masks_in};

/// How many values are kept of one name, and of all that were found in responses. A data file or
/// a long run can bring any number, and those that were used last are the ones that come back.
const MAX_RECENT: usize = 2048;

/// The first values of a name are kept too: they are the declared ones.
const MAX_FIRST: usize = 64;

const MAX_OWN_NAMES: usize = 4096;

/// Stands for a secret value. It is the same for the same value in every redactor.
///
/// It is a digest, from which a weak value could be guessed, so it must not be stored or shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SecretId([u8; 16]);

impl SecretId {
    /// The id of `value`, without the white space around it.
    pub fn of(value: &str) -> Self {
        let mut id = [0; 16];
        id.copy_from_slice(&Sha256::digest(value.trim())[..16]);
        Self(id)
    }
}

impl std::fmt::Debug for SecretId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SecretId(..)")
    }
}

/// How a value became known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// The redactor was told.
    Declared,
    /// The recognizer found it.
    Found,
}

struct Entry {
    name: Box<str>,
    id: SecretId,
    origin: Origin,
    learnt_at: u64,
    used_at: AtomicU64,
    /// Its number in the index.
    source: usize,
}

#[derive(Default)]
pub(super) struct Knowledge {
    pub index: Index,
    pub hidden: HiddenPatterns,
    pub epoch: u64,
    pub named_words: Vec<NamedWord>,
    entries: HashMap<Box<str>, Entry>,
    masks: HashSet<Box<[u8]>>,
    /// The masks of declared values, which stand for variables.
    declared_masks: HashSet<Arc<str>>,
    /// The workspace's names that hold a weak secret, each with the secret's place in it.
    own_names: Vec<(Box<[u8]>, usize)>,
    clock: AtomicU64,
    /// How many entries were left when old ones were last dropped.
    kept: usize,
}

impl Knowledge {
    /// Whether learning `value` in this way would bring nothing new. It counts as a use.
    pub fn knows(&self, value: &str, origin: Origin) -> bool {
        self.entries.get(value).is_some_and(|entry| {
            entry.used_at.store(self.tick(), Ordering::Relaxed);
            entry.origin == Origin::Declared || origin == Origin::Found
        })
    }

    pub fn learn(&mut self, name: &str, value: &str, origin: Origin) {
        if self.knows(value, origin) {
            return;
        }
        self.epoch += 1;
        let mask: Arc<str> = mask_for(name).into();
        self.masks.insert(mask.as_bytes().into());
        if origin == Origin::Declared {
            self.declared_masks.insert(mask.clone());
        }
        let id = SecretId::of(value);
        // A found value takes the name that it is then captured or declared under.
        let source = match self.entries.get(value) {
            Some(found) => self.index.declare(found.source, mask),
            None => self.index.add_source(mask, Some(id), origin),
        };
        self.index.insert_all_forms(value, source);
        let entry = Entry {
            name: name.into(),
            id,
            origin,
            learnt_at: self.epoch,
            used_at: self.tick().into(),
            source,
        };
        self.entries.insert(value.into(), entry);
        if self.entries.len() >= self.kept + self.kept.max(MAX_RECENT) {
            self.drop_old_values();
        }
    }

    /// The name of `value`, if the redactor was told of it.
    pub fn declared_name(&self, value: &str) -> Option<&str> {
        let entry = self.entries.get(value)?;
        (entry.origin == Origin::Declared).then_some(&entry.name)
    }

    pub fn openings(&self) -> Openings {
        let (mut entries, mut openings) = (Vec::from_iter(&self.entries), Openings::default());
        entries.sort_by_key(|(_, entry)| entry.learnt_at);
        for (value, entry) in entries {
            if entry.origin == Origin::Declared || is_random(value.as_bytes()) {
                openings.add(value, &mask_for(&entry.name).into());
            }
        }
        openings
    }

    fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::Relaxed)
    }

    fn drop_old_values(&mut self) {
        let mut groups = HashMap::<_, Vec<_>>::new();
        let count = self.entries.len();
        for (value, entry) in self.entries.drain() {
            let group = (entry.origin == Origin::Declared).then(|| entry.name.clone());
            groups.entry(group).or_default().push((value, entry));
        }
        let mut kept = Vec::new();
        for mut group in groups.into_values() {
            group.sort_by_key(|(_, entry)| entry.learnt_at);
            let mut later = group.split_off(group.len().min(MAX_FIRST));
            later
                .sort_by_key(|(_, entry)| std::cmp::Reverse(entry.used_at.load(Ordering::Relaxed)));
            later.truncate(MAX_RECENT);
            kept.extend(group.into_iter().chain(later));
        }
        self.kept = kept.len();
        if kept.len() < count {
            kept.sort_by_key(|(_, entry)| entry.learnt_at);
            (self.index, self.masks) = Default::default();
            for (value, entry) in &mut kept {
                let mask: Arc<str> = mask_for(&entry.name).into();
                self.masks.insert(mask.as_bytes().into());
                entry.source = self.index.add_source(mask, Some(entry.id), entry.origin);
                self.index.insert_all_forms(value, entry.source);
            }
        }
        self.entries.extend(kept);
    }

    pub fn name_of(&self, id: SecretId) -> Option<&str> {
        let entry = self.entries.values().find(|entry| entry.id == id)?;
        Some(&entry.name)
    }

    pub fn set_own_names(&mut self, names: impl Iterator<Item = impl AsRef<str>>) {
        let mut own = HashSet::new();
        for name in names {
            let (name, mut spans) = (name.as_ref().as_bytes(), Vec::new());
            self.index.find(name, &mut spans);
            let words = spans.iter().filter(|span| span.cause == Cause::Word);
            own.extend(words.map(|span| (Box::<[u8]>::from(name), span.start)));
        }
        self.own_names = own.into_iter().collect();
        self.own_names.sort_by_key(|(name, _)| name.len());
        self.own_names.truncate(MAX_OWN_NAMES);
    }

    /// Drops the weak secrets that are, or are part of, one of the workspace's names. Where a
    /// field's value stands, a word is that value, whatever else is called so.
    pub fn spare_own_names(&self, text: &[u8], spans: &mut Vec<Span>) {
        spans.retain(|span| {
            let is_value = matches!(
                text[..span.start],
                [.., b'=' | b':' | b'>']
                    | [.., b'=' | b':', b'"' | b'\'']
                    | [.., b'"', b':', b' ', b'"']
            );
            let is_here = |(name, offset): &(Box<[u8]>, usize)| {
                (span.start.checked_sub(*offset))
                    .is_some_and(|start| text[start..].starts_with(name))
            };
            span.cause != Cause::Word || is_value || !self.own_names.iter().any(is_here)
        });
    }

    /// Renames a found value whose mask would claim that it is the value of a variable.
    pub fn tell_from_declared(&self, spans: &mut [Span]) {
        for span in spans {
            if matches!(span.cause, Cause::Field | Cause::Echo)
                && self.declared_masks.contains(&span.mask)
            {
                let name = span.mask[MASK.len()..].trim_matches(['(', ')']);
                span.mask = mask_for(&format!("other_{name}")).into();
            }
        }
    }

    /// Drops the spans that only an earlier masking brought about. Only masks with a known name
    /// spare a strong secret, or it could be smuggled past as the name in a made-up one.
    pub fn spare_masks(&self, text: &[u8], spans: &mut Vec<Span>) {
        let is_known = |mask: &std::ops::Range<usize>| self.masks.contains(&text[mask.clone()]);
        let mut masks: Vec<_> = secret_masks_in(text)
            .map(|it| (is_known(&it), it))
            .collect();
        if !self.hidden.is_empty() {
            masks.extend(memmem::find_iter(text, HIDDEN).map(|at| (true, at..at + HIDDEN.len())));
            masks.sort_by_key(|(_, mask)| mask.start);
        }
        spans.retain(|span| {
            let first = masks.partition_point(|(_, mask)| mask.end < span.start);
            !masks[first..].iter().take(2).any(|(is_known, mask)| {
                let inside = mask.start <= span.start && span.end <= mask.end;
                let beside = mask.end == span.start || mask.start == span.end;
                if span.cause == Cause::Word {
                    inside || beside && *is_known
                } else {
                    inside && *is_known
                }
            })
        });
    }
}
