//! A command's error, with its exit code.

use std::fmt::Display;
use std::process::ExitCode;

use crate::output::{BAD, paint, visible};

/// Why a command ended early. `?` turns any error into one with exit code 1.
#[derive(Debug)]
pub struct Failure {
    message: String,
    code: u8,
}

impl Failure {
    /// The exit code for a bad option, a missing file or an unknown name.
    pub const USAGE: u8 = 64;

    /// The work failed: exit code 1.
    pub fn failed(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            code: 1,
        }
    }

    /// The command line is wrong: exit code 64.
    pub fn usage(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            code: Self::USAGE,
        }
    }

    /// Prints the message and gives the exit code.
    pub fn report(self) -> ExitCode {
        note!("{} {}", paint(BAD, "error:"), visible(&self.message));
        self.code.into()
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}
