//! Work on many files, or parts of one, on all cores.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// A thread takes this many inputs at a time, and is not worth starting for fewer.
const BATCH: usize = 48;

/// What `work` gives for each input, in order. Some inputs cost far more than others, so each
/// thread takes the next batch when it is free.
pub(crate) fn in_parallel<T: Sync, R: Send>(inputs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let threads = match inputs.len() / BATCH {
        0 | 1 => return inputs.iter().map(work).collect(),
        useful => useful.min(thread::available_parallelism().map_or(1, NonZero::get)),
    };
    let next = AtomicUsize::new(0);
    let take_batch = || {
        let number = next.fetch_add(1, Ordering::Relaxed);
        let batch = inputs.chunks(BATCH).nth(number)?;
        Some((number, Vec::from_iter(batch.iter().map(&work))))
    };
    let take_all = || Vec::from_iter(std::iter::from_fn(take_batch));
    let mut batches = thread::scope(|scope| {
        let others = Vec::from_iter((1..threads).map(|_| scope.spawn(take_all)));
        let mut batches = take_all();
        for other in others {
            batches.extend(
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        batches
    });
    batches.sort_unstable_by_key(|(number, _)| *number);
    let mut results = Vec::with_capacity(inputs.len());
    batches
        .into_iter()
        .for_each(|(_, batch)| results.extend(batch));
    results
}
