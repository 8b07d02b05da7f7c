//! Keeps a running mock in step with its files.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::{MockServer, Site};

const PAUSE: Duration = Duration::from_millis(100);
/// Time for an editor to finish writing.
const SETTLING: Duration = Duration::from_millis(30);
/// What is broken may be a file that no site has named yet, so loading is tried again this often.
const RETRY: Duration = Duration::from_secs(1);

fn stamps(files: &[PathBuf]) -> Vec<Option<(u64, SystemTime)>> {
    let stamp = |file: &PathBuf| {
        let metadata = file.metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    };
    files.iter().map(stamp).collect()
}

impl MockServer {
    /// Calls `load` whenever one of `files` or a file of the spec changes, and serves what it gives,
    /// until the server is dropped. If it fails, the site stays as it was. `report` hears of each
    /// reload once it is served, and of each new problem.
    pub fn reload_on_change<E: Display>(
        &self,
        files: Vec<PathBuf>,
        mut load: impl FnMut() -> Result<Site, E> + Send + 'static,
        mut report: impl FnMut(Result<(), &str>) + Send + 'static,
    ) {
        let (server, mut known) = (Arc::downgrade(&self.shared), stamps(&files));
        std::thread::spawn(move || {
            let (mut pause, mut failure) = (PAUSE, None::<(Instant, String)>);
            loop {
                std::thread::sleep(pause);
                let Some(server) = server.upgrade() else {
                    return;
                };
                let (start, spec) = (Instant::now(), server.spec());
                let is_due = stamps(&files) != known
                    || match &failure {
                        Some((time, _)) => time.elapsed() >= RETRY,
                        None => spec.is_some_and(|spec| !spec.document().is_current()),
                    };
                // A spec of thousands of files is looked at less often.
                pause = (start.elapsed() * 10).clamp(PAUSE, RETRY);
                if !is_due {
                    continue;
                }
                std::thread::sleep(SETTLING);
                known = stamps(&files);
                let earlier = failure.take().map(|(_, problem)| problem);
                match load().map_err(|error| error.to_string()) {
                    Ok(site) => {
                        server.replace(site);
                        report(Ok(()));
                    }
                    Err(problem) => {
                        if earlier.as_ref() != Some(&problem) {
                            report(Err(&problem));
                        }
                        failure = Some((Instant::now(), problem));
                    }
                }
            }
        });
    }
}
