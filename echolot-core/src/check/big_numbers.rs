//! Numbers beyond 64 bits for the schema validator, which reads them as floating point.
//!
//! Each gets a float of its own, close by and in the same order, so that comparisons stay exact.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::body::Number;

/// A JSON string or number.
static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).ok());

/// The text of each large number, and that of the float that stands in for it.
pub(super) struct StandIns(HashMap<String, String>);

impl StandIns {
    /// For the numbers of these JSON texts, unless none has enough digits to be mistaken.
    pub fn of(texts: [&str; 2]) -> Option<Self> {
        let has_long = |text: &&str| {
            let mut runs = text.as_bytes().split(|byte| !byte.is_ascii_digit());
            runs.any(|digits| digits.len() >= 19)
        };
        let tokens = texts.iter().any(has_long).then(|| TOKEN.as_ref())??;
        let tokens = texts.iter().flat_map(|text| tokens.find_iter(text));
        let large: Vec<_> = tokens.map(|it| it.as_str()).filter(is_large).collect();
        let mut stand_ins = HashMap::new();
        for (sign, floor) in [("", (u64::MAX as f64).next_down()), ("-", i64::MAX as f64)] {
            let signed = large.iter().filter_map(|text| text.strip_prefix(sign));
            let mut sizes: Vec<_> = signed
                .filter(|size| !size.starts_with('-'))
                .filter_map(|size| Some((Number::parse(size)?, size)))
                .collect();
            sizes.sort_by(|a, b| a.0.compare(&b.0));
            let (mut float, mut last) = (floor, None::<Number>);
            for (number, size) in sizes {
                if last
                    .replace(number)
                    .is_none_or(|it| it.compare(&number).is_ne())
                {
                    float = float.next_up().max(size.parse().ok()?);
                }
                let stand_in = serde_json::Value::from(float);
                stand_ins.insert(format!("{sign}{size}"), format!("{sign}{stand_in}"));
            }
        }
        Some(Self(stand_ins))
    }

    /// The way back, for messages.
    pub fn reversed(self) -> Self {
        Self(self.0.into_iter().map(|(from, to)| (to, from)).collect())
    }

    pub fn replace(&self, text: &str) -> String {
        let stand_in =
            |found: &Captures| self.0.get(&found[0]).map_or(&found[0], |it| it).to_owned();
        let replaced = TOKEN.as_ref().map(|it| it.replace_all(text, stand_in));
        replaced.unwrap_or(text.into()).into_owned()
    }
}

fn is_large(token: &&str) -> bool {
    let fits = token.parse::<u64>().is_ok() || token.parse::<i64>().is_ok();
    let beyond = |it: f64| it.abs() < 1e300 && (it >= u64::MAX as f64 || it <= i64::MIN as f64);
    !fits && token.parse().is_ok_and(beyond)
}
