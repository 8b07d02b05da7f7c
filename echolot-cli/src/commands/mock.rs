//! `echolot mock`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use echolot_agent::Session;
use echolot_agent::explain::{MockLog, local_model};
use echolot_core::mock::{Listen, LogEntry, Mock, MockServer, Site};
use echolot_core::spec::Spec;
use echolot_core::workspace::{Workspace, WorkspaceError};

use crate::failure::Failure;
use crate::output::{WARN, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::session_args::SessionArgs;

/// Serve a spec, a Postman collection or a saved mock until Ctrl-C
#[derive(clap::Args)]
pub struct Args {
    /// An OpenAPI file, a Postman collection, or a mock or spec of the workspace [default: list the saved mocks]
    mock: Option<String>,
    #[command(flatten)]
    place: WorkspaceArgs,
    /// The port, or 0 for any free one [default: the mock's, else 4010]
    #[arg(short, long)]
    port: Option<u16>,
    /// Let other machines reach it
    #[arg(long)]
    share: bool,
    /// Wait this long before each answer
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(..=60_000))]
    delay: Option<u64>,
    /// Answer this share of requests with a 500
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    failure_rate: Option<f64>,
    /// Answer requests that break the spec too
    #[arg(long)]
    no_validate: bool,
    /// Also check credentials, Accept and all body types, and refuse with the spec's own errors
    #[arg(long, conflicts_with = "no_validate")]
    strict: bool,
    /// Keep what clients create, so that it can be read, listed, changed and deleted
    #[arg(long)]
    remember: bool,
    /// A mock file whose routes and scenarios come first
    #[arg(long, value_name = "FILE")]
    routes: Option<PathBuf>,
    /// Serve nothing, but make a folder with a request for each of the mock's own routes
    #[arg(long, requires = "mock")]
    make_requests: bool,
    /// Serve nothing, but make the environment `Mock: NAME`, whose baseUrl is the mock's address
    #[arg(long, requires = "mock")]
    make_env: bool,
    /// Print no log
    #[arg(short, long)]
    quiet: bool,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|n| (0.0..=100.0).contains(n))
        .ok_or("give a number from 0 to 100")
}

/// A mock with the flags applied, and where it came from.
struct Loaded {
    mock: Mock,
    spec: Option<Spec>,
    /// The files that were read, besides those of the spec.
    files: Vec<PathBuf>,
}

fn load(args: &Args) -> Result<Loaded, Failure> {
    let mut loaded = match &args.mock {
        Some(name) => find(name, &args.place)?,
        None => Loaded {
            mock: Mock::new("routes"),
            spec: None,
            files: Vec::new(),
        },
    };
    let mock = &mut loaded.mock;
    if let Some(file) = &args.routes {
        if file.extension().is_some_and(|extension| extension == "js") {
            return Err(Failure::usage(
                "JavaScript routes are not supported; give a mock's .toml file",
            ));
        }
        let more = Mock::read(existing(file)?)?;
        mock.routes.splice(..0, more.routes);
        mock.scenarios.splice(..0, more.scenarios);
        mock.base_paths.extend(more.base_paths);
        mock.remember |= more.remember;
        mock.strict |= more.strict;
        loaded.files.push(file.clone());
    }
    mock.port = args.port.unwrap_or(mock.port);
    mock.delay = args.delay.unwrap_or(mock.delay);
    mock.failure_rate = args.failure_rate.unwrap_or(mock.failure_rate);
    mock.validate_requests = (mock.validate_requests || args.strict) && !args.no_validate;
    mock.strict |= args.strict;
    mock.remember |= args.remember;
    mock.share_on_network |= args.share;
    Ok(loaded)
}

/// Applies each edit of the files from now on, and says so.
fn follow_edits(server: &MockServer, started: &Mock, files: Vec<PathBuf>, args: Arc<Args>) {
    let address = (started.port, started.share_on_network);
    let reload = move || {
        let Loaded { mock, spec, .. } = load(&args)?;
        if (mock.port, mock.share_on_network) != address {
            note!(
                "{} a new port or sharing needs a restart",
                paint(WARN, "warning:")
            );
        }
        Ok::<_, Failure>(Site::new(&mock, spec)?)
    };
    server.reload_on_change(files, reload, |outcome| match outcome {
        Ok(()) => note!("Reloaded."),
        Err(problem) => note!(
            "{} the edit is not applied, and the mock answers as before: {}",
            paint(WARN, "warning:"),
            visible(problem)
        ),
    });
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    if args.mock.is_none() && args.routes.is_none() {
        return list(&args.place.open()?);
    }
    let args = Arc::new(args);
    let Loaded { mock, spec, files } = load(&args)?;
    if args.make_requests || args.make_env {
        return point_at(&mock, &args);
    }
    let site = Site::new(&mock, spec.clone())?;
    let endpoints = site.endpoints().count();

    let port = mock.port;
    let shared = mock.share_on_network;
    let server = MockServer::start(
        site,
        if shared {
            Listen::shared(port)
        } else {
            Listen::loopback(port)
        },
    )?;
    follow_edits(&server, &mock, files, args.clone());
    if let Some(problem) = spec.and_then(|spec| spec.document().broken_references()) {
        let warning = paint(WARN, "warning:");
        note!(
            "{warning} parts are not served or validated: {}",
            visible(&problem)
        );
    }
    for part in mock.unsupported() {
        note!(
            "{} not supported, and not served: {}",
            paint(WARN, "warning:"),
            visible(&part)
        );
    }
    let reach = if shared {
        ", shared on the network"
    } else {
        ""
    };
    let plural = if endpoints == 1 { "" } else { "s" };
    let line = format!(
        "Serving {} at {} ({endpoints} route{plural}{reach})",
        mock.name,
        server.url()
    );
    note!("{}. Ctrl-C stops it.", visible(&line));

    let mut seen = 0;
    let follow = async {
        loop {
            print(&server.log().next_after(seen).await, &mut seen);
            // Under load, one write for many lines.
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let keep = async {
        server.log().next_after(0).await;
        keep_log(&server, &mock, &args.place, true).await;
        std::future::pending().await
    };
    tokio::select! {
        () = follow, if !args.quiet => {}
        () = keep => {}
        stopped = tokio::signal::ctrl_c() => stopped?,
    }
    if !args.quiet {
        print(&server.log().after(seen), &mut seen);
    }
    keep_log(&server, &mock, &args.place, false).await;
    Ok(ExitCode::SUCCESS)
}

fn point_at(mock: &Mock, args: &Args) -> Result<ExitCode, Failure> {
    let workspace = args.place.open()?;
    let (mut draft, mut made) = (workspace.draft(), Vec::new());
    if args.make_requests {
        let requests = mock.add_requests(&mut draft)?;
        made.extend(
            requests
                .iter()
                .map(|path| format!("Made the request {path}")),
        );
    }
    if args.make_env {
        let slug = mock.add_environment(&mut draft)?;
        made.push(format!("The environment {slug} points at the mock"));
    }
    workspace.apply(&draft.finish(format!("Point at the mock {}", mock.name))?)?;
    out!("{}", visible(&made.join("\n")));
    Ok(ExitCode::SUCCESS)
}

/// Keeps the counts of a saved mock's log if a model could read them: once or, to `follow` the log,
/// up to four times a second.
async fn keep_log(server: &MockServer, mock: &Mock, place: &WorkspaceArgs, follow: bool) {
    let log = server.log();
    let keep = async {
        if log.total() == 0 || mock.slug.is_empty() || local_model(&open_home()?)?.is_none() {
            return Ok::<_, Failure>(());
        }
        let builder = SessionArgs::default().builder(place.open()?, Session::builder)?;
        let session = builder.build()?;
        loop {
            let counted = log.total();
            let counts = MockLog::of(&session, log).await?;
            counts.keep(&session, &mock.slug)?;
            if !follow {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
            log.next_after(counted).await;
        }
    };
    if let Err(failure) = keep.await {
        note!(
            "{} no log is kept for `echolot explain`: {}",
            paint(WARN, "warning:"),
            visible(&failure.to_string())
        );
    }
}

fn existing(file: &Path) -> Result<&Path, Failure> {
    let missing = || Failure::usage(format!("{}: no such file", file.display()));
    Some(file).filter(|file| file.is_file()).ok_or_else(missing)
}

/// The mock that `name` means.
fn find(name: &str, place: &WorkspaceArgs) -> Result<Loaded, Failure> {
    let of_spec = |spec: Spec| Loaded {
        mock: Mock::new(spec.title()),
        spec: Some(spec),
        files: Vec::new(),
    };
    let file = Path::new(name);
    if file.is_file() && !name.ends_with(".toml") {
        return Spec::open(file).map(of_spec).or_else(|no_spec| {
            Ok(Loaded {
                mock: Mock::read_postman(file)?.ok_or(no_spec)?,
                spec: None,
                files: vec![file.to_owned()],
            })
        });
    }
    let workspace = place.open().or_else(|error| match file.extension() {
        Some(_) => existing(file).and(Err(error)),
        None => Err(error),
    })?;
    match Mock::load(&workspace, name) {
        Ok(mock) => Ok(Loaded {
            spec: mock.open_spec(&workspace)?,
            files: vec![workspace.root().join(mock.file())],
            mock,
        }),
        Err(unknown @ WorkspaceError::NotFound { .. }) => {
            match Spec::in_workspace(&workspace, name) {
                Ok(spec) => Ok(of_spec(spec)),
                Err(echolot_core::spec::SpecError::Workspace(_)) => Err(failure(unknown)),
                Err(broken) => Err(broken.into()),
            }
        }
        Err(error) => Err(failure(error)),
    }
}

fn list(workspace: &Workspace) -> Result<ExitCode, Failure> {
    let slugs = Mock::slugs(workspace)?;
    if slugs.is_empty() {
        note!("No saved mocks. Serve a spec with `echolot mock FILE`.");
    }
    for slug in slugs {
        let about = Mock::load(workspace, &slug)
            .map_or_else(|error| error.to_string(), |mock| mock.to_string());
        out!("{}", visible(&about));
    }
    Ok(ExitCode::SUCCESS)
}

fn print(entries: &[LogEntry], seen: &mut u64) {
    let mut lines = String::new();
    for entry in entries {
        if entry.number > *seen + 1 {
            lines += &format!(
                "… {} requests came too fast to be shown\n",
                entry.number - *seen - 1
            );
        }
        // Writing to a string cannot fail.
        let _ = writeln!(lines, "{entry}");
        *seen = entry.number;
    }
    if !lines.is_empty() {
        out!("{}", visible(lines.trim_end()));
    }
}
