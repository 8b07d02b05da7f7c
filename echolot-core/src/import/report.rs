//! What an import added, and what it could not.

use std::fmt;

use crate::hint::Hint;
use crate::secret::{Level, variable_for};
use crate::workspace::{Item, ItemPath, Scripts};

/// How many names a line lists, and how many notes are shown, where room is short.
const LISTED: usize = 40;

/// The outcome of an import. It holds no credential, and displays as its summary and its remarks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The files that are added or added to, relative to the workspace.
    pub files: Vec<String>,
    /// The folders that stand for whole collections and specs.
    pub folders: Vec<ItemPath>,
    /// The new requests.
    pub requests: Vec<ItemPath>,
    /// The slugs of the new environments.
    pub environments: Vec<String>,
    /// The slugs of the new MCP servers.
    pub servers: Vec<String>,
    /// The new secrets.
    pub secrets: Vec<NewSecret>,
    /// What was left out or changed on the way.
    pub notes: Vec<String>,
    /// Whether something was left out only because an agent did the import.
    pub withheld: bool,
    /// The scripts that were left out for that reason, each with its request or folder.
    pub withheld_scripts: Vec<(Item, Scripts)>,
    /// Why the keyring took no values, if it did not.
    pub keyring_problem: Option<String>,
}

/// A secret variable that an import declares.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewSecret {
    /// The variable's name.
    pub name: String,
    /// Where it is declared.
    pub level: Level,
    /// What became of its value.
    pub state: SecretState,
}

/// What became of the value of a [`NewSecret`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecretState {
    /// The source has none.
    Missing,
    /// The source has one, which is kept nowhere else: not yet, or for want of a keyring.
    NotStored,
    /// It is in the secret store.
    Stored,
}

fn listed(most: usize, names: impl Iterator<Item = impl fmt::Display>) -> Option<String> {
    let names: Vec<String> = names.map(|name| name.to_string()).collect();
    let list = names[..names.len().min(most)].join(", ");
    match names.len() {
        0 => None,
        all if all <= most => Some(list),
        all => Some(format!("{list} and {} more", all - most)),
    }
}

impl Report {
    /// One sentence on what is new.
    pub fn summary(&self) -> String {
        let folders = listed(LISTED, self.folders.iter()).map(|folders| format!(" in {folders}"));
        let requests = match &self.requests[..] {
            [] => None,
            [only] => Some(format!("the request {only}")),
            all => Some(format!(
                "{} requests{}",
                all.len(),
                folders.unwrap_or_default()
            )),
        };
        let named = |what: &str, slugs: &[String]| {
            let plural = if slugs.len() == 1 { "" } else { "s" };
            listed(LISTED, slugs.iter()).map(|slugs| format!("the {what}{plural} {slugs}"))
        };
        let all = [
            requests,
            named("environment", &self.environments),
            named("MCP server", &self.servers),
        ];
        match all.into_iter().flatten().collect::<Vec<_>>().join("; ") {
            _ if self.files.is_empty() => "Nothing was new.".to_owned(),
            all if all.is_empty() => "Imported no requests.".to_owned(),
            all => format!("Imported {all}."),
        }
    }

    /// The notes, and then what became of the secrets.
    pub fn remarks(&self) -> Vec<String> {
        self.remarks_up_to(usize::MAX)
    }

    fn remarks_up_to(&self, most: usize) -> Vec<String> {
        let with = |state| {
            self.secrets
                .iter()
                .filter(move |secret| secret.state == state)
        };
        let name = |secret: &NewSecret| match secret.level.environment() {
            Some(slug) => format!("{} ({slug})", secret.name),
            None => secret.name.clone(),
        };
        let variable = |secret: &NewSecret| variable_for(&secret.name, secret.level.environment());
        let needed = |secret: &NewSecret| format!("{} as {}", name(secret), variable(secret));
        let problem = self
            .keyring_problem
            .as_deref()
            .unwrap_or("the import is only planned");
        let secrets = [
            listed(most, with(SecretState::Stored).map(name)).map(|names| format!("credentials went into the keyring, as the secrets {names}")),
            listed(most, with(SecretState::NotStored).map(variable))
                .map(|names| format!("credentials became secrets, but their values were not kept ({problem}); export {names}")),
            listed(most, with(SecretState::Missing).map(needed))
                .map(|names| format!("secrets need a value; set them{}, or export them: {names}", Hint::SetSecret("NAME"))),
        ];
        let more = (self.notes.len() > most)
            .then(|| format!("and {} more remarks", self.notes.len() - most));
        let notes = self.notes.iter().take(most).cloned().chain(more);
        notes.chain(secrets.into_iter().flatten()).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        self.remarks_up_to(LISTED)
            .iter()
            .try_for_each(|remark| write!(f, "\n- {remark}"))
    }
}
