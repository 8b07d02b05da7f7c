//! `read_file`: the files of a workspace that are not part of its format.

use echolot_core::body::Body;
use echolot_core::secret::{Masking, Redactor};
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::WorkspaceReader;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::page;

const PAGE_BYTES: usize = 7500;
/// The tools for the files of the workspace's format.
const OWN_READERS: [(&str, &str); 5] = [
    ("requests", "get_request"),
    ("environments", "list_environments"),
    ("specs", "read_spec"),
    ("mocks", "read_mock"),
    ("flows", "read_flow"),
];

pub(crate) struct ReadFile;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// A file, or a directory to list; default the top
    #[serde(default)]
    path: String,
    /// Bytes to skip
    #[serde(default)]
    offset: usize,
}

impl Tool for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Reads a data file or note of the workspace (no spec). In run_code, file(path) has its text(), json() and csv().";
    const EFFECTS: Effects = Effects::Reads;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, redactor) = (context.workspace(), context.engine().redactor());
        let path = args.path.trim().trim_start_matches("./");
        let path = if path == "/" { "" } else { path };
        let real = workspace.free_path(path).map_err(|error| {
            let mut tools = OWN_READERS.iter();
            match tools.find(|(start, _)| path.starts_with(start)) {
                Some((_, tool)) => ToolError::new(format!("{error}: {tool}")),
                None => error.into(),
            }
        })?;
        if real.is_dir() {
            return Ok(page(&listing(workspace, path)?, args.offset, PAGE_BYTES).into());
        }
        let body = masked_file(workspace, path, redactor)?;
        let size = real.metadata()?.len();
        // Text that was converted to UTF-8 has another digest than its file.
        let digest = body
            .unmasked_sha256()?
            .filter(|_| body.len() == size)
            .map(|it| format!(", SHA-256 {it}"));
        let about = format!("{path}: {size} bytes{}", digest.unwrap_or_default());
        if body.is_binary()? {
            return Ok(format!("{about}, binary.").into());
        }
        let slice = body.slice(args.offset as u64, PAGE_BYTES)?;
        let more = match slice.total - slice.end {
            0 => String::new(),
            left => format!("\n[{left} more bytes: give offset {}]", slice.end),
        };
        Ok(format!("{about}\n{}{more}", slice.text).into())
    }
}

/// The content of a file that an agent may read, masked.
pub(crate) fn masked_file(
    workspace: &WorkspaceReader,
    path: &str,
    redactor: &Redactor,
) -> Result<Body, ToolError> {
    let real = workspace.free_path(path)?;
    if !real.is_file() {
        return Err(ToolError::new(format!(
            "there is no file `{path}` in the workspace; read_file lists a directory"
        )));
    }
    let body = Body::from_reader(std::fs::File::open(real)?)?;
    Ok(redactor.mask_body(&body, Masking::ALL)?)
}

/// What an agent may read in the directory at `path`, sorted: files with their sizes, and
/// directories with a `/`.
pub(crate) fn free_entries(
    workspace: &WorkspaceReader,
    path: &str,
) -> Result<Vec<(String, Option<u64>)>, ToolError> {
    let entries = std::fs::read_dir(workspace.free_path(path)?)?;
    let entries = entries.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let name = workspace
            .relative(std::path::Path::new(path).join(name))
            .ok()?;
        let about = workspace.free_path(&name).ok()?.metadata().ok()?;
        Some(if about.is_dir() {
            (format!("{name}/"), None)
        } else {
            (name, Some(about.len()))
        })
    });
    let mut entries = Vec::from_iter(entries);
    entries.sort();
    Ok(entries)
}

fn listing(workspace: &WorkspaceReader, path: &str) -> Result<String, ToolError> {
    let line = |(name, size): (String, Option<u64>)| match size {
        Some(size) => format!("{name} ({size} bytes)"),
        None => name,
    };
    let lines = Vec::from_iter(free_entries(workspace, path)?.into_iter().map(line));
    Ok(if lines.is_empty() {
        "There are no data files or notes here.".into()
    } else {
        lines.join("\n")
    })
}
