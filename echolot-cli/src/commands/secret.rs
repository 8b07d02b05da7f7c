//! `echolot secret`.

use std::process::ExitCode;

use echolot_agent::cleanup;
use echolot_core::secret::{
    Level, Redactor, Secret, SecretError, SecretSource, Secrets, declared_secrets, is_placeholder,
    is_weak, variable_for,
};
use echolot_core::workspace::{Draft, Variable, Workspace};

use crate::failure::Failure;
use crate::output::{WARN, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::prompt;
use echolot_core::template::has_token;

/// Set, list and remove secret variables
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    place: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Declare a secret and keep its value, typed unseen or piped in, in the keyring
    Set(Target),
    /// List the secrets and where their values come from, never the values
    List,
    /// Delete a secret's value from the keyring, and its declaration
    Remove(Target),
}

#[derive(clap::Args)]
struct Target {
    /// The variable's name
    name: String,
    /// The secret of this environment [default: where it is declared, else the workspace]
    #[arg(short, long, value_name = "NAME")]
    env: Option<String>,
    /// The secret of this folder or request
    #[arg(long, value_name = "PATH", conflicts_with = "env")]
    item: Option<String>,
    /// The secret of the workspace itself
    #[arg(long, conflicts_with_all = ["env", "item"])]
    global: bool,
    /// Takes a value given here by mistake, which the parser's own error would print.
    #[arg(hide = true)]
    stray: Vec<String>,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.place.open()?;
    let secrets = Secrets::from_process().with_dotenv(&workspace);
    match args.action.unwrap_or(Action::List) {
        Action::Set(target) => set(
            &workspace,
            &secrets,
            &target.level(&workspace)?,
            &target.name,
        )?,
        Action::List => list(&workspace, &secrets),
        Action::Remove(target) => remove(
            &workspace,
            &secrets,
            &target.level(&workspace)?,
            &target.name,
        )?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Target {
    fn level(&self, workspace: &Workspace) -> Result<Level, Failure> {
        if !self.stray.is_empty() || self.name.contains('=') {
            return Err(Failure::usage(
                "give the name alone: a value on the command line stays in the shell's history, so type it when asked or pipe it in",
            ));
        }
        if let Some(name) = &self.env {
            return Ok(Level::Environment(
                workspace.environment(name).map_err(failure)?.slug.clone(),
            ));
        }
        if let Some(name) = &self.item {
            let item = workspace.locate(name).map_err(failure)?;
            return Ok(Level::of_item(&item.path, item.is_folder()));
        }
        let mut declared = declared_secrets(workspace);
        declared.retain(|(_, name)| *name == self.name && !self.global);
        declared.dedup();
        if declared.len() > 1 {
            let levels: Vec<String> = declared
                .iter()
                .map(|(level, _)| level.to_string())
                .collect();
            return Err(Failure::usage(format!(
                "`{}` is a secret in several places ({}); choose one with --env, --item or --global",
                self.name,
                levels.join(", ")
            )));
        }
        Ok(declared.pop().map_or(Level::Workspace, |(level, _)| level))
    }
}

fn set(workspace: &Workspace, secrets: &Secrets, level: &Level, name: &str) -> Result<(), Failure> {
    let owner = level.owner()?;
    let mut draft = workspace.draft();
    let mut variables = draft.variables(&owner)?.into_iter();
    let plain = variables.find(|old| old.name == name && !old.value.is_empty());
    let declare = |draft: &mut Draft| draft.set_variable(&owner, Variable::secret(name));
    declare(&mut draft).map_err(failure)?;

    // Nobody should type a value only to hear that it cannot be kept.
    let keyring = secrets.check_store(workspace.id(), level, name);
    let has_keyring = keyring.is_ok();
    let stored = match keyring {
        Ok(()) => secrets.set(workspace.id(), level, name, &value(name)?),
        Err(error) => Err(error),
    };
    // A plain value is given up only once the secret has taken its place.
    let supplier = match find_anywhere(workspace, secrets, level, name) {
        Ok((_, SecretSource::Variable(variable))) => Some(variable),
        Ok((_, SecretSource::DotEnv)) => Some(".env".to_owned()),
        _ => None,
    };
    if plain.is_some() && stored.is_err() && supplier.is_none() {
        let next = "stays a plain variable; run this again once it has a value as a secret.";
        note!("{}", visible(&format!("`{name}` {next}")));
    } else {
        workspace.edit(format!("Declare the secret {name}"), declare)?;
        note!(
            "{}",
            visible(&format!("`{name}` is declared as a secret ({level})."))
        );
        let earlier = Redactor::new();
        if let Some(old) = plain.filter(|old| {
            !is_placeholder(&old.value) && !is_weak(&old.value) && !has_token(&old.value)
        }) {
            earlier.learn(name, &old.value);
        }
        cleanup::clean(&open_home()?, workspace, secrets, &earlier)?;
    }
    if let (Some(variable), false) = (&supplier, has_keyring) {
        note!("There is no keyring to store it in, so its value comes from {variable}.");
        return Ok(());
    }
    stored?;
    note!("Its value is in the keyring.");
    if let Some(variable) = supplier {
        note!(
            "{} {variable} is set, and is used instead",
            paint(WARN, "warning:")
        );
    }
    Ok(())
}

/// Where a secret's value comes from, if need be in just one of the environments.
fn find_anywhere(
    workspace: &Workspace,
    secrets: &Secrets,
    level: &Level,
    name: &str,
) -> Result<(Secret, SecretSource), SecretError> {
    let find = |slug: Option<&str>| secrets.find(workspace.id(), level, name, slug);
    find(None).or_else(|error| {
        let slugs = workspace.environment_slugs().unwrap_or_default();
        let mut in_dotenv = slugs
            .iter()
            .filter(|slug| secrets.dotenv_has(name, Some(slug)));
        in_dotenv
            .find_map(|slug| find(Some(slug)).ok())
            .ok_or(error)
    })
}

fn value(name: &str) -> Result<String, Failure> {
    let typed = prompt::hidden(&format!("Value of {}", visible(name)))?;
    match typed
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n'])
    {
        "" => Err(Failure::usage("the value is empty, so nothing was changed")),
        value => Ok(value.to_owned()),
    }
}

fn list(workspace: &Workspace, secrets: &Secrets) {
    let declared = declared_secrets(workspace);
    if declared.is_empty() {
        note!("No secrets. Add one with `echolot secret set NAME`.");
    }
    let widest =
        |width: fn(&(Level, String)) -> usize| declared.iter().map(width).max().unwrap_or(0);
    let names = widest(|(_, name)| name.chars().count());
    let levels = widest(|(level, _)| level.to_string().chars().count());
    let mut no_keyring = None;
    for (level, name) in &declared {
        let source = match find_anywhere(workspace, secrets, level, name) {
            Ok((_, SecretSource::Variable(variable))) => format!("from {variable}"),
            Ok((_, SecretSource::DotEnv)) => "from .env".to_owned(),
            Ok(_) => "in the keyring".to_owned(),
            Err(error) => {
                if let SecretError::Missing { keyring, .. } = error {
                    no_keyring = no_keyring.or(keyring);
                }
                format!(
                    "no value; set it, or export {}",
                    variable_for(name, level.environment())
                )
            }
        };
        out!(
            "{}",
            visible(&format!(
                "{name:names$}  {:levels$}  {source}",
                level.to_string()
            ))
        );
    }
    if let Some(reason) = no_keyring {
        note!(
            "Values can come only from process variables and .env: {}.",
            visible(&reason)
        );
    }
}

fn remove(
    workspace: &Workspace,
    secrets: &Secrets,
    level: &Level,
    name: &str,
) -> Result<(), Failure> {
    let owner = level.owner()?;
    let variables = workspace.draft().variables(&owner)?;
    let declared = variables.iter().any(|old| old.name == name && old.secret);
    let removed = secrets.remove(workspace.id(), level, name);
    if !declared && removed != Ok(true) {
        return Err(Failure::usage(format!(
            "there is no secret `{name}` ({level}); see `echolot secret list`"
        )));
    }
    if declared {
        workspace.edit(format!("Remove the secret {name}"), |draft| {
            draft.remove_variable(&owner, name)
        })?;
    }
    note!(
        "{}",
        visible(&format!("Removed the secret `{name}` ({level})."))
    );
    if let Err(error) = removed {
        note!(
            "{} a stored value may remain: {}",
            paint(WARN, "warning:"),
            visible(&error.to_string())
        );
    }
    Ok(())
}
