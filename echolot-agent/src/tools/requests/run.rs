//! `run_requests`.

use echolot_core::run::{Run, Step, requests_in};
use echolot_core::secret::Redactor;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

const REPORT_BYTES: usize = 6000;
const PROBLEM_BYTES: usize = 300;
const MOST_PROBLEMS: usize = 4;

pub(crate) struct RunRequests;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Folders or requests, in order; default all
    #[serde(default)]
    paths: Vec<String>,
    environment: Option<String>,
    #[serde(default)]
    stop_on_failure: bool,
}

impl Tool for RunRequests {
    const NAME: &'static str = "run_requests";
    const DESCRIPTION: &'static str =
        "Send saved requests in order and report their checks, with a handle for each.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut requests = Vec::new();
        for names in args
            .paths
            .chunks(1)
            .chain(args.paths.is_empty().then_some(&[][..]))
        {
            requests.extend(requests_in(context.workspace(), names)?);
        }
        let environment = args.environment.as_deref().filter(|name| !name.is_empty());
        let run = Run::new(context.engine(), requests)
            .environment(environment)
            .stop_on_failure(args.stop_on_failure);
        let mut entries = Vec::new();
        let totals = run
            .start(|step| entries.push((step.passed, entry(&step, context.engine().redactor()))))
            .await?;

        // Where not all fit, failures come first.
        if entries
            .iter()
            .map(|(_, entry)| entry.len() + 1)
            .sum::<usize>()
            > REPORT_BYTES
        {
            entries.sort_by_key(|(passed, _)| *passed);
        }
        let (mut report, mut entries) = (totals.to_string(), entries.into_iter());
        while report.len() < REPORT_BYTES
            && let Some((_, entry)) = entries.next()
        {
            report.extend(["\n", &entry]);
        }
        if entries.len() > 0 {
            report += &format!(
                "\n[{} more are not listed; get_request shows a request's last response]",
                entries.len()
            );
        }
        Ok(report.into())
    }
}

fn entry(step: &Step, redactor: &Redactor) -> String {
    let mut text = format!(
        "{} {}",
        if step.is_skipped() {
            "skipped by its script"
        } else if step.passed {
            "ok"
        } else {
            "FAILED"
        },
        step.path
    );
    if let Ok(exchange) = &step.outcome {
        text += &format!(" {} {}", exchange.response.status, exchange.handle);
    }
    let problems = step.problems();
    for problem in problems.iter().take(MOST_PROBLEMS) {
        // Masked before it is cut: half of a secret would not be recognized.
        let problem = redactor.redact_result(problem).into_string();
        text.extend([
            "\n  ",
            &problem[..problem.floor_char_boundary(PROBLEM_BYTES)],
        ]);
    }
    if problems.len() > MOST_PROBLEMS {
        text += &format!("\n  and {} more", problems.len() - MOST_PROBLEMS);
    }
    text
}
