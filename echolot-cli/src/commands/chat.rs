//! `echolot chat`.

use std::process::ExitCode;

use echolot_agent::Agent;

use crate::chat::{Attended, until_killed};
use crate::failure::Failure;
use crate::place::{WorkspaceArgs, open_home};
use crate::prompt::is_interactive;
use crate::provider_flags::ProviderFlags;
use crate::session_args::{SessionArgs, begin};

/// Talk with the assistant, or send and run requests by hand
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    session: SessionArgs,
    /// What "this request" means: a request, folder, spec, mock, flow or MCP server
    #[arg(long, value_name = "NAME")]
    open: Option<String>,
    /// Go on with an earlier conversation: its id or its title [default: the last one]
    #[arg(long, value_name = "CONVERSATION", num_args = 0..=1, default_missing_value = "last")]
    resume: Option<String>,
    #[command(flatten)]
    provider: ProviderFlags,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.workspace.open_or_offer(is_interactive())?;
    let builder = args.session.builder(workspace, Agent::builder)?;
    let attended = Attended::build(builder, args.session.policy.is_none())?;
    let agent = &attended.agent;
    if let Some(chosen) = args.provider.choose_if_any(&open_home()?)? {
        agent.use_account(chosen);
    }
    let conversation = begin(agent, args.resume.as_deref(), args.open.as_deref()).await?;
    until_killed(async {
        let mut chat = attended.open(conversation, args.provider)?;
        chat.introduce_commands();
        let code = chat.run().await?;
        if chat.front.ui().is_some() && !chat.conversation.transcript().is_empty() {
            let id = chat.conversation.id();
            chat.front
                .hint(format!("Go on with: echolot chat --resume {id}"));
        }
        Ok(code)
    })
    .await
}
