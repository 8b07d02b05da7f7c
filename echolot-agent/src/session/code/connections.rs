//! The connections that an agent's code holds open.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use echolot_core::code::CodeCallError;
use echolot_core::exchange::Message;
use echolot_core::send::{Arrival, Connection, Engine, Exchange, MessageSender, SendError};
use echolot_core::tool::{AnyTool, Tool};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Card, CodeRun, MAX_QUOTE_BYTES};
use crate::session::Outcome;
use crate::session::call::status_of;
use crate::text::clip;
use crate::tools::OpenRequest;
use crate::{CallStatus, lock};

const MAX_OPEN: usize = 16;
/// What a card calls the sending of one message.
const SEND_MESSAGE: &str = "send_message";

pub(super) struct OpenConnection {
    /// The engine behind the gate of this connection.
    engine: Engine,
    connection: tokio::sync::Mutex<Option<Connection>>,
    /// These two are gone once it is closed.
    sender: Mutex<Option<MessageSender>>,
    card: Mutex<Option<Card>>,
    /// Ends a wait for messages, so that the connection can be closed.
    closing: CancellationToken,
}

impl CodeRun<'_> {
    /// Starts a send, and gives its number once the server has accepted it.
    pub(super) async fn open(&self, arguments: &str) -> Result<usize, CodeCallError> {
        let is_open = |it: &&Arc<OpenConnection>| !it.closing.is_cancelled();
        if lock(&self.connections).iter().filter(is_open).count() >= MAX_OPEN {
            let problem = format!("code holds at most {MAX_OPEN} connections open; close one");
            return Err(CodeCallError::Failed(problem));
        }
        let card = self.begin_card(OpenRequest::NAME, arguments).await;
        let gate = self.session.gate().for_call(OpenRequest::NAME, arguments);
        let engine = self.session.engine().for_agent(self.origin, gate);
        let (tool, context) = (OpenRequest::default(), self.session.context(engine.clone()));
        let called = AnyTool::from(tool.clone()).call(arguments, &context).await;
        let Some((mut connection, sender)) = tool.take() else {
            let problem = called.err().map(|it| it.to_string()).unwrap_or_default();
            let outcome = self.session.outcome(CallStatus::Failed, &problem);
            return self.end_card(card, outcome, str::to_owned).await.map(|_| 0);
        };
        if connection.next().await.is_none() {
            let exchange = self.conclude(card, &engine, connection).await?;
            let summary = exchange.summary().unwrap_or_else(|_| exchange.headline());
            let summary = clip(&summary, 2 * MAX_QUOTE_BYTES);
            let problem = format!("no connection stayed open: {summary}");
            return Err(CodeCallError::Failed(problem));
        }
        let mut all = lock(&self.connections);
        all.push(Arc::new(OpenConnection {
            engine,
            connection: Some(connection).into(),
            sender: Mutex::new(Some(sender)),
            card: Mutex::new(Some(card)),
            closing: CancellationToken::new(),
        }));
        Ok(all.len() - 1)
    }

    fn connection(&self, number: usize) -> Result<Arc<OpenConnection>, CodeCallError> {
        let found = lock(&self.connections).get(number).cloned();
        found.ok_or_else(closed)
    }

    pub(super) async fn send_on(
        &self,
        number: usize,
        message: Message,
    ) -> Result<(), CodeCallError> {
        let sender = lock(&self.connection(number)?.sender).clone();
        let sender = sender.ok_or_else(closed)?;
        let input = match message.event.as_str() {
            "" => json!({"body": message.shown()}),
            event => json!({"event": event, "body": message.shown()}),
        };
        let card = self.begin_card(SEND_MESSAGE, &input.to_string()).await;
        let outcome = match sender.send_template(message).await {
            Ok(()) => self.session.outcome(CallStatus::Done, "Sent."),
            Err(error) => self.failure(&error),
        };
        match self.end_card(card, outcome, str::to_owned).await {
            Err(CodeCallError::Failed(problem)) => Err(CodeCallError::Failed(problem.replacen(
                SEND_MESSAGE,
                "c.send",
                1,
            ))),
            ended => ended.map(drop),
        }
    }

    pub(super) async fn receive_on(
        &self,
        number: usize,
        patience: Duration,
    ) -> Result<Option<Vec<Message>>, CodeCallError> {
        let open = self.connection(number)?;
        let messages = async {
            let mut connection = open.connection.lock().await;
            loop {
                if let Arrival::Messages(messages) = connection.as_mut()?.next().await? {
                    return Some(messages);
                }
            }
        };
        Ok(tokio::select! {
            biased;
            () = open.closing.cancelled() => None,
            messages = messages => messages,
            () = tokio::time::sleep(patience) => Some(Vec::new()),
        })
    }

    /// Ends the connection at once or, if it `waits`, when the server or a stop condition does.
    pub(super) async fn end(
        &self,
        number: usize,
        waits: bool,
    ) -> Result<Arc<Exchange>, CodeCallError> {
        let open = self.connection(number)?;
        let card = lock(&open.card).take().ok_or_else(closed)?;
        open.closing.cancel();
        let sender = lock(&open.sender).take();
        let connection = open.connection.lock().await.take().ok_or_else(closed)?;
        if !waits {
            connection.stop();
        }
        // Dropped before the stop, it would tell the server that it has got everything.
        drop(sender);
        self.conclude(card, &open.engine, connection).await
    }

    /// Ends the connections that the code has left open. What fails shows on their cards.
    pub(super) async fn end_all(&self) {
        let count = lock(&self.connections).len();
        futures_util::future::join_all((0..count).map(|number| self.end(number, false))).await;
    }

    async fn conclude(
        &self,
        card: Card,
        engine: &Engine,
        connection: Connection,
    ) -> Result<Arc<Exchange>, CodeCallError> {
        let finished = connection.finish().await;
        let summary = finished.as_ref().map(|it| it.summary());
        let outcome = match summary {
            Ok(Ok(summary)) => self.session.outcome(CallStatus::Done, &summary),
            Ok(Err(error)) => self.failure(&error),
            Err(error) => self.failure(error),
        };
        let outcome = Outcome {
            sent: engine.sent(),
            ..outcome
        };
        self.end_card(card, outcome, str::to_owned).await?;
        finished.map_err(|_| closed())
    }

    fn failure(&self, error: &SendError) -> Outcome {
        let status = error.refusal().map_or(CallStatus::Failed, status_of);
        Outcome {
            refusals: Vec::from_iter(error.refusal().cloned()),
            ..self.session.outcome(status, &error.to_string())
        }
    }
}

fn closed() -> CodeCallError {
    CodeCallError::Failed("the connection is closed".into())
}
