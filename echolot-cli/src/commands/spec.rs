//! `echolot spec`.

use std::path::Path;
use std::process::ExitCode;

use echolot_core::secret::Redactor;
use echolot_core::send::SendSpec;
use echolot_core::spec::{
    self, Document, Edit, Followed, Reading, Report, Severity, Spec, SpecError, Traffic,
};
use echolot_core::workspace::{Draft, ItemPath, Request, Workspace, decode_text};

use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::output::visible;
use crate::place::{WorkspaceArgs, failure};

/// Lint, read and edit OpenAPI specs, and keep them and requests in step
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    job: Job,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Job {
    /// List the files in the workspace's specs/
    List,
    /// Report what is wrong with a spec; exits with 1 on errors
    Lint {
        /// A file, or the name of one in the workspace's specs/
        spec: String,
        /// Exit with 1 on warnings too
        #[arg(long)]
        strict: bool,
        /// Show hints too
        #[arg(long)]
        hints: bool,
    },
    /// Show a spec's operations, or the part at a pointer, a page at a time
    Read {
        /// A file, or the name of one in the workspace's specs/
        spec: String,
        /// A JSON pointer, a $ref, "GET /pets" or an operationId
        pointer: Option<String>,
        /// List only what holds these words
        #[arg(long, value_name = "WORDS")]
        search: Option<String>,
        /// Pass over this many entries
        #[arg(long, default_value_t = 0)]
        offset: usize,
    },
    /// Set or remove one value, changing only its own lines
    Edit {
        /// A file in the workspace's specs/
        spec: String,
        /// A JSON pointer, such as /paths/~1pets/get/summary
        pointer: String,
        /// The new value as JSON; anything else is taken as text
        #[arg(required_unless_present = "remove", allow_negative_numbers = true)]
        value: Option<String>,
        /// Remove the value
        #[arg(long, conflicts_with = "value")]
        remove: bool,
    },
    /// Make a folder with a request for each operation; it follows the spec
    Requests {
        /// A file, or the name of one in the workspace's specs/
        spec: String,
    },
    /// List the operations in which a folder lags behind its spec, and change nothing; exits with 1 if there are any
    Check(Following),
    /// Bring a folder up to date with its spec; local edits stay
    Apply {
        #[command(flatten)]
        following: Following,
        /// Only this operation, such as "GET /pets"
        #[arg(long)]
        operation: Vec<String>,
    },
    /// Add requests to a spec, from their last responses
    Document {
        #[command(flatten)]
        source: TrafficArgs,
        /// Do not make the folder follow the spec
        #[arg(long)]
        no_link: bool,
    },
    /// Save the last responses of requests as examples in their spec
    Examples {
        #[command(flatten)]
        source: TrafficArgs,
        /// The examples' name [default: the request's slug]
        #[arg(long)]
        name: Option<String>,
    },
}

#[derive(clap::Args)]
struct Following {
    /// The folder's path or name; / is the workspace
    folder: String,
    /// Fetch the spec again from the address that it came from
    #[arg(long)]
    refresh: bool,
    #[command(flatten)]
    network: NetworkArgs,
}

#[derive(clap::Args)]
struct TrafficArgs {
    /// A folder, a request or a history entry [default: the whole workspace]
    from: Option<String>,
    /// The spec in specs/ [default: the one that the folder follows]
    #[arg(long)]
    spec: Option<String>,
    #[command(flatten)]
    engine: EngineArgs,
}

pub async fn run(
    Args {
        job,
        workspace: place,
    }: Args,
) -> Result<ExitCode, Failure> {
    let succeeded = match job {
        Job::List => {
            Document::list(&place.open()?)
                .map_err(failed)?
                .iter()
                .for_each(|name| out!("{}", visible(name)));
            true
        }
        Job::Lint {
            spec,
            strict,
            hints,
        } => {
            let findings = spec::lint(open(&spec, &place)?).map_err(failed)?;
            for finding in findings
                .iter()
                .filter(|finding| hints || finding.severity != Severity::Hint)
            {
                out!("{}", visible(&finding.to_string().replace('\n', " ")));
            }
            let hidden = !hints && findings.count(Severity::Hint) > 0;
            note!(
                "{findings}{}",
                if hidden { " (--hints shows them)" } else { "" }
            );
            findings.count(Severity::Error) == 0
                && !(strict && findings.count(Severity::Warning) > 0)
        }
        Job::Read {
            spec,
            pointer,
            search,
            offset,
        } => {
            let reading = Reading {
                pointer: pointer.as_deref(),
                search: search.as_deref(),
                offset,
            };
            let text =
                open(&spec, &place)?.and_then(|document| document.read(reading, &Redactor::new()));
            out!("{}", visible(&text.map_err(failed)?));
            true
        }
        Job::Edit {
            spec,
            pointer,
            value,
            ..
        } => edit(&place.open()?, &spec, pointer, value)?,
        Job::Requests { spec } => {
            let spec = open(&spec, &place)?.and_then(Spec::new).map_err(failed)?;
            let mut draft = place.open()?.draft();
            let imported = spec
                .import(&mut draft, &ItemPath::root(), None)
                .map_err(failed)?;
            write(draft)?;
            imported.requests.iter().for_each(|path| out!("{path}"));
            note!("{}", visible(&imported.to_string()));
            true
        }
        Job::Check(following) => {
            let (followed, draft, _) = following.open(&place.open()?).await?;
            let differences = followed.differences().map_err(failed)?;
            differences
                .iter()
                .for_each(|difference| out!("{}", visible(&difference.to_string())));
            note!(
                "{} {}",
                if differences.is_empty() {
                    "Up to date with"
                } else {
                    "Out of date with"
                },
                visible(&followed.spec().document().name())
            );
            let fetched = draft.finish("echolot spec").map_err(failure)?;
            if fetched
                .files()
                .iter()
                .any(|it| it.path.starts_with("specs/"))
            {
                note!(
                    "The spec has changed at its address; `echolot spec apply --refresh` saves it"
                );
            }
            differences.is_empty()
        }
        Job::Apply {
            following,
            operation,
        } => {
            let (followed, mut draft, notes) = following.open(&place.open()?).await?;
            let applied = followed.apply(&mut draft, &operation).map_err(failed)?;
            write(draft)?;
            applied
                .steps
                .iter()
                .for_each(|step| out!("{}", visible(&step.to_string())));
            notes
                .iter()
                .chain(&applied.remarks())
                .for_each(|remark| note!("{}", visible(remark)));
            if applied.steps.is_empty() {
                note!("No request to change");
            }
            true
        }
        Job::Document { source, no_link } => {
            source
                .write(&place, |traffic, draft, spec| {
                    traffic.document(draft, spec, !no_link)
                })
                .await?
        }
        Job::Examples { source, name } => {
            source
                .write(&place, |traffic, draft, spec| {
                    traffic.save_examples(draft, spec, name.as_deref())
                })
                .await?
        }
    };
    Ok(if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn failed(error: SpecError) -> Failure {
    match error {
        SpecError::Workspace(error) => failure(error),
        SpecError::NotLinked(_) | SpecError::Pointer { .. } => Failure::usage(error),
        _ => Failure::failed(error),
    }
}

/// The file of this name, or else the workspace's spec.
fn open(name: &str, place: &WorkspaceArgs) -> Result<Result<Document, SpecError>, Failure> {
    if Path::new(name).is_file() {
        return Ok(Document::open(name));
    }
    match place.open() {
        Ok(workspace) => Ok(Document::in_workspace(&workspace, name)),
        Err(_) if place.workspace.is_none() => Err(Failure::usage(format!("{name}: no such file"))),
        Err(error) => Err(error),
    }
}

fn write(draft: Draft) -> Result<(), Failure> {
    let workspace = draft.workspace().clone();
    workspace
        .apply(&draft.finish("echolot spec").map_err(failure)?)
        .map_err(failure)
}

fn edit(
    workspace: &Workspace,
    spec: &str,
    pointer: String,
    value: Option<String>,
) -> Result<bool, Failure> {
    let edit = match value {
        None => Edit::remove(pointer),
        Some(json)
            if json.starts_with(['{', '['])
                || serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok() =>
        {
            Edit::set(pointer, json)
        }
        Some(text) => Edit::set(pointer, serde_json::Value::from(text).to_string()),
    };
    let edited = Document::in_workspace(workspace, spec)
        .and_then(|document| document.edit(&[edit]))
        .map_err(failed)?;
    let mut draft = workspace.draft();
    edited.save(&mut draft).map_err(failed)?;
    write(draft)?;
    let lint = edited.version().map(|_| format!(": {}", edited.lint()));
    note!(
        "Saved {}{}",
        visible(&edited.name()),
        lint.unwrap_or_default()
    );
    Ok(true)
}

impl Following {
    /// The folder with its spec. If that was fetched again, the draft holds it, and the notes say
    /// what became of local edits.
    async fn open(self, workspace: &Workspace) -> Result<(Followed, Draft, Vec<String>), Failure> {
        let folder = workspace.locate_folder(&self.folder).map_err(failure)?;
        let (mut followed, mut draft) = (
            Followed::open(workspace, &folder).map_err(failed)?,
            workspace.draft(),
        );
        let mut notes = Vec::new();
        if self.refresh {
            let url = followed.url().ok_or_else(|| Failure::usage("the folder has no `spec-url`, so there is nothing to fetch; leave out --refresh"))?;
            let engine = echolot_core::send::Engine::builder(workspace.clone())
                .network(self.network.options())
                .build()?;
            let request = Request::http("spec", "GET", echolot_core::template::literal(url));
            let exchange = engine
                .send(SendSpec::unsaved(request))
                .await
                .map_err(|error| Failure::failed(safe(engine.redactor(), error)))?;
            if exchange.response.status != 200 {
                return Err(Failure::failed(format!(
                    "{url} answered with status {}; the spec stays as it is",
                    exchange.response.status
                )));
            }
            let text = decode_text(url, &exchange.response.body.bytes()?)?;
            notes = followed.refresh(&mut draft, text).map_err(failed)?;
        }
        Ok((followed, draft, notes))
    }
}

impl TrafficArgs {
    async fn write(
        self,
        place: &WorkspaceArgs,
        job: impl FnOnce(&Traffic, &mut Draft, Option<&str>) -> Result<Report, SpecError>,
    ) -> Result<bool, Failure> {
        let engine = self.engine.builder(place.open()?)?.build()?;
        engine.learn_secrets().await;
        let traffic =
            Traffic::gather(&engine, &self.from.unwrap_or_default()).map_err(Failure::usage)?;
        let mut draft = engine.workspace().draft();
        let report = job(&traffic, &mut draft, self.spec.as_deref()).map_err(failed)?;
        write(draft)?;
        out!("{}", visible(&format!("{report:#}")));
        Ok(report.used_any())
    }
}
