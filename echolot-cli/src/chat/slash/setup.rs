//! The model, the environment, and what the assistant may do and see.

use echolot_agent::Agent;
use echolot_agent::accounts::Accounts;
use echolot_core::secret::HiddenPatterns;

use super::{Choice, Outcome, first_word};
use crate::chat::{Chat, Line, has_model, model_of};
use crate::commands::policy::{self, Hosts};
use crate::failure::Failure;
use crate::output::{BAD, DIM};
use crate::place::open_home;

pub fn environments(agent: &Agent) -> Vec<Choice> {
    let all = agent
        .session()
        .workspace()
        .environments()
        .into_iter()
        .flatten();
    let remark = |protected| if protected { ", protected" } else { "" };
    let all = all.map(|it| Choice::new(&it.slug, format!("{}{}", it.name, remark(it.protected))));
    all.chain([Choice::new("-", "no environment")]).collect()
}

pub fn accounts(_: &Agent) -> Vec<Choice> {
    let all = open_home()
        .ok()
        .and_then(|home| Accounts::open(&home).list().ok());
    all.iter()
        .flatten()
        .map(|it| Choice::new(&it.name, it))
        .collect()
}

pub fn edits(_: &Agent) -> Vec<Choice> {
    vec![Choice::new("add ", ""), Choice::new("remove ", "")]
}

pub fn switch(_: &Agent) -> Vec<Choice> {
    vec![
        Choice::new("off", "ask before changes and unsafe sends"),
        Choice::new("on", "run them without a question"),
    ]
}

pub async fn environment(chat: &mut Chat, name: &str) -> Outcome {
    let agent = chat.agent();
    if name.is_empty() {
        chat.front.offer("/env ", environments(&agent));
        return Ok(());
    }
    let engine = agent.session().engine();
    engine.use_environment(Some(name).filter(|name| *name != "-"))?;
    chat.front.confirm(match engine.environment()? {
        Some(it) if it.protected => {
            format!("Now in {}. It is protected, so every send asks.", it.slug)
        }
        Some(it) => format!("Now in {}.", it.slug),
        None => "Now in no environment.".to_owned(),
    });
    Ok(())
}

/// An account becomes the active one. A model's name holds for this chat.
pub async fn model(chat: &mut Chat, name: &str) -> Outcome {
    let (agent, home) = (chat.agent(), open_home()?);
    let mut choices = accounts(&agent);
    if choices.is_empty() && !has_model(&agent) {
        return first_model(chat, name, &Accounts::open(&home)).await;
    }
    if name.is_empty() {
        if let Some(provider) = agent.provider() {
            let label = provider.identity().label;
            match chat.front.wait(provider.models()).await? {
                Ok(models) => {
                    let models = models.into_iter().filter(|model| model.chat);
                    choices.extend(models.map(|model| Choice::new(model.id, &label)));
                }
                Err(error) => chat
                    .front
                    .hint(format!("Type a model's name; there is no list: {error}")),
            }
        }
        if choices.is_empty() {
            chat.front
                .hint("Type a model's name. `echolot provider add` adds an account.");
        }
        chat.front.offer("/model ", choices);
        return Ok(());
    }
    let is_account = choices.iter().any(|it| it.value.eq_ignore_ascii_case(name));
    let flags = if is_account {
        crate::provider_flags::ProviderFlags::of_account(name)
    } else {
        chat.provider.with_model(name)
    };
    agent.use_account(flags.choose(&home).await?);
    chat.provider = flags;
    if is_account {
        Accounts::open(&home).activate(name)?;
    }
    chat.front
        .confirm(format!("The next message goes to {}.", model_of(&agent)));
    Ok(())
}

/// Offers the keys in the environment and a running Ollama, and adds the one that `name` names.
async fn first_model(chat: &mut Chat, name: &str, accounts: &Accounts) -> Outcome {
    let offers = chat.front.wait(accounts.at_hand()).await?;
    let Some(offer) = offers.iter().find(|it| it.provider.name() == name) else {
        chat.front.hint(
            "To paste a key or name a server, run `echolot provider add` in another terminal. \
             This chat then uses that account.",
        );
        if !offers.is_empty() {
            let choices = offers.iter().map(|it| Choice::new(it.provider.name(), it));
            chat.front.offer("/model ", choices.collect());
        }
        return Ok(());
    };
    let adding = accounts.add(None, offer.provider, &offer.edit);
    let account = chat.front.wait(adding).await??;
    chat.need_model()?;
    chat.front
        .confirm(format!("Added {}, now active: {account}", account.name));
    Ok(())
}

pub async fn hosts(chat: &mut Chat, argument: &str) -> Outcome {
    let command = match first_word(argument) {
        ("" | "list", "") => Hosts::List,
        ("add", host) if !host.is_empty() => Hosts::Add {
            host: host.parse()?,
        },
        ("remove", host) if !host.is_empty() => Hosts::Remove {
            host: host.parse()?,
        },
        _ => {
            return Err(Failure::usage(
                "say /hosts, /hosts add HOST or /hosts remove HOST",
            ));
        }
    };
    let lines = policy::hosts(chat.conversation.session().gate(), command)?;
    chat.front.say(lines.iter().map(Line::plain));
    Ok(())
}

pub async fn trust(chat: &mut Chat, argument: &str) -> Outcome {
    if !matches!(argument, "" | "show") {
        return Err(Failure::usage("say /trust, or /trust show to look first"));
    }
    let lines = policy::trust(chat.conversation.session().gate(), argument == "show")?;
    chat.front.say(lines.iter().map(Line::plain));
    Ok(())
}

pub async fn hide(chat: &mut Chat, argument: &str) -> Outcome {
    let home = open_home()?;
    let mut patterns = home.settings()?.assistant.hidden_patterns;
    match first_word(argument) {
        ("" | "list", "") => {}
        ("add", pattern) if !pattern.is_empty() => {
            if let Some(invalid) = HiddenPatterns::new([pattern]).invalid().first() {
                return Err(Failure::usage(format!(
                    "{pattern} is not valid: {}",
                    invalid.problem
                )));
            }
            patterns.retain(|other| other != pattern);
            patterns.push(pattern.to_owned());
        }
        ("remove", which) => {
            let mut numbered = patterns.iter().zip(1..);
            let place = numbered
                .position(|(it, number): (_, u32)| it == which || which.parse() == Ok(number));
            let missing = || Failure::usage("name a pattern or its number; /hide lists them");
            patterns.remove(place.ok_or_else(missing)?);
        }
        _ => {
            return Err(Failure::usage(
                "say /hide, /hide add REGEX or /hide remove NUMBER",
            ));
        }
    }
    home.update_settings(|settings| {
        settings.assistant.hidden_patterns.clone_from(&patterns);
        Ok(())
    })?;
    let checked = HiddenPatterns::new(&patterns);
    let lines = patterns.iter().zip(1..).map(|(pattern, number)| {
        let invalid = checked.invalid().iter().find(|it| it.line == number);
        let problem = invalid.map(|it| format!("  invalid, and left out: {}", it.problem));
        let line = Line::of(DIM, format!("{number}  ")).then(&Line::plain(pattern));
        line.and(BAD, problem.unwrap_or_default())
    });
    let heading = if patterns.is_empty() {
        "No pattern is hidden from the model. /hide add REGEX adds one."
    } else {
        "In tool results, the model sees [hidden] for:"
    };
    chat.front
        .say([Line::plain(heading)].into_iter().chain(lines));
    Ok(())
}

pub async fn ask_less(chat: &mut Chat, state: &str) -> Outcome {
    let gate = chat.conversation.session().gate();
    match state {
        "" => {}
        "on" | "off" => {
            open_home()?.update_settings(|settings| {
                settings.assistant.ask_less = state == "on";
                Ok(())
            })?;
            gate.set_ask_less(state == "on");
        }
        _ => return Err(Failure::usage("say /ask-less on or /ask-less off")),
    }
    chat.front.confirm(if gate.asks_less() { "Ask less is on: changes and unsafe sends just run. Deletions, new hosts and protected environments still ask." } else { "Ask less is off: changes and unsafe sends ask first." });
    Ok(())
}
