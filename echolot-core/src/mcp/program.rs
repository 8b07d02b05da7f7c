//! Finding the program of a command.

use std::ffi::OsStr;

use tokio::process::Command;

/// A command for `program`. Windows by itself finds only `.exe` files, and npm installs `npx` and
/// other programs as `.cmd`.
pub fn program_command(program: impl AsRef<OsStr>) -> Command {
    let found = cfg!(windows).then(|| which::which(&program).ok()).flatten();
    found.map_or_else(|| Command::new(&program), Command::new)
}
