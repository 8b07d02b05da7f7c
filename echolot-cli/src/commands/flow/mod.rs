//! `echolot flow`.

mod person;
mod run;

use std::process::ExitCode;

use echolot_agent::gate::Trust;
use echolot_core::flow::{Flow, Offer, Plan, Records, Template};
use echolot_core::workspace::Workspace;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::output::{BAD, BOLD, DIM, WARN, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::turn_view::print_exact;

/// List, run, make and draw flows: automations of several steps
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the flows, with their errors and warnings
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    Run(Box<run::Args>),
    /// Make a flow from a template; without a name, list the templates
    New {
        /// Its display name
        name: Option<String>,
        /// The template
        #[arg(long, default_value = "empty")]
        template: String,
    },
    /// Draw a flow
    Show {
        /// The flow, by slug or name
        flow: String,
        /// Print a Mermaid flowchart
        #[arg(long)]
        mermaid: bool,
    },
    /// Show how the last run went
    Last {
        /// The flow, by slug or name [default: whichever ran last]
        flow: Option<String>,
        /// Print the whole record as JSON
        #[arg(long)]
        json: bool,
    },
    /// Offer a flow, as it is now, to agents as a tool
    Permit {
        /// The flow, by slug or name
        flow: String,
        /// Take the permission back
        #[arg(long)]
        revoke: bool,
    },
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let open = || args.workspace.open();
    match args.action {
        Action::List { json } => list(&open()?, json)?,
        Action::Run(run) => return run::run(open()?, *run).await,
        Action::New { name: None, .. } => {
            Template::all()
                .iter()
                .for_each(|template| out!("{:<21} {}", template.name, template.description));
        }
        Action::New {
            name: Some(name),
            template,
        } => new(&open()?, &name, &template)?,
        Action::Show { flow, mermaid } => {
            let workspace = open()?;
            let plan = Plan::load(&workspace, &flow).map_err(failure)?;
            let drawing = if mermaid {
                plan.flow().mermaid()
            } else {
                plan.flow().drawing()
            };
            out!("{}", visible(drawing.trim_end()));
            note_problems(&plan);
        }
        Action::Last { flow, json } => last(&open()?, flow.as_deref(), json)?,
        Action::Permit { flow, revoke } => permit(&open()?, &flow, revoke)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn note_problems(plan: &Plan) {
    for problem in plan.problems() {
        let label = if problem.is_error() {
            paint(BAD, "error:")
        } else {
            paint(WARN, "warning:")
        };
        note!("{label} {}", visible(&problem.to_string()));
    }
}

fn list(workspace: &Workspace, as_json: bool) -> Result<(), Failure> {
    let trust = Trust::open(&open_home()?, workspace);
    let (slugs, mut entries) = (Flow::slugs(workspace)?, Vec::new());
    let width = slugs
        .iter()
        .map(|slug| slug.chars().count())
        .max()
        .unwrap_or_default();
    for slug in &slugs {
        let plan = Plan::load(workspace, slug);
        let flow = plan
            .as_ref()
            .map(|plan| plan.flow().clone())
            .unwrap_or_default();
        let problems = |errors: bool| -> Vec<String> {
            match &plan {
                Ok(plan) => plan
                    .problems()
                    .iter()
                    .filter(|it| it.is_error() == errors)
                    .map(ToString::to_string)
                    .collect(),
                Err(error) => errors.then(|| error.to_string()).into_iter().collect(),
            }
        };
        let offered = plan.as_ref().map_or(Ok(false), |plan| trust.offers(plan))?;
        if as_json {
            let mut entry = json!({
                "slug": slug, "name": flow.name, "description": flow.description, "inputs": flow.inputs,
                "blockCount": flow.blocks.len(), "errors": problems(true), "warnings": problems(false),
            });
            let tool = flow.tool_name().filter(|_| offered).map(Value::from);
            for (key, value) in [
                ("schedule", flow.schedule),
                ("webhook", flow.webhook),
                ("tool", tool),
            ] {
                value.into_iter().for_each(|value| entry[key] = value);
            }
            entries.push(entry);
            continue;
        }
        let mut facts = vec![format!("{} blocks", flow.blocks.len())];
        facts.extend(
            flow.inputs
                .iter()
                .map(|input| format!("input {}", input.name)),
        );
        facts.extend(flow.tool_name().map(|tool| {
            if offered {
                format!("tool {tool}")
            } else {
                format!("not permitted for agents until `echolot flow permit {slug}`")
            }
        }));
        facts.extend(flow.schedule.map(|_| "schedule (not run)".into()));
        facts.extend(flow.webhook.map(|_| "webhook (not served)".into()));
        let facts = if plan.is_ok() {
            facts.join(", ")
        } else {
            String::new()
        };
        out!(
            "{:width$}  {}  {}",
            paint(BOLD, visible(slug)),
            visible(&flow.name),
            paint(DIM, visible(&facts))
        );
        problems(true)
            .iter()
            .for_each(|problem| out!("  {} {}", paint(BAD, "error:"), visible(problem)));
        problems(false)
            .iter()
            .for_each(|problem| out!("  {} {}", paint(WARN, "warning:"), visible(problem)));
    }
    if as_json {
        print_exact(serde_json::to_string_pretty(&entries)?);
    } else if slugs.is_empty() {
        note!("No flows. Make one with `echolot flow new`.");
    }
    Ok(())
}

fn new(workspace: &Workspace, name: &str, template: &str) -> Result<(), Failure> {
    let mut flow = Template::named(template)
        .map_err(failure)?
        .flow(name.trim())?;
    workspace
        .edit("Add a flow", |draft| flow.save(draft))
        .map_err(failure)?;
    out!("{}", flow.file());
    for problem in Plan::load(workspace, &flow.slug)?.problems() {
        note!(
            "{} {}",
            paint(WARN, "to do:"),
            visible(&problem.to_string())
        );
    }
    Ok(())
}

fn last(workspace: &Workspace, flow: Option<&str>, as_json: bool) -> Result<(), Failure> {
    let slug = flow
        .map(|flow| Flow::locate(workspace, flow))
        .transpose()
        .map_err(failure)?;
    let record = Records::open(&open_home()?, workspace).last(slug.as_deref())?;
    let record = record.ok_or_else(|| {
        Failure::failed("there is no run on record; start one with `echolot flow run`")
    })?;
    if as_json {
        print_exact(serde_json::to_string_pretty(&record)?)
    } else {
        out!("{}", visible(&record.to_string()))
    }
    Ok(())
}

fn permit(workspace: &Workspace, name: &str, revoke: bool) -> Result<(), Failure> {
    let (trust, plan) = (
        Trust::open(&open_home()?, workspace),
        Plan::load(workspace, name).map_err(failure)?,
    );
    if revoke {
        trust.revoke(plan.version())?;
        out!(
            "Agents need your approval to run {}.",
            visible(&plan.flow().slug)
        );
        return Ok(());
    }
    plan.runnable()?;
    workspace.edit("Offer a flow", |draft| {
        let mut flow = Flow::edit(draft, name)?;
        flow.mcp.get_or_insert_with(Offer::default);
        flow.save(draft)
    })?;
    let plan = Plan::load(workspace, name)?;
    trust.permit(plan.version())?;
    note!("{}", visible(&plan.flow().drawing()));
    let tool = plan.flow().tool_name().unwrap_or_default();
    out!(
        "Agents get this version as the tool {}, until the flow, its requests or its sub-flows change.",
        visible(&tool)
    );
    Ok(())
}
