//! From the words and flags of `send` or `curl` to the request that goes out.

use echolot_core::items::NewRequest;
use echolot_core::secret::{MASK, contains_mask};
use echolot_core::send::{Engine, NetworkOptions, SendSpec};
use echolot_core::template::Value;
use echolot_core::workspace::{
    CaptureScope, ItemPath, Request, Variable, Workspace, WorkspaceError,
};

use super::target::{Source, Target};
use crate::edit_args::{EditArgs, Edits};
use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::given_variables::VariableArgs;
use crate::output::visible;
use crate::place::{WorkspaceArgs, failure};
use crate::typed_secrets;

/// A request, and what differs from how it is saved.
#[derive(clap::Args)]
pub struct RequestArgs {
    /// A URL; a saved request by path, name, operationId or 'GET /path'; or an earlier send, such as h12
    #[arg(value_name = "REQUEST")]
    target: String,
    /// name=text or name:=json for the JSON body, name==value for the query, Name:value for a header
    #[arg(value_name = "FIELD")]
    fields: Vec<String>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
    #[command(flatten)]
    variables: VariableArgs,
    #[command(flatten)]
    edit: EditArgs,
}

/// A request that is ready to be sent, and saved.
pub struct Prepared {
    pub engine: Engine,
    pub spec: SendSpec,
    pub edits: Edits,
    /// Whether it was given as an address, and not as a saved request or an earlier send.
    pub is_typed: bool,
    workspace: Workspace,
    saving: Option<Saving>,
}

/// What a request is prepared for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose<'a> {
    Send,
    /// It is sent as it will be once it is saved under this name.
    Save(&'a str),
    /// It is only shown, with masks for its credentials.
    Show,
}

enum Saving {
    New(Box<NewRequest>),
    /// The request that was sent, as it was found and as it is to be.
    InPlace(ItemPath, Box<(Request, Request)>),
}

impl RequestArgs {
    pub fn prepare(
        &self,
        purpose: Purpose<'_>,
        network: NetworkOptions,
    ) -> Result<Prepared, Failure> {
        let Target {
            workspace,
            source,
            fields,
        } = Target::find(
            &self.target,
            &self.fields,
            self.workspace.workspace.as_deref(),
        )?;
        let mut edits = self.edit.read(&workspace, &fields)?;
        let mut engine_args = self.engine.clone();
        if let Source::Earlier(_, _, environment) = &source {
            engine_args.environment = engine_args.environment.or(environment.clone());
        }
        let builder = engine_args.builder(workspace.clone())?.network(network);
        let engine = edits
            .files
            .iter()
            .fold(builder, |it, file| it.file_root(file))
            .build()?;
        let environment = engine.environment()?;
        if let Source::Earlier(_, path, sent_in) = &source {
            let now = environment.as_ref().map(|it| it.slug.as_str());
            check_same_environment(&self.target, path.as_ref(), sent_in.as_deref(), now)?;
        }
        if environment.is_none() {
            (edits.edit.captures.iter_mut()).for_each(|it| it.scope = CaptureScope::Workspace);
        }

        let is_earlier = matches!(source, Source::Earlier(..));
        let is_typed = matches!(source, Source::Url(..));
        if let Source::Url(url, None) = &source
            && edits.edit.method.is_none()
            && starts_with_socket_variable(&engine, url)
        {
            edits.edit.method = Some("WS".to_owned());
        }
        let (mut request, path) = edited(source, &mut edits)?;
        let mut values = self
            .variables
            .values(&engine, path.as_slice(), Some(&request))?;
        if is_earlier {
            values.extend(stand_ins_for_masks(&mut request, purpose)?);
        }
        let saving = match purpose {
            Purpose::Send | Purpose::Show => None,
            Purpose::Save(_) if workspace.is_none() => {
                return Err(failure(WorkspaceError::NoWorkspace(".".into())));
            }
            Purpose::Save(name) => {
                edits.check_lasting()?;
                let used = serde_json::to_string(&request)?;
                let used = echolot_core::template::variables_in(&used);
                for (name, value) in values
                    .iter()
                    .filter(|(name, it)| used.contains(&&**name) && !it.is_secret())
                {
                    request.variables.retain(|old| old.name != *name);
                    request.variables.push(Variable::new(name, &value.text));
                }
                Some(
                    match path
                        .as_ref()
                        .filter(|path| workspace.locate_request(name).is_ok_and(|it| it == **path))
                    {
                        Some(path) => Saving::InPlace(
                            path.clone(),
                            (Request::clone(&*workspace.request(path)?), request.clone()).into(),
                        ),
                        None => Saving::New(
                            NewRequest::new(
                                workspace.draft(),
                                name,
                                request.clone(),
                                path.as_ref(),
                                environment.as_deref(),
                            )
                            .map(Box::new)
                            .map_err(taken)?,
                        ),
                    },
                )
            }
        };
        let mut spec = match (&saving, path) {
            (Some(Saving::New(new)), _) => SendSpec::changed(new.path.clone(), new.request.clone()),
            (_, Some(path)) => SendSpec::changed(path, request),
            (_, None) => SendSpec::unsaved(request),
        };
        if let Some(folder) = edits.folder_of_auth().filter(|_| saving.is_none()) {
            spec = spec.within(folder);
        }
        spec = values
            .into_iter()
            .fold(spec, |spec, (name, value)| spec.variable(name, value));
        Ok(Prepared {
            engine,
            spec,
            edits,
            is_typed,
            workspace,
            saving,
        })
    }
}

/// Whether `url` starts with a variable that holds a `ws://` or `wss://` address.
fn starts_with_socket_variable(engine: &Engine, url: &str) -> bool {
    let token = url.strip_prefix("{{").and_then(|it| it.split_once("}}"));
    let value = token.and_then(|(name, _)| engine.variable(None, name.trim()).ok()?);
    value.is_some_and(|it| echolot_core::items::is_socket_address(&it.text))
}

/// An entry of the history holds the values of its environment. In another it would reach the old
/// target with the new credentials, and store what it captures there.
pub fn check_same_environment(
    entry: &str,
    path: Option<&ItemPath>,
    sent_in: Option<&str>,
    now: Option<&str>,
) -> Result<(), Failure> {
    let Some(now) = now.filter(|now| sent_in != Some(now) && (sent_in.is_some() || path.is_some()))
    else {
        return Ok(());
    };
    let then = sent_in.map_or("without an environment".to_owned(), |it| format!("in {it}"));
    let advice = path.map_or("give the address itself".to_owned(), |path| {
        format!("name the request: {path} -e {now}")
    });
    Err(Failure::usage(format!(
        "{entry} was sent {then}, and has the values of that send; to use those of {now}, {advice}"
    )))
}

/// The request with the edits, and the saved one that it comes from.
pub(super) fn edited(
    source: Source,
    edits: &mut Edits,
) -> Result<(Request, Option<ItemPath>), Failure> {
    let (mut request, path, is_earlier) = match source {
        Source::Url(url, method) => {
            edits.edit.method = edits.edit.method.take().or(method);
            return Ok((edits.edit.new_request(&url).map_err(Failure::usage)?, None));
        }
        Source::Saved(path, request) => (*request, Some(path), false),
        Source::Earlier(request, path, _) => (*request, path, true),
    };
    // An auth that is given takes the place of the header that an earlier one made.
    if is_earlier && (edits.edit.auth.is_some() || !edits.edit.auth_keys.is_empty()) {
        request
            .headers
            .retain(|it| !it.name.eq_ignore_ascii_case("authorization"));
    }
    edits.edit.apply(&mut request).map_err(Failure::usage)?;
    Ok((request, path))
}

/// The history has masks in the place of credentials. A request that is only shown gets secrets
/// there, which show as the same masks. Any other cannot be sent.
fn stand_ins_for_masks(
    request: &mut Request,
    purpose: Purpose<'_>,
) -> Result<Vec<(String, Value)>, Failure> {
    let mut values = Vec::new();
    for slot in request
        .templates_mut()
        .into_iter()
        .filter(|it| contains_mask(it.text))
    {
        while purpose == Purpose::Show
            && let Some((before, rest)) = slot.text.split_once(&format!("{MASK}("))
            && let Some((name, after)) = rest.split_once(')')
        {
            values.push((name.to_owned(), Value::secret(format!("not-kept-0-{name}"))));
            *slot.text = format!("{before}{{{{{name}}}}}{after}");
        }
        if contains_mask(slot.text) {
            return Err(Failure::usage(
                "this send held a credential, which the history does not keep; give it again with -u, --bearer, --auth-from, -H or a field",
            ));
        }
    }
    Ok(values)
}

fn taken(error: WorkspaceError) -> Failure {
    match &error {
        WorkspaceError::Exists { name, .. } => Failure::usage(format!(
            "the request {name} exists; choose another name, or change it with `echolot item set {name}`"
        )),
        _ => failure(error),
    }
}

impl Prepared {
    /// Saves the request, if that was asked for.
    pub fn save(&self) -> Result<(), Failure> {
        let Some(saving) = &self.saving else {
            return Ok(());
        };
        let saved = self.workspace.edit("Save a request", |draft| {
            let (path, request) = match saving {
                Saving::New(new) => (new.save(draft)?, &new.request),
                Saving::InPlace(path, both) if draft.request(path)? == both.0 => {
                    (path.clone(), &both.1)
                }
                Saving::InPlace(path, _) => return Err(WorkspaceError::Stale(path.location())),
            };
            Ok((draft.save_typed_request(&path, request.clone())?, path))
        });
        let (lifted, path) = saved.map_err(failure)?;
        note!("Saved as {}", visible(path.as_str()));
        typed_secrets::store(&self.workspace, self.engine.secrets(), &lifted);
        Ok(())
    }
}
