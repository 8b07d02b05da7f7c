//! From a name to the thing to explain.

use std::sync::Arc;

use echolot_core::hint::Hint;
use echolot_core::send::Exchange;
use echolot_core::workspace::{WorkspaceError, WorkspaceReader};

use super::{ExplainError, Explainer};
use crate::Session;

/// Something to explain.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Subject {
    /// A response.
    Response(Arc<Exchange>),
    /// A flow's run.
    #[cfg(feature = "scripts")]
    Run(Box<echolot_core::flow::Record>),
    /// A mock's log.
    #[cfg(feature = "specs")]
    Log(super::MockLog),
}

/// A kind of thing that a name may mean.
struct Kind {
    prefix: &'static str,
    /// The slug or path for a name.
    locate: fn(&WorkspaceReader, &str) -> Result<String, WorkspaceError>,
    last: fn(&Session, &str) -> Result<Option<Subject>, ExplainError>,
    /// What is missing when there is no last one, and the command that brings it.
    lack: (&'static str, fn(&str) -> Hint<'_>),
}

const KINDS: &[Kind] = &[
    Kind {
        prefix: "request:",
        locate: |workspace, name| Ok(workspace.locate_request(name)?.to_string()),
        last: |session, path| {
            let path = session.workspace().locate_request(path)?;
            Ok(session
                .engine()
                .last_exchange(&path)?
                .map(Subject::Response))
        },
        lack: ("response", |it| Hint::Send(it)),
    },
    #[cfg(feature = "scripts")]
    Kind {
        prefix: "flow:",
        locate: echolot_core::flow::Flow::locate,
        last: |session, slug| {
            let record = session.flow_records().last(Some(slug))?;
            Ok(record.map(|record| Subject::Run(record.into())))
        },
        lack: ("run", |it| Hint::RunFlow(it)),
    },
    #[cfg(feature = "specs")]
    Kind {
        prefix: "mock:",
        locate: |workspace, name| Ok(echolot_core::mock::Mock::load(workspace, name)?.slug),
        last: |session, slug| {
            use super::MockLog;
            let count = |log: &_| MockLog::count(session, log);
            let running = crate::tools::with_mock_log(session.state(), slug, count);
            let log = running.map_or_else(|| MockLog::kept(session, slug), |log| Ok(Some(log)))?;
            Ok(log.map(Subject::Log))
        },
        lack: ("log", |it| Hint::StartMock(it)),
    },
];

impl Explainer {
    /// The last response of a request, the last run of a flow or the log of a mock, by path, slug
    /// or display name; `request:`, `flow:` or `mock:` in front says which. A handle of the
    /// session, such as `r3`, is that response.
    pub async fn subject(&self, name: &str) -> Result<Subject, ExplainError> {
        let session = &self.session;
        session.update_redactor().await?;
        let prefixed = |kind: &'static Kind| Some((kind, name.strip_prefix(kind.prefix)?));
        let tried: Vec<_> = match KINDS.iter().find_map(prefixed) {
            Some(one) => vec![one],
            None => KINDS.iter().map(|kind| (kind, name)).collect(),
        };
        let (mut found, mut near_any) = (Vec::new(), Vec::new());
        for (kind, name) in tried {
            match (kind.locate)(session.workspace(), name) {
                Ok(slug) => found.push((kind, slug)),
                Err(WorkspaceError::NotFound { near, .. }) => near_any.extend(near),
                Err(error) => return Err(error.into()),
            }
        }
        match &found[..] {
            [] => {
                let unknown = WorkspaceError::NotFound {
                    what: "request, flow or mock",
                    name: name.into(),
                    near: near_any,
                };
                let exchange = session.engine().exchange(name).map_err(|_| unknown)?;
                Ok(Subject::Response(exchange))
            }
            [(kind, slug)] => (kind.last)(session, slug)?.ok_or_else(|| {
                let (what, hint) = kind.lack;
                let lack = format!("{slug} has no {what} yet; make one{}", hint(slug));
                ExplainError::NothingYet(lack)
            }),
            several => Err(ExplainError::Ambiguous {
                name: name.into(),
                choices: (several.iter())
                    .map(|(kind, slug)| format!("{}{slug}", kind.prefix))
                    .collect(),
            }),
        }
    }
}
