//! The slash commands. One table serves running, completion and help.

mod apply;
mod context;
mod explain;
mod flags;
mod history;
mod keeping;
mod run;
mod send;
mod setup;

use echolot_agent::Agent;
use echolot_core::workspace::near_matches;
use futures_util::future::LocalBoxFuture;

use super::Chat;
use crate::failure::Failure;
pub use explain::comment;

type Outcome = Result<(), Failure>;

struct Command {
    /// The name, and after a space what may follow it.
    usage: &'static str,
    about: &'static str,
    /// It gets what follows the name, trimmed.
    run: for<'a> fn(&'a mut Chat, &'a str) -> LocalBoxFuture<'a, Outcome>,
    /// What its argument is completed from.
    choices: fn(&Agent) -> Vec<Choice>,
}

macro_rules! commands {
    ($($usage:literal, $about:literal, $run:path, $choices:expr;)*) => {
        const COMMANDS: &[Command] = &[$(Command {
            usage: $usage,
            about: $about,
            run: |chat, argument| Box::pin($run(chat, argument)),
            choices: $choices,
        }),*];
    };
}

commands! {
    "/open [NAME]", "say what \"this request\" means", context::open, context::items;
    "/context [N]", "show the chips; leave one out or put it back", context::chips, none;
    "/see [TEXT]", "show exactly what the model would get", context::see, none;
    "/explain [NAME]", "ask the model on this machine; --checks, --name", explain::run, explain::choices;
    "/env [NAME]", "switch the environment", setup::environment, setup::environments;
    "/model [NAME]", "switch the account or the model", setup::model, setup::accounts;
    "/new", "start a new conversation", keeping::new, none;
    "/resume [ID]", "reopen an earlier conversation", keeping::resume, keeping::conversations;
    "/send [REQUEST]", "send a saved request or a URL yourself", send::send, send::requests;
    "/show [r3]", "show all of a response", send::show, none;
    "/run [NAME]", "run a folder with its checks", run::run, run::choices;
    "/history [TEXT]", "list, search or show earlier sends", history::run, history::choices;
    "/save tests|flow", "keep the sends as tests or as a flow", keeping::save, keeping::forms;
    "/share", "write the conversation into the workspace", keeping::share, none;
    "/replay [ID]", "make the calls again, with no model", keeping::replay, keeping::conversations;
    "/undo [force]", "take back the last turn's file changes", keeping::undo, none;
    "/apply [N]", "see the proposed scripts, and apply them", apply::run, apply::choices;
    "/hosts [add HOST]", "list the known hosts; add or remove one", setup::hosts, setup::edits;
    "/trust [show]", "trust the workspace's rules and hosts", setup::trust, none;
    "/hide [add REGEX]", "list or edit what the model never sees", setup::hide, setup::edits;
    "/ask-less [on|off]", "let changes and unsafe sends just run", setup::ask_less, setup::switch;
    "/help", "list the commands and keys", help, none;
    "/quit", "leave", quit, none;
}

const KEYS: [(&str, &str); 8] = [
    ("Enter", "send; during a turn, queue"),
    (
        "Shift+Enter",
        "new line; also Alt+Enter, Ctrl-J, or \\ and Enter",
    ),
    ("Esc, Ctrl-C", "stop the assistant"),
    ("Tab", "complete, or take a suggestion"),
    ("@", "name a request, and open it"),
    ("↑ ↓", "earlier inputs"),
    ("Ctrl-O", "the conversation with every call expanded"),
    ("Ctrl-D", "leave"),
];

/// Something to choose, and a few words about it.
#[derive(Clone)]
pub struct Choice {
    pub value: String,
    pub about: String,
}

impl Choice {
    pub fn new(value: impl ToString, about: impl ToString) -> Self {
        Self {
            value: value.to_string(),
            about: about.to_string(),
        }
    }
}

impl Command {
    fn name(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }

    /// Those that are worth showing: `/explain` needs a model on this machine.
    fn offered(agent: &Agent) -> impl Iterator<Item = &'static Self> {
        let can_explain = explain::is_offered(agent);
        (COMMANDS.iter()).filter(move |it| can_explain || it.name() != "/explain")
    }

    fn named(name: &str) -> Option<&'static Self> {
        let name = if name == "/exit" { "/quit" } else { name };
        COMMANDS
            .iter()
            .find(|it| it.name().eq_ignore_ascii_case(name))
    }
}

pub async fn run(chat: &mut Chat, input: &str) -> Outcome {
    let (name, argument) = first_word(input);
    let Some(command) = Command::named(name) else {
        chat.front
            .ui()
            .into_iter()
            .for_each(|ui| ui.put_back(Some(input)));
        let near = near_matches(name, Command::offered(&chat.agent()).map(Command::name));
        let fix = near
            .first()
            .map_or("see /help".to_owned(), |near| format!("try {near}"));
        return Err(Failure::usage(format!(
            "there is no command {name}; {fix}, or put a space first to send it as a message"
        )));
    };
    if !argument.is_empty() && command.usage == command.name() {
        return Err(Failure::usage(format!("{name} takes nothing after it")));
    }
    (command.run)(chat, argument).await
}

/// What can follow `/`, `@`, or a command and a space.
pub fn choices(after: &str, agent: &Agent) -> Vec<Choice> {
    match after {
        "/" => (Command::offered(agent).map(|it| Choice::new(it.name(), it.about))).collect(),
        "@" => context::items(agent),
        name => Command::named(name.trim()).map_or_else(Vec::new, |it| (it.choices)(agent)),
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim())
}

fn none(_: &Agent) -> Vec<Choice> {
    Vec::new()
}

async fn help(chat: &mut Chat, _: &str) -> Outcome {
    let agent = chat.agent();
    let commands = Command::offered(&agent).map(|it| Choice::new(it.usage, it.about));
    let mut rows: Vec<_> = commands.collect();
    if chat.front.ui().is_some() {
        let keys = [("", "")].into_iter().chain(KEYS);
        rows.extend(keys.map(|(key, about)| Choice::new(key, about)));
    }
    chat.front.list(&rows);
    Ok(())
}

async fn quit(chat: &mut Chat, _: &str) -> Outcome {
    chat.is_over = true;
    Ok(())
}
