//! `echolot run`.

mod newman;
pub mod preview;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use echolot_agent::LastRun;
use echolot_core::run::{Data, Filter, Report, Run, Step, requests_in};
use echolot_core::workspace::Workspace;

use super::import::{CollectionArgs, Opened};
use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::{finish_history, not_stored, warning};
use crate::failure::Failure;
use crate::filter_args::FilterArgs;
use crate::given_variables::VariableArgs;
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::prompt::is_interactive;
use crate::report_files::{ReportArgs, Reports};
use crate::run_view::{Detail, RunView};

/// Send a workspace's requests in order and run their checks
#[derive(clap::Args)]
pub struct Args {
    /// The workspace, a folder or request in it, a Postman or Bruno collection, or a .http file
    #[arg(value_name = "WORKSPACE", conflicts_with = "workspace")]
    place: Option<PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    collection: CollectionArgs,
    /// Run only this folder or request; may be repeated
    #[arg(long, value_name = "PATH")]
    folder: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    variables: VariableArgs,
    /// Print what would go where, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before changing a protected environment, or sending all requests of an imported spec
    #[arg(short, long)]
    yes: bool,
    /// How many sibling folders run side by side, each with its own captures and cookies
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=128))]
    jobs: u16,
    /// A CSV or JSON file: one iteration for each row
    #[arg(short, long, alias = "iteration-data", value_name = "FILE")]
    data: Option<PathBuf>,
    /// How often to go through the requests [default: once, or once for each row]
    #[arg(short = 'n', long, alias = "iteration-count", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    iterations: Option<u32>,
    /// Milliseconds to wait between two sends
    #[arg(
        long,
        visible_alias = "delay-request",
        value_name = "MS",
        default_value_t = 0
    )]
    delay: u32,
    /// How often to send a request again that failed; not one that changes things and got an answer
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    retries: u32,
    /// How many iterations run at once, each with its own variables and cookies
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "save_captures", value_parser = clap::value_parser!(u16).range(1..=128))]
    concurrency: u16,
    #[command(flatten)]
    reports: ReportArgs,
    /// Stop at the first request that fails
    #[arg(long)]
    bail: bool,
    /// Pass a request without checks even if its status is 400 or more, or it has GraphQL errors
    #[arg(long)]
    allow_http_errors: bool,
    /// Make setTimeout and setInterval in scripts wait; always so for a Postman collection
    #[arg(long)]
    real_timers: bool,
    /// Store captured values in the workspace, and secret ones in the keyring
    #[arg(long)]
    save_captures: bool,
    /// Show the address and the start of the response for every request
    #[arg(short, long)]
    verbose: bool,
    /// Seconds to listen to a stream or socket that has no `stream-limit`; 0 is to its end [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = crate::engine_args::seconds)]
    listen: Option<f64>,
    /// Print no colours
    #[arg(long)]
    no_color: bool,
    #[command(flatten)]
    network: NetworkArgs,
    #[command(flatten)]
    newman: newman::NewmanArgs,
}

pub async fn run(mut args: Args) -> Result<ExitCode, Failure> {
    if args.no_color || args.newman.color == "off" {
        anstream::ColorChoice::Never.write_global();
    } else if args.newman.color == "on" {
        anstream::ColorChoice::Always.write_global();
    }
    args.collection.env_file.extend(args.newman.globals.take());
    // A name that is no file may be that of a folder or request, as for `send`.
    let is_item = |place: &mut PathBuf| {
        !place.exists()
            && Workspace::find(".").is_ok_and(|it| it.locate(&place.to_string_lossy()).is_ok())
    };
    let item = args.place.take_if(is_item);
    (args.folder).extend(item.map(|it| it.to_string_lossy().into_owned()));
    if args.dry_run {
        return send_all(args, std::future::pending(), &mut Reports::default()).await;
    }
    let signal = crate::interrupt::listen()?;
    // For a collection, the environment is a file too.
    let environment = args.engine.environment.as_ref().map(PathBuf::from);
    let inputs = [&args.place, &args.data, &args.engine.secrets, &environment];
    let inputs = inputs
        .into_iter()
        .flatten()
        .chain(&args.collection.env_file);
    let mut reports = args.reports.create(&inputs.collect::<Vec<_>>())?;
    let outcome = send_all(args, signal, &mut reports).await;
    reports.write_failure(&outcome);
    outcome
}

async fn send_all(
    args: Args,
    signal: impl Future<Output = u8> + Send,
    reports: &mut Reports,
) -> Result<ExitCode, Failure> {
    let place = args.place.clone().or(args.workspace.workspace);
    let Opened {
        workspace,
        builder,
        collection,
    } = args.collection.open(place.as_deref(), &args.engine)?;
    let mut selected = args.folder;
    if let Some(place) = args.place.filter(|_| collection.is_none()) {
        let part = part_at(&workspace, &place)?;
        selected.extend(part.filter(|_| selected.is_empty()));
    }
    let requests = requests_in(&workspace, &selected).map_err(failure)?;
    if requests.is_empty() && collection.is_some() {
        return Err(Failure::failed(
            "this file has no request to run; an environment goes after its collection, with --env-file",
        ));
    }
    let filter = Filter::from(args.filter);
    let count = requests.len();
    let requests = filter.apply(&workspace, requests).map_err(failure)?;
    if requests.is_empty() && count > 0 {
        return Err(Failure::failed(format!(
            "--tag, --exclude, --exclude-tag and --method leave none of the {count} requests to run"
        )));
    }
    let mut network = args.network.options();
    network.listen = args.listen.unwrap_or(network.listen);
    network.ignore_redirects = args.newman.ignore_redirects;
    let engine = builder.network(network).build()?;
    let given = args.newman.set_variables(&engine)?;
    let variables = args.variables.values(&engine, &requests, None)?;
    let redactor = engine.redactor();

    let may_ask = !args.yes && is_interactive();
    let is_whole = selected.is_empty() && filter.tags.is_empty();
    let imported = preview::imported(
        &workspace,
        if may_ask && is_whole { &requests } else { &[] },
    );
    let mut run = Run::new(&engine, requests)
        .jobs(args.jobs.into())
        .delay(Duration::from_millis(args.delay.into()))
        .retries(args.retries)
        .concurrency(args.concurrency.into())
        .real_timers(args.real_timers || collection.is_some())
        .stop_on_failure(args.bail)
        .allow_unused_names(collection.is_some())
        .allow_http_errors(args.allow_http_errors || collection.is_some());
    if let Some(path) = &args.data {
        run = run.data(Data::read(path).map_err(Failure::usage)?);
    }
    if let Some(iterations) = args.iterations {
        run = run.iterations(iterations as usize);
    }
    run = (variables.into_iter()).fold(run, |run, (name, value)| run.variable(name, value));
    if args.dry_run {
        return preview::dry_run(&run, args.data.is_some()).await;
    }
    let mut signal = std::pin::pin!(signal);
    if may_ask && (!imported.is_empty() || engine.environment()?.is_some_and(|it| it.protected)) {
        tokio::select! {
            code = &mut signal => return Ok(code.into()),
            may_start = preview::may_start(&run, &imported) => if !may_start? {
                note!("Nothing was sent.");
                reports.write(&Report::not_run("nothing was sent"))?;
                return Ok(ExitCode::FAILURE);
            },
        }
    }
    let detail = Detail {
        verbose: args.verbose,
        silent: args.newman.silent,
        ascii: args.newman.disable_unicode,
    };
    let (mut view, mut signal_code) = (RunView::new(&engine, &run, reports, detail)?, None);
    let interrupt = async { signal_code = Some(signal.await) };
    let mut last_run = LastRun::default();
    let report = |step: Step| {
        last_run.add(&step);
        view.step(&step);
    };
    let totals = run.start_until(interrupt, report).await?;
    let mut unstored = None;
    for captured in engine
        .held()
        .iter()
        .filter(|it| args.save_captures && !given.contains(it))
    {
        if let Err(error) = engine.store(captured).await {
            let problem = not_stored(redactor, captured, error);
            note!("{}", warning(redactor, &problem));
            unstored.get_or_insert(problem);
        }
    }
    let stored = unstored.is_none();
    let reported = view.finish(&totals, reports, unstored);
    if collection.is_none() {
        // A home that cannot be written is reported by the history.
        let _ = last_run.keep(&open_home()?, &workspace);
    }

    engine.close_mcp().await;
    finish_history(&engine);
    reported?;
    let verdict = u8::from(!((totals.is_success() || args.newman.suppress_exit_code) && stored));
    Ok(signal_code.unwrap_or(verdict).into())
}

/// The folder or request that `place` is, where that lies among the workspace's requests. Any other
/// path in it only leads to the workspace, and must not start a run of everything in it.
fn part_at(workspace: &Workspace, place: &Path) -> Result<Option<String>, Failure> {
    let real = std::fs::canonicalize(place)?;
    let inside = workspace.relative(&real).unwrap_or_default();
    if inside.starts_with("requests/") {
        return Ok(Some(inside));
    }
    let is_whole = ["", "requests", "workspace.toml"].contains(&&*inside);
    if !is_whole && place != Path::new(".") {
        return Err(Failure::usage(format!(
            "{} is no workspace, folder of requests, request or Postman collection; a data file goes after --data, and a flow after `flow run`",
            place.display()
        )));
    }
    Ok(None)
}
