//! The `--var` flag of `send` and `run`.

use echolot_core::run::unused_variables;
use echolot_core::secret::{declared_secrets, is_credential};
use echolot_core::send::Engine;
use echolot_core::template::Value;
use echolot_core::template::has_token;
use echolot_core::workspace::{ItemPath, Request, RequestKind};

use crate::edit_args::assignment;
use crate::failure::Failure;

/// Variables for one command.
#[derive(clap::Args)]
pub struct VariableArgs {
    /// A variable that beats all others, for this command alone; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub var: Vec<(String, String)>,
}

impl VariableArgs {
    /// The values for sending `requests` and `unsaved`. A name that looks mistyped is an error.
    pub fn values(
        &self,
        engine: &Engine,
        requests: &[ItemPath],
        unsaved: Option<&Request>,
    ) -> Result<Vec<(String, Value)>, Failure> {
        if self.var.is_empty() {
            return Ok(Vec::new());
        }
        let names: Vec<_> = self.var.iter().map(|(name, _)| name.as_str()).collect();
        for name in unused_variables(engine, &names, requests, unsaved).map_err(Failure::usage)? {
            // A line of the input may use it.
            if unsaved.is_none_or(|it| !requests.is_empty() || !takes_messages(it)) {
                tracing::warn!("nothing uses the variable `{name}`");
            }
        }
        let secrets = declared_secrets(engine.workspace());
        let value = |(name, text): &(String, String)| {
            let is_secret = is_credential(name, text) || secrets.iter().any(|(_, it)| it == name);
            let is_secret = is_secret && !has_token(text);
            (
                name.clone(),
                if is_secret {
                    Value::secret(text)
                } else {
                    Value::plain(text)
                },
            )
        };
        Ok(self.var.iter().map(value).collect())
    }
}

fn takes_messages(request: &Request) -> bool {
    matches!(
        request.kind,
        RequestKind::WebSocket(_) | RequestKind::SocketIo(_)
    )
}
