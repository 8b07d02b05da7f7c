//! `echolot mcp trust`.

use std::process::ExitCode;

use echolot_agent::gate::{Trust, is_yes};

use crate::command_trust::AskToTrust;
use crate::engine_args::EngineArgs;
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::{line_input, prompt};

/// Show the program of an MCP server, and let it start without a question until it changes
#[derive(clap::Args)]
pub struct Args {
    /// The server, by slug or name
    server: String,
    /// Trust it without asking
    #[arg(short, long)]
    yes: bool,
    /// Take the trust back
    #[arg(long, conflicts_with = "yes")]
    revoke: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.workspace.open()?;
    let server = workspace.mcp_server(&args.server).map_err(failure)?;
    let trust = Trust::open(&open_home()?, &workspace);
    let engine = args.engine.builder(workspace)?.build()?;
    let command = engine
        .mcp_command(&server)
        .map_err(|error| Failure::failed(safe(engine.redactor(), error)))?;
    let command = command.ok_or_else(|| {
        Failure::usage(format!(
            "{} is reached over HTTP and starts no program",
            server.slug
        ))
    })?;
    out!("{}", AskToTrust::show(&command, engine.redactor()));
    if let Some(remark) = echolot_agent::gate::agents_code(&engine) {
        out!("Note that {}.", safe(engine.redactor(), remark));
    }
    if args.revoke {
        trust.revoke(command.fingerprint())?;
        out!("It is not trusted.");
        return Ok(ExitCode::SUCCESS);
    }
    if !args.yes && !trust.permits(command.fingerprint())? {
        if !prompt::is_interactive() {
            return Err(Failure::usage(
                "there is nobody to ask; pass --yes to trust it",
            ));
        }
        let question = "Let you and agents start it, with your rights? [y/N]";
        if !line_input::answer(question)
            .await?
            .is_some_and(|line| is_yes(&line))
        {
            return Err(Failure::failed("it is not trusted"));
        }
    }
    trust.permit(command.fingerprint())?;
    trust.confirm_program(&server.slug)?;
    out!("It is trusted until it changes.");
    Ok(ExitCode::SUCCESS)
}
