//! Signals that end a command in order, so that it can still write what it has.

use std::io;

/// Starts to listen. The future gives the exit code for the first SIGINT, SIGTERM or SIGHUP.
///
/// A signal that comes a second or more after the first ends the process at once, for when it is
/// stuck on a pipe that nobody reads. Wrappers such as `timeout` and `npm` send theirs twice.
#[cfg(unix)]
pub fn listen() -> io::Result<impl Future<Output = u8> + Send> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use std::time::{Duration, Instant};

    let wanted = [SIGINT, SIGTERM, SIGHUP].into_iter();
    let mut signals = signal_hook::iterator::Signals::new(wanted.filter(|it| !is_ignored(*it)))?;
    let (sender, first) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || {
        let mut signals = signals.forever();
        let signal = signals.next()?;
        let since = Instant::now();
        // The command may be past the point of listening, and then ends by itself.
        let _ = sender.send(128 + signal as u8);
        let again = signals.find(|_| since.elapsed() >= Duration::from_secs(1))?;
        signal_hook::low_level::emulate_default_handler(again).ok()
    })?;
    Ok(async {
        match first.await {
            Ok(code) => code,
            Err(_) => std::future::pending().await,
        }
    })
}

/// Whether `nohup` or a shell has told this process to ignore `signal`.
#[cfg(target_os = "linux")]
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| (mask >> (signal - 1)) & 1 == 1)
}

/// Safe code cannot ask here, but `nohup` leaves no terminal on the streams.
#[cfg(all(unix, not(target_os = "linux")))]
fn is_ignored(signal: i32) -> bool {
    use std::io::IsTerminal;
    signal == signal_hook::consts::SIGHUP
        && !io::stdout().is_terminal()
        && !io::stderr().is_terminal()
}

/// Starts to listen. The future gives the exit code for Ctrl-C.
#[cfg(not(unix))]
pub fn listen() -> io::Result<impl Future<Output = u8> + Send> {
    Ok(async {
        crate::ask::interrupted().await;
        130
    })
}
