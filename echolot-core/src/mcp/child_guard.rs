//! Child processes that end when we do.

use tokio::process::{Child, Command};

/// Ends a child process, and those that it started, when it is dropped or this process dies in any
/// way. They get `SIGTERM` at once and `SIGKILL` a second later.
///
/// That needs a Unix with `/bin/sh`. Elsewhere the child alone is killed, when its handle is dropped.
#[derive(Debug)]
#[must_use = "the child is ended when this is dropped"]
pub struct ChildGuard {
    _watcher: Option<Child>,
}

impl ChildGuard {
    /// Ties the child that `command` will spawn to the returned value.
    pub fn hold(command: &mut Command) -> Self {
        let watcher = watch(command);
        command.kill_on_drop(watcher.is_none());
        Self { _watcher: watcher }
    }
}

/// A shell leads a new process group for the child, and signals that group when its input closes,
/// which the system sees to even if we are killed.
#[cfg(unix)]
fn watch(command: &mut Command) -> Option<Child> {
    use std::process::Stdio;
    let watcher = Command::new("/bin/sh")
        .arg("-c")
        .arg("trap '' TERM HUP; read line; kill -s TERM 0; sleep 1; kill -s KILL 0")
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    command.process_group(watcher.id()?.try_into().ok()?);
    Some(watcher)
}

#[cfg(not(unix))]
fn watch(_: &mut Command) -> Option<Child> {
    None
}
