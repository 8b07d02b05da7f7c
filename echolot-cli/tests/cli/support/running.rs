//! A server that a test has started as a process.

use std::process::Child;

/// Ends the process when it is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The host and port of the first URL in `line`.
pub fn host_in(line: &str) -> Option<String> {
    let rest = line.split_once("http://")?.1;
    let host = rest.split(['/', ' ', ',', '\u{1b}']).next();
    host.map(str::to_owned)
}
