//! What a tool is given for one call.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use tokio_util::sync::{CancellationToken, DropGuard};

use super::GatedEngine;
use crate::lock;
use crate::send::Engine;
use crate::workspace::WorkspaceReader;

/// The surroundings of one call.
#[derive(Debug)]
pub struct ToolContext {
    engine: GatedEngine,
    #[cfg(feature = "scripts")]
    pub(super) flow_run: Mutex<Option<crate::flow::Record>>,
    #[cfg(feature = "scripts")]
    pub(super) flows: Option<Arc<dyn super::FlowHost>>,
    state: SessionState,
    over: DropGuard,
}

impl ToolContext {
    /// A context around `engine`, which comes from [`Engine::for_agent`]. A session makes one for
    /// each call; make your own to test a tool alone.
    pub fn new(engine: Engine, state: SessionState) -> Self {
        let over = CancellationToken::new().drop_guard();
        Self {
            engine: GatedEngine(engine),
            #[cfg(feature = "scripts")]
            flows: None,
            #[cfg(feature = "scripts")]
            flow_run: Mutex::default(),
            state,
            over,
        }
    }

    /// The engine, acting for the agent: it asks the gate before each send or change, and shows
    /// responses masked.
    pub fn engine(&self) -> &GatedEngine {
        &self.engine
    }

    /// The workspace, for reading and for drafts. Write through [`GatedEngine::apply`].
    pub fn workspace(&self) -> &WorkspaceReader {
        self.engine.workspace()
    }

    /// The session's one value of this type, such as its running mocks.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.state.get()
    }

    /// Completes when the call has finished or was stopped. A stopped call's future is simply
    /// dropped, so only work that was spawned elsewhere needs this.
    pub fn ended(&self) -> impl Future<Output = ()> + Send + 'static {
        self.over.token().clone().cancelled_owned()
    }
}

/// Values that live as long as a session, one of each type. Clones share them.
#[derive(Clone, Default)]
pub struct SessionState(Arc<Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>>);

impl SessionState {
    /// The value of this type, which starts as its default.
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut values = lock(&self.0);
        let value = values
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::new(T::default()));
        value.clone().downcast().unwrap_or_default()
    }
}

impl fmt::Debug for SessionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionState").finish_non_exhaustive()
    }
}
