//! A masked text that knows what lies under its masks.

use std::borrow::Cow;
use std::ops::Range;

use super::{ExtractError, Extracted};
use crate::secret::{Masking, Redactor};

pub(super) struct View<'a> {
    real: &'a str,
    /// What may be looked at.
    pub text: Cow<'a, str>,
    /// Where each mask stands in `text`, and the length of what it covers.
    masks: Vec<(Range<usize>, usize)>,
}

impl<'a> View<'a> {
    pub fn new(real: &'a str, redactor: Option<&Redactor>, masking: Masking) -> Self {
        let replacements = redactor.map(|redactor| redactor.replacements(real, masking));
        let (mut text, mut masks, mut copied) = (String::new(), Vec::new(), 0);
        for (covered, mask) in replacements.into_iter().flatten() {
            text.push_str(&real[copied..covered.start]);
            masks.push((text.len()..text.len() + mask.len(), covered.len()));
            text.push_str(&mask);
            copied = covered.end;
        }
        let text = if masks.is_empty() {
            Cow::Borrowed(real)
        } else {
            Cow::Owned(text + &real[copied..])
        };
        Self { real, text, masks }
    }

    /// The real text under `range` of the masked one, which must not cut through a mask.
    pub fn take(&self, range: Range<usize>) -> Result<Extracted, ExtractError> {
        let real_offset = |at: usize| {
            let mut before = self.masks.iter().take_while(|(mask, _)| mask.start < at);
            before.try_fold(at, |real, (mask, covered)| {
                if mask.end <= at {
                    Ok(real + covered - mask.len())
                } else {
                    Err(ExtractError::PartOfSecret)
                }
            })
        };
        Ok(Extracted {
            text: self.real[real_offset(range.start)?..real_offset(range.end)?].to_owned(),
            secret: self
                .masks
                .iter()
                .any(|(mask, _)| range.contains(&mask.start)),
        })
    }
}
