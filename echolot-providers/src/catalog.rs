//! Prices and window sizes by model name.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::Price;

type ByProvider<T> = BTreeMap<String, BTreeMap<String, T>>;

/// Prices and window sizes, by provider and model. It deserializes from:
///
/// ```toml
/// version = 1
/// date = "2027-01-01"
///
/// [prices.anthropic]
/// "claude-opus-5-5" = { input = 4, output = 20, cache-read = 0.2, cache-write = 5 }
///
/// [windows.anthropic]
/// "claude-opus-5-5" = 1_000_000
/// ```
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    date: Option<String>,
    prices: ByProvider<Price>,
    windows: ByProvider<u64>,
}

impl Catalog {
    /// List prices of Anthropic, OpenAI and Gemini, taken from Pydantic's `genai-prices` (MIT).
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Catalog> = LazyLock::new(|| {
            toml::from_str(include_str!("../data/prices.toml")).unwrap_or_default()
        });
        &BUILTIN
    }

    /// The day on which the figures held.
    pub fn date(&self) -> Option<&str> {
        self.date.as_deref()
    }

    /// A model's price. A dated snapshot has the price of its model; a name that is merely
    /// similar has none.
    pub fn price(&self, provider: &str, model: &str) -> Option<&Price> {
        find(&self.prices, provider, model)
    }

    /// A model's window in tokens.
    pub fn window(&self, provider: &str, model: &str) -> Option<u64> {
        find(&self.windows, provider, model).copied()
    }
}

fn known_version<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        1 => Ok(1),
        other => Err(serde::de::Error::custom(format!(
            "this program reads version 1 of the format, not {other}; update it"
        ))),
    }
}

fn find<'a, T>(table: &'a ByProvider<T>, provider: &str, model: &str) -> Option<&'a T> {
    let models = table.get(provider)?;
    models.get(model).or_else(|| models.get(undated(model)?))
}

/// The name without a closing `-20260101` or `-2026-01-01`.
fn undated(model: &str) -> Option<&str> {
    ["-00000000", "-0000-00-00"].into_iter().find_map(|shape| {
        let (name, date) = model.split_at_checked(model.len().checked_sub(shape.len())?)?;
        (date.replace(|c: char| c.is_ascii_digit(), "0") == shape).then_some(name)
    })
}
