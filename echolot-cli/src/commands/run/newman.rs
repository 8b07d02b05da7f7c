//! The flags of newman that have no equal among ours. The others are aliases.

use std::path::PathBuf;

use echolot_core::secret::is_credential;
use echolot_core::send::{Captured, Engine};
use echolot_core::workspace::CaptureScope;

use crate::edit_args::assignment;
use crate::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "As in newman")]
pub struct NewmanArgs {
    /// A file of Postman globals
    #[arg(short, long, value_name = "FILE")]
    pub globals: Option<PathBuf>,
    /// A variable of the environment, which scripts and captures may replace; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    env_var: Vec<(String, String)>,
    /// A global variable, which is weaker than all others; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    global_var: Vec<(String, String)>,
    /// Follow no redirect
    #[arg(long)]
    pub ignore_redirects: bool,
    /// Exit with 0 although requests failed
    #[arg(short = 'x', long)]
    pub suppress_exit_code: bool,
    /// Print nothing but warnings and errors
    #[arg(long)]
    pub silent: bool,
    /// Print marks in ASCII
    #[arg(long)]
    pub disable_unicode: bool,
    /// Whether to print colours
    #[arg(long, value_name = "WHEN", value_parser = ["auto", "on", "off"], default_value = "auto")]
    pub color: String,
}

impl NewmanArgs {
    /// Gives the session the variables, and returns those that it now holds like captured ones.
    pub fn set_variables(&self, engine: &Engine) -> Result<Vec<Captured>, Failure> {
        for (name, value) in &self.global_var {
            engine.set_global(name, value);
        }
        let environment = engine.environment()?;
        let is_declared = |name: &str| {
            environment
                .iter()
                .flat_map(|it| &it.variables)
                .any(|it| it.secret && it.name == name)
        };
        let held = self.env_var.iter().map(|(name, value)| {
            let mut held = Captured::new(name, value, CaptureScope::Environment);
            held.secret = is_declared(name) || is_credential(name, value);
            held.environment = environment.as_ref().map(|it| it.slug.clone());
            held
        });
        Ok(held.inspect(|it| engine.hold(it.clone())).collect())
    }
}
