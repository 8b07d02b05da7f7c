//! Reading one answer from the user.

use std::io::{self, IsTerminal, Write};

/// Whether there is someone to ask.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks on stderr and reads a line, trimmed; `None` at the end of the input.
pub fn line(question: &str) -> io::Result<Option<String>> {
    write!(io::stderr(), "{question} ")?;
    let answer = io::stdin().lines().next().transpose()?;
    Ok(answer.map(|answer| answer.trim().into()))
}

/// Reads a value that must not be seen: on a terminal without echo, else all of standard input.
pub fn hidden(question: &str) -> io::Result<String> {
    if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("{question} (not shown): "))
    } else {
        io::read_to_string(io::stdin())
    }
}
