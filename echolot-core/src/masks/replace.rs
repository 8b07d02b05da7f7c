//! Replacing text around masks.

use super::masks_in;

/// `masked` with `new` in place of `old`, and how often that stood there. The name that a mask
/// shows is not text.
pub fn replace_between_masks(masked: &str, old: &str, new: &str) -> (String, usize) {
    let (mut text, mut count, mut copied) = (String::new(), 0, 0);
    let end = masked.len()..masked.len();
    for mask in masks_in(masked).chain([end]) {
        let between = &masked[copied..mask.start];
        count += between.matches(old).count();
        text.extend([&between.replace(old, new), &masked[mask.clone()]]);
        copied = mask.end;
    }
    (text, count)
}
