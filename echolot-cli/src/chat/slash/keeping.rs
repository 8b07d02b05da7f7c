//! Starting, reopening and keeping conversations.

use echolot_agent::{Agent, Ending, Saved, SendSummary};

use super::{Choice, Outcome, first_word};
use crate::chat::Chat;
use crate::chat::reply::numbers_in;
use crate::chat::view::{Pick, counted};
use crate::commands::conversation::{run_command, secret_advice};
use crate::failure::Failure;
use crate::output::local_time;

pub fn conversations(agent: &Agent) -> Vec<Choice> {
    let choice = |saved: Saved| {
        let when = if saved.shared {
            "shared".to_owned()
        } else {
            local_time(saved.updated)
        };
        Choice::new(saved.id, format!("{} · {when}", saved.title))
    };
    agent
        .conversations()
        .into_iter()
        .flatten()
        .map(choice)
        .collect()
}

pub fn forms(_: &Agent) -> Vec<Choice> {
    vec![
        Choice::new("tests", "a folder of requests that check their statuses"),
        Choice::new("flow", "that folder, and a flow that sends them in turn"),
    ]
}

pub async fn new(chat: &mut Chat, _: &str) -> Outcome {
    let mut fresh = chat.agent().conversation();
    fresh.set_open(chat.conversation.opened().cloned());
    chat.front.confirm("Started a new conversation.");
    chat.switch_to(fresh);
    Ok(())
}

pub async fn resume(chat: &mut Chat, name: &str) -> Outcome {
    let agent = chat.agent();
    if name.is_empty() {
        let mut choices = conversations(&agent);
        choices.retain(|choice| choice.value != chat.conversation.id());
        if choices.is_empty() {
            chat.front
                .hint("There is no earlier conversation in this workspace.")
        } else {
            chat.front.offer("/resume ", choices)
        }
        return Ok(());
    }
    let reopened = chat.front.wait(agent.resume(name)).await??;
    chat.front
        .confirm(format!("Reopened “{}”.", reopened.title()));
    chat.front
        .ui()
        .into_iter()
        .for_each(|ui| ui.suggestions.clear());
    chat.switch_to(reopened);
    Ok(())
}

pub async fn save(chat: &mut Chat, argument: &str) -> Outcome {
    let (form, rest) = first_word(argument);
    let is_number = |word: &&str| {
        *word == "all" || word.chars().all(|c| c.is_ascii_digit() || "-,".contains(c))
    };
    let words = Vec::from_iter(rest.split_whitespace());
    let (numbers, name) = words.split_at(words.iter().copied().take_while(is_number).count());
    let (numbers, name) = (&numbers.join(" "), name.join(" "));
    let name = Some(name.trim_matches(['\'', '"'])).filter(|it| !it.is_empty());
    if form.is_empty() {
        chat.front.offer("/save ", forms(&chat.agent()));
        return Ok(());
    } else if !matches!(form, "tests" | "flow") {
        return Err(Failure::usage("say /save tests or /save flow"));
    }
    let chosen = choose_sends(chat, numbers).await?;
    let count = chosen.iter().filter(|is_chosen| **is_chosen).count();
    if count == 0 && !chat.conversation.sends().is_empty() {
        return Err(Failure::failed(format!(
            "Nothing was saved. /save {form} all takes every send, also those that failed."
        )));
    }
    let Chat {
        conversation,
        front,
        is_scratch,
        ..
    } = chat;
    let is_chosen = |at: usize| chosen.get(at) == Some(&true);
    let tests = match chosen.len() - count {
        0 => "the tests".to_owned(),
        rest => format!("{} ({rest} left out)", counted(count, "test")),
    };
    if form == "tests" {
        let folder = front
            .wait(conversation.save_chosen_as_tests(is_chosen, name))
            .await??;
        let command = if *is_scratch {
            format!("/run {folder}\nThey go with this scratch workspace when you leave.")
        } else {
            run_command(conversation, &folder)?
        };
        front.confirm(format!("Saved {tests}. Run them with:\n{command}"));
    } else {
        let slug = front
            .wait(conversation.save_chosen_as_flow(is_chosen, name))
            .await??
            .slug;
        front.confirm(format!(
            "Saved {tests} and a flow. Run it with:\necholot flow run {slug}"
        ));
    }
    for line in secret_advice(conversation) {
        front.hint(line);
    }
    Ok(())
}

/// For each send, whether to keep it: as `numbers` says, as the user picks, or else as suggested.
async fn choose_sends(chat: &mut Chat, numbers: &str) -> Result<Vec<bool>, Failure> {
    let sends = chat.conversation.sends();
    if !numbers.is_empty() {
        return numbers_in(numbers, sends.len()).ok_or_else(|| {
            let count = counted(sends.len(), "send");
            Failure::usage(format!(
                "give all, or numbers such as 1 3-5; there are {count}"
            ))
        });
    }
    let suggested = Vec::from_iter(sends.iter().map(|it| it.left_out.is_none()));
    if chat.front.ui().is_none() || matches!(*suggested, [] | [true]) {
        return Ok(suggested);
    }
    let item = |send: &SendSummary| {
        let reason = (send.left_out).map_or_else(String::new, |why| format!(" · {why}"));
        format!("{}: {} → {}{reason}", send.handle, send.name, send.status)
    };
    let pick = Pick {
        question: "Which sends become tests?".into(),
        items: sends.iter().map(item).zip(suggested).collect(),
        notice: "Each test checks the status that it got.".into(),
        verb: "save",
    };
    chat.front.pick(pick).await
}

pub async fn share(chat: &mut Chat, _: &str) -> Outcome {
    let shared = chat.front.wait(chat.conversation.share()).await??;
    let (markdown, json) = (shared.markdown, shared.json);
    chat.front
        .confirm(format!("Shared, with secrets masked:\n{markdown}\n{json}"));
    Ok(())
}

pub async fn replay(chat: &mut Chat, name: &str) -> Outcome {
    let agent = chat.agent();
    let named = match name {
        "" => None,
        name => Some(chat.front.wait(agent.resume(name)).await??),
    };
    let original = named.as_ref().unwrap_or(&chat.conversation);
    if original.transcript().is_empty() {
        return Err(Failure::usage(
            "this conversation is empty; name another, as in /replay last",
        ));
    }
    let active = agent
        .session()
        .engine()
        .environment()?
        .map(|it| it.slug.clone());
    if let Some(then) = original
        .recorded_environment()
        .filter(|it| Some(*it) != active.as_deref())
    {
        chat.front.hint(format!(
            "It was recorded in {then}, and now runs in the active environment."
        ));
    }
    let mut again = agent.conversation();
    again.set_open(chat.conversation.opened().cloned());
    if let Some(ui) = chat.front.ui() {
        ui.suggestions.clear();
        ui.switch_to(&[]);
    }
    match chat.front.follow(again.replay(original), |_, _| None).await {
        Ending::Done => chat.front.confirm("Every status and check is as recorded."),
        _ => chat.has_failed = true,
    }
    chat.conversation = again;
    Ok(())
}

pub async fn undo(chat: &mut Chat, how: &str) -> Outcome {
    let undone = match how {
        "" => chat.conversation.undo_async(false).await?,
        "force" => chat.conversation.undo_async(true).await?,
        _ => return Err(Failure::usage("say /undo or /undo force")),
    };
    match undone {
        Some(undone) if undone.kept.is_empty() => chat.front.confirm(undone.to_string()),
        Some(undone) if undone.can_retry => {
            let next = "/undo tries it again, and /undo force moves your edits to the trash.";
            return Err(Failure::failed(format!("{undone}\n{next}")));
        }
        Some(undone) => return Err(Failure::failed(undone)),
        None => chat
            .front
            .hint("There is nothing to undo: the assistant has changed no file."),
    }
    Ok(())
}
