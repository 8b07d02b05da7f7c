//! The gate, as agents meet it: through `Session::call`.

mod approvals;
mod hosts;
mod leaks;
mod marks;
#[cfg(all(feature = "mcp", unix))]
mod mcp_servers;
mod previews;
mod programs;
mod queue;
mod rules;
mod safety;
mod secrets;
mod ties;
mod tokens;
mod undo;
mod written;

use std::sync::{Arc, Mutex};

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{Builder, CallStatus, Outcome, Session};
use echolot_core::home::Home;
use echolot_core::secret::Secrets;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::Workspace;
use echolot_testkit::{Scratch, Server, secret, variable};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

const TOKEN: &str = "tok-4f9a1c77e2b0";
const LIVE_KEY: &str = "live-83d1f6a9c402";

/// A workspace that knows the server `a`, and a server `b` that it does not know.
struct World {
    scratch: Scratch,
    a: Server,
    b: Server,
    answer: Arc<Mutex<Answer>>,
    questions: Arc<Mutex<Vec<Question>>>,
}

impl World {
    fn new() -> Self {
        Self::with(Server::echo())
    }

    fn with(a: Server) -> Self {
        let scratch = Scratch::new();
        scratch.request("ping", "GET", &a.url("/ping"), "");
        let answer = Arc::new(Mutex::new(Answer::Deny(None)));
        Self {
            scratch,
            a,
            b: Server::echo(),
            answer,
            questions: Arc::default(),
        }
    }

    /// A session with nobody to ask.
    fn unattended(&self) -> Builder {
        let secrets = [
            ("ECHOLOT_SECRET_TOKEN", TOKEN),
            ("ECHOLOT_SECRET_PROD__KEY", LIVE_KEY),
        ];
        Session::builder(Workspace::open(self.scratch.root()).unwrap())
            .home(Home::at(self.scratch.home()))
            .secrets(Secrets::default().with_variables(secrets))
            .tool(WriteFile)
    }

    /// A session whose questions get the [answer](Self::answering) and are [kept](Self::asked).
    fn session(&self) -> Session {
        let (answer, questions) = (self.answer.clone(), self.questions.clone());
        let approver = move |question: &Question| {
            questions.lock().unwrap().push(question.clone());
            answer.lock().unwrap().clone()
        };
        self.unattended().approver(approver).build().unwrap()
    }

    fn answering(&self, answer: Answer) -> &Self {
        *self.answer.lock().unwrap() = answer;
        self
    }

    /// The questions since this was last called.
    fn asked(&self) -> Vec<Question> {
        std::mem::take(&mut self.questions.lock().unwrap())
    }

    /// The one question since then.
    #[track_caller]
    fn question(&self) -> Question {
        let [question] = self.asked().try_into().expect("exactly one question");
        question
    }

    /// The actions of each question since then.
    fn asked_about(&self) -> Vec<String> {
        self.asked()
            .iter()
            .map(|question| question.actions.to_string())
            .collect()
    }

    /// `text` with the servers' addresses as `A` and `B`, for snapshots.
    fn named(&self, text: impl ToString) -> String {
        let text = text
            .to_string()
            .replace(self.a.host(), "A")
            .replace(self.b.host(), "B");
        text.replace(
            concat!("echolot/", env!("CARGO_PKG_VERSION")),
            "echolot/VERSION",
        )
    }
}

fn bearer(name: &str) -> String {
    format!("[auth]\ntype = 'bearer'\ntoken = '{{{{{name}}}}}'\n")
}

async fn call(session: &Session, tool: &str, arguments: Value) -> Outcome {
    session.call(tool, &arguments.to_string()).await
}

/// The result of a call that has to work.
async fn done(session: &Session, tool: &str, arguments: Value) -> String {
    let outcome = call(session, tool, arguments).await;
    assert_eq!(outcome.status, CallStatus::Done, "{}", outcome.output);
    outcome.output.into()
}

async fn send(session: &Session, method: &str, url: String) -> Outcome {
    call(
        session,
        "send_request",
        json!({"method": method, "url": url}),
    )
    .await
}

async fn write(session: &Session, path: &str, text: &str) {
    done(session, "write_file", json!({"path": path, "text": text})).await;
}

/// An embedder's tool that writes any file through the engine.
struct WriteFile;

#[derive(Deserialize, JsonSchema)]
struct WriteArgs {
    path: String,
    text: String,
}

impl Tool for WriteFile {
    const NAME: &str = "write_file";
    const DESCRIPTION: &str = "Writes a file.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = WriteArgs;

    async fn call(&self, args: WriteArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut draft = context.engine().workspace().draft();
        draft.write_text(&args.path, &args.text)?;
        context
            .engine()
            .apply(draft.finish(format!("Write {}", args.path))?)
            .await?;
        Ok(args.path.into())
    }
}
