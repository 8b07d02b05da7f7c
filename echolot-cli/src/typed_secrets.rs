//! Storing the credentials that were typed into a request, now that secrets stand in their place.

use echolot_core::items::Lifted;
use echolot_core::secret::Secrets;
use echolot_core::workspace::Workspace;

use crate::output::{WARN, paint, visible};

/// Puts each value into the keyring, or says how to supply it.
pub fn store(workspace: &Workspace, secrets: &Secrets, lifted: &[Lifted]) {
    for Lifted {
        name, level, value, ..
    } in lifted
    {
        let fate = match secrets.set(workspace.id(), level, name, value.expose()) {
            Ok(()) => "its value is in the keyring".to_owned(),
            Err(_) => format!("no keyring could take its value, so add a line {name}=… to .env"),
        };
        let line = format!("a credential was saved as the secret {{{{{name}}}}}; {fate}");
        note!("{} {}", paint(WARN, "note:"), visible(&line));
    }
}
