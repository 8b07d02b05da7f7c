//! Valid samples with random damage, given to the parsers that we wrote.
//!
//! `PROPTEST_CASES` makes a run longer, and `PROPTEST_RNG_SEED` another.

mod files;
mod json;
#[cfg(feature = "specs")]
mod specs;
mod texts;

use echolot_testkit::{Mutation, fuzzing as config, mutated};
use proptest::prelude::*;

fn damaged(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    let mutations = prop::collection::vec(any::<Mutation>(), 0..5);
    (prop::sample::select(samples), mutations).prop_map(|(sample, it)| mutated(sample, &it))
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(future)
}
