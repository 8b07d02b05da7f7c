//! Adding an account, with questions for what the command line left open.

use echolot_agent::accounts::{AccountEdit, AccountError, Accounts, HeaderEdit, KeyInput, Offer};
use echolot_providers::{ErrorKind, Kind};

use crate::failure::Failure;
use crate::output::{BOLD, paint, visible};
use crate::prompt;
use crate::provider_flags::account_failure;

/// Sets up the first account, or fails with how to do that.
pub async fn offer(accounts: &Accounts) -> Result<(), Failure> {
    if prompt::is_interactive() {
        note!("No model is set up yet.");
        let (provider, edit) = pick(accounts).await?;
        return add(accounts, None, provider, edit).await;
    }
    let mut message = AccountError::NoAccount.to_string();
    for offer in accounts.at_hand().await {
        let command = command_for(&offer);
        message += &format!("\n  at hand: {offer}\n    {command}");
    }
    Err(Failure::usage(message))
}

fn command_for(offer: &Offer) -> String {
    let flag = match (&offer.edit.key, &offer.edit.base_url) {
        (Some(KeyInput::Variable(name)), _) => format!("--key-env {name}"),
        (_, url) => format!("--base-url {}", url.as_deref().unwrap_or_default()),
    };
    format!("echolot provider add {} {flag}", offer.provider.name())
}

/// Lets the user pick from what is at hand, and then from every provider.
pub async fn pick(accounts: &Accounts) -> Result<(Kind, AccountEdit), Failure> {
    let at_hand = accounts.at_hand().await.into_iter();
    let mut choices: Vec<_> = at_hand
        .map(|o| (o.to_string(), o.provider, o.edit))
        .collect();
    choices.extend(Kind::ALL.map(|provider| {
        let how = match provider {
            Kind::Compatible => "type an address (Ollama, LM Studio, OpenRouter, …)",
            _ => "paste a key",
        };
        (
            format!("{}: {how}", provider.label()),
            provider,
            AccountEdit::default(),
        )
    }));
    for (number, (text, ..)) in (1..).zip(&choices) {
        note!("  {}  {}", paint(BOLD, number), visible(text));
    }
    let (_, provider, mut edit) = loop {
        let answer = ask("Which one?", "1")?;
        match answer.parse::<usize>() {
            Ok(number) if (1..=choices.len()).contains(&number) => {
                break choices.remove(number - 1);
            }
            _ => note!(
                "Type a number from 1 to {}, or Ctrl-C to leave.",
                choices.len()
            ),
        }
    };
    if provider == Kind::Compatible && edit.base_url.is_none() {
        edit.base_url = Some(ask("Address?", &accounts.default_base_url(provider))?);
    }
    Ok((provider, edit))
}

/// Adds an account, asking for a key or a model where one turns out to be needed.
pub async fn add(
    accounts: &Accounts,
    name: Option<&str>,
    provider: Kind,
    mut edit: AccountEdit,
) -> Result<(), Failure> {
    let interactive = prompt::is_interactive();
    // A service on the internet may list its models to anyone, and still want a key for chat.
    let is_service = (edit.base_url.as_ref()).is_some_and(|url| url.starts_with("https:"));
    let lacks_key = edit.key.is_none() && !edit.headers.iter().any(HeaderEdit::is_key);
    if lacks_key && provider.key_variable().is_some() {
        edit.key = Some(read_key(accounts, provider)?);
    } else if lacks_key && interactive && is_service {
        let key = prompt::hidden("Key, or Enter for none")?;
        edit.key = (!key.trim().is_empty()).then(|| KeyInput::Value(key.into()));
    }
    let account = loop {
        match accounts.add(name, provider, &edit).await {
            Err(AccountError::Provider(error))
                if error.kind == ErrorKind::Key && lacks_key && edit.key.is_none() =>
            {
                if !interactive {
                    let message = "the server wants a key; give one with --ask-key or --key-env";
                    return Err(Failure::usage(message));
                }
                edit.key = Some(read_key(accounts, provider)?);
            }
            Err(AccountError::NoModel { .. }) if interactive => {
                edit.model = Some(ask("No chat model is listed. Its name?", "")?);
            }
            added => break added.map_err(account_failure)?,
        }
    };
    let (name, shown) = (&account.name, account.to_string());
    note!("Added {name}, now active: {}", visible(&shown));
    Ok(())
}

/// Reads a key for the keyring, once it is clear that there is one.
pub fn read_key(accounts: &Accounts, provider: Kind) -> Result<KeyInput, Failure> {
    accounts.check_keyring()?;
    let key = prompt::hidden(&format!("Key for {}", provider.label()))?;
    Ok(KeyInput::Value(key.into()))
}

fn ask(question: &str, default: &str) -> Result<String, Failure> {
    let question = match default {
        "" => question.into(),
        default => format!("{question} [{default}]"),
    };
    let answer = prompt::line(&question)?.ok_or_else(|| Failure::usage("no account was added"))?;
    Ok(if answer.is_empty() {
        default.into()
    } else {
        answer
    })
}
