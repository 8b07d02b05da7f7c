//! Small tools and shortcuts for testing sessions and conversations.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{Agent, Builder, CallResult, Ending, Event, ForAgent, Session, Turn};
use echolot_core::home::Home;
use echolot_core::secret::Secrets;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::Workspace;
use echolot_providers::{Message, Recorded, Scripted};
use echolot_testkit::Scratch;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Notify;

pub const TOKEN: &str = "tok-4f9a1c77e2b0";

pub fn workspace(scratch: &Scratch) -> Workspace {
    Workspace::open(scratch.root()).unwrap()
}

/// An agent that knows the secret `token` and has the tool `say`.
pub fn builder(scratch: &Scratch, model: &Scripted) -> Builder<ForAgent> {
    let secrets =
        Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN".to_owned(), TOKEN.to_owned())]);
    Agent::builder(workspace(scratch))
        .provider(model.clone())
        .secrets(secrets)
        .tool(Say)
}

/// The same, keeping its conversations.
pub fn keeping(scratch: &Scratch, model: &Scripted) -> Builder<ForAgent> {
    builder(scratch, model).home(Home::at(scratch.home()))
}

pub async fn events(mut turn: Turn<'_>) -> Vec<Event> {
    let mut events = Vec::new();
    while let Some(event) = turn.next().await {
        events.push(event);
    }
    events
}

#[track_caller]
pub fn ending(events: &[Event]) -> &Ending {
    match events.last() {
        Some(Event::Ended { ending }) => ending,
        other => panic!("the last event is {other:?}"),
    }
}

pub fn results(events: &[Event]) -> Vec<&CallResult> {
    events
        .iter()
        .filter_map(|event| match event {
            Event::CallFinished(result) => Some(result),
            _ => None,
        })
        .collect()
}

pub fn notices(events: &[Event]) -> Vec<&str> {
    events
        .iter()
        .filter_map(|event| match event {
            Event::Notice { text } => Some(text.as_str()),
            _ => None,
        })
        .collect()
}

/// What every provider demands: the user speaks first, and each call is followed by its result.
#[track_caller]
pub fn assert_well_formed(request: &Recorded) {
    assert!(matches!(request.messages[0], Message::User { .. }));
    let mut open: Vec<&str> = Vec::new();
    for message in &request.messages {
        match message {
            Message::Results { results } => {
                assert_eq!(
                    results.iter().map(|result| &*result.id).collect::<Vec<_>>(),
                    open
                );
                assert!(!std::mem::take(&mut open).is_empty());
            }
            _ if !open.is_empty() => panic!("{open:?} have no results"),
            Message::Assistant(turn) => open = turn.calls.iter().map(|call| &*call.id).collect(),
            Message::User { .. } => {}
        }
    }
    assert!(open.is_empty(), "{open:?} have no results");
}

/// Gives back its text, `times` over.
pub struct Say;

#[derive(Deserialize, JsonSchema)]
pub struct SayArgs {
    text: String,
    times: Option<usize>,
}

impl Tool for Say {
    const NAME: &str = "say";
    const DESCRIPTION: &str = "Repeats a text.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = SayArgs;

    async fn call(&self, args: SayArgs, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(args.text.repeat(args.times.unwrap_or(1)).into())
    }
}

/// Logs when each call starts and ends. The call named `hang` never ends.
#[derive(Clone, Default)]
pub struct Work<const READS: bool> {
    pub log: Arc<Mutex<Vec<String>>>,
    pub hanging: Arc<Notify>,
}

impl<const READS: bool> Work<READS> {
    pub fn log(&self) -> String {
        self.log.lock().unwrap().join(" ")
    }
}

impl<const READS: bool> Tool for Work<READS> {
    const NAME: &str = if READS { "look" } else { "change" };
    const DESCRIPTION: &str = "Works for a moment.";
    const EFFECTS: Effects = if READS {
        Effects::Reads
    } else {
        Effects::Writes
    };
    type Args = SayArgs;

    async fn call(
        &self,
        SayArgs { text, .. }: SayArgs,
        _: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        self.log.lock().unwrap().push(format!("+{text}"));
        if text == "hang" {
            self.hanging.notify_one();
            std::future::pending::<()>().await;
        }
        tokio::task::yield_now().await;
        self.log.lock().unwrap().push(format!("-{text}"));
        Ok(text.into())
    }
}

/// A session that knows the secret `token`, and whose user allows whatever is asked. It counts the
/// questions.
pub fn allowing(scratch: &Scratch) -> (Session, Arc<AtomicUsize>) {
    let secrets = Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", TOKEN)]);
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    let builder = Session::builder(workspace(scratch)).secrets(secrets);
    let builder = builder.approver(move |_: &Question| {
        counter.fetch_add(1, Ordering::Relaxed);
        Answer::Once
    });
    (builder.build().unwrap(), asked)
}

/// The result of a call that has to work.
pub async fn done(session: &Session, tool: &str, arguments: Value) -> String {
    let outcome = session.call(tool, &arguments.to_string()).await;
    assert!(outcome.status.is_done(), "{}", outcome.output);
    outcome.output.into()
}

/// The error of a call that has to fail.
pub async fn failed(session: &Session, tool: &str, arguments: Value) -> String {
    let outcome = session.call(tool, &arguments.to_string()).await;
    assert!(!outcome.status.is_done(), "{}", outcome.output);
    outcome.output.into()
}
