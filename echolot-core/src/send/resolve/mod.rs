//! The resolve stage: reads the files of a request, and fixes everything else that it is made of.

mod access;
mod authorship;
mod group;
mod spec;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use self::access::Access;
use self::authorship::Authorship;
#[cfg(feature = "scripts")]
pub(crate) use self::authorship::may_echo;
pub(crate) use self::group::SendGroup;
pub(crate) use self::group::{NewValue, Position};
use self::spec::RequestToSend;
pub use self::spec::SendSpec;
use crate::effect::SecretUse;
use crate::hint::Hint;
use crate::lock;
use crate::resolved::ResolvedRequest;
use crate::send::SendError;
use crate::send::state::{EngineState, Found};
use crate::send::wire::Link;
use crate::template::Value;
use crate::workspace::{Http, ItemPath, Request, RequestBody, RequestKind, conflict_marker};

/// How many requests may wait for each other's responses in a row.
const MAX_DEPENDENCIES: usize = 16;

/// What one send is made of. The later stages read it, and keep their own state themselves.
#[derive(Clone)]
pub(crate) struct SendContext {
    pub engine: EngineState,
    pub resolved: Arc<ResolvedRequest>,
    pub group: SendGroup,
    /// The random values follow from it, so that what a question showed is what goes out.
    pub seed: u64,
    /// The variables that were given for this send.
    pub variables: BTreeMap<String, Value>,
    pub late_variables: Option<Arc<LateVariables>>,
    /// Secrets that may stand in the request's text, because whoever wrote it had read them.
    pub carried_secrets: Vec<(SecretUse, Value)>,
    pub announced_as: Option<AnnouncedAs>,
    /// The requests that wait for this one's response, outermost first.
    /// An unsaved one is `None`.
    pub waiting: Vec<Option<ItemPath>>,
    /// The caller who watches this send. Only the perform stage has it.
    pub live: Option<Arc<Link>>,
}

/// Says that the given variables get their values only after the question. They are then no part
/// of what makes two sends the same.
#[derive(Default)]
pub(crate) struct LateVariables {
    /// Those that have no value yet, and stand as `{{name}}` in the question.
    pub missing: BTreeSet<String>,
    /// Those whose values no agent supplied.
    pub from_user: BTreeSet<String>,
}

/// What the gate knows a send as, where that is not the request itself.
#[derive(Clone)]
pub(crate) enum AnnouncedAs {
    /// The request before its headers were changed.
    #[cfg_attr(not(feature = "scripts"), allow(dead_code))]
    Request(Arc<Request>),
    /// Any one of a series of generated requests.
    Series(Arc<str>),
}

impl SendContext {
    pub fn resolve(engine: &EngineState, spec: SendSpec) -> Result<Self, SendError> {
        let environment = engine.environment_or(spec.environment.as_deref())?;
        let workspace = engine.workspace();
        let resolved = match spec.source {
            RequestToSend::Saved(path) => ResolvedRequest::saved(workspace, &path, environment)?,
            RequestToSend::Changed(path, request) => {
                ResolvedRequest::changed(workspace, &path, request, environment)?
            }
            RequestToSend::Unsaved(request) => {
                let mut resolved =
                    ResolvedRequest::unsaved(workspace.manifest()?, request, environment);
                if let Some(folder) = &spec.folder {
                    resolved.see_variables_of(workspace, folder)?;
                }
                resolved
            }
        };
        let mut context = Self::new(engine.clone(), resolved, spec.group);
        context.variables = spec.variables;
        context.announced_as = spec.series.map(AnnouncedAs::Series);
        match spec.environment {
            Some(_) => Ok(context),
            None => context.in_folder_environment(),
        }
    }

    pub fn new(engine: EngineState, resolved: ResolvedRequest, group: SendGroup) -> Self {
        Self {
            engine,
            resolved: Arc::new(resolved),
            group,
            seed: rand::random(),
            variables: BTreeMap::new(),
            late_variables: None,
            carried_secrets: Vec::new(),
            announced_as: None,
            waiting: Vec::new(),
            live: None,
        }
    }

    /// The send in the environment of its nearest folder that has one. That is never a protected
    /// environment which the user has not chosen.
    pub fn in_folder_environment(mut self) -> Result<Self, SendError> {
        let mut folders = self.resolved.folders.iter();
        let own = folders.find_map(|(path, folder)| Some((path, folder.environment.as_ref()?)));
        let Some((folder, name)) =
            own.filter(|_| !self.engine.config().ignores_folder_environments)
        else {
            return Ok(self);
        };
        let unusable = |problem: String| {
            SendError::Invalid(format!(
                "the folder `{folder}` belongs to the environment `{name}`, {problem}"
            ))
        };
        let environment = (!name.is_empty()).then(|| self.engine.workspace().environment(name));
        let environment = environment.transpose().map_err(|error| {
            unusable(format!(
                "but {error}; change `environment` in its _folder.toml, or name one{}",
                Hint::ChooseEnvironment("NAME")
            ))
        })?;
        if let Some(it) = environment.as_ref().filter(|it| it.protected)
            && self.resolved.environment_slug().as_ref() != Some(&it.slug)
        {
            return Err(unusable(format!(
                "which is protected and not the active one; name it{}",
                Hint::ChooseEnvironment(&it.slug)
            )));
        }
        Arc::make_mut(&mut self.resolved).environment = environment;
        Ok(self)
    }

    /// The send of a request whose response this one needs.
    pub fn dependency(&self, path: &ItemPath) -> Result<Self, SendError> {
        let mut waiting = self.waiting.clone();
        waiting.push(self.resolved.path.clone());
        let saved = || waiting.iter().flatten();
        if saved().any(|it| it == path) || waiting.len() > MAX_DEPENDENCIES {
            let chain: Vec<&str> = saved().chain([path]).map(ItemPath::as_str).collect();
            return Err(SendError::Invalid(format!(
                "these requests need each other's responses, or more than {MAX_DEPENDENCIES} in a row: {}",
                chain.join(" → ")
            )));
        }
        let resolved = ResolvedRequest::saved(
            self.engine.workspace(),
            path,
            self.resolved.environment.clone(),
        )?;
        Ok(Self {
            resolved: Arc::new(resolved),
            seed: self.seed.wrapping_add(1),
            announced_as: None,
            carried_secrets: Vec::new(),
            waiting,
            ..self.clone()
        })
    }

    /// The same send, of another request at the same place.
    pub fn with_request(&self, request: Request) -> Self {
        let mut context = self.clone();
        Arc::make_mut(&mut context.resolved).request = Arc::new(request);
        context
    }

    /// Fails if Git has left both sides of a merge in a saved request's body, query or checks.
    pub fn check_merged(&self) -> Result<(), SendError> {
        let request = &self.resolved.request;
        let text = match &request.kind {
            _ if self.resolved.path.is_none() => return Ok(()),
            RequestKind::Http(Http {
                body: Some(RequestBody::Text { text, .. }),
                ..
            }) => Some(("the body", text)),
            RequestKind::GraphQl(graphql) => Some(("the query", &graphql.query)),
            _ => None,
        };
        let checks = request.assertions.iter().filter(|it| it.enabled);
        let mut texts = (text.into_iter()).chain(checks.map(|it| ("an `expected`", &it.expected)));
        match texts.find_map(|(what, text)| Some((what, conflict_marker(text)?))) {
            Some((what, line)) => Err(SendError::Invalid(format!(
                "{what} has a merge conflict at line {line}; resolve it, or send such text with `stream-from`"
            ))),
            None => Ok(()),
        }
    }

    /// What cannot be sent, whatever its variables hold.
    pub fn check_supported(&self) -> Result<(), SendError> {
        if !cfg!(feature = "scripts") && self.resolved.has_scripts() {
            Err(SendError::Unsupported(
                "a pre-request or test script".into(),
            ))
        } else {
            Ok(())
        }
    }

    /// What was given for this send: by the caller, a flow or a data row.
    pub fn given(&self, name: &str) -> Option<Found> {
        let value = self.variables.get(name)?.clone();
        Some(Found {
            typed: self.group.iteration.typed.contains(name),
            steered: self.authorship().gave(name, &value),
            ..Found::new((value, None))
        })
    }

    /// A value that beats all saved ones: a script's local, or else a given one.
    pub fn own(&self, name: &str) -> Option<Found> {
        let local = lock(&self.group.locals).get(name).cloned();
        local.or_else(|| self.given(name))
    }

    /// Whether it is one of a series of generated requests, which are not recorded.
    pub fn is_generated(&self) -> bool {
        matches!(self.announced_as, Some(AnnouncedAs::Series(_)))
    }

    pub fn access(&self) -> Access<'_> {
        Access(self)
    }

    pub fn authorship(&self) -> Authorship<'_> {
        Authorship(self)
    }
}
