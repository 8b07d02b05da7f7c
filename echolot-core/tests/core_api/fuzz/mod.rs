//! Valid samples with random damage, given to the parsers that we wrote.
//!
//! `PROPTEST_CASES` makes a run longer, and `PROPTEST_RNG_SEED` another.

mod files;
mod json;
#[cfg(feature = "specs")]
mod specs;
mod texts;

use echolot_testkit::{damaged, fuzzing as config};

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(future)
}
