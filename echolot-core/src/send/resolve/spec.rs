//! What to send.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::SendGroup;
use crate::template::Value;
use crate::workspace::{ItemPath, Request};

/// The series of [`SendSpec::unmasked`]. It is told by its address, so no other code can name it.
static UNMASKED_SERIES: LazyLock<Arc<str>> = LazyLock::new(|| "import".into());

/// A request to send, and what differs for this one send.
#[derive(Debug, Clone)]
pub struct SendSpec {
    pub(crate) source: RequestToSend,
    pub(crate) environment: Option<String>,
    pub(crate) variables: BTreeMap<String, Value>,
    pub(crate) group: SendGroup,
    pub(crate) folder: Option<ItemPath>,
    pub(crate) series: Option<Arc<str>>,
}

#[derive(Debug, Clone)]
pub(crate) enum RequestToSend {
    Saved(ItemPath),
    Changed(ItemPath, Arc<Request>),
    Unsaved(Arc<Request>),
}

impl SendSpec {
    /// The saved request at `path`.
    pub fn saved(path: ItemPath) -> Self {
        Self::new(RequestToSend::Saved(path))
    }

    /// `request` as if it were saved at `path`: with the auth, variables and scripts of the folders
    /// there. Nothing is written.
    pub fn changed(path: ItemPath, request: Request) -> Self {
        Self::new(RequestToSend::Changed(path, Arc::new(request)))
    }

    /// A request that has no file. It sees the variables of the environment and the workspace,
    /// and inherits neither auth nor scripts.
    pub fn unsaved(request: Request) -> Self {
        Self::new(RequestToSend::Unsaved(Arc::new(request)))
    }

    fn new(source: RequestToSend) -> Self {
        Self {
            source,
            environment: None,
            variables: BTreeMap::new(),
            group: SendGroup::default(),
            folder: None,
            series: None,
        }
    }

    /// Sends in this environment, by slug or name. `None` is the engine's active one.
    #[must_use]
    pub fn environment(mut self, environment: Option<&str>) -> Self {
        self.environment = environment.map(str::to_owned);
        self
    }

    /// Lets an unsaved request see the variables of this folder and of those above it. It still
    /// inherits neither auth nor scripts.
    #[must_use]
    pub fn within(mut self, folder: ItemPath) -> Self {
        self.folder = Some(folder);
        self
    }

    /// Makes it one of many generated sends, which get no handle and are not recorded. To a gate,
    /// those of one `series` with the same method and host are the same send.
    #[must_use]
    pub(crate) fn generated(mut self, series: &str) -> Self {
        self.series = Some(series.into());
        self
    }

    /// Makes it a [generated](Self::generated) send whose response is not masked for an agent
    /// either, so it must not reach a model.
    #[cfg(feature = "specs")]
    pub(crate) fn unmasked(mut self) -> Self {
        self.series = Some(UNMASKED_SERIES.clone());
        self
    }

    /// Whether `series` is that of [`unmasked`](Self::unmasked).
    pub(crate) fn is_unmasked(series: &Arc<str>) -> bool {
        Arc::ptr_eq(series, &UNMASKED_SERIES)
    }

    /// Sets a variable that beats all saved ones.
    #[must_use]
    pub fn variable(mut self, name: impl Into<String>, value: Value) -> Self {
        self.variables.insert(name.into(), value);
        self
    }

    /// Makes the send part of a group.
    #[must_use]
    pub(crate) fn group(mut self, group: &SendGroup) -> Self {
        self.group = group.clone();
        self
    }
}
