//! Sends within the limits: of count, of rate, and those that the server sets with `Retry-After`.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::target::Target;
use crate::exchange::Response;
use crate::send::{Exchange, SendError};
use crate::workspace::{Auth, Request};

/// How often a request is sent again that the server put off, and the longest wait for that.
const MAX_RETRIES: u32 = 3;
const MAX_WAIT: Duration = Duration::from_secs(120);

/// Why no further request is sent.
#[derive(Debug)]
pub(super) enum Stop {
    /// The operation has used up its share of the requests.
    Share,
    Interrupted,
    Failed(SendError),
    /// The server is gone, or wants too long a wait.
    Server(String),
}

pub(super) enum Reply {
    Answer(Arc<Exchange>),
    /// The connection ended without an answer, and the server is still there.
    HungUp,
    TimedOut,
    /// The server put it off each time.
    PutOff,
    /// The engine does not send such a request.
    NotSent,
}

pub(super) struct Sender<'a> {
    target: &'a Target,
    pub sends: usize,
    /// The count at which sending stops.
    pub limit: usize,
    pub timeout: f64,
    gap: Duration,
    not_before: Instant,
    /// Ends waiting and sending. It is replaced for the cleanup.
    pub interrupt: CancellationToken,
}

impl<'a> Sender<'a> {
    pub fn new(target: &'a Target, rate: Option<f64>, timeout: f64) -> Self {
        let gap = rate.and_then(|rate| Duration::try_from_secs_f64(1.0 / rate).ok());
        Self {
            target,
            sends: 0,
            limit: 0,
            timeout,
            gap: gap.unwrap_or_default(),
            not_before: Instant::now(),
            interrupt: CancellationToken::new(),
        }
    }

    pub async fn send(&mut self, request: Request) -> Result<Reply, Stop> {
        let mut waits = 0;
        let error = loop {
            let exchange = match self.send_once(request.clone()).await? {
                Ok(exchange) => exchange,
                Err(error) => break error,
            };
            let Some(wait) = wanted_wait(&exchange.response, waits) else {
                return Ok(Reply::Answer(exchange));
            };
            self.not_before = self.not_before.max(Instant::now() + wait.min(MAX_WAIT * 2));
            waits += 1;
            if waits > MAX_RETRIES {
                return Ok(Reply::PutOff);
            }
        };
        match error {
            SendError::TimedOut { .. } => Ok(Reply::TimedOut),
            SendError::Network { .. } => self.after_hang_up(&request, error).await,
            SendError::Invalid(_) | SendError::Template { .. } if self.sends > 1 => {
                Ok(Reply::NotSent)
            }
            error => Err(Stop::Failed(error)),
        }
    }

    /// Asks for the API's root, to tell a request that broke from a server that is gone.
    async fn after_hang_up(&mut self, request: &Request, error: SendError) -> Result<Reply, Stop> {
        let is_first = self.sends == 1;
        let mut root = Request::http("", "GET", format!("{}/", self.target.base));
        (root.auth, root.settings) = (Auth::None, request.settings.clone());
        match self.send_once(root).await? {
            Err(SendError::Network { .. }) if is_first => Err(Stop::Failed(error)),
            Err(SendError::Network { .. }) => Err(Stop::Server(format!(
                "the server stopped answering at {}: {error}",
                request.name
            ))),
            _ => Ok(Reply::HungUp),
        }
    }

    async fn send_once(
        &mut self,
        mut request: Request,
    ) -> Result<Result<Arc<Exchange>, SendError>, Stop> {
        if self.sends >= self.limit {
            return Err(Stop::Share);
        }
        let wait = self.not_before.saturating_duration_since(Instant::now());
        if wait > MAX_WAIT {
            return Err(Stop::Server(format!(
                "the server asks for a wait of more than {} s with Retry-After",
                MAX_WAIT.as_secs()
            )));
        }
        self.pause(wait).await?;
        self.not_before = Instant::now() + self.gap;
        self.sends += 1;
        request.settings.timeout.get_or_insert(self.timeout);
        // A send that has begun is not dropped, or what it creates could not be removed.
        let job = self.target.engine.load(self.target.send_spec(request));
        Ok(job.map_err(Stop::Failed)?.send_announced().await)
    }

    pub async fn pause(&self, wait: Duration) -> Result<(), Stop> {
        if !wait.is_zero() {
            self.interrupt
                .run_until_cancelled(tokio::time::sleep(wait))
                .await;
        }
        if self.interrupt.is_cancelled() {
            return Err(Stop::Interrupted);
        }
        Ok(())
    }
}

/// How long to wait before the request is sent again, if the server has put it off.
fn wanted_wait(response: &Response, waits: u32) -> Option<Duration> {
    let stated = response
        .headers
        .get("retry-after")
        .map(str::trim)
        .and_then(|text| {
            let until = || {
                let date = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
                Some(
                    date.duration_since(jiff::Timestamp::now())
                        .as_secs_f64()
                        .max(0.0),
                )
            };
            Duration::try_from_secs_f64(text.parse().ok().or_else(until)?).ok()
        });
    match response.status.code() {
        429 => stated.or(Some(Duration::from_millis(500 << waits))),
        503 => stated,
        _ => None,
    }
}
