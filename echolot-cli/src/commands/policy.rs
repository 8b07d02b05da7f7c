//! `echolot policy`.

use std::path::PathBuf;
use std::process::ExitCode;

use echolot_agent::Session;
use echolot_agent::gate::{Allowance, Explained, GateOptions, SessionGate, Trust};
use echolot_core::workspace::Workspace;
use echolot_policy::{Action, HostPattern, Rule};
use serde_json::json;

use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::output::{BAD, DIM, GOOD, WARN, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_home};
use crate::session_args::{SessionArgs, session_failure};
use echolot_core::template::Template;

/// See what agents may do, and trust the workspace's rules and hosts
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    place: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the verdict on a call and its reasons, or without a call the rules. Nothing is sent
    Explain(Explain),
    /// Trust the workspace's rules and MCP programs as they are now, and the hosts that agents brought in
    Trust {
        /// Only list what would be trusted
        #[arg(long)]
        dry_run: bool,
    },
    /// List, add and remove known hosts
    Hosts {
        #[command(subcommand)]
        command: Option<Hosts>,
    },
    /// Let the workspace read something outside its directory, or list what it may
    Allow {
        #[command(subcommand)]
        what: Option<Outside>,
        /// Take that back
        #[arg(long, global = true)]
        revoke: bool,
    },
}

#[derive(clap::Subcommand)]
enum Outside {
    /// A file to send or a certificate, or a directory with all below it that is not hidden
    File { path: PathBuf },
    /// A process variable that holds a credential, for $env
    Env { name: String },
}

#[derive(clap::Args, Default)]
struct Explain {
    /// A saved request or folder, a URL, METHOD URL, or TOOL 'JSON'
    #[arg(value_name = "CALL", num_args = 0..=2)]
    call: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    session: SessionArgs,
}

#[derive(clap::Subcommand)]
pub enum Hosts {
    /// List the hosts, and what a send to each counts as
    List,
    /// Make a host known to agents
    Add {
        /// NAME for all ports, NAME:PORT, or *.NAME
        host: HostPattern,
    },
    /// Take back the adding of a host
    Remove {
        /// The host, as it was added
        host: HostPattern,
    },
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.place.open()?;
    match args
        .command
        .unwrap_or_else(|| Command::Explain(Explain::default()))
    {
        Command::Explain(args) => explain(workspace, &args).await?,
        Command::Trust { dry_run } => print(trust(&gate(workspace)?, dry_run)?),
        Command::Allow { what, revoke } => print(allow(
            &Trust::open(&open_home()?, &workspace),
            what,
            revoke,
        )?),
        Command::Hosts { command } => {
            print(hosts(&gate(workspace)?, command.unwrap_or(Hosts::List))?)
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A gate with no session, since these commands work while agents are turned off too.
fn gate(workspace: Workspace) -> Result<SessionGate, Failure> {
    let engine = EngineArgs::default().builder(workspace)?.build()?;
    let options = GateOptions {
        home: Some(open_home()?),
        ..GateOptions::default()
    };
    Ok(SessionGate::new(&engine, options))
}

async fn explain(workspace: Workspace, args: &Explain) -> Result<(), Failure> {
    let session = args
        .session
        .builder(workspace, Session::builder)?
        .build()
        .map_err(session_failure)?;
    // As in a chat. With a preset named, nobody is asked, and the setting has no say.
    session
        .gate()
        .set_ask_less(args.session.policy.is_none() && open_home()?.settings()?.assistant.ask_less);
    let (tool, arguments) = match &args.call[..] {
        [] => return rules(session.gate(), args.json),
        [tool] if session.tool(tool).is_ok() => (&**tool, "{}".to_owned()),
        [tool, arguments]
            if arguments.trim_start().starts_with("{\"")
                || arguments.trim() == "{}"
                || session.tool(tool).is_ok() =>
        {
            (&**tool, arguments.clone())
        }
        [method, url, ..] => (
            "send_request",
            json!({"method": method, "url": url}).to_string(),
        ),
        [url] if url.contains("://") || Template::new(url).starts_with_token() => {
            ("send_request", json!({"url": url}).to_string())
        }
        [name] => {
            let item = session.workspace().locate(name).map_err(failure)?;
            ("run_requests", json!({"paths": [item.path]}).to_string())
        }
    };
    let explained = session
        .explain(tool, &arguments)
        .await
        .map_err(Failure::usage)?;
    let reasons = |it: &Explained| -> Vec<String> {
        let reasons = it.verdict.reasons.iter();
        reasons
            .map(|reason| {
                session
                    .engine()
                    .redactor()
                    .redact(&reason.to_string())
                    .into()
            })
            .collect()
    };
    let covers = |it: &Explained| {
        Some(
            session
                .engine()
                .redactor()
                .redact(&it.verdict.grant.as_ref()?.to_string()),
        )
    };
    if args.json {
        let effects = explained.iter().map(|it| {
            json!({"effect": it.preview.title, "verdict": it.verdict.rule, "actions": it.verdict.actions,
                "reasons": reasons(it), "covers": covers(it), "enter_allows": it.verdict.enter_allows})
        });
        let strictest = explained
            .iter()
            .map(|it| it.verdict.rule)
            .max()
            .unwrap_or(Rule::Allow);
        out!(
            "{:#}",
            json!({"verdict": strictest, "effects": effects.collect::<Vec<_>>()})
        );
        return Ok(());
    }
    if explained.is_empty() {
        out!("This call would send and change nothing.");
    }
    for it in &explained {
        out!("{} {}", shown(it.verdict.rule), visible(&it.preview.title));
        reasons(it)
            .iter()
            .for_each(|reason| out!("       {}", visible(reason)));
        if let Some(covers) = covers(it) {
            let enter = if it.verdict.enter_allows {
                ""
            } else {
                "; Enter does not allow"
            };
            out!(
                "       {}",
                paint(DIM, format_args!("a session answer covers {covers}{enter}"))
            );
        }
    }
    if args.session.policy.is_some() && explained.iter().any(|it| it.verdict.rule == Rule::Ask) {
        note!("With --policy nobody is asked, so what asks is refused.");
    }
    Ok(())
}

fn rules(gate: &SessionGate, as_json: bool) -> Result<(), Failure> {
    let policy = gate.policy()?;
    let limits = [
        ("max-requests", policy.max_requests()),
        ("max-requests-per-minute", policy.max_requests_per_minute()),
    ];
    let untrusted = if policy.is_trusted() {
        Vec::new()
    } else {
        gate.untrusted()?.lines()
    };
    if as_json {
        let rules =
            Action::ALL.map(|action| (action.name().to_owned(), json!(policy.rule(action).0)));
        let mut all = json!({"rules": serde_json::Map::from_iter(rules), "untrusted": untrusted});
        limits
            .iter()
            .for_each(|(key, limit)| all[key] = json!(limit.map(|(limit, _)| limit)));
        out!("{all:#}");
        return Ok(());
    }
    for action in Action::ALL {
        let (rule, source) = policy.rule(action);
        out!("{action:<24}{} {}", shown(rule), paint(DIM, source));
    }
    for (key, (limit, source)) in limits
        .into_iter()
        .filter_map(|(key, limit)| Some((key, limit?)))
    {
        out!("{key:<24}{limit:<6} {}", paint(DIM, source));
    }
    if !untrusted.is_empty() {
        out!("\nWaiting for `echolot policy trust`:");
        untrusted
            .iter()
            .for_each(|line| out!("  {}", visible(line)));
    }
    Ok(())
}

fn shown(rule: Rule) -> impl std::fmt::Display {
    let style = match rule {
        Rule::Allow => GOOD,
        Rule::Ask => WARN,
        Rule::Refuse => BAD,
    };
    paint(style, format!("{rule:<6}"))
}

/// Trusts what waits for that, unless this is a dry run, and gives the lines that say so.
pub fn trust(gate: &SessionGate, dry_run: bool) -> Result<Vec<String>, Failure> {
    let untrusted = gate.untrusted()?;
    let lines = untrusted.lines();
    if !dry_run {
        gate.trust().accept(&untrusted)?;
    }
    let heading = match (lines.is_empty(), dry_run) {
        (true, _) => "Nothing is waiting for your trust.",
        (false, true) => "Waiting for your trust:",
        (false, false) => "Trusted:",
    };
    let lines = lines.iter().map(|line| format!("  {line}"));
    let left_out = untrusted.left_out.iter().map(|server| {
        format!("An agent had a hand in the program of {server}; see it with `echolot mcp trust {server}`.")
    });
    let protected = untrusted.still_protected.iter().map(|host| {
        format!("An agent pointed an unprotected environment at the protected host {host}. This is not trusted: change it back or, if it is right, delete the host's file in agent-marks/.")
    });
    Ok([heading.to_owned()]
        .into_iter()
        .chain(lines)
        .chain(left_out)
        .chain(protected)
        .collect())
}

/// Lists, adds or removes hosts, and gives the lines that say so.
pub fn hosts(gate: &SessionGate, command: Hosts) -> Result<Vec<String>, Failure> {
    let entries = match command {
        Hosts::Add { host } => {
            gate.add_host(host.clone())?;
            return Ok(vec![format!("Added {host}")]);
        }
        Hosts::Remove { host } if gate.trust().remove_host(&host)? => {
            return Ok(vec![format!("Removed {host}")]);
        }
        Hosts::Remove { host } => {
            return Err(Failure::usage(format!(
                "you did not add {host}; `echolot policy hosts` shows why a host is known"
            )));
        }
        Hosts::List => gate.hosts()?,
    };
    let widths = entries.iter().map(|it| it.host.to_string().len());
    let Some(width) = widths.max() else {
        let hint =
            "No hosts are known yet. Save a request, or run `echolot policy hosts add HOST`.";
        return Ok(vec![hint.to_owned()]);
    };
    let lines = entries.iter().map(|entry| {
        let secrets = match entry.secrets.join(", ") {
            names if names.is_empty() => names,
            names => format!("; gets {names}"),
        };
        format!(
            "{:width$}  {}{secrets}",
            entry.host.to_string(),
            entry.standing
        )
    });
    Ok(lines.collect())
}

fn allow(trust: &Trust, what: Option<Outside>, revoke: bool) -> Result<Vec<String>, Failure> {
    let allowance = match what {
        Some(Outside::File { path }) => Allowance::file(&path)?,
        Some(Outside::Env { name }) => Allowance::Env(name),
        None if revoke => return Err(Failure::usage("name the file or env to take back")),
        None => {
            let mut lines: Vec<_> = trust.allowed()?.iter().map(ToString::to_string).collect();
            if lines.is_empty() {
                lines.push("The workspace reads nothing outside its directory.".to_owned());
            }
            return Ok(lines);
        }
    };
    if !revoke {
        trust.allow(allowance.clone())?;
        return Ok(vec![format!("Allowed {allowance}")]);
    }
    if !trust.disallow(&allowance)? {
        let problem =
            format!("you did not allow {allowance}; `echolot policy allow` lists what you did");
        return Err(Failure::usage(problem));
    }
    Ok(vec![format!("Took back {allowance}")])
}

fn print(lines: Vec<String>) {
    lines.iter().for_each(|line| out!("{}", visible(line)));
}
