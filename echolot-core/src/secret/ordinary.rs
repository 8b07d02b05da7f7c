//! Remembers the short texts in which the recognizer found nothing. The sends of a run repeat the
//! same headers, methods and checks, and each is looked at several times.

use std::cell::RefCell;
use std::collections::HashSet;

use arrayvec::ArrayVec;

use super::recognize::{self, Find, Recognizer};

const MAX_KEY_BYTES: usize = 256;
/// With this many, it starts again.
const MAX_REMEMBERED: usize = 512;
/// Follows a name in a key. No name holds it, since it is not UTF-8.
const NAME_END: u8 = 0xff;
/// Starts the key of a text without a name.
const NO_NAME: u8 = 0xfe;

thread_local! {
    static ORDINARY: RefCell<HashSet<Box<[u8]>>> = RefCell::default();
}

/// As [`recognize::in_value`].
pub(super) fn finds_in_value(name: &str, value: &[u8]) -> Vec<Find> {
    let find = || recognize::in_value(name, value);
    remembered(&[name.as_bytes(), &[NAME_END], value], find).unwrap_or_else(find)
}

/// Whether `text` is short, and holds no credential.
pub(super) fn is_ordinary(text: &[u8]) -> bool {
    let finds = remembered(&[&[NO_NAME], text], || Recognizer::default().find(text));
    finds.is_some_and(|finds| finds.is_empty())
}

/// What `find` gives, which depends on `parts` alone. `None` if they are too long to remember.
fn remembered(parts: &[&[u8]], find: impl FnOnce() -> Vec<Find>) -> Option<Vec<Find>> {
    let mut key = ArrayVec::<u8, MAX_KEY_BYTES>::new();
    for part in parts {
        key.try_extend_from_slice(part).ok()?;
    }
    // A thread that is ending has no memory, and then everything is looked at.
    let is_known = ORDINARY.try_with(|ordinary| ordinary.borrow().contains(&key[..]));
    if is_known.ok()? {
        return Some(Vec::new());
    }
    let finds = find();
    if finds.is_empty() {
        ORDINARY.with_borrow_mut(|ordinary| {
            if ordinary.len() == MAX_REMEMBERED {
                ordinary.clear();
            }
            ordinary.insert(key[..].into());
        });
    }
    Some(finds)
}
