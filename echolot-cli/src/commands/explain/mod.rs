//! `echolot explain`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use echolot_agent::Session;
use echolot_agent::explain::{ExplainError, Explainer, Subject, SuggestedCheck};
use echolot_agent::gate::is_yes;
use echolot_core::send::{Engine, Exchange};
use echolot_core::workspace::{ItemPath, Workspace};

use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::output::{DIM, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::prompt;
use crate::session_args::{SessionArgs, session_failure};

pub const NO_MODEL: &str = "there is no model on this machine. `echolot explain --setup` downloads \
    one (3.4 GB), and `echolot provider set --local` marks an account on localhost as one";

/// Let a model on this machine explain a response, a flow's run or a mock's log
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("job"), group = clap::ArgGroup::new("suggestion"))]
pub struct Args {
    /// A request, flow or mock; request:, flow: or mock: in front says which
    #[arg(required_unless_present = "setup", conflicts_with = "setup")]
    subject: Option<String>,
    /// Summarize the response, even if it is an error
    #[arg(long, group = "job")]
    summary: bool,
    /// Suggest checks that hold for the response
    #[arg(long, groups = ["job", "suggestion"])]
    checks: bool,
    /// Suggest a name for the request
    #[arg(long, groups = ["job", "suggestion"])]
    name: bool,
    /// Add the checks, or rename the request, without asking
    #[arg(long, requires = "suggestion")]
    apply: bool,
    /// Download the embedded model (3.4 GB) and prepare it
    #[arg(long, group = "job")]
    setup: bool,
    /// With --setup: read the model from this folder instead
    #[arg(long, value_name = "DIR", conflicts_with = "subject")]
    from: Option<PathBuf>,
    #[command(flatten)]
    place: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let Some(name) = &args.subject else {
        return setup::run(args.from.as_deref()).await;
    };
    let explainer = explainer(&args.engine, args.place.open()?)?;
    let explainer = explainer.ok_or_else(|| Failure::usage(NO_MODEL))?;
    let subject = explainer.subject(name).await.map_err(|error| match error {
        ExplainError::Workspace(error) => failure(error),
        ExplainError::Model(error) if error.detail.ends_with("set the model up anew") => {
            Failure::failed(format!("{error} with `echolot explain --setup`"))
        }
        ExplainError::Ambiguous { .. } => Failure::usage(error),
        error => Failure::failed(error),
    })?;
    match &subject {
        Subject::Response(it) if args.checks => checks(&explainer, it, args.apply).await?,
        Subject::Response(it) if args.name => rename(&explainer, it, args.apply).await?,
        Subject::Response(it) if args.summary => {
            show(&explainer, &wait(explainer.summarize(it)).await?.text);
        }
        _ if args.checks || args.name => {
            return Err(Failure::usage("--checks and --name are for requests"));
        }
        _ => show(&explainer, &wait(explainer.explain(&subject)).await?.text),
    }
    Ok(ExitCode::SUCCESS)
}

fn explainer(engine: &EngineArgs, workspace: Workspace) -> Result<Option<Explainer>, Failure> {
    let flags = SessionArgs {
        engine: engine.clone(),
        ..SessionArgs::default()
    };
    let session = flags.builder(workspace, Session::builder)?.build();
    Ok(Explainer::find(&session.map_err(session_failure)?)?)
}

/// The comment after `echolot send`: on a terminal, with the setting on, and if there is a model.
pub async fn comment(
    flags: &EngineArgs,
    engine: &Engine,
    exchange: &Exchange,
) -> Result<(), Failure> {
    if !std::io::stderr().is_terminal() || !open_home()?.settings()?.assistant.comments {
        return Ok(());
    }
    let Some(explainer) = explainer(flags, engine.workspace().clone())? else {
        return Ok(());
    };
    // Only the engine that sent it knows the secrets that it captured.
    let exchange = exchange.masked(engine.redactor())?;
    if let Some(comment) = wait(explainer.comment(&exchange)).await? {
        let lines = [comment.text, explainer.notice()].map(|line| visible(&line).to_string());
        note!("{}", paint(DIM, lines.join("\n")));
    }
    Ok(())
}

/// Shows a spinner, on a terminal, while the model works.
async fn wait<T>(job: impl Future<Output = T>) -> T {
    let spinner = indicatif::ProgressBar::new_spinner().with_message("Working on this machine");
    spinner.enable_steady_tick(std::time::Duration::from_millis(120));
    let outcome = job.await;
    spinner.finish_and_clear();
    outcome
}

fn show(explainer: &Explainer, text: &str) {
    out!("{}", visible(text));
    note!("{}", paint(DIM, visible(&explainer.notice())));
}

/// The user's answer: `y` after `--apply`, and nothing when there is nobody to ask.
async fn choice(apply: bool, question: &str) -> Result<String, Failure> {
    if apply {
        return Ok("y".into());
    }
    if !prompt::is_interactive() {
        note!("Nothing was changed; --apply does it.");
        return Ok(String::new());
    }
    Ok(crate::line_input::answer(question)
        .await?
        .unwrap_or_default())
}

pub fn saved(exchange: &Exchange) -> Result<&ItemPath, Failure> {
    (exchange.path.as_ref()).ok_or_else(|| Failure::usage("the request is not saved"))
}

async fn checks(explainer: &Explainer, exchange: &Exchange, apply: bool) -> Result<(), Failure> {
    let (path, checks) = (saved(exchange)?, explainer.suggest_checks(exchange));
    let checks = wait(checks).await?;
    if checks.is_empty() {
        note!("No further check was found that holds.");
        return Ok(());
    }
    let line =
        |(check, number): (&SuggestedCheck, usize)| format!("{number}. {}", check.description);
    let lines: Vec<_> = checks.iter().zip(1..).map(line).collect();
    show(explainer, &lines.join("\n"));
    let answer = choice(
        apply,
        "Add them? (y for all, or their numbers; Enter for none)",
    )
    .await?;
    let is_chosen = |number: usize| {
        let mut words = answer.split([' ', ',']);
        is_yes(&answer) || words.any(|word| word.parse() == Ok(number))
    };
    let chosen = checks.into_iter().zip(1..).filter(|it| is_chosen(it.1));
    let chosen: Vec<_> = chosen.map(|(check, _)| check).collect();
    if !chosen.is_empty() {
        explainer.add_checks(path, &chosen)?;
        note!("Added {} to {}.", chosen.len(), visible(path.as_str()));
    }
    Ok(())
}

async fn rename(explainer: &Explainer, exchange: &Exchange, apply: bool) -> Result<(), Failure> {
    let path = saved(exchange)?;
    let name = wait(explainer.suggest_name(exchange)).await?.text;
    show(explainer, &name);
    if is_yes(&choice(apply, "Rename the request? (y/N)").await?) {
        let path = explainer.rename(path, &name)?;
        note!("It is now {}.", visible(path.as_str()));
    }
    Ok(())
}

#[cfg(feature = "embedded")]
mod setup;

#[cfg(not(feature = "embedded"))]
mod setup {
    use super::{ExitCode, Failure};

    pub async fn run(_: Option<&std::path::Path>) -> Result<ExitCode, Failure> {
        let problem = "this build has no embedded model; build it with the feature `embedded`";
        Err(Failure::usage(problem))
    }
}
