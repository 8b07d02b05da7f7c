//! `echolot provider`.

use std::process::ExitCode;

use echolot_agent::accounts::{
    Account, AccountEdit, AccountError, Accounts, CliKind, HeaderEdit, HeaderValue, KeyInput,
    KeySource,
};
use echolot_providers::Kind;

use crate::failure::Failure;
use crate::output::{DIM, paint, visible};
use crate::place::open_home;
use crate::provider_flags::{ModelSettings, account_failure};
use crate::{first_run, prompt};

/// Set up the models that the assistant uses
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add an account and make it the active one
    ///
    /// The key is read without echo, or from standard input, and kept in the keyring.
    Add {
        /// anthropic, openai, gemini or openai-compatible; or a CLI agent: claude-code, codex,
        /// gemini-cli, or cli-agent with a command [default: choose from a list]
        #[arg(value_parser = provider)]
        provider: Option<Provider>,
        /// What to call the account [default: its provider, or its host]
        #[arg(long, requires = "provider")]
        name: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// List the accounts; the active one has a star
    List,
    /// Make an account the active one
    Use {
        /// Its name or number
        account: String,
    },
    /// Load and list an account's chat models
    Models {
        /// Its name or number [default: the active one]
        account: Option<String>,
        /// Also list models that cannot chat
        #[arg(long)]
        all: bool,
    },
    /// Change an account's model, effort, key, headers, address or command
    #[command(arg_required_else_help = true)]
    Set {
        /// Its name or number [default: the active one]
        account: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Remove an account, and its key from the keyring
    Remove {
        /// Its name or number
        account: String,
    },
}

#[derive(clap::Args)]
struct Settings {
    #[command(flatten)]
    model: ModelSettings,
    /// Read a key, without echo or from standard input, and keep it in the keyring
    #[arg(long, conflicts_with = "key_env")]
    ask_key: bool,
    /// Read this header's value in the same way, and keep it in the keyring
    #[arg(long, value_name = "NAME")]
    ask_header: Vec<String>,
    /// The model runs on this machine, and is no gateway to another
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    local: Option<bool>,
    /// A CLI agent's program and arguments
    #[arg(last = true)]
    command: Option<Vec<String>>,
}

#[derive(Clone)]
enum Provider {
    Api(Kind),
    Cli(CliKind),
}

fn provider(name: &str) -> Result<Provider, String> {
    let cli = CliKind::named(name).map(Provider::Cli);
    let found = cli.or_else(|| name.parse().ok().map(Provider::Api));
    found.ok_or_else(|| format!("choose from {}", provider_names()))
}

fn provider_names() -> String {
    [
        &Kind::ALL.map(Kind::name)[..],
        &CliKind::ALL.map(CliKind::name),
    ]
    .concat()
    .join(", ")
}

impl Settings {
    fn edit(&self, accounts: &Accounts, provider: Kind) -> Result<AccountEdit, Failure> {
        let mut edit = self.model.edit()?;
        edit.local = self.local;
        edit.command = self.command.clone();
        if self.ask_key {
            edit.key = Some(first_run::read_key(accounts, provider)?);
        }
        for name in &self.ask_header {
            if name.contains([':', '=']) {
                return Err(Failure::usage("--ask-header takes only the header's name"));
            }
            accounts.check_keyring()?;
            let value = prompt::hidden(&format!("Value of {}", visible(name)))?;
            (edit.headers).push(HeaderEdit::secret(name, KeyInput::Value(value.into())));
        }
        Ok(edit)
    }
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let accounts = Accounts::open(&open_home()?);
    match args.action {
        Action::Add {
            provider,
            name,
            settings,
        } => {
            add(&accounts, provider, name.as_deref(), &settings).await?;
        }
        Action::List => list(&accounts)?,
        Action::Use { account } => {
            let account = accounts.activate(&account).map_err(account_failure)?;
            note!("Using {}", described(&account));
        }
        Action::Models { account, all } => {
            (models(&accounts, account.as_deref(), all).await).map_err(account_failure)?;
        }
        Action::Set { account, settings } => {
            let account = accounts.get(account.as_deref()).map_err(account_failure)?;
            let provider = account.api().map_or(Kind::Compatible, |api| api.provider);
            let edit = settings.edit(&accounts, provider)?;
            let account = (accounts.edit(Some(&account.name), &edit)).map_err(account_failure)?;
            note!("Saved {}", described(&account));
        }
        Action::Remove { account } => {
            let was_active = accounts.active()?;
            let account = accounts.remove(&account).map_err(account_failure)?;
            note!("Removed {}", account.name);
            if let Some(active) = accounts.active()?.filter(|_| was_active == Some(account)) {
                note!("Using {}", described(&active));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn add(
    accounts: &Accounts,
    provider: Option<Provider>,
    name: Option<&str>,
    settings: &Settings,
) -> Result<(), Failure> {
    let (provider, picked) = match provider {
        Some(Provider::Api(provider)) => (provider, AccountEdit::default()),
        Some(Provider::Cli(kind)) => return add_cli_agent(accounts, kind, name, settings),
        None if prompt::is_interactive() => first_run::pick(accounts).await?,
        None => {
            let names = provider_names();
            return Err(Failure::usage(format!("name a provider: {names}")));
        }
    };
    let mut edit = settings.edit(accounts, provider)?;
    edit.key = edit.key.or(picked.key);
    edit.model = edit.model.or(picked.model);
    edit.base_url = edit.base_url.or(picked.base_url);
    first_run::add(accounts, name, provider, edit).await
}

fn add_cli_agent(
    accounts: &Accounts,
    kind: CliKind,
    name: Option<&str>,
    settings: &Settings,
) -> Result<(), Failure> {
    let edit = settings.edit(accounts, Kind::Compatible)?;
    let account = (accounts.add_cli_agent(name, kind, &edit)).map_err(account_failure)?;
    note!("Added and now active: {}", described(&account));
    if !open_home()?.settings()?.assistant.allow_cli_agents {
        note!("It will start once you run `echolot settings set allow-cli-agents true`.");
    }
    Ok(())
}

fn list(accounts: &Accounts) -> Result<(), Failure> {
    let (all, active) = (accounts.list()?, accounts.active()?);
    if all.is_empty() {
        note!("There is no account; add one with `echolot provider add`.");
    }
    for (number, account) in (1..).zip(&all) {
        let star = star(active.as_ref() == Some(account));
        out!("{star} {number}  {}", described(account));
    }
    Ok(())
}

async fn models(accounts: &Accounts, name: Option<&str>, all: bool) -> Result<(), AccountError> {
    let mut models = accounts.models(name).await?;
    models.retain(|model| all || model.chat);
    if models.is_empty() {
        note!("No chat model is listed; name one with `echolot provider set --model`.");
    }
    let account = accounts.get(name)?;
    for model in models {
        let star = star(account.api().is_some_and(|api| api.model.id == model.id));
        let window = model.window.map(|tokens| format!("  {tokens} tokens"));
        out!(
            "{star} {}{}",
            visible(&model.id),
            paint(DIM, window.unwrap_or_default())
        );
    }
    Ok(())
}

fn star(chosen: bool) -> char {
    if chosen { '*' } else { ' ' }
}

fn kept(what: &str, source: &KeySource) -> String {
    match source {
        KeySource::Keyring(_) => format!("{what} in the keyring"),
        KeySource::Variable(name) => format!("{what} in {name}"),
    }
}

fn described(account: &Account) -> String {
    let mut details = Vec::new();
    if let Some(api) = account.api() {
        let moved = api.base_url != api.provider.default_base_url();
        details.extend((moved || api.provider == Kind::Compatible).then(|| api.base_url.clone()));
        details.extend(api.key.as_ref().map(|key| kept("key", key)));
        details.extend(api.headers.iter().map(|header| match &header.value {
            HeaderValue::Text(_) => format!("header {}", header.name),
            HeaderValue::Secret(source) => kept(&format!("header {}", header.name), source),
        }));
        details.extend(api.effort.map(|effort| format!("effort {}", effort.name())));
        details.extend(api.window.map(|tokens| format!("window {tokens}")));
    }
    details.extend(account.cli_agent().map(|agent| agent.command_line()));
    details.extend(account.local.then(|| "local".into()));
    let title = format!("{}: {account}", account.name);
    let details = format!("({})", details.join(", "));
    format!("{} {}", visible(&title), paint(DIM, visible(&details)))
}
