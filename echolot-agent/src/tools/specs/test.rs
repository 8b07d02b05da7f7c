//! `test_spec`.

use echolot_core::effect::Effect;
use echolot_core::spec::Spec;
use echolot_core::spec_test::{Results, Saved};
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::clip;

const REPORT_BYTES: usize = 5000;
const LINE_BYTES: usize = 260;
/// So many operations are named in one line.
const NAMED: usize = 4;
const DEFAULT_REQUESTS: usize = 3000;
const FOLDER: &str = "findings";

pub(super) struct TestSpec;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Its name
    spec: String,
    /// Default: the spec's server
    base_url: Option<String>,
    /// Default active
    environment: Option<String>,
    /// Like "GET /pets*"; default all
    #[serde(default)]
    operations: Vec<String>,
    /// Also create, change and delete its own test data
    #[serde(default)]
    all_methods: bool,
    /// The most sends
    max_requests: Option<usize>,
}

impl Tool for TestSpec {
    const NAME: &str = "test_spec";
    const DESCRIPTION: &str = "Find an API's bugs: send generated valid and invalid requests, compare the answers with the spec, and save each finding as a request.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (engine, workspace) = (context.engine(), context.workspace());
        let spec = Spec::in_workspace(workspace, &args.spec)?;
        let files = [
            format!("requests/{FOLDER}/*"),
            "requests/_folder.toml".to_owned(),
        ];
        let limit = args.max_requests.filter(|it| *it > 0);
        let mut test = (engine.spec_test(spec))
            .environment(args.environment.as_deref().filter(|it| !it.is_empty()))
            .operations(args.operations)
            .all_methods(args.all_methods)
            .max_requests(limit.or(Some(DEFAULT_REQUESTS)))
            .announcing(files.map(Effect::Write).into());
        if let Some(url) = args.base_url.filter(|it| !it.is_empty()) {
            test = test.base_url(url);
        }
        let results = test.start().await?;
        let save = async {
            let mut draft = workspace.draft();
            let saved = results.save(&mut draft, FOLDER)?;
            engine
                .apply(draft.finish("Save the findings of a spec test")?)
                .await?;
            Ok::<_, ToolError>(saved)
        };
        let report = match results.findings[..] {
            [] => report(&results, None),
            _ => match save.await {
                Ok(saved) => report(&results, Some(&saved)),
                Err(error) => format!(
                    "{}\nThe findings were not saved: {error}",
                    report(&results, None)
                ),
            },
        };
        match results.error {
            Some(_) if results.findings.is_empty() => Err(ToolError::new(report)),
            _ => Ok(report.into()),
        }
    }
}

fn report(results: &Results, saved: Option<&Saved>) -> String {
    let mut lines: Vec<String> = [results.to_string()]
        .into_iter()
        .chain(results.error.clone())
        .collect();
    let (groups, mut room) = (results.groups(), REPORT_BYTES);
    for (shown, group) in groups.iter().enumerate() {
        if room == 0 {
            let place = saved.map_or(String::new(), |it| {
                format!("; list_requests shows them in {}", it.folder)
            });
            lines.push(format!("[{} more causes{place}]", groups.len() - shown));
            break;
        }
        let finding = &results.findings[group[0]];
        let mut line = format!("- {}", clip(&finding.to_string(), LINE_BYTES));
        let others: Vec<&str> = group[1..]
            .iter()
            .map(|it| &*results.findings[*it].operation)
            .collect();
        if !others.is_empty() {
            line += &format!("; the same in {}", Results::some_of(&others, NAMED));
        }
        line.extend(saved.map(|it| format!(" → {}", it.requests[group[0]])));
        room = room.saturating_sub(line.len());
        lines.push(line);
    }
    let gaps = results.gaps();
    let gaps = gaps
        .iter()
        .map(|(reason, operations)| format!("{reason}: {}.", Results::some_of(operations, NAMED)));
    let notes = gaps.take(6).chain(results.notes.iter().take(6).cloned());
    lines.extend(notes.map(|note| clip(&note, LINE_BYTES).to_string()));
    lines.join("\n")
}
