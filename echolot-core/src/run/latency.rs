//! How long the responses of a run took.

use std::collections::HashMap;
use std::time::Duration;

use super::Step;
use crate::workspace::ItemPath;

/// Collects the time of each step that got a response.
#[derive(Debug, Clone, Default)]
pub struct Latencies {
    /// In the order in which the requests were first answered.
    times: Vec<(ItemPath, Vec<Duration>)>,
    places: HashMap<ItemPath, usize>,
}

/// Response times by nearest rank: `p90` is the shortest that 90% of them do not exceed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Percentiles {
    /// How many responses there were.
    pub count: usize,
    /// The median.
    pub p50: Duration,
    /// The 90th percentile.
    pub p90: Duration,
    /// The 95th percentile.
    pub p95: Duration,
    /// The 99th percentile.
    pub p99: Duration,
    /// The longest.
    pub max: Duration,
}

impl Percentiles {
    /// Those of `times`, unless there are none.
    pub(crate) fn of(times: impl IntoIterator<Item = Duration>) -> Option<Self> {
        let mut times: Vec<_> = times.into_iter().collect();
        times.sort_unstable();
        let (count, max) = (times.len(), *times.last()?);
        let [p50, p90, p95, p99] = [50, 90, 95, 99].map(|it| times[(count * it).div_ceil(100) - 1]);
        Some(Self {
            count,
            p50,
            p90,
            p95,
            p99,
            max,
        })
    }
}

impl Latencies {
    /// Adds a step. Of several attempts, the last counts.
    pub fn add(&mut self, step: &Step) {
        let Ok(exchange) = &step.outcome else { return };
        let place = self.places.get(&step.path).copied().unwrap_or_else(|| {
            self.places.insert(step.path.clone(), self.times.len());
            self.times.push((step.path.clone(), Vec::new()));
            self.times.len() - 1
        });
        self.times[place].1.push(exchange.response.time);
    }

    /// Over all requests.
    pub fn overall(&self) -> Option<Percentiles> {
        Percentiles::of(self.times.iter().flat_map(|(_, times)| times).copied())
    }

    /// For each request, in the order of the run.
    pub fn by_request(&self) -> impl Iterator<Item = (&ItemPath, Percentiles)> {
        (self.times.iter())
            .filter_map(|(path, times)| Some((path, Percentiles::of(times.iter().copied())?)))
    }
}
