//! What tokens cost.

use serde::{Deserialize, Serialize};

use crate::Usage;

/// A model's rates, in US dollars per million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Price {
    /// Input that is not cached.
    pub input: f64,
    /// Output, reasoning included.
    pub output: f64,
    /// Input read from the cache; the input rate if absent.
    pub cache_read: Option<f64>,
    /// Input written to the cache; the input rate if absent.
    pub cache_write: Option<f64>,
    /// The size of prompt past which `long` applies to the whole turn.
    pub long_after: Option<u64>,
    /// The rates for long prompts.
    pub long: Option<Box<Price>>,
}

impl Price {
    /// Flat rates for input and output.
    pub fn new(input: f64, output: f64) -> Self {
        Self {
            input,
            output,
            ..Self::default()
        }
    }

    /// The cost of one turn in US dollars. Rates can depend on the size of the prompt, so add up
    /// the costs of turns, not their usage.
    pub fn cost(&self, usage: &Usage) -> f64 {
        if let (Some(after), Some(long)) = (self.long_after, &self.long)
            && usage.prompt() > after
        {
            return long.cost(usage);
        }
        let millionths = usage.input as f64 * self.input
            + usage.cache_read as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_write as f64 * self.cache_write.unwrap_or(self.input)
            + usage.output as f64 * self.output;
        millionths / 1e6
    }
}
