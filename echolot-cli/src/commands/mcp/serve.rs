//! `echolot mcp serve`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use echolot_agent::Session;
use echolot_agent::gate::Trust;
use echolot_agent::mcp::{ServeError, Served, Server};
use echolot_core::flow::{Flow, Plan};
use echolot_core::workspace::Workspace;

use crate::ask::terminated;
use crate::exchange_view::mark;
use crate::failure::Failure;
use crate::output::visible;
use crate::place::{WorkspaceArgs, open_home, open_workspace};
use crate::session_args::{SessionArgs, session_failure};

const TOKEN: &str = "ECHOLOT_MCP_TOKEN";

/// Serve the workspace's tools to an MCP client
///
/// Questions go to the client's user, if the client has elicitation and --policy is not given.
/// Otherwise what would ask is refused, with a message that says how to allow it. The toolsets are requests and flows unless --toolsets names others.
#[derive(clap::Args)]
pub struct Args {
    /// The workspace, as with --workspace
    #[arg(value_name = "WORKSPACE", conflicts_with = "workspace")]
    place: Option<PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    session: SessionArgs,
    /// Serve Streamable HTTP on this port of 127.0.0.1, not stdio; 0 takes a free one. The bearer
    /// token is ECHOLOT_MCP_TOKEN, or else a random one that is printed
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
    /// Show each call on stderr
    #[arg(short, long)]
    verbose: bool,
    /// Changes nothing; client settings made by Echolot for Mac may have it
    #[arg(long, hide = true)]
    headless: bool,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = open_workspace(args.place.or(args.workspace.workspace).as_deref())?;
    name_unpermitted_flows(&workspace);
    let mut flags = args.session;
    flags.toolsets.get_or_insert_with(|| vec!["flows".into()]);
    let asks = flags.policy.is_none();
    let mut server = Server::new(move || {
        let builder = flags.builder(workspace.clone(), Session::builder)?;
        builder.build().map_err(session_failure)
    })?
    .ask_clients(asks);
    if args.verbose {
        server = server.on_call(show);
    }
    tokio::select! {
        () = terminated() => {}
        served = serve(&server, args.http) => served.map_err(|error| match error {
            ServeError::Token => Failure::usage(format!("{TOKEN}: {error}")),
            _ => Failure::failed(error),
        })?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A client would only find that these tools are gone.
fn name_unpermitted_flows(workspace: &Workspace) {
    let Ok(home) = open_home() else { return };
    let trust = Trust::open(&home, workspace);
    let is_permitted = |slug: &str| trust.offers(&Plan::load(workspace, slug)?);
    for slug in Flow::slugs(workspace).unwrap_or_default() {
        let is_tool = Flow::load(workspace, &slug).is_ok_and(|flow| flow.mcp.is_some());
        if is_tool && !is_permitted(&slug).unwrap_or(false) {
            let slug = visible(&slug);
            note!(
                "The flow {slug} is no tool until `echolot flow permit {slug}` permits this version."
            );
        }
    }
}

async fn serve(server: &Server, port: Option<u16>) -> Result<(), ServeError> {
    let Some(port) = port else {
        if io::stdin().is_terminal() {
            note!("Waiting for an MCP client on standard input; `echolot mcp setup` sets one up.");
        }
        return server.serve_stdio().await;
    };
    let given = std::env::var_os(TOKEN).map(|token| token.to_string_lossy().trim().to_owned());
    let listening = server.listen(port, given.clone()).await?;
    let token = given.map_or(listening.token().into(), |_| format!("${TOKEN}"));
    out!("{}\nAuthorization: Bearer {token}", listening.url());
    std::future::pending().await
}

fn show(call: Served<'_>) {
    let result = call.outcome.output.lines().next().unwrap_or_default();
    let line = format!("{}: {}: {result}", call.client, call.tool);
    note!("{} {}", mark(call.outcome.status.is_done()), visible(&line));
}
