//! The catalogue of dynamic values.

use super::generate::Generator;
use super::reference::{REQUEST_VALUES, RESPONSE_VALUES};
use super::transform::TRANSFORMS;

/// The names of all dynamic values, without their `$`.
pub(crate) fn dynamic_values() -> Vec<String> {
    let transforms = TRANSFORMS.iter().map(|(name, _)| name);
    let named = RESPONSE_VALUES
        .iter()
        .chain(REQUEST_VALUES)
        .chain(transforms);
    named
        .chain(&["file", "env", "sameUUID"])
        .map(|name| (*name).to_owned())
        .chain(Generator::names())
        .collect()
}

/// The names of those that come from the clock or from chance, which mocks can use too.
pub fn generated_values() -> Vec<String> {
    Generator::names().collect()
}
