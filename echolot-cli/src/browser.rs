//! Sends the user to a sign-in page.

use std::io::IsTerminal;

use echolot_core::send::SignIn;

use crate::output::{BOLD, paint, visible};

/// Prints the address, and opens it in `ECHOLOT_BROWSER` or, on a terminal, the default browser.
#[derive(Debug)]
pub struct Browser;

impl SignIn for Browser {
    fn show(&self, address: &str, code: Option<&str>) {
        note!("Sign in at {}", visible(address));
        if let Some(code) = code {
            note!("The code is {}", paint(BOLD, visible(code)));
        }
        Self::open(address);
    }
}

impl Browser {
    /// Whether there is somebody to open a browser for.
    pub fn can_open() -> bool {
        std::env::var_os("ECHOLOT_BROWSER").is_some() || std::io::stderr().is_terminal()
    }

    pub fn open(address: &str) {
        // If no browser opens, the address is there to copy.
        let _ = match std::env::var("ECHOLOT_BROWSER") {
            Ok(program) => open::with_detached(address, program),
            Err(_) if std::io::stderr().is_terminal() => open::that_detached(address),
            Err(_) => Ok(()),
        };
    }
}
