//! What a protocol brings back.

use crate::exchange::{Response, SentRequest};
use crate::send::learn::learn_from_response;
use crate::send::outcome::Redirect;
use crate::send::state::EngineState;
use crate::workspace::Assertion;

/// Judges the checks that only one protocol understands, and gives `None` for the others.
pub(crate) type ProtocolCheck =
    Box<dyn Fn(&Assertion, &Response) -> Option<Result<(), String>> + Send + Sync>;

/// The request as it first went out, and the last response. Nothing in it is masked.
pub struct Reply {
    pub(crate) sent: SentRequest,
    pub(crate) response: Response,
    pub(crate) redirects: Vec<Redirect>,
    /// Lines for the exchange's log.
    pub(crate) warnings: Vec<String>,
    pub(crate) check: Option<ProtocolCheck>,
    /// The connection, if the server has agreed to go on in another protocol.
    #[cfg_attr(not(feature = "websocket"), allow(dead_code))]
    pub(super) upgrade: Option<hyper::upgrade::OnUpgrade>,
    /// Keeps a protocol from making one without [`new`](Self::new).
    _learnt: (),
}

#[cfg(feature = "websocket")]
impl Reply {
    /// The answer to an opening request that was refused, for the request that is shown as `sent`.
    pub(super) fn of_refused(self, sent: SentRequest) -> Self {
        Self { sent, ..self }
    }

    /// The reply of the whole connection that this one has opened.
    pub(super) fn followed_by(
        self,
        engine: &EngineState,
        sent: SentRequest,
        response: Response,
    ) -> Self {
        Self {
            warnings: self.warnings,
            ..Self::new(engine, sent, response)
        }
    }
}

impl Reply {
    /// Teaches the redactor the credentials in `response`, before anything is made of it.
    pub(super) fn new(engine: &EngineState, sent: SentRequest, response: Response) -> Self {
        learn_from_response(engine, &sent, &response);
        Self {
            sent,
            response,
            redirects: Vec::new(),
            warnings: Vec::new(),
            check: None,
            upgrade: None,
            _learnt: (),
        }
    }
}
