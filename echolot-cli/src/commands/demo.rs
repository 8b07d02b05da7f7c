//! `echolot demo`.

use std::collections::VecDeque;
use std::process::ExitCode;

use echolot_agent::accounts::Accounts;
use echolot_agent::demo::Bookshop;
use echolot_agent::{Agent, Conversation, Ending, Event};
use echolot_core::home::{Home, StateDir};
use echolot_core::send::SendSpec;
use echolot_policy::Preset;

use crate::chat::{ACCENT, Attended, Chat, Line, until_killed};
use crate::failure::Failure;
use crate::output::{BOLD, DIM};
use crate::place::open_home;
use crate::prompt::is_interactive;
use crate::provider_flags::ProviderFlags;

/// Try the assistant on a small bookshop, with or without a model
#[derive(clap::Args)]
pub struct Args {
    /// Replay the bundled calls, even if a model is at hand
    #[arg(long)]
    replay: bool,
    #[command(flatten)]
    provider: ProviderFlags,
}

/// Deletes what the home has come to keep about the scratch workspace.
struct Traces(StateDir);

impl Drop for Traces {
    fn drop(&mut self) {
        // There may be none.
        let _ = std::fs::remove_dir_all(self.0.path());
    }
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let home = open_home()?;
    let chosen = match !args.replay && has_model(&args.provider, &home).await? {
        true => Some(args.provider.choose(&home).await?),
        false => None,
    };
    let scratch = tempfile::Builder::new().prefix("echolot-demo-").tempdir()?;
    let shop = Bookshop::open(scratch.path().join("bookshop.echolot"))?;
    let _traces = Traces(home.workspace_state(shop.workspace()));
    let mut builder = shop.agent().home(home);
    if chosen.is_none() && !is_interactive() {
        builder = builder.policy(Preset::Permissive);
    }
    let attended = Attended::build(builder, true)?;
    let agent = attended.agent.clone();
    let place = [
        Line::plain(format!(
            "A small bookshop, whose API runs at {}.",
            shop.url()
        )),
        Line::of(
            DIM,
            "Its workspace is a scratch copy, deleted when you leave:",
        ),
        Line::of(DIM, shop.workspace().root().to_string_lossy()),
    ];
    until_killed(async {
        let Some(chosen) = chosen else {
            let mut chat = attended.open(agent.conversation(), args.provider)?;
            chat.front.say(place);
            return replay(&mut chat, shop.recording(&agent).await?).await;
        };
        agent.use_account(chosen);
        let mut chat = attended.open(after_the_failure(&agent).await?, args.provider)?;
        chat.front.say(place);
        chat.front.say([Line::plain(
            "You have signed in and sent Create order, and it failed. Ask why.",
        )]);
        chat.run().await
    })
    .await
}

async fn has_model(flags: &ProviderFlags, home: &Home) -> Result<bool, Failure> {
    let accounts = Accounts::open(home);
    Ok(flags.names_provider()
        || accounts.active()?.is_some()
        || (is_interactive() && !accounts.at_hand().await.is_empty()))
}

/// A new conversation of a user who has just seen the request fail.
async fn after_the_failure(agent: &Agent) -> Result<Conversation, Failure> {
    let (engine, mut conversation) = (agent.session().engine(), agent.conversation());
    for name in [Bookshop::SIGN_IN, Bookshop::FAILING] {
        let request = engine.workspace().locate_request(name)?;
        engine.send(SendSpec::saved(request)).await?;
    }
    conversation.open(Bookshop::FAILING)?;
    Ok(conversation)
}

/// Makes the recording's calls, each after the words that stand before it there. Those words hold
/// only while all goes as recorded, so anything else stops the replay.
async fn replay(chat: &mut Chat, recording: Conversation) -> Result<ExitCode, Failure> {
    let approvals = match is_interactive() {
        true => "you are asked as you would be.",
        false => "with no terminal to ask on, they are allowed.",
    };
    chat.front.say([Line::of(BOLD, "No model is involved.").then(&Line::plain(format!(
        " The calls and the words between them are a script. The calls run for real, and {approvals}"
    )))]);
    if let Some(ui) = chat.front.ui() {
        ui.suggestions.clear();
        ui.set_status(crate::chat::Status::of(&chat.conversation));
    }
    let is_text = |event: &&Event| matches!(event, Event::Text { .. });
    let mut words: VecDeque<_> = recording
        .transcript()
        .iter()
        .filter(is_text)
        .cloned()
        .collect();
    let turn = chat.conversation.replay(&recording);
    let ending = chat.front.follow(turn, |event, turn| {
        match event {
            Event::CallStarted(_)
            | Event::Ended {
                ending: Ending::Done,
            } => return words.pop_front(),
            Event::CallFinished(result) if !result.status.is_done() => turn.stop(),
            Event::Notice { .. } => turn.stop(),
            _ => {}
        }
        None
    });
    let ending = ending.await;
    chat.front.say([
        Line::plain("A model finds such things by itself. Add one, and try again:"),
        Line::of(ACCENT, "  echolot provider add"),
        Line::of(ACCENT, "  echolot demo"),
        Line::of(
            DIM,
            "Anthropic, OpenAI and Gemini take a key; Ollama on this machine needs none.",
        ),
    ]);
    Ok(ExitCode::from(u8::from(ending != Ending::Done)))
}
