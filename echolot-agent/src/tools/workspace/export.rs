//! `export`.

use echolot_core::export::{Export, Format, Options};
use echolot_core::hint::Hint;
use echolot_core::masks::MaskCount;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::clip;
use crate::tools::requests::given;

const MAX_NOTES_BYTES: usize = 3000;

pub(super) struct ExportTool;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// The other tool
    #[schemars(with = "String", extend("enum" = ["postman", "bruno"]))]
    format: Format,
    /// A new directory, such as exports/postman
    path: String,
    /// Default all
    folder: Option<String>,
    /// Items to leave out
    #[serde(default)]
    except: Vec<String>,
    /// Variables to leave empty
    #[serde(default)]
    blank: Vec<String>,
}

impl Tool for ExportTool {
    const NAME: &str = "export";
    const DESCRIPTION: &str = "Writes requests and environments for another tool.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, mut options) = (context.workspace(), Options::default());
        let (format, redactor) = (args.format, context.engine().redactor());
        (options.folder, options.excluded) = (given(args.folder), args.except);
        options.blank = args.blank;
        let export = Export::new(workspace, format, &options)?;
        // In another tool's format, a credential may stand where it is not recognized.
        let masked = export.files().find(|(_, text)| redactor.holds_secret(text));
        if export.spells_out_credentials() || masked.is_some() {
            let masks = masked.and_then(|(_, text)| MaskCount::of(&redactor.redact(text)));
            let which = masks.map(|it| format!(" ({it})")).unwrap_or_default();
            return Err(ToolError::new(format!(
                "the workspace's files spell out a credential{which}, so only the user can export them{}",
                Hint::Export(&format.to_string())
            )));
        }
        let directory = args.path.trim().trim_end_matches('/');
        if workspace.free_path(directory)?.exists() {
            let problem = format!("`{directory}` exists; name a new directory");
            return Err(ToolError::new(problem));
        }
        let (mut draft, mut files) = (workspace.draft(), Vec::new());
        for (name, text) in export.files() {
            files.push(draft.write_free(&format!("{directory}/{name}"), text)?);
        }
        let place = match format {
            Format::Postman => files.join(", "),
            _ => format!("{directory}/"),
        };
        let notes = String::from_iter(export.notes().iter().map(|it| format!("\n- {it}")));
        let notes = match export.variables().join(", ") {
            none if none.is_empty() => notes,
            names => format!("{notes}\n- variables that have their values there: {names}"),
        };
        let report = format!(
            "Exported {} requests: {place}. Their checks, captures and scripts went along, unless a note says otherwise.{}",
            export.request_count(),
            clip(&notes, MAX_NOTES_BYTES)
        );
        let changes = draft.finish(format!("Export to {directory}/"))?;
        context.engine().apply(changes).await?;
        Ok(report.into())
    }
}
