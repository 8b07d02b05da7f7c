//! Turning a conversation's sends into a folder of requests with checks.

use std::collections::{BTreeMap, BTreeSet};

use echolot_core::secret::Level;
use echolot_core::workspace::{
    Assertion, Auth, Check, Folder, Item, ItemKind, ItemPath, Owner, Request, Target, Variable,
    Workspace,
};
use serde_json::{Value, json};

use super::Conversation;
use crate::record::Sent;
use crate::record::literals::unmask;
use crate::text::clip;
use crate::{Error, Event};
use echolot_core::template::Template;

impl Conversation {
    /// Saves a folder `Assistant · <title>` with one request for each send, numbered in order, and
    /// gives its path. If the user made every send, it is `By hand · <first request>`.
    ///
    /// Each is the request as it was written at that time, with its `{{variables}}`, its captures
    /// and the checks that passed, and it checks the status that it got. It keeps its environment
    /// and the scripts of its folders; where those differ between sends, it is in a subfolder.
    /// Tell the user of its [`secrets_to_set`](Self::secrets_to_set).
    pub async fn save_as_tests(&mut self) -> Result<ItemPath, Error> {
        self.save_chosen_as_tests(|_| true, None).await
    }

    /// Like [`save_as_tests`](Self::save_as_tests), with those of the [`sends`](Self::sends) whose
    /// index `is_chosen`, and with another `name` for the folder if there is one.
    pub async fn save_chosen_as_tests(
        &mut self,
        is_chosen: impl Fn(usize) -> bool,
        name: Option<&str>,
    ) -> Result<ItemPath, Error> {
        self.session().update_redactor().await?;
        self.record.mask_again();
        let sent = self.chosen_sends(&is_chosen);
        if sent.is_empty() {
            return Err(Error::NothingToKeep(
                "not sent any request, so there is nothing to save",
            ));
        }
        let workspace = self.session().workspace();
        let mut draft = workspace.draft();
        let name = if let Some(name) = name {
            name.to_owned()
        } else if self.record.sent().iter().all(|sent| sent.call.is_empty()) {
            format!("By hand · {}", clip(&sent[0].test_name(), 60))
        } else {
            format!("Assistant · {}", self.title())
        };
        let places: Vec<_> = sent.iter().map(|sent| self.place_of(sent)).collect();
        let is_uniform =
            |same: fn(&Place, &Place) -> bool| places.iter().all(|it| same(it, &places[0]));
        let shares_folder = is_uniform(|a, b| a.folders.first() == b.folders.first());
        let shared = places[0].folders.first().filter(|_| shares_folder);
        let mut top = shared.map(|(_, it)| it.clone()).unwrap_or_default();
        top.name.clone_from(&name);
        if is_uniform(|a, b| a.environment == b.environment) {
            top.environment.clone_from(&places[0].environment);
        }
        let folder = draft.create_folder(&ItemPath::root(), &top)?;
        let mut secrets = Vec::from_iter(shared.into_iter().flat_map(|it| secrets_of(it, &folder)));
        let (mut parent, mut copies) = (folder.clone(), BTreeMap::new());
        let (mut needed, mut pasted) = (Vec::new(), BTreeSet::new());
        let digits = sent.len().to_string().len().max(2);
        for (index, (sent, place)) in sent.iter().zip(&places).enumerate() {
            let number = format!("{:0digits$}", index + 1);
            if index == 0 || *place != places[index - 1] {
                parent = folder.clone();
                if let Some(slug) = place
                    .environment
                    .as_ref()
                    .filter(|_| top.environment.is_none())
                {
                    parent = draft.create_folder(&parent, &in_environment(slug, &number))?;
                }
                for inner in place.folders.iter().skip(usize::from(shared.is_some())) {
                    let mut folder = inner.1.clone();
                    folder.name = format!("{number} {}", folder.name);
                    parent = draft.create_folder(&parent, &folder)?;
                    secrets.extend(secrets_of(inner, &parent));
                }
            }
            let original = (sent.path.as_ref()).and_then(|path| workspace.request(path).ok());
            let mut test = test_of(sent, &original.unwrap_or_default(), &number);
            test.name = format!("{number} {}", clip(&sent.test_name(), 60));
            let inherited = inherit(&mut test, sent, workspace);
            let path = draft.create_request(&parent, &test)?;
            // A test that needs a response takes it from the newest test of that request.
            let text = json!(test).to_string();
            pasted.extend(pasted_variables(&text));
            let own = test.variables.iter().filter(|it| it.secret);
            needed.extend(own.map(|it| (Level::of_item(&path, false), it.name.clone())));
            for (original, copy) in copies.values().filter(|_| text.contains("$response")) {
                draft.redirect_references(Some(&parent), original, copy)?;
            }
            if let Some(original) = sent.path.clone() {
                let kind = ItemKind::Request(test.kind.protocol());
                let item = Item::new(original.clone(), kind);
                copies.insert(original, (item, path.clone()));
            }
            secrets.extend(
                inherited
                    .into_iter()
                    .map(|(from, name)| (from, Level::Request(path.to_string()), name)),
            );
        }
        for name in pasted {
            if !draft.manifest()?.variables.iter().any(|it| it.name == name) {
                draft.set_variable(&Owner::Workspace, Variable::secret(&name))?;
            }
            needed.push((Level::Workspace, name));
        }
        let changes = draft.finish(format!("Save {name}"))?;
        for (from, to, name) in secrets {
            self.session()
                .engine()
                .secrets()
                .copy(workspace.id(), &from, &to, &name)?;
        }
        let mut chosen = (0..self.record.sent().len()).filter(|at| is_chosen(*at));
        if chosen.all(|at| self.own_sends.binary_search(&at).is_ok()) {
            workspace.apply(&changes)?;
        } else {
            self.session().gate().keep_agents_work(&changes)?;
        }
        let secrets = self.session().engine().secrets();
        needed.retain(|(level, name)| secrets.find(workspace.id(), level, name, None).is_err());
        self.secrets_to_set = needed;
        Ok(folder)
    }

    /// The secrets that the tests saved last need, and that have no value outside this session: a
    /// credential that was pasted into a message, or that a send had written out.
    pub fn secrets_to_set(&self) -> &[(Level, String)] {
        &self.secrets_to_set
    }

    pub(super) fn chosen_sends(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<&Sent> {
        let numbered = self.record.sent().iter().enumerate();
        (numbered.filter_map(|(at, sent)| is_chosen(at).then_some(sent))).collect()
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
        // The root stands above the new folder too.
        let above = sent.path.iter().flat_map(ItemPath::ancestors);
        let copy = |path: ItemPath| {
            let original = workspace.folder(&path).ok()?;
            let mut copy = Folder::new(&original.name);
            copy.scripts.clone_from(&original.scripts);
            if original.environment_wins {
                (copy.variables, copy.environment_wins) = (original.variables.clone(), true);
            }
            (!copy.scripts.is_empty() || !copy.variables.is_empty()).then_some((path, copy))
        };
        let mut folders: Vec<_> = above
            .filter(|path| !path.is_root())
            .filter_map(copy)
            .collect();
        folders.reverse();
        Place {
            environment: Some(environment.unwrap_or_default())
                .filter(|it| has_environments || !it.is_empty()),
            folders,
        }
    }
}

/// What a send had from its surroundings, and only a folder can give to its test.
#[derive(PartialEq)]
struct Place {
    environment: Option<String>,
    /// Its folders with just their scripts and the variables that an environment overrides, each
    /// with its path, outermost first.
    folders: Vec<(ItemPath, Folder)>,
}

/// The variables in `text` that [`Engine::hold_pasted`](echolot_core::send::Engine::hold_pasted) has named.
fn pasted_variables(text: &str) -> impl Iterator<Item = String> {
    let names = Template::new(text).variables().into_iter();
    let is_pasted = |name: &&str| {
        name.starts_with("pasted_") && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    names.filter(is_pasted).map(str::to_owned)
}

fn in_environment(slug: &str, number: &str) -> Folder {
    let label = if slug.is_empty() {
        "no environment"
    } else {
        slug
    };
    let mut folder = Folder::new(format!("{number} In {label}"));
    folder.environment = Some(slug.to_owned());
    folder
}

/// The secrets of a folder that is copied to `to`: from which level, to which, and their names.
fn secrets_of((from, folder): &(ItemPath, Folder), to: &ItemPath) -> Vec<(Level, Level, String)> {
    let level = |path| Level::of_item(path, true);
    let secrets = folder.variables.iter().filter(|variable| variable.secret);
    secrets
        .map(|it| (level(from), level(to), it.name.clone()))
        .collect()
}

/// `original` is the request that was sent, as the workspace has it now.
fn test_of(sent: &Sent, original: &Request, number: &str) -> Request {
    let (mut test, masked) = unmask(&sent.request, original, &format!("test{number}"));
    test.variables.extend(masked.iter().map(Variable::secret));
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
    test.assertions = [status]
        .into_iter()
        .chain(passed.map(|(assertion, _)| assertion))
        .collect();
    test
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
            .filter(|variable| variable.enabled && !folder.environment_wins)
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
