//! `/apply`.

use echolot_agent::Agent;

use super::{Choice, Outcome};
use crate::chat::Chat;
use crate::chat::view::{Line, Pick, diff_line};
use crate::commands::proposal::{NONE, choose, numbers};
use crate::output::{BAD, BOLD};

/// Shows the diffs, and applies the proposals that the user then picks. Where nothing can be
/// picked, naming their numbers is the answer.
pub async fn run(chat: &mut Chat, ids: &str) -> Outcome {
    let session = chat.conversation.session().clone();
    chat.front.wait(session.update_redactor()).await??;
    let (proposals, mut shown) = (session.proposals(), Vec::new());
    let chosen = choose(proposals, ids.split([' ', ',']).filter(|it| !it.is_empty()))?;
    if chosen.is_empty() {
        chat.front.hint(NONE);
    }
    for proposal in chosen {
        let title = [Line::of(BOLD, proposal.to_string())].into_iter();
        match proposals.diff(&proposal) {
            Ok(diff) => {
                chat.front.say(title.chain(diff.lines().map(diff_line)));
                shown.push(proposal);
            }
            Err(error) => chat
                .front
                .say(title.chain([Line::of(BAD, error.to_string())])),
        }
    }
    if shown.is_empty() {
        return Ok(());
    }
    if chat.front.ui().is_some() {
        let pick = Pick {
            question: "Apply the scripts above?".into(),
            items: shown.iter().map(|it| (it.to_string(), true)).collect(),
            notice: "An agent wrote them, and they will run with your secrets.".into(),
            verb: "apply",
        };
        let mut taken = chat.front.pick(pick).await?.into_iter();
        shown.retain(|_| taken.next().unwrap_or_default());
    } else if ids.is_empty() {
        shown.clear();
        chat.front
            .hint("/apply with their numbers, or with all, applies them.");
    }
    if shown.is_empty() {
        chat.front.hint("Nothing was changed.");
    } else {
        chat.conversation.apply_proposals(&shown)?;
        chat.front.confirm(format!("Applied {}.", numbers(&shown)));
    }
    Ok(())
}

pub fn choices(agent: &Agent) -> Vec<Choice> {
    let waiting = agent.session().proposals().list().unwrap_or_default();
    waiting
        .iter()
        .map(|it| Choice::new(it.id, &it.path))
        .collect()
}
