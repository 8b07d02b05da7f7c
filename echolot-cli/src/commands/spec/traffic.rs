//! `echolot spec document` and `echolot spec examples`.

use echolot_core::spec::{Report, SpecError, Traffic};
use echolot_core::workspace::Draft;

use super::{failed, write};
use crate::engine_args::EngineArgs;
use crate::failure::Failure;
use crate::output::visible;
use crate::place::WorkspaceArgs;

#[derive(clap::Args)]
pub struct DocumentArgs {
    #[command(flatten)]
    source: TrafficArgs,
    /// Do not make the folder follow the spec
    #[arg(long)]
    no_link: bool,
}

#[derive(clap::Args)]
pub struct ExamplesArgs {
    #[command(flatten)]
    source: TrafficArgs,
    /// The examples' name [default: the request's slug]
    #[arg(long)]
    name: Option<String>,
}

#[derive(clap::Args)]
struct TrafficArgs {
    /// Folders, requests or history entries [default: the whole workspace]
    from: Vec<String>,
    /// The spec in specs/ [default: the one that the folder follows]
    #[arg(long)]
    spec: Option<String>,
    #[command(flatten)]
    engine: EngineArgs,
}

pub async fn document(
    DocumentArgs { source, no_link }: DocumentArgs,
    place: &WorkspaceArgs,
) -> Result<bool, Failure> {
    source
        .write(place, |traffic, draft, spec| {
            traffic.document(draft, spec, !no_link)
        })
        .await
}

pub async fn examples(
    ExamplesArgs { source, name }: ExamplesArgs,
    place: &WorkspaceArgs,
) -> Result<bool, Failure> {
    source
        .write(place, |traffic, draft, spec| {
            traffic.save_examples(draft, spec, name.as_deref())
        })
        .await
}

impl TrafficArgs {
    async fn write(
        self,
        place: &WorkspaceArgs,
        job: impl FnOnce(&Traffic, &mut Draft, Option<&str>) -> Result<Report, SpecError>,
    ) -> Result<bool, Failure> {
        let engine = self.engine.builder(place.open()?)?.build()?;
        engine.learn_secrets().await;
        let traffic = Traffic::gather_all(&engine, &self.from).map_err(Failure::usage)?;
        let mut draft = engine.workspace().draft();
        let report = job(&traffic, &mut draft, self.spec.as_deref()).map_err(failed)?;
        write(draft)?;
        out!("{}", visible(&format!("{report:#}")));
        Ok(report.used_any())
    }
}
