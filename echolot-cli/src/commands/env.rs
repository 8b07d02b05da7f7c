//! `echolot env`.

use std::process::ExitCode;

use echolot_core::secret::is_credential;
use echolot_core::workspace::{Draft, Environment, Owner, Variable, Workspace, WorkspaceError};

use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::output::{BAD, WARN, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_home};

/// List, make, change and choose environments
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    place: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the environments, or the variables of one
    List {
        /// The environment's slug or name
        environment: Option<String>,
    },
    /// Make an environment
    New {
        /// Its display name
        name: String,
        /// Its variables
        #[arg(value_name = "NAME=VALUE")]
        variables: Vec<String>,
        /// Make `run` ask before it changes it, and agents before every send
        #[arg(long)]
        protected: bool,
    },
    /// Set plain variables; for secrets, see `echolot secret set`
    Set {
        /// The environment's slug or name
        environment: String,
        /// The variables, or one name and its value
        #[arg(
            value_name = "NAME=VALUE",
            required = true,
            allow_negative_numbers = true
        )]
        variables: Vec<String>,
    },
    /// Remove variables
    Unset {
        /// The environment's slug or name
        environment: String,
        /// The variables' names
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Choose the environment that commands use without --env
    Use {
        /// The environment's slug or name
        #[arg(required_unless_present = "none")]
        environment: Option<String>,
        /// Choose none
        #[arg(long, conflicts_with = "environment")]
        none: bool,
    },
    /// Name the environment for everyone who has chosen none, in workspace.toml
    Default {
        /// The environment's slug or name
        #[arg(required_unless_present = "none")]
        environment: Option<String>,
        /// Name none
        #[arg(long, conflicts_with = "environment")]
        none: bool,
    },
    /// Make `run` ask before it changes an environment, and agents before every send in it
    Protect {
        /// The environment's slug or name
        environment: String,
        /// Take the protection away
        #[arg(long)]
        off: bool,
    },
    /// Move an environment to the trash
    Trash {
        /// The environment's slug or name
        environment: String,
    },
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.place.open()?;
    let slug_of = |name: &str| {
        workspace
            .environment(name)
            .map(|it| it.slug.clone())
            .map_err(failure)
    };
    let done = match args.action.unwrap_or(Action::List { environment: None }) {
        Action::List { environment: None } => return list(&workspace),
        Action::List {
            environment: Some(name),
        } => {
            for variable in &workspace.environment(&name).map_err(failure)?.variables {
                out!("{}", visible(&variable.to_string()));
            }
            return Ok(ExitCode::SUCCESS);
        }
        Action::New {
            name,
            variables,
            protected,
        } => {
            let variables = assignments(&variables)?;
            let made = workspace.edit("Make an environment", |draft| {
                let mut environment = Environment::new(name);
                environment.protected = protected;
                let slug = draft.create_environment(&environment)?;
                let owner = Owner::Environment(slug.clone());
                variables
                    .into_iter()
                    .try_for_each(|variable| draft.set_variable(&owner, variable))?;
                Ok(slug)
            });
            format!("Made the environment {}", made.map_err(failure)?)
        }
        Action::Set {
            environment,
            variables,
        } => {
            let (slug, variables) = (slug_of(&environment)?, assignments(&variables)?);
            let names = variables
                .iter()
                .map(|it| it.name.as_str())
                .collect::<Vec<_>>()
                .join(", ");
            let owner = Owner::Environment(slug.clone());
            let set = workspace.edit("Set variables", |draft| {
                variables
                    .into_iter()
                    .try_for_each(|variable| draft.set_variable(&owner, variable))
            });
            set.map(|()| format!("Set {names} in {slug}"))
                .map_err(failure)?
        }
        Action::Unset { environment, names } => {
            let owner = Owner::Environment(slug_of(&environment)?);
            let removed = workspace.edit("Remove variables", |draft| {
                names
                    .iter()
                    .try_for_each(|name| draft.remove_variable(&owner, name))
            });
            removed
                .map(|()| format!("Removed {}", names.join(", ")))
                .map_err(failure)?
        }
        Action::Use { environment, .. } => {
            let slug = environment.as_deref().map(slug_of).transpose()?;
            open_home()?.set_active_environment(&workspace, slug.as_deref())?;
            match (slug, &workspace.manifest()?.default_environment) {
                (Some(slug), _) => format!("Using {slug}"),
                (None, Some(default)) => format!("Using the workspace's default, {default}"),
                (None, None) => "Using no environment".to_owned(),
            }
        }
        Action::Default { environment, .. } => {
            let slug = environment.as_deref().map(slug_of).transpose()?;
            workspace.edit("Name the default environment", |draft| {
                set_default(draft, slug.clone())
            })?;
            format!(
                "The default is {}",
                slug.as_deref().unwrap_or("no environment")
            )
        }
        Action::Protect { environment, off } => {
            let saved = workspace.edit("Change an environment's protection", |draft| {
                let mut environment = draft.environment(&environment)?;
                environment.protected = !off;
                draft.save_environment(&environment)
            });
            format!(
                "{} is {}protected",
                saved.map_err(failure)?,
                if off { "not " } else { "" }
            )
        }
        Action::Trash { environment } => {
            let (slug, home) = (slug_of(&environment)?, open_home()?);
            let file = workspace.edit("Delete an environment", |draft| {
                if workspace
                    .default_environment()
                    .is_ok_and(|it| it.as_ref() == Some(&slug))
                {
                    set_default(draft, None)?;
                }
                draft.trash_environment(&slug)
            })?;
            if home.active_environment(&workspace)? == Some(slug) {
                home.set_active_environment(&workspace, None)?;
            }
            format!("Moved to the trash; `echolot item restore {file}` brings it back")
        }
    };
    out!("{}", visible(&done));
    Ok(ExitCode::SUCCESS)
}

fn set_default(draft: &mut Draft, slug: Option<String>) -> Result<(), WorkspaceError> {
    let mut manifest = draft.manifest()?;
    manifest.default_environment = slug;
    draft.save_manifest(&manifest)
}

fn list(workspace: &Workspace) -> Result<ExitCode, Failure> {
    // A choice that names no environment marks none, and the list shows which there are.
    let active = EngineArgs::default()
        .environment(workspace, &open_home()?)
        .unwrap_or_default();
    let default = workspace.default_environment().unwrap_or_default();
    let slugs = workspace.environment_slugs()?;
    if slugs.is_empty() {
        note!("No environments yet. Make one with `echolot env new NAME`.");
    }
    let width = slugs.iter().map(String::len).max().unwrap_or(0);
    let mut problems: Vec<WorkspaceError> = Vec::new();
    for slug in &slugs {
        let mark = if active.as_ref() == Some(slug) {
            '*'
        } else {
            ' '
        };
        match workspace.environment(slug) {
            Ok(it) => {
                let protected = if it.protected { " (protected)" } else { "" };
                let default = if default.as_ref() == Some(slug) {
                    " (default)"
                } else {
                    ""
                };
                out!(
                    "{mark} {:width$}  {}{protected}{default}",
                    visible(slug),
                    visible(&it.name)
                );
            }
            Err(error) => problems.push(error),
        }
    }
    for problem in &problems {
        note!(
            "{} {}",
            paint(BAD, "broken:"),
            visible(&problem.to_string())
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// `a=1 b=2`, or `a 1`.
fn assignments(words: &[String]) -> Result<Vec<Variable>, Failure> {
    let variables = match words {
        [name, value] if !name.contains('=') => vec![Variable::new(name, value)],
        _ => {
            let pairs = words.iter().map(|word| word.split_once('='));
            let variables = pairs.map(|pair| pair.map(|(name, value)| Variable::new(name, value)));
            let variables = variables.collect::<Option<_>>();
            variables.ok_or_else(|| Failure::usage("give each variable as NAME=VALUE"))?
        }
    };
    let holds_one = |it: &&Variable| is_credential(&it.name, &it.value);
    for Variable { name, .. } in variables.iter().filter(holds_one) {
        let (label, name) = (paint(WARN, "warning:"), visible(name));
        note!(
            "{label} `{name}` looks like a credential; `echolot secret set {name}` keeps it out of files"
        );
    }
    Ok(variables)
}
