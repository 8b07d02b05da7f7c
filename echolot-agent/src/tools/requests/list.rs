//! `list_requests`.

use echolot_core::secret::Redactor;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Auth, Content, Item, ItemKind, Scripts, WorkspaceError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::clip;
use crate::tools::saved::{View, header_auth};

const PAGE_BYTES: usize = 6 * 1024;
const LINE_BYTES: usize = 300;
/// Files are parsed this many at a time, so that a page of a large workspace parses few.
const BATCH: usize = 256;

pub(super) struct ListRequests;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Default all
    folder: Option<String>,
    /// Words in path, name, method or URL
    query: Option<String>,
    /// From the page before
    cursor: Option<String>,
}

impl Tool for ListRequests {
    const NAME: &str = "list_requests";
    const DESCRIPTION: &str = "Lists saved requests, in run order.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, redactor) = (context.workspace(), context.engine().redactor());
        let folder = workspace.locate_folder(&args.folder.unwrap_or_default())?;
        let mut items = workspace.walk(&folder)?;
        // Its line says which auth its requests inherit.
        if !folder.is_root() && !items.is_empty() {
            items.insert(0, Item::new(folder, ItemKind::Folder));
        }
        let start = match args.cursor.as_deref().unwrap_or_default() {
            "" => 0,
            cursor => cursor
                .parse()
                .ok()
                .filter(|start| *start <= items.len())
                .ok_or_else(|| {
                    ToolError::new("that is no `cursor` of this list; leave it out to start over")
                })?,
        };
        let query = args.query.unwrap_or_default().to_lowercase();
        let batches = items[start..].chunks(BATCH);
        let contents = batches.flat_map(|batch| batch.iter().zip(workspace.contents(batch)));

        let mut page = String::new();
        for (index, (item, content)) in (start..).zip(contents) {
            // Searched as it is shown, so that a search reveals nothing that is masked.
            let line = item_line(item, content, redactor);
            let searched = line.to_lowercase();
            if !query.split_whitespace().all(|word| searched.contains(word)) {
                continue;
            }
            if page.len() > PAGE_BYTES {
                let total = items.len();
                page += &format!(
                    "[{} of {total} items are left: give cursor \"{index}\", or a folder or query]",
                    total - index
                );
                break;
            }
            let marks = line
                .rfind(" [")
                .filter(|_| line.ends_with(']') && line.len() > LINE_BYTES);
            let (start, marks) = line.split_at(marks.unwrap_or(line.len()));
            page.extend([&*clip(start, LINE_BYTES), &*clip(marks, LINE_BYTES), "\n"]);
        }
        Ok(match page.trim_end() {
            "" if items.is_empty() => "There are no requests here yet.".into(),
            "" => format!("None of the {} items matches.", items.len() - start).into(),
            page => page.into(),
        })
    }
}

/// An item on one line, masked: its path, name and address, and whether it has checks and scripts.
pub(crate) fn item_line(
    item: &Item,
    content: Result<Content, WorkspaceError>,
    redactor: &Redactor,
) -> String {
    let path = &item.path;
    let (line, checks, scripts, auth) = match &content {
        Ok(Content::Folder(it)) => (format!("{path}/ \"{}\"", it.name), 0, &it.scripts, &it.auth),
        Ok(Content::Request(it)) => (
            format!("{path} \"{}\" {} {}", it.name, it.label(), it.url),
            it.assertions.iter().filter(|check| check.enabled).count(),
            &it.scripts,
            &it.auth,
        ),
        Err(error) => (
            format!("{path} is broken: {error}"),
            0,
            &Scripts::default(),
            &Auth::Inherit,
        ),
    };
    let line = View(redactor).text(&line.trim_end().replace('\n', " "));
    let header = match &content {
        Ok(Content::Request(it)) => header_auth(it).map(|_| "auth: in its headers".to_owned()),
        _ => None,
    };
    let has_docs = match &content {
        Ok(Content::Request(it)) => !it.docs.trim().is_empty(),
        Ok(Content::Folder(it)) => !it.docs.trim().is_empty(),
        Err(_) => false,
    };
    let marks = [
        match auth {
            Auth::Inherit => header,
            Auth::None if header.is_some() => header,
            own => Some(format!("auth: {}", own.type_name())),
        },
        (checks > 0).then(|| format!("checks: {checks}")),
        (!scripts.is_empty()).then(|| "scripts".into()),
        has_docs.then(|| "docs".into()),
    ];
    let marks = Vec::from_iter(marks.into_iter().flatten());
    if marks.is_empty() {
        line
    } else {
        format!("{line} [{}]", marks.join(", "))
    }
}
