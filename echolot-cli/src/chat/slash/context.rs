//! What goes along with a message.

use echolot_agent::Agent;
use echolot_core::workspace::{Content, ItemPath};

use super::{Choice, Outcome};
use crate::chat::{ACCENT, Chat, Line};
use crate::failure::Failure;
use crate::output::DIM;

/// All that can be opened.
pub fn items(agent: &Agent) -> Vec<Choice> {
    let workspace = agent.session().workspace();
    let all = workspace.read_all(&ItemPath::root()).unwrap_or_default();
    let items = all.into_iter().map(|(item, content)| match content {
        Ok(Content::Request(it)) => Choice::new(&item.path, format!("{} {}", it.label(), it.name)),
        Ok(_) => Choice::new(&item.path, "folder"),
        Err(_) => Choice::new(&item.path, "cannot be read"),
    });
    let others = echolot_agent::Open::besides_requests(workspace).into_iter();
    items
        .chain(others.map(|(name, what)| Choice::new(name, what)))
        .collect()
}

pub async fn open(chat: &mut Chat, name: &str) -> Outcome {
    match name.trim_start_matches('@') {
        "" => {
            let mut choices = items(&chat.agent());
            let is_open = chat.conversation.opened().is_some();
            choices.splice(..0, is_open.then(|| Choice::new("-", "close what is open")));
            if choices.is_empty() {
                return Err(Failure::usage("this workspace has nothing to open yet"));
            }
            chat.front.offer("/open ", choices);
            return Ok(());
        }
        "-" => chat.conversation.set_open(None),
        name => chat.conversation.open(name)?,
    }
    chat.suggest();
    Ok(())
}

pub async fn chips(chat: &mut Chat, number: &str) -> Outcome {
    let chips = chat.conversation.chips();
    if chips.is_empty() {
        chat.front
            .hint("Nothing goes along with the next message. /open or @ opens something.");
        return Ok(());
    }
    if !number.is_empty() {
        let place = number
            .parse::<usize>()
            .ok()
            .and_then(|it| it.checked_sub(1));
        let Some(chip) = place.and_then(|place| chips.get(place)) else {
            return Err(Failure::usage(format!(
                "there is no chip {number}; /context lists them"
            )));
        };
        chat.conversation.include(chip.kind, !chip.included);
        let what = if chip.included {
            "is left out of"
        } else {
            "goes along with"
        };
        chat.front
            .confirm(format!("{} {what} the next message.", chip.label));
        return Ok(());
    }
    let lines = chips.iter().zip(1..).flat_map(|(chip, number)| {
        let state = if chip.included { "" } else { " (left out)" };
        let label = Line::of(DIM, format!("{number}  ")).and(ACCENT, &chip.label);
        [
            label.and(DIM, state),
            Line::plain(format!("   {}", chip.sentence)),
        ]
    });
    let hint = Line::of(DIM, "/context 1 leaves the first one out, or puts it back.");
    chat.front.say(lines.chain([hint]));
    Ok(())
}

pub async fn see(chat: &mut Chat, draft: &str) -> Outcome {
    let preview = chat.front.wait(chat.conversation.preview(draft)).await??;
    let sections = preview.sections();
    let total: u64 = sections.iter().map(|section| section.tokens).sum();
    let mut lines = vec![Line::plain(format!(
        "The next message sends about {total} tokens:"
    ))];
    lines.extend(
        sections
            .iter()
            .map(|it| Line::plain(format!("{:>8}  {}", it.tokens, it.title))),
    );
    if let Some(agent) = chat.conversation.agent().cli_agent() {
        let label = agent.kind.label();
        let caveat = format!("{label} arranges this in its own way, and adds to it.");
        lines.push(Line::plain(caveat));
    }
    for section in &sections {
        let size = format!(" · about {} tokens", section.tokens);
        lines.extend([
            Line::default(),
            Line::of(ACCENT.bold(), section.title).and(DIM, size),
        ]);
        lines.extend(section.text.lines().map(Line::plain));
    }
    chat.front.page(lines);
    Ok(())
}
