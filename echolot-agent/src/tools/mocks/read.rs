//! Listing mocks, and reading one's file or log.

use echolot_core::mock::Mock;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::WorkspaceError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::running::RunningMocks;
use crate::tools::saved::View;

const MAX_BYTES: usize = 6000;

/// The saved mock `name`, or an error that says how to make one.
pub(super) fn load(name: &str, context: &ToolContext) -> Result<Mock, ToolError> {
    Mock::load(context.workspace(), name).map_err(|error| match error {
        WorkspaceError::NotFound { .. } => ToolError::new(format!(
            "{error}\nsave_mock makes one, from a spec or from routes"
        )),
        other => other.into(),
    })
}

pub(super) struct ReadMock;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Default: list all
    mock: Option<String>,
    /// The requests it got, newest first
    #[serde(default)]
    log: bool,
    /// Lines to skip
    #[serde(default)]
    offset: usize,
}

impl Tool for ReadMock {
    const NAME: &str = "read_mock";
    const DESCRIPTION: &str = "Lists the mocks, or reads one's routes or log.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, view) = (context.workspace(), View(context.engine().redactor()));
        let mocks = context.state::<RunningMocks>();
        let mocks = mocks.lock();
        let headline = |mock: &Mock| match mocks.get(&mock.slug) {
            Some(running) => format!("{mock}; running at {}", running.server().url()),
            None => format!("{mock}; not running"),
        };
        let text = match &args.mock {
            None => {
                let line = |slug: &String| {
                    Mock::load(workspace, slug).map_or_else(|e| e.to_string(), |m| headline(&m))
                };
                let saved = Mock::slugs(workspace)?;
                let unsaved = mocks.iter().filter(|(slug, _)| !saved.contains(slug));
                let unsaved = unsaved.map(|(slug, running)| {
                    format!(
                        "{slug}: its file is gone; running at {}",
                        running.server().url()
                    )
                });
                let lines: Vec<String> = saved.iter().map(line).chain(unsaved).collect();
                if lines.is_empty() {
                    return Ok("No mocks. save_mock makes one.".into());
                }
                lines.join("\n")
            }
            Some(name) if args.log => {
                let slug = load(name, context)?.slug;
                let running = mocks.get(&slug).ok_or_else(|| {
                    ToolError::new(format!(
                        "the mock `{slug}` is not running, so it has no log"
                    ))
                })?;
                let log = running.server().log();
                let entries: String = log
                    .after(0)
                    .iter()
                    .rev()
                    .map(|entry| format!("\n{entry}"))
                    .collect();
                format!("Requests answered: {}{entries}", log.total())
            }
            Some(name) => {
                let mock = load(name, context)?;
                let file = workspace.read_text(mock.file())?.unwrap_or_default();
                format!("{}\n{}", headline(&mock), masked(file, &view)?)
            }
        };
        // Masked before it is cut, so that no piece of a secret is left at an edge.
        Ok(page(&view.text(&text), args.offset).into())
    }
}

/// The file as it is, or written anew if its values hold something to mask.
fn masked(file: String, view: &View<'_>) -> Result<String, ToolError> {
    let saved: toml::Table = toml::from_str(&file)?;
    let shown: toml::Table = serde_json::from_str(&view.json(&saved)?)?;
    Ok(if shown == saved {
        file
    } else {
        toml::to_string(&shown)?
    })
}

fn page(text: &str, offset: usize) -> String {
    let mut out = String::new();
    for (index, line) in text.lines().enumerate().skip(offset) {
        if !out.is_empty() && out.len() + line.len() > MAX_BYTES {
            return format!(
                "{out}… {} more lines from offset {index}",
                text.lines().count() - index
            );
        }
        let shown = &line[..line.floor_char_boundary(MAX_BYTES)];
        out.extend([
            shown,
            if shown.len() < line.len() {
                "… (line cut)\n"
            } else {
                "\n"
            },
        ]);
    }
    out.trim_end().to_owned()
}
