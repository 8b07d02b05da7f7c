//! `/run`.

use echolot_agent::{Agent, LastRun};
use echolot_core::run::{Filter, Run, Step, failure_excerpt, requests_in};
use echolot_core::secret::Redactor;
use echolot_core::workspace::ItemPath;
use tokio::sync::{mpsc, oneshot};

use super::{Choice, Outcome, flags};
use crate::chat::Chat;
use crate::chat::view::{Line, Pick, counted};
use crate::commands::run::preview;
use crate::failure::Failure;
use crate::filter_args::FilterArgs;
use crate::given_variables::VariableArgs;
use crate::output::{BOLD, DIM};
use crate::prompt::is_interactive;
use crate::run_view;

#[derive(clap::Args)]
struct RunFlags {
    /// Folders and requests [default: the whole workspace]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    variables: VariableArgs,
    /// Stop at the first request that fails
    #[arg(long)]
    bail: bool,
    /// Show what would go where, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

/// The folders, and then the requests.
pub fn choices(agent: &Agent) -> Vec<Choice> {
    let items = agent.session().workspace().walk(&ItemPath::root());
    let folders = items.into_iter().flatten().filter(|it| it.is_folder());
    let folders = folders.map(|it| Choice::new(&it.path, "folder"));
    folders.chain(super::send::requests(agent)).collect()
}

pub async fn run(chat: &mut Chat, text: &str) -> Outcome {
    let session = chat.conversation.session().clone();
    let (engine, workspace) = (session.engine(), session.workspace());
    let text = text.trim_start_matches('@');
    let Some(mut flags) = flags::parse::<RunFlags>(chat, "/run", text)? else {
        return Ok(());
    };
    // No shell is involved, so a name with spaces needs no quotes.
    let whole = flags.names.join(" ");
    if flags.names.len() > 1 && workspace.locate(&whole).is_ok() {
        flags.names = vec![whole];
    }
    let filter = Filter::from(flags.filter);
    let requests = filter.apply(workspace, requests_in(workspace, &flags.names)?)?;
    if requests.is_empty() {
        return Err(Failure::usage("that leaves no request to run"));
    }
    engine.refresh_secrets().await;
    chat.front.wait(session.update_redactor()).await??;
    let values = flags.variables.values(engine, &requests, None)?;
    let mut run = Run::new(engine, requests).stop_on_failure(flags.bail);
    for (name, value) in values {
        if value.is_secret() {
            engine.redactor().learn(&name, &value.text);
        }
        run = run.variable(name, value);
    }
    if flags.dry_run {
        let steps = chat.front.wait(run.preview(1)).await??;
        let lines = steps
            .iter()
            .flat_map(|it| Line::painted(&preview::lines(it, false)));
        let end = Line::of(BOLD, "Nothing was sent.");
        chat.front.say_or_page(lines.chain([end]).collect());
        return Ok(());
    }
    if !flags.yes && !may_start(chat, &run, flags.names.is_empty()).await? {
        chat.front.hint("Nothing was sent.");
        return Ok(());
    }
    follow(chat, run, format!("/run {text}").trim_end()).await
}

/// Asks once if the run would change a protected environment, or anything while it `is_everything`.
async fn may_start(chat: &mut Chat, run: &Run, is_everything: bool) -> Result<bool, Failure> {
    if chat.front.ui().is_none() {
        return Ok(!is_interactive() || preview::may_start(run, &Default::default()).await?);
    }
    let steps = chat.front.wait(run.preview(1)).await??;
    let sends = steps.iter().flat_map(|step| &step.sends);
    let changing = sends.filter(|send| send.changes).count();
    let warning = match preview::protected_changes(&steps) {
        Some(warning) => warning,
        None if is_everything && changing > 0 => format!(
            "This is the whole workspace, and {changing} of its sends may change something.\n\
             /run NAME runs a part, and /run --dry-run lists what would go where."
        ),
        None => return Ok(true),
    };
    let pick = Pick {
        question: "Start this run?".into(),
        items: vec![(counted(steps.len(), "request"), true)],
        notice: warning,
        verb: "run",
    };
    Ok(chat.front.pick(pick).await?.contains(&true))
}

/// Shows each step as it ends. The first Esc leaves the teardown to run, and a second stops that too.
async fn follow(chat: &mut Chat, run: Run, command: &str) -> Outcome {
    let session = chat.conversation.session().clone();
    let (report, mut steps) = mpsc::unbounded_channel();
    let (stop, stopped) = oneshot::channel::<()>();
    // Either send fails only once nobody is listening.
    let running = run.start_until(async { _ = stopped.await }, move |step| {
        _ = report.send(step)
    });
    let (mut running, mut stop) = (Box::pin(running), Some(stop));
    let (mut exchanges, mut unanswered, mut last_run) =
        (Vec::new(), Vec::new(), LastRun::default());
    let mut take = |chat: &mut Chat, step: Step| {
        chat.front
            .say_more(lines(&step, session.engine().redactor()));
        last_run.add(&step);
        match &step.outcome {
            Ok(exchange) => exchanges.push(exchange.clone()),
            Err(_) if step.is_skipped() => {}
            Err(_) => unanswered.push(step.path.to_string()),
        }
    };
    chat.front.say([]);
    chat.front.set_busy(true);
    let totals = loop {
        tokio::select! {
            biased;
            () = chat.front.stopped() => if stop.take().is_none() {
                break None;
            },
            Some(step) = steps.recv() => take(chat, step),
            totals = &mut running => break Some(totals),
        }
    };
    drop(running);
    while let Ok(step) = steps.try_recv() {
        take(chat, step);
    }
    chat.front.set_busy(false);
    chat.note_sends(command, &exchanges, &unanswered).await?;
    if let Some(home) = session.home() {
        // A home that cannot be written is reported by the conversation.
        _ = last_run.keep(home, session.workspace());
    }
    let totals = totals.ok_or_else(|| Failure::failed("stopped"))??;
    chat.has_failed |= !totals.is_success();
    chat.front.say([Line::of(BOLD, totals.to_string())]);
    Ok(())
}

fn lines(step: &Step, redactor: &Redactor) -> Vec<Line> {
    let mut lines = Line::painted(&run_view::lines(redactor, step, false));
    if let (Ok(exchange), Some(first)) = (&step.outcome, lines.first_mut()) {
        first.push(DIM, &format!("  {}", exchange.handle));
    }
    if !step.passed {
        let excerpt = failure_excerpt(step, redactor).into_iter();
        lines.extend(excerpt.map(|line| Line::blank(6).and(DIM, line)));
    }
    lines
}
