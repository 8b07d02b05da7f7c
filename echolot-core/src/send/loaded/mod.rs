//! A request between its resolve stage and the others, while a question about it is open.

mod connection;
#[cfg(feature = "grpc")]
mod grpc;
mod planned;
mod retries;
mod review;
mod sign_in;
mod variables;

#[cfg(feature = "scripts")]
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub use self::connection::{Connection, MessageSender};
pub(crate) use self::planned::PlannedEffects;
use crate::effect::Effect;
use crate::resolved::declared;
use crate::secret::Level;
use crate::send::outcome::Exchange;
use crate::send::pipeline::SendHooks;
use crate::send::render::{EarlierSends, Gaps};
#[cfg(feature = "scripts")]
use crate::send::resolve::LateVariables;
use crate::send::resolve::SendContext;
use crate::send::{SendError, permit, protocol};
use crate::workspace::{CaptureScope, Request, RequestKind};

/// A request whose files have been read and whose random values are fixed, so that what a question
/// showed is what goes out.
#[derive(Clone)]
pub struct LoadedRequest {
    pub(super) context: SendContext,
}

impl LoadedRequest {
    /// Sends the request, and runs its captures and checks. For an agent the result is masked.
    pub async fn send(&self) -> Result<Arc<Exchange>, SendError> {
        self.announce().await?;
        self.send_announced().await
    }

    /// Tells the gate of a send that has several effects.
    async fn announce(&self) -> Result<(), SendError> {
        if let Some(gate) = permit::gate(&self.context.engine) {
            let planned = PlannedEffects::of([self]);
            if planned.effects.len() > 1 {
                gate.announce(&planned.effects).await?;
            }
        }
        Ok(())
    }

    /// Like [`send`](Self::send), where the caller has told the gate of its [`PlannedEffects`].
    pub(crate) async fn send_announced(&self) -> Result<Arc<Exchange>, SendError> {
        self.send_with(&SendHooks::default()).await
    }

    pub(crate) async fn send_with(&self, hooks: &SendHooks) -> Result<Arc<Exchange>, SendError> {
        retries::send(&self.context, hooks, &AtomicUsize::new(0), drop).await
    }

    /// Like [`send_announced`](Self::send_announced). Each attempt adds one to `attempts`, and
    /// `on_retry` gets each response that another attempt follows.
    pub(crate) async fn send_watched(
        &self,
        attempts: &AtomicUsize,
        on_retry: impl FnMut(Arc<Exchange>) + Send,
    ) -> Result<Arc<Exchange>, SendError> {
        retries::send(&self.context, &SendHooks::default(), attempts, on_retry).await
    }

    pub(crate) fn is_teardown(&self) -> bool {
        self.context.resolved.is_teardown()
    }

    pub(crate) fn has_scripts(&self) -> bool {
        self.context.resolved.has_scripts()
    }

    /// The request as a command for a POSIX shell. Secrets are masked unless `reveal` is set, and
    /// always for an agent. It sends nothing, so a response that it needs must be there.
    pub fn curl(&self, reveal: bool) -> Result<String, SendError> {
        protocol::of(&self.context)?;
        protocol::http::curl(&self.context, reveal)
    }

    /// Whether sending changes nothing, on the server or in this session's variables, and needs no
    /// other request. Such sends can run in any order.
    pub fn is_read_only(&self) -> bool {
        let request = self.written();
        // Other protocols know for sure only when their turn comes.
        matches!(request.kind, RequestKind::Http(_) | RequestKind::GraphQl(_))
            && !self.has_scripts()
            && self.context.resolved.sign_in().is_none()
            && request.captures.iter().all(|capture| !capture.enabled)
            && matches!(self.draft(), Ok((Some(Effect::Send(send)), gaps)) if send.safe && gaps.is_empty())
    }

    /// Its send, if the host is known by now, and what is missing.
    pub(crate) fn draft(&self) -> Result<(Option<Effect>, Gaps), SendError> {
        planned::draft(&self.context, &EarlierSends::default())
    }

    /// Fails if the request has a merge conflict.
    pub(crate) fn check_merged(&self) -> Result<(), SendError> {
        self.context.check_merged()
    }

    /// The request for a question, in which the `missing` variables stand as `{{name}}`.
    #[cfg(feature = "scripts")]
    pub(crate) fn with_gaps(&self, missing: BTreeSet<String>) -> Self {
        let mut request = self.clone();
        let from_user = BTreeSet::new();
        request.context.late_variables = Some(Arc::new(LateVariables { missing, from_user }));
        request
    }

    /// The request for its next send, with the variables that the question lacked. The first has
    /// the random values that the question showed, and each later one has new ones.
    #[cfg(feature = "scripts")]
    pub(crate) fn next(
        &mut self,
        variables: BTreeMap<String, crate::template::Value>,
        from_user: BTreeSet<String>,
    ) -> Self {
        let mut request = self.clone();
        let missing = BTreeSet::new();
        request.context.late_variables = Some(Arc::new(LateVariables { missing, from_user }));
        request.context.variables = variables;
        self.context.seed = rand::random();
        request
    }

    /// The request's display name.
    pub(crate) fn name(&self) -> &str {
        &self.written().name
    }

    /// The request as it is written.
    pub(crate) fn written(&self) -> &Request {
        &self.context.resolved.request
    }

    /// The variables that the request captures, and those that it or its folders declare.
    pub(crate) fn names_set(&self) -> Vec<&str> {
        let request = &self.context.resolved.request;
        let folders = self.context.resolved.folders.iter();
        let declared = (request.variables.iter()).chain(folders.flat_map(|(_, it)| &it.variables));
        let captures = request.captures.iter().filter(|it| it.enabled);
        let declared = declared.filter(|it| it.enabled).map(|it| &*it.name);
        declared.chain(captures.map(|it| &*it.variable)).collect()
    }

    /// A line for each capture whose value a saved variable of a stronger level beats, so that the
    /// requests beside this one go on getting the saved value.
    pub(crate) fn hidden_captures(&self) -> Vec<String> {
        let captures = self.context.resolved.request.captures.iter();
        let hidden = captures.filter(|it| it.enabled).filter_map(|capture| {
            let name = &capture.variable;
            let is_stronger = |level: &Level| match level {
                Level::Environment(_) => capture.scope == CaptureScope::Workspace,
                level => *level != Level::Workspace,
            };
            let above = self.context.resolved.levels().skip(1);
            let (level, _) = above
                .take_while(|(level, _)| is_stronger(level))
                .find(|(_, variables)| declared(variables, name).is_some())?;
            let level = match level {
                Level::Folder(path) if path.is_empty() => "top folder".to_owned(),
                level => level.to_string(),
            };
            Some(format!(
                "the captured `{name}` is not used where the variable of that name in the {level} applies; remove that variable"
            ))
        });
        hidden.collect()
    }
}

impl fmt::Debug for LoadedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LoadedRequest")
            .field(&self.context.resolved)
            .finish()
    }
}
