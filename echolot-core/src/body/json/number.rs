//! Exact comparison of decimal numbers, on their text.

use std::cmp::Ordering;

use super::token;

/// A number in JSON's notation, as `±0.digits × 10^exponent`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Number<'a> {
    sign: i8,
    /// From the first digit that is not 0 to the last; a point may stand among them.
    digits: &'a str,
    exponent: i128,
}

impl<'a> Number<'a> {
    /// `None` unless all of `text` is one JSON number.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        if token::number(text.as_bytes(), 0)? != text.len() {
            return None;
        }
        let unsigned = text.trim_start_matches('-');
        let (mantissa, power) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, power)) => {
                let beyond = if power.starts_with('-') {
                    i64::MIN
                } else {
                    i64::MAX
                };
                (mantissa, power.parse().unwrap_or(beyond))
            }
            None => (unsigned, 0),
        };
        let significant = mantissa.trim_start_matches(['0', '.']);
        let first = (mantissa.len() - significant.len()) as i128;
        let point = mantissa.find('.').unwrap_or(mantissa.len()) as i128;
        let digits = significant.trim_end_matches(['0', '.']);
        Some(Self {
            sign: match (digits.is_empty(), text.starts_with('-')) {
                (true, _) => 0,
                (false, true) => -1,
                (false, false) => 1,
            },
            digits,
            exponent: point - first + i128::from(first > point) + i128::from(power),
        })
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.digits.bytes().filter(u8::is_ascii_digit)
    }

    /// Whether there is no fraction: `3`, `3.0` and `3e2` have none.
    pub(crate) fn is_integer(&self) -> bool {
        self.sign == 0 || self.digits().count() as i128 <= self.exponent
    }

    pub(crate) fn compare(&self, other: &Number) -> Ordering {
        let size = || {
            let by_digits = || self.digits().cmp(other.digits());
            self.exponent.cmp(&other.exponent).then_with(by_digits)
        };
        self.sign.cmp(&other.sign).then_with(|| match self.sign {
            0 => Ordering::Equal,
            1 => size(),
            _ => size().reverse(),
        })
    }
}
