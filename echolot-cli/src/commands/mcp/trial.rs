//! `echolot mcp try`.

use std::process::ExitCode;

use echolot_agent::Agent;
use echolot_agent::inspect::TrialError;
use echolot_providers::Stop;

use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::{mark, safe};
use crate::failure::Failure;
use crate::output::{DIM, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::provider_flags::ProviderFlags;
use crate::session_args::session_failure;

/// Ask the model which of an MCP server's tools it would call for a task; nothing is called
#[derive(clap::Args)]
pub struct Args {
    /// The server, by slug or name
    server: String,
    /// What someone might ask of it, in plain words
    task: String,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    provider: ProviderFlags,
    #[command(flatten)]
    network: NetworkArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    if args.task.trim().is_empty() {
        return Err(Failure::usage(
            "the task is empty; say what someone might ask",
        ));
    }
    let (workspace, home) = (args.workspace.open()?, open_home()?);
    let server = workspace.mcp_server(&args.server).map_err(failure)?;
    let engine = args
        .engine
        .builder(workspace.clone())?
        .network(args.network.options());
    let builder = Agent::builder(workspace)
        .engine(|_| engine)
        .home(home.clone());
    let agent = args
        .provider
        .with_consent(builder)
        .build()
        .map_err(session_failure)?;
    agent.use_account(args.provider.choose(&home).await?);

    let engine = agent.session().engine();
    let inventory = engine.inspect_mcp(&server).await;
    engine.close_mcp().await;
    let inventory = inventory.map_err(|error| Failure::failed(safe(engine.redactor(), error)))?;
    let trial = agent
        .try_tools(&inventory.tools, &args.task)
        .await
        .map_err(|error| match error {
            TrialError::NotPermitted(_) => Failure::failed(format!(
                "{error}; give it once on a terminal, or name the provider with --provider"
            )),
            error => Failure::failed(error),
        })?;

    if args.json {
        out!("{}", serde_json::to_string(&trial)?);
    } else {
        if !trial.text.trim().is_empty() {
            out!("{}\n", visible(trial.text.trim()));
        }
        for call in &trial.calls {
            out!(
                "{} {} {}",
                mark(call.problem.is_none()),
                visible(&call.tool),
                visible(&call.arguments)
            );
            call.problem
                .iter()
                .for_each(|problem| out!("    {}", visible(problem)));
        }
        let would = match trial.calls.len() {
            0 => "would call no tool".to_owned(),
            count => format!(
                "would make {count} call{}",
                if count == 1 { "" } else { "s" }
            ),
        };
        note!(
            "{}",
            paint(
                DIM,
                visible(&format!("{} {would}. Nothing was called.", trial.model))
            )
        );
    }
    match &trial.stop {
        Stop::Finished if trial.calls.is_empty() && trial.text.trim().is_empty() => {
            Err(Failure::failed("the model's reply was empty; ask again"))
        }
        Stop::MalformedCall => Err(Failure::failed("the model wrote a malformed call")),
        Stop::Finished | Stop::Paused if trial.calls.iter().all(|call| call.problem.is_none()) => {
            Ok(ExitCode::SUCCESS)
        }
        Stop::Finished | Stop::Paused => Ok(ExitCode::FAILURE),
        Stop::Refused(why) | Stop::Other(why) => {
            Err(Failure::failed(format!("the model stopped early: {why}")))
        }
        _ => Err(Failure::failed(
            "the model's reply was cut off at its output limit",
        )),
    }
}
