//! `echolot demo`.

use std::process::ExitCode;

use echolot_agent::accounts::{Accounts, Chosen};
use echolot_agent::demo::{Api, Bookshop};
use echolot_agent::{Ending, Event};
use echolot_core::home::{Home, StateDir};
use echolot_core::send::SendSpec;
use echolot_policy::Preset;

use crate::chat::{ACCENT, Attended, Front, Line, Status, has_screen, until_killed};
use crate::failure::Failure;
use crate::output::{BOLD, DIM, visible};
use crate::place::open_home;
use crate::prompt::is_interactive;
use crate::provider_flags::ProviderFlags;

/// Try the assistant on a small bookshop, with or without a model
#[derive(clap::Args)]
pub struct Args {
    /// Replay the bundled calls, even if a model is at hand
    #[arg(long)]
    replay: bool,
    /// Only serve the bookshop's API until Ctrl-C, to practise on with a workspace of your own
    #[arg(long, conflicts_with = "replay")]
    serve: bool,
    /// The port for --serve, or 0 for any free one
    #[arg(long, default_value_t = 8080, requires = "serve")]
    port: u16,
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
    if args.serve {
        return serve(args.port).await;
    }
    let home = open_home()?;
    let chosen = if !args.replay && has_model(&args.provider, &home).await? {
        Some(args.provider.choose(&home).await?)
    } else {
        None
    };
    until_killed(async {
        let scratch = tempfile::Builder::new().prefix("echolot-demo-").tempdir()?;
        let shop = Bookshop::open(scratch.path().join("bookshop.echolot"))?;
        match chosen {
            Some(chosen) => chat(&shop, home, chosen, args.provider).await,
            None => replay(&shop, Home::at(scratch.path().join("home")), args.provider).await,
        }
    })
    .await
}

async fn serve(port: u16) -> Result<ExitCode, Failure> {
    const PASSWORD: &str = "call-me-ishmael";
    let interrupted = crate::interrupt::listen()?;
    let api = Api::start(port, PASSWORD).map_err(|error| {
        Failure::usage(format!(
            "cannot listen on port {port}: {error}; choose another with --port"
        ))
    })?;
    out!("The bookshop is at {}, until Ctrl-C.", api.url());
    out!("Sign in as {} with the password {PASSWORD}.", Api::EMAIL);
    interrupted.await;
    Ok(ExitCode::SUCCESS)
}

async fn has_model(flags: &ProviderFlags, home: &Home) -> Result<bool, Failure> {
    let accounts = Accounts::open(home);
    if flags.names_provider() || accounts.active()?.is_some() {
        return Ok(true);
    }
    let is_at_hand = is_interactive() && !accounts.at_hand().await.is_empty();
    if is_at_hand {
        note!("`{} demo --replay` runs with no model.", program());
    }
    Ok(is_at_hand)
}

/// Opens the chat for a user who has just seen the request fail.
async fn chat(
    shop: &Bookshop,
    home: Home,
    chosen: Chosen,
    flags: ProviderFlags,
) -> Result<ExitCode, Failure> {
    let _traces = Traces(home.workspace_state(shop.workspace()));
    let attended = Attended::build(shop.agent().home(home), true)?;
    attended.agent.use_account(chosen);
    let mut conversation = attended.agent.conversation();
    let engine = attended.agent.session().engine();
    for name in [Bookshop::SIGN_IN, Bookshop::FAILING] {
        let request = engine.workspace().locate_request(name)?;
        engine.send(SendSpec::saved(request)).await?;
    }
    conversation.open(Bookshop::FAILING)?;
    let mut chat = attended.open(conversation, flags)?;
    chat.is_scratch = true;
    chat.front.say([
        about(shop),
        Line::of(DIM, shop.workspace().root().to_string_lossy()),
    ]);
    chat.front.say([Line::plain(
        "You have signed in and sent Create order, and it failed. Ask why.",
    )]);
    chat.run().await
}

/// Makes the recording's calls, each after the words that stand before it there. Those words hold
/// only while all goes as recorded, so anything else stops the replay. Its `home` is a scratch one, so
/// the user's settings neither count nor change. On a screen the chat then stays open.
async fn replay(shop: &Bookshop, home: Home, flags: ProviderFlags) -> Result<ExitCode, Failure> {
    let (preset, approvals) = if has_screen() || is_interactive() {
        (Preset::Standard, "Its calls and questions are real")
    } else {
        (
            Preset::Permissive,
            "Its calls are real, and allowed unasked",
        )
    };
    let attended = Attended::build(shop.agent().home(home).policy(preset), true)?;
    let recording = shop.recording(&attended.agent).await?;
    let conversation = attended.agent.conversation();
    let mut chat = attended.open(conversation, flags)?;
    chat.is_scratch = true;
    match chat.front.ui() {
        Some(ui) => {
            ui.agent = None;
            ui.set_status(Status::of(&chat.conversation));
        }
        None => chat.front = Front::Printed(Box::default()),
    }
    let script = format!(" This is a script. {approvals}.");
    let script = Line::of(BOLD, "No model is involved.").then(&Line::plain(script));
    chat.front.say([about(shop), script]);

    let mut words = (recording.transcript().iter()).filter_map(|event| match event {
        Event::Text { text } => Some(text.clone()),
        _ => None,
    });
    let mut has_strayed = false;
    let turn = chat.conversation.replay(&recording);
    let ending = chat.front.follow(turn, |event, turn| {
        match event {
            Event::Message { text, .. } => recording.title().clone_into(text),
            Event::CallStarted(_)
            | Event::Ended {
                ending: Ending::Done,
            } if !has_strayed => return words.next(),
            Event::CallFinished(result) => has_strayed |= !result.status.is_done(),
            Event::Notice { .. } => has_strayed = true,
            _ => {}
        }
        if has_strayed {
            turn.stop();
        }
        None
    });
    let ending = ending.await;
    let command = |words: &str| Line::of(ACCENT, format!("  {} {words}", program()));
    if ending != Ending::Done {
        let remark = Line::plain("A script cannot go another way. To see it to its end:");
        chat.front.say([remark, command("demo --replay")]);
    }
    chat.front.say([
        Line::of(BOLD, "To ask your own questions, add a model:"),
        command("provider add"),
        command("demo"),
        Line::of(
            DIM,
            "Anthropic, OpenAI and Gemini take a key; Ollama on this machine needs none.",
        ),
    ]);
    if let Some(ui) = chat.front.ui() {
        ui.agent = Some(chat.conversation.agent().clone());
        ui.suggestions.clear();
        chat.introduce_commands();
        chat.run().await?;
    }
    Ok(ExitCode::from(u8::from(ending != Ending::Done)))
}

fn about(shop: &Bookshop) -> Line {
    let url = shop.url();
    let text = format!("A scratch workspace, gone when you leave. Its API is {url}");
    Line::of(DIM, text)
}

/// This program as it was started, since the first run is seldom from the `PATH`.
fn program() -> String {
    let name = std::env::args_os()
        .next()
        .unwrap_or_else(|| "echolot".into());
    visible(&name.to_string_lossy()).into_owned()
}
