//! `save_file`: text, or the data of responses, into a file of the workspace.

use std::sync::Arc;

use echolot_core::body::{Export, Format, JsonPath, export};
use echolot_core::exchange::DownloadError;
use echolot_core::masks::{MaskCount, has_mask};
use echolot_core::send::Exchange;
use echolot_core::tool::{
    Effects, GatedEngine, JsonText, Tool, ToolContext, ToolError, ToolOutput,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::masked_file;
use crate::tools::responses::Responses;

const NAMED_COLUMNS: usize = 40;

pub(super) struct SaveFile;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// e.g. exports/orders.csv
    path: String,
    /// The text; for CSV also JSON rows
    content: Option<JsonText>,
    /// Responses to join, e.g. all pages
    #[serde(default)]
    handles: Vec<String>,
    /// The items in each, e.g. $.items
    jsonpath: Option<String>,
    /// Default by extension
    format: Option<Format>,
}

impl Tool for SaveFile {
    const NAME: &str = "save_file";
    const DESCRIPTION: &str =
        "Writes a file: content, or bodies (binary too) straight from handles.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = Args;

    async fn call(&self, mut args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let path = args.path.clone();
        let (bytes, about) = match (args.content.take(), args.handles.is_empty()) {
            (Some(JsonText(content)), true) if is_rows_for_csv(&content, &args) => {
                let made = export(
                    &[("content", &content.into())],
                    &JsonPath::root(),
                    Format::Csv,
                )?;
                let about = describe(&made) + &alterations(&made);
                (made.bytes, about)
            }
            (Some(JsonText(content)), true) => {
                let masks = MaskCount::of(&content).map(|it| format!(" Note that {it}."));
                (content.into_bytes(), masks.unwrap_or_default())
            }
            (content, false) if content.as_ref().is_none_or(|it| it.0.is_empty()) => {
                gather(context.engine(), &Responses::of(context), &args)?
            }
            _ => return Err(ToolError::new("give either `content` or `handles`")),
        };
        let (size, mut draft) = (bytes.len(), context.workspace().draft());
        if has_mask(&String::from_utf8_lossy(&bytes)) && holds_masked_values(context, &path) {
            return Err(ToolError::new(format!(
                "`{path}` exists, and masks would take the place of its real values; name a new file"
            )));
        }
        let path = draft.write_free(&path, bytes)?;
        context
            .engine()
            .apply(draft.finish(format!("Save {path}"))?)
            .await?;
        Ok(format!("Saved {path}, {size} bytes.{about}").into())
    }
}

/// Whether the file at `path` has values that an agent sees only as masks.
fn holds_masked_values(context: &ToolContext, path: &str) -> bool {
    let workspace = context.workspace();
    let shown = masked_file(workspace, path, context.engine().redactor());
    let real = workspace.free_path(path).map(std::fs::read_to_string);
    let (Ok(shown), Ok(Ok(real))) = (shown, real) else {
        return false;
    };
    (shown.text()).is_ok_and(|shown| MaskCount::of(&shown) != MaskCount::of(&real))
}

/// The file's bytes, and what to say about them.
fn gather(
    engine: &GatedEngine,
    responses: &Responses,
    args: &Args,
) -> Result<(Vec<u8>, String), ToolError> {
    let exchanges = args
        .handles
        .iter()
        .map(|handle| responses.named(handle)?.whole());
    let exchanges = exchanges.collect::<Result<Vec<_>, _>>()?;
    let jsonpath = args
        .jsonpath
        .as_deref()
        .map(str::trim)
        .filter(|it| !it.is_empty());
    let by_name = match args.path.rsplit('.').next() {
        Some(extension) if extension.eq_ignore_ascii_case("csv") => Some(Format::Csv),
        _ => None,
    };
    if let (None, None, [only]) = (args.format, jsonpath, &*exchanges)
        && (by_name.is_none() || only.response.body.outline(usize::MAX)?.is_none())
    {
        let bytes = engine.download(only).map_err(|error| match error {
            DownloadError::Secret(_)
                if only
                    .response
                    .body
                    .outline(usize::MAX)
                    .is_ok_and(|it| it.is_some()) =>
            {
                ToolError::new(format!(
                    "{}: {error}. With `format` or `jsonpath`, JSON is saved with masks",
                    only.handle
                ))
            }
            error => ToolError::new(format!("{}: {error}", only.handle)),
        })?;
        let about = format!(" It is the body of {}, byte for byte.", only.handle);
        return Ok((bytes, about + &failures(&exchanges)));
    }
    let bodies: Vec<_> = exchanges
        .iter()
        .map(|it| (it.handle.as_str(), &it.response.body))
        .collect();
    let jsonpath = jsonpath
        .map_or_else(|| Ok(JsonPath::root()), JsonPath::parse)?
        .refusing_masks();
    let made = export(
        &bodies,
        &jsonpath,
        args.format.or(by_name).unwrap_or(Format::Json),
    )?;
    let mut about = describe(&made);
    let empty = exchanges
        .iter()
        .zip(&made.items)
        .filter(|(_, items)| **items == 0);
    about.extend(empty.map(|(it, _)| format!(" Note that {} has no items.", it.handle)));
    about += &alterations(&made);
    Ok((made.bytes, about + &failures(&exchanges)))
}

/// Whether `content` is a JSON list of objects that is to become CSV.
fn is_rows_for_csv(content: &str, args: &Args) -> bool {
    type Row = std::collections::BTreeMap<String, serde::de::IgnoredAny>;
    let is_named_csv = args.path.to_ascii_lowercase().ends_with(".csv");
    args.format
        .map_or(is_named_csv, |format| matches!(format, Format::Csv))
        && serde_json::from_str::<Vec<Row>>(content).is_ok()
}

/// The number of items, and the columns.
fn describe(made: &Export) -> String {
    let mut about = format!(" Items: {}.", made.items.iter().sum::<u64>());
    if !made.columns.is_empty() {
        let named = &made.columns[..made.columns.len().min(NAMED_COLUMNS)];
        let more = if named.len() < made.columns.len() {
            ", …"
        } else {
            ""
        };
        about += &format!(" Columns: {}{more}.", named.join(", "));
    }
    about
}

fn alterations(made: &Export) -> String {
    made.alterations()
        .iter()
        .map(|it| format!(" Note that {it}."))
        .collect()
}

fn failures(exchanges: &[Arc<Exchange>]) -> String {
    let failed = exchanges.iter().filter(|it| it.response.status.is_error());
    failed
        .map(|it| {
            format!(
                " Note that {} has the status {}.",
                it.handle, it.response.status
            )
        })
        .collect()
}
