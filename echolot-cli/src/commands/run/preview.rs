//! Looking at a run before it starts: `--dry-run`, and the question in a protected environment.

use std::process::ExitCode;

use echolot_core::run::{PlannedStep, Run};

use crate::exchange_view::mark;
use crate::failure::Failure;
use crate::line_input;
use crate::output::{self, BOLD, DIM, WARN, paint, visible};

/// How many of the changing requests the question lists.
const MAX_LISTED: usize = 10;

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
        step.problem
            .iter()
            .map(|it| format!("    {} {}", mark(false), visible(it))),
    );
    lines.join("\n")
}

/// A warning that lists what `steps` may change in a protected environment, if anything.
pub fn protected_changes(steps: &[PlannedStep]) -> Option<String> {
    let sends = steps
        .iter()
        .flat_map(|step| step.sends.iter().map(move |send| (step, send)));
    let sends: Vec<_> = sends
        .filter(|(step, send)| send.protected.is_some() && (send.changes || step.has_scripts))
        .collect();
    let name = sends.first()?.1.protected.as_ref()?;
    let mut question =
        format!("The environment {name} is protected, and this run may change it:\n");
    for (step, send) in sends.iter().take(MAX_LISTED) {
        let scripts = if send.changes || !step.has_scripts {
            ""
        } else {
            " (with scripts)"
        };
        question += &format!("  {} {}{scripts}\n", send.method, send.url);
    }
    if sends.len() > MAX_LISTED {
        question += &format!(
            "  and {} more; --dry-run lists all\n",
            sends.len() - MAX_LISTED
        );
    }
    Some(question)
}

/// Asks once if the run would change a protected environment, and fails unless the answer is yes.
pub async fn confirm(run: &Run) -> Result<(), Failure> {
    let Some(mut question) = protected_changes(&run.preview(1).await?) else {
        return Ok(());
    };
    if run.iteration_count() > 1 {
        question += &format!("  in each of {} iterations\n", run.iteration_count());
    }
    let answer = line_input::answer(&visible(&(question + "Run it? [y/N]"))).await?;
    match answer.map(|it| it.to_lowercase()).as_deref() {
        Some("y" | "yes") => Ok(()),
        _ => Err(Failure::failed("nothing was sent")),
    }
}
