//! `echolot list`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use echolot_core::items::search_requests;
use echolot_core::secret::{Masking, Redactor};
use echolot_core::workspace::{Content, Item, ItemKind, Workspace};
use serde_json::json;

use crate::chat::view::{Line, PLAIN};
use crate::failure::Failure;
use crate::output::{BAD, BOLD, DIM, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_workspace};

/// Paths that are longer than this do not widen the column for all.
const MAX_COLUMN: usize = 64;

/// List the folders and requests of a workspace, in the order of a run
#[derive(clap::Args)]
pub struct Args {
    /// Only what is in this folder; or the workspace's directory
    #[arg(value_name = "FOLDER")]
    target: Option<PathBuf>,
    #[command(flatten)]
    place: WorkspaceArgs,
    /// Only requests that have all these words in their path, name, method, URL, operation or tags
    #[arg(short, long, value_name = "WORDS")]
    search: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let (workspace, folder) = match args.target.as_deref() {
        Some(path) if args.place.workspace.is_none() && Workspace::is_at(path) => {
            (open_workspace(Some(path))?, "".into())
        }
        folder => (
            args.place.open()?,
            folder
                .map(|path| path.to_string_lossy())
                .unwrap_or_default(),
        ),
    };
    let folder = workspace.locate_folder(&folder).map_err(failure)?;
    let (items, contents): (Vec<_>, Vec<_>) = workspace.read_all(&folder)?.into_iter().unzip();
    let mut problems = Vec::from_iter(workspace.folder(&folder).err());
    let contents = contents
        .into_iter()
        .map(|content| content.map_err(|error| problems.push(error)).ok());
    let mut rows: Vec<_> = items.iter().zip(contents).collect();
    if let Some(words) = &args.search {
        let found = search_requests(&workspace, &folder, words)?;
        rows.retain(|(item, _)| !item.is_folder() && found.contains(&item.path));
    }

    if args.json {
        out!(
            "{:#}",
            rows.iter().map(json_row).collect::<serde_json::Value>()
        );
    } else if rows.is_empty() && args.search.is_some() {
        note!("None of the {} items matches.", items.len());
    } else if rows.is_empty() {
        note!("No requests yet. Add some with `echolot import` or `echolot chat`.");
    } else {
        let redactor = Redactor::new();
        // Rows that wrap are hard to scan.
        let size = std::io::stdout()
            .is_terminal()
            .then(crossterm::terminal::size);
        let columns = size
            .and_then(Result::ok)
            .map(|(columns, _)| usize::from(columns));
        // What a search has found is shown whole.
        let columns = columns.filter(|it| *it > MAX_COLUMN && args.search.is_none());
        let widths = rows.iter().map(|(item, _)| item.path.as_str().len() + 1);
        let width = widths
            .filter(|width| *width <= MAX_COLUMN)
            .max()
            .unwrap_or(0);
        out!(
            "{}",
            rows.iter()
                .map(|row| line(row, width, &redactor))
                .map(|line| columns.map_or(line.clone(), |it| line.clip(it)).to_string())
                .collect::<Vec<_>>()
                .join("\n")
        );
    }
    for problem in &problems {
        note!(
            "{} {}",
            paint(BAD, "broken:"),
            visible(&problem.to_string())
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn line((item, content): &(&Item, Option<Content>), width: usize, redactor: &Redactor) -> Line {
    let (label, name) = match content {
        Some(Content::Request(request)) => (request.label(), request.name.as_str()),
        Some(Content::Folder(folder)) => (String::new(), folder.name.as_str()),
        None => ("?".to_owned(), "(broken)"),
    };
    let path = format!("{}{}", item.path, if item.is_folder() { "/" } else { "" });
    let style = if item.is_folder() {
        BOLD
    } else {
        anstyle::Style::new()
    };
    let path = format!("{:width$}", visible(&path));
    let url = match content {
        Some(Content::Request(request)) if !request.url.is_empty() => {
            let url = redactor.redact_with(&request.url, Masking::CREDENTIALS);
            format!("{}  ", visible(&url))
        }
        _ => String::new(),
    };
    let one_line = |text: &str| text.replace('\n', " ");
    let row = Line::plain(one_line(&format!("{:7} ", visible(&label)))).and(style, one_line(&path));
    row.and(PLAIN, one_line(&format!("  {url}")))
        .and(DIM, one_line(&visible(name)))
}

fn json_row((item, content): &(&Item, Option<Content>)) -> serde_json::Value {
    let kind = match item.kind {
        ItemKind::Folder => "folder",
        ItemKind::Request(protocol) => protocol.as_str(),
    };
    let path = &item.path;
    match content {
        Some(Content::Request(request)) => {
            json!({"path": path, "kind": kind, "name": request.name, "method": request.label(), "url": request.url})
        }
        Some(Content::Folder(folder)) => json!({"path": path, "kind": kind, "name": folder.name}),
        None => json!({"path": path, "kind": kind, "broken": true}),
    }
}
