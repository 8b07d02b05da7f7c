//! `echolot tool`.

use std::process::ExitCode;

use echolot_agent::Session;

use crate::ask::{Terminal, terminated};
use crate::failure::Failure;
use crate::output::{BOLD, paint, visible};
use crate::place::WorkspaceArgs;
use crate::session_args::{SessionArgs, session_failure};
use crate::turn_view::print_exact;

/// Call one of the assistant's tools, and print what a model would get
#[derive(clap::Args)]
pub struct Args {
    /// The tool; without one, the tools are listed
    name: Option<String>,
    /// Its arguments as a JSON object; - reads them from standard input
    #[arg(default_value = "{}", value_name = "JSON")]
    arguments: String,
    /// Print the tool's description and schema, or those of all tools, and call nothing
    #[arg(long)]
    schema: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut builder = args
        .session
        .builder(args.workspace.open()?, Session::builder)?;
    if args.session.asks() {
        builder = builder.approver(Terminal::Alone);
    }
    let session = builder.origin("tool").build().map_err(session_failure)?;
    for invalid in session.update_redactor().await? {
        note!("{}", visible(&invalid.to_string()));
    }
    let Some(name) = args.name.as_ref().filter(|_| !args.schema) else {
        return list(&session, args.name.as_deref(), args.schema);
    };
    let arguments = match args.arguments.as_str() {
        "-" => std::io::read_to_string(std::io::stdin())?,
        _ => args.arguments,
    };
    let outcome = tokio::select! {
        biased;
        () = terminated() => return Err(Failure::failed("stopped")),
        outcome = session.call(name, &arguments) => outcome,
    };
    print_exact(outcome.output.trim_end());
    Ok(if outcome.status.is_done() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn list(session: &Session, only: Option<&str>, schemas: bool) -> Result<ExitCode, Failure> {
    let print_schema = |tool: &_| print_exact(serde_json::json!(session.describe(tool)));
    if let Some(name) = only {
        print_schema(&session.tool(name).map_err(Failure::usage)?);
        return Ok(ExitCode::SUCCESS);
    }
    for toolset in session.toolsets() {
        if schemas {
            toolset.tools.iter().for_each(print_schema);
            continue;
        }
        out!("{}", paint(BOLD, toolset.name));
        for tool in toolset.tools.iter().map(|tool| session.describe(tool)) {
            let first_sentence = tool
                .description
                .split_inclusive(". ")
                .next()
                .unwrap_or_default();
            out!("  {:<26} {}", tool.name, visible(first_sentence.trim_end()));
        }
    }
    Ok(ExitCode::SUCCESS)
}
