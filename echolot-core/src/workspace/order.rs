//! Two writers who add to one folder both change its `order`, and neither has to fail for it.

use super::{FileChange, Folder, decode_text, document::VERSION_KEY, merge_toml, parse_toml};

impl FileChange {
    /// For a `_folder.toml` that has come to hold `now`: that, with the items which this change adds
    /// to its order or takes out. `None` if the change does anything else that `now` lacks.
    pub fn merged_order(&self, now: &[u8]) -> Option<Vec<u8>> {
        if !(self.path.starts_with("requests/") && self.path.ends_with("/_folder.toml")) {
            return None;
        }
        let read = |bytes: &[u8]| {
            let text = decode_text(&self.path, bytes).ok()?;
            let mut rest: toml::Table = text.parse().ok()?;
            rest.retain(|key, _| key != "order" && key != VERSION_KEY);
            Some((parse_toml::<Folder>(&self.path, &text).ok()?, rest))
        };
        let (before, rest_before) = read(self.before.as_deref().unwrap_or_default())?;
        let (after, rest_after) = read(self.after.as_deref()?)?;
        let (mut merged, rest_now) = read(now)?;
        let (before, after) = (before.order, after.order);
        let stays = |slug: &&String| before.contains(slug) && after.contains(slug);
        let reorders = !before.iter().filter(stays).eq(after.iter().filter(stays));
        if reorders || (rest_after != rest_before && rest_after != rest_now) {
            return None;
        }
        let order = &mut merged.order;
        order.retain(|slug| after.contains(slug) || !before.contains(slug));
        let mut place = order.len();
        for slug in after.iter().rev() {
            match order.iter().position(|other| other == slug) {
                Some(found) => place = found,
                None if before.contains(slug) => {}
                None => order.insert(place, slug.clone()),
            }
        }
        let text = merge_toml(&self.path, Some(str::from_utf8(now).ok()?), &merged);
        Some(text.ok()?.into_bytes())
    }
}
