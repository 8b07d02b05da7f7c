//! Turning a conversation's sends into a folder of requests with checks.

use echolot_core::secret::{Level, MASK};
use echolot_core::workspace::{Assertion, Auth, Check, ItemPath, Request, Target, Workspace};

use super::Conversation;
use super::sent::Sent;
use crate::Error;
use crate::text::clip;

impl Conversation {
    /// Saves a folder `Assistant · <title>` with one request for each send, numbered in order, and
    /// gives its path.
    ///
    /// Each is the request as it was written at that time, with its `{{variables}}`, its captures
    /// and the checks that passed, and it checks the status that it got.
    pub async fn save_as_tests(&mut self) -> Result<ItemPath, Error> {
        self.session().update_redactor().await?;
        self.record.mask_again();
        let sent = self.record.sent();
        if sent.is_empty() {
            return Err(Error::NothingToKeep(
                "not sent any request, so there is nothing to save",
            ));
        }
        let workspace = self.session().workspace();
        let mut draft = workspace.draft();
        let name = format!("Assistant · {}", self.title());
        let folder = draft.create_folder(
            &ItemPath::root(),
            &echolot_core::workspace::Folder::new(&name),
        )?;
        let digits = sent.len().to_string().len().max(2);
        let mut secrets = Vec::new();
        for (sent, number) in sent.iter().zip(1..) {
            let mut test = test_of(sent);
            test.name = format!("{number:0digits$} {}", clip(&sent.name(), 60));
            let inherited = inherit(&mut test, sent, workspace);
            let path = draft.create_request(&folder, &test)?;
            secrets.extend(
                inherited
                    .into_iter()
                    .map(|(from, name)| (from, Level::Request(path.to_string()), name)),
            );
        }
        let changes = draft.finish(format!("Save {name}"))?;
        for (from, to, name) in secrets {
            self.session()
                .engine()
                .secrets()
                .copy(workspace.id(), &from, &to, &name)?;
        }
        workspace.apply(&changes)?;
        Ok(folder)
    }
}

fn test_of(sent: &Sent) -> Request {
    let mut test = with_variables(&sent.request).unwrap_or_else(|| sent.request.clone());
    let enabled = test
        .assertions
        .drain(..)
        .filter(|assertion| assertion.enabled);
    let passed = enabled
        .zip(&sent.checks)
        .filter(|(assertion, checked)| checked.passed && assertion.target != Target::Status);
    let status = Assertion::new(Target::Status, Check::Equals, sent.status.to_string());
    let assertions = [status]
        .into_iter()
        .chain(passed.map(|(assertion, _)| assertion))
        .collect();
    Request { assertions, ..test }
}

/// The request with `{{name}}` wherever it held the value of the secret `name`.
fn with_variables(request: &Request) -> Option<Request> {
    let json = serde_json::to_string(request).ok()?;
    let opening = format!("{MASK}(");
    let mut parts = json.split(&opening);
    let mut restored = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part.split_once(')')?;
        restored.extend(["{{", name, "}}", rest]);
    }
    serde_json::from_str(&restored).ok()
}

/// Gives `test` what the original had from its place: auth, variables, spec and its own scripts.
/// Returns the secrets that it now declares, each with the level that holds the value.
fn inherit(test: &mut Request, sent: &Sent, workspace: &Workspace) -> Vec<(Level, String)> {
    let Some(path) = &sent.path else {
        // A request without a file inherits no auth, and must not get the workspace's now.
        if test.auth == Auth::Inherit {
            test.auth = Auth::None;
        }
        return Vec::new();
    };
    // Scripts are never in a record, which may be a teammate's file.
    test.scripts = workspace
        .request(path)
        .map(|request| request.scripts.clone())
        .unwrap_or_default();
    let mut levels = vec![Level::Request(path.to_string()); test.variables.len()];
    // The root and the workspace stand above the new folder too.
    for above in path.ancestors().filter(|above| !above.is_root()) {
        let Ok(folder) = workspace.folder(&above) else {
            continue;
        };
        if test.auth == Auth::Inherit {
            test.auth = folder.auth.clone();
        }
        test.spec = test.spec.take().or_else(|| folder.spec.clone());
        for variable in folder
            .variables
            .iter()
            .rev()
            .filter(|variable| variable.enabled)
        {
            if !test
                .variables
                .iter()
                .any(|own| own.enabled && own.name == variable.name)
            {
                test.variables.push(variable.clone());
                levels.push(Level::Folder(above.to_string()));
            }
        }
    }
    let declared = levels.into_iter().zip(&test.variables);
    declared
        .filter(|(_, variable)| variable.secret)
        .map(|(level, variable)| (level, variable.name.clone()))
        .collect()
}
