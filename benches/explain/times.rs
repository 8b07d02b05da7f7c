//! How long the jobs take.

use std::fmt;
use std::time::Instant;

use serde_json::{Value, json};

use crate::Outcome;

/// Seconds on the clock and of the processor for each answer, by job.
#[derive(Default)]
pub struct Times(Vec<(&'static str, f64, Option<f64>)>);

impl Times {
    /// Times `work`, and gives the line to print for it.
    pub async fn take(
        &mut self,
        job: &'static str,
        case: &str,
        work: impl Future<Output = Outcome<Value>>,
    ) -> Value {
        let (ticks, start) = (cpu_ticks(), Instant::now());
        let outcome = work.await;
        let cpu = ticks.zip(cpu_ticks()).map(|(from, to)| (to - from) / 100.0);
        self.0.push((job, start.elapsed().as_secs_f64(), cpu));
        let mut outcome = outcome.unwrap_or_else(|error| json!({ "error": error.to_string() }));
        let mut line = json!({ "job": job, "case": case, "cpu_seconds": cpu });
        if let Some((line, outcome)) = line.as_object_mut().zip(outcome.as_object_mut()) {
            line.append(outcome);
        }
        line
    }
}

/// A job's first answer stands apart, since the later ones find its instructions read already.
impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Job | First answer | Later ones, median | Later ones, CPU |"
        )?;
        writeln!(f, "|---|---|---|---|")?;
        for times in self.0.chunk_by(|one, next| one.0 == next.0) {
            let ((job, first, _), later) = (times[0], &times[1..]);
            let clock = median(later.iter().map(|it| it.1).collect());
            let cpu = median(later.iter().filter_map(|it| it.2).collect());
            writeln!(f, "| {job} | {first:.1} s | {clock} | {cpu} |")?;
        }
        Ok(())
    }
}

fn median(mut seconds: Vec<f64>) -> String {
    seconds.sort_by(f64::total_cmp);
    let middle = seconds.get(seconds.len() / 2);
    middle.map_or_else(String::new, |seconds| format!("{seconds:.1} s"))
}

/// Hundredths of a second that all threads of this process have used; known on Linux only.
fn cpu_ticks() -> Option<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let fields = stat.rsplit(") ").next()?.split(' ').skip(11).take(2);
    fields.map(|ticks| ticks.parse::<f64>().ok()).sum()
}
