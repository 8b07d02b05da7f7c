//! Findings as saved requests, whose checks fail until the server is mended.

use std::collections::BTreeSet;

use super::ids::Spot;
use super::repeat::{RepeatedStep, path_of};
use super::target::MADE_UP;
use super::{Finding, FindingKind, Results};
use crate::secret::{find_credentials_in, is_credential_header};
use crate::spec::words::words;
use crate::spec::{plain_text, without_credentials};
use crate::template::{has_token, literal};
use crate::workspace::{
    Assertion, Auth, Capture, CaptureSource, Check, Draft, Http, ItemPath, Request, RequestBody,
    RequestKind, Target, Variable, WorkspaceError,
};

/// The variable that the saved requests begin with.
const BASE_URL: &str = "baseUrl";

/// What [`Results::save`] put into the draft.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Saved {
    /// The folder.
    pub folder: ItemPath,
    /// For each finding, the request that gets the wrong answer. Those that it needs stand before it.
    pub requests: Vec<ItemPath>,
    /// The secrets that were declared in place of credentials in headers, and need values.
    pub secrets: BTreeSet<String>,
}

impl Results {
    /// Adds the findings to `folder`, which is made if need be. A finding that an earlier test saved
    /// there is not added again.
    pub fn save(&self, draft: &mut Draft, folder: &str) -> Result<Saved, WorkspaceError> {
        let folder = draft.make_folders(folder)?;
        let mut saved = Saved {
            folder,
            requests: Vec::new(),
            secrets: BTreeSet::new(),
        };
        let mut earlier = Vec::new();
        for item in draft
            .children(&saved.folder)?
            .into_iter()
            .filter(|it| !it.is_folder())
        {
            earlier.extend(
                draft
                    .request(&item.path)
                    .ok()
                    .map(|it| (it.name, item.path)),
            );
        }
        let (workspace_auth, mut names) = (draft.manifest()?.auth, Vec::new());
        let address = self.address_variable(draft, &saved.folder)?;
        let may_script = cfg!(feature = "scripts") && !self.is_for_agent;
        for finding in &self.findings {
            let name = format!("{} {}", finding.operation, finding.kind);
            let count = names.iter().filter(|it| **it == name).count();
            names.push(name.clone());
            let name = if count == 0 {
                name
            } else {
                format!("{name} {}", count + 1)
            };
            if let Some((_, path)) = earlier.iter().find(|(it, _)| *it == name) {
                saved.requests.push(path.clone());
                continue;
            }
            let (steps, mut last) = (&finding.repeated.steps, None);
            for (position, step) in steps.iter().enumerate() {
                let mut request = request(finding, step, may_script);
                if position + 1 == steps.len() {
                    request.spec_operation =
                        Some(std::mem::replace(&mut request.name, name.clone()));
                    self.add_checks(finding, &mut request);
                } else {
                    request.name = format!("{name}, step {}", position + 1);
                    request.docs = format!("Prepares the request \"{name}\".");
                    let limit = if step.succeeded { "300" } else { "600" };
                    let check = Assertion::new(Target::Status, Check::LessThan, limit);
                    request.assertions.push(check);
                }
                if request.auth == workspace_auth && inherits_from_workspace(draft, &saved.folder)?
                {
                    request.auth = Auth::Inherit;
                }
                if let Some(rest) = address.as_ref().and(request.url.strip_prefix(&self.base)) {
                    request.url = format!("{{{{{BASE_URL}}}}}{rest}");
                }
                hide_credentials(&mut request, &mut saved.secrets);
                generate_made_up(&mut request, self.is_for_agent);
                last = Some(draft.create_request(&saved.folder, &request)?);
            }
            saved.requests.extend(last);
        }
        self.declare_variables(draft, &saved, address)?;
        Ok(saved)
    }

    /// Where the workspace has the spec, a check reads it there, so that mending either side counts.
    fn add_checks(&self, finding: &Finding, request: &mut Request) {
        request.docs = [finding.to_string()]
            .into_iter()
            .chain(finding.also.iter().map(|it| format!("Also {it}")))
            .collect::<Vec<_>>()
            .join("\n\n");
        request.spec.clone_from(&self.spec_in_workspace);
        let is_in_spec = matches!(
            finding.kind,
            FindingKind::UndocumentedStatus | FindingKind::ResponseBody
        );
        request.assertions = match &self.spec_in_workspace {
            Some(_) if is_in_spec => {
                vec![Assertion::new(Target::Openapi, Check::MatchesSchema, "")]
            }
            _ => finding.repeated.checks.clone(),
        };
    }

    /// The variable for an address that was written out, unless the folder has one with another
    /// value. An environment may override it, but not if that would move the requests at once.
    fn address_variable(
        &self,
        draft: &mut Draft,
        folder: &ItemPath,
    ) -> Result<Option<Variable>, WorkspaceError> {
        let differs = |variables: &[Variable]| {
            let mut named = variables
                .iter()
                .filter(|it| it.enabled && it.name == BASE_URL);
            named.any(|it| it.value.trim_end_matches('/') != self.base)
        };
        if has_token(&self.base) || differs(&draft.folder(folder)?.variables) {
            return Ok(None);
        }
        let mut is_taken = differs(&draft.manifest()?.variables);
        is_taken |= self
            .environment
            .as_ref()
            .is_some_and(|it| differs(&it.variables));
        for path in folder.ancestors() {
            is_taken |= differs(&draft.folder(&path)?.variables);
        }
        let mut variable = Variable::new(BASE_URL, &self.base);
        variable.fallback = !is_taken;
        Ok(Some(variable))
    }

    /// The folder gets the variables that the test's requests saw, and the new secrets.
    fn declare_variables(
        &self,
        draft: &mut Draft,
        saved: &Saved,
        address: Option<Variable>,
    ) -> Result<(), WorkspaceError> {
        let mut wanted: Vec<Variable> = saved.secrets.iter().map(Variable::secret).collect();
        wanted.extend(address);
        let seen = [self.folder.clone()]
            .into_iter()
            .chain(self.folder.ancestors());
        for path in seen.filter(|it| !it.is_root() && !saved.folder.starts_with(it)) {
            wanted.extend(draft.folder(&path)?.variables);
        }
        let mut folder = draft.folder(&saved.folder)?;
        let before = folder.variables.len();
        for variable in wanted {
            if folder.variables.iter().all(|it| it.name != variable.name) {
                folder.variables.push(variable);
            }
        }
        if folder.variables.len() > before {
            draft.save_folder(&saved.folder, &folder)?;
        }
        Ok(())
    }
}

/// Only a script can take an id from the end of `Location`. Without one, it stays that of this test.
fn request(finding: &Finding, step: &RepeatedStep, may_script: bool) -> Request {
    let mut request = step.request.clone();
    let fill = |text: &mut String| {
        for carried in finding.repeated.carried() {
            let replacement = match carried.spot {
                Spot::Location if !may_script => literal(&plain_text(&carried.value)),
                _ => format!("{{{{finding_{}}}}}", carried.name),
            };
            *text = carried.put(text, &replacement);
        }
    };
    fill(&mut request.url);
    if let RequestKind::Http(Http {
        body: Some(RequestBody::Text { text, .. }),
        ..
    }) = &mut request.kind
    {
        fill(text);
        // A name that must be unique has to be new in each run.
        if let Some(mark) = &step.free_mark {
            *text = text.replace(
                mark,
                "echolot{{$randomString(5, 'abcdefghijklmnopqrstuvwxyz')}}",
            );
        }
    }
    for carried in &step.gives {
        if let Spot::Body(keys) = &carried.spot {
            let (name, path) = (
                format!("finding_{}", carried.name),
                format!("${}", path_of(keys)),
            );
            request
                .captures
                .push(Capture::new(name, CaptureSource::Json, path));
        } else if may_script {
            request.scripts.test = Some(format!(
                "const parts = pm.response.headers.get('Location').split(/[?#]/)[0].split('/');\n\
                 pm.variables.set('finding_{}', parts.filter(Boolean).pop());\n",
                carried.name
            ));
        }
    }
    request
}

/// Made-up credentials become random ones, so that nothing takes them for real ones in a file. An
/// agent may not even write a made-up password in a body.
fn generate_made_up(request: &mut Request, in_body: bool) {
    let texts = match &mut request.auth {
        Auth::Basic { username, password } => vec![username, password],
        Auth::Bearer { token: text, .. } | Auth::ApiKey { value: text, .. } => vec![text],
        _ => Vec::new(),
    };
    for text in texts
        .into_iter()
        .chain(request.headers.iter_mut().map(|it| &mut it.value))
    {
        *text = text.replace(MADE_UP, "{{$randomString(20)}}");
    }
    if let RequestKind::Http(Http {
        body: Some(RequestBody::Text { syntax, text }),
        ..
    }) = &mut request.kind
        && in_body
    {
        *text = without_credentials(std::mem::take(text), *syntax);
    }
}

/// No file gets a credential that was written out in a header.
fn hide_credentials(request: &mut Request, secrets: &mut BTreeSet<String>) {
    for header in &mut request.headers {
        let is_credential = is_credential_header(&header.name)
            || !find_credentials_in(&header.name, &header.value).is_empty();
        if is_credential && !has_token(&header.value) && !header.value.contains("echolot") {
            let name = words(&header.name).join("_");
            header.value = format!("{{{{{name}}}}}");
            secrets.insert(name);
        }
    }
}

/// Whether requests in `folder` inherit the workspace's auth.
fn inherits_from_workspace(draft: &mut Draft, folder: &ItemPath) -> Result<bool, WorkspaceError> {
    for path in folder.ancestors().chain([folder.clone()]) {
        if draft.folder(&path)?.auth != Auth::Inherit {
            return Ok(false);
        }
    }
    Ok(true)
}
