//! `echolot agent`.

use std::process::ExitCode;

use echolot_agent::Ending;

use crate::failure::Failure;
use crate::place::{WorkspaceArgs, open_home};
use crate::provider_flags::ProviderFlags;
use crate::session_args::{SessionArgs, begin, session_failure};
use crate::turn_view::ViewArgs;

/// Give the assistant one task, and print its answer
#[derive(clap::Args)]
pub struct Args {
    /// What to do, in plain words; - reads it from standard input
    task: String,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    session: SessionArgs,
    /// What "this request" means in the task: a request, folder, spec, mock, flow or MCP server
    #[arg(long, value_name = "NAME")]
    open: Option<String>,
    /// Go on with an earlier conversation: its id, its title, or last
    #[arg(long, value_name = "CONVERSATION")]
    resume: Option<String>,
    /// The most replies that the model may take
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    max_steps: u32,
    /// Stop once input and output tokens add up to this
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(1..))]
    token_budget: Option<u64>,
    #[command(flatten)]
    view: ViewArgs,
    #[command(flatten)]
    provider: ProviderFlags,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let task = match args.task.as_str() {
        "-" => std::io::read_to_string(std::io::stdin())?,
        _ => args.task,
    };
    if task.trim().is_empty() {
        return Err(Failure::usage(
            "the task is empty; say what the assistant should do",
        ));
    }
    let mut builder = args
        .session
        .agent(args.workspace.open_or_offer(args.session.asks())?)?
        .max_steps(args.max_steps);
    if let Some(tokens) = args.token_budget {
        builder = builder.token_budget(tokens);
    }
    let builder = args.provider.with_consent(builder);
    let agent = builder.build().map_err(session_failure)?;
    agent.use_account(args.provider.choose(&open_home()?).await?);

    let mut chat = begin(&agent, args.resume.as_deref(), args.open.as_deref()).await?;
    let earlier = chat.transcript().len();
    let ending = args.view.show(chat.send(task)).await;
    args.view
        .summarize(chat.id(), &chat.transcript()[earlier..], &ending);
    let fix = match ending {
        Ending::Done => return Ok(ExitCode::SUCCESS),
        Ending::StepLimit { .. } => "; raise --max-steps, or go on with --resume last",
        Ending::TokenBudget { .. } => "; raise --token-budget, or go on with --resume last",
        Ending::NotPermitted { .. } => {
            "; give it once on a terminal, or name the provider with --provider"
        }
        _ => "",
    };
    Err(Failure::failed(format!("{ending}{fix}")))
}
