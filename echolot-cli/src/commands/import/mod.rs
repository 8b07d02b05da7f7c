//! `echolot import`.

mod collection;

pub use collection::{CollectionArgs, Opened};

use std::collections::BTreeMap;
use std::io::{ErrorKind, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use echolot_core::import::{Format, Import, ImportError, Options, Plan, Report, SourceKind};
use echolot_core::secret::Secrets;
use echolot_core::send::Engine;
use echolot_core::workspace::{Pair, Workspace, WorkspaceError, decode_text, slugify};

use crate::engine_args::NetworkArgs;
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::output::{self, BOLD, WARN, line, paint, visible};
use crate::place::{WorkspaceArgs, failure};

/// The most bytes that are read from standard input.
const MAX_INPUT_BYTES: u64 = 256 << 20;
const MAX_LISTED_FILES: usize = 20;

/// Add cURL commands, Postman, OpenAPI, HAR, Bruno, Insomnia, .http files or MCP servers to a workspace
///
/// Makes a workspace where there is none. Nothing is overwritten, and credentials become secrets.
#[derive(clap::Args)]
pub struct Args {
    /// A file, a Bruno directory, a URL, a curl command in quotes, or - for standard input
    ///
    /// For OpenAPI, the URL may also be the API's base URL, or a page of Swagger UI or Redoc.
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<String>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    /// The folder to import into, which is made if need be
    #[arg(long, value_name = "PATH")]
    folder: Option<String>,
    /// The format [default: told from the content]
    #[arg(long, value_parser = formats())]
    format: Option<Format>,
    /// A header for fetching a URL, as 'Name: value'; may be repeated
    #[arg(short = 'H', long = "header", value_name = "HEADER", value_parser = crate::edit_args::header)]
    headers: Vec<Pair>,
    #[command(flatten)]
    network: NetworkArgs,
}

fn formats() -> impl TypedValueParser<Value = Format> {
    let names = PossibleValuesParser::new(Format::ALL.iter().map(|format| format.as_str()));
    names.try_map(|name| serde_json::from_value::<Format>(name.into()))
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut options = Options::default();
    (options.format, options.folder) = (args.format, args.folder);
    options.headers = args.headers;
    let place = args.workspace.workspace;
    let found = match Workspace::find(place.as_deref().unwrap_or(Path::new("."))) {
        Err(WorkspaceError::NoWorkspace(_)) => None,
        found => Some(found.map_err(failure)?),
    };
    found
        .iter()
        .for_each(|workspace| options.know_variables_of(workspace));
    let fetcher = Engine::builder(found.clone().unwrap_or_else(Workspace::none))
        .network(args.network.options())
        .secrets(Secrets::from_process())
        .build()?;
    let mut imports = Vec::new();
    for source in &args.sources {
        imports.push(read(source, &fetcher, &options).await?);
    }

    let report = match found {
        Some(workspace) => add(workspace, imports, &options).await?,
        None => {
            let name = imports[0].title().to_owned();
            let directory =
                place.unwrap_or_else(|| PathBuf::from(format!("{}.echolot", slugify(&name))));
            let is_new = !directory.exists();
            let added = add(
                Workspace::init(&directory, &name).map_err(failure)?,
                imports,
                &options,
            )
            .await;
            if added.is_err() && is_new {
                // The error that led here is the one to report.
                let _ = std::fs::remove_dir_all(&directory);
            }
            added.inspect(|_| {
                note!(
                    "Made the workspace {} in {}",
                    visible(&name),
                    visible(&directory.to_string_lossy())
                )
            })?
        }
    };
    let mut console = output::many_lines();
    listing(&report.files)
        .iter()
        .for_each(|file| line(&mut console, format_args!("{}", visible(file))));
    drop(console);
    note!("{}", paint(BOLD, visible(&report.summary())));
    for remark in report.remarks() {
        note!("{} {}", paint(WARN, "note:"), visible(&remark));
    }
    let has_spec = report.files.iter().any(|it| it.starts_with("specs/"));
    if has_spec && std::io::stderr().is_terminal() {
        note!(
            "A bare `echolot run` includes the spec's requests that change and delete things; name a folder, or look first with --dry-run."
        );
    }
    Ok(ExitCode::SUCCESS)
}

async fn read(source: &str, fetcher: &Engine, options: &Options) -> Result<Import, Failure> {
    if SourceKind::of(source) == SourceKind::Url && !Path::new(source).exists() {
        let fetched = Import::fetch(fetcher, source, options).await;
        return fetched.map_err(|error| Failure::failed(safe(fetcher.redactor(), error)));
    }
    let import = if source == "-" {
        let mut bytes = Vec::new();
        if std::io::stdin()
            .take(MAX_INPUT_BYTES + 1)
            .read_to_end(&mut bytes)? as u64
            > MAX_INPUT_BYTES
        {
            return Err(Failure::failed(
                "standard input is larger than the limit of 256 MiB",
            ));
        }
        Import::parse("input", &decode_text("input", &bytes)?, options)
    } else if SourceKind::of(source) == SourceKind::Text && !Path::new(source).exists() {
        Import::parse("input", source, options)
    } else if may_be_address(source) {
        return Err(Failure::usage(format!(
            "{0}: there is no such file; if it is an address, write https://{0}",
            visible(source)
        )));
    } else {
        Import::open(source, options)
    };
    import.map_err(import_failure)
}

/// Whether `source` starts like `api.example.com/`, and no such directory is there.
fn may_be_address(source: &str) -> bool {
    source.split_once('/').is_some_and(|(start, _)| {
        start.trim_matches('.').contains('.') && !Path::new(start).exists()
    })
}

/// A line for each file. On a terminal, many files are counted by their folders.
fn listing(files: &[String]) -> Vec<String> {
    if files.len() <= MAX_LISTED_FILES || !std::io::stdout().is_terminal() {
        return files.to_vec();
    }
    let mut counts = BTreeMap::<&str, usize>::new();
    for file in files {
        let end = file
            .match_indices('/')
            .nth(1)
            .map_or(file.len(), |(at, _)| at + 1);
        *counts.entry(&file[..end]).or_default() += 1;
    }
    let line = |(place, count): (&str, usize)| match count {
        1 => place.to_owned(),
        _ => format!("{place}  {count} files"),
    };
    counts.into_iter().map(line).collect()
}

async fn add(
    workspace: Workspace,
    imports: Vec<Import>,
    options: &Options,
) -> Result<Report, Failure> {
    let plan = Plan::new(&workspace, imports, options).map_err(import_failure)?;
    let engine = Engine::builder(workspace)
        .secrets(Secrets::from_process())
        .build()?;
    plan.apply(&engine).await.map_err(import_failure)
}

/// A file that is not there is a usage error.
fn import_failure(error: ImportError) -> Failure {
    match error {
        ImportError::Workspace(WorkspaceError::Io {
            error: ref cause, ..
        }) if cause.kind() == ErrorKind::NotFound => Failure::usage(error),
        ImportError::Workspace(error) => failure(error),
        error => Failure::failed(error),
    }
}
