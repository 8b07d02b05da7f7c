//! Putting questions to the user at the terminal, and hearing when to stop.

use std::io;

use async_trait::async_trait;
use echolot_agent::Consent;
use echolot_agent::gate::{Answer, Approver, Question};
use echolot_core::flow::{Form, Notice, Person};
use echolot_core::send::SignIn;
use echolot_providers::Identity;
use tokio::sync::{Notify, mpsc, oneshot};

use crate::browser::Browser;
use crate::chat::{Asked, Reading, Reply, Subject, Ui, is_dumb_terminal};
use crate::line_input;
use crate::output::visible;

/// While a question reads keys, Ctrl-C is a key and no signal.
static CTRL_C: Notify = Notify::const_new();

/// The columns of a question on a terminal that is not measured.
const PLAIN_WIDTH: usize = 79;

/// Passes on a Ctrl-C that was read as a key.
pub fn interrupt() {
    CTRL_C.notify_one();
}

/// Completes when the user presses Ctrl-C, in a question too.
pub async fn interrupted() {
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        () = CTRL_C.notified() => {}
    }
}

/// Completes when another program asks this one to end.
pub async fn killed() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        if let [Ok(mut terminate), Ok(mut quit)] =
            [SignalKind::terminate(), SignalKind::quit()].map(signal)
        {
            return tokio::select! {
                _ = terminate.recv() => {}
                _ = quit.recv() => {}
            };
        }
    }
    std::future::pending().await
}

/// Completes when the terminal is closed.
pub async fn hung_up() {
    #[cfg(unix)]
    if let Ok(mut hangup) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()) {
        hangup.recv().await;
        return;
    }
    std::future::pending().await
}

/// Completes when the user presses Ctrl-C, or another program asks this one to end.
pub async fn terminated() {
    tokio::select! {
        () = interrupted() => {}
        () = killed() => {}
    }
}

/// The user at the terminal.
#[derive(Clone, Debug)]
pub enum Terminal {
    /// Each question takes the terminal for as long as it is open.
    Alone,
    /// Questions go to a chat that has the terminal.
    InChat(mpsc::UnboundedSender<Asked>),
}

impl Terminal {
    async fn reply_to(&self, subject: Subject) -> Option<Reply> {
        match self {
            Self::InChat(chat) => send(chat, subject).await,
            Self::Alone if is_dumb_terminal() => in_plain_lines(subject).await,
            Self::Alone => alone(subject).await,
        }
    }

    /// No answer is a denial.
    async fn put(&self, subject: Subject) -> Answer {
        match self.reply_to(subject).await {
            Some(Reply::Answer(answer)) => answer,
            _ => Answer::Deny(None),
        }
    }
}

#[async_trait]
impl Approver for Terminal {
    async fn ask(&self, question: &Question) -> Answer {
        let answer = self.put(Subject::Call(Box::new(question.clone()))).await;
        if let Self::Alone = self {
            note!("{}: {}", visible(&question.tool), Subject::verdict(&answer));
        }
        answer
    }
}

#[async_trait]
impl Consent for Terminal {
    async fn permit(&self, provider: &Identity) -> bool {
        self.put(Subject::Provider(provider.clone())).await == Answer::Once
    }
}

#[async_trait]
impl Person for Terminal {
    async fn approve(&self, message: &str) -> io::Result<bool> {
        Ok(self.put(Subject::Flow(message.to_owned(), None)).await == Answer::Once)
    }

    async fn confirm(&self, notice: &Notice) -> io::Result<bool> {
        self.approve(&notice.to_string()).await
    }

    async fn fill(&self, form: &Form) -> io::Result<Option<Vec<String>>> {
        let mut values = Vec::new();
        for field in &form.fields {
            let subject = Subject::Flow(form.message.clone(), Some(field.clone()));
            let Some(Reply::Value(value)) = self.reply_to(subject).await else {
                return Ok(None);
            };
            values.push(value);
        }
        Ok(Some(values))
    }
}

impl SignIn for Terminal {
    fn show(&self, address: &str, code: Option<&str>) {
        let Self::InChat(chat) = self else {
            return Browser.show(address, code);
        };
        // A chat that has ended has stopped the sign-in too.
        let _ = chat.send(Asked::SignIn(address.into(), code.map(Into::into)));
        Browser::open(address);
    }
}

async fn send(ui: &mpsc::UnboundedSender<Asked>, subject: Subject) -> Option<Reply> {
    let (reply, answer) = oneshot::channel();
    ui.send(Asked::Question(subject, reply)).ok()?;
    answer.await.ok()
}

async fn alone(subject: Subject) -> Option<Reply> {
    let (sender, questions) = mpsc::unbounded_channel();
    let mut ui = Ui::open(None, questions).ok()?;
    ui.busy_since = Some(std::time::Instant::now());
    tokio::select! {
        biased;
        answer = send(&sender, subject) => answer,
        _ = ui.wish() => {
            interrupt();
            None
        }
    }
}

/// Prints all of the question, and reads lines until one answers it.
async fn in_plain_lines(mut subject: Subject) -> Option<Reply> {
    let parts = [
        subject.head(PLAIN_WIDTH),
        subject.body(PLAIN_WIDTH, None),
        subject.reasons(PLAIN_WIDTH),
        subject.answers(PLAIN_WIDTH),
    ];
    let lines = parts.iter().flatten();
    let whole: String = lines.flat_map(|line| [line.text(), "\n"]).collect();
    let mut shown = whole.clone();
    loop {
        let question = format!("{shown}>");
        let line = if subject.is_secret() {
            line_input::hidden_answer(&question).await
        } else {
            line_input::answer(&question).await
        };
        shown = match subject.read(&line.ok()??) {
            Reading::Reply(reply) => return Some(reply),
            Reading::Again(Some(problem)) => format!("{}\n", visible(&problem)),
            Reading::Again(None) | Reading::View => whole.clone(),
        };
    }
}
