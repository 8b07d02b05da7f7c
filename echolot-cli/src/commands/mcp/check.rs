//! `echolot mcp check`.

use std::process::ExitCode;

use echolot_agent::inspect::{Converted, Quality};
use echolot_core::mcp::{Entry, Inventory};
use echolot_core::secret::Redactor;
use echolot_core::workspace::{McpServer, McpTransport, Pair, Workspace, WorkspaceError};
use echolot_providers::Kind;

use crate::edit_args::header;
use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::{mark, safe, warning};
use crate::failure::Failure;
use crate::output::{BAD, BOLD, DIM, WARN, paint};
use crate::place::{WorkspaceArgs, failure};
use echolot_core::check::Severity;

/// Connect to an MCP server and list what it offers
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("what").required(true).args(["name", "server", "url", "command"]),
    mut_arg("timeout", |arg| arg.default_value("30")),
)]
pub struct Args {
    /// A server of the workspace
    name: Option<String>,
    /// The same as NAME
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// The address of a server that is not saved
    #[arg(long)]
    url: Option<String>,
    /// A header, with --url
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = header, conflicts_with_all = ["name", "server", "command"])]
    header: Vec<Pair>,
    /// The program of a server that is not saved, and its arguments
    #[arg(last = true)]
    command: Vec<String>,
    /// A process variable for that program
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = variable, conflicts_with_all = ["name", "server", "url"])]
    env: Vec<Pair>,
    /// The workspace's environment [default: the one chosen with `echolot env use`]
    #[arg(long, value_name = "ENV")]
    environment: Option<String>,
    /// A file of NAME=value lines that supplies secrets
    #[arg(long, value_name = "FILE")]
    secrets: Option<std::path::PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    /// Show whole descriptions, the schemas and the server's instructions
    #[arg(short, long)]
    verbose: bool,
    /// Report what the tools cost a model, and what is wrong with them
    #[arg(long)]
    quality: bool,
    /// As --quality, and exit with 1 on a problem
    #[arg(long)]
    strict: bool,
    /// Print only the tools, as this provider would get them: anthropic, openai or gemini
    #[arg(long = "as", value_name = "PROVIDER", conflicts_with_all = ["quality", "strict", "verbose"])]
    provider: Option<Kind>,
    #[command(flatten)]
    network: NetworkArgs,
}

fn variable(text: &str) -> Result<Pair, &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("write it as NAME=value; the workspace's environment is --environment")?;
    Ok(Pair::new(name, value))
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let saved = args.name.as_ref().or(args.server.as_ref());
    let given = args.workspace.workspace.as_deref();
    let workspace = match Workspace::find(given.unwrap_or(".".as_ref())) {
        Err(WorkspaceError::NoWorkspace(_)) if saved.is_none() && given.is_none() => {
            Workspace::none()
        }
        found => found.map_err(failure)?,
    };
    let server = match (saved, args.command.split_first()) {
        (Some(name), _) => McpServer::clone(&*workspace.mcp_server(name).map_err(failure)?),
        (None, Some((program, arguments))) => {
            let mut server = McpServer::new(program);
            (server.transport, server.command) = (McpTransport::Stdio, program.clone());
            (server.arguments, server.environment) = (arguments.to_vec(), args.env);
            server.working_directory = std::env::current_dir()?.to_string_lossy().into_owned();
            server
        }
        (None, None) => {
            let mut server = McpServer::new("at --url");
            (server.url, server.headers) = (args.url.unwrap_or_default(), args.header);
            server
        }
    };
    let flags = EngineArgs {
        environment: args.environment,
        secrets: args.secrets,
        ..EngineArgs::default()
    };
    let mut builder = flags.builder(workspace)?.network(args.network.options());
    if saved.is_none() {
        // The user has just typed this command.
        builder = builder.commands(true);
    }
    let engine = builder.build()?;
    let redactor = engine.redactor();
    let inventory = engine.inspect_mcp(&server).await;
    engine.close_mcp().await;
    let inventory = inventory.map_err(|error| Failure::failed(safe(redactor, error)))?;

    let mut passed = inventory.faults.is_empty();
    if let Some(kind) = args.provider {
        let list = kind.tool_list(Converted::new(&inventory.tools).specs());
        out!("{}", safe(redactor, format_args!("{list:#}")));
    } else {
        list(&inventory, args.verbose, redactor);
    }
    if args.quality || args.strict {
        let quality = Quality::of(&inventory.tools);
        report(&quality, redactor);
        passed &= !args.strict || quality.count(Severity::Error) == 0;
    }
    for fault in &inventory.faults {
        note!("{}", warning(redactor, fault));
    }
    Ok(if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn list(inventory: &Inventory, verbose: bool, redactor: &Redactor) {
    let Inventory {
        name,
        version,
        protocol,
        instructions,
        tools,
        ..
    } = inventory;
    let title = safe(redactor, format!("{name} {version}").trim());
    let title = if title.is_empty() {
        "A server without a name"
    } else {
        &title
    };
    out!(
        "{} {}, protocol {}",
        mark(inventory.faults.is_empty()),
        paint(BOLD, title),
        safe(redactor, protocol)
    );
    let block = |text: &str| safe(redactor, text.trim()).replace('\n', "\n      ");
    if verbose && !instructions.is_empty() {
        out!("      {}", block(instructions));
    }
    let row = |name: &str, remark: &str, description: &str| {
        let (name, text) = (safe(redactor, name).replace('\n', " "), block(description));
        let line = text.lines().next().unwrap_or_default();
        let cut = line.floor_char_boundary(100);
        let text = match (verbose, cut < text.len()) {
            (false, true) => format!("{}…", &line[..cut]),
            _ => text,
        };
        out!("  {name}{remark}  {}", paint(DIM, text));
    };
    out!("\n{}", paint(BOLD, format_args!("Tools: {}", tools.len())));
    for tool in tools {
        row(
            &tool.name,
            if tool.read_only { " (read-only)" } else { "" },
            &tool.description,
        );
        for (side, schema) in [
            ("input", &tool.input_schema),
            ("output", &tool.output_schema),
        ] {
            if verbose && !schema.is_null() {
                out!("      {side}: {}", safe(redactor, schema));
            }
        }
    }
    for (title, entries) in [
        ("Resources", &inventory.resources),
        ("Prompts", &inventory.prompts),
    ] {
        if !entries.is_empty() {
            out!(
                "\n{}",
                paint(BOLD, format_args!("{title}: {}", entries.len()))
            );
        }
        for Entry {
            name,
            description,
            arguments,
            ..
        } in entries
        {
            let arguments = (!arguments.is_empty())
                .then(|| format!("({})", safe(redactor, arguments.join(", "))));
            row(name, &arguments.unwrap_or_default(), description);
        }
    }
}

fn report(quality: &Quality, redactor: &Redactor) {
    let tokens = quality
        .tokens
        .iter()
        .map(|(kind, tokens)| format!("{} {tokens}", kind.label()));
    let largest = quality
        .largest
        .iter()
        .map(|(name, tokens)| format!("{name} {tokens}"));
    out!("\n{}", paint(BOLD, "Quality"));
    out!(
        "  Tokens in every turn, estimated: {}",
        tokens.collect::<Vec<_>>().join(", ")
    );
    out!(
        "  Share of a 200k context: {:.1}%",
        quality.most_tokens() as f64 / 2000.0
    );
    out!(
        "  Largest: {}\n",
        safe(redactor, largest.collect::<Vec<_>>().join(", "))
    );
    for finding in &quality.findings {
        let (style, label) = match finding.severity {
            Severity::Error => (BAD, "problem"),
            Severity::Warning => (WARN, "warning"),
            _ => (DIM, "note"),
        };
        out!(
            "  {:7} {}",
            paint(style, label),
            safe(redactor, finding).replace('\n', " ")
        );
    }
    let [problems, warnings, notes] =
        [Severity::Error, Severity::Warning, Severity::Hint].map(|it| quality.count(it));
    out!("  Problems: {problems}, warnings: {warnings}, notes: {notes}");
}
