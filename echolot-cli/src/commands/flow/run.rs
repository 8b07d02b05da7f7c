//! `echolot flow run`.

use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use echolot_agent::Session;
use echolot_core::flow::{BlockRun, Ending, FlowError, Limits, Plan, Records, Run};
use echolot_core::run::Report;
use echolot_core::workspace::Workspace;
use serde_json::value::RawValue;

use super::person::Lines;
use crate::ask::{Terminal, terminated};
use crate::edit_args::assignment;
use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::mark;
use crate::failure::Failure;
use crate::output::{BAD, DIM, GOOD, line, many_notes, paint, visible};
use crate::place::{failure, open_home};
use crate::prompt::is_interactive;
use crate::report_files::{ReportArgs, Reports};
use crate::session_args::session_failure;
use crate::turn_view::print_exact;

/// Run a flow, and print its output as JSON
#[derive(clap::Args)]
pub struct Args {
    /// The flow, by slug or name
    flow: String,
    /// A value for one of the flow's inputs
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = assignment)]
    inputs: Vec<(String, String)>,
    /// Print the record of the run, with the output, as JSON, and no progress
    #[arg(long)]
    json: bool,
    /// Ask nothing: blocks that need a person fail
    #[arg(long)]
    no_input: bool,
    /// How often blocks may run in all
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().block_runs)]
    max_block_runs: usize,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    reports: ReportArgs,
    #[command(flatten)]
    network: NetworkArgs,
}

pub async fn run(workspace: Workspace, args: Args) -> Result<ExitCode, Failure> {
    let mut reports = args.reports.create(&Vec::from_iter(&args.engine.secrets))?;
    if args.json && reports.on_stdout.is_some() {
        return Err(Failure::usage(
            "--json and the report would both go to stdout; give the report an --out",
        ));
    }
    let outcome = run_flow(workspace, args, &mut reports).await;
    reports.write_failure(&outcome);
    outcome
}

async fn run_flow(
    workspace: Workspace,
    args: Args,
    reports: &mut Reports,
) -> Result<ExitCode, Failure> {
    let plan = Plan::load(&workspace, &args.flow).map_err(failure)?;
    plan.runnable()?;
    super::note_problems(&plan);
    let (home, engine) = (
        open_home()?,
        args.engine
            .builder(workspace.clone())?
            .network(args.network.options()),
    );
    // Only a Tool block needs a session, with its agent rules.
    let mut run = if plan.calls_tools() {
        let builder = Session::builder(workspace).engine(|_| engine).home(home);
        let builder = if is_interactive() && !args.no_input {
            builder.approver(Terminal::Alone)
        } else {
            builder
        };
        let session = builder.build().map_err(session_failure)?;
        session.flow_run(session.engine(), &plan)?
    } else {
        Run::new(&engine.build()?, &plan).records(Records::open(&home, &workspace))
    };
    run = args
        .inputs
        .iter()
        .fold(run, |run, (name, value)| run.input(name, value));
    let mut limits = Limits::default();
    limits.block_runs = args.max_block_runs;
    run = run.limits(limits);
    if !args.no_input {
        run = run.person(Some(Arc::new(Lines::default())));
    }
    if !args.json {
        let notes = Mutex::new(many_notes());
        run = run.progress(move |block| {
            if let Ok(mut notes) = notes.lock() {
                line(&mut *notes, format_args!("{}", progress(block)));
            }
        });
    }
    let finished = tokio::select! {
        biased;
        () = terminated() => return Err(Failure::failed("stopped")),
        finished = run.start() => finished,
    };
    let finished = finished.map_err(|error| match error {
        FlowError::Input(_) => Failure::usage(error),
        error => Failure::failed(error),
    })?;
    let (record, passed) = (&finished.record, finished.record.ending == Ending::Passed);
    if args.json {
        #[derive(serde::Serialize)]
        struct Printed<'a> {
            #[serde(flatten)]
            record: &'a echolot_core::flow::Record,
            output: Option<Box<RawValue>>,
        }
        let output = finished
            .output
            .clone()
            .map(RawValue::from_string)
            .transpose()?;
        print_exact(serde_json::to_string_pretty(&Printed { record, output })?);
    } else {
        record
            .failure
            .iter()
            .for_each(|failure| note!("\n{}", visible(&failure.to_string())));
        for warning in &record.warnings {
            note!("warning: {}", visible(warning));
        }
        note!(
            "{}",
            paint(if passed { GOOD } else { BAD }, visible(&record.headline()))
        );
        let output = finished
            .output
            .iter()
            .filter(|_| reports.on_stdout.is_none());
        output.for_each(print_exact);
    }
    reports.write(&Report::of_flow(record))?;
    Ok(if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn progress(run: &BlockRun) -> String {
    let said = format!("{}  {}", run.block, run.summary).replace('\n', " ");
    let mut text = format!("{} {}", mark(run.ok), visible(said.trim_end()));
    if run.ms > 0 {
        text += &format!("  {}", paint(DIM, format_args!("{} ms", run.ms)));
    }
    for line in run.text.lines() {
        text.extend(["\n    ", &*visible(line)]);
    }
    text
}
