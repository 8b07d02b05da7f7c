//! `echolot mcp setup`.

use std::path::Path;
use std::process::ExitCode;

use echolot_agent::Session;
use echolot_core::workspace::{Workspace, slugify};
use serde_json::json;

use crate::failure::Failure;
use crate::place::WorkspaceArgs;
use crate::session_args::{SessionArgs, session_failure};
use crate::turn_view::print_exact;

/// Print the settings with which a client starts `echolot mcp serve`; nothing is written
#[derive(clap::Args)]
pub struct Args {
    /// The client
    client: Client,
    /// What the client calls the server [default: echolot-<workspace>]
    #[arg(long)]
    name: Option<String>,
    /// The version that an mcpb manifest states
    #[arg(long, default_value = env!("CARGO_PKG_VERSION"))]
    version: String,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    session: SessionArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Mcpb,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.workspace.open()?;
    // A client would hide the error of a server that cannot start.
    let builder = args.session.builder(workspace.clone(), Session::builder)?;
    builder.build().map_err(session_failure)?;

    let title = workspace.manifest()?.name.clone();
    let name = (args.name).unwrap_or_else(|| format!("echolot-{}", slugify(&title)));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_plain) {
        let rule = "give --name a letter, then letters, digits, `-` and `_`";
        return Err(Failure::usage(format!("clients refuse `{name}`; {rule}")));
    }
    let command = absolute(&std::env::current_exe()?)?;
    let arguments = arguments(&workspace, &args.session)?;
    let start = json!({"command": command, "args": arguments});
    let common = format!("{:#}", json!({"mcpServers": {&name: start}}));
    let (advice, settings) = match args.client {
        Client::ClaudeCode => {
            let words = [
                "claude", "mcp", "add", "--scope", "user", &name, "--", &command,
            ];
            let words = words.into_iter().chain(arguments.iter().map(|it| &**it));
            ("Run this:", shlex::try_join(words)?)
        }
        Client::ClaudeDesktop => ("Add this to claude_desktop_config.json:", common),
        Client::Cursor => ("Add this to ~/.cursor/mcp.json:", common),
        Client::Vscode => {
            let server = json!({"type": "stdio", "command": command, "args": arguments});
            let settings = json!({"servers": {&name: server}});
            ("Add this to .vscode/mcp.json:", format!("{settings:#}"))
        }
        Client::Codex => {
            let (command, arguments) = (&start["command"], &start["args"]);
            let table = format!("[mcp_servers.{name}]\ncommand = {command}\nargs = {arguments}");
            ("Add this to ~/.codex/config.toml:", table)
        }
        Client::Mcpb => {
            let manifest = json!({
                "manifest_version": "0.3",
                "name": name,
                "version": args.version,
                "description": format!("The API workspace {title}"),
                "author": {"name": "echolot"},
                "server": {"type": "binary", "entry_point": command, "mcp_config": start},
            });
            ("Save this as manifest.json:", format!("{manifest:#}"))
        }
    };
    note!("{advice}");
    print_exact(settings);
    Ok(ExitCode::SUCCESS)
}

/// The command line of the server, with the flags that this command was given.
fn arguments(workspace: &Workspace, flags: &SessionArgs) -> Result<Vec<String>, Failure> {
    let file = |path: Option<&Path>| path.map(absolute).transpose();
    let mut words = vec!["mcp".into(), "serve".into(), absolute(workspace.root())?];
    for (flag, value) in [
        ("--env", flags.engine.environment.clone()),
        ("--secrets", file(flags.engine.secrets.as_deref())?),
        ("--policy", flags.policy.map(|preset| preset.to_string())),
        ("--policy-file", file(flags.policy_file.as_deref())?),
        ("--toolsets", flags.toolsets.as_ref().map(|it| it.join(","))),
    ] {
        words.extend(value.into_iter().flat_map(|value| [flag.into(), value]));
    }
    if flags.trust_workspace_policy {
        words.push("--trust-workspace-policy".into());
    }
    Ok(words)
}

/// Clients start a server in a folder, and with a `PATH`, of their own.
fn absolute(path: &Path) -> Result<String, Failure> {
    let whole = std::path::absolute(path)?.into_os_string().into_string();
    whole.map_err(|_| Failure::failed(format!("{} is not UTF-8; rename it", path.display())))
}
