//! Small jobs for a model on this machine.

use echolot_agent::explain::{Explainer, Subject};
use echolot_agent::{Agent, Conversation, Open};
use echolot_core::send::Exchange;

use super::{Choice, Outcome, context};
use crate::chat::view::{Pick, counted};
use crate::chat::{Chat, Line};
use crate::commands::explain::{NO_MODEL, saved};
use crate::failure::Failure;
use crate::output::DIM;

const USAGE: &str = "say /explain, with a name and one of --summary, --checks and --name if you \
    like; --apply applies checks or a name unasked";
/// What the names of flows and mocks start with when they are opened, and when they are explained.
const PREFIXES: [(&str, &str); 2] = [("flows/", "flow:"), ("mocks/", "mock:")];

/// A model that is there but broken counts, so that the user gets to see what is wrong.
pub fn is_offered(agent: &Agent) -> bool {
    !matches!(Explainer::find(agent.session()), Ok(None))
}

pub fn choices(agent: &Agent) -> Vec<Choice> {
    if !is_offered(agent) {
        return Vec::new();
    }
    let flags = [
        Choice::new("--summary", "summarize the response"),
        Choice::new("--checks", "suggest checks that hold for it"),
        Choice::new("--name", "suggest a name for the request"),
    ];
    let has_outcome = |it: &Choice| !matches!(&*it.about, "folder" | "spec" | "MCP server");
    let items = context::items(agent).into_iter().filter(has_outcome);
    let items = items.map(|mut it| {
        for (opened, explained) in PREFIXES {
            if explained.strip_suffix(':') == Some(&it.about) {
                it.value = it.value.replacen(opened, explained, 1);
            }
        }
        it
    });
    flags.into_iter().chain(items).collect()
}

pub async fn run(chat: &mut Chat, argument: &str) -> Outcome {
    let explainer = Explainer::find(chat.conversation.session())?;
    let explainer = explainer.ok_or_else(|| Failure::usage(NO_MODEL))?;
    let (mut flags, name): (Vec<_>, Vec<_>) =
        (argument.split_whitespace()).partition(|word| word.starts_with("--"));
    let applies = flags.extract_if(.., |flag| *flag == "--apply").count() > 0;
    let name = match name.join(" ").trim_start_matches('@') {
        "" => at_hand(&chat.conversation)?,
        name => name.to_owned(),
    };
    let subject = chat.front.wait(explainer.subject(&name)).await??;
    let answer = match (&flags[..], &subject, applies) {
        (["--checks"], Subject::Response(it), _) => {
            return checks(chat, &explainer, it, applies).await;
        }
        (["--name"], Subject::Response(it), _) => {
            return rename(chat, &explainer, it, applies).await;
        }
        (["--checks" | "--name"], ..) => {
            return Err(Failure::usage("--checks and --name are for requests"));
        }
        (["--summary"], Subject::Response(it), false) => {
            chat.front.wait(explainer.summarize(it)).await??
        }
        ([] | ["--summary"], _, false) => chat.front.wait(explainer.explain(&subject)).await??,
        _ => return Err(Failure::usage(USAGE)),
    };
    show(chat, &explainer, &answer.text);
    Ok(())
}

/// A few words on the last response, if the user has turned comments on and nothing waits.
pub async fn comment(chat: &mut Chat) -> Outcome {
    let session = chat.conversation.session().clone();
    let settings = session.home().map(|home| home.settings()).transpose()?;
    let is_idle = chat.front.ui().is_some_and(|ui| ui.queue.is_empty());
    // Finding the model may open the keyring, so the setting comes first.
    if is_idle
        && settings.is_some_and(|settings| settings.assistant.comments)
        && let Some(handle) = chat.conversation.last_response()
        && let Some(explainer) = Explainer::find(&session)?
    {
        let exchange = session.engine().exchange(handle)?;
        if let Ok(comment) = chat.front.wait(explainer.comment(&exchange)).await
            && let Some(comment) = comment?
        {
            show(chat, &explainer, &comment.text);
        }
    }
    Ok(())
}

/// What is open, or else the last response.
fn at_hand(conversation: &Conversation) -> Result<String, Failure> {
    match (conversation.opened(), conversation.last_response()) {
        (Some(Open::Request(path)), _) => Ok(format!("request:{path}")),
        (Some(Open::Flow(slug)), _) => Ok(format!("flow:{slug}")),
        (Some(Open::Mock(slug)), _) => Ok(format!("mock:{slug}")),
        (_, Some(handle)) => Ok(handle.to_owned()),
        (_, None) => Err(Failure::usage(
            "name a request, a flow or a mock, as in /explain Create order",
        )),
    }
}

fn show(chat: &mut Chat, explainer: &Explainer, text: &str) {
    let notice = Line::of(DIM, explainer.notice());
    chat.front.say([Line::plain(text), notice]);
}

async fn checks(chat: &mut Chat, model: &Explainer, exchange: &Exchange, applies: bool) -> Outcome {
    let path = saved(exchange)?;
    let checks = chat.front.wait(model.suggest_checks(exchange)).await??;
    if checks.is_empty() {
        show(chat, model, "No further check was found that holds.");
        return Ok(());
    }
    let question = format!("Add these checks to {path}? They hold for its response.");
    let texts = checks.iter().map(|check| check.description.clone());
    let taken = pick(chat, model, question, texts.collect(), applies).await?;
    let checks = checks.into_iter().zip(taken).filter(|(_, taken)| *taken);
    let checks: Vec<_> = checks.map(|(check, _)| check).collect();
    if !checks.is_empty() {
        model.add_checks(path, &checks)?;
        let lines = checks.iter().map(|it| format!("\n{}", it.description));
        let (count, lines) = (counted(checks.len(), "check"), lines.collect::<String>());
        chat.front
            .confirm(format!("Added {count} to {path}:{lines}"));
    }
    Ok(())
}

async fn rename(chat: &mut Chat, model: &Explainer, exchange: &Exchange, applies: bool) -> Outcome {
    let path = saved(exchange)?;
    let name = chat.front.wait(model.suggest_name(exchange)).await??.text;
    let question = format!("Give {path} this name?");
    if pick(chat, model, question, vec![name.clone()], applies).await? == [true] {
        let new = model.rename(path, &name)?;
        chat.front
            .confirm(format!("{path} is now “{name}”, at {new}."));
        if chat.conversation.opened() == Some(&Open::Request(path.clone())) {
            chat.conversation.set_open(Some(Open::Request(new)));
        }
    }
    Ok(())
}

/// For each suggestion, whether to apply it.
async fn pick(
    chat: &mut Chat,
    explainer: &Explainer,
    question: String,
    texts: Vec<String>,
    applies: bool,
) -> Result<Vec<bool>, Failure> {
    let notice = explainer.notice();
    if applies {
        chat.front.hint(notice);
        return Ok(vec![true; texts.len()]);
    }
    let items = texts.into_iter().map(|text| (text, true)).collect();
    let pick = Pick {
        question,
        items,
        notice,
        verb: "apply",
    };
    let taken = chat.front.pick(pick).await?;
    if !taken.contains(&true) {
        chat.front.hint("Nothing was changed.");
    }
    Ok(taken)
}
