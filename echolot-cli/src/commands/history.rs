//! `echolot history`.

use std::process::ExitCode;

use echolot_agent::cleanup::Look;
use echolot_core::exchange::compare;
use echolot_core::history::{Entry, Filter, History, HistoryError, Record, Selection};
use echolot_core::secret::Secrets;
use echolot_core::workspace::{Workspace, WorkspaceError};

use crate::exchange_view::{head, header_lines, mark};
use crate::failure::Failure;
use crate::output::{DIM, paint, visible};
use crate::place::{WorkspaceArgs, clean_stored, failure, open_home};
use crate::response_view::print_body;

/// List, search, show, compare and delete earlier sends
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    list: ListArgs,
    #[command(flatten)]
    place: WorkspaceArgs,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Args)]
struct ListArgs {
    /// Only sends of this request or folder
    #[arg(long, value_name = "REQUEST")]
    path: Option<String>,
    /// Only sends with no response, an error status or a failed check
    #[arg(long)]
    failed: bool,
    /// Only sends older than this one
    #[arg(long, value_name = "ID", value_parser = Entry::parse_id)]
    before: Option<u64>,
    /// How many at most
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = Filter::default().limit)]
    limit: usize,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List sends, newest first
    List(ListArgs),
    /// List the sends that hold a text in a name, an address or a body
    Search {
        /// The text, in any letter case
        text: String,
        #[command(flatten)]
        list: ListArgs,
    },
    /// Show a request and its response
    Show {
        /// The entry, such as h12
        #[arg(value_parser = Entry::parse_id)]
        id: u64,
        /// Print only the response's body
        #[arg(long, conflicts_with = "json")]
        body: bool,
    },
    /// Show what differs between two responses
    Diff {
        /// The earlier entry
        #[arg(value_parser = Entry::parse_id)]
        before: u64,
        /// The later entry
        #[arg(value_parser = Entry::parse_id)]
        after: u64,
    },
    /// Delete entries for good
    Delete {
        /// The entries
        #[arg(value_parser = Entry::parse_id, required_unless_present = "all")]
        ids: Vec<u64>,
        /// Every entry of this workspace
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    // Sends that were made outside any workspace have a history of their own.
    let workspace = match (&args.place.workspace, Workspace::find(".")) {
        (Some(_), _) => args.place.open()?,
        (None, Err(WorkspaceError::NoWorkspace(_))) => Workspace::none(),
        (None, found) => found.map_err(failure)?,
    };
    let home = open_home()?;
    clean_stored(
        &home,
        &workspace,
        &Secrets::from_process().with_dotenv(&workspace),
        Look::Everywhere,
    );
    let history = History::of(&home, &workspace);
    let get = |id| history.get(id, None).map_err(explain);
    match args.action.unwrap_or(Action::List(args.list)) {
        Action::List(which) => list(&history, &workspace, which, None, args.json)?,
        Action::Search { text, list: which } => {
            list(&history, &workspace, which, Some(text), args.json)?
        }
        Action::Show { id, body } => show(&get(id)?, body, args.json)?,
        Action::Diff { before, after } => {
            let (before, after) = (get(before)?, get(after)?);
            let comparison = compare(
                before.whole_response()?,
                after.whole_response()?,
                usize::MAX,
            )?;
            if args.json {
                out!("{}", serde_json::to_string_pretty(&comparison)?)
            } else {
                out!("{}", visible(&comparison.to_string()))
            }
        }
        Action::Delete { ids, all } => {
            let selection = if all {
                Selection::All
            } else {
                Selection::Ids(ids)
            };
            note!("deleted {}", history.delete(&selection).map_err(explain)?);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn explain(error: HistoryError) -> Failure {
    match error {
        HistoryError::NotFound(_) => Failure::usage(error),
        HistoryError::Workspace(error) => failure(error),
        _ => error.into(),
    }
}

fn list(
    history: &History,
    workspace: &Workspace,
    which: ListArgs,
    text: Option<String>,
    json: bool,
) -> Result<(), Failure> {
    let path = which.path.map(|name| history.locate(workspace, &name));
    let mut filter = Filter::default();
    filter.path = path.transpose().map_err(explain)?;
    filter.text = text;
    filter.failures = which.failed;
    filter.before = which.before;
    filter.limit = which.limit.saturating_add(1);
    let mut entries = history.list(&filter, None)?;
    let has_older = entries.len() > which.limit;
    entries.truncate(which.limit);
    if json {
        out!("{}", serde_json::to_string_pretty(&entries)?);
    } else if entries.is_empty() {
        note!("no sends found");
    } else {
        for entry in &entries {
            out!(
                "{} {}",
                mark(!entry.is_failure()),
                visible(&entry.to_string())
            );
        }
    }
    if let (true, Some(last)) = (has_older, entries.last()) {
        note!("there are older ones: --before h{}", last.id);
    }
    Ok(())
}

fn show(record: &Record, only_body: bool, json: bool) -> Result<(), Failure> {
    let Record {
        entry,
        sent,
        response,
        checks,
        ..
    } = record;
    if json {
        let response = match response {
            Some(it) => serde_json::json!({"headers": it.headers, "body": it.body.text()?}),
            None => serde_json::Value::Null,
        };
        let request = serde_json::json!({"headers": sent.headers, "body": sent.body.text()?});
        let all = serde_json::json!({"entry": entry, "request": request, "response": response, "checks": checks});
        out!("{all:#}");
        return Ok(());
    }
    if !only_body {
        let mut text = format!(
            "{entry}\n> {} {}\n{}",
            sent.method,
            sent.url,
            header_lines(&sent.headers, "> ")
        );
        text.extend(sent.body.text()?.lines().map(|line| format!("| {line}\n")));
        if entry.request_cut {
            text += "(only the first 1 MB of the request's body was kept)\n";
        }
        text.extend(response.iter().map(|it| head(it, &it.headers, "< ")));
        for check in checks {
            text += &format!(
                "{} {}\n",
                if check.passed { '✓' } else { '✗' },
                check.description
            );
        }
        out!("{}", visible(&text));
    }
    if response.is_some() || only_body {
        let response = record.response()?;
        print_body(&response.body, response.headers.get("content-type"))?;
    }
    if entry.cut && only_body {
        return Err(HistoryError::Cut(entry.id).into());
    }
    if entry.cut {
        note!(
            "{}",
            paint(
                DIM,
                format_args!("only the first 1 MB of {} bytes was kept", entry.size)
            )
        );
    }
    Ok(())
}
