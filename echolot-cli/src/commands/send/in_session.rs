//! The words and flags of `send`, for a session whose engine is already running.

use echolot_agent::Session;
use echolot_core::secret::is_credential;
use echolot_core::send::SendSpec;
use echolot_core::template::has_token;
use echolot_core::workspace::CaptureScope;

use super::prepared::edited;
use super::target::{Source, Target};
use crate::edit_args::EditArgs;
use crate::failure::Failure;
use crate::given_variables::VariableArgs;
use crate::place::open_home;

/// A request, and what differs from how it is saved.
#[derive(clap::Args)]
pub struct SessionRequestArgs {
    /// A URL, a saved request or an earlier send such as h12; then name=text or name:=json for the
    /// JSON body, name==value for the query, Name:value for a header
    #[arg(value_name = "REQUEST", required = true)]
    words: Vec<String>,
    /// The environment, for this send alone
    #[arg(short, long = "env", value_name = "ENV")]
    environment: Option<String>,
    #[command(flatten)]
    variables: VariableArgs,
    #[command(flatten)]
    edit: EditArgs,
}

impl SessionRequestArgs {
    /// What to send, and a name for it. A credential among the flags is masked from here on.
    pub fn spec(&self, session: &Session) -> Result<(SendSpec, String), Failure> {
        let (workspace, engine) = (session.workspace(), session.engine());
        // No shell is involved, so a name with spaces needs no quotes.
        let is_name = |count: &usize| {
            workspace
                .locate_request(&self.words[..*count].join(" "))
                .is_ok()
        };
        let count = (2..=self.words.len()).rfind(is_name).unwrap_or(1);
        let (first, rest) = self.words.split_at(count);
        let home = || session.home().cloned().map_or_else(open_home, Ok);
        let Target { source, fields, .. } =
            Target::find_with(&first.join(" "), rest, Some(workspace.root()), home)?;
        let mut edits = self.edit.read(workspace, &fields)?;
        for (key, value) in &edits.edit.auth_keys {
            let is_secret = matches!(&**key, "password" | "token") || is_credential(key, value);
            if is_secret && !has_token(value) {
                engine.redactor().learn(key, value);
            }
        }
        let environment = match &source {
            Source::Earlier(_, _, then) => self.environment.clone().or(then.clone()),
            _ => self.environment.clone(),
        };
        let active = engine.environment_or(environment.as_deref())?;
        if let Source::Earlier(_, path, then) = &source {
            let (entry, now) = (
                self.words.first().map_or("", |it| it),
                active.as_ref().map(|it| &*it.slug),
            );
            super::prepared::check_same_environment(entry, path.as_ref(), then.as_deref(), now)?;
        }
        if active.is_none() {
            (edits.edit.captures.iter_mut()).for_each(|it| it.scope = CaptureScope::Workspace);
        }
        let (request, path) = edited(source, &mut edits)?;
        let values = (self.variables).values(engine, path.as_slice(), Some(&request))?;
        for (name, value) in values.iter().filter(|(_, value)| value.is_secret()) {
            engine.redactor().learn(name, &value.text);
        }
        let place = path.as_ref().map_or(&*request.url, |path| path.as_str());
        let name = format!("{} {place}", request.label());
        let mut spec = match path {
            Some(path) => SendSpec::changed(path, request),
            None => SendSpec::unsaved(request),
        };
        if let Some(folder) = edits.folder_of_auth() {
            spec = spec.within(folder);
        }
        let spec = spec.environment(environment.as_deref());
        let with_value = |spec: SendSpec, (name, value)| spec.variable(name, value);
        Ok((values.into_iter().fold(spec, with_value), name))
    }
}
