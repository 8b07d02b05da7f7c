//! `echolot settings`.

use std::process::ExitCode;

use crate::failure::Failure;
use crate::output::visible;
use crate::place::{failure, open_home};

/// Show and change your settings
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show one setting, or all
    Get {
        /// Such as ask-less or assistant.ask-less
        key: Option<String>,
    },
    /// Change a setting
    Set {
        /// Such as ask-less or assistant.ask-less
        key: String,
        /// true or false; for hidden-patterns, all the regular expressions
        #[arg(required = true, allow_hyphen_values = true)]
        value: Vec<String>,
    },
    /// Show where settings.toml is
    Path,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let home = open_home()?;
    let text = match args.action.unwrap_or(Action::Get { key: None }) {
        Action::Get { key: Some(key) } => home.settings()?.get(&key).map_err(failure)?,
        Action::Get { key: None } => {
            let entries = home.settings()?.entries().into_iter();
            let lines: Vec<_> = entries
                .map(|(key, value)| format!("{key} = {value}"))
                .collect();
            lines.join("\n")
        }
        Action::Set { key, value } => {
            home.update_settings(|settings| settings.set(&key, &value))
                .map_err(failure)?;
            format!("{key} = {}", home.settings()?.get(&key)?)
        }
        Action::Path => home.settings_file().display().to_string(),
    };
    out!("{}", visible(&text));
    Ok(ExitCode::SUCCESS)
}
