//! The seeds of property and fuzz tests.

use std::hash::{BuildHasher, RandomState};

use proptest::test_runner::{Config, RngSeed};

/// The settings of a run of so many cases. Its seed is `PROPTEST_RNG_SEED`, else a fixed one where
/// `CI` is set, else a new one. A test that fails shows it.
#[allow(clippy::print_stderr)]
pub fn fuzzing(cases: u32) -> Config {
    let defaults = Config::default();
    let seed = match defaults.rng_seed {
        RngSeed::Fixed(given) => given,
        _ if std::env::var_os("CI").is_some() => 11,
        _ => RandomState::new().hash_one(0),
    };
    eprintln!("to repeat this run, set PROPTEST_RNG_SEED={seed}");
    Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..defaults
    }
}
