//! Responses by name: a handle of this session, or an id of the history.

use std::sync::Arc;

use echolot_core::send::Exchange;
use echolot_core::tool::{GatedEngine, ToolContext, ToolError};
use echolot_core::workspace::ItemPath;

#[cfg(feature = "history")]
use super::history::Recall;

/// A response, masked.
pub(super) struct Found {
    pub exchange: Arc<Exchange>,
    /// Whether the history has kept only the start of its body.
    pub cut: bool,
}

impl Found {
    pub const CUT: &str =
        "Only the first 1 MB of the body was kept: search or slice it, or send again.";

    /// For what needs all of the body.
    pub fn whole(self) -> Result<Arc<Exchange>, ToolError> {
        if self.cut {
            Err(ToolError::new(format!(
                "{}: {}",
                self.exchange.handle,
                Self::CUT
            )))
        } else {
            Ok(self.exchange)
        }
    }
}

/// Looks responses up. That may block, so use it off the async threads.
pub(super) struct Responses {
    engine: GatedEngine,
    #[cfg(feature = "history")]
    recall: Arc<Recall>,
}

impl Responses {
    pub fn of(context: &ToolContext) -> Self {
        Self {
            engine: context.engine().clone(),
            #[cfg(feature = "history")]
            recall: context.state(),
        }
    }

    pub fn named(&self, name: &str) -> Result<Found, ToolError> {
        #[cfg(feature = "history")]
        if name.trim().starts_with(['h', 'H']) {
            return self.recall.by_id(&self.engine, name);
        }
        match self.engine.exchange(name) {
            Ok(exchange) => Ok(Found {
                #[cfg(feature = "history")]
                cut: exchange.is_cut(),
                #[cfg(not(feature = "history"))]
                cut: false,
                exchange,
            }),
            #[cfg(feature = "history")]
            Err(error) => Err(ToolError::new(format!(
                "{error}{}",
                self.recall.advice(&self.engine)
            ))),
            #[cfg(not(feature = "history"))]
            Err(error) => Err(error.into()),
        }
    }

    /// What came of a request's last send, in this session or else in the history.
    pub fn last(&self, path: &ItemPath) -> Result<Option<String>, ToolError> {
        match self.engine.latest(path)? {
            Some(exchange) => Ok(Some(format!("Last response: {}", exchange.summary()?))),
            // A history that cannot be read must not keep the request from being shown.
            #[cfg(feature = "history")]
            None => Ok(self
                .recall
                .last(&self.engine, path)
                .unwrap_or_else(|error| {
                    Some(format!("Its earlier sends cannot be read: {error}"))
                })),
            #[cfg(not(feature = "history"))]
            None => Ok(None),
        }
    }
}

/// The response of this name with all of its body, masked.
#[cfg(feature = "scripts")]
pub(crate) async fn whole_response(
    context: &ToolContext,
    name: &str,
) -> Result<Arc<Exchange>, ToolError> {
    let (responses, name) = (Responses::of(context), name.to_owned());
    tokio::task::spawn_blocking(move || responses.named(&name)?.whole()).await?
}
