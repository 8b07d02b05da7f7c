//! `echolot consent`.

use std::process::ExitCode;

use echolot_agent::accounts::{Consents, Permission};

use crate::failure::Failure;
use crate::output::visible;
use crate::place::open_home;

/// See or take back the permission to send messages to a provider
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the permissions
    List,
    /// Take a permission back, so that the next message asks again
    Revoke {
        /// A provider or a host
        #[arg(required_unless_present = "all")]
        name: Option<String>,
        /// Take back every permission
        #[arg(long, conflicts_with = "name")]
        all: bool,
    },
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let consents = Consents::open(&open_home()?);
    match args.action {
        Action::List => {
            let permissions = consents.list()?;
            if permissions.is_empty() {
                note!("No provider has been permitted.");
            }
            for permission in permissions {
                let day = permission.given.strftime("%Y-%m-%d");
                out!("{}, since {day}", described(&permission));
            }
        }
        Action::Revoke { name, .. } => {
            let revoked = consents.revoke(name.as_deref())?;
            if let Some(name) = name.filter(|_| revoked.is_empty()) {
                let message = format!("`{name}` has no permission; see `echolot consent list`");
                return Err(Failure::usage(message));
            }
            for permission in revoked {
                note!("Revoked {}", described(&permission));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn described(permission: &Permission) -> String {
    visible(&format!("{} at {}", permission.label, permission.host)).into()
}
