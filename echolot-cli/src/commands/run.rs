//! `echolot run`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use echolot_core::run::{Run, Step, requests_in};
use echolot_core::secret::Redactor;

use super::import::{CollectionArgs, Opened};
use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::{check_line, finish_history, mark, missed_capture, safe, warning};
use crate::failure::Failure;
use crate::output::{self, BOLD, DIM, line, paint, visible};
use crate::place::{WorkspaceArgs, failure};

/// Send a workspace's requests in order and run their checks
#[derive(clap::Args)]
pub struct Args {
    /// The workspace, or a Postman collection (.json)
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
    /// Stop at the first request that fails
    #[arg(long)]
    bail: bool,
    /// Pass a request without checks even if its status is 400 or more
    #[arg(long)]
    allow_http_errors: bool,
    /// Store captured values in the workspace, and secret ones in the keyring
    #[arg(long)]
    save_captures: bool,
    /// Print no colours
    #[arg(long)]
    no_color: bool,
    #[command(flatten)]
    network: NetworkArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    if args.no_color {
        anstream::ColorChoice::Never.write_global();
    }
    let place = args.place.or(args.workspace.workspace);
    let Opened {
        workspace,
        builder,
        collection,
    } = args.collection.open(place.as_deref(), &args.engine)?;
    let requests = requests_in(&workspace, &args.folder).map_err(failure)?;
    let engine = builder.network(args.network.options()).build()?;
    let redactor = engine.redactor();

    let mut console = output::many_lines();
    let run = Run::new(&engine, requests)
        .stop_on_failure(args.bail)
        .allow_http_errors(args.allow_http_errors || collection.is_some());
    let totals = run
        .start(|step| line(&mut console, format_args!("{}", lines(redactor, &step))))
        .await?;
    line(&mut console, format_args!("\n{}", paint(BOLD, totals)));
    // Nobody may be reading any more, and the exit code still tells.
    let _ = console.flush();

    engine.close_mcp().await;
    finish_history(&engine);
    let mut stored = true;
    for captured in engine.held().iter().filter(|_| args.save_captures) {
        if let Err(error) = engine.store(captured).await {
            note!(
                "{}",
                warning(
                    redactor,
                    format_args!("{} was not stored: {error}", captured.variable)
                )
            );
            stored = false;
        }
    }
    Ok(if totals.failed == 0 && stored {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn lines(redactor: &Redactor, step: &Step) -> String {
    let path = visible(step.path.as_str());
    let mut lines = vec![match &step.outcome {
        Ok(exchange) => {
            let time = paint(DIM, format!("{} ms", exchange.response.time.as_millis()));
            format!(
                "{} {} {path}  {}  {time}",
                mark(step.passed),
                exchange.sent.method,
                exchange.response.status
            )
        }
        Err(_) => format!("{} {path}", mark(false)),
    }];
    let checks = step.outcome.iter().flat_map(|exchange| &exchange.checks);
    lines.extend(checks.map(|check| check_line(redactor, check)));
    if lines.len() == 1 {
        lines.extend(
            step.problems()
                .into_iter()
                .map(|problem| format!("{} {}", mark(false), safe(redactor, problem))),
        );
    }
    let captures = step.outcome.iter().flat_map(|exchange| &exchange.captures);
    lines.extend(captures.filter_map(|capture| missed_capture(redactor, capture)));
    lines.join("\n    ")
}
