//! The flags that choose a model, for every command that uses one.

use echolot_agent::accounts::{AccountEdit, AccountError, Accounts, Chosen, HeaderEdit, KeyInput};
use echolot_agent::{Builder, ForAgent};
use echolot_core::home::Home;
use echolot_providers::{Effort, ErrorKind, Identity, UnknownName};

use crate::ask::Terminal;
use crate::failure::Failure;
use crate::first_run;
use crate::prompt::is_interactive;

#[derive(clap::Args, Clone)]
pub struct ProviderFlags {
    /// anthropic, openai, gemini, openai-compatible, claude-code, codex, gemini-cli, or an account's
    /// name [default: the active account]
    #[arg(long)]
    provider: Option<String>,
    #[command(flatten)]
    settings: ModelSettings,
}

#[derive(clap::Args, Clone, Default)]
pub struct ModelSettings {
    /// The model's name
    #[arg(long)]
    model: Option<String>,
    /// The provider's address: an origin for Anthropic and Gemini, ending in /v1 for the others
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The environment variable that holds the key
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// A header for every request to the provider; 'Name:' removes it. An account keeps a
    /// credential in the keyring
    #[arg(long, value_name = "'NAME: VALUE'")]
    provider_header: Vec<String>,
    /// A header whose value is in this environment variable
    #[arg(long, value_name = "NAME=VARIABLE")]
    provider_header_env: Vec<String>,
    /// How hard the model thinks: default, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", value_parser = effort)]
    effort: Option<EffortOrDefault>,
    /// How many tokens the model can read [default: what the provider says]
    #[arg(long, value_name = "TOKENS")]
    window: Option<u64>,
    /// How long the provider may be silent [default: 600, or 900 on this machine]
    #[arg(long, value_name = "SECONDS")]
    stall_timeout: Option<u64>,
}

/// An alias, since clap gives `Option<Option<_>>` a meaning of its own.
type EffortOrDefault = Option<Effort>;

fn effort(text: &str) -> Result<EffortOrDefault, String> {
    if text.eq_ignore_ascii_case("default") {
        return Ok(None);
    }
    let refusal = |error: UnknownName| format!("{error}, or default");
    text.parse().map(Some).map_err(refusal)
}

impl ProviderFlags {
    /// The flags that choose an account as it is.
    pub fn of_account(name: &str) -> Self {
        Self {
            provider: Some(name.to_owned()),
            settings: ModelSettings::default(),
        }
    }

    /// The same flags with another model.
    pub fn with_model(&self, model: &str) -> Self {
        let mut flags = self.clone();
        flags.settings.model = Some(model.to_owned());
        flags
    }

    /// Whether `--provider` was given, which is the permission for an unattended run.
    pub fn names_provider(&self) -> bool {
        self.provider.is_some()
    }

    /// Unless the provider was named, a remote one needs the one-time permission.
    pub fn with_consent(&self, builder: Builder<ForAgent>) -> Builder<ForAgent> {
        match (self.names_provider(), is_interactive()) {
            (true, _) => builder,
            (false, true) => builder.consent(Terminal::Alone),
            (false, false) => builder.consent(|_: &Identity| false),
        }
    }

    /// The provider to use. With no account, someone at a terminal is offered what is at hand, and
    /// anyone else is told of it.
    pub async fn choose(&self, home: &Home) -> Result<Chosen, Failure> {
        if let Some(chosen) = self.choose_if_any(home)? {
            return Ok(chosen);
        }
        first_run::offer(&Accounts::open(home)).await?;
        (self.choose_if_any(home)?).ok_or_else(|| account_failure(AccountError::NoAccount))
    }

    /// The provider to use, or `None` if none was named and there is no account.
    pub fn choose_if_any(&self, home: &Home) -> Result<Option<Chosen>, Failure> {
        match Accounts::open(home).choose(self.provider.as_deref(), &self.settings.edit()?) {
            Err(AccountError::NoAccount) => Ok(None),
            chosen => chosen.map(Some).map_err(account_failure),
        }
    }
}

impl ModelSettings {
    pub fn edit(&self) -> Result<AccountEdit, Failure> {
        // Not parsed by clap, whose errors repeat the value.
        let mut headers = Vec::new();
        for line in &self.provider_header {
            headers.push(HeaderEdit::parse(line).map_err(account_failure)?);
        }
        for pair in &self.provider_header_env {
            let problem = || Failure::usage("--provider-header-env takes NAME=VARIABLE");
            let (name, variable) = pair.split_once('=').ok_or_else(problem)?;
            headers.push(HeaderEdit::secret(
                name,
                KeyInput::Variable(variable.into()),
            ));
        }
        Ok(AccountEdit {
            headers,
            model: self.model.clone(),
            base_url: self.base_url.clone(),
            key: self.key_env.clone().map(KeyInput::Variable),
            effort: self.effort,
            window: self.window,
            stall_timeout: self.stall_timeout,
            ..AccountEdit::default()
        })
    }
}

/// A missing key or model, and a wrong name or address, are errors of usage.
pub fn account_failure(error: AccountError) -> Failure {
    match &error {
        AccountError::Provider(cause) if cause.detail.contains("anthropic-workspace-id") => {
            Failure::failed(format!(
                "{error}; give it with --provider-header 'anthropic-workspace-id: ID'"
            ))
        }
        AccountError::Provider(cause) if cause.kind != ErrorKind::Setup => Failure::failed(error),
        AccountError::Keyring(_) | AccountError::File(_) => Failure::failed(error),
        _ => Failure::usage(error),
    }
}
