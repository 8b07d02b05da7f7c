//! A job that a flow sends again and again, with other variables each time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use crate::exchange::Response;
use crate::send::SendContext;
use crate::template::Value;

/// Is shown the real response before anything masks or records it.
pub(crate) type Observer = Arc<dyn Fn(&Response) + Send + Sync>;

/// What sets such a job apart. Its variables are not part of what makes two sends the same,
/// because the question showed them as gaps.
#[derive(Clone, Default)]
pub(in crate::send) struct Series {
    /// Variables that count as having no value yet.
    pub gaps: BTreeSet<String>,
    /// The variables that a permitted flow made, and that no agent supplied.
    pub from_user: BTreeSet<String>,
    pub observer: Option<Observer>,
    /// The name of a secret that will be computed from the response, which is then not recorded.
    #[cfg_attr(not(feature = "history"), allow(dead_code))]
    pub source_of: Option<String>,
}

impl fmt::Debug for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Series").finish_non_exhaustive()
    }
}

#[cfg_attr(
    not(feature = "scripts"),
    allow(dead_code, reason = "only flows send in series")
)]
impl SendContext {
    /// The job for a question, in which these variables stand as `{{name}}`.
    pub(crate) fn with_gaps(&self, gaps: BTreeSet<String>) -> Self {
        let mut context = self.clone();
        context.series = Some(Series {
            gaps,
            ..Series::default()
        });
        context
    }

    /// The job for the next send. The first has the random values that the question showed, and
    /// each later one has new ones.
    pub(crate) fn next(
        &mut self,
        variables: BTreeMap<String, Value>,
        from_user: BTreeSet<String>,
        observer: Observer,
        source_of: Option<&str>,
    ) -> Self {
        let mut context = self.clone();
        context.variables = variables;
        context.series = Some(Series {
            gaps: BTreeSet::new(),
            from_user,
            observer: Some(observer),
            source_of: source_of.map(str::to_owned),
        });
        self.seed = rand::random();
        context
    }
}
