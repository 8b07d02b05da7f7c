//! `run_requests`.

use std::collections::BTreeSet;
use std::sync::Mutex;

use echolot_core::hint::Hint;
use echolot_core::masks::has_mask;
use echolot_core::run::{Data, Filter, Step, requests_in};
use echolot_core::secret::Redactor;
use echolot_core::template::variables_in;
use echolot_core::tool::{Effects, GatedEngine, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{ItemPath, WorkspaceError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::given;
use crate::lock;
use crate::text::clip;
use crate::tools::workspace::masked_file;

const REPORT_BYTES: usize = 6000;
const PROBLEM_BYTES: usize = 300;
const MAX_PROBLEMS: usize = 4;
const MAX_NAMED_SECRETS: usize = 5;
/// Only so many requests of a run are searched for secrets to name.
const MAX_SEARCHED: usize = 50;
/// How many error responses a report quotes. Their bodies usually say what is wrong.
const MAX_BODIES: usize = 5;
/// One question lists every send of a run.
const MAX_DATA_SENDS: usize = 10_000;

pub(crate) struct RunRequests;

/// What the last report of this session said of how the user runs it.
#[derive(Default)]
struct ToldOfCommand(Mutex<String>);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Folders or requests; default all
    #[serde(default)]
    paths: Vec<String>,
    /// Left out
    #[serde(default)]
    except: Vec<String>,
    /// Default active
    environment: Option<String>,
    /// CSV or JSON file: a run per row, as variables
    data: Option<String>,
    /// Drop cookies and captures first, as in CI
    #[serde(default)]
    fresh: bool,
    /// Skip the rest
    #[serde(default)]
    stop_on_failure: bool,
}

impl Tool for RunRequests {
    const NAME: &'static str = "run_requests";
    const DESCRIPTION: &'static str = "Sends saved requests in order.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, paths) = (context.workspace().clone(), args.paths.clone());
        let (engine, mut filter) = (context.engine().clone(), Filter::default());
        filter.excluded.clone_from(&args.except);
        let requests = crate::blocking(move || {
            let each = paths.chunks(1).chain(paths.is_empty().then_some(&[][..]));
            let each = each.map(|names| requests_in(&workspace, names));
            let given = each.collect::<Result<Vec<_>, _>>()?.concat();
            let is_reordered = paths.len() > 1 && requests_in(&workspace, &paths)? != given;
            let requests = filter.apply(&workspace, given)?;
            let secrets = secrets_of(&requests, &engine);
            Ok::<_, WorkspaceError>((requests, secrets, is_reordered))
        });
        let (requests, secrets, is_reordered) = requests.await?;
        let environment = args.environment.as_deref().filter(|name| !name.is_empty());
        let file = given(args.data);
        let active = context.engine().environment().ok().flatten();
        let command = Hint::Run {
            secrets: &secrets,
            paths: &args.paths,
            except: &args.except,
            environment: environment.or(active.as_ref().map(|it| &*it.slug)),
            data: file.as_deref(),
        };
        let data = match &file {
            Some(file) => Some(read_data(context, file, command, requests.len()).await?),
            None => None,
        };

        let (mut entries, mut bodies_left) = (Vec::new(), MAX_BODIES);
        let mut is_whole = true;
        let redactor = context.engine().redactor();
        let run = context
            .engine()
            .run(requests, environment, data, args.stop_on_failure, |step| {
                is_whole &= step.passed || step.outcome.is_ok() && step.dead_end.is_none();
                let is_clean = step.passed && step.missed_captures().is_empty();
                let row = file
                    .as_ref()
                    .map(|_| format!("row {}: ", step.iteration + 1));
                let entry = row.unwrap_or_default() + &entry(&step, redactor, &mut bodies_left);
                entries.push((is_clean, entry));
            });
        let totals = if args.fresh {
            context.engine().afresh(run).await?
        } else {
            run.await?
        };

        // Where not all fit, failures and missed captures come first.
        if entries
            .iter()
            .map(|(_, entry)| entry.len() + 1)
            .sum::<usize>()
            > REPORT_BYTES
        {
            entries.sort_by_key(|(is_clean, _)| *is_clean);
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
        let mut command = crate::tools::user_command(command);
        if is_reordered && !command.is_empty() {
            command = "\n[No command runs them in this order: the user's runs follow the workspace's, which move_item changes.]".into();
        }
        let told = context.state::<ToldOfCommand>();
        if std::mem::replace(&mut *lock(&told.0), command.clone()) != command {
            report += &command;
        }
        // As with `send_request`, a failed check is a result, and no response is a failed call.
        if !is_whole || totals.error().is_some() {
            return Err(ToolError::new(report));
        }
        Ok(report.into())
    }
}

/// The declared secrets that `requests` name, also in their auth or by way of a variable.
fn secrets_of(requests: &[ItemPath], engine: &GatedEngine) -> Vec<String> {
    let mut found = BTreeSet::new();
    for path in requests.iter().take(MAX_SEARCHED) {
        let (Ok(request), Ok(above)) = (engine.workspace().request(path), engine.inherited(path))
        else {
            continue;
        };
        let slots = request
            .templates()
            .into_iter()
            .chain(above.auth.templates());
        let values = above.variables.iter().map(|(_, it)| &it.value);
        let texts = slots.map(|slot| slot.text).chain(values);
        let used = BTreeSet::from_iter(texts.flat_map(|text| variables_in(text)));
        // A script or a sign-in may read any.
        let is_open = above.has_scripts || above.sign_in.is_some();
        let secrets = above.variables.iter().filter(|(_, it)| it.secret);
        let names = secrets.map(|(_, it)| &it.name);
        found.extend(
            names
                .filter(|it| is_open || used.contains(it.as_str()))
                .cloned(),
        );
    }
    found.into_iter().take(MAX_NAMED_SECRETS).collect()
}

/// The rows of `file`, for a run of `count` requests. A value that the model may not see
/// could come back in a response where nothing marks it, so a file with one is refused.
async fn read_data(
    context: &ToolContext,
    file: &str,
    command: Hint<'_>,
    count: usize,
) -> Result<Data, ToolError> {
    let command = command.to_string();
    let (engine, file) = (context.engine().clone(), file.to_owned());
    let read = move || {
        let body = masked_file(engine.workspace(), &file, engine.redactor())?;
        let text = body.text()?;
        let data = Data::parse(&file, &text)?;
        let problem = if has_mask(&text) {
            "holds masked values".to_owned()
        } else if data.len().saturating_mul(count) > MAX_DATA_SENDS {
            format!("would take more than {MAX_DATA_SENDS} sends")
        } else {
            return Ok(data);
        };
        Err(ToolError::new(format!(
            "`{file}` {problem}, so only the user can run it{command}"
        )))
    };
    crate::blocking(read).await
}

/// The start of the body of an error response that failed its step, on one line.
fn error_body(step: &Step, redactor: &Redactor) -> Option<String> {
    let response = &step.outcome.as_ref().ok()?.response;
    if step.passed || !response.status.is_error() || response.body.is_binary().ok()? {
        return None;
    }
    let start = redactor.redact_result(&response.body.slice(0, REPORT_BYTES).ok()?.text);
    let words: Vec<_> = clip(&start, PROBLEM_BYTES)
        .split_whitespace()
        .map(str::to_owned)
        .collect();
    (!words.is_empty()).then(|| words.join(" "))
}

fn entry(step: &Step, redactor: &Redactor, bodies_left: &mut usize) -> String {
    let mut text = format!(
        "{} {}",
        if step.skip_reason().is_some() {
            "skipped"
        } else if step.is_skipped() {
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
    if step.teardown {
        text += " (teardown)";
    }
    let mut problems = match &step.outcome {
        Ok(exchange) => exchange.failures().chain(step.error()).collect(),
        Err(_) => step.problems(),
    };
    problems.extend(step.missed_captures());
    problems.extend(step.skip_reason().map(str::to_owned));
    for problem in problems.iter().take(MAX_PROBLEMS) {
        // Masked before it is cut: half of a secret would not be recognized.
        let problem = redactor.redact_result(problem).into_string();
        text.extend([
            "\n  ",
            &problem[..problem.floor_char_boundary(PROBLEM_BYTES)],
        ]);
    }
    if problems.len() > MAX_PROBLEMS {
        text += &format!("\n  and {} more", problems.len() - MAX_PROBLEMS);
    }
    if *bodies_left > 0
        && let Some(body) = error_body(step, redactor)
    {
        *bodies_left -= 1;
        text.extend(["\n  body: ", &body]);
    }
    text
}
