//! `echolot conversation`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use echolot_agent::gate::Journal;
use echolot_agent::{Agent, Conversation, Ending};
use echolot_core::secret::Level;
use echolot_core::send::Engine;
use echolot_core::workspace::ItemPath;
use serde_json::json;

use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::output::{local_time, visible};
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::session_args::{SessionArgs, session_failure};
use crate::turn_view::{ViewArgs, print_exact};

/// List, read, keep, replay and undo conversations
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the conversations on this machine and those shared in the workspace
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a conversation as Markdown
    Show {
        #[command(flatten)]
        which: Which,
        /// Print its events as JSON
        #[arg(long)]
        json: bool,
    },
    /// Save its sends as a folder of requests that check the statuses they got
    SaveTests(Which),
    /// Save that folder, and a flow that sends its requests in turn
    SaveFlow(Which),
    /// Write it into the workspace's assistant/ folder, with secrets masked
    Share(Which),
    /// Make its calls again with no model; exits 1 if a status, a check or an outcome differs
    Replay {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        session: SessionArgs,
        #[command(flatten)]
        view: ViewArgs,
    },
    /// Take back the file changes of an agent's last turn, keeping your own later edits
    Undo {
        /// A turn from --list, in place of the last
        turn: Option<String>,
        /// List the turns that can be undone
        #[arg(long, conflicts_with = "turn")]
        list: bool,
        /// Move the files that you have edited since to the trash, and restore them all the same
        #[arg(long, conflicts_with = "list")]
        force: bool,
        /// A file of NAME=value lines, for restoring a file that held one of these secrets
        #[arg(long, value_name = "FILE")]
        secrets: Option<PathBuf>,
    },
    /// Delete a conversation
    Delete {
        /// Its id or title, or last
        conversation: String,
    },
}

#[derive(clap::Args)]
struct Which {
    /// Its id or title, a shared conversation's file, or last
    #[arg(default_value = "last")]
    conversation: String,
}

impl Which {
    async fn open(&self, agent: &Agent) -> Result<Conversation, Failure> {
        let file = Path::new(&self.conversation);
        if file
            .extension()
            .is_some_and(|suffix| suffix.eq_ignore_ascii_case("json"))
            && file.is_file()
        {
            agent.read_shared(file).await
        } else {
            agent.resume(&self.conversation).await
        }
        .map_err(session_failure)
    }
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.workspace.open()?;
    let agent_with = |session: &SessionArgs| {
        session
            .agent(workspace.clone())?
            .build()
            .map_err(session_failure)
    };
    let agent = || agent_with(&SessionArgs::default());
    match args.action.unwrap_or(Action::List { json: false }) {
        Action::List { json } => list(&agent()?, json)?,
        Action::Show { which, json } => {
            let chat = which.open(&agent()?).await?;
            let text = if json {
                json!(chat.transcript()).to_string()
            } else {
                chat.to_markdown()
            };
            print_exact(text.trim_end());
        }
        Action::SaveTests(which) => {
            let mut chat = which.open(&agent()?).await?;
            let folder = chat.save_as_tests().await?;
            out!("{folder}");
            for line in secret_advice(&chat) {
                note!("{}", visible(&line));
            }
            note!(
                "Run them with `{}`.",
                visible(&run_command(&chat, &folder)?)
            );
        }
        Action::SaveFlow(which) => {
            let mut chat = which.open(&agent()?).await?;
            let flow = chat.save_as_flow().await?;
            for line in secret_advice(&chat) {
                note!("{}", visible(&line));
            }
            out!("{}", flow.file());
            note!("Run it with `echolot flow run {}`.", flow.slug);
        }
        Action::Share(which) => {
            let shared = which.open(&agent()?).await?.share().await?;
            out!("{}\n{}", shared.markdown, shared.json);
        }
        Action::Replay {
            which,
            session,
            view,
        } => {
            let agent = agent_with(&session)?;
            let (original, mut chat) = (which.open(&agent).await?, agent.conversation());
            if let (None, Some(slug)) =
                (&session.engine.environment, original.recorded_environment())
            {
                agent
                    .session()
                    .engine()
                    .use_environment(Some(slug))
                    .map_err(failure)?;
                note!(
                    "Replaying in {}, as recorded; --env chooses another.",
                    visible(slug)
                );
            }
            let view = ViewArgs {
                verbose: view.verbose + 1,
                ..view
            };
            let ending = view.show(chat.replay(&original)).await;
            view.summarize(chat.id(), chat.transcript(), &ending);
            if ending != Ending::Done {
                return Err(Failure::failed(ending));
            }
            note!("Every status and check is as recorded.");
        }
        Action::Undo {
            turn,
            list,
            force,
            secrets,
        } => {
            let secrets = EngineArgs {
                secrets,
                ..EngineArgs::default()
            }
            .secrets()?;
            let engine = Engine::builder(workspace).secrets(secrets).build()?;
            return undo(
                &Journal::of(&engine, Some(&open_home()?)),
                turn,
                list,
                force,
            );
        }
        Action::Delete { conversation } => {
            let agent = agent()?;
            let saved = agent
                .find_conversation(&conversation)
                .map_err(session_failure)?;
            agent.delete_conversation(&saved)?;
            note!("Deleted {}.", visible(&saved.title));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The command that runs saved tests. It names their environment, so that the user sees it.
pub fn run_command(chat: &Conversation, tests: &ItemPath) -> Result<String, Failure> {
    let folder = chat.session().workspace().folder(tests)?;
    let mut words = vec!["echolot", "run", "--folder", tests.as_str()];
    if let Some(slug) = folder
        .environment
        .as_deref()
        .filter(|slug| !slug.is_empty())
    {
        words.extend(["--env", slug]);
    }
    shlex::try_join(words).map_err(Failure::failed)
}

/// A line for each secret that saved tests need a value for.
pub fn secret_advice(chat: &Conversation) -> Vec<String> {
    let line = |(level, name): &(Level, String)| {
        let place = match level {
            Level::Request(test) => format!(" --item {test}"),
            _ => String::new(),
        };
        format!("The tests need a secret's value. Give it with: echolot secret set {name}{place}")
    };
    chat.secrets_to_set().iter().map(line).collect()
}

fn list(agent: &Agent, json: bool) -> Result<(), Failure> {
    let conversations = agent.conversations()?;
    if json {
        print_exact(serde_json::to_string(&conversations)?);
        return Ok(());
    }
    if conversations.is_empty() {
        note!("No conversations yet. Start one with `echolot chat`.");
    }
    for saved in conversations {
        let place = if saved.shared { "  (shared)" } else { "" };
        let line = format!(
            "{}  {}  {}{place}",
            saved.id,
            local_time(saved.updated),
            saved.title
        );
        out!("{}", visible(&line.replace('\n', " ")));
    }
    Ok(())
}

fn undo(
    journal: &Journal,
    turn: Option<String>,
    list: bool,
    force: bool,
) -> Result<ExitCode, Failure> {
    let turns = journal.turns()?;
    if list {
        for turn in turns {
            out!(
                "{}  {}  {}",
                turn.id,
                local_time(turn.time),
                visible(&turn.title)
            );
            turn.changes
                .iter()
                .for_each(|change| out!("  {}", visible(change)));
        }
        return Ok(ExitCode::SUCCESS);
    }
    let turn = turn.filter(|turn| turn != "last");
    let Some(id) = turn.or_else(|| turns.into_iter().next().map(|turn| turn.id)) else {
        return Err(Failure::failed(
            "there is nothing to undo: no agent has changed this workspace",
        ));
    };
    let undone = if force {
        journal.force_undo(&id)
    } else {
        journal.undo(&id)
    };
    let undone = undone.map_err(failure)?;
    out!("{}", visible(&undone.to_string()));
    if undone.can_retry {
        note!(
            "The turn stays in the journal. Try again later, or pass --force to move your edits to the trash."
        );
    }
    Ok(if undone.kept.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
