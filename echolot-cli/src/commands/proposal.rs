//! `echolot proposal`.

use std::process::ExitCode;

use echolot_agent::Session;
use echolot_agent::proposals::{Proposal, ProposalError, Proposals};

use crate::failure::Failure;
use crate::output::{BAD, BOLD, DIM, GOOD, paint, visible};
use crate::place::WorkspaceArgs;
use crate::prompt::{is_interactive, line};
use crate::session_args::{SessionArgs, session_failure};

/// See, apply and drop the scripts that agents have proposed
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    place: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the proposals that wait
    List,
    /// Show what a proposal would change
    Show {
        /// Their numbers, or all [default: all]
        ids: Vec<String>,
    },
    /// Show the diff, ask, and write the script
    Apply {
        /// Their numbers, or all
        #[arg(required = true)]
        ids: Vec<String>,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Forget a proposal
    Drop {
        /// Their numbers, or all
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

pub const NONE: &str = "No proposal is waiting.";

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let builder = SessionArgs::default().builder(args.place.open()?, Session::builder)?;
    let session = builder.build().map_err(session_failure)?;
    session.update_redactor().await?;
    let (proposals, action) = (session.proposals(), args.action.unwrap_or(Action::List));
    let chosen = match &action {
        Action::List => proposals.list()?,
        Action::Show { ids } | Action::Apply { ids, .. } | Action::Drop { ids } => {
            choose(proposals, ids.iter().map(String::as_str))?
        }
    };
    match action {
        _ if chosen.is_empty() => out!("{NONE}"),
        Action::List => chosen
            .iter()
            .for_each(|it| out!("{}", visible(&it.to_string()))),
        Action::Show { .. } => show(proposals, &chosen)?,
        Action::Drop { .. } => {
            proposals.discard(&chosen)?;
            out!("Dropped {}.", numbers(&chosen));
        }
        Action::Apply { yes, .. } => {
            show(proposals, &chosen)?;
            if !yes && !is_interactive() {
                return Err(Failure::usage(
                    "there is nobody to ask; read the diff, then pass --yes",
                ));
            }
            if !yes
                && line("A script runs with your secrets. Apply? [y/N]")?.as_deref() != Some("y")
            {
                return Err(Failure::failed("nothing was changed"));
            }
            proposals.apply(&chosen)?;
            out!("Applied {}.", numbers(&chosen));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The proposals with these numbers, each once; all for none, or for `all`.
pub fn choose<'a>(
    proposals: Proposals<'_>,
    ids: impl Iterator<Item = &'a str>,
) -> Result<Vec<Proposal>, Failure> {
    let (mut all, ids) = (proposals.list()?, Vec::from_iter(ids));
    if ids.is_empty() || ids == ["all"] {
        return Ok(all);
    }
    let number = |word: &&str| match word.parse() {
        Ok(id) if all.iter().any(|it| it.id == id) => Ok(id),
        Ok(id) => Err(Failure::usage(ProposalError::NotFound(id))),
        Err(_) => Err(Failure::usage(format!(
            "{word} is not the number of a proposal"
        ))),
    };
    let ids = ids.iter().map(number).collect::<Result<Vec<u64>, _>>()?;
    all.retain(|it| ids.contains(&it.id));
    Ok(all)
}

/// Such as `proposal 3` or `proposals 3, 4`.
pub fn numbers(proposals: &[Proposal]) -> String {
    let ids = Vec::from_iter(proposals.iter().map(|it| it.id.to_string()));
    format!(
        "proposal{} {}",
        if ids.len() == 1 { "" } else { "s" },
        ids.join(", ")
    )
}

fn show(proposals: Proposals<'_>, chosen: &[Proposal]) -> Result<(), Failure> {
    for proposal in chosen {
        out!("{}", paint(BOLD, visible(&proposal.to_string())));
        for line in proposals.diff(proposal)?.lines() {
            let style = match line.chars().next() {
                Some('+') => GOOD,
                Some('-') => BAD,
                _ => DIM,
            };
            out!("{}", paint(style, visible(line)));
        }
    }
    Ok(())
}
