//! `echolot spec test`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use echolot_core::run::Report;
use echolot_core::secret::variable_for;
use echolot_core::send::Engine;
use echolot_core::spec::Spec;
use echolot_core::spec_test::{Results, Saved, SpecTest, SpecTestError, Waivers};
use echolot_core::workspace::{Pair, Workspace, WorkspaceError, decode_text};
use indicatif::{ProgressBar, ProgressStyle};

use crate::engine_args::{EngineArgs, NetworkArgs, existing};
use crate::exchange_view::{mark, safe};
use crate::failure::Failure;
use crate::output::{BOLD, DIM, paint, visible};
use crate::place::{WorkspaceArgs, failure};
use crate::report_files::{ReportArgs, Reports};

/// So many operations are named for one reason why they were not tested.
const NAMED: usize = 6;

#[derive(clap::Args)]
#[command(mut_arg("timeout", |it| it.default_value("5").help("Seconds for each request; an operation that takes longer is noted and left")))]
pub struct Args {
    /// A file, or the name of one in the workspace's specs/
    spec: String,
    /// The API's address [default: that of the spec's requests in the workspace, else the spec's server]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    #[command(flatten)]
    engine: EngineArgs,
    /// A header for every request; may be repeated
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = crate::edit_args::header)]
    header: Vec<Pair>,
    /// Gives the same inputs as the test that printed it [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Also send POST, PUT, PATCH and DELETE, to create resources and to change and delete those
    #[arg(long)]
    all_methods: bool,
    /// Also change and delete what the test did not create; for a server that you can throw away
    #[arg(long, requires = "all_methods")]
    change_existing: bool,
    /// The same for this operation alone, named as for --operation; may be repeated
    #[arg(long, value_name = "NAME", requires = "all_methods")]
    allow_change: Vec<String>,
    /// Test a protected environment
    #[arg(long)]
    allow_protected: bool,
    /// Test only operations with this tag; may be repeated
    #[arg(long)]
    tag: Vec<String>,
    /// Test only this operation: "GET /pets/{id}", a path or an operationId, with * for any text; may be repeated
    #[arg(long, value_name = "NAME")]
    operation: Vec<String>,
    /// Never send this operation, or those with this tag; may be repeated
    #[arg(long, value_name = "NAME")]
    exclude: Vec<String>,
    /// The most requests in a second
    #[arg(long, value_name = "N", value_parser = rate)]
    rate: Option<f64>,
    /// The most requests in all [default: 1000 for each operation]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_requests: Option<u32>,
    /// Random inputs for each operation, after the systematic ones
    #[arg(long, value_name = "N", default_value_t = SpecTest::RANDOM_INPUTS)]
    random: usize,
    /// A TOML file of known findings, which then do not fail the test
    #[arg(long, value_name = "FILE", value_parser = existing)]
    waivers: Option<String>,
    /// Keep each finding as a request with checks in this folder of the workspace
    #[arg(long, value_name = "FOLDER")]
    save: Option<String>,
    #[command(flatten)]
    reports: ReportArgs,
    #[command(flatten)]
    network: NetworkArgs,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.trim_end_matches("/s").parse().ok();
    rate.filter(|it| *it >= 0.01)
        .ok_or("expected a number of requests in a second, such as 10 or 0.5")
}

pub async fn run(args: Args, place: &WorkspaceArgs) -> Result<ExitCode, Failure> {
    let signal = crate::interrupt::listen()?;
    let inputs = [Some(&args.spec), args.waivers.as_ref()]
        .into_iter()
        .flatten();
    let inputs: Vec<PathBuf> = inputs
        .map(PathBuf::from)
        .chain(args.engine.secrets.clone())
        .collect();
    let mut reports = args.reports.create(&inputs.iter().collect::<Vec<_>>())?;
    let outcome = test(args, place, signal, &mut reports).await;
    if let Err(failure) = &outcome
        && let Err(unwritten) = reports.write(&Report::not_run(failure.to_string()))
    {
        unwritten.report();
    }
    outcome
}

async fn test(
    args: Args,
    place: &WorkspaceArgs,
    signal: impl Future<Output = u8> + Send,
    reports: &mut Reports,
) -> Result<ExitCode, Failure> {
    let spec = super::open(&args.spec, place)?.and_then(Spec::new);
    let spec = spec.map_err(super::failed)?;
    let workspace = match Workspace::find(place.workspace.as_deref().unwrap_or(Path::new("."))) {
        Err(WorkspaceError::NoWorkspace(_)) if place.workspace.is_none() && args.save.is_none() => {
            Workspace::none()
        }
        found => found.map_err(failure)?,
    };
    // A bad name must not cost the findings.
    if let Some(folder) = &args.save {
        workspace.draft().make_folders(folder).map_err(failure)?;
    }
    let network = args.network.options();
    let timeout = network.timeout;
    let engine = args.engine.builder(workspace)?.network(network).build()?;
    let mut test = SpecTest::new(&engine, spec)
        .headers(args.header)
        .all_methods(args.all_methods)
        .change_existing(args.change_existing)
        .allow_changes(args.allow_change)
        .allow_protected(args.allow_protected)
        .tags(args.tag)
        .operations(args.operation)
        .exclude(args.exclude)
        .rate(args.rate)
        .max_requests(args.max_requests.map(|it| it as usize))
        .random_inputs(args.random)
        .timeout(timeout);
    if let Some(url) = args.base_url {
        test = test.base_url(url);
    }
    if let Some(seed) = args.seed {
        test = test.seed(seed);
    }
    if let Some(file) = &args.waivers {
        let bytes =
            std::fs::read(file).map_err(|error| WorkspaceError::io(Path::new(file), error))?;
        let text = decode_text(Path::new(file), &bytes).map_err(Failure::usage)?;
        test = test.waivers(Waivers::parse(file, &text).map_err(Failure::usage)?);
    }

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} operations").ok();
    let style = style.filter(|_| std::io::stderr().is_terminal());
    let bar = style.map_or_else(ProgressBar::hidden, |it| ProgressBar::new(0).with_style(it));
    let mut signal_code = None;
    let interrupt = async { signal_code = Some(signal.await) };
    let progress = |done, count| {
        bar.set_length(count as u64);
        bar.set_position(done as u64);
    };
    let results = test.start_until(interrupt, progress).await;
    bar.finish_and_clear();
    let results = results.map_err(|error| refused(&engine, error))?;

    let folder = args.save.filter(|_| !results.findings.is_empty());
    let saved = folder
        .map(|folder| save(&engine, &results, &folder))
        .transpose();
    if reports.has_console {
        let text = console(&results, saved.as_ref().ok().and_then(Option::as_ref));
        match reports.on_stdout {
            Some(_) => note!("{text}"),
            None => out!("{text}"),
        }
    }
    if !reports.is_empty() {
        reports.write(&results.report(&engine)?)?;
    }
    saved?;
    Ok(signal_code
        .unwrap_or(u8::from(!results.is_success()))
        .into())
}

fn refused(engine: &Engine, error: SpecTestError) -> Failure {
    let hint = match error {
        SpecTestError::NoAddress => "; give it with --base-url",
        SpecTestError::Protected(_) => "; add --allow-protected to test it all the same",
        SpecTestError::OnlyUnsafe => "; add --all-methods to send them",
        SpecTestError::NoOperations => "",
        SpecTestError::Workspace(error) => return failure(error),
        _ => return Failure::failed(safe(engine.redactor(), error)),
    };
    Failure::usage(format!("{error}{hint}"))
}

fn save(engine: &Engine, results: &Results, folder: &str) -> Result<Saved, Failure> {
    let mut draft = engine.workspace().draft();
    let saved = results.save(&mut draft, folder).map_err(failure)?;
    let changes = draft.finish("Save the findings of a spec test");
    engine
        .workspace()
        .apply(&changes.map_err(failure)?)
        .map_err(failure)?;
    Ok(saved)
}

fn console(results: &Results, saved: Option<&Saved>) -> String {
    let mut lines = Vec::new();
    for group in results.groups() {
        let finding = &results.findings[group[0]];
        let (operation, kind) = (visible(&finding.operation), finding.kind);
        lines.push(format!(
            "{} {}  {}",
            mark(false),
            paint(BOLD, operation),
            paint(DIM, kind)
        ));
        let others: Vec<&str> = group[1..]
            .iter()
            .map(|it| &*results.findings[*it].operation)
            .collect();
        let others = (!others.is_empty())
            .then(|| format!("the same in {}", Results::some_of(&others, 2 * NAMED)));
        let path = saved.map(|it| format!("saved as {}", it.requests[group[0]]));
        let details = [finding.message.clone()]
            .into_iter()
            .chain(others)
            .chain(finding.details());
        lines.extend(
            details
                .chain(path)
                .map(|line| format!("    {}", visible(&line))),
        );
        lines.push(String::new());
    }
    for (reason, operations) in results.gaps() {
        let mut line = format!("{reason}: {}", Results::some_of(&operations, NAMED));
        if reason.contains("safe methods") {
            line += ". Add --all-methods to send them";
        } else if reason.contains("did not create") {
            line += ". --allow-change NAME sends one all the same";
        }
        lines.push(visible(&format!("{line}.")).into_owned());
    }
    let secrets = saved.into_iter().flat_map(|it| &it.secrets);
    let secrets =
        secrets.map(|name| {
            let variable = variable_for(name, None);
            format!("The saved requests need a secret: export {variable}, or put it in the keyring with `echolot secret set {name}`.")
        });
    let notes = results
        .notes
        .iter()
        .cloned()
        .chain(secrets)
        .chain(results.error.clone());
    lines.extend(notes.map(|note| visible(&note).into_owned()));
    lines.push(results.to_string());
    lines.join("\n")
}
