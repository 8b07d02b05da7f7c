//! Looking at a run before it starts: `--dry-run`, and the question before unwanted changes.

use std::collections::HashSet;
use std::process::ExitCode;

use echolot_core::run::{PlannedSend, PlannedStep, Run};
use echolot_core::workspace::{ItemPath, Workspace};

use crate::confirm::{is_confirmed, listing};
use crate::exchange_view::mark;
use crate::failure::Failure;
use crate::output::{self, BOLD, DIM, WARN, paint, visible};

/// Prints what would be sent. Each row of a data file is shown, and of plain repeats only the first.
pub async fn dry_run(run: &Run, has_data: bool) -> Result<ExitCode, Failure> {
    let count = run.iteration_count();
    let steps = run.preview(if has_data { count } else { 1 }).await?;
    let mut console = output::many_lines();
    for step in &steps {
        output::line(
            &mut console,
            format_args!("{}", lines(step, has_data && count > 1)),
        );
    }
    let sends = || steps.iter().flat_map(|step| &step.sends);
    let (all, changing) = (sends().count(), sends().filter(|it| it.changes).count());
    let mut summary =
        format!("Nothing was sent. Sends: {all}, of which {changing} may change something.");
    if count > 1 && !has_data {
        summary += &format!(" That is one of {count} iterations.");
    }
    if let Some(name) = sends().find_map(|it| it.protected.as_ref()) {
        summary += &format!(" The environment {} is protected.", visible(name));
    }
    let problems = steps.iter().filter(|it| it.problem.is_some()).count();
    if problems > 0 {
        summary += &format!(" Requests that cannot be sent: {problems}.");
    }
    output::line(&mut console, format_args!("\n{}", paint(BOLD, summary)));
    Ok(u8::from(problems > 0).into())
}

/// A step's sends, a line each, and what keeps it from being sent.
pub fn lines(step: &PlannedStep, numbered: bool) -> String {
    let number = if numbered {
        format!("#{} ", step.iteration + 1)
    } else {
        String::new()
    };
    let path = visible(step.path.as_str());
    let remarks = [
        (step.teardown, "  teardown"),
        (step.has_scripts, "  with scripts"),
    ];
    let remarks: String = remarks.iter().filter(|it| it.0).map(|it| it.1).collect();
    let mut lines: Vec<_> = (step.sends.iter().enumerate())
        .map(|(at, send)| {
            let method = paint(
                if send.changes {
                    WARN
                } else {
                    anstyle::Style::new()
                },
                format!("{:7}", visible(&send.method)),
            );
            let label = if at + 1 == step.sends.len() {
                format!("{path}{remarks}")
            } else {
                format!("before {path}")
            };
            format!(
                "{number}{method} {}  {}",
                visible(&send.url),
                paint(DIM, label)
            )
        })
        .collect();
    lines.extend(lines.is_empty().then(|| format!("{number}{path}")));
    lines.extend(
        step.skip_reason
            .iter()
            .map(|it| format!("    {}", paint(WARN, visible(it)))),
    );
    lines.extend(
        step.problem
            .iter()
            .map(|it| format!("    {} {}", mark(false), visible(it))),
    );
    lines.join("\n")
}

/// A warning that lists what `steps` may change in a protected environment, if anything.
pub fn protected_changes(steps: &[PlannedStep]) -> Option<String> {
    let sends = (steps.iter()).flat_map(|step| step.sends.iter().map(move |send| (step, send)));
    let sends =
        sends.filter(|(step, send)| send.protected.is_some() && (send.changes || step.has_scripts));
    let sends: Vec<_> = sends.map(|(_, send)| send).collect();
    let name = sends.first()?.protected.as_ref()?;
    let reason = format!("The environment {name} is protected, and this run may change it");
    Some(listing(&reason, sends.into_iter().map(send_line)))
}

/// The same for the `imported` requests, with the deletions first.
fn imported_changes(steps: &[PlannedStep], imported: &HashSet<ItemPath>) -> Option<String> {
    let steps = steps.iter().filter(|step| imported.contains(&step.path));
    let mut sends: Vec<_> = steps
        .flat_map(|step| step.sends.last())
        .filter(|it| it.changes)
        .collect();
    sends.sort_by_key(|send| send.method != "DELETE");
    let reason = "Without --folder or --tag, the run includes these requests of an imported spec";
    (!sends.is_empty()).then(|| listing(reason, sends.into_iter().map(send_line)))
}

fn send_line(send: &PlannedSend) -> String {
    let scripts = if send.changes { "" } else { " (with scripts)" };
    format!("{} {}{scripts}", send.method, send.url)
}

/// Asks once if the run would change a protected environment, or would change something with the
/// requests at `imported`. Says whether it may start.
pub async fn may_start(run: &Run, imported: &HashSet<ItemPath>) -> Result<bool, Failure> {
    let steps = run.preview(1).await?;
    let Some(mut warning) =
        protected_changes(&steps).or_else(|| imported_changes(&steps, imported))
    else {
        return Ok(true);
    };
    if run.iteration_count() > 1 {
        warning += &format!("  in each of {} iterations\n", run.iteration_count());
    }
    is_confirmed(&format!("{warning}--dry-run lists all. Run it?")).await
}

/// Those of `requests` that were made from a spec, and lie in the folder that follows it.
pub fn imported(workspace: &Workspace, requests: &[ItemPath]) -> HashSet<ItemPath> {
    let follows_spec = |path: ItemPath| workspace.folder(&path).is_ok_and(|it| it.spec.is_some());
    let is_imported = |path: &&ItemPath| {
        path.ancestors().any(follows_spec)
            && workspace
                .request(path)
                .is_ok_and(|it| it.spec_operation.is_some())
    };
    requests.iter().filter(is_imported).cloned().collect()
}
