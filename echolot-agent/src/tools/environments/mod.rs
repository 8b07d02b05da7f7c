//! The `environments` toolset.

use std::fmt::Write;

use echolot_core::hint::Hint;
use echolot_core::tool::{AnyTool, Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Environment, Owner, Variable, WorkspaceError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::saved::View;
use super::variables::VariableEdit;

/// How many variables of each environment a list of all of them shows.
const PREVIEWED: usize = 12;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![ListEnvironments.into(), SaveEnvironment.into()]
}

struct ListEnvironments;

#[derive(Deserialize, JsonSchema)]
struct ListArgs {
    /// Only this one, in full
    name: Option<String>,
}

impl Tool for ListEnvironments {
    const NAME: &str = "list_environments";
    const DESCRIPTION: &str = "Lists environments and their variables.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = ListArgs;

    async fn call(&self, args: ListArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, view) = (context.workspace(), View(context.engine().redactor()));
        let active = context.engine().environment().ok().flatten();
        let (slugs, most) = match args.name.filter(|name| !name.is_empty()) {
            Some(name) => (vec![workspace.environment(&name)?.slug.clone()], usize::MAX),
            None => (workspace.environment_slugs()?, PREVIEWED),
        };
        let mut text = String::new();
        for slug in slugs {
            let environment = match workspace.environment(&slug) {
                Ok(environment) => environment,
                Err(error) => {
                    writeln!(text, "{slug} is broken: {error}")?;
                    continue;
                }
            };
            let active = if active.as_ref().is_some_and(|it| it.slug == slug) {
                " (active)"
            } else {
                ""
            };
            let protected = if environment.protected {
                " (protected)"
            } else {
                ""
            };
            writeln!(text, "{slug} \"{}\"{active}{protected}", environment.name)?;
            for variable in environment.variables.iter().take(most) {
                writeln!(text, "  {}", view.variable(variable))?;
            }
            if environment.variables.len() > most {
                writeln!(
                    text,
                    "  [{} more: give its name]",
                    environment.variables.len() - most
                )?;
            }
        }
        Ok(if text.is_empty() {
            "There are no environments yet."
        } else {
            text.trim_end()
        }
        .into())
    }
}

struct SaveEnvironment;

#[derive(Deserialize, JsonSchema)]
struct SaveArgs {
    /// New or existing
    name: String,
    /// {name, value} or {name, secret: true}; others stay
    #[schemars(extend("brief" = true))]
    #[serde(default)]
    variables: Vec<Variable>,
    /// Names
    #[serde(default)]
    remove: Vec<String>,
    /// Every send in it asks
    protected: Option<bool>,
}

impl Tool for SaveEnvironment {
    const NAME: &str = "save_environment";
    const DESCRIPTION: &str = "Makes or changes an environment. Declare a credential as secret; the user gives its value.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = SaveArgs;

    async fn call(&self, args: SaveArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut draft = context.workspace().draft();
        let (done, mut environment) = match draft.environment(&args.name) {
            Err(WorkspaceError::NotFound { .. }) => ("Created", Environment::new(args.name.trim())),
            found => ("Saved", found?),
        };
        environment.protected = args.protected.unwrap_or(environment.protected);
        let slug = draft.save_environment(&environment)?;
        let edit = VariableEdit {
            owner: Owner::Environment(slug.clone()),
            set: args.variables,
            remove: args.remove,
        };
        let advice = edit
            .apply(
                context.engine(),
                draft,
                format!("Save the environment {slug}"),
            )
            .await?;
        let choose = match Hint::AdoptEnvironment(&slug).to_string() {
            how if done == "Created" && !how.is_empty() => format!(" The user chooses it{how}."),
            _ => String::new(),
        };
        Ok(format!("{done} the environment {slug}.{advice}{choose}").into())
    }
}
