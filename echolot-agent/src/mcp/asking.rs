//! Putting a call's questions to the client's user.
//!
//! In the handshake revisions the server sends `elicitation/create` and waits. In 2026-07-28 it
//! ends the request with `input_required`, and the client repeats the request with the answer.
//! Either way the call itself runs once, in a task that waits at its question. A repeated request
//! only hands that task the answer. So nothing is done twice, and an answer can reach no effect
//! but the one that was shown.

use std::collections::VecDeque;
use std::sync::Mutex;

use rmcp::model::{
    ClientResult, ElicitResult, InputRequest, InputRequiredResult, InputResponses, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::form;
use super::http::new_token;
use crate::gate::{Answer, Caller, OpenQuestion, channel};
use crate::{Outcome, lock};

/// How many calls of one session may wait for their request to be repeated.
const MAX_PAUSED_CALLS: usize = 256;

/// The key of the question in `inputRequests`, and of its answer in `inputResponses`.
const KEY: &str = "approval";

/// How a client's user is reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// With a request of the server's.
    Request,
    /// With a result that asks the client to repeat its request.
    Retry,
}

/// A call in a task of its own. Dropping this stops the call.
pub(super) struct RunningCall {
    task: JoinHandle<Outcome>,
    questions: mpsc::UnboundedReceiver<OpenQuestion>,
}

/// Where a call has come to.
pub(super) enum Step {
    Asks(Box<OpenQuestion>),
    Ended(Outcome),
}

impl RunningCall {
    pub(super) fn start(
        route: Route,
        call: impl Future<Output = Outcome> + Send + 'static,
    ) -> Self {
        let (approver, questions) = channel();
        let caller = match route {
            Route::Request => Caller::new(approver),
            // A client need not repeat its request, and does not say that it will not.
            Route::Retry => Caller::new(approver).out_of_turn(),
        };
        let task = tokio::spawn(caller.attend(call));
        Self { task, questions }
    }

    pub(super) async fn next_step(&mut self) -> Result<Step, ErrorData> {
        tokio::select! {
            biased;
            ended = &mut self.task => ended
                .map(Step::Ended)
                .map_err(|error| ErrorData::internal_error(error.to_string(), None)),
            Some(open) = self.questions.recv() => Ok(Step::Asks(Box::new(open))),
        }
    }
}

impl Drop for RunningCall {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Asks with a request, and takes the question back if time runs out or the call is `cancelled`.
pub(super) async fn ask_by_request(
    client: &Peer<RoleServer>,
    mut open: OpenQuestion,
    cancelled: &CancellationToken,
) -> Result<(), ErrorData> {
    let request = ServerRequest::ElicitRequest(form::request(&open.question)?);
    let options = PeerRequestOptions::no_options();
    let mut sent = (client.send_cancellable_request(request, options).await)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    let reply = tokio::select! {
        reply = &mut sent.rx => Some(reply),
        () = open.withdrawn() => None,
        () = cancelled.cancelled() => None,
    };
    let answer = match reply {
        Some(Ok(Ok(ClientResult::ElicitResult(result)))) => form::answer(&open.question, &result),
        Some(_) => Answer::Deny(Some("the client could not show the question".into())),
        None => {
            let reason = Some("the question is no longer open".into());
            // This fails only if the client is gone.
            _ = sent.cancel(reason).await;
            return Ok(());
        }
    };
    open.answer(answer);
    Ok(())
}

/// What a repeated request must have in common with the first.
#[derive(PartialEq)]
pub(super) struct CallKey {
    tool: String,
    /// Parsed, as a client may write the same arguments in another way.
    arguments: Result<Value, String>,
}

impl CallKey {
    pub(super) fn of(tool: &str, arguments: &str) -> Self {
        Self {
            tool: tool.to_owned(),
            arguments: serde_json::from_str(arguments).map_err(|_| arguments.to_owned()),
        }
    }
}

/// The calls of one session that wait for their request to be repeated, the oldest first.
#[derive(Default)]
pub(super) struct PausedCalls(Mutex<VecDeque<PausedCall>>);

struct PausedCall {
    /// The `requestState`: a random name for one question, good for one use. It holds no data.
    state: String,
    key: CallKey,
    call: RunningCall,
    open: Box<OpenQuestion>,
}

impl PausedCalls {
    /// Keeps the call, and gives the result that asks its question.
    pub(super) fn pause(
        &self,
        key: CallKey,
        call: RunningCall,
        open: Box<OpenQuestion>,
    ) -> Result<InputRequiredResult, ErrorData> {
        let request = InputRequest::Elicitation(form::request(&open.question)?);
        let state = new_token();
        let requests = [(KEY.to_owned(), request)].into();
        let result = InputRequiredResult::new(Some(requests), Some(state.clone()));
        let mut paused = lock(&self.0);
        if paused.len() == MAX_PAUSED_CALLS {
            paused.pop_front();
        }
        paused.push_back(PausedCall {
            state,
            key,
            call,
            open,
        });
        Ok(result)
    }

    /// Gives the call that `state` names its answer. If `responses` has none, the question comes
    /// back with the call, to be asked again.
    pub(super) fn resume(
        &self,
        key: &CallKey,
        state: Option<&str>,
        responses: Option<InputResponses>,
    ) -> Result<(RunningCall, Option<Box<OpenQuestion>>), ErrorData> {
        let invalid = |problem: &str| {
            ErrorData::invalid_params(format!("{problem}; this request did nothing"), None)
        };
        let result = (responses.and_then(|mut all| all.remove(KEY)))
            .map(serde_json::from_value::<ElicitResult>)
            .transpose()
            .map_err(|_| invalid("the answer is not the result of an elicitation"))?;
        let mut paused = lock(&self.0);
        let place = (paused.iter()).position(|it| Some(&*it.state) == state && it.key == *key);
        let PausedCall { call, open, .. } =
            place.and_then(|it| paused.remove(it)).ok_or_else(|| {
                invalid(
                    "`requestState` names no open question about this tool and these arguments, \
                     and each question is answered only once",
                )
            })?;
        let Some(result) = result else {
            return Ok((call, Some(open)));
        };
        let answer = form::answer(&open.question, &result);
        open.answer(answer);
        Ok((call, None))
    }
}
