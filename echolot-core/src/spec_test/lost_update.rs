//! An update that the server confirms and does not keep.

use super::attempt::is_marked_deleted;
use super::case::BODY;
use super::names::has_word;
use super::session::Answer;
use crate::spec::Operation;

/// Words of a description which say that an update shows only after something else has happened.
#[rustfmt::skip]
const DEFERRED: &[&str] = &[
    "draft", "pending", "review", "approval", "approved", "moderation", "publish", "published", "staged", "async",
    "asynchronous", "asynchronously", "eventual", "eventually", "queue", "queued", "scheduled", "cache", "cached",
    "preview", "dry", "revision",
];

pub(super) fn is_deferred(operation: &Operation) -> bool {
    let mut texts = [&operation.summary, &operation.description]
        .into_iter()
        .flatten();
    let mut parameters = operation.parameters.iter();
    texts.any(|text| has_word(text, DEFERRED)) || parameters.any(|it| has_word(&it.name, DEFERRED))
}

/// Whether `read` has nothing of the texts that `update` made unique, in any letter case.
pub(super) fn lacks(read: &Answer, mark: &str) -> bool {
    read.status() == 200 && !read.json().to_string().to_lowercase().contains(mark)
}

/// The field whose new text `update` answered with, and in which `read` has an earlier text of the
/// test's. A field that the server ignores, hides or rewrites is none, and neither is any where the
/// two answers differ in a state.
pub(super) fn lost_field(update: &Answer, read: &Answer) -> Option<String> {
    let (sent, mark) = (&update.sent.input[BODY], &update.sent.mark);
    if update.status() != 200 || !lacks(read, mark) {
        return None;
    }
    let (confirmed, stored) = (update.json(), read.json());
    if is_marked_deleted(&stored, &confirmed, 0) {
        return None;
    }
    ["", "/data"].into_iter().find_map(|wrapper| {
        let (name, _) = sent
            .pointer(wrapper)?
            .as_object()?
            .iter()
            .find(|(name, value)| {
                let at = format!("{wrapper}/{name}");
                let old = stored.pointer(&at).and_then(|it| it.as_str());
                value.as_str().is_some_and(|it| it.contains(mark))
                    && confirmed.pointer(&at) == Some(value)
                    && old.is_some_and(|it| it.contains("echolot"))
            })?;
        Some(format!("body ${}.{name}", wrapper.replace('/', ".")))
    })
}
