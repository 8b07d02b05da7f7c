//! Columns and variables whose names miss the ones that requests use. Those requests would quietly
//! get a saved value, and perhaps test another server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::Data;
use super::usage::Usage;
use crate::lock;
use crate::send::{Engine, LoadedRequest, SendError};
use crate::template::TemplateError;
use crate::workspace::{
    Content, Environment, Http, ItemPath, Request, RequestBody, RequestKind, Syntax, letters,
};

pub(super) struct NameCheck<'a> {
    engine: &'a Engine,
    environment: Option<Arc<Environment>>,
    /// Whether a mistake is only a warning.
    is_lenient: bool,
    /// The names of the workspace's and the environment's variables, by their letters.
    saved: HashMap<String, Vec<String>>,
    /// That of the whole workspace, which is read only once two names are alike.
    usage: OnceLock<Option<Usage>>,
    /// The first request that captures each variable, found once a variable is missing.
    capturers: OnceLock<HashMap<String, ItemPath>>,
    /// The variables that the run's requests so far capture, each with the last that does.
    captured: Mutex<HashMap<String, ItemPath>>,
}

impl<'a> NameCheck<'a> {
    /// Fails if one of the environment's variables misses one of the workspace.
    pub fn new(
        engine: &'a Engine,
        environment: Option<&str>,
        is_lenient: bool,
    ) -> Result<Self, SendError> {
        let environment = match environment {
            Some(name) => Some(engine.workspace().environment(name)?),
            None => engine.environment()?,
        };
        let manifest = engine.workspace().manifest()?;
        let own = environment.iter().flat_map(|it| &it.variables);
        let mut saved: HashMap<_, Vec<_>> = HashMap::new();
        for variable in own.chain(&manifest.variables).filter(|it| it.enabled) {
            let names = saved.entry(letters(&variable.name)).or_default();
            names.push(variable.name.clone());
        }
        let check = Self {
            engine,
            environment,
            is_lenient,
            saved,
            usage: OnceLock::new(),
            capturers: OnceLock::new(),
            captured: Mutex::default(),
        };
        if let Some(environment) = &check.environment {
            let enabled = environment.variables.iter().filter(|it| it.enabled);
            let names: Vec<_> = enabled.map(|it| &*it.name).collect();
            let problem = check.misspelled(&names);
            check
                .judge(problem.map(|it| format!("environments/{}.toml: {it}", environment.slug)))?;
        }
        Ok(check)
    }

    /// Fails if a capture of the request, or a variable of it or its folders, misses a saved one,
    /// or if a variable's token lacks its last brace.
    pub fn job(&self, job: &LoadedRequest) -> Result<(), SendError> {
        let own = job.names_set();
        self.judge(self.misspelled(&own))?;
        // `{id}` may be meant as text, but nobody means `{{id}`.
        let mut halves = half_tokens(job.written()).filter(|(_, is_unclosed)| *is_unclosed);
        let is_known = |name: &str| own.contains(&name) || self.saved.contains_key(&letters(name));
        let half = halves.find(|(name, _)| is_known(name));
        self.judge(half.map(|(name, _)| lacks_brace(name)))
    }

    /// A line for each capture that does not arrive: the request's own, where a saved variable
    /// beats it, and an earlier one that the request overrides or writes with single braces. A test
    /// may mean that, so these do not fail it.
    pub fn unused_captures(&self, path: &ItemPath, job: &LoadedRequest) -> Vec<String> {
        let (request, mut lines) = (job.written(), job.hidden_captures());
        let mut captured = lock(&self.captured);
        for name in request
            .variables
            .iter()
            .filter(|it| it.enabled && !it.fallback)
            .map(|it| &it.name)
        {
            if let Some(earlier) = captured.get(name).filter(|earlier| *earlier != path) {
                lines.push(format!(
                    "{path} uses its own variable `{name}`, not the one that {earlier} captures; to use that, remove the request's"
                ));
            }
        }
        if !captured.is_empty() {
            let halves = half_tokens(request).filter(|(name, _)| captured.contains_key(*name));
            lines.extend(halves.map(|(name, _)| format!("{path}: {}", lacks_brace(name))));
        }
        for capture in request.captures.iter().filter(|it| it.enabled) {
            captured.insert(capture.variable.clone(), path.clone());
        }
        lines
    }

    /// Fails if the columns miss the variables of `requests`.
    pub fn data(&self, data: &Data, requests: &[ItemPath]) -> Result<(), SendError> {
        let usage = Usage::of(self.engine.workspace(), &self.environment, requests);
        // A request whose response is fetched sees the row too, and may not be among these.
        let Some(usage) = usage.filter(|usage| !usage.refers_to_requests) else {
            return Ok(());
        };
        for gap in data.gaps(&usage) {
            tracing::warn!("{gap}");
        }
        self.judge(data.check_columns(&usage).err().map(|it| it.to_string()))
    }

    /// Names the request that would capture a variable which `error` only calls undefined.
    pub fn blame_capture(&self, mut error: SendError) -> SendError {
        let find = || {
            let all = self.engine.workspace().read_all(&ItemPath::root());
            let all = all.unwrap_or_default();
            capturers(
                all.iter()
                    .filter_map(|(it, read)| Some((&it.path, read.as_ref().ok()?))),
            )
        };
        if let SendError::Template { error, .. } = &mut error
            && let TemplateError::Unresolved { name, .. } = &**error
            && let Some(path) = self.capturers.get_or_init(find).get(name)
        {
            **error = TemplateError::Unavailable(not_yet_captured(name, path));
        }
        error
    }

    fn misspelled(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| {
            let mut alike = self.saved.get(&letters(name))?.iter();
            let meant = alike.find(|other| !names.contains(&other.as_str()))?;
            let usage = self.usage.get_or_init(|| self.whole_usage()).as_ref()?;
            (!usage.mentions(name) && usage.mentions(meant)).then(|| unused_variable(name, meant))
        })
    }

    fn whole_usage(&self) -> Option<Usage> {
        let workspace = self.engine.workspace();
        let items = workspace.walk(&ItemPath::root()).ok()?.into_iter();
        let requests: Vec<_> = items
            .filter(|it| !it.is_folder())
            .map(|it| it.path)
            .collect();
        #[cfg_attr(not(feature = "scripts"), expect(unused_mut))]
        let mut usage = Usage::of(workspace, &self.environment, &requests)?;
        #[cfg(feature = "scripts")]
        for slug in crate::flow::Flow::slugs(workspace).ok()? {
            usage.add_templates(&crate::flow::Flow::load(workspace, &slug).ok());
        }
        Some(usage)
    }

    fn judge(&self, problem: Option<String>) -> Result<(), SendError> {
        match problem {
            Some(problem) if !self.is_lenient => return Err(SendError::Invalid(problem)),
            Some(problem) => tracing::warn!("{problem}"),
            None => {}
        }
        Ok(())
    }
}

pub(super) fn unused_variable(name: &str, meant: &str) -> String {
    format!("nothing uses the variable `{name}`; did you mean `{meant}`?")
}

/// The first of `items` that captures each variable, or whose script sets it.
pub(super) fn capturers<'a>(
    items: impl Iterator<Item = (&'a ItemPath, &'a Content)>,
) -> HashMap<String, ItemPath> {
    let mut first = HashMap::new();
    for (path, content) in items {
        if let Content::Request(request) = content {
            let captures = request.captures.iter().filter(|it| it.enabled);
            for name in captures
                .map(|it| &*it.variable)
                .chain(request.scripts.assigned_names())
            {
                first.entry(name.to_owned()).or_insert_with(|| path.clone());
            }
        }
    }
    first
}

pub(super) fn not_yet_captured(name: &str, path: &ItemPath) -> String {
    format!(
        "the variable `{name}` has no value until {path} has captured it; run that request too, and put it earlier in `order`"
    )
}

pub(super) fn lacks_brace(name: &str) -> String {
    format!("`{name}` lacks a brace, and is sent as text; write {{{{{name}}}}}")
}

/// The template of a request's text body.
pub(super) fn text_of(request: &Request) -> Option<(Syntax, &str)> {
    match &request.kind {
        RequestKind::Http(Http {
            body: Some(RequestBody::Text { syntax, text }),
            ..
        }) => Some((*syntax, text)),
        _ => None,
    }
}

/// The words in too few braces, each with whether it opens like a token.
pub(super) fn half_tokens(request: &Request) -> impl Iterator<Item = (&str, bool)> {
    let headers = request.headers.iter().filter(|it| it.enabled);
    let lines = headers.map(|it| &*it.value).chain([&*request.url]);
    let checks = request.assertions.iter().filter(|it| it.enabled);
    let body = text_of(request).map(|(_, text)| text);
    let documents = checks.map(|it| &*it.expected).chain(body);
    let texts = (lines.map(|text| (text, true))).chain(documents.map(|text| (text, false)));
    texts.flat_map(|(text, is_line)| {
        braced_words(text).filter_map(move |(opening, name, closing)| {
            // In a body, `{id}` and `{a{id}}` may well be GraphQL or another template.
            let is_half = if opening == 1 { is_line } else { closing == 1 };
            is_half.then_some((name, opening == 2))
        })
    })
}

/// Each word in braces, between the numbers of opening and of closing ones.
fn braced_words(text: &str) -> impl Iterator<Item = (usize, &str, usize)> {
    let in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    text.match_indices('{').filter_map(move |(at, _)| {
        let rest = &text[at + 1..];
        let after = rest.trim_start_matches(in_name);
        let name = Some(&rest[..rest.len() - after.len()]).filter(|it| !it.is_empty())?;
        let opening = 1 + usize::from(text[..at].ends_with('{'));
        let closing = after.bytes().take(2).take_while(|it| *it == b'}').count();
        (closing > 0).then_some((opening, name, closing))
    })
}
