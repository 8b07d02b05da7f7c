//! Whoever answers questions: a terminal, a dialog, a test.

use async_trait::async_trait;
use tokio::sync::{mpsc, oneshot};

use super::Question;

/// Puts questions to a person. It is given one question at a time.
///
/// The future is dropped when the question's deadline passes or its call is stopped; take the
/// question off the screen then. A closure `Fn(&Question) -> Answer` is an approver too.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Asks, and waits for the answer.
    async fn ask(&self, question: &Question) -> Answer;
}

#[async_trait]
impl<F: Fn(&Question) -> Answer + Send + Sync> Approver for F {
    async fn ask(&self, question: &Question) -> Answer {
        self(question)
    }
}

/// What a person says to a [`Question`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// Allow what is listed, once.
    Once,
    /// Allow it, and for the rest of the session what [`Question::covers`] says.
    Session,
    /// Allow it, and turn on *ask less*. Where the question does not offer that, it is `Once`.
    AskLess,
    /// Allow it, and make [`Question::new_hosts`] known, in later sessions too.
    AddHost,
    /// Do not allow it. The model reads the reason.
    Deny(Option<String>),
}

/// An approver for an event loop: it hands each question to the receiver.
pub fn channel() -> (impl Approver + use<>, mpsc::UnboundedReceiver<OpenQuestion>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (Relay(sender), receiver)
}

/// A question that waits for its answer. Dropping it is a denial.
#[derive(Debug)]
pub struct OpenQuestion {
    /// What is asked.
    pub question: Question,
    reply: oneshot::Sender<Answer>,
}

impl OpenQuestion {
    /// Answers. Once the question is withdrawn, this does nothing.
    pub fn answer(self, answer: Answer) {
        self.reply.send(answer).ok();
    }

    /// Completes when the deadline has passed or the call was stopped.
    pub async fn withdrawn(&mut self) {
        self.reply.closed().await;
    }
}

struct Relay(mpsc::UnboundedSender<OpenQuestion>);

#[async_trait]
impl Approver for Relay {
    async fn ask(&self, question: &Question) -> Answer {
        let (reply, answer) = oneshot::channel();
        let question = question.clone();
        self.0.send(OpenQuestion { question, reply }).ok();
        answer.await.unwrap_or(Answer::Deny(None))
    }
}
