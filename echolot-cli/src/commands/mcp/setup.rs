//! `echolot mcp setup`.

use std::path::Path;
use std::process::ExitCode;

use echolot_agent::Session;
use echolot_agent::mcp::ServerVariables;
use echolot_core::workspace::{Workspace, slugify};
use serde_json::json;

use crate::failure::Failure;
use crate::output::visible;
use crate::place::WorkspaceArgs;
use crate::session_args::{SessionArgs, session_failure};
use crate::turn_view::print_exact;

/// How long Codex waits for a call. Its own minute is too short for a folder run or a flow.
const CODEX_TOOL_SECONDS: u32 = 3600;
/// What the keyring needs on Linux, and Codex does not pass on by itself.
const KEYRING_VARIABLES: [&str; 2] = ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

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
    let ServerVariables {
        settings: mut variables,
        secrets,
        ..
    } = ServerVariables::among(process_variables());
    match args.client {
        Client::Cursor | Client::Vscode => {
            variables.extend(
                secrets
                    .iter()
                    .map(|it| (it.clone(), format!("${{env:{it}}}"))),
            );
        }
        Client::ClaudeDesktop | Client::Mcpb if !secrets.is_empty() => note!(
            "This client cannot pass on {}, and credentials are not printed. Keep secrets with \
             `echolot secret set`, or give --secrets FILE.",
            visible(&secrets.join(", "))
        ),
        _ => {}
    }
    let mut start = json!({"command": command, "args": arguments});
    if !variables.is_empty() {
        start["env"] = json!(variables);
    }
    let common = format!("{:#}", json!({"mcpServers": {&name: start}}));
    let (advice, settings) = match args.client {
        Client::ClaudeCode => {
            let pairs: Vec<_> = variables
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            let words = ["claude", "mcp", "add", "--scope", "user", &name].into_iter();
            let words = (words.chain(pairs.iter().flat_map(|pair| ["--env", pair])))
                .chain(["--", &command])
                .chain(arguments.iter().map(|it| &**it));
            ("Run this:", shlex::try_join(words)?)
        }
        Client::ClaudeDesktop => ("Add this to claude_desktop_config.json:", common),
        Client::Cursor => ("Add this to ~/.cursor/mcp.json:", common),
        Client::Vscode => {
            start["type"] = "stdio".into();
            let settings = json!({"servers": {&name: start}});
            ("Add this to .vscode/mcp.json:", format!("{settings:#}"))
        }
        Client::Codex => {
            let (command, arguments) = (&start["command"], &start["args"]);
            let passed = secrets.iter().map(String::as_str).chain(KEYRING_VARIABLES);
            let passed = json!(passed.collect::<Vec<_>>());
            let mut table = format!(
                "[mcp_servers.{name}]\ncommand = {command}\nargs = {arguments}\n\
                 env_vars = {passed}\ntool_timeout_sec = {CODEX_TOOL_SECONDS}"
            );
            let line =
                |(name, value): (&String, &String)| format!("\nenv.{name} = {}", json!(value));
            table.extend(variables.iter().map(line));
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

fn process_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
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
    for host in &flags.allow_host {
        words.extend(["--allow-host".into(), host.to_string()]);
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
