//! Turning a conversation's sends into a folder of requests with checks.

use std::collections::BTreeMap;
use std::sync::Arc;

use echolot_core::secret::{Level, MASK};
use echolot_core::workspace::{
    Assertion, Auth, Check, Folder, Item, ItemKind, ItemPath, Request, Target, Workspace,
};
use serde_json::{Value, json};

use super::Conversation;
use super::sent::Sent;
use crate::text::clip;
use crate::{Error, Event};

impl Conversation {
    /// Saves a folder `Assistant · <title>` with one request for each send, numbered in order, and
    /// gives its path.
    ///
    /// Each is the request as it was written at that time, with its `{{variables}}`, its captures
    /// and the checks that passed, and it checks the status that it got. It keeps its environment
    /// and the scripts of its folders; where those differ between sends, it is in a subfolder.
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
        let places: Vec<_> = sent.iter().map(|sent| self.place_of(sent)).collect();
        let mut top = Folder::new(&name);
        let is_uniform =
            |same: fn(&Place, &Place) -> bool| places.iter().all(|it| same(it, &places[0]));
        if is_uniform(|a, b| a.environment == b.environment) {
            top.environment.clone_from(&places[0].environment);
        }
        let shares_scripts = is_uniform(|a, b| a.scripted.first() == b.scripted.first());
        if let Some(outermost) = places[0].scripted.first().filter(|_| shares_scripts) {
            top.scripts.clone_from(&outermost.scripts);
        }
        let folder = draft.create_folder(&ItemPath::root(), &top)?;
        let mut parent = folder.clone();
        let digits = sent.len().to_string().len().max(2);
        let (mut secrets, mut copies) = (Vec::new(), BTreeMap::new());
        for (index, (sent, place)) in sent.iter().zip(&places).enumerate() {
            let number = format!("{:0digits$}", index + 1);
            if index == 0 || *place != places[index - 1] {
                parent = folder.clone();
                for inner in place.folders_within(&top, &number) {
                    parent = draft.create_folder(&parent, &inner)?;
                }
            }
            let original = (sent.path.as_ref()).and_then(|path| workspace.request(path).ok());
            let mut test = test_of(sent, &original.unwrap_or_default());
            test.name = format!("{number} {}", clip(&sent.name(), 60));
            let inherited = inherit(&mut test, sent, workspace);
            let path = draft.create_request(&parent, &test)?;
            // A test that needs a response takes it from the newest test of that request.
            let text = json!(test).to_string();
            for (original, copy) in copies.values().filter(|_| text.contains("$response")) {
                draft.redirect_references(Some(&parent), original, copy)?;
            }
            if let Some(original) = sent.path.clone() {
                let kind = ItemKind::Request(test.kind.protocol());
                copies.insert(
                    original.clone(),
                    (
                        Item {
                            path: original,
                            kind,
                        },
                        path.clone(),
                    ),
                );
            }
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
        self.session().gate().keep_agents_work(&changes)?;
        Ok(folder)
    }

    fn place_of(&self, sent: &Sent) -> Place {
        let workspace = self.session().workspace();
        let named = || {
            let input = self.transcript().iter().find_map(|event| match event {
                Event::CallStarted(call) if call.id == sent.call => Some(&call.input),
                _ => None,
            })?;
            let input: Value = serde_json::from_str(input).ok()?;
            Some(input["environment"].as_str()?.to_owned()).filter(|it| !it.is_empty())
        };
        let environment = sent.environment.clone().or_else(named);
        let environment = environment.or_else(|| sent.active_environment.clone());
        let has_environments = workspace.environment_slugs().is_ok_and(|it| !it.is_empty());
        // The root's scripts stand above the new folder too.
        let above = sent.path.iter().flat_map(ItemPath::ancestors);
        let above = above.filter(|path| !path.is_root());
        let mut scripted: Vec<_> = above.flat_map(|path| workspace.folder(&path)).collect();
        scripted.retain(|folder| !folder.scripts.is_empty());
        scripted.reverse();
        Place {
            environment: Some(environment.unwrap_or_default())
                .filter(|it| has_environments || !it.is_empty()),
            scripted,
        }
    }
}

/// What a send had from its surroundings, and only a folder can give to its test.
#[derive(PartialEq)]
struct Place {
    environment: Option<String>,
    /// Its folders that have scripts, outermost first.
    scripted: Vec<Arc<Folder>>,
}

impl Place {
    /// The folders, each inside the one before, that give what `top` does not.
    fn folders_within(&self, top: &Folder, number: &str) -> Vec<Folder> {
        let scripted = self
            .scripted
            .iter()
            .skip(usize::from(!top.scripts.is_empty()));
        let copy = |original: &Arc<Folder>| Folder {
            scripts: original.scripts.clone(),
            ..Folder::new(format!("{number} {}", original.name))
        };
        let mut folders: Vec<_> = scripted.map(copy).collect();
        if let Some(slug) = self
            .environment
            .as_ref()
            .filter(|_| top.environment.is_none())
        {
            let label = if slug.is_empty() {
                "no environment"
            } else {
                slug
            };
            let folder = Folder {
                environment: Some(slug.clone()),
                ..Folder::new(format!("{number} In {label}"))
            };
            folders.insert(0, folder);
        }
        folders
    }
}

/// `original` is the request that was sent, as the workspace has it now.
fn test_of(sent: &Sent, original: &Request) -> Request {
    let mut json = json!(sent.request);
    unmask(&mut json, &json!(original));
    let mut test: Request = serde_json::from_value(json).unwrap_or_else(|_| sent.request.clone());
    // Scripts are never in a record, which may be a teammate's file.
    test.scripts = original.scripts.clone();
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

/// Replaces each text that holds masks: by the original's, if that has a credential written out
/// in their place, and else by the same text with `{{name}}` for each mask.
fn unmask(recorded: &mut Value, original: &Value) {
    match recorded {
        Value::Object(fields) => fields
            .iter_mut()
            .for_each(|(key, it)| unmask(it, &original[key])),
        Value::Array(items) => items
            .iter_mut()
            .zip(0..)
            .for_each(|(it, at): (_, usize)| unmask(it, &original[at])),
        Value::String(text) if text.contains(MASK) => {
            let opening = format!("{MASK}(");
            let mut parts = text.split(&opening);
            let start = parts.next().unwrap_or_default();
            let masks: Vec<_> = parts
                .map(|part| part.split_once(')').unwrap_or((part, "")))
                .collect();
            let fits = |original: &&str| {
                let rest = original.strip_prefix(start);
                let ends_alike = masks.last().is_some_and(|(_, end)| original.ends_with(end));
                let after = |rest: Option<_>, (_, plain): &(&str, &str)| {
                    Some(str::split_once(rest?, plain)?.1)
                };
                ends_alike && masks.iter().fold(rest, after).is_some()
            };
            *text = match original.as_str().filter(fits) {
                Some(original) => original.to_owned(),
                None => {
                    let variables = masks
                        .iter()
                        .flat_map(|(name, plain)| ["{{", name, "}}", plain]);
                    [start].into_iter().chain(variables).collect()
                }
            };
        }
        _ => {}
    }
}

/// Gives `test` what the original had from its place: auth, variables and spec.
/// Returns the secrets that it now declares, each with the level that holds the value.
fn inherit(test: &mut Request, sent: &Sent, workspace: &Workspace) -> Vec<(Level, String)> {
    let Some(path) = &sent.path else {
        // A request without a file inherits no auth, and must not get the workspace's now.
        if test.auth == Auth::Inherit {
            test.auth = Auth::None;
        }
        return Vec::new();
    };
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
